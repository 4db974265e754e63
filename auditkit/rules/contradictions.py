"""Definitions that disagree with themselves."""

import re
from collections import Counter
from collections.abc import Iterator

from auditkit.analysis.effects import verb_action
from auditkit.analysis.parameters import has_default, kind, lower, mentions
from auditkit.analysis.results import is_opaque, usable
from auditkit.analysis.statements import examples, other_bound, other_default, other_requirement, values_outside_enum
from auditkit.analysis.validation import value_errors
from auditkit.analysis.words import (
    FUNCTION_WORDS,
    IDENTIFIER,
    description_sentences,
    has_word,
    name_style,
    name_words,
    named_tools,
    sentences,
    stems,
    vocabulary,
)
from auditkit.model.data import Json, as_list, is_number, nearest, plain
from auditkit.model.surface import Surface
from auditkit.model.text import code, codes, listing
from auditkit.model.tool import Parameter, Tool, fact
from auditkit.rules.base import Fault, Faults, rule

_NAME = r"[`'\"]?([A-Za-z][\w.-]{1,60}(?<![.-]))[`'\"]?"
_AS_PARAMETER = re.compile(
    rf"\b(?:[Ss]et|[Pp]ass|[Pp]rovide|[Ss]upply|[Ss]pecify) (?:the |an? )?{_NAME}(?= to\b| ?[=:] ?\S| as\b| for\b|"
    r" if\b| when\b|[.,]|$)|"
    rf"{_NAME} (?:parameter|argument|param)\b|\b(?:parameter|argument) (?=`){_NAME}|"
    rf"\b(?:[Uu]se|with) {_NAME} ?[=:] ?(?:true|false|\d)"
)
_AS_TOOL = re.compile(
    r"\b(?:[Cc]all(?:ing)?|[Uu]s(?:e|ing)|[Ss]ee|[Rr]un|[Ii]nvoke|[Tt]ry|[Pp]refer|from|by|with|via|after|"
    rf"before) (?:the )?{_NAME}(?![\w=/:*-]|\.\w)|{_NAME} tool\b"
)
_PROMISE = re.compile(
    r"(?:^|\b(?:[Ii]t|and|tool) )(?:[Rr]eturns?|"
    r"(?:The )?(?:[Rr]esponse|[Rr]esult|[Oo]utput) (?:includes|contains|has)):? (.{5,300})"
)
_WHEN_LEFT_OUT = r"(?:^|[.;(] ?)(?:defaults? to (?!an? )|default:|if omitted\b|if not (?:provided|specified))"
_ABSTRACT = re.compile(
    r"\b(?:metadata|stats|statistics|pointers?|lists?|info|information|details?|data|signals?|guidance|context)\b"
)
_GENERIC = FUNCTION_WORDS | vocabulary(
    "list array object data detail information info result metadata summary full complete all optional structured "
    "json status content field value current matching one new record entry item text response output plus"
)
_SAME_FIELD = [vocabulary(group) for group in (
    "url link address uri href", "id identifier key number", "date time timestamp at year day", "count total number",
    "name title label", "size byte length", "price cost amount credit", ("author owner creator user "
    "by"), "text body markdown content",
)]  # fmt: skip


def _prose(tool: Tool, field: Parameter) -> Iterator[str]:
    """The field's own prose, then each sentence of the description that is about it alone."""
    yield field.prose
    if field.nested:
        return
    for sentence in mentions(tool, field):
        if (
            not any(other is not field and sentence in mentions(tool, other) for other in tool.parameters)
            and sentence not in field.prose
        ):
            yield re.split(r"; (?:use|see|call) ", sentence[sentence.find(field.name) :])[0]
    if kind(field) == "limit" and sum(kind(other) == "limit" for other in tool.parameters) == 1:
        yield from (
            s
            for s in description_sentences(tool)
            if re.search(r"^(?:Returns?|Lists?|Gives?|Shows?) (?:up to|at most|\d+ )", s)
        )


def _at(field: Parameter, message: str, fix: str, text: str, severity: str = "") -> Fault:
    return Fault(message, fix, field.pointer, text, field.path, severity)


@rule("P1", theme="agree")
def default_differs(tool: Tool, surface: Surface) -> Faults:
    """A default in the prose that is not the schema's.

    A model leaves the argument out and expects one value, while the server uses another.

    Need: Find out which default the server applies, and state that one in both places.
    Done: Each default in the prose equals the schema's.
    Bad: {"parameters": {"limit": {"type": "integer", "default": 20, "description": "Defaults to 50."}}}
    Good: {"parameters": {"limit": {"type": "integer", "default": 50, "description": "Defaults to 50."}}}
    """
    for field in tool.fields:
        for text in _prose(tool, field) if has_default(field) else ():
            if (stated := other_default(field, text)) is not None:
                message = (
                    f"The prose gives {code(stated)} as the default of {code(field.path)}, "
                    f"and the schema gives {code(field.schema['default'])}."
                )
                yield _at(field, message, f"Make the two defaults of {code(field.path)} agree.", text)
                break


@rule("P1", theme="agree")
def range_differs(tool: Tool, surface: Surface) -> Faults:
    """A range or cap in the prose that is not the schema's.

    A value that the prose allows is refused, or one that the schema allows is never tried.

    Need: State the same bound in the prose and the schema.
    Done: Each bound in the prose equals the schema's.
    Bad: {"parameters": {"limit": {"type": "integer", "maximum": 50, "description": "At most 200."}}}
    Good: {"parameters": {"limit": {"type": "integer", "maximum": 200, "description": "At most 200."}}}
    """
    for field in tool.fields:
        bounded = field.branches or any(key[:3] in ("max", "min", "exc") for key in field.schema)
        for text in _prose(tool, field) if bounded else ():
            if found := other_bound(field, text):
                side, stated, real = found
                message = (
                    f"The prose gives {code(field.path)} a {side}imum of {stated:,.10g}, and the schema {real:,.10g}."
                )
                refused = stated > real if side == "max" else stated < real
                yield _at(
                    field, message, f"Make the two bounds of {code(field.path)} agree.", text, "P1" if refused else "P2"
                )
                break


@rule("P1", theme="agree")
def value_outside_enum(tool: Tool, surface: Surface) -> Faults:
    """A value that the prose offers and the enum refuses.

    A model that follows the prose sends a call that fails validation.

    Need: Add the value to the enum, or take it out of the prose.
    Done: Each value that the prose offers is in the enum.
    Bad: {"parameters": {"state": {"enum": ["open", "late"], "description": "One of 'open', 'late' or 'lost'."}}}
    Good: {"parameters": {"state": {"enum": ["open", "late"], "description": "One of 'open' or 'late'."}}}
    """
    for field in tool.fields:
        for text in _prose(tool, field) if field.enum else ():
            if extra := [
                value for value in values_outside_enum(field, text) if value not in _own_names(tool) - {field.name}
            ]:
                message = (
                    f"The prose offers {codes(extra)} for {code(field.path)}, "
                    f"and the enum allows only {codes(sorted(map(plain, field.enum)), 5)}."
                )
                yield _at(field, message, f"Add {codes(extra)} to the enum, or take it out of the prose.", text)
                break


def _surely_fits(value: Json, field: Parameter) -> bool:
    """The usual cases, which spare building a validator."""
    schema = field.schema
    if schema.keys() - {"type", "description", "title", "default", "enum", "minimum", "maximum"} or (
        "enum" in schema and value not in field.enum
    ):
        return False
    if is_number(value):
        in_range = all(
            not is_number(schema.get(key)) or sign * value <= sign * schema[key]
            for key, sign in (("maximum", 1), ("minimum", -1))
        )
        return in_range and ("number" in field.types or (isinstance(value, int) and "integer" in field.types))
    return {bool: "boolean", str: "string"}.get(type(value)) in field.types


@rule("P1", theme="agree")
def value_fails_schema(tool: Tool, surface: Surface) -> Faults:
    """A default or an example that fails its own schema.

    Models copy examples, and some clients fill in defaults. Either way the server refuses its own value.

    Need: Correct the value, or widen the schema.
    Done: Each default and example is valid under its own schema.
    Bad: {"parameters": {"card": {"type": "string", "pattern": "^M-[0-9]+$", "description": "E.g. 'm-10'."}}}
    Good: {"parameters": {"card": {"type": "string", "pattern": "^M-[0-9]+$", "description": "E.g. 'M-10'."}}}
    """
    for field in tool.fields:
        values = [("example", value, field.pointer) for value in as_list(field.schema.get("examples"))[:10]]
        if "default" in field.schema:
            values.append(("default", field.schema["default"], field.pointer + "/default" * ("default" in field.raw)))
        constrained = {"pattern", "enum", "format", "maxLength", "minLength", "maximum", "minimum"} & (
            field.schema.keys() | field.item.keys()
        )
        for text in examples(field.prose)[:6] if constrained and field.prose else ():
            if field.takes_text:
                values.append(("example", [text] if field.types == {"array"} else text, field.pointer))
            elif re.fullmatch(r"-?\d{1,15}", text) and "array" not in field.types:
                values.append(("example", int(text), field.pointer))
        told = set()
        for what, value, pointer in values:
            if what in told or _surely_fits(value, field):
                continue
            errors = value_errors(
                value,
                field.raw,
                tool.input.raw,
                formats=field.schema.get("format") in ("date", "date-time", "uuid", "email"),
            )
            # One example of a list's items is no claim about the list's length.
            reasons = [why for _, why in errors if what == "default" or not re.search(r"less than \d+ items", why)]
            if reasons:
                told.add(what)
                message = (
                    f"The {what} of {code(field.path)}, {code(value)}, fails its own schema: "
                    f"{reasons[0].replace('`', '')[:160]}."
                )
                fix = (
                    f"Drop the default of {code(field.path)}, or allow `null` in its type."
                    if value is None
                    else f"Correct the {what} of {code(field.path)}, or widen its schema."
                )
                yield Fault(
                    message,
                    fix,
                    pointer,
                    plain(value),
                    f"{field.path} {what}",
                    "P2" if value is None else "P1",
                    item=code(field.path),
                )


@rule("P1", theme="agree")
def required_differs(tool: Tool, surface: Surface) -> Faults:
    """Required in one place and optional in the other.

    A model leaves out what the prose calls optional, and the call is refused.

    Need: Make `required` and the prose agree.
    Done: No parameter is required in one place and optional in the other.
    Bad: {"parameters": {"branch": {"description": "Optional. One branch only."}}, "required": ["branch"]}
    Good: {"parameters": {"branch": {"description": "Optional. One branch only."}}}
    """
    conditions = not {"anyOf", "oneOf", "allOf", "if"}.isdisjoint(tool.input.raw)
    for field in tool.fields:
        name, said = code(field.path), lower(field)
        if "Of/" in field.pointer or (conditions and not field.required):
            continue
        text = field.prose
        stated = (
            other_requirement(field, text)
            if re.search("optional|required|mandatory|omitted|left out|must be|可选", said)
            else None
        )
        if not stated and field.required and not field.nested and "optional" in tool.description.lower():
            pattern = (
                rf"[`'\"]?\b{re.escape(field.name)}\b[`'\"]? (?:parameter |argument )?is optional(?! (?:when|if|for))|"
                rf"\b[Oo]ptional `{re.escape(field.name)}`"
            )
            text = next((s for s in description_sentences(tool) if re.search(pattern, s)), "")
            stated = "optional" if text else None
        if stated:
            message = (
                f"The prose calls {name} {stated}, "
                f"and the schema {'requires it' if field.required else 'does not require it'}."
            )
            yield _at(
                field,
                message,
                f"Make the prose and `required` agree on {name}.",
                text,
                "P1" if field.required else "P2",
            )
        elif field.required and not field.nested and re.search(_WHEN_LEFT_OUT, field.description.lower()):
            message = f"The prose says what happens when {name} is left out, but the schema requires it."
            yield _at(field, message, f"Take {name} out of `required`.", text, "P2")
    declared = {parameter.name for parameter in tool.parameters}
    for name in as_list(tool.input.raw.get("required")):
        if isinstance(name, str) and name not in declared and isinstance(tool.input.raw.get("properties"), dict):
            message = f"The schema requires {code(name)}, which is not one of its properties."
            yield Fault(
                message, f"Declare {code(name)}, or take it out of `required`.", "/inputSchema/required", name, name
            )


@fact
def _own_names(tool: Tool) -> set[str]:
    return {field.name for field in (*tool.fields, *tool.output_fields)}


@fact
def _vocabulary(surface: Surface) -> set[str]:
    """Every field name and enum value on the surface."""
    return {
        str(word)
        for tool in surface.tools
        for field in (*tool.fields, *tool.output_fields)
        for word in (field.name, *field.enum, field.schema.get("const"))
    }


@rule("P1", theme="agree")
def missing_parameter_named(tool: Tool, surface: Surface) -> Faults:
    """Prose that names a parameter which the tool does not have.

    A model passes it, and the server refuses the call or ignores the argument without a word.

    Need: Add the parameter, or correct the prose.
    Done: Each parameter that the prose names exists.
    Bad: {"description": "Set `include_lost` to true to see lost copies.", "parameters": {"title": {}}}
    Good: {"description": "Set `include_lost` to true to see lost copies.", "parameters": {"include_lost": {}}}
    """
    if "properties" not in tool.input.raw or any(is_opaque(field) for field in tool.parameters):
        return  # it may be a key of the open record
    for pointer, text in [("/description", tool.description), *((p.pointer, p.description) for p in tool.parameters)]:
        if not re.search(r"[Ss]et |[Pp]ass |[Pp]rovide |[Ss]upply |[Ss]pecify |param|argument|=", text):
            continue
        for match in _AS_PARAMETER.finditer(text):
            name = match[match.lastindex or 1]
            marked = f"`{name}`" in match[0] or (match.lastindex == 2 and match[0][0] in "'\"")
            if (
                not (marked or "_" in name or re.fullmatch(r"[a-z]+(?:[A-Z][a-z]+)+", name))
                or name.isupper()
                or "." in name
            ):
                continue
            if (
                name in _own_names(tool)
                or name in surface.by_name
                or name in ("true", "false", "null")
                or any(name in map(plain, f.enum) for f in tool.fields)
            ):
                continue
            sentence = next((s for s in sentences(text) if has_word(s, name)), text)
            if named_tools(sentence, tool, surface) or re.search(
                r"(?i)\b(?:not|no|never|url|other|later|returned|subsequent)\b", sentence
            ):
                continue
            if (
                pointer != "/description"
                and match.lastindex == 1
                and (name not in _vocabulary(surface) or name_words(name)[-1:] == ("id",))
            ):
                continue  # in a parameter's own prose, "pass x" names a value
            close = nearest(name, [parameter.name for parameter in tool.parameters], 0.7)
            fix = (
                f"Write {code(close)}, if that is what is meant."
                if close
                else f"Add {code(name)}, or take it out of the prose."
            )
            yield Fault(
                f"The prose names a parameter {code(name)}, which the tool does not have.", fix, pointer, sentence, name
            )


@fact
def _name_habits(surface: Surface) -> tuple[set[str], set[str]]:
    """The styles of the surface's names, and the first words that several of them share."""
    firsts = Counter(word for name in surface.by_name for word in name_words(name)[:1])
    return {name_style(name) for name in surface.by_name} - {""}, {word for word, times in firsts.items() if times > 1}


def looks_like_a_tool(name: str, surface: Surface) -> bool:
    styles, prefixes = _name_habits(surface)
    parts = name_words(name)
    if (
        name in surface.by_name
        or name_style(name) not in styles
        or len(parts) < 2
        or name.isupper()
        or name in _vocabulary(surface)
    ):
        return False
    return parts[-1] not in ("id", "ids", "url", "at", "only", "json", "com") and bool(
        verb_action(parts[0]) or parts[0] in prefixes
    )


@rule("P1", theme="agree")
def missing_tool_named(tool: Tool, surface: Surface) -> Faults:
    """Prose that names a tool which this surface does not offer.

    A model calls the name that it reads, and gets an error.

    Need: Name the tool that does the job today, or say how to enable the missing one.
    Done: Each tool that a definition names is on the same surface.
    Bad: {"description": "Call find_books first to learn the ID."}
    Good: {"tools": [{"description": "Call find_books first to learn the ID."}, {"name": "find_books"}]}
    """
    told = set()
    for pointer, text in tool.texts():
        candidates = (
            {name for name in IDENTIFIER.findall(text) if not name.islower() or not name.isalpha()}
            if len(text) > 12
            else ()
        )
        if not any(len(name) < 70 and name not in told and looks_like_a_tool(name, surface) for name in candidates):
            continue
        for match in _AS_TOOL.finditer(text):
            name = match[1] or match[2]
            calls = match[2] or re.match(r"(?i)call|invoke|run", match[0])
            plain_word = (
                name_style(name) == "kebab-case" and not calls and name_words(name)[0] not in _name_habits(surface)[1]
            )
            other_thing = re.match(
                r" (?:param|argument|field|flag|option|method|action|mode|value|to true|= ?|API|endpoint|scope|"
                r"permission)",
                text[match.end() :],
            )
            if name in told or plain_word or other_thing or not looks_like_a_tool(name, surface):
                continue
            sentence = next((s for s in sentences(text) if has_word(s, name)), text)
            if re.search(r"(?i)\b(?:replaces|formerly|previously|if (?:it is )?available|server)\b", sentence) or (
                match[0].startswith(("Use", "use"))
                and re.search(rf"{re.escape(name)}\W* to (?:limit|control|filter)", sentence)
            ):
                continue
            told.add(name)
            close = nearest(
                name,
                list(surface.by_name.keys() - {tool.name})[:300]
                if len(surface.by_name) <= 300
                else sorted(n for n in surface.by_name if n[:4] == name[:4])[:100],
                0.7,
            )
            fix = (
                f"Correct the name {code(name)}; the nearest is {code(close)}."
                if close
                else f"Take {code(name)} out of the prose, or offer it."
            )
            yield Fault(
                f"The prose points to {code(name)}, which this surface does not offer.", fix, pointer, sentence, name
            )


def broken_promises(tool: Tool, fields: list[Parameter]) -> tuple[list[str], str]:
    """What "Returns a, b and c" promises that no field holds, and that sentence."""
    if not usable(fields) or any(is_opaque(field) for field in fields if field.name != "raw"):
        return [], ""
    held: set[str] = set()
    for sentence in description_sentences(tool):
        if not (match := _PROMISE.search(sentence)):
            continue
        held = held or stems(
            " ".join(f"{field.name} {field.description[:200]} {' '.join(map(str, field.enum))}" for field in fields)
        )
        held |= {word for group in _SAME_FIELD if group & held for word in group}
        series = re.split(
            r"[;—]| - |\b(?:when|if|so|that|which|for|to|without|but|rather|instead|unless|from|in|as)\b",
            re.sub(r"\([^)]*\)", "", match[1]),
        )[0]
        items = [item.strip(" .`") for item in re.split(r",? (?:and|plus|with|including) |, |: ", series)]
        wanted = {item: stems(item) - _GENERIC - stems(tool.name) for item in items if 0 < len(item.split()) <= 4}
        kept = {item for item, said in wanted.items() if any(word[:5] == other[:5] for word in said for other in held)}
        missing = [
            re.sub(r"^(?:the|its|an?|their) ", "", item)
            for item, said in wanted.items()
            if said and item not in kept and not _ABSTRACT.search(item)
        ]
        if missing and len(kept) >= len(missing) and " or " not in series:
            return missing, sentence
    return [], ""


@rule("P1", theme="agree", confidence="medium")
def promised_field_missing(tool: Tool, surface: Surface) -> Faults:
    """Fields that the description promises and the output schema lacks.

    A model picks the tool for that field, and then cannot find it in the structured result.

    Need: Add a field for each promise, or drop the promise.
    Done: Each thing that a description promises has a field in the output schema.
    Bad: {"description": "Returns its title and year.", "outputSchema": {"properties": {"title": {"type": "string"}}}}
    Good: {"description": "Returns its title.", "outputSchema": {"properties": {"title": {"type": "string"}}}}
    """
    missing, sentence = broken_promises(tool, tool.output_fields)
    if missing:
        promised = listing(f"“{item}”" for item in missing)
        yield Fault(
            f"The description promises {promised}, and the output schema has no such field.",
            f"Add a field for {promised}, or drop the promise.",
            "/description",
            sentence,
        )
