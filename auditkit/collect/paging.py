"""Fetching all pages of a server's list of tools, prompts, resources or templates, and noting why it ends early."""

from dataclasses import dataclass, field

import anyio
from mcp import Client
from mcp.shared.exceptions import MCPError
from mcp_types import INVALID_PARAMS
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from auditkit.collect.session import ENVELOPE, Progress, Session
from auditkit.model.data import MAX_BYTES, AuditError, Json, compact

_LISTS = {
    "tools": Client.list_tools,
    "prompts": Client.list_prompts,
    "resources": Client.list_resources,
    "resourceTemplates": Client.list_resource_templates,
}
MAX_PAGES = 2_000
RESERVE_SECONDS = 0.5  # of the time limit, for keeping what has come so far


@dataclass
class Listing:
    entries: list[Json] = field(default_factory=list)
    cut: str = ""  # why it may be incomplete
    too_large: bool = False


async def list_all(session: Session, key: str, most: int, patience: float | None, progress: Progress) -> Listing:
    """Every page, each within `patience` seconds. If the first page fails this raises, as there is nothing to keep."""
    entries: list[Json] = []
    cursors: list[str | None] = [None]
    seen: set[str] = set()
    size = 0
    with anyio.CancelScope(deadline=anyio.current_effective_deadline() - RESERVE_SECONDS):
        while len(cursors) <= MAX_PAGES:
            try:
                page = await session.as_sent(_LISTS[key](session.client, cursor=cursors[-1]), patience)
                if not isinstance(page.get(key), list):
                    raise AuditError(f"Its reply has no array of {key}.")
            except (MCPError, AuditError) as error:
                if len(cursors) == 1:
                    raise
                ended = cursors[-1] == "" and isinstance(error, MCPError) and error.code == INVALID_PARAMS
                return Listing(entries, "" if ended else f"page {len(cursors)} failed: {session.error_text(error)}")
            if session.client.protocol_version in MODERN_PROTOCOL_VERSIONS:
                session.missing_fields |= {key for key in ENVELOPE if page.get(key) is None}
            cursor = None if page.get("nextCursor") is None else str(page["nextCursor"])
            repeats, texts = cursor is not None and cursor in cursors, [*map(compact, page[key])]
            # An empty cursor is a real one by the spec, but some servers mean the end by it, and then start again.
            doubtful = repeats or cursors[-1] == ""
            new = [entry for entry, text in zip(page[key], texts, strict=True) if not doubtful or text not in seen]
            entries += new
            seen.update(texts)
            size += sum(map(len, texts))
            if len(entries) > most or size > MAX_BYTES:
                limit = f"{most:,} entries" if len(entries) > most else f"{MAX_BYTES // 10**6} MB"
                return Listing(entries[:most], f"it passes auditkit's limit of {limit}", too_large=True)
            if cursor is None or (cursors[-1] == "" and repeats and not new):
                return Listing(entries)
            if repeats and cursor:
                return Listing(entries, "the server repeated a cursor")
            cursors.append(cursor)
            progress(f"{len(entries)} {key.replace('resourceTemplates', 'templates')} so far")
        return Listing(entries, f"the server was still paging after {MAX_PAGES:,} pages")
    if len(cursors) == 1:
        raise TimeoutError
    return Listing(entries, "the time ran out while the server was still paging")
