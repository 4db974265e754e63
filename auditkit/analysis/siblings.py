"""Which tools a model could well pick for the same request."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

from auditkit.analysis.effects import effect, verb_action
from auditkit.analysis.words import (
    FUNCTION_WORDS,
    description_sentences,
    is_plural,
    name_words,
    named_tools,
    stem,
    stems,
    vocabulary,
)
from auditkit.model.surface import Surface
from auditkit.model.tool import Tool, fact

_QUALIFIERS = frozenset("by with from for in as of to on".split())
# Words for how a thing is handled or shown, not for which thing it is.
_MANNERS = vocabulary(
    "a an the all and or api tool mcp detail data content my batch bulk multiple many single one full raw simple force "
    "advanced quick latest recent async new v markdown html json text tree field png current historical"
)
_VIEWS = vocabulary(
    "summary schema detail configuration config overview metadata stats statistics snapshot header text docs "
    "documentation example info information content structure outline definition profile status tree source body state"
)
_FETCHES = frozenset("scrape crawl extract fetch map read get".split())
_LOOKS_FOR = frozenset("search research discover grep searcher".split())
_FAMILIES = {
    "get": "get read fetch retrieve show view describe lookup inspect extract scrape return",
    "list": "list browse search find query discover suggest recommend harvest",
    "create": "create add insert append post new make upload save push write",
    "update": "update edit modify patch set replace change put write upsert",
    "delete": "delete remove destroy purge erase clear archive detach",
    "stop": "kill terminate stop cancel",
    "run": "run execute exec evaluate",
    "enter": "type fill",
    "drag": "drag drop",
    "capture": "capture take",
}
_CRUD = {"get", "list", "create", "update", "delete", "run"}
_SEARCHES = frozenset(["search", "find", "query", "suggest", "harvest"])
_SAME_THING = {
    stem(word): stem(group.split()[0])
    for group in (
        "repository repo",
        "directory folder dir",
        "documentation doc",
        "file pdf",
        "log error",
        "screenshot snapshot",
        "process session",
    )
    for word in group.split()
}
_COMPARES = re.compile(r"\b(?:instead|prefer\w*|rather|than|similar to|unlike|alternative\w*|handled by|falls? back)\b")
_NEIGHBOURS = 12  # compared on each side within a group, so that the work grows with the list and not its square


class _Job(NamedTuple):
    name: str
    verb: str
    families: frozenset[str]
    head: str  # the thing worked on
    nouns: frozenset[str]
    gist: frozenset[str]  # of the first sentence
    needs: frozenset[str]  # the required parameters
    target: tuple[str, ...]  # the words after "to" or "from"
    viewed: frozenset[str]  # of a reader: its name's words, less those for a view
    searched: frozenset[str]  # of a search: the words that its description opens with


@fact
def name_prefix(surface: Surface) -> frozenset[str]:
    """The words that most names share, such as the product's."""
    counts = Counter(word for tool in surface.tools for word in set(name_words(tool.name)[:2]))
    least = max(3, len(surface.tools) * 0.8)
    return frozenset(word for word, count in counts.items() if count >= least and not verb_action(word))


_VERB_FAMILIES = {
    verb: frozenset(f for f, verbs in _FAMILIES.items() if verb in verbs.split())
    for verb in " ".join(_FAMILIES.values()).split()
}


def _job(tool: Tool, prefix: frozenset[str]) -> _Job:
    parts = [word for word in name_words(tool.name) if word not in prefix]
    verb = "diff" if "diff" in parts[:1] else effect(tool).verb
    cut = next((n for n, word in enumerate(parts) if word in _QUALIFIERS and n > 0), len(parts))
    things = [
        word
        for n, word in enumerate(parts[:cut])
        if word != verb and stem(word) not in _MANNERS and not (n == 0 and word in _VERB_FAMILIES)
    ]
    nouns = [_SAME_THING.get(stem(word), stem(word)) for word in things]
    families = _VERB_FAMILIES.get(verb, frozenset([verb or tool.name]))
    if ("get" in families or verb == "open") and (
        "tree" in parts or (things and is_plural(things[-1]) and "multiple" not in parts)
    ):
        families = frozenset(["list"])
    gist = stems(" ".join(description_sentences(tool)[:1])[:300]) - FUNCTION_WORDS
    needs = frozenset(parameter.name for parameter in tool.parameters if parameter.required)
    if not needs.isdisjoint(("url", "urls")) and not _FETCHES.isdisjoint(parts):
        families |= {"fetch a page"}
    target = tuple(parts[cut + 1 :]) if parts[cut : cut + 1] in (["to"], ["from"]) else ()
    said = frozenset(stem(word) for word in parts if word != verb) - FUNCTION_WORDS
    views_one = effect(tool).action == "reads" and verb not in ("list", "read")
    viewed = said - _VIEWS if views_one else frozenset()
    searched = (
        frozenset()
        if _LOOKS_FOR.isdisjoint(parts) or effect(tool).action == "creates"
        else stems(tool.narrative[:300]) | said
    )
    head = nouns[-1] if nouns else ""
    return _Job(tool.name, verb, families, head, frozenset(nouns), gist, needs, target, viewed, searched)


def _same_kind_of_job(one: _Job, other: _Job, common: set[str]) -> bool:
    """For two tools whose verbs are of one family."""
    shared = one.families & other.families
    nested = one.nouns <= other.nouns or other.nouns <= one.nouns
    searches = [job for job in (one, other) if job.verb in _SEARCHES]
    if one.target != other.target and not {one.verb, other.verb}.isdisjoint(("add", "remove")):
        return False  # adding a tag to a task makes no tag
    if one.head == other.head and nested:
        # A list of what is allowed or starred, which asks for nothing, is no rival of one that asks for a place.
        return one.nouns == other.nouns or bool(searches) or bool(one.needs) == bool(other.needs)
    if shared.isdisjoint(_CRUD):
        return (nested and bool(one.nouns & other.nouns)) or not shared.isdisjoint({"diff", "enter"})
    gists = one.gist - common, other.gist - common
    overlap = len(gists[0] & gists[1]) / max(len(gists[0] | gists[1]), 1)
    if len(searches) == 2 and one.name.lower().endswith("search") and other.name.lower().endswith("search"):
        return name_words(one.name)[0] == name_words(other.name)[0]  # several kinds of one search
    if len(searches) == 1:
        listed = other if searches[0] is one else one
        return bool(listed.nouns) and listed.nouns <= searches[0].gist | searches[0].nouns
    alike = overlap >= 0.6 or (one.needs == other.needs and one.head not in _VIEWS)
    return one.head == other.head and shared <= {"get", "list"} and alike


def _compete(one: _Job, other: _Job, common: set[str]) -> bool:
    if one.head == other.head == "screenshot":
        return one.nouns == other.nouns
    if one.viewed and one.viewed == other.viewed and one.needs == other.needs:
        return True  # two views of one thing, such as its summary and its details
    if one.searched and other.searched and (one.nouns <= other.searched or other.nouns <= one.searched):
        return True  # one search covers what the other is for
    shared = one.families & other.families
    return "fetch a page" in shared or (bool(shared) and _same_kind_of_job(one, other, common))


@fact
def _jobs(surface: Surface) -> dict[str, _Job]:
    return {name: _job(tool, name_prefix(surface)) for name, tool in surface.by_name.items()}


def is_close(one: str, other: str, surface: Surface) -> bool:
    """Whether two siblings name the same thing or need the same arguments. Other pairs are often no rivals."""
    ours, theirs = _jobs(surface)[one], _jobs(surface)[other]
    return ours.nouns == theirs.nouns or ours.needs == theirs.needs


@fact
def siblings(surface: Surface) -> dict[str, list[str]]:
    jobs = _jobs(surface).values()
    counts = Counter(word for job in jobs for word in job.gist)
    common = {word for word, count in counts.items() if count > max(3, len(jobs) * 0.3)}
    heads = {job.head for job in jobs}
    groups: dict[tuple[str, str], list[_Job]] = defaultdict(list)
    for job in sorted(jobs, key=lambda job: (sorted(job.nouns), job.name)):
        keys = {("thing", job.head), *(("verb", family) for family in job.families - _CRUD)}
        if job.viewed:
            keys.add(("view", " ".join(sorted(job.viewed))))
        if job.verb in _SEARCHES or job.searched:
            keys |= {("verb", "search"), *(("thing", word) for word in job.gist & heads)}
        for key in keys:
            groups[key].append(job)
    pairs = {
        (one.name, other.name)
        for group in groups.values()
        for position, one in enumerate(group)
        for other in group[position + 1 : position + 1 + _NEIGHBOURS]
        if _compete(one, other, common)
    }
    for tool in surface.by_name.values():  # what one description compares itself with is a sibling of it
        for sentence in description_sentences(tool) if named_tools(tool.description, tool, surface) else ():
            if match := _COMPARES.search(sentence.lower()):
                nearby = sentence[max(0, match.start() - 50) : match.end() + 50]
                pairs |= {
                    (tool.name, name)
                    for name in named_tools(nearby, tool, surface)
                    if name in named_tools(sentence, tool, surface) and f"from {name}" not in sentence
                }
    found = defaultdict(set)
    for one, other in pairs:
        found[one].add(other)
        found[other].add(one)
    return {name: sorted(others, key=lambda other: (len(other), other)) for name, others in found.items()}
