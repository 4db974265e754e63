"""JSON values of unknown shape: safe access, pointers, digests and size limits."""

import difflib
import hashlib
import json
import re
import tomllib
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

import orjson

Json = Any
Object = dict[str, Any]
Key = TypeVar("Key")
Value = TypeVar("Value")

MAX_BYTES = 50_000_000
MAX_TOOLS = 20_000
MAX_DEPTH = 100

_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False)
_SORTED = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False, sort_keys=True)
_STRING_OR_CONSTANT = re.compile(r'"(?:[^"\\]|\\.)*+"|Infinity|NaN')
_AS_JSON = {"Infinity": "1e999", "NaN": "null"}


class AuditError(Exception):
    """The job could not be done. The message names the cause and what to do."""

    def _render_traceback_(self) -> list[str]:
        """What IPython shows in place of a traceback."""
        return [f"AuditError: {self}"]


def packaged_table(name: str) -> Object:
    """One of our own TOML files, by its path in the package."""
    return tomllib.loads(Path(__file__).parents[1].joinpath(name).read_text(encoding="utf-8"))


def as_dict(value: Json) -> Object:
    return value if isinstance(value, dict) else {}


def as_list(value: Json) -> list[Json]:
    return value if isinstance(value, list) else []


def as_text(value: Json) -> str:
    return value if isinstance(value, str) else ""


def several(given: Any) -> list[Any]:
    """An argument that takes several things, also when it is given just one."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str | dict) else [given]


def lists_by_key(pairs: Iterable[tuple[Key, Value]]) -> dict[Key, list[Value]]:
    """The values under each key, in the order in which they came."""
    lists: dict[Key, list[Value]] = {}
    for key, value in pairs:
        lists.setdefault(key, []).append(value)
    return lists


def is_number(value: Json) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def compact(value: Json) -> str:
    return _COMPACT.encode(value)


def as_sent(value: Json) -> str:
    """Compact JSON, many times faster. A float may be spelt another way, so nothing that is stored rests on it."""
    try:
        return orjson.dumps(value).decode()
    except TypeError:  # a very large number, or half of a surrogate pair
        return compact(value)


def sorted_json(value: Json) -> str:
    return _SORTED.encode(value)


def pretty(value: Json) -> str:
    """Indented JSON. Python reads a number such as 1e999 as infinity, and would write a word that JSON lacks."""
    text = json.dumps(value, ensure_ascii=False, indent=2) + "\n"
    if any(word in text for word in _AS_JSON):
        return _STRING_OR_CONSTANT.sub(lambda match: _AS_JSON.get(match[0], match[0]), text)
    return text


def plain(value: Json) -> str:
    """A value as a person would write it: a string without its quotes."""
    return unicodedata.normalize("NFC", value) if isinstance(value, str) and value else sorted_json(value)


def canonical(value: Json, key: str = "") -> Json:
    """The same value without the orderings that carry no meaning."""
    if isinstance(value, dict):
        return {name: canonical(value[name], name) for name in sorted(value)}
    if isinstance(value, list):
        members = [canonical(member) for member in value]
        unordered = key in ("required", "enum", "type", "anyOf", "oneOf", "allOf", "tools")
        return sorted(members, key=compact) if unordered else members
    if key == "default" and isinstance(value, str) and " " not in value:
        return ",".join(sorted(value.split(",")))  # some servers join a set, in a new order at each start
    return value


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=6).hexdigest()


def child(pointer: str, key: str | int) -> str:
    return f"{pointer}/{str(key).replace('~', '~0').replace('/', '~1')}"


def steps(pointer: str) -> list[str]:
    return [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]


def step_into(value: Json, step: str) -> Json:
    if isinstance(value, list):
        return value[int(step)] if step.isdecimal() and len(step) < 9 and int(step) < len(value) else None
    return as_dict(value).get(step)


def lookup(value: Json, pointer: str) -> Json:
    for step in steps(pointer):
        value = step_into(value, step)
    return value


def too_deep(value: Json) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        level = [
            member
            for holder in level
            for member in (holder.values() if type(holder) is dict else holder)
            if type(member) is dict or type(member) is list
        ]
        if not level:
            return False
    return True


def nearest(word: str, options: Iterable[str], cutoff: float = 0.6) -> str | None:
    return next(iter(difflib.get_close_matches(word[:200], sorted(options), n=1, cutoff=cutoff)), None)


def one_of(kind: str, word: str, options: Iterable[str]) -> str:
    """The word, or the error for a mistyped name, with a suggestion."""
    if word in options:
        return word
    match = nearest(str(word), options)
    hint = f"Did you mean {match!r}?" if match else f"Choose from: {', '.join([*options][:20]) or '(none)'}."
    raise AuditError(f"Unknown {kind} {str(word)!r}. {hint}")


def require_version(stored: Object, newest: int, where: object) -> None:
    version = stored.get("version", 1)
    if not isinstance(version, int):
        raise AuditError(f"The version of {where} must be a whole number without quotes, not {version!r}.")
    if version > newest:
        raise AuditError(f"{where} has format version {version}, and this auditkit reads up to {newest}. Upgrade it.")
