"""Variables in a source, and keeping its values out of everything that is stored or shown."""

import os
import re
import shlex
import socket
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from auditkit.collect import credentials, harmless
from auditkit.collect.credentials import SAYS_NOTHING
from auditkit.collect.files import free_name, read_text
from auditkit.collect.packages import variable_name
from auditkit.collect.progress import advice
from auditkit.collect.redaction import map_texts, redactor
from auditkit.model.data import AuditError, Json, as_dict
from auditkit.model.settings import Source
from auditkit.reading.secrets import secrets_in

_PLACEHOLDER = re.compile(r"\$\{([^}]*)\}")
_MASKED = re.compile(r"\$\{[^}]*\}|\x00")
_DEFAULT = re.compile(r"\$\{(?:env:)?(\w+):[-=]([^}]+)\}")
IN_ARGUMENTS = re.compile(r"\$\$\{|\$\{([A-Za-z_]\w*)\}")  # of a probe, where `$${` stands for `${`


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


def as_given(stored: Source) -> Source:
    """A stored source with this user's doubtful values back in their places."""
    filled = _rewritten(stored, lambda text: _PLACEHOLDER.sub(lambda m: stored.doubtful.get(m[1], m[0]), text))
    return replace(filled, doubtful={})


def variables(source: Source) -> list[str]:
    return list(dict.fromkeys(name.removeprefix("env:") for name in _PLACEHOLDER.findall(repr(source.to_table()))))


def needed_variables(source: Source) -> list[str]:
    """The variables that a source names, and that nothing gives."""
    given = {"python", "port", *os.environ, *source.doubtful}
    return [name for name in variables(source) if ":" not in name and given.isdisjoint({name, _settable(name)})]


def secret_variable(label: str) -> str:
    return _settable(variable_name(label) or "SECRET")


class _Hider:
    """Puts variables in the place of a source's values, and holds the values."""

    def __init__(self, source: Source) -> None:
        self.source, self.taken = source, set(variables(source))
        self.secrets, self.doubtful = dict(source.secrets), dict(source.doubtful)

    def _variable(self, name: str, value: str, is_secret: bool) -> str:
        # The last word keeps a doubtful value apart from a variable that the user has set for something else.
        label = name if name in self.source.env else f"{self.source.name} {name}"
        wanted = secret_variable(label if is_secret else f"{self.source.name} {name} value")
        variable = free_name(wanted, self.taken, "_")
        self.taken.add(variable)
        (self.secrets if is_secret else self.doubtful)[variable] = value
        return f"${{{variable}}}"

    def hide(self, name: str, value: str) -> str:
        is_secret = bool(credentials.in_value(name, value))
        if not is_secret and harmless.is_harmless(name, value, self.source.cwd):
            return value
        bare = credentials.without_scheme(value)
        # What stands between the user's own variables is hidden too, unless it only joins them.
        runs = bare.split("\0")
        joins = re.compile(r"\W{,3}" if len(runs) > 1 else "")
        hidden = (run if joins.fullmatch(run) else self._variable(name, run, is_secret) for run in runs)
        return value.removesuffix(bare) + "\0".join(hidden)

    def without_default(self, match: re.Match[str]) -> str:
        """`${NAME}` for a `${NAME:-default}` whose default is not known to be harmless."""
        name, default = match.groups()
        filled = _rewritten(self.source, lambda text: _DEFAULT.sub(r"\2", text))
        is_secret = credentials.in_value(name, default) or any(secret in default for secret in clear_secrets(filled))
        if not is_secret and harmless.in_setting(name, default, _Hider(filled).hide) == default:
            return match[0]
        if not os.environ.get(name):
            (self.secrets if is_secret else self.doubtful).setdefault(name, default)
        return f"${{{name}}}"


def _unmasked(changed: str, original: str) -> str:
    variables = iter(_MASKED.findall(original))
    return re.sub("\0", lambda _: next(variables), changed)


def storable(source: Source) -> Source:
    """The source with a variable in place of each value that is not known to be harmless.

    The values are in its `secrets`, which stay off the disk, and in its `doubtful`, which stay out of the audit.
    """
    hider = _Hider(source)
    source = _rewritten(source, lambda text: _DEFAULT.sub(hider.without_default, text))

    def setting(name: str, value: str) -> str:
        return _unmasked(harmless.in_setting(name, _MASKED.sub("\0", value), hider.hide), value)

    words = [word if word == "${python}" else _MASKED.sub("\0", word) for word in source.argv]
    argv = list(map(_unmasked, harmless.in_command(words, hider.hide), source.argv))
    safe = replace(
        source,
        command=source.command if argv == source.argv else argv,
        url=_unmasked(harmless.in_address(_MASKED.sub("\0", source.url), hider.hide), source.url),
        headers={name: setting(name, value) for name, value in source.headers.items()},
        env={name: setting(name, value) for name, value in source.env.items()},
        oauth={key: setting(key, value) if key == "client_secret" else value for key, value in source.oauth.items()},
    )
    used = variables(safe)
    secrets, doubtful = (
        {name: value for name, value in held.items() if name in used or source.path}
        for held in (hider.secrets, hider.doubtful)
    )
    return replace(safe, secrets=secrets, doubtful=doubtful)


def clear_secrets(source: Source) -> dict[str, str]:
    """The secrets that a source holds in the clear, each with its variable. A server may echo a part of a value."""
    held = storable(replace(source, secrets={})).secrets
    return {secret: name for name, value in held.items() for secret in (value, *credentials.in_value("", value))}


def shown(source: Source) -> Source:
    """The source as its user is asked to approve it. What could be run must not hide behind a secret's name."""
    whole = repr(source.to_table())
    first = next((word for word in source.argv if word[:1] != "-" and not harmless.LAUNCHERS.fullmatch(word)), "")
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


def _secret_arguments(arguments: Json) -> dict[str, str]:
    """The secrets that a probe's arguments hold in the clear, each with a name."""
    by_name = ((name, str(value)) for name, value in as_dict(arguments).items() if credentials.is_secret_name(name))
    found = (*secrets_in(arguments), *by_name)
    return {v: secret_variable(name) for name, v in found if v.lower() not in SAYS_NOTHING and "${" not in v}


def _looks_plain(value: str) -> bool:
    """Short, or a path, or plain words. Where a server says such a thing, it is no echo of a secret."""
    return len(value) < 8 or os.path.lexists(value) or harmless.is_plain(value)


class Expanded:
    """A source with its variables filled in, and the means to take its values out of what the server says.

    `redact` is for a message, and takes out all that audit.toml would not hold. `in_result` leaves a plain word that is
    no known secret, and `in_definitions` also a dummy key.
    """

    def __init__(self, source: Source, arguments: Json = None) -> None:
        self._given = {"python": sys.executable}
        self._typed, self._remembered = source.secrets, source.doubtful
        self._unset: list[str] = []
        self._secrets = {value: name for name, value in source.secrets.items()}
        filled = _rewritten(source, lambda text: _PLACEHOLDER.sub(self._value, text))
        self._sent = _secret_arguments(arguments)
        as_texts = {name: str(v) if str(v) in self._sent else v for name, v in as_dict(arguments).items()}  # a PIN
        self.named_arguments = redactor(self._sent)(as_texts)  # as they were given, with names for their secrets
        self.arguments = map_texts(arguments, lambda text: IN_ARGUMENTS.sub(self._argument, text))
        if self._unset:
            how = advice("Set it in the shell, or", "Give it in its box or as “Token”, or set it")
            raise AuditError(
                f"Not set in the environment: {', '.join(dict.fromkeys(self._unset))}. "
                f"{how} with os.environ in a notebook, and try again. Or give the whole source again."
            )
        # Python imports from the folder that it starts in, and the demo is trusted only as our own code.
        cwd = str(Path(__file__).parents[2]) if source.is_demo else filled.cwd
        self.source = replace(filled, url=_usable(filled.url), cwd=cwd)
        doubtful = {v: name for name, v in (storable(filled).doubtful | source.doubtful).items() if len(v) > 3}
        secrets = {value: name for value, name in doubtful.items() if not _looks_plain(value)}
        secrets |= clear_secrets(filled) | self._secrets
        self.redact = redactor(doubtful | self._sent | secrets)
        self.in_result = redactor(self._sent | secrets)
        self.in_definitions = redactor(secrets, in_prose=True)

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
        is_secret = credentials.is_secret_name(name) or not _looks_plain(value)
        if is_secret and value.lower() not in SAYS_NOTHING and not credentials.is_path(value):
            self._secrets[value] = name
        return value
