"""Results that can fill a context."""

from auditkit.model.text import code
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.size import flood_of
from auditkit.reading.tool import ToolReading
from auditkit.rules.base import Case, Faults, rule

_FILLS = "One call may fill the model's context."
_HOW_LARGE = "How large can the result get, and how does a caller get the rest?"
ENDLESS_LIST = Case(
    one="{tool} returns a list, and neither offers nor states a limit or paging.",
    many="{tools} return lists, and neither offer nor state a limit or paging.",
    harm=_FILLS,
    fix="Add a `limit` with a default and a maximum, and a way to get the rest.",
    question=_HOW_LARGE,
    guess=True,
)
WHOLE_TEXT = Case(
    one="{tool} neither offers nor states a limit on the size of its result.",
    many="{tools} neither offer nor state a limit on the size of their results.",
    harm=_FILLS,
    fix="Cut the result at a stated size by default, and add a way to read on from there.",
    question=_HOW_LARGE,
    guess=True,
)
# By the kind of flood: its case, and its weight.
FLOODS = {
    "everything": (ENDLESS_LIST, 4),
    "search": (ENDLESS_LIST, 2),
    "list": (ENDLESS_LIST, 1),
    "short list": (ENDLESS_LIST, -1),
    "document": (WHOLE_TEXT, 3),
    "binary": (WHOLE_TEXT._replace(fix="State the largest size. Above it, scale an image down, or return a link."), 3),
    "rows": (
        Case(
            one="{tool} neither offers nor states a limit on the rows of a query.",
            many="{tools} neither offer nor state a limit on the rows of a query.",
            harm="One call may return a whole table.",
            fix="Cap the rows by default, and say so.",
            question=_HOW_LARGE,
            guess=True,
        ),
        4,
    ),
    "latest": (
        Case(
            one="{tool} returns the latest entries, and neither says how many nor lets a caller choose.",
            many="{tools} return the latest entries, and neither say how many nor let a caller choose.",
            fix="Say how many come back, or add a `limit` with a default and a maximum.",
            question="How many entries come back?",
        ),
        -1,
    ),
    "all by default": (
        Case(
            one="{tool} returns everything when it is called without {parameter}.",
            many="{tools} return everything when the limit is left out.",
            harm=_FILLS,
            fix="Give {parameter} a small default.",
            fix_many="Give each limit a small default.",
        ),
        4,
    ),
    "no default": (
        Case(
            one="{tool} states no default or maximum for {parameter}.",
            many="{tools} state no default or maximum for their limits.",
            harm="A plain call may return everything.",
            fix="Give {parameter} a default and a maximum, and state both.",
            fix_many="Give each limit a default and a maximum, and state both.",
            question="How many come back without {parameter}, and what is the most?",
            guess=True,
            covers=("unstated-default-or-cap",),
        ),
        2,
    ),
    "huge default": (
        Case(
            one="{tool} has a default of {default} for {parameter}.",
            many="{tools} have very large limits by default.",
            harm="One plain call can fill the model's context.",
            fix="Lower the default of {parameter}.",
            fix_many="Lower each default.",
        ),
        4,
    ),
}


@rule("P2", theme="read", kind="unbounded-result", confidence="medium", needs="constraints")
def unbounded_result(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Results that can be too large.

    One large result pushes the conversation out of the context, or the client refuses it and the model cannot ask for
    less.

    Need: Limit each result by default, and offer a way to get the rest.
    Done: A call with only the required arguments returns a result of bounded size.
    Source: github.com/rollbar/rollbar-mcp-server/issues/42
    Bad: {"name": "list_loans", "description": "Returns every loan."}
    Good: {"name": "list_loans", "parameters": {"limit": {"type": "integer", "default": 20}}}
    """
    if not (flood := flood_of(tool)):
        return
    (case, weight), limit = FLOODS[flood.kind], flood.parameter
    if limit:
        yield case.at(
            limit,
            subject="",
            default=code(limit.schema.get("default")),
            weight=weight,
            basis=flood.kind,
            confidence="low" if flood.is_doubtful else "",
        )
    else:
        yield case.fault("/inputSchema", tool.text.opening, weight=weight, basis=flood.kind)


HIGH_MAXIMUM = Case(
    one="{tool} allows up to {most} in {parameter}, with no warning about the size of the result.",
    many="{tools} allow very large limits, with no warning about the size of the result.",
    fix="Lower the maximum of {parameter}, or say what a large value costs.",
    weight=-1,
)


@rule("P2", theme="read", kind="unbounded-result")
def large_limit(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Limits that allow a huge result without a warning.

    A model that asks for the maximum can fill its own context with one call.

    Need: Lower the maximum, or say what a large value costs.
    Done: Each very high limit carries a warning.
    Bad: {"parameters": {"limit": {"type": "integer", "maximum": 50000}}}
    Good: {"parameters": {"limit": {"type": "integer", "maximum": 100}}}
    """
    for parameter in tool.parameters:
        if parameter.kind != "limit" or (most := parameter.bound("maximum")) is None:
            continue
        per_item = 100 if parameter.counts_characters else 1
        if most > surface.settings.thresholds["large_limit"] * per_item and not tool.warns_of_size:
            yield HIGH_MAXIMUM.at(parameter, most=f"{most:,.0f}")
