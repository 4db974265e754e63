"""Pulling sources into an audit folder."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from auditkit.collect.credentials import is_secret_name
from auditkit.collect.documents import read_docs
from auditkit.collect.fetching import Pull, fetch_all, is_wrapped, require_one
from auditkit.collect.files import folder_name, locate, slug
from auditkit.collect.progress import ask, tell
from auditkit.collect.secrets import storable
from auditkit.collect.sources import as_source, pick_servers
from auditkit.model.data import AuditError, Json, as_dict, as_text
from auditkit.model.settings import Source
from auditkit.model.surface import Snapshot
from auditkit.model.text import listing, numbered
from auditkit.reading.index import tools_by_name
from auditkit.reading.text import loosely
from auditkit.workspace import trust
from auditkit.workspace.folder import Folder
from auditkit.workspace.places import keep_places
from auditkit.workspace.snapshot_order import moment


def portable(message: str) -> str:
    """A message without this machine's folders, since the audit is shared."""
    for folder, name in ((locate("."), "."), (Path.home(), "~")):
        message = message.replace(str(folder), name) if len(folder.parts) > 1 else message
    return message


def new_folder(title: str) -> Path:
    return next(path for name in numbered(folder_name(title)) if not (path := locate(Path("data", name))).exists())


def as_known(folder: Folder, source: Source) -> Source | None:
    """The surface that this source already is in this folder. Of several, the one with its name."""
    same = [known for known in (folder.sources() if folder.config.is_file() else ()) if trust.is_same(known, source)]
    return min(same, key=lambda known: known.name != source.name, default=None)


def completed(source: Source, folder: Folder, trusted: bool = False) -> Source:
    """What a source leaves out, the audit that has it fills in. That part needs the user's trust."""
    if not (known := as_known(folder, source)):
        return source
    if any(getattr(known, key) and not getattr(source, key) for key in ("env", "headers", "oauth")):
        trust.require([known], folder.config, trusted)
    given = {key: value for key, value in vars(source).items() if value and key not in ("name", "unnamed")}
    return replace(replace(known, **given), secrets=known.secrets | source.secrets)


def audits() -> dict[Path, str]:
    """The audits under `data/`, each with its title."""
    found = {}
    for config in sorted(locate("data").glob("*/audit.toml")):
        with suppress(AuditError):  # somebody else's damaged folder is not in the way
            found[config.parent] = Folder(config.parent).settings().name
    return found


def audit_with(source: Source) -> Path | None:
    """The first audit under `data/` that has this source."""
    for path in audits():
        with suppress(AuditError):  # one of its commands cannot be split
            if as_known(Folder(path), source):
                return path
    return None


def home_of(given: Source, trusted: bool) -> tuple[Path, Source]:
    """Where a source goes if no folder is named: to the audit that has it, or else to a new one."""
    source = pick_servers([as_source(given)], ())[0]
    if not (path := audit_with(source)) and is_wrapped(source):
        source, _, error = fetch_all([source])[0]  # only the server can say what the folder is called
        if error:
            raise AuditError(error)
    path = path or new_folder(source.name)
    tell(f"The audit's folder is data/{path.name}.")
    return path, completed(source, Folder(path), trusted)


def _names(snapshot: Snapshot) -> set[str]:
    return {loosely(as_text(as_dict(tool).get("name"))) for tool in snapshot.tools}


def other_product(snapshot: Snapshot, others: Iterable[Snapshot]) -> str:
    """Why this list seems to belong with none of the others: of the shorter list, under half is in the longer."""
    own, lists = _names(snapshot), {other.surface: _names(other) for other in others if other.tools}
    if not lists or any(len(own & names) * 2 >= min(len(own), len(names)) for names in lists.values()):
        return ""
    shared = len(own & set().union(*lists.values()))
    return f"It looks like another product: it shares {shared} of {len(own)} tool names with {listing(lists)}."


def secrets_notice(source: Source) -> str:
    safe, said = storable(source), []
    if unset := listing(name for name, value in safe.secrets.items() if os.environ.get(name) != value):
        said += ["Its secrets are not stored."]
        said += [f"To pull or probe it from another kernel or command, set {unset} in the environment."]
    if doubtful := listing(safe.doubtful):
        said += [f"What could be a password is remembered for you alone, and audit.toml has {doubtful} in its place."]
    return " ".join(said)


def _notices(pulls: Sequence[Pull], held: list[Snapshot]) -> Iterator[str]:
    for source, snapshot, error in pulls:
        if notice := secrets_notice(source):
            yield f"{source.name}: {notice}"
        if not error and (why := other_product(snapshot, held)):
            added = all(other.surface != source.name for other in held)
            undo = f"remove the surface {source.name}" if added else "pull the earlier source again"
            yield f"{source.name}: {why} If it is one, {undo}, and give it an audit folder of its own."
        held = [*held, snapshot]


def keep_pulled(folder: Folder, pulls: Sequence[Pull]) -> None:
    """Store what a pull has brought, and read the docs against it."""
    when, first = moment(), not (folder.path / "snapshots").exists()
    errors = folder.failures() | {pull.source.name: portable(pull.error) for pull in pulls}
    changed = [pull.source.name for pull in pulls if not pull.error and folder.keep(pull.snapshot, when)]
    folder.write("failures", [{"surface": name, "error": errors[name]} for name in sorted(errors) if errors[name]])
    settings = folder.settings()
    tools = tools_by_name(folder.surfaces(settings, folder.evidence()) if settings.docs else [])
    folder.keep_docs(read_docs(settings.docs, folder.path, tools), when, first)
    keep_places(folder, changed, when)


def _plain_settings(source: Source) -> dict[str, str]:
    """Those that may choose what the server offers. A token is only renewed."""
    settings = {name: source.doubtful.get(value[2:-1], value) for name, value in (source.env | source.headers).items()}
    return {name: value for name, value in settings.items() if not is_secret_name(name)}


def _place_of(folder: Folder, source: Source, others: Iterable[str]) -> str:
    """A source whose name we chose takes another's place only if it is that one, or if the user says so."""
    if not (source.unnamed and folder.config.is_file()):
        return source.name
    for known in folder.sources():
        has_its_name = re.fullmatch(rf"{re.escape(source.name)}(-\d+)?", known.name)
        if has_its_name and trust.is_same(known, source) and _plain_settings(known) == _plain_settings(source):
            return known.name
    if source.name not in folder.settings().surfaces:
        return source.name
    clash = f"{folder.path} already has a surface {source.name}, from another source."
    answer = ask(f"{clash}\nIs this [a]nother surface, or a new [v]ersion of it?") or ""
    if answer in ("a", "another", "another surface"):
        return free_surface(folder, source.name, others)
    if answer in ("v", "version", "new version"):
        return source.name
    raise AuditError(
        f"{clash} Nothing was changed. Name this source (NAME=SOURCE, or `name=`): {source.name} for a new version, "
        "or a new name for another surface."
    )


def free_surface(folder: Folder, wanted: str, others: Iterable[str] = ()) -> str:
    """A removed surface has left its snapshots, which must not become a new one's history."""
    left = (old.name for old in folder.path.glob("snapshots/*"))
    taken = {*map(slug, (*folder.settings().surfaces, *others)), *left}
    return next(name for name in numbered(wanted) if slug(name) not in taken)


def pull_into(
    folder: Folder, given: Sequence[Source], auditor: str, quiet: bool, trusted: bool, **chosen: Json
) -> None:
    """Pull the given sources, or else all that the folder knows. `chosen` are settings for audit.toml."""
    held = folder.latest() if given else []  # a fault in the folder should show before a slow pull
    stored = [] if given else folder.sources()
    trust.require(stored, folder.config, trusted)
    pulls = fetch_all(given or stored, quiet)
    errors = {pull.source.name: pull.error for pull in pulls}
    if given:
        require_one(errors)  # a mistyped source leaves no trace
        pulls = [pull.renamed(_place_of(folder, pull.source, errors)) for pull in pulls]
    folder.remember([pull.source for pull in pulls] if given else [], auditor, **chosen)
    keep_pulled(folder, pulls)
    for notice in _notices(pulls, held) if given and not quiet else ():
        tell(notice)
    require_one(errors)
