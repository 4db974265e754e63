"""The differences between two tool lists, as a patch to the code and a list of what is left to do by hand."""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from auditkit.code.rewrite import CannotWrite, edit_for, same_start, value_for
from auditkit.code.search import INSTALL, Search, place_of, texts_of, words
from auditkit.code.source import File, Literal, Place, Text
from auditkit.model.data import Json, as_dict, as_text, lookup
from auditkit.model.edit import differences

Spot = tuple[int, str]  # a tool's position in the list, and a pointer into it
Splice = tuple[int, int, str]  # a start, an end, and what replaces that

_SHARED = "other texts come from the same string in the code, and they do not get the same words"


class Unplaced(NamedTuple):
    tool: str
    pointer: str
    value: Json  # None for a removal
    reason: str
    place: Place | None  # of the tool


class CodePatch(NamedTuple):
    diff: str  # holds each file's own line ends, so write it without translating them
    placed: list[tuple[str, str]]  # tool, pointer
    unplaced: list[Unplaced]


class _Wish(NamedTuple):
    text: Text
    old: str
    new: Json


def _narrowed(text: Text, value: str) -> Splice:
    """The smallest edit to the whole string that gives the text this value."""
    old = text.value
    head = same_start(old, value)
    tail = same_start(old[head:][::-1], value[head:][::-1])
    return text.part.start + head, text.part.start + len(old) - tail, value[head : len(value) - tail]


def _applied(old: str, edits: set[Splice]) -> str:
    for start, end, new in sorted(edits, reverse=True):
        old = old[:start] + new + old[end:]
    return old


class _Plan:
    """The edits to make, and for each text that cannot be placed the reason."""

    def __init__(self, search: Search, before: Sequence[Json], after: Sequence[Json]) -> None:
        self.search = search
        self.reasons: dict[Spot, str] = {}
        self.edits: dict[File, list[Splice]] = defaultdict(list)
        # Descriptions that are computed or not found may come from any string: their words -> their new words.
        self._unseen: dict[str, set[str]] = defaultdict(set)
        strings: dict[tuple[str, Literal], dict[Spot, _Wish]] = defaultdict(dict)
        docstrings = []
        for number, (tool, corrected, found) in enumerate(zip(before, after, search.found, strict=True)):
            for pointer, old in texts_of(tool):
                text, new = found.texts.get(pointer), lookup(corrected, pointer)
                if text:
                    strings[text.scope.file.name, text.literals[0]][number, pointer] = _Wish(text, old, new)
                else:
                    self.reasons[number, pointer] = self._not_found(found.doubts.get(pointer, []))
                # An SDK may ignore a docstring's entry, and take the same words from elsewhere.
                if (not text or text.holes or (text.margin and pointer != "/description")) and pointer.endswith(
                    "/description"
                ):
                    self._unseen[words(old)].add(as_text(new))
                if text and text.margin and pointer == "/description" and "\n" in text.value.strip():
                    docstrings.append(text.value.strip() != old.strip())
        # A docstring of one line does not show whether it would be dedented, but the server's other ones do.
        self._dedented = bool(docstrings) and all(docstrings)
        for wishes in strings.values():
            self._settle(wishes)

    def _not_found(self, doubts: list[Text]) -> str:
        code = self.search.code
        if doubts:
            places = ", ".join(f"{file}:{line}" for file, line in map(place_of, doubts[:3]))
            return f"the text stands in {len(doubts)} places ({places}), and it is not clear which one this tool uses"
        unread = f", or is in a file that could not be read ({', '.join(code.unreadable[:3])})"
        advice = f". {INSTALL[:-1]}" if code.lacks_parsers else ""
        reason = "the text is computed, has changed since the pull, or is not in this folder"
        return reason + (unread if code.unreadable else "") + advice

    def _wanted(self, spot: Spot, text: Text, old: str, new: Json) -> Splice:
        if not isinstance(new, str):
            raise CannotWrite("the text is removed, which changes more than a string")
        if spot[1] not in self.search.found[spot[0]].inline:
            key = words(old)
            is_constant = text.scope.kind == "variable" or "description" not in text.scope.labels | text.labels
            built_upon = is_constant and any(key in other and key != other for other in self._unseen)
            if built_upon or self._unseen.get(key, set()) - {new}:
                raise CannotWrite(_SHARED)
        dedented = self._dedented or text.scope.kind == "class"
        return _narrowed(text, value_for(self.search.code, text, old, new, dedented))

    def _settle(self, wishes: dict[Spot, _Wish]) -> None:
        """Edit one string, where all the texts that come from those words of it agree."""
        wanted: dict[Spot, Splice] = {}
        for spot, wish in wishes.items():
            try:
                if wish.new != wish.old:
                    wanted[spot] = self._wanted(spot, *wish)
            except CannotWrite as error:
                self.reasons[spot] = str(error)
        claims = {(w.text.part.start, w.text.part.start + len(w.text.value), wanted.get(s)) for s, w in wishes.items()}
        agreed = {
            edit
            for edit in set(wanted.values())
            if all(theirs == edit or end < edit[0] or edit[1] < start for start, end, theirs in claims)
        }
        self.reasons |= {spot: _SHARED for spot, edit in wanted.items() if edit not in agreed}
        text = next(iter(wishes.values())).text
        try:
            if (value := _applied(text.whole, agreed)) != text.whole:
                self.edits[text.scope.file].append(edit_for(text, value))
            else:
                for spot in wanted:
                    self.reasons.setdefault(spot, "only spaces change, which the server strips")
        except CannotWrite as error:
            self.reasons |= dict.fromkeys(wanted, str(error))


def _git_path(path: str) -> str:
    """Git reads a quoted path as C does."""
    escaped = "".join(
        one if one.isprintable() and one not in '"\\' else "".join(f"\\{byte:03o}" for byte in one.encode())
        for one in path
    )
    return f'"{escaped}"' if escaped != path or " " in path else path


def _diff(file: File, edits: list[Splice]) -> Iterator[str]:
    pieces, position = [], 0
    for start, end, new in sorted(edits):
        pieces += [file.data[position:start].decode(), new]
        position = end
    texts = file.data.decode(), "".join(pieces) + file.data[position:].decode()
    old, patched = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in texts)
    # Without a `diff --git` line, git takes the paths from the current folder, also inside a larger repository.
    for line in difflib.unified_diff(old, patched, _git_path(f"a/{file.name}"), _git_path(f"b/{file.name}")):
        yield line if line.endswith("\n") else line + "\n\\ No newline at end of file\n"


def make_patch(folder: Path, before: Sequence[Json], after: Sequence[Json]) -> CodePatch:
    """`before` are the definitions as sent, and `after` the corrected ones. Each difference is placed or listed."""
    search = Search(folder, before)
    plan, placed, unplaced = _Plan(search, before, after), [], []
    for number, (tool, corrected, found) in enumerate(zip(before, after, search.found, strict=True)):
        name = as_text(as_dict(tool).get("name"))
        for step in differences(tool, corrected):
            pointer, value = step["path"], step.get("value")
            reason = plan.reasons.get((number, pointer))
            if not reason and pointer not in found.texts:
                is_text = isinstance(value, str) and pointer.endswith(("/description", "/title"))
                reason = "the code has no text here yet" if is_text else "this changes more than a text"
            if reason:
                unplaced.append(Unplaced(name, pointer, value, reason, found.place))
            else:
                placed.append((name, pointer))
    diff = "".join(line for file in sorted(plan.edits) for line in _diff(file, plan.edits[file]))
    return CodePatch(diff, placed, unplaced)
