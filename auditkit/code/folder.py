"""The scopes of a folder's files, and what a name in them refers to."""

from collections import defaultdict
from pathlib import Path

from auditkit.code.project import Project
from auditkit.code.python import read_python
from auditkit.code.source import File, Scope
from auditkit.code.trees import read_tree

# The name of a call that fills in a template -> what it would read as a field.
_FORMATTERS = {"{}": "[{}]", "%": "%", "Sprintf": "%", "sprintf": "%", "format": "%"}
_MOST_NAMESAKES = 8


class Code:
    """All the scopes of a folder."""

    def __init__(self, folder: Path) -> None:
        project = Project(folder)
        self.scopes: list[Scope] = []
        self.unreadable = project.unreadable
        self.lacks_parsers = False
        for name, file in project.files.items():
            try:
                self.scopes.append((read_python if name.endswith(".py") else read_tree)(File(name, file.data)))
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                self.unreadable.append(name)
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
