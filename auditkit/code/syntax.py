"""A source file's syntax, in terms that are the same for every language.

A language is one file in `queries/`. A pattern's capture `@is.KIND` gives a node its kind, and the other captures are
its parts. Where several patterns match one node, the parts add up and the last kind holds.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import tree_sitter_go
import tree_sitter_python
import tree_sitter_typescript
from tree_sitter import Language, Node, Parser, Query, QueryCursor

from auditkit.model.lazy import once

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
    """One node. Its `kind` is empty if no pattern names it."""

    __slots__ = ("children", "file", "kind", "names", "node", "parent", "parts")

    def __init__(self, node: Node, file: "File", parent: "Syntax | None") -> None:
        self.node, self.file, self.parent, self.kind = node, file, parent, ""
        self.children: list[Syntax] = []
        self.parts: dict[str, list[Syntax]] = {}
        self.names: dict[str, list[Syntax]] = {}  # of a file, a function or a class: what defines each name in it

    def part(self, name: str) -> "Syntax | None":
        return self.parts[name][0] if name in self.parts else None

    def all(self, name: str) -> list["Syntax"]:
        return self.parts.get(name, [])

    def word(self, part: str) -> str:
        """The text of a part, such as a name or a key."""
        return self.parts[part][0].text.strip("\"'") if part in self.parts else ""

    @property
    def text(self) -> str:
        return self.file.data[self.node.start_byte : self.node.end_byte].decode()

    @property
    def line(self) -> int:
        return self.node.start_point[0] + 1

    @property
    def inner(self) -> "Syntax":
        """Itself, without the brackets, casts and `await` around it."""
        found = self
        while found.kind == "same" or (not found.kind and len(found.children) == 1):
            found = found.part("value") or found.children[0]
        return found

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


def parameters_of(function: Syntax) -> list[Syntax]:
    listed = function.part("parameters")
    return listed.children if listed else function.all("parameter")


class File:
    """A source file. It is parsed when its syntax is first asked for."""

    def __init__(self, name: str, data: bytes) -> None:
        self.name, self.data = name, data  # the name has forward slashes, and starts at the code's folder
        self._grammar = _BY_SUFFIX.get(name.rpartition(".")[2], "typescript")
        self.language = self._grammar.replace("tsx", "typescript")
        self.exports: dict[str, list[Syntax]] = defaultdict(list)  # those that are not simply names of the file
        self.stars: list[Syntax] = []  # imports of all that a module has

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
                        found[:] = sorted(set(found), key=lambda part: part.node.start_byte)
                self._define(syntax, every[0])
        return nodes

    def _define(self, syntax: Syntax, top: Syntax) -> None:
        if syntax.kind == "assign" and next(syntax.outwards("function", "class"), top).kind == "class":
            return  # it only hands a compiled enum its empty object
        if syntax.kind == "star":
            self.stars.append(syntax)
        if export := syntax.word("export"):
            self.exports[export].append(syntax)
        if member := syntax.word("member"):
            if owner := syntax.word("owner"):  # a method that stands apart from its type
                top.names.setdefault(f"{owner}.{member}", []).append(syntax)
            elif holder := next(syntax.outwards("class"), None):
                holder.names.setdefault(member, []).append(syntax)
        if syntax.kind == "function":
            for parameter in parameters_of(syntax) + syntax.all("receiver"):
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
