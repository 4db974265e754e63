"""The audit spec's argument: which findings are told once, what matters most, and the plan."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from auditkit.audit.audit import Audit
from auditkit.audit.lead import Cause
from auditkit.model.finding import KINDS, Finding
from auditkit.model.text import ALL, code, codes, counted, listing, lower_first
from auditkit.rules import RULES
from auditkit.rules.base import THEMES
from auditkit.rules.naming import NAMING_RULES
from auditkit.spec.groups import Group, named_or_counted, tools_of
from auditkit.spec.tool_sections import ToolSection, ToolSections

# P2 is most of the work, so it has a phase for each theme.
_PHASES = {
    "P0": "Fix what blocks use or does damage",
    "P1": "Fix what makes a model fail or do harm",
    "P3": "Make the small improvements",
}


@dataclass
class Phase:
    title: str
    priority: str
    topics: list[str] = field(default_factory=list)
    deliverables: list[str] = field(default_factory=list)
    criteria: list[str] = field(default_factory=list)


class Entry(NamedTuple):
    severity: str
    text: str


def _key(finding: Finding) -> str:
    return finding.cause if finding.is_written else finding.rule


def _deliverable(group: Group, severity: str) -> str:
    findings = group.at(severity)
    if group.home:
        scope = f", for {named_or_counted(tools_of(findings))}" if len(group.present) > 1 and tools_of(findings) else ""
        return f"{group.home}{scope}: {group.need}"
    # A cause that only its tools' sections tell has its reason here.
    why = group.why if severity == group.severity and not group.findings[0].is_written else ""
    return f"{codes(tools_of(findings), ALL)}: {group.need} {why}"


class Outline:
    def __init__(self, audit: Audit) -> None:
        self.audit = audit
        by_rule: dict[str, list[Finding]] = defaultdict(list)
        for finding in audit.open:
            by_rule[_key(finding)].append(finding)
        self._groups = {key: Group(findings, audit) for key, findings in by_rule.items()}
        self.groups = sorted(
            self._groups.values(),
            key=lambda g: (g.severity, g.routine, list(KINDS).index(g.findings[0].kind), -len(g.tools), g.rule),
        )
        self.globals: list[Group] = []
        many = min(audit.settings.thresholds["shared_by"], max(2, len(audit.offered) * 0.6))
        for group in self.groups:
            if audit.rule_text(group.rule, "theme") == "know":
                group.home = "Inventory Drift"
            elif group.rule in NAMING_RULES:
                group.home = "Naming Assessment"
            elif not all(f.tool for f in group.findings) or len(group.tools) >= (
                2 if group.findings[0].is_written else many
            ):
                self.globals.append(group)
                group.home = f"G{len(self.globals)}"

    def _theme_rank(self, group: Group) -> int:
        """What a reader found goes with the rules of its principle or kind."""
        first = group.findings[0]
        alike = (
            r for r in RULES.values() if (r.principle == first.principle if first.principle else r.kind == first.kind)
        )
        theme = self.audit.rule_text(group.rule, "theme") or next((rule.theme for rule in alike), "agree")
        return list(THEMES).index(theme)

    def housed(self, home: str) -> list[Group]:
        return [group for group in self.groups if group.home == home]

    def _entry(self, cause: Cause) -> Entry:
        first, groups = cause.findings[0], {_key(f): self._groups[_key(f)] for f in cause.findings}.values()
        if cause.routine:
            common = sorted(groups, key=lambda group: (group.severity, -len(group.tools)))[:3]
            return Entry(cause.severity, f"{cause.title}. Mainly: {'; '.join(lower_first(g.title) for g in common)}.")
        text = f"{code(first.tool)}: {first.message}" if first.tool else first.message
        if first.is_written and first.tool and len({finding.message for finding in cause.findings}) == 1:
            text = f"{codes(tools_of(cause.findings), 3)}: {first.message}"
        elif len(tools_of(cause.findings)) > 1:
            text = f"{cause.title}." + f" For example, {text}" * (first.message.rstrip(".") not in cause.title)
        elif more := len({finding.message for finding in cause.findings}) - 1:
            text += f" {counted(more, 'more finding')} of this kind."
        text += " (A reader's finding.)" * bool(first.proposal)
        homes = listing(group.home for group in groups if group.home)
        return Entry(cause.severity, f"{text} See {homes}." if homes else text)

    @property
    def lead(self) -> list[Entry]:
        return list(map(self._entry, self.audit.causes))

    @property
    def tools(self) -> list[ToolSection]:
        return ToolSections(self.audit, lambda finding: self._groups[_key(finding)]).all()

    @property
    def phases(self) -> list[Phase]:
        phases: dict[tuple[str, int], Phase] = {}
        for group in self.groups:
            for severity in group.present:
                rank = 0 if severity in _PHASES else self._theme_rank(group)
                phase = phases.setdefault(
                    (severity, rank), Phase(_PHASES.get(severity) or [*THEMES.values()][rank], severity)
                )
                phase.deliverables.append(_deliverable(group, severity))
                phase.topics.append(lower_first(group.title))
                phase.criteria += [group.done] * (severity == group.present[-1])
        return [phases[key] for key in sorted(phases)]
