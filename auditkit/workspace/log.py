"""The review on disk: an append-only log, one file an auditor."""

import getpass
import json
import os
import tempfile
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import asdict, replace
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

from auditkit.collect.files import slug
from auditkit.model.data import AuditError, Object, as_dict, digest
from auditkit.review.decisions import Review
from auditkit.review.events import KINDS, Event, Undo, standing
from auditkit.workspace.folder import Folder

REVIEW_VERSION = 1
STEP = ContextVar("STEP", default="")  # a view of the workbench names its own steps, so that it can undo only those
_TIME = "%Y-%m-%dT%H:%M:%S.%fZ"
_NOT_STORED = ("first_names", "reader", "questions")


def current_auditor() -> str:
    with suppress(OSError, KeyError):
        return os.environ.get("AUDITKIT_AUDITOR") or getpass.getuser()
    return "auditor"


def _new_id() -> str:
    return uuid.uuid4().hex[:12]


@cache
def _validator(kind: str) -> Callable[[Object], Event]:
    from pydantic import TypeAdapter  # slow to load, and a new audit has no events

    return TypeAdapter(KINDS[kind]).validate_python


def _parse(line: str) -> Event | None:
    """None for an event of a newer release. Raises ValueError or AuditError if it is damaged."""
    stored = as_dict(json.loads(line))
    if not all(isinstance(stored.get(key), str) for key in ("id", "time", "author", "kind")):
        raise ValueError(line)
    if stored["kind"] not in KINDS or stored.get("version") != REVIEW_VERSION:
        return None
    return _validator(stored["kind"])({"step": stored["id"]} | stored)


def _line(event: Event) -> bytes:
    given = {key: value for key, value in asdict(event).items() if value is not None and key not in _NOT_STORED}
    stored = {"version": REVIEW_VERSION, "kind": event.kind} | given
    return json.dumps(stored, ensure_ascii=False).encode(errors="replace") + b"\n"


class Log:
    def __init__(self, folder: Path, author: str = "") -> None:
        self.folder, self.author = folder, author or current_auditor()

    def _read(self) -> tuple[list[Event], list[str]]:
        events, problems, newer = {}, [], 0
        for path in sorted(self.folder.glob("*.jsonl")):
            try:
                text = path.read_text(encoding="utf-8-sig", errors="replace")
            except OSError as error:
                raise AuditError(f"Cannot read the decisions in {path}: {error.strerror}.") from None
            for number, line in enumerate(text.split("\n"), 1):
                try:
                    if event := _parse(line):
                        events[event.id] = event
                    else:
                        newer += 1
                except (ValueError, AuditError, RecursionError):
                    if line.strip():
                        problems.append(f"review/{path.name}, line {number}, is damaged and was skipped.")
        if newer:
            problems.append(f"{newer} events of a newer auditkit are kept in the review, but not applied.")
        return sorted(events.values(), key=lambda event: (event.time, event.id)), problems

    def review(self) -> Review:
        events, problems = self._read()
        return Review([event for event in standing(events) if not isinstance(event, Undo)], problems)

    def _next_time(self) -> str:
        """An event comes after those that its author saw, whatever the clock says."""
        moment = datetime.now(UTC)
        for last in self._read()[0][-1:]:
            with suppress(ValueError, OverflowError):
                moment = max(moment, datetime.fromisoformat(last.time).astimezone(UTC) + timedelta(microseconds=1))
        return moment.strftime(_TIME)

    def append(self, events: Sequence[Event]) -> None:
        """Put the events of one step on disk, or raise."""
        from filelock import FileLock

        path = Folder(self.folder.parent).own(self.folder / f"{slug(self.author)}.jsonl")
        time, step = self._next_time(), STEP.get() or _new_id()
        try:
            lines = [_line(replace(event, id=_new_id(), time=time, author=self.author, step=step)) for event in events]
            for line in lines:
                _parse(line.decode())
        except (ValueError, TypeError):
            raise AuditError("The decision was not saved: one of its values has the wrong type.") from None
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
                log.write(start + b"".join(lines))
                log.flush()
                os.fsync(log.fileno())
        except OSError as error:
            raise AuditError(f"The decision was not saved to {path}: {error.strerror or error}.") from None

    def last_step(self, view: str = "") -> str:
        """What an undo takes back: the last step of this auditor that stands, or the last of one view."""
        mine = (event for event in self.review().events if event.author == self.author and event.step.startswith(view))
        return ["", *(event.step for event in mine)][-1]

    def last_undo(self, view: str) -> Undo | None:
        """What a redo takes back: a view's last undo that stands, if the view has said nothing since."""
        events = self._read()[0]
        said = {
            event.step: event.time for event in events if event.step.startswith(view) and not isinstance(event, Undo)
        }
        since = max(said.values(), default="")
        undos = [e for e in standing(events) if isinstance(e, Undo) and e.target in said and e.time > since]
        return undos[-1] if undos else None
