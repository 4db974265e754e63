"""Putting other people's text into a message safely. There, backticks mark code and nothing else is markup."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count

from auditkit.model.data import Json, plain

ALL = 10**9  # for a list that must name each of its members
# Controls, zero-width and direction marks, fillers, variation selectors beyond emoji's, and tag characters.
INVISIBLE = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u00ad\u061c\u115f\u1160\u180e\u200b-\u200f\u2028-\u202e\u2060-\u2069"
    "\u3164\ud800-\udfff\ufe00-\ufe0d\ufeff\U000e0000-\U000e01ef]"
)


def visible(text: str) -> str:
    return text if text.isascii() and text.isprintable() else INVISIBLE.sub(lambda m: f"⟨U+{ord(m[0]):04X}⟩", text)


def escaped_in_json(text: str) -> str:
    """JSON text in which hidden characters show as escapes."""
    return INVISIBLE.sub(lambda match: json.dumps(match[0]).strip('"'), text)


def one_line(text: str) -> str:
    return " ".join(visible(text).split())


def clip(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"


def opening(text: str, most: int) -> str:
    """The first sentence without its full stop, cut after a whole word if it is long."""
    first = re.split(r"(?<=[^.]{12})\.\s+(?=[^a-z]|\w+_)|\n", text.strip(), maxsplit=1)[0].rstrip(".")
    return re.sub(r"[,;:]? \S{0,30}…$", "…", clip(first, most))


def code(value: Json) -> str:
    if isinstance(value, str) and value.isidentifier() and value.isascii() and len(value) <= 140:
        return f"`{value}`"
    return "`" + (one_line(clip(plain(value), 140)).replace("`", "'") or " ") + "`"


def quote(text: str, most: int = 120) -> str:
    said = clip(one_line(text[: most * 4]), most).replace("`", "").rstrip(".")
    return "“" + re.sub(r" \S{0,20}…$", "…", said) + "”"


def listing(items: Iterable[str], most: int = 8, last: str = "and") -> str:
    shown = list(dict.fromkeys(items))
    if len(shown) > most + 1:
        shown[most:] = [f"{len(shown) - most:,} more"]
    return f"{', '.join(shown[:-1])} {last} {shown[-1]}" if len(shown) > 1 else "".join(shown)


def codes(values: Iterable[Json], most: int = 8, last: str = "and") -> str:
    return listing(map(code, values), most, last)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def numbered(name: str, joint: str = "-") -> Iterator[str]:
    """The name, and then those to try if it is taken."""
    return (f"{name}{joint}{number}" if number > 1 else name for number in count(1))


def lower_first(title: str) -> str:
    """A title, for the middle of a sentence."""
    return title if title[1:2].isupper() else title[:1].lower() + title[1:]


def aligned(rows: Sequence[Sequence[object]]) -> str:
    cells = [[one_line(str(value)) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "".join("  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in cells)
