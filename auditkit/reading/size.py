"""Whether a plain call can return more than a context holds."""

from typing import NamedTuple

from auditkit.model.data import is_number
from auditkit.reading.actions import described, thing_of
from auditkit.reading.effects import program_of
from auditkit.reading.handler import fact_on, facts_of
from auditkit.reading.programs import SQL
from auditkit.reading.results import result_of
from auditkit.reading.text import is_plural
from auditkit.reading.tool import ParameterReading, ToolReading
from auditkit.reading.vocabulary import VERBS, cues, stems, words

_HUGE_TEXT = 200_000  # characters or bytes: about 50,000 tokens


class Flood(NamedTuple):
    kind: str  # a key of _FLOODS in rules/size.py
    parameter: ParameterReading | None = None

    @property
    def is_doubtful(self) -> bool:
        """Whether nothing but the word "size" or "length" says that the limit is on the result."""
        limit = self.parameter
        return bool(
            limit and limit.words[-1] in ("size", "length") and not cues.about_the_result(limit.about + limit.spoken)
        )


def _by_its_limits(tool: ToolReading, limits: list[ParameterReading]) -> Flood | None:
    for limit in limits:
        default = limit.schema.get("default", 0)
        if is_number(default) and default >= (_HUGE_TEXT if limit.counts_characters else 5_000):
            return Flood("huge default", limit)
    if said := next((limit for limit in limits if not limit.required and cues.all_if_left_out(limit.prose)), None):
        return (
            None if any(limit.has_default for limit in limits if limit is not said) else Flood("all by default", said)
        )
    if any(limit.required or limit.has_default or limit.states_default for limit in limits):
        return None
    # With a cursor, a page number or a limit "per page", the server has a page size of its own.
    paged = any(p.kind == "cursor" or p.is_page_number for p in tool.parameters)
    paged = paged or any(cues.page_size(f"{limit.spoken}. {limit.prose}") for limit in limits)
    return None if paged or any(limit.is_capped for limit in limits) else Flood("no default", limits[0])


def _can_ask_for_less(tool: ToolReading) -> bool:
    """By a cursor, a number, a range, or a start and an end, at any depth of the input."""
    said = {word for field in tool.fields for word in field.words}
    return {"start", "end"} <= said or any(
        field.kind == "cursor"
        or cues.range_name(field.spoken)
        or (field.is_numeric and field.kind != "id" and cues.bounding_name(field.spoken))
        for field in tool.fields
    )


def _works_on_given_text(tool: ToolReading) -> bool:
    """Whether all that it requires is the content itself, whose size the caller knows."""
    required = [p for p in tool.parameters if p.required]
    given = all("string" in p.types and words.supplied_text.intersection(p.words[-1:]) for p in required)
    return bool(required) and given and "searches" not in described(tool).verb.traits


def _without_limits(tool: ToolReading) -> Flood | None:
    thing, program = thing_of(tool), program_of(tool)
    if _can_ask_for_less(tool) or _works_on_given_text(tool):
        return None
    if program:
        return (
            Flood("rows")
            if program.language == SQL and described(tool).action != "changes" and "write" not in tool.words
            else None
        )
    verb, whole = described(tool).verb, cues.whole_of_it(tool.text.opening) or "all" in tool.words
    reads_a_page = "fetches" in verb.traits and any(p.name in ("url", "urls") for p in tool.parameters)
    plural = is_plural(tool.subject[-1]) and tool.subject[-1] not in VERBS
    if thing in stems.small or (thing in stems.view and thing not in stems.bulky):
        return None
    if not plural and ("base64" in tool.text.opening or cues.returns_a_picture(tool.text.opening)):
        return Flood("binary")
    if not whole and thing in stems.bulky | stems.growing and cues.only_the_latest(tool.text.opening):
        return Flood("latest")
    if "list" not in verb.family and (
        thing in stems.bulky or "diff" in tool.subject or reads_a_page or "base64" in tool.text.opening
    ):
        many = plural and not any("array" in p.types for p in tool.parameters)
        return Flood("everything" if many or thing in ("tree", "graph") else "document")
    grows = not stems.growing.isdisjoint(tool.text.opening.stems | {thing})
    if whole and (plural or grows or "list" in verb.family):
        return Flood("everything" if grows or any(p.required for p in tool.parameters) else "short list")
    if "searches" in verb.traits:
        return Flood("search") if grows else None
    if "list" in verb.family or (plural and thing in stems.growing):
        return Flood("list" if thing in stems.growing else "short list")
    return None


def flood_of(tool: ToolReading) -> Flood | None:
    does = described(tool)
    reads = does.action == "reads" or program_of(tool) or (tool.marked_read_only and not does.writes)
    if not reads or does.opening.does == "creates" or not tool.words or tool.unreadable or tool.is_deprecated:
        return None
    if limits := [p for p in tool.parameters if p.kind == "limit"]:
        found = _by_its_limits(tool, limits)
        is_bounded = cues.states_a_bound(tool.narrative) or any(fact_on(limit, "fallback") for limit in limits)
        return None if found and found.kind == "no default" and is_bounded else found
    if facts_of(tool, "cut"):  # that nothing says so is a finding of its own
        return None
    result = result_of(tool)
    if not (result.can_grow or cues.whole_of_it(tool.text.opening)) or result.says_more(tool.outputs):
        return None
    found = _without_limits(tool)
    return None if found and cues.states_a_bound(tool.whole) else found
