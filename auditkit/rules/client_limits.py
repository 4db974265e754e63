"""The kinds of limit that clients set. Each function yields the places where a tool passes one, and how."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from auditkit.analysis.validation import dialect
from auditkit.analysis.waste import dead_definitions
from auditkit.model.data import Json, as_dict, as_list, as_sent, as_text, child, is_number, steps
from auditkit.model.schema import COMBINATORS, DEFINITIONS, declared_types, local_target
from auditkit.model.text import code, codes
from auditkit.reading.tool import ToolReading

_LABEL_KEPT = 13  # characters of the server's name that VS Code puts before a tool's
_CODEX_VALUES = ("$ref", "type", "description", "enum", "minItems", "required")

Places = Iterator[tuple[str, str] | tuple[str, str, str]]  # a pointer, what is there, and in which field
Finder = Callable[[ToolReading, Json], Places]


class Check(NamedTuple):
    find: Finder
    fix: str
    verb: str  # what a client does with what passes the limit
    general: str  # what passes it, in words that hold for several tools, if those of `find` do not


CHECKS: dict[str, Check] = {}  # by the name that clients.toml uses


def _check(fix: str, verb: str = "refuse", general: str = "") -> Callable[[Finder], Finder]:
    def register(find: Finder) -> Finder:
        CHECKS[find.__name__] = Check(find, fix, verb, general)
        return find

    return register


def _where(pointer: str) -> str:
    path = steps(pointer)
    names = [step for before, step in pairwise(path) if before in ("properties", "$defs", "definitions")]
    return code(".".join(names)) if names else "the root"


@_check("Rename the tool, with letters, digits, `_` and `-` only.")
def name_characters(tool: ToolReading, allowed: str) -> Places:
    if not re.fullmatch(allowed, tool.name) and "name" in tool.raw:
        yield "/name", "the characters of the name"


@_check("Shorten the name.")
def name_length(tool: ToolReading, most: int) -> Places:
    if len(tool.name) > most:
        yield "/name", f"a name of over {most} characters"


@_check("Shorten the name, or the server's.", general="a full name of over {} characters")
def prefixed_name(tool: ToolReading, most: int) -> Places:
    if len(full := f"mcp__{tool.surface.client_name}__{tool.name}") > most:
        yield "/name", f"a full name of over {most} characters, {code(full)}"


@_check("Shorten the name, or the server's.")
def name_with_server(tool: ToolReading, most: int) -> Places:
    if not tool.surface.client_name and len(tool.name) >= most:
        yield "/name", f"a name that passes {most} characters together with the server's, whatever that is"
    elif len(tool.surface.client_name) + len(tool.name) > most:
        yield (
            "/name",
            f"a name that passes {most} characters together with the server's, {code(tool.surface.client_name)}",
        )


@_check("Shorten the name.", verb="drop", general="the part of the full name after character {}")
def name_cut(tool: ToolReading, most: int) -> Places:
    if len(tool.name) + len("mcp__") + _LABEL_KEPT > most:
        info = tool.surface.snapshot.server_info
        label = as_text(info.get("title")) or as_text(info.get("name")) or tool.surface.client_name
        full = f"mcp_{re.sub(r'[^a-z0-9_.-]+', '_', label.lower())[:_LABEL_KEPT]}_{tool.name}"
        if len(full) > most:
            yield "/name", f"the part of the full name {code(full)} after character {most}"


@_check("Rename the parameter, with letters, digits and `_` only.", general="the name of a parameter")
def parameter_name(tool: ToolReading, allowed: str) -> Places:
    for parameter in tool.parameters:
        if not (
            parameter.name.isascii() and parameter.name.isidentifier() and len(parameter.name) < 64
        ) and not re.fullmatch(allowed, parameter.name):
            yield parameter.pointer, f"the name of {code(parameter.name)}"


@_check("Write a description.")
def empty_description(tool: ToolReading, _: None) -> Places:
    if tool.raw.get("description") == "":
        yield "/description", "an empty description"


@_check(
    "Shorten the description, and move details to the parameters that they concern.",
    general="a description of over {:,} characters",
)
def description_length(tool: ToolReading, most: int) -> Places:
    if len(tool.description) > most:
        yield "/description", f"a description of over {most:,} characters; this one has {len(tool.description):,}"


@_check("Shorten the description, or put what matters first.", verb="drop")
def description_cut(tool: ToolReading, most: int) -> Places:
    if len(tool.description) > most:
        yield "/description", f"the part of the description after character {most:,}"


@_check("Move the either-or rule into the description, or below the root.")
def root_combinator(tool: ToolReading, _: None) -> Places:
    return root_keyword(tool, COMBINATORS)


@_check("Move the rule into the description, or below the root.")
def root_keyword(tool: ToolReading, refused: list[str]) -> Places:
    for key in refused:
        if key in tool.input.raw:
            yield f"/inputSchema/{key}", f"{code(key)} at the root of the input schema"


@_check("Add `properties: {}`.")
def root_without_properties(tool: ToolReading, _: None) -> Places:
    if tool.input.raw.get("type") == "object" and "properties" not in tool.input.raw:
        yield "/inputSchema", "an input schema without `properties`"


@_check("Say with `items` what the array holds.")
def array_without_items(tool: ToolReading, _: None) -> Places:
    for pointer, node in tool.input.nodes:
        if "items" not in node and "array" in str(node.get("type")):
            yield pointer, "an array without `items`", _where(pointer)


@_check("Give `items` one schema for all members, with `minItems` and `maxItems`, or take an object with named keys.")
def tuple_items(tool: ToolReading, _: None) -> Places:
    # Where the protocol itself asks for 2020-12, the schema is invalid, which is another finding.
    allowed = "$schema" in tool.input.raw or tool.surface.revision < "2025-11-25"
    for pointer, node in tool.input.nodes if allowed and '"items":[' in tool.compact else ():
        if isinstance(node.get("items"), list):
            yield f"{pointer}/items", "a draft-07 tuple, with a list under `items`,", _where(pointer)


@_check("Write an object in place of `true` or `false`.")
def boolean_schema(tool: ToolReading, _: None) -> Places:
    for name, node in as_dict(tool.input.raw.get("properties")).items():
        if isinstance(node, bool):
            yield child("/inputSchema/properties", name), "a boolean in place of a schema", code(name)


@_check("Drop `$schema` from the output schema, or declare 2020-12.")
def output_dialect(tool: ToolReading, _: None) -> Places:
    if tool.output.raw and dialect(tool.output.raw) == "draft-07":
        yield "/outputSchema/$schema", "an output schema that declares draft-07"


@_check("Use strings that are not empty as enum values, or a range for numbers.")
def enum_not_text(tool: ToolReading, _: None) -> Places:
    for pointer, node in tool.input.nodes:
        if "enum" in node and not all(isinstance(value, str) and value for value in as_list(node["enum"])):
            yield f"{pointer}/enum", "enum values that are empty or not strings", _where(pointer)


@_check("Use one type, or `anyOf`.", general="a `type` that is a list")
def type_list(tool: ToolReading, _: None) -> Places:
    return (
        (f"{p}/type", "a list of types", _where(p))
        for p, node in tool.input.nodes
        if isinstance(node.get("type"), list)
    )


@_check("Declare a `type`.")
def untyped(tool: ToolReading, _: None) -> Places:
    for field in tool.fields:
        if "type" not in field.schema and not field.branches and "$ref" not in field.raw:
            yield field.pointer, "a property with no type", code(field.path)


@_check("Keep only `description` and `default` beside `$ref`.")
def beside_reference(tool: ToolReading, _: None) -> Places:
    for pointer, node in tool.input.nodes[1:]:
        if "$ref" in node and node.keys() - {"$ref", "description", "default"}:
            yield f"{pointer}/$ref", "other keywords beside `$ref`", _where(pointer)


@_check("Unroll the recursion to the depth that is needed.")
def recursion(tool: ToolReading, _: None) -> Places:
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
            yield f"{pointer}/$ref", "a recursive reference", _where(pointer)
            return


@_check("Do without the keyword, and state the rule in the description.")
def keyword(tool: ToolReading, refused: list[str]) -> Places:
    for pointer, node in tool.input.nodes:
        if found := [key for key in refused if key in node]:
            yield child(pointer, found[0]), codes(found), _where(pointer)


@_check("Use `anyOf`.")
def one_of(tool: ToolReading, _: None) -> Places:
    return ((f"{p}/oneOf", "`oneOf`", _where(p)) for p, node in tool.input.nodes if "oneOf" in node)


@_check("Set `additionalProperties: false`.")
def open_object(tool: ToolReading, _: None) -> Places:
    for pointer, node in tool.input.nodes:
        if "object" in declared_types(node) and node.get("additionalProperties") is not False:
            yield pointer, "an object that allows other keys", _where(pointer)


@_check("Drop `format`, and state it in the description.")
def string_format(tool: ToolReading, allowed: list[str]) -> Places:
    for pointer, node in tool.input.nodes:
        if "format" in node and node["format"] not in allowed and "string" in declared_types(node):
            yield f"{pointer}/format", f"the format {code(node['format'])}", _where(pointer)


@_check("Write the pattern with plain groups and classes.")
def pattern_feature(tool: ToolReading, refused: str) -> Places:
    for pointer, node in tool.input.nodes:
        if isinstance(node.get("pattern"), str) and (match := re.search(refused, node["pattern"])):
            yield f"{pointer}/pattern", f"{code(match[0])} in the pattern", _where(pointer)


@_check("Escape the bracket.")
def bracket_in_class(tool: ToolReading, _: None) -> Places:
    for pointer, node in tool.input.nodes:
        if isinstance(node.get("pattern"), str) and re.search(r"\[[^\]\[]*\[", re.sub(r"\\.", "", node["pattern"])):
            yield f"{pointer}/pattern", "a bare `[` inside a character class", _where(pointer)


@_check("Require the parameters, and let them be `null`.")
def optional_count(tool: ToolReading, _: None) -> Places:
    if not all(field.required for field in tool.fields):
        yield "/inputSchema/required", "optional parameters"


@_check("Drop `minItems`, and state it in the description.")
def min_items(tool: ToolReading, most: int) -> Places:
    for pointer, node in tool.input.nodes:
        if is_number(node.get("minItems")) and node["minItems"] > most:
            yield f"{pointer}/minItems", f"`minItems` over {most}", _where(pointer)


@_check("Move `type` and `properties` into each branch of `anyOf`.")
def beside_any_of(tool: ToolReading, _: None) -> Places:
    for pointer, node in tool.input.nodes[1:]:
        if "anyOf" in node and node.keys() & {"type", "properties"}:
            yield f"{pointer}/anyOf", "`type` or `properties` beside `anyOf`", _where(pointer)


@_check("Split the tool, or simplify its schema.")
def schema_size(tool: ToolReading, most: dict[str, int]) -> Places:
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


def _as_codex_keeps(node: Json) -> Json:
    """Without the keywords that Codex drops before it counts bytes."""
    if not isinstance(node, dict):
        return list(map(_as_codex_keeps, node)) if isinstance(node, list) else node
    kept = {key: node[key] for key in _CODEX_VALUES if key in node}
    kept |= {key: _as_codex_keeps(node[key]) for key in ("items", "additionalProperties", *COMBINATORS) if key in node}
    for key in node.keys() & {"properties", *DEFINITIONS}:
        kept[key] = {name: _as_codex_keeps(member) for name, member in as_dict(node[key]).items()}
    return kept | ({"enum": [node["const"]]} if "const" in node else {})


@_check("Shorten the input schema.", verb="drop")
def schema_bytes(tool: ToolReading, most: int) -> Places:
    if tool.tokens["input"] * 8 > most and len(as_sent(tool.input.raw).encode(errors="replace")) > most:
        kept = _as_codex_keeps(tool.input.raw)
        for unused in dead_definitions(tool):
            for name in unused.names if unused.pointer.startswith("/inputSchema") else ():
                del kept[steps(unused.pointer)[1]][name]
        if len(as_sent(kept).encode(errors="replace")) > most:
            yield "/inputSchema", f"the descriptions in an input schema of over {most:,} bytes"
