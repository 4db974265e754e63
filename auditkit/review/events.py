"""The events of the review: their form, and which of them stand."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from auditkit.model.data import Json, Object, as_dict
from auditkit.model.finding import PRINCIPLES, QUALITIES, SEVERITIES, STATUSES, VERDICTS
from auditkit.model.proposal import Answer
from auditkit.review.fingerprints import Sight

REVIEW_VERSION = 1
# The keys that each kind of event must have beside the common ones. Other kinds are kept and passed over.
_KINDS = {
    "decide": (), "undo": (), "add": ("message", "severity"), "verdict": ("principle", "verdict"),
    "quality": ("quality",), "text": ("part", "text"), "rewrite": ("tokens",),
    "effect": ("effect",), "edit": (), "withdraw": (),
}  # fmt: skip
_CHOICES = {
    "severity": SEVERITIES,
    "status": STATUSES,
    "verdict": VERDICTS,
    "quality": QUALITIES,
    "principle": PRINCIPLES,
}
_TEXTS = ("note", "message", "fix", "why", "evidence", "text", "part")


def _holds_texts(value: Json, kind: type) -> bool:
    members = value.values() if isinstance(value, dict) else value
    return isinstance(value, kind) and all(isinstance(member, str) for member in members)


def _holds_edit(event: Object) -> bool:
    if isinstance(patch := event.get("patch"), list):
        return all(_holds_texts([as_dict(step).get("op"), as_dict(step).get("path")], list) for step in patch)
    return "patch" not in event and _has_words(event.get("before")) and _has_words(event.get("after"))


def _has_words(value: Json) -> bool:
    return isinstance(as_dict(value).get("description"), str) and _holds_texts(value.get("parameters"), dict)


def is_sound(event: Json) -> bool:
    if not all(isinstance(as_dict(event).get(key), str) for key in ("id", "time", "author", "kind")):
        return False
    if event["kind"] not in _KINDS or event.get("version") != REVIEW_VERSION:
        return True
    saw = event.get("saw", {})
    return (
        _holds_texts(event.get("target"), {"decide": dict, "add": list}.get(event["kind"], str))
        and all(key in event for key in _KINDS[event["kind"]])
        and all(
            isinstance(event[key], str) and event[key] in choices for key, choices in _CHOICES.items() if key in event
        )
        and all(isinstance(event[key], str) for key in _TEXTS if key in event)
        and (event["kind"] != "rewrite" or _holds_edit(event))
        and _holds_texts(event.get("tools", []), list)
        and isinstance(saw, dict)
        and all(_holds_texts(digests, dict) for digests in saw.values())
    )


@dataclass
class Review:
    """All that a folder holds of what auditors and readers have said."""

    events: list[Object] = field(default_factory=list)  # in order of time, without those that were undone
    problems: list[str] = field(default_factory=list)
    answers: Sequence[Answer] = ()
    past: Callable[[str], Sight] | None = None  # what there was to see at a time


def standing(events: list[Object], problems: list[str]) -> Review:
    known = [event for event in events if event["kind"] in _KINDS and event.get("version") == REVIEW_VERSION]
    if len(known) < len(events):
        problems.append(
            f"{len(events) - len(known)} events of a newer auditkit are kept in the review, but not applied."
        )
    undone = {event["target"] for event in known if event["kind"] == "undo"}
    return Review([event for event in known if event["kind"] != "undo" and event["id"] not in undone], problems)
