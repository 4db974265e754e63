"""What a page's script plainly shows. This matches patterns, and is no analysis of JavaScript."""

import re
from collections.abc import Iterator
from itertools import islice

from auditkit.model.lazy import once

_LONGEST_WRITTEN_LINE = 2_000
_FARTHEST = 4_000  # characters of one statement
_MOST_PLACES = 500  # of one kind, so that no script takes long to read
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
_READS_DATA = re.compile(r"\.data\b|\{[\w, ]{0,40}\bdata\b[\w, ]{0,40}\}")
_UNPACKS_DATA = re.compile(
    r"\{[\w, ]{0,40}\bdata\b[\w, ]{0,40}\}"
    r"(?: ?\) ?(?:=>|\{)| ?= ?(?:e|ev|evt|event|msg|message)\b(?!\.))"
)
_LOGGED = re.compile(r"\bconsole\.\w+\([^()]{0,200}\)")
_WRITES_HTML = re.compile(r"\.(?:inner|outer)HTML\s*\+?=(?!=)|\.insertAdjacentHTML(?=\()|document\.write(?=\()")
_TOOL_DATA = r"structuredContent|toolOutput|toolInput|(?:e|ev|evt|event|msg|message)\.data"
_MADE_SAFE = re.compile(
    r"(?i)(?:esc|escape\w*|\w*sanitiz\w*|encode\w*|Number|parseInt|parseFloat)\((?:[^()]|\([^()]*\))*\)"
)
_STRINGS = re.compile(r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""")
_ASSIGNED = re.compile(r"(?:(?<![\w.$])([\w$]+)|\b(?:const|let|var) ?[{\[]([^=;]{1,200})[}\]]) ?(?:\+?=(?![=>])| of )")
_CALL = re.compile(r"(?<![\w$])([\w$]+)\(")
_FUNCTION = re.compile(
    r"\bfunction ([\w$]+) ?\(([^)]{0,200})\)|(?<![\w$])([\w$]+) = (?:async )?\(?([\w$, {}]{1,200})\)? =>"
)


def _places(pattern: re.Pattern[str], code: str) -> Iterator[re.Match[str]]:
    return islice(pattern.finditer(code), _MOST_PLACES)


def _statement(code: str, start: int) -> str:
    """From a place up to the end of its statement, or of the brackets that hold it."""
    text, depth, in_template = code[start : start + _FARTHEST], 0, False
    for match in re.finditer(r"[(\[{}\])`;]|(?<=[\w)\]`\"'])\n(?!\s*[.+?:])", text):
        in_template ^= match[0] == "`"
        depth += (match[0] in "([{") - (match[0] in ")]}")
        if not in_template and (depth < 0 or (depth == 0 and match[0] in ";\n")):
            return text[: match.start()]
    return text


def _values(expression: str) -> str:
    """An expression without its fixed text, and without what it escapes."""
    filled = re.sub(r"`([^`]*)`", lambda text: " ".join(re.findall(r"\$\{([^}]*)", text[1])), expression)
    return _MADE_SAFE.sub("", _STRINGS.sub("", filled))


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
        return ["connectDomains"] * bool(connects) + ["resourceDomains", "frameDomains"] * bool(shows)

    @once
    def trusts_any_sender(self) -> bool:
        """Whether it listens for messages, and looks at neither their origin nor their source."""
        handlers = [_statement(self.code, match.end()) for match in _places(_LISTENER, self.code)]
        # A handler that does not read the data itself is written elsewhere, and so is its check.
        whole = {handler if _READS_DATA.search(handler) else self.code for handler in handlers}
        return any(not _SENDER.search(_LOGGED.sub("", code)) for code in whole)

    def _holds_data(self, expression: str, names: set[str]) -> bool:
        values = _values(expression)
        variables = re.findall(r"(?<![\w.$])[\w$]++(?![\w.]*\.(?:length|toFixed)\b)", values)
        return bool(re.search(rf"\b(?:{_TOOL_DATA})\b", values)) or not names.isdisjoint(variables)

    def _data_names(self) -> set[str]:
        """The variables that a tool's data reaches, by assignment or as an argument."""
        code = self.code
        flows = [(match[1] or match[2], _statement(code, match.end())) for match in _places(_ASSIGNED, code)]
        flows = [(target, value) for target, value in flows if not re.match(r"\s*(?:async|function|[^.=]*=>)", value)]
        takes = {match[1] or match[3]: match[2] or match[4] or "" for match in _FUNCTION.finditer(code)}
        calls = islice((call for call in _CALL.finditer(code) if call[1] in takes), _MOST_PLACES)
        flows += [(takes[call[1]], _statement(code, call.end())) for call in calls]
        flows += [(takes[name], "toolOutput") for name in takes if name.startswith("ontool")]  # the SDK's handlers
        names = {"data"} if _LISTENER.search(code) and _UNPACKS_DATA.search(code) else set()
        for _ in range(4):
            names.update(*(re.findall(r"[\w$]+", to) for to, value in flows if self._holds_data(value, names)))
        return names

    @once
    def writes_data_as_html(self) -> bool:
        written = [_statement(self.code, match.end()) for match in _places(_WRITES_HTML, self.code)]
        names = self._data_names() if written and not self.is_bundle else set()  # a bundle reuses its short names
        return any(self._holds_data(expression, names) for expression in written)
