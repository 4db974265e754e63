"""What cannot be judged from a file that holds only a part of each definition."""

from collections.abc import Iterator

from auditkit.model.data import steps
from auditkit.model.surface import CONSTRAINTS, Snapshot, Surface
from auditkit.model.text import code
from auditkit.model.tool import Tool
from auditkit.rules.base import Fault, Rule

_OF_CONSTRAINTS = {
    "defaults-and-caps", "format-examples", "stands-alone", "hidden-shape", "open-input", "undeclared-constraint",
    "unstated-convention", "unbounded-result", "risky-default", "missing-parameter-named", "missing-tool-named",
    "empty-schemas",
}  # fmt: skip
_OF_PARAMETERS = {
    "parameter-descriptions", "handle-recovery", "invent-guards", "negative-space", "resolved-inputs",
    "counts-and-truncation", "artifact-handles", "retry-duplicates",
}  # fmt: skip
# The rules and principles that would take what a file cannot hold for something that the server lacks.
NEEDED_BY = {
    CONSTRAINTS: _OF_CONSTRAINTS,
    "inputSchema": _OF_CONSTRAINTS | _OF_PARAMETERS,
    "outputSchema": {"output-schema"},
    "annotations": {"no-annotations"},
    "title": {"no-title"},
}
_WORDS = {
    "inputSchema": "parameters",
    CONSTRAINTS: "constraints or nested fields",
    "annotations": "full annotations",
    "outputSchema": "output schemas",
}


def cannot_run(rule: Rule, snapshot: Snapshot) -> bool:
    return any({rule.name, rule.principle} & NEEDED_BY.get(key, set()) for key in snapshot.unsaid)


def is_unfounded(fault: Fault, tool: Tool, snapshot: Snapshot) -> bool:
    """Whether the fault is about a key that the tool lacks only because of the file."""
    return any(key in snapshot.unsaid and key not in tool.raw for key in steps(fault.pointer)[:1])


def shape_caveats(surface: Surface) -> Iterator[str]:
    if shape := surface.snapshot.shape:
        lost = ", no ".join(words for key, words in _WORDS.items() if key in surface.snapshot.unsaid)
        limit = f" That holds no {lost}, so what rests on them is unknown. Audit the live server to check it."
        yield f"{code(surface.name)} was read from {shape}.{limit if lost else ''}"
