"""Ranking the open findings by cause for the top of a report (its "lead"), and the one-line verdict."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from operator import attrgetter
from typing import NamedTuple, TypedDict

from auditkit.audit.telling import (
    Point,
    by_sentence,
    covered,
    grouped,
    is_drafted,
    of_tools,
    sentences,
    some_of,
    story_of,
    tools_of,
    topic_of,
)
from auditkit.model.finding import AUDITOR_RULE, KINDS, READER_RULE, Finding, is_routine
from auditkit.model.text import code, counted, opening
from auditkit.reading.text import has_word, is_compound

MOST_ENTRIES = 10
KIND_RANKS = {kind: rank for rank, kind in enumerate(KINDS)}
STANDINGS = {"P0": "Not ready.", "P1": "Needs work.", "P2": "Usable, with weak spots."}
# At P2 these are true of most servers.
_MINOR_KINDS = ("protocol", "docs", "checklist")
_FIRST_AT_P2 = ("risky-default", "false-safety", "unbounded-result", "unwarned-harm", "exposure")


class LeadEntry(TypedDict):
    title: str
    severity: str
    findings: list[str]  # their ids, the clearest first


class Cause(NamedTuple):
    title: str
    findings: list[Finding]
    told: Point | None = None  # the worst of them, which the title tells; nothing for the common gaps

    @property
    def severity(self) -> str:
        return self.findings[0].severity

    @property
    def routine(self) -> bool:
        """Whether it is the last entry, for what nearly every server misses."""
        return self.told is None

    @property
    def entry(self) -> LeadEntry:
        return LeadEntry(title=self.title, severity=self.severity, findings=[f.id for f in self.findings])


def _clearest_first(findings: list[Finding]) -> list[Finding]:
    """Each tool has its turn before any has a second."""
    turns: Counter[str | None] = Counter()
    ranked: list[tuple[str, int, int, Finding]] = []
    for finding in sorted(findings, key=lambda f: (f.severity, f.wording.guess, -f.weight, f.tool or "", f.pointer)):
        turns[finding.tool] += 1
        ranked.append((finding.severity, turns[finding.tool], len(ranked), finding))
    return [finding for *_, finding in sorted(ranked)]


def _names(title: str, tool: str) -> bool:
    """Without backticks, a name such as `query` may be just a word."""
    return code(tool) in title or (is_compound(tool) and has_word(title, tool))


def _cause(findings: list[Finding], mended_too: list[Finding]) -> Cause:
    first, story = findings[0], story_of(findings[0])
    told = [finding for finding in findings if finding.severity == first.severity and story_of(finding) == story]
    tools = tools_of(told)
    point = of_tools(told if len(tools) > 1 else by_sentence(told)[0])
    title = point.fault.removesuffix(".") if is_drafted(first) else opening(point.fault, 200)
    if not is_drafted(first) and not all(_names(title, tool) for tool in tools):
        title += f" ({some_of(tools)})"
    return Cause(title, findings + mended_too, point)


def _rank(findings: list[Finding]) -> tuple[object, ...]:
    first = findings[0]
    kind = KIND_RANKS[first.kind]
    if first.severity == "P2" and first.kind in _FIRST_AT_P2:
        kind = _FIRST_AT_P2.index(first.kind) - len(_FIRST_AT_P2)
    # A reader's finding is here only once it is confirmed, so that sets it above nothing. Like a guess, it is no proof.
    unconfirmed = first.status != "confirmed" or first.rule == READER_RULE
    is_guess = (first.wording.guess or first.rule == READER_RULE) and unconfirmed
    is_minor = is_routine(first) or (first.severity == "P2" and first.kind == "client")
    return first.severity, is_minor, is_guess, kind, unconfirmed, -first.weight, -len(findings), first.id


def _leads(finding: Finding) -> bool:
    if finding.rule == AUDITOR_RULE:
        return True
    if is_routine(finding):
        return finding.severity < "P2"
    worth_it = finding.status == "confirmed" or (finding.weight >= 0 and finding.kind not in _MINOR_KINDS)
    return finding.severity < "P2" or (finding.severity == "P2" and worth_it)


def _cause_of(finding: Finding) -> Hashable:
    """A rule's findings are one cause if they do the same harm and take the same fix, or share their sentence."""
    case = finding.wording
    return topic_of(finding), case.harm, (case.fix_many or case.fix) if case.harm and case.fix else case.many


def lead(open_findings: Iterable[Finding], first: Sequence[str] = ()) -> list[Cause]:
    """`first` holds ids of findings whose causes the auditor has put in front, in that order."""
    findings = list(open_findings)
    led = {_cause_of(finding) for finding in findings if not is_routine(finding) and _leads(finding)}
    leading: list[Finding] = []
    routine: list[Finding] = []
    for finding in findings:
        if is_routine(finding):
            (leading if finding.id in first or _leads(finding) else routine).append(finding)
        elif finding.id in first or _cause_of(finding) in led:
            leading.append(finding)
    covers = {id_: cover.id for id_, cover in covered(leading).items() if id_ not in first}
    groups = sorted(map(_clearest_first, grouped((f for f in leading if f.id not in covers), _cause_of)), key=_rank)
    if first:
        groups.sort(key=lambda group: min((first.index(f.id) for f in group if f.id in first), default=len(first)))
    causes = []
    for group in groups[: MOST_ENTRIES - bool(routine)]:
        ids = {finding.id for finding in group}
        causes.append(_cause(group, [finding for finding in leading if covers.get(finding.id) in ids]))
    if routine:
        tools = len(tools_of(routine))
        where = f", on {counted(tools, 'tool')}" if tools else ""
        causes.append(Cause(f"Common gaps in the definitions{where}", sorted(routine, key=attrgetter("severity"))))
    return causes


def worst(causes: Sequence[Cause]) -> str:
    """The severity that sets the verdict. The common gaps do not."""
    return min((cause.severity for cause in causes if not cause.routine), default="P3")


def accepted_aside(findings: Iterable[Finding], worst_open: str) -> str:
    """What a verdict would hide, if it told only what is open."""
    kept = Counter(finding.severity for finding in findings if finding.status == "accepted" and finding.is_true)
    return " ".join(
        f"{counted(kept[severity], noun)} {'was' if kept[severity] == 1 else 'were'} accepted."
        for severity, noun in (("P0", "blocker"), ("P1", "serious finding"))
        if kept[severity] and (severity == "P0" or worst_open > "P1")
    )


def headline(causes: list[Cause], findings: Sequence[Finding], coverage: str) -> str:
    """The verdict for a place that has no room for the lead. It names the worst thing."""
    severity = worst(causes)
    aside = accepted_aside(findings, severity)
    if severity in STANDINGS:
        first = next(cause for cause in causes if cause.severity == severity)
        return sentences(STANDINGS[severity], f"{first.title}.".replace("….", "…"), aside)
    return sentences(
        "Nothing serious is open." if any(f.is_open for f in findings) else "No finding is open.", aside, coverage
    )
