"""Principles 5 to 7 and 10: can a model fill in the arguments?"""

import re
from collections.abc import Iterator
from functools import lru_cache

from auditkit.analysis.parameters import about, bound, has_default, kind, lower, mentions, shape, spoken
from auditkit.analysis.results import is_open
from auditkit.analysis.statements import LEFT_OUT
from auditkit.analysis.words import (
    CACHED_TEXTS,
    CHINESE,
    FUNCTION_WORDS,
    cue,
    has_word,
    language,
    lower_prose,
    lower_sentences,
    named_tools,
    product_words,
    stems,
    unreadable,
    vocabulary,
)
from auditkit.model.data import plain
from auditkit.model.surface import Surface
from auditkit.model.text import code, codes, quote
from auditkit.model.tool import Parameter, Tool
from auditkit.rules.base import NA, UNKNOWN, Fault, Faults, at_parameter, rule

_LABEL_WORDS = FUNCTION_WORDS | vocabulary(
    "id identifier name number unique string value text specific specified given target new existing optional required "
    "get fetch retrieve create update delete use search list array set add remove read type parameter field object "
    "sort ref numeric index contain modify internal int bool float dict gid arn globally desired operate coordinate "
    "resource input output path file directory save information find relevant query check url str project"
)
_BRAND = re.compile(r"(?:(?<=[a-z] )[A-Z][a-z]+|\b(?:[A-Z][a-z]+){2}|(?<=[Tt]he )[A-Z]{2,4}(?! format))\b(?= [a-z])")
# "To fetch leave records for" says again what the tool does.
_PURPOSE = re.compile(r"(?m) to [a-z]+(?:(?: [a-z]+){0,3} (?:for|from|to|in|on|by))?\.?$")
_EXAMPLE = cue(
    r"e\.g\b|\beg[.:, ]|examples?\b|for instance|such as|\blike [`'\"@\w]*[\d`'\"]|\bex[.:]|yyyy|hh:mm|"
    r"iso[ -]?\d{3}|rfc ?\d{3}|\biana\b|bcp[ -]?47|"
    r"\bformat(?:ted)?(?: is| as|:)|\bin (?:the )?\S*[\d:/<-]\S* (?:\w+ )?format|位(?:数字|字母)|"
    r"\b(?:the )?(?:form|format) (?:of )?[`'\"<\w]*[`'\"<:/{]|\ban? uuid\b|\(uuid\)|\buuid (?:format|v4)|"
    r"\b(?:starts?|begins?|starting|prefixed) with\b|\d+[- ](?:digit|char|letter)|\b(?:two|three)-letter|"
    r"a1 notation|unix (?:time|epoch)|\bepoch\b|"
    r"(?<!\w)['\"][^'\"\n]{1,60}['\"](?!\w)|`[^`\n]*[\d*:/][^`\n]*`|格式|例如|比如|如[：:]|示例"
)
_A_TOOL_CALLED = re.compile(r"call(?:ing)? [`'\"][\w.-]+[`'\"]")
_DEFAULT = cue(
    rf"default|{LEFT_OUT}|falls? back to|"
    r"unless (?:set|given|you)|默认|缺省"
)
_MAXIMUM = cue(
    r"(?:max(?:imum)?|at most|up to|capped at|cap(?: of|:)?|no more than|exceed|limited to|limit (?:is|of)|<=|≤|"
    r"最大|最多|上限)"
    r"(?: value| allowed| is| of|[:=` 为值是])*\d|\d ?(?:-|–|to|and|\.\.|~) ?\d|\d (?:max|at most)"
)
_ITS_TEXT = re.compile(
    r"\W*(?:s |tool\W*s? )?(?:description|doc|for (?:\w+ ){0,2}(?:details|syntax|format|param|options|argument))"
)
_SEE_OTHER = re.compile(r"(?i)\b(?:see|refer to|same as|as (?:described|documented|explained) (?:in|for|under))\b")


def _without_names(tool: Tool, sentence: str) -> str:
    """What a sentence says beside listing the parameters."""
    names = {parameter.name for parameter in tool.parameters} | {"and", "or", "optionally", "provide", "must"}
    return " ".join(word for word in sentence.split() if word.strip("`'\",.") not in names).lower()


@lru_cache(maxsize=CACHED_TEXTS)
def _beyond_the_name(text: str, name: str) -> list[str]:
    """The words of a short description that are neither filler, a product's name nor the parameter's own."""
    plain_words = _PURPOSE.sub("", _BRAND.sub("", text))
    return [word for word in stems(plain_words) - _LABEL_WORDS if not _is_part_of(word, name)]


def _is_part_of(word: str, name: str) -> bool:
    """Also in full or in short: "repository" for `repo`, and the other way round."""
    parts = stems(name)
    return word in parts or word in name.lower() or any(len(part) > 2 and word.startswith(part) for part in parts)


def _is_label(parameter: Parameter, tool: Tool, surface: Surface) -> bool:
    text = parameter.prose
    if len(text) > 90 or parameter.schema.get("examples"):
        return False
    if language(text) != "en":
        return 0 < len(CHINESE.findall(text)) <= 4 and len(text) <= 6
    beyond = _beyond_the_name(text, parameter.name)
    if len(beyond) > 4 or '"' in text:
        return False
    novel = [word for word in beyond if not _is_part_of(word, tool.name) and word not in product_words(surface)]
    # "The crash report ID" for `id` borrows one word from the description's opening.
    borrows = len(novel) == 1 and len(text.split()) < 7 and stems(parameter.name) <= stems(text)
    return not novel or (borrows and novel[0] in stems(tool.description[:100]))


@rule("P2", principle="parameter-descriptions")
def undescribed_parameter(tool: Tool, surface: Surface) -> Faults:
    """Parameters with no description, or only a label.

    A model fills in what it is told. Given only a name, it guesses the meaning, the unit and the accepted form.

    Need: Give each parameter one real fact: what it selects, its unit or form, or an example.
    Done: No parameter is undescribed, or described only by its own name.
    Bad: {"parameters": {"book_id": {"type": "string", "description": "The ID of the book"}}}
    Good: {"parameters": {"book_id": {"type": "string", "description": "Printed on the spine, e.g. B-1042."}}}
    """
    if not tool.parameters:
        yield NA
    for parameter in tool.parameters:
        if parameter.prose and not _is_label(parameter, tool, surface):
            continue
        name = code(parameter.name)
        if any(len(_without_names(tool, sentence).split()) > 5 for sentence in mentions(tool, parameter)):
            continue
        if not parameter.prose:
            yield at_parameter(parameter, f"There is no description for {name}.", f"Describe {name}.")
        else:
            item = f"{name} ({quote(parameter.prose, 90)})"
            yield at_parameter(
                parameter, f"Only a label describes {item}.", f"Add an example or a real fact to {name}.", item=item
            )


@rule("P3")
def undescribed_field(tool: Tool, surface: Surface) -> Faults:
    """Nested fields with no description.

    The fields inside an object are arguments too, and their names alone rarely say what they take.

    Need: Describe the fields, or show one whole value in the description of the parameter that holds them.
    Done: Each nested field is described, or named in the prose.
    Bad: {"parameters": {"shelf": {"type": "object", "properties": {"bay": {"type": "string"}}}}}
    Good: {"parameters": {"shelf": {"type": "object", "properties": {"bay": {"description": "A to F."}}}}}
    """
    for parameter in tool.parameters if len(tool.fields) > len(tool.parameters) else ():
        inside = [field for field in tool.fields if field.nested and field.path.rpartition(".")[0] == parameter.name]
        bare = sorted(
            f.name for f in inside if not (f.prose or f.enum or "const" in f.schema or has_word(tool.prose, f.name))
        )
        if bare:
            message = f"Inside {code(parameter.name)}, nothing describes {codes(bare, 5)}."
            yield Fault(
                message,
                f"Describe the fields of {code(parameter.name)}.",
                parameter.pointer,
                ", ".join(bare),
                parameter.name,
            )


def has_example(tool: Tool, parameter: Parameter) -> bool:
    nodes = (parameter.schema, parameter.item, *(branch for _, branch in parameter.branches))
    if any(node.get(key) for node in nodes for key in ("examples", "example", "pattern", "format", "default")):
        return True
    texts = [lower(parameter), *(_without_names(tool, sentence) for sentence in mentions(tool, parameter))]
    return shape(parameter) == "shown" or any(_EXAMPLE(_A_TOOL_CALLED.sub("", text)) for text in texts)


@rule("P2", principle="format-examples")
def no_format_example(tool: Tool, surface: Surface) -> Faults:
    """IDs, dates, queries and patterns with no example.

    Models copy examples. Without one, casing, separators, prefixes and units are left to chance.

    Need: Show one real value for each, or give a `pattern` or `format` in the schema.
    Done: Each parameter whose form matters has an example or an exact format.
    Bad: {"parameters": {"due_date": {"type": "string", "description": "When it must be back."}}}
    Good: {"parameters": {"due_date": {"type": "string", "description": "When it must be back, e.g. 2026-03-01."}}}
    """
    shaped = [field for field in tool.fields if shape(field) and (field.prose or not field.nested)]
    if all(field.nested for field in shaped):
        yield NA
    for field in shaped:
        if has_example(tool, field):
            continue
        name = code(field.path)
        fault = at_parameter(
            field, f"No example or exact format is given for {name}.", f"Show one real value for {name}."
        )
        if field.nested:
            yield fault._replace(severity="P3", confidence="low")
        else:
            yield UNKNOWN if unreadable(tool) else fault


def states_default(tool: Tool, parameter: Parameter) -> bool:
    if _DEFAULT(about(tool, parameter)):
        return True
    value = plain(parameter.schema.get("default")).lower()
    telling = has_default(parameter) and not isinstance(parameter.schema["default"], bool)
    return telling and any("default" in sentence and has_word(sentence, value) for sentence in lower_sentences(tool))


@rule("P2", principle="defaults-and-caps")
def unstated_default_or_cap(tool: Tool, surface: Surface) -> Faults:
    """Defaults and caps that the prose does not state.

    Some clients drop `default` before a model sees the schema. A model that does not know the page size takes the
    first page for the whole answer.

    Need: State each default in the parameter's description, and give each limit a default and a maximum.
    Done: Each default is in the prose, and each limit has a stated default and a maximum.
    Bad: {"parameters": {"limit": {"type": "integer", "default": 20}}}
    Good: {"parameters": {"limit": {"type": "integer", "default": 20, "description": "Default 20, at most 100."}}}
    """
    relevant = [p for p in tool.parameters if has_default(p) or kind(p) == "limit"]
    if not relevant:
        yield NA
    for parameter in relevant:
        name, stated = (
            code(parameter.name),
            states_default(tool, parameter) or (parameter.required and not has_default(parameter)),
        )
        capped = (
            kind(parameter) != "limit"
            or parameter.enum
            or bound(parameter, "maximum", "exclusiveMaximum") is not None
            or _MAXIMUM(about(tool, parameter))
        )
        if stated and capped:
            continue
        if unreadable(tool):
            yield UNKNOWN
        elif not stated and has_default(parameter):
            item = f"{name} ({code(parameter.schema['default'])}{'' if capped else ', and no maximum is set'})"
            fix = f"State the default of {name} in the prose{'' if capped else ', and set a maximum'}."
            yield at_parameter(parameter, f"The prose does not state the default of {item}.", fix, item=item)
        else:
            missing = "default" if capped else "maximum" if stated else "default or maximum"
            yield at_parameter(
                parameter,
                f"No {missing} is given for {name}.",
                f"State the {missing.replace(' or ', ' and ')} of {name}.",
            )


def unnamed_values(tool: Tool, parameter: Parameter) -> list[str]:
    explained = [plain(node.get("const")) for _, node in parameter.branches if node.get("description")]
    prose = "\n".join([lower_prose(tool), *explained]).lower() if explained else lower_prose(tool)
    values = sorted(map(plain, parameter.enum)) if 2 <= len(parameter.enum) <= 12 else []
    return [
        v
        for v in values
        if not any(
            has_word(prose, form) for form in (v.lower(), v.lower().replace("_", " "), v.lower().removesuffix("s"))
        )
    ]


def _borrowed_text(tool: Tool, surface: Surface) -> Iterator[Fault]:
    """Where the prose says "see other_tool for the syntax"."""
    for pointer, text in tool.texts():
        match = named_tools(text, tool, surface) and _SEE_OTHER.search(text)
        rest = text[match.start() : match.end() + 90] if match else ""
        for other in named_tools(rest, tool, surface)[:1] if rest else ():
            if rest.lower().startswith("same as") or _ITS_TEXT.match(rest.partition(other)[2]):
                message = f"The prose sends the reader to the text of {code(other)}: {quote(rest, 90)}."
                yield Fault(message, "Repeat here what a call needs.", pointer, rest, other)


@rule("P3", principle="stands-alone")
def does_not_stand_alone(tool: Tool, surface: Surface) -> Faults:
    """Enum values, or needed facts, that the tool's own prose leaves out.

    A client with tool search loads one definition at a time, and a bare enum value does not say when to choose it.

    Need: Name each value with a few words on when to choose it, and repeat what a call needs from other tools' text.
    Done: Each tool can be called from its own definition alone.
    Bad: {"parameters": {"state": {"enum": ["open", "late"], "description": "Which loans."}}}
    Good: {"parameters": {"state": {"enum": ["open", "late"], "description": "open: not yet due; late: past due."}}}
    """
    choices = [parameter for parameter in tool.parameters if 2 <= len(parameter.enum) <= 12]
    for parameter in choices:
        if missing := unnamed_values(tool, parameter):
            item = f"{code(parameter.name)} ({codes(missing, 4)})"
            fix = f"Say what each value of {code(parameter.name)} means."
            yield at_parameter(parameter, f"The prose leaves out values of {item}.", fix, item=item)
    borrowed = next(_borrowed_text(tool, surface), None)
    if borrowed or not choices:
        yield borrowed or NA


@rule("P2")
def open_input(tool: Tool, surface: Surface) -> Faults:
    """Inputs whose shape the schema leaves open.

    With no fields or type to go by, a model invents keys, and some clients send the value as a string of JSON.

    Need: Declare the type and the fields. Where they depend on another argument, use a union keyed by it.
    Done: No parameter is an open record or untyped, unless its description shows the accepted shape.
    Bad: {"parameters": {"options": {"type": "object", "description": "Settings for the loan."}}}
    Good: {"parameters": {"options": {"type": "object", "properties": {"days": {"type": "integer"}}}}}
    """
    for parameter in tool.parameters:
        name = code(parameter.name)
        if not parameter.types and is_open(parameter.schema):
            yield at_parameter(parameter, f"The schema gives no type for {name}.", f"Declare the type of {name}.")
        elif is_open(parameter.schema) or ("type" in parameter.item and is_open(parameter.item)):
            free = re.search(
                r"\{|key[-/ ]value|arbitrary|any json|free-form|mapping|map of", lower(parameter)
            ) or re.search("header|variable|metadata|env", spoken(parameter))
            if not free and parameter.schema.get("additionalProperties") is not False:
                yield at_parameter(
                    parameter, f"The schema names no fields for {name}.", f"Declare the fields of {name}."
                )


@rule("P2", theme="read")
def large_limit(tool: Tool, surface: Surface) -> Faults:
    """Limits that allow a huge result without a warning.

    A model that asks for the maximum can fill its own context with one call.

    Need: Lower the maximum, or say what a large value costs.
    Done: Each limit above the threshold carries a warning.
    Bad: {"parameters": {"limit": {"type": "integer", "maximum": 50000}}}
    Good: {"parameters": {"limit": {"type": "integer", "maximum": 100}}}
    """
    for parameter in tool.parameters:
        if kind(parameter) != "limit" or (most := bound(parameter, "maximum")) is None:
            continue
        per_item = (
            100 if re.search(r"byte|char|length|token|\blen\b", f"{spoken(parameter)} {lower(parameter)[:60]}") else 1
        )
        large = most > surface.settings.thresholds["large_limit"] * per_item
        if large and not re.search(
            r"large|slow|expensive|cost|context|careful|truncat|credit|artifact|to (?:a )?(?:file|disk)",
            lower_prose(tool),
        ):
            message = (
                f"{code(parameter.name)} can be as high as {most:,.0f}, with no warning about the size of the result."
            )
            yield at_parameter(
                parameter, message, f"Lower the maximum of {code(parameter.name)}, or say what a large value costs."
            )
