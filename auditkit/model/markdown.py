"""Markdown in which any text stays text, on GitHub and in JupyterLab."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from functools import lru_cache

from auditkit.model.text import visible

_SPAN = re.compile(r"(?<!`)`([^`]+)`(?!`)")
_MARKUP = re.compile(
    r"[\\`*\[\]{}|~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//|\w+:)|(?<=www)\.|(?:^|(?<=^ ))[-+=]|(?<=\d)[.)](?= |$)"
)
_LIST_ITEM = re.compile(r" {0,8}(?:[-*+]|\d{1,3}[.)]) +(?=\S)")
_EMPHASIS = re.compile(r"(?<![\w\\])((?:\\[*_]){1,2})(?![\s\\])([^\\]*(?:\\[^*_][^\\]*)*)(?<!\s)\1(?!\w)")  # as escaped
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


class Markdown(str):
    """Finished Markdown: not escaped again, and rendered when a cell ends with it."""

    def _repr_markdown_(self) -> str:
        return str(self)


def _escape(text: str, first: bool) -> str:
    def escaped(match: re.Match[str]) -> str:
        opens_list = first and match.start() < 12 and re.fullmatch(r" ?\d*", text[: match.start()])
        harmless = match[0] in ".)-+=" and not opens_list and not text.endswith("www", 0, match.start())
        return match[0] if harmless else "\\" + match[0]

    return _MARKUP.sub(escaped, text).translate(_ENTITIES)


def inline(value: object) -> Markdown:
    """One line of text, whose backtick pairs become code."""
    if isinstance(value, Markdown):
        return value
    parts = _SPAN.split(re.sub(r"\s+", " ", visible(f"{value:,}" if isinstance(value, int) else str(value))))
    return Markdown("".join(f"`{part}`" if n % 2 else _escape(part, n == 0) for n, part in enumerate(parts)))


def _emphasised(line: str) -> str:
    parts = _SPAN.split(inline(line))
    return "".join(
        f"`{part}`"
        if n % 2
        else _EMPHASIS.sub(lambda found: (mark := found[1].replace("\\", "")) + found[2] + mark, part)
        for n, part in enumerate(parts)
    )


def rich(text: str) -> Markdown:
    """An auditor's own passage. Its paragraphs, lists and emphasis are kept; HTML, links and images stay text."""
    lines, in_list = [], False
    for line in text.strip().splitlines():
        item = _LIST_ITEM.match(line)
        if item and not in_list:
            lines.append("")
        in_list = bool(item) or (in_list and bool(line.strip()))
        lines.append(item[0] + _emphasised(line[item.end() :].strip()) if item else _emphasised(line.strip()))
    return Markdown(re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip())


def flowed(text: str, indent: int = 0) -> Markdown:
    """Text that may hold a person's paragraphs and lists. `indent` keeps them inside a list item."""
    if "\n" not in text:
        return inline(text)
    return Markdown(textwrap.indent(rich(text), " " * indent).lstrip() + "\n")


def fenced(text: str, language: str = "text") -> Markdown:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return Markdown(f"{fence}{language}\n{visible(text).replace(chr(13), '').rstrip()}\n{fence}")


@lru_cache(maxsize=1024, typed=True)  # a scorecard is a few marks, thousands of times
def _cell(value: object) -> str:
    # A bar ends a cell even inside code, and parsers disagree on a backslash before the escape.
    return _SPAN.sub(lambda span: re.sub(r"\\*\|", r"\\|", span[0]), inline(value))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Markdown:
    body = list(rows)
    numeric = [bool(body) and all(isinstance(row[n], int) for row in body) for n in range(len(header))]
    lines = [map(_cell, header), ("---:" if right else "---" for right in numeric), *(map(_cell, row) for row in body)]
    return Markdown("\n".join(f"| {' | '.join(cells)} |" for cells in lines))
