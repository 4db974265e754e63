"""An app page, read as text. It is never rendered or run, and nothing that it refers to is fetched."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

from auditkit.model.data import as_dict, as_list, as_text, child
from auditkit.model.surface import Snapshot
from auditkit.reading.scripts import Script
from auditkit.reading.secrets import secrets_in_text

PAGE_TYPE, OPENAI_PAGE_TYPE = "text/html;profile=mcp-app", "text/html+skybridge"
# The lists of a policy, each with OpenAI's older key.
_POLICY = {
    "connectDomains": "connect_domains",
    "resourceDomains": "resource_domains",
    "frameDomains": "frame_domains",
    "baseUriDomains": "",
}
_LOADED_BY = {
    "resourceDomains": "script[src], img[src], video[src], audio[src], source[src], track[src], "
    "link[href]:is([rel~=stylesheet], [rel~=preload], [rel~=modulepreload])",
    "frameDomains": "iframe[src]",
    "baseUriDomains": "base[href]",
}
_PERMITS = {
    "camera": "getUserMedia",
    "microphone": "getUserMedia|SpeechRecognition",
    "geolocation": r"\.geolocation",
    "clipboardWrite": r"\.clipboard\b|execCommand",
}
_IN_STYLE = re.compile(r"""(?:url\(|@import(?= *["']))\s*["']?([^"')\s]{1,2000})""")
_OUTSIDE = re.compile(r"(?i)\s*(?:(https?|wss?):)?//([a-z\d.-]+)(:\d+)?(?=[/?#]|\s*$)")
_ALLOWED = re.compile(r"(?:([a-z]+):(?://|$))?([^/:]*)(:[\d*]+)?")
_KEY_LIKE = re.compile(r"(?!pk_)(?=\D*\d)[\w+/=!@#-]{8,}|eyJ[\w.-]{30,}")


class Markup(NamedTuple):
    is_html: bool
    loads: list[tuple[str, str]]  # the list of the policy that must allow it, and the address
    scripts: list[Script]
    has_outside_script: bool


@lru_cache(maxsize=256)
def _parse(html: str) -> Markup:
    import turbohtml  # it parses as a browser does; Python's own parser takes minutes over some broken pages

    select = turbohtml.parse(html).select
    loads = [(key, tag.attr("src") or tag.attr("href") or "") for key, css in _LOADED_BY.items() for tag in select(css)]
    styles = [tag.text for tag in select("style")] + [tag.attr("style") or "" for tag in select("[style]")]
    loads += [("resourceDomains", address) for style in styles for address in _IN_STYLE.findall(style)]
    scripts = [Script(tag.text) for tag in select("script:not([src], [type*=json], [type*=template])")]
    imports = any(key == "resourceDomains" for script in scripts for key, _ in script.loads)
    has_tags = any(tag.source_line for tag in select("*"))  # the parser adds `html` and `body` to any text
    return Markup(has_tags, loads, scripts, imports or bool(select("script[src]")))


def _source(allowed: str) -> tuple[str, str, str]:
    """The scheme, host and port of an entry of a policy."""
    scheme, host, port = match.groups("") if (match := _ALLOWED.match(allowed.lower().strip())) else ("", "", "")
    return scheme, host or ("*" if scheme else ""), port.replace(":443", "")


def host_of(allowed: str) -> str:
    return _source(allowed)[1]


def _allows(allowed: str, origin: str) -> bool:
    (scheme, host, port), (its_scheme, its_host, its_port) = _source(allowed), _source(origin)
    same_scheme = not scheme or its_scheme in (scheme, scheme + "s")
    return allowed == "*" or (same_scheme and fnmatchcase(its_host, host) and port in (its_port, ":*"))


class Page:
    def __init__(self, snapshot: Snapshot, address: str) -> None:
        self.address, self.pointer = address, child("/pages", address)
        self.error = as_text(snapshot.pages[address].get("error"))
        contents = list(map(as_dict, as_list(snapshot.pages[address].get("contents"))))
        content = next((one for one in contents if one.get("uri") == address), contents[0] if contents else {})
        self.type = as_text(content.get("mimeType"))
        self.html = as_text(content.get("text"))
        with suppress(ValueError):
            self.html = self.html or base64.b64decode(as_text(content.get("blob"))).decode(errors="replace")
        self.size = len(self.html.encode(errors="replace"))
        # A host falls back on the entry in the list of resources.
        listed = (one for one in map(as_dict, snapshot.parts.get("resources", ())) if one.get("uri") == address)
        meta = as_dict(next(listed, {}).get("_meta")) | as_dict(content.get("_meta"))
        policy, older = as_dict(as_dict(meta.get("ui")).get("csp")), as_dict(meta.get("openai/widgetCSP"))
        self.policy = {
            key: sorted(origins)
            for key, old_key in _POLICY.items()
            if (origins := set(filter(None, map(as_text, as_list(policy.get(key)) + as_list(older.get(old_key))))))
        }
        self.permissions = sorted(as_dict(as_dict(meta.get("ui")).get("permissions")))

    @property
    def markup(self) -> Markup:
        return _parse(self.html)

    def blocked(self) -> Iterator[tuple[str, str, bool]]:
        """Each origin that the page loads from and may not: the list that lacks it, and whether that is plain."""
        loads = [(*load, True) for load in self.markup.loads]
        loads += [(*load, not script.is_bundle) for script in self.markup.scripts for load in script.loads]
        for key, address, plain in loads:
            if match := _OUTSIDE.match(address):
                origin = f"{match[1] or 'https'}://{match[2]}{match[3] or ''}".lower()
                if not any(_allows(allowed, origin) for allowed in self.policy.get(key, ())):
                    yield key, origin, plain

    def unused_origins(self) -> list[str]:
        """Those that the page never names, where no script from outside and no data can bring in an address."""
        if self.markup.has_outside_script:
            return []
        text = self.html.lower()
        open_lists = {key for script in self.markup.scripts for key in script.computed_loads}
        allowed = {origin for key, origins in self.policy.items() if key not in open_lists for origin in origins}
        return sorted(origin for origin in allowed if host_of(origin).lstrip("*.") not in text)

    def unused_permissions(self) -> list[str]:
        if self.markup.has_outside_script or "frameDomains" in self.policy:
            return []
        return [name for name in self.permissions if not re.search(_PERMITS.get(name, ""), self.html)]

    def secrets(self) -> list[str]:
        """What each is called. In code a secret's name is mostly followed by a variable, so the value must show."""
        return sorted({s.name for s in secrets_in_text(self.html) if s.by_form or _KEY_LIKE.fullmatch(s.value)})


def pages(snapshot: Snapshot) -> list[Page]:
    """Those that could be read."""
    return [page for address in sorted(snapshot.pages) if (page := Page(snapshot, address)).html]
