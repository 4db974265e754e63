"""What a README, a rule file or a test claims about a server's tools. The text is read, never run."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from auditkit.analysis.words import IDENTIFIER, is_compound
from auditkit.model.data import Object

_NAME = r"[A-Za-z][\w-]*(?:\.[A-Za-z][\w-]*)*"
_HEADING = re.compile(r"(#{1,6}) +(.*)")
_LEAD = re.compile(rf"[^\w`*\[]{{0,4}}(?:\d+[.)] +)?(?:Tool: *)?([`*\[]*)({_NAME})(\([^)]*\))?\??([`*\]]*)(.*)")
_BULLET = re.compile(r"(\s*)(?:[-*+•]|\d+[.)]) +(.*)")
_HISTORY = re.compile(
    r"(?i)change ?log|release|history|migrat|breaking|what's new|upgrad|roadmap|planned|future|todo|\bv?\d+\.\d+\.\d+"
)
_EXCUSED = re.compile(
    r"(?i)\b(?:opt[- ]in|optional(?:ly)? (?:\w+ )?tools?|(?:off|disabled) by default|not enabled|"
    r"only (?:available )?(?:when|if|with|in)|"
    r"(?:when|if) .{0,40}(?:enabled|is set)|deprecated|removed|renamed|formerly|no longer|replaced|coming soon|"
    r"experimental|enabled? (?:with|by|via))\b|"
    r"\(optional\)|\brequires? [`-]"
)
_NOT_TOOLS = re.compile(
    r"(?i)\b(?:resources?|prompts?|environment|variables|options|flags|configuration|scripts|toolsets|permissions|scopes)\b"
)
_SPELT = {
    word: n
    for n, word in enumerate(
        ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"], 2
    )
}
_COUNT = re.compile(
    rf"(?i)(?<![\w.,~<>+-])(\d{{1,4}}|{'|'.join(_SPELT)})\** (?:(?:MCP|available|total|built-in|powerful|unique|"
    r"distinct|different|specialized|comprehensive) )*tools\b(?![-/])"
)
_TOTAL = re.compile(
    r"(?i)\btotal (?:number of )?tools(?: now)?\W{1,5}(\d+)|"
    r"^#+ (?:available |all |mcp )?tools \((\d+)(?: total)?\)|\bALL_(\d+)_TOOLS\b|"
    r"len\([\w.()]*tools\w*\) == (\d+)|tools(?:\.length)?\)\.(?:toHaveLength|toBe|toEqual)\((\d+)\)|"
    r"\b(?:EXPECTED_)?TOOLS?_COUNT\w* ?[:=] ?(\d+)|badge/tools-(\d+)-"
)
_OF_THE_WHOLE = re.compile(
    r"(?i)\b(?:server|provid\w+|expos\w+|offer\w*|total|all|includ\w+|has|ships?|available|MCP|regist\w+|features?|with)\b|^\W*\d"
)
_OF_A_PART = re.compile(
    r"(?i)\b(?:toolsets?|groups?|category|modules?|each|per|first|top|these|those|adds?|added|new|up to|than|over|"
    r"about|around|limits?|"
    r"caps?|only|under|was|were|other|more|remaining|additional|extra|read-only|mode|profile|max\w*)\b[^.]{0,40}$"
)
_CALL = re.compile(
    rf"""call_?[Tt]ool\(\s*(?:\{{\s*name:\s*|name=)?["']({_NAME})["']|^\s*(?:await )?({_NAME})\(\{{|"""
    rf'"(?:tool|toolName|tool_name)": *"({_NAME})"'
)
_MENTION = re.compile(rf"`({_NAME})` tool\b|\btool `({_NAME})`|\b(?:[Cc]all|[Uu]se) `({_NAME})(?:\(\))?`")
_INPUTS = re.compile(
    r"(?i)\W*(?:(?:required|optional) )?(?:inputs?|param(?:eter)?s?|arg(?:ument)?s?)\b[^:\w]*(?::|$)\W{0,3}?(.*)"
)
_OUTPUTS = re.compile(r"(?i)\W*(?:returns?|outputs?|response|result|examples?)\b")
_TYPE_NOTE = re.compile(
    r"(?i)\s*:?\s*\((?:[^)]*\b)?(?:string|str|number|int|integer|boolean|bool|array|object|optional|required)\b"
)


def loosely(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


@dataclass
class _Entry:
    """A line that opens with a name: a heading, a list item, a table's cell or a quoted string."""

    name: str
    line: int
    group: tuple[object, ...]
    depth: int  # a heading's level; 10 and more for a list's indent
    excused: bool


@dataclass
class _Line:
    number: int
    text: str
    headings: list[str]
    in_code: bool
    excused: bool

    @property
    def in_history(self) -> bool:
        return any(_HISTORY.search(heading) for heading in self.headings)


def _lines(text: str, markdown: bool) -> Iterator[_Line]:
    stack: list[tuple[int, str, bool]] = []
    in_code, lead_in = not markdown, False
    for number, line in enumerate(text.split("\n"), 1):
        line = line[:2000].replace("\\_", "_").expandtabs(4).rstrip()
        if markdown and line.lstrip().startswith(("```", "~~~")):
            in_code = not in_code
            continue
        heading = None if in_code else _HEADING.match(line)
        summary = re.search(r"<summary>(.*)", line)
        if heading or summary:
            level, title = (len(heading[1]), heading[2]) if heading else (7, summary[1] if summary else "")
            stack = [held for held in stack if held[0] < level] + [
                (level, title, bool(_EXCUSED.search(title) or re.search(r"(?i)\boptional\b", title)))
            ]
            lead_in = False
        elif "</details>" in line:
            stack = [held for held in stack if held[0] < 7]
        elif line and not in_code and not _BULLET.match(line) and line[0] not in "| ":
            lead_in = bool(_EXCUSED.search(line))  # it speaks for the list below it
        titles = [title for level, title, _ in stack if level > 1 or re.match(r"(?i)change ?log|release notes", title)]
        yield _Line(
            number, line, titles, in_code, lead_in or any(held[2] for held in stack) or bool(_EXCUSED.search(line))
        )


def _leading_name(text: str, alone: bool = False) -> tuple[str, str]:
    """The name that a text opens with, if it is set off as one, and the rest."""
    match = _LEAD.match(re.sub(r"</?(?:code|b|strong)>", "`", text.strip()))
    if not match:
        return "", ""
    if "[" in match[1] and not re.match(r"\((?:#|[^)]*#)", match[5]):
        return "", ""  # a link to another page
    rest, marked = match[5], bool(match[1] and match[4])
    set_off = re.match(r"\s*(?:$|[:：(|/,–—-]|\*\*)", rest) and (is_compound(match[2]) or not rest.strip())
    return (
        (match[2], (match[3] or "") + rest)
        if (marked or set_off) and not (alone and len(rest.strip(" *`")) > 40)
        else ("", "")
    )


def _entries(line: _Line, block: int) -> Iterator[_Entry]:
    section = next((heading for heading in line.headings if re.search(r"(?i)\btools?\b", heading)), None)
    foreign = (
        bool(line.headings)
        and _NOT_TOOLS.search(line.headings[-1])
        and not re.search(r"(?i)\btools?\b", line.headings[-1])
    )
    scope = (
        (section, foreign and line.headings[-1])
        if section
        else tuple(line.headings[:-1] if _HEADING.match(line.text) else line.headings)
    )
    found: list[tuple[str, object, int]] = []
    if line.in_code:
        if re.fullmatch(rf"""(?:.*[\[({{])?(?:\s*["']{_NAME}["'],?)+[\])}};,\s]*""", line.text[:400]) and not re.search(
            r"\w\(['\"]", line.text
        ):
            found = [(name, ("strings", block), 99) for name in re.findall(rf"""["']({_NAME})["']""", line.text)]
    elif heading := _HEADING.match(line.text):
        found = [(_leading_name(part)[0], "heading", len(heading[1])) for part in heading[2].split(" / ")]
    elif bullet := _BULLET.match(line.text):
        found = [(_leading_name(bullet[2])[0], "item", 10 + len(bullet[1]))]
    elif line.text.lstrip().startswith("|"):
        found = [
            (_leading_name(cell, alone=True)[0], ("cell", n, block), 99)
            for n, cell in enumerate(line.text.split("|")[1:4])
        ]
    elif line.text.startswith(("**", "`")):
        found = [(_leading_name(line.text, alone=True)[0], "bold", 9)]
    for name, form, depth in found:
        if name:
            yield _Entry(name, line.number, (scope, form, depth), depth, line.excused or line.in_history)


def _parameters(entry: _Entry, body: list[_Line]) -> Iterator[Object]:
    """The parameters that are listed under a tool: those at the first level of its list of inputs."""
    level, listing = None, None
    for line in body:
        bullet = _BULLET.match(line.text)
        text = bullet[2] if bullet else line.text.strip().lstrip("|#")
        if line.in_code or not text:
            continue
        if inputs := _INPUTS.match(text.partition("|")[0].strip() if line.text.startswith("|") else text):
            listing, level = True, None
            inline = re.sub(r"(?<=.)\{[^{}]*\}(?=.)|<[^<>]*>", "", inputs[1].strip("` "))
            for name, rest in (
                re.findall(r"(?:^\{|,) ?(\w+)\??: ([^,}]*)", inline)
                if inline.startswith("{")
                else [_leading_name(inputs[1])]
            ):
                if name:
                    yield {"name": name, "line": line.number, "text": rest[:300]}
            continue
        name, rest = _leading_name(text)
        if _OUTPUTS.match(text) and "`" not in text[:3]:
            listing = False
        elif (
            name
            and (bullet or "|" in line.text)
            and (listing or (listing is None and _TYPE_NOTE.match(rest)))
            and name[0].islower()
        ):
            indent = len(bullet[1]) if bullet else 0
            level = indent if level is None else level
            if indent == level:
                yield {"name": name, "line": line.number, "text": rest.strip()[:300]}
            elif indent < level:
                listing = False
        elif bullet and level is not None and len(bullet[1]) < level:
            listing = False


def _body(entry: _Entry, lines: list[_Line], start: int) -> list[_Line]:
    body = []
    for line in lines[start + 1 : start + 120] if entry.depth < 99 else ():
        heading, bullet = None if line.in_code else _HEADING.match(line.text), _BULLET.match(line.text)
        if heading and len(heading[1]) <= entry.depth:
            break
        if (
            entry.depth >= 10
            and line.text
            and len(line.text) - len(line.text.lstrip()) <= entry.depth - 10
            and not line.in_code
        ):
            break
        if entry.depth == 9 and not bullet and _leading_name(line.text, alone=True)[0] and not _INPUTS.match(line.text):
            break
        body.append(line)
    return body


def _counts(line: _Line) -> Iterator[int]:
    if line.in_history and not re.search(r"(?i)\b(?:now|currently)\b", line.text):
        return
    for match in _TOTAL.finditer(line.text):
        if number := int(match[match.lastindex or 1][:6]):
            yield number
    for match in _COUNT.finditer(line.text):
        before, after = line.text[: match.start()], line.text[match.end() :]
        part = (
            _OF_A_PART.search(before)
            or (
                re.match(r"(?i)\W{0,3}(?:for|to|that|which|in (?!total)|per|each|are|limit|max)\b", after)
                and not re.search(r"(?i)\bserver (?:provid|expos|offer|has)", before)
            )
            or before.endswith("(")
            or line.text.startswith("|")
        )
        spelt = match[1].lower() in _SPELT
        if (
            not part
            and not line.excused
            and _OF_THE_WHOLE.search(line.text)
            and not (spelt and re.match(r" (?:for|to|that)\b", after))
        ):
            yield (_SPELT[match[1].lower()] if spelt else int(match[1])) + len(re.findall(r"^ (?:\+|plus) `", after))


def read_claims(file: str, text: str, known: Collection[str]) -> Object:
    """The counts, tool names and parameters that a file gives. `known` tells a list of tools from any other list."""
    markdown = file.lower().endswith(
        (".md", ".mdc", ".mdx", ".markdown", ".txt", ".rst")
    ) or "." not in file.rpartition("/")[2].lstrip(".")
    history = re.search(r"(?i)(?:^|/)(?:change(?:log|s)|history|news|release[-_]?notes)[^/]*$", file)
    lines = [] if history else list(_lines(text, markdown))
    loose = {loosely(name) for name in known}
    groups: dict[tuple[object, ...], list[tuple[_Entry, int]]] = defaultdict(list)
    counts, mentions, block = [], [], 0
    for position, line in enumerate(lines):
        block += not line.text or (line.in_code and "[" in line.text)
        for entry in _entries(line, block):
            groups[entry.group].append((entry, position))
        counts += [
            {"line": line.number, "count": count, "text": line.text.strip()[:200]} for count in set(_counts(line))
        ]
        for match in (_CALL if line.in_code else _MENTION).finditer(line.text):
            if (
                not line.excused
                and not line.in_history
                and not re.search(r"(?i)unknown|missing|nonexist|invalid|no_such", match[0])
            ):
                mentions.append({"name": match[match.lastindex or 1], "line": line.number})
    listed = []
    for members in groups.values():
        real = sum(loosely(entry.name) in loose for entry, _ in members)
        named_like = [
            (e, p) for e, p in members if loosely(e.name) in loose or (is_compound(e.name) and not e.name[0].isupper())
        ]
        for entry, position in named_like if real and real * 2 >= len(named_like) else ():
            body = _body(entry, lines, position)
            said = " ".join(line.text for line in (lines[position], *body))
            excused = entry.excused or any(_EXCUSED.search(line.text) and "`" not in line.text[:8] for line in body[:2])
            parameters = list(_parameters(entry, body))
            words = sorted(set(re.findall(r"[\w-]+", said))) if parameters else []
            listed.append(
                {"name": entry.name, "line": entry.line, "excused": excused, "parameters": parameters, "words": words}
            )
    everywhere = set(IDENTIFIER.findall(text.replace("\\_", "_")))
    seen = sorted(name for name in known if name in everywhere or (len(known) < 2000 and name in text))
    partial = bool(
        re.search(
            r"(?i)(?:some|key|main|popular|common|selected) (?:of the )?tools|"
            r"\band (?:many )?more\b[^\n]{0,20}tools|tools[^\n]{0,30}\band (?:many )?more\b",
            text,
        )
    )
    return {
        "file": file,
        "counts": counts,
        "listed": sorted(listed, key=lambda e: e["line"]),
        "mentions": mentions,
        "seen": seen,
        "partial": partial or not markdown,
    }
