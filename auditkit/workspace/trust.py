"""What a user keeps for themselves, outside any audit: the sources that they trust, and the values left out of them."""

import hashlib
import os
import shlex
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from platformdirs import user_state_path

from auditkit.collect.credentials import is_secret_name
from auditkit.collect.fetching import live_server
from auditkit.collect.files import read_json, write_json
from auditkit.collect.progress import advice, ask, tell
from auditkit.collect.secrets import as_given, shown, storable
from auditkit.model.data import AuditError, Json, Object, as_dict, compact, sorted_json
from auditkit.model.settings import Source
from auditkit.model.text import one_line

_VERSION = 1
_unsaved: dict[Path, Object] = {}  # for a user whose state folder cannot be written
# The secrets that were typed in this process, each with what its variable held then.
_typed: dict[Path, dict[str, tuple[str, str | None]]] = {}


def _file(kind: str, key: Json) -> Path:
    state = Path(os.environ.get("AUDITKIT_STATE") or user_state_path("auditkit", appauthor=False))
    return state / f"{kind}-{hashlib.sha256(sorted_json(key).encode(errors='replace')).hexdigest()}.json"


def _read(path: Path) -> Object:
    with suppress(AuditError):
        return _unsaved.get(path) or as_dict(read_json(path))
    return {}


def _write(path: Path, **entries: Json) -> None:
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
        write_json(path, {"version": _VERSION, **entries})
    except (OSError, AuditError):
        _unsaved[path] = {"version": _VERSION, **entries}
        tell(
            f"{path.parent} cannot be written, so this source is not remembered. Set AUDITKIT_STATE to another folder."
        )


def _identity(safe: Source) -> list[str]:
    """Which server a source leads to, as far as its stored form tells."""
    places = (str(Path(place).resolve()) if place else "" for place in (safe.path, safe.cwd if safe.command else ""))
    return [*safe.argv, safe.url, safe.server, *places]


def is_same(known: Source, given: Source) -> bool:
    """Whether two sources are one way in to one server. What opens it, such as a token, may differ."""
    # Both are stored anew, since a path that has come to exist is stored in another form.
    both = (replace(as_given(source), name=known.name, env={}, headers={}) for source in (known, given))
    theirs, ours = map(storable, both)
    conflicts = (theirs.doubtful.get(name, value) != value for name, value in ours.doubtful.items())
    return _identity(theirs) == _identity(ours) and not any(conflicts)


def _values_file(folder: Path, source: Source) -> Path:
    """By folder and server, so that a value never goes to another server that names the same variable."""
    return _file("values", [str(folder.resolve()), source.name, _identity(source)])


def keep_values(folder: Path, safe: Source) -> None:
    """Hold what was taken out of a source to store it: the secrets in this process, the doubtful values on disk."""
    path = _values_file(folder, safe)
    _typed.setdefault(path, {}).update({name: (value, os.environ.get(name)) for name, value in safe.secrets.items()})
    if safe.doubtful or path.exists():
        _write(path, values=safe.doubtful)


def with_values(folder: Path, stored: Source) -> Source:
    path = _values_file(folder, stored)
    secrets = {name: value for name, (value, then) in _typed.get(path, {}).items() if os.environ.get(name) == then}
    return replace(stored, secrets=secrets, doubtful=as_dict(_read(path).get("values")))


def _essence(source: Source) -> Object:
    what = {"command": shlex.join(source.argv), "cwd": source.command and os.path.realpath(source.cwd)}
    return what | {"url": source.url, "env": source.env, "headers": source.headers, "oauth": source.oauth}


@dataclass
class Approval:
    """Of all that a stored source runs, reaches and sends. A change to any of that needs a new one."""

    source: Source
    arguments: Object | None = None  # of a stored probe that names a variable

    @property
    def record(self) -> Path:
        what = _essence(self.source)
        for key in ("env", "headers"):  # a token in a config may be renewed
            what[key] = {name: v if "${" in v or not is_secret_name(name) else "" for name, v in what[key].items()}
        return _file("trusted", [what, self.arguments])

    def give(self) -> None:
        _write(self.record)

    def __str__(self) -> str:
        what = _essence(shown(self.source)) | {"arguments": self.arguments}
        lines = (
            f"{key} = {value if isinstance(value, str) else compact(value)}" for key, value in what.items() if value
        )
        return "\n  ".join(map(one_line, [f"{self.source.name}:", *lines]))


class UntrustedError(AuditError):
    def __init__(self, message: str, approvals: list[Approval]) -> None:
        super().__init__(message)
        self.approvals = approvals


def open_approvals(sources: Iterable[Source], arguments: Iterable[Object] = ()) -> list[Approval]:
    """Those that this user has not given. A saved list is only read, and the demo is our own code."""
    live = list(filter(None, map(live_server, sources)))
    needed = [Approval(source) for source in live if not source.is_demo]
    needed += [Approval(source, sent) for sent in arguments for source in live]
    return [approval for approval in needed if not _read(approval.record)]


def require(sources: Iterable[Source], config: Path, trust: bool, arguments: Iterable[Object] = ()) -> None:
    """Go on only if this user has given or approved each of these, or does so now."""
    if not (open_ones := open_approvals(sources, arguments)):
        return
    question = "\n".join(
        [
            f"{config} names what you have not given or approved. "
            "It would run with your rights, and get each ${VARIABLE} of yours that it names.",
            *map(str, open_ones),
        ]
    )
    answer = "yes" if trust else ask(f"{question}\nDo you trust it? [y/N]")
    if answer is None:
        how = advice("If you trust it, pass --trust or `trust=True`, once.", "If you trust it, press “Trust”.")
        raise UntrustedError(f"{question}\nNothing was run. {how}", open_ones)
    if answer not in ("y", "yes"):
        raise AuditError("Nothing was run.")
    for one in open_ones:
        one.give()
