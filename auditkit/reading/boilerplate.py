"""Stock text: a sentence, or an output schema, that tells nothing about the tool or parameter that it is on.

A sentence is stock if all its words are empty ones, or if many unlike tools or parameters share it but for their own
names, and it holds nothing that ties it to this one.
"""

from __future__ import annotations

from collections import defaultdict
from functools import lru_cache
from typing import TYPE_CHECKING

from auditkit.model.data import as_dict
from auditkit.reading.text import Text, has_word, is_compound, parse
from auditkit.reading.vocabulary import CACHED_TEXTS, cues, stems

if TYPE_CHECKING:
    from auditkit.reading.index import SurfaceIndex
    from auditkit.reading.parameters import ParameterReading
    from auditkit.reading.tool import ToolReading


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


def _gist(sentence: Text, name: str) -> Gist:
    content, own = _content(sentence), parse(name).stems
    return content if content.isdisjoint(own) else content - own  # a copy for each tool would add up


def _many(total: int) -> float:
    return min(max(total * 0.15, 3), 8)


def shared_by_tools(surface: SurfaceIndex) -> set[Gist]:
    holders: dict[Gist, list[ToolReading]] = defaultdict(list)
    for tool in surface.by_name.values():
        for gist in {_gist(sentence, tool.name) for sentence in tool.narrative.sentences}:
            holders[gist].append(tool)

    def is_stock(gist: Gist, tools: list[ToolReading]) -> bool:
        total = len(surface.by_name)
        if len(tools) == total == 2:  # two tools may well share one sentence, but not all of them
            return all(len(sharers) == 2 for sharers in holders.values())
        return (
            len(tools) >= _many(total)
            and (len({tool.described.verb for tool in tools}) > 2 or len(tools) >= total * 0.6)
            and sum(not gist.isdisjoint(tool.own_stems) for tool in tools) * 2 < len(tools)
        )

    return {gist for gist, tools in holders.items() if is_stock(gist, tools)}


def shared_by_parameters(surface: SurfaceIndex) -> set[Gist]:
    distinct = {(p.name, p.text): p for tool in surface.tools for p in tool.parameters}.values()
    holders: dict[Gist, dict[str, ParameterReading]] = defaultdict(dict)
    for parameter in distinct:
        for sentence in parameter.text.sentences:
            holders[_gist(sentence, parameter.name)][parameter.spoken.rpartition(" ")[2]] = parameter
    names = len({parameter.words[-1:] for parameter in distinct})

    def is_stock(gist: Gist, sharers: list[ParameterReading]) -> bool:
        unlike = len(gist) > 1 and len({("string" in p.types, p.is_numeric) for p in sharers}) > 1
        return len(sharers) >= (_many(names) if unlike else max(3, names * 0.5))

    return {gist for gist, sharers in holders.items() if is_stock(gist, list(sharers.values()))}


def _is_stock(sentence: Text, name: str, shared: set[Gist], tool: ToolReading) -> bool:
    gist = _gist(sentence, name)
    return (not gist or gist in shared) and not tool.others_in(sentence) and not cues.concrete_fact(sentence)


def telling_sentences(tool: ToolReading) -> list[Text]:
    """The description's sentences, less the stock ones."""
    sentences = tool.text.sentences
    stock = [_is_stock(sentence, tool.name, tool.surface.stock_of_tools, tool) for sentence in sentences]
    # A heading such as "When to use:" is as good as what follows it.
    return [
        s
        for n, s in enumerate(sentences)
        if not stock[n] or (s.endswith((":", ":**")) and not all(stock[n + 1 : n + 2]))
    ]


def telling_text(parameter: ParameterReading) -> Text:
    """Its description, less the stock sentences. A guard on a real handle is never stock."""
    tool, sentences = parameter.tool, parameter.text.sentences
    if parameter.nested:
        return parameter.text

    def is_stock(sentence: Text) -> bool:
        if not _is_stock(sentence, parameter.name, tool.surface.stock_of_parameters, tool):
            return False
        about_another = any(
            other is not parameter and has_word(sentence, other.name) and is_compound(other.name)
            for other in tool.parameters
        )
        return not about_another and not (parameter.is_handle and cues.guard(sentence) and _content(sentence))

    kept = [sentence for sentence in sentences if not is_stock(sentence)]
    return parameter.text if len(kept) == len(sentences) else parse(" ".join(kept))


def pasted_schemas(surface: SurfaceIndex) -> set[str]:
    """The tools whose output schema most of the surface shares, and which names nothing of their own."""
    holders = defaultdict(list)
    for tool in surface.by_name.values():
        if fields := as_dict(tool.output.raw.get("properties")):
            holders[frozenset(fields)].append(tool)
    return {
        tool.name
        for fields, tools in holders.items()
        if len(tools) >= max(3, len(surface.by_name) * 0.6) and len({tool.described.verb for tool in tools}) > 1
        for tool in tools
        if all(tool.output.raw == other.output.raw for other in tools[:2])
        and (parse(" ".join(f.name for f in tool.read_fields(tool.output))).stems - stems.envelope).isdisjoint(
            tool.own_stems
        )
    }
