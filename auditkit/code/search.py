"""Where each tool is declared, and which string gives each of its texts."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, TypeVar

from auditkit.code.folder import Code
from auditkit.code.rewrite import hole_spans
from auditkit.code.source import Place, Scope, Text, label
from auditkit.model.data import AuditError, Json, as_dict, as_text, child, steps

INSTALL = 'To read JavaScript, TypeScript or Go, install the extra `code` from a checkout: pip install ".[code]".'
_HOLDERS = ("properties", "$defs", "definitions")  # their keys are names, not keywords
_DATA = ("default", "const", "enum", "examples", "_meta")
_NAME_KEYS = ("name", "toolname", "id")
_TEMPLATE = ""  # the key in the index for texts with holes
# These bound the work for one tool, so that the whole stays linear.
_MOST_REACHED, _MOST_CANDIDATES = 300, 200

T = TypeVar("T")
Reach = dict[Scope, tuple[int, frozenset[str]]]  # how many names away a scope is, and the labels on the way there


class Found(NamedTuple):
    """What is known of one tool."""

    place: Place | None
    texts: dict[str, Text]  # by pointer
    inline: set[str]  # the pointers of texts that stand in the declaration itself
    doubts: dict[str, list[Text]]


@lru_cache(maxsize=1000)
def words(text: str) -> str:
    """Frameworks strip, dedent and rewrap, so texts are compared without regard to space."""
    return " ".join(text.split())


def texts_of(value: Json, pointer: str = "", named: bool = False) -> Iterator[tuple[str, str]]:
    """Each description and title in a tool."""
    for key, member in enumerate(value) if isinstance(value, list) else as_dict(value).items():
        if key in ("description", "title") and as_text(member).strip():
            yield child(pointer, key), member
        elif named or key not in _DATA:
            yield from texts_of(member, child(pointer, key), not named and key in _HOLDERS)


def place_of(text: Text) -> Place:
    return Place(text.scope.file.name, text.line)


def _best(ranks: dict[T, tuple[int, ...]]) -> list[T]:
    highest = max(ranks.values(), default=())
    return [option for option, rank in ranks.items() if rank == highest]


def _names_in(pointer: str) -> list[str]:
    path = steps(pointer)
    return [label(step) for holder, step in pairwise(path) if holder in _HOLDERS]


def _holder(scope: Scope, keys: Iterable[str] = ("description",)) -> Scope | None:
    """The call, object, function or class that a string in this scope belongs to, under one of these keys."""
    if scope.parent and scope.kind in ("key", "variable") and not scope.labels.isdisjoint(keys):
        scope = scope.parent
    if scope.kind == "group" and scope.parent and scope.parent.kind == "function":  # a decorator
        return scope.parent
    return scope if scope.kind in ("group", "function", "class") else None


def _looks_like_a_tool(scope: Scope) -> bool:
    names = [name for near in (scope, *scope.children) for name in (*near.labels, *near.uses) if near.kind != "body"]
    return any(re.search(r"(?i)(?<!call)(?<!call_)tool$|^input_?schema$", name) for name in names)


class Search:
    def __init__(self, folder: Path, tools: Sequence[Json]) -> None:
        self.code = Code(folder)
        sent = [(as_text(as_dict(tool).get("name")), dict(texts_of(tool))) for tool in tools]
        self._index: dict[tuple[Scope | None, str], list[Text]] = defaultdict(list)
        self._sites: dict[str, dict[Scope, bool]] = defaultdict(dict)  # true where a string gives the name
        self._uses: dict[Scope, Reach] = {}
        self._index_texts({words(text) for _, texts in sent for text in texts.values()})
        self._index_sites({name for name, _ in sent if name})
        named = [self._declared(self._sites[name], texts) for name, texts in sent]
        self._declarations = {scope for scope, _ in named if scope}
        declared = [one if one[0] else self._described(texts) for one, (_, texts) in zip(named, sent, strict=True)]
        self._declarations |= {scope for scope, _ in declared if scope}
        self.found = [self._completed(*tool, found) for tool, (_, found) in zip(sent, declared, strict=True)]
        if self.code.lacks_parsers and tools and not any(found.place for found in self.found):
            raise AuditError(INSTALL)

    def _index_texts(self, wanted: set[str]) -> None:
        for text in (text for scope in self.code.scopes for text in scope.texts):
            key = _TEMPLATE if text.holes else words(text.value)
            if key in wanted or (text.holes and sum(map(str.isalpha, text.value)) >= 6):
                for scope in (*text.scope.outwards(), None):
                    self._index[scope, key].append(text)

    def _index_sites(self, names: set[str]) -> None:
        by_label, constants = defaultdict(list), set()
        for name in names:
            by_label[label(name)].append(name)
        for scope in self.code.scopes:
            for name in by_label.get(label(scope.name), []) if scope.kind != "group" else []:
                self._sites[name].setdefault(scope, False)
            for name in names.intersection(text.value for text in scope.texts):
                constants.add(scope.name)
                if declaration := _holder(scope, _NAME_KEYS):
                    self._sites[name][declaration] = True
        for scope in self.code.scopes:
            for used in (used for used in scope.uses if not constants.isdisjoint(used.split("."))):
                if (value := self.code.constant(used, scope)) in names and (declaration := _holder(scope, _NAME_KEYS)):
                    self._sites[value][declaration] = True

    def _equal(self, scope: Scope | None, value: str) -> list[Text]:
        """The strings with these words, in a scope or anywhere. Too many of them tell nothing."""
        texts = self._index.get((scope, words(value)), [])
        return texts if len(texts) <= _MOST_CANDIDATES else []

    def _used_by(self, start: Scope) -> Reach:
        """The definitions that a scope names. What a function does when it runs is no part of a tool's definition."""
        if start not in self._uses:
            used: Reach = {}
            waiting = [(start, frozenset[str]())]
            for scope, way in waiting:
                for target in (target for name in scope.uses for target in self.code.resolve(name, scope)):
                    used[target] = 1, way | used.get(target, (1, way))[1]
                waiting += [(inner, way | inner.labels) for inner in scope.children if inner.kind != "body"]
            self._uses[start] = dict(list(used.items())[:_MOST_REACHED])
        return self._uses[start]

    def _reach(self, start: Scope) -> Reach:
        reach: Reach = {start: (0, frozenset())}
        if start.parent and "addtool" in start.parent.labels:  # in Go, the handler beside it names the arguments
            reach[start.parent] = 1, frozenset()
        waiting = list(reach)
        for scope in waiting:
            distance, way = reach[scope]
            for target, (_, further) in self._used_by(scope).items():
                if target in reach and target is not start:
                    reach[target] = reach[target][0], reach[target][1] | way | further
                elif target not in reach and len(reach) < _MOST_REACHED:
                    reach[target] = distance + 1, way | further | target.labels
                    waiting.append(target)
        return reach

    def _match(self, start: Scope, sent: dict[str, str]) -> Found:
        """The texts that this scope holds or names. Among equal words, the keys around a string decide."""
        reach, found = self._reach(start), Found(Place(start.file.name, start.line), {}, set(), {})
        paths = {pointer: {label(step) for step in steps(pointer)} for pointer in sent}
        all_steps, all_names = set().union(*paths.values()), {name for pointer in sent for name in _names_in(pointer)}
        for pointer, value in sent.items():
            ranks: dict[Text, tuple[int, ...]] = {}
            path, names = paths[pointer], _names_in(pointer)
            for scope, (distance, way) in reach.items():
                templates = self._index.get((scope, _TEMPLATE), [])[:_MOST_CANDIDATES]
                for text in self._equal(scope, value) + [text for text in templates if hole_spans(text, value)]:
                    labels = way | _labels(text, scope)
                    of_another = (labels & all_names) - path and labels.isdisjoint(names[-1:])
                    if not of_another and _may_give(pointer, value, labels, _is_passed_on(text, scope)):
                        fit = len(labels & path) - len((labels & all_steps) - path)
                        ranks[text] = max((fit, -distance, not text.holes, not text.part.start), ranks.get(text, ()))
            if len(best := _best(ranks)) == 1:
                found.texts[pointer] = best[0]
                found.inline.update([pointer] * (start in best[0].scope.outwards()))
            elif best:
                found.doubts[pointer] = best
        return found

    def _declared(self, sites: dict[Scope, bool], sent: dict[str, str]) -> tuple[Scope | None, Found]:
        """Of the scopes that bear a tool's name, the one that holds most of its texts."""
        options = {scope: self._match(scope, sent) for scope in sites}
        ranks: dict[Scope, tuple[int, ...]] = {
            scope: (len(found.texts), "/description" in found.inline, sites[scope], like)
            for scope, found in options.items()
            if (like := _looks_like_a_tool(scope)) or found.texts
        }
        if len(best := _best(ranks)) == 1:
            return best[0], options[best[0]]
        return None, Found(None, {}, set(), {})

    def _described(self, sent: dict[str, str]) -> tuple[Scope | None, Found]:
        """A name may be computed, or get a prefix when the server starts. Then the description shows the place."""
        equal = self._equal(None, sent["/description"]) if "/description" in sent else []
        holders = {_holder(text.scope) for text in equal} - self._declarations
        return self._declared({scope: False for scope in holders if scope}, sent)

    def _completed(self, name: str, sent: dict[str, str], found: Found) -> Found:
        """Add the texts that no name leads to, if the folder has them once, or once under the tool's name."""
        for pointer in sorted(sent.keys() - found.texts.keys() - found.doubts.keys(), key=len):
            value, own = sent[pointer], _names_in(pointer)[-1:]
            equal = self._equal(None, value)
            free = {
                text: labels
                for text in equal
                if self._declarations.isdisjoint(text.scope.outwards())
                if not (found.place and (holder := _holder(text.scope)) and _looks_like_a_tool(holder))
                if _may_give(pointer, value, labels := _labels(text, None), _is_passed_on(text, None))
                if labels.issuperset(own or steps(pointer)[-1:]) or len(value) > 20
            }
            named = [text for text, labels in free.items() if any(label(name) in one for one in labels)]
            best = [text for text in named if free[text].issuperset(own)] or list(free)
            if len(best) == 1 and (found.place or pointer == "/description"):
                found.texts[pointer] = best[0]
                found = found._replace(place=found.place or place_of(best[0]))
            elif len(equal) > 1:
                found.doubts[pointer] = equal
        return found


def _labels(text: Text, limit: Scope | None) -> frozenset[str]:
    labels = text.labels
    for scope in text.scope.outwards():
        if scope is limit:
            break
        labels |= scope.labels
    return labels


def _is_passed_on(text: Text, limit: Scope | None) -> bool:
    """Whether a string only goes to a call whose result gets no name, such as one that logs or raises."""
    end = next(scope for scope in text.scope.outwards() if scope is limit or scope.kind != "group")
    return end is not text.scope and end.kind in ("body", "file")


def _may_give(pointer: str, value: str, labels: frozenset[str], passed_on: bool) -> bool:
    """A bare word could be a name, and what is passed on a message, so these count only under their own key."""
    return pointer.rpartition("/")[2] in labels or not (passed_on or re.fullmatch(r"[\w./-]+", value, re.A))


def find_places(folder: Path, tools: Sequence[Json]) -> dict[str, dict[str, Place]]:
    """Tool name -> pointer -> place. The pointer "" is the declaration. What is in doubt is left out."""
    places: dict[str, dict[str, Place]] = {}
    for tool, found in zip(tools, Search(folder, tools).found, strict=True):
        if found.place and (name := as_text(as_dict(tool).get("name"))):
            places.setdefault(name, {"": found.place} | {at: place_of(text) for at, text in found.texts.items()})
    return places
