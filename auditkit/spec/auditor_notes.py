"""The audit spec's text on the auditor's dismissals, loose notes and rewrites."""

from collections.abc import Iterable
from typing import NamedTuple

from auditkit.audit.audit import Audit
from auditkit.audit.telling import grouped, is_drafted, of_tools, sentences, story_of, tools_of
from auditkit.model.data import compact, lists_by_key, lookup
from auditkit.model.finding import Finding
from auditkit.model.text import ALL, code, codes, listing
from auditkit.review.rewrites import drops_definitions, holding
from auditkit.spec.topics import places

_LABELS = {"fix": "Needed", "why": "Why"}
Pair = tuple[str, str, str]  # what changes, before, after


class Rewrite(NamedTuple):
    said: str
    pairs: list[Pair]
    questions: list[str]


def _line(findings: list[Finding]) -> str:
    first = findings[0]
    state = {
        "accepted": f"Accepted as it is ({first.severity}).",
        "false-positive": "The auditor found this to be false.",
        "confirmed": "Taken from a reader.",
    }.get(first.status, "A reader's proposal, not yet decided." if first.proposal else "Of low confidence.")
    tools = tools_of(findings)
    where = (
        f"This concerns {places(findings)}."
        if (tools and not is_drafted(first)) or (tools[1:] and first.parameter)
        else ""
    )
    own = (f"{label}: {getattr(first, part)}" for part, label in _LABELS.items() if part in first.reworded)
    note = (
        f"Auditor's note: {first.note}" if first.note else "No reason was given." if first.status == "accepted" else ""
    )
    return sentences(of_tools(findings, codes(tools, ALL)).fault, where, state, *own, note)


def _lines(findings: Iterable[Finding]) -> list[str]:
    """One line for the findings of which the same was said."""
    alike = grouped(findings, lambda f: (f.status, story_of(f), f.note, *(getattr(f, part) for part in f.reworded)))
    return list(map(_line, alike))


def dismissed(audit: Audit) -> list[str]:
    """A false alarm of ours is no concern of the owner's, unless the auditor wrote a note on it."""
    return _lines(
        f
        for f in audit.all
        if (f.status == "accepted" and f.is_true) or (f.status in ("accepted", "false-positive") and f.note)
    )


def loose_notes(audit: Audit) -> list[str]:
    """On findings that are neither open nor dismissed."""
    said = (f for f in audit.all if (f.note or f.reworded) and not f.is_open)
    return _lines(f for f in said if f.status in ("open", "confirmed"))


def replacements(audit: Audit) -> dict[str, str]:
    """By the old words, a sentence on each replacement that the owner has yet to make."""
    return {
        old: f"Replace {code(old)} with {code(said.text) if said.text else 'nothing'} in the descriptions of {where}."
        for old, said in audit.decisions.replacements.items()
        if (where := codes(holding(old, audit.surfaces), ALL))
    }


def rewrites(audit: Audit) -> tuple[dict[str, Rewrite], dict[Pair, list[str]]]:
    """By tool; and apart from those, each change that several tools share, with their names."""
    whole = {name: _rewrite(audit, name) for name in audit.decisions.rewrites}
    having = lists_by_key((pair, name) for name, rewrite in whole.items() for pair in rewrite.pairs)
    shared = {pair: names for pair, names in having.items() if len(names) > 1}
    for name, (said, pairs, questions) in whole.items():
        elsewhere = listing(pair[0] for pair in pairs if pair in shared)
        said = f"{said} For {elsewhere}, see Shared Rewrites." if elsewhere else said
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
        does += "" if tokens["exact"] else " (estimated)"
    if changes != event.patch:
        does += ", and drops the unused `$defs`"
    return Rewrite(f"{whose} {does}." if event.patch else "", pairs, event.questions)
