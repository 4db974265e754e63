"""The remediation plan: steps that an owner can put into a tracker."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from auditkit.audit.audit import Audit
from auditkit.audit.telling import grouped, sentences, some_of, tools_of
from auditkit.model.finding import Finding, is_routine
from auditkit.model.text import code, codes, counted
from auditkit.spec.topics import Topic, is_patched

# Each phase's title, and the severity that `--fail-on` takes to check it.
_PHASES = (
    ("Mend what blocks use or does damage", "P0"),
    ("Mend what makes a model fail or do harm", "P1"),
    ("Make the tools safer and easier to call", "P2"),
    ("Close the gaps in the checklist", "P2"),
    ("Make the small improvements", "P3"),
)


class Step(NamedTuple):
    title: str
    where: str
    work: str  # what the patch does, and what is left
    files: str
    check: str


class Phase(NamedTuple):
    title: str
    priority: str
    steps: list[Step]


def _phase(topic: Topic, severity: str) -> int:
    """A topic's P3 findings go with its P2 ones, as one change mends both."""
    if severity < "P2":
        return int(severity[1])
    return 2 + is_routine(topic.first) if any(finding.severity == "P2" for finding in topic.findings) else 4


def _work(topic: Topic, findings: list[Finding]) -> str:
    left = [finding for finding in findings if not is_patched(finding)]
    if not left:
        return "Apply the patch, which has an edit for each place."
    fixes = {topic.point_of[finding.id].fix for finding in left}
    todo = fixes.pop() if len(fixes) == 1 else topic.text("need") or left[0].fix
    if len(left) == len(findings):
        return todo
    done = counted(len(findings) - len(left), "place")
    return sentences(f"The patch mends {done}, and leaves {len(left)} in {some_of(tools_of(left))}.", todo)


def _step(audit: Audit, topic: Topic, findings: list[Finding]) -> Step:
    tools = tools_of(findings)
    where = f", in {some_of(tools)}" if tools else ""
    found = (place for finding in findings if (place := audit.location(finding)).in_code or finding.location)
    check = "The auditor has seen the change."
    if done := topic.text("done"):
        check = f"{done.removesuffix('.')} ({code(topic.first.rule)})."
    return Step(
        title=topic.title,
        where=f"{where} ({topic.home})" if topic.home else where,
        work=_work(topic, findings),
        files=codes((place.text.rpartition(":")[0] for place in found), 4),
        check=check,
    )


def phases(audit: Audit, topics: Sequence[Topic]) -> list[Phase]:
    steps = defaultdict(list)
    for topic in topics:
        for findings in grouped(topic.findings, lambda finding: min(finding.severity, "P2")):
            steps[_phase(topic, findings[0].severity)].append(_step(audit, topic, findings))
    return [Phase(*_PHASES[number], steps[number]) for number in sorted(steps)]
