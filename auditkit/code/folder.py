"""Which files of a folder are the server's own source, and what a name in them refers to."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from auditkit.code.python import read_python
from auditkit.code.source import File, Scope
from auditkit.model.data import AuditError

_CODE = re.compile(r".*\.(?:py|go|[cm]?[jt]s|[jt]sx)", re.S)
_NOT_OWN_FILE = re.compile(r"test_.*\.py|conftest\.py|.*_test\.\w+|.*\.(?:test|spec|d|min)\.\w+")
_NOT_OWN_FOLDER = re.compile(
    r"\..*|node_modules|_?vendor(?:ed)?|third[_-]party|site-packages|tests?|testdata|__\w+__", re.I
)
_MANIFESTS = ("package.json", "pyproject.toml", "setup.py")
# The name of a call that fills in a template -> what it would read as a field.
_FORMATTERS = {"{}": "[{}]", "%": "%", "Sprintf": "%", "sprintf": "%", "format": "%"}
_MOST_BYTES = 10_000_000
_MOST_NAMESAKES = 8


def _own_files(folder: Path) -> list[PurePosixPath]:
    found = []
    for parent, folders, files in os.walk(folder):  # which enters no link
        here = Path(parent)
        folders[:] = [name for name in folders if not _NOT_OWN_FOLDER.fullmatch(name)]
        if ("pyvenv.cfg" in files and here != folder) or not here.resolve().is_relative_to(folder):
            folders.clear()
            continue
        paths = (here / name for name in files if _CODE.fullmatch(name) and not _NOT_OWN_FILE.fullmatch(name))
        found += [PurePosixPath(path.relative_to(folder).as_posix()) for path in paths if not path.is_symlink()]
    return sorted(found)


def _without_build_output(folder: Path, paths: list[PurePosixPath]) -> Iterator[PurePosixPath]:
    def project(path: PurePosixPath) -> PurePosixPath | None:
        """The project that this file was built from, if it lies in a folder for build output."""
        parents = (up.parent for up in path.parents if up.name in ("dist", "build", "out"))
        return next((up for up in parents if not up.name or any((folder / up / m).exists() for m in _MANIFESTS)), None)

    def is_source(path: PurePosixPath) -> bool:
        """Outside `src`, JavaScript is often only a launcher for what was built, and `*.config.ts` sets up a tool."""
        return "src" in path.parts or not ("js" in path.suffix or path.stem.endswith(".config"))

    projects = {path: project(path) for path in paths if path.suffix != ".go"}
    sources = [path for path, built_from in projects.items() if not built_from and is_source(path)]
    with_source = {(up, path.suffix == ".py") for path in sources for up in path.parents}
    typescript = {path.with_suffix("").parts for path in paths if "ts" in path.suffix}
    for path in paths:
        stem = path.with_suffix("").parts
        twins = {stem, tuple("src" if part == "lib" else part for part in stem)} if "js" in path.suffix else set()
        if (projects.get(path), path.suffix == ".py") not in with_source and not twins & typescript:
            yield path


def _read(path: Path, name: str) -> Scope:
    if not path.is_file() or path.stat().st_size > _MOST_BYTES:
        raise ValueError("not a source file")
    file = File(name, path.read_bytes())
    file.data.decode()  # a patch is text, so it can keep only the bytes of UTF-8
    if name.endswith(".py"):
        return read_python(file)
    from auditkit.code.trees import read_tree

    return read_tree(file)


class Code:
    """All the scopes of a folder."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise AuditError(f"{folder} is not a folder. Name the folder that holds the server's source code.")
        folder = folder.resolve()
        self.scopes: list[Scope] = []
        self.unreadable: list[str] = []
        self.lacks_parsers = False
        for path in _without_build_output(folder, _own_files(folder)):
            try:
                self.scopes.append(_read(folder / path, str(path).encode().decode()))
            except ImportError:
                self.lacks_parsers = True
            except (OSError, SyntaxError, ValueError, RecursionError, MemoryError):
                self.unreadable.append(str(path).encode(errors="replace").decode())
        self._top_level: dict[str, list[Scope]] = defaultdict(list)
        for top in self.scopes:
            for name, scopes in top.defines.items():
                self._top_level[name] += scopes
        for scope in self.scopes:  # the list grows as it is read
            self.scopes += scope.children
        for name, pattern in _FORMATTERS.items():
            self._forbid(pattern, {scope for scope in self.scopes if scope.kind == "group" and scope.name == name})

    def _forbid(self, pattern: str, calls: set[Scope]) -> None:
        """Keep a pattern out of the strings that these calls are given, directly or through constants."""
        waiting, seen = list(calls), set(calls)
        for scope in waiting:
            for text in scope.texts:
                text.forbidden |= {pattern}
            named = (one for name in scope.uses for one in self.resolve(name, scope) if one.kind in ("variable", "key"))
            further = {*scope.children, *named} - seen
            seen |= further
            waiting += further

    def resolve(self, dotted: str, scope: Scope) -> list[Scope]:
        """What a name may refer to: the nearest definition in its file, or else those in other files."""
        first, *members = dotted.split(".")
        blocks = (up for up in scope.outwards() if up.kind in ("file", "class", "body"))
        near = next((up.defines[first] for up in blocks if first in up.defines), [])
        found = _few(near or self._top_level.get(first, []))
        for member in members:
            inner = [one for owner in found for one in _few(owner.defines.get(member, []))]
            if not inner and not near:  # the first name may be that of a module
                inner = found + _few(self._top_level.get(member, []))
            found, near = inner or found, inner or found
        return found

    def constant(self, dotted: str, scope: Scope) -> str | None:
        match self.resolve(dotted, scope):
            case [Scope(kind="variable" | "key", texts=[text], children=[])] if not text.holes:
                return text.value
        return None


def _few(scopes: list[Scope]) -> list[Scope]:
    return scopes if len(scopes) <= _MOST_NAMESAKES else []
