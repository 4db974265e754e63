"""Secrets in what a server sends: known by the name of their field, or by their own form."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from auditkit.model.data import Json, as_dict, as_list, as_text
from auditkit.model.text import clip, code, listing
from auditkit.reading.text import name_words
from auditkit.reading.vocabulary import cues

_STORED_FORMS = ("hash", "hashed", "digest", "salt", "value", "encrypted", "b64", "hex")
_HEADERS = (["authorization"], ["cookie"], ["set", "cookie"])
_HEADER_KEYS = ("columns", "column_names", "headers", "header", "fields")
_MASKED = re.compile(r"(?i)\W*(?:redacted|hidden|masked|null|none|true|false|(?:not ?|un)?set)?\W*|.*([*•]{3}|x{6}).*")
_FORMS = {
    "a private key": r"-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]{40,}",
    "an access key": r"\b(?:AKIA[A-Z0-9]{16}\b|gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,}|xox[abps]-\d[\w-]{20,}"
    r"|[sr]k_live_[A-Za-z0-9]{16,}|sk-(?=[\w-]{0,40}\d)(?=[\w-]{0,40}[A-Z])[\w-]{20,})",
    "a password in an address": r"://[\w.-]{0,60}:([^\s/@\"'`${}<>]{3,200})@",
    "a token in a header": r"(?i)(?:\bauthorization\W{1,6}[a-z]+|\bbearer(?= +\S*\d)) +([\w.~+/=-]{6,})",
    "a cookie": r"(?i)\bcookie\\?[\"']?: *\\?[\"']?([\w.-]+=[^\s\"'`$][^\n\"'\\]{3,})",
}
_ELEMENT = re.compile(r"<((?:\w+:)?([\w-]{2,60}))(?:\s[^<>]{0,200})?>(?:<!\[CDATA\[)?([^<]{1,2000}?)(?:\]\]>)?</\1>")
_ASSIGNED = re.compile(
    r"""(?<![\w-])([A-Za-z][\w-]{2,60})(?:\\?["'])? ?[:=] *\\?"""
    r"""(?:"([^"\n]*?)\\?"|'([^'\n]*)'|(?=([^\s,;&"']{1,2000})))"""
)


class Secret(NamedTuple):
    name: str  # of its field, or else what it looks like
    value: str

    @property
    def by_form(self) -> bool:
        return self.name in _FORMS


def named(names: Iterable[str]) -> str:
    """The names of secrets, for a message."""
    return listing(name if name in _FORMS else code(name) for name in sorted(names))


def is_secret_name(name: str) -> bool:
    """`client_secret`, and also `password_hash`."""
    said = [word for word in name_words(name) if word not in _STORED_FORMS and not word.isdigit()]
    return bool(cues.secret_name(" ".join(said))) or said[-2:] == ["session", "token"] or said in _HEADERS


def _is_real(value: Json) -> bool:
    return isinstance(value, str) and not _MASKED.fullmatch(value[:200])


def _in_table(header: Json, rows: Iterable[Json]) -> Iterator[Secret]:
    """The cells under a secret's name."""
    names = [as_text(as_dict(cell).get("name", cell)).strip() for cell in as_list(header)]
    if len(names) > 1 and (columns := [n for n, name in enumerate(names) if len(name) < 60 and is_secret_name(name)]):
        for row in (row for row in map(as_list, rows) if len(row) == len(names)):
            yield from (Secret(names[n], row[n].strip()) for n in columns if _is_real(row[n]))


def _in_text_table(text: str) -> Iterator[Secret]:
    first, _, rest = text.lstrip().partition("\n")
    for separator in (separator for separator in ",\t|;" if rest and separator in first):
        with suppress(csv.Error):
            yield from _in_table(
                next(csv.reader([first], delimiter=separator)), csv.reader(rest.splitlines(), delimiter=separator)
            )


def secrets_in_text(text: str) -> Iterator[Secret]:
    """Keys of a well-known form, and values that follow a secret's name."""
    for name, form in _FORMS.items():
        for match in re.finditer(form, text):
            if _is_real(value := match[match.lastindex or 0]):
                yield Secret(name, value)
    yield from _in_text_table(text)
    yield from (Secret(m[2], m[3]) for m in _ELEMENT.finditer(text) if is_secret_name(m[2]) and _is_real(m[3]))
    for match in _ASSIGNED.finditer(text):
        value = match[match.lastindex or 0]
        is_prose = match[4] and value.rstrip(".").isalpha() and text.startswith(" ", match.end() + len(value))
        if is_secret_name(match[1]) and _is_real(value) and not is_prose and value[0] not in "{[":
            yield Secret(match[1], value)


def secrets_in(value: Json, name: str = "") -> Iterator[Secret]:
    """In JSON data, at any depth, and in tables."""
    if isinstance(value, list):
        yield from _in_table(next(iter(value), None), value[1:])
        for member in value:
            yield from secrets_in(member, name)
    elif isinstance(value, dict):
        label = as_text(value.get("name") or value.get("key")) or name  # a setting, given as a name and a value
        header = next((value[key] for key in _HEADER_KEYS if key in value), None)
        for key, member in value.items():
            yield from _in_table(header, as_list(member))
            yield from secrets_in(member, label if key == "value" else key)
    elif is_secret_name(name) and _is_real(value):
        yield Secret(name, value)
    elif isinstance(value, str):
        yield from secrets_in_text(value)


def spellings(secrets: Iterable[Secret]) -> list[str]:
    """Each value as it is and as JSON may write it, the longest first."""
    values = {secret.value for secret in secrets}
    escaped = {json.dumps(value, ensure_ascii=only)[1:-1] for value in values for only in (True, False)}
    return sorted(
        values | escaped | {text.replace("/", "\\/") for text in escaped}, key=lambda text: (-len(text), text)
    )


def masked(text: str, spelt: Sequence[str], most: int) -> str:
    """The start of a text with these values masked, also one that the cut splits."""
    text = text[: most + 1 + len(spelt[0])] if spelt else text
    for value in spelt:
        text = text.replace(value, "•" * len(value))
    return clip(text, most)


def without_secret_fields(value: Json) -> Json:
    """A sample, less the fields that no schema should ask for."""
    if isinstance(value, dict):
        kept = (key for key, member in value.items() if not (isinstance(member, str) and is_secret_name(key)))
        return {key: without_secret_fields(value[key]) for key in kept}
    return list(map(without_secret_fields, value)) if isinstance(value, list) else value
