"""Writes whose outcome a caller cannot foresee."""

from auditkit.model.data import sorted_json
from auditkit.model.text import code
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.parameters import ParameterReading
from auditkit.reading.tool import ToolReading
from auditkit.rules.base import Fault, Faults, at_parameter, rule

# By kind of gap: what happens, the fix, the gist, and the severity. {name} is the parameter, and {default} its default.
_DEFAULTS = {
    "filter": (
        "Called without {name}, nothing narrows it, so it may {verb} everything, and nothing says so.",
        "Require {name}, or refuse a call that has nothing to narrow it.",
        "may hit every record when an optional filter is left out", "P0",
    ),
    "nothing required": (
        "It requires no argument, and nothing says what a call without {name} or another selector will {verb}.",
        "Refuse a call that selects nothing, and say so.",
        "may {verb} everything when called with no selector", "P1",
    ),
    "said filter": (
        "Called without {name}, it will {verb} everything. "
        "The description says so, but one forgotten argument is enough.",
        "Require {name}, or a separate flag for everything.",
        "will hit every record when an optional filter is left out", "P2",
    ),
    "everything": (
        "Called without {name}, it uses {default} and so deletes the whole, and nothing warns of that.",
        "Require {name}, or say that leaving it out deletes the whole.",
        "can delete the whole when an argument is left out", "P1",
    ),
    "public": (
        "Called without {name}, it makes the new thing public.", "Make private the default of {name}.",
        "can make something public by default", "P1",
    ),
    "unknown visibility": (
        "Nothing says whether a call without {name} makes the new thing public.",
        "State the default of {name}, and make it private.",
        "may make something public by default", "P1",
    ),
    "forced": (
        "{name} is on unless the caller turns it off, so a plain call skips that safeguard.",
        "Turn {name} off by default.",
        "can force or overwrite by default", "P1",
    ),
    "live": (
        "Called without {name}, it acts on {default}.", "Require {name}.",
        "can act on the live system by default", "P1",
    ),
    "no preview": (
        "{name} is off by default, so a plain call deletes in bulk at once.", "Turn {name} on by default.",
        "can delete in bulk with the preview off by default", "P2",
    ),
}  # fmt: skip
_WRITES = {
    "list": (
        "Nothing says whether {name} replaces the stored list or adds to it, so adding one item may remove the others.",
        "Say whether {name} replaces or adds.", "may replace a stored list when the caller means to add to it", "P1",
    ),
    "record": (
        "Nothing says whether keys that are left out of {name} are kept or erased.",
        "Say whether {name} is merged or replaces the stored value.",
        "may erase the fields that an update leaves out", "P1",
    ),
    "destination": (
        "Nothing says what happens when {name} exists already, so a call may overwrite it.",
        "Say whether an existing {name} is overwritten or refused.", "may overwrite what exists already", "P1",
    ),
}  # fmt: skip


def _fault(wording: tuple[str, str, str, str], parameter: ParameterReading) -> Fault:
    verb = "delete" if parameter.tool.described.action == "deletes" else "change"
    values = {"name": code(parameter.path), "default": code(parameter.schema.get("default")), "verb": verb}
    message, fix, gist, severity = (text.format_map(values) for text in wording)
    fault = at_parameter(parameter, message, fix, severity=severity, gist=gist)
    return fault._replace(basis=sorted_json([parameter.required, parameter.schema.get("default")]))


@rule("P1", theme="trust", kind="risky-default")
def risky_default(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Optional arguments whose absence does harm.

    Models leave out whatever is optional, so the shortest call must be the safest one.

    Need: Require the argument, or make its default the safe choice.
    Done: No call with only the required arguments deletes in bulk, overwrites or publishes.
    Source: github.com/codecoradev/uteke/pull/1065
    Bad: {"name": "delete_loans", "parameters": {"filter": {"type": "object"}}}
    Good: {"name": "delete_loans", "parameters": {"filter": {"type": "object"}}, "required": ["filter"]}
    """
    return (_fault(_DEFAULTS[kind], parameter) for kind, parameter in tool.risky_defaults)


@rule("P1", theme="trust", kind="unclear-write", confidence="medium")
def unclear_write(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Writes that do not say what happens to the old value.

    A model that guesses "adds" where the server means "replaces" loses data, and the call still succeeds.

    Need: Say whether a write replaces or merges, and what happens to a name that exists already.
    Done: Each write says what it does to what was there.
    Bad: {"name": "update_book", "parameters": {"tags": {"type": "array"}}}
    Good: {"name": "update_book", "parameters": {"tags": {"type": "array", "description": "Replaces all tags."}}}
    """
    return (_fault(_WRITES[kind], parameter) for kind, parameter in tool.unclear_writes)
