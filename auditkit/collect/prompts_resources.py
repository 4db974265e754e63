"""Pulling what a live server has beside its tools: prompts, resources, templates and app pages."""

import base64
from contextlib import suppress

from mcp.shared.exceptions import MCPError
from mcp_types import METHOD_NOT_FOUND

from auditkit.collect.paging import Listing, list_all
from auditkit.collect.session import Progress, Session
from auditkit.model.data import MAX_BYTES, AuditError, as_dict, as_list, as_text, compact
from auditkit.model.surface import Snapshot, page_addresses

MAX_ENTRIES = 5_000
MAX_APP_PAGES = 200
_PATIENCE_SECONDS = 10
_UNFINISHED = "the time ran out or the connection ended"


async def _add_list(session: Session, snapshot: Snapshot, key: str, progress: Progress) -> str:
    """Gives why the list is incomplete, if it is."""
    try:
        listing = await list_all(session, key, MAX_ENTRIES, _PATIENCE_SECONDS, progress)
    except (MCPError, AuditError) as error:
        if key != "resourceTemplates":
            snapshot.listings[key] = session.error_text(error)
            return ""
        if not (isinstance(error, MCPError) and error.code == METHOD_NOT_FOUND):  # usual, where there are none
            return f"page 1 failed: {session.error_text(error)}"
        listing = Listing()
    snapshot.parts[key] = listing.entries
    if key != "resourceTemplates" and (listing.entries or not listing.cut):
        snapshot.listings[key] = len(listing.entries or snapshot.parts.get("resourceTemplates", ()))
    return listing.cut


async def _add_pages(session: Session, snapshot: Snapshot, addresses: list[str], progress: Progress) -> str:
    """Gives why some are missing, if any are."""
    size = 0
    for number, address in enumerate(addresses, 1):
        if session.closed:
            return _UNFINISHED
        progress(f"app page {number} of {len(addresses)}")
        try:
            page = await session.as_sent(session.client.read_resource(address), _PATIENCE_SECONDS)
        except (MCPError, AuditError) as error:
            page = {"error": session.error_text(error)}
        size += len(compact(page))
        if number > MAX_APP_PAGES or size > MAX_BYTES:
            return f"they pass auditkit's limit of {MAX_APP_PAGES} pages or {MAX_BYTES // 10**6} MB"
        for content in map(as_dict, as_list(page.get("contents"))):
            with suppress(ValueError):  # a page may come in base64, where no secret would be found
                text = base64.b64decode(as_text(content.get("blob"))).decode(errors="surrogateescape")
                if (cleaned := session.expanded.in_definitions(text)) != text:
                    content["blob"] = base64.b64encode(cleaned.encode(errors="surrogateescape")).decode()
        snapshot.pages[address] = page
    return ""


async def add_parts(session: Session, snapshot: Snapshot, progress: Progress) -> None:
    """Fill the snapshot in place, so that it is true at whatever point the connection or the time ends."""
    addresses = list(dict.fromkeys(address for tool in snapshot.tools for address in page_addresses(tool).values()))
    prompts, resources = (kind in snapshot.capabilities for kind in ("prompts", "resources"))
    # The resources are last, as they can be so many that they take all the time.
    wanted = {"prompts": prompts, "pages": addresses, "resourceTemplates": resources, "resources": resources}
    snapshot.parts_cut = {key: _UNFINISHED for key in wanted if wanted[key]}
    for key in list(snapshot.parts_cut):
        if session.closed:
            return
        if key == "pages":
            snapshot.parts_cut[key] = await _add_pages(session, snapshot, addresses, progress)
        else:
            snapshot.parts_cut[key] = await _add_list(session, snapshot, key, progress)
        if not snapshot.parts_cut[key]:
            del snapshot.parts_cut[key]
