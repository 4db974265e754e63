"""Ranking tools for a prompt by retrieval, as clients with tool search do. It is not a model's choice."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean

from auditkit.model.data import one_of
from auditkit.model.evidence import Confusion, Prompt, RankedPrompt, RoutingRun, RoutingScore
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.text import CHINESE, parse
from auditkit.reading.tool import ToolReading
from auditkit.reading.vocabulary import stem, stems

Embedder = Callable[[str], object]
KEPT_RANKS = 5
_MEANING_WEIGHT = 0.7  # chosen on the even-numbered prompts of two public sets: benchmarks/routing.py
_K1, _B = 1.2, 0.75


def _terms(text: str) -> list[str]:
    terms = [term for term in map(stem, parse(text).words) if term not in stems.function]
    if not text.isascii():
        terms += CHINESE.findall(text) + re.findall(r"[^\W\x00-\x7f\u4e00-\u9fff]+", text.lower())
    return terms


def _bm25(documents: Sequence[str], queries: Sequence[str]) -> list[list[float]]:
    counts = [Counter(_terms(document)) for document in documents]
    average = fmean(sum(count.values()) for count in counts) or 1
    postings = defaultdict(list)
    for position, count in enumerate(counts):
        damping = _K1 * (1 - _B + _B * sum(count.values()) / average)
        for term, times in count.items():
            postings[term].append((position, times * (_K1 + 1) / (times + damping)))
    table = [[0.0] * len(documents) for _ in queries]
    for scores, query in zip(table, queries, strict=True):
        for term in dict.fromkeys(_terms(query)):
            rarity = math.log(1 + (len(documents) - len(postings[term]) + 0.5) / (len(postings[term]) + 0.5))
            for position, weight in postings[term]:
                scores[position] += rarity * weight
    return table


def rank(
    tools: Sequence[ToolReading],
    prompts: Sequence[str],
    embed: Embedder | None,
    names: bool = True,
    weight: float = _MEANING_WEIGHT,
    most: int = KEPT_RANKS,
) -> list[list[str]]:
    """For each prompt, the best tools first. Under BM25 a tool that shares no word with the prompt is not found."""
    tools = sorted(tools, key=lambda tool: tool.name)
    documents = [f"{parse(tool.name).spoken}: {tool.description}" if names else tool.description for tool in tools]
    table = _bm25(documents, prompts)
    if embed:
        import numpy

        likeness = numpy.array([embed(p) for p in prompts]) @ numpy.array([embed(d) for d in documents]).T
        by_words, by_meaning = (
            (scores - scores.mean(1, keepdims=True)) / (scores.std(1, keepdims=True) + 1e-12)
            for scores in (numpy.array(table), likeness)
        )
        table = ((1 - weight) * by_words + weight * by_meaning).tolist()
    best = [(scores, sorted(range(len(tools)), key=lambda n: -scores[n])[:most]) for scores in table]
    return [[tools[n].name for n in order if embed or scores[n] > 0] for scores, order in best]


def is_quoted(prompt: str, tool: ToolReading) -> bool:
    """A prompt that is quoted in its own tool's description proves nothing."""

    def flat(text: str) -> str:
        return " " + " ".join(re.findall(r"\w+", text.lower())) + " "

    return flat(prompt) in flat(tool.description) or prompt in tool.description


def route(surface: SurfaceIndex, prompts: list[Prompt], embed: Embedder | None) -> RoutingRun:
    """Rank by BM25, or with `embed` by that and by meaning together."""
    for row in prompts:
        one_of("tool in the prompts:", row["tool"], surface.by_name)
    tools, texts = list(surface.by_name.values()), [row["prompt"] for row in prompts]
    named, bare = rank(tools, texts, embed), rank(tools, texts, embed, names=False)
    fair = [not is_quoted(row["prompt"], surface.by_name[row["tool"]]) for row in prompts]
    results = [
        RankedPrompt(**row, ranked=named[n], ranked_without_names=bare[n], counted=fair[n])
        for n, row in enumerate(prompts)
    ]
    return RoutingRun(
        surface=surface.name,
        ranker="hybrid" if embed else "bm25",
        definitions=surface.routing_digest,
        with_names=_score(results, named),
        without_names=_score(results, bare),
        results=results,
    )


def confusions(picks: Iterable[tuple[str, str | None]]) -> list[Confusion]:
    """From each wanted tool and the one that came instead, the pairs that are mixed up, the commonest first."""
    wrong = Counter((wanted, picked) for wanted, picked in picks if picked and picked != wanted)
    return [{"tool": tool, "with": other, "times": times} for (tool, other), times in wrong.most_common()]


def _score(results: list[RankedPrompt], rankings: list[list[str]]) -> RoutingScore:
    counted = [(row["tool"], ranked) for row, ranked in zip(results, rankings, strict=True) if row["counted"]]
    return {
        "prompts": len(counted),
        "top1": sum(ranked[:1] == [tool] for tool, ranked in counted),
        "top5": sum(tool in ranked for tool, ranked in counted),
        "confused": confusions((tool, ranked[0]) for tool, ranked in counted if ranked),
    }
