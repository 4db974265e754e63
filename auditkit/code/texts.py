"""The expressions that give a string, as they are spelled in Python, JavaScript and Go."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from auditkit.code.quoting import FIRST_HOLE, MOST_HOLES, Quote
from auditkit.code.syntax import Syntax

GO = Quote("go", '"', '"', '"')
TAG_TEXT = Quote("go", "", "", '["`]')
NOT_A_TAG_TEXT = r"\A\S*=|,(?:description|title)="
_SECTION = r"(?m)^[ \t]*(?:(?:Args|Arguments|Parameters|Params|Returns?|Yields|Raises|Examples?):[ \t]*$|:param )"
_ENTRY = re.compile(r"^([ \t]*)(?::param (?:\S+ )?)?(\w+)(?: ?\(.*?\))?:\s+?(\S.*(?:\n\1[ \t]+\S.*)*)", re.M)
_ENTRIES = re.compile(r"(?m)^(?:[ \t]*(?:Args|Arguments|Parameters|Params):[ \t]*$|(?=[ \t]*:param ))")
_TAG = re.compile(rb'(\w+):"((?:\\.|[^"\\])*)"')
_TAG_OPTION = re.compile(rb"(?:^|,)(description|title)=((?:\\\\,|[^,])*)")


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
    """An expression that gives a string, or one part of a docstring or of a struct's tag."""

    syntax: Syntax
    literals: list[Literal] = field(default_factory=list)
    holes: dict[str, Syntax] = field(default_factory=dict)  # by mark, the code of each computed part
    operator: str = ""  # what stands between the literals in the code
    separator: str = ""  # what `join` puts between them
    part: slice = field(default_factory=lambda: slice(0, None))
    key: str = ""  # of a tag or a docstring, such as "description"
    about: str = ""  # the parameter of a docstring's entry
    margin: str = ""  # of a docstring's further lines
    forbidden: tuple[str, ...] = ()  # patterns for words that the framework would not read as plain words here

    def hole(self, code: Syntax) -> str:
        mark = chr(FIRST_HOLE + len(self.holes) % MOST_HOLES)
        self.holes[mark] = code
        return mark

    @property
    def whole(self) -> str:
        return self.separator.join(literal.value for literal in self.literals)

    @property
    def value(self) -> str:
        return self.whole[self.part]

    @property
    def line(self) -> int:
        return self.syntax.line + self.whole.count("\n", 0, self.part.start)

    @property
    def gaps(self) -> list[str]:
        return [self.syntax.file.data[left.end : right.start].decode() for left, right in pairwise(self.literals)]


@cache
def quote_for(language: str, opening: str, has_lines: bool = False) -> Quote:
    mark = opening.lstrip("rRfFuUbB")
    if language == "go":
        return Quote("go", mark, mark, mark, True, GO) if mark == "`" else GO
    if language != "python":
        return Quote("javascript", mark, mark, r"`|\$(?=\{)" if mark == "`" else mark, mark == "`" and has_lines)
    special = rf"{mark[0]}(?={mark[:2]}|\Z)" if len(mark) == 3 else mark
    cooked = quote_for(language, re.sub("[rR]", "", opening)) if "r" in opening.lower() else None
    return Quote(
        "python", opening, mark, f"{special}|[{{}}]" if "f" in opening.lower() else special, len(mark) == 3, cooked
    )


def _literal(text: Text, string: Syntax) -> Literal:
    node, data = string.node, string.file.data
    if string.kind != "string" or node.has_error:
        return Literal(node.start_byte, node.end_byte, None, text.hole(string))
    opening, closing = node.children[0], node.children[-1]
    body, position = "", opening.end_byte
    for hole in (child for child in string.children if child.node.type in ("interpolation", "template_substitution")):
        body += data[position : hole.node.start_byte].decode() + text.hole(hole)
        position = hole.node.end_byte
    mark = data[opening.start_byte : opening.end_byte].decode()
    # The grammar counts the backslashes at the end of a raw string as part of its closing quote.
    body += data[position : closing.end_byte - len(mark.lstrip("rRfFuUbB"))].decode()
    return Literal(node.start_byte, node.end_byte, quote_for(string.file.language, mark, "\n" in body), body)


def joined(syntax: Syntax, operands: list[Syntax], operator: str = "", separator: str = "") -> Text:
    text = Text(syntax, operator=operator, separator=separator)
    for operand in operands:
        strings = operand.children if operand.node.type == "concatenated_string" else [operand]
        text.literals += [_literal(text, string) for string in strings]
    return text


def is_sum(syntax: Syntax | None) -> bool:
    return syntax is not None and syntax.kind == "binary" and syntax.word("operator") == "+"


def arguments_of(call: Syntax) -> list[Syntax]:
    return listed.children if (listed := call.part("arguments")) else call.all("argument")


def text_at(syntax: Syntax) -> Text | None:
    """The text that a string, a sum or a `join` of strings gives."""
    if syntax.kind == "string":
        text = joined(syntax, [syntax])
        if syntax.parent and syntax.parent.part("bound") is syntax:  # a tag may read escapes in its own way
            text.forbidden = (r"[`\\]|\$\{|[^\S \n]", *([] if "\n" in syntax.text else [r"\n"]))
        return text
    if is_sum(syntax):
        operands = [syntax]
        while is_sum(operands[-1]):
            operands[-1:] = operands[-1].all("right") + operands[-1].all("left")
        return joined(syntax, operands[::-1], "+")
    callee = syntax.part("callee")
    if callee and callee.word("key") == "join" and len(given := arguments_of(syntax)) == 1:
        lines, glue = callee.all("object")[0], given[0]
        lines, glue = (glue, lines) if syntax.file.language == "python" else (lines, glue)
        if lines.kind == "list" and lines.children and all(one.kind == "string" for one in (glue, *lines.children)):
            return joined(syntax, lines.children, ",", joined(glue, [glue]).value)
    return None


def docstring_of(definition: Syntax) -> Iterator[Text]:
    """Frameworks send the whole of it, or what stands above `Args:` and one entry for each parameter."""
    is_python = definition.file.language == "python" and definition.kind in ("function", "class")
    body = definition.children[-1].children if is_python else []
    if not body or (string := body[0].inner).kind != "string":
        return
    text = joined(string, [string])
    before = string.file.lines[string.line - 1][: string.node.start_point[1]]
    text.margin, text.key, value = before if before.isspace() else "", "description", text.value
    yield text
    if section := re.search(_SECTION, value):
        yield replace(text, part=slice(0, section.start()), forbidden=(_SECTION,))
    for entry in _ENTRY.finditer(value, heading.end()) if (heading := _ENTRIES.search(value)) else ():
        margin = entry[1] + ("\t" if "\t" in entry[1] else "    ")
        yield replace(text, part=slice(*entry.span(3)), about=entry[2], margin=margin)


def tags_of(tag: Syntax) -> Iterator[Text]:
    """A Go field's tag holds its JSON name, and its description either alone or as one of several options."""

    def part(key: bytes, start: int, body: bytes, quote: Quote, *forbidden: str) -> Text:
        literal = Literal(start, start + len(body), quote, body.decode())
        return Text(tag, [literal], key=key.decode().removeprefix("jsonschema_"), forbidden=forbidden)

    for found in _TAG.finditer(tag.file.data, tag.node.start_byte, tag.node.end_byte):
        if found[1] != b"jsonschema":
            yield part(found[1], found.start(2), found[2], TAG_TEXT)
        elif options := list(_TAG_OPTION.finditer(found[2])):
            for option in options:
                start = found.start(2) + option.start(2)
                yield part(option[1], start, option[2], TAG_TEXT._replace(special='["`,]'), r"\\")
        else:
            yield part(b"description", found.start(2), found[2], TAG_TEXT, NOT_A_TAG_TEXT)
