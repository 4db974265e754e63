"""What cannot be judged from a file that holds only a part of each definition."""

from collections.abc import Iterator

from auditkit.model.data import packaged_table, steps
from auditkit.model.surface import CONSTRAINTS, Snapshot, Surface
from auditkit.model.text import code
from auditkit.model.tool import Tool
from auditkit.rules.base import Fault, Rule

_PARTS = packaged_table("audit/partial_definitions.toml")
NEEDED_BY = {key: set(part["needed_by"]) for key, part in _PARTS.items()}
NEEDED_BY["inputSchema"] |= NEEDED_BY[CONSTRAINTS]


def cannot_run(rule: Rule, snapshot: Snapshot) -> bool:
    return any({rule.name, rule.principle} & NEEDED_BY.get(key, set()) for key in snapshot.unsaid)


def is_unfounded(fault: Fault, tool: Tool, snapshot: Snapshot) -> bool:
    """Whether the fault is about a key that the tool lacks only because of the file."""
    return any(key in snapshot.unsaid and key not in tool.raw for key in steps(fault.pointer)[:1])


def shape_caveats(surface: Surface) -> Iterator[str]:
    if shape := surface.snapshot.shape:
        unsaid = surface.snapshot.unsaid
        lost = ", no ".join(part["words"] for key, part in _PARTS.items() if key in unsaid and "words" in part)
        limit = f" That holds no {lost}, so what rests on them is unknown. Audit the live server to check it."
        yield f"{code(surface.name)} was read from {shape}.{limit if lost else ''}"
