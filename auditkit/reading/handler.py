"""The facts of a tool's handler, and the effect that they prove."""

from auditkit.model.effect import Effect
from auditkit.model.handler import WRITES, Fact
from auditkit.reading.actions import described
from auditkit.reading.tool import ParameterReading, ToolReading
from auditkit.reading.vocabulary import cues


def facts_of(tool: ToolReading, *kinds: str) -> list[Fact]:
    handler = tool.surface.handler(tool.name)
    return [fact for fact in handler["facts"] if fact["kind"] in kinds] if handler else []


def fact_on(parameter: ParameterReading, *kinds: str) -> Fact | None:
    facts = facts_of(parameter.tool, *kinds)
    return next((fact for fact in facts if fact["argument"] == parameter.path), None) if facts else None


def effect_of_code(tool: ToolReading) -> Effect | None:
    """The code speaks where it shows more than the words do, or where every call was followed."""
    if not (handler := tool.surface.handler(tool.name)):
        return None
    # A database may have been opened for reading only.
    may_select = tool.marked_read_only or cues.only_selects_data(tool.prose)
    if run := next((fact for fact in facts_of(tool, "run") if fact["value"] != "SQL" or not may_select), None):
        return Effect("runs", "code", run["line"], run["place"])
    if writes := facts_of(tool, "write"):
        worst = min(writes, key=lambda fact: WRITES[fact["value"]])
        is_told = described(tool).writes or tool.annotations.get("destructiveHint") is True
        return None if is_told else Effect(WRITES[worst["value"]], "code", worst["line"], worst["place"])
    # Some services write on a GET.
    is_in_doubt = facts_of(tool, "run", "splice") or (facts_of(tool, "request") and not described(tool).only_reads)
    return Effect("reads", "code", place=handler["place"]) if handler["followed"] and not is_in_doubt else None
