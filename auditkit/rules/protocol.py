"""Faults against the protocol, judged by the revision that the server speaks."""

import re
from collections import Counter
from collections.abc import Iterator

from auditkit.analysis.validation import dialect, foreign_syntax, is_pattern, schema_errors
from auditkit.model.data import Json, Object, as_dict, as_list, as_text, lookup, sorted_json, steps
from auditkit.model.schema import Schema, declared_types, local_target
from auditkit.model.text import code, codes, counted
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.tool import ToolReading
from auditkit.rules.base import Case, Fault, Faults, rule

_HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")
_KINDS: dict[type, str] = {str: "a string", dict: "an object", list: "an array", bool: "a boolean"}
# Each key's type, and the first revision that knows the key.
_KEYS = {
    "description": (str, ""), "annotations": (dict, "2025-03-26"), "title": (str, "2025-06-18"),
    "outputSchema": (dict, "2025-06-18"), "_meta": (dict, "2025-06-18"), "icons": (list, "2025-11-25"),
    "execution": (dict, "2025-11-25"),
}  # fmt: skip


def _schemas(tool: ToolReading, surface: SurfaceIndex) -> Iterator[Schema]:
    yield tool.input
    if tool.output.raw and surface.revision >= "2025-06-18":
        yield tool.output


EMPTIED = Case(
    one="The input schema holds nothing but `$schema` in {count} of {total}.",
    harm="A strict client refuses the whole list, and any other shows those tools with no arguments.",
    fix="The likely cause is `zod-to-json-schema` beside zod 4, so pin `zod@3`, or use zod 4's own `z.toJSONSchema`.",
)


@rule("P0", theme="load", kind="protocol", needs="constraints")
def empty_schemas(surface: SurfaceIndex) -> Faults:
    """Input schemas that were emptied on the way out.

    A strict client refuses the whole list, and any other shows a model tools with no arguments.

    Need: Pin the schema library to the version that the converter supports, or use the library's own JSON Schema
        export.
    Done: Each tool's input schema has `type: object` and its parameters, on a fresh install.
    Bad: {"tools": [{"name": "a", "inputSchema": {"$schema": "x"}}, {"name": "b", "inputSchema": {"$schema": "x"}}]}
    Good: {"tools": [{"name": "a"}, {"name": "b"}]}
    """
    if names := surface.emptied:
        yield EMPTIED.fault(
            "", ", ".join(sorted(names)), count=str(len(names)), total=counted(len(surface.tools), "tool")
        )


_REFUSED = "A client that validates the list can refuse all of it."
NOT_A_TOOL = Case("An entry of the list is {value}, not a tool.", harm=_REFUSED, fix="Remove the entry.")
NO_NAME = Case("A tool has no name.", harm=_REFUSED, fix="Give it a name, as a string.")
WRONG_TYPE = Case(
    one="{tool} sends {value} as its {key}, which must be {type}.",
    many="{tools} do not send {key} as {type}.",
    harm=_REFUSED,
    fix="Send {key} as {type}.",
)
BAD_TASK_SUPPORT = Case(
    one="{tool} sends {value} as its `taskSupport`.",
    many="{tools} send {value} as their `taskSupport`.",
    harm=_REFUSED,
    fix="Use `forbidden`, `optional` or `required`.",
)
NO_INPUT_SCHEMA = Case(
    one="{tool} has no input schema.",
    many="{tools} have no input schema.",
    harm=_REFUSED,
    fix="Send an input schema with `type: object`, even for no parameters.",
)
INPUT_NOT_AN_OBJECT = NO_INPUT_SCHEMA._replace(
    one="{tool} does not have `type: object` at the root of its input schema.",
    many="{tools} do not have `type: object` at the root of their input schemas.",
)
OUTPUT_NOT_AN_OBJECT = Case(
    one="{tool} does not have `type: object` at the root of its output schema, as revision {revision} demands.",
    many="{tools} do not have `type: object` at the root of their output schemas, as revision {revision} demands.",
    harm=_REFUSED,
    fix="Wrap the result in an object.",
)


def _sent(case: Case, pointer: str, value: Json, **more: str) -> Fault:
    return case.fault(pointer, sorted_json(value), value=code(sorted_json(value)), **more)


def _wrong_type(pointer: str, value: Json, kind: type) -> Fault:
    return _sent(WRONG_TYPE, pointer, value, key=code(".".join(steps(pointer))), type=_KINDS[kind])


@rule("P0", theme="load", kind="protocol")
def malformed_tool(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Definitions that do not have the protocol's shape.

    SDK clients validate the whole page, so one malformed tool can hide every tool of the server.

    Need: Send each key with the type that the protocol gives it, and an input schema with `type: object`.
    Done: The list validates against the schema of the revision that the server speaks.
    Source: github.com/modelcontextprotocol/rust-sdk/issues/445
    Bad: {"inputSchema": {}}
    Good: {"inputSchema": {"type": "object"}}
    """
    if not isinstance(tool.sent, dict):
        yield _sent(NOT_A_TOOL, "", tool.sent)
        return
    if not as_text(tool.raw.get("name")):
        yield _sent(NO_NAME, "/name", tool.raw.get("name"))
    for key, (kind, since) in _KEYS.items():
        if key in tool.raw and not isinstance(tool.raw[key], kind) and surface.revision >= since:
            yield _wrong_type(f"/{key}", tool.raw[key], kind)
    for hint, value in tool.annotations.items() if surface.revision >= "2025-03-26" else ():
        if (hint in _HINTS and not isinstance(value, bool)) or (hint == "title" and not isinstance(value, str)):
            yield _wrong_type(f"/annotations/{hint}", value, str if hint == "title" else bool)
    support = as_dict(tool.raw.get("execution")).get("taskSupport", "optional")
    if surface.revision == "2025-11-25" and support not in ("forbidden", "optional", "required"):
        yield _sent(BAD_TASK_SUPPORT, "/execution/taskSupport", support)
    if tool.input.raw.get("type") != "object" and not (tool.input.raw.keys() == {"$schema"} and surface.emptied):
        case = INPUT_NOT_AN_OBJECT if "inputSchema" in tool.raw else NO_INPUT_SCHEMA
        yield _sent(case, "/inputSchema", tool.input.raw.get("type"))
    if (
        isinstance(tool.raw.get("outputSchema"), dict)
        and tool.output.raw.get("type") != "object"
        and "2025-06-18" <= surface.revision < "2026-07-28"
    ):
        yield _sent(OUTPUT_NOT_AN_OBJECT, "/outputSchema/type", tool.output.raw.get("type"), revision=surface.revision)


BROKEN_PATTERN = Case(
    one="{tool} has a pattern that does not compile, {pattern}.",
    many="{tools} have patterns that do not compile.",
    harm="A client cannot check a call against the schema.",
    fix="Correct the pattern.",
)
FOREIGN_PATTERN = Case(
    one="{tool} uses {piece} in the pattern {pattern}, which JavaScript does not have.",
    many="{tools} use {piece} in a pattern, which JavaScript does not have.",
    harm="A client that validates in JavaScript cannot compile it.",
    fix="Write the pattern in JavaScript's dialect.",
    severity="P1",
)
UNKNOWN_DIALECT = Case(
    one="{tool} declares an unknown dialect of JSON Schema, {value}.",
    many="{tools} declare an unknown dialect of JSON Schema, {value}.",
    fix="Drop `$schema`.",
    severity="P1",
)
NOT_ALLOWED = Case(
    one="{tool} sets {key} to {value}, which JSON Schema {dialect} does not allow there.",
    many="{tools} have schemas that are not valid JSON Schema {dialect}.",
    harm="Some model APIs refuse the whole request for one such fault.",
    fix="Correct {key}.",
)


def _bad_pattern(pattern: str, pointer: str) -> Iterator[Fault]:
    if not is_pattern(pattern):
        yield BROKEN_PATTERN.fault(pointer, pattern, pattern=code(pattern))
    elif piece := foreign_syntax(pattern):
        yield FOREIGN_PATTERN.fault(pointer, pattern, pattern=code(pattern), piece=code(piece))


@rule("P0", theme="load", kind="protocol")
def invalid_schema(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Schemas that are not valid JSON Schema.

    Model APIs check each schema, and some refuse the whole request for one fault.

    Need: Make each schema valid under the dialect that it declares, or under 2020-12 if it declares none.
    Done: Each schema passes its meta-schema, and each pattern compiles in JavaScript.
    Source: github.com/Dokploy/mcp/issues/74
    Bad: {"parameters": {"limit": {"type": "integer", "minimum": 0, "exclusiveMinimum": true}}}
    Good: {"parameters": {"limit": {"type": "integer", "exclusiveMinimum": 0}}}
    """
    for schema in _schemas(tool, surface):
        name = dialect(schema.raw)
        if name is None:
            yield _sent(UNKNOWN_DIALECT, f"{schema.pointer}/$schema", schema.raw["$schema"])
            continue
        errors = schema_errors(schema, name)
        if (
            errors
            and "$schema" not in schema.raw
            and surface.revision < "2025-11-25"
            and not schema_errors(schema, "draft-07")
        ):
            continue  # the older revisions name no default dialect
        for pointer, value in sorted(errors.items())[:20]:
            yield _sent(NOT_ALLOWED, pointer, value, key=code(".".join(steps(pointer)[-2:])), dialect=name)
        for pointer, node in schema.nodes:
            if isinstance(pattern := node.get("pattern"), str) and len(pattern) < 2000:
                yield from _bad_pattern(pattern, f"{pointer}/pattern")


DANGLING = Case(
    one="{tool} refers to {item}, which its schema does not hold.",
    many="{tools} refer to definitions that their schemas do not hold.",
    harm="A client cannot check a call against the schema, and some refuse the tool.",
    fix="Define {item} in this schema, or inline the definition.",
)


@rule("P0", theme="load", kind="protocol")
def dangling_reference(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """References that lead nowhere, or out of the schema.

    A client cannot build a validator for the tool, and must not fetch a schema from the network.

    Need: Put each referenced definition under `$defs` of the same schema, or inline it.
    Done: Each `$ref` resolves inside its own schema.
    Bad: {"parameters": {"shelf": {"$ref": "#/$defs/Shelf"}}}
    Good: {"parameters": {"shelf": {"$ref": "#/properties/bay"}, "bay": {"type": "string"}}}
    """
    told = set()
    for schema in _schemas(tool, surface):
        for pointer, node in sorted(schema.nodes, key=lambda node: node[0]) if "$ref" in tool.compact else ():
            if not isinstance(reference := node.get("$ref"), str):
                continue
            if (target := local_target(node)) is not None:
                found = isinstance(lookup(schema.raw, target), dict | bool)
            else:
                found = any(
                    reference in (other.get("$id"), f"#{other.get('$anchor')}") for _, other in schema.nodes[:2000]
                )
            if not found and reference not in told:
                told.add(reference)
                yield DANGLING.fault(f"{pointer}/$ref", reference, item=code(reference))


REPEATED_NAME = Case(
    one="{tool} has the same name as another tool.",
    many="{tools} are each listed more than once.",
    harm="A client keeps only one tool of a name, and not predictably which.",
    fix="Rename or remove one of the two.",
)
ILLEGAL_NAME = Case(
    one="{tool} has a name that is not 1 to 128 letters, digits, `_`, `-` and `.`.",
    many="{tools} have names that are not 1 to 128 letters, digits, `_`, `-` and `.`.",
    fix="Rename the tool.",
    fix_many="Rename them.",
    severity="P2",  # the protocol only recommends these; a client that refuses the name has a finding of its own
)


@rule("P0", theme="load", kind="protocol")
def bad_name(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Names that repeat, or that the protocol advises against.

    Of two tools with one name a client keeps one, and not predictably which. Some clients refuse other characters.

    Need: Give each tool a name of its own, of 1 to 128 letters, digits, `_`, `-` and `.`.
    Done: Each name is unique, and has only those characters.
    Source: github.com/wso2/api-manager/issues/4282
    Bad: {"tools": [{"name": "get_book"}, {"name": "get_book"}]}
    Good: {"tools": [{"name": "get_book"}, {"name": "get_loan"}]}
    """
    if name := as_text(tool.raw.get("name")):
        if tool.occurrence:
            yield REPEATED_NAME.fault("/name", name, subject="repeated")
        if surface.revision >= "2025-11-25" and not re.fullmatch(r"[A-Za-z0-9_.-]{1,128}", name):
            yield ILLEGAL_NAME.fault("/name", name, subject="illegal")


def _header_fault(pointer: str, node: Object, used: Counter[str]) -> str:
    header = node["x-mcp-header"]
    if not re.fullmatch(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+", as_text(header)):
        return "is not an HTTP header name"
    if not re.fullmatch(r"/inputSchema(?:/properties/[^/]*)+", pointer):
        return "is not on a property that `properties` alone lead to"
    if not isinstance(node.get("type"), str) or not declared_types(node) & {"string", "integer", "boolean"}:
        return "is on a property that is not a string, an integer or a boolean"
    return "is used twice" if used[header.lower()] > 1 else ""


BAD_HEADER = Case(
    one="{tool} has an `x-mcp-header`, {value}, that {flaw}.",
    many="{tools} have an `x-mcp-header` that {flaw}.",
    harm="From revision 2026-07-28, a client on Streamable HTTP must drop such a tool.",
    fix="Correct or remove the header.",
)


@rule("P0", theme="load", kind="protocol")
def bad_header(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """An `x-mcp-header` that breaks the rules of revision 2026-07-28.

    Clients on Streamable HTTP must drop such a tool.

    Need: Use a unique HTTP token, on a string, integer or boolean property.
    Done: Each `x-mcp-header` is valid.
    Bad: {"protocol": "2026-07-28", "parameters": {"branch": {"type": "string", "x-mcp-header": "Home Branch"}}}
    Good: {"protocol": "2026-07-28", "parameters": {"branch": {"type": "string", "x-mcp-header": "Branch"}}}
    """
    marked = [(pointer, node) for pointer, node in tool.input.nodes if "x-mcp-header" in node]
    used = Counter(as_text(node["x-mcp-header"]).lower() for _, node in marked) if marked else Counter[str]()
    for pointer, node in marked:
        if fault := _header_fault(pointer, node, used):
            severity = "P0" if surface.revision >= "2026-07-28" else "P2"
            yield _sent(BAD_HEADER, f"{pointer}/x-mcp-header", node["x-mcp-header"], severity=severity, flaw=fault)


BAD_ICON = Case(
    one="{tool} has an icon whose source is {value}, which a client must refuse.",
    many="{tools} have icons whose source a client must refuse.",
    fix="Use an `https:` or `data:` address.",
)


@rule("P2", theme="load", kind="protocol")
def bad_icon(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Icons that a client must refuse.

    Clients load an icon only from an `https:` or `data:` address.

    Need: Give each icon a `src` that starts with `https:` or `data:`.
    Done: Each icon has such a source.
    Bad: {"icons": [{"src": "file:///book.png"}]}
    Good: {"icons": [{"src": "https://example.org/book.png"}]}
    """
    for position, icon in enumerate(as_list(tool.raw.get("icons")) if surface.revision >= "2025-11-25" else ()):
        source = as_dict(icon).get("src")
        if not as_text(source).lower().startswith(("https://", "data:")):
            yield _sent(BAD_ICON, f"/icons/{position}", source, severity="P2" if isinstance(source, str) else "P0")


NO_TITLE = Case("There is no `title` on {which}.")


@rule("P3", theme="choose", needs="title")
def no_title(surface: SurfaceIndex) -> Faults:
    """Tools with no title for people.

    A client shows the raw name when it asks a user to approve a call.

    Need: Give each tool a short `title`.
    Done: Each tool has a title.
    Bad: {"tools": [{"name": "get_book"}, {"name": "get_loan"}]}
    Good: {"tools": [{"name": "get_book", "title": "Get a book"}, {"name": "get_loan", "title": "Get a loan"}]}
    """
    untitled = sorted(
        tool.name for tool in surface.tools if not (tool.raw.get("title") or tool.annotations.get("title"))
    )
    if untitled and len(surface.tools) > 1 and surface.revision >= "2025-06-18":
        which = "any tool" if len(untitled) == len(surface.tools) else codes(untitled, 5)
        yield NO_TITLE.fault("", which, which=which)
