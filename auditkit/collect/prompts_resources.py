"""Pulling what a live server has beside its tools: prompts, resources, templates and app pages."""

import base64
from contextlib import suppress

import anyio
from mcp.shared.exceptions import MCPError
from mcp_types import METHOD_NOT_FOUND

from auditkit.collect.paging import RESERVE_SECONDS, list_all
from auditkit.collect.session import Progress, Session
from auditkit.model.data import MAX_BYTES, AuditError, Json, Object, as_dict, as_list, as_text, compact
from auditkit.model.surface import Snapshot, page_addresses

MAX_ENTRIES = 5_000
MAX_APP_PAGES = 200
_PATIENCE_SECONDS = 10
_UNFINISHED = "the time ran out or the connection ended"


async def _add_list(session: Session, snapshot: Snapshot, key: str, progress: Progress) -> None:
    try:
        listing = await list_all(session, key, MAX_ENTRIES, _PATIENCE_SECONDS, progress)
    except (MCPError, AuditError) as error:
        if key != "resourceTemplates":
            snapshot.listings[key] = session.error_text(error)
        elif isinstance(error, MCPError) and error.code == METHOD_NOT_FOUND:  # usual, where there are none
            snapshot.parts[key] = []
        else:
            snapshot.parts_cut[key] = f"page 1 failed: {session.error_text(error)}"
        return
    snapshot.parts[key] = session.expanded.redact(listing.entries, definitions=True)
    if listing.cut:
        snapshot.parts_cut[key] = listing.cut
    if key != "resourceTemplates" and (listing.entries or not listing.cut):
        snapshot.listings[key] = len(listing.entries)


def _without_secrets(session: Session, page: Object) -> Json:
    for content in map(as_dict, as_list(page.get("contents"))):
        with suppress(ValueError):  # a page may come in base64, where no secret would be found
            text = base64.b64decode(as_text(content.get("blob"))).decode(errors="surrogateescape")
            if (cleaned := session.expanded.redact(text, definitions=True)) != text:
                content["blob"] = base64.b64encode(cleaned.encode(errors="surrogateescape")).decode()
    return session.expanded.redact(page, definitions=True)


async def _add_pages(session: Session, snapshot: Snapshot, addresses: list[str], progress: Progress) -> None:
    size = 0
    for number, address in enumerate(addresses, 1):
        if session.closed:
            raise TimeoutError
        progress(f"app page {number} of {len(addresses)}")
        try:
            page = _without_secrets(session, await session.ask("resources/read", address, _PATIENCE_SECONDS))
        except (MCPError, AuditError) as error:
            page = {"error": session.error_text(error)}
        size += len(compact(page))
        if number > MAX_APP_PAGES or size > MAX_BYTES:
            snapshot.parts_cut["pages"] = (
                f"they pass auditkit's limit of {MAX_APP_PAGES} pages or {MAX_BYTES // 10**6} MB"
            )
            return
        snapshot.pages[session.expanded.redact(address, definitions=True)] = page


async def add_parts(session: Session, snapshot: Snapshot, tools: list[Json], progress: Progress) -> None:
    """Fill the snapshot in place, so that it is true at whatever point the connection or the time ends."""
    addresses = list(dict.fromkeys(address for tool in tools for address in page_addresses(tool).values()))
    prompts, resources = (kind in snapshot.capabilities for kind in ("prompts", "resources"))
    # The resources are last, as they can be so many that they take all the time.
    wanted = {"prompts": prompts, "pages": addresses, "resourceTemplates": resources, "resources": resources}
    left = [key for key in wanted if wanted[key]]
    try:
        with suppress(TimeoutError):
            while left and not session.closed:
                if left[0] == "pages":
                    with anyio.fail_after(anyio.current_effective_deadline() - RESERVE_SECONDS - anyio.current_time()):
                        await _add_pages(session, snapshot, addresses, progress)
                else:
                    await _add_list(session, snapshot, left[0], progress)
                del left[0]
    finally:
        snapshot.parts_cut |= dict.fromkeys(left, _UNFINISHED)
        if snapshot.listings.get("resources") == 0:
            snapshot.listings["resources"] = len(snapshot.parts.get("resourceTemplates", ()))
