"""A description that disagrees with the schema about a parameter."""

from collections.abc import Iterator

from auditkit.analysis.validation import is_about_length, value_errors
from auditkit.model.data import Json, as_list, canonical, is_number, plain, sorted_json
from auditkit.model.text import ALL, code, codes, listing
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.parameters import ParameterReading
from auditkit.reading.stated_values import (
    example_calls,
    examples,
    optional_target,
    other_bound,
    other_default,
    said_to_be_enough,
    says_if_left_out,
    stated_requirement,
    values_outside_enum,
)
from auditkit.reading.tool import ToolReading
from auditkit.rules.base import Fault, Faults, rule

_CONSTRAINTS = frozenset({"pattern", "enum", "format", "maxLength", "minLength", "maximum", "minimum"})
_BOUNDS = frozenset("maximum minimum exclusiveMaximum exclusiveMinimum maxItems minItems maxLength minLength".split())
_PLAIN_KEYWORDS = frozenset({"type", "description", "title", "default", "enum", "minimum", "maximum"})


def _at(field: ParameterReading, message: str, fix: str, text: str, severity: str = "") -> Fault:
    schema = {key: value for key, value in field.schema.items() if key in _CONSTRAINTS or key == "default"}
    return Fault(message, fix, field.pointer, text, field.path, severity, basis=sorted_json(canonical(schema)))


@rule("P1", theme="agree", kind="contradiction")
def default_differs(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """A default in the description that is not the schema's.

    A model leaves the argument out and expects one value, while the server uses another.

    Need: Find out which default the server applies, and state that one in both places.
    Done: Each default in the description equals the schema's.
    Bad: {"parameters": {"limit": {"type": "integer", "default": 20, "description": "Defaults to 50."}}}
    Good: {"parameters": {"limit": {"type": "integer", "default": 50, "description": "Defaults to 50."}}}
    """
    for field in tool.fields:
        for text in field.statements() if field.has_default else ():
            if stated := other_default(field, text):
                name, real = code(field.path), code(field.schema["default"])
                message = f"The description gives {code(stated)} as the default of {name}, and the schema gives {real}."
                yield _at(field, message, f"Make the two defaults of {name} agree.", text)
                break


@rule("P1", theme="agree", kind="contradiction")
def range_differs(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """A range or cap in the description that is not the schema's.

    A value that the description allows is refused, or one that the schema allows is never tried.

    Need: State the same bound in the description and the schema.
    Done: Each bound in the description equals the schema's.
    Bad: {"parameters": {"limit": {"type": "integer", "maximum": 50, "description": "At most 200."}}}
    Good: {"parameters": {"limit": {"type": "integer", "maximum": 200, "description": "At most 200."}}}
    """
    for field in tool.fields:
        bounded = field.branches or not _BOUNDS.isdisjoint(field.schema)
        for text in field.statements() if bounded else ():
            if found := other_bound(field, text):
                name, (side, stated, real) = code(field.path), found
                message = f"The description gives {name} a {side}imum of {stated:,.10g}, and the schema {real:,.10g}."
                refused = stated > real if side == "max" else stated < real
                yield _at(field, message, f"Make the two bounds of {name} agree.", text, "P1" if refused else "P2")
                break


@rule("P1", theme="agree", kind="contradiction")
def value_outside_enum(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """A value that the description offers and the enum refuses.

    A model that follows the description sends a call that fails validation.

    Need: Add the value to the enum, or take it out of the description.
    Done: Each value that the description offers is in the enum.
    Bad: {"parameters": {"state": {"enum": ["open", "late"], "description": "One of 'open', 'late' or 'lost'."}}}
    Good: {"parameters": {"state": {"enum": ["open", "late"], "description": "One of 'open' or 'late'."}}}
    """
    for field in tool.fields:
        for text in field.statements() if field.enum else ():
            offered = values_outside_enum(field, text)
            if extra := [value for value in offered if all(value != other.name for other in tool.fields)]:
                allowed = codes(sorted(map(plain, field.enum)), 12)
                message = (
                    f"The description offers {codes(extra)} for {code(field.path)}, and the enum allows only {allowed}."
                )
                yield _at(field, message, f"Take {codes(extra, ALL)} out of the description, or widen the enum.", text)
                break


def _surely_fits(value: Json, field: ParameterReading) -> bool:
    """The usual cases, which spare building a validator."""
    schema = field.schema
    if not schema.keys() <= _PLAIN_KEYWORDS or ("enum" in schema and value not in field.enum):
        return False
    if not is_number(value):
        return {bool: "boolean", str: "string"}.get(type(value)) in field.types
    low, high = (schema[key] if is_number(schema.get(key)) else value for key in ("minimum", "maximum"))
    return bool(low <= value <= high) and (
        "number" in field.types or (isinstance(value, int) and "integer" in field.types)
    )


def _examples(field: ParameterReading, calls: list[Json]) -> Iterator[Json]:
    yield from as_list(field.schema.get("examples"))[:10]
    yield from (call[field.name] for call in calls if field.name in call and not field.nested)
    constrained = not (_CONSTRAINTS.isdisjoint(field.schema) and _CONSTRAINTS.isdisjoint(field.item))
    for text in examples(field.prose)[:6] if constrained else ():
        if field.takes_text:
            yield [text] if field.types == {"array"} else text
        elif text.removeprefix("-").isdecimal() and len(text) < 16 and "array" not in field.types:
            yield int(text)


def _failure(tool: ToolReading, field: ParameterReading, what: str, value: Json) -> Fault | None:
    if _surely_fits(value, field):
        return None
    formats = field.schema.get("format") in ("date", "date-time", "uuid", "email")
    reasons = [reason for _, reason in value_errors(value, field.raw, tool.input.raw, formats)]
    # One example of a list's items is no claim about the list's length.
    reason = next(
        (why for why in reasons if what == "default" or "array" not in field.types or not is_about_length(why)), ""
    )
    if not reason:
        return None
    name, shown = code(field.path), code(sorted_json(value))
    message = f"The {what} of {name}, {shown}, fails its own schema: {reason.replace('`', '')[:160]}."
    fix = f"Correct the {what} of {name}, or widen its schema."
    fault = _at(field, message, f"Drop the default of {name}, or allow `null`." if value is None else fix, plain(value))
    pointer = field.pointer + "/default" * (what == "default" and "default" in field.raw)
    return fault._replace(
        pointer=pointer,
        subject=f"{field.path} {what}",
        severity="P2" if value is None else "P1",
        item=name,
        weight=-(value is None),
    )


def _with_nulls_as_one(faults: list[Fault]) -> list[Fault]:
    """Some generators write `default: null` on every optional parameter, which is one fault of the tool."""
    nulls = sorted((fault for fault in faults if fault.severity == "P2"), key=lambda fault: fault.subject)
    if len(nulls) < 3:
        return faults
    names = listing((fault.item for fault in nulls), 4)
    message = f"The default is `null` for {names}, and their schemas do not allow `null`."
    fix = f"Drop the defaults of {listing((fault.item for fault in nulls), ALL)}, or allow `null`."
    whole = nulls[0]._replace(message=message, fix=fix, subject="null defaults", item=names, basis=names)
    return [whole, *(fault for fault in faults if fault.severity != "P2")]


@rule("P1", theme="agree", kind="contradiction")
def value_fails_schema(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """A default or an example that fails its own schema.

    Models copy examples, and some clients fill in defaults. Either way the server refuses its own value.

    Need: Correct the value, or widen the schema.
    Done: Each default and example is valid under its own schema.
    Source: github.com/langchain-ai/langsmith-mcp-server/pull/69
    Bad: {"parameters": {"card": {"type": "string", "pattern": "^M-[0-9]+$", "description": "E.g. 'm-10'."}}}
    Good: {"parameters": {"card": {"type": "string", "pattern": "^M-[0-9]+$", "description": "E.g. 'M-10'."}}}
    """
    names = {parameter.name for parameter in tool.parameters}
    calls = [call for call in example_calls(tool.description) if call.keys() <= names]
    defaults = (_failure(tool, f, "default", f.schema["default"]) for f in tool.fields if "default" in f.schema)
    yield from _with_nulls_as_one(list(filter(None, defaults)))
    for field in tool.fields:
        for value in _examples(field, calls):
            if fault := _failure(tool, field, "example", value):
                yield fault
                break


@rule("P1", theme="agree", kind="contradiction")
def required_differs(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Required in one place and optional in the other.

    A model leaves out what the description calls optional, and the call is refused.

    Need: Make `required` and the description agree.
    Done: No parameter is required in one place and optional in the other.
    Bad: {"parameters": {"branch": {"description": "Optional. One branch only."}}, "required": ["branch"]}
    Good: {"parameters": {"branch": {"description": "Optional. One branch only."}}}
    """
    conditional, (enough, sentence) = tool.has_conditions, said_to_be_enough(tool)
    for field in (field for field in tool.parameters if enough and field.required and field.name != enough):
        message = f"The description says to pass only {code(enough)}, but the schema also requires {code(field.name)}."
        yield _at(field, message, f"Take {code(field.name)} out of `required`, or correct the description.", sentence)
    if not conditional and (target := optional_target(tool)):
        message = (
            f"The description says that the tool works by ID, but the schema does not require {code(target.name)}."
        )
        yield _at(
            target, message, f"Require {code(target.name)}.", tool.text.opening, "P1" if tool.described.writes else "P2"
        )
    for field in tool.fields:
        if "Of/" in field.pointer or (conditional and not field.required) or (field.nested and "omit" in field.prose):
            continue
        stated, text = stated_requirement(field)
        if stated == ("optional" if field.required else "required"):
            name, real = code(field.path), "requires it" if field.required else "does not require it"
            message = f"The description calls {name} {stated}, and the schema {real}."
            yield _at(
                field,
                message,
                f"Make the description and `required` agree on {name}.",
                text,
                "P1" if field.required else "P2",
            )
        elif field.required and not field.nested and says_if_left_out(field):
            message = (
                f"The description says what happens when {code(field.path)} is left out, but the schema requires it."
            )
            yield _at(field, message, f"Take {code(field.path)} out of `required`.", field.prose, "P2")
    declared = {parameter.name for parameter in tool.parameters}
    for name in as_list(tool.input.raw.get("required")) if isinstance(tool.input.raw.get("properties"), dict) else ():
        if isinstance(name, str) and name not in declared:
            message = f"The schema requires {code(name)}, which is not one of its properties."
            yield Fault(
                message, f"Declare {code(name)}, or take it out of `required`.", "/inputSchema/required", name, name
            )
