import re

from helpers import ROOT

LAYERS = (
    "model files collect analysis rules engine review audit fixes folder gather workspace compare export fleet share "
    "widgets cli"
).split()


def test_imports_run_one_way():
    upward = [
        (path.name, imported)
        for rank, layer in enumerate(LAYERS)
        for path in (*ROOT.glob(f"auditkit/{layer}.py"), *ROOT.glob(f"auditkit/{layer}/*.py"))
        for imported in re.findall(r"from auditkit(?:\.| import )(\w+)", path.read_text(encoding="utf-8"))
        if LAYERS.index(imported) > rank
    ]
    assert upward == []
