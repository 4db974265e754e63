"""What a piece of code holds or names, followed across a project's files."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from auditkit.code.project import Project
from auditkit.code.quoting import HOLE
from auditkit.code.syntax import File, Syntax, parameters_of
from auditkit.code.texts import Text, arguments_of, docstring_of, is_sum, joined, text_at

# These bound the work for one tool, so that the whole stays linear.
_MOST_REACHED, _LONGEST_TEXT = 3000, 100_000
_ROLES = {"descri": "description", "title": "title", "outputschema": "outputschema"}


@lru_cache(maxsize=10_000)
def label(name: str) -> str:
    """One spelling for `repo_path`, `repoPath` and `RepoPath`."""
    return re.sub(r"[\W_]+", "", name).lower()


def words(text: str) -> str:
    """Frameworks strip, dedent and rewrap, so texts are compared without regard to space."""
    return " ".join(text.split())


def name_of(syntax: Syntax | None) -> str:
    """The last word of a name, what a call calls, or what a key, a parameter or a definition is called."""
    if syntax is None or syntax.kind in ("name", "string"):
        return syntax.text.strip("\"'") if syntax else ""
    for part in ("key", "member", "name"):
        if part in syntax.parts:
            return syntax.word(part)
    inner = next((one for part in ("callee", "computed", "target") for one in syntax.all(part)), None)
    if syntax.kind == "object":
        return name_of(syntax.part("type"))
    return name_of(inner.inner if inner else None if syntax.inner is syntax else syntax.inner)


def members_of(syntax: Syntax) -> dict[str, Syntax]:
    """By label, the values that an object or a call's keywords give."""
    members = arguments_of(syntax) if syntax.kind == "call" else syntax.children if syntax.kind == "object" else []
    kinds = ("pair", "name") if syntax.kind == "object" else ("pair",)
    return {label(name_of(one)): one.part("value") or one for one in members if one.kind in kinds}


class Ref(NamedTuple):
    """A piece of code, and how it was reached."""

    syntax: Syntax
    way: tuple[Syntax, ...] = ()  # the names that were followed
    roles: frozenset[str] = frozenset()  # the labels of the keys and calls that it stands in


Index = dict[tuple[str, str], list[Syntax]]  # by role and word


def _index_of(file: File) -> Index:
    index: Index = defaultdict(list)
    for syntax in file.nodes.values():
        parent = syntax.parent or syntax
        if syntax.kind in ("function", "class", "pair", "declare"):
            index["defined", label(name_of(syntax))].append(syntax)
            for text in (text for text in docstring_of(syntax) if text.part.stop):
                index["string", words(text.value)].append(text.syntax)
        elif syntax.kind in ("name", "member"):
            index["used", name_of(syntax)].append(syntax)
        elif parent.kind != "string" and not is_sum(parent) and (whole := text_at(syntax)):
            index["string", words(whole.value)].append(syntax)
        if syntax.kind == "member" or parent.node.type in ("object_pattern", "property_signature"):
            index["picked", label(name_of(syntax) or syntax.text[:50])].append(syntax)
    return index


class Code:
    """A project with an index. It takes that of the files that have not changed from an `earlier` one."""

    def __init__(self, project: Project, earlier: "Code | None" = None) -> None:
        self.project = project
        known = earlier._by_file if earlier else {}
        self._by_file: dict[File, Index] = {file: known.get(file) or _index_of(file) for file in project.files.values()}
        self._index: Index = defaultdict(list)
        for key, found in (entry for index in self._by_file.values() for entry in index.items()):
            self._index[key] += found
        self._spelled: dict[Syntax, str] = {}

    def strings(self, text: str) -> list[Syntax]:
        return self._index["string", words(text)]

    def defined(self, name: str) -> list[Syntax]:
        return self._index["defined", label(name)]

    def uses(self, word: str) -> list[Syntax]:
        return self._index["used", word]

    def picks(self, key: str) -> bool:
        """Whether the code reads a member of this name by itself, or a type lists it."""
        return bool(self._index["picked", label(key)])

    def follow(self, syntax: Syntax) -> Syntax | None:
        """What a name stands for."""
        if syntax.kind not in ("name", "member"):
            return None
        if found := self.project.resolve(syntax):
            return found
        name, owner = name_of(syntax), syntax.part("object")
        if owner and name == "value":  # of an enum's member
            return (found := self.follow(owner)) and (found if found.kind == "string" else None)
        if owner and owner.text in ("self", "this"):
            options = next(syntax.outwards("class"), syntax).names.get(name, [])
        elif owner:  # a method of Go
            options = [one for one in self.defined(name) if one.word("owner") and one.word("member") == name]
        else:  # from another package of the same repository
            is_imported = any(one.kind == "import" for one in syntax.file.top.names.get(name, []))
            exported = (one for one in self.defined(name) if is_imported and name_of(one) == name and one.parent)
            options = [
                one for one in exported if one.kind == "declare" and one.file.lines[one.line - 1].startswith("export ")
            ]
        return self.project.resolve(options[0]) if len(options) == 1 else None

    def references(self, word: str, target: Syntax | None) -> set[Syntax]:
        """Each place that uses a constant by this name."""
        return {one for one in self.uses(word) if _is_read(one) and self.follow(one) is target}

    def text(self, syntax: Syntax) -> Text | None:
        """Also the name of a constant, which is a text with one computed part."""
        target = self.follow(syntax)
        return joined(syntax, [syntax], "+") if target and text_at(target) else text_at(syntax)

    def constant(self, hole: Syntax) -> tuple[Syntax, Text] | None:
        """The name in a computed part and its text, if it is a constant."""
        target = self.follow(name := hole.inner)
        return (name, text) if target and (text := text_at(target)) else None

    def spelled(self, text: Text) -> str:
        """A text with its constants filled in."""

        def filled(mark: re.Match[str]) -> str:
            if not (found := self.constant(text.holes[mark[0]])):
                return mark[0]
            if (inner := found[1]).syntax not in self._spelled:
                self._spelled[inner.syntax] = mark[0]  # for a constant that is built from itself
                if len(value := self.spelled(inner)) <= _LONGEST_TEXT:
                    self._spelled[inner.syntax] = value
            return self._spelled[inner.syntax]

        return HOLE.sub(filled, text.value)

    def reach(self, starts: Iterable[Ref], stop: Callable[[Ref], bool]) -> Iterator[Ref]:
        """All that these hold or name, the nearest first. Nothing is entered where `stop` holds."""
        waiting, seen = deque(starts), set[Syntax]()
        while waiting and len(seen) < _MOST_REACHED:
            if (ref := waiting.popleft()).syntax in seen:
                continue
            seen.add(ref.syntax)
            yield ref
            if stop(ref):
                continue
            if target := self.follow(ref.syntax):
                is_called = ref.syntax.parent and ref.syntax.parent.part("callee") is ref.syntax
                inside = target.all("body") + target.all("result") if is_called else [target]
                waiting += [Ref(one, (*ref.way, ref.syntax), ref.roles) for one in inside]
            else:
                held = [Ref(one, ref.way, ref.roles | _roles(role)) for one, role in _held(ref.syntax)]
                waiting.extendleft(reversed(held))


def _is_read(name: Syntax) -> bool:
    """Whether a name is used here, and not defined, imported or exported."""
    parent = name.parent or name
    is_own_part = any(name in parent.all(part) for part in ("target", "key", "name", "member"))
    is_passed_on = parent.node.type in ("export_specifier", "export_statement") or any(name.outwards("import"))
    return not is_own_part and not is_passed_on and name not in parent.names.get(name.text, [])


@lru_cache(maxsize=10_000)
def _roles(name: str) -> frozenset[str]:
    """`describe` and `WithDescription` both give a description."""
    return frozenset({label(name), *(role for hint, role in _ROLES.items() if hint in label(name))})


def _held(syntax: Syntax) -> Iterator[tuple[Syntax, str]]:
    """The parts that can belong to a definition, each with its role. What a handler does when it runs is none."""
    name, language = name_of(syntax), syntax.file.language
    if syntax.kind == "call":
        yield from ((argument, name) for argument in arguments_of(syntax) + syntax.all("bound"))
        yield from (
            (given, "") for given in syntax.children if given.node.type == "type_arguments" and language == "go"
        )
        if not label(name).endswith("tool"):  # the server that it is added to, or the tool before it
            yield from ((callee, "") for callee in syntax.all("callee"))
    elif syntax.kind == "function":
        yield from ((decorator, "") for decorator in syntax.all("decorator") if decorator.kind == "call")
        if "getter" in syntax.parts or (language == "go" and len(parameters_of(syntax)) == 1):  # or an option
            yield from ((body, name) for body in syntax.all("body"))
        elif language != "typescript":
            yield from ((parameter, "") for parameter in parameters_of(syntax))
            result = syntax.node.child_by_field_name("result" if language == "go" else "return_type")
            yield from ((child, "outputschema") for child in syntax.children if child.node == result)
    elif syntax.kind == "member":
        yield from (
            (owner, "") for owner in syntax.all("object") + (syntax.all("computed") if language == "go" else [])
        )
    elif syntax.kind != "binary" or syntax.word("operator") in ("%", "|", "||", "??", "or"):
        own = [one for part in ("key", "computed", "member", "name", "target", "tag") for one in syntax.all(part)]
        is_class_body = syntax.node.type == "block" and syntax.parent is not None and syntax.parent.kind == "class"
        for child in (child for child in syntax.children if child not in own):
            if not is_class_body or child.inner.kind == "declare":  # not its docstring, nor its methods
                yield child, name if syntax.kind in ("pair", "declare") else ""
