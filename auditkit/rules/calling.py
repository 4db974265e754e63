"""Principles 5 to 7 and 10: can a model fill in the arguments?"""

from itertools import islice

from auditkit.analysis.additions import default_sentence, is_default_in_doubt, values_sentence
from auditkit.model.text import ALL, code, codes, quote
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.sentences import borrowed_text
from auditkit.reading.text import has_word
from auditkit.reading.tool import ToolReading
from auditkit.rules.base import NA, PASS, UNKNOWN, Case, Faults, rule
from auditkit.rules.edits import add_sentence

NO_DESCRIPTION = Case(
    one="{tool} has no description for {parameter}.",
    many="{tools} have parameters with no description.",
    fix="Describe {parameter}.",
    question="What do these parameters mean?",
)
ONLY_A_LABEL = Case(
    one="{tool} gives only a label for {item}.",
    many="{tools} describe a parameter only by saying its name again.",
    fix="Add an example or a real fact to {parameter}.",
    question=NO_DESCRIPTION.question,
)
# Where the form of a value matters, one example mends two findings.
WITH_EXAMPLE = {
    case: case._replace(fix="Describe {parameter}, with one real value.", covers=("no-format-example",))
    for case in (NO_DESCRIPTION, ONLY_A_LABEL)
}


@rule("P2", principle="parameter-descriptions", needs="inputSchema")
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
        label = f"{code(parameter.name)} ({quote(parameter.prose, 90)})" if parameter.prose else ""
        case = ONLY_A_LABEL if label else NO_DESCRIPTION
        if parameter.shape and not parameter.has_example:
            case = WITH_EXAMPLE[case]
        yield case.at(parameter, item=label, basis=label)


BARE_FIELDS = Case(
    one="{tool} does not describe {some} inside {holder}.",
    many="{tools} take objects with fields that nothing describes.",
    fix="Inside {holder}, describe {names}.",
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
        inside = [field for field in tool.fields if field.nested and field.path.rpartition(".")[0] == parameter.path]
        bare = sorted(
            f.name for f in inside if not (f.prose or f.enum or "const" in f.schema or has_word(tool.prose, f.name))
        )
        if bare:
            told = {"holder": code(parameter.name), "some": codes(bare, 5), "names": codes(bare, ALL)}
            yield BARE_FIELDS.fault(parameter.pointer, ", ".join(bare), subject=parameter.name, **told)


NO_EXAMPLE = Case(
    one="{tool} gives no example or exact format for {parameter}.",
    many="{tools} take an ID, a date, a query or a pattern, and give no example or exact format.",
    fix="Show one real value for {parameter}.",
    question="What does a real value of each look like?",
)


@rule("P2", principle="format-examples", needs="constraints")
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
        if field.nested:
            yield NO_EXAMPLE.at(field, severity="P3", confidence="low")
        else:
            yield UNKNOWN if field.unreadable else NO_EXAMPLE.at(field)


DEFAULT_UNSAID = Case(
    one="{tool} leaves the default of {item} out of the description.",
    many="{tools} have a default in the schema that the description does not state.",
    fix="Add the default to the description of {parameter}.",
    fix_many="Add each default to its parameter's description.",
)
DEFAULT_UNSAID_NO_CAP = Case(
    one="{tool} leaves the default of {item} out of the description, and sets no maximum.",
    many="{tools} take a limit with no maximum, and do not state its default in the description.",
    fix="Add the default to the description of {parameter}, and set a maximum.",
    fix_many="State the default of each limit, and set a maximum.",
    question="What is the maximum of each?",
)
DOUBTFUL_DEFAULT = Case(
    one="{tool} has a default for {item} that its description does not state, and that may not be the real one.",
    many="{tools} have defaults that their descriptions do not state, and that may not be the real ones.",
    fix="Check what a call without {parameter} does, and state that.",
    fix_many="Check what a call without each argument does, and state that.",
    question="What does a call without {parameter} do?",
    guess=True,
)
UNSTATED = Case(
    one="{tool} gives no {missing} for {parameter}.",
    many="{tools} take a limit and give no {missing} for it.",
    fix="State the {wanted} of {parameter}.",
    fix_many="Give each limit a stated default and a maximum.",
    question="What is the {wanted} of each?",
)


@rule("P2", principle="defaults-and-caps", needs="constraints")
def unstated_default_or_cap(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Defaults and caps that the description does not state.

    Some clients drop `default` before a model sees the schema, and the model then cannot tell what a plain call does.

    Need: State each default in the parameter's description, and give each limit a default and a maximum.
    Done: Each default is in the description, and each limit has a stated default and a maximum.
    Bad: {"parameters": {"late": {"type": "boolean", "default": false}}}
    Good: {"parameters": {"limit": {"type": "integer", "default": 20, "description": "Default 20, at most 100."}}}
    Fixed: {"parameters": {"late": {"type": "boolean", "default": false, "description": "Default: false."}}}
    """
    relevant = [p for p in tool.parameters if p.has_default or p.kind == "limit"]
    yield PASS if relevant else NA
    for parameter in relevant:
        stated = parameter.states_default or parameter.required  # the default of a required one never applies
        capped = parameter.kind != "limit" or parameter.is_capped
        if stated and capped:
            continue
        if parameter.unreadable:
            yield UNKNOWN
        elif not stated and parameter.has_default:
            named = f"{code(parameter.name)} ({code(parameter.schema['default'])}"
            basis = f"{named})" if capped else f"{named}, and no maximum is set)"
            case = (
                DOUBTFUL_DEFAULT
                if is_default_in_doubt(parameter)
                else DEFAULT_UNSAID
                if capped
                else DEFAULT_UNSAID_NO_CAP
            )
            edit = add_sentence(parameter, default_sentence(parameter))
            yield case.at(parameter, item=f"{named})", basis=basis, edit=edit)
        else:
            missing = "default" if capped else "maximum" if stated else "default or maximum"
            yield UNSTATED.at(parameter, missing=missing, wanted=missing.replace(" or ", " and "))


VALUES_UNSAID = Case(
    one="{tool} leaves values of {item} out of the description.",
    many="{tools} have enum values that the description does not name.",
    fix="Name each value of {parameter} in its description.",
    fix_many="Name each value in the description.",
)
SENDS_ELSEWHERE = Case(
    one="{tool} sends a model to the description of {other}, in the words {said}.",
    many="{tools} send a model to the description of another tool.",
    harm="A client with tool search may not have loaded that one.",
    fix="Repeat what a call needs in the tool's own description.",
)


@rule("P3", principle="stands-alone", needs="constraints")
def does_not_stand_alone(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Enum values, or needed facts, that the tool's own description leaves out.

    A client with tool search loads one definition at a time, and a bare enum value does not say when to choose it.

    Need: Name each value with a few words on when to choose it, and repeat what a call needs from other tools' text.
    Done: Each tool can be called from its own definition alone.
    Bad: {"parameters": {"state": {"enum": ["open", "late"], "description": "Which loans."}}}
    Good: {"parameters": {"state": {"enum": ["open", "late"], "description": "open: not yet due; late: past due."}}}
    Fixed: {"parameters": {"state": {"enum": ["open", "late"], "description": "Which loans. One of open or late."}}}
    """
    yield PASS if any(parameter.is_choice for parameter in tool.parameters) else NA
    for parameter in tool.parameters:
        if parameter.unnamed_values:
            item = f"{code(parameter.name)} ({codes(parameter.unnamed_values, 4)})"
            edit = add_sentence(parameter, values_sentence(parameter))
            yield VALUES_UNSAID.at(parameter, item=item, basis=item, edit=edit)
    for pointer, said, other in islice(borrowed_text(tool), 1):
        up_to_the_name = quote("".join(said.partition(other)[:2]), 90)
        yield SENDS_ELSEWHERE.fault(pointer, said, subject=other, other=code(other), said=up_to_the_name)
