"""What the auditors have said: the events of the review, folded in order of time."""

from collections import defaultdict
from dataclasses import dataclass, field

from auditkit.model.data import Json, Object, as_dict
from auditkit.model.finding import PRINCIPLES, QUALITIES, SEVERITIES, STATUSES, VERDICTS

REVIEW_VERSION = 1
# The keys that each kind of event must have beside the common ones. Other kinds are kept and passed over.
_KINDS = {
    "decide": (), "undo": (), "add": ("message", "severity"), "verdict": ("principle", "verdict"),
    "quality": ("quality",), "text": ("part", "text"), "rewrite": ("before", "after", "tokens"),
}  # fmt: skip
_CHOICES = {
    "severity": SEVERITIES,
    "status": STATUSES,
    "verdict": VERDICTS,
    "quality": QUALITIES,
    "principle": PRINCIPLES,
}
_TEXTS = ("note", "message", "fix", "why", "evidence", "text", "part")


def is_sound(event: Json) -> bool:
    if not all(isinstance(as_dict(event).get(key), str) for key in ("id", "time", "author", "kind")):
        return False
    if event["kind"] not in _KINDS or event.get("version") != REVIEW_VERSION:
        return True
    target = event.get("target")
    shaped = isinstance(target, {"decide": dict, "add": list}.get(event["kind"], str))
    return (
        shaped
        and all(isinstance(part, str) for part in (target.values() if isinstance(target, dict) else target))
        and all(key in event for key in _KINDS[event["kind"]])
        and all(
            isinstance(event[key], str) and event[key] in choices for key, choices in _CHOICES.items() if key in event
        )
        and all(isinstance(event[key], str) for key in _TEXTS if key in event)
        and all(isinstance(event[key], dict) for key in ("before", "after", "tokens") if key in event)
    )


@dataclass
class Judgement:
    """All that auditors have said, without what they undid."""

    events: list[Object] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    decisions: dict[str, dict[str, Object]] = field(default_factory=lambda: defaultdict(dict))  # by id, then evidence
    added: list[Object] = field(default_factory=list)
    verdicts: dict[tuple[str, str], Object] = field(default_factory=dict)
    qualities: dict[str, str] = field(default_factory=dict)
    texts: dict[tuple[str, str], str] = field(default_factory=dict)  # by part, then tool or finding
    rewrites: dict[str, Object] = field(default_factory=dict)

    def take(self, event: Object) -> None:
        self.events.append(event)
        kind, target = event["kind"], event["target"]
        if kind == "decide":
            said = {key: event[key] for key in ("severity", "status", "note", "author", "time") if key in event}
            for finding, evidence in target.items():
                self.decisions[finding][evidence] = self.decisions[finding].pop(evidence, {}) | said
        elif kind == "add":
            self.added.append(event)
        elif kind == "verdict":
            self.verdicts[target, event["principle"]] = event
        elif kind == "quality":
            self.qualities[target] = event["quality"]
        elif kind == "text":
            self.texts[event["part"], target] = event["text"]
        elif kind == "rewrite":
            self.rewrites[target] = event


def fold(events: list[Object], problems: list[str]) -> Judgement:
    known = [event for event in events if event["kind"] in _KINDS and event.get("version") == REVIEW_VERSION]
    if len(known) < len(events):
        problems.append(
            f"{len(events) - len(known)} events of a newer auditkit are kept in the review, but not applied."
        )
    undone = {event["target"] for event in known if event["kind"] == "undo"}
    judgement = Judgement(problems=problems)
    for event in known:
        if event["kind"] != "undo" and event["id"] not in undone:
            judgement.take(event)
    return judgement
