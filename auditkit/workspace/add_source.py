"""Pulling a source for the start form, and choosing the audit that it joins. Nothing is stored until then."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from auditkit.analysis.tokens import with_tokens
from auditkit.collect.files import folder_name, locate, now, slug, write_text
from auditkit.collect.form_input import Access
from auditkit.collect.progress import tell
from auditkit.collect.sources import (
    as_source,
    fetch_all,
    from_values,
    lists_tools,
    parse_values,
    pick_servers,
    renamed,
    servers_in,
)
from auditkit.model.data import AuditError
from auditkit.model.settings import Source
from auditkit.model.surface import Snapshot
from auditkit.workspace import pulling
from auditkit.workspace.folder import Folder
from auditkit.workspace.places import code_setting
from auditkit.workspace.workspace import Workspace


class GivenFile:
    """A file's text. A client's config holds tokens, so it is never written anywhere."""

    def __init__(self, path: Path, text: str) -> None:
        self.path, self.text, self.values = path, text, parse_values(text, path)

    def servers(self) -> dict[str, str]:
        return {} if lists_tools(self.values) else servers_in(self.values, self.path)


def audits() -> dict[str, Path]:
    """The audits under `data/`, by title."""
    found: dict[str, Path] = {}
    for config in sorted(locate("data").glob("*/audit.toml")):
        with suppress(AuditError):  # somebody else's damaged folder is not in the way
            found.setdefault(Folder(config.parent).settings().name, config.parent)
    return found


def _named(title: str) -> Path | None:
    """The audit that has this title, or this name for its folder."""
    path = locate(Path("data", folder_name(title)))
    return audits().get(title) or (path if (path / "audit.toml").is_file() else None)


@dataclass
class PulledList:
    """A list that has been pulled. `near` is the audit that it may belong to, and `same` the surface that it is."""

    source: Source
    snapshot: Snapshot
    near: Path | None
    same: str = ""
    upload: GivenFile | None = field(default=None, repr=False)
    code: str = ""  # a folder, or a published package

    @property
    def held(self) -> list[Snapshot]:
        return Folder(self.near).latest() if self.near else []

    def as_new_audit(self, title: str) -> Workspace:
        title = "" if title and _named(title) else title
        return self._keep(pulling.new_folder(title or self.source.name), self.source.name, title)

    def as_new_surface(self, path: Path) -> Workspace:
        return self._keep(path, pulling.free_name(Folder(path), self.source.name))

    def as_new_version(self, path: Path, surface: str) -> Workspace:
        return self._keep(path, surface)

    def _keep(self, path: Path, surface: str, title: str = "") -> Workspace:
        workspace, source = Workspace(path), replace(self.source, name=surface)
        code = self.code and code_setting(self.code, path)
        if self.upload:
            copy = path / "uploads" / slug(surface) / self.upload.path.name
            source = replace(source, path=write_text(workspace._folder.own(copy), self.upload.text))
        found = {surface: renamed(self.source, self.snapshot, surface)[1]}
        pulling.keep_pulled(workspace._folder, [source], found, workspace._review.author, name=title, code=code)
        if notice := pulling.secrets_notice(source):
            tell(notice)
        return workspace


def _home(source: Source, title: str) -> tuple[Path | None, Source | None]:
    """The audit that the title or the source points to, and the source as that audit knows it."""
    if not title and (found := pulling.audit_with(source)):
        return found
    path = _named(title or source.name)
    return path, pulling.as_known(Folder(path), source) if path else None


def receive(given: Source | GivenFile, server: str, title: str, access: Access) -> PulledList:
    """Pull a typed source or an uploaded file."""
    source = Source(path=given.path) if isinstance(given, GivenFile) else as_source(given)
    source = pick_servers([replace(source, server=server)], ())[0]
    if isinstance(given, GivenFile):
        found = from_values(source, given.values)
        if isinstance(found, Snapshot):
            snapshot = with_tokens(replace(found, captured_at=found.captured_at or now()))
            pulled = PulledList(source, snapshot, _named(title or source.name), upload=given)
            return replace(pulled, same=next((s.surface for s in pulled.held if s.tools == snapshot.tools), ""))
        source = as_source(found)
    near, known = _home(source, title)
    source = access.added_to(pulling.completed(source, known, near) if near and known else source)
    ((source, result),) = fetch_all([source], quiet=True)
    if isinstance(result, AuditError):
        raise result
    pulled = PulledList(source, result, near or _named(title or source.name))
    # The same command can start another program by now.
    if known and not pulling.other_product(result, [s for s in pulled.held if s.surface == known.name]):
        pulled.same = known.name
    return pulled
