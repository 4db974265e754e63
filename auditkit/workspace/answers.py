"""A reader's answers in the audit folder: one file each, so that they merge in git."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from auditkit.audit.audit import Audit
from auditkit.audit.check_answer import check_answer, parse_answer
from auditkit.collect.models import Command, Endpoint
from auditkit.export.brief import Brief, briefs, told
from auditkit.model.data import AuditError, digest, sorted_json
from auditkit.model.proposal import Answer
from auditkit.model.text import clip, counted, one_line
from auditkit.review.fingerprints import Fingerprints
from auditkit.review.proposals import FLAGGED
from auditkit.workspace.folder import Folder
from auditkit.workspace.history import Past
from auditkit.workspace.places import quote_finder, stored_code
from auditkit.workspace.snapshot_order import moment

_MOST_PULLS = 20  # between a brief and its answer


class Receipt(NamedTuple):
    """What became of an answer."""

    added: int  # rows in the findings table
    joined: int  # findings of rules that it repeats
    flagged: int  # rewrites
    refused: list[str]

    def __str__(self) -> str:
        said = [counted(self.added, "new proposal")]
        if self.joined:
            said.append(f"{self.joined} joined to a rule's finding")
        if self.flagged:
            said.append(f"{counted(self.flagged, 'rewrite')} flagged")
        return "\n".join([", ".join([*said, f"{len(self.refused)} refused."]), *self.refused])

    def __repr__(self) -> str:
        return str(self)


def stored_answers(folder: Folder) -> list[Answer]:
    answers: list[Answer] = []
    for path in sorted((folder.path / "evidence/proposals").glob("*.json")):
        entries = folder.read(f"proposals/{path.stem}")
        if not all(entry.keys() >= Answer.__required_keys__ for entry in entries):
            raise AuditError(f"{path} is damaged. Restore it, or delete it and give the answer again.")
        answers += entries
    return sorted(answers, key=lambda answer: answer["at"])


def _as_briefed(folder: Folder, audit: Audit, version: str) -> Fingerprints | None:
    """The tools as the brief had them, if there has been a pull since."""
    if not version or version == audit.fingerprints.server:
        return None
    past = Past(folder, audit.surfaces)
    return next((pull for pull in map(past, past.times[:-_MOST_PULLS:-1]) if pull.server == version), None)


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
    said = sorted_json([answer["findings"], answer["verdicts"], answer["rewrites"]])
    known = (
        old
        for old in audit.review.answers
        if sorted_json([old["findings"], old["verdicts"], old["rewrites"]]) == said
        and answer["saw"].items() <= old["saw"].items()
        and set(answer["read"]) <= set(old["read"])
    )
    if answer["refused"] and said == "[[],[],[]]":
        answer["read"] = []  # a reader of whom nothing holds has not read them
    if not any(known):
        folder.write(
            f"proposals/{answer['at'][:10]}-{digest(said + sorted_json([answer['saw'], answer['read']]))[:8]}", [answer]
        )
    return answer


def receipt(answer: Answer, before: Audit, after: Audit) -> Receipt:
    new = [f for id_, f in after.proposals.findings.items() if before.proposals.findings.get(id_) != f]
    added = [finding for finding in new if finding.proposal]
    flagged = sum(finding.subject == FLAGGED for finding in added)
    return Receipt(len(added), len(new) - len(added), flagged, answer["refused"])


def read_parts(
    reader: Command | Endpoint,
    parts: Sequence[Brief],
    keep: Callable[[str, str, Brief], Receipt],
    progress: Callable[[str], None],
) -> Receipt:
    """Each part's answer is kept as it comes, so a run that is cut off goes on from there."""
    progress(told(parts))
    done: list[Receipt] = []
    for number, part in enumerate(parts, 1):
        progress(
            f"Asking {reader.name}, part {number} of {len(parts)}…" if len(parts) > 1 else f"Asking {reader.name}…"
        )
        try:
            done.append(keep(reader.ask(part.text, part.tokens), reader.name, part))
        except AuditError as error:
            kept = f" {len(done)} of {len(parts)} parts are kept; run it again for the rest."
            raise AuditError(f"{error}{kept}" if done else str(error)) from None
    refused = [line for one in done for line in one.refused]
    return Receipt(sum(r.added for r in done), sum(r.joined for r in done), sum(r.flagged for r in done), refused)
