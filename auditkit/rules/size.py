"""Results that can fill a context."""

from auditkit.model.text import code
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.tool import ToolReading
from auditkit.rules.base import Fault, Faults, at_parameter, rule

_ADD_A_LIMIT = "Add a `limit` with a default and a maximum, and a way to get the rest."
_ADD_A_CAP = "Cut the result at a stated size by default, and add a way to read on from there."
# By kind: what happens, the fix, the gist, and the weight.
_FLOODS = {
    "rows": (
        "A query can return a whole table: no row limit is offered or stated.",
        "Cap the rows by default, and say so.",
        "can return a whole table",
        4,
    ),
    "everything": (
        "One call returns all that there is, with no limit and no paging.",
        _ADD_A_LIMIT,
        "can return a list of any length",
        4,
    ),
    "document": (
        "One call returns all of it, however large: no size limit or range is offered or stated.",
        _ADD_A_CAP,
        "can return a result of any size",
        3,
    ),
    "binary": (
        "The image or file comes back at its full size, however large: no cap is offered or stated.",
        "State the largest size. Above it, scale an image down, or return a link.",
        "can return a result of any size",
        3,
    ),
    "latest": (
        "It returns the latest entries, and nothing says how many or lets a caller choose.",
        "Say how many come back, or add a `limit` with a default and a maximum.",
        "will not say how many entries come back",
        -1,
    ),
    "search": (
        "A broad query may return every match: no limit or paging is offered or stated.",
        _ADD_A_LIMIT,
        "can return a list of any length",
        2,
    ),
    "list": (
        "The list can be of any length: no limit or paging is offered or stated.",
        _ADD_A_LIMIT,
        "can return a list of any length",
        1,
    ),
    "short list": (
        "The list may grow to any length: no limit or paging is offered or stated.",
        _ADD_A_LIMIT,
        "can return a list of any length",
        -1,
    ),
    "all by default": (
        "Called without {name}, it returns everything.",
        "Give {name} a small default.",
        "can return everything when the limit is left out",
        4,
    ),
    "no default": (
        "{name} has no stated default or maximum, so a plain call may return everything.",
        "Give {name} a default and a maximum.",
        "can return everything when the limit is left out",
        2,
    ),
    "huge default": (
        "{name} defaults to {default}, so one plain call can fill the context.",
        "Lower the default of {name}.",
        "can fill the context within the default limit",
        4,
    ),
}


@rule("P2", theme="read", kind="unbounded-result", confidence="medium")
def unbounded_result(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Results with no limit on their size.

    One large result pushes the conversation out of the context, or the client refuses it and the model cannot ask for
    less.

    Need: Limit each result by default, and offer a way to get the rest.
    Done: No plain call can return a list or a text of any size.
    Source: github.com/rollbar/rollbar-mcp-server/issues/42
    Bad: {"name": "list_loans", "description": "Returns every loan."}
    Good: {"name": "list_loans", "parameters": {"limit": {"type": "integer", "default": 20}}}
    """
    if flood := tool.flood:
        (message, fix, gist, weight), limit = _FLOODS[flood.kind], flood.parameter
        values = {"name": code(limit.name), "default": code(limit.schema.get("default"))} if limit else {}
        pointer = limit.pointer if limit else "/inputSchema"
        yield Fault(
            message.format_map(values),
            fix.format_map(values),
            pointer,
            limit.prose if limit else tool.text.opening,
            gist=gist,
            weight=weight,
            basis=flood.kind,
        )


@rule("P2", theme="read", kind="unbounded-result")
def large_limit(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Limits that allow a huge result without a warning.

    A model that asks for the maximum can fill its own context with one call.

    Need: Lower the maximum, or say what a large value costs.
    Done: Each limit above the threshold carries a warning.
    Bad: {"parameters": {"limit": {"type": "integer", "maximum": 50000}}}
    Good: {"parameters": {"limit": {"type": "integer", "maximum": 100}}}
    """
    for parameter in tool.parameters:
        if parameter.kind != "limit" or (most := parameter.bound("maximum")) is None:
            continue
        per_item = 100 if parameter.counts_characters else 1
        if most > surface.settings.thresholds["large_limit"] * per_item and not tool.warns_of_size:
            message = (
                f"{code(parameter.name)} can be as high as {most:,.0f}, with no warning about the size of the result."
            )
            yield at_parameter(
                parameter,
                message,
                f"Lower the maximum of {code(parameter.name)}, or say what a large value costs.",
                weight=-1,
            )
