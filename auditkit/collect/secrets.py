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
from typing import Self
from urllib.parse import quote, unquote

from auditkit.collect import credentials
from auditkit.collect.files import read_text
from auditkit.collect.harmless import LAUNCHERS, PLACEHOLDER, Sieve, looks_plain
from auditkit.collect.packages import variable_name
from auditkit.collect.progress import advice
from auditkit.model.data import AuditError, Json, as_dict
from auditkit.model.settings import Source
from auditkit.model.text import numbered
from auditkit.reading.secrets import secrets_in

_DEFAULT = re.compile(r"\$\{(?:env:)?(\w+):[-=]([^}]+)\}")
IN_ARGUMENTS = re.compile(r"\$\$\{|\$\{([A-Za-z_]\w*)\}")  # of a probe, where `$${` stands for `${`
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


def variables(source: Source) -> list[str]:
    return list(dict.fromkeys(name.removeprefix("env:") for name in PLACEHOLDER.findall(repr(source.to_table()))))


def needed_variables(source: Source) -> list[str]:
    """The variables that a source names, and that nothing gives."""
    given = {"python", "port", *os.environ, *source.doubtful}
    return [name for name in variables(source) if ":" not in name and given.isdisjoint({name, _settable(name)})]


def secret_variable(label: str) -> str:
    return _settable(variable_name(label) or "SECRET")


def clear_secrets(source: Source) -> dict[str, str]:
    """The secrets that a source holds in the clear, each with the variable that should hold it."""
    named = variables(source)
    blanked = _rewritten(source, lambda text: PLACEHOLDER.sub("\0", text))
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


def redactor(secrets: Mapping[str, str]) -> Callable[[str], str]:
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


def _without_defaults(source: Source) -> Source:
    """The source with `${NAME}` for each `${NAME:-default}` whose default is a secret, or may be one."""
    filled = _rewritten(source, lambda text: _DEFAULT.sub(r"\2", text))
    known, in_doubt = clear_secrets(filled), _without_doubtful(filled).doubtful.values()
    secrets, doubtful = dict(source.secrets), dict(source.doubtful)

    def stripped(match: re.Match[str]) -> str:
        name, default = match.groups()
        found = [*known, *(value for _, value in credentials.in_setting(name, default))]
        is_secret = any(secret and secret in default for secret in found)
        is_harmless = not is_secret and not any(value in default or default in value for value in in_doubt)
        if is_harmless or default.lower() in _SAYS_NOTHING or credentials.is_path(default):
            return match[0]
        if not os.environ.get(name):
            (secrets if is_secret else doubtful).setdefault(name, default)
        return f"${{{name}}}"

    return replace(_rewritten(source, lambda text: _DEFAULT.sub(stripped, text)), secrets=secrets, doubtful=doubtful)


def _without_doubtful(source: Source) -> Source:
    doubtful, taken = dict(source.doubtful), set(variables(source))

    def hide(label: str, value: str) -> str:
        # The last word keeps it apart from a variable that the user has set for something else.
        wanted = secret_variable(f"{source.name} {label} value")
        name = next(name for name in numbered(wanted, "_") if name not in taken)
        taken.add(name)
        doubtful[name] = value
        return f"${{{name}}}"

    sieve = Sieve(source.cwd, hide)
    argv = sieve.arguments(source.argv)
    return replace(
        source,
        command=source.command if argv == source.argv else argv,
        url=sieve.address(source.url),
        headers={name: sieve.setting(name, value) for name, value in source.headers.items()},
        env={name: sieve.setting(name, value) for name, value in source.env.items()},
        doubtful=doubtful,
    )


def storable(source: Source) -> Source:
    """The source with a variable in place of all that is not known to be harmless.

    The values are in its `secrets`, which stay off the disk, and in its `doubtful`, which stay out of the audit.
    """
    source = _without_defaults(source) if _DEFAULT.search(repr(source.to_table())) else source
    found = clear_secrets(source)
    safe = _without_doubtful(_rewritten(source, redactor(found)))
    used = variables(safe)

    def needed(values: dict[str, str]) -> dict[str, str]:
        return {name: value for name, value in values.items() if name in used or source.path}

    secrets = source.secrets | {name: value for value, name in found.items()}
    return replace(safe, secrets=needed(secrets), doubtful=needed(safe.doubtful))


def shown(source: Source) -> Source:
    """The source as its user is asked to approve it. What could be run must not hide behind a secret's name."""
    whole = repr(source.to_table())
    first = next((word for word in source.argv if word[:1] != "-" and not LAUNCHERS.fullmatch(word)), "")
    known = {
        value: name
        for value, name in clear_secrets(source).items()
        if whole.count(value) == 1 and value != first and not re.search(r"[\s$`;|&<>()]", value)
    }
    return _rewritten(source, redactor(known))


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


def map_texts(value: Json, change: Callable[[str], str]) -> Json:
    """A JSON value with each of its texts changed, keys too."""
    if isinstance(value, dict):
        return {change(key): map_texts(member, change) for key, member in value.items()}
    if isinstance(value, list):
        return [map_texts(member, change) for member in value]
    return change(value) if isinstance(value, str) else value


def secret_arguments(arguments: Json) -> dict[str, str]:
    """The secrets that a probe's arguments hold in the clear, each with a name."""
    by_name = ((name, str(value)) for name, value in as_dict(arguments).items() if credentials.is_secret_name(name))
    found = (*secrets_in(arguments), *by_name)
    return {v: secret_variable(name) for name, v in found if v.lower() not in _SAYS_NOTHING and "${" not in v}


class Expanded:
    """A source with its variables filled in, and the means to take their values out of any text again."""

    @classmethod
    def of_server(cls, source: Source, arguments: Json = None) -> Self:
        """What is kept out of the stored source is kept out of what the server says, too."""
        safe = storable(source)
        return cls(replace(source, secrets=safe.secrets, doubtful=safe.doubtful), arguments)

    def __init__(self, source: Source, arguments: Json = None) -> None:
        self._given = {"python": sys.executable}
        self._typed, self._remembered = source.secrets, source.doubtful
        self._unset: list[str] = []
        self._secrets: dict[str, str] = {}
        filled = _rewritten(source, lambda text: PLACEHOLDER.sub(self._value, text))
        self._sent = secret_arguments(arguments)
        self.arguments = map_texts(arguments, lambda text: IN_ARGUMENTS.sub(self._argument, text))
        if self._unset:
            how = advice("Set it in the shell, or", "Give it in its box or as “Token”, or set it")
            raise AuditError(
                f"Not set in the environment: {', '.join(dict.fromkeys(self._unset))}. "
                f"{how} with os.environ in a notebook, and try again."
            )
        secrets = clear_secrets(filled) | {value: name for name, value in source.secrets.items()} | self._secrets
        doubtful = {value: name for name, value in source.doubtful.items() if len(value) > 3}
        self.source = replace(filled, url=_usable(filled.url))
        self._anywhere = redactor(doubtful | self._sent | secrets)
        secrets = {value: name for value, name in doubtful.items() if not looks_plain(value)} | secrets
        self._in_definitions = redactor({s: n for s, n in secrets.items() if not re.fullmatch(r"[a-z]{,10}|.{,5}", s)})

    def _argument(self, match: re.Match[str]) -> str:
        if not match[1]:
            return "${"
        if value := self._value(match):
            self._sent[value] = match[1]
        return value

    def _value(self, match: re.Match[str]) -> str:
        name, has_default, default = match[1].removeprefix("env:").replace(":=", ":-", 1).partition(":-")
        if name == "port" and name not in self._given:
            self._given[name] = str(_free_port())
        if name in self._given:
            return self._given[name]
        if name.startswith("file:"):
            name, value = "SECRET_FILE", read_text(Path(name[5:]).expanduser()).strip()
        elif not (value := self._typed.get(name) or os.environ.get(name) or os.environ.get(_settable(name), "")):
            if not has_default and name not in os.environ and name not in self._remembered:
                self._unset.append(_settable(name))
            return self._remembered.get(name, default)
        is_secret = name in self._typed or credentials.is_secret_name(name) or not looks_plain(value)
        if is_secret and value.lower() not in _SAYS_NOTHING and not credentials.is_path(value):
            self._secrets[value] = name
        return value

    def redact(self, value: Json, definitions: bool = False) -> Json:
        """The value without the secrets. In definitions a dummy key such as "test" is far likelier to be a word."""
        without = self._in_definitions if definitions else self._anywhere
        return value if without is str else map_texts(value, without)
