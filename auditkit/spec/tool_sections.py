"""What the audit spec says of one tool: only what is particular to it."""

from collections.abc import Callable
from dataclasses import dataclass

from auditkit.audit.audit import Audit, GradedTool
from auditkit.model.finding import Finding, is_routine
from auditkit.model.places import Location
from auditkit.model.text import code, codes, quote
from auditkit.spec.groups import Group, merged, parameter_of


def named(finding: Finding, text: str) -> str:
    """An auditor's words may not say which parameter they are about."""
    name = parameter_of(finding)
    return f"{code(name)}: {text}" if name and code(name) not in text else text


@dataclass
class ToolSection:
    tool: GradedTool
    place: str  # its file and line, if they are known
    hazards: str  # those that a global finding tells in full
    wrong: list[str]
    needed: list[str]
    why: str


class ToolSections:
    def __init__(self, audit: Audit, group_of: Callable[[Finding], Group]) -> None:
        self.audit, self.group_of = audit, group_of

    def _open(self, tool: GradedTool) -> list[Finding]:
        return [finding for finding in self.audit.by_tool.get(tool.name, []) if finding.is_open]

    def all(self) -> list[ToolSection]:
        """The tools with the worst findings first."""

        def rank(tool: GradedTool) -> tuple[tuple[str, bool], float, str]:
            worst = min(((f.severity, is_routine(f)) for f in self._open(tool)), default=("P4", True))
            return worst, tool.score, tool.name

        return [self._section(tool) for tool in sorted(self.audit.graded.values(), key=rank)]

    def _wrong(self, tool: GradedTool, finding: Finding) -> str:
        group = self.group_of(finding)
        message, note = group.particular(finding, "message"), group.particular(finding, "note")
        added = []
        if (
            len(finding.surfaces) < len(tool.surfaces)
            and tool.name in self.audit.facts.inventory.differences
            and message
        ):
            added.append(f"Only on {codes(finding.surfaces)}.")
        if finding.is_written and not group.home:
            evidence = f"{quote(finding.evidence, 200)}." if finding.proposal else finding.evidence
            added += [f"Evidence: {evidence}"] * bool(finding.evidence)
            added += ["(A reader's finding.)"] * bool(finding.proposal) + [finding.caution] * bool(finding.caution)
        place = self.audit.location(finding) if message else Location("")
        if place.in_code and place != self.audit.place(tool.name, "", tool.surfaces):
            added.append(f"At {code(place.text)}.")
        if finding.earlier:
            added.append(f"Decided earlier, on other evidence: {finding.earlier}.")
        if note:
            added.append(f"Auditor's note: {note}")
        stands_out = finding.severity < "P2" and len(group.present) > 1 and finding.decided
        if finding.earlier or note or stands_out:
            return " ".join([named(finding, finding.message), *added])
        # A miss that many tools share is in the scorecard, and its fix says all that is particular.
        ours = "message" not in finding.reworded and not finding.is_written
        blanket = group.home and is_routine(finding) and finding.severity >= "P2" and ours
        return "" if blanket or not message else " ".join([message if ours else named(finding, message), *added])

    def _section(self, tool: GradedTool) -> ToolSection:
        findings = self._open(tool)
        said = [(self._wrong(tool, finding), finding) for finding in findings]
        wrong = [
            f"{f.severity}. {text}" + (f" ({home})" if (home := self.group_of(f).home) else "")
            for text, f in merged((text, finding) for text, finding in said if text)
        ]
        hazards = {
            f"{f.kind.replace('-', ' ')} ({f.severity}, {self.group_of(f).home})": None
            for text, f in said
            if not text and not is_routine(f) and f.severity < "P3" and f.kind != "client"
        }
        place = self.audit.place(tool.name, "", tool.surfaces).text
        return ToolSection(tool, place, ", ".join(hazards), wrong, self._needed(findings), self._why(tool, findings))

    def _needed(self, findings: list[Finding]) -> list[str]:
        told = ((self.group_of(f).particular(f, "fix"), f) for f in findings)
        fixes = [(named(f, fix) if "fix" in f.reworded else fix, f) for fix, f in told if fix]
        # What the other fixes add to a parameter's description also makes it more than a label.
        lifted = {f.subject for _, f in fixes if is_routine(f) and f.rule != "undescribed-parameter"}
        kept = [
            (fix, f) for fix, f in fixes if f.reworded or f.rule != "undescribed-parameter" or f.subject not in lifted
        ]
        # Likewise, a warning makes the tool's description say more than its name.
        if any(finding.rule == "unwarned-harm" for finding in findings):
            kept = [(fix, f) for fix, f in kept if f.reworded or f.rule != "unclear-description"]
        return list(dict.fromkeys(text for text, _ in merged(kept)))

    def _why(self, tool: GradedTool, findings: list[Finding]) -> str:
        """Only an auditor or a reader has a reason that is about this tool. A rule's is told once, with its cause."""
        own = (self.group_of(f).particular(f, "why") for f in findings if "why" in f.reworded or f.is_written)
        return " ".join(dict.fromkeys(filter(None, [self.audit.decisions.texts.get(("tool-why", tool.name)), *own])))
