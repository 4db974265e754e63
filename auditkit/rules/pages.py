"""The pages that a client shows for a tool's result (MCP Apps, and OpenAI's older keys)."""

from auditkit.model.surface import page_addresses
from auditkit.model.text import code, codes, quote
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.pages import OPENAI_PAGE_TYPE, PAGE_TYPE, Page, host_of, pages
from auditkit.reading.secrets import named
from auditkit.rules.base import Case, Fault, Faults, rule

_LARGEST = 2**20


def _at(case: Case, page: Page, subject: str, evidence: str = "", **more: str) -> Fault:
    return case.fault(page.pointer, evidence, subject=f"{page.address} {subject}", page=code(page.address), **more)


NOT_SHOWN = Case(
    one="{tool} names the page {page}, which {said}.",
    many="{tools} name the page {page}, which {said}.",
    harm="The user gets an error or an empty frame in place of the result.",
    fix="{mend}",
)


def _why_not_shown(surface: SurfaceIndex, address: str, by_openai_key: bool) -> tuple[str, str]:
    if not address.startswith("ui://") and not by_openai_key:
        return "has an address that does not start with `ui://`", "Serve the page at a `ui://` address."
    if address not in surface.snapshot.pages:
        return "", ""  # it need not be among the resources, so only a read can tell
    page = Page(surface.snapshot, address)
    if not page.html:
        said = f"cannot be read ({quote(page.error)})" if page.error else "comes back empty"
        return said, "Serve the page through `resources/read`, or take its address off the tool."
    allowed = (PAGE_TYPE, OPENAI_PAGE_TYPE) if by_openai_key else (PAGE_TYPE,)
    if page.type.lower().replace(" ", "") not in allowed:
        said = f"has the type {code(page.type)}" if page.type else "has no type"
        return said, f"Send the page with the type {code(PAGE_TYPE)}."
    return ("", "") if page.markup.is_html else ("holds no HTML", "Send an HTML5 document.")


@rule("P1", theme="load", kind="protocol")
def page_not_shown(surface: SurfaceIndex) -> Faults:
    """Tools whose app page a client cannot show.

    The user gets a load error or an empty frame in place of the result.

    Need: Serve each page that a tool names at a `ui://` address, as HTML of the type `text/html;profile=mcp-app`.
    Done: Each page that a tool names can be read, and has that type.
    Source: github.com/github/github-mcp-server/pull/2570
    Bad: {"_meta": {"ui": {"resourceUri": "ui://shelf"}}, "pages": {"ui://shelf": {"error": "Resource not found"}}}
    Good: {"page": "<!DOCTYPE html><p>Shelf A3</p>"}
    """
    for tool in surface.by_name.values():
        first_places = {address: pointer for pointer, address in reversed(page_addresses(tool.raw).items())}
        for address, pointer in first_places.items():
            said, fix = _why_not_shown(surface, address, "openai" in pointer)
            if said:
                yield NOT_SHOWN.fault(
                    pointer, f"{address} {said}", tool=tool.name, page=code(address), said=said, mend=fix
                )


BLOCKED = Case(
    one="The page {page} uses {origins}, which its {key} does not list.",
    harm="A client blocks each such load.",
    fix="Add {origins} to {key} under `_meta.ui.csp` of the page's content, not of the tool.",
)


@rule("P1", theme="load", kind="contradiction")
def page_load_blocked(surface: SurfaceIndex) -> Faults:
    """Pages that load from an origin which their own policy does not list.

    A client must block each such load, so a script, a style, a picture or the data never arrives.

    Need: List each outside origin under `_meta.ui.csp` of the page's content, or put the file into the page.
    Done: Each page's policy allows all that the page loads.
    Source: github.com/modelcontextprotocol/ext-apps, specification/2026-01-26/apps.mdx
    Bad: {"page": "<script src='https://cdn.example.org/map.js'></script>"}
    Good: {"page": "<script src='https://cdn.example.org/map.js'></script>",
        "ui": {"csp": {"resourceDomains": ["https://cdn.example.org"]}}}
    """
    for page in pages(surface.snapshot):
        blocked = set(page.blocked())
        for key in sorted({key for key, *_ in blocked}):
            plain = sorted(origin for its_key, origin, is_plain in blocked if its_key == key and is_plain)
            origins = plain or sorted(origin for its_key, origin, _ in blocked if its_key == key)
            confidence = "high" if plain else "low"
            yield _at(
                BLOCKED, page, key, ", ".join(origins), confidence=confidence, origins=codes(origins), key=code(key)
            )


_EXACT = "Replace {asked} with the exact origins."
TOO_MUCH = {
    "anywhere": Case(
        "The page {page} allows {asked}, so it can send a tool's data to any site.", fix=_EXACT, severity="P1"
    ),
    "wildcard": Case(
        "The page {page} allows {asked}, so it can reach each host under that name.", fix=_EXACT, severity="P3"
    ),
    "unused": Case("The page {page} allows {asked}, which it never names.", fix="Drop {asked}.", severity="P3"),
    "permission": Case("The page {page} asks for {asked}, which its script never uses.", fix="Drop {asked}."),
}


@rule("P2", theme="trust", kind="exposure", confidence="medium")
def page_asks_too_much(surface: SurfaceIndex) -> Faults:
    """Pages that ask for more origins or permissions than they need.

    A page holds the tool's data. Any script that gets into it can use all that the page was granted.

    Need: Name each origin in full, and drop the origins and permissions that the page does not use.
    Done: Each page asks only for the origins and permissions that it uses.
    Bad: {"page": "<p>A3</p>", "ui": {"csp": {"connectDomains": ["*"]}, "permissions": {"camera": {}}}}
    Good: {"page": "<img src='https://example.org/a3.png'>", "ui": {"csp": {"resourceDomains": ["https://example.org"]}}}
    """
    for page in pages(surface.snapshot):
        allowed, unused = {origin for origins in page.policy.values() for origin in origins}, page.unused_origins()
        anywhere = sorted(origin for origin in allowed if host_of(origin) == "*")
        wildcards = sorted(origin for origin in allowed.difference(anywhere, unused) if "*" in host_of(origin))
        asked = {"anywhere": anywhere, "wildcard": wildcards, "unused": unused, "permission": page.unused_permissions()}
        for subject, items in asked.items():
            if items:
                yield _at(TOO_MUCH[subject], page, subject, ", ".join(items), asked=codes(items))


SECRET = Case("The page {page} holds {names}, a secret that each user of the server can read.")


@rule("P1", theme="trust", kind="exposure")
def secret_in_page(surface: SurfaceIndex) -> Faults:
    """Pages that hold a secret.

    Each client that connects can read the page, and may store it.

    Need: Replace the secret, and keep the new one on the server behind a tool that the page calls.
    Done: No page holds a password, key or token.
    Bad: {"page": "<script>const apiKey = 'a1b2c3d4e5f6a7b8'</script>"}
    Good: {"page": "<script>const apiKey = form.key.value</script>"}
    """
    for page in pages(surface.snapshot):
        if names := named(page.secrets()):
            yield _at(SECRET, page, "secret", names, names=names)


ANY_SENDER = Case(
    one="The page {page} checks neither the origin nor the source of a message.",
    harm="Another window can pose as the client.",
    fix="Ignore a message unless its `source` is `window.parent`.",
)


@rule("P2", theme="trust", kind="exposure", confidence="medium")
def unsafe_page_script(surface: SurfaceIndex) -> Faults:
    """Pages that trust any message.

    Another window can then pose as the client, and steer a page that may call the server's tools.

    Need: Take a message only if its `source` is `window.parent`.
    Done: Each page checks who sent a message.
    Bad: {"page": "<script>addEventListener('message', e => { shelf.textContent = e.data.shelf })</script>"}
    Good: {"page": "<script>onmessage = e => { if (e.source === parent) shelf.textContent = e.data.shelf }</script>"}
    """
    for page in pages(surface.snapshot):
        if guilty := [script for script in page.markup.scripts if script.trusts_any_sender]:
            yield _at(
                ANY_SENDER, page, "listener", confidence="low" if all(script.is_bundle for script in guilty) else ""
            )


LARGE = Case("The page {page} has {size} MiB, which a client must read before it shows a result.")


@rule("P3", theme="cost", kind="bloat")
def large_page(surface: SurfaceIndex) -> Faults:
    """Pages of over 1 MiB.

    A client reads the whole page before it shows anything, and Python's SDK refuses an SSE event of that size.

    Need: Load large libraries and pictures from an origin that the page's policy lists.
    Done: No page is over 1 MiB.
    Bad: {"page": "<p>HUGE</p>", "times": 20}
    Good: {"page": "<p>HUGE</p>"}
    """
    for page in pages(surface.snapshot):
        if page.size > _LARGEST:
            yield _at(LARGE, page, "size", "over 1 MiB", size=f"{page.size / _LARGEST:.1f}")
