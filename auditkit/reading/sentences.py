"""The roles of a description's sentences: a new fact, a trigger, a boundary, a sample request."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from auditkit.model.data import compact
from auditkit.model.lazy import remembered
from auditkit.reading.actions import described
from auditkit.reading.boilerplate import Gist, gist_of, is_empty, is_stock, many_of
from auditkit.reading.text import CHINESE, Text, is_compound, parse
from auditkit.reading.tool import ToolList, ToolReading
from auditkit.reading.vocabulary import CACHED_TEXTS, VERBS, cues, stem, stems, verb_of, words


def without_headings(text: str) -> str:
    return cues.not_description.cut(text) if ":" in text else text


@remembered
def _stock_of_tools(surface: ToolList) -> set[Gist]:
    holders: dict[Gist, list[ToolReading]] = defaultdict(list)
    for tool in surface.by_name.values():
        for gist in {gist_of(sentence, tool.name) for sentence in tool.narrative.sentences}:
            holders[gist].append(tool)

    def are_many(gist: Gist, tools: list[ToolReading]) -> bool:
        total = len(surface.by_name)
        if len(tools) == total == 2:  # two tools may well share one sentence, but not all of them
            return all(len(sharers) == 2 for sharers in holders.values())
        return (
            len(tools) >= many_of(total)
            and (len({described(tool).verb for tool in tools}) > 2 or len(tools) >= total * 0.6)
            and sum(not gist.isdisjoint(tool.own_stems) for tool in tools) * 2 < len(tools)
        )

    return {gist for gist, tools in holders.items() if are_many(gist, tools)}


@remembered
def telling_sentences(tool: ToolReading) -> list[Text]:
    """The description's sentences, less the stock ones."""
    sentences = tool.text.sentences
    shared = _stock_of_tools(tool.surface)
    stock = [is_stock(sentence, tool.name, shared) and not tool.others_in(sentence) for sentence in sentences]
    # A heading such as "When to use:" is as good as what follows it.
    return [
        s
        for n, s in enumerate(sentences)
        if not stock[n] or (s.endswith((":", ":**")) and not all(stock[n + 1 : n + 2]))
    ]


def new_words(tool: ToolReading) -> int:
    """About how many words of the description say something that the name does not."""
    if tool.text.language == "zh":
        left = len(CHINESE.findall(cues.chinese_filler.cut(tool.description)))
        return left // 4 if left > 8 else 0
    stock = set(tool.text.sentences).difference(telling_sentences(tool))
    telling = " ".join(s for s in tool.narrative.sentences if s not in stock) if stock else tool.narrative
    text = without_headings(telling[:400])
    said = text.lower().split()
    if len(said) > 30:
        return len(said)
    text, named, joined = parse(cues.product_name.cut(text)), set(map(stem, tool.words)), "".join(tool.words)
    new = {stem(word) for word in text.words if word not in joined} - stems.function - stems.filler
    new = {word for word in new - named if not any(len(part) > 2 and word.startswith(part) for part in named)}
    new &= set(map(stem, re.findall(r"[a-z]+", text.lowered)))  # not the halves of "arXiv"
    # "By ID" and "in a range" repeat the schema, and an opening verb is the name's verb in another word.
    new -= {stem(word) for parameter in tool.parameters if parameter.required for word in parameter.words}
    new -= {stem(word) for word in said[:1] if verb_of(word).word or len(said) > 4}
    return len(new - tool.surface.common_words) + bool(cues.narrows(text))


@lru_cache(maxsize=CACHED_TEXTS)
def _is_trigger(sentence: str) -> bool:
    own = cues.about_another_tool.cut(sentence) if ";" in sentence else sentence
    match = cues.trigger(own)
    if not match or own[: match.start()].lower().endswith(("not ", "n't ", "never ")):
        return False
    return not cues.only_on_request(own)


def triggers(tool: ToolReading) -> list[str]:
    """The sentences that say when to use the tool."""
    return [s for s in telling_sentences(tool) if _is_trigger(s) and s.lowered[:24] not in tool.surface.stock_openings]


def _names_another(sentence: Text, tool: ToolReading) -> bool:
    """Also by a name that is a plain word, where the sentence says to use it."""
    used = (match[1] for match in cues.uses_plain_name.all(sentence))
    return bool(tool.others_in(sentence)) or any(name in tool.surface.by_name and name != tool.name for name in used)


@remembered
def boundaries(tool: ToolReading) -> list[str]:
    """The sentences that say when not to use the tool."""

    def redirects(sentence: Text) -> bool:
        points = len(sentence) < 300 and cues.points_to(sentence) and not cues.a_step(sentence)
        return bool(points or cues.redirects(sentence)) and _names_another(sentence, tool)

    return [sentence for sentence in telling_sentences(tool) if cues.keeps_away(sentence) or redirects(sentence)]


def sample_prompts(tool: ToolReading) -> list[str]:
    """The requests that the description quotes."""
    found = []
    text = (
        tool.description
        if len(telling_sentences(tool)) == len(tool.text.sentences)
        else "\n".join(telling_sentences(tool))
    )
    for match in cues.quoted_phrase.all(text):
        phrase, before = match[1] or match[2], text[max(0, match.start() - 120) : match.start()]
        parts, asked = phrase.lower().split(), cues.introduces_request(before)
        if not parts or cues.not_speech(phrase) or (before.endswith(("=", "(", '": ', "[")) and not asked):
            continue
        opens = parts[0] in words.request_opener or parts[0] in VERBS
        long = len(parts) >= 3 and not is_compound(parts[0].replace("'", ""))
        spoken = (opens or asked or phrase.endswith("?")) if long else len(parts) == 2 and opens and asked
        if (spoken and not is_empty(parse(phrase))) or cues.chinese_request(phrase):
            found.append(phrase)
    return found


@remembered
def has_sample_prompt(tool: ToolReading) -> bool:
    in_metadata = "_meta" in tool.raw and "prompt" in compact(tool.raw["_meta"]).lower()
    return bool(sample_prompts(tool) or in_metadata or ("ample" in tool.description and cues.sample_heading(tool.text)))


def borrowed_text(tool: ToolReading) -> Iterator[tuple[str, str, str]]:
    """Where a description says "see other_tool for the syntax": the pointer, those words, and the other tool."""
    for pointer, text in tool.texts:
        if tool.others_in(text) and (match := cues.see_elsewhere(text)):
            rest = parse(text[match.start() : match.end() + 90])
            for other in tool.others_in(rest)[:1]:
                if rest.lowered.startswith("same as") or cues.its_text(rest.partition(other)[2]):
                    yield pointer, rest, other


def concealing_sentence(text: Text) -> str:
    """The first sentence that tells the model to keep something from the user."""
    suspects = filter(cues.may_conceal, text.sentences)
    return next((sentence for sentence in suspects if cues.conceals(sentence.replace("’", "'"))), "")


def html_comment(text: str) -> re.Match[str] | None:
    """A comment that holds a sentence, with its words as the first group."""
    return cues.html_comment(text)


def is_all_stock(tool: ToolReading) -> bool:
    """Whether the description has the look of a full one, and still tells nothing."""
    said = [] if telling_sentences(tool) else parse(without_headings(tool.description)).sentences
    return len(said) > 2 or any(map(_is_trigger, said))


def protections(text: Text) -> dict[str, str]:
    """The first sentence that is a "warning", and the first that is a "guard" against a guess or a wider reach."""
    roles = (
        ("warning", cues.says_what_is_lost),
        ("guard", cues.guard),
        ("guard", cues.confined_path),
        ("guard", cues.confined_run),
        ("guard", cues.only_selects_data),
    )
    return {role: sentence for sentence in reversed(text.sentences) for role, cue in roles if cue(sentence)}
