"""Values, members and imports, read from a file and written the way that it writes them."""

import json
import re
import sys
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from auditkit.code.quoting import HOLE, Quote
from auditkit.code.reach import Code, name_of
from auditkit.code.syntax import File, Syntax
from auditkit.code.texts import quote_for
from auditkit.model.data import Json

COMPUTED = object()  # a value that reading the code does not give
_CONSTANTS = {"true": True, "false": False, "null": None, "none": None, "nil": None}


class CannotWrite(Exception):
    """The message says why an edit cannot go into this code."""


class Splice(NamedTuple):
    """These bytes of a file become this code."""

    file: str
    start: int
    end: int
    code: str


def splice(file: File, start: int, end: int, code: str) -> Splice:
    line_end = file.data.find(b"\n", start) + 1 or file.data.rfind(b"\n") + 1
    return Splice(
        file.name, start, end, re.sub(r"\r?\n", "\r\n", code) if file.data.endswith(b"\r\n", 0, line_end) else code
    )


def replace(syntax: Syntax, code: str) -> Splice:
    if syntax.node.type == "shorthand_property_identifier":
        code = f"{syntax.text}: {code}"
    return splice(syntax.file, syntax.node.start_byte, syntax.node.end_byte, code)


def after(syntax: Syntax, code: str) -> Splice:
    if syntax.kind == "name":
        return replace(syntax, syntax.text + code)
    return splice(syntax.file, syntax.node.end_byte, syntax.node.end_byte, code)


def before(member: Syntax, code: str) -> Splice:
    """Add to a list of members, in front of this one."""
    gap = f"\n{indent_of(member)}" if starts_its_line(member) else " "
    return splice(member.file, member.node.start_byte, member.node.start_byte, f"{code},{gap}")


def indent_of(syntax: Syntax) -> str:
    """Of the line where it starts."""
    line = syntax.file.lines[syntax.line - 1]
    return line[: len(line) - len(line.lstrip(" \t"))]


def starts_its_line(syntax: Syntax) -> bool:
    return syntax.node.start_point[1] == len(indent_of(syntax))


def value_of(code: Code, syntax: Syntax, depth: int = 8) -> Json:
    """The JSON that a literal or a constant gives."""
    syntax = (code.follow(syntax.inner) or syntax).inner
    if text := code.text(syntax):
        return COMPUTED if HOLE.search(value := code.spelled(text)) else value
    if syntax.kind == "list" and depth:
        return [value_of(code, member, depth - 1) for member in syntax.children]
    if syntax.kind == "object" and depth and all(member.kind == "pair" for member in syntax.children):
        return {name_of(pair): value_of(code, pair.all("value")[0], depth - 1) for pair in syntax.children}
    written = syntax.text
    if syntax.file.language == "go":  # which needs a helper to point at a constant
        written = re.sub(r"&?\[\]\w+\{(\w+)\}\[0\]|[\w.]+\(([\w.-]+)\)", r"\1\2", written)
    try:
        return _CONSTANTS[written.lower()] if written.lower() in _CONSTANTS else json.loads(written.replace("_", ""))
    except ValueError:
        return COMPUTED


@lru_cache(maxsize=100)
def quote_in(file: File) -> Quote:
    """The quotes that most of a file's strings have."""
    marks = re.findall(rb"""[(:,=\[]\s*(['"])""", file.data)
    return quote_for(file.language, "'" if marks.count(b"'") > marks.count(b'"') else '"')


def key_in(file: File, key: str, is_quoted: bool = False) -> str:
    is_bare = file.language == "typescript" and key.replace("$", "_").isidentifier() and not is_quoted
    return key if is_bare else written(file, key)


def written(file: File, value: Json) -> str:
    """A value as a literal of the file's language."""
    if isinstance(value, str):
        if HOLE.search(value):
            raise CannotWrite("the new words are not text")
        return (quote := quote_in(file)).opening + quote.write(value) + quote.closing
    if isinstance(value, list):
        members = ", ".join(written(file, member) for member in value)
        return (
            f"[]{'string' if {*map(type, value)} == {str} else 'any'}{{{members}}}"
            if file.language == "go"
            else f"[{members}]"
        )
    if isinstance(value, dict):
        members = ", ".join(f"{key_in(file, key)}: {written(file, member)}" for key, member in value.items())
        if file.language == "typescript":
            return f"{{ {members} }}" if members else "{}"
        return f"map[string]any{{{members}}}" if file.language == "go" else f"{{{members}}}"
    return (
        repr(value)
        if file.language == "python"
        else json.dumps(value).replace("null", "nil" if file.language == "go" else "null")
    )


def add_member(brackets: Syntax, code: str, behind: Syntax | None = None) -> list[Splice]:
    """Add to an object or to a call's arguments, last or behind a member, with the commas and lines of the others."""
    file = brackets.file
    if not brackets.children:
        space = " " if file.language == "typescript" and brackets.kind == "object" else ""
        return [splice(file, brackets.node.start_byte + 1, brackets.node.start_byte + 1, space + code + space)]
    behind = behind or brackets.children[-1]
    end = behind.node.end_byte
    rest = re.compile(rb"([ \t]*,)?[ \t]*(?:(?:#|//)[^\r\n]*)?(?=\r?\n)").match(file.data, end)
    if not starts_its_line(behind):
        return [splice(file, end, end, f", {code}")]
    if rest and rest[1]:
        return [splice(file, rest.end(), rest.end(), f"\n{indent_of(behind)}{code},")]
    comment = rest[0].decode() if rest else ""
    return [splice(file, end, rest.end() if rest else end, f",{comment}\n{indent_of(behind)}{code}")]


def import_into(code: Code, file: File, module: str, name: str) -> list[Splice]:
    """What a Python file needs in order to use a name."""
    if bound := file.top.names.get(name):
        if any(one.kind != "import" or one.word("key") != name or any(one.outwards("if")) for one in bound):
            raise CannotWrite(f"the file has another meaning for `{name}`")
        return []
    statements = [one for one in file.top.children if "import" in one.node.type]
    for statement in statements:
        names = statement.children[1:]
        if statement.text.split()[:2] == ["from", module] and names[0].kind != "star":
            later = next((one for one in names if one.text > name), None)
            return [before(later, name)] if later else add_member(statement, name)

    def group(path: str) -> int:
        """Imports stand in this order: the future's, the standard library's, other packages', the project's own."""
        if path.partition(".")[0] in sys.stdlib_module_names:
            return int(path != "__future__")
        return 3 if path.startswith(".") or code.project.module(path, file) else 2

    first = next(one for one in file.top.children if one.inner.kind != "string")
    head = takewhile(lambda one: not one.node.type.endswith("_definition"), file.top.children)
    line = f"from {module} import {name}"
    earlier = [one for one in head if one in statements and group(one.text.split()[1]) <= group(module)]
    if not earlier:
        return [splice(file, first.node.start_byte, first.node.start_byte, f"{line}\n")]
    end = file.data.find(b"\n", earlier[-1].node.end_byte) + 1
    return [splice(file, end, end, f"{line}\n")]
