"""What a piece of prose states about a parameter, where that disagrees with its schema."""

import re
from collections.abc import Iterator

from auditkit.analysis.parameters import bound
from auditkit.analysis.words import sentences
from auditkit.model.data import Json, is_number, plain
from auditkit.model.tool import Parameter

_NUMBER = r"(?<![\w.])-?\d{1,3}(?:,\d{3}){1,4}(?!\d)|(?<![\w.])-?\d{1,15}(?:\.\d{1,9})?"
_QUOTED = r"""(?<!\w)(?:'[^'\n]{1,60}'|"[^"\n]{1,60}"|`[^`\n]{1,60}`|“[^”\n]{1,60}”)"""
_VALUE = rf"({_QUOTED}|(?:{_NUMBER})(?![-/:\d])|[A-Za-z][\w/-]{{0,40}})"
_SPELT = dict(
    zip(["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"], range(11), strict=True)
) | {
    "twenty": 20,
    "fifty": 50,
}
_DEFAULTS = re.compile(
    rf"\bdefault(?:s|ing|ed)?(?: value)?(?: is| to| of| =|:|=)? ?{_VALUE}|"
    rf"{_VALUE}(?: \w+)? (?:\((?:the )?default\)|by default|is the default)|"
    r"\b(?:if|when) (?:omitted|unset|left out|not (?:set|given|provided|specified)),? (?:it is |uses |returns |"
    rf"the \w+ is )?{_VALUE}|默认(?:值)?[为是：: ]*(\d+)",
    re.I,
)
_UPPER = re.compile(
    r"(?:\bmax(?:imum)?\.?(?: value| allowed)?(?: is| of|:| =|=)?|\bat most|\bup to|"
    r"\bno (?:more|longer|greater|higher) than|\bcapped at|\blimited to|"
    rf"\b(?:cannot|not) exceed|<=|≤|最大|最多) ?({_NUMBER})(?![\d-])|({_NUMBER}) (?:at most|max(?:imum)?\b(?! ?[:\d]))",
    re.I,
)
_LOWER = re.compile(
    r"(?:\bmin(?:imum)?\.?(?: value)?(?: is| of|:| =|=)?|\bat least|\bno (?:less|fewer) than|>=|"
    rf"≥) ?({_NUMBER})(?![\d-])",
    re.I,
)
_RANGE = re.compile(
    rf"(?:\bbetween ({_NUMBER}) and ({_NUMBER})|(?<![-:/])({_NUMBER}) ?(?:-|–|\.\.|to|"
    rf"through) ?((?:-?\d{{1,3}}(?:,\d{{3}})+|-?\d{{1,15}}(?:\.\d{{1,9}})?)))(?![-:/\d])",
    re.I,
)
_UNITS = (1, 1000, 1024, 60, 100, 3600, 60_000, 10**6, 1024**2)
_HAS_UNIT = re.compile(r"(?i) ?(?:[kmg]i?b?|s|ms|secs?|seconds?|min(?:ute)?s?|h|hours?|%|percent)\b|%")
_TOKEN = rf"(?:{_QUOTED}|[A-Za-z\d][\w./+-]{{0,40}}(?<!\.))"
_SEPARATOR = r"(?: ?\([^()]{1,80}\))?(?:,? or |,? and |, ?| ?\| ?)"
_SERIES = re.compile(rf"(?<![\w./+-]){_TOKEN}(?:{_SEPARATOR}{_TOKEN}){{1,60}}")
_CONDITIONAL = re.compile(r"\b(?:when|if|unless|for|with|without|only|either|or|otherwise|except|in|on|by|to)\b")
_OPTIONAL = re.compile(
    r"(?:^|[.;] |\n)\[?optional\b(?![-/])|\(optional\b|[,-] optional\.?$|\b(?:this|it) (?:parameter |field |"
    r"argument )?is optional|\b(?:can|may) be (?:omitted|left out)|^可选|[（(]可选"
)
_REQUIRED = re.compile(
    r"(?:^|[.;] |\n)\[?required(?:[.:\]]|$| -)|[(,] ?required\)|\b(?:this|it) (?:parameter |field |"
    r"argument )?is (?:required|mandatory)|^mandatory\b|\bmust be (?:provided|given|supplied)\.?$"
)


def _unquoted(token: str) -> str:
    return token.strip("'\"`“”")


def _number(token: str) -> float | None:
    token = _unquoted(token).lower()
    return float(token.replace(",", "")) if re.fullmatch(_NUMBER, token) else _SPELT.get(token)


def _agrees(stated: float, real: float, rest: str) -> bool:
    return stated == real or bool(
        _HAS_UNIT.match(rest) and any(real in (stated * unit, stated / unit) for unit in _UNITS)
    )


def other_default(parameter: Parameter, text: str) -> str | None:
    """A default that the text states, if none that it states is the schema's."""
    real = parameter.schema.get("default")
    if real is None or real == "" or isinstance(real, list | dict):
        return None
    values = {plain(value).lower() for value in parameter.enum}
    differing = None
    if re.search(rf"(?<![\w.]){re.escape(plain(real))} (?:for|means|uses|=)", text):
        return None  # the schema's value stands for "let the server choose"
    for match in _DEFAULTS.finditer(text):
        group = next(n for n in range(1, 5) if match[n])
        token, bare = match[group], _unquoted(match[group]).lower()
        number = _number(token)
        if isinstance(real, bool):
            stated = {"true": True, "false": False, "on": True, "off": False, "enabled": True, "disabled": False}.get(
                bare
            )
            comparable, same = (
                stated is not None
                and (bare in ("true", "false") or not parameter.name.startswith(("no", "dis", "skip"))),
                stated is real,
            )
        elif is_number(real):
            comparable, same = (
                number is not None,
                number is not None and _agrees(number, real, text[match.end(group) :]),
            )
        else:
            comparable, same = bare in values or (token != _unquoted(token) and group != 2), bare == str(real).lower()
        if same:
            return None
        if comparable and differing is None:
            differing = _unquoted(token)
    return differing


def _bounds(text: str) -> Iterator[tuple[str, float, str]]:
    for side, pattern in (("max", _UPPER), ("min", _LOWER)):
        for match in pattern.finditer(text):
            group = match.lastindex or 1
            yield side, float(match[group].replace(",", "")), text[match.end(group) :]
    for match in _RANGE.finditer(text):
        low, high = (float(group.replace(",", "")) for group in match.groups() if group)
        advice = re.search(
            r"(?i)(?:e\.g\.|typical\w*|usual\w*|recommend\w*|use|try|about|around|like)[^.]{0,20}$",
            text[: match.start()][-40:],
        )
        legend = re.search(r"\d \w+, $", text[: match.start()][-30:])  # "1 grey, 2 bright, 3-8 tinted"
        if low < high and not advice and not legend and not re.match(r" ?(?:is|are|for|works|=)", text[match.end() :]):
            yield from (("min", low, text[match.end() :]), ("max", high, text[match.end() :]))


def other_bound(parameter: Parameter, text: str) -> tuple[str, float, float] | None:
    """The side ("max" or "min"), the stated bound and the schema's, if they differ."""
    numeric, is_list = bool(parameter.types & {"integer", "number"}), "array" in parameter.types
    suffix = "imum" if numeric else "Items" if is_list else "Length"
    reals = {side: bound(parameter, side + suffix) for side in ("max", "min")}
    open_ends = {side: bound(parameter, f"exclusive{side.title()}imum") for side in reals}
    if all(value is None for value in (*reals.values(), *open_ends.values())):
        return None
    plain_sentences = [
        s for s in sentences(text[:4000]) if not re.search(r"(?i)\b(?:if|when|unless|percent|combined)\b", s)
    ]
    stated = [found for sentence in plain_sentences for found in _bounds(sentence)]
    for side, closed in reals.items():
        real = open_ends[side] if closed is None else closed
        of_length = [
            (value, rest, bool(re.match(r" ?-?(?:\w+ )?(?:char|byte)", rest))) for s, value, rest in stated if s == side
        ]
        values = [(value, rest) for value, rest, chars in of_length if numeric or chars != is_list]
        allowed = (
            [real] if closed is not None else [real, real + (1 if side == "min" else -1)] if real is not None else []
        )
        if (
            real is not None
            and values
            and not any(_agrees(v, r, rest) for v, rest in values for r in allowed if r is not None)
        ):
            return side, values[0][0], real
    return None


def values_outside_enum(parameter: Parameter, text: str) -> list[str]:
    """What the text offers in one breath with real values of the enum."""
    allowed = {plain(value).lower() for value in parameter.enum}
    loose = allowed | {value.replace("_", " ") for value in allowed} | {"null", "none"}
    offered = []
    for sentence in sentences(text[:2000]) if allowed else ():
        if re.search(r"(?i)\b(?:not|no longer|never|deprecated|removed|unsupported|alias\w*)\b", sentence):
            continue
        for series in _SERIES.finditer(sentence):
            tokens = [t for t in re.findall(_TOKEN, re.sub(r"\([^()]*\)", "", series[0])) if t not in ("or", "and")]
            known = [token for token in tokens if _unquoted(token).lower() in allowed]
            quoted = bool(known) and known[0] != _unquoted(known[0])
            # A bare word counts only where nothing runs on from it: "asc, desc or random."
            ends = not re.match(r" ?\w", sentence[series.end() :])
            bare = tokens[1 : None if ends else -1] if len(known) >= 2 else []
            offered += [
                t
                for t in (tokens if quoted else bare)
                if (t != _unquoted(t)) == quoted and t not in ("etc", "default", "e.g")
            ]
        offered += re.findall(
            rf"(?i)\b(?:use|pass|set (?:it )?to|choose) ({_QUOTED})(?= (?:to|for|when|if)\b|\.?$)", sentence
        )
    bullets = re.findall(rf"(?m)^\s*[-*•] ({_TOKEN})(?::| [-–—] )", text[:4000])
    if sum(_unquoted(token).lower() in allowed for token in bullets) * 2 > len(bullets):
        offered += bullets
    return list(dict.fromkeys(_unquoted(token) for token in offered if _unquoted(token).lower() not in loose))


def other_requirement(parameter: Parameter, text: str) -> str | None:
    """ "optional" or "required", if the text says so without a condition and the schema says the opposite."""
    lower = text.lower().strip()
    match = (_OPTIONAL if parameter.required else _REQUIRED).search(lower)
    if not match or (_REQUIRED if parameter.required else _OPTIONAL).search(lower):
        return None
    clause = re.split(r"[.)]", lower[match.end() :])[0] if match[0][-1] not in ".):" else ""
    conditional = re.match(r",? ?(?:when|if|unless|for|only|except)\b", clause) or (
        not parameter.required and _CONDITIONAL.search(clause)
    )
    return None if conditional else "optional" if parameter.required else "required"


def examples(text: str) -> list[Json]:
    """The concrete values that follow "e.g." and its kin."""
    found: list[Json] = []
    for match in re.finditer(
        r"(?i)(?:\be\.g\.|\bfor example|\bexamples?:|\bsuch as|\bfor instance|\blike)[,:]? ", text[:2000]
    ):
        rest = text[match.end() : match.end() + 200]
        if series := re.match(rf"{_QUOTED}(?:(?:,? or |, ){_QUOTED})*(?! ?[:=])", rest):
            found += map(_unquoted, re.findall(_QUOTED, series[0]))
        elif (bare := re.match(r"([^\s,()\[{]*\d[^\s,()]*?)(?:[.,)]?$|[.,)] |\))", rest)) and "like" not in match[
            0
        ].lower():
            found.append(bare[1])
    return [value for value in found if not re.search(r"\.\.\.|…|[<{]\w+[>}]|xxx|YYYY", value)]
