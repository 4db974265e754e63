"""The words of a definition that show, or only suggest, that a tool does more than its main verb says."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from auditkit.reading.text import Text, is_plural, name_words, parse
from auditkit.reading.tool import ParameterReading, ToolReading
from auditkit.reading.vocabulary import CACHED_TEXTS, NO_VERB, VERBS, Verb, cues, stem, stems, verb_of, words

DOUBT = "doubt"


class Sign(NamedTuple):
    action: str  # "creates", "changes", "deletes", "file" for writing one, or DOUBT where the words prove nothing
    evidence: str


def _action(verb: Verb, rest: str) -> str:
    if verb.does == "deletes":
        return "deletes"
    if cues.only_bookkeeping(rest):
        return DOUBT
    return "creates" if verb.does == "creates" else "changes"


def _stores(verb: Verb) -> bool:
    return verb.writes or verb.word == "mark"


def _is_denied(sentence: Text, match: re.Match[str]) -> bool:
    clause = re.split(r"[;:,]| but ", sentence.lowered[: match.end(1)])[-1]
    return bool(cues.negation(clause) or cues.negation(match[2][:8]))


def _active(sentence: Text) -> Iterator[str]:
    """For "and marks them as read", "This deletes the old one" and ", clearing the queue"."""
    for match in cues.further_deed.each(sentence):
        word, rest = match.groups()
        verb, has_object = verb_of(word), bool(cues.an_object(rest))
        if _is_denied(sentence, match) or cues.on_the_answer(rest):
            continue
        if _stores(verb) and has_object and ("shapes" not in verb.traits or cues.follows_the_call(rest[:20])):
            yield _action(verb, rest)
        elif _stores(verb) and (has_object or ("noun" not in verb.traits and cues.a_bare_object(rest))):
            yield DOUBT
        elif has_object and is_plural(word) and verb.does != "reads" and stem(word) not in stems.harmless:
            yield DOUBT  # a verb that we do not know


def _passive(sentence: Text) -> Iterator[str]:
    """For "The old key is revoked", and not for "Lists the keys that are revoked"."""
    for match in cues.is_done_to.all(sentence):
        verb, subject = verb_of(match[1]), re.split(r"[;:(]| and ", sentence.lowered[: match.start()])[-1]
        if not (_stores(verb) and subject) or _is_denied(sentence, match) or cues.subordinate(subject):
            continue
        if cues.on_the_answer(f"{subject} {match[2]}"):
            continue
        if cues.follows_the_call(sentence) and "shapes" not in verb.traits:
            yield _action(verb, subject)
        elif cues.follows_the_call(sentence) or verb.word == "remove" or "shapes" not in verb.traits:
            yield DOUBT


@lru_cache(maxsize=CACHED_TEXTS)
def stated_actions(sentence: Text) -> list[str]:
    """What a sentence adds to the main action of any tool."""
    signs = (("file", cues.saves_file), ("deletes", cues.loses_data), ("creates", cues.creates_if_absent))
    found = [action for action, cue in signs if sentence.affirms(cue)]
    if (match := sentence.affirms(cues.and_then)) and not cues.on_the_answer(sentence[match.end() : match.end() + 40]):
        found.append("changes" if match[1].startswith("mark") else verb_of(match[1]).does)
    if "SQL" in sentence and not cues.negation(sentence) and not cues.restricts(sentence):
        found += [VERBS[match[1].lower()].does for match in cues.writing_sql.all(sentence)]
    return [] if found and cues.anothers_doing(sentence) else found


@lru_cache(maxsize=CACHED_TEXTS)
def _in_sentence(sentence: Text) -> list[str]:
    if sentence.language == "other":
        return [DOUBT]
    if sentence.language == "zh":
        return [DOUBT] if cues.chinese_change(sentence) else []
    found = [*_active(sentence), *_passive(sentence)]
    if sentence.affirms(cues.hints_at_a_change):
        found.append(DOUBT)
    # Advice on what to do next may be about another tool.
    return [DOUBT] if found and cues.anothers_doing(sentence) else found


def _only_looks(tool: ToolReading) -> bool:
    """A tool that validates or previews an action has that action's words and parameters."""
    return any(word in words.rehearsal or "pretends" in VERBS.get(word, NO_VERB).traits for word in tool.words[:2])


def _in_flag(flag: ParameterReading) -> Iterator[str]:
    """For `reset`, "Clear the statistics". Its name and its text must agree for it to be more than a doubt."""
    match = cues.switches_on(flag.prose)
    if not words.selecting.isdisjoint(flag.words[:1]) or (match and cues.on_the_answer(match[2])):
        return
    named = next(filter(_stores, (VERBS.get(word, NO_VERB) for word in flag.words[:2])), NO_VERB)
    told = verb_of(match[1]) if match and not cues.negation(match[0]) else NO_VERB
    if named.word and _stores(told) and "shapes" not in told.traits:
        yield _action(told, flag.spoken)
    elif any(_hardly_harmless(verb, flag) for verb in (named, told)):
        yield DOUBT
    if flag.safe_value is not None and not _only_looks(flag.tool):
        yield DOUBT


def _hardly_harmless(verb: Verb, flag: ParameterReading) -> bool:
    is_plain = verb.does == "deletes" or verb.traits.isdisjoint(("noun", "shapes")) or not flag.prose
    return _stores(verb) and is_plain and not cues.on_the_answer(flag.spoken)


@lru_cache(maxsize=CACHED_TEXTS)
def _tells_of_a_change(text: Text) -> bool:
    told = {action for sentence in text.sentences[:6] for action in _in_sentence(sentence)}
    return bool(told - {DOUBT}) or text.language == "other"


def _in_parameter(field: ParameterReading) -> Iterator[Sign]:
    actions = [DOUBT] if _tells_of_a_change(field.text) else []
    if "boolean" in field.types:
        actions += _in_flag(field)
    elif field.enum and cues.mode_name(field.spoken):
        is_a_choice = "filter" not in field.text.words and not _only_looks(field.tool)
        verbs = {value: VERBS.get(word, NO_VERB) for value in map(str, field.enum) for word in name_words(value)[:1]}
        yield from (Sign(DOUBT, f"{field.name}: {v}") for v, verb in verbs.items() if is_a_choice and verb.writes)
    elif cues.program_name(field.spoken) and field.takes_text and not cues.only_selects_data(field.tool.prose):
        actions.append(DOUBT)
    for action in actions:
        yield Sign(action, f"{field.name}: {field.prose}".rstrip(": "))


def _is_understood(tool: ToolReading) -> bool:
    """A short text in another language may have no word that gives the language away."""
    text = tool.text
    if not text or text.count(" ") > 7 or text.language == "zh" or any(verb_of(word).word for word in text.words):
        return True
    return not text.stems.isdisjoint(tool.own_stems | stems.function - {"a", "do", "as"})


def signs_of_writing(tool: ToolReading) -> Iterator[Sign]:
    """All that speaks against a tool which seems only to read."""
    for sentence in tool.narrative.sentences[:40]:
        if (actions := _in_sentence(sentence)) and not tool.others_in(sentence):
            yield from (Sign(action, sentence) for action in actions)
    for field in tool.fields:
        yield from _in_parameter(field)
    named = (VERBS[word] for word in tool.words if word in VERBS)
    is_suspect = any(verb.writes and "noun" not in verb.traits for verb in named)
    is_suspect = is_suspect and not (_only_looks(tool) or cues.changes_nothing(tool.narrative))
    if is_suspect or cues.checks_in(" ".join(tool.words)):
        yield Sign(DOUBT, tool.name)
    title = parse(str(tool.annotations.get("title") or tool.raw.get("title") or ""))
    if title.words and (verb := verb_of(title.words[0])).writes and "noun" not in verb.traits:
        yield Sign(DOUBT, title)
    if not _is_understood(tool):
        yield Sign(DOUBT, tool.text.opening)
