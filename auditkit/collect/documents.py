"""Finding the documents that an audit compares with the tools."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from auditkit.collect.files import matching, read_text, relative
from auditkit.model.data import AuditError, several
from auditkit.model.evidence import Document
from auditkit.reading.doc_claims import read_claims

_DOC_ENDINGS = (".md", ".mdc", ".mdx", ".rst", ".txt", ".py", ".ts", ".js", ".mjs", ".go", ".rs", "server.json")
_SKIPPED_FOLDERS = frozenset("node_modules .git .venv venv dist build exports __pycache__ .ipynb_checkpoints".split())


def _is_document(inside: Path) -> bool:
    return inside.name.endswith(_DOC_ENDINGS) and _SKIPPED_FOLDERS.isdisjoint(inside.parts)


def _files(pattern: str | Path, start: Path) -> Iterator[Path]:
    whole = start / Path(pattern).expanduser()
    if not (matches := matching(whole)):
        raise AuditError(f"No document matches {pattern}. Check the path.")
    if whole.is_file() and not read_text(whole).strip():
        raise AuditError(f"{pattern} is empty, so nothing can be compared with it. Save it again.")
    if whole.is_dir() and not any(_is_document(path.relative_to(whole)) for path in whole.rglob("*")):
        raise AuditError(f"{pattern} holds no document. Check the path.")
    for match in matches:
        inside = (path for path in sorted(match.rglob("*")) if _is_document(path.relative_to(match)))
        yield from (path.resolve() for path in (inside if match.is_dir() else [match]) if path.is_file())


def document_paths(patterns: Iterable[str | Path], start: Path) -> list[Path]:
    return list(dict.fromkeys(path for pattern in several(patterns) for path in _files(pattern, start)))


def read_docs(patterns: Iterable[str | Path], start: Path, tools: Collection[str]) -> list[Document]:
    """The claims in files, folders or globs. A file is named from the folder that all of them share."""
    paths = document_paths(patterns, start)
    near = (start.resolve(), *start.resolve().parents[:2])
    root = next((folder for folder in near if all(folder in path.parents for path in paths)), None)
    return [
        read_claims(relative(path, root) if root else "/".join(path.parts[-2:]), read_text(path), tools)
        for path in paths
    ]
