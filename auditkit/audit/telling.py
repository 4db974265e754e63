"""Findings as sentences: which of them are told together, and in which of their case's words."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from auditkit.model.data import lists_by_key
from auditkit.model.finding import BREAKS_A_CALLER, Finding
from auditkit.model.text import ALL, code, codes, listing
from auditkit.model.wording import LISTED_SLOTS, of_it, slots_in
from auditkit.rules import RULES

_MOST_NAMED = 3


class Point(NamedTuple):
    """Findings that one sentence tells."""

    findings: list[Finding]
    fault: str
    harm: str
    fix: str


def grouped(findings: Iterable[Finding], key: Callable[[Finding], Hashable]) -> list[list[Finding]]:
    return list(lists_by_key((key(finding), finding) for finding in findings).values())


def tools_of(findings: Iterable[Finding]) -> list[str]:
    return list(dict.fromkeys(finding.tool for finding in findings if finding.tool))


def some_of(tools: Sequence[str]) -> str:
    if len(tools) <= _MOST_NAMED:
        return codes(tools)
    return f"{code(tools[0])}, {code(tools[1])} and {len(tools) - 2:,} other tools"


def sentences(*parts: str) -> str:
    """One after the other, and none twice. A person's words with paragraphs or lists stand apart."""
    said = (f"\n\n{part}\n\n" if "\n" in part else part for part in dict.fromkeys(parts) if part)
    return " ".join(said).strip()


def is_drafted(finding: Finding) -> bool:
    """Whether its message comes from a case, and not from a person or a reader."""
    return bool(finding.wording.one) and "message" not in finding.reworded


def topic_of(finding: Finding) -> str:
    """Its rule. What an auditor or a reader wrote is a topic of its own."""
    return finding.cause if finding.is_written else finding.rule


def story_of(finding: Finding) -> Hashable:
    """Findings on any number of tools that share this are told in one sentence."""
    case = finding.wording
    if is_drafted(finding) and case.many and finding.tool:
        return finding.rule, case.many, case.harm, *map(finding.slots.get, sorted(case.shared_slots))
    return topic_of(finding), finding.message, finding.tool if is_drafted(finding) else None


def covered(findings: Iterable[Finding]) -> dict[str, Finding]:
    """By the id of each finding that needs no line of its own: the one whose fix mends it too."""
    found = {}
    for on_tool in grouped(findings, lambda finding: finding.tool):
        covers = [finding for finding in on_tool if finding.wording.covers and not finding.reworded]
        rules = {rule for cover in covers for rule in cover.wording.covers}
        for finding in (f for f in on_tool if f.rule in rules and not (f.note or f.reworded or f.earlier)):
            for cover in covers:
                is_there = cover.pointer == finding.pointer or cover.subject == finding.subject
                if is_there and finding.rule in cover.wording.covers and cover.severity <= finding.severity:
                    found[finding.id] = cover
    return found


def _with_warning(fix: str, findings: Sequence[Finding]) -> str:
    return sentences(fix, BREAKS_A_CALLER) if any(f.edit and f.edit["breaking"] for f in findings) else fix


def of_one_tool(findings: list[Finding], named: bool = False) -> Point:
    """Findings that differ only in their parameters. The tool is "it" and the fix is brief, unless `named`."""
    first, case = findings[0], findings[0].wording
    if not is_drafted(first):
        return Point(findings, first.message, "", first.fix)
    slots = {**first.slots, "tool": code(first.tool)}
    slots |= {name: listing((f.slots[name] for f in findings), ALL) for name in LISTED_SLOTS & first.slots.keys()}
    fix = first.fix
    if case.fix and "fix" not in first.reworded:
        is_listed = len(findings) > 1 and not named and LISTED_SLOTS & slots_in(case.one)
        brief = dict.fromkeys(LISTED_SLOTS, "each of them") if is_listed else {}
        fix = _with_warning(of_it(case.fix).format_map(slots | brief), findings)
    fault = (case.one if named else of_it(case.one)).format_map(slots)
    return Point(findings, fault, of_it(case.harm).format_map(slots), fix)


def by_sentence(findings: Iterable[Finding]) -> list[list[Finding]]:
    """One tool's findings, in groups that `of_one_tool` can tell."""

    def key(finding: Finding) -> Hashable:
        if not is_drafted(finding) or finding.reworded or not finding.tool:
            return finding.id
        fixed = sorted(finding.wording.own_slots - LISTED_SLOTS)
        return finding.severity, finding.wording, *map(finding.slots.get, fixed)

    return grouped(findings, key)


def _common_fix(findings: list[Finding]) -> str:
    first, case = findings[0], findings[0].wording
    is_same = all(finding.fix == first.fix for finding in findings)
    names_more = not slots_in(case.fix) <= case.shared_slots
    if is_same and ("fix" in first.reworded or names_more or not case.fix_many):
        return first.fix
    if case.fix_many:
        return _with_warning(case.fix_many.format_map(first.slots), findings)
    return RULES[first.rule].need if first.rule in RULES else first.fix


def of_tools(findings: list[Finding], who: str = "") -> Point:
    """Findings that share a story. `who` stands for their tools, if there are several."""
    first, tools = findings[0], tools_of(findings)
    if not is_drafted(first):
        return Point(findings, first.message, "", _common_fix(findings))
    if len(tools) > 1:
        slots = {**first.slots, "tools": who or some_of(tools)}
        case = first.wording
        return Point(findings, case.many.format_map(slots), case.harm.format_map(slots), _common_fix(findings))
    points = [of_one_tool(group, named=True) for group in by_sentence(findings)]
    return Point(findings, sentences(*(p.fault for p in points)), points[0].harm, sentences(*(p.fix for p in points)))
