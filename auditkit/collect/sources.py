"""From what a user gives to sources, each with a name of its own."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from auditkit.collect.fetching import SourceFile
from auditkit.collect.files import free_name, home_expanded, locate
from auditkit.collect.harmless import LAUNCHERS, WRAPPERS
from auditkit.collect.secrets import origin, storable
from auditkit.model.data import AuditError, Object, digest, one_of, several
from auditkit.model.settings import Source
from auditkit.model.text import listing

SourceLike = Source | str | Path
_SAVED = (".json", ".jsonc", ".jsonl", ".toml", ".yaml", ".yml")
# Only this machine is taken to speak plain HTTP, since a token may go to the address.
_ADDRESS = re.compile(
    r"(?:(?P<near>localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[::1\])|[\w-]+(?:\.[\w-]+)+|[\w-]+(?=:\d))(?::\d+)?(?:[/?]\S*)?"
)


def meant_by(text: str, cwd: str = "", bare_host: bool = False) -> Object:
    """The `url` or the `path` that a text stands for, if its form tells. A `bare_host` could also be a program."""
    is_there = os.path.lexists(locate(cwd) / home_expanded(text))
    if re.match(r"(?i)https?://", text):
        return {"url": text}
    if text.lower().endswith(_SAVED) and (is_there or " " not in text):
        return {"path": locate(text)}
    if (address := _ADDRESS.fullmatch(text)) and not is_there and (bare_host or re.search("[:/]", text)):
        return {"url": f"{'http' if address['near'] else 'https'}://{text}"}
    return {}


def split_name(text: str) -> tuple[str, str]:
    """`NAME=REST`, where the name is optional."""
    named = re.fullmatch(r"(\w[\w.@-]*)=(.+)", text, re.S)
    return (named[1], named[2]) if named else ("", text)


def _default_name(source: Source) -> str:
    if source.path:
        return source.server or Path(source.path).stem
    try:
        safe = storable(source)
    except AuditError:  # the pull will name the fault
        return "stdio"
    if not source.command:
        with suppress(ValueError):
            return urlsplit(safe.url.replace("[", "").replace("]", "")).hostname or "http"
    words = [Path(part).name for part in safe.argv if part[:1] != "-" and not re.match(r"\w+=[^=]", part)]
    own = (word for word in words if not (LAUNCHERS.fullmatch(word) or word in WRAPPERS or "${" in word))
    program = next(own, "stdio")
    return re.sub(r"(?<=.)(@|==).*|\.(py|m?js|ts|exe)$", "", program)[:40] or "stdio"


def as_source(given: SourceLike) -> Source:
    """A source with its paths made absolute. Text is a file or an address: a command must be asked for by name."""
    match given:
        case str():
            name, text = split_name(given)
            return Source(name=name, **meant_by(text) or {"path": locate(text)})
        case Path():
            return Source(path=locate(given))
        case Source(command=str(text), url="") if text and (meant := meant_by(text, given.cwd)):
            return replace(given, command="", **meant)
        case Source() if given.path:
            return replace(given, path=locate(given.path))
        case Source():
            return replace(given, cwd=str(locate(given.cwd))) if given.command and "${" not in given.cwd else given
    raise AuditError(f"A source is a path, an address or a Source, not a {type(given).__name__}.")


def as_sources(given: object) -> list[Source]:
    return [as_source(source) for part in several(given) for source in several(part)]


def list_servers(config: str | Path) -> dict[str, str]:
    """The servers in a client's config, each with its command or address. Nothing is started."""
    return SourceFile.read(locate(config)).servers()


def _picked(sources: Sequence[Source], servers: Sequence[str]) -> list[Source]:
    picked, unread = [], []
    configs: dict[str, str] = {}  # of each server that could be picked
    for source in sources:
        try:
            listed = list_servers(source.path) if source.path and not source.server else {}
        except AuditError as error:  # it stays a source, so that it fails alone
            listed = {}
            unread.append(error)
        configs |= dict.fromkeys(listed, str(source.path))
        names = [server for server in servers if server in listed]
        own = [replace(source, server=name, name=source.name if len(names) == 1 else "") for name in names]
        picked += own if listed else [source]
    if not configs and not any(source.server for source in sources):
        raise next(iter(unread), AuditError("A server can be picked only from a client's config, and none was given."))
    for server in servers if configs and not unread else ():
        one_of(f"server in {listing(configs.values())}:", server, configs)
    return picked


def pick_servers(sources: Iterable[Source], servers: Sequence[str]) -> list[Source]:
    """Give each picked server of a config a source of its own, and each source a name of its own."""
    picked = _picked(list(sources), several(servers)) if servers else list(sources)
    given = Counter(source.name for source in picked if source.name)
    if twice := [name for name, times in given.items() if times > 1]:
        raise AuditError(f"Two sources are named {twice[0]!r}. Give each its own NAME=.")
    wanted = [source.name or _default_name(source) for source in picked]
    times, taken = Counter(wanted), set(given)
    for position, (source, name) in enumerate(zip(picked, wanted, strict=True)):
        if not source.name:
            # A name that two would share is told apart by its source, not by its place in the list.
            own = name if times[name] == 1 else f"{name}-{digest(f'{source.path}{origin(source)}')[:4]}"
            picked[position] = replace(source, name=free_name(own, taken), unnamed=True)
            taken.add(picked[position].name)
    return picked
