"""Which files of a folder are the server's own source, and what a name in them refers to."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath

from auditkit.code.syntax import File, Syntax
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


def _module_name(path: str) -> str:
    """A file's path as an import gives it."""
    return re.sub(r"(?:(?:^|/)(?:__init__|index))?(?:\.(?:py|[cm]?[jt]sx?))?$", "", path, count=1)


class Project:
    """The source files of a folder. `replaced` stands in for some of them, by name."""

    def __init__(self, folder: Path, replaced: Mapping[str, File] | None = None) -> None:
        if not folder.is_dir():
            raise AuditError(f"{folder} is not a folder. Name the folder that holds the server's source code.")
        self.as_given, self.folder = folder, folder.resolve()
        self.files: dict[str, File] = {}
        self.unreadable: list[str] = []
        size = 0
        for path in _without_build_output(self.folder, _own_files(self.folder)):
            try:
                file = (replaced or {}).get(str(path)) or self._read(str(path))
            except (OSError, ValueError):
                self.unreadable.append(str(path).encode(errors="replace").decode())
                continue
            self.files[file.name] = file
            if (size := size + len(file.data)) > _MOST_BYTES:
                raise AuditError(
                    f"{folder} holds over {_MOST_BYTES // 10**6} MB of code. Name the server's own folder."
                )
        # By language, then by every end of a module's path, since we do not know where an import's path starts.
        self._modules: dict[tuple[str, str], dict[str, list[File]]] = defaultdict(dict)
        for file in self.files.values():
            module = posixpath.dirname(file.name) if file.language == "go" else _module_name(file.name)
            steps = module.split("/")
            for start in range(len(steps)):
                self._modules[file.language, "/".join(steps[start:])].setdefault(module, []).append(file)
        self._go_modules = {
            found[1]: posixpath.dirname(path.relative_to(self.folder).as_posix())
            for path in (*self.folder.glob("go.mod"), *self.folder.glob("*/go.mod"))
            if path.is_file() and (found := re.search(r"^module\s+(\S+)", path.read_text(errors="replace"), re.M))
        }

    def _read(self, name: str) -> File:
        path = self.folder / name
        if not path.is_file() or path.stat().st_size > _MOST_FILE_BYTES:
            raise ValueError("not a source file")
        data = path.read_bytes()
        data.decode()  # a patch is text, so it can keep only the bytes of UTF-8
        if name.endswith(".py") and re.match(rb"(.*\n)?[ \t]*#.*coding[:=][ \t]*(?!(?i:utf-?8))\w", data):
            raise ValueError("not UTF-8")
        return File(name.encode().decode(), data)

    def _at(self, language: str, path: str) -> list[File]:
        path = posixpath.normpath(f"/{path}").lstrip("/")
        return self._modules.get((language, path), {}).get(path, [])

    def package(self, file: File) -> list[File]:
        """The files whose top-level names this one sees without an import."""
        return self._at("go", posixpath.dirname(file.name)) if file.language == "go" else [file]

    def module(self, path: str, file: File) -> list[File]:
        """The files of the module that `file` imports by this path. There are none if it is not in the folder."""
        here = posixpath.dirname(file.name)
        if file.language == "go":
            roots = (name for name in self._go_modules if f"{path}/".startswith(f"{name}/"))
            root = max(roots, key=len, default="")
            return self._at("go", f"./{self._go_modules[root]}/{path.removeprefix(root)}") if root else []
        if file.language == "python":
            dots, path = len(path) - len(path.lstrip(".")), path.lstrip(".").replace(".", "/")
            if dots:
                return self._at("python", posixpath.join(here, "../" * (dots - 1), path))
            # A path starts at a folder that is no package, or at the name of the folder that we were given.
            found = [
                files
                for module, files in self._modules.get(("python", path), {}).items()
                if f"{module.removesuffix(path)}__init__.py" not in self.files
            ]
            first, _, rest = path.partition("/")
            found = found or ([self._at("python", rest)] if first == self.folder.name else [])
        elif path.startswith("."):
            return self._at(file.language, _module_name(posixpath.normpath(posixpath.join(here, path))))
        else:
            aliased = re.fullmatch(r"(?:[@~#]|src)/(.+)", _module_name(path))
            found = list(self._modules.get((file.language, aliased[1]), {}).values()) if aliased else []
        return found[0] if len(found) == 1 else []

    def exported(self, files: list[File], name: str) -> list[Syntax]:
        """What defines a name of a module."""
        waiting = list(files)
        for file in waiting:  # the list grows as it is read
            if name.rpartition(".")[2].encode() in file.data:
                own = file.top.names.get(name)
                if found := file.exports.get(name) or own:
                    return found
            if file.language != "go" and file.top:
                starred = (one for star in file.stars for one in self.module(star.word("module"), file))
                waiting += [one for one in starred if one not in waiting]
        return []

    def definitions(self, name: str, at: Syntax) -> list[Syntax]:
        """The functions, classes, parameters, assignments and imports that give a name its value at this place."""
        in_class = next(at.outwards("function", "class"), at)
        scopes = [in_class] if in_class.kind == "class" and at.file.language == "python" else []
        for scope in (*scopes, *at.outwards("function"), at.file.top):
            if name in scope.names:
                return scope.names[name]
        return self.exported(self.package(at.file), name)

    def imported(self, syntax: Syntax) -> list[Syntax] | list[File]:
        """What an import brings: the definitions of a name, or the files of a module."""
        path, key = syntax.word("module"), "default" if "default" in syntax.parts else syntax.word("key")
        files = self.module(path, syntax.file)
        if not key:
            return files
        found = [one for one in self.exported(files, key) if one is not syntax]
        if found or syntax.file.language != "python":
            return found
        return self.module(path + key if path.endswith(".") else f"{path}.{key}", syntax.file)

    def resolve(self, syntax: Syntax, depth: int = 20) -> Syntax | None:
        """The one expression, function or class that a name stands for, through imports and `module.name`.

        Anything else stands for itself. A parameter, or a name with no definition or with several, gives None.
        """
        found = self._meaning(syntax, depth)
        return found if isinstance(found, Syntax) else None

    def _meaning(self, syntax: Syntax, depth: int) -> Syntax | list[File] | None:
        syntax = syntax.inner
        found: list[Syntax] | list[File] = []
        if syntax.kind == "name":
            found = self.definitions(syntax.text, syntax)
        elif syntax.kind == "import":
            found = self.imported(syntax)
        elif syntax.kind in ("declare", "assign"):
            is_whole = all(target.inner.kind in ("name", "member") for target in syntax.all("target"))
            found = syntax.all("value") if is_whole and "operator" not in syntax.parts else []
        elif syntax.kind == "member" and depth:
            owner, key = self._meaning(syntax.all("object")[0], depth - 1), syntax.word("key")
            if isinstance(owner, list):
                found = self.exported(owner, key)
            elif owner:
                pairs = (pair for pair in owner.children if key in (pair.word("key"), pair.word("computed")))
                found = owner.names.get(key) or [value for pair in pairs for value in pair.all("value")]
        elif syntax.kind not in ("parameter", "loop"):
            return syntax
        if files := [one for one in found if isinstance(one, File)]:
            return files
        only = found[0] if len(found) == 1 and depth else None
        return self._meaning(only, depth - 1) if isinstance(only, Syntax) else None
