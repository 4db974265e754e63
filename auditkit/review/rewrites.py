"""An edit to one tool, and our draft of it."""

import copy
from typing import NotRequired, TypedDict

import jsonpatch

from auditkit.analysis.tokens import count_tool
from auditkit.analysis.waste import dead_definitions
from auditkit.model.data import AuditError, Json, Object, child, lookup, one_of, sorted_json
from auditkit.reading.tool import ToolReading
from auditkit.review.corrections import additions, extended, without_dead_definitions

_GONE = object()


class Edit(TypedDict):
    description: str
    parameters: dict[str, str]
    drop_unused: bool
    patch: NotRequired[list[Object]]  # a JSON Patch for the annotations and the schemas, applied first


def current(tool: ToolReading) -> Edit:
    """The texts of a definition that an edit can change."""
    parameters = {parameter.name: parameter.description for parameter in tool.parameters if parameter.raw}
    return {"description": tool.description, "parameters": parameters, "drop_unused": False}


def draft(tool: ToolReading) -> Edit:
    edit = current(tool)
    edit["drop_unused"] = bool(dead_definitions(tool))
    for parameter in tool.parameters:
        if added := additions(parameter):
            edit["parameters"][parameter.name] = extended(parameter.description, " ".join(added))
    return edit


def patched(raw: Object, patch: list[Object]) -> Object:
    try:
        return dict(jsonpatch.apply_patch(raw, copy.deepcopy(patch)))
    except (jsonpatch.JsonPatchException, jsonpatch.JsonPointerException, TypeError):
        raise AuditError("The edit no longer fits the definition. Make it again in “Try a fix”.") from None


def edited_definition(tool: ToolReading, edit: Edit) -> Object:
    if not all(isinstance(text, str) for text in (edit["description"], *edit["parameters"].values())):
        raise AuditError("A description must be text.")
    raw, was = patched(tool.raw, edit.get("patch", [])), current(tool)
    parameters = {parameter.name: parameter for parameter in tool.surface.view(raw).parameters}
    if edit["description"] != tool.description:
        raw["description"] = edit["description"]
    for name, text in edit["parameters"].items():
        if text != was["parameters"].get(name):
            parameter = parameters[one_of(f"parameter of {tool.name}:", name, parameters)]
            if isinstance(node := lookup(raw, parameter.pointer), dict):
                node["description"] = text
    return patched(raw, without_dead_definitions(tool.surface.view(raw))) if edit["drop_unused"] else raw


def edited(tool: ToolReading, edit: Edit) -> ToolReading:
    raw = edited_definition(tool, edit)
    return tool.surface.view(raw, tokens=count_tool(raw))


def moved_to(tool: ToolReading, before: Edit, after: Edit) -> Edit:
    """The same changes, on another version of the tool. What the edit left alone stays as that version has it."""
    edit = current(tool)
    if after["description"] != before["description"]:
        edit["description"] = after["description"]
    for name, text in after["parameters"].items():
        if text != before["parameters"].get(name) and (name in edit["parameters"] or "patch" in after):
            edit["parameters"][name] = text
    edit["drop_unused"] = after.get("drop_unused", False)
    if "patch" in after:
        edit["patch"] = after["patch"]
    return edit


def new_words(before: Edit, after: Edit) -> dict[str, str]:
    """The texts that an edit changes, by parameter. The description has no name."""
    old, new = ({"": edit["description"], **edit["parameters"]} for edit in (before, after))
    return {name: text for name, text in new.items() if text != old.get(name)}


def for_variant(variant: ToolReading, tool: ToolReading, edit: Edit) -> Edit:
    """The part of an edit that holds on another surface: that which is about what the two have in common."""
    if variant.digest == tool.digest:
        return edit
    theirs = {parameter.name: parameter.schema for parameter in variant.parameters}
    same = [parameter.name for parameter in tool.parameters if theirs.get(parameter.name) == parameter.schema]
    is_alike = variant.description == tool.description and variant.input.raw == tool.input.raw
    description = edit["description"] if is_alike else variant.description
    parameters = {name: text for name, text in edit["parameters"].items() if name in same}
    return Edit(description=description, parameters=parameters, drop_unused=edit["drop_unused"])


def is_made(tool: ToolReading, before: Edit, after: Edit) -> bool:
    """Whether the tool now has what the edit wanted. Its spacing may differ, and a safe fix may have added to it."""
    edit, now = moved_to(tool, before, after), current(tool)

    def has(text: str, wanted: str, old: str) -> bool:
        text, wanted, old = (" ".join(said.split()) for said in (text, wanted, old))
        return text == wanted or (text.startswith(wanted) and not old.startswith(wanted))

    texts = [(now["description"], edit["description"], before["description"])]
    texts += [(now["parameters"].get(n, ""), t, before["parameters"].get(n, "")) for n, t in edit["parameters"].items()]
    try:
        rest = edited_definition(tool, edit | {"description": now["description"], "parameters": {}})
    except AuditError:
        return False
    return rest == tool.raw and all(has(*triple) for triple in texts)


def with_parts(tool: ToolReading, edit: Edit, parts: Object) -> Edit:
    """The edit, also giving the tool these annotations and schemas. An empty one is taken out."""
    for key, value in parts.items():
        if not isinstance(value, dict):
            raise AuditError(f"{key} must be a JSON object.")
    changed = {key: value for key, value in parts.items() if value != tool.raw.get(key, {})}
    raw = {key: value for key, value in (tool.raw | changed).items() if value or key not in changed}
    # Key by key, and lists whole, so that it still fits when another part of the tool has changed.
    patch = [
        {"op": "remove", "path": pointer} if value is _GONE else {"op": "add", "path": pointer, "value": value}
        for pointer, value in differences(tool.raw, raw).items()
    ]
    return edit | {"patch": patch} if patch else edit


def differences(old: Object, new: Object, pointer: str = "") -> dict[str, Json]:
    """The new value at each place where two objects differ."""
    found: Object = {}
    for key in old | new:
        if isinstance(old.get(key), dict) and isinstance(new.get(key), dict):
            found |= differences(old[key], new[key], child(pointer, key))
        elif key not in old or key not in new or sorted_json(old[key]) != sorted_json(new[key]):
            found[child(pointer, key)] = new.get(key, _GONE)
    return found
