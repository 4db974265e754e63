"""From what a user types to a source, and from a source to a snapshot."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from auditkit.analysis.tokens import with_tokens
from auditkit.collect.configs import config_servers, server_source
from auditkit.collect.files import locate, now, project_root, read_text, read_toml
from auditkit.collect.lists import documents, read_list
from auditkit.collect.progress import progress_line
from auditkit.collect.secrets import origin, storable
from auditkit.model.data import AuditError, Json, Object, digest, one_of, several
from auditkit.model.settings import Source
from auditkit.model.surface import Snapshot
from auditkit.model.text import counted

SourceLike = Source | str | Path
_LAUNCHERS = re.compile(r"(?i)(npx|uvx?|bunx?|deno|node|pipx|python[\d.]*|\$\{python\}|docker|run|dlx|pnpm)(\.\w+)?")


def split_name(text: str) -> tuple[str, str]:
    """`NAME=REST`, where the name is optional."""
    named = re.fullmatch(r"(\w[\w.@-]*)=(.+)", text, re.S)
    return (named[1], named[2]) if named else ("", text)


def _default_name(source: Source) -> str:
    if source.path:
        return source.server or Path(source.path).stem
    if not source.command:
        return urlsplit(source.url.replace("[", "").replace("]", "")).hostname or "http"
    words = [Path(part).name for part in storable(source).argv if part[:1] != "-" and not re.match(r"\w+=[^=]", part)]
    program = next((word for word in words if not _LAUNCHERS.fullmatch(word)), "stdio")
    return re.sub(r"(?<=.)(@|==).*|\.(py|m?js|ts|exe)$", "", program)[:40] or "stdio"


def as_source(given: SourceLike) -> Source:
    """A source with its paths made absolute. Text is a file or an address: a command must be asked for by name."""
    if isinstance(given, Source):
        source = given
    elif not isinstance(given, str | Path):
        raise AuditError(f"A source is a path, an address or a Source, not a {type(given).__name__}.")
    else:
        name, rest = ("", str(given)) if isinstance(given, Path) else split_name(given)
        source = Source(url=rest, name=name) if re.match(r"https?://", rest) else Source(path=rest, name=name)
    if source.path:
        return replace(source, path=locate(source.path))
    return replace(source, cwd=str(locate(source.cwd))) if source.command and "${" not in source.cwd else source


def as_sources(given: object) -> list[Source]:
    return [as_source(source) for part in several(given) for source in several(part)]


def _values(path: Path) -> list[Json]:
    return [read_toml(path)] if path.suffix == ".toml" else documents(read_text(path), path)


def list_servers(config: str | Path) -> dict[str, str]:
    """The servers in a client's config, each with its command or address. Nothing is started."""
    path = locate(config)
    listed = {}
    for name, entry in (config_servers(_values(path)[0]) or {}).items():
        try:
            listed[name] = origin(_from_config(name, entry | {"envFile": None}, path))
        except AuditError as error:
            listed[name] = str(error)
    return listed


def _from_config(name: str, entry: Object, path: Path) -> Source:
    return server_source(name, entry, path, gemini="gemini" in f"{path.parent.name}/{path.name}".lower())


def pick_servers(sources: Iterable[Source], servers: Sequence[str]) -> list[Source]:
    """Give each picked server of a config a source of its own, and each source a name of its own."""
    picked: list[Source] = []
    for source in sources:
        listed = list_servers(source.path) if servers and source.path and not source.server else {}
        if listed:
            names = [one_of(f"server in {source.path}:", server, listed) for server in several(servers)]
            picked += [replace(source, server=name, name=source.name * (len(names) == 1)) for name in names]
        else:
            picked.append(source)
    if servers and not any(source.server for source in picked):
        raise AuditError("A server can be picked only from a client's config, and none was given.")
    # A name that two would share is told apart by its source, not by its place in the list.
    wanted = Counter(source.name or _default_name(source) for source in picked)
    named = [source if source.name else replace(source, name=_own_name(source, wanted)) for source in picked]
    if twice := [name for name, times in Counter(source.name for source in named).items() if times > 1]:
        raise AuditError(f"Two sources are named {twice[0]!r}. Give each its own NAME=.")
    return named


def _own_name(source: Source, wanted: Counter[str]) -> str:
    name = _default_name(source)
    return name if wanted[name] == 1 else f"{name}-{digest(f'{source.path}{origin(source)}')[:4]}"


def resolve(source: Source) -> Source | Snapshot:
    """The live server that a source stands for, or the list that its file holds."""
    if not source.path:
        return source
    path = Path(source.path)
    if " " in path.name and not os.path.lexists(path):
        raise AuditError(f"There is no file {path}. To run a command, give it with --stdio, or as Source(command).")
    values = _values(path)
    entries = config_servers(values[0])
    if entries is None:
        snapshot = read_list(values, path)
        return replace(snapshot, surface=source.name, origin=snapshot.origin or path.name)
    if not source.server:
        raise AuditError(f"{path} is a client's config. Pick from it with --server: {', '.join(entries) or '(empty)'}.")
    live = _from_config(source.name, entries[one_of(f"server in {path}:", source.server, entries)], path)
    return replace(
        live,
        headers=live.headers | source.headers,
        env=live.env | source.env,
        oauth=source.oauth,
        timeout=source.timeout or live.timeout,
        cwd=live.cwd if "${" in live.cwd else str((path.parent if live.cwd else project_root()) / live.cwd),
    )


def collect(source: Source, progress: Callable[[str], None]) -> Snapshot:
    found = resolve(source)
    if isinstance(found, Source):
        from auditkit.collect.live import pull_live  # the SDK takes a second to import

        progress("connecting")
        found = replace(pull_live(found, progress), origin=origin(found))
    return replace(found, captured_at=found.captured_at or now())


def fetch(source: Source, quiet: bool = False) -> Snapshot | AuditError:
    """A source's snapshot with its tokens counted, or why there is none."""
    progress = (lambda state: None) if quiet else progress_line(source.name)
    try:
        snapshot = with_tokens(collect(source, progress))
    except AuditError as error:
        progress("failed.")
        return error
    progress(f"{counted(len(snapshot.tools), 'tool')}{', cut short' if snapshot.cut_short else ''}.")
    return snapshot


def require_one(errors: dict[str, str], sources: int) -> None:
    if errors and len(errors) == sources:
        raise AuditError(" ".join(f"{name}: {error}" for name, error in errors.items()))
