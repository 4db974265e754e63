"""Which files of a folder are the server's own source."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from auditkit.model.data import AuditError

_CODE = re.compile(r".*\.(?:py|go|[cm]?[jt]s|[jt]sx)", re.S)
_NOT_OWN_FILE = re.compile(r"test_.*\.py|conftest\.py|.*_test\.\w+|.*\.(?:test|spec|d|min)\.\w+")
_NOT_OWN_FOLDER = re.compile(
    r"\..*|node_modules|_?vendor(?:ed)?|third[_-]party|site-packages|tests?|testdata|__\w+__", re.I
)
_MANIFESTS = ("package.json", "pyproject.toml", "setup.py")
_MOST_FILE_BYTES = 10_000_000
_MOST_BYTES = 100_000_000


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


def _read(path: Path) -> bytes:
    if not path.is_file() or path.stat().st_size > _MOST_FILE_BYTES:
        raise ValueError("not a source file")
    data = path.read_bytes()
    data.decode()  # a patch is text, so it can keep only the bytes of UTF-8
    if path.suffix == ".py" and re.match(rb"(.*\n)?[ \t]*#.*coding[:=][ \t]*(?!(?i:utf-?8))\w", data):
        raise ValueError("not UTF-8")
    return data


def source_files(folder: Path) -> tuple[dict[str, bytes], list[str]]:
    """Each file's bytes by its name, and the names of those that cannot be read."""
    if not folder.is_dir():
        raise AuditError(f"{folder} is not a folder. Name the folder that holds the server's source code.")
    files, unreadable, size = {}, [], 0
    for name in map(str, _without_build_output(folder, _own_files(folder.resolve()))):
        try:
            files[name.encode().decode()] = _read(folder / name)
            size += len(files[name])
        except (OSError, ValueError):
            unreadable.append(name.encode(errors="replace").decode())
        if size > _MOST_BYTES:
            raise AuditError(f"{folder} holds over {_MOST_BYTES // 10**6} MB of code. Name the server's own folder.")
    return files, unreadable
