"""The differences between two tool lists, as a patch to the code and a list of what is left to do by hand.

The changes are made in rounds, one keyword at a time. After each the code is read again, and an edit stays only if its
file parses, its place gives the new value, and no other place has changed.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from auditkit.code.patch.diff import unified_diff
from auditkit.code.patch.failures import marked
from auditkit.code.patch.placing import ABSENT, HINTS, Placer, Spot
from auditkit.code.patch.spelling import NO_FORM, CannotWrite, Splice
from auditkit.code.project import Project
from auditkit.code.search import holders, place_of
from auditkit.code.syntax import File, Syntax
from auditkit.model.data import Json, as_dict, as_text, lists_by_key, lookup, sorted_json, steps
from auditkit.model.edit import differences
from auditkit.model.handler import Fact
from auditkit.model.places import Place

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


def _changes(before: Sequence[Json], after: Sequence[Json]) -> Iterator[tuple[Spot, Json]]:
    """Annotations hint by hint, also where there were none."""
    for number, pair in enumerate(zip(before, after, strict=True)):
        if all(isinstance(tool, dict) for tool in pair):
            for step in differences(*(tool | {"annotations": as_dict(tool.get("annotations"))} for tool in pair)):
                yield Spot(number, step["path"].rpartition("/")[0], steps(step["path"])[-1]), step.get("value", ABSENT)


def _changed(tools: Sequence[Json], values: dict[Spot, Json]) -> list[Json]:
    made: list[Json] = json.loads(json.dumps(tools))  # unlike a deep copy, this parts what tools have in common
    for (number, holder, key), value in values.items():
        if holder == HINTS:
            made[number]["annotations"] = as_dict(made[number].get("annotations"))
        lookup(made[number], holder)[key] = value
    return made


def _spliced(file: File, splices: Iterable[Splice]) -> File:
    pieces, position = [], 0
    for _, start, end, code in sorted(splices):
        if start < position:
            raise CannotWrite("it overlaps another edit")
        pieces += [file.data[position:start], code.encode()]
        position = end
    made = File(file.name, b"".join(pieces) + file.data[position:], file.project)
    if made.faults > file.faults:
        raise CannotWrite("with this edit the file would not parse")
    return made


def _is_read(name: Syntax) -> bool:
    """Whether a name is used here, and not defined, imported or exported."""
    parent = name.parent or name
    is_passed_on = parent.type in ("export_specifier", "export_statement") or name.around("import")
    is_defined = name.stands_as("target", "key", "name", "member") or name in parent.names.get(name.text, [])
    return not (is_passed_on or is_defined)


class _Patcher:
    def __init__(self, project: Project, tools: Sequence[Json], asked: dict[Spot, Json]) -> None:
        self.project, self.wanted = project, dict(asked)
        self.now = self.first = Placer(project, list(tools))  # with the edits so far, and with none
        self.reasons: dict[Spot, str] = {}  # of each change that is left
        self.framed: list[Spot] = []

    def mark(self, failures: Sequence[Fact]) -> dict[str, str]:
        """This comes first, while the lines are where they were at the pull."""
        reasons, splices = {failure["place"]: "" for failure in failures}, []
        for failure in failures:
            try:
                splices += marked(self.project, failure)
            except CannotWrite as error:
                reasons[failure["place"]] = str(error)
        try:
            self.now = self._read_again(splices, {}) if splices else self.now
        except CannotWrite as error:
            return {place: reason or str(error) for place, reason in reasons.items()}
        return reasons

    def run(self) -> None:
        if cores := {spot: core for spot in self.wanted if (core := self._unframe(spot))}:
            self.now = self._read_again([], cores)
        rounds: dict[str, list[Spot]] = {key: [] for key in _FIRST_ROUNDS}
        for spot in (spot for spot in self.wanted if spot not in self.reasons):
            rounds.setdefault(spot.pointer if spot.pointer in rounds else spot.key, []).append(spot)
        for spots in filter(None, rounds.values()):
            self._prove(self._chosen(spots), spots[0].key)

    def _unframe(self, spot: Spot) -> str:
        """Where a server puts words before or after a text as it starts, go on with the text alone, and give that."""
        old, new, site = self.now.value(spot), self.wanted[spot], self.now.site(spot.tool, spot.holder)
        is_text = spot.key == "description" and isinstance(old, str) and isinstance(new, str)
        if not is_text or not site or self.now.texts(spot):
            return ""
        cores = [found.text.spelled for found in site.texts if not found.text.part.stop]
        patterns = [*map(re.escape, cores), *(r"\s+".join(map(re.escape, core.split())) for core in cores)]
        matches = (found[0] for pattern in patterns if (found := re.search(pattern, old)) and len(found[0].split()) > 1)
        if not (core := max(matches, key=len, default="")):
            return ""
        head, _, tail = old.partition(core)
        # Without a sign that the code adds them, these words may just have left it since the pull.
        if not all(self._is_added(part.strip()) for part in (head, tail)):
            return ""
        own = new.removeprefix(head).removesuffix(tail)
        if head + own + tail != new:
            own = new.replace(head.strip(), "", 1).replace(tail.strip(), "", 1).strip()
        if own.split() == core.split() or any(part.strip() and part.strip()[:20] in own for part in (head, tail)):
            self.reasons[spot] = "this changes the words that the server adds to the text as it starts"
            return ""
        self.wanted[spot] = own
        if (head + own + tail).split() != new.split():
            self.framed.append(spot)
        return core

    def _is_added(self, part: str) -> bool:
        in_code = any(part[:20].encode(errors="replace") in file.data for file in self.first.files.values())
        return in_code or sum(part in as_text(as_dict(tool).get("description")) for tool in self.first.tools) > 1

    def _candidates(self, spot: Spot) -> dict[Edit, tuple[Syntax, ...]]:
        """The edits that would make one change, the best first, each with the names on its way."""
        found: dict[Edit, tuple[Syntax, ...]] = {}
        try:
            options, reasons = self.now.options(spot, self.wanted[spot]), []
        except CannotWrite as error:
            options, reasons = [], [str(error)]
        for way, make in options:
            try:
                found.setdefault(frozenset(make()), way)
            except CannotWrite as error:
                reasons.append(str(error))
        self.reasons[spot] = _SHARED if found else next((reason for reason in reasons if reason != NO_FORM), NO_FORM)
        return found

    def _twins(self, spots: Iterable[Spot]) -> Iterator[tuple[Spot, list[Spot]]]:
        """For each change, the spots of all the definitions that come from the same code, or may."""
        now, alike = self.now, defaultdict[object, list[tuple[int, str, str]]](list)
        for number, tool in enumerate(now.tools):
            for at, holder in holders(tool):
                site = now.site(number, at)
                origin = site.syntax if site else (at.rpartition("/")[2], sorted_json(holder))
                alike[origin].append((number, at, site.kind if site else ""))
        for spot in spots:
            at = spot.holder if now.site(spot.tool, spot.holder) else ""  # annotations that the code lacks
            site, old = now.found[spot.tool].at[at], now.value(spot)
            same = [one for one in alike[site.syntax] if old is not ABSENT or one[2] == site.kind]
            if site.ref.way:  # a tool that was not found may use the same schema
                same += alike[at.rpartition("/")[2], sorted_json(lookup(now.tools[spot.tool], at))]
            twins = (Spot(number, holder + spot.holder.removeprefix(at), spot.key) for number, holder, _ in same)
            yield spot, [twin for twin in twins if now.value(twin) == old]

    def _chosen(self, spots: list[Spot]) -> dict[Edit, list[Spot]]:
        """For each change, the first edit that all who would get it want."""
        candidates = {spot: found for spot in spots if (found := self._candidates(spot))}
        ways: dict[Splice, set[Syntax]] = defaultdict(set)  # the names through which each is wanted
        for edit, way in (pair for found in candidates.values() for pair in found.items()):
            for one in edit:
                ways[one].update(way)

        @cache
        def uses(word: str, constant: Syntax | None) -> set[Syntax]:
            return {one for one in self.project.uses(word) if _is_read(one) and one.meaning is constant}

        chosen = defaultdict(list)
        for spot, twins in self._twins(candidates):
            if all(self.wanted.get(twin, _SHARED) == self.wanted[spot] for twin in twins):
                for edit, way in candidates[spot].items():
                    if all(any(uses(name.name, name.meaning) <= ways[one] for one in edit) for name in way):
                        chosen[edit].append(spot)
                        del self.reasons[spot]
                        break
        return chosen

    def _prove(self, edits: dict[Edit, list[Spot]], key: str) -> None:
        """Make those edits that hold. Where harm is done, halving the batch finds the edit that does it."""
        watched = self._watched(key) if edits else []
        kept, batches, best = list[Edit](), [list(edits)], self.now
        while batches:
            if not (batch := batches.pop()):
                continue
            reason, made = _UNPROVED, {spot: self.wanted[spot] for edit in kept + batch for spot in edits[edit]}
            try:
                tried = self._read_again(frozenset().union(*kept, *batch), made)
                wrong = {spot for spot in (*made, *watched) if not self._holds(tried, spot)}
            except CannotWrite as error:
                reason, wrong = str(error), {Spot(-1, "", "")}
            guilty = [edit for edit in batch if wrong.intersection(edits[edit])] or (batch if len(batch) == 1 else [])
            if not wrong:
                kept, best = kept + batch, tried
            elif guilty:
                self.reasons |= {spot: reason for edit in guilty for spot in edits[edit]}
                batches.append([edit for edit in batch if edit not in guilty])
            else:
                batches += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
        self.now = best
        self.project.use(best.files)

    def _watched(self, edited: str) -> list[Spot]:
        """The spots that the code is seen to give as they are, and that an edit of this key could change."""
        spots = (
            Spot(number, at, key)
            for number, sites in self.now.found.items()
            for at, site in sites.at.items()
            for key in {edited, "description"}
            if key in (holder := as_dict(lookup(self.now.tools[number], at)))
            or (site.kind != "nullable" and "anyOf" not in holder)
        )
        return [spot for spot in spots if self.now.gives(spot, self.now.value(spot))]

    def _holds(self, placer: Placer, spot: Spot) -> bool:
        return placer.gives(spot, placer.value(spot)) or (spot in self.wanted and placer.gives(spot, self.wanted[spot]))

    def _read_again(self, splices: Iterable[Splice], made: dict[Spot, Json]) -> Placer:
        files, by_file = self.now.files, lists_by_key((one.file, one) for one in set(splices))
        self.project.use(files | {name: _spliced(files[name], own) for name, own in by_file.items()})
        return Placer(self.project, _changed(self.now.tools, made))


def make_patch(folder: Path, before: Sequence[Json], after: Sequence[Json], failures: Sequence[Fact] = ()) -> CodePatch:
    """`before` are the definitions as sent, and `after` the corrected ones. Each difference is placed or listed."""
    asked = dict(_changes(before, after))
    patcher = _Patcher(Project(folder), before, asked)
    marks = patcher.mark(failures)
    patcher.run()
    placed, unplaced = {}, []
    for spot, value in asked.items():
        name, sites = as_text(before[spot.tool].get("name")), patcher.first.found.get(spot.tool)
        if reason := patcher.reasons.get(spot):
            place = place_of(sites.declaration) if sites else None
            unplaced.append(Unplaced(name, spot.pointer, None if value is ABSENT else value, reason, place))
        else:
            placed[spot] = value
    old, new = patcher.first.files, patcher.now.files
    files = [name for name in old if old[name].data != new[name].data]
    return CodePatch(
        diff="".join(unified_diff(name, old[name].data, new[name].data) for name in files),
        placed=[(as_text(before[spot.tool].get("name")), spot.pointer) for spot in placed],
        unplaced=unplaced,
        files=files,
        tools=_changed(before, placed),
        framed=[(before[spot.tool]["name"], spot.pointer) for spot in patcher.framed if spot in placed],
        failures=marks,
    )
