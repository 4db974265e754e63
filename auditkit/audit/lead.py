"""The lead: the open findings by cause, the worst first."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple, TypedDict

from auditkit.model.finding import AUDITOR_RULE, KINDS, Finding, is_routine
from auditkit.model.text import clip, code, codes, counted, opening

MOST_ENTRIES = 10
_KIND_RANKS = {kind: rank for rank, kind in enumerate(KINDS)}
_OPENINGS = {"P0": "Not ready", "P1": "Needs work", "P2": "Usable, with weak spots"}
_HARMS = ("runs-anything", "unwarned-harm")
# At P2 these are true of most servers, or matter only to some clients.
_MINOR_KINDS = ("client", "protocol", "docs", "checklist")
_FIRST_AT_P2 = ("risky-default", "false-safety", "unbounded-result", "unwarned-harm", "exposure")


class LeadEntry(TypedDict):
    title: str
    severity: str
    findings: list[str]  # their ids, the clearest first


class Cause(NamedTuple):
    title: str
    findings: list[Finding]
    routine: bool = False  # the last entry, for what nearly every server misses

    @property
    def severity(self) -> str:
        return self.findings[0].severity


def _clearest_first(findings: list[Finding]) -> list[Finding]:
    """Each tool has its turn before any has a second."""
    turns: dict[object, int] = defaultdict(int)
    ranked: list[tuple[str, int, int, Finding]] = []
    for finding in sorted(
        findings, key=lambda f: (f.severity, _KIND_RANKS[f.kind], -f.weight, f.tool or "", f.pointer)
    ):
        turns[finding.tool, finding.rule] += 1
        ranked.append((finding.severity, turns[finding.tool, finding.rule], len(ranked), finding))
    return [finding for *_, finding in sorted(ranked)]


def _gist(finding: Finding) -> str:
    return finding.gist or finding.wording.many.format_map({**finding.slots, "tools": "{tools}"})


def _title(findings: list[Finding]) -> str:
    first = findings[0]
    alike = [finding for finding in findings if (finding.rule, _gist(finding)) == (first.rule, _gist(first))]
    tools = list(dict.fromkeys(finding.tool for finding in alike if finding.tool))
    named = (
        codes(tools)
        if len(tools) <= 3
        else f"{', '.join(map(code, tools[:2]))} and {counted(len(tools) - 2, 'other tool')}"
    )
    if first.wording.one and (len(tools) < 2 or first.wording.many) and "message" not in first.reworded:
        said = first.wording.many if len(tools) > 1 else first.wording.one
        return said.format_map({**first.slots, "tool": named, "tools": named}).rstrip(".")
    if first.gist and tools:
        return f"{named} {first.gist}"
    said = opening(first.message, 200) if first.is_written else clip(first.message, 200).rstrip(".")
    if len({finding.message for finding in alike}) == 1 or len(tools) < 2:
        return f"{named}: {said}" if first.tool else said
    return f"{code(first.tool)}: {said} (and the like in {counted(len(tools) - 1, 'other tool')})"


def _rank(findings: list[Finding]) -> tuple[object, ...]:
    first = findings[0]
    kind = _KIND_RANKS[first.kind]
    if first.severity == "P2" and first.kind in _FIRST_AT_P2:
        kind = _FIRST_AT_P2.index(first.kind) - len(_FIRST_AT_P2)
    # Of two causes of one kind, the one that the auditor has confirmed comes first.
    return first.severity, is_routine(first), kind, first.status != "confirmed", -first.weight, -len(findings), first.id


def _leads(finding: Finding) -> bool:
    if finding.rule == AUDITOR_RULE:
        return True
    if is_routine(finding):
        return finding.severity < "P2" and (finding.decided or bool(finding.gist or finding.wording.harm))
    worth_it = finding.status == "confirmed" or (finding.weight >= 0 and finding.kind not in _MINOR_KINDS)
    return finding.severity < "P2" or (finding.severity == "P2" and worth_it)


def lead(open_findings: Iterable[Finding]) -> list[Cause]:
    findings, routine = list(open_findings), []
    # Where a tool is wrongly marked read-only, that it can do harm is part of the same story.
    marked = {f.tool: (f.rule, _gist(f)) for f in findings if f.kind == "false-safety" and f.severity == "P0"}
    groups: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    for finding in findings:
        if _leads(finding):
            own = (finding.rule, finding.subject if finding.is_written else _gist(finding))
            groups[marked.get(finding.tool, own) if finding.kind in _HARMS and not finding.is_written else own].append(
                finding
            )
        elif is_routine(finding):
            routine.append(finding)
    chosen = sorted(map(_clearest_first, groups.values()), key=_rank)[: MOST_ENTRIES - bool(routine)]
    causes = [Cause(_title(group), group) for group in chosen]
    if routine:
        routine.sort(key=lambda finding: finding.severity)
        tools = len({finding.tool for finding in routine if finding.tool})
        title = "Common gaps in the checklist" + f", on {counted(tools, 'tool')}" * bool(tools)
        causes.append(Cause(title, routine, routine=True))
    return causes


def headline(causes: list[Cause], accepted: list[Finding], anything_open: bool, coverage: str) -> str:
    """The verdict in a sentence or two. It names the worst things."""
    worst = min((cause.severity for cause in causes if not cause.routine or cause.severity < "P2"), default="P3")
    named = [cause.title for cause in causes[:2] if not cause.routine and cause.severity <= max(worst, "P1")]
    kept = Counter(finding.severity for finding in accepted)
    aside = "".join(
        f" {counted(kept[severity], noun)} {'was' if kept[severity] == 1 else 'were'} accepted."
        for severity, noun in (("P0", "blocker"), ("P1", "serious finding"))
        if kept[severity] and (severity == "P0" or worst > "P1")
    )
    if worst < "P3":
        first = causes[0]
        named = named or [_title(first.findings[:1]) if first.routine else first.title]
        return f"{_OPENINGS[worst]}. {'. '.join(named)}.{aside}".replace("….", "…")
    state = "Nothing serious is open." if anything_open else "No finding is open."
    return f"{state}{aside} {coverage}".rstrip()
