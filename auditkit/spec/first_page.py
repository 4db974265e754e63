"""The first page of the audit spec: the verdict, what the audit rests on, and an entry for each cause in the lead."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from auditkit.audit.audit import Audit
from auditkit.audit.lead import STANDINGS, accepted_aside, worst
from auditkit.audit.telling import Point, sentences, some_of, tools_of
from auditkit.model.finding import KINDS, Finding, is_routine
from auditkit.model.text import codes, counted, listing, lower_first
from auditkit.spec.effects import decided_effects
from auditkit.spec.topics import Topic

# What can be said of a server whose tools all pass a principle.
_STRENGTHS = {
    "symptom-triggers": "say when to use them",
    "output-schema": "have output schemas",
    "side-effect-annotations": "are marked as reading or writing",
    "parameter-descriptions": "have a description for each parameter",
    "clear-description": "have descriptions that say more than their names",
}
_DANGERS = {"runs": "run what the caller writes", "destroys": "delete or overwrite"}
_NUMBERS = ("point", "two points", "three points", "four points", "five points")


class Verdict(NamedTuple):
    standing: str
    reasons: str


def _sentence(clauses: Iterable[str]) -> str:
    said = ", and ".join(clauses)
    return said and f"{said[0].upper()}{said[1:]}."


def _strengths(audit: Audit) -> Iterator[str]:
    tools = list(audit.graded.values())
    met = [
        strength
        for principle, strength in _STRENGTHS.items()
        if {tool.verdicts[principle] for tool in tools} - {"na"} == {"pass"}
    ]
    if not any(f.clients or (f.kind == "protocol" and f.severity < "P2") for f in audit.all if f.is_true):
        met.append("keep within the known limits of the main clients")
    if met and len(tools) > 1:
        yield f"its {len(tools):,} tools {met[0]}"
    flawed = {f.tool for f in audit.all if f.is_true and not f.hidden and f.severity < "P3" and not is_routine(f)}
    sound = [tool for tool in tools if tool.quality in ("strong", "good") and tool.name not in flawed]
    if best := [tool.name for tool in sorted(sound, key=lambda tool: (-tool.score, tool.name))[:2]]:
        yield f"{codes(best)} {'is' if len(best) == 1 else 'are'} well defined"


def _dangers(audit: Audit) -> str:
    """What runs or destroys is on the first page, whether or not it has a finding."""
    having = defaultdict(list)
    for row in decided_effects(audit):
        having[row.effect, row.ground == "mark"].append(row.tool)
    said = [f"{some_of(tools)} can {deed}" for effect, deed in _DANGERS.items() if (tools := having[effect, False])]
    marked, deed = some_of(having["destroys", True]), "too" if having["destroys", False] else _DANGERS["destroys"]
    return sentences(
        f"Note that {', and '.join(said)}." if said else "",
        marked and f"By the annotations alone, {marked} may {deed}.",
    )


def verdict(audit: Audit) -> Verdict:
    if not audit.offered and not audit.open:
        return Verdict(audit.headline, "")
    severity, good = worst(audit.causes), _sentence(_strengths(audit))
    aside = accepted_aside(audit.all, severity)
    if severity not in STANDINGS:
        rest = "What is open makes the tools a little harder for a model to pick or to use." if audit.open else ""
        return Verdict(
            "Nothing serious is open." if audit.open else "No finding is open.",
            sentences(good, rest, _dangers(audit), aside),
        )
    urgent = [cause for cause in audit.causes if cause.told and cause.severity <= max(severity, "P1")]
    kinds = list(dict.fromkeys(cause.findings[0].kind for cause in urgent))
    troubles = [KINDS[kind] for kind in kinds if kind != "runs-anything" or not kinds[1:]][:2]  # the dangers tell it
    bad = f"But {', and '.join(troubles)}." if good else _sentence(troubles)
    first = len(list(takewhile(lambda cause: cause.told and cause.severity == severity, audit.causes)))
    start = (
        f"Start with the first {_NUMBERS[first - 1]} below."
        if 0 < first <= len(_NUMBERS) and any(cause.told for cause in audit.causes[first:])
        else ""
    )
    return Verdict(STANDINGS[severity], sentences(good, bad, _dangers(audit), aside, start))


def _review(audit: Audit) -> Iterator[str]:
    if audit.readings:
        yield f"A second reader has gone through {'some of ' if audit.proposals.unread else ''}the definitions."
    yield audit.coverage
    if decided := sum(finding.decided for finding in audit.all):
        yield f"The auditor has reviewed {counted(decided, 'finding')}, and the others stand as the rules found them."
    elif audit.open:
        yield "No auditor has yet confirmed a finding."


def basis(audit: Audit) -> str:
    """The definitions, code, documents, calls, reader and auditor that there were, and those that there were not."""
    seen = [f"the definitions of {counted(len(audit.offered), 'tool')}"]
    if handlers := sum(bool(audit.handler(name)) for name in audit.offered if audit.code):
        seen.append(f"the code of {counted(handlers, 'handler')}")
    if documents := [document["file"] for document in audit.evidence.docs]:
        seen.append(codes(documents, 3))
    if audit.evidence.probes:
        seen.append(counted(len(audit.evidence.probes), "recorded call"))
    unseen = [] if audit.code else ["the server's code was not read"]
    if not audit.evidence.probes:
        unseen.append("no tool was called")
    return sentences(f"This rests on {listing(seen)}.", _sentence(unseen), *_review(audit))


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
