"""Stock text: a sentence that tells nothing about the tool or parameter that it is on.

A sentence is stock if all its words are empty ones, or if many unlike tools or parameters share it but for their own
names, and it holds nothing that ties it to this one.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from auditkit.reading.parameters import ParameterText
from auditkit.reading.text import Text, parse
from auditkit.reading.vocabulary import CACHED_TEXTS, cues, stems

Gist = frozenset[str]


@lru_cache(maxsize=CACHED_TEXTS)
def _content(sentence: Text) -> Gist:
    """The stems that could tell something. A text that is not in English is taken whole."""
    if not sentence.isascii() and sentence.language != "en":
        return frozenset([sentence])
    said = parse(cues.dummy_value.cut(sentence)) if "'" in sentence or '"' in sentence or "`" in sentence else sentence
    return said.stems - stems.function - stems.empty


def is_empty(text: Text) -> bool:
    return not _content(text)


@lru_cache(maxsize=CACHED_TEXTS * 4)
def gist_of(sentence: Text, name: str) -> Gist:
    content, own = _content(sentence), parse(name).stems
    return content if content.isdisjoint(own) else content - own  # a copy for each tool would add up


def many_of(total: int) -> float:
    return min(max(total * 0.15, 3), 8)


def shared_by_parameters(parameters: Iterable[ParameterText]) -> set[Gist]:
    distinct = {(p.name, p.text): p for p in parameters}.values()
    holders: dict[Gist, dict[str, ParameterText]] = defaultdict(dict)
    for parameter in distinct:
        for sentence in parameter.text.sentences:
            holders[gist_of(sentence, parameter.name)][parameter.spoken.rpartition(" ")[2]] = parameter
    names = len({parameter.words[-1:] for parameter in distinct})

    def are_many(gist: Gist, sharers: list[ParameterText]) -> bool:
        unlike = len(gist) > 1 and len({("string" in p.types, p.is_numeric) for p in sharers}) > 1
        return len(sharers) >= (many_of(names) if unlike else max(3, names * 0.5))

    return {gist for gist, sharers in holders.items() if are_many(gist, list(sharers.values()))}


def is_stock(sentence: Text, name: str, shared: set[Gist]) -> bool:
    gist = gist_of(sentence, name)
    return (not gist or gist in shared) and not cues.concrete_fact(sentence)
