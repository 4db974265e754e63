"""New words for a string, written the way that the file writes it."""

import re
from collections.abc import Callable
from difflib import SequenceMatcher
from itertools import accumulate

from auditkit.code.quoting import HOLE, MOST_HOLES
from auditkit.code.reach import Code
from auditkit.code.spelling import CannotWrite, Splice, quote_in, replace, splice
from auditkit.code.texts import Literal, Text, joined

_COMPUTED = "the code computes a part of this text, and the new words do not clearly keep that part"
_WORD = re.compile(r"(?:\\\r\n|\\.|[^\s\\])*+(?:\r\n|\s)|.+", re.S)


def same_start(one: str, other: str) -> int:
    """How many characters two texts begin with in common."""
    return next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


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


def _same_again(old: str, start: int, end: int, new: str) -> list[int]:
    """Where a piece of the old text stands in the new one: in one piece, and among the most similar words."""
    scores = {}
    for found in re.finditer(f"(?={re.escape(old[start:end])})", new):
        at, after = found.start(), found.start() + end - start
        left = same_start(old[max(start - 40, 0) : start][::-1], new[max(at - 40, 0) : at][::-1])
        right = same_start(old[end : end + 40], new[after : after + 40])
        if (left or not new[at - 1 : at].isalnum()) and (right or not new[after : after + 1].isalnum()):
            scores[at] = left + right
    highest = max(scores.values(), default=0)
    return [at for at, score in scores.items() if score == highest]


def spans_in(code: Code, text: Text, sent: str) -> dict[str, tuple[int, int]]:
    """What each hole of a text gave. Its constants tell apart holes that stand side by side."""
    spans, position = dict[str, tuple[int, int]](), 0
    if code.spelled(text) != sent:
        return hole_spans(text.value, sent)
    for piece in re.split(f"({HOLE.pattern})", text.value):
        inner = code.constant(text.holes[piece]) if piece in text.holes else None
        start, position = position, position + len(code.spelled(inner[1]) if inner else piece)
        spans |= {piece: (start, position)} if inner else {}
    return spans


def moved(old: str, new: str, start: int, end: int) -> str | None:
    """What a span of one text has become in another, if the words at both its ends are still there."""
    ours, theirs = (re.findall(r"\w+|\W+", text) for text in (old, new))
    at, to = ([0, *accumulate(map(len, tokens))] for tokens in (ours, theirs))
    blocks = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
    starts = [start - at[a] + to[b] for a, b, size in blocks if at[a] <= start < at[a + size]] if start else [0]
    ends = [end - at[a] + to[b] for a, b, size in blocks if at[a] < end <= at[a + size]] if old[end:] else [len(new)]
    return new[starts[0] : ends[0]] if starts and ends else None


def _with_holes(code: Code, text: Text, old: str, new: str) -> tuple[str, str]:
    """Both texts with marks for the computed parts, so that one machine's value never enters the code."""
    marked, spans = old, spans_in(code, text, old)
    if not spans and HOLE.search(code.spelled(text)):
        raise CannotWrite(_COMPUTED)
    for marks, (start, end) in reversed(spans.items()):
        marked = marked[:start] + marks + marked[end:]
        places = _same_again(old, start, end, new)
        if len(places) == 1:
            new = new[: places[0]] + marks + new[places[0] + end - start :]
        elif HOLE.search(
            code.spelled(text) if marks not in text.holes else code.spelled(joined(text.syntax, [text.holes[marks]]))
        ):
            raise CannotWrite(_COMPUTED)
    return marked, new


def _indent(text: str) -> str:
    return text[: len(text) - len(text.lstrip())]


def value_for(code: Code, text: Text, old: str, new: str, dedented: bool) -> str:
    """What the whole string must hold for the server to send `new`, given that it now sends `old`."""
    if HOLE.search(new) or any(re.search(pattern, new) for pattern in text.forbidden):
        raise CannotWrite("the new words would not be read as plain text in this kind of string")
    if text.holes:
        old, new = _with_holes(code, text, old, new)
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
    joiners = [gap for gap in text.gaps if re.fullmatch(rf"[\s\\]*{re.escape(text.operator)}[\s\\]*", gap)]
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
    head = same_start(old, new)
    tail = same_start(old[head:][::-1], new[head:][::-1])
    start, end = start + len(old[:head].encode()), end - len(old[len(old) - tail :].encode())
    return Splice(file.name, start, end, new[head : len(new) - tail])


def _line(text: Text, models: list[Literal], value: str) -> str:
    marks = HOLE.findall(value)
    fitting = [model for model in models if (marks[0] in model.body if marks else not HOLE.search(model.body))]
    model = (fitting or models)[0]
    if model.quote and any(model.quote.closing in text.holes[mark].text for mark in marks if mark not in model.body):
        raise CannotWrite(_COMPUTED)
    return HOLE.sub(lambda mark: text.holes[mark[0]].text, _quoted(model, value))
