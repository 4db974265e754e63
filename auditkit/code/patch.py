"""The differences between two tool lists, as a patch to the code and a list of what is left to do by hand.

The changes are made in rounds, one keyword at a time. After each the code is read again, and an edit stays only if its
file parses, its place gives the new value, and no other place has changed.
"""

import copy
import difflib
import json
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from auditkit.code.failures import marked
from auditkit.code.forms import NO_FORM
from auditkit.code.placing import ABSENT, Placer
from auditkit.code.project import Project
from auditkit.code.reach import Code, name_of
from auditkit.code.search import Place, Search, holders, place_of
from auditkit.code.spelling import CannotWrite, Splice
from auditkit.code.syntax import File, Syntax
from auditkit.model.data import Json, as_dict, as_text, child, lookup, sorted_json, steps
from auditkit.model.edit import differences
from auditkit.model.handler import Fact

Spot = tuple[int, str]  # a tool's position in the list, and a pointer into it
Edit = frozenset[Splice]

# A tool's own description comes first, since a docstring may hold those of its parameters too.
_FIRST_ROUNDS = ("/description", "description", "title", "readOnlyHint", "destructiveHint", "idempotentHint")
_SHARED = "other definitions come from the same code, and they do not get the same change"
_UNPROVED = "with this edit the code would not read as the corrected definitions"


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
    files: list[str]
    tools: list[Json]  # the definitions with the placed changes
    framed: list[tuple[str, str]]  # placed texts to which the code adds words that the corrected text lacks there
    failures: dict[str, str]  # by the place of each failure that was to be marked: why it is not, if it is not

    @property
    def marked(self) -> list[str]:
        """The places of the failures that it marks as errors."""
        return [place for place, why in self.failures.items() if not why]


def _value(tool: Json, pointer: str) -> Json:
    holder = as_dict(lookup(tool, pointer.rpartition("/")[0]))
    return holder.get(steps(pointer)[-1], ABSENT)


def _set(tool: Json, pointer: str, value: Json) -> None:
    holder, key = pointer.rpartition("/")[0], steps(pointer)[-1]
    if holder == "/annotations":
        tool["annotations"] = as_dict(tool.get("annotations"))
    if value is ABSENT:
        lookup(tool, holder).pop(key, None)
    else:
        lookup(tool, holder)[key] = value


def _changes(before: Json, after: Json) -> Iterator[tuple[str, Json]]:
    """Annotations hint by hint, also where there were none."""
    if isinstance(before, dict) and isinstance(after, dict):
        old, new = (tool | {"annotations": as_dict(tool.get("annotations"))} for tool in (before, after))
        yield from ((step["path"], step.get("value", ABSENT)) for step in differences(old, new))


@lru_cache(maxsize=1000)
def _faults(file: File) -> int:
    """How many errors its syntax has. Python's own parser knows more of them than the grammar does."""
    count = sum(syntax.node.is_error or syntax.node.is_missing for syntax in file.nodes.values()) + file.root.has_error
    try:
        with warnings.catch_warnings(action="ignore"):  # about their escapes
            if file.language == "python":
                compile(file.data, file.name, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        count += 1
    return count


def _spliced(file: File, splices: Iterable[Splice]) -> File:
    pieces, position = [], 0
    for _, start, end, code in sorted(splices):
        if start < position:
            raise CannotWrite("it overlaps another edit")
        pieces += [file.data[position:start], code.encode()]
        position = end
    made = File(file.name, b"".join(pieces) + file.data[position:])
    if _faults(made) > _faults(file):
        raise CannotWrite("with this edit the file would not parse")
    return made


class _Patcher:
    def __init__(self, folder: Path, before: Sequence[Json], after: Sequence[Json]) -> None:
        self.original, self.before = Project(folder), before
        self.tools = json.loads(json.dumps(before))  # as the code gives them, with the edits so far
        self.now = self.first = Placer(Search(Code(self.original), self.tools), self.tools)
        pairs = enumerate(zip(before, after, strict=True))
        self.asked = {(number, pointer): new for number, pair in pairs for pointer, new in _changes(*pair)}
        self.wanted = dict(self.asked)
        self.reasons: dict[Spot, str] = {}
        self.framed: list[Spot] = []

    def run(self) -> None:
        for spot in self.wanted:
            self._unframe(spot)
        rounds: dict[str, list[Spot]] = {key: [] for key in _FIRST_ROUNDS}
        for spot in (spot for spot in self.wanted if spot not in self.reasons):
            rounds.setdefault(spot[1] if spot[1] in rounds else steps(spot[1])[-1], []).append(spot)
        for spots in filter(None, rounds.values()):
            self._prove(self._chosen(spots))

    def mark(self, failures: Sequence[Fact]) -> dict[str, str]:
        """This comes first, while the lines are where they were at the pull."""
        reasons, edits = {}, list[Edit]()
        for failure in failures:
            try:
                edits.append(frozenset(marked(self.now.code, failure)))
                reasons[failure["place"]] = ""
            except CannotWrite as error:
                reasons[failure["place"]] = str(error)
        try:
            self.now = self._read_again(edits, []) if edits else self.now
        except CannotWrite as error:
            return {place: reason or str(error) for place, reason in reasons.items()}
        return reasons

    def _old(self, spot: Spot) -> Json:
        return _value(self.tools[spot[0]], spot[1])

    def _unframe(self, spot: Spot) -> None:
        """Where a server puts words before or after a text as it starts, go on with the text alone."""
        old, new, site = self._old(spot), self.wanted[spot], self.now.site(*spot)
        is_text = spot[1].endswith("/description") and isinstance(old, str) and isinstance(new, str)
        if not is_text or not site or self.now.search.texts(*spot, old):
            return
        cores = [self.now.code.spelled(found.text) for found in site.texts if not found.text.part.stop]
        patterns = [*map(re.escape, cores), *(r"\s+".join(map(re.escape, core.split())) for core in cores)]
        matches = (found for pattern in patterns if (found := re.search(pattern, old)) and len(found[0].split()) > 1)
        if not (core := max(matches, key=lambda match: len(match[0]), default=None)):
            return
        head, tail = old[: core.start()], old[core.end() :]
        # Without a sign that the code adds them, these words may just have left it since the pull.
        if not all(self._is_added(part.strip()) for part in (head, tail)):
            return
        own = new.removeprefix(head).removesuffix(tail)
        if head + own + tail != new:
            own = new.replace(head.strip(), "", 1).replace(tail.strip(), "", 1).strip()
        if own.split() == core[0].split() or any(part.strip() and part.strip()[:20] in own for part in (head, tail)):
            self.reasons[spot] = "this changes the words that the server adds to the text as it starts"
            return
        _set(self.tools[spot[0]], spot[1], core[0])
        self.wanted[spot] = own
        if (head + own + tail).split() != new.split():
            self.framed.append(spot)

    def _is_added(self, part: str) -> bool:
        in_code = any(part[:20].encode(errors="replace") in file.data for file in self.original.files.values())
        return in_code or sum(part in as_text(as_dict(tool).get("description")) for tool in self.before) > 1

    def _candidates(self, spot: Spot) -> dict[Edit, tuple[Syntax, ...]]:
        """The edits that would make one change, the best first, each with the names on its way."""
        found: dict[Edit, tuple[Syntax, ...]] = {}
        try:
            if not self.now.site(*spot):
                raise CannotWrite(self._not_found(spot))
            self.reasons[spot] = NO_FORM
            for way, make in self.now.options(*spot, self._old(spot), self.wanted[spot]):
                try:
                    found.setdefault(frozenset(make()), way)
                except CannotWrite as error:
                    self.reasons[spot] = str(error) if self.reasons[spot] == NO_FORM else self.reasons[spot]
        except CannotWrite as error:
            self.reasons[spot] = str(error)
        return found

    def _not_found(self, spot: Spot) -> str:
        code, tool = self.now.code, self.tools[spot[0]]
        if self.now.search.sites[spot[0]]:
            return "the code that gives this part of the tool was not found"
        if len(named := code.strings(tool["name"]) if isinstance(tool.get("name"), str) else []) > 1:
            places = ", ".join(f"{file}:{line}" for file, line in map(place_of, named[:3]))
            return f"it is not clear which code declares the tool ({places})"
        unread = self.original.unreadable + [name for name, file in self.original.files.items() if _faults(file)]
        return "the tool is not in this folder" + (
            f", or is in a file that could not be read ({', '.join(unread[:3])})" if unread else ""
        )

    def _twins(self, spots: list[Spot]) -> Iterator[tuple[Spot, list[Spot]]]:
        """For each change, the places of all the definitions that come from the same code, or may."""
        sites, alike = self.now.search.sites, defaultdict[object, list[Spot]](list)
        for number, tool in enumerate(self.tools):
            for at, holder in holders(tool):
                site = sites[number].get(at)
                alike[site.syntax if site else (at.rpartition("/")[2], sorted_json(holder))].append((number, at))
        for number, pointer in spots:
            at = next(at for at in (pointer.rpartition("/")[0], "") if at in sites[number])
            site, old, rest = sites[number][at], self._old((number, pointer)), pointer[len(at) :]
            same = [(n, p) for n, p in alike[site.syntax] if old is not ABSENT or sites[n][p].kind == site.kind]
            if site.ref.way:  # a tool that was not found may use the same schema
                same += alike[at.rpartition("/")[2], sorted_json(lookup(self.tools[number], at))]
            yield (number, pointer), [(n, p + rest) for n, p in same if self._old((n, p + rest)) == old]

    def _chosen(self, spots: list[Spot]) -> dict[Edit, list[Spot]]:
        """For each change, the first edit that all who would get it want."""
        candidates = {spot: found for spot in spots if (found := self._candidates(spot))}
        ways: dict[Splice, set[Syntax]] = defaultdict(set)
        for edit, way in (pair for found in candidates.values() for pair in found.items()):
            for one in edit:
                ways[one].update(way)
        references, chosen = cache(self.now.code.references), defaultdict(list)
        for spot, twins in self._twins(list(candidates)):
            self.reasons[spot] = _SHARED
            if all(self.wanted.get(twin, _SHARED) == self.wanted[spot] for twin in twins):
                for edit, way in candidates[spot].items():
                    uses = (references(name_of(name), self.now.code.follow(name)) for name in way)
                    if all(any(names <= ways[one] for one in edit) for names in uses):
                        chosen[edit].append(spot)
                        del self.reasons[spot]
                        break
        return chosen

    def _prove(self, edits: dict[Edit, list[Spot]]) -> None:
        """Make those edits that hold. Where harm is done, halving the batch finds the edit that does it."""
        watched = self._watched({steps(spot[1])[-1] for spots in edits.values() for spot in spots})
        kept, batches, best = list[Edit](), [list(edits)], self.now
        while batches:
            if not (batch := batches.pop()):
                continue
            reason, made = _UNPROVED, [spot for edit in kept + batch for spot in edits[edit]]
            try:
                tried = self._read_again(kept + batch, made)
                wrong = {spot for spot in (*made, *watched) if not self._holds(tried, spot)}
            except CannotWrite as error:
                reason, wrong = str(error), {(-1, "")}
            guilty = [edit for edit in batch if wrong.intersection(edits[edit])] or (batch if len(batch) == 1 else [])
            if not wrong:
                kept, best = kept + batch, tried
            elif guilty:
                self.reasons |= {spot: reason for edit in guilty for spot in edits[edit]}
                batches.append([edit for edit in batch if edit not in guilty])
            else:
                batches += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
        self.now, self.tools = best, best.tools

    def _watched(self, keys: set[str]) -> list[Spot]:
        """The places that the code is seen to give as they are, and that these keys' edits could change."""
        spots = (
            (number, child(at, key))
            for number, sites in enumerate(self.now.search.sites)
            for at, site in sites.items()
            for key in (*keys, "description")
            if key in (holder := as_dict(lookup(self.tools[number], at)))
            or (site.kind != "nullable" and "anyOf" not in holder)
        )
        return [spot for spot in spots if self.now.gives(*spot, self._old(spot))] if keys else []

    def _holds(self, placer: Placer, spot: Spot) -> bool:
        values = [_value(placer.tools[spot[0]], spot[1]), *([self.wanted[spot]] if spot in self.wanted else [])]
        return any(placer.gives(*spot, value) for value in values)

    def _read_again(self, edits: list[Edit], made: list[Spot]) -> Placer:
        files, by_file = self.now.code.project.files, defaultdict(set)
        for one in (one for edit in edits for one in edit):
            by_file[one.file].add(one)
        files = files | {name: _spliced(files[name], splices) for name, splices in by_file.items()}
        tools = copy.deepcopy(self.tools)
        for number, pointer in made:
            _set(tools[number], pointer, self.wanted[number, pointer])
        return Placer(Search(Code(Project(self.original.folder, files), self.now.code), tools), tools)


def _git_path(path: str) -> str:
    """Git reads a quoted path as C does."""
    escaped = "".join(
        one if one.isprintable() and one not in '"\\' else "".join(f"\\{byte:03o}" for byte in one.encode())
        for one in path
    )
    return f'"{escaped}"' if escaped != path or " " in path else path


def _diff(old: File, new: File) -> Iterator[str]:
    before, after = (re.findall(r"[^\n]*\n|[^\n]+", file.data.decode()) for file in (old, new))
    # Without a `diff --git` line, git takes the paths from the current folder, also inside a larger repository.
    for line in difflib.unified_diff(before, after, _git_path(f"a/{old.name}"), _git_path(f"b/{old.name}")):
        yield line if line.endswith("\n") else line + "\n\\ No newline at end of file\n"


def make_patch(folder: Path, before: Sequence[Json], after: Sequence[Json], failures: Sequence[Fact] = ()) -> CodePatch:
    """`before` are the definitions as sent, and `after` the corrected ones. Each difference is placed or listed."""
    patcher = _Patcher(folder, before, after)
    marks = patcher.mark(failures)
    patcher.run()
    placed, unplaced, tools = [], [], json.loads(json.dumps(before))
    for (number, pointer), value in patcher.asked.items():
        name, declared = as_text(before[number].get("name")), patcher.first.search.sites[number].get("")
        if reason := patcher.reasons.get((number, pointer)):
            place = place_of(declared.syntax) if declared else None
            unplaced.append(Unplaced(name, pointer, None if value is ABSENT else value, reason, place))
        else:
            placed.append((name, pointer))
            _set(tools[number], pointer, value)
    old, new = patcher.original.files, patcher.now.code.project.files
    files = [name for name in old if old[name].data != new[name].data]
    framed = [(before[n]["name"], pointer) for n, pointer in patcher.framed if (n, pointer) not in patcher.reasons]
    diff = "".join(line for name in files for line in _diff(old[name], new[name]))
    return CodePatch(
        diff=diff, placed=placed, unplaced=unplaced, files=files, tools=tools, framed=framed, failures=marks
    )
