"""What is kept of a source file, in any language: its strings, and the named scopes that they stand in."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from auditkit.code.quoting import FIRST_HOLE, MOST_HOLES, Quote


class Place(NamedTuple):
    file: str  # with forward slashes, from the folder of the code
    line: int


class File(NamedTuple):
    name: str
    data: bytes


@lru_cache(maxsize=10_000)
def label(name: str) -> str:
    """One spelling for `repo_path`, `repoPath` and `RepoPath`."""
    return re.sub(r"[\W_]+", "", name).lower()


@lru_cache(maxsize=10_000)
def labels_of(*names: str) -> frozenset[str]:
    """The names, and the keys that they stand for: `describe` and `WithDescription` give a description."""
    own = {label(name) for name in names} - {""}
    keys = {"descri": "description", "title": "title", "array": "items"}
    return frozenset(own | {key for hint, key in keys.items() if any(hint in name for name in own)})


@dataclass(eq=False, slots=True)
class Scope:
    # "file", "class", "function", its "body", a "variable", a "group" (a call or an object), or a "key" in a group
    kind: str
    file: File
    line: int = 1
    name: str = ""
    labels: frozenset[str] = frozenset()
    parent: "Scope | None" = None
    children: list["Scope"] = field(default_factory=list)
    texts: list["Text"] = field(default_factory=list)
    uses: list[str] = field(default_factory=list)  # dotted names
    defines: dict[str, list["Scope"]] = field(default_factory=dict)

    def open(self, kind: str, line: int, name: str = "", *aliases: str) -> "Scope":
        inner = Scope(kind, self.file, line, name, labels_of(name, *aliases), self)
        self.children.append(inner)
        if kind in ("class", "function", "variable"):
            self.defines.setdefault(name, []).append(inner)
        elif kind == "key" and self.kind == "group" and self.parent and self.parent.kind in ("variable", "key"):
            self.parent.defines.setdefault(name, []).append(inner)
        return inner

    def outwards(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent


class Literal(NamedTuple):
    """One quoted string, or without a quote one computed operand, at these bytes of its file."""

    start: int
    end: int
    quote: Quote | None
    body: str  # as written, with a mark for each hole

    @property
    def value(self) -> str:
        return self.quote.read(self.body) if self.quote else self.body


@dataclass(eq=False, slots=True)
class Text:
    """An expression that gives a string, or one part of a docstring."""

    scope: Scope
    line: int
    literals: list[Literal] = field(default_factory=list)
    holes: dict[str, str] = field(default_factory=dict)  # mark -> the code of a computed part
    operator: str = ""  # what stands between the literals in the code
    separator: str = ""  # what `join` puts between them
    part: slice = field(default_factory=lambda: slice(0, None))
    labels: frozenset[str] = frozenset()
    margin: str = ""  # of a docstring's further lines
    forbidden: frozenset[str] = frozenset()  # patterns for words that the framework would not read as plain words here

    def hole(self, code: str) -> str:
        mark = chr(FIRST_HOLE + len(self.holes) % MOST_HOLES)
        self.holes[mark] = code
        return mark

    def add_operand(self, start: int, end: int) -> None:
        self.literals.append(Literal(start, end, None, self.hole(self.scope.file.data[start:end].decode())))

    @property
    def whole(self) -> str:
        return self.separator.join(literal.value for literal in self.literals)

    @property
    def value(self) -> str:
        return self.whole[self.part]

    @property
    def gaps(self) -> list[str]:
        return [self.scope.file.data[left.end : right.start].decode() for left, right in pairwise(self.literals)]
