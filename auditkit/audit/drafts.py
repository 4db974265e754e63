"""An edit to one tool's text, and our draft of it."""

import copy
from typing import TypedDict

from auditkit.analysis.tokens import count_tool
from auditkit.analysis.waste import dead_definitions
from auditkit.model.data import AuditError, lookup, one_of, plain
from auditkit.model.text import listing
from auditkit.reading.parameters import ParameterReading
from auditkit.reading.tool import ToolReading


class Edit(TypedDict):
    description: str
    parameters: dict[str, str]
    drop_unused: bool


def additions(parameter: ParameterReading) -> list[str]:
    """Sentences that say only what the schemas already hold."""
    added = []
    if parameter.unnamed_values:
        added.append(f"One of {listing(map(plain, parameter.enum), 12, 'or')}.")
    if parameter.has_default and not parameter.states_default:
        most = parameter.bound("maximum") if parameter.kind == "limit" else None
        added.append(f"Default: {plain(parameter.schema['default'])}{f', at most {most}' if most else ''}.")
    if parameter.kind == "id" and not parameter.handoff.sourced and (sure := parameter.handoff.sure_sources[:2]):
        added.append(f"Use only a value returned by {listing(sure, last='or')}.")
    return added


def current(tool: ToolReading) -> Edit:
    """The parts of a definition that an edit can change."""
    parameters = {parameter.name: parameter.description for parameter in tool.parameters if parameter.raw}
    return {"description": tool.description, "parameters": parameters, "drop_unused": False}


def draft(tool: ToolReading) -> Edit:
    edit = current(tool)
    edit["drop_unused"] = bool(dead_definitions(tool))
    for parameter in tool.parameters:
        if added := additions(parameter):
            text = parameter.description.rstrip()
            edit["parameters"][parameter.name] = " ".join([text + "." * text[-1:].isalnum(), *added]).strip()
    return edit


def edited(tool: ToolReading, edit: Edit) -> ToolReading:
    raw, parameters = copy.deepcopy(tool.raw), {parameter.name: parameter for parameter in tool.parameters}
    if not all(isinstance(text, str) for text in (edit["description"], *edit["parameters"].values())):
        raise AuditError("A description must be text.")
    if edit["description"] != tool.description:
        raw["description"] = edit["description"]
    for name, text in edit["parameters"].items():
        parameter = parameters[one_of(f"parameter of {tool.name}:", name, parameters)]
        if text != parameter.description and isinstance(node := lookup(raw, parameter.pointer), dict):
            node["description"] = text
    for waste in dead_definitions(tool) if edit["drop_unused"] else ():
        schema, _, holder = waste.pointer.rpartition("/")
        kept = {name: node for name, node in lookup(raw, waste.pointer).items() if name not in waste.names}
        lookup(raw, schema).update({holder: kept}) if kept else lookup(raw, schema).pop(holder)
    return tool.surface.view(raw, tokens=count_tool(raw))
