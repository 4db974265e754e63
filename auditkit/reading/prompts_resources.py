"""What a server has beside its tools: instructions, prompts, resources and templates."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from auditkit.model.data import Json, Object, as_dict, as_list, as_text, child
from auditkit.model.lazy import remembered
from auditkit.model.surface import PARTS, Snapshot
from auditkit.model.text import code
from auditkit.model.tool import MAX_PROSE
from auditkit.reading.references import missing_tools
from auditkit.reading.text import IDENTIFIER, Text, parse
from auditkit.reading.tool import ToolList
from auditkit.reading.tool_names import names_of
from auditkit.reading.vocabulary import cues

NOUNS = dict(zip(PARTS, ("prompt", "resource", "resource template"), strict=True))
IDENTITIES = dict(zip(PARTS, ("name", "uri", "uriTemplate"), strict=True))
_NEXT_IN_SERIES = re.compile(rf"(?:\(\))?`?(?:,| and| or| then)+ `?({IDENTIFIER.pattern})")
_LIST_ITEM = re.compile(rf"^ *(?:[-*•]|\d+\.) [`*]*({IDENTIFIER.pattern})(?:\([^)\n]*\))?[`*]*(?::| [-–—] )", re.M)


class Entry(NamedTuple):
    """One prompt, resource or template."""

    pointer: str
    noun: str
    key: str  # its name or address
    raw: Object

    @property
    def arguments(self) -> list[tuple[str, Object]]:
        listed = enumerate(as_list(self.raw.get("arguments")))
        return [(f"{self.pointer}/arguments/{n}", argument) for n, argument in listed if isinstance(argument, dict)]


class Passage(NamedTuple):
    """A text that a model reads, outside the tools."""

    pointer: str
    subject: str  # the same in any order of the lists, and empty for the instructions
    where: str  # for a message
    text: Text


def entries(part: str, listed: Json) -> list[Entry]:
    return [
        Entry(f"/{part}/{n}", NOUNS[part], as_text(raw.get(IDENTITIES[part])), raw)
        for n, raw in enumerate(map(as_dict, as_list(listed)))
    ]


def all_entries(lists: Object) -> list[Entry]:
    return [entry for part in PARTS for entry in entries(part, lists.get(part))]


def passages(snapshot: Snapshot, keys: tuple[str, ...] = ("title", "description")) -> Iterator[Passage]:
    """The instructions, and the text under these keys in each entry and each argument."""
    if snapshot.instructions:
        yield Passage("/instructions", "", "the server's instructions", parse(snapshot.instructions[:MAX_PROSE]))
    for method, text in snapshot.handshakes.items():
        if text and text != snapshot.instructions:
            where = f"the instructions that {code(method)} gives"
            yield Passage("/instructions", method, where, parse(text[:MAX_PROSE]))
    for entry in sorted(all_entries(snapshot.parts), key=lambda entry: entry.key):
        subject, label = f"{entry.noun} {entry.key}", f"the {entry.noun} {code(entry.key)}"
        holders = [(entry.pointer, subject, label, entry.raw)]
        for pointer, argument in entry.arguments:
            name = as_text(argument.get("name"))
            holders.append((pointer, f"{subject} {name}", f"{code(name)} in {label}", argument))
        for pointer, subject, label, holder in holders:
            for key in keys:
                if text := as_text(holder.get(key))[:MAX_PROSE]:
                    yield Passage(child(pointer, key), f"{subject} {key}", f"the {key} of {label}", parse(text))


@remembered
def names_beside_tools(surface: ToolList) -> set[str]:
    """The names of the prompts, their arguments and the resources, and the variables of the templates."""
    listed = all_entries(surface.snapshot.parts)
    holders = [entry.raw for entry in listed] + [argument for entry in listed for _, argument in entry.arguments]
    variables = {name for entry in listed if "{" in entry.key for name in IDENTIFIER.findall(entry.key)}
    return variables | {as_text(holder.get("name")) for holder in holders}


def absent_tools(surface: ToolList, text: Text) -> list[str]:
    """The names that a text gives as tools, and that are not in the list."""
    if not text.names or not names_of(surface).may_name_missing_tool(text):
        return []
    found = {reference.name for reference in missing_tools(surface.view({"description": text}))}
    for match in IDENTIFIER.finditer(text):  # "call a_b and then c_d"
        follows = (match[0] in found or match[0] in surface.by_name) and _NEXT_IN_SERIES.match(text, match.end())
        if follows and names_of(surface).looks_like_a_tool(
            follows[1], called_one=match[0] in found or " then " in follows[0]
        ):
            found.add(follows[1])
    items = _LIST_ITEM.findall(text)
    if any(item in surface.by_name for item in items):
        found.update(filter(names_of(surface).looks_like_a_tool, items))
    return sorted(
        name for name in found - names_beside_tools(surface) if not cues.of_another_time(text.sentence_with(name))
    )


def as_command(name: str) -> str:
    """A prompt's name once a client has made a slash command of it."""
    return re.sub(r"\s+", "-", name)
