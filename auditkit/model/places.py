"""Where the tools of a surface stand in the server's source code, or in a saved list."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypedDict

from auditkit.model.data import lists_by_key
from auditkit.model.text import ALL, code, listing


class Place(NamedTuple):
    """A line of a file. Findings and evidence keep it as the text FILE:LINE."""

    file: str  # with forward slashes
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"

    @classmethod
    def of(cls, text: str) -> "Place":
        """From its text. A file's name alone stands for its first line."""
        file, colon, line = text.rpartition(":")
        return cls(file, int(line)) if colon and line.isdecimal() else cls(text, 1)


def by_file(places: Iterable[str], most: int = 8) -> str:
    """Each file once, with its lines."""
    told = (
        f"{code(file)} ({'lines' if lines[1:] else 'line'} {listing(map(str, lines), ALL)})"
        for file, lines in lists_by_key(sorted(map(Place.of, places))).items()
    )
    return listing(told, most)


class Location(NamedTuple):
    text: str  # FILE:LINE, or nothing if it is not known
    root: str = ""
    in_code: bool = False


class Places(TypedDict):
    surface: str
    in_code: bool
    root: str  # the folder that the files are in
    tools: dict[str, dict[str, str]]  # by tool, then pointer: FILE:LINE. The pointer "" is the tool itself


def _nearest(known: dict[str, str], pointer: str) -> str:
    """The place of the pointer's own text, or else of the closest thing that holds it."""
    while pointer:
        if place := known.get(pointer) or known.get(f"{pointer}/description"):
            return place
        pointer = pointer.rpartition("/")[0]
    return known.get("", "")


def find_place(known: list[Places], tool: str, pointer: str, surfaces: Sequence[str]) -> Location:
    for places in known:
        if places["surface"] in surfaces and (found := _nearest(places["tools"].get(tool, {}), pointer)):
            return Location(found, places["root"], places["in_code"])
    return Location("")
