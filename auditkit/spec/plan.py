"""The remediation plan: steps that an owner can put into a tracker."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from auditkit.audit.audit import Audit
from auditkit.audit.telling import grouped, sentences, some_of, tools_of, topic_of
from auditkit.model.data import lists_by_key
from auditkit.model.finding import Finding, is_routine
from auditkit.model.places import Place
from auditkit.model.text import code, codes, counted, listing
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


def _to_do(fix: str, findings: list[Finding], topic_by_id: Mapping[str, Topic]) -> str:
    tools, homes = some_of(tools_of(findings)), listing(filter(None, (topic_by_id[f.id].home for f in findings)))
    if tools and ". " in fix:  # brackets would seem to be about its last sentence
        return sentences(fix, f"Make the change in {tools}.", homes and f"See {homes}.")
    where = "; ".join(filter(None, [tools, homes]))
    return f"{fix.removesuffix('.')} ({where})." if where else fix


def _step(audit: Audit, findings: list[Finding], topic_by_id: Mapping[str, Topic]) -> Step:
    topic, patched = topic_by_id[findings[0].id], [finding for finding in findings if is_patched(finding)]
    left = lists_by_key((topic_by_id[f.id].point_of[f.id].fix, f) for f in findings if not is_patched(f))
    if len(left) > _MOST_FIXES and topic.text("need"):
        left = {topic.text("need"): [finding for same in left.values() for finding in same]}
    made = {f"Apply the patch, which has an edit for {counted(len(patched), 'place')}.": patched} if patched else {}
    places = (place for f in findings if (place := audit.location(f, in_lists=False)).in_code or f.location)
    done = topic.text("done").removesuffix(".")
    return Step(
        topic.title,
        work=[_to_do(fix, same, topic_by_id) for fix, same in (made | left).items()],
        files=codes((Place.of(place.text).file for place in places), 4),
        check=f"{done} ({code(topic.first.rule)})." if done else "The auditor has seen the change.",
    )


def phases(audit: Audit, topics: Sequence[Topic]) -> list[Phase]:
    """In each phase, one step for each rule."""
    topic_by_id = {finding.id: topic for topic in topics for finding in topic.findings}
    by_phase = lists_by_key((_phase(topic, f.severity), f) for topic in topics for f in topic.findings)
    return [
        Phase(*_PHASES[n], [_step(audit, same, topic_by_id) for same in grouped(by_phase[n], topic_of)])
        for n in sorted(by_phase)
    ]
