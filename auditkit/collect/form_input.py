"""Turning what was typed into the start form into a source, with its token, headers and variables."""

import os
import re
import shutil
from dataclasses import dataclass, field, replace

from auditkit.collect.credentials import without_scheme
from auditkit.collect.fetching import resolve
from auditkit.collect.files import locate
from auditkit.collect.secrets import needed_variables, secret_variable
from auditkit.collect.sources import meant_by
from auditkit.model.data import AuditError, Object
from auditkit.model.settings import Source

_SCRIPTS = (".py", ".js", ".mjs", ".ts", ".sh", ".exe")


def _unquoted(text: str) -> str:
    return text[1:-1] if re.fullmatch(r""""[^"]*"|'[^']*'""", text) else text


def typed_source(typed: str) -> Source:
    """An address with or without its scheme, the path of a saved list or a config, or else a command."""
    text = _unquoted(typed.strip())
    path = locate(text)
    is_program = text.endswith(_SCRIPTS) or shutil.which(text) or shutil.which(path)
    if os.path.lexists(path) and not is_program:
        return Source(path=path)
    return Source(**meant_by(text, bare_host=not is_program) or {"command": typed.strip()})


def typed_pairs(typed: str, separator: str, box: str) -> dict[str, str]:
    """Headers or variables, one a line. A variable's name alone passes on this process's value."""
    pairs = {}
    for number, line in enumerate(map(str.strip, typed.splitlines()), 1):
        if line and not line.startswith("#"):
            name, found, value = map(str.strip, line.removeprefix("export ").partition(separator))
            if not re.fullmatch(r"[\w.-]+", name) or (separator == ":" and not found):
                raise AuditError(f"“{box}”, line {number}: write a name, then {separator} and the value.")
            pairs[name] = _unquoted(value) if found else f"${{{name}}}"
    return pairs


@dataclass(repr=False)
class Access:
    """What a server needs before it answers."""

    token: str = ""
    token_name: str = ""  # of the header or the variable that takes it
    headers: dict[str, str] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    oauth: Object = field(default_factory=dict)
    timeout: float = 0

    def added_to(self, source: Source) -> Source:
        if not isinstance(live := resolve(source), Source):
            return source
        if not live.url and (self.headers or self.oauth):
            raise AuditError("“Headers” and “OAuth” are for an address, and this is a command. Use “Variables”.")
        if not live.command and self.env:
            raise AuditError("“Variables” are for a command, and this is an address. Use “Headers”.")
        source = replace(
            source,
            headers=source.headers | self.headers,
            env=source.env | self.env,
            oauth=self.oauth or ({} if self.token else source.oauth),
            timeout=self.timeout or source.timeout,
        )
        return self._with_token(source, live) if self.token else source

    def _with_token(self, source: Source, live: Source) -> Source:
        """The token is kept as a variable's value, so it is a secret whatever it looks like."""
        asked = needed_variables(replace(live, headers=live.headers | self.headers, env=live.env | self.env))
        name, secret = self.token_name or (asked[0] if len(asked) == 1 else ""), without_scheme(self.token)
        if not re.fullmatch(r"[\w.-]*", name):
            raise AuditError("“Token's name” must be the name of a header or a variable, and nothing more.")
        if name in asked:
            return replace(source, secrets=source.secrets | {name: secret})
        if live.url:
            header, scheme = name or "Authorization", self.token.removesuffix(secret)
            scheme = scheme or ("Bearer " if header.lower() == "authorization" else "")
            variable = secret_variable(f"{source.name} {header}")
            headers = source.headers | {header: f"{scheme}${{{variable}}}"}
            return replace(source, headers=headers, secrets=source.secrets | {variable: secret})
        if not name:
            raise AuditError("A command gets its token in a variable. Give that variable under “Token's name”.")
        variable = secret_variable(name)
        return replace(
            source, env=source.env | {name: f"${{{variable}}}"}, secrets=source.secrets | {variable: self.token}
        )
