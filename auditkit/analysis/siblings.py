"""Which tools a model could well pick for the same request."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from auditkit.analysis.effects import effect, verb_action
from auditkit.analysis.words import FUNCTION_WORDS, description_sentences, name_words, stem, stems, vocabulary
from auditkit.model.surface import Surface
from auditkit.model.tool import Tool, fact

_QUALIFIERS = frozenset("by with from for in as of to on".split())
_EMPTY_NOUNS = vocabulary("a an the all and or api tool mcp info information detail data content my")
_MANNERS = vocabulary(
    "batch bulk multiple many single one full raw simple advanced quick latest recent text async new v"
)
_FAMILIES = {
    verb: family
    for family, verbs in {
        "get": "get read fetch retrieve show view describe lookup inspect extract scrape download return",
        "list": "list browse",
        "search": "search find query discover locate",
        "create": "create add insert append post new make upload save write push",
        "update": "update edit modify patch set replace change put upsert",
        "delete": "delete remove drop destroy purge erase clear",
        "stop": "kill terminate stop cancel",
        "run": "run execute exec evaluate start",
    }.items()
    for verb in verbs.split()
}
_SAME_THING = {
    stem(a): stem(b)
    for a, b in (("repo", "repository"), ("folder", "directory"), ("dir", "directory"), ("doc", "documentation"))
}
_NEIGHBOURS = 12  # compared on each side within a group, so that the work grows with the list and not its square


@dataclass(frozen=True)
class _Job:
    tool: Tool
    family: str
    head: str  # the thing worked on
    nouns: frozenset[str]
    qualifiers: frozenset[str]
    gist: frozenset[str]  # of the first sentence


@fact
def name_prefix(surface: Surface) -> frozenset[str]:
    """The words that most names share, such as the product's."""
    counts = Counter(word for tool in surface.tools for word in set(name_words(tool.name)[:2]))
    least = max(3, len(surface.tools) * 0.8)
    return frozenset(word for word, count in counts.items() if count >= least and not verb_action(word))


def _job(tool: Tool, prefix: frozenset[str]) -> _Job:
    does = effect(tool)
    parts = [word for word in name_words(tool.name) if word not in prefix]
    cut = next((n for n, word in enumerate(parts) if word in _QUALIFIERS and n > 1), len(parts))
    things = [word for word in parts[:cut] if word != does.verb and stem(word) not in _EMPTY_NOUNS | _MANNERS]
    things = [word for word in things if word not in _FAMILIES or word == things[-1] != does.verb] or things
    nouns = [_SAME_THING.get(stem(word), stem(word)) for word in things]
    family = _FAMILIES.get(does.verb, does.verb or "get")
    plural = (
        bool(things)
        and things[-1].endswith("s")
        and stem(things[-1] + "x")[:-1] != stem(things[-1])
        and things[-1][-2:] not in ("ss", "us")
    )
    if family == "get" and plural and not _MANNERS.intersection(map(stem, parts)):
        family = "list"
    gist = stems(" ".join(description_sentences(tool)[:1])[:300]) - FUNCTION_WORDS
    return _Job(tool, family, nouns[-1] if nouns else "", frozenset(nouns), frozenset(parts[cut:]), frozenset(gist))


def _compete(one: _Job, other: _Job, common: set[str]) -> bool:
    families = {one.family, other.family}
    if len(families) > 1 and families != {"list", "search"}:
        return False
    if one.head == other.head and (one.nouns <= other.nouns or other.nouns <= one.nouns):
        return True
    gists = one.gist - common, other.gist - common
    overlap = len(gists[0] & gists[1]) / max(len(gists[0] | gists[1]), 1)
    if one.head == other.head:
        return one.family in ("list", "get", "search") and overlap >= 0.6
    if families == {"search"} and name_words(one.tool.name)[-1:] == name_words(other.tool.name)[-1:] == ("search",):
        return True
    return False


@fact
def siblings(surface: Surface) -> dict[str, list[str]]:
    jobs = [_job(tool, name_prefix(surface)) for tool in surface.by_name.values()]
    counts = Counter(word for job in jobs for word in job.gist)
    common = {word for word, count in counts.items() if count > max(3, len(jobs) * 0.3)}
    groups: dict[str, list[_Job]] = defaultdict(list)
    for job in sorted(jobs, key=lambda job: (sorted(job.nouns), job.tool.name)):
        groups[job.head].append(job)
        if job.family == "search":
            groups[" search"].append(job)
    found: dict[str, set[str]] = defaultdict(set)
    for group in groups.values():
        for position, one in enumerate(group):
            for other in group[position + 1 : position + 1 + _NEIGHBOURS]:
                if _compete(one, other, common):
                    found[one.tool.name].add(other.tool.name)
                    found[other.tool.name].add(one.tool.name)
    return {name: sorted(others) for name, others in found.items()}
