"""Descriptions that name a parameter, a tool or a result field which is not there."""

from auditkit.model.data import lookup, nearest
from auditkit.model.edit import set_at
from auditkit.model.finding import Correction
from auditkit.model.text import code, codes, listing, quote
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.references import Reference, broken_promises, missing_parameters, missing_tools
from auditkit.reading.text import with_name_replaced
from auditkit.reading.tool import ToolReading
from auditkit.reading.tool_names import names_of
from auditkit.rules.base import Case, Fault, Faults, rule
from auditkit.rules.edits import edit


def _respell(tool: ToolReading, found: Reference) -> Correction | None:
    """Write the real name in each text of the tool."""
    if not found.meant:
        return None
    pointers = ["/description", *(f"{field.place}/description" for field in tool.fields)]
    texts = {pointer: text for pointer in pointers if isinstance(text := lookup(tool.raw, pointer), str)}
    new = {pointer: with_name_replaced(text, found.name, found.meant) for pointer, text in texts.items()}
    patch = [set_at(pointer, text) for pointer, text in new.items() if text != texts[pointer]]
    return edit(*patch) if patch else None


def _fault(case: Case, tool: ToolReading, found: Reference, **slots: str) -> Fault:
    slots |= {"name": code(found.name), "meant": code(found.meant)}
    return case.fault(found.pointer, found.sentence, subject=found.name, edit=_respell(tool, found), **slots)


NO_SUCH_PARAMETER = Case(
    one="{tool} names a parameter {name} in its text, and has none of that name.",
    many="{tools} name a parameter {name} in their text, and have none of that name.",
    harm="A call that passes it is refused, or the argument is ignored.",
    fix="Add {name} to the schema, or take it out of the text.",
)
NEAR_PARAMETER = NO_SUCH_PARAMETER._replace(fix="Correct the name {name}; the nearest is {close}.")
RESPELT_PARAMETER = NO_SUCH_PARAMETER._replace(
    one="{tool} writes {name} in its text for the parameter {meant}.",
    many="{tools} write {name} in their text for the parameter {meant}.",
    fix="Write {meant}.",
    severity="P2",
)


@rule("P1", theme="agree", kind="contradiction", needs="constraints")
def missing_parameter_named(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Descriptions that name a parameter which the tool does not have.

    A model passes it, and the server refuses the call or ignores the argument without a word.

    Need: Add the parameter, or correct the description.
    Done: Each parameter that the description names exists.
    Bad: {"description": "Set `includeLost` to true to see lost copies.", "parameters": {"include_lost": {}}}
    Good: {"description": "Set `include_lost` to true to see lost copies.", "parameters": {"include_lost": {}}}
    Fixed: {"description": "Set `include_lost` to true to see lost copies.", "parameters": {"include_lost": {}}}
    """
    if "properties" not in tool.arguments[1] or any(p.types and p.is_opaque for p in tool.parameters):
        return  # it may be a key of the open record
    for found in missing_parameters(tool):
        close = nearest(found.name, [parameter.name for parameter in tool.parameters], 0.7)
        case = RESPELT_PARAMETER if found.meant else NEAR_PARAMETER if close else NO_SUCH_PARAMETER
        yield _fault(case, tool, found, close=code(close))


NO_SUCH_TOOL = Case(
    one="{tool} sends a model to {name}, which this surface does not offer.",
    many="{tools} send a model to {name}, which this surface does not offer.",
    harm="A call to that name fails.",
    fix="Take {name} out of the text, or offer it.",
)
NEAR_TOOL = NO_SUCH_TOOL._replace(fix="Correct the name {name}; the nearest is {close}.")
TOOL_ELSEWHERE = NO_SUCH_TOOL._replace(
    one="{tool} sends a model to {name}, which is offered only on {surfaces_with_it}.",
    many="{tools} send a model to {name}, which is offered only on {surfaces_with_it}.",
)
RESPELT_TOOL = NO_SUCH_TOOL._replace(
    one="{tool} writes {name} for the tool {meant}.",
    many="{tools} write {name} for the tool {meant}.",
    fix="Write {meant}.",
)
# A model that reads the list is likely to find a name of which it has the whole end.
UNPREFIXED_TOOL = RESPELT_TOOL._replace(severity="P2")


@rule("P1", theme="agree", kind="contradiction", needs="constraints")
def missing_tool_named(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Descriptions that name a tool which this surface does not offer.

    A model calls the name that it reads, and gets an error.

    Need: Name the tool that does the job today, or say how to enable the missing one.
    Done: Each tool that a definition names is on the same surface.
    Source: github.com/artokun/comfyui-mcp/issues/876
    Bad: {"tools": [{"description": "Call findBooks first to learn the ID."}, {"name": "find_books"}]}
    Good: {"tools": [{"description": "Call find_books first to learn the ID."}, {"name": "find_books"}]}
    Fixed: {"description": "Call find_books first to learn the ID."}
    """
    for found in missing_tools(tool):
        if having := [other.name for other in surface.others if found.name in other.by_name]:
            yield _fault(TOOL_ELSEWHERE, tool, found._replace(meant=""), surfaces_with_it=codes(having))
        elif found.meant:
            is_end = found.meant.lower().endswith(found.name.lower())
            yield _fault(UNPREFIXED_TOOL if is_end else RESPELT_TOOL, tool, found)
        else:
            close = names_of(surface).nearest_tool(found.name)
            yield _fault(NO_SUCH_TOOL if close in (None, tool.name) else NEAR_TOOL, tool, found, close=code(close))


PROMISED = Case(
    one="{tool} promises {promised} in its description, and its output schema has no such field.",
    many="{tools} promise fields that their output schemas do not have.",
    fix="Add a field for {promised}, or drop the promise.",
    fix_many="Add a field for each promise, or drop the promise.",
)


@rule("P1", theme="agree", confidence="medium", kind="contradiction")
def promised_field_missing(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Fields that the description promises and the output schema lacks.

    A model picks the tool for that field, and then cannot find it in the structured result.

    Need: Add a field for each promise, or drop the promise.
    Done: Each thing that a description promises has a field in the output schema.
    Bad: {"description": "Returns its title and year.", "outputSchema": {"properties": {"title": {"type": "string"}}}}
    Good: {"description": "Returns its title.", "outputSchema": {"properties": {"title": {"type": "string"}}}}
    """
    missing, sentence = broken_promises(tool, tool.outputs)
    if promised := listing(map(quote, missing)):
        yield PROMISED.fault("/description", sentence, basis=promised, promised=promised)
