"""Principles 8 and 9: can a model get the IDs and cursors that a call takes?"""

from auditkit.model.text import code, codes
from auditkit.reading.handoffs import Handoff
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.tool import ToolReading
from auditkit.rules.base import NA, PASS, UNKNOWN, Faults, at_parameter, rule


def _source_fix(passed: Handoff) -> str:
    name = code(passed.parameter.name)
    if passed.parameter.kind == "cursor":
        return f"Say which field of the previous response goes into {name}."
    sure = passed.sure_sources
    if sure and passed.producers[0].tool == sure[0]:
        return f"Add “From {codes(sure[:2], last='or')}.” to {name}."
    if likely := [producer.tool for producer in passed.producers]:
        return f"Say where to get {name}: probably from {codes(likely[:2], last='or')}."
    return f"Say where to get {name}."


@rule("P2", principle="handle-recovery")
def handle_without_source(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Handles that do not say where they come from.

    A model that has no ID and is not told where to get one asks the user, or makes one up.

    Need: In the description of each ID or cursor, name the tool or the earlier response that gives it.
    Done: A model that lacks a handle can get it by following the parameter's description.
    Bad: {"parameters": {"loan_id": {"type": "string", "description": "The loan to renew."}}}
    Good: {"parameters": {"loan_id": {"type": "string", "description": "As returned by an earlier call."}}}
    """
    handles = [parameter for parameter in tool.parameters if parameter.is_handle]
    yield PASS if handles else NA
    for parameter in handles:
        passed, name = parameter.handoff, code(parameter.name)
        if passed.sourced:
            continue
        fix = _source_fix(passed)
        severity = "P1" if tool.described.action == "deletes" and parameter.required else "P2"
        message = f"The description does not say where to get {name}."
        if told := next((producer.tool for producer in passed.producers if producer.basis == "told"), ""):
            message, severity = f"Only {code(told)} says that it gives {name}; this tool's description does not.", "P3"
        yield UNKNOWN if parameter.unreadable else at_parameter(parameter, message, fix, severity=severity)


@rule("P3", principle="invent-guards")
def no_invent_guard(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Handles with no warning against guessing.

    A made-up ID looks as good as a real one, and may name somebody else's record.

    Need: Add "Use only a value that you were given" to each handle.
    Done: Each handle tells the model not to guess.
    Bad: {"parameters": {"loan_id": {"type": "string", "description": "From an earlier call."}}}
    Good: {"parameters": {"loan_id": {"type": "string", "description": "From an earlier call. Never guess one."}}}
    """
    handles = [parameter for parameter in tool.parameters if parameter.is_handle]
    yield PASS if handles else NA
    for parameter in handles:
        if not parameter.is_guarded:
            fault = at_parameter(parameter, f"Nothing tells the model not to guess {code(parameter.name)}.", "")
            yield UNKNOWN if parameter.unreadable else fault
