"""Values, members and imports, read from a file and written the way that it writes them."""

import json
import re
import sys
from collections.abc import Callable
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from auditkit.code.quoting import HOLE, Quote, quote_for
from auditkit.code.syntax import File, Syntax
from auditkit.code.texts import text_at
from auditkit.model.data import Json

COMPUTED = object()  # a value that reading the code does not give
NO_FORM = "we know no way to write this in the form that the code has here"
_CONSTANTS = {"true": True, "false": False, "null": None, "none": None, "nil": None}


class CannotWrite(Exception):
    """The message says why an edit cannot go into this code."""


class Splice(NamedTuple):
    """These bytes of a file become this code."""

    file: str
    start: int
    end: int
    code: str


class Option(NamedTuple):
    """One way to make a change. It suits only if each use of the names on its way is to change alike."""

    way: tuple[Syntax, ...]
    make: Callable[[], list[Splice]]


def splice(file: File, start: int, end: int, code: str) -> Splice:
    line_end = file.data.find(b"\n", start) + 1 or file.data.rfind(b"\n") + 1
    has_crlf = file.data.endswith(b"\r\n", 0, line_end)
    return Splice(file.name, start, end, re.sub(r"\r?\n", "\r\n", code) if has_crlf else code)


def insert(file: File, position: int, code: str) -> Splice:
    return splice(file, position, position, code)


def replace(syntax: Syntax, code: str, up_to: Syntax | None = None) -> Splice:
    if syntax.type == "shorthand_property_identifier":
        code = f"{syntax.text}: {code}"
    return splice(syntax.file, syntax.start, (up_to or syntax).end, code)


def after(syntax: Syntax, code: str) -> Splice:
    if syntax.kind == "name":
        return replace(syntax, syntax.text + code)
    return insert(syntax.file, syntax.end, code)


def before(member: Syntax, code: str) -> Splice:
    """Add to a list of members, in front of this one."""
    gap = f"\n{member.indent}" if member.starts_its_line else " "
    return insert(member.file, member.start, f"{code},{gap}")


def value_of(syntax: Syntax, depth: int = 8) -> Json:
    """The JSON that a literal or a constant gives."""
    syntax = (syntax.inner.meaning or syntax).inner
    if text := text_at(syntax):
        return COMPUTED if text.is_computed else text.spelled
    if syntax.kind == "list" and depth:
        return [value_of(member, depth - 1) for member in syntax.children]
    if syntax.kind == "object" and depth and all(member.kind == "pair" for member in syntax.children):
        return {pair.name: value_of(pair["value"], depth - 1) for pair in syntax.children}
    written = syntax.text
    if syntax.language == "go":  # which needs a helper to point at a constant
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
        quote = quote_in(file)
        other = "'" if quote.opening == '"' else '"'
        if file.language != "go" and quote.opening in value and other not in value:  # as the usual formatters do
            quote = quote_for(file.language, other)
        return quote.opening + quote.write(value) + quote.closing
    if isinstance(value, list):
        members = ", ".join(written(file, member) for member in value)
        of_type = "string" if {*map(type, value)} == {str} else "any"
        return f"[]{of_type}{{{members}}}" if file.language == "go" else f"[{members}]"
    if isinstance(value, dict):
        members = ", ".join(f"{key_in(file, key)}: {written(file, member)}" for key, member in value.items())
        if file.language == "typescript":
            return f"{{ {members} }}" if members else "{}"
        return f"map[string]any{{{members}}}" if file.language == "go" else f"{{{members}}}"
    if file.language == "python":
        return repr(value)
    return "nil" if value is None and file.language == "go" else json.dumps(value)


def add_member(brackets: Syntax, code: str, behind: Syntax | None = None) -> list[Splice]:
    """Add to an object or to a call's arguments, last or behind a member, with the commas and lines of the others."""
    file = brackets.file
    if not brackets.children:
        space = " " if file.language == "typescript" and brackets.kind == "object" else ""
        return [insert(file, brackets.start + 1, space + code + space)]
    behind = behind or brackets.children[-1]
    end = behind.end
    rest = re.compile(rb"([ \t]*,)?[ \t]*(?:(?:#|//)[^\r\n]*)?(?=\r?\n)").match(file.data, end)
    if not behind.starts_its_line:
        return [insert(file, end, f", {code}")]
    if rest and rest[1]:
        return [insert(file, rest.end(), f"\n{behind.indent}{code},")]
    comment = rest[0].decode() if rest else ""
    return [splice(file, end, rest.end() if rest else end, f",{comment}\n{behind.indent}{code}")]


def import_into(file: File, module: str, name: str) -> list[Splice]:
    """What a Python file needs in order to use a name."""
    if bound := file.top.names.get(name):
        if any(one.kind != "import" or one.word("key") != name or any(one.outwards("if")) for one in bound):
            raise CannotWrite(f"the file has another meaning for `{name}`")
        return []
    statements = [one for one in file.top.children if "import" in one.type]
    for statement in statements:
        names = statement.children[1:]
        if statement.text.split()[:2] == ["from", module] and names[0].kind != "star":
            later = next((one for one in names if one.text > name), None)
            return [before(later, name)] if later else add_member(statement, name)

    def group(path: str) -> int:
        """Imports stand in this order: the future's, the standard library's, other packages', the project's own."""
        if path.partition(".")[0] in sys.stdlib_module_names:
            return int(path != "__future__")
        return 3 if path.startswith(".") or file.project.module(path, file) else 2

    first = next(one for one in file.top.children if one.inner.kind != "string")
    head = takewhile(lambda one: not one.type.endswith("_definition"), file.top.children)
    earlier = [one for one in head if one in statements and group(one.text.split()[1]) <= group(module)]
    position = file.data.find(b"\n", earlier[-1].end) + 1 if earlier else first.start
    return [insert(file, position, f"from {module} import {name}\n")]
