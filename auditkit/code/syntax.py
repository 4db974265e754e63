"""A source file's syntax, in terms that are the same for every language.

A language is one file in `queries/`. A pattern's capture `@is.KIND` gives a node its kind, and the other captures are
its parts. Where several patterns match one node, the parts add up and the last kind holds.
"""

import re
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Protocol

import tree_sitter_go
import tree_sitter_python
import tree_sitter_typescript
from tree_sitter import Language, Node, Parser, Query, QueryCursor

from auditkit.model.lazy import once
from auditkit.model.places import Place
from auditkit.reading.text import loosely

# TypeScript's grammar reads JavaScript too.
_GRAMMARS = {
    "python": tree_sitter_python.language,
    "go": tree_sitter_go.language,
    "typescript": tree_sitter_typescript.language_typescript,
    "tsx": tree_sitter_typescript.language_tsx,
}
_MOST_DEPTH = 1000  # a query takes time by the square of the depth
_BY_SUFFIX = {"py": "python", "go": "go", "tsx": "tsx", "jsx": "tsx"}


@cache
def _query(grammar: str) -> Query:
    path = Path(__file__).parent / "queries" / f"{grammar.replace('tsx', 'typescript')}.scm"
    return Query(Language(_GRAMMARS[grammar]()), path.read_text(encoding="utf-8"))


class Syntax:
    """One node. Its `type` is the grammar's word for it, and its `kind` is ours, or empty if no pattern names it."""

    __slots__ = ("children", "end", "file", "kind", "language", "names", "node", "parent", "parts", "start", "type")

    def __init__(self, node: Node, file: "File", parent: "Syntax | None") -> None:
        self.node, self.file, self.parent, self.language = node, file, parent, file.language
        self.start, self.end = node.byte_range
        self.type, self.kind = node.type, ""
        self.children: list[Syntax] = []
        self.parts: dict[str, list[Syntax]] = {}
        self.names: dict[str, list[Syntax]] = {}  # of a file, a function or a class: what defines each name in it

    def __getitem__(self, part: str) -> "Syntax":
        return self.parts[part][0]

    def part(self, name: str) -> "Syntax | None":
        return self.parts[name][0] if name in self.parts else None

    def all(self, name: str) -> list["Syntax"]:
        return self.parts.get(name, [])

    def word(self, part: str) -> str:
        """The text of a part, such as a name or a key."""
        return self.parts[part][0].text.strip("\"'") if part in self.parts else ""

    @property
    def text(self) -> str:
        return self.file.data[self.start : self.end].decode()

    @property
    def line(self) -> int:
        return self.node.start_point[0] + 1

    @property
    def place(self) -> Place:
        return Place(self.file.name, self.line)

    @property
    def indent(self) -> str:
        """Of the line where it starts."""
        line = self.file.lines[self.line - 1]
        return line[: len(line) - len(line.lstrip(" \t"))]

    @property
    def starts_its_line(self) -> bool:
        return self.node.start_point[1] == len(self.indent)

    @property
    def inner(self) -> "Syntax":
        """Itself, without the brackets, casts and `await` around it."""
        found = self
        while found.kind == "same" or (not found.kind and len(found.children) == 1):
            found = found.part("value") or found.children[0]
        return found

    @property
    def value(self) -> "Syntax":
        """What a pair, a spread or a declaration gives. Anything else is its own value."""
        is_spread = self.kind in ("spread", "keywords") and self.children
        return (self.part("value") or (self.children[0] if is_spread else self)).inner

    @property
    def meaning(self) -> "Syntax | None":
        """Of a name or a member: the one expression, function or class that it stands for."""
        return self.file.project.follow(self) if self.kind in ("name", "member") else None

    @property
    def name(self) -> str:
        """The last word of a name, what a call calls, or what a key, a parameter or a definition is called."""
        if self.kind in ("name", "string"):
            return self.text.strip("\"'")
        for part in ("key", "member", "name"):
            if part in self.parts:
                return self.word(part)
        for part in ("type",) if self.kind == "object" else ("callee", "computed", "target"):
            if part in self.parts:
                return self[part].inner.name
        return "" if self.inner is self else self.inner.name

    @property
    def arguments(self) -> list["Syntax"]:
        return self["arguments"].children if "arguments" in self.parts else self.all("argument")

    @property
    def parameters(self) -> list["Syntax"]:
        return self["parameters"].children if "parameters" in self.parts else self.all("parameter")

    @property
    def members(self) -> dict[str, "Syntax"]:
        """By loose name, the values that an object or a call's keywords give."""
        listed, kinds = (self.children, ("pair", "name")) if self.kind == "object" else (self.arguments, ("pair",))
        return {loosely(one.name): one.part("value") or one for one in listed if one.kind in kinds}

    def stands_as(self, *parts: str) -> "Syntax | None":
        """Its parent, if it is one of these parts of that."""
        parent = self.parent
        return parent if parent and any(self in parent.all(part) for part in parts) else None

    def around(self, *kinds: str) -> "Syntax | None":
        return next(self.outwards(*kinds), None)

    def outwards(self, *kinds: str) -> Iterator["Syntax"]:
        """What stands around it and is of these kinds, the nearest first."""
        up = self.parent
        while up:
            if up.kind in kinds:
                yield up
            up = up.parent

    def walk(self) -> Iterator["Syntax"]:
        waiting = [self]
        while waiting:
            yield (syntax := waiting.pop())
            waiting += reversed(syntax.children)


def bound_names(target: Syntax) -> Iterator[str]:
    """The names that an assignment or a parameter binds."""
    target = target.inner
    if target.kind == "name":
        yield target.text
    elif target.kind in ("list", "object", "pair", "parameter", "spread", "keywords"):
        for inner in target.all("target") or target.all("value") or target.children:
            yield from bound_names(inner)


class Surroundings(Protocol):
    """What a file needs to know of its project."""

    files: dict[str, "File"]

    def follow(self, name: Syntax) -> Syntax | None: ...

    def module(self, path: str, file: "File") -> list["File"]: ...


class File:
    """A source file. It is parsed when its syntax is first asked for."""

    def __init__(self, name: str, data: bytes, project: Surroundings) -> None:
        self.name, self.data, self.project = name, data, project  # the name starts at the code's folder
        self._grammar = _BY_SUFFIX.get(name.rpartition(".")[2], "typescript")
        self.language = self._grammar.replace("tsx", "typescript")

    @once
    def root(self) -> Node:
        return Parser(Language(_GRAMMARS[self._grammar]())).parse(self.data).root_node

    @once
    def lines(self) -> list[str]:
        return self.data.decode().split("\n")

    @property
    def top(self) -> Syntax:
        return self.nodes[self.root.id]

    @once
    def nodes(self) -> dict[int, Syntax]:
        """By the id of tree-sitter's node."""
        every = [Syntax(self.root, self, None)]
        for syntax in every:  # the list grows as it is read
            syntax.children = [Syntax(node, self, syntax) for node in syntax.node.named_children if not node.is_extra]
            every += syntax.children
        nodes = {syntax.node.id: syntax for syntax in every}
        cursor = QueryCursor(_query(self._grammar))
        cursor.set_max_start_depth(_MOST_DEPTH)
        for _, captures in sorted(cursor.matches(self.root), key=lambda match: match[0]):
            kind = next(name for name in captures if name.startswith("is."))
            if match := nodes.get(captures.pop(kind)[0].id):  # a comment is not among the nodes
                match.kind = kind.removeprefix("is.")
                for name, (node, *_) in captures.items():
                    if not node.is_extra:
                        match.parts.setdefault(name, []).append(nodes.get(node.id) or Syntax(node, self, match))
        for syntax in every:
            if syntax.parts:
                for found in syntax.parts.values():
                    if len(found) > 1:
                        found[:] = sorted(set(found), key=lambda part: part.start)
                self._define(syntax, every[0])
        return nodes

    @once
    def faults(self) -> int:
        """How many errors its syntax has. Python's own parser knows more of them than the grammar does."""
        count = sum(one.node.is_error or one.node.is_missing for one in self.nodes.values()) + self.root.has_error
        try:
            with warnings.catch_warnings(action="ignore"):  # about their escapes
                if self.language == "python":
                    compile(self.data, self.name, "exec", dont_inherit=True)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            count += 1
        return count

    def _define(self, syntax: Syntax, top: Syntax) -> None:
        """Enter it among the names of its scope. A key with a space in it cannot be taken for a name."""
        if syntax.kind == "assign" and (syntax.around("function", "class") or top).kind == "class":
            return  # it only hands a compiled enum its empty object
        if syntax.kind == "star":
            top.names.setdefault("import *", []).append(syntax)
        if export := syntax.word("export"):
            top.names.setdefault(f"export {export}", []).append(syntax)
        if owner := syntax.word("owner"):
            top.names.setdefault(f"methods of {owner}", []).append(syntax)
        elif "member" in syntax.parts and (holder := syntax.around("class")):
            holder.names.setdefault(syntax.word("member"), []).append(syntax)
        if syntax.kind == "function":
            for parameter in syntax.parameters + syntax.all("receiver"):
                syntax.names |= {name: [parameter] for name in bound_names(parameter)}
        names = [syntax.word("name")] if "name" in syntax.parts else []
        if package := syntax.word("package"):
            names = [re.sub(r"/v\d+$", "", package).rpartition("/")[2]]
        if syntax.kind in ("declare", "assign", "loop"):
            names = [name for target in syntax.all("target") for name in bound_names(target)]
        for name in names:
            scopes = [*syntax.outwards("function", "class"), top]
            declared = (scope for scope in scopes if name in scope.names and scope.kind != "class")
            scope = next(declared, scopes[0]) if syntax.kind == "assign" else scopes[0]
            known = scope.names.setdefault(name, [])
            if syntax.kind != "declare" or syntax.parts.keys() & {"value", "type"}:
                known.append(syntax)
