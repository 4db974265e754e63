"""Pulling a source for the start form, and choosing the audit that it joins. Nothing is stored until then."""

from dataclasses import dataclass, replace
from pathlib import Path

from auditkit.collect.fetching import Pull, SourceFile, fetch, fetch_all
from auditkit.collect.files import folder_name, locate, slug, write_text
from auditkit.collect.form_input import Access
from auditkit.collect.progress import tell
from auditkit.collect.sources import as_source, pick_servers
from auditkit.model.data import AuditError
from auditkit.model.settings import Source
from auditkit.model.surface import Snapshot
from auditkit.workspace import pulling
from auditkit.workspace.folder import Folder
from auditkit.workspace.places import code_setting
from auditkit.workspace.workspace import Workspace


def _named(title: str) -> Path | None:
    """The audit that has this title, or this name for its folder."""
    titled = (path for path, name in pulling.audits().items() if name == title)
    path = next(titled, locate(Path("data", folder_name(title))))
    return path if (path / "audit.toml").is_file() else None


@dataclass(repr=False)
class PulledList:
    """A list that has been pulled, and is not stored yet."""

    pull: Pull
    near: Path | None  # the audit that it may belong to
    known: str = ""  # the surface of that audit which has this source
    upload: SourceFile | None = None
    code: str = ""  # a folder, or a published package

    @property
    def held(self) -> list[Snapshot]:
        return Folder(self.near).latest() if self.near else []

    @property
    def same(self) -> str:
        """The surface that it surely is. A command that the audit knows can start another program by now."""
        if self.upload:
            return next((held.surface for held in self.held if held.tools == self.pull.snapshot.tools), "")
        earlier = [held for held in self.held if held.surface == self.known]
        return "" if pulling.other_product(self.pull.snapshot, earlier) else self.known

    def as_new_audit(self, title: str) -> Workspace:
        title = "" if title and _named(title) else title
        return self.keep(pulling.new_folder(title or self.pull.source.name), self.pull.source.name, title)

    def as_new_surface(self, path: Path) -> Workspace:
        return self.keep(path, pulling.free_surface(Folder(path), self.pull.source.name))

    def keep(self, path: Path, surface: str, title: str = "") -> Workspace:
        workspace, folder, pull = Workspace(path), Folder(path), self.pull.renamed(surface)
        source, code = pull.source, self.code and code_setting(self.code, path)
        if self.upload:
            copy = folder.own(path / "uploads" / slug(surface) / self.upload.path.name)
            source = replace(source, path=write_text(copy, self.upload.text))
        folder.remember([source], workspace._review.author, name=title, code=code)
        pulling.keep_pulled(folder, [pull])
        if notice := pulling.secrets_notice(source):
            tell(notice)
        return workspace


def receive(given: Source | SourceFile, server: str, title: str, access: Access) -> PulledList:
    """Pull a typed source or an uploaded file. An uploaded config holds tokens, so it is never written anywhere."""
    source = Source(path=given.path) if isinstance(given, SourceFile) else as_source(given)
    source = pick_servers([replace(source, server=server)], ())[0]
    if isinstance(given, SourceFile):
        if isinstance(live := given.stands_for(source), Snapshot):
            return PulledList(fetch(source, True, given), _named(title or source.name), upload=given)
        source = as_source(live)
    near = (not title and pulling.audit_with(source)) or _named(title or source.name)
    known = pulling.as_known(Folder(near), source) if near else None
    (pull,) = fetch_all([access.added_to(pulling.completed(source, Folder(near)) if near else source)], quiet=True)
    if pull.error:
        raise AuditError(pull.error)
    return PulledList(pull, near or _named(title or pull.source.name), known.name if known else "")
