"""Comparing an audit with its baseline fairly: a finding that is only no longer looked for was not fixed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from auditkit.model.evidence import Evidence
from auditkit.model.finding import Finding
from auditkit.model.handler import CodeFacts
from auditkit.model.text import code, codes
from auditkit.reading.index import SurfaceIndex
from auditkit.review.decisions import Decisions
from auditkit.review.events import Overrule
from auditkit.review.fold import values


def _digests(surfaces: Sequence[SurfaceIndex]) -> set[str]:
    return {tool.digest for surface in surfaces for tool in surface.tools}


def _code_still_read(then: Sequence[CodeFacts], now: Sequence[SurfaceIndex]) -> Iterator[CodeFacts]:
    """Without the handlers that are no longer found. Their faults may still be there."""
    listed = {surface.name: surface.by_name.keys() for surface in now}
    today = {facts["surface"]: facts["handlers"].keys() for facts in now[0].evidence.code}
    for facts in (facts for facts in then if facts["surface"] in today):
        lost = listed.get(facts["surface"], set()) - today[facts["surface"]]
        yield facts | {"handlers": {name: one for name, one in facts["handlers"].items() if name not in lost}}


def _still_in_force(then: Evidence, now: Sequence[SurfaceIndex]) -> Evidence:
    if not (then.docs or then.probes or then.routing or then.notebook_rules or then.code):
        return then
    digests, files = {"", *_digests(now)}, {document["file"] for document in now[0].evidence.docs}
    return replace(
        then,
        docs=[document for document in then.docs if document["file"] in files],
        code=list(_code_still_read(then.code, now)),
        probes=[probe for probe in then.probes if probe["definition"] in digests],
        routing=[run for run in then.routing if any(run["definitions"] == s.routing_digest for s in now)],
        notebook_rules=[
            rule | {"findings": [finding for finding in rule["findings"] if finding["definition"] in digests]}
            for rule in then.notebook_rules
        ],
    )


def comparable(earlier: list[SurfaceIndex], now: Sequence[SurfaceIndex]) -> list[SurfaceIndex]:
    """The baseline, without the evidence that says nothing about today's definitions."""
    if not earlier or (evidence := _still_in_force(earlier[0].evidence, now)) == earlier[0].evidence:
        return earlier
    return [SurfaceIndex(surface.snapshot, surface.settings, evidence, surface.error) for surface in earlier]


def lapsed_evidence(surfaces: Sequence[SurfaceIndex]) -> Iterator[str]:
    """A sentence on each kind of evidence that has to be gathered again."""
    evidence = surfaces[0].evidence
    holding, offered = _still_in_force(evidence, surfaces), {name for s in surfaces for name in s.by_name}
    stale = {probe["tool"] for probe in evidence.probes} - {probe["tool"] for probe in holding.probes}
    if tools := codes(sorted(stale & offered), 3):
        yield f"What the calls of {tools} showed is not checked: the definition has changed since. Probe again."
    for before, after in zip(evidence.notebook_rules, holding.notebook_rules, strict=True):
        if before != after:
            yield f"The rule {code(before['name'])} has not seen the tools that have changed. Add it again."


def was_dismissed(finding: Finding, decisions: Decisions) -> bool:
    if status := values(decisions.decision(finding)).get("status"):
        return status in ("accepted", "false-positive")
    overruled = decisions.said.latest.get((finding.principle or "", finding.tool or ""))
    return finding.decides and isinstance(overruled, Overrule) and overruled.verdict != "fail"


def was_looked_for(finding: Finding, now: Sequence[SurfaceIndex], skipped: Sequence[str]) -> bool:
    """Whether the rule could have found it again: the place was pulled in full, and the rule could read it."""
    if any(check.startswith(code(finding.rule)) for check in skipped):
        return False
    for surface in (surface for surface in now if surface.name in finding.surfaces):
        snapshot, part = surface.snapshot, finding.pointer.removeprefix("/").partition("/")[0]
        if tool := surface.by_name.get(finding.tool or ""):
            if part in snapshot.unsaid or (tool.unreadable and part == "description"):
                return False
        elif snapshot.cut_short or part in (*snapshot.parts_cut, *snapshot.not_pulled):
            return False
    return True
