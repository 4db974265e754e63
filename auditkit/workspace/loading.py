"""Putting an audit together from sources, documents and an audit folder; and `auditkit.check`, which stores none."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from auditkit.audit.audit import Audit
from auditkit.audit.baseline import comparable
from auditkit.audit.engine import check_surfaces, notebook_rule
from auditkit.collect.documents import read_docs
from auditkit.collect.fetching import fetch_all, require_one
from auditkit.collect.files import locate, project_root
from auditkit.collect.lists import tool_files
from auditkit.collect.progress import option, tell
from auditkit.collect.sources import SourceLike, as_sources, pick_servers
from auditkit.model.data import AuditError, one_of, several
from auditkit.model.evidence import Evidence
from auditkit.model.places import Places
from auditkit.model.settings import DEFAULT_REVISION, REVISIONS, Settings, Source
from auditkit.reading.index import SurfaceIndex, tools_by_name
from auditkit.review.decisions import stated_effects
from auditkit.rules.base import Rule
from auditkit.workspace.answers import stored_answers
from auditkit.workspace.cache import check_once
from auditkit.workspace.folder import Folder
from auditkit.workspace.history import stored_pulls
from auditkit.workspace.log import Log
from auditkit.workspace.places import code_folder, in_code, in_list, parsed, read_handlers, stored_code, stored_places


def _is_audit_folder(source: Source) -> bool:
    return bool(source.path) and Path(source.path).is_dir() and not tool_files(Path(source.path))


def load(
    sources: Iterable[SourceLike],
    servers: Sequence[str] = (),
    docs: Sequence[str | Path] = (),
    clients: Sequence[str] = (),
    protocol: str = "",
) -> tuple[list[SurfaceIndex], Folder | None, list[SurfaceIndex]]:
    """The surfaces, the audit folder among the sources if there is one, and the surfaces to compare with."""
    given = as_sources(sources)
    folders = [Folder(Path(source.path)) for source in given if _is_audit_folder(source)]
    if not given or len(folders) > 1:
        raise AuditError("Give at least one source, and at most one audit folder.")
    folder = folders[0] if folders else None
    settings, evidence = (folder.settings(), folder.evidence()) if folder else (Settings(), Evidence())
    one_of("protocol revision", protocol or DEFAULT_REVISION, REVISIONS)
    settings = replace(settings, clients=several(clients) or settings.clients, protocol=protocol or settings.protocol)
    picked = pick_servers([s for s in given if not _is_audit_folder(s)], servers)
    settings.inputs += [*picked, *map(locate, several(docs))]
    stored = folder.surfaces(settings, evidence) if folder else []
    as_stored = replace(evidence)
    fresh = [SurfaceIndex(pull.snapshot, settings, evidence, pull.error) for pull in fetch_all(picked)]
    surfaces = list({surface.name: surface for surface in stored + fresh}.values())
    require_one({surface.name: "" if surface.reached else surface.error for surface in surfaces})
    if folder and fresh and settings.docs:
        # Today's server is compared with today's docs.
        try:
            evidence.docs = read_docs(settings.docs, folder.path, tools_by_name(surfaces))
        except AuditError as error:
            tell(f"{error} The docs are taken as they were at the last pull.")
    if docs:
        # A document that the folder knows must get the name that it has there.
        start = folder.path if folder and settings.docs else project_root()
        fresh_docs = read_docs([locate(pattern) for pattern in several(docs)], start, tools_by_name(surfaces))
        evidence.docs = list({document["file"]: document for document in evidence.docs + fresh_docs}.values())
    if fresh:
        return surfaces, folder, [SurfaceIndex(s.snapshot, settings, as_stored, s.error) for s in stored]
    return surfaces, folder, folder.baseline(stored) if folder else []


def assemble(
    surfaces: list[SurfaceIndex],
    folder: Folder | None,
    earlier: list[SurfaceIndex],
    places: Callable[[], list[Places]] | None = None,
    list_places: Callable[[], list[Places]] = list,
    rules: Sequence[Rule] = (),
) -> Audit:
    """The one place where an audit is put together. Only a folder's results are cached, as it will be opened again."""
    run = check_once if folder else check_surfaces
    review = None
    if folder:
        review = Log(folder.path / "review").review()
        review = replace(review, answers=stored_answers(folder), pulls=stored_pulls(folder, surfaces))
        places = places or partial(stored_places, folder, [surface.name for surface in surfaces])
        effects = stated_effects(review, surfaces)
        for surface in surfaces + earlier:  # in the baseline too, so that stating an effect "fixes" nothing
            surface.evidence.effects = effects
    surfaces[0].evidence.notebook_rules += [notebook_rule(surfaces, rule) for rule in rules]
    checked = run(surfaces)
    baseline = run(comparable(earlier, surfaces)) if earlier else None
    return Audit(surfaces, checked, review, baseline, cache(places or list), cache(list_places))


def check(
    *sources: SourceLike,
    servers: Sequence[str] = (),
    docs: Sequence[str | Path] = (),
    clients: Sequence[str] = (),
    protocol: str = "",
    rules: Sequence[Rule] = (),
    code: str | Path = "",
) -> Audit:
    """Audit files, addresses, commands or an audit folder, and store nothing.

    A source beside a folder takes the place of the surface of that name, and is compared with it.
    """
    source_code = code_folder(code) if code else None
    surfaces, folder, earlier = load(sources, servers, docs, clients, protocol)
    surfaces[0].settings.inputs += [source_code] if source_code else []
    fresh = pick_servers([source for source in as_sources(sources) if not _is_audit_folder(source)], servers)
    known = folder and stored_code(folder)
    evidence = surfaces[0].evidence
    to_read = source_code or (known if fresh and known and known.is_dir() else None)
    if searched := parsed(to_read) if to_read else None:
        evidence.code = read_handlers(searched, surfaces)
        if folder and not fresh:  # the code alone may differ from what is stored
            earlier = folder.baseline(surfaces)
    else:  # what is stored of another version's code does not hold for today's server
        evidence.code = [facts for facts in evidence.code if all(facts["surface"] != s.name for s in fresh)]

    def places() -> list[Places]:
        """Worked out only when an output shows them."""
        if searched:
            return [in_code(surface, searched, project_root()) for surface in surfaces]
        others = {surface.name for surface in surfaces} - {source.name for source in fresh}
        return stored_places(folder, list(others)) if folder else []

    def list_places() -> list[Places]:
        lists = [] if searched else [source for source in fresh if source.path and not source.server]
        return [in_list(source.name, Path(source.path), project_root()) for source in lists]

    return assemble(surfaces, folder, earlier, places, list_places, several(rules))


def pick_surface(surfaces: Sequence[SurfaceIndex], name: str = "") -> SurfaceIndex:
    reached = {surface.name: surface for surface in surfaces if surface.reached}
    if not name and len(reached) != 1:
        raise AuditError(f"Pick a surface with {option('--surface')}: {', '.join(reached) or '(none was reached)'}.")
    return reached[one_of("surface", name or next(iter(reached)), reached)]
