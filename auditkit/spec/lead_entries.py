"""The lead as the first page tells it: for each cause the fault, the harm and the mend."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from auditkit.audit.audit import Audit
from auditkit.audit.telling import Point, sentences, some_of, tools_of
from auditkit.model.finding import Finding, is_routine
from auditkit.model.text import lower_first
from auditkit.spec.topics import Topic


class Entry(NamedTuple):
    title: str
    text: str


def _common_gaps(topics: Sequence[Topic]) -> str:
    common = sorted(
        (topic for topic in topics if topic.home and is_routine(topic.first)),
        key=lambda t: (t.first.severity == "P3", -len(t.tools)),
    )
    named = "; ".join(
        f"{lower_first(topic.title)} ({topic.home})"
        for topic in common[:3]
        if topic.first.severity <= max(common[0].first.severity, "P2")
    )
    return named and f"The most common: {named}."


def _more(findings: list[Finding], told: Point) -> str:
    same = [finding for finding in findings if finding.rule == findings[0].rule]
    if others := sorted(set(tools_of(same)) - set(tools_of(told.findings))):
        return f"Other faults of this kind are in {some_of(others)}."
    rest = len(same) - len(told.findings)
    return f"There {'is' if rest == 1 else 'are'} {rest} more of this kind." if rest else ""


def lead_entries(audit: Audit, topics: Sequence[Topic]) -> Iterator[Entry]:
    said: set[str] = set()
    for cause in audit.causes:
        title, first = f"{cause.severity}. {cause.title}.".replace("….", "…"), cause.findings[0]
        if not cause.told:
            yield Entry(title, _common_gaps(topics))
            continue
        harm = first.why if first.is_written or "why" in first.reworded else cause.told.harm
        whose = "This is a reader's finding, which the auditor confirmed." if first.proposal else ""
        see = next((f"See {topic.home}." for topic in topics if topic.home and first.id in topic.point_of), "")
        yield Entry(
            title,
            sentences("" if harm in said else harm, cause.told.fix, _more(cause.findings, cause.told), whose, see),
        )
        said.add(harm)
