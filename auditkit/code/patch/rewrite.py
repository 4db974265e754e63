"""New words for a string, written the way that the file writes it."""

import dataclasses
import re
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from itertools import accumulate, pairwise

from auditkit.code.patch.spelling import CannotWrite, Option, Splice, quote_in, replace, splice
from auditkit.code.quoting import HOLE, hole_spans, pieces_of
from auditkit.code.syntax import Syntax
from auditkit.code.texts import Literal, Text
from auditkit.reading.text import loosely

NOT_PLAIN = "the new words would not be read as plain text in this kind of string"
_COMPUTED = "the code computes a part of this text, and the new words do not clearly keep that part"
_WORD = re.compile(r"(?:\\\r\n|\\.|[^\s\\])*+(?:\r\n|\s)|.+", re.S)


def rewordings(text: Text, way: tuple[Syntax, ...], old: str, new: str, dedented: bool) -> Iterator[Option]:
    """First with each of its constants changed where that is defined, and then all in the text itself."""
    text = _guarded(text, way)
    in_class = bool(text.key) and (text.syntax.around("class", "function") or text.syntax).kind == "class"

    def own(old: str) -> list[Splice]:
        return [edit_for(text, _value_for(text, old, new, dedented or in_class))] if old != new else []

    parts, rest = list[Option](), old
    for mark, (start, end) in reversed(_spans(text, old).items()):
        inner, words = text.constant(mark), _moved(old, new, start, end)
        if inner and (name := text.holes[mark].inner) not in way and words is not None and words != old[start:end]:
            inner.forbidden = text.forbidden
            parts.append(next(rewordings(inner, (*way, name), old[start:end], words, dedented)))
            rest = rest[:start] + words + rest[end:]
    if parts:
        names = tuple(name for part in parts for name in part.way)
        yield Option(names, lambda: [*own(rest), *(one for part in parts for one in part.make())])
    yield Option(way, lambda: own(old))


def _guarded(text: Text, way: tuple[Syntax, ...]) -> Text:
    """The text, knowing what a call that fills it in would read as a field."""
    forbidden = text.forbidden
    for up in (up for one in (*way, text.syntax) for up in one.outwards("call", "binary")):
        if up.word("operator") == "%" or loosely(up.name) in ("format", "formatmap", "sprintf"):
            forbidden += ("[{}]" if up.kind == "call" and up.language == "python" else "%",)
    return dataclasses.replace(text, forbidden=forbidden)


def _same_start(one: str, other: str) -> int:
    """How many characters two texts begin with in common."""
    return next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def _same_again(old: str, start: int, end: int, new: str) -> list[int]:
    """Where a piece of the old text stands in the new one: in one piece, and among the most similar words."""
    scores = {}
    for found in re.finditer(f"(?={re.escape(old[start:end])})", new):
        at, after = found.start(), found.start() + end - start
        left = _same_start(old[max(start - 40, 0) : start][::-1], new[max(at - 40, 0) : at][::-1])
        right = _same_start(old[end : end + 40], new[after : after + 40])
        if (left or not new[at - 1 : at].isalnum()) and (right or not new[after : after + 1].isalnum()):
            scores[at] = left + right
    highest = max(scores.values(), default=0)
    return [at for at, score in scores.items() if score == highest]


def _spans(text: Text, sent: str) -> dict[str, tuple[int, int]]:
    """What each hole of a text gave. Its constants tell apart holes that stand side by side."""
    if text.spelled != sent:
        return hole_spans(text.value, sent)
    pieces = pieces_of(text.value)
    lengths = (len(inner.spelled if (inner := text.constant(piece)) else piece) for piece in pieces)
    spans = zip(pieces, pairwise(accumulate(lengths, initial=0)), strict=True)
    return {piece: span for piece, span in spans if piece in text.holes}


def _moved(old: str, new: str, start: int, end: int) -> str | None:
    """What a span of one text has become in another, if the words at both its ends are still there."""
    ours, theirs = (re.findall(r"\w+|\W+", text) for text in (old, new))
    at, to = ([0, *accumulate(map(len, tokens))] for tokens in (ours, theirs))
    blocks = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
    starts = [start - at[a] + to[b] for a, b, size in blocks if at[a] <= start < at[a + size]] if start else [0]
    ends = [end - at[a] + to[b] for a, b, size in blocks if at[a] < end <= at[a + size]] if old[end:] else [len(new)]
    return new[starts[0] : ends[0]] if starts and ends else None


def _with_holes(text: Text, old: str, new: str) -> tuple[str, str]:
    """Both texts with marks for the computed parts, so that one machine's value never enters the code."""
    marked, spans = old, _spans(text, old)
    if not spans and text.is_computed:
        raise CannotWrite(_COMPUTED)
    for marks, (start, end) in reversed(spans.items()):
        marked = marked[:start] + marks + marked[end:]
        places = _same_again(old, start, end, new)
        if len(places) == 1:
            new = new[: places[0]] + marks + new[places[0] + end - start :]
        elif (text.constant(marks) or text).is_computed:
            raise CannotWrite(_COMPUTED)
    return marked, new


def _indent(text: str) -> str:
    return text[: len(text) - len(text.lstrip())]


def _value_for(text: Text, old: str, new: str, dedented: bool) -> str:
    """What the whole string must hold for the server to send `new`, given that it now sends `old`."""
    if HOLE.search(new) or any(re.search(pattern, new) for pattern in text.forbidden):
        raise CannotWrite(NOT_PLAIN)
    if text.holes:
        old, new = _with_holes(text, old, new)
    source = text.value
    starts_below = "\n" in _indent(source) or text.literals[0].body.startswith(("\\\n", "\\\r\n"))
    if "\n" in source.strip():
        ours, theirs = (_indent(one.strip().rpartition("\n")[2]) for one in (source, old))
        margin = ours.removesuffix(theirs)
    elif starts_below and _indent(source) != _indent(old):
        margin = _indent(source).rpartition("\n")[2]
    else:
        margin = text.margin if dedented or source != old or text.part.start else ""
    # Space at the ends that the framework strips stays as it is.
    lead, trail = _indent(source), source[len(source.rstrip()) :]
    lead, new = (lead, new.lstrip()) if lead != _indent(old) else ("", new)
    trail, new = (trail, new.rstrip()) if trail != old[len(old.rstrip()) :] else ("", new)
    value = lead + re.sub(r"\n(?=[^\n])", lambda _: "\n" + margin, new) + trail
    return text.whole[: text.part.start] + value + text.whole[text.part.start + len(source) :]


def _changed(pieces: list[str], new: str, may_end: Callable[[str], bool]) -> tuple[int, int, str]:
    """The first piece that changes, the first that stays after it, and what comes in their place."""
    first, last, start, end = 0, len(pieces), 0, len(new)
    while first < last - 1 and new.startswith(pieces[first], start, end - 1):
        first, start = first + 1, start + len(pieces[first])
    while first < last - 1 and new.endswith(pieces[last - 1], start + 1, end):
        last, end = last - 1, end - len(pieces[last - 1])
    while last < len(pieces) and not may_end(new[start:end]):
        last, end = last + 1, end + len(pieces[last])
    return first, last, new[start:end]


def _quoted(model: Literal, value: str) -> str:
    """A string like the model. The words that stay at either end keep their spelling."""
    quote = model.quote
    assert quote
    if quote.cooked and quote.fits_raw(value):
        return quote.opening + value + quote.closing
    quote, spelled = (quote.cooked, []) if quote.cooked else (quote, _WORD.findall(model.body))
    # Each cut is at a space, so no escape or closing quote can form across it.
    first, last, middle = _changed([quote.read(word) for word in spelled], value, lambda piece: piece[-1:].isspace())
    body = [*spelled[:first], quote.write(middle), *spelled[last:]]
    return quote.opening + "".join(body) + quote.closing


def _lines(value: str, separator: str, width: int) -> list[str]:
    """A text cut into lines for the code. Each ends in the separator, if there is one."""
    lines = [""]
    for word in re.findall(rf".*?{re.escape(separator)}|.+" if separator else r"\S*\s+|\S+", value, re.S):
        if lines[-1] and (separator.strip(" ") or lines[-1].endswith("\n") or len(lines[-1] + word) > width):
            lines.append("")
        lines[-1] += word
    return lines


def edit_for(text: Text, value: str) -> Splice:
    """The smallest change for the expression to give this value."""
    literals, separator, file = text.literals, text.separator, text.syntax.file
    operands = "".join(literal.body for literal in literals if not literal.quote)
    gaps = (file.data[left.end : right.start].decode() for left, right in pairwise(literals))
    joiners = [gap for gap in gaps if re.fullmatch(rf"[\s\\]*{re.escape(text.operator)}[\s\\]*", gap)]
    joiner = max(joiners, key=lambda gap: "\n" in gap, default=f" {text.operator} ".replace(" ,", ","))
    pieces = [literal.value + separator for literal in literals]
    first, last, middle = _changed(pieces, value + separator, lambda piece: piece.endswith(separator))
    if (operands or separator) and len(joiners) < len(literals) - 1:  # they are joined in more than one way
        first, last, middle = 0, len(literals), value + separator
    start, end = literals[first].start, literals[last - 1].end
    models = [literal for literal in (*literals[first:], *literals) if literal.quote]
    models = models or [Literal(start, end, quote_in(file), "")]
    width = max(60, *map(len, pieces))
    written = []
    for run in re.split(f"([{operands}])", middle) if operands else [middle]:
        if run and run in operands:
            written.append(text.holes[run].text)
        elif run or not middle:
            for line in _lines(run, separator, width) if "\n" in joiner else [run]:
                written.append(_line(text, models, line.removesuffix(separator)))
    new = joiner.join(written)
    if text.syntax.kind in ("name", "member"):
        return replace(text.syntax, new)
    # Only what differs, so that two entries of one docstring can change at once.
    old = file.data[start:end].decode()
    new = splice(file, start, end, new).code
    head = _same_start(old, new)
    tail = _same_start(old[head:][::-1], new[head:][::-1])
    start, end = start + len(old[:head].encode()), end - len(old[len(old) - tail :].encode())
    return Splice(file.name, start, end, new[head : len(new) - tail])


def _line(text: Text, models: list[Literal], value: str) -> str:
    marks = HOLE.findall(value)
    fitting = [model for model in models if (marks[0] in model.body if marks else not HOLE.search(model.body))]
    model = (fitting or models)[0]
    if model.quote and any(model.quote.closing in text.holes[mark].text for mark in marks if mark not in model.body):
        raise CannotWrite(_COMPUTED)
    return HOLE.sub(lambda mark: text.holes[mark[0]].text, _quoted(model, value))
