"""Variables in a source, and keeping secrets out of everything that is stored or shown."""

import html
import json
import os
import re
import shlex
import socket
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote, unquote

from auditkit.collect import credentials
from auditkit.collect.files import read_text
from auditkit.collect.packages import variable_name
from auditkit.collect.progress import advice
from auditkit.model.data import AuditError, Json
from auditkit.model.settings import Source

_PLACEHOLDER = re.compile(r"\$\{([^}]*)\}")
_SAYS_NOTHING = ("", "true", "false", "0", "1", "none", "null")


def _rewritten(source: Source, change: Callable[[str], str]) -> Source:
    argv = [change(part) for part in source.argv]
    return replace(
        source,
        command=source.command if argv == source.argv else argv,
        url=change(source.url),
        cwd=change(source.cwd),
        headers={key: change(value) for key, value in source.headers.items()},
        env={key: change(value) for key, value in source.env.items()},
        oauth={key: change(value) if isinstance(value, str) else value for key, value in source.oauth.items()},
    )


def _settable(name: str) -> str:
    """A shell cannot set a variable whose name starts with a digit."""
    return f"MCP_{name}" if name[:1].isdigit() else name


def needed_variables(source: Source) -> list[str]:
    """The variables that a source names, and that neither the environment nor a default gives."""
    named = dict.fromkeys(name.removeprefix("env:") for name in _PLACEHOLDER.findall(repr(source.to_table())))
    return [
        name
        for name in named
        if ":" not in name and name not in ("python", "port") and os.environ.keys().isdisjoint({name, _settable(name)})
    ]


def secret_variable(label: str) -> str:
    return _settable(variable_name(label) or "SECRET")


def clear_secrets(source: Source) -> dict[str, str]:
    """The secrets that a source holds in the clear, each with the variable that should hold it."""
    named = _PLACEHOLDER.findall(repr(source.to_table()))
    blanked = _rewritten(source, lambda text: _PLACEHOLDER.sub("\0", text))
    settings = [*blanked.env.items(), *blanked.headers.items(), ("url", blanked.url)]
    settings.append(("client_secret", blanked.oauth.get("client_secret", "")))
    candidates = [pair for setting in settings for pair in credentials.in_setting(*setting)]
    found: dict[str, str] = {}
    for name, written in [*candidates, *credentials.in_arguments(blanked.argv)]:
        value = credentials.without_scheme(written)
        if not (
            value.strip().lower() in _SAYS_NOTHING or "\0" in value or value in found or credentials.is_path(value)
        ):
            variable = secret_variable(name if name in source.env else f"{source.name} {name}")
            found[value] = f"{variable}_{len(found)}" if variable in (*found.values(), *named) else variable
    return found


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


def _redactor(secrets: Mapping[str, str]) -> Callable[[str], str]:
    """Puts its variable in place of each secret in a text."""
    if not secrets:
        return str
    parts = {
        part: name
        for value, name in secrets.items()
        for part in (unquote(value), value.strip(), *value.splitlines())  # a log may show one line of a key
        if len(part.strip()) >= 8
    }
    names = parts | dict(secrets)
    values = sorted(names, key=len, reverse=True)
    # A short secret is replaced only as a whole word, or it would garble everything.
    patterns = (
        f"({_however_escaped(value)})" if len(value) >= 8 else rf"(?<![\w-])({_however_escaped(value)})(?![\w-])"
        for value in values
    )
    pattern = re.compile("|".join([*patterns, r"\$\{[\w:.-]+\}"]))

    def variable(match: re.Match[str]) -> str:
        return "${" + names.get(match[0], names[values[match.lastindex - 1]]) + "}" if match.lastindex else match[0]

    return lambda text: pattern.sub(variable, text)


def storable(source: Source) -> Source:
    """The source with a variable in place of each secret. Only its `secrets`, which are never stored, hold them."""
    found = clear_secrets(source)
    safe = _rewritten(source, _redactor(found))
    used = _PLACEHOLDER.findall(repr(safe.to_table()))
    values = source.secrets | {name: value for value, name in found.items()}
    return replace(safe, secrets={name: value for name, value in values.items() if name in used or source.path})


def origin(source: Source) -> str:
    """The source as a report names it."""
    safe = storable(source)
    return " ".join(shlex.quote(part) if " " in part else part for part in safe.argv) or safe.url


def _free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return int(listener.getsockname()[1])


def _usable(url: str) -> str:
    """The address with its password encoded, if it could not be read otherwise."""
    info = credentials.user_info(url)
    unreadable = re.match(r"[^:/?#@]*:\d*[^\d/?#@][^/?#@]*[/?#]", info)
    return url.replace(info, quote(info, safe=":%"), 1) if unreadable else url


class Expanded:
    """A source with its variables filled in, and the means to take their values out of any text again."""

    def __init__(self, source: Source) -> None:
        self._given = {"python": sys.executable}
        self._typed = source.secrets
        self._unset: list[str] = []
        self._secrets: dict[str, str] = {}
        filled = _rewritten(source, lambda text: _PLACEHOLDER.sub(self._value, text))
        if self._unset:
            how = advice("Set it in the shell, or", "Give it as “Token” in the start form, or set it")
            raise AuditError(
                f"Not set in the environment: {', '.join(dict.fromkeys(self._unset))}. "
                f"{how} with os.environ in a notebook, and try again."
            )
        secrets = clear_secrets(filled) | self._secrets
        self.source = replace(filled, url=_usable(filled.url))
        self._anywhere = _redactor(secrets)
        self._in_definitions = _redactor({s: n for s, n in secrets.items() if not re.fullmatch(r"[a-z]{,10}|.{,5}", s)})

    def _value(self, match: re.Match[str]) -> str:
        name, has_default, default = match[1].removeprefix("env:").partition(":-")
        if name == "port" and name not in self._given:
            self._given[name] = str(_free_port())
        if name in self._given:
            return self._given[name]
        if name.startswith("file:"):
            name, value = "SECRET_FILE", read_text(Path(name[5:]).expanduser()).strip()
        elif not (value := self._typed.get(name) or os.environ.get(name) or os.environ.get(_settable(name), "")):
            if not has_default and name not in os.environ:
                self._unset.append(_settable(name))
            return default
        is_secret = name in self._typed or credentials.is_secret_name(name) or not credentials.looks_plain(value)
        if is_secret and value.lower() not in _SAYS_NOTHING and not credentials.is_path(value):
            self._secrets[value] = name
        return value

    def redact(self, value: Json, definitions: bool = False) -> Json:
        """The value without the secrets. In definitions a dummy key such as "test" is far likelier to be a word."""
        without = self._in_definitions if definitions else self._anywhere

        def cleaned(part: Json) -> Json:
            if isinstance(part, dict):
                return {cleaned(key): cleaned(member) for key, member in part.items()}
            if isinstance(part, list):
                return [cleaned(member) for member in part]
            return without(part) if isinstance(part, str) else part

        return value if without is str else cleaned(value)
