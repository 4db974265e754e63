"""From a source to its snapshot: by reading a saved list, or by asking the live server that it stands for."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple, Self

from auditkit.analysis.tokens import with_tokens
from auditkit.collect.configs import config_servers, server_source
from auditkit.collect.files import folder_name, free_name, now, parse_toml, parse_yaml, read_text
from auditkit.collect.harmless import WRAPPERS
from auditkit.collect.lists import documents, read_folder, read_list
from auditkit.collect.progress import advice, option, progress_line
from auditkit.collect.secrets import origin
from auditkit.model.data import AuditError, as_dict, as_text, one_of
from auditkit.model.settings import Source
from auditkit.model.surface import Snapshot
from auditkit.model.text import counted


class SourceFile:
    """A saved list or a client's config, on disk or uploaded."""

    def __init__(self, path: Path, text: str) -> None:
        self.path, self.text = path, text
        parse = {".toml": parse_toml, ".yaml": parse_yaml, ".yml": parse_yaml}.get(path.suffix.lower())
        self._values = [parse(text, path)] if parse else documents(text, path)
        entries, top = config_servers(self._values[0]), as_dict(self._values[0])
        if entries is None and parse is parse_yaml:
            mend = "Give a client's config, or a tool list as JSON."
            raise AuditError(f"{path} names no server under `mcpServers`. {mend}")
        self._entries = entries or {}
        # A bundle's manifest may list tools, and also say how to start them.
        self.lists_tools = entries is None or bool(top.get("tools") and "server" in top)

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(path, read_text(path))

    def servers(self) -> dict[str, str]:
        """Each server that it can start, with its command or address."""
        listed = {}
        for name, entry in self._entries.items():
            try:
                how = origin(server_source(name, entry | {"envFile": None}, self.path))
                listed[name] = f"{how}  ({note})" if (note := entry.get("note")) else how
            except AuditError as error:
                listed[name] = str(error)
        return listed

    def stands_for(self, source: Source) -> Source | Snapshot:
        if self.lists_tools and not (source.server and self._entries):
            return read_list(self._values, self.path)
        if not source.server:
            how, names = advice(f"with {option('--server')}", "under “Server”"), ", ".join(self._entries)
            raise AuditError(f"{self.path} is a client's config. Pick from it {how}: {names or '(empty)'}.")
        entry = self._entries[one_of(f"server in {self.path}:", source.server, self._entries)]
        live = server_source(source.name, entry, self.path)
        added = ("headers", "env", "oauth", "secrets", "doubtful")
        merged = {key: getattr(live, key) | getattr(source, key) for key in added}
        return replace(live, **merged, timeout=source.timeout or live.timeout)


def _with_assignments(source: Source) -> Source:
    """`KEY=value program`, as a shell reads it."""
    assigned = list(takewhile(re.compile(r"[A-Za-z_]\w*=").match, source.argv))
    if source.command and len(assigned) == len(source.argv):
        raise AuditError("The command names no program. Add the one that starts the server.")
    env = {key: value for key, _, value in (part.partition("=") for part in assigned)}
    return replace(source, command=source.argv[len(assigned) :], env=source.env | env) if assigned else source


def resolve(source: Source) -> Source | Snapshot:
    """The live server that a source stands for, or the list that its file holds."""
    if not source.path:
        return _with_assignments(source)
    path = Path(source.path)
    if " " in path.name and not os.path.lexists(path):
        hint = advice(f"To run a command, give it with {option('--stdio')}.", "Check the path.")
        raise AuditError(f"There is no file {path}. {hint}")
    return read_folder(path) if path.is_dir() else SourceFile.read(path).stands_for(source)


def live_server(source: Source) -> Source | None:
    """What a source would start or reach. None for a saved list, and for a fault that a pull will name."""
    with suppress(AuditError):
        if (source.server or not source.path) and isinstance(live := resolve(source), Source):
            return live
    return None


class Pull(NamedTuple):
    """What a source gave. With an `error`, the snapshot is empty."""

    source: Source
    snapshot: Snapshot
    error: str = ""

    def renamed(self, name: str) -> "Pull":
        """Under another name, which the variables in its origin bear too."""
        source, snapshot = replace(self.source, name=name), replace(self.snapshot, surface=name)
        if not (self.error or source.path):
            snapshot.origin = origin(_with_assignments(source))
        return Pull(source, snapshot, self.error)


def fetch(source: Source, quiet: bool = False, upload: SourceFile | None = None) -> Pull:
    """Pull a source, and count its tokens. An `upload` stands in for the file at its path."""
    progress = (lambda state: None) if quiet else progress_line(source.name)
    try:
        found = upload.stands_for(source) if upload else resolve(source)
        if isinstance(found, Source):
            from auditkit.collect.live import pull_live  # the SDK takes a second to import

            progress("connecting")
            found = replace(pull_live(found, progress), origin=origin(found))
    except AuditError as error:
        progress("failed.")
        return Pull(source, Snapshot(source.name), str(error))
    found.surface, found.captured_at = source.name, found.captured_at or now()
    found.origin = found.origin or Path(source.path).name
    progress(f"{counted(len(found.tools), 'tool')}{', cut short' if found.cut_short else ''}.")
    return Pull(source, with_tokens(found))


def is_wrapped(source: Source) -> bool:
    """Whether it has no name, and its command does not show one: `sudo -u ann …`, `docker exec …`."""
    with suppress(AuditError):
        return source.unnamed and not WRAPPERS.isdisjoint(Path(word).name for word in source.argv[:3])
    return False


def fetch_all(sources: Sequence[Source], quiet: bool = False) -> list[Pull]:
    """Pull each source. One that is started through a wrapper takes the name that its server gives."""
    pulls = [fetch(source, quiet) for source in sources]
    for position, pull in enumerate(pulls):
        if is_wrapped(pull.source) and (own := as_text(pull.snapshot.server_info.get("name"))):
            taken = {other.source.name for other in pulls if other is not pull}
            pulls[position] = pull.renamed(free_name(folder_name(own), taken))
    return pulls


def require_one(errors: dict[str, str]) -> None:
    """Raise if every surface has an error."""
    if errors and all(errors.values()):
        raise AuditError(" ".join(f"{name}: {error}" for name, error in errors.items()))
