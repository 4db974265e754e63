"""What the audit spec says of one tool."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from auditkit.audit.audit import AUDITOR_RULE, Audit, GradedTool
from auditkit.export.groups import Group, Sentence, merged
from auditkit.model.finding import Finding
from auditkit.model.text import code, codes, listing

_LACKS = {
    "undescribed-parameter": "no real description",
    "no-format-example": "no example of its form",
    "handle-without-source": "no word on where to get it",
    "no-invent-guard": "no warning against guessing",
}


@dataclass
class ToolSection:
    tool: GradedTool
    wrong: list[str]
    shared: str  # the global findings that it would only repeat
    needed: list[str]
    why: str


def _by_parameter(sentences: list[Sentence]) -> list[Sentence]:
    """Several lacks of one parameter in one sentence, which belongs to no one rule."""
    lacking = defaultdict(list)
    for text, finding in sentences:
        if finding.rule in _LACKS and text == finding.message and not finding.decided:
            lacking[finding.subject].append(finding)
    several = {name: findings for name, findings in lacking.items() if len(findings) > 1}
    kept = [(text, finding) for text, finding in sentences if finding not in several.get(finding.subject, ())]
    for name, findings in several.items():
        lacks = listing(text for rule, text in _LACKS.items() if any(finding.rule == rule for finding in findings))
        kept.append((f"For {code(name)} there is {lacks}.", findings[0]._replace(rule="", item="")))
    return kept


def _pointer(home: str, findings: list[Finding]) -> str:
    subjects = [f.subject for f in findings if f.subject and code(f.subject) in f.message]
    label = "the auditor's finding" if findings[0].rule == AUDITOR_RULE else findings[0].rule.replace("-", " ")
    return f"{home} ({label}{': ' + codes(subjects, 3) if subjects else ''})"


class ToolSections:
    def __init__(self, audit: Audit, group_of: Callable[[Finding], Group]) -> None:
        self.audit, self.group_of = audit, group_of

    def _open(self, tool: GradedTool) -> list[Finding]:
        return [finding for finding in self.audit.by_tool.get(tool.name, []) if finding.is_open]

    def all(self) -> list[ToolSection]:
        """The tools with the worst findings first."""

        def gravity(tool: GradedTool) -> tuple[str, float, str]:
            return min((f.severity for f in self._open(tool)), default="P4"), tool.score, tool.name

        return [self._section(tool) for tool in sorted(self.audit.graded.values(), key=gravity)]

    def _sentence(self, tool: GradedTool, finding: Finding) -> str:
        said = [finding.message]
        if len(finding.surfaces) < len(tool.surfaces) and tool.name in self.audit.facts.inventory.differences:
            said.append(f"Only on {codes(finding.surfaces)}.")
        if finding.rule == AUDITOR_RULE and finding.evidence:
            said.append(f"Evidence: {finding.evidence}")
        if finding.earlier:
            said.append(f"Decided earlier, on other evidence: {finding.earlier}.")
        if finding.note and finding.note not in self.group_of(finding).shared_notes:
            said.append(f"Auditor's note: {finding.note}")
        return " ".join(said)

    def _section(self, tool: GradedTool) -> ToolSection:
        findings, own = self._open(tool), []
        shared: dict[str, list[Finding]] = defaultdict(list)
        for finding in findings:
            group = self.group_of(finding)
            if (
                group.is_shared(finding)
                and not finding.earlier
                and (not finding.note or finding.note in group.shared_notes)
            ):
                shared[group.home].append(finding)
            else:
                own.append((self._sentence(tool, finding), finding))
        wrong = [
            f"{f.severity}. {text}" + (f" ({self.group_of(f).home})" if f.rule and self.group_of(f).home else "")
            for text, f in sorted(merged(_by_parameter(own)), key=lambda sentence: sentence[1].severity)
        ]
        pointers = [_pointer(home, shared[home]) for home in sorted(shared, key=lambda home: (len(home), home))]
        return ToolSection(tool, wrong, ", ".join(pointers), self._needed(findings), self._why(tool, findings))

    def _needed(self, findings: list[Finding]) -> list[str]:
        own = [finding for finding in findings if not self.group_of(finding).is_shared_fix(finding)]
        # What the other fixes add to a parameter's description also lifts it above a label.
        lifted = {f.subject for f in own if f.rule in _LACKS and f.rule != "undescribed-parameter"}
        own = [f for f in own if f.decided or not (f.rule == "undescribed-parameter" and f.subject in lifted)]
        return list(dict.fromkeys(text for text, _ in merged((finding.fix, finding) for finding in own)))

    def _why(self, tool: GradedTool, findings: list[Finding]) -> str:
        texts = self.audit.judgement.texts
        alone = [finding for finding in findings if not self.group_of(finding).home]
        auditors = [f.why for f in findings if ("why", f.id) in texts] + [
            f.why for f in alone if f.rule == AUDITOR_RULE
        ]
        if own := texts.get(("tool-why", tool.name)) or " ".join(dict.fromkeys(filter(None, auditors))):
            return own
        return next((finding.why for finding in alone if finding.severity < "P2"), "")
