"""A description that disagrees with the schema about a parameter."""

from collections.abc import Iterator
from typing import Any

from auditkit.analysis.validation import is_about_length, value_errors
from auditkit.model.data import Json, as_list, as_text, canonical, lookup, plain, sorted_json
from auditkit.model.edit import set_at
from auditkit.model.finding import Correction
from auditkit.model.text import ALL, code, codes, listing
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.stated_values import (
    example_calls,
    examples,
    other_bound,
    other_default,
    said_to_be_enough,
    says_if_left_out,
    stated_requirement,
    values_outside_enum,
    with_word_replaced,
)
from auditkit.reading.tool import ParameterReading, ToolReading
from auditkit.rules.base import Case, Fault, Faults, rule
from auditkit.rules.edits import edit

_CONSTRAINTS = frozenset({"pattern", "enum", "format", "maxLength", "minLength", "maximum", "minimum"})
_BOUNDS = frozenset("maximum minimum exclusiveMaximum exclusiveMinimum maxItems minItems maxLength minLength".split())


def _at(case: Case, field: ParameterReading, text: str, **more: Any) -> Fault:
    schema = {key: value for key, value in field.schema.items() if key in _CONSTRAINTS or key == "default"}
    basis = sorted_json(canonical(schema))
    return case.fault(field.pointer, text, subject=field.path, basis=basis, name=code(field.path), **more)


def _side_with_schema(field: ParameterReading, stated: dict[str, str], real: str) -> Correction | None:
    """Put the schema's value in each sentence that gives another, or in none: half of it would be a new fault."""
    own, about = f"{field.place}/description", field.tool.description
    old = {own: as_text(lookup(field.tool.raw, own)), "/description": about}
    new = dict(old)
    for sentence, word in sorted(stated.items(), key=lambda pair: -len(pair[0])):
        places = [pointer for pointer, text in old.items() if text.count(sentence) == 1]
        if len(places) == 2 and field.name not in about.partition(sentence)[0].rpartition("\n")[2]:
            places = [own]  # the same words, but of another parameter
        if not places or not (mended := with_word_replaced(sentence, word, real)):
            return None
        new |= {pointer: new[pointer].replace(sentence, mended) for pointer in places}
    return edit(*(set_at(pointer, text) for pointer, text in new.items() if text != old[pointer]))


OTHER_DEFAULT = Case(
    one="{tool} gives {stated} as the default of {name} in its description, and {real} in its schema.",
    many="{tools} give one default in the description and another in the schema.",
    harm="A model that leaves the argument out can get a value that it did not expect.",
    fix="State in both places the default of {name} that the server applies.",
    question="Which default of {name} is right, the text's or the schema's?",
)


@rule("P1", theme="agree", kind="contradiction")
def default_differs(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """A default in the description that is not the schema's.

    A model leaves the argument out and expects one value, while the server uses another.

    Need: Find out which default the server applies, and state that one in both places.
    Done: Each default in the description equals the schema's.
    Bad: {"parameters": {"limit": {"type": "integer", "default": 20, "description": "Defaults to 50."}}}
    Good: {"parameters": {"limit": {"type": "integer", "default": 50, "description": "Defaults to 50."}}}
    Fixed: {"parameters": {"limit": {"type": "integer", "default": 20, "description": "Defaults to 20."}}}
    """
    for field in tool.fields:
        texts = field.statements() if field.has_default else ()
        if wrong := {text: stated for text in texts if (stated := other_default(field, text))}:
            (text, stated), real = next(iter(wrong.items())), field.schema["default"]
            # Of a safeguard, the text's promise may be what was meant, so the owner is asked.
            mend = _side_with_schema(field, wrong, plain(real)) if field.safe_value is None else None
            yield _at(OTHER_DEFAULT, field, text, edit=mend, stated=code(stated), real=code(real))


OTHER_BOUND = Case(
    one="{tool} gives {name} a {side}imum of {stated} in its description, and of {real} in its schema.",
    many="{tools} give one bound in the description and another in the schema.",
    harm="A value that one of them allows is refused, or never tried.",
    fix="State the same {side}imum for {name} in both places.",
    question="Which bound of {name} is right, the text's or the schema's?",
)


@rule("P1", theme="agree", kind="contradiction")
def range_differs(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """A range or cap in the description that is not the schema's.

    A value that the description allows is refused, or one that the schema allows is never tried.

    Need: State the same bound in the description and the schema.
    Done: Each bound in the description equals the schema's.
    Bad: {"parameters": {"limit": {"type": "integer", "maximum": 50, "description": "At most 200."}}}
    Good: {"parameters": {"limit": {"type": "integer", "maximum": 200, "description": "At most 200."}}}
    Fixed: {"parameters": {"limit": {"type": "integer", "maximum": 50, "description": "At most 50."}}}
    """
    for field in tool.fields:
        bounded = field.branches or not _BOUNDS.isdisjoint(field.schema)
        for text in field.statements() if bounded else ():
            if found := other_bound(field, text):
                side, stated, real = found
                refused = stated > real if side == "max" else stated < real
                mend = _side_with_schema(field, {text: f"{stated:.10g}"}, f"{real:.10g}")
                told = {"side": side, "stated": f"{stated:,.10g}", "real": f"{real:,.10g}"}
                yield _at(OTHER_BOUND, field, text, severity="P1" if refused else "P2", edit=mend, **told)
                break


OUTSIDE_ENUM = Case(
    one="{tool} offers {extra} for {name} in its description, but its enum allows only {allowed}.",
    many="{tools} offer values in their descriptions that their enums do not allow.",
    harm="A call that follows the description is refused.",
    fix="Take {extra} out of the description, or widen the enum.",
)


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
                yield _at(OUTSIDE_ENUM, field, text, extra=codes(extra, ALL), allowed=allowed)
                break


def _examples(field: ParameterReading, calls: list[Json]) -> Iterator[Json]:
    yield from as_list(field.schema.get("examples"))[:10]
    yield from (call[field.name] for call in calls if field.name in call and not field.nested)
    constrained = not (_CONSTRAINTS.isdisjoint(field.schema) and _CONSTRAINTS.isdisjoint(field.item))
    for text in examples(field.prose)[:6] if constrained else ():
        if field.takes_text:
            yield [text] if field.types == {"array"} else text
        elif text.removeprefix("-").isdecimal() and len(text) < 16 and "array" not in field.types:
            yield int(text)


FAILS_SCHEMA = Case(
    one="{tool} gives {value} as the {what} of {name}, which its own schema refuses ({reason}).",
    many="{tools} give a default or an example that their own schemas refuse.",
    harm="A call that uses that value fails.",
    fix="Correct the {what} of {name}, or widen its schema.",
)
NULL_VALUE = Case(
    one="{tool} gives `null` as the {what} of {item}, where its schema does not allow `null`.",
    many="{tools} give `null` as the {what} of a parameter whose schema does not allow it.",
    harm="A client that sends that value has its call refused.",
    fix="Drop the {what} of {item}, or allow `null`.",
    fix_many="Drop each such {what}, or allow `null`.",
    severity="P2",
    weight=-1,
)


def _failure(tool: ToolReading, field: ParameterReading, what: str, value: Json) -> Fault | None:
    formats = field.schema.get("format") in ("date", "date-time", "uuid", "email")
    reasons = [reason for _, reason in value_errors(value, field.raw, tool.input.raw, formats)]
    # One example of a list's items is no claim about the list's length.
    reason = next(
        (why for why in reasons if what == "default" or "array" not in field.types or not is_about_length(why)), ""
    )
    if not reason:
        return None
    told = {"what": what, "value": code(sorted_json(value)), "reason": reason.replace("`", "")[:160]}
    fault = _at(NULL_VALUE if value is None else FAILS_SCHEMA, field, plain(value), item=code(field.path), **told)
    pointer = f"{field.pointer}/default" if what == "default" and "default" in field.raw else field.pointer
    return fault._replace(pointer=pointer, subject=f"{field.path} {what}")


def _with_nulls_as_one(faults: list[Fault]) -> list[Fault]:
    """Some generators write `default: null` on every optional parameter, which is one fault of the tool."""
    nulls = sorted((fault for fault in faults if fault.wording is NULL_VALUE), key=lambda fault: fault.subject)
    if len(nulls) < 3:
        return faults
    first, names = nulls[0], [fault.slots["name"] for fault in nulls]
    told = {"item": listing(names, ALL), "what": "default"}
    whole = NULL_VALUE.fault(first.pointer, first.evidence, subject="null defaults", basis=listing(names, 4), **told)
    return [whole, *(fault for fault in faults if fault.wording is not NULL_VALUE)]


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
    shown = [call.get(tool.wrapper.name, call) if tool.wrapper else call for call in example_calls(tool.description)]
    calls = [call for call in shown if isinstance(call, dict) and call.keys() <= names]
    defaults = (_failure(tool, f, "default", f.schema["default"]) for f in tool.fields if "default" in f.schema)
    yield from _with_nulls_as_one(list(filter(None, defaults)))
    for field in tool.fields:
        for value in _examples(field, calls):
            if fault := _failure(tool, field, "example", value):
                yield fault
                break


WRAPPED_EXAMPLE = Case(
    one="{tool} shows an example with its arguments inside {key}, which is no parameter.",
    many="{tools} show examples with their arguments inside {key}, which is no parameter.",
    harm="A small model copies the example whole, and its call is refused.",
    fix="Show only the arguments in the example.",
)


@rule("P2", theme="agree", kind="contradiction")
def wrapped_example(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Examples that show a whole call, where a model writes only the arguments.

    The client adds the tool's name and the envelope. A model that copies them sends the arguments one level too deep.

    Need: Show only what the input schema takes.
    Done: Each example in a description is valid as the tool's arguments.
    Source: github.com/firecrawl/firecrawl-mcp-server/pull/303
    Bad: {"description": "Example: {\\"name\\": \\"get_book\\", \\"arguments\\": {\\"id\\": 1}}",
        "parameters": {"id": {}}}
    Good: {"description": "Example: {\\"id\\": 1}", "parameters": {"id": {}}}
    """
    names = {field.name for field in (*tool.parameters, tool.wrapper) if field}
    for call in example_calls(tool.description):
        holders = [key for key, value in call.items() if isinstance(value, dict) and names.intersection(value)]
        if holders and holders[0] not in names and tool.name in call.values():
            yield WRAPPED_EXAMPLE.fault("/description", holders[0], key=code(holders[0]))
            return


_REFUSED = "A call that follows the description is refused."
_IS_REQUIRED = "Is {name} required?"
NOT_ENOUGH = Case(
    one="{tool} says to pass only {enough}, but its schema also requires {name}.",
    harm=_REFUSED,
    fix="Take {name} out of `required`, or correct the description.",
    question=_IS_REQUIRED,
)
CALLED_OPTIONAL = Case(
    one="{tool} calls {name} optional, but its schema requires it.",
    many="{tools} call a parameter optional that their schemas require.",
    harm=_REFUSED,
    fix="Make the description and `required` agree on {name}.",
    question=_IS_REQUIRED,
)
CALLED_REQUIRED = CALLED_OPTIONAL._replace(
    one="{tool} calls {name} required, but its schema does not require it.",
    many="{tools} call a parameter required that their schemas do not require.",
    harm="A call without it passes validation.",
    severity="P2",
)
MAY_BE_LEFT_OUT = CALLED_OPTIONAL._replace(
    one="{tool} says what happens when {name} is left out, but its schema requires it.",
    fix="Take {name} out of `required`.",
    severity="P2",
)
UNDECLARED = Case(
    one="{tool} requires {name}, which is not one of its properties.",
    many="{tools} require a parameter that they do not declare.",
    harm="A model is not told what to send, and a call without it is refused.",
    fix="Declare {name}, or take it out of `required`.",
    question=_IS_REQUIRED,
)


@rule("P1", theme="agree", kind="contradiction")
def required_differs(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Required in one place and optional in the other.

    A model leaves out what the description calls optional, and the call is refused.

    Need: Make `required` and the description agree.
    Done: No parameter is required in one place and optional in the other.
    Bad: {"parameters": {"branch": {"description": "Optional. One branch only."}}, "required": ["branch"]}
    Good: {"parameters": {"branch": {"description": "Optional. One branch only."}}}
    Fixed: {"parameters": {"branch": {"description": "Required. One branch only."}}, "required": ["branch"]}
    """
    conditional, (enough, sentence) = tool.has_conditions, said_to_be_enough(tool)
    for field in (field for field in tool.parameters if enough and field.required and field.name != enough):
        yield _at(NOT_ENOUGH, field, sentence, enough=code(enough))
    place, holder = tool.arguments
    for field in tool.fields:
        is_in_a_union = "Of/" in field.pointer.removeprefix(place)
        if is_in_a_union or (conditional and not field.required) or (field.nested and "omit" in field.prose):
            continue
        stated, text = stated_requirement(field)
        if stated == ("optional" if field.required else "required"):
            case, real = (CALLED_OPTIONAL, "required") if field.required else (CALLED_REQUIRED, "optional")
            yield _at(case, field, text, edit=_side_with_schema(field, {text: stated}, real))
        elif field.required and not field.nested and says_if_left_out(field):
            yield _at(MAY_BE_LEFT_OUT, field, field.prose)
    declared = {parameter.name for parameter in tool.parameters}
    for name in as_list(holder.get("required")) if isinstance(holder.get("properties"), dict) else ():
        if isinstance(name, str) and name not in declared:
            yield UNDECLARED.fault(f"{place}/required", name, subject=name, name=code(name))
