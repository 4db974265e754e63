"""The text of the audit spec's Global Findings, where a fault that many tools share is told once."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from auditkit.audit.telling import Point, by_sentence, grouped, is_drafted, of_one_tool, sentences, tools_of
from auditkit.model.data import lists_by_key
from auditkit.model.markdown import Markdown, table
from auditkit.model.text import ALL, code, codes, listing
from auditkit.model.wording import slots_in
from auditkit.spec.topics import MOST_NAMED, SECTIONS, Topic, is_patched, patch_note, places

_ENDS_IN_A_SLOT = re.compile(r"([^{]*)\{(\w+)\}\.")


class Block(NamedTuple):
    """Faults of one severity that one fix mends."""

    severity: str
    wrong: str
    affected: str
    needed: str


class Told(NamedTuple):
    blocks: list[Block]
    tables: list[Markdown]
    notes: list[str]


def _own_needs(topic: Topic) -> list[Point]:
    """What the tools with no line of their own need, apart from what the patch does."""
    shared = (finding for point in topic.points if tools_of(point.findings)[1:] for finding in point.findings)
    rest = (finding for finding in shared if not topic.has_line(finding) and not is_patched(finding))
    points = (
        of_one_tool(same, named=True) for on_tool in grouped(rest, lambda f: f.tool) for same in by_sentence(on_tool)
    )
    return [point for point in points if topic.own_fix(point)]


def _table(needs: list[Point]) -> Markdown:
    """A row for the tools that need the same. If the fixes differ only in how they end, their start is the heading."""
    fix, *others = {"" if point.findings[0].reworded else point.findings[0].wording.fix for point in needs}
    by_tool = lists_by_key((point.findings[0].tool, point) for point in needs)
    heading, cells = "What is needed", {tool: sentences(*(p.fix for p in points)) for tool, points in by_tool.items()}
    if not others and len(needs) > 2 and (parts := _ENDS_IN_A_SLOT.fullmatch(fix)):
        ends = lists_by_key((f.tool, f.slots[parts[2]]) for point in needs for f in point.findings)
        heading, cells = f"{parts[1]}…", {tool: listing(values, ALL) for tool, values in ends.items()}
    rows = lists_by_key((cell, tool) for tool, cell in cells.items())
    return table(("In", heading), ((codes(tools, ALL), cell) for cell, tools in rows.items()))


def _affected(topic: Topic, point: Point, in_tables: set[str]) -> str:
    """Whom a point is about, unless its sentence or a table says that."""
    first, tools, audit = point.findings[0], tools_of(point.findings), topic.audit
    if not tools:
        is_partial = len(first.surfaces) < len(audit.surfaces) and topic.home not in SECTIONS.values()
        return f"Affected: {codes(first.surfaces)}." if is_partial else ""
    if not is_drafted(first):
        return f"Affected: {places(point.findings)}."
    if len(tools) <= MOST_NAMED or len(tools) == len(audit.offered) or all(f.id in in_tables for f in point.findings):
        return ""
    spared = sorted(audit.offered.keys() - set(tools))
    is_nearly_all = len(spared) < len(tools) / 2 and not topic.besides
    if is_nearly_all and first.principle:  # a tool that could not be judged must not seem to have passed
        is_nearly_all = all(audit.graded[name].verdicts[first.principle] != "unknown" for name in spared)
    return f"Affected: all but {codes(spared, ALL)}." if is_nearly_all else f"Affected: {codes(tools, ALL)}."


def _example(topic: Topic, point: Point, in_tables: set[str]) -> str:
    """One tool's sentence, where the particulars would otherwise be told nowhere."""
    first, case = point.findings[0], point.findings[0].wording
    hidden = slots_in(case.one) - case.shared_slots - {"tool"}
    is_told = topic.has_line(first) or any(finding.id in in_tables for finding in point.findings)
    if (
        is_told
        or not is_drafted(first)
        or len(tools_of(point.findings)) <= MOST_NAMED
        or not case.one.startswith("{tool}")
    ):
        return ""
    said = f"{point.fault} {point.fix}"
    # A name or a quote is worth the repeat, and a figure is not.
    is_new = any(first.slots[slot] not in said and {"`", "“"}.intersection(first.slots[slot]) for slot in hidden)
    return f"For example, {of_one_tool([first], named=True).fault}" if is_new else ""


def _blocks(topic: Topic, in_tables: set[str]) -> list[Block]:
    alike = defaultdict(list)
    for point in topic.points:
        # One that needs a list of its tools stands alone.
        alike[point.findings[0].severity, point.fix, point.harm, _affected(topic, point, in_tables)].append(point)
    blocks, harms, last_fix = [], set(), ""
    for (severity, fix, harm, affected), points in alike.items():
        findings = [finding for point in points for finding in point.findings]
        example = _example(topic, points[0], in_tables)
        wrong = sentences(*(point.fault for point in points), "" if harm in harms else harm, example)
        patched = patch_note(findings)
        if patched and any(finding.id in in_tables and not finding.location for finding in findings):
            patched += " The table has the rest."
        needed = sentences("The same change is needed." if fix == last_fix else fix, patched)
        blocks.append(Block(severity, wrong, affected, needed))
        harms.add(harm)
        last_fix = fix
    return blocks


def _notes(topic: Topic) -> Iterator[str]:
    first = topic.first
    if cited := listing(finding.slots["cited"] for finding in topic.findings if "cited" in finding.slots):
        yield f"This is known from {cited}."
    if not first.is_written and not all(point.harm for point in topic.points):
        yield from [
            f"Why: {finding.why}" for finding in topic.findings if finding.why and "why" not in finding.reworded
        ][:1]
    for remark, having in topic.shared_remarks.items():
        is_of_all = len(having) == len(topic.findings) or not tools_of(having)
        yield remark if is_of_all else sentences(remark, f"(On {places(having)}.)")


def told(topic: Topic) -> Told:
    needs = _own_needs(topic)
    in_tables = {finding.id for point in needs for finding in point.findings}
    tables = [_table(needs)] if needs else []
    if located := [
        finding for finding in topic.findings if finding.location and finding.tool and not topic.has_line(finding)
    ]:
        rows = ((codes(tools_of(same), ALL), code(same[0].location)) for same in grouped(located, lambda f: f.location))
        tables.append(table(("In", "At"), rows))
    return Told(_blocks(topic, in_tables | {finding.id for finding in located}), tables, list(_notes(topic)))
