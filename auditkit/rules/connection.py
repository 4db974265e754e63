"""Faults of the server as a whole, seen while connecting."""

from auditkit.model.text import code, codes, quote
from auditkit.reading.index import SurfaceIndex
from auditkit.rules.base import Case, Faults, rule

LISTING_FAILS = Case(
    "The server declares {name}, but listing them fails with {error}.", fix="Serve {method}, or drop the capability."
)
NONE_SERVED = Case("The server declares {name} and has none.", fix="Drop the capability for {name}.", severity="P3")
UNDECLARED = Case(
    "The server has tools but does not declare the `tools` capability.", fix="Declare `tools`.", severity="P1"
)
NO_TOOLS = Case("The list holds no tools.", fix="Check the server's flags and credentials.")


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
            yield LISTING_FAILS.fault(
                "", found, subject=kind, name=code(kind), error=quote(found), method=code(f"{kind}/list")
            )
        elif not found and not (kind == "resources" and (snapshot.pages or "pages" in snapshot.not_pulled)):
            yield NONE_SERVED.fault("", "0", subject=kind, name=code(kind))
    if snapshot.transport != "file" and surface.tools and "tools" not in snapshot.capabilities:
        yield UNDECLARED.fault(subject="tools")
    if not surface.tools and ("tools" in snapshot.capabilities or not any(snapshot.parts.values())):
        yield NO_TOOLS.fault(subject="none", severity="P3" if any(snapshot.parts.values()) else "P1")


NOISE = Case(
    one="The server writes text that is not JSON-RPC to stdout, such as {said}.",
    harm="Some clients drop the connection over it.",
    fix="Send logs and banners to stderr.",
)
PAGING = Case("The tool list may be incomplete: {reason}.", fix="Give each page a new cursor, and none on the last.")
REDIRECT = Case("The address answers with a redirect ({to}).", fix="Serve at the published address.", severity="P3")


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
        yield NOISE.fault("", "text on stdout", subject="noise", said=quote(snapshot.noise[0]))
    if snapshot.cut_short and snapshot.transport != "file":  # one saved page is no fault of the server
        yield PAGING.fault("", snapshot.cut_short, subject="paging", reason=snapshot.cut_short)
    if snapshot.redirect:
        yield REDIRECT.fault("", snapshot.redirect, subject="redirect", to=code(snapshot.redirect))


INCOMPLETE = Case(
    one="A list comes without {missing}, which revision {revision} requires.",
    harm="A client built on the official SDK gets an error in place of the list.",
    fix="Send {missing} in each list result.",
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
        yield INCOMPLETE.fault("", missing, missing=missing, revision=surface.revision)


OLD = Case("The server speaks only revision {revision}.", fix="Upgrade its SDK.")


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
        yield OLD.fault("", surface.revision, revision=surface.revision)
