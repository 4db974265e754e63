"""A reader's answers in the audit folder: one file each, so that they merge in git."""

from collections.abc import Sequence
from typing import NamedTuple

from auditkit.audit.audit import Audit
from auditkit.audit.check_answer import check_answer, parse_answer
from auditkit.code.excerpts import quote_finder
from auditkit.export.brief import Brief, briefs
from auditkit.model.data import Object, digest, sorted_json
from auditkit.model.proposal import CLAIMS, Answer
from auditkit.model.text import clip, counted, one_line
from auditkit.review.proposals import FLAGGED
from auditkit.workspace.folder import Folder, has_keys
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


def _claims(answer: Answer) -> list[object]:
    return [answer.get(part) for part in CLAIMS]


def _adds_to(old: Answer, answer: Answer) -> bool:
    has_seen_more = not (answer["saw"].items() <= old["saw"].items() and set(answer["read"]) <= set(old["read"]))
    return has_seen_more or _claims(old) != _claims(answer)


def keep_answer(folder: Folder, audit: Audit, text: str, reader: str, brief: Brief | None = None) -> Answer:
    given = parse_answer(text)
    if brief:
        given |= {"read": brief.tools, "version": brief.version}
    if not given["read"] and len(parts := briefs(audit)) == 1:
        given["read"] = parts[0].tools  # it is taken to be for the brief that we would give now
    reader = clip(one_line(reader), 80) or "a model"
    answer = check_answer(given, audit, reader, moment(), quote_finder(stored_code(folder)))
    if all(_adds_to(old, answer) for old in audit.review.answers):
        mark = digest(sorted_json([_claims(answer), answer["saw"], answer["read"]]))[:8]
        folder.write(f"proposals/{answer['at'][:10]}-{mark}", [answer])
    return answer


def receipt(answers: Sequence[Answer], before: Audit, after: Audit) -> Receipt:
    new = [f for id_, f in after.proposals.findings.items() if before.proposals.findings.get(id_) != f]
    added = [finding for finding in new if finding.proposal]
    return Receipt(
        added=len(added),
        joined=len(new) - len(added),
        flagged=sum(finding.subject == FLAGGED for finding in added),
        refused=[line for answer in answers for line in answer["refused"]],
        disputed=[f"It disputes {said['finding']}: {said['reason']}" for one in answers for said in one["disputes"]],
    )
