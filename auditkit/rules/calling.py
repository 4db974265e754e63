"""Principles 5 to 7 and 10: can a model fill in the arguments?"""

from itertools import islice

from auditkit.model.text import ALL, code, codes, quote
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.sentences import borrowed_text
from auditkit.reading.text import has_word
from auditkit.reading.tool import ToolReading
from auditkit.rules.base import NA, PASS, UNKNOWN, Fault, Faults, at_parameter, rule


@rule("P2", principle="parameter-descriptions")
def undescribed_parameter(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Parameters with no description, or only a label.

    A model fills in what it is told. Given only a name, it guesses the meaning, the unit and the accepted form.

    Need: Give each parameter one real fact: what it selects, its unit or form, or an example.
    Done: No parameter is undescribed, or described only by its own name.
    Bad: {"parameters": {"book_id": {"type": "string", "description": "The ID of the book"}}}
    Good: {"parameters": {"book_id": {"type": "string", "description": "Printed on the spine, e.g. B-1042."}}}
    """
    yield PASS if tool.parameters else NA
    for parameter in tool.parameters:
        if parameter.is_described:
            continue
        name = code(parameter.name)
        if not parameter.prose:
            yield at_parameter(parameter, f"There is no description for {name}.", f"Describe {name}.")
        else:
            item = f"{name} ({quote(parameter.prose, 90)})"
            yield at_parameter(
                parameter, f"Only a label describes {item}.", f"Add an example or a real fact to {name}.", item=item
            )


@rule("P3")
def undescribed_field(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Nested fields with no description.

    The fields inside an object are arguments too, and their names alone rarely say what they take.

    Need: Describe the fields, or show one whole value in the description of the parameter that holds them.
    Done: Each nested field is described, or named in the description.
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
                f"Inside {code(parameter.name)}, describe {codes(bare, ALL)}.",
                parameter.pointer,
                ", ".join(bare),
                parameter.name,
            )


@rule("P2", principle="format-examples")
def no_format_example(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """IDs, dates, queries and patterns with no example.

    Models copy examples. Without one, casing, separators, prefixes and units are left to chance.

    Need: Show one real value for each, or give a `pattern` or `format` in the schema.
    Done: Each parameter whose form matters has an example or an exact format.
    Bad: {"parameters": {"due_date": {"type": "string", "description": "When it must be back."}}}
    Good: {"parameters": {"due_date": {"type": "string", "description": "When it must be back, e.g. 2026-03-01."}}}
    """
    shaped = [field for field in tool.fields if field.shape and (field.prose or not field.nested)]
    yield NA if all(field.nested for field in shaped) else PASS
    for field in shaped:
        if field.has_example:
            continue
        name = code(field.path)
        fault = at_parameter(
            field, f"No example or exact format is given for {name}.", f"Show one real value for {name}."
        )
        if field.nested:
            yield fault._replace(severity="P3", confidence="low")
        else:
            yield UNKNOWN if field.unreadable else fault


@rule("P2", principle="defaults-and-caps")
def unstated_default_or_cap(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Defaults and caps that the description does not state.

    Some clients drop `default` before a model sees the schema. A model that does not know the page size takes the
    first page for the whole answer.

    Need: State each default in the parameter's description, and give each limit a default and a maximum.
    Done: Each default is in the description, and each limit has a stated default and a maximum.
    Bad: {"parameters": {"limit": {"type": "integer", "default": 20}}}
    Good: {"parameters": {"limit": {"type": "integer", "default": 20, "description": "Default 20, at most 100."}}}
    """
    relevant = [p for p in tool.parameters if p.has_default or p.kind == "limit"]
    yield PASS if relevant else NA
    for parameter in relevant:
        name = code(parameter.name)
        stated = parameter.states_default or (parameter.required and not parameter.has_default)
        capped = parameter.kind != "limit" or parameter.is_capped
        if stated and capped:
            continue
        if parameter.unreadable:
            yield UNKNOWN
        elif not stated and parameter.has_default:
            item = f"{name} ({code(parameter.schema['default'])}{'' if capped else ', and no maximum is set'})"
            cap = "" if capped else ", and set a maximum"
            fix = f"Add “Default: {code(parameter.schema['default'])}.” to {name}{cap}."
            yield at_parameter(parameter, f"The description does not state the default of {item}.", fix, item=item)
        else:
            missing = "default" if capped else "maximum" if stated else "default or maximum"
            yield at_parameter(
                parameter,
                f"No {missing} is given for {name}.",
                f"State the {missing.replace(' or ', ' and ')} of {name}.",
            )


@rule("P3", principle="stands-alone")
def does_not_stand_alone(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Enum values, or needed facts, that the tool's own description leaves out.

    A client with tool search loads one definition at a time, and a bare enum value does not say when to choose it.

    Need: Name each value with a few words on when to choose it, and repeat what a call needs from other tools' text.
    Done: Each tool can be called from its own definition alone.
    Bad: {"parameters": {"state": {"enum": ["open", "late"], "description": "Which loans."}}}
    Good: {"parameters": {"state": {"enum": ["open", "late"], "description": "open: not yet due; late: past due."}}}
    """
    yield PASS if any(parameter.is_choice for parameter in tool.parameters) else NA
    for parameter in tool.parameters:
        if parameter.unnamed_values:
            item = f"{code(parameter.name)} ({codes(parameter.unnamed_values, 4)})"
            fix = f"Say what each value of {code(parameter.name)} means."
            yield at_parameter(parameter, f"The description leaves out values of {item}.", fix, item=item)
    for pointer, said, other in islice(borrowed_text(tool), 1):
        message = f"The description sends the reader to the text of {code(other)}: {quote(said, 90)}."
        yield Fault(message, "Repeat here what a call needs.", pointer, said, other)
