"""A folder of source code: what each name in it stands for, and where each word is used."""

import posixpath
import re
from collections import defaultdict
from pathlib import Path

from auditkit.code.files import source_files
from auditkit.code.syntax import File, Syntax
from auditkit.code.texts import docstring_of, is_sum, spelt_out, words
from auditkit.model.data import lists_by_key
from auditkit.model.lazy import remembered
from auditkit.reading.text import loosely

_MOST_STEPS = 20  # from a name to its value


@remembered
def _index_of(file: File) -> list[tuple[tuple[str, str], Syntax]]:
    """Pieces of code, each by its role and a word."""
    index = []
    for syntax in file.nodes.values():
        parent = syntax.parent or syntax
        if syntax.kind in ("function", "class", "pair", "declare"):
            index.append((("defined", loosely(syntax.name)), syntax))
            index += [(("string", words(text.value)), text.syntax) for text in docstring_of(syntax) if text.part.stop]
        elif syntax.kind in ("name", "member"):
            index.append((("used", syntax.name), syntax))
        elif parent.kind != "string" and not is_sum(parent) and (whole := spelt_out(syntax)):
            index.append((("string", words(whole.value)), syntax))
        if syntax.kind == "member" or parent.type in ("object_pattern", "property_signature"):
            index.append((("picked", loosely(syntax.name or syntax.text[:50])), syntax))
    return index


def _module_name(path: str) -> str:
    """A file's path as an import gives it."""
    return re.sub(r"(?:(?:^|/)(?:__init__|index))?(?:\.(?:py|[cm]?[jt]sx?))?$", "", path, count=1)


class Project:
    def __init__(self, folder: Path) -> None:
        sources, self.unreadable = source_files(folder)
        self.folder, self.files = folder, {name: File(name, data, self) for name, data in sources.items()}
        self._index: dict[tuple[str, str], list[Syntax]] = {}
        # By language, then by every end of a module's path, since we do not know where an import's path starts.
        self._modules: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(dict)
        for file in self.files.values():
            module = posixpath.dirname(file.name) if file.language == "go" else _module_name(file.name)
            steps = module.split("/")
            for start in range(len(steps)):
                self._modules[file.language, "/".join(steps[start:])].setdefault(module, []).append(file.name)
        self._go_modules = {
            found[1]: posixpath.dirname(path.relative_to(folder).as_posix())
            for path in (*folder.glob("go.mod"), *folder.glob("*/go.mod"))
            if path.is_file() and (found := re.search(r"^module\s+(\S+)", path.read_text(errors="replace"), re.M))
        }

    def use(self, files: dict[str, File]) -> None:
        """From now on, read these versions of its files."""
        self.files, self._index = files, {}

    # Words

    def _find(self, role: str, word: str) -> list[Syntax]:
        self._index = self._index or lists_by_key(entry for file in self.files.values() for entry in _index_of(file))
        return self._index.get((role, word), [])

    def strings(self, text: str) -> list[Syntax]:
        return self._find("string", words(text))

    def defined(self, name: str) -> list[Syntax]:
        return self._find("defined", loosely(name))

    def uses(self, word: str) -> list[Syntax]:
        return self._find("used", word)

    def picks(self, key: str) -> bool:
        """Whether the code reads a member of this name by itself, or a type lists it."""
        return bool(self._find("picked", loosely(key)))

    # Modules

    def _at(self, language: str, path: str) -> list[File]:
        path = posixpath.normpath(f"/{path}").lstrip("/")
        return [self.files[name] for name in self._modules.get((language, path), {}).get(path, [])]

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
            ending = self._modules.get(("python", path), {})
            found = [module for module in ending if f"{module.removesuffix(path)}__init__.py" not in self.files]
            first, _, rest = path.partition("/")
            found = found or ([rest] if first == self.folder.resolve().name else [])
        elif path.startswith("."):
            return self._at(file.language, _module_name(posixpath.normpath(posixpath.join(here, path))))
        else:
            aliased = re.fullmatch(r"(?:[@~#]|src)/(.+)", _module_name(path))
            found = list(self._modules.get((file.language, aliased[1]), {})) if aliased else []
        return self._at(file.language, found[0]) if len(found) == 1 else []

    # Names

    def exported(self, files: list[File], name: str) -> list[Syntax]:
        """What defines a name of a module."""
        waiting = list(files)
        for file in waiting:  # the list grows as it is read
            if file.language != "go" or name.encode() in file.data:  # which spares parsing all of a Go package
                if found := file.top.names.get(f"export {name}") or file.top.names.get(name):
                    return found
                stars = file.top.names.get("import *", [])
                starred = (one for star in stars for one in self.module(star.word("module"), file))
                waiting += [one for one in starred if one not in waiting]
        return []

    def definitions(self, name: str, at: Syntax) -> list[Syntax]:
        """The functions, classes, parameters, assignments and imports that give a name its value at this place."""
        in_class = at.around("function", "class") or at
        scopes = [in_class] if in_class.kind == "class" and at.language == "python" else []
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
        if found or syntax.language != "python":
            return found
        return self.module(path + key if path.endswith(".") else f"{path}.{key}", syntax.file)

    def attributes(self, of_class: Syntax) -> dict[str, list[Syntax]]:
        """What defines each member of a class. Go's methods stand apart from their type."""
        files = self.package(of_class.file) if of_class.language == "go" else []
        methods = (one for file in files for one in file.top.names.get(f"methods of {of_class.name}", []))
        return of_class.names | {method.name: [method] for method in methods}

    def follow(self, name: Syntax) -> Syntax | None:
        """Through imports and members. A parameter, or a name with no definition or with several, gives None."""
        found = self._meaning(name, _MOST_STEPS)
        if not found and len(options := self._likely(name)) == 1:
            found = self._meaning(options[0], _MOST_STEPS)
        return found if isinstance(found, Syntax) else None

    def _likely(self, syntax: Syntax) -> list[Syntax]:
        """What may define a name that no import or declaration leads to."""
        name, owner = syntax.name, syntax.part("object")
        if owner and name == "value":  # of an enum's member
            return [found] if (found := owner.meaning) and found.kind == "string" else []
        if owner and owner.text in ("self", "this"):
            return (syntax.around("class") or syntax).names.get(name, [])
        if owner and syntax.language == "go":  # a method
            return [one for one in self.defined(name) if one.word("owner") and one.name == name]
        is_imported = any(one.kind == "import" for one in syntax.file.top.names.get(name, []))
        if owner or syntax.language != "typescript" or not is_imported:
            return []
        # From another package of the same repository.
        namesakes = [one for one in self.defined(name) if one.kind == "declare" and one.name == name]
        return [one for one in namesakes if one.file.lines[one.line - 1].startswith("export ")]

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
            owner, key = self._meaning(syntax["object"], depth - 1), syntax.word("key")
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
