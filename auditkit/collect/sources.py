"""From what a user types to a source, and from a source to a snapshot."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from urllib.parse import urlsplit

from auditkit.analysis.tokens import with_tokens
from auditkit.collect.configs import config_servers, server_source
from auditkit.collect.files import folder_name, locate, now, parse_toml, parse_yaml, read_text
from auditkit.collect.harmless import LAUNCHERS, WRAPPERS
from auditkit.collect.lists import documents, read_folder, read_list
from auditkit.collect.progress import advice, option, progress_line
from auditkit.collect.secrets import origin, storable
from auditkit.model.data import AuditError, Json, as_dict, as_text, digest, one_of, several
from auditkit.model.settings import Source
from auditkit.model.surface import Snapshot
from auditkit.model.text import counted, numbered

SourceLike = Source | str | Path
SAVED = (".json", ".jsonc", ".jsonl", ".toml", ".yaml", ".yml")
# Only this machine is taken to speak plain HTTP, since a token may go to the address.
_ADDRESS = re.compile(
    r"(?:(?P<near>localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[::1\])|[\w-]+(?:\.[\w-]+)+|[\w-]+(?=:\d))(?::\d+)?(?:[/?]\S*)?"
)


def as_address(text: str) -> str:
    """An address that was given without its scheme, or nothing."""
    address = _ADDRESS.fullmatch(text)
    return f"{'http' if address['near'] else 'https'}://{text}" if address else ""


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
    if isinstance(given, Source):
        source = given
    elif not isinstance(given, str | Path):
        raise AuditError(f"A source is a path, an address or a Source, not a {type(given).__name__}.")
    else:
        name, rest = ("", str(given)) if isinstance(given, Path) else split_name(given)
        source = Source(url=rest, name=name) if re.match(r"https?://", rest) else Source(path=rest, name=name)
    word = source.command if isinstance(source.command, str) and not source.url else ""
    text = word or (rest if isinstance(given, str) else "")
    is_there = os.path.lexists(locate(source.cwd) / text)
    if re.fullmatch(r"https?://\S+", word):
        source = replace(source, command="", url=word)
    elif word.lower().endswith(SAVED) and (is_there or " " not in word):
        source = replace(source, command="", path=word)
    elif re.search("[:/]", text) and not (is_there or text.endswith(SAVED)) and as_address(text):
        source = replace(source, command="", path="", url=as_address(text))
    if source.path:
        return replace(source, path=locate(source.path))
    return replace(source, cwd=str(locate(source.cwd))) if source.command and "${" not in source.cwd else source


def as_sources(given: object) -> list[Source]:
    return [as_source(source) for part in several(given) for source in several(part)]


def parse_values(text: str, path: Path) -> list[Json]:
    if path.suffix.lower() not in (".yaml", ".yml"):
        return [parse_toml(text, path)] if path.suffix.lower() == ".toml" else documents(text, path)
    if config_servers(config := parse_yaml(text, path)) is None:
        raise AuditError(f"{path} names no server under `mcpServers`. Give a client's config, or a tool list as JSON.")
    return [config]


def servers_in(values: list[Json], path: Path) -> dict[str, str]:
    listed = {}
    for name, entry in (config_servers(values[0]) or {}).items():
        try:
            how = origin(server_source(name, entry | {"envFile": None}, path))
            listed[name] = f"{how}  ({note})" if (note := entry.get("note")) else how
        except AuditError as error:
            listed[name] = str(error)
    return listed


def list_servers(config: str | Path) -> dict[str, str]:
    """The servers in a client's config, each with its command or address. Nothing is started."""
    path = locate(config)
    return servers_in(parse_values(read_text(path), path), path)


def _picked(sources: Sequence[Source], servers: Sequence[str]) -> list[Source]:
    """A file that cannot be read stays a source, so that it fails alone."""
    listed: dict[int, dict[str, str]] = {}
    unread = []
    for position, source in enumerate(sources):
        try:
            listed[position] = list_servers(source.path) if source.path and not source.server else {}
        except AuditError as error:
            unread.append(error)
    known = dict.fromkeys(name for names in listed.values() for name in names)
    if not known and not any(source.server for source in sources):
        raise next(iter(unread), AuditError("A server can be picked only from a client's config, and none was given."))
    for server in servers if known and not unread else ():
        one_of(f"server in {', '.join(str(sources[n].path) for n in listed if listed[n])}:", server, known)
    picked = []
    for position, source in enumerate(sources):
        names = [server for server in servers if server in listed.get(position, {})]
        picked += [replace(source, server=name, name=source.name if len(names) == 1 else "") for name in names]
        picked += [] if listed.get(position) else [source]
    return picked


def pick_servers(sources: Iterable[Source], servers: Sequence[str]) -> list[Source]:
    """Give each picked server of a config a source of its own, and each source a name of its own."""
    picked = _picked(list(sources), several(servers)) if servers else list(sources)
    # A name that two would share is told apart by its source, not by its place in the list.
    wanted = Counter(source.name or _default_name(source) for source in picked)
    given = Counter(source.name for source in picked if source.name)
    if twice := [name for name, times in given.items() if times > 1]:
        raise AuditError(f"Two sources are named {twice[0]!r}. Give each its own NAME=.")
    taken = set(given)
    for position, source in enumerate(picked):
        if not source.name:
            name = next(name for name in numbered(_own_name(source, wanted)) if name not in taken)
            picked[position] = replace(source, name=name, unnamed=True)
            taken.add(name)
    return picked


def _own_name(source: Source, wanted: Counter[str]) -> str:
    name = _default_name(source)
    return name if wanted[name] == 1 else f"{name}-{digest(f'{source.path}{origin(source)}')[:4]}"


def _with_assignments(source: Source) -> Source:
    """`KEY=value program`, as a shell reads it."""
    assigned = list(takewhile(re.compile(r"[A-Za-z_]\w*=").match, source.argv))
    if source.command and len(assigned) == len(source.argv):
        raise AuditError("The command names no program. Add the one that starts the server.")
    env = {key: value for key, _, value in (part.partition("=") for part in assigned)}
    return replace(source, command=source.argv[len(assigned) :], env=source.env | env) if assigned else source


def lists_tools(values: list[Json]) -> bool:
    """Whether a file can be audited as it is. A bundle's manifest may list tools and also say how to start them."""
    return config_servers(values[0]) is None or bool(as_dict(values[0]).get("tools") and "server" in values[0])


def from_values(source: Source, values: list[Json]) -> Source | Snapshot:
    """What a source's file stands for, given the values in it."""
    path, entries = Path(source.path), config_servers(values[0])
    if entries is None or (lists_tools(values) and not source.server):
        snapshot = read_list(values, path)
        return replace(snapshot, surface=source.name, origin=snapshot.origin or path.name)
    if not source.server:
        how = advice(f"with {option('--server')}", "under “Server”")
        raise AuditError(f"{path} is a client's config. Pick from it {how}: {', '.join(entries) or '(empty)'}.")
    live = server_source(source.name, entries[one_of(f"server in {path}:", source.server, entries)], path)
    return replace(
        live,
        headers=live.headers | source.headers,
        env=live.env | source.env,
        oauth=live.oauth | source.oauth,
        timeout=source.timeout or live.timeout,
        secrets=source.secrets,
        doubtful=source.doubtful,
    )


def resolve(source: Source) -> Source | Snapshot:
    """The live server that a source stands for, or the list that its file holds."""
    if not source.path:
        return _with_assignments(source)
    path = Path(source.path)
    if " " in path.name and not os.path.lexists(path):
        hint = advice(f"To run a command, give it with {option('--stdio')}.", "Check the path.")
        raise AuditError(f"There is no file {path}. {hint}")
    if path.is_dir():
        return replace(read_folder(path), surface=source.name, origin=path.name)
    return from_values(source, parse_values(read_text(path), path))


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


def renamed(source: Source, found: Snapshot | AuditError, name: str) -> tuple[Source, Snapshot | AuditError]:
    """Under another name, which the variables in its origin bear too."""
    named = replace(source, name=name)
    if name == source.name or isinstance(found, AuditError):
        return named, found
    return named, replace(found, surface=name, origin=found.origin if named.path else origin(_with_assignments(named)))


def is_wrapped(source: Source) -> bool:
    """Whether it has no name, and its command does not show one: `sudo -u ann …`, `docker exec …`."""
    with suppress(AuditError):
        return source.unnamed and not WRAPPERS.isdisjoint(Path(word).name for word in source.argv[:3])
    return False


def fetch_all(sources: Sequence[Source], quiet: bool = False) -> Iterator[tuple[Source, Snapshot | AuditError]]:
    """Each source with what it gave. One that is started through a wrapper takes the name that its server gives."""
    taken = {source.name for source in sources}
    for source in sources:
        found, name = fetch(source, quiet), source.name
        if is_wrapped(source) and isinstance(found, Snapshot) and (own := as_text(found.server_info.get("name"))):
            name = next(free for free in numbered(folder_name(own)) if free == name or free not in taken)
            taken.add(name)
        yield renamed(source, found, name)


def require_one(errors: dict[str, str], sources: int) -> None:
    if errors and len(errors) == sources:
        raise AuditError(" ".join(f"{name}: {error}" for name, error in errors.items()))
