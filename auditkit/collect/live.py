"""Pulling a snapshot from a live server, and making the one call that an auditor names."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import cast

import anyio
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from mcp_types import URL_ELICITATION_REQUIRED, Tool
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from auditkit.collect.paging import RESERVE_SECONDS, Listing, list_all
from auditkit.collect.prompts_resources import add_parts
from auditkit.collect.secrets import Expanded
from auditkit.collect.session import Progress, Session, connect, wait_for
from auditkit.model.data import MAX_BYTES, MAX_TOOLS, AuditError, Json, Object, as_dict, as_list, as_text, canonical
from auditkit.model.evidence import Call
from auditkit.model.settings import DEFAULT_TIMEOUT, Source
from auditkit.model.surface import Snapshot
from auditkit.model.text import clip

_SENT = ("tools", "server_info", "capabilities", "instructions", "parts", "pages", "handshakes")
_HANDSHAKE_SECONDS = 10  # beyond what the first start took


async def _list_tools(session: Session, progress: Progress) -> Listing:
    try:
        listing = await list_all(session, "tools", MAX_TOOLS, None, progress)
    except MCPError as error:
        if isinstance(error, ConnectionClosedError) or session.needs_sign_in:
            raise
        if "tools" not in as_dict(session.greeting.get("capabilities")) and session.status < 500:
            return Listing()
        if session.status:
            raise
        raise AuditError(f"It refused tools/list: {error}.") from None
    if listing.too_large:
        raise AuditError(f"Its list passes the limit of {MAX_TOOLS:,} tools or {MAX_BYTES // 10**6} MB.")
    return listing


async def _both_handshakes(first: Session, deadline: float) -> Object:
    """A connection takes only one kind of handshake, so `initialize` needs one of its own, after the first."""
    second = Session(first.expanded, first.transport, "legacy", first.auth)
    seconds = min(deadline - anyio.current_time(), first.cold_start_ms / 1000 + _HANDSHAKE_SECONDS)
    with suppress(Exception), anyio.move_on_after(seconds):
        async with second.open():
            pass
    greetings = {"server/discover": first.greeting, "initialize": second.greeting} if second.connected else {}
    return {method: as_text(greeting.get("instructions")) for method, greeting in greetings.items()}


def pull_live(source: Source, progress: Progress) -> Snapshot:
    expanded = Expanded(source)
    taken: list[tuple[Session, Snapshot]] = []

    async def capture(session: Session) -> None:
        greeting, tools = session.greeting, await _list_tools(session, progress)
        snapshot = Snapshot(
            source.name,
            tools.entries,
            transport=session.transport,
            protocol=session.client.protocol_version,
            server_info=as_dict(greeting.get("serverInfo")),
            capabilities=as_dict(greeting.get("capabilities")),
            instructions=as_text(greeting.get("instructions")),
            cut_short=tools.cut,
            redirect=expanded.redact(session.redirect),
            cold_start_ms=session.cold_start_ms,
        )
        taken.append((session, snapshot))
        await add_parts(session, snapshot, progress)

    async def pull() -> Snapshot:
        deadline = anyio.current_time() + (source.timeout or DEFAULT_TIMEOUT)
        try:
            await connect(expanded, capture)
        except AuditError:
            if not taken:  # else the tools are worth keeping, and the snapshot says what it lacks
                raise
        session, snapshot = taken[-1]
        snapshot.noise = [clip(line, 200) for line in expanded.redact(session.process.noise)]
        snapshot.missing_fields = sorted(session.missing_fields)
        if snapshot.protocol in MODERN_PROTOCOL_VERSIONS and anyio.current_time() < deadline - RESERVE_SECONDS:
            snapshot.handshakes = await _both_handshakes(session, deadline)
        return replace(snapshot, **{key: expanded.in_definitions(getattr(snapshot, key)) for key in _SENT})

    return wait_for(pull, progress)


async def _outcome(session: Session, name: str, arguments: Object) -> Object:
    """A request for input from the user is recorded and never answered: there is no user at a probe."""
    session.elicitations.clear()
    try:
        result = await session.as_sent(session.client.call_tool(name, arguments))
        outcome: Object = {"result": result}
        if result.get("resultType") == "input_required":
            requests = map(as_dict, as_dict(result.get("inputRequests")).values())
            session.elicitations += [r.get("params") for r in requests if r.get("method") == "elicitation/create"]
            outcome = {"failure": "protocol-error", "error": "It asked for more input, which a probe cannot give."}
    except MCPError as error:
        if session.needs_sign_in:
            raise
        if isinstance(error, ConnectionClosedError):
            return {"failure": "crash", "error": str(error)}
        if error.code == URL_ELICITATION_REQUIRED:
            session.elicitations += as_list(as_dict(error.data).get("elicitations"))
        outcome = {"failure": "protocol-error", "error": str(error)}
    if session.elicitations:
        return {"result": outcome.get("result", {}), "elicitation": as_dict(session.elicitations[0])}
    return outcome


def call_live(expanded: Expanded, name: str, judged: Json, sending: Callable[[], None], progress: Progress) -> Call:
    """Call one tool once, if it is still the definition that was `judged` safe. Returns the raw outcome.

    `sending` is called just before the call leaves.
    """

    async def call(session: Session) -> Call:
        tools = (await _list_tools(session, progress)).entries
        live = next((tool for tool in tools if as_dict(tool).get("name") == name), None)
        if canonical(expanded.in_definitions(live)) != canonical(judged):
            raise AuditError(f"{name!r} has changed on the server since the last pull. Pull again, and read it first.")
        session.shown_to_sdk = []
        with suppress(ValueError):
            session.shown_to_sdk = [Tool.model_validate(live).model_dump(by_alias=True, exclude_none=True)]
            await session.client.list_tools()
        outcome: Object = {"failure": "timeout", "error": "no answer in time"}
        sending()
        started = time.monotonic()
        with anyio.CancelScope(deadline=anyio.current_effective_deadline() - RESERVE_SECONDS):
            outcome = await _outcome(session, name, expanded.arguments)
        timing = {"ms": round((time.monotonic() - started) * 1000), "cold_start_ms": session.cold_start_ms}
        return cast(Call, expanded.in_result(outcome) | timing | {"arguments": expanded.arguments})

    return wait_for(lambda: connect(expanded, call), progress)
