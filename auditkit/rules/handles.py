"""Principles 8 and 9: can a model get the IDs and cursors that a call takes?"""

from auditkit.analysis.additions import has_plain_source, source_sentence
from auditkit.model.text import code, codes
from auditkit.reading.actions import described
from auditkit.reading.handoffs import handoff_of
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.results import result_of
from auditkit.reading.tool import ParameterReading, ToolReading
from auditkit.rules.base import NA, PASS, UNKNOWN, Case, Fault, Faults, rule
from auditkit.rules.edits import add_sentence

NO_SOURCE = Case(
    one="{tool} does not say where to get {parameter}.",
    many="{tools} take an ID, and do not say where to get it.",
    harm="A model that lacks the value asks the user, or makes one up.",
    fix="Name the source of {parameter}{guard}.",
    fix_many="Name the tool that gives each ID, and tell the model not to guess one.",
    question="Which tool gives {parameter}?",
    covers=("no-invent-guard",),
)
# The fix, by what we know of the source.
SOURCES = {
    "cursor": NO_SOURCE._replace(
        many="{tools} take a cursor, and do not say where to get it.",
        fix="Say which field of the previous response goes into {parameter}{guard}.",
        fix_many="Say which field of the previous response holds each cursor, and tell the model not to guess one.",
        question="",
    ),
    "sure": NO_SOURCE._replace(fix="Name {sources} as the source of {parameter}{guard}."),
    "likely": NO_SOURCE._replace(fix="Name the source of {parameter} (probably {sources}){guard}."),
}


def _no_source(parameter: ParameterReading) -> Fault:
    passed, tool = handoff_of(parameter), parameter.tool
    producers = [producer.tool for producer in passed.producers]
    is_sure = bool(producers) and passed.sure_sources[:1] == producers[:1] and has_plain_source(parameter)
    known = "cursor" if parameter.kind == "cursor" else "sure" if is_sure else "likely" if producers else ""
    # Where another tool plainly gives the ID, a model is likely to find it.
    severity = "P1" if described(tool).action == "deletes" and parameter.required and not producers else "P2"
    if any(producer.basis == "told" for producer in passed.producers):  # the other tool's description says it
        severity = "P3"
    in_prose = any(producer.basis == "prose" for producer in passed.producers[:2])
    case = SOURCES.get(known, NO_SOURCE)
    return case.at(
        parameter,
        severity=severity,
        confidence="low" if parameter.schema.get("default") else "",  # then the usual call needs no value
        edit=None if in_prose else add_sentence(parameter, source_sentence(parameter), has_plain_source(parameter)),
        sources=codes((passed.sure_sources if is_sure else producers)[:2], last="or"),
        guard="" if parameter.is_guarded else ", and tell the model not to guess",
    )


@rule("P2", principle="handle-recovery", needs="inputSchema")
def handle_without_source(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """IDs and cursors that do not say where they come from.

    A model that has no ID and is not told where to get one asks the user, or makes one up.

    Need: In the description of each ID or cursor, name the tool or the earlier response that gives it.
    Done: A model that lacks the value can get it by following the parameter's description.
    Bad: {"tools": [{"name": "renew", "parameters": {"loan_id": {"type": "string", "description": "To renew."}}},
        {"name": "list_loans", "outputSchema": {"properties": {"loan_id": {"type": "string"}}}}]}
    Good: {"parameters": {"loan_id": {"type": "string", "description": "As returned by an earlier call."}}}
    Fixed: {"name": "renew", "parameters": {"loan_id": {"type": "string", "description":
        "To renew. Get it from list_loans."}}}
    """
    handles = [parameter for parameter in tool.parameters if parameter.is_handle]
    yield PASS if handles else NA
    for parameter in handles:
        if not handoff_of(parameter).sourced:
            yield UNKNOWN if parameter.unreadable else _no_source(parameter)


NO_GUARD = Case(
    one="{tool} does not tell a model not to guess {parameter}.",
    many="{tools} take an ID or a cursor, and do not tell a model not to guess it.",
    fix="Add “Use only a value that you were given” to {parameter}.",
)


@rule("P3", principle="invent-guards", needs="inputSchema")
def no_invent_guard(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """IDs and cursors with no warning against guessing.

    A made-up ID looks as good as a real one, and may name somebody else's record.

    Need: Tell the model, for each ID or cursor, to use only a value that it was given.
    Done: Each ID and cursor tells the model not to guess.
    Bad: {"parameters": {"loan_id": {"type": "string", "description": "From an earlier call."}}}
    Good: {"parameters": {"loan_id": {"type": "string", "description": "From an earlier call. Never guess one."}}}
    """
    handles = [parameter for parameter in tool.parameters if parameter.is_handle]
    yield PASS if handles else NA
    for parameter in handles:
        if not parameter.is_guarded:
            yield UNKNOWN if parameter.unreadable else NO_GUARD.at(parameter)


CURSOR_NOT_TAKEN = Case(
    one="{tool} returns a cursor in {field}, and has no parameter that takes it back.",
    many="{tools} return a cursor, and have no parameter that takes it back.",
    harm="A model can never get past the first page.",
    fix="Add a parameter for the cursor.",
)


@rule("P1", theme="read", kind="dead-end")
def cursor_not_taken(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Cursors that no call can send back.

    The result says that there is more, and nothing can ask for it.

    Need: Take the cursor as an optional parameter.
    Done: Each tool that returns a cursor takes one, or names the tool that does.
    Source: github.com/kychee-com/run402/issues/270
    Bad: {"name": "list_loans", "outputSchema": {"properties": {"next_cursor": {"type": "string"}}}}
    Good: {"name": "list_loans", "parameters": {"cursor": {"type": "string"}},
        "outputSchema": {"properties": {"next_cursor": {"type": "string"}}}}
    """
    if field := result_of(tool).stranded_cursor:
        yield CURSOR_NOT_TAKEN.fault(field.pointer, field.path, field=code(field.path))
