"""What the audit spec says under each tool: its rating, and each of its own faults beside its fix."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from auditkit.audit.audit import Audit, GradedTool
from auditkit.audit.telling import by_sentence, grouped, is_drafted, of_one_tool, sentences
from auditkit.model.finding import Finding, is_routine
from auditkit.model.places import Place
from auditkit.model.text import ALL, code, codes, listing, lower_first
from auditkit.spec.topics import MOST_LINES, SECTIONS, Topic, patch_note


class Line(NamedTuple):
    severity: str
    text: str


class ToolSection(NamedTuple):
    tool: GradedTool
    reason: str  # for its rating
    lines: list[Line]
    shared: str  # where the rest of its faults are told


def _reason(audit: Audit, tool: GradedTool, worst: str) -> str:
    if tool.name in audit.decisions.qualities:
        return "set by the auditor"
    return f"it has a {worst}" if tool.is_capped else f"it scores {tool.score:.0%}"


def _whereabouts(audit: Audit, tool: GradedTool, findings: list[Finding]) -> Iterator[str]:
    first = findings[0]
    if len(first.surfaces) < len(tool.surfaces) and tool.name in audit.facts.inventory.differences:
        yield f"This is so only on {codes(first.surfaces)}."
    if first.parameter and not is_drafted(first) and code(first.parameter) not in first.message:
        yield f"This concerns {code(first.parameter)}."


def _line(audit: Audit, tool: GradedTool, topic: Topic, findings: list[Finding], led: set[str]) -> Line:
    first, point = findings[0], of_one_tool(findings)
    where, remarks = _whereabouts(audit, tool, findings), topic.own_remarks(first)
    lines = [code(f.location) for f in findings if f.location and code(Place.of(f.location).file) not in point.fault]
    see = f"See {seen}." if (seen := listing(filter(None, [*lines[:3], topic.home]))) else ""
    if topic.home:
        return Line(first.severity, sentences(point.fault, *where, topic.own_fix(point), see, *remarks))
    harm = "" if first.id in led else point.harm
    return Line(first.severity, sentences(point.fault, harm, *where, point.fix, patch_note(findings), see, *remarks))


def tool_sections(audit: Audit, topics: list[Topic]) -> list[ToolSection]:
    """The tools with the worst findings first."""
    led = {finding.id for cause in audit.causes if cause.told for finding in cause.told.findings}
    lines: dict[str, list[Line]] = defaultdict(list)
    shared, worst = defaultdict(list), dict.fromkeys(audit.graded, ("P4", True))
    for topic in topics:
        for on_tool in grouped((f for f in topic.findings if f.tool in audit.graded), lambda finding: finding.tool):
            tool = audit.graded[on_tool[0].tool or ""]
            own = [finding for finding in on_tool if topic.has_line(finding)]
            for same_remarks in grouped(own, lambda finding: (finding.note, finding.earlier)):
                lines[tool.name] += (_line(audit, tool, topic, same, led) for same in by_sentence(same_remarks))
            if len(own) < len(on_tool):
                is_plain = is_routine(topic.first) or topic.home in SECTIONS.values() or len(topic.tools) > MOST_LINES
                shared[tool.name].append(topic.home if is_plain else f"{topic.home} ({lower_first(topic.title)})")
            worst[tool.name] = min(worst[tool.name], (on_tool[0].severity, is_routine(on_tool[0])))
    return [
        ToolSection(
            tool,
            reason=_reason(audit, tool, worst[tool.name][0]),
            lines=sorted(lines[tool.name], key=lambda line: line.severity),
            shared=listing(sorted(shared[tool.name], key=lambda home: home in SECTIONS.values()), ALL),
        )
        for tool in sorted(audit.graded.values(), key=lambda tool: (worst[tool.name], tool.score, tool.name))
    ]
