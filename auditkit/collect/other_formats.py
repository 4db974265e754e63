"""Reading other products' lists of tools, and noting which parts of an MCP definition each cannot hold."""

from auditkit.model.data import AuditError, Json, Object, as_dict, as_list, as_text, compact
from auditkit.model.schema import COMBINATORS
from auditkit.model.surface import CONSTRAINTS, Snapshot
from auditkit.model.text import codes

_BEYOND_INPUT = ("annotations", "outputSchema", "title", "execution", "icons", "_meta")
_SPELT = {"outputSchema": "output_schema", "_meta": "meta"}
_OF_A_TOOL = {"name", "description", "inputSchema", *_BEYOND_INPUT}
_OF_A_SCHEMA = ("properties", "$schema", "$ref", *COMBINATORS)


def _property(argument: Object) -> Object:
    kept = {key: value for key, value in argument.items() if key not in ("name", "desc", "optional", "required")}
    if kept.get("type") == "array":  # the file has one level of `items` at most, and the server may have more
        items = as_dict(kept.get("items"))
        kept["items"] = {"items": {}} | items if items.get("type") == "array" else items
    return kept | ({"description": argument["desc"]} if argument.get("desc") else {})


def _from_docker(tool: Json) -> Json:
    if not isinstance(tool, dict):
        return tool
    arguments = [argument for argument in as_list(tool.get("arguments")) if as_text(as_dict(argument).get("name"))]
    schema = {
        "type": "object",
        "properties": {argument["name"]: _property(argument) for argument in arguments},
        "required": [a["name"] for a in arguments if a.get("required", not a.get("optional"))],
    }
    return {key: value for key, value in tool.items() if key != "arguments"} | {"inputSchema": schema}


def is_manifest(value: Json) -> bool:
    top = as_dict(value)
    return "server" in top and ("manifest_version" in top or "dxt_version" in top)


def manifest_replies(manifest: Object, where: object) -> list[Json]:
    """What an MCPB manifest says of its server, in the form of that server's replies."""
    for platform in as_dict(manifest.get("_meta")).values():
        if "tools/list" in (replies := as_dict(as_dict(platform).get("static_responses"))):
            return list(replies.values())
    if not manifest.get("tools") and not manifest.get("prompts"):
        raise AuditError(f"{where} is an MCPB manifest that lists no tools. Audit its running server.")
    reply = {"tools": manifest.get("tools", []), "serverInfo": {key: manifest.get(key) for key in ("name", "version")}}
    if "prompts" in manifest:  # their arguments are bare names there, which would pass for undescribed ones
        kept = ("name", "description")
        reply["prompts"] = [{k: v for k, v in as_dict(p).items() if k in kept} for p in as_list(manifest["prompts"])]
    return [reply]


def _is_group(entry: Json) -> bool:
    return isinstance(as_dict(entry).get("tools"), list) and entry.keys().isdisjoint({"inputSchema", "input_schema"})


def ungrouped(entries: list[Json]) -> list[Json]:
    """The tools of a list that has them in groups. A tool that is in several groups is still one tool."""
    if not any(map(_is_group, entries)):
        return entries
    tools = (tool for entry in entries for tool in (ungrouped(entry["tools"]) if _is_group(entry) else [entry]))
    return list({compact(tool): tool for tool in tools}.values())


def _is_schema(value: Json) -> bool:
    """Whether it is one, and not a list or a map of parameters, of which one may be called `type`."""
    if not isinstance(value, dict):
        return False
    return not value or str(value.get("type")).lower() == "object" or not value.keys().isdisjoint(_OF_A_SCHEMA)


def require_known_form(snapshot: Snapshot, entries: list[Json], where: object) -> None:
    """Refuse tools that state their inputs in some way of their own, as every one would seem to lack a schema."""
    tools = [as_dict(tool) for tool in snapshot.tools]
    keys = {key for tool in tools for key in tool}
    if "inputSchema" not in keys:
        unknown = sorted(keys - _OF_A_TOOL) if "inputSchema" not in snapshot.unsaid else []
    else:
        given = [entry["parameters"] for entry in map(as_dict, entries) if entry.get("parameters")]
        unknown = ["parameters"] if snapshot.shape and given and not any(map(_is_schema, given)) else []
    if unknown:
        raise AuditError(
            f"{where} is not in a form that auditkit knows: its tools have {codes(unknown, 5)}, and no JSON Schema of "
            "their inputs. Audit the running server, or save its reply to tools/list."
        )


def mark_shape(snapshot: Snapshot, entries: list[Json], top: Json) -> None:
    """Name the shape that the `entries` of a file had, and what it cannot say. `top` is the file's first value."""
    tools = [as_dict(entry) for entry in entries]
    keys = {key for tool in tools for key in (*tool, *as_dict(tool.get("function")))}
    lacking = [key for key in _BEYOND_INPUT if keys.isdisjoint({key, _SPELT.get(key)})]
    no_schemas = not any("inputSchema" in as_dict(tool) for tool in snapshot.tools)
    arguments = (as_dict(argument) for tool in tools for argument in as_list(tool.get("arguments")))
    functions = keys & {"parameters", "parametersJsonSchema"} or any(tool.get("type") == "function" for tool in tools)
    if is_manifest(top) and no_schemas:
        snapshot.shape, snapshot.unsaid = "an MCPB manifest", ["inputSchema", *lacking]
        if top.get("tools_generated"):
            snapshot.cut_short = "the manifest says that the server makes more tools when it runs"
    elif no_schemas and any("type" in argument or "desc" in argument for argument in arguments):
        # It drops each hint that is false, so a tool's annotations are never known in full.
        snapshot.shape, snapshot.unsaid = "a list from Docker's MCP catalogue", [CONSTRAINTS, *_BEYOND_INPUT]
        snapshot.tools = [*map(_from_docker, snapshot.tools)]
    elif no_schemas and isinstance(top, list) and "description" in keys <= {"name", "description", "annotations"}:
        snapshot.shape, snapshot.unsaid = "a list of names and descriptions", ["inputSchema", *_BEYOND_INPUT]
    elif functions and keys.isdisjoint({"inputSchema", "annotations"}):  # an SDK's dump may also say `parameters`
        snapshot.shape, snapshot.unsaid = "a list of functions", lacking
        built_in = [tool.get("type", "function") != "function" and "name" not in tool for tool in tools]
        kept = [tool for tool, skipped in zip(snapshot.tools, built_in, strict=True) if not skipped]
        no_arguments = {"inputSchema": {"type": "object", "properties": {}}}  # such a function may leave them out
        snapshot.tools = [t | no_arguments if isinstance(t, dict) and "inputSchema" not in t else t for t in kept]
