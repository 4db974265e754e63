import ast
from graphlib import TopologicalSorter

from helpers import ROOT

import auditkit

LAYERS = "model reading analysis collect code rules review audit fix spec export workspace widgets cli".split()
PURE = ("model", "reading", "analysis", "rules", "review", "audit", "fix", "spec", "export")
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.glob("auditkit/*/**/*.py")
}


def imported_by(path):
    """Our modules that a file imports, also inside a function or for the type checker alone."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        for alias in node.names if isinstance(node, ast.ImportFrom) else ():
            yield from [name for name in (f"{node.module}.{alias.name}", node.module) if name in MODULES][:1]


IMPORTS = {name: set(imported_by(path)) for name, path in MODULES.items()}


def imports(layer):
    return {to.split(".")[1] for name, wanted in IMPORTS.items() if name.split(".")[1] == layer for to in wanted}


def test_no_modules_import_one_another():
    assert len(list(TopologicalSorter(IMPORTS).static_order())) == len(MODULES)


def test_the_reading_goes_from_text_to_parameter_to_tool_to_surface():
    order = [f"auditkit.reading.{name}" for name in ("vocabulary", "text", "parameters", "tool", "index")]
    assert [name for n, name in enumerate(order) if IMPORTS[name].intersection(order[n:])] == []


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
