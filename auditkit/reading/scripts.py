"""What a page's script plainly shows. This matches patterns, and is no analysis of JavaScript."""

import re

from auditkit.model.lazy import once

_LONGEST_WRITTEN_LINE = 2_000
_COMMENT = re.compile(r"^[ \t]*(?://.*|/\*(?s:.{0,2000}?)\*/)|(?<=[;{] )// .*", re.M)
_CONNECTS = (
    r"""\b(?:fetch|WebSocket|EventSource|sendBeacon)\(\s*|\.open\(\s*["'](?:GET|POST|PUT|PATCH|DELETE)["'],\s*"""
)
_LITERAL = r"""["'`]((?:https?|wss?)://[^"'`\s]*)"""
_LOADS = {
    "connectDomains": re.compile(f"(?:{_CONNECTS}){_LITERAL}"),
    "resourceDomains": re.compile(rf"(?:\bimport ?\(?|\bfrom ?){_LITERAL}"),
}
_COMPUTED_ADDRESS = re.compile(r"""\bsrc(?:set)? ?[=:] ?(?!["']https?:)|["']src["']|url\(""")
_LISTENER = re.compile(
    r"""(?:(?<![\w.$])|\b(?:window|self|globalThis)\.)(?:addEventListener\(\s*["'`]message["'`]|onmessage ?=)"""
)
_SENDER = re.compile(r"(?<!location)\.(?:origin|source)\b|[{,] ?(?:origin|source) ?[,}]")
_LOGGED = re.compile(r"\bconsole\.\w+\([^()]{0,200}\)")


class Script:
    def __init__(self, text: str) -> None:
        self.is_bundle = any(len(line) > _LONGEST_WRITTEN_LINE for line in text.splitlines()) or len(text) > 100_000
        self.code = text if self.is_bundle else _COMMENT.sub("", text)
        self.loads = [(key, match[1]) for key, pattern in _LOADS.items() for match in pattern.finditer(self.code)]

    @once
    def computed_loads(self) -> list[str]:
        """The lists of a policy that an address from a tool's data may need."""
        connects = re.search(rf"""(?:{_CONNECTS})(?![\s"']|`http)""", self.code)
        shows = _COMPUTED_ADDRESS.search(self.code)
        needs = {"connectDomains": connects, "resourceDomains": shows, "frameDomains": shows}
        return [key for key, needed in needs.items() if needed]

    @once
    def trusts_any_sender(self) -> bool:
        """Whether it listens for messages, and nowhere looks at an origin or a source."""
        return bool(_LISTENER.search(self.code)) and not _SENDER.search(_LOGGED.sub("", self.code))
