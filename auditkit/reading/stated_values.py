"""What a text states about a parameter: its default, bounds, values and examples, and whether it is required."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from auditkit.model.data import Json, Object, is_number, plain
from auditkit.model.schema import declared_types
from auditkit.model.tool import Parameter
from auditkit.reading.text import parse
from auditkit.reading.tool import ParameterReading, ToolReading
from auditkit.reading.vocabulary import CACHED_TEXTS, NUMBERS, cues, words

_SWITCHES = dict.fromkeys(words.on, True) | dict.fromkeys(words.off, False)
_UNITS = (1, 1000, 1024, 60, 100, 3600, 60_000, 10**6, 1024**2)


class Bound(NamedTuple):
    side: str  # "max" or "min"
    stated: float
    real: float


def _unquoted(token: str) -> str:
    return token.strip("'\"`“”")


def _number(token: str) -> float | None:
    token = _unquoted(token).lower()
    return float(token.replace(",", "")) if re.fullmatch(r"-?\d[\d,]{0,19}(?:\.\d+)?", token) else NUMBERS.get(token)


def _agrees(stated: float, real: float, rest: str) -> bool:
    """Equal, or equal under the unit that follows: "30 seconds" for 30000."""
    return stated == real or bool(cues.unit(rest) and any(real in (stated * u, stated / u) for u in _UNITS))


@lru_cache(maxsize=CACHED_TEXTS)
def _defaults(text: str) -> list[tuple[str, str]]:
    """Each word that may be a stated default, with the text after it."""
    found = cues.stated_default.each(text[:2000]) if cues.may_state_default(text) else ()
    return [(match[1], text[match.end(1) : match.end(1) + 12]) for match in found]


def _is_another_word(token: str, real: str, text: str) -> bool:
    """For "Defaults to normal." against "low". A short form, such as "asc" or "md", is the same word."""
    bare = (match := cues.bare_default(text)) and match[1] == token and token.islower() and token not in words.no_value
    short, long = sorted((token, real.lower()), key=len)
    letters = iter(long)
    return (
        bool(bare)
        and real.isalpha()
        and (len(real) > 2 or len(token) == 2)
        and not all(letter in letters for letter in short)
    )


def _is_the_default(parameter: Parameter, token: str, rest: str, text: str) -> bool | None:
    """None where the token is just a word of the sentence, and no value."""
    real, word = parameter.schema["default"], _unquoted(token).lower()
    if isinstance(real, bool):
        inverted = word not in ("true", "false") and parameter.name.startswith(("no", "dis", "skip"))
        return None if inverted or word not in _SWITCHES else _SWITCHES[word] is real
    if is_number(real):
        return None if (number := _number(token)) is None else _agrees(number, real, rest)
    is_value = word in {plain(value).lower() for value in parameter.enum} or (token.isupper() and real.isupper())
    is_value = is_value or token != _unquoted(token) or _is_another_word(token, real, text)
    return True if word == plain(real).lower() else False if is_value else None


def other_default(parameter: Parameter, text: str) -> str | None:
    """A default that the text states, if none that it states is the schema's."""
    real = parameter.schema.get("default")
    # "${NAME}" stands for a secret that we took out.
    if real is None or real == "" or isinstance(real, list | dict) or str(real).startswith("${"):
        return None
    judged = [(token, rest, _is_the_default(parameter, token, rest, text)) for token, rest in _defaults(parse(text))]
    token, rest = next(((token, rest) for token, rest, same in judged if same is False), ("", ""))
    # In "0 for the default of 100", the schema's value leaves the choice to the server.
    if (
        not token
        or any(same for *_, same in judged)
        or re.search(rf"(?<![\w.]){re.escape(plain(real))} (?:for|means|uses|=)", text)
    ):
        return None
    unit = cues.unit(rest)
    return _unquoted(token) + (unit[0] if unit else "")


@lru_cache(maxsize=CACHED_TEXTS)
def _bounds(text: str) -> list[tuple[str, float, str]]:
    """Each bound that is stated without a condition: its side, its value and the text after it."""
    found: list[tuple[str, str, str]] = []
    for sentence in parse(text[:4000]).sentences:
        if not re.search(r"\d", sentence) or cues.conditional_bound(sentence):
            continue
        for side, cue in (("max", cues.stated_maximum), ("min", cues.stated_minimum)):
            found += [(side, match[1], sentence[match.end(1) :]) for match in cue.each(sentence)]
        for match in cues.stated_range.all(sentence):
            low, high, before, rest = match[1] or match[2], match[3], sentence[: match.start()], sentence[match.end() :]
            no_limit = cues.before_no_limit(before[-40:]) or cues.after_no_limit(rest) or cues.advice(before)
            if not no_limit and (_number(low) or 0) < (_number(high) or 0):
                found += [("min", low, rest), ("max", high, rest)]
    return [(side, _number(value) or 0, rest[:30]) for side, value, rest in found]


def other_bound(parameter: Parameter, text: str) -> Bound | None:
    numeric, is_list = parameter.is_numeric, "array" in parameter.types
    if is_list and parameter.item and not parameter.takes_text:
        text = cues.limits_of_items.before(text)  # from there on, the limits are those of each kind of item
    for side, inward in (("max", -1), ("min", 1)):
        stated = [
            (value, rest)
            for said_side, value, rest in _bounds(text)
            if said_side == side and (numeric or bool(cues.length_unit(rest)) != is_list)
        ]
        if not stated:
            continue
        closed = parameter.bound(side + ("imum" if numeric else "Items" if is_list else "Length"))
        real = parameter.bound(f"exclusive{side.title()}imum") if closed is None else closed
        if real is None:
            continue
        readings = [real] if closed is not None else [real, real + inward]
        if not any(_agrees(value, reading, rest) for value, rest in stated for reading in readings):
            return Bound(side, stated[0][0], real)
    return None


def _offered(sentence: str, allowed: set[str]) -> Iterator[str]:
    """The tokens that are in one series with real values."""
    for series in cues.series.all(sentence):
        tokens = [
            m[0] for m in cues.series_member.all(re.sub(r"\([^()]*\)", "", series[0])) if m[0] not in ("or", "and")
        ]
        if cues.not_values(sentence[series.end() :]):
            continue
        known = [token for token in tokens if _unquoted(token).lower() in allowed]
        if known and known[0] != _unquoted(known[0]):
            yield from (token for token in tokens if token != _unquoted(token))
        elif len(known) >= 2:
            # A bare last word counts only where nothing runs on from it: "asc, desc or random."
            last = -1 if re.match(r" ?\w", sentence[series.end() :]) else None
            yield from (t for t in tokens[1:last] if t == _unquoted(t) and t not in ("etc", "default", "e.g"))
    yield from (match[1] for match in cues.advised_value.all(sentence))


def values_outside_enum(parameter: Parameter, text: str) -> list[str]:
    return _outside(tuple(map(plain, parameter.enum)), parse(text[:4000])) if parameter.enum else []


@lru_cache(maxsize=CACHED_TEXTS)
def _outside(values: tuple[str, ...], text: str) -> list[str]:
    allowed = {value.lower() for value in values}
    offered = [
        token
        for sentence in parse(text).sentences
        if not cues.withdrawn_value(sentence)
        for token in _offered(sentence, allowed)
    ]
    bullets = [match[1] for match in cues.bulleted_value.all(text)]
    offered += bullets if sum(_unquoted(token).lower() in allowed for token in bullets) * 2 > len(bullets) else []
    loose = allowed | {value.replace("_", " ") for value in allowed} | {"null", "none"}
    # Quotes give a value letter for letter, so there the case matters too.
    miscased = {
        t for t in offered if t != _unquoted(t) and _unquoted(t).lower() in allowed and _unquoted(t) not in values
    }
    refused = [t for t in offered if _unquoted(t).lower() not in loose or (t in miscased and "insensitive" not in text)]
    return list(dict.fromkeys(map(_unquoted, refused)))


@lru_cache(maxsize=CACHED_TEXTS)
def _requirement(text: str) -> str:
    lower = text[:2000].lower().strip()
    said = {
        word: match for word, cue in (("optional", cues.optional), ("required", cues.required)) if (match := cue(lower))
    }
    if len(said) != 1 or ("required" in said and cues.required_only_if(lower)):
        return ""
    word, match = said.popitem()
    clause = "" if match[0][-1] in ".):" else lower[match.end() :]
    return "" if cues.condition_follows(clause) else word


def stated_requirement(parameter: ParameterReading) -> tuple[str, str]:
    """Whether it is called "optional" or "required" without a condition, and the text that does so."""
    own = parameter.prose
    if "object" in parameter.types or "object" in declared_types(parameter.item):
        # What follows a colon, a brace or the name of one of its fields is about that field.
        inner = {field.name for field in parameter.tool.fields if field.path.startswith(f"{parameter.path}.")}
        own = " ".join(
            takewhile(
                lambda word: word.strip("`'\",") not in inner, re.split(r"[:{\n]", parameter.description)[0].split()
            )
        )
    if stated := _requirement(own):
        return stated, parameter.prose
    for sentence in () if parameter.nested else parameter.mentions:
        general = re.sub(rf"\b{re.escape(parameter.name)}\b", "THIS", sentence)
        for word, cue in (("optional", cues.it_is_optional), ("required", cues.it_is_required)):
            if cue(general):
                return word, sentence
    return "", ""


def has_doubtful_default(parameter: ParameterReading) -> bool:
    """Whether the schema's default looks like a stand-in for no value, which only the owner can explain."""
    default = parameter.schema.get("default")
    if not isinstance(default, str) or default in parameter.enum:
        return False
    is_stand_in = cues.placeholder_text(default) or cues.placeholder_value(default) or cues.no_real_value(default)
    return bool(is_stand_in or cues.program_name(parameter.spoken) or default == parameter.name)


def says_if_left_out(parameter: Parameter) -> bool:
    return bool(cues.when_left_out(parameter.description)) and "required" not in parameter.description.lower()


@lru_cache(maxsize=CACHED_TEXTS)
def examples(text: str) -> list[str]:
    """The concrete values that follow "e.g." or the like."""
    found: list[str] = []
    for cue in cues.before_example.all(text[:2000]):
        rest = text[cue.end() : cue.end() + 200]
        if series := cues.quoted_examples(rest):
            found += [_unquoted(match[0]) for match in cues.quoted_value.all(series[0])]
        elif not cue[1] and (bare := cues.bare_example(rest)):
            found.append(bare[1])
    return [value for value in found if not cues.placeholder_value(value)]


def example_calls(text: str) -> Iterator[Object]:
    """The JSON objects that follow the word "example"."""
    for cue in cues.before_example_call.all(text[:8000]) if '{"' in text else ():
        with suppress(ValueError, RecursionError):
            call: Json = json.JSONDecoder().raw_decode(text, cue.end())[0]
            yield call


def said_to_be_enough(tool: ToolReading) -> tuple[str, str]:
    """The parameter that the description says is all that a call needs, and that sentence."""
    names = {parameter.name for parameter in tool.parameters}
    for sentence in (
        tool.narrative.sentences if "only" in tool.narrative.lowered or "just" in tool.narrative.lowered else ()
    ):
        if (match := cues.passes_only(sentence)) and (name := match[1] or match[2]) in names:
            return name, sentence
    return "", ""


def with_word_replaced(sentence: str, old: str, new: str) -> str:
    """The sentence with another word or number in place of one that it has just once, or else nothing."""
    found = list(re.finditer(rf"(?<![\w.]){re.escape(old)}(?!\w|\.\d)", sentence, re.I))
    if len(found) != 1:
        return ""
    word = new.capitalize() if old in ("optional", "required") and found[0][0].istitle() else new
    return sentence[: found[0].start()] + word + sentence[found[0].end() :]


def facts_not_in(known: str, text: str) -> list[str]:
    """The numbers, quoted values and names in a text that another, in lower case, does not have."""
    facts = (next(filter(None, match.groups())) for match in cues.hard_fact.all(text))
    return [
        fact
        for fact in dict.fromkeys(facts)
        if not re.search(rf"(?<![^\W_n]){re.escape(fact.casefold())}(?![^\W_])", known)
    ]


def has_blank(text: str) -> bool:
    return bool(cues.blank(text))
