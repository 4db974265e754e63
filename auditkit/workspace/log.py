"""The review on disk: an append-only log, one file an auditor."""

import getpass
import json
import os
import tempfile
import uuid
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from auditkit.collect.files import slug
from auditkit.model.data import AuditError, Json, Object, digest
from auditkit.review.events import REVIEW_VERSION, Review, is_sound, standing

_TIME = "%Y-%m-%dT%H:%M:%S.%fZ"


def current_auditor() -> str:
    with suppress(OSError, KeyError):
        return os.environ.get("AUDITKIT_AUDITOR") or getpass.getuser()
    return "auditor"


class Log:
    def __init__(self, folder: Path, author: str = "") -> None:
        self.folder, self.author = folder, author or current_auditor()
        self.written: list[Object] = []

    def _files(self) -> list[Path]:
        return sorted(self.folder.glob("*.jsonl"))

    def _read(self) -> tuple[list[Object], list[str]]:
        events, problems = {}, []
        for path in self._files():
            try:
                text = path.read_text(encoding="utf-8-sig", errors="replace")
            except OSError as error:
                raise AuditError(f"Cannot read the decisions in {path}: {error.strerror}.") from None
            for number, line in enumerate(text.split("\n"), 1):
                event = None
                with suppress(ValueError, RecursionError):
                    event = json.loads(line)
                if event and is_sound(event):
                    events[event["id"]] = event
                elif line.strip():
                    problems.append(f"review/{path.name}, line {number}, is damaged and was skipped.")
        return sorted(events.values(), key=lambda event: (event["time"], event["id"])), problems

    def review(self) -> Review:
        return standing(*self._read())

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
        if not is_sound(event):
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
        self.written.append(event)
        return event

    def undo(self) -> Object:
        """Take back this auditor's last statement."""
        mine = [event for event in self.review().events if event["author"] == self.author]
        if not mine:
            raise AuditError("There is nothing to undo.")
        self.append("undo", mine[-1]["id"])
        return mine[-1]
