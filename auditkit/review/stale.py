"""What was said of something that has changed since, in words for the auditor and the spec."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from auditkit.model.finding import Finding
from auditkit.model.text import code, codes
from auditkit.review.decisions import Decisions
from auditkit.review.events import FINDING_PARTS, Overrule, Reword, Rewrite, SetEffect, SetQuality, Statement
from auditkit.review.fingerprints import Fingerprints
from auditkit.review.rewrites import new_words


class Stale(NamedTuple):
    """It is shown, and not applied."""

    id: str
    text: str
    can_reaffirm: bool  # its subject is still there
    words: str  # the auditor's, which may quote what is gone


def _told(statement: Statement, where: str) -> tuple[str, str]:
    """What it is, and its own words."""
    match statement:
        case Overrule():
            return f"The verdict {statement.verdict} on {code(statement.principle)} of {where}", statement.note
        case SetQuality():
            return f"The quality {statement.quality} of {where}", ""
        case SetEffect():
            return f"The effect “{statement.effect}” of {where}", ""
        case Rewrite():
            return f"The rewrite of {where}", " ".join(new_words(statement.patch))
    return f"The auditor's words for {where}", statement.text if isinstance(statement, Reword) else ""


def stale(decisions: Decisions, now: Fingerprints, findings: Sequence[Finding]) -> Iterator[Stale]:
    by_id = defaultdict(list)
    for statement in decisions.lapsed:
        by_id[statement.id].append(statement)
    tools = {finding.id: finding.tool or "the server" for finding in findings} if by_id else {}
    for id_, statements in by_id.items():
        first, offered = statements[0], True
        if first.topic in FINDING_PARTS:
            where = "the finding on " + codes((tools[statement.target] for statement in statements), 3)
            cause = "its evidence has changed"
        elif "server" in first.saw:
            where, cause = f"the section {code(first.topic)}", "the tools have changed"
        else:
            where, offered = code(first.target), first.target in now.tools
            changed = "the tool or its findings have" if isinstance(first, Overrule) else "the tool has"
            cause = f"{changed} changed" if offered else "the tool is gone"
        what, words = _told(first, where)
        yield Stale(id_, f"{what} ({first.author}, {first.time[:10]}): {cause}.", offered, words)
    for finding in findings:
        if finding.proposal and finding.earlier and decisions.was_confirmed(finding):
            what = f"A reader's proposal ({finding.severity}) on {code(finding.tool or 'the server')}"
            yield Stale(finding.id, f"{what} was confirmed, and waits for another look: {finding.message}", True, "")
