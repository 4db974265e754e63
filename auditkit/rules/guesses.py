"""Arguments that a model can only guess."""

from auditkit.model.edit import set_at
from auditkit.model.finding import Correction
from auditkit.model.schema import is_open
from auditkit.model.text import ALL, codes, quote
from auditkit.reading import guesses
from auditkit.reading.actions import described
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.sentences import is_all_stock
from auditkit.reading.tool import ParameterReading, ToolReading
from auditkit.rules.base import Case, Faults, rule
from auditkit.rules.edits import edit


def _stakes(tool: ToolReading) -> int:
    """A wrong guess weighs more in a write, and most in a deletion."""
    return described(tool).writes + (described(tool).action == "deletes")


NO_TYPE = Case(
    one="{tool} gives no type for {parameter}.",
    many="{tools} have parameters with no type.",
    harm="A model has to guess what kind of value to send.",
    fix="Declare the type of {parameter}.",
    fix_many="Declare the type of each.",
    question="What is the type of {parameter}?",
    weight=-2,
)
NO_FIELDS = Case(
    one="{tool} names no fields for {parameter}.",
    many="{tools} take objects whose fields the schema does not name.",
    harm="A model has to invent the keys.",
    fix="Declare the fields of {parameter}. If its keys are the caller's own, say so and show an example.",
    fix_many="Declare the fields of each object. Where the keys are the caller's own, say so and show an example.",
    question="Which keys can go into {parameter}?",
)


@rule("P2", kind="opaque-input", needs="constraints")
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
        needed = field.required and described(tool).writes
        if field.nested and not (needed and field.depth == 1 and field.types == {"object"}):
            continue
        if not field.types and is_open(field.schema):
            yield NO_TYPE.at(field)
        elif is_open(field.schema) or ("type" in field.item and is_open(field.item)):
            if (
                field.is_free_record
                or field.has_its_schema_elsewhere
                or field.schema.get("additionalProperties") is False
            ):
                continue
            yield NO_FIELDS.at(field, weight=-1 if field.follows_a_standard or not field.required else 2 * needed)


SHAPES = {
    "json": Case(
        one="{tool} takes JSON inside a string in {parameter}.",
        many="{tools} take JSON inside a string.",
        harm="The schema checks none of it, and some SDKs decode the string and then refuse it.",
        fix="Declare the real type of {parameter}, and its fields if they are fixed.",
        fix_many="Declare the real type of each, and its fields if they are fixed.",
        question="Which fields can go into {parameter}?",
    ),
    "wide ID": Case(
        one="{tool} takes a 64-bit ID as a number in {parameter}.",
        many="{tools} take 64-bit IDs as numbers.",
        harm="JavaScript clients round such a number, and the call then hits another record or none.",
        fix="Change the type of {parameter} to a string.",
        fix_many="Declare each ID as a string.",
        severity="P1",
        weight=2,
    ),
    "listed values": Case(
        one="{tool} lists only {values} for {parameter}, but its schema allows any string.",
        many="{tools} list a fixed set of values in prose, but their schemas allow any string.",
        fix="Declare {values} as the `enum` of {parameter}.",
        fix_many="Declare each set of values as an `enum`.",
        severity="P3",
        weight=-2,
    ),
    "unlisted values": Case(
        one="{tool} lists no values for {parameter}, though only a few seem to be valid.",
        many="{tools} seem to take one of a few values, and do not list them.",
        harm="A model has to invent one.",
        fix="Give {parameter} an `enum`, and say what each value does.",
        fix_many="Give each such parameter an `enum`, and say what each value does.",
        question="Which values are valid for {parameter}, and what does each do?",
        guess=True,
        weight=1,
    ),
    "language": Case(
        one="{tool} takes a query in {parameter}, and neither names nor shows its syntax.",
        many="{tools} take a query, and neither name nor show its syntax.",
        harm="A model has to guess how to write one.",
        fix="Name the syntax of {parameter}, and show one example.",
        fix_many="Name the syntax of each query, and show one example.",
        question="What is the syntax of {parameter}?",
        weight=1,
    ),
}


def _declare_enum(parameter: ParameterReading, values: list[str]) -> Correction | None:
    if values and parameter.schema.get("default", values[0]) in values and parameter.raw.get("type") == "string":
        return edit(set_at(f"{parameter.pointer}/enum", values), breaking=True)
    return None


@rule("P2", kind="opaque-input", needs="constraints")
def hidden_shape(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Strings and numbers that hide a stricter shape.

    The schema accepts any value, so a wrong one fails late, or does something else.

    Need: Declare the real type, fields or values in the schema.
    Done: No plain string stands for JSON, a fixed set of values or an unnamed query language.
    Source: github.com/GDKsoftware/Delphi-MCP-Server/pull/19, github.com/modelcontextprotocol/python-sdk/issues/1112
        and github.com/oceanbase/powercontext/issues/1098
    Bad: {"parameters": {"action": {"type": "string", "description": "One of 'renew' or 'return'."}}}
    Good: {"parameters": {"action": {"type": "string", "enum": ["renew", "return"]}}}
    Fixed: {"parameters": {"action": {"type": "string", "description": "One of 'renew' or 'return'.",
        "enum": ["renew", "return"]}}}
    """
    for parameter in () if tool.unreadable else tool.parameters:
        if (shape := guesses.hidden_shape(parameter)) == "listed values":
            values = guesses.listed_values(parameter)
            enum = _declare_enum(parameter, values)
            yield SHAPES[shape].at(parameter, values=codes(values, ALL), edit=enum, weight=_stakes(tool))
        elif shape:
            yield SHAPES[shape].at(parameter, weight=_stakes(tool))


CONVENTIONS = {
    "unit": Case(
        one="{tool} gives no unit for {parameter}.",
        many="{tools} take a number and give no unit for it.",
        harm="A value can be wrong by a factor of a thousand, and still pass.",
        fix="State the unit of {parameter}.",
        fix_many="State each unit.",
        question="What is the unit of {parameter}?",
        weight=1,
    ),
    "base": Case(
        one="{tool} does not say whether to count {parameter} from 0 or from 1.",
        many="{tools} take an index, and do not say whether it counts from 0 or from 1.",
        harm="A call can hit the item next to the one that was meant.",
        fix="State the first value of {parameter}.",
        fix_many="State the first value of each index.",
        question="Is the first value of {parameter} 0 or 1?",
    ),
    "zone": Case(
        one="{tool} takes a time in {parameter}, and does not say in which time zone.",
        many="{tools} take a time, and do not say in which time zone.",
        harm="A call can be off by hours, with no error.",
        fix="State the time zone of {parameter}, or require an offset.",
        fix_many="State the time zone, or require an offset.",
        question="What is the time zone of {parameter}?",
    ),
}


@rule("P2", kind="unstated-convention", needs="constraints")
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
            yield CONVENTIONS[convention].at(parameter, weight=_stakes(tool))


TIED = Case(
    one="{tool} says only in prose when to send {names}, as in {said}.",
    many="{tools} say only in prose which arguments go together.",
    harm="A call that fits the schema can still be refused.",
)


@rule("P3", kind="undeclared-constraint", needs="constraints")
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
        evidence = " ".join(sentence for _, sentence in tied)
        yield TIED.fault("/inputSchema", evidence, names=names, said=quote(tied[0][1], 80))


NO_GIVER = Case(
    one="{tool} requires {parameter}, which no tool of this server says that it returns.",
    many="{tools} require an ID that no tool of this server says that it returns.",
    harm="A model that was not given the ID has to ask for it, or invents one.",
    fix="Offer a tool that returns {parameter}, or say where a user can look.",
    question="Where does a user find {parameter}?",
    covers=("handle-without-source", "no-invent-guard"),
    severity="P2",
)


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
            yield NO_GIVER.at(parameter)


LEAKED_ARGUMENT = Case(
    one="{tool} asks for {parameter}, which only the server's own code seems to need.",
    many="{tools} ask for arguments that only the server's own code seems to need.",
    harm="A model can only invent a value.",
    fix="Take {parameter} out of the schema.",
    fix_many="Take those arguments out of the schemas.",
    guess=True,
    covers=("undescribed-parameter",),
)
PLACEHOLDER = Case(
    one="{tool} has only stock text for a description: {said}.",
    many="{tools} have only stock text for a description.",
    harm="A model has nothing but the name to choose by.",
    fix="Say what the tool does and what comes back.",
    fix_many="Say what each tool does and what comes back.",
    covers=("unclear-description",),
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
        yield LEAKED_ARGUMENT.at(parameter, severity="P1" if parameter.required else "P2")
    if guesses.is_placeholder(tool.description) or is_all_stock(tool):
        yield PLACEHOLDER.fault("/description", tool.description, said=quote(tool.description, 60))


BARE_CODES = Case(
    one="{tool} has the number codes {codes} for {parameter}, and does not say what they mean.",
    many="{tools} use number codes, and do not say what they mean.",
    harm="A model has to guess which code is which.",
    fix="Use words for the values of {parameter}, or explain each code.",
    fix_many="Use words for the values, or explain each code.",
    question="What does each code of {parameter} mean?",
)


@rule("P2", kind="opaque-input")
def bare_codes(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """States and kinds that are numbers with no key.

    A model cannot tell an open record from a finished one, and tells the user whichever seems likely.

    Need: Use words for the values, or say what each number means.
    Done: Each number that stands for a state or a kind is explained.
    Source: github.com/microsoft/azure-devops-mcp/issues/1263
    Bad: {"parameters": {"status": {"type": "integer", "enum": [1, 2]}}}
    Good: {"parameters": {"status": {"type": "integer", "enum": [1, 2], "description": "1: open, 2: returned."}}}
    """
    for field in filter(guesses.has_bare_codes, (*tool.fields, *tool.outputs)):
        yield BARE_CODES.at(field, codes=codes(field.enum, 5))
