"""Variables in a source, and keeping secrets out of everything that is stored or shown."""

import os
import re
import shlex
import socket
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from urllib.parse import quote, unquote

from auditkit.collect.configs import variable_name
from auditkit.collect.files import read_text
from auditkit.model.data import AuditError, Json
from auditkit.model.settings import Source

_PLACEHOLDER = re.compile(r"\$\{([^}]*)\}")
_SECRET_NAME = re.compile(
    r"(?i)(key|token|secret|passw(or)?d|pass|pwd|auth|authorization|credentials?|cookie|signature|(?<![a-z])(sig|pat))$"
)
_TOKEN_LIKE = re.compile(r"(?<![\w+=-])(?=[\w+=-]*\d)(?=[\w+=-]*[A-Za-z])(?=[\w+=-]*[A-Za-z\d]{12})[\w+=-]{20,}")
_USER_INFO = re.compile(r"://(?:[^/\s:]*:)?([^/\s]+)@")
_ASSIGNMENT = re.compile(r"""([\w-]+)["']?\s*[=:]\s*["']?(?:(?:Bearer|Basic|[Tt]oken) +)?([^\s&"',;]+)""")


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


def _candidates(source: Source) -> Iterator[tuple[str, str]]:
    """Each value that may be a secret, with a name for it."""
    argv = source.argv
    flags = [(flag, value) for flag, value in pairwise(argv) if flag[:1] == "-" != value[:1]]
    secret = [("client_secret", source.oauth.get("client_secret", ""))]
    for name, value in [*source.env.items(), *source.headers.items(), *flags, *secret]:
        if _SECRET_NAME.search(name):
            yield name, re.sub(r"^(?:Bearer|Basic|[Tt]oken) +", "", value)
    for name, text in [*source.env.items(), *source.headers.items(), ("url", source.url), *(("arg", a) for a in argv)]:
        yield from (("password", value) for value in _USER_INFO.findall(text))
        for part in re.split(r"[?&#]", text):
            yield from ((key, value) for key, value in _ASSIGNMENT.findall(part) if _SECRET_NAME.search(key))
        if name == "url" or not re.search(r"[/\\]", text):
            tail = text.partition("://")[2].partition("/")[2] if name == "url" else text
            yield from ((f"{name}_secret", value) for value in _TOKEN_LIKE.findall(tail.replace("=", " ", 1)))


def clear_secrets(source: Source) -> dict[str, str]:
    """The secrets that a source holds in the clear, each with the variable that should hold it."""
    found: dict[str, str] = {}
    for name, value in _candidates(source):
        if value and "${" not in value and value not in found and value.lower() not in ("true", "false", "0", "1"):
            variable = variable_name(name if name in source.env else f"{source.name} {name}")
            found[value] = f"{variable}_{len(found)}" if variable in found.values() else variable
    return found


def _without(text: str, secrets: dict[str, str]) -> str:
    forms = {form: name for value, name in secrets.items() for form in (value, quote(value, safe=""), unquote(value))}
    if not any(form in text for form in forms):
        return text
    # A short secret is replaced only as a whole word, or it would garble everything.
    patterns = (re.escape(f) if len(f) >= 8 else rf"(?<![\w-]){re.escape(f)}(?![\w-])" for f in sorted(forms, key=len))
    return re.sub("|".join(reversed(list(patterns))), lambda match: "${" + forms[match[0]] + "}", text)


def storable(source: Source) -> Source:
    """The source with a variable in place of each secret."""
    secrets = clear_secrets(source)
    return _rewritten(source, lambda text: _without(text, secrets))


def origin(source: Source) -> str:
    """The source as a report names it."""
    safe = storable(source)
    return " ".join(shlex.quote(part) if " " in part else part for part in safe.argv) or safe.url


def _free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return int(listener.getsockname()[1])


class Expanded:
    """A source with its variables filled in, and the means to take their values out of any text again."""

    def __init__(self, source: Source) -> None:
        self._given = {"python": sys.executable}
        self._unset: list[str] = []
        self._secrets: dict[str, str] = {}
        self.source = _rewritten(source, lambda text: _PLACEHOLDER.sub(self._value, text))
        if self._unset:
            names = ", ".join(dict.fromkeys(self._unset))
            raise AuditError(f"Not set in the environment: {names}. Set it, and pull again.")
        self._secrets = clear_secrets(self.source) | self._secrets

    def _value(self, match: re.Match[str]) -> str:
        name, has_default, default = match[1].removeprefix("env:").partition(":-")
        if name == "port" and name not in self._given:
            self._given[name] = str(_free_port())
        if name in self._given:
            return self._given[name]
        if name.startswith("file:"):
            name, value = "SECRET_FILE", read_text(Path(name[5:]).expanduser()).strip()
        elif not (value := os.environ.get(name, "")):
            if not has_default and name not in os.environ:
                self._unset.append(name)
            return default
        if _SECRET_NAME.search(name) or (len(value) >= 8 and not os.path.lexists(value)):
            self._secrets[value] = name
        return value

    def redact(self, value: Json, definitions: bool = False) -> Json:
        """The value without the secrets. In definitions a dummy key such as "test" is far likelier to be a word."""
        secrets = {
            s: name for s, name in self._secrets.items() if not (definitions and re.fullmatch(r"[a-z]{,10}|.{,5}", s))
        }

        def cleaned(part: Json) -> Json:
            if isinstance(part, dict):
                return {cleaned(key): cleaned(member) for key, member in part.items()}
            if isinstance(part, list):
                return [cleaned(member) for member in part]
            return _without(part, secrets) if isinstance(part, str) else part

        return cleaned(value) if secrets else value
