"""What we know of code by its words alone. The patterns are in library.toml."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache

from auditkit.model.data import packaged_table

_KNOWN = packaged_table("code/handlers/library.toml")


@cache
def _pattern(table: str, name: str) -> re.Pattern[str]:
    return re.compile(_KNOWN[table][name], re.X)


def says(name: str, text: str) -> re.Match[str] | None:
    return _pattern("words", name).search(text)


def parts_used(texts: Sequence[str]) -> list[str]:
    """The transports and other parts of an SDK that these files name."""
    return [name for name in _KNOWN["uses"] if any(map(_pattern("uses", name).search, texts))]


@lru_cache(maxsize=10_000)
def sort_of(path: str) -> str:
    if says("http", path):
        return "http"
    return next((name for name in _KNOWN["calls"] if _pattern("calls", name).fullmatch(path)), "")
