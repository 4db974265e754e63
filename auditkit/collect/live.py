"""What we ask of a live server: its tool list, and the one call that an auditor names."""

import time
from contextlib import suppress
from typing import cast

import anyio
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from mcp_types import Tool

from auditkit.collect.secrets import Expanded
from auditkit.collect.session import CANCEL as CANCEL
from auditkit.collect.session import Progress, Session, converse
from auditkit.model.data import (
    MAX_BYTES,
    MAX_DEPTH,
    MAX_TOOLS,
    AuditError,
    Json,
    Object,
    as_dict,
    as_list,
    as_text,
    canonical,
    compact,
    too_deep,
)
from auditkit.model.evidence import Call
from auditkit.model.settings import Source
from auditkit.model.surface import Snapshot
from auditkit.model.text import clip

MAX_PAGES = 2_000
_SIDE_LIST_SECONDS = 5
_RESERVE_SECONDS = 0.5


async def _list_tools(session: Session, progress: Progress) -> tuple[list[Json], str]:
    """Every page, and the reason if the list was cut short."""
    tools: list[Json] = []
    cursors: list[str | None] = [None]
    size = 0
    with anyio.CancelScope(deadline=anyio.current_effective_deadline() - _RESERVE_SECONDS):
        while len(cursors) <= MAX_PAGES:
            try:
                await session.client.list_tools(cursor=cursors[-1])
            except MCPError as error:
                if len(cursors) > 1:
                    return tools, f"page {len(cursors)} failed: {clip(str(error), 200)}"
                if isinstance(error, ConnectionClosedError) or session.refusal is not None:
                    raise
                raise AuditError(f"It refused tools/list: {error}.") from None
            page = session.raw["tools/list"]
            if not isinstance(page.get("tools"), list):
                raise AuditError("Its reply to tools/list has no array of tools.")
            if too_deep(page):
                raise AuditError(f"Its tool list is nested deeper than the limit of {MAX_DEPTH} levels.")
            cursor = page.get("nextCursor")
            repeats = cursor is not None and str(cursor) in cursors
            seen = set(map(compact, tools)) if repeats else set()
            tools += [tool for tool in page["tools"] if not seen or compact(tool) not in seen]
            size += len(compact(page))
            if len(tools) > MAX_TOOLS or size > MAX_BYTES:
                raise AuditError(f"Its list passes the limit of {MAX_TOOLS:,} tools or {MAX_BYTES // 10**6} MB.")
            if cursor is None or repeats:
                return tools, "the server repeated a cursor" if repeats else ""
            cursors.append(str(cursor))
            progress(f"{len(tools)} tools so far")
        return tools, f"the server was still paging after {MAX_PAGES:,} pages"
    if len(cursors) == 1:
        raise TimeoutError
    return tools, "the time ran out while the server was still paging"


async def _count(session: Session, kind: str) -> int | str:
    """How many prompts or resources there are on the first page, or why that is not known."""
    with anyio.CancelScope(
        deadline=min(anyio.current_time() + _SIDE_LIST_SECONDS, anyio.current_effective_deadline() - 0.2)
    ):
        try:
            await (session.client.list_prompts() if kind == "prompts" else session.client.list_resources())
        except MCPError as error:
            return clip(str(error), 200) or "an error"
        found = len(as_list(session.raw[f"{kind}/list"].get(kind)))
        if kind == "resources" and not found:
            with suppress(MCPError):
                await session.client.list_resource_templates()
                return len(as_list(session.raw["resources/templates/list"].get("resourceTemplates")))
        return found
    return "no answer"


def pull_live(source: Source, progress: Progress) -> Snapshot:
    expanded = Expanded(source)

    async def capture(session: Session) -> Snapshot:
        greeting = session.greeting
        capabilities = as_dict(greeting.get("capabilities"))
        tools, cut_short = await _list_tools(session, progress)
        declared = [kind for kind in ("prompts", "resources") if kind in capabilities and not cut_short]
        return Snapshot(
            source.name,
            expanded.redact(tools, definitions=True),
            transport=session.transport,
            protocol=session.client.protocol_version,
            server_info=expanded.redact(as_dict(greeting.get("serverInfo")), definitions=True),
            capabilities=expanded.redact(capabilities, definitions=True),
            instructions=expanded.redact(as_text(greeting.get("instructions")), definitions=True),
            listings=expanded.redact({kind: await _count(session, kind) for kind in declared}),
            noise=[clip(line, 200) for line in expanded.redact(session.process.noise)],
            cut_short=expanded.redact(cut_short),
            redirect=expanded.redact(session.redirect),
            cold_start_ms=session.cold_start_ms,
        )

    return converse(expanded, capture, progress)


def call_live(source: Source, name: str, arguments: Object, judged: Json, progress: Progress) -> Call:
    """Call one tool once, if it is still the definition that was `judged` safe. Returns the raw outcome."""
    expanded = Expanded(source)

    async def call(session: Session) -> Call:
        tools, _ = await _list_tools(session, progress)
        live = next((tool for tool in tools if as_dict(tool).get("name") == name), None)
        if canonical(expanded.redact(live, definitions=True)) != canonical(judged):
            raise AuditError(f"{name!r} has changed on the server since the last pull. Pull again, and read it first.")
        if "x-mcp-header" in compact(live):
            with suppress(ValueError):
                session.shown_to_sdk = [Tool.model_validate(live).model_dump(by_alias=True, exclude_none=True)]
                await session.client.list_tools()
        outcome: Object = {"failure": "timeout", "error": "no answer in time"}
        started = time.monotonic()
        with anyio.CancelScope(deadline=anyio.current_effective_deadline() - _RESERVE_SECONDS):
            try:
                await session.client.call_tool(name, arguments)
                outcome = {"result": session.raw["tools/call"]}
            except MCPError as error:
                if session.needs_sign_in:
                    raise
                outcome = {
                    "failure": "crash" if isinstance(error, ConnectionClosedError) else "protocol-error",
                    "error": str(error),
                }
        if too_deep(outcome):
            raise AuditError(f"The result is nested deeper than the limit of {MAX_DEPTH} levels.")
        timing = {"ms": round((time.monotonic() - started) * 1000), "cold_start_ms": session.cold_start_ms}
        return cast(Call, expanded.redact(outcome | timing | {"arguments": arguments}))

    return converse(expanded, call, progress)
