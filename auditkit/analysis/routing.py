"""Ranking tools for a prompt by retrieval, as clients with tool search do. It is not a model's choice."""

import csv
import io
import math
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean

from auditkit.analysis.words import CHINESE, FUNCTION_WORDS, stem, words
from auditkit.files import parse_documents, read_text
from auditkit.model.data import AuditError, Object, as_dict, as_list, as_text, compact, digest, one_of
from auditkit.model.surface import Surface
from auditkit.model.tool import Tool

MODEL = "Xenova/all-MiniLM-L6-v2"
KEPT_RANKS = 5
_MEANING_WEIGHT = 0.7  # chosen on the even-numbered prompts of two public sets: benchmarks/routing.py
_MOST_TOKENS = 256  # what the model was made for
_K1, _B = 1.2, 0.75
_COLUMNS = {
    "prompt": ("prompt", "query", "request", "question"),
    "tool": ("tool", "expected", "expectedtool", "toolname"),
}


def read_prompts(path: Path) -> list[Object]:
    """Prompts, each with the tool that should answer it, from JSON, JSON Lines or CSV."""
    text = unicodedata.normalize("NFC", read_text(path))
    if path.suffix.lower() in (".json", ".jsonl") or text.lstrip()[:1] in ("[", "{"):
        values = parse_documents(text, path)
        rows = [row for value in values for row in as_list(as_dict(value).get("prompts", value)) or [value]]
        numbered = [(f"entry {n}", as_dict(row)) for n, row in enumerate(rows, 1)]
    else:
        numbered = _csv_rows(text, path)
    prompts = []
    for place, row in numbered:
        cells = {_column(key): as_text(value).strip() for key, value in row.items()}
        if not cells.get("tool") or "prompt" not in cells:
            raise AuditError(f'{path}, {place}: expected a "prompt" and a "tool".')
        if cells["prompt"]:  # a starter file has blanks to fill in
            prompts.append({"prompt": cells["prompt"], "tool": cells["tool"]})
    if not prompts:
        raise AuditError(f"{path} holds no prompt. Fill in at least one.")
    return prompts


def _column(heading: str) -> str:
    bare = re.sub(r"[\W_]", "", heading).lower()
    return next((column for column, spellings in _COLUMNS.items() if bare.removesuffix("s") in spellings), bare)


def _csv_rows(text: str, path: Path) -> list[tuple[str, Object]]:
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            header = next((row for row in reader if set(_COLUMNS) <= set(map(_column, row))), None)
            if header:
                rows = [(reader.line_num, row) for row in reader if any(map(str.strip, row)) and row != header]
                rows = [(n, row) for n, row in rows if not (row[0].startswith(("#", "```")) and len(row) == 1)]
                if wide := next((n for n, row in rows if any(row[len(header) :])), None):
                    raise AuditError(f"{path}, line {wide}: more cells than headings. Put the prompt in quotes.")
                return [(f"line {n}", dict(zip(header, row, strict=False))) for n, row in rows]
        except csv.Error as error:
            raise AuditError(f"{path}, line {reader.line_num}: {error}.") from None
    raise AuditError(f'{path} has no header row with the columns "prompt" and "tool".')


def _terms(text: str) -> list[str]:
    terms = [term for term in map(stem, words(text)) if term not in FUNCTION_WORDS]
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


@cache
def _embedder(model: str) -> Callable[[str], object]:
    import numpy
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    def fetch(name: str) -> str:
        return str(Path(model, name)) if Path(model).is_dir() else hf_hub_download(model, name)

    try:
        tokenizer = Tokenizer.from_file(fetch("tokenizer.json"))
        session = onnxruntime.InferenceSession(fetch("onnx/model_quantized.onnx"))
    except Exception as error:
        raise AuditError(
            f"The model {model} could not be loaded ({type(error).__name__}). Point AUDITKIT_MODEL at a folder with "
            "tokenizer.json and onnx/model_quantized.onnx, or choose the ranker bm25."
        ) from None

    tokenizer.padding = tokenizer.truncation = None
    encode = tokenizer.compile().encode

    @cache
    def embed(text: str) -> object:
        ids = numpy.array([encode(text[:2000]).ids[:_MOST_TOKENS]], dtype="int64")
        inputs = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": numpy.zeros_like(ids)}
        vector = session.run(None, {i.name: inputs[i.name] for i in session.get_inputs()})[0][0].mean(axis=0)
        return vector / numpy.linalg.norm(vector)

    return embed


def _standardised(scores: list[float]) -> list[float]:
    mean = fmean(scores)
    spread = math.sqrt(fmean((score - mean) ** 2 for score in scores)) or 1
    return [(score - mean) / spread for score in scores]


def pick_ranker(ranker: str = "") -> str:
    installed = all(find_spec(package) for package in ("onnxruntime", "tokenizers", "huggingface_hub"))
    if ranker == "hybrid" and not installed:
        raise AuditError("The hybrid ranker needs the extra `embeddings`. Install it, or choose bm25.")
    return one_of("ranker", ranker or ("hybrid" if installed else "bm25"), ("bm25", "hybrid"))


def rank(
    tools: Sequence[Tool], prompts: Sequence[str], ranker: str, names: bool = True, weight: float = _MEANING_WEIGHT
) -> list[list[str]]:
    """For each prompt, the best tools first. Under BM25 a tool that shares no word with the prompt is not found."""
    tools = sorted(tools, key=lambda tool: tool.name)
    documents = [f"{' '.join(words(tool.name))}: {tool.description}" if names else tool.description for tool in tools]
    table = _bm25(documents, prompts)
    if ranker == "hybrid":
        import numpy

        embed = _embedder(os.environ.get("AUDITKIT_MODEL", MODEL))
        likeness = numpy.array([embed(p) for p in prompts]) @ numpy.array([embed(d) for d in documents]).T
        table = [
            [
                (1 - weight) * a + weight * b
                for a, b in zip(_standardised(by_words), _standardised(by_meaning), strict=True)
            ]
            for by_words, by_meaning in zip(table, likeness.tolist(), strict=True)
        ]
    best = [(scores, sorted(range(len(tools)), key=lambda n: -scores[n])[:KEPT_RANKS]) for scores in table]
    return [[tools[n].name for n in order if ranker == "hybrid" or scores[n] > 0] for scores, order in best]


def is_quoted(prompt: str, tool: Tool) -> bool:
    """A prompt that stands in its own tool's description proves nothing."""

    def flat(text: str) -> str:
        return " " + " ".join(re.findall(r"\w+", text.lower())) + " "

    return flat(prompt) in flat(tool.description) or prompt in tool.description


def route(surface: Surface, prompts: list[Object], ranker: str = "") -> Object:
    for row in prompts:
        one_of("tool in the prompts:", row["tool"], surface.by_name)
    ranker, tools, texts = pick_ranker(ranker), list(surface.by_name.values()), [row["prompt"] for row in prompts]
    results = [
        row
        | {
            "ranked": named,
            "ranked_without_names": bare,
            "counted": not is_quoted(row["prompt"], surface.by_name[row["tool"]]),
        }
        for row, named, bare in zip(
            prompts, rank(tools, texts, ranker), rank(tools, texts, ranker, names=False), strict=True
        )
    ]
    summary = {"with_names": score(results, "ranked"), "without_names": score(results, "ranked_without_names")}
    return {
        "surface": surface.name,
        "ranker": ranker,
        "definitions": surface_digest(surface),
        **summary,
        "results": results,
    }


def surface_digest(surface: Surface) -> str:
    """Of all that a ranker reads."""
    return digest(compact(sorted((tool.name, tool.description) for tool in surface.by_name.values())))


def score(results: list[Object], key: str) -> Object:
    counted = [row for row in results if row["counted"]]
    confused = Counter((row["tool"], row[key][0]) for row in counted if row[key] and row[key][0] != row["tool"])
    return {
        "prompts": len(counted),
        "top1": sum(row[key][:1] == [row["tool"]] for row in counted),
        "top5": sum(row["tool"] in row[key] for row in counted),
        "confused": [{"tool": tool, "with": other, "times": times} for (tool, other), times in confused.most_common()],
    }
