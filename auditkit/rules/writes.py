"""Writes whose outcome a caller cannot foresee."""

from typing import Any

from auditkit.model.data import sorted_json
from auditkit.model.text import code
from auditkit.reading.actions import described
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.tool import ParameterReading, ToolReading
from auditkit.reading.writes import risky_defaults, unclear_writes
from auditkit.rules.base import Case, Fault, Faults, rule
from auditkit.rules.edits import require

_WITHOUT_IT = "What does a call without {parameter} do, and should it be allowed?"
DEFAULTS = {
    "filter": Case(
        one="{tool} has only the optional {parameter} to narrow it, and does not say what a call without that does.",
        many="{tools} have only an optional filter to narrow them, and do not say what a call without it does.",
        harm="One forgotten argument may hit every record.",
        fix="Require {parameter}, or refuse a call that has nothing to narrow it.",
        fix_many="Require the filter, or refuse a call that has nothing to narrow it.",
        question=_WITHOUT_IT,
        guess=True,
        severity="P0",
    ),
    "nothing required": Case(
        one="{tool} requires no argument, and does not say what a call that selects nothing does.",
        many="{tools} require no argument, and do not say what a call that selects nothing does.",
        harm="Such a call may hit every record.",
        fix="Refuse a call that selects nothing, and say so.",
        question="What does a call that selects nothing do?",
        guess=True,
    ),
    "said filter": Case(
        one="{tool} will {verb} everything when it is called without {parameter}.",
        many="{tools} will {verb} everything when an optional filter is left out.",
        harm="The description says so, but one forgotten argument is enough.",
        fix="Require {parameter}, or a separate flag for everything.",
        fix_many="Require the filter, or a separate flag for everything.",
        question="Should a call without {parameter} be allowed?",
        severity="P2",
    ),
    "everything": Case(
        one="{tool} uses {default} if {parameter} is left out, and does not warn that this selects everything.",
        many="{tools} select everything when an argument is left out, and give no warning of that.",
        harm="One forgotten argument deletes all, where a part was meant.",
        fix="Require {parameter}, or say how much a call without it deletes.",
        question=_WITHOUT_IT,
    ),
    "public": Case(
        one="{tool} makes the new thing public when it is called without {parameter}.",
        many="{tools} make the new thing public by default.",
        fix="Make private the default of {parameter}.",
        fix_many="Make private the default.",
    ),
    "unknown visibility": Case(
        one="{tool} does not say whether a call without {parameter} makes the new thing public.",
        many="{tools} do not say whether the new thing is public by default.",
        harm="A plain call may publish what was meant to be private.",
        fix="State the default of {parameter}, and make it private.",
        fix_many="State the default, and make it private.",
        question="What is the default of {parameter}?",
        guess=True,
    ),
    "forced": Case(
        one="{tool} has {parameter} on unless the caller turns it off.",
        many="{tools} force or overwrite unless the caller turns that off.",
        harm="A plain call skips that safeguard.",
        fix="Turn {parameter} off by default.",
        fix_many="Turn it off by default.",
    ),
    "destroys": Case(
        one="{tool} has {parameter} on unless the caller turns it off.",
        many="{tools} delete unless the caller turns that off.",
        harm="A plain call deletes data.",
        fix="Turn {parameter} off by default.",
        fix_many="Turn it off by default.",
    ),
    "reset": Case(
        one="{tool} says that it keeps what a call leaves out, but its schema gives a default for {parameter}.",
        many="{tools} say that they keep what a call leaves out, but their schemas give defaults.",
        harm="A client or an SDK that fills in defaults may overwrite the stored value.",
        fix="Take the default of {parameter} out of the schema.",
        fix_many="Take those defaults out of the schema.",
        guess=True,
    ),
    "live": Case(
        one="{tool} acts on {default} when it is called without {parameter}.",
        many="{tools} act on the live system by default.",
        fix="Require {parameter}.",
        fix_many="Require the target.",
        question="Should a call without {parameter} be allowed?",
    ),
    "no preview": Case(
        one="{tool} has {parameter} off by default.",
        many="{tools} have their preview off by default.",
        harm="A plain call deletes in bulk at once.",
        fix="Turn {parameter} on by default.",
        fix_many="Turn the preview on by default.",
        severity="P2",
    ),
}
_MENDED_BY_REQUIRING = ("filter", "everything", "live")


def _fault(case: Case, parameter: ParameterReading, **more: Any) -> Fault:
    return case.at(parameter, basis=sorted_json([parameter.required, parameter.schema.get("default")]), **more)


@rule("P1", theme="trust", kind="risky-default", needs="constraints")
def risky_default(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Optional arguments whose absence does harm.

    Models leave out whatever is optional, so the shortest call must be the safest one.

    Need: Require the argument, or make its default the safe choice.
    Done: No call with only the required arguments deletes in bulk, overwrites or publishes.
    Source: github.com/codecoradev/uteke/pull/1065
    Bad: {"name": "delete_loans", "parameters": {"filter": {"type": "object"}}}
    Good: {"name": "delete_loans", "parameters": {"filter": {"type": "object"}}, "required": ["filter"]}
    Fixed: {"name": "delete_loans", "parameters": {"filter": {"type": "object"}}, "required": ["filter"]}
    """
    for kind, parameter in (gap for gap in risky_defaults(tool) if gap.kind != "refused"):
        yield _fault(
            DEFAULTS[kind],
            parameter,
            verb="delete" if described(tool).action == "deletes" else "change",
            default=code(parameter.schema.get("default")),
            edit=require(parameter) if kind in _MENDED_BY_REQUIRING else None,
        )


WRITES = {
    "list": Case(
        one="{tool} does not say whether it replaces the stored list with {parameter}, or adds to it.",
        many="{tools} do not say whether they replace a stored list or add to it.",
        harm="A call that means to add one item may remove the others.",
        fix="Say whether the stored list is replaced by {parameter} or added to.",
        fix_many="Say whether each list is replaced or added to.",
        question="Is the stored list replaced by {parameter}, or added to?",
        guess=True,
    ),
    "record": Case(
        one="{tool} does not say whether keys that are left out of {parameter} are kept or erased.",
        many="{tools} do not say whether the keys that an update leaves out are kept or erased.",
        harm="A call that means to change one field may erase the others.",
        fix="Say whether the stored value is merged with {parameter} or replaced.",
        fix_many="Say whether each stored value is merged or replaced.",
        question="Are the keys that are left out of {parameter} kept, or erased?",
        guess=True,
    ),
    "destination": Case(
        one="{tool} does not say what happens when something is at {parameter} already.",
        many="{tools} do not say what happens when the destination exists already.",
        harm="A call may overwrite it.",
        fix="Say whether an existing {parameter} is overwritten or refused.",
        fix_many="Say whether an existing destination is overwritten or refused.",
        question="What happens when something is at {parameter} already?",
        guess=True,
    ),
}


@rule("P1", theme="trust", kind="unclear-write", confidence="medium")
def unclear_write(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Writes that do not say what happens to the old value.

    A model that guesses "adds" where the server means "replaces" loses data, and the call still succeeds.

    Need: Say whether a write replaces or merges, and what happens to a name that exists already.
    Done: Each write says what it does to what was there.
    Bad: {"name": "update_book", "parameters": {"tags": {"type": "array"}}}
    Good: {"name": "update_book", "parameters": {"tags": {"type": "array", "description": "Replaces all tags."}}}
    """
    return (_fault(WRITES[kind], parameter) for kind, parameter in unclear_writes(tool))
