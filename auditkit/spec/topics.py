"""Where the audit spec tells each finding: under its tool or, once for all its tools, under its topic."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from auditkit.audit.audit import Audit
from auditkit.audit.lead import KIND_RANKS
from auditkit.audit.telling import (
    Point,
    covered,
    grouped,
    of_tools,
    some_of,
    story_of,
    tools_of,
    topic_of,
)
from auditkit.model.data import lists_by_key
from auditkit.model.finding import Finding, is_routine
from auditkit.model.text import ALL, code, codes, listing, opening, quote
from auditkit.model.wording import LISTED_SLOTS, slots_in

SECTIONS = {"know": "Inventory Drift", "name": "Naming Assessment"}  # the themes that have a section of their own
GLOBAL = "G"
MOST_NAMED = 4
MOST_LINES = 8  # under more tools than this, one sentence is not said again


def is_patched(finding: Finding) -> bool:
    """Whether the patch has an edit for it, with nothing left to ask the owner."""
    return bool(finding.edit and (finding.status == "confirmed" or (finding.edit["safe"] and not finding.question)))


def patch_note(findings: Sequence[Finding]) -> str:
    done = sum(map(is_patched, findings))
    if done == len(findings):
        return "`auditkit fix` has an edit for this."
    return f"`auditkit fix` has an edit for {done} of the {len(findings)} places." if done else ""


def remarks(finding: Finding) -> Iterator[str]:
    """What people have added to a finding, and where it comes from if not from a rule."""
    if finding.is_written and finding.evidence:
        yield f"Evidence: {quote(finding.evidence, 200)}." if finding.proposal else f"Evidence: {finding.evidence}"
    if finding.why and (finding.is_written or "why" in finding.reworded):
        yield f"Why: {finding.why}"
    if finding.proposal:
        yield "This is a reader's finding, which the auditor confirmed."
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


class Topic:
    """Findings of one rule, the worst first; or one that an auditor or a reader wrote, on each of its tools."""

    def __init__(self, findings: list[Finding], audit: Audit, home: str = "") -> None:
        self.findings, self.audit, self.first, self.tools = findings, audit, findings[0], tools_of(findings)
        self.home = home  # "G3" or a section's title; nothing, if it is told only under its tools
        self.besides = ""  # where the tools are told in which the fix for another finding mends this too

    def text(self, part: str) -> str:
        return self.audit.rule_text(self.first.rule, part)

    @property
    def title(self) -> str:
        if self.first.proposal == "fail":
            return f"Misses of {code(self.first.principle)} that a reader found"
        return self.text("title") or opening(self.first.message, 130)

    def _who(self, tools: Sequence[str]) -> str:
        total = len(self.audit.offered)
        if len(tools) <= MOST_NAMED:
            return codes(tools)
        if self.besides:
            return f"Besides {self.besides}, {len(tools):,} tools"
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
        """Those that are told at its home, as no one tool's section could."""
        holders = lists_by_key((remark, f) for f in self.findings if self.home for remark in remarks(f))
        is_all = self.home in SECTIONS.values()
        return {remark: having for remark, having in holders.items() if is_all or len(tools_of(having)) != 1}

    def own_remarks(self, finding: Finding) -> list[str]:
        return [remark for remark in remarks(finding) if remark not in self.shared_remarks]

    @cached_property
    def _standing_out(self) -> set[str]:
        """The findings that are serious, or whose sentence differs by more than a parameter's name, if they are few."""

        def stands_out(findings: list[Finding]) -> bool:
            slots = sorted(slots_in(findings[0].wording.one) - LISTED_SLOTS)
            differs = len({tuple(map(finding.slots.get, slots)) for finding in findings}) > 1
            is_few = len(tools_of(findings)) <= MOST_LINES
            return (
                differs or is_few if findings[0].severity < "P2" else differs and is_few and not is_routine(findings[0])
            )

        return {finding.id for point in self.points if stands_out(point.findings) for finding in point.findings}

    def has_line(self, finding: Finding) -> bool:
        """Whether its tool's section tells it, and does not just point to its home."""
        if not finding.tool or self.home in SECTIONS.values():
            return False
        return not self.home or finding.id in self._standing_out or bool(self.own_remarks(finding))

    @cached_property
    def _with_own_fix(self) -> set[str]:
        def says_more(findings: list[Finding]) -> bool:
            case = findings[0].wording
            return len({f.fix for f in findings}) > 1 or not slots_in(case.fix) <= case.shared_slots

        return {finding.id for point in self.points if says_more(point.findings) for finding in point.findings}

    def own_fix(self, own: Point) -> str:
        """What one tool needs, if that says more than the fix for all of them."""
        id_ = own.findings[0].id
        return (
            own.fix if id_ in self._with_own_fix and own.fix not in (self.point_of[id_].fix, self.text("need")) else ""
        )


def _parted(findings: list[Finding], audit: Audit) -> Iterator[tuple[list[Finding], str]]:
    """One rule's findings, as those that have a home and those that are told under their tools."""
    if section := SECTIONS.get(audit.rule_text(findings[0].rule, "theme")):
        yield findings, section
        return
    many = (
        2 if findings[0].is_written else min(audit.settings.thresholds["shared_by"], max(2, len(audit.offered) * 0.6))
    )
    alike = grouped(findings, lambda finding: finding.wording.many or finding.wording.one)
    shared = {f.id for same in alike if len(tools_of(same)) >= many for f in same}
    for part in grouped(findings, lambda finding: finding.id in shared or not finding.tool):
        yield part, GLOBAL if part[0].id in shared or not part[0].tool else ""


def topics(audit: Audit) -> list[Topic]:
    """The open findings by topic, the worst first, each with its home."""
    covers = covered(audit.open)
    found = [
        Topic(findings, audit, home)
        for same in grouped((finding for finding in audit.open if finding.id not in covers), topic_of)
        for findings, home in _parted(same, audit)
    ]
    found.sort(
        key=lambda t: (t.first.severity, is_routine(t.first), KIND_RANKS[t.first.kind], -len(t.tools), t.first.rule)
    )
    for number, topic in enumerate([topic for topic in found if topic.home == GLOBAL], 1):
        topic.home = f"{GLOBAL}{number}"
    homes = {finding.id: topic.home for topic in found for finding in topic.findings}
    for same in grouped((finding for finding in audit.open if finding.id in covers), topic_of):
        for topic in (topic for topic in found if topic.first.rule == same[0].rule):
            told = set(topic.tools)
            others = [finding for finding in same if finding.tool not in told]
            where = [homes.get(covers[finding.id].id, "") for finding in others]
            topic.besides = f"what is under {listing(where)}" if where and all(where) else some_of(tools_of(others))
    return found
