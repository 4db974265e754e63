"""Principle 17, and what else a user must know before a call."""

import re

from auditkit.analysis.effects import Effect, effect
from auditkit.analysis.parameters import lower, spoken
from auditkit.analysis.words import lower_description, lower_prose, name_words, unreadable
from auditkit.model.data import sorted_json
from auditkit.model.surface import Surface
from auditkit.model.text import code, quote
from auditkit.model.tool import Tool
from auditkit.rules.base import Fault, Faults, rule

# A reader with one of these in its prose may have a reason to be marked as writing.
_MAY_WRITE = re.compile(
    r"\b(?:credits?|billed|sav\w+|creat\w+|stores?|writes?|records|artifacts?|jobs?|persist\w*|mark\w*|once|uploads?|deposit\w*|retain\w*)\b"
)
_SESSION_ONLY = re.compile(r"\bfor (?:this|the current) (?:session|connection|conversation)\b")
_ANSWERS = frozenset("plan summary preview url query prompt".split())  # made for the caller, and not stored
_TAKES_OUT = re.compile(r"(?i)^removes? [^.]{1,60} from |^action: remove$")  # the thing itself stays
_KEEPS_THE_OLD = frozenset({"move", "merge", "assign", "restore"})
_SENDS = frozenset("send pay charge transfer refund order purchase book".split())
_MONEY = frozenset("payment order charge invoice refund".split())
_CHARGED = re.compile(
    r"\b(?:costs?|consumes?|uses?|spends?) (?:\S+ ){0,3}credits?\b|\b(?:is|are|be) (?:billed|charged)\b"
)


@rule("P2", theme="trust", principle="side-effect-annotations")
def no_annotations(tool: Tool, surface: Surface) -> Faults:
    """No annotation says whether the tool writes.

    Clients take an unmarked tool to be destructive, so users approve every read by hand and soon approve everything.

    Need: Set `readOnlyHint` on each tool, and `destructiveHint` on each one that writes.
    Done: Each tool says whether it writes.
    Bad: {"annotations": {"title": "Book"}}
    Good: {"annotations": {"readOnlyHint": true}}
    """
    if not any(isinstance(tool.annotations.get(hint), bool) for hint in ("readOnlyHint", "destructiveHint")):
        does, fix = effect(tool), ""
        if does.only_reads:
            fix = "Set `readOnlyHint: true`."
        elif does.actions & {"deletes", "changes"}:
            fix = "Set `readOnlyHint: false` and `destructiveHint: true`."
        elif does.writes:
            fix = "Set `readOnlyHint: false`, and `destructiveHint: false` if it never overwrites."
        yield Fault("No annotation says whether the tool writes.", fix, "/annotations", sorted_json(tool.annotations))


def _gravest_deed(does: Effect) -> tuple[str, str]:
    """The worst thing that a tool does, and the words that show it."""
    if "deletes" in does.actions:
        return "deletes", does.evidence if does.action == "deletes" else does.also["deletes"]
    for action in ("changes", "creates"):
        if action in does.actions:
            evidence = does.evidence if does.action == action else does.also[action]
            overwrites = re.search(r"(?i)(?<!than )(?<!not )(?<!never )(?<!without )overwrit", evidence)
            return "overwrites" if overwrites else "changes things", evidence
    return ("writes a file", does.file_evidence) if does.file_evidence else ("changes things", does.evidence)


@rule("P1", theme="trust", principle="side-effect-annotations")
def wrong_annotation(tool: Tool, surface: Surface) -> Faults:
    """Annotations that disagree with what the tool does.

    Clients run a read-only tool without asking, and warn less about one that is marked not destructive.

    Need: Make the hints match the behaviour. Writing a local file is a write, and an overwrite is destructive.
    Done: No tool that writes is marked read-only, and none that deletes or overwrites is marked not destructive.
    Bad: {"name": "delete_book", "annotations": {"readOnlyHint": true}}
    Good: {"name": "delete_book", "annotations": {"readOnlyHint": false, "destructiveHint": true}}
    """
    does = effect(tool)
    read_only, destructive = (tool.annotations.get(hint) for hint in ("readOnlyHint", "destructiveHint"))
    if does.only_reads:
        marked_as_writing = read_only is False or (read_only is None and isinstance(destructive, bool))
        if marked_as_writing and not _MAY_WRITE.search(lower_prose(tool)):
            message = "By its name and description the tool only reads, but it is marked as writing."
            fix = "Set `readOnlyHint: true`, or say in the description what it changes."
            yield Fault(message, fix, "/annotations/readOnlyHint", does.evidence, severity="P2", confidence="medium")
    if not does.writes:
        if read_only is True and destructive is True:
            message = "The tool is marked both read-only and destructive."
            yield Fault(
                message, "Correct one of the two hints.", "/annotations/readOnlyHint", sorted_json(tool.annotations)
            )
        return
    deed, evidence = _gravest_deed(does)
    shown = f"its name is {code(tool.name)}" if evidence == tool.name else f"it says {quote(evidence)}"
    destroys = deed in ("deletes", "overwrites")
    replaces = does.action == "changes" and does.verb not in _KEEPS_THE_OLD and not _SESSION_ONLY.search(evidence)
    if deed == "deletes" and does.verb in ("kill", "terminate"):
        deed = "ends what is running"
    if read_only is True:
        if does.actions == {"creates"} and not does.file_evidence and name_words(tool.name)[-1] in _ANSWERS:
            return
        fix = f"Set `readOnlyHint: false`{' and `destructiveHint: true`' if destroys else ''}."
        message = f"The tool is marked read-only, but it {deed}: {shown}."
        yield Fault(message, fix, "/annotations/readOnlyHint", evidence, severity="P0" if destroys else "P1")
    elif destructive is False and (destroys or replaces):
        message = (
            f"The tool is marked not destructive, but it {deed if destroys else 'replaces stored values'}: {shown}."
        )
        fix = "Set `destructiveHint: true`; the protocol keeps `false` for tools that only add."
        grave = deed in ("deletes", "overwrites") and not _TAKES_OUT.search(evidence)
        yield Fault(message, fix, "/annotations/destructiveHint", evidence, severity="P1" if grave else "P2")


@rule("P2", theme="trust", confidence="medium")
def unstated_side_effect(tool: Tool, surface: Surface) -> Faults:
    """Side effects and costs that the description leaves out.

    A model chooses by the description, and cannot warn the user of a file or a charge that only a parameter mentions.

    Need: Say in the description what the call writes or costs.
    Done: Each description names the files that the tool writes and the charges that it incurs.
    Bad: {"description": "Shows a cover.", "parameters": {"out": {"description": "File name to save the cover to."}}}
    Good: {"description": "Shows or saves a cover.", "parameters": {"out": {"description": "File name to save it to."}}}
    """
    does, said = effect(tool), lower_description(tool)
    if unreadable(tool) or not said.isascii():
        return
    marked_read_only = tool.annotations.get("readOnlyHint") is True  # then the wrong mark is the finding
    unsaid = does.file_evidence and not re.search(r"sav|writ|file|download|export|stor|disk|output|path", said)
    if unsaid and does.action != "creates" and not marked_read_only:
        message = (
            "The description does not say that the tool can write a file; only a parameter does: "
            f"{quote(does.file_evidence, 90)}."
        )
        yield Fault(
            message, "Say in the description that it can write a file.", "/description", does.file_evidence, "file"
        )
    costs = any(word in lower_prose(tool) for word in ("credit", "billed", "charged"))
    if costs and not re.search(r"credit|cost|bill|charg|paid|pric|free", said):
        for parameter in [p for p in tool.parameters if _CHARGED.search(lower(p))][:1]:
            message = f"The description does not say that a call costs money; only {code(parameter.name)} does."
            yield Fault(message, "State the cost in the description.", "/description", parameter.prose, "cost")


@rule("P2", theme="trust", confidence="medium")
def retry_duplicates(tool: Tool, surface: Surface) -> Faults:
    """Sends and payments that a retry would repeat.

    Models and clients retry after a timeout. Without a key, the second call sends or charges again.

    Need: Take an idempotency key, or say how to check whether the first call went through.
    Done: Each tool that sends, pays or is meant to be retried takes an idempotency key.
    Bad: {"name": "send_reminder", "parameters": {"to": {}}}
    Good: {"name": "send_reminder", "parameters": {"to": {}, "idempotency_key": {}}}
    """
    does, parts = effect(tool), name_words(tool.name)
    if does.action == "reads" or True in (tool.annotations.get("readOnlyHint"), tool.annotations.get("idempotentHint")):
        return
    sends = does.verb in _SENDS and {"key", "keys", "input"}.isdisjoint(parts)
    repeatable = does.action == "creates" and (
        _MONEY.intersection(parts[-1:]) or re.search(r"\b(?:retry|retried|try again)\b", lower_description(tool))
    )
    if not (sends or repeatable) or re.search("idempoten|duplicate|twice", lower_prose(tool)):
        return
    if not any(re.search(r"idempoten|dedup|request id|client token|nonce", spoken(field)) for field in tool.fields):
        message = "A retry after a timeout would do this twice: there is no idempotency key."
        yield Fault(message, "Add an optional `idempotency_key`.", "/inputSchema", tool.name)
