"""What a README, a rule file or a test claims about a server's tools. The text is read, never run."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from auditkit.model.evidence import ClaimedCount, ClaimedParameter, Document, ListedTool, Mention
from auditkit.model.text import codes, counted, listing
from auditkit.reading.document import Line, read_lines
from auditkit.reading.text import IDENTIFIER, is_compound, loosely, parse
from auditkit.reading.vocabulary import NUMBERS, cues

_MARKDOWN = (".md", ".mdc", ".mdx", ".markdown", ".txt", ".rst")
_STRING = re.compile(r"""["']([A-Za-z][\w.-]*)["']""")
_LIST_OF_STRINGS = re.compile(rf"(?:.*[\[({{])?(?:\s*{_STRING.pattern},?)+[\])}};,\s]*")
_INPUTS_COLUMN = re.compile(
    r"(?:(?:required|optional|key|main|input) )?(?:param(?:eter)?|arg(?:ument)?|input)(?:s|\(s\))?|参数"
)
_DEFAULT_COLUMN = re.compile(r"default(?: value)?s?|默认值?")
_VALUES_COLUMN = re.compile(r"type|(?:\w+ )?values|options|choices|enum|allowed|可选值")
_NEXT_IN_CELL = re.compile(r"(?:<br ?/?>|[;,，、])(?![^()]*\))")


def _leading_name(text: str, alone: bool = False) -> tuple[str, str]:
    """The name that a text opens with, if it is set off as one, and the rest."""
    match = cues.doc_leading_name(re.sub(r"</?(?:code|b|strong)>", "`", text.strip()))
    if not match or ("[" in match[1] and not re.match(r"\([^)]*#", match[5])):  # or a link to another page
        return "", ""
    rest, marked = match[5], bool(match[1] and match[4])
    set_off = re.match(r"\s*(?:$|[:：(|/,–—-]|\*\*)", rest) and (is_compound(match[2]) or not rest.strip())
    too_long = alone and len(rest.strip(" *`")) > 40
    return (match[2], (match[3] or "") + rest) if (marked or set_off) and not too_long else ("", "")


def _names(line: Line, block: int) -> Iterator[tuple[str, object]]:
    """The names that a line opens with, each with what it shares with the other members of its list."""
    if line.form == "code":
        if _LIST_OF_STRINGS.fullmatch(line.text[:400]) and not re.search(r"\w\(['\"]", line.text):
            yield from ((name, block) for name in _STRING.findall(line.text))
    elif line.form == "row":
        yield from ((_leading_name(cell, alone=True)[0], (n, block)) for n, cell in enumerate(line.content[:3]))
    elif line.form != "text":
        parts = line.content[0].split(" / ") if line.form == "heading" else line.content[:1]
        yield from ((_leading_name(part)[0], line.depth) for part in parts)
    elif line.text.startswith(("**", "`")):
        yield _leading_name(line.text, alone=True)[0], 0


def _section(line: Line) -> object:
    """What the lines of one list of tools have in common, though headings may part them."""
    last = line.headings[-1] if line.headings else ""
    if about_tools := next(filter(cues.doc_tools, line.headings), None):
        return about_tools, last if cues.doc_not_tools(last) and not cues.doc_tools(last) else ""
    return tuple(line.headings[:-1] if line.form == "heading" else line.headings)


def _body(first: Line, lines: list[Line]) -> Iterator[Line]:
    """The lines that are about the tool which `first` names."""
    for line in lines[first.number : first.number + 119] if first.form not in ("code", "row") else ():
        if line.form == "heading" and (first.form != "heading" or line.depth <= first.depth):
            return
        if first.form == "item" and line.text and line.form != "code" and line.indent <= first.depth:
            return
        is_next = first.form == line.form == "text" and _leading_name(line.text, alone=True)[0]
        if is_next and not cues.doc_inputs(line.text):
            return
        yield line


def _rows_of(name: str, first: Line, lines: list[Line]) -> list[Line]:
    """A table may give each parameter a row, and repeat the tool's name or leave that cell empty."""
    rows, owner = [], ""
    for row in lines[max(first.number - 60, 0) : first.number + 60]:
        if row.columns is first.columns:
            owner = _leading_name(row.content[0])[0] if row.content[0] else owner
            rows += [row] if row is first or owner == name else []
    return rows


def _inline_parameters(text: str) -> list[tuple[str, str]]:
    """Those on the line of "Inputs:" itself, where they may be written as one object."""
    flat = re.sub(r"(?<=.)\{[^{}]*\}(?=.)|<[^<>]*>", "", text.strip("` "))
    return re.findall(r"(?:^\{|,) ?(\w+)\??: ([^,}]*)", flat) if flat.startswith("{") else [_leading_name(text)]


def _stated_in_columns(row: Line) -> str:
    """A row's default and values, as a sentence would state them."""
    said = [f"Default: {cell}. " for cell in row.cells(_DEFAULT_COLUMN) if cell.lower() not in ("", "required", "n/a")]
    for cell in row.cells(_VALUES_COLUMN):
        values = [value.strip() for value in re.split(r"[|,/]", cell)]
        said += [f"One of {', '.join(values)}. "] if len(values) > 1 else []
    return "".join(said)


def _row_parameters(row: Line) -> Iterator[ClaimedParameter]:
    """Those in a column of the tool's own row, as in "`isbn`, `limit` (default 20)"."""
    for cell in row.cells(_INPUTS_COLUMN):
        found: list[list[str]] = []
        for part in _NEXT_IN_CELL.split(cell):
            name, rest = _leading_name(part)
            name, rest = (name, rest) if name else _leading_name(re.sub(r"^\s*(\w+)(?= ?[(:=])", r"`\1`", part))
            is_a_value = bool(found) and bool(re.fullmatch(r"[^(]*[:=][^(]*`\w+`\s*", found[-1][1])) and not rest
            if name[:1].islower() and not is_a_value and name != "none" and ("`" in part[:4] or "`" not in cell):
                found.append([name, rest])
            elif found:
                found[-1][1] += f",{part}"
        for name, rest in found:
            said = re.sub(r"^\s*(?::\s*\w+\s*)?=", "Default:", rest)
            text = _stated_in_columns(row) + said if len(found) == 1 else said
            yield ClaimedParameter(name=name, line=row.number, text=text.strip()[:300])


def _parameters(body: list[Line]) -> Iterator[ClaimedParameter]:
    """The parameters that are listed under a tool: those at the first level of its list of inputs."""
    level, in_list = None, None
    for line in body:
        if line.form == "code" or not (text := " | ".join(line.content)):
            continue
        if inputs := cues.doc_inputs(line.content[0]):
            in_list, level = True, None
            found = _inline_parameters(inputs[1])
            yield from (ClaimedParameter(name=name, line=line.number, text=rest[:300]) for name, rest in found if name)
            continue
        if line.is_header and (line.cells(_DEFAULT_COLUMN) or "Required" in line.content):  # no result has these
            in_list, level = True, None
            continue
        name, rest = _leading_name(text)
        if line.form == "row":
            name = name or _leading_name(line.content[0])[0]
            rest = _stated_in_columns(line) + (rest or text)
        is_member = name[:1].islower() and line.form in ("item", "row") and not line.is_header
        if cues.doc_outputs(text) and "`" not in text[:3]:
            in_list = False
        elif is_member and (in_list or (in_list is None and cues.doc_type_note(rest))):
            level = line.depth if level is None else level
            if line.depth == level:
                yield ClaimedParameter(name=name, line=line.number, text=rest.strip()[:300])
        if line.form == "item" and level is not None and line.depth < level:
            in_list = False


def _counts(line: Line) -> Iterator[int]:
    if line.in_history and not cues.doc_today(line.text):
        return
    yield from filter(None, (int(match[match.lastindex or 1][:6]) for match in cues.doc_total.all(line.text)))
    for match in cues.doc_count.all(line.text):
        before, after, spelt = line.text[: match.start()], line.text[match.end() :], NUMBERS.get(match[1].lower())
        for_a_purpose = cues.doc_after_a_part(after) and (spelt or not cues.doc_server_offers(before))
        of_a_part = cues.doc_before_a_part(before) or for_a_purpose or before.endswith("(") or line.form == "row"
        if not of_a_part and not line.excused and cues.doc_of_the_whole(line.text):
            yield (spelt or int(match[1])) + after.startswith((" + `", " plus `"))


def _mentions(line: Line, known: Collection[str], loose: set[str]) -> Iterator[Mention]:
    if line.form != "code" and not (line.excused or line.in_history):
        # Code that is a tool's name but for its separators is meant as that name.
        spans = (name for name in re.findall(r"`([\w.-]+)(?:\(\))?`", line.text) if set(name) & set("_-"))
        yield from (
            Mention(name=name, line=line.number) for name in spans if name not in known and loosely(name) in loose
        )
    for match in (cues.doc_call if line.form == "code" else cues.doc_mention).all(line.text):
        if not (line.excused or line.in_history or cues.doc_wrong_on_purpose(match[0])):
            yield Mention(name=match[match.lastindex or 1], line=line.number)


def _listed(name: str, line: Line, lines: list[Line]) -> ListedTool:
    body = list(_body(line, lines))
    excused = any(cues.doc_excuse(below.text) and "`" not in below.text[:8] for below in body[:2])
    parameters = list(_parameters(body))
    if line.form == "row":
        body = _rows_of(name, line, lines)
        parameters = [claim for row in body for claim in _row_parameters(row)]
    said = re.findall(r"[\w-]+", " ".join(part.text for part in (line, *body))) if parameters else []
    excused = excused or line.excused or line.in_history
    return ListedTool(name=name, line=line.number, excused=excused, parameters=parameters, words=sorted(set(said)))


def _tool_lists(lines: list[Line], loose: set[str]) -> Iterator[ListedTool]:
    """The members of each list in which at least half of the names are real tools."""
    block = 0
    lists: dict[object, list[tuple[str, Line]]] = defaultdict(list)
    for line in lines:
        block += not line.text or (line.form == "code" and "[" in line.text)
        for name, place in _names(line, block):
            if name and (loosely(name) in loose or (is_compound(name) and not name[0].isupper())):
                lists[_section(line), line.form, place].append((name, line))
    for members in lists.values():
        if sum(loosely(name) in loose for name, _ in members) * 2 >= len(members):
            yield from (_listed(name, line, lines) for name, line in members)


def read_claims(file: str, text: str, known: Collection[str]) -> Document:
    """The counts, tool names and parameters that a file gives. `known` tells a list of tools from any other list."""
    markdown = file.lower().endswith(_MARKDOWN) or "." not in file.rpartition("/")[2].lstrip(".")
    lines = [] if cues.doc_history_file(file) else list(read_lines(text, markdown))
    everywhere = set(IDENTIFIER.findall(text.replace("\\_", "_")))
    loose = set(map(loosely, known))
    titles = {parse(line.content[0]).stems for line in lines if line.form == "heading"}  # "Search shelves"
    return Document(
        file=file,
        counts=[
            ClaimedCount(line=line.number, count=count, text=line.text.strip()[:200])
            for line in lines
            for count in sorted(set(_counts(line)))
        ],
        listed=sorted(_tool_lists(lines, loose), key=lambda tool: tool["line"]),
        mentions=[mention for line in lines for mention in _mentions(line, known, loose)],
        seen=sorted(
            name
            for name in known
            if name in everywhere or parse(name).stems in titles or (len(known) < 2000 and name in text)
        ),
        partial=not markdown or bool(cues.doc_partial.pattern.search(text.lower())),
    )


def claims_compared(documents: Sequence[Document]) -> str:
    """How much was read from the docs, so that nothing read never looks like nothing wrong."""
    files = codes([document["file"] for document in documents], 5)
    claims = {
        "count": sum(len(document["counts"]) for document in documents),
        "tool name": sum(len({one["name"] for one in (*d["listed"], *d["mentions"])}) for d in documents),
        "parameter": sum(
            len({(p["line"], p["name"]) for t in d["listed"] for p in t["parameters"]}) for d in documents
        ),
    }
    if not any(claims.values()):
        return f"No claim about the tools could be read from {files}, so drift was not checked."
    return f"Compared with {files}: {listing(counted(number, kind) for kind, number in claims.items())}."
