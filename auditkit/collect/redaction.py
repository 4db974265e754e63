"""Taking known secrets out of a text, however it writes them."""

import html
import json
import re
from collections.abc import Callable, Mapping
from urllib.parse import quote, unquote

from auditkit.model.data import Json


def _however_escaped(secret: str) -> str:
    """A pattern for a secret as it is, and as a log may write it: in JSON, a repr, an address or HTML."""

    def symbol(match: re.Match[str]) -> str:
        sign = match[0]
        if sign[0] == "\\":
            return r"(?:\\|%5[cC]|u005[cC])" + f"{{1,{len(sign) * 8}}}+"
        written = {sign, json.dumps(sign)[1:-1].lstrip("\\"), quote(sign, safe=""), html.escape(sign)}
        written |= {f"{mark}{ord(sign):02x}" for mark in ("u00", "x", "%")} | {
            f"&#{ord(sign)};",
            sign.replace(" ", "+"),
        }
        longest_first = sorted(written, key=lambda form: (-len(form), form))
        return rf"\\{{,7}}+(?i:{'|'.join(map(re.escape, longest_first))})"

    return re.sub(r"\\+|[^A-Za-z\d]", symbol, secret)


def map_texts(value: Json, change: Callable[[str], str]) -> Json:
    """A JSON value with each of its texts changed, keys too."""
    if isinstance(value, dict):
        return {change(key): map_texts(member, change) for key, member in value.items()}
    if isinstance(value, list):
        return [map_texts(member, change) for member in value]
    return change(value) if isinstance(value, str) else value


def redactor(secrets: Mapping[str, str], in_prose: bool = False) -> Callable[[Json], Json]:
    """Puts its variable in place of each secret in a text, or in all the texts of a JSON value.

    `in_prose`, a dummy key such as "test" is far likelier to be a word, and stays.
    """
    stays = re.compile(r"[a-z]{,10}|.{,5}" if in_prose else "")
    if not (secrets := {value: name for value, name in secrets.items() if not stays.fullmatch(value)}):
        return lambda value: value
    parts = {
        part: name
        for value, name in secrets.items()
        for part in (unquote(value), value.strip(), *value.splitlines())  # a log may show one line of a key
        if len(part.strip()) >= 8
    }
    names = parts | secrets
    values = sorted(names, key=len, reverse=True)
    # A short secret is replaced only as a whole word, or it would garble everything.
    patterns = (
        f"({_however_escaped(value)})" if len(value) >= 8 else rf"(?<![\w-])({_however_escaped(value)})(?![\w-])"
        for value in values
    )
    pattern = re.compile("|".join([*patterns, r"\$\{[\w:.-]+\}"]))

    def variable(match: re.Match[str]) -> str:
        return "${" + names.get(match[0], names[values[match.lastindex - 1]]) + "}" if match.lastindex else match[0]

    return lambda value: map_texts(value, lambda text: pattern.sub(variable, text))
