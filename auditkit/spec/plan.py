"""The remediation plan: steps that an owner can put into a tracker."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from auditkit.audit.audit import Audit
from auditkit.audit.telling import grouped, some_of, tools_of, topic_of
from auditkit.model.finding import Finding, is_routine
from auditkit.model.text import code, codes, counted
from auditkit.spec.topics import Topic, is_patched

# Each phase's title, and the severity that `--fail-on` takes to check it.
_PHASES = (
    ("Mend what blocks use or does damage", "P0"),
    ("Mend what makes a model fail or do harm", "P1"),
    ("Make the tools safer and easier to call", "P2"),
    ("Close the common gaps", "P2"),
    ("Make the small improvements", "P3"),
)
_MOST_FIXES = 4


class Step(NamedTuple):
    title: str
    work: list[str]  # what the patch does, and what is left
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


def _to_do(fix: str, findings: list[Finding], topic: Topic) -> str:
    where = "; ".join(filter(None, [some_of(tools_of(findings)), topic.home]))
    return f"{fix.removesuffix('.')} ({where})." if where else fix


def _work(topic: Topic, findings: list[Finding]) -> Iterator[str]:
    if patched := [finding for finding in findings if is_patched(finding)]:
        yield _to_do(f"Apply the patch, which has an edit for {counted(len(patched), 'place')}.", patched, topic)
    left = grouped((f for f in findings if not is_patched(f)), lambda finding: topic.point_of[finding.id].fix)
    if len(left) > _MOST_FIXES and topic.text("need"):
        yield _to_do(topic.text("need"), [finding for same in left for finding in same], topic)
    else:
        yield from (_to_do(topic.point_of[same[0].id].fix, same, topic) for same in left)


def _step(audit: Audit, parts: list[tuple[Topic, list[Finding]]]) -> Step:
    topic, findings = parts[0][0], [finding for _, part in parts for finding in part]
    found = (place for f in findings if (place := audit.location(f, in_lists=False)).in_code or f.location)
    check = "The auditor has seen the change."
    if done := topic.text("done"):
        check = f"{done.removesuffix('.')} ({code(topic.first.rule)})."
    work = [line for part in parts for line in _work(*part)]
    return Step(topic.title, work, codes((place.text.rpartition(":")[0] for place in found), 4), check)


def phases(audit: Audit, topics: Sequence[Topic]) -> list[Phase]:
    """In each phase, one step for each rule."""
    parts: dict[int, dict[str, list[tuple[Topic, list[Finding]]]]] = defaultdict(lambda: defaultdict(list))
    for topic in topics:
        for findings in grouped(topic.findings, lambda finding: min(finding.severity, "P2")):
            parts[_phase(topic, findings[0].severity)][topic_of(topic.first)].append((topic, findings))
    return [Phase(*_PHASES[n], [_step(audit, of_rule) for of_rule in parts[n].values()]) for n in sorted(parts)]
