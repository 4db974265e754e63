"""Token counts: exact under o200k_base, or an estimate where the vocabulary cannot be had."""

import re
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import TypedDict

from auditkit.model.data import Json, as_dict, as_sent, as_text
from auditkit.model.surface import Snapshot
from auditkit.model.tool import Tokens, Tool

_DOWNLOAD_SECONDS = 20
_PIECE = re.compile(r" ?[A-Z]?[a-z]{1,11}| ?[A-Z]{1,4}|\d{1,3}| ?[!-/:-@\[-^`{-~]{1,4}|\s{1,16}|[^\x00-\x7f]{1,2}")
_LONGEST_RUN = 5_000


@cache
def _encoder() -> Callable[[str], list[int]] | None:
    loaded: list[Callable[[str], list[int]]] = []

    def load() -> None:
        with suppress(Exception):
            import tiktoken

            loaded.append(tiktoken.get_encoding("o200k_base").encode_ordinary)

    loader = threading.Thread(target=load, daemon=True)  # tiktoken's download has no timeout
    loader.start()
    loader.join(_DOWNLOAD_SECONDS)
    return loaded[0] if loaded else None


def is_exact() -> bool:
    return _encoder() is not None


def estimate(text: str) -> int:
    return len(_PIECE.findall(text))


def count(text: str) -> int:
    encode = _encoder()
    if encode is None:
        return estimate(text)
    try:
        return len(encode(text))
    except BaseException as error:  # its regex engine panics on a run of a million like characters
        if isinstance(error, KeyboardInterrupt):
            raise
        return sum(len(encode(text[start : start + _LONGEST_RUN])) for start in range(0, len(text), _LONGEST_RUN))


def _count_json(value: Json, counter: Callable[[str], int]) -> int:
    """In pieces, most of which recur. No token holds a letter and the quote after it, so the sum is exact."""
    return sum(map(counter, as_sent(value).replace('description":', 'description\0":').split("\0")))


def count_tool(raw: Json, counter: Callable[[str], int] = count) -> Tokens:
    tool = as_dict(raw)
    sent, returned = (_count_json(tool[key], counter) if key in tool else 0 for key in ("inputSchema", "outputSchema"))
    described = counter(as_text(tool.get("description")))
    return Tokens(total=_count_json(raw, counter), description=described, input=sent, output=returned)


def with_tokens(snapshot: Snapshot) -> Snapshot:
    if len(snapshot.tokens) == len(snapshot.tools) and (snapshot.tokens_exact or not is_exact()):
        return snapshot
    counter = cache(count)
    return replace(snapshot, tokens=[count_tool(raw, counter) for raw in snapshot.tools], tokens_exact=is_exact())


def tokens_for(tool: Tool, characters: int) -> int:
    """About what this many characters of a tool cost. It needs no vocabulary, so every machine reports the same."""
    return round(characters * tool.tokens["total"] / len(tool.compact))


class TokenChange(TypedDict):
    before: int
    after: int
    exact: bool


def token_change(before: Tool, after: Tool) -> TokenChange:
    return TokenChange(before=before.tokens["total"], after=after.tokens["total"], exact=is_exact())
