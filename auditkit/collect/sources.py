"""From what a user types to a source, and from a source to a snapshot."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from auditkit.collect.configs import config_servers, server_source
from auditkit.collect.lists import documents, read_list
from auditkit.collect.secrets import origin
from auditkit.files import locate, now, project_root, read_text, read_toml
from auditkit.model.data import AuditError, Json, Object, one_of
from auditkit.model.settings import Source
from auditkit.model.surface import Snapshot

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
    words = [Path(part).name for part in source.argv if part[:1] != "-"]
    program = next((word for word in words if not _LAUNCHERS.fullmatch(word)), "stdio")
    return re.sub(r"(?<=.)(@|==).*|\.(py|m?js|ts|exe)$", "", program)[:40] or "stdio"


def as_source(given: SourceLike) -> Source:
    """A source with its paths made absolute. Text is a file or an address: a command must be asked for by name."""
    if isinstance(given, Source):
        source = given
    else:
        name, rest = ("", str(given)) if isinstance(given, Path) else split_name(given)
        source = Source(url=rest, name=name) if re.match(r"https?://", rest) else Source(path=rest, name=name)
    if source.path:
        return replace(source, path=locate(source.path))
    return replace(source, cwd=str(locate(source.cwd))) if source.command and "${" not in source.cwd else source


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
            names = [one_of(f"server in {source.path}:", server, listed) for server in servers]
            picked += [replace(source, server=name, name=source.name * (len(names) == 1)) for name in names]
        else:
            picked.append(source)
    if servers and not any(source.server for source in picked):
        raise AuditError("A server can be picked only from a client's config, and none was given.")
    named: dict[str, Source] = {}
    for source in picked:
        if source.name in named:
            raise AuditError(f"Two sources are named {source.name!r}. Give each its own NAME=.")
        name = source.name or _default_name(source)
        name = f"{name}-{len(named) + 1}" if name in named else name
        named[name] = replace(source, name=name)
    return list(named.values())


def resolve(source: Source) -> Source | Snapshot:
    """The live server that a source stands for, or the list that its file holds."""
    if not source.path:
        return source
    path = Path(source.path)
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
