"""The parameters, tools and result fields that prose names, and that are not there."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from auditkit.analysis.effects import ACTION_NAMES, verb_action
from auditkit.analysis.results import is_opaque, usable
from auditkit.analysis.words import (
    CACHED_TEXTS,
    FUNCTION_WORDS,
    cue,
    description_sentences,
    has_word,
    name_style,
    name_words,
    named_tools,
    possible_names,
    sentences,
    stems,
    vocabulary,
)
from auditkit.model.data import as_list, nearest, plain
from auditkit.model.surface import Surface
from auditkit.model.tool import Parameter, Tool, fact

_NAME = r"[`'\"]?\b([A-Za-z][\w.-]{1,60}(?<![.-]))[`'\"]?"
_SET = re.compile(
    rf"\b(?:[Ss]et|[Pp]ass|[Pp]rovide|[Ss]upply|[Ss]pecify|[Rr]aise|[Ii]ncrease|[Ll]ower) (?:the |an? )?{_NAME}"
    r"(?= (?:to|as|for|if|when)\b| ?[=:] ?\S|[.,]|$)"
    rf"|\b(?:[Uu]se|with) {_NAME} ?[=:] ?(?:true|false|\d)"
)
_CALLED_A_PARAMETER = re.compile(
    rf"(\b[Tt]he )?{_NAME} (?:parameter|argument|param)\b|\b(?:parameter|argument) (?=`){_NAME}"
)
_DESCRIBES_A_PARAMETER = frozenset(
    "same first second last only optional required following above query path input this".split()
)
_ELSEWHERE = re.compile(
    r"(?i)\b(?:not|no|never|url|other|later|returned|subsequent|command|function|script|was|were)\b|returns `"
)

_CUE = (
    r"[Cc]all(?:ing)?|[Uu]s(?:e|ing)|[Ss]ee(?: also:?)?|[Rr]un|[Ii]nvoke|[Tt]ry|[Pp]refer|"
    r"from|(?<!ordered )(?<!sorted )by|with|via|after|before"
)
_AS_TOOL = re.compile(
    rf"\b({_CUE}) (?:the )?{_NAME}(?![\w=/:*-]|\.\w)(\(\)| tool\b| instead\b(?! of))?|{_NAME}( tool\b)"
)
_NOT_A_TOOL = re.compile(
    r" (?:param|argument|field|flag|option|method|action|mode|value|= ?|API|endpoint|scope|permission|"
    r"to (?:true|limit|control|filter))"
)
_HISTORY = re.compile(
    r"(?i)\b(?:replaces|formerly|previously (?:called|named|known)|if (?:it is )?available|"
    r"(?:MCP|other|separate) server)\b"
)
_NOUN_ENDINGS = frozenset("id ids url at only json com time date".split())

_PROMISE = cue(
    r"(?:^|\b(?:[Ii]t|and|tool) )(?:[Rr]eturns?|"
    r"(?:The )?(?:[Rr]esponse|[Rr]esult|[Oo]utput) (?:also )?(?:includes|contains|has)):? (.{5,300})"
    r"|^(?:Extract|Get|Fetch|Retrieve|Read)s? [^:.]{5,80}: ((?:[^,]{2,30}, ){3}.{5,200})"
    r"|(`\w+`) (?:field )?(?:in|of|from) the (?:result|response|output)\b"
)
_END_OF_SERIES = re.compile(
    r"[;—]| - |\b(?:when|if|so|that|which|for|to|without|but|rather|instead|unless|from|in|as)\b"
)
_ABSTRACT = re.compile(
    r"\b(?:metadata|stats|statistics|pointers?|lists?|info|information|details?|data|signals?|IDs|guidance|context)\b"
)
_GENERIC = FUNCTION_WORDS | vocabulary(
    "list array object data detail information info result metadata summary full complete all optional structured "
    "json status content field value current matching one new record entry item text response output plus"
)
_SAME_FIELD = [
    vocabulary(group)
    for group in "url link address uri href, id identifier key number, date time timestamp at year day, count total "
    "number, name title label, size byte length, price cost amount credit, author owner creator user by, text body "
    "markdown content".split(",")
]


@fact
def _vocabulary(surface: Surface) -> set[str]:
    """Every field name and value on the surface."""
    fields = [field for tool in surface.tools for field in (*tool.fields, *tool.output_fields)]
    nodes = [node for tool in surface.tools for _, node in (*tool.input.nodes, *tool.output.nodes)]
    values = {plain(value) for node in nodes if "enum" in node for value in as_list(node["enum"])}
    values |= {plain(node["const"]) for node in nodes if "const" in node}
    # An `action` with no enum lists its values in its prose.
    listed = {name for f in fields if f.name in ACTION_NAMES and not f.enum for name in possible_names(f.prose)}
    return {field.name for field in fields} | values | listed


def _sentence_with(name: str, text: str) -> str:
    return next((sentence for sentence in sentences(text) if has_word(sentence, name)), text)


@lru_cache(maxsize=CACHED_TEXTS)
def _parameter_candidates(text: str) -> list[tuple[str, bool]]:
    """Each name that reads like a parameter's, with whether the text calls it one outright."""
    found = [(m[1] or m[2], m[0], False) for m in _SET.finditer(text)]
    for match in _CALLED_A_PARAMETER.finditer(text) if "param" in text or "argument" in text else ():
        name = match[2] or match[3]
        the_word = match[1] and name.islower() and name not in _DESCRIBES_A_PARAMETER
        found.append((name, f"`{name}`" if the_word or re.search(r"['\"]", match[0]) else match[0], True))
    return [
        (name, outright)
        for name, phrase, outright in found
        if (f"`{name}`" in phrase or re.fullmatch(r"[a-z]+(?:_\w+|(?:[A-Z][a-z]+)+)", name))
        and not (name.isupper() or "." in name or name in ("true", "false", "null"))
    ]


def missing_parameters(text: str, tool: Tool, surface: Surface) -> Iterator[tuple[str, str]]:
    """Each name with its sentence."""
    for name, outright in _parameter_candidates(text):
        fields = (*tool.fields, *tool.output_fields)
        if name in surface.by_name or any(name in (f.name, *name_words(f.name), *map(plain, f.enum)) for f in fields):
            continue
        # In a parameter's own prose, "pass x" mostly names a value.
        a_value = text != tool.description and (name not in _vocabulary(surface) or name_words(name)[-1:] == ("id",))
        sentence = _sentence_with(name, text)
        if (outright or not a_value) and not named_tools(sentence, tool, surface) and not _ELSEWHERE.search(sentence):
            yield name, sentence


@fact
def _name_habits(surface: Surface) -> tuple[set[str], set[str]]:
    """The styles of the surface's names, and the first words that several of them share."""
    firsts = Counter(word for name in surface.by_name for word in name_words(name)[:1])
    return {name_style(name) for name in surface.by_name} - {""}, {word for word, times in firsts.items() if times > 1}


def looks_like_a_tool(name: str, surface: Surface, called_one: bool = False) -> bool:
    """Whether a name that no tool has would fit among the surface's."""
    styles, prefixes = _name_habits(surface)
    if (
        name in surface.by_name
        or name_style(name) not in styles
        or len(parts := name_words(name)) < 2
        or name.isupper()
    ):
        return False
    if name[0].isupper() and name.isalnum() and _sorted_names(surface)[0][0].islower():  # a product, such as OpenAPI
        return False
    verb_first = verb_action(parts[0]) and name_style(name) != "kebab-case"  # "read-only" is plain English
    called_one = called_one and (name_style(name) != "kebab-case" or any(map(verb_action, parts)))
    fits = called_one or parts[0] in prefixes or verb_first
    return bool(fits) and parts[-1] not in _NOUN_ENDINGS and name not in _vocabulary(surface)


@lru_cache(maxsize=CACHED_TEXTS)
def _tool_candidates(text: str) -> list[tuple[str, bool]]:
    """Each compound name that the text points to, with whether it is plainly meant as a tool."""
    return [
        (
            name,
            bool(
                re.match("[Cc]all|[Ii]nvoke", match[1] or "")
                or (name_style(name) != "kebab-case" and (match[3] or match[5]))
            ),
        )
        for match in _AS_TOOL.finditer(text)
        if name_style(name := match[2] or match[4]) and not _NOT_A_TOOL.match(text, match.end())
    ]


def missing_tools(text: str, surface: Surface) -> Iterator[tuple[str, str]]:
    """Each name with its sentence."""
    suspect = any(looks_like_a_tool(name, surface, called_one=True) for name in possible_names(text))
    for name, called_one in _tool_candidates(text) if suspect else ():
        if looks_like_a_tool(name, surface, called_one) and not _HISTORY.search(sentence := _sentence_with(name, text)):
            yield name, sentence


@fact
def _sorted_names(surface: Surface) -> list[str]:
    return sorted(surface.by_name)


def nearest_tool(name: str, surface: Surface) -> str | None:
    if (nearest_tool, name) not in surface.facts:
        names, at = _sorted_names(surface), bisect(_sorted_names(surface), name)
        close = names if len(names) <= 300 else names[max(0, at - 5) : at + 5]
        surface.facts[nearest_tool, name] = nearest(name, close, 0.7)
    found: str | None = surface.facts[nearest_tool, name]
    return found


def _held(fields: list[Parameter]) -> set[str]:
    """The first letters of each word that the fields hold, and of their synonyms."""
    held = stems(" ".join(f"{f.name} {f.description[:200]} {' '.join(map(str, f.enum))}" for f in fields))
    return {word[:5] for word in held.union(*(group for group in _SAME_FIELD if group & held))}


def broken_promises(tool: Tool, fields: list[Parameter]) -> tuple[list[str], str]:
    """What "Returns a, b and c" promises that no field holds, and that sentence."""
    for sentence in description_sentences(tool) if usable(fields) else ():
        if not (match := _PROMISE(sentence)) or any(is_opaque(field) for field in fields if field.name != "raw"):
            continue
        series = _END_OF_SERIES.split(re.sub(r"\([^)]*\)", "", match[match.lastindex or 1]))[0]
        items = [
            re.sub(r"^(?:the|its|an?|their) | field$", "", item.strip(" ."))
            for item in re.split(r",? (?:and|plus|with|including) |, (?:or )?|: ", series)
        ]
        wanted = {
            item: said
            for item in items
            if len(item.split()) <= 4
            and not item.startswith("no ")
            and (said := stems(item) - _GENERIC - stems(tool.name))
        }
        held = _held(fields) if wanted else set()
        missing = [item for item, said in wanted.items() if held.isdisjoint(word[:5] for word in said)]
        spelt_out = [
            item
            for item in items
            if re.fullmatch(r"`\w+`|[a-z]+_\w+", item) and all(stems(item) != stems(f.name) for f in fields)
        ]
        # Prose is trusted only where it is mostly right about the other fields.
        trusted = len(missing) * 2 <= len(wanted) and not re.search(r"[^,] or | or .*:", series)
        if broken := [item for item in missing if trusted and not _ABSTRACT.search(item)] or [
            i for i in spelt_out if i in missing
        ]:
            return broken, sentence
    return [], ""
