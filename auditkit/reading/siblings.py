"""Which tools a model could well pick for the same request."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from auditkit.model.lazy import remembered
from auditkit.reading.actions import described
from auditkit.reading.text import is_plural, name_words, parse
from auditkit.reading.tool import ToolList, ToolReading
from auditkit.reading.vocabulary import NO_VERB, VERBS, Verb, cues, stem, stems, synonyms, words

_CRUD = {"get", "list", "create", "update", "delete", "run"}
_SAME_THING = {stem(word): stem(group[0]) for group in synonyms.thing for word in group}
_NEIGHBOURS = 12  # compared on each side within a group, so that the work grows with the list and not its square


class Job(NamedTuple):
    name: str
    verb: Verb
    families: frozenset[str]
    head: str  # the thing worked on
    nouns: frozenset[str]
    gist: frozenset[str]  # of the first sentence
    needs: frozenset[str]  # the required parameters
    target: tuple[str, ...]  # the words after "to" or "from"
    viewed: frozenset[str]  # of a reader: its name's words, less those for a view
    searched: frozenset[str]  # of a search: the words that its description opens with

    def is_close(self, other: Job) -> bool:
        """Whether two siblings name the same thing or need the same arguments. Other pairs are often no rivals."""
        return self.nouns == other.nouns or (bool(self.needs) and self.needs == other.needs)


def _job(tool: ToolReading) -> Job:
    does = described(tool)
    parts = [word for word in tool.words if word not in tool.surface.prefix]
    verb = VERBS["diff"] if parts[:1] == ["diff"] else does.verb
    traits = {trait for word in parts for trait in VERBS.get(word, NO_VERB).traits}
    cut = next((n for n, word in enumerate(parts) if word in words.qualifier and n > 0), len(parts))
    things = [
        word
        for n, word in enumerate(parts[:cut])
        if word != verb.word and stem(word) not in stems.manner and not (n == 0 and VERBS.get(word, NO_VERB).family)
    ]
    nouns = [_SAME_THING.get(stem(word), stem(word)) for word in things]
    families = verb.family or frozenset([verb.word or tool.name])
    many = "tree" in parts or (things and is_plural(things[-1]) and "multiple" not in parts)
    if many and ("get" in families or verb.word == "open"):
        families = frozenset(["list"])
    needs = frozenset(parameter.name for parameter in tool.parameters if parameter.required)
    if not needs.isdisjoint(("url", "urls")) and "fetches" in traits:
        families |= {"fetch a page"}
    gist = parse(tool.text.opening[:300]).stems - stems.function
    target = tuple(parts[cut + 1 :]) if parts[cut : cut + 1] in (["to"], ["from"]) else ()
    said = frozenset(stem(word) for word in parts if word != verb.word) - stems.function
    viewed = said - stems.view if does.action == "reads" and verb.word not in ("list", "read") else frozenset()
    explores = "explores" in traits and does.action != "creates"
    searched = parse(tool.narrative[:300]).stems | said if explores else frozenset()
    head = nouns[-1] if nouns else ""
    return Job(tool.name, verb, families, head, frozenset(nouns), gist, needs, target, viewed, searched)


@remembered
def jobs_of(surface: ToolList) -> dict[str, Job]:
    return {name: _job(tool) for name, tool in surface.by_name.items()}


def _same_kind_of_job(one: Job, other: Job, common: set[str]) -> bool:
    """For two tools whose verbs are of one family."""
    shared = one.families & other.families
    nested = one.nouns <= other.nouns or other.nouns <= one.nouns
    searches = [job for job in (one, other) if "searches" in job.verb.traits]
    if one.target != other.target and not {one.verb.word, other.verb.word}.isdisjoint(("add", "remove")):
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
    alike = overlap >= 0.6 or (bool(one.needs) and one.needs == other.needs and one.head not in stems.view)
    return one.head == other.head and shared <= {"get", "list"} and alike


def _compete(one: Job, other: Job, common: set[str]) -> bool:
    if one.head == other.head == "screenshot":
        return one.nouns == other.nouns
    if one.viewed and one.viewed == other.viewed and one.needs == other.needs:
        return True  # two views of one thing, such as its summary and its details
    if one.searched and other.searched and (one.nouns <= other.searched or other.nouns <= one.searched):
        return True  # one search covers what the other is for
    shared = one.families & other.families
    return "fetch a page" in shared or (bool(shared) and _same_kind_of_job(one, other, common))


def _compared_with(tool: ToolReading) -> Iterator[str]:
    """The tools that a description compares its own with."""
    for sentence in tool.text.sentences if tool.others_in(tool.text) else ():
        if match := cues.compares(sentence):
            nearby = parse(sentence[max(0, match.start() - 50) : match.end() + 50]).names
            yield from (name for name in tool.others_in(sentence) if name in nearby and f"from {name}" not in sentence)


@remembered
def siblings_of(surface: ToolList) -> dict[str, list[str]]:
    jobs = jobs_of(surface).values()
    counts = Counter(word for job in jobs for word in job.gist)
    common = {word for word, count in counts.items() if count > max(3, len(jobs) * 0.3)}
    heads = {job.head for job in jobs}
    groups: dict[tuple[str, str], list[Job]] = defaultdict(list)
    for job in sorted(jobs, key=lambda job: (sorted(job.nouns), job.name)):
        keys = {("thing", job.head), *(("verb", family) for family in job.families - _CRUD)}
        if job.viewed:
            keys.add(("view", " ".join(sorted(job.viewed))))
        if "searches" in job.verb.traits or job.searched:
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
    pairs |= {(name, other) for name, tool in surface.by_name.items() for other in _compared_with(tool)}
    found = defaultdict(set)
    for one, other in pairs:
        found[one].add(other)
        found[other].add(one)
    return {name: sorted(others, key=lambda other: (len(other), other)) for name, others in found.items()}
