"""What the auditor said that the spec's findings do not tell: dismissals, loose notes and rewrites."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from auditkit.audit.audit import Audit
from auditkit.model.data import compact, lookup
from auditkit.model.finding import Finding
from auditkit.model.text import code, listing
from auditkit.review.rewrites import drops_definitions
from auditkit.spec.groups import places

_LABELS = {"fix": "Needed", "why": "Why"}
Pair = tuple[str, str, str]  # what changes, before, after


class Rewrite(NamedTuple):
    said: str
    pairs: list[Pair]
    questions: list[str]


def _lines(audit: Audit, findings: Iterable[Finding]) -> list[str]:
    """One line for the findings of a rule of which the same was said."""
    alike = defaultdict(list)
    for f in findings:
        own = tuple((part, getattr(f, part)) for part in f.reworded)
        alike[f.status, f.cause if f.is_written else f.rule, f.note, own].append(f)
    lines = []
    for (status, rule, note, own), group in alike.items():
        first, messages = group[0], dict.fromkeys(finding.message for finding in group)
        title = audit.rule_text(rule, "title")
        what = f"{title}." if len(messages) > 1 and title else " ".join(messages)
        state = {
            "accepted": f"Accepted as it is ({min(finding.severity for finding in group)})",
            "false-positive": "False finding",
            "confirmed": "Taken from a reader",
        }.get(status, "A reader's proposal, not yet decided" if first.proposal else "Of low confidence")
        reworded = "".join(f" {_LABELS[part]}: {text}" for part, text in own if part in _LABELS)
        if status in ("accepted", "false-positive"):
            note = f"Reason: {note or 'none given.'}"
        elif note:
            note = f"Auditor's note: {note}"
        lines.append(f"{state}, on {places(group)}: {what}{reworded} {note}".rstrip())
    return lines


def dismissed(audit: Audit) -> list[str]:
    """A reader's claim that was dropped without a word is no concern of the owner's."""
    found = [f for f in audit.all if f.status in ("accepted", "false-positive")]
    return _lines(audit, (f for f in found if not f.proposal or f.is_true or f.note or f.reworded))


def loose_notes(audit: Audit) -> list[str]:
    """On findings that are neither open nor dismissed."""
    said = (f for f in audit.all if (f.note or f.reworded) and not f.is_open)
    return _lines(audit, (f for f in said if f.status in ("open", "confirmed")))


def rewrites(audit: Audit) -> tuple[dict[str, Rewrite], dict[Pair, list[str]]]:
    """By tool; and apart from those, each change that several tools share, with their names."""
    whole = {name: _rewrite(audit, name) for name in audit.decisions.rewrites}
    having = defaultdict(list)
    for name, rewrite in whole.items():
        for pair in rewrite.pairs:
            having[pair].append(name)
    shared = {pair: names for pair, names in having.items() if len(names) > 1}
    for name, (said, pairs, questions) in whole.items():
        elsewhere = listing(pair[0] for pair in pairs if pair in shared)
        said += f" For {elsewhere}, see Shared Rewrites." * bool(elsewhere)
        whole[name] = Rewrite(said, [pair for pair in pairs if pair not in shared], questions)
    return whole, shared


def _rewrite(audit: Audit, name: str) -> Rewrite:
    event = audit.decisions.rewrites[name]
    tool = audit.graded[name].definition
    changes = [step for step in event.patch if not drops_definitions(step)]
    labels = {"/description": "the description"} | {f"{p.pointer}/description": code(p.path) for p in tool.fields}
    pairs = []
    for step in changes:
        pointer, old, new = step["path"], lookup(tool.raw, step["path"]), step.get("value")
        old, new = ("(nothing)" if v in (None, "") else v if isinstance(v, str) else compact(v) for v in (old, new))
        pairs.append((labels.get(pointer, code(pointer)), old, new))
    whose = (
        f"A reader's rewrite ({event.reader}), which the auditor confirmed,"
        if event.reader
        else "The auditor's rewrite"
    )
    does = "changes it as follows"
    if tokens := event.tokens:
        does = f"takes it from {tokens['before']:,} to {tokens['after']:,} tokens"
        does += " (estimated)" * (not tokens["exact"])
    if changes != event.patch:
        does += ", and drops the unused `$defs`"
    return Rewrite(f"{whose} {does}." if event.patch else "", pairs, event.questions)
