"""What a server's code shows, in terms that are the same for every language. It is stored as JSON with these keys."""

import re
from typing import NotRequired, TypedDict

from auditkit.model.data import Json, as_dict, as_list

# The kind of a fact -> what its line shows. Where `value` holds something, that is named here too.
FACT_KINDS = {
    "unused": "The argument has no effect.",
    "echoed": "The argument is only repeated in the result.",
    "hidden": "It reads an argument that the schema lacks.",
    "fallback": "Without the argument it uses this value.",
    "refusal": "It refuses a call that lacks the argument.",
    "cap": "It lowers the argument to this number.",
    "cut": "It cuts a part of the result at this length, and the result does not say so.",
    "failure": "It returns a failure as an ordinary result.",
    "json": "It returns data as text, with no structured content.",
    "result": "It returns a literal with these keys, or (null) with no structured content.",
    "print": "It prints to stdout.",
    "write": "It changes something in this way: one of WRITES.",
    "request": "It sends a request that only reads.",
    "splice": "It pastes the argument, unchecked, into this: a `shell` command, `code` or `SQL`.",
    "run": "It runs the whole argument, unchecked, as a `shell` command, `code` or `SQL`.",
    "bound": "It gives the argument to a database as a value.",
    "path": "It opens the argument, unchecked, as a path that it `reads` or `writes`.",
    "unlisted": "It registers a tool that the server did not list.",
    "confined": "It checks that the argument stays inside a folder.",
}
# A way to write -> the effect that it proves.
WRITES = dict.fromkeys(("remove", "DELETE", "drop"), "destroys")
WRITES |= dict.fromkeys(("overwrite", "append", "PUT", "PATCH", "insert", "update"), "writes")


Lines = dict[tuple[str, int], str]  # of code, by file and number. They are shown to a reader, and never stored


class Fact(TypedDict):
    kind: str  # one of FACT_KINDS
    place: str  # FILE:LINE, from the code's folder
    line: str  # that line's text, with secrets cut out
    argument: str
    value: Json


class Handler(TypedDict):
    place: str
    followed: bool  # every call was followed, or is known to change nothing
    facts: list[Fact]


class Sdk(TypedDict):
    name: str
    wanted: str  # the range that the code asks for
    version: str  # if a pin or a lock file gives one
    place: str


class CodeFacts(TypedDict):
    """Of one surface."""

    surface: str
    package: str  # the name and the version that the code gives itself, if any
    version: str
    sdks: list[Sdk]  # the MCP SDK, and the libraries that make its schemas
    uses: list[str]  # the transports and other parts of the SDK that the code names
    handlers: dict[str, Handler]  # by tool. One that was not found is left out
    unlisted: dict[str, Fact]  # the tools that the code registers and the server did not list
    prints: list[Fact]  # as the server starts
    gone_quotes: NotRequired[list[str]]  # what a reader quoted, and the code no longer has
    notes: list[str]  # what could not be read, and how the code seems to differ from the server


def is_whole(stored: Json) -> bool:
    """Whether stored facts have all their keys."""
    handlers = as_dict(stored.get("handlers")).values()
    facts = (fact for handler in handlers for fact in as_list(as_dict(handler).get("facts")))
    kinds = ((CodeFacts, [stored]), (Handler, handlers), (Fact, facts))
    return all(as_dict(entry).keys() >= kind.__required_keys__ for kind, entries in kinds for entry in entries)


def without_places(facts: Json) -> Json:
    """What stays the same when lines only move."""
    if isinstance(facts, dict):
        return {key: without_places(value) for key, value in facts.items() if key != "place" or isinstance(value, dict)}
    return [without_places(one) for one in facts] if isinstance(facts, list) else facts


def version_key(version: str) -> tuple[int, ...]:
    return (*(*map(int, re.findall(r"\d{1,9}", version)), 0, 0, 0)[:3], 0)


def newest_version(sdk: Sdk) -> tuple[int, ...] | None:
    """What an install gets at best, to compare with a `version_key`. None where the range is not a plain one."""
    if sdk["version"]:
        return version_key(sdk["version"])
    newest: tuple[int, ...] = (9999, 0, 0, 0)
    for operator, written in re.findall(r"([<>=~^!]*)\s*([^\s,<>=~^!]+)", sdk["wanted"]):
        numbers = [int(number) for number in re.findall(r"\d{1,9}", written)][:3]
        if not numbers or "|" in sdk["wanted"]:
            return None
        # How many of the leading numbers cannot change.
        kept = {"^": 1 if numbers[0] else 2, "~": 2, "~=": len(numbers) - 1, "==": 3, "": 3, "<=": 3}.get(operator)
        if operator == "<":
            newest = min(newest, (*version_key(written)[:3], -1))
        elif kept:
            newest = min(newest, (*(*numbers[:kept], 9999, 9999, 9999)[:3], 0))
    return newest
