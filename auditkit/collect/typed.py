"""What somebody typed into a form's boxes."""

import os
import re
import shutil

from auditkit.collect.files import home_expanded, locate
from auditkit.model.data import AuditError
from auditkit.model.settings import Source

_SAVED = (".json", ".jsonc", ".jsonl", ".toml")
_SCRIPTS = (".py", ".js", ".mjs", ".ts", ".sh", ".exe")
# Only this machine is taken to speak plain HTTP, since a token may go to the address.
_ADDRESS = re.compile(
    r"(?:(?P<near>localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[::1\])|[\w-]+(?:\.[\w-]+)+|[\w-]+(?=:\d))(?::\d+)?(?:[/?]\S*)?"
)


def _unquoted(text: str) -> str:
    return text[1:-1] if re.fullmatch(r""""[^"]*"|'[^']*'""", text) else text


def typed_source(typed: str) -> Source:
    """An address with or without its scheme, the path of a saved list or a config, or else a command."""
    text = _unquoted(typed.strip())
    if re.match(r"(?i)https?://", text):
        return Source(url=text)
    path = locate(".") / home_expanded(text)
    if text.lower().endswith(_SAVED) and (os.path.lexists(path) or " " not in text):
        return Source(path=path)
    if not (text.endswith(_SCRIPTS) or shutil.which(text) or shutil.which(path)):
        if os.path.lexists(path):
            return Source(path=path)
        if address := _ADDRESS.fullmatch(text):
            return Source(url=f"{'http' if address['near'] else 'https'}://{text}")
    return Source(command=typed.strip())


def typed_pairs(typed: str, separator: str, box: str) -> dict[str, str]:
    """Headers or variables, one a line. A variable's name alone passes on this process's value."""
    pairs = {}
    for number, line in enumerate(map(str.strip, typed.splitlines()), 1):
        if line and not line.startswith("#"):
            name, found, value = map(str.strip, line.removeprefix("export ").partition(separator))
            if not re.fullmatch(r"[\w.-]+", name) or (separator == ":" and not found):
                raise AuditError(f"{box}, line {number}: write a name, then {separator} and the value.")
            pairs[name] = _unquoted(value) if found else f"${{{name}}}"
    return pairs
