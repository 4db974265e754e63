"""A document as numbered lines, each with the part that it plays in the Markdown."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field

from auditkit.reading.vocabulary import cues

_SUMMARY_LEVEL = 7  # the title of a <details> block counts as a heading below all others


@dataclass
class Line:
    number: int
    text: str
    form: str = "text"  # or code, heading, item, row
    depth: int = 0  # a heading's level, or an item's indent
    content: list[str] = field(default_factory=list)  # without the Markdown round it; for a row, its cells
    columns: list[str] = field(default_factory=list)  # for a row, the first row of its table
    headings: list[str] = field(default_factory=list)
    excused: bool = False  # it is about something optional, or gone

    @property
    def indent(self) -> int:
        return len(self.text) - len(self.text.lstrip())

    @property
    def is_header(self) -> bool:
        return self.content is self.columns

    def cells(self, title: re.Pattern[str]) -> list[str]:
        """The cells of a row that stand under a matching title."""
        pairs = zip(self.columns, self.content, strict=False)
        return [cell for column, cell in pairs if title.fullmatch(column.strip("*` ").lower())]

    @property
    def in_history(self) -> bool:
        return any(map(cues.doc_history, self.headings))


def _mark_blocks(lines: list[Line]) -> None:
    from markdown_it import MarkdownIt

    # READMEs put lists inside HTML and indent them freely, and mean them as lists all the same.
    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["code", "inline", "reference"])
    current, columns = lines[0], list[str]()
    for token in parser.parse("\n".join(line.text for line in lines)):
        span = lines[slice(*token.map)] if token.map else []
        if token.type == "fence":
            for line in span:
                line.form, line.text = "code", "" if line.text.lstrip().startswith(token.markup) else line.text
        elif token.type == "heading_open":
            current, current.form, current.depth = span[0], "heading", int(token.tag[1])
        elif token.type == "list_item_open":
            current, current.form, current.depth = span[0], "item", span[0].indent
        elif token.type == "table_open":
            columns = span[0].content  # which the next tokens fill
        elif token.type == "tr_open":
            current, current.form, current.columns = span[0], "row", columns
        elif token.type == "inline" and (not span or span[0] is current):
            current.content.append(token.content.partition("\n")[0])


def read_lines(text: str, markdown: bool) -> Iterator[Line]:
    text = unicodedata.normalize("NFC", text)
    text = re.sub("[\u00a0\u2007\u2009\u202f]|&nbsp;", " ", text)
    texts = (line[:2000].replace("\\_", "_").expandtabs(4).rstrip() for line in text.split("\n"))
    lines = [Line(number, line, "text" if markdown else "code") for number, line in enumerate(texts, 1)]
    if markdown:
        _mark_blocks(lines)
    above: list[tuple[int, str, bool]] = []  # each heading's level and title, and whether it excuses what follows
    lead_in = False
    for line in lines:
        line.content = line.content or [line.text.strip()]
        summary = re.search(r"<summary>(.*)", line.text)
        if summary or line.form == "heading":
            level, title = (_SUMMARY_LEVEL, summary[1]) if summary else (line.depth, line.content[0])
            excuses = bool(cues.doc_excuse(title) or cues.doc_optional(title))
            above, lead_in = [*(held for held in above if held[0] < level), (level, title, excuses)], False
        elif "</details>" in line.text:
            above = [held for held in above if held[0] < _SUMMARY_LEVEL]
        elif line.form == "text" and line.text[:1] not in "| ":
            lead_in = bool(cues.doc_excuse(line.text))  # it speaks for the list below it
        line.headings = [title for level, title, _ in above if level > 1 or cues.doc_history_title(title)]
        line.excused = lead_in or any(held[2] for held in above) or bool(cues.doc_excuse(line.text))
        yield line
