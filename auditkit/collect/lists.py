"""Reading a saved tool list into a snapshot, from each of the forms in which people have one."""

import re
from pathlib import Path

from auditkit.collect.files import parse_documents, read_text
from auditkit.collect.other_formats import is_manifest, manifest_replies, mark_shape, require_known_form, ungrouped
from auditkit.model.data import MAX_TOOLS, AuditError, Json, Object, as_dict, as_list, as_text
from auditkit.model.settings import REVISIONS
from auditkit.model.surface import PARTS, SNAPSHOT_FORMAT, Snapshot
from auditkit.model.text import counted

SPELLINGS = {
    "input_schema": "inputSchema", "parameters": "inputSchema", "parametersJsonSchema": "inputSchema",
    "output_schema": "outputSchema", "meta": "_meta", "read_only_hint": "readOnlyHint",
    "destructive_hint": "destructiveHint", "idempotent_hint": "idempotentHint", "open_world_hint": "openWorldHint",
    "task_support": "taskSupport", "mime_type": "mimeType", "next_cursor": "nextCursor",
    "server_info": "serverInfo", "protocol_version": "protocolVersion",
    "resource_templates": "resourceTemplates", "uri_template": "uriTemplate",
    "supported_versions": "supportedVersions",
}  # fmt: skip
_RESULT_TYPE_SINCE = "2026-07-28"
_ENDS_EARLY = "the saved list ends on a page with a next cursor"
_HTTP_HEAD = re.compile(r"\A(?:\s*HTTP/[\d.]+ \d{3}[^\n]*\n(?:[^\n]+\n)*\n)+")
_EVENT_STREAM = re.compile(r"\s*(?:event|data|id|retry)?:")


def without_http(text: str) -> str:
    """The JSON in a reply or a stream of events that curl saved. Each value stays on its line and column."""
    text = _HTTP_HEAD.sub(lambda head: "\n" * head[0].count("\n"), text)
    if not _EVENT_STREAM.match(text):
        return text
    lines = text.split("\n")
    return "\n".join(" " * 5 + line[5:] if re.match(r"data:(?! ?(/|http|\[DONE))", line) else "" for line in lines)


def documents(text: str, where: object) -> list[Json]:
    return parse_documents(without_http(text), where)


def _wire_form(holder: Object) -> Object:
    """An SDK's dump as the server sent it: camelCase, and no nulls for what is unset."""
    return {
        key if SPELLINGS.get(key) in holder else SPELLINGS.get(key, key): value
        for key, value in holder.items()
        if value is not None
    }


def _tool(entry: Json) -> Json:
    if not isinstance(entry, dict):
        return entry
    if entry.get("type") == "function":  # OpenAI, with or without the inner object
        entry = as_dict(entry.get("function")) or entry
        entry = {key: value for key, value in entry.items() if key not in ("type", "strict")}
        entry.setdefault("parameters", {"type": "object", "properties": {}})
    tool = _wire_form(entry)
    for key in ("annotations", "execution"):
        if isinstance(tool.get(key), dict):
            tool[key] = _wire_form(tool[key])
    if isinstance(tool.get("icons"), list):
        tool["icons"] = [_wire_form(icon) if isinstance(icon, dict) else icon for icon in tool["icons"]]
    return tool


def _is_tool(value: Object) -> bool:
    return "function" in value or ("name" in value and not {"inputSchema", "description"}.isdisjoint(value))


def read_list(values: list[Json], where: object) -> Snapshot:
    """One snapshot from all the values in a file: a list, its pages, or one tool a line."""
    if as_dict(values[0]).get("format") == SNAPSHOT_FORMAT:
        return Snapshot.from_json(values[0], where)
    snapshot, found, top = Snapshot(""), False, values[0]
    entries: list[Json] = []
    values = manifest_replies(top, where) if is_manifest(top) else values
    batched = [v for value in values for v in (value if "jsonrpc" in as_dict([*as_list(value), 0][0]) else [value])]
    for value in batched:
        if "jsonrpc" in as_dict(value) and "error" in value and len(batched) == 1:
            raise AuditError(f"{where} holds an error reply, not a tool list: {as_dict(value['error']).get('message')}")
        body = as_dict(value).get("result", value)
        page = {"tools": body} if isinstance(body, list) else _wire_form(as_dict(body))
        if isinstance(page.get("tools"), list):
            found = True
            entries += page["tools"]
            snapshot.cut_short = _ENDS_EARLY if page.get("nextCursor", "") != "" else ""
        elif _is_tool(page):
            found = True
            entries.append(body)
        for part in (part for part in PARTS if isinstance(page.get(part), list)):
            found = True
            kept = snapshot.parts.setdefault(part, [])
            kept += [_wire_form(entry) if isinstance(entry, dict) else entry for entry in page[part]]
            snapshot.parts_cut.pop(part, None)
            if page.get("nextCursor", "") != "" and "tools" not in page:
                snapshot.parts_cut[part] = _ENDS_EARLY
        named = [page.get("protocolVersion"), *as_list(page.get("supportedVersions"))]
        implied = _RESULT_TYPE_SINCE if "resultType" in page else ""
        snapshot.protocol = max((v for v in REVISIONS if v in named), default=snapshot.protocol or implied)
        info = page.get("serverInfo") or as_dict(page.get("_meta")).get("io.modelcontextprotocol/serverInfo")
        snapshot.server_info = as_dict(info) or snapshot.server_info
        snapshot.instructions = as_text(page.get("instructions")) or snapshot.instructions
    # What a server sent is judged as it is, in whatever form.
    as_sent = any("jsonrpc" in as_dict(value) for value in batched)
    if not as_sent and (tools := ungrouped(entries)) is not entries:
        entries = top = tools
    snapshot.tools = [*map(_tool, entries)]
    if not found or (snapshot.tools and not any(isinstance(tool, dict) for tool in snapshot.tools)):
        raise AuditError(f'{where} holds no tool list. Expected {{"tools": [...]}}, an array of tools, or a config.')
    if len(snapshot.tools) > MAX_TOOLS:
        raise AuditError(f"{where} has {len(snapshot.tools):,} tools, and the limit is {MAX_TOOLS:,}. Split it.")
    mark_shape(snapshot, entries, top)
    if not as_sent:
        require_known_form(snapshot, entries, where)
    return snapshot


def tool_files(folder: Path) -> list[Path]:
    """The files of a folder that may hold one tool each. An audit folder has none."""
    if (folder / "audit.toml").exists():
        return []
    snaps, others = ([path for path in folder.glob(f"[!.]*.{kind}") if path.is_file()] for kind in ("snap", "json"))
    return sorted(snaps or others)


def read_folder(folder: Path) -> Snapshot:
    """One list from a folder of one-tool files. Of several files for one tool, the one named after it is read."""
    files = {path: documents(read_text(path), path) for path in tool_files(folder)}
    advice = "Give an audit folder, a tool list, or a folder that holds only one-tool files."
    for path, values in files.items():
        if len(values) > 1 or not _is_tool(_wire_form(as_dict(values[0]))):
            raise AuditError(f"{folder} has no audit.toml, and its {path.name} is not one tool. {advice}")
    tools = {path.stem: _tool(values[0]) for path, values in files.items()}
    if not any("inputSchema" in tool for tool in tools.values()):
        raise AuditError(f"{folder} is no folder of tools. {advice}")
    named = {stem for stem, tool in tools.items() if tool.get("name") == stem}
    kept = [path for path in files if path.stem in named or as_text(tools[path.stem].get("name")) not in named]
    snapshot = read_list([{"tools": [files[path][0] for path in kept]}], folder)
    if left_out := len(files) - len(kept):
        snapshot.shape = f"{snapshot.shape or 'a folder'}, without {counted(left_out, 'variant')} of its tools"
    return snapshot
