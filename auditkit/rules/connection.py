"""Faults of the server as a whole, seen while connecting."""

from auditkit.model.text import code, codes, quote
from auditkit.reading.index import SurfaceIndex
from auditkit.rules.base import Fault, Faults, rule


@rule("P2", theme="load", kind="protocol")
def idle_capability(surface: SurfaceIndex) -> Faults:
    """Capabilities that do not match what the server serves.

    Clients ask for whatever is declared, and only for that.

    Need: Declare the capabilities that the server has, and no others.
    Done: Each declared capability answers with something, and `tools` is declared.
    Bad: {"capabilities": {"tools": {}, "prompts": {}}, "listings": {"prompts": "Method not found"}}
    Good: {"capabilities": {"tools": {}, "prompts": {}}, "listings": {"prompts": 2}}
    """
    snapshot = surface.snapshot
    for kind, found in snapshot.listings.items():
        if isinstance(found, str):
            yield Fault(
                f"The server declares {code(kind)}, but listing them fails: {quote(found)}.",
                f"Serve {code(kind + '/list')}, or drop the capability.",
                "",
                found,
                kind,
            )
        elif not found and not (kind == "resources" and (snapshot.pages or "pages" in snapshot.not_pulled)):
            yield Fault(
                f"The server declares {code(kind)} and has none.",
                f"Drop the capability for {code(kind)}.",
                "",
                "0",
                kind,
                "P3",
            )
    if snapshot.transport != "file" and surface.tools and "tools" not in snapshot.capabilities:
        yield Fault(
            "The server has tools but does not declare the `tools` capability.",
            "Declare `tools`.",
            subject="tools",
            severity="P1",
        )
    if not surface.tools and ("tools" in snapshot.capabilities or not any(snapshot.parts.values())):
        yield Fault(
            "The list holds no tools.",
            "Check the server's flags and credentials.",
            subject="none",
            severity="P3" if any(snapshot.parts.values()) else "P1",
        )


@rule("P1", theme="load", kind="protocol")
def rough_connection(surface: SurfaceIndex) -> Faults:
    """Noise on stdout, paging that does not end, and redirects.

    We read past these. Many clients do not: they drop the connection, loop, or lose tools.

    Need: Log to stderr only, leave `nextCursor` out of the last page, and publish the final address.
    Done: A plain client gets the whole list with nothing skipped or followed.
    Bad: {"noise": ["Server started"]}
    Good: {"noise": []}
    """
    snapshot = surface.snapshot
    if snapshot.noise:
        yield Fault(
            f"The server writes text that is not JSON-RPC to stdout, such as {quote(snapshot.noise[0])}.",
            "Send logs and banners to stderr.",
            "",
            "text on stdout",
            "noise",
        )
    if snapshot.cut_short and snapshot.transport != "file":  # one saved page is no fault of the server
        message = f"The tool list may be incomplete: {snapshot.cut_short}."
        yield Fault(message, "Give each page a new cursor, and none on the last.", "", snapshot.cut_short, "paging")
    if snapshot.redirect:
        yield Fault(
            f"The address answers with a redirect ({code(snapshot.redirect)}).",
            "Serve at the published address.",
            "",
            snapshot.redirect,
            "redirect",
            "P3",
        )


@rule("P0", theme="load", kind="protocol")
def incomplete_list_result(surface: SurfaceIndex) -> Faults:
    """List results without the fields that their revision requires.

    The official SDK validates each result, so its clients get an error in place of the list.

    Need: Send `resultType`, `ttlMs` and `cacheScope` in each list result, or do not claim revision 2026-07-28.
    Done: Each list result has these three fields.
    Bad: {"protocol": "2026-07-28", "missing_fields": ["ttlMs"]}
    Good: {"protocol": "2026-07-28"}
    """
    if missing := codes(sorted(surface.snapshot.missing_fields)):
        message = f"A list comes without {missing}, which revision {surface.revision} requires, so an SDK refuses it."
        yield Fault(message, f"Send {missing} in each list result.", "", missing)


@rule("P2", theme="load", kind="protocol")
def old_revision(surface: SurfaceIndex) -> Faults:
    """A protocol revision from before structured results.

    Output schemas and titles came with 2025-06-18, and annotations with 2025-03-26. Clients may ignore them before
    that.

    Need: Upgrade the server's SDK.
    Done: The server speaks revision 2025-06-18 or later.
    Bad: {"protocol": "2024-11-05"}
    Good: {"protocol": "2025-11-25"}
    """
    if surface.snapshot.protocol and surface.revision < "2025-06-18":
        yield Fault(f"The server speaks only revision {surface.revision}.", "Upgrade its SDK.", "", surface.revision)
