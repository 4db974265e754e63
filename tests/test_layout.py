import re

from helpers import ROOT

import auditkit

LAYERS = "model reading analysis collect code rules review audit fix spec export workspace widgets cli".split()
PURE = ("model", "reading", "analysis", "rules", "review", "audit", "fix", "spec", "export")


def imports(layer):
    for path in ROOT.glob(f"auditkit/{layer}/*.py"):
        yield from re.findall(r"from auditkit(?:\.| import )(\w+)", path.read_text(encoding="utf-8"))


def test_imports_run_one_way():
    assert [(layer, to) for n, layer in enumerate(LAYERS) for to in imports(layer) if LAYERS.index(to) > n] == []


def test_only_the_workspace_and_the_views_reach_files_and_servers():
    assert [layer for layer in PURE if "collect" in imports(layer)] == []


def test_rules_hold_no_patterns_over_descriptions():
    sources = {path.stem: path.read_text(encoding="utf-8") for path in ROOT.glob("auditkit/rules/*.py")}
    # These read docstrings, and the syntax of names and schemas.
    assert {name for name, text in sources.items() if "\nimport re\n" in text} == {"base", "client_limits", "protocol"}
    assert [name for name, text in sources.items() if "reading.vocabulary" in text] == []


def test_each_public_name_is_where_it_is_said_to_be():
    assert [getattr(auditkit, name).__name__ for name in auditkit.__all__] == auditkit.__all__
