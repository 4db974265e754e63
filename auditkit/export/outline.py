"""The audit spec's argument: which findings are told once, what matters most, and the plan."""

from collections import defaultdict
from dataclasses import dataclass, field

from auditkit.audit.audit import AUDITOR_RULE, Audit
from auditkit.export.groups import Group, named_or_counted, tools_of
from auditkit.export.tool_sections import ToolSection, ToolSections
from auditkit.model.finding import Finding
from auditkit.model.text import codes
from auditkit.rules.base import THEMES
from auditkit.rules.naming import NAMING_RULES

# P2 is most of the work, so it has a phase for each theme.
_PHASES = {"P0": "Remove what blocks use", "P1": "Fix what makes a model fail", "P3": "Make the small improvements"}


@dataclass
class Phase:
    title: str
    priority: str
    deliverables: list[str] = field(default_factory=list)
    criteria: list[str] = field(default_factory=list)


def _key(finding: Finding) -> str:
    return finding.cause if finding.rule == AUDITOR_RULE else finding.rule


def _priority(group: Group) -> str:
    worst = group.at(group.severity)
    tools, messages = tools_of(worst), {finding.message for finding in worst}
    if not tools:
        text = worst[0].message + (f" {len(worst) - 1} more like it." if worst[1:] else "")
    elif len(messages) == 1:
        text = f"{named_or_counted(tools)}: {worst[0].message}"
    else:
        text = f"{group.title}: {named_or_counted(tools)}."
    return f"{group.severity}. {text}" + (f" See {group.home}." if group.home else "")


def _deliverable(group: Group, severity: str) -> str:
    findings = group.at(severity)
    fixes = list(dict.fromkeys(finding.fix for finding in findings))
    if len(fixes) > (3 if findings[0].clients or not group.tools else 1) or group.reworded("fix"):
        fixes = [group.need]
    scope = "; ".join(filter(None, (group.home, named_or_counted(tools_of(findings)))))
    return f"{' '.join(fixes)} ({scope})"


class Outline:
    def __init__(self, audit: Audit) -> None:
        self.audit = audit
        by_rule: dict[str, list[Finding]] = defaultdict(list)
        for finding in audit.open:
            by_rule[_key(finding)].append(finding)
        self._groups = {key: Group(findings, audit) for key, findings in by_rule.items()}
        self.groups = sorted(
            self._groups.values(),
            key=lambda g: (g.severity, g.rule != AUDITOR_RULE, self._theme_rank(g), -len(g.tools), g.rule),
        )
        self.globals: list[Group] = []
        many = min(audit.settings.thresholds["shared_by"], max(2, len(audit.offered) * 0.6))
        for group in self.groups:
            if audit.rule_text(group.rule, "theme") == "know":
                group.home = "Inventory Drift"
            elif group.rule in NAMING_RULES:
                group.home = "Naming Assessment"
            elif not all(f.tool for f in group.findings) or len(group.tools) >= (
                2 if group.rule == AUDITOR_RULE else many
            ):
                self.globals.append(group)
                group.home = f"G{len(self.globals)}"

    def _theme_rank(self, group: Group) -> int:
        return list(THEMES).index(self.audit.rule_text(group.rule, "theme") or "agree")

    def housed(self, home: str) -> list[Group]:
        return [group for group in self.groups if group.home == home]

    @property
    def priorities(self) -> list[str]:
        """What matters most, a line each: every P0, and the rest up to five."""
        serious = [group for group in self.groups if group.severity < "P3"]
        return [_priority(group) for n, group in enumerate(serious) if n < 5 or group.severity == "P0"]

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
                first = codes(tools_of(group.at(severity)), 3) or f"the {severity} findings"
                phase.criteria.append(
                    group.done if severity == group.present[-1] else f"{group.done[:-1]}, starting with {first}."
                )
        return [phases[key] for key in sorted(phases)]
