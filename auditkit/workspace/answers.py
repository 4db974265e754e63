"""A reader's answers in the audit folder: one file each, so that they merge in git."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from auditkit.audit.audit import Audit
from auditkit.audit.check_answer import check_answer, parse_answer
from auditkit.code.excerpts import quote_finder
from auditkit.collect.models import Command, Endpoint
from auditkit.export.brief import Brief, briefs, cost_notice
from auditkit.model.data import AuditError, Object, digest, sorted_json
from auditkit.model.proposal import CLAIMS, Answer
from auditkit.model.text import clip, counted, one_line
from auditkit.review.fingerprints import Fingerprints
from auditkit.review.proposals import FLAGGED
from auditkit.workspace.folder import Folder, has_keys
from auditkit.workspace.history import stored_pulls
from auditkit.workspace.places import stored_code
from auditkit.workspace.snapshot_order import moment


class Receipt(NamedTuple):
    """What became of an answer."""

    added: int  # rows in the findings table
    joined: int  # findings of rules that it repeats
    flagged: int  # rewrites
    refused: list[str]
    disputed: list[str]  # each with the id of the rule's finding

    def __str__(self) -> str:
        said = [counted(self.added, "new proposal")]
        if self.joined:
            said.append(f"{self.joined} joined to a rule's finding")
        if self.flagged:
            said.append(f"{counted(self.flagged, 'rewrite')} flagged")
        return "\n".join([", ".join([*said, f"{len(self.refused)} refused."]), *self.refused, *self.disputed])

    def __repr__(self) -> str:
        return str(self)


def stored_answers(folder: Folder) -> list[Answer]:
    later: Object = {"effects": [], "disputes": []}  # which an answer stored by 0.2 lacks
    entries = folder.read_all("proposals", has_keys(*Answer.__required_keys__ - later.keys()))
    answers: list[Answer] = [later | entry for entry in entries]
    return sorted(answers, key=lambda answer: answer["at"])


def _as_briefed(folder: Folder, audit: Audit, version: str) -> Fingerprints | None:
    """The tools as the brief had them, if there has been a pull since."""
    if not version or version == audit.fingerprints.server:
        return None
    return next((pull for pull in stored_pulls(folder, audit.surfaces)("") if pull.server == version), None)


def _claims(answer: Answer) -> list[object]:
    return [answer.get(part) for part in CLAIMS]


def keep_answer(folder: Folder, audit: Audit, text: str, reader: str, brief: Brief | None) -> Answer:
    given = parse_answer(text)
    read = brief.tools if brief else [name for name in given["read"] if isinstance(name, str) and name in audit.offered]
    if not read and not given["read"]:
        # An answer that does not say what it read is taken to be for the brief that we would give now.
        parts = briefs(audit)
        read = parts[0].tools if len(parts) == 1 else []
    seen = _as_briefed(folder, audit, brief.version if brief else given["version"])
    answer = check_answer(
        given, audit, clip(one_line(reader), 80) or "a model", moment(), read, seen, quote_finder(stored_code(folder))
    )
    said = _claims(answer)
    known = (
        old
        for old in audit.review.answers
        if _claims(old) == said
        and answer["saw"].items() <= old["saw"].items()
        and set(answer["read"]) <= set(old["read"])
    )
    if answer["refused"] and not any(said):
        answer["read"] = []  # a reader of whom nothing holds has not read them
    if not any(known):
        mark = digest(sorted_json([said, answer["saw"], answer["read"]]))[:8]
        folder.write(f"proposals/{answer['at'][:10]}-{mark}", [answer])
    return answer


def receipt(answer: Answer, before: Audit, after: Audit) -> Receipt:
    new = [f for id_, f in after.proposals.findings.items() if before.proposals.findings.get(id_) != f]
    added = [finding for finding in new if finding.proposal]
    flagged = sum(finding.subject == FLAGGED for finding in added)
    disputed = [f"It disputes {said['finding']}: {said['reason']}" for said in answer["disputes"]]
    return Receipt(len(added), len(new) - len(added), flagged, answer["refused"], disputed)


def read_parts(
    reader: Command | Endpoint,
    parts: Sequence[Brief],
    keep: Callable[[str, str, Brief], Receipt],
    progress: Callable[[str], None],
) -> Receipt:
    """Each part's answer is kept as it comes, so a run that is cut off goes on from there."""
    progress(cost_notice(parts))
    done: list[Receipt] = []
    for number, part in enumerate(parts, 1):
        which = f", part {number} of {len(parts)}" if len(parts) > 1 else ""
        progress(f"Asking {reader.name}{which}…")
        try:
            done.append(keep(reader.ask(part.text, part.tokens), reader.name, part))
        except AuditError as error:
            kept = f" {len(done)} of {len(parts)} parts are kept; run it again for the rest."
            raise AuditError(f"{error}{kept}" if done else str(error)) from None
    return Receipt(
        added=sum(one.added for one in done),
        joined=sum(one.joined for one in done),
        flagged=sum(one.flagged for one in done),
        refused=[line for one in done for line in one.refused],
        disputed=[line for one in done for line in one.disputed],
    )
