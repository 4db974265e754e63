"""The expressions that give a string, as they are spelled in Python, JavaScript and Go."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple

from auditkit.code.quoting import FIRST_HOLE, HOLE, MOST_HOLES, Quote, pieces_of, quote_for
from auditkit.code.syntax import Syntax
from auditkit.model.places import Place

_MOST_PIECES, _LONGEST_CONSTANT = 500, 100_000  # constants that are built from others can grow without end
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
    def place(self) -> Place:
        return Place(self.syntax.file.name, self.syntax.line + self.whole.count("\n", 0, self.part.start))

    def constant(self, mark: str) -> "Text | None":
        """The text of a computed part, if that is the name of a constant."""
        target = self.holes[mark].inner.meaning if mark in self.holes else None
        return spelt_out(target) if target else None

    @property
    def spelled(self) -> str:
        """Its value with the constants filled in."""
        return "".join(islice(self._pieces(()), _MOST_PIECES)) if self.holes else self.value

    @property
    def is_computed(self) -> bool:
        return bool(HOLE.search(self.spelled))

    def _pieces(self, within: tuple[Syntax, ...]) -> Iterator[str]:
        for piece in pieces_of(self.value):
            inner = self.constant(piece)
            if inner and inner.syntax not in within and len(within) < 20 and len(inner.value) < _LONGEST_CONSTANT:
                yield from inner._pieces((*within, inner.syntax))
            else:
                yield piece


def words(text: str) -> str:
    """Frameworks strip, dedent and rewrap, so texts are compared without regard to space."""
    return " ".join(text.split())


def _literal(text: Text, string: Syntax) -> Literal:
    node, data = string.node, string.file.data
    if string.kind != "string" or node.has_error:
        return Literal(string.start, string.end, None, text.hole(string))
    opening, closing = node.children[0], node.children[-1]
    body, position = "", opening.end_byte
    for hole in (child for child in string.children if child.type in ("interpolation", "template_substitution")):
        body += data[position : hole.start].decode() + text.hole(hole)
        position = hole.end
    mark = data[opening.start_byte : opening.end_byte].decode()
    # The grammar counts the backslashes at the end of a raw string as part of its closing quote.
    body += data[position : closing.end_byte - len(mark.lstrip("rRfFuUbB"))].decode()
    return Literal(string.start, string.end, quote_for(string.language, mark, "\n" in body), body)


def _joined(syntax: Syntax, operands: list[Syntax], operator: str = "", separator: str = "") -> Text:
    text = Text(syntax, operator=operator, separator=separator)
    for operand in operands:
        strings = operand.children if operand.type == "concatenated_string" else [operand]
        text.literals += [_literal(text, string) for string in strings]
    return text


def is_sum(syntax: Syntax | None) -> bool:
    return syntax is not None and syntax.kind == "binary" and syntax.word("operator") == "+"


def spelt_out(syntax: Syntax) -> Text | None:
    """The text that a string, a sum or a `join` of strings gives."""
    if syntax.kind == "string":
        text = _joined(syntax, [syntax])
        if syntax.stands_as("bound"):  # a tag may read escapes in its own way
            text.forbidden = (r"[`\\]|\$\{|[^\S \n]", *([] if "\n" in syntax.text else [r"\n"]))
        return text
    if is_sum(syntax):
        operands = [syntax]
        while is_sum(operands[-1]):
            operands[-1:] = operands[-1].all("right") + operands[-1].all("left")
        return _joined(syntax, operands[::-1], "+")
    callee = syntax.part("callee")
    if callee and callee.word("key") == "join" and len(given := syntax.arguments) == 1:
        lines, glue = callee["object"], given[0]
        lines, glue = (glue, lines) if syntax.language == "python" else (lines, glue)
        if lines.kind == "list" and lines.children and all(one.kind == "string" for one in (glue, *lines.children)):
            return _joined(syntax, lines.children, ",", _joined(glue, [glue]).value)
    return None


def text_at(syntax: Syntax) -> Text | None:
    """Also the name of a constant, which is a text with one computed part."""
    target = syntax.meaning
    return _joined(syntax, [syntax], "+") if target and spelt_out(target) else spelt_out(syntax)


def docstring_of(definition: Syntax) -> Iterator[Text]:
    """Frameworks send the whole of it, or what stands above `Args:` and one entry for each parameter."""
    if not (string := definition.part("docstring")):
        return
    text = _joined(string, [string])
    text.margin, text.key, value = string.indent if string.starts_its_line else "", "description", text.value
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

    for found in _TAG.finditer(tag.file.data, tag.start, tag.end):
        if found[1] != b"jsonschema":
            yield part(found[1], found.start(2), found[2], TAG_TEXT)
        elif options := list(_TAG_OPTION.finditer(found[2])):
            for option in options:
                start = found.start(2) + option.start(2)
                yield part(option[1], start, option[2], TAG_TEXT._replace(special='["`,]'), r"\\")
        else:
            yield part(b"description", found.start(2), found[2], TAG_TEXT, NOT_A_TAG_TEXT)
