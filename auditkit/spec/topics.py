"""Where the audit spec tells each finding: under its tool or, once for all its tools, under its topic."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from auditkit.audit.audit import Audit
from auditkit.audit.lead import KIND_RANKS
from auditkit.audit.telling import (
    Point,
    by_sentence,
    covered,
    grouped,
    is_drafted,
    is_particular,
    of_one_tool,
    of_tools,
    sentences,
    story_of,
    tools_of,
    topic_of,
)
from auditkit.model.finding import Finding, is_routine
from auditkit.model.markdown import Markdown, table
from auditkit.model.text import ALL, code, codes, listing, opening, quote
from auditkit.model.wording import of_it, slots_in

SECTIONS = {"know": "Inventory Drift", "name": "Naming Assessment"}  # the themes that have a section of their own
_MOST_NAMED = 4


def is_patched(finding: Finding) -> bool:
    """Whether the patch has an edit for it, with nothing left to ask the owner."""
    return bool(finding.edit and (finding.status == "confirmed" or (finding.edit["safe"] and not finding.question)))


def patch_note(findings: Sequence[Finding]) -> str:
    done = sum(map(is_patched, findings))
    if done == len(findings):
        return "The patch has an edit for this."
    return f"The patch has an edit for {done} of the {len(findings)} places." if done else ""


def remarks(finding: Finding) -> Iterator[str]:
    """What people have added to a finding, and where it comes from if not from a rule."""
    if finding.is_written and finding.evidence:
        yield f"Evidence: {quote(finding.evidence, 200)}." if finding.proposal else f"Evidence: {finding.evidence}"
    if finding.why and (finding.is_written or "why" in finding.reworded):
        yield f"Why: {finding.why}"
    if finding.proposal:
        yield "A reader found this, and the auditor confirmed it."
    if finding.caution:
        yield finding.caution
    if finding.earlier:
        yield f"Decided earlier, on other evidence: {finding.earlier}."
    if finding.note:
        yield f"Auditor's note: {finding.note}"


def places(findings: Iterable[Finding]) -> str:
    """Each tool, with the parameters that the findings are about."""

    def place(group: list[Finding]) -> str:
        tool = code(group[0].tool) if group[0].tool else "the server"
        parameters = codes(filter(None, (finding.parameter for finding in group)), ALL)
        return f"{tool} ({parameters})" if parameters else tool

    return listing(map(place, grouped(findings, lambda finding: finding.tool)), ALL)


class Block(NamedTuple):
    """Faults of one severity that one fix mends."""

    severity: str
    wrong: str
    needed: str


class Topic:
    """The findings of one rule, the worst first; or one that an auditor or a reader wrote, on each of its tools."""

    def __init__(self, findings: list[Finding], audit: Audit) -> None:
        self.findings, self.audit, self.first, self.tools = findings, audit, findings[0], tools_of(findings)
        self.severities = sorted({finding.severity for finding in findings})
        self.mended_anyway: list[str] = []  # other tools with this fault, where another fix mends it too
        self.home = ""  # "G3" or a section's title; nothing, if it is told only under its tools

    def text(self, part: str) -> str:
        return self.audit.rule_text(self.first.rule, part)

    @property
    def title(self) -> str:
        if self.first.proposal == "fail":
            return f"Misses of {code(self.first.principle)} that a reader found"
        return self.text("title") or opening(self.first.message, 130)

    def _who(self, tools: Sequence[str]) -> str:
        total = len(self.audit.offered)
        if len(tools) <= _MOST_NAMED:
            return codes(tools)
        return f"The server's {total:,} tools" if len(tools) == total else f"{len(tools):,} of the {total:,} tools"

    @cached_property
    def points(self) -> list[Point]:
        stories = grouped(self.findings, lambda finding: (finding.severity, story_of(finding)))
        return [of_tools(story, self._who(tools_of(story))) for story in stories]

    @cached_property
    def point_of(self) -> dict[str, Point]:
        return {finding.id: point for point in self.points for finding in point.findings}

    @cached_property
    def shared_remarks(self) -> dict[str, list[Finding]]:
        """Those that are told here, as no one tool's section could."""
        holders = defaultdict(list)
        for finding in self.findings if self.home else ():
            for remark in remarks(finding):
                holders[remark].append(finding)
        is_all = self.home in SECTIONS.values()
        return {remark: having for remark, having in holders.items() if is_all or len(tools_of(having)) != 1}

    def own_remarks(self, finding: Finding) -> list[str]:
        return [remark for remark in remarks(finding) if remark not in self.shared_remarks]

    def has_line(self, finding: Finding) -> bool:
        """Whether its tool's section tells it, and does not just point here."""
        if not finding.tool or self.home in SECTIONS.values():
            return False
        stands_out = finding.severity < "P2" or (not is_routine(finding) and is_particular(finding))
        return not self.home or stands_out or bool(self.own_remarks(finding))

    def own_fix(self, own: Point) -> str:
        """What one tool needs, if that says more than the fix for all of them."""
        first, common = own.findings[0], self.point_of[own.findings[0].id]
        case = first.wording
        if own.fix == common.fix or own.fix == self.text("need"):
            return ""
        is_only_singular = (
            case.fix_many and slots_in(case.fix) <= case.shared_slots and len(self._fixes[common.fix]) == 1
        )
        return "" if is_only_singular and not first.reworded else own.fix

    @cached_property
    def _fixes(self) -> dict[str, set[str]]:
        """For each common fix, the cases' own fixes that it stands for."""
        found: dict[str, set[str]] = defaultdict(set)
        for point in self.points:
            found[point.fix].update(finding.wording.fix for finding in point.findings)
        return found

    @cached_property
    def _rows(self) -> list[Point]:
        """What the tools with no line of their own need, apart from what the patch does."""
        shared = (f for point in self.points if len(tools_of(point.findings)) > 1 for f in point.findings)
        rest = (finding for finding in shared if not self.has_line(finding) and not is_patched(finding))
        points = (of_one_tool(same) for on_tool in grouped(rest, lambda f: f.tool) for same in by_sentence(on_tool))
        return [point for point in points if self.own_fix(point)]

    @property
    def tables(self) -> list[Markdown]:
        """Where many fixes differ in one slot only, the fix is the heading and the slot is the cell."""
        by_fix, cells = defaultdict(list), defaultdict[str, dict[str, list[str | None]]](lambda: defaultdict(list))
        for point in self._rows:
            by_fix["" if point.findings[0].reworded else point.findings[0].wording.fix].append(point)
        for fix, points in by_fix.items():
            findings = [finding for point in points for finding in point.findings]
            varying = [slot for slot in slots_in(fix) if len({f.slots.get(slot) for f in findings}) > 1]
            for point in points:
                heading, cell = "What is needed", point.fix
                if len(varying) == 1 and len(points) > 2:
                    heading = of_it(fix).format_map({**findings[0].slots, varying[0]: "…"}).removesuffix(".")
                    cell = listing((finding.slots[varying[0]] for finding in point.findings), ALL)
                cells[heading][cell].append(point.findings[0].tool)
        return [
            table(("In", head), ((codes(tools, ALL), cell) for cell, tools in rows.items()))
            for head, rows in cells.items()
        ]

    def _fault(self, point: Point) -> str:
        first, tools = point.findings[0], tools_of(point.findings)
        if not tools:
            is_partial = len(first.surfaces) < len(self.audit.surfaces) and self.home not in SECTIONS.values()
            return f"{point.fault} This is so on {codes(first.surfaces)}." if is_partial else point.fault
        if not is_drafted(first):
            return f"{point.fault} This concerns {places(point.findings)}."
        spared = sorted(self.audit.offered.keys() - set(tools))
        if len(tools) <= _MOST_NAMED or not spared or {f.id for f in point.findings} <= self._in_tables:
            return point.fault
        if len(spared) <= _MOST_NAMED < len(tools) / 2:
            return f"{point.fault} The {'exceptions are' if spared[1:] else 'exception is'} {codes(spared)}."
        return f"{point.fault} They are {codes(tools, ALL)}."

    @cached_property
    def _in_tables(self) -> set[str]:
        return {finding.id for row in self._rows for finding in row.findings}

    @property
    def blocks(self) -> list[Block]:
        alike, told, blocks, last = defaultdict(list), set[str](), [], ""
        for point in self.points:
            alike[point.findings[0].severity, point.fix].append(point)
        for (severity, fix), points in alike.items():
            faults, harms = [self._fault(point) for point in points], [point.harm for point in points]
            said = (
                [*faults, harms[0]]
                if len(set(harms)) == 1
                else [s for pair in zip(faults, harms, strict=True) for s in pair]
            )
            patched = patch_note([finding for point in points for finding in point.findings])
            needed = "The same change is needed." if fix == last else fix
            blocks.append(Block(severity, sentences(*(s for s in said if s not in told)), sentences(needed, patched)))
            told.update(harms)
            last = fix
        return blocks

    @property
    def evidence(self) -> str:
        """For what a client refuses: what exactly, and how we know."""
        return self.first.evidence if self.first.clients else ""

    @property
    def why(self) -> str:
        is_said = self.first.is_written or all(point.harm for point in self.points)
        return "" if is_said else next((f.why for f in self.findings if "why" not in f.reworded), "")

    @property
    def notes(self) -> list[str]:
        return [
            remark if len(having) == len(self.findings) or not tools_of(having) else f"{remark} (On {places(having)}.)"
            for remark, having in self.shared_remarks.items()
        ]


def topics(audit: Audit) -> list[Topic]:
    """The open findings by topic, the worst first, each with its home."""
    mended_anyway = covered(audit.open)
    aside = {
        same[0].rule: tools_of(same) for same in grouped((f for f in audit.open if f.id in mended_anyway), topic_of)
    }
    found = [Topic(group, audit) for group in grouped((f for f in audit.open if f.id not in mended_anyway), topic_of)]
    found.sort(
        key=lambda t: (t.first.severity, is_routine(t.first), KIND_RANKS[t.first.kind], -len(t.tools), t.first.rule)
    )
    many, number = min(audit.settings.thresholds["shared_by"], max(2, len(audit.offered) * 0.6)), 0
    for topic in found:
        alike = grouped(topic.findings, lambda finding: finding.wording.many or finding.wording.one)
        is_shared = max(len(tools_of(findings)) for findings in alike) >= (2 if topic.first.is_written else many)
        topic.mended_anyway = sorted(set(aside.get(topic.first.rule, ())) - set(topic.tools))
        topic.home = SECTIONS.get(topic.text("theme"), "")
        if not topic.home and (is_shared or not all(finding.tool for finding in topic.findings)):
            number += 1
            topic.home = f"G{number}"
    return found
