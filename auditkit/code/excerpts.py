"""The lines of a server's code that are stored, shown or quoted. None of them holds a secret."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from auditkit.code.files import source_files
from auditkit.model.places import Place
from auditkit.reading.secrets import is_secret_name, secrets_in_text

_LINES_AROUND = 4
_LONG_KEY = re.compile(r"""(?<=["'`])(?=[\w+/=-]*\d)(?=[\w-]*[A-Za-z0-9+]{20})[\w+/=-]+(?=["'`])""")
# A name, and the text that it is given or falls back to.
_NAMED_TEXT = re.compile(
    r"""\b([\w-]{3,60})(?:["'\])]*\s*(?:: *\w+ *=|:?=|:|\|\||\?\?|or)|(?<=[A-Z])["'],)"""
    r"""\s*["'`](?:Bearer )?([^\s"'`{}]{6,})(?=["'`])"""
)


def without_secrets(text: str) -> str:
    """Code, less the keys and passwords that are written into it. Its lines stay where they are."""
    for secret in (secret for secret in secrets_in_text(text) if secret.by_form):
        text = text.replace(secret.value, "•••" + "\n" * secret.value.count("\n"))
    text = _NAMED_TEXT.sub(lambda m: m[0].removesuffix(m[2]) + "•••" if is_secret_name(m[1]) else m[0], text)
    return _LONG_KEY.sub("•••", text)


def quote_finder(code: Path | None) -> Callable[[str, str], str]:
    """From a file and a quote to its place, if the file has it as a reader was shown it. Only spacing may differ."""
    sources = cache(lambda: source_files(code)[0] if code and code.is_dir() else {})  # read when first needed

    def find(named: str, said: str) -> str:
        file = re.sub(r"^\./|:\d+.*", "", named)
        text = without_secrets(sources().get(file, b"").decode())
        words = re.findall(r"\w+|\S", re.sub(r"(?m)^\s*\d+\| ", "", said))
        found = re.search(r"\s*".join(map(re.escape, words)), text)
        return str(Place(file, text.count("\n", 0, found.start()) + 1)) if words and found else ""

    return find


def lines_around(code: Path | None, place: str, line: str) -> list[tuple[int, str]]:
    """A stored line of code with its number, and its neighbours if the code is at hand and still has it there."""
    file, number = Place.of(place)
    with suppress(OSError, ValueError, IndexError):
        if code and (path := (code / file).resolve()).is_relative_to(code) and path.is_file():
            lines = without_secrets(path.read_text(encoding="utf-8")).split("\n")
            if line.rstrip("…") in lines[number - 1]:
                return [(n, text[:200]) for n, text in enumerate(lines, 1) if abs(n - number) <= _LINES_AROUND]
    return [(number, line)]
