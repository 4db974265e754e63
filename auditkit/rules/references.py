"""Descriptions that name a parameter, a tool or a result field which is not there."""

from auditkit.model.data import nearest
from auditkit.model.text import code, codes, listing, quote
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.references import broken_promises
from auditkit.reading.text import first_part
from auditkit.reading.tool import ToolReading
from auditkit.rules.base import Fault, Faults, rule


@rule("P1", theme="agree", kind="contradiction")
def missing_parameter_named(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Descriptions that name a parameter which the tool does not have.

    A model passes it, and the server refuses the call or ignores the argument without a word.

    Need: Add the parameter, or correct the description.
    Done: Each parameter that the description names exists.
    Bad: {"description": "Set `include_lost` to true to see lost copies.", "parameters": {"title": {}}}
    Good: {"description": "Set `include_lost` to true to see lost copies.", "parameters": {"include_lost": {}}}
    """
    if "properties" not in tool.input.raw or any(p.types and p.is_opaque for p in tool.parameters):
        return  # it may be a key of the open record
    for name, pointer, sentence in tool.missing_parameters:
        close = nearest(name, [parameter.name for parameter in tool.parameters], 0.7)
        fix = f"Write {code(close)} for {code(name)}." if close else f"Add {code(name)}, or take it out of the text."
        message = f"The description names a parameter {code(name)}, which the tool does not have."
        yield Fault(message, fix, pointer, sentence, name)


@rule("P1", theme="agree", kind="contradiction")
def missing_tool_named(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Descriptions that name a tool which this surface does not offer.

    A model calls the name that it reads, and gets an error.

    Need: Name the tool that does the job today, or say how to enable the missing one.
    Done: Each tool that a definition names is on the same surface.
    Source: github.com/artokun/comfyui-mcp/issues/876
    Bad: {"description": "Call find_books first to learn the ID."}
    Good: {"tools": [{"description": "Call find_books first to learn the ID."}, {"name": "find_books"}]}
    """
    for name, pointer, sentence in tool.missing_tools:
        message = f"The description points to {code(name)}, which this surface does not offer."
        fix, severity = f"Take {code(name)} out of the description, or offer it.", ""
        if (prefixed := first_part(tool.name) + name) in surface.by_name:
            message = f"The description points to {code(prefixed)} without its prefix, as {code(name)}."
            fix, severity = f"Write {code(prefixed)}.", "P2"
        elif having := [other.name for other in surface.others if name in other.by_name]:
            message = f"The description points to {code(name)}, which only {codes(having)} offers."
        elif (real := surface.by_lower_name.get(name.lower())) is not None:
            message = f"The description writes {code(name)} for {code(real)}."
            fix, severity = f"Write {code(real)}.", "P3"
        elif (close := surface.nearest_tool(name)) not in (None, tool.name):
            fix = f"Correct the name {code(name)}; the nearest is {code(close)}."
        yield Fault(message, fix, pointer, sentence, name, severity)


@rule("P1", theme="agree", confidence="medium", kind="contradiction")
def promised_field_missing(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Fields that the description promises and the output schema lacks.

    A model picks the tool for that field, and then cannot find it in the structured result.

    Need: Add a field for each promise, or drop the promise.
    Done: Each thing that a description promises has a field in the output schema.
    Bad: {"description": "Returns its title and year.", "outputSchema": {"properties": {"title": {"type": "string"}}}}
    Good: {"description": "Returns its title.", "outputSchema": {"properties": {"title": {"type": "string"}}}}
    """
    missing, sentence = broken_promises(tool, tool.result.declared)
    if promised := listing(map(quote, missing)):
        message = f"The description promises {promised}, and the output schema has no such field."
        yield Fault(
            message, f"Add a field for {promised}, or drop the promise.", "/description", sentence, basis=promised
        )
