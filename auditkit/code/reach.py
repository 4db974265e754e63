"""What a piece of code holds or names, followed across a project's files."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from auditkit.code.syntax import Syntax
from auditkit.reading.text import loosely

_MOST_REACHED = 3000  # this bounds the work for one tool, so that the whole stays linear
_ROLES = {"descri": "description", "title": "title", "outputschema": "outputschema"}


class Ref(NamedTuple):
    """A piece of code, and how it was reached."""

    syntax: Syntax
    way: tuple[Syntax, ...] = ()  # the names that were followed
    roles: frozenset[str] = frozenset()  # the loose names of the keys and calls that it stands in


def reach(starts: Iterable[Ref], stop: Callable[[Ref], bool] = lambda _: False) -> Iterator[Ref]:
    """All that these hold or name, the nearest first. Nothing is entered where `stop` holds."""
    waiting, seen = deque(starts), set[Syntax]()
    while waiting and len(seen) < _MOST_REACHED:
        if (ref := waiting.popleft()).syntax in seen:
            continue
        seen.add(ref.syntax)
        yield ref
        if stop(ref):
            continue
        if target := ref.syntax.meaning:
            inside = target.all("body") + target.all("result") if ref.syntax.stands_as("callee") else [target]
            waiting += [Ref(one, (*ref.way, ref.syntax), ref.roles) for one in inside]
        else:
            held = [Ref(one, ref.way, ref.roles | _roles(role)) for one, role in _held(ref.syntax)]
            waiting.extendleft(reversed(held))


@lru_cache(maxsize=10_000)
def _roles(name: str) -> frozenset[str]:
    """`describe` and `WithDescription` both give a description."""
    return frozenset({loosely(name), *(role for hint, role in _ROLES.items() if hint in loosely(name))})


def _held(syntax: Syntax) -> Iterator[tuple[Syntax, str]]:
    """The parts that can belong to a definition, each with its role. What a handler does when it runs is none."""
    name = syntax.name
    if syntax.kind == "call":
        yield from ((argument, name) for argument in syntax.arguments + syntax.all("bound"))
        yield from ((given, "") for given in syntax.all("type"))
        if not loosely(name).endswith("tool"):  # the server that it is added to, or the tool before it
            yield syntax["callee"], ""
    elif syntax.kind == "function":
        yield from ((decorator, "") for decorator in syntax.all("decorator") if decorator.kind == "call")
        if "getter" in syntax.parts or (syntax.language == "go" and len(syntax.parameters) == 1):  # or an option
            yield from ((body, name) for body in syntax.all("body"))
        elif syntax.language != "typescript":
            yield from ((parameter, "") for parameter in syntax.parameters)
            yield from ((result, "outputschema") for result in syntax.all("returns"))
    elif syntax.kind == "member":
        yield syntax["object"], ""
        yield from ((of_type, "") for of_type in syntax.all("computed") if syntax.language == "go")
    elif syntax.kind != "binary" or syntax.word("operator") in ("%", "|", "||", "??", "or"):
        is_class_body = syntax.type == "block" and syntax.parent is not None and syntax.parent.kind == "class"
        for child in syntax.children:
            is_value = not child.stands_as("key", "computed", "member", "name", "target", "tag")
            if is_value and (not is_class_body or child.inner.kind == "declare"):  # not its docstring or a method
                yield child, name if syntax.kind in ("pair", "declare") else ""
