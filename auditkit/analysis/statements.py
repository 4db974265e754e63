"""What a piece of prose states about a parameter, where that disagrees with its schema."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from auditkit.analysis.parameters import bound
from auditkit.analysis.words import CACHED_TEXTS, sentences
from auditkit.model.data import Json, Object, is_number, plain
from auditkit.model.tool import Parameter

_DIGITS = r"-?\d{1,3}(?:,\d{3}){1,4}(?!\d)|-?\d{1,15}(?:\.\d{1,9})?"
_NUMBER = rf"(?<![\w.])(?:{_DIGITS})"
_QUOTED = r"""(?<!\w)(?:'[^'\n]{1,60}'|"[^"\n]{1,60}"|`[^`\n]{1,60}`|“[^”\n]{1,60}”)"""
_VALUE = rf"({_QUOTED}|{_NUMBER}(?![-/:\d])|\b[A-Za-z][\w/-]{{0,40}})"
_SPELT = {word: n for n, word in enumerate("zero one two three four five six seven eight nine ten".split())}
_SWITCHES = {"true": True, "on": True, "enabled": True, "false": False, "off": False, "disabled": False}
_UNITS = (1, 1000, 1024, 60, 100, 3600, 60_000, 10**6, 1024**2)
_HAS_UNIT = re.compile(r"(?i) ?(?:[kmg]i?b?|s|ms|secs?|seconds?|min(?:ute)?s?|h|hours?|days?|percent)\b|%")

LEFT_OUT = (
    r"(?:if|when) (?:it is )?(?:omitted|unset|absent|left (?:out|blank|empty)|not (?:set|given|provided|specified))"
)
_DEFAULTS = [
    re.compile(pattern, re.I)
    for pattern in (
        r"\b(?:default(?:s|ing|ed)?(?: value| \w+(?= is))?(?: is| to| of| =|:|=)?|falls? back to|"
        rf"by default,?) ?{_VALUE}",
        rf"{_VALUE} (?:\((?:the )?default\)|is the default|is assumed)",
        rf"{_VALUE}(?=(?: (?!and\b|or\b)\w+){{0,3}}? (?:by default|unless (?:you|set|given|told|specified)|"
        rf"{LEFT_OUT}))",
        rf"\b{LEFT_OUT},? (?:it is |uses |returns |you get |the \w+ is )?{_VALUE}",
        r"默认值?[为是：: ]*(\d+)",
    )
]
_BOUNDS = [
    (side, re.compile(pattern, re.I))
    for side, pattern in (
        ("max", r"(?:\bmax(?:imum)?\.?(?: value| allowed)?(?: is| of|:| =|=)?|\bat most|\bup to|\bcapped at|"
        r"\blimited to|"
                rf"\bno (?:more|longer|greater|higher) than|not exceed|<=|≤|最大|最多) ?`?({_NUMBER})(?![\d-])"),
        ("max", rf"({_NUMBER})(?: \w+)? (?:at most|or (?:fewer|less)|max(?:imum)?\b(?! ?[:\d]| of| is))"),
        ("min", r"(?:\bmin(?:imum)?\.?(?: value)?(?: is| of|:| =|=)?|\bat least|\bno (?:less|fewer) than|>=|≥|"
                rf"\bstart(?:s|ing) (?:at|from)|\bfirst \w+ is) ?`?({_NUMBER})(?![\d-])"),
    )
]  # fmt: skip
_RANGE = re.compile(
    rf"(?i)(?:\bbetween ({_NUMBER}) and |(?<![-:/])({_NUMBER}) ?(?:-|–|\.\.|to|through) ?)({_DIGITS})(?![-:/\d])"
)
# "Typically 5-10" is advice, and "1 grey, 2 bright, 3-8 tinted" is a legend.
_NO_LIMIT = re.compile(r"(?i)(?:(?:e\.g\.|typical|usual|recommend|use|try|about|around|like)[^.]{0,20}|\d \w+, )$")
_ADVICE = re.compile(r"(?i)\b(?:prefer|start (?:at|with)|try|keep it|aim)\b")
_CONDITION = re.compile(
    r"\b(?:only (?:when|if|for|with)|either|(?:at least|exactly) one)\b|^\[(?!required)\w+\]|^\w+_\w+: |^(?:for|"
    r"whether) "
)
_TOKEN = rf"(?:{_QUOTED}|[A-Za-z\d][\w./+-]{{0,40}}(?<!\.))"
_SEPARATOR = r"(?: ?\([^()]{1,80}\))?(?:,? or |,? and |, ?| ?\| ?)"
_SERIES = re.compile(rf"(?<![\w./+-]){_TOKEN}(?:{_SEPARATOR}{_TOKEN}){{1,60}}")
_ADVISED = re.compile(rf"(?i)\b(?:use|pass|set (?:it )?to|choose) ({_QUOTED})(?= (?:to|for|when|if)\b|\.?$)")
_OPTIONAL = re.compile(
    r"(?:^|[.;] |\n)\[?optional\b(?![-/])|\(optional\b|[,-] optional\.?$|\bis optional\b|^可选|[（(]可选|"
    r"\b(?:can|may) be (?:omitted|left out|skipped)(?: if you)?|"
    r"(?:^|[.;,] )(?:leave (?:it |this )?out|omit(?: it| this)?) (?:to|for)\b"
)
_REQUIRED = re.compile(
    r"(?:^|[.;] |\n)\[?(?:required|mandatory)(?:[.:\]]|$| -)|"
    r"[(,] ?required\)|\bmust (?:always )?be (?:provided|given|supplied)\.?$|"
    r"\b(?:this|it) (?:parameter |field |argument )?is (?:required|mandatory)"
)
_EXAMPLE_CUE = re.compile(r"(?i)(?:\be\.g\.|\bfor example|\bexamples?:|\bsuch as|\bfor instance|\b(like))[,:]? ")


class Bound(NamedTuple):
    side: str  # "max" or "min"
    stated: float
    real: float


def _unquoted(token: str) -> str:
    return token.strip("'\"`“”")


def _number(token: str) -> float | None:
    token = _unquoted(token).lower()
    return float(token.replace(",", "")) if re.fullmatch(_DIGITS, token) else _SPELT.get(token)


def _agrees(stated: float, real: float, rest: str) -> bool:
    """Equal, or equal under the unit that follows: "30 seconds" for 30000."""
    return stated == real or bool(_HAS_UNIT.match(rest) and any(real in (stated * u, stated / u) for u in _UNITS))


@lru_cache(maxsize=CACHED_TEXTS)
def _defaults(text: str) -> list[tuple[str, str]]:
    """Each word that may be a stated default, with the text after it."""
    if not re.search(r"(?i)default|fall|assum|unless|if |when |默认", text):
        return []
    return [(m[1], text[m.end(1) : m.end(1) + 12]) for pattern in _DEFAULTS for m in pattern.finditer(text[:2000])]


def _is_the_default(parameter: Parameter, token: str, rest: str) -> bool | None:
    """None where the token is just a word of the sentence, and no value."""
    real, word = parameter.schema["default"], _unquoted(token).lower()
    if isinstance(real, bool):
        inverted = word not in ("true", "false") and parameter.name.startswith(("no", "dis", "skip"))
        return None if inverted or word not in _SWITCHES else _SWITCHES[word] is real
    if is_number(real):
        return None if (number := _number(token)) is None else _agrees(number, real, rest)
    is_value = word in {plain(value).lower() for value in parameter.enum} or (token.isupper() and real.isupper())
    return True if word == real.lower() else False if is_value or token != _unquoted(token) else None


def other_default(parameter: Parameter, text: str) -> str | None:
    """A default that the text states, if none that it states is the schema's."""
    real = parameter.schema.get("default")
    # "${NAME}" stands for a secret that we took out.
    if real is None or real == "" or isinstance(real, list | dict) or str(real).startswith("${"):
        return None
    judged = [(token, rest, _is_the_default(parameter, token, rest)) for token, rest in _defaults(text)]
    token, rest = next(((token, rest) for token, rest, same in judged if same is False), ("", ""))
    # In "0 for the default of 100", the schema's value leaves the choice to the server.
    if (
        not token
        or any(same for *_, same in judged)
        or re.search(rf"(?<![\w.]){re.escape(plain(real))} (?:for|means|uses|=)", text)
    ):
        return None
    unit = _HAS_UNIT.match(rest)
    return _unquoted(token) + (unit[0] if unit else "")


@lru_cache(maxsize=CACHED_TEXTS)
def _bounds(text: str) -> list[tuple[str, float, str]]:
    """Each bound that is stated without a condition: its side, its value and the text after it."""
    found: list[tuple[str, str, str]] = []
    for sentence in sentences(text[:4000]):
        if not re.search(r"\d", sentence) or re.search(r"(?i)\b(?:if|when|unless|percent|combined)\b", sentence):
            continue
        found += [(side, m[1], sentence[m.end(1) :]) for side, pattern in _BOUNDS for m in pattern.finditer(sentence)]
        for match in _RANGE.finditer(sentence):
            low, high, rest = match[1] or match[2], match[3], sentence[match.end() :]
            explained = _NO_LIMIT.search(sentence[: match.start()][-40:]) or re.match(
                r"\)? ?(?:is|are|for|works|=)", rest
            )
            if not (explained or _ADVICE.search(sentence, 0, match.start())) and (_number(low) or 0) < (
                _number(high) or 0
            ):
                found += [("min", low, rest), ("max", high, rest)]
    return [(side, _number(value) or 0, rest[:30]) for side, value, rest in found]


def other_bound(parameter: Parameter, text: str) -> Bound | None:
    numeric, is_list = bool(parameter.types & {"integer", "number"}), "array" in parameter.types
    if is_list and parameter.item and not parameter.takes_text:
        text = re.split(r"\n *[-*•] [a-z_]+:", text)[0]  # from there on, the limits are those of each kind of item
    for side, inward in (("max", -1), ("min", 1)):
        stated = [
            (value, rest)
            for said_side, value, rest in _bounds(text)
            if said_side == side and (numeric or bool(re.match(r" ?-?(?:\w+ )?(?:char|byte)", rest)) != is_list)
        ]
        if not stated:
            continue
        closed = bound(parameter, side + ("imum" if numeric else "Items" if is_list else "Length"))
        real = bound(parameter, f"exclusive{side.title()}imum") if closed is None else closed
        if real is None:
            continue
        readings = [real] if closed is not None else [real, real + inward]
        if not any(_agrees(value, reading, rest) for value, rest in stated for reading in readings):
            return Bound(side, stated[0][0], real)
    return None


def _offered(sentence: str, allowed: set[str]) -> Iterator[str]:
    """The tokens that stand in one series with real values."""
    for series in _SERIES.finditer(sentence):
        tokens = [t for t in re.findall(_TOKEN, re.sub(r"\([^()]*\)", "", series[0])) if t not in ("or", "and")]
        if re.match(r" (?:properties|fields|keys|parameters)\b", sentence[series.end() :]):
            continue
        known = [token for token in tokens if _unquoted(token).lower() in allowed]
        if known and known[0] != _unquoted(known[0]):
            yield from (token for token in tokens if token != _unquoted(token))
        elif len(known) >= 2:
            # A bare last word counts only where nothing runs on from it: "asc, desc or random."
            last = -1 if re.match(r" ?\w", sentence[series.end() :]) else None
            yield from (t for t in tokens[1:last] if t == _unquoted(t) and t not in ("etc", "default", "e.g"))
    yield from _ADVISED.findall(sentence)


def values_outside_enum(parameter: Parameter, text: str) -> list[str]:
    return _outside(tuple(map(plain, parameter.enum)), text[:4000]) if parameter.enum else []


@lru_cache(maxsize=CACHED_TEXTS)
def _outside(values: tuple[str, ...], text: str) -> list[str]:
    allowed = {value.lower() for value in values}
    offered = [
        token
        for sentence in sentences(text)
        if not re.search(r"(?i)\b(?:not|no longer|never|deprecated|removed|unsupported|alias\w*)\b", sentence)
        for token in _offered(sentence, allowed)
    ]
    bullets = re.findall(rf"(?m)^\s*[-*•] ({_TOKEN})(?::| [-–—] )", text)
    offered += bullets if sum(_unquoted(token).lower() in allowed for token in bullets) * 2 > len(bullets) else []
    loose = allowed | {value.replace("_", " ") for value in allowed} | {"null", "none"}
    # Quotes give a value letter for letter, so there the case matters too.
    miscased = {
        t for t in offered if t != _unquoted(t) and _unquoted(t).lower() in allowed and _unquoted(t) not in values
    }
    refused = [t for t in offered if _unquoted(t).lower() not in loose or (t in miscased and "insensitive" not in text)]
    return list(dict.fromkeys(map(_unquoted, refused)))


@lru_cache(maxsize=CACHED_TEXTS)
def stated_requirement(text: str) -> str:
    """ "optional" or "required", if the text says one of them without a condition."""
    lower = text[:2000].lower().strip()
    said = {word: match for word, p in (("optional", _OPTIONAL), ("required", _REQUIRED)) if (match := p.search(lower))}
    if len(said) != 1 or ("required" in said and _CONDITION.search(lower)):
        return ""
    word, match = said.popitem()
    clause = "" if match[0][-1] in ".):" else lower[match.end() :]
    return "" if re.match(r",? ?(?:when|if|unless|for|only|except|with|without|in|on|to)\b", clause) else word


@lru_cache(maxsize=CACHED_TEXTS)
def examples(text: str) -> list[str]:
    """The concrete values that follow "e.g." and its kin."""
    found: list[str] = []
    for cue in _EXAMPLE_CUE.finditer(text[:2000]):
        rest = text[cue.end() : cue.end() + 200]
        if series := re.match(rf"{_QUOTED}(?:(?:,? or |, ){_QUOTED})*(?! ?[:=])", rest):
            found += map(_unquoted, re.findall(_QUOTED, series[0]))
        elif not cue[1] and (bare := re.match(r"([^\s,()\[{]*\d[^\s,()]*?)(?:[.,)]?$|[.,)] |\))", rest)):
            found.append(bare[1])
    return [value for value in found if not re.search(r"\.\.\.|…|[<{]\w+[>}]|xxx|YYYY", value)]


def example_calls(text: str) -> Iterator[Object]:
    """The JSON objects that follow the word "example"."""
    for cue in (
        re.finditer(r"(?i)(?:example|e\.g\.)[^{\n]{0,30}\s*(?:```\w*\s*)?`?(?=\{)", text[:8000]) if '{"' in text else ()
    ):
        with suppress(ValueError, RecursionError):
            call: Json = json.JSONDecoder().raw_decode(text, cue.end())[0]
            yield call
