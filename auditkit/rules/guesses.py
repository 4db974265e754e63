"""Arguments that a model can only guess."""

from auditkit.model.schema import is_open
from auditkit.model.text import ALL, code, codes, quote
from auditkit.reading import guesses
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.parameters import ParameterReading
from auditkit.reading.tool import ToolReading
from auditkit.rules.base import Fault, Faults, at_parameter, rule

# By what is hidden: what happens, the fix, the gist, and the weight.
_SHAPES = {
    "json": (
        "{name} is JSON inside a string, so the schema checks none of it, and some SDKs decode and then refuse it.",
        "Declare {name} as an object or an array, with its fields.",
        "will only take JSON inside a string",
        0,
    ),
    "wide ID": (
        "{name} is a 64-bit ID sent as a number. JavaScript clients round it, "
        "and the call then hits another record or none.",
        "Declare {name} as a string.",
        "may get a rounded ID",
        2,
    ),
    "listed values": (
        "{name} takes only {values}, but the schema allows any string.",
        "Give {name} an `enum`.",
        "will accept any string for a fixed set of values",
        -2,
    ),
    "unlisted values": (
        "{name} picks one of a few behaviours, but no value is listed anywhere, so a model invents one.",
        "Give {name} an `enum`, and say what each value does.",
        "will make a model guess a value that is listed nowhere",
        1,
    ),
    "language": (
        "{name} takes a query, but its syntax is neither named nor shown.",
        "Name the syntax of {name}, and show one example.",
        "will make a model guess the syntax of a query",
        1,
    ),
}
_CONVENTIONS = {
    "unit": (
        "No unit is given for {name}, so a value can be wrong by a factor of a thousand.",
        "State the unit of {name}.",
        "will make a model guess the unit of a number",
        1,
    ),
    "base": (
        "Nothing says whether {name} counts from 0 or from 1, so a call may hit the neighbour.",
        "Say whether {name} starts at 0 or at 1.",
        "may hit the wrong item, as an index has no stated base",
        0,
    ),
    "zone": (
        "{name} is a time of day with no time zone.",
        "Say which time zone {name} is in.",
        "will make a model guess the time zone",
        0,
    ),
}


def _fault(wording: tuple[str, str, str, int], parameter: ParameterReading, severity: str = "") -> Fault:
    message, fix, gist, weight = wording
    values = {"name": code(parameter.path), "values": codes(guesses.listed_values(parameter), 6, "or")}
    weight += parameter.tool.described.writes + (parameter.tool.described.action == "deletes")
    return at_parameter(
        parameter, message.format_map(values), fix.format_map(values), severity=severity, gist=gist, weight=weight
    )


@rule("P2", kind="opaque-input")
def open_input(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Inputs whose shape the schema leaves open.

    With no fields or type to go by, a model invents keys, and some clients send the value as a string of JSON.

    Need: Declare the type and the fields. Where they depend on another argument, use a union keyed by it.
    Done: No parameter is an open record or untyped, unless its description shows the accepted shape.
    Source: github.com/ablative-io/aion/issues/82
    Bad: {"parameters": {"options": {"type": "object", "description": "Settings for the loan."}}}
    Good: {"parameters": {"options": {"type": "object", "properties": {"days": {"type": "integer"}}}}}
    """
    for field in tool.fields:
        name, needed = code(field.path), field.required and tool.described.writes
        if field.nested and not (needed and field.path.count(".") == 1 and field.types == {"object"}):
            continue
        if not field.types and is_open(field.schema):
            fix = f"Declare the type of {name}."
            yield at_parameter(
                field,
                f"The schema gives no type for {name}.",
                fix,
                gist="will make a model guess the type of a value",
                weight=-2,
            )
        elif is_open(field.schema) or ("type" in field.item and is_open(field.item)):
            if field.is_free_record or field.schema.get("additionalProperties") is False:
                continue
            message = f"The schema names no fields for {name}, so a model has to invent its keys."
            gist = "will make a model guess the keys of an object"
            weight = -1 if field.follows_a_standard or not field.required else 2 * needed
            yield at_parameter(field, message, f"Declare the fields of {name}.", gist=gist, weight=weight)


@rule("P2", kind="opaque-input")
def hidden_shape(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Strings and numbers that hide a stricter shape.

    The schema accepts any value, so a wrong one fails late, or does something else.

    Need: Declare the real type, fields or values in the schema.
    Done: No plain string stands for JSON, a fixed set of values or an unnamed query language.
    Source: github.com/GDKsoftware/Delphi-MCP-Server/pull/19, github.com/modelcontextprotocol/python-sdk/issues/1112
        and github.com/oceanbase/powercontext/issues/1098
    Bad: {"parameters": {"action": {"type": "string", "description": "What to do with the loan."}}}
    Good: {"parameters": {"action": {"type": "string", "enum": ["renew", "return"]}}}
    """
    for parameter in () if tool.unreadable else tool.parameters:
        if shape := guesses.hidden_shape(parameter):
            yield _fault(_SHAPES[shape], parameter, {"wide ID": "P1", "listed values": "P3"}.get(shape, ""))


@rule("P2", kind="unstated-convention")
def unstated_convention(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Units, index bases and time zones that are not stated.

    A wrong guess passes validation, and the call does the wrong thing without an error.

    Need: State the unit, the first index or the time zone, in the description or the name.
    Done: Each duration, measure, index and time says how it is counted.
    Source: github.com/mistralai/mistral-vibe/issues/138
    Bad: {"parameters": {"timeout": {"type": "integer", "description": "How long to wait."}}}
    Good: {"parameters": {"timeout_ms": {"type": "integer", "description": "How long to wait."}}}
    """
    for parameter in () if tool.unreadable else tool.parameters:
        if convention := guesses.unstated_convention(parameter):
            yield _fault(_CONVENTIONS[convention], parameter)


@rule("P3", kind="undeclared-constraint")
def undeclared_constraint(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Arguments that depend on each other, where only a description says so.

    A call that is valid under the schema is still refused.

    Need: Split the tool by mode, or put each mode's arguments in an object of their own.
    Done: A call that fits the schema has all the arguments that it needs.
    Bad: {"parameters": {"isbn": {"description": "Required unless title is given."}, "title": {}}}
    Good: {"parameters": {"isbn": {"description": "From the back cover."}, "title": {}}}
    """
    if tied := sorted((p.name, sentence) for p in tool.parameters if (sentence := guesses.hidden_condition(p))):
        names = codes((name for name, _ in tied), ALL)
        message = f"The schema does not show when {names} must or must not be sent: {quote(tied[0][1], 80)}."
        yield Fault(message, "", "/inputSchema", " ".join(sentence for _, sentence in tied))


@rule("P1", kind="dead-end", confidence="medium")
def dead_end(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Required IDs that no tool gives.

    A model cannot make the call, so it gives up or invents the ID.

    Need: Offer a tool that lists or creates these things, or say where a user finds the ID.
    Done: Each required ID comes from a tool of the server, or from a place that its description names.
    Source: github.com/hahwul/gori/issues/1141
    Bad: {"tools": [{"name": "renew", "parameters": {"loan_id": {}}, "required": ["loan_id"]}, {}]}
    Good: {"tools": [{"name": "renew", "parameters": {"loan_id": {}}, "required": ["loan_id"]}, {"name": "list_loans"}]}
    """
    if len(surface.tools) > 1 and not tool.unreadable and tool.text.language == "en" and not surface.snapshot.cut_short:
        for parameter in filter(guesses.is_dead_end, tool.parameters):
            name = code(parameter.name)
            message = f"It requires {name}, and no tool of this server says that it gives one."
            yield at_parameter(
                parameter,
                message,
                f"Offer a tool that returns {name}, or say where a user finds it.",
                severity="P2",
                gist="cannot be called without an ID that no tool returns",
            )


@rule("P1", kind="leftover")
def leftover(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Parts of the server's code, or placeholders, in a definition.

    A model cannot fill in an argument that only the code needs, and learns nothing from a placeholder.

    Need: Keep the function's own arguments out of the schema, and write each description for its tool.
    Done: Each parameter is meant for the caller, and no description is a placeholder or stock text.
    Source: github.com/Vigil-SOC/vigil/issues/978
    Bad: {"parameters": {"kwargs": {"type": "string"}}, "required": ["kwargs"]}
    Good: {"parameters": {"isbn": {"type": "string"}}, "required": ["isbn"]}
    """
    for parameter in filter(guesses.is_leftover, tool.parameters):
        name, harm = (
            code(parameter.name),
            "Every call must invent a value" if parameter.required else "A model may fill it in",
        )
        message = f"{name} is an argument of the server's own function. {harm}."
        yield at_parameter(
            parameter,
            message,
            f"Take {name} out of the schema.",
            severity="P1" if parameter.required else "P2",
            gist="may fail on an argument that leaked from the code",
        )
    if guesses.is_placeholder(tool.description) or tool.is_all_stock:
        said = quote(tool.description, 60)
        message = f"The description is a placeholder or stock text, and says nothing about this tool: {said}."
        yield Fault(
            message,
            "Say what the tool does and what comes back.",
            "/description",
            tool.description,
            gist="can only be picked by name, as the description is stock text",
        )
