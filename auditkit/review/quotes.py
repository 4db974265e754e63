"""Where a parameter or a quote stands in the definitions, however a reader or an auditor spelled it."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache

from auditkit.model.data import Json, Object, child, compact
from auditkit.model.proposal import Claim
from auditkit.model.surface import Surface
from auditkit.model.text import code, quote
from auditkit.model.tool import Parameter, Tool, schema_fields

_GAP = re.compile(r"\.\.\.|…")
_ESCAPE = re.compile(r"\\[nrt]")
_STEP = re.compile(r"[^\s./\[\]\"'`>*#]+")
_SCHEMA_STEPS = ("$", "inputSchema", "outputSchema", "arguments", "properties", "items")


def briefed(value: Json, in_schema: bool = False) -> Json:
    """A definition without the parts that tell a reader nothing."""
    if isinstance(value, list):
        return [briefed(member, in_schema) for member in value]
    if not isinstance(value, dict):
        return value
    return {
        key: briefed(member, in_schema or key.endswith("Schema"))
        for key, member in value.items()
        if not (key in ("$schema", "title") and isinstance(member, str) if in_schema else key == "icons")
    }


def beside_tools(surface: Surface) -> Object:
    """What else a model reads, under the keys that a finding's pointer uses."""
    found = {"instructions": surface.snapshot.instructions, **surface.snapshot.parts}
    return {key: value for key, value in found.items() if value}


def _texts(value: Json, pointer: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield pointer, value
    elif isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _texts(member, child(pointer, key))


@lru_cache(maxsize=1024)
def _patterns(said: str) -> list[re.Pattern[str]]:
    """One for each piece between ellipses. Case, spacing and punctuation may differ, but no word."""
    pieces = (re.findall(r"\w+", piece) for piece in _GAP.split(said))
    return [
        re.compile(r"(?<![a-z0-9])" + r"(?:\W|\\[nrt])*".join(map(re.escape, words)) + r"(?![a-z0-9])", re.I)
        for words in pieces
        if words
    ]


def find_quote(said: str, definition: Json) -> tuple[str, str] | None:
    """The pointer of the text that has the quote, and the words as they stand there."""
    texts = [*_texts(definition), ("", compact(definition)), ("", compact(briefed(definition)))]
    spellings = (unicodedata.normalize(form, one) for form in ("NFC", "NFD") for one in (said, _ESCAPE.sub(" ", said)))
    for patterns in map(_patterns, dict.fromkeys([said, *spellings])):
        found = [
            next(((pointer, match[0]) for pointer, text in texts if (match := pattern.search(text))), None)
            for pattern in patterns
        ]
        if found and all(found):
            return max(filter(None, found), key=lambda place: len(place[1]))
    return None


def _is_alike(word: str, other: str) -> bool:
    return SequenceMatcher(None, word, other).ratio() > 0.6


def is_respelled(said: str, definition: Json) -> bool:
    """Whether a quote that is gone still stands there with a typo mended, so that nothing shows its fault fixed."""
    wanted, words = (re.findall(r"\w+", text.casefold()) for text in (said, compact(definition)))
    runs = (words[start : start + len(wanted)] for start in range(len(words) - len(wanted) + 1))
    return any(run != wanted and all(map(_is_alike, wanted, run)) for run in runs)


def _named(name: str, fields: Sequence[Parameter]) -> list[Parameter]:
    """The best matches of `a.b`, `a/b`, `a[0].b`, `a["b"]`, a JSON Pointer, or the end of a path."""
    steps = [step for step in _STEP.findall(name) if not step.isdecimal()]
    short = ".".join([step for step in steps[:-1] if step not in _SCHEMA_STEPS] + steps[-1:])
    for spelling in (name, ".".join(steps), short):
        if found := [field for field in fields if spelling in (field.path, field.pointer)]:
            return found
    return [field for field in fields if field.path.endswith(f".{short}")]


def find_parameter(name: str, tool: Tool) -> Parameter | None:
    return next(iter(_named(name, [*tool.fields, *schema_fields(tool.output, Parameter)])), None)


def by_path(words: Object, tool: Tool, parent: str = "") -> Object:
    """Words for parameters, under their paths. They may be nested as the schema is. A name that fits several stays."""
    found: Object = {}
    for name, text in words.items():
        if isinstance(text, dict):
            found |= by_path(text, tool, f"{parent}{name}.")
        else:
            fields = _named(parent + name, tool.fields) or (name == "description" and _named(parent, tool.fields)) or []
            found[fields[0].path if len(fields) == 1 else parent + name] = text
    return found


def objection(claim: Claim, surfaces: Sequence[Surface]) -> str:
    """Why the claim cannot be about these definitions, if it cannot."""
    tools = [surface.by_name[name] for name in claim["tools"] for surface in surfaces if name in surface.by_name]
    for name in claim["tools"]:
        if all(tool.name != name for tool in tools):
            return f"there is no tool {code(name)}"
    tools = tools or [tool for surface in surfaces for tool in surface.tools]
    for name in claim["parameters"]:
        if not any(find_parameter(name, tool) for tool in tools):
            return f"there is no parameter {code(name)}"
    if "place" in claim:
        is_gone = any(s.code and claim["quote"] in s.code.get("gone_quotes", ()) for s in surfaces)
        return "the code no longer has the quote" if is_gone else ""
    definitions = [tool.sent for tool in tools] + [beside_tools(s) for s in surfaces if not claim["tools"]]
    if claim["quote"] and not any(find_quote(claim["quote"], definition) for definition in definitions):
        return f"the quote {quote(claim['quote'], 60)} is not there"
    return ""
