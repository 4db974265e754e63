"""The findings that an auditor wrote."""

from collections.abc import Iterable, Iterator

from auditkit.model.finding import AUDITOR_RULE, Finding, Origin, Ruling, to_meet
from auditkit.model.text import code
from auditkit.review.events import Add, Overrule
from auditkit.review.fingerprints import Fingerprints
from auditkit.review.fold import AddedRow, Said


def _caution(row: AddedRow, now: Fingerprints) -> str:
    """It goes on counting: only its author can tell whether a change has fixed it."""
    if row.tool is None or row.seen == now.tool(row.tool):
        return ""
    if row.tool not in now.tools:
        return f"It was written of {code(row.tool)}, which is no longer offered."
    if row.first_name != row.tool:
        return f"It was written of {code(row.first_name)}, which now has this name."
    return "The tool has changed since it was written."


def _finding(id_: str, row: AddedRow, now: Fingerprints, principle: str | None = None) -> Finding:
    said, caution = row.finding, _caution(row, now)
    return Finding(
        id=id_,
        rule=AUDITOR_RULE,
        kind=AUDITOR_RULE,
        principle=principle,
        surfaces=now.offering(row.tool),
        tool=row.tool if row.tool in now.tools else None,
        severity=said.severity,
        message=said.message,
        evidence=said.evidence,
        fix=said.fix or "Fix it as the finding describes.",
        why=said.why,
        subject=said.id,
        ruling=Ruling(status="confirmed", decided=True),
        origin=Origin(caution=caution, change="changed" if caution else ""),
    )


def added(said: Said, now: Fingerprints, fixed: bool = False) -> Iterator[Finding]:
    return (_finding(id_, row, now) for id_, row in said.added.items() if row.fixed == fixed)


def for_verdicts(verdicts: Iterable[Overrule], now: Fingerprints) -> Iterator[Finding]:
    """A finding for each verdict that was set to `fail` where the rules found nothing."""
    for said in verdicts:
        tool, principle = said.target, said.principle
        if said.verdict == "fail" and not said.reader and not now.behind(tool, principle):
            message = said.note or f"The auditor finds that it misses {code(principle)}."
            finding = Add([tool], message, "P2", fix=to_meet(principle), id=said.id)
            yield _finding(said.finding, AddedRow(finding, tool, tool, now.tool(tool)), now, principle)
