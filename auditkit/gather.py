"""From sources and documents to an audit, with no folder in between."""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from auditkit.analysis.claims import read_claims
from auditkit.analysis.results import definition_digest
from auditkit.analysis.tokens import with_tokens
from auditkit.audit import Audit
from auditkit.collect.sources import SourceLike, as_sources, collect, pick_servers
from auditkit.engine import Checked, run_own_rule, run_rules
from auditkit.files import project_root, read_text, relative
from auditkit.folder import Folder
from auditkit.model.data import AuditError, Object, one_of, several
from auditkit.model.finding import Finding
from auditkit.model.settings import DEFAULT_REVISION, REVISIONS, Settings, Source
from auditkit.model.surface import Evidence, Snapshot, Surface, tools_by_name
from auditkit.model.text import counted, one_line
from auditkit.review import Review
from auditkit.rules import RULES
from auditkit.rules.base import Rule
from auditkit.rules.clients import chosen_clients

_DOC_ENDINGS = (".md", ".mdc", ".mdx", ".rst", ".txt", ".py", ".ts", ".js", ".mjs", ".go", ".rs", "server.json")
_SKIPPED_FOLDERS = {
    "node_modules",
    ".git",
    ".venv",
    "venv",
    "dist",
    "build",
    "exports",
    "__pycache__",
    ".ipynb_checkpoints",
}


def progress_line(label: str) -> Callable[[str], None]:
    """One line that is updated in a notebook, and plain lines on a terminal's stderr."""
    shell = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
    if shell and hasattr(shell, "kernel"):
        handle = sys.modules["IPython.display"].display({"text/plain": one_line(label)}, raw=True, display_id=True)
        return lambda state: handle.update({"text/plain": one_line(f"{label}: {state}")}, raw=True)
    if sys.stderr.isatty():
        return lambda state: print(
            f"\r\x1b[K{one_line(f'{label}: {state}')}", end="" if state[-1] != "." else "\n", file=sys.stderr
        )
    return lambda state: None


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


def read_docs(patterns: Iterable[str | Path], start: Path, surfaces: Sequence[Surface]) -> list[Object]:
    """The claims in files, folders or globs. A file is named from the folder that all of them share."""
    paths: list[Path] = []
    for pattern in several(patterns):
        whole = start / Path(pattern).expanduser()
        matches = [whole] if whole.exists() else sorted(Path(whole.anchor).glob(str(whole.relative_to(whole.anchor))))
        if not matches:
            raise AuditError(f"No document matches {pattern}. Check the path.")
        for match in matches:
            inside = (
                p
                for p in sorted(match.rglob("*"))
                if p.name.endswith(_DOC_ENDINGS) and _SKIPPED_FOLDERS.isdisjoint(p.relative_to(match).parts)
            )
            paths += [path.resolve() for path in (inside if match.is_dir() else [match]) if path.is_file()]
    known = {name for surface in surfaces for name in surface.by_name}
    root = next(
        (
            parent
            for parent in (start.resolve(), *start.resolve().parents[:2])
            if all(parent in p.parents for p in paths)
        ),
        None,
    )
    return [
        read_claims(relative(path, root) if root else "/".join(path.parts[-2:]), read_text(path), known)
        for path in dict.fromkeys(paths)
    ]


def checked_with_notebook_rules(surfaces: Sequence[Surface]) -> Checked:
    settings, stored = surfaces[0].settings, surfaces[0].evidence.notebook_rules
    for name in settings.rules:
        one_of("rule in audit.toml:", name, [*RULES, *(rule["name"] for rule in stored)])
    chosen_clients(settings.clients)
    checked = run_rules(surfaces)
    definitions = tools_by_name(surfaces)
    for rule in stored:
        level = settings.rules.get(rule["name"])
        for entry in rule["findings"] if level != "off" else ():
            # The rule's code is not here to run again, so a finding lasts only while its tool is unchanged.
            if entry["tool"] is None or (
                entry["tool"] in definitions and entry["definition"] == definition_digest(definitions[entry["tool"]])
            ):
                fields: Object = {
                    key: tuple(value) if isinstance(value, list) else value
                    for key, value in entry.items()
                    if key != "definition"
                }
                checked.add(replace(Finding(**fields), severity=level or entry["severity"]))
    return checked


def notebook_rule(surfaces: Sequence[Surface], rule: Rule) -> Object:
    """What an audit keeps of a rule that was defined in a notebook."""
    definitions = tools_by_name(surfaces)
    findings = [
        asdict(f) | {"definition": definition_digest(definitions[f.tool]) if f.tool else ""}
        for f in run_own_rule(surfaces, rule)
    ]
    return {key: getattr(rule, key) for key in ("name", "title", "need", "done", "theme")} | {"findings": findings}


def load(
    sources: Iterable[SourceLike],
    servers: Sequence[str] = (),
    docs: Sequence[str | Path] = (),
    clients: Sequence[str] = (),
    protocol: str = "",
) -> tuple[list[Surface], Folder | None, list[Surface]]:
    """The surfaces, the audit folder among the sources if there is one, and the surfaces to compare with."""
    given = as_sources(sources)
    folders = [Folder(Path(source.path)) for source in given if source.path and Path(source.path).is_dir()]
    if not given or len(folders) > 1:
        raise AuditError("Give at least one source, and at most one audit folder.")
    folder = folders[0] if folders else None
    settings, evidence = (folder.settings(), folder.evidence()) if folder else (Settings(), Evidence())
    one_of("protocol revision", protocol or DEFAULT_REVISION, REVISIONS)
    settings = replace(settings, clients=several(clients) or settings.clients, protocol=protocol or settings.protocol)
    stored = folder.surfaces(settings, evidence) if folder else []
    fresh = []
    for source in pick_servers([s for s in given if not (s.path and Path(s.path).is_dir())], servers):
        found = fetch(source)
        fresh.append(
            Surface(Snapshot(source.name), settings, evidence, str(found))
            if isinstance(found, AuditError)
            else Surface(found, settings, evidence)
        )
    surfaces = list({surface.name: surface for surface in stored + fresh}.values())
    require_one({surface.name: surface.error for surface in surfaces if not surface.reached}, len(surfaces))
    if docs:
        evidence.docs = list(
            {doc["file"]: doc for doc in evidence.docs + read_docs(docs, project_root(), surfaces)}.values()
        )
    return surfaces, folder, stored if fresh else folder.baseline(stored) if folder else []


def check(
    *sources: SourceLike,
    servers: Sequence[str] = (),
    docs: Sequence[str | Path] = (),
    clients: Sequence[str] = (),
    protocol: str = "",
    rules: Sequence[Rule] = (),
) -> Audit:
    """Audit files, addresses, commands or an audit folder, and store nothing.

    A source beside a folder takes the place of the surface of that name, and is compared with it.
    """
    surfaces, folder, earlier = load(sources, servers, docs, clients, protocol)
    surfaces[0].evidence.notebook_rules += [notebook_rule(surfaces, rule) for rule in several(rules)]
    judgement = Review(folder.path / "review").judgement() if folder else None
    return Audit(
        surfaces,
        checked_with_notebook_rules(surfaces),
        judgement,
        checked_with_notebook_rules(earlier) if earlier else None,
    )
