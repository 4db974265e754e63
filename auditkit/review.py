"""The auditor's decisions: an append-only log, one file an auditor, folded in order of time."""

import getpass
import json
import os
import tempfile
import uuid
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

from auditkit.files import decode, slug
from auditkit.model.data import AuditError, Json, Object, as_dict, digest
from auditkit.model.finding import PRINCIPLES, QUALITIES, SEVERITIES, STATUSES, VERDICTS

REVIEW_VERSION = 1
_TIME = "%Y-%m-%dT%H:%M:%S.%fZ"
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


def current_auditor() -> str:
    with suppress(OSError, KeyError):
        return os.environ.get("AUDITKIT_AUDITOR") or getpass.getuser()
    return "auditor"


def _is_sound(event: Json) -> bool:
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


class Review:
    def __init__(self, folder: Path, author: str = "") -> None:
        self.folder, self.author = folder, author or current_auditor()

    def _files(self) -> list[Path]:
        return sorted(self.folder.glob("*.jsonl"))

    def _read(self) -> tuple[list[Object], list[str]]:
        events, problems = {}, []
        for path in self._files():
            try:
                text = decode(path.read_bytes(), ansi=False)
            except OSError as error:
                raise AuditError(f"Cannot read the decisions in {path}: {error.strerror}.") from None
            for number, line in enumerate(text.split("\n"), 1):
                event = None
                with suppress(ValueError, RecursionError):
                    event = json.loads(line)
                if event and _is_sound(event):
                    events[event["id"]] = event
                elif line.strip():
                    problems.append(f"review/{path.name}, line {number}, is damaged and was passed over.")
        return sorted(events.values(), key=lambda event: (event["time"], event["id"])), problems

    def judgement(self) -> Judgement:
        events, problems = self._read()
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

    def append(self, kind: str, target: Json, **details: Json) -> Object:
        """Put one event on disk, or raise."""
        from filelock import FileLock

        path = self.folder / f"{slug(self.author)}.jsonl"
        moment = datetime.now(UTC)
        for seen in self._read()[0][-1:]:  # a decision comes after those that its author saw, whatever the clock says
            with suppress(ValueError, OverflowError):
                moment = max(
                    moment, datetime.strptime(seen["time"], _TIME).replace(tzinfo=UTC) + timedelta(microseconds=1)
                )
        event = {
            "version": REVIEW_VERSION,
            "id": uuid.uuid4().hex[:12],
            "time": moment.strftime(_TIME),
            "author": self.author,
            "kind": kind,
            "target": target,
            **details,
        }
        if not _is_sound(event):
            raise AuditError("The decision was not saved: one of its values has the wrong type.")
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with (
                FileLock(Path(tempfile.gettempdir(), f"auditkit-{digest(str(path.resolve()))}.lock"), timeout=10),
                path.open("a+b") as log,
            ):
                log.seek(0)
                held = log.read()
                if b"\0" in held[:4]:
                    raise OSError(0, "it was saved as UTF-16; save it as UTF-8")
                # After a torn line, start a new one, so that the damage stays on that line.
                start = b"" if held[-1:] in (b"", b"\n") else b"\n"
                log.write(start + json.dumps(event, ensure_ascii=False).encode(errors="replace") + b"\n")
                log.flush()
                os.fsync(log.fileno())
        except OSError as error:
            raise AuditError(f"The decision was not saved to {path}: {error.strerror or error}.") from None
        return event

    def undo(self) -> Object:
        """Take back this auditor's last word that still stands."""
        mine = [event for event in self.judgement().events if event["author"] == self.author]
        if not mine:
            raise AuditError("There is nothing to undo.")
        self.append("undo", mine[-1]["id"])
        return mine[-1]
