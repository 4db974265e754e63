"""The line of each tool, and of each value in it, in a saved list."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from auditkit.collect.lists import SPELLINGS, without_http
from auditkit.model.data import MAX_DEPTH, child

# No parser that takes comments gives lines. The text has passed one already, so this need not judge it.
_TOKEN = re.compile(
    r"""(?P<string>"(?:[^"\\]++|\\.)*+"?) | (?P<bracket>[\[\]{}]) | (?P<scalar>[\w.+-]+)
    | (?://|^\#|^```)[^\n]* | /\*.*?(?:\*/|\Z)""",
    re.S | re.M | re.X,
)


class _Value(NamedTuple):
    line: int
    token: str
    members: dict[str, "_Value"]


def _unquoted(token: str) -> str:
    try:
        return str(json.loads(token, strict=False)) if token.startswith('"') else ""
    except ValueError:
        return ""


def _parse(text: str) -> _Value:
    """All that looks like JSON, as one array. A member's line is that of its key."""
    stack, key, line, position = [_Value(1, "[", {})], None, 1, 0
    for token in (token for token in _TOKEN.finditer(text) if token.lastgroup):
        line, position = line + text.count("\n", position, token.start()), token.start()
        if token[0] in ("]", "}"):
            stack, key = stack[:-1] or stack, None
        elif stack[-1].token == "{" and key is None:
            key = _unquoted(token[0]), line
        else:
            name, start = key or (str(len(stack[-1].members)), line)
            stack[-1].members[name], key = _Value(start, token[0], {}), None
            if token["bracket"]:
                stack.append(stack[-1].members[name])
            if len(stack) > 2 * MAX_DEPTH:
                break
    return stack[0]


def _tools(value: _Value) -> Iterator[_Value]:
    inner = [value.members[key] for key in ("result", "tools", "function") if key in value.members]
    if value.token == "[" or (inner and "inputSchema" not in value.members):
        for member in inner or value.members.values():
            yield from _tools(member)
    elif "name" in value.members:
        yield value


def _lines(value: _Value, pointer: str = "") -> Iterator[tuple[str, int]]:
    yield pointer, value.line
    for key, member in value.members.items():
        if pointer in ("", "/annotations", "/execution") and SPELLINGS.get(key, key) not in value.members:
            key = SPELLINGS[key]
        yield from _lines(member, child(pointer, key))


def lines_in_list(text: str) -> dict[str, dict[str, int]]:
    """Tool name -> pointer -> line. Of two tools with one name the first counts. Text that is no list gives nothing."""
    found: dict[str, dict[str, int]] = {}
    for tool in _tools(_parse(without_http(text.replace("\r\n", "\n").replace("\r", "\n")))):
        if name := _unquoted(tool.members["name"].token):
            found.setdefault(name, dict(_lines(tool)))
    return found
