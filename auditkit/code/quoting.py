"""Reading and writing what stands between the quotes of a string, in Python, JavaScript and Go."""

import re
from functools import cache
from typing import NamedTuple

# A computed part of a text is one lone surrogate, which no real text can hold.
FIRST_HOLE, MOST_HOLES = 0xD800, 0x800
HOLE = re.compile("[\ud800-\udfff]")

_ESCAPE = re.compile(r"\\(?:(x\w\w|u\{\w+\}|u\w{4}|U\w{8})|([0-7]{1,3})|(.))", re.S)
_PAIR = re.compile(r"\\u(d[89ab][0-9a-f]{2})\\u(d[c-f][0-9a-f]{2})", re.I)
_LETTERS = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "\n": ""}
_SPELLINGS = {"\n": r"\n", "\t": r"\t", "\r": r"\r", "{": "{{", "}": "}}", ",": r"\\,"}


class Quote(NamedTuple):
    language: str
    opening: str
    closing: str
    special: str  # a pattern for what would end the string, or start code in it
    multiline: bool = False
    cooked: "Quote | None" = None  # for a raw string: what to use when the words need an escape

    def read(self, body: str) -> str:
        body = body.replace("\r\n", "\n")
        if "f" in self.opening.lower():
            body = body.replace("{{", "{").replace("}}", "}")
        if self.cooked or "\\" not in body:
            return body
        body = _PAIR.sub(lambda pair: bytes.fromhex(pair[1] + pair[2]).decode("utf-16-be"), body)
        value = _ESCAPE.sub(self._unescaped, body)
        return value.replace("\\,", ",") if "," in self.special else value

    def _unescaped(self, escape: re.Match[str]) -> str:
        if letter := escape[3]:
            stays = self.language == "python" and letter not in "\\'\""
            return _LETTERS.get(letter, escape[0] if stays else letter)
        try:
            return HOLE.sub("\ufffd", chr(int(escape[1][1:].strip("{}"), 16) if escape[1] else int(escape[2], 8)))
        except (ValueError, OverflowError):
            return escape[0]

    def write(self, value: str) -> str:
        return re.sub(rf"[^ -~]|\\|{self.special}", lambda found: self._escaped(found[0]), value)

    def _escaped(self, character: str) -> str:
        if character in "\n\t" and self.multiline:
            return character
        if character in _SPELLINGS:
            return _SPELLINGS[character]
        if character == "`" and self.language == "go":
            return r"\x60"
        if character.isprintable():
            return "\\" + character if character.isascii() else character
        if HOLE.match(character):
            return character
        if (number := ord(character)) <= 0xFFFF:
            return rf"\u{number:04x}"
        return rf"\u{{{number:x}}}" if self.language == "javascript" else rf"\U{number:08x}"

    def fits_raw(self, value: str) -> bool:
        return not value.endswith("\\") and self.write(value) == value.replace("\\", "\\\\")


@cache
def quote_for(language: str, opening: str, has_lines: bool = False) -> Quote:
    mark = opening.lstrip("rRfFuUbB")
    if language == "go":
        return Quote("go", mark, mark, mark, mark == "`", quote_for(language, '"') if mark == "`" else None)
    if language != "python":
        return Quote("javascript", mark, mark, r"`|\$(?=\{)" if mark == "`" else mark, mark == "`" and has_lines)
    special = rf"{mark[0]}(?={mark[:2]}|\Z)" if len(mark) == 3 else mark
    cooked = quote_for(language, re.sub("[rR]", "", opening)) if "r" in opening.lower() else None
    return Quote(
        "python", opening, mark, f"{special}|[{{}}]" if "f" in opening.lower() else special, len(mark) == 3, cooked
    )


def pieces_of(text: str) -> list[str]:
    """Each hole, and each run of words between them."""
    return re.findall("[\ud800-\udfff]|[^\ud800-\udfff]+", text)


def _spans(fixed: list[str], sent: str) -> list[tuple[int, int]]:
    """Where the holes between the fixed pieces lie in a text, each as short as it can be."""
    spans, position, end = [], len(fixed[0]), len(sent) - len(fixed[-1])
    if position > end or not sent.startswith(fixed[0]) or not sent.endswith(fixed[-1]):
        return []
    for piece in fixed[1:-1]:
        if (start := sent.find(piece, position, end)) < 0:
            return []
        spans.append((position, start))
        position = start + len(piece)
    return [*spans, (position, end)]


def hole_spans(template: str, sent: str) -> dict[str, tuple[int, int]]:
    """What each hole gave, if this template gave this text. Holes that cannot be told apart count as one."""
    for value in (template, template.strip()) if 0 < len(HOLE.findall(template)) < MOST_HOLES else ():
        fixed, marks = HOLE.split(value), HOLE.findall(value)
        if spans := _spans(fixed, sent):
            backwards = _spans([piece[::-1] for piece in reversed(fixed)], sent[::-1])
            if spans == [(len(sent) - end, len(sent) - start) for start, end in reversed(backwards)]:
                return dict(zip(marks, spans, strict=True))
            return {value[len(fixed[0]) : len(value) - len(fixed[-1])]: (spans[0][0], spans[-1][1])}
    return {}
