"""The warnings, guards and annotations that one version of a tool had, and the next has lost or relaxed."""

from collections.abc import Iterator

from auditkit.model.text import code, quote
from auditkit.reading.actions import described
from auditkit.reading.sentences import protections
from auditkit.reading.tool import ParameterReading, ToolReading
from auditkit.reading.writes import risky_defaults

LOSSES = ("warning-lost", "guard-lost", "annotation-relaxed")
Loss = tuple[str, str, str]  # pointer, kind, detail


def _annotations(old: ToolReading, new: ToolReading) -> Iterator[Loss]:
    was, now = (tool.annotations.get("destructiveHint") for tool in (old, new))
    if old.is_marked and not new.is_marked:
        yield "/annotations", "annotation-relaxed", "no longer says whether it writes"
    elif described(new).only_reads and was is not True:
        return  # marking a read as one corrects the mark
    elif new.marked_read_only and not old.marked_read_only:
        yield "/annotations/readOnlyHint", "annotation-relaxed", "now marked read-only, so clients may stop asking"
    elif (was is True and now is not True) or (now is False and was is None and not old.marked_read_only):
        yield "/annotations/destructiveHint", "annotation-relaxed", "no longer marked destructive"


def _sentences(old: ToolReading, new: ToolReading) -> Iterator[Loss]:
    """A warning may move anywhere in the definition. A guard must stay with its parameter, or move to the tool."""
    kept = {(role, pointer) for pointer, text in new.texts for role in protections(text)}
    places = {"/description", *(field.pointer for field in new.fields)}
    for pointer, text in old.texts:
        for role, sentence in protections(text).items() if pointer in places else ():
            where = places if role == "warning" or pointer == "/description" else (pointer, "/description")
            if kept.isdisjoint((role, place) for place in where):
                yield pointer, f"{role}-lost", f"no longer says {quote(sentence)}"


def _holds_back(parameter: ParameterReading | None) -> bool:
    """Whether a plain call is stopped by this safeguard."""
    if parameter is None or parameter.safe_value is None:
        return False
    return parameter.required or parameter.schema.get("default", False) is parameter.safe_value


def lost_protections(old: ToolReading, new: ToolReading) -> Iterator[Loss]:
    yield from _annotations(old, new)
    yield from _sentences(old, new)
    now = {parameter.name: parameter for parameter in new.parameters}
    risky = {gap.parameter.name for gap in risky_defaults(new)} - {gap.parameter.name for gap in risky_defaults(old)}
    for before in old.parameters:
        gone_with_its_danger = before.name not in now and before.safe_value is False and not before.required
        if before.name in risky or (
            _holds_back(before) and not _holds_back(now.get(before.name)) and not gone_with_its_danger
        ):
            yield before.pointer, "guard-lost", f"{code(before.name)} no longer holds back a plain call"
