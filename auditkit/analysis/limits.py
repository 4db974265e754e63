"""The kinds of limit that clients set. Each function yields the places where a tool passes one, and how."""

import re
from collections.abc import Iterator
from itertools import pairwise

from auditkit.analysis.validation import dialect
from auditkit.model.data import Json, as_dict, as_list, child, compact, steps
from auditkit.model.schema import COMBINATORS, declared_types, local_target
from auditkit.model.surface import Surface
from auditkit.model.text import code, codes
from auditkit.model.tool import Tool

Places = Iterator[tuple[str, str]]


def _where(pointer: str) -> str:
    path = steps(pointer)
    names = [step for before, step in pairwise(path) if before in ("properties", "$defs", "definitions")]
    return code(".".join(names)) if names else "the root"


def name_characters(tool: Tool, surface: Surface, allowed: str) -> Places:
    """Rename the tool, with letters, digits, `_` and `-` only."""
    if not re.fullmatch(allowed, tool.name) and "name" in tool.raw:
        yield "/name", "the characters of the name"


def name_length(tool: Tool, surface: Surface, most: int) -> Places:
    """Shorten the name."""
    if len(tool.name) > most:
        yield "/name", f"a name of over {most} characters"


def prefixed_name(tool: Tool, surface: Surface, most: int) -> Places:
    """Shorten the name, or the server's."""
    if len(full := f"mcp__{surface.name}__{tool.name}") > most:
        yield "/name", f"a full name of over {most} characters, {code(full)}"


def name_with_server(tool: Tool, surface: Surface, most: int) -> Places:
    """Shorten the name, or the server's."""
    if len(surface.name) + len(tool.name) > most:
        yield "/name", f"a name that passes {most} characters together with the server's, {code(surface.name)}"


def parameter_name(tool: Tool, surface: Surface, allowed: str) -> Places:
    """Rename the parameter, with letters, digits and `_` only."""
    for parameter in tool.parameters:
        if not (
            parameter.name.isascii() and parameter.name.isidentifier() and len(parameter.name) < 64
        ) and not re.fullmatch(allowed, parameter.name):
            yield parameter.pointer, f"the name of {code(parameter.name)}"


def empty_description(tool: Tool, surface: Surface, _: None) -> Places:
    """Write a description."""
    if tool.raw.get("description") == "":
        yield "/description", "an empty description"


def description_length(tool: Tool, surface: Surface, most: int) -> Places:
    """Shorten the description, and move details to the parameters that they concern."""
    if len(tool.description) > most:
        yield "/description", f"a description of over {most:,} characters; this one has {len(tool.description):,}"


def description_cut(tool: Tool, surface: Surface, most: int) -> Places:
    """Shorten the description, or put what matters first."""
    if len(tool.description) > most:
        yield "/description", f"the part of the description after character {most:,}"


def root_combinator(tool: Tool, surface: Surface, _: None) -> Places:
    """Move the either-or rule into the prose, or below the root."""
    return (
        (f"/inputSchema/{key}", f"{code(key)} at the root of the input schema")
        for key in COMBINATORS
        if key in tool.input.raw
    )


def root_without_properties(tool: Tool, surface: Surface, _: None) -> Places:
    """Add `properties: {}`."""
    if tool.input.raw.get("type") == "object" and "properties" not in tool.input.raw:
        yield "/inputSchema", "an input schema without `properties`"


def array_without_items(tool: Tool, surface: Surface, _: None) -> Places:
    """Say with `items` what the array holds."""
    for pointer, node in tool.input.nodes:
        if "items" not in node and "array" in str(node.get("type")):
            yield pointer, f"an array without `items` at {_where(pointer)}"


def boolean_schema(tool: Tool, surface: Surface, _: None) -> Places:
    """Write an object in place of `true` or `false`."""
    for name, node in as_dict(tool.input.raw.get("properties")).items():
        if isinstance(node, bool):
            yield child("/inputSchema/properties", name), f"a boolean in place of a schema at {code(name)}"


def output_dialect(tool: Tool, surface: Surface, _: None) -> Places:
    """Drop `$schema` from the output schema, or declare 2020-12."""
    if tool.output.raw and dialect(tool.output.raw) == "draft-07":
        yield "/outputSchema/$schema", "an output schema that declares draft-07"


def enum_not_text(tool: Tool, surface: Surface, _: None) -> Places:
    """Use strings that are not empty as enum values, or a range for numbers."""
    for pointer, node in tool.input.nodes:
        if "enum" in node and not all(isinstance(value, str) and value for value in as_list(node["enum"])):
            yield f"{pointer}/enum", f"enum values that are empty or not strings at {_where(pointer)}"


def type_list(tool: Tool, surface: Surface, _: None) -> Places:
    """Use one type, or `anyOf`."""
    return (
        (f"{p}/type", f"a list of types at {_where(p)}")
        for p, node in tool.input.nodes
        if isinstance(node.get("type"), list)
    )


def untyped(tool: Tool, surface: Surface, _: None) -> Places:
    """Declare a `type`."""
    for field in tool.fields:
        if "type" not in field.schema and not field.branches and "$ref" not in field.raw:
            yield field.pointer, f"a property with no type at {code(field.path)}"


def beside_reference(tool: Tool, surface: Surface, _: None) -> Places:
    """Keep only `description` and `default` beside `$ref`."""
    for pointer, node in tool.input.nodes[1:]:
        if "$ref" in node and node.keys() - {"$ref", "description", "default"}:
            yield f"{pointer}/$ref", f"other keywords beside `$ref` at {_where(pointer)}"


def recursion(tool: Tool, surface: Surface, _: None) -> Places:
    """Unroll the recursion to the depth that is needed."""
    references = [
        (p, "/inputSchema" + target)
        for p, node in tool.input.nodes
        if "$ref" in node and (target := local_target(node)) is not None
    ][:200]
    inside = {
        target: {
            t
            for p, t in references
            if f"{p}/".startswith(target + "/") and (target != "/inputSchema" or "/$defs/" not in p)
        }
        for _, target in references
    }
    for pointer, target in references:
        reached = [target]
        for place in reached:
            reached += inside[place].difference(reached)
        if any(f"{pointer}/".startswith(place + "/") for place in reached):
            yield f"{pointer}/$ref", f"a recursive reference at {_where(pointer)}"
            return


def keyword(tool: Tool, surface: Surface, refused: list[str]) -> Places:
    """Do without the keyword, and state the rule in the prose."""
    for pointer, node in tool.input.nodes:
        if found := [key for key in refused if key in node]:
            yield child(pointer, found[0]), f"{codes(found)} at {_where(pointer)}"


def open_object(tool: Tool, surface: Surface, _: None) -> Places:
    """Set `additionalProperties: false`."""
    for pointer, node in tool.input.nodes:
        if "object" in declared_types(node) and node.get("additionalProperties") is not False:
            yield pointer, f"an object that allows other keys at {_where(pointer)}"


def string_format(tool: Tool, surface: Surface, allowed: list[str]) -> Places:
    """Drop `format`, and state it in the prose."""
    for pointer, node in tool.input.nodes:
        if "format" in node and node["format"] not in allowed and "string" in declared_types(node):
            yield f"{pointer}/format", f"the format {code(node['format'])} at {_where(pointer)}"


def pattern_feature(tool: Tool, surface: Surface, refused: str) -> Places:
    """Write the pattern with plain groups and classes."""
    for pointer, node in tool.input.nodes:
        if isinstance(node.get("pattern"), str) and (match := re.search(refused, node["pattern"])):
            yield f"{pointer}/pattern", f"{code(match[0])} in the pattern at {_where(pointer)}"


def bracket_in_class(tool: Tool, surface: Surface, _: None) -> Places:
    """Escape the bracket."""
    for pointer, node in tool.input.nodes:
        if isinstance(node.get("pattern"), str) and re.search(r"\[[^\]\[]*\[", re.sub(r"\\.", "", node["pattern"])):
            yield f"{pointer}/pattern", f"a bare `[` inside a character class at {_where(pointer)}"


def optional_count(tool: Tool, surface: Surface, most: int) -> Places:
    """Require the parameters, and let them be `null`."""
    if sum(not field.required for field in tool.fields) > most:
        yield "/inputSchema/required", f"over {most} optional parameters" if most else "optional parameters"


def union_count(tool: Tool, surface: Surface, most: int) -> Places:
    """Give fewer parameters a union type."""
    if sum("anyOf" in field.raw or isinstance(field.raw.get("type"), list) for field in tool.fields) > most:
        yield "/inputSchema", f"over {most} parameters with a union type"


def schema_size(tool: Tool, surface: Surface, most: dict[str, int]) -> Places:
    """Split the tool, or simplify its schema."""
    values: list[Json] = [value for field in tool.fields for value in field.enum]
    sizes = {
        "properties": len(tool.fields),
        "levels": max((field.path.count(".") + 1 for field in tool.fields), default=0),
        "enum values": len(values),
        "characters of names and values": sum(len(str(word)) for word in values)
        + sum(len(f.name) for f in tool.fields),
    }
    if over := [f"{most[what]:,} {what}" for what, size in sizes.items() if size > most[what]]:
        yield "/inputSchema", f"an input schema of over {over[0]}"


def schema_bytes(tool: Tool, surface: Surface, most: int) -> Places:
    """Shorten the input schema, or its descriptions are dropped first."""
    if tool.tokens["input"] * 8 > most and len(compact(tool.input.raw).encode()) > most:
        yield "/inputSchema", f"the descriptions in an input schema of over {most:,} bytes"
