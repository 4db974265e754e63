"""The contents of audit.toml, checked."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Self

from auditkit.model.data import AuditError, Object, one_of, require_version
from auditkit.model.finding import SEVERITIES

SETTINGS_VERSION = 1
REVISIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28")
DEFAULT_REVISION = "2025-11-25"
DEFAULT_TIMEOUT = 120.0  # a first `npx` start can take a minute
BUDGET_CLASSES = ("core", "specialized", "hosted_only", "internal_or_legacy")
THRESHOLDS = {
    "context_window": 200_000,
    "surface_tokens": 20_000,
    "tool_tokens": 2_500,
    "result_tokens": 10_000,
    "wasted_tokens": 200,
    "large_limit": 1_000,
    "large_surface": 30,
    "shared_by": 4,
}

_Kinds = Mapping[str, Any]
_NAMES = {str: "text in quotes", list: "a list", dict: "a table", int: "a whole number"}
_TOP: _Kinds = {
    "version": int, "name": str, "auditor": str, "protocol": str, "baseline": str, "clients": list, "docs": list,
    "code": str, "surfaces": dict, "rules": dict, "thresholds": dict, "intended": dict, "tools": dict,
}  # fmt: skip
_SOURCE: _Kinds = {
    "command": str | list, "url": str, "path": str, "server": str, "transport": str, "cwd": str,
    "headers": dict, "env": dict, "oauth": dict, "timeout": int | float,
}  # fmt: skip
_OAUTH: _Kinds = {
    "flow": str,
    "issuer": str,
    "client_id": str,
    "client_secret": str,
    "scopes": list,
    "redirect_uri": str,
}
_TOOL: _Kinds = {
    "budget_class": str, "sample_prompts": list, "symptom_triggers": list, "negative_space": list,
    "side_effects": list, "format_examples": dict, "probes": list, "expects": dict,
}  # fmt: skip


def _checked(table: object, kinds: _Kinds, where: str) -> Object:
    if not isinstance(table, dict):
        raise AuditError(f"{where} must be a table.")
    for key, value in table.items():
        kind = kinds[one_of(f"key in {where}:", key, kinds)]
        if not isinstance(value, kind) or isinstance(value, bool):
            raise AuditError(f"{key!r} in {where} must be {_NAMES.get(kind, kind)}, not {value!r}.")
    return table


def split_command(command: str, windows: bool = os.name == "nt") -> list[str]:
    """Split as a shell would, keeping the backslashes of a Windows path."""
    try:
        return shlex.split(command.replace("\\", "\\\\") if windows else command)
    except ValueError as error:
        raise AuditError(f"The command cannot be split into arguments: {str(error).lower()}.") from None


@dataclass
class Source:
    """Where a surface's tools come from: a `command`, a `url` or the `path` of a file.

    With both a command and a url, the command is started and then reached at the url. Any value may name an
    environment variable as `${NAME}`; `${python}` is this interpreter and `${port}` a free port.
    """

    command: str | Sequence[str] = ""
    url: str = ""
    path: str | Path = ""
    name: str = ""
    server: str = ""  # which one, if the path is a client's config
    transport: str = ""  # "http" or "sse"; by default both are tried
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    env: dict[str, str] = field(default_factory=dict, repr=False)
    cwd: str = ""
    oauth: Object = field(default_factory=dict, repr=False)
    timeout: float = 0
    secrets: dict[str, str] = field(default_factory=dict, repr=False, compare=False)  # of variables; never stored
    doubtful: dict[str, str] = field(default_factory=dict, repr=False, compare=False)  # stored only for this user
    unnamed: bool = field(default=False, repr=False, compare=False)  # its name is one that we chose

    def __post_init__(self) -> None:
        if not (self.command or self.url or self.path):
            raise AuditError(f"The source {self.name!r} needs a command, a url or a path.")
        one_of("transport", self.transport or "http", ("http", "sse"))
        if _checked(self.oauth, _OAUTH, "oauth"):
            one_of("OAuth flow", self.oauth.get("flow", ""), ("browser", "client-credentials"))
        self.headers = {key: str(value) for key, value in self.headers.items()}
        self.env = {key: str(v).lower() if isinstance(v, bool) else str(v) for key, v in self.env.items()}

    @property
    def argv(self) -> list[str]:
        return split_command(self.command) if isinstance(self.command, str) else [str(part) for part in self.command]

    @property
    def is_demo(self) -> bool:
        """Whether it starts our own demo server, and nothing else."""
        is_bare = self.url in ("", "http://127.0.0.1:${port}/mcp") and not (self.env or self.headers or self.oauth)
        is_ours = self.argv[:3] == ["${python}", "-m", "auditkit.demo"]
        return is_bare and is_ours and set(self.argv[3:]) <= {"--next", "--http", "${port}"}

    def to_table(self) -> Object:
        return {member.name: getattr(self, member.name) for member in fields(self) if member.name in _SOURCE}


@dataclass
class Settings:
    name: str = ""
    auditor: str = ""
    protocol: str = ""
    baseline: str = ""
    clients: list[str] = field(default_factory=list)
    docs: list[str] = field(default_factory=list)
    code: str = ""  # the folder of the server's source, `npm:NAME` or `pypi:NAME`
    surfaces: dict[str, Source] = field(default_factory=dict)
    rules: dict[str, str] = field(default_factory=dict)
    thresholds: dict[str, int] = field(default_factory=lambda: dict(THRESHOLDS))
    intended: dict[str, str] = field(default_factory=dict)
    tools: dict[str, Object] = field(default_factory=dict)
    inputs: list[Source | Path] = field(default_factory=list, repr=False, compare=False)  # which no output may replace

    @classmethod
    def from_toml(cls, stored: Object) -> Self:
        require_version(stored, SETTINGS_VERSION, "audit.toml")
        values = {key: value for key, value in stored.items() if key != "version"}
        for key in {"protocol", "baseline"} & values.keys():
            values[key] = str(values[key])  # TOML reads an unquoted 2025-06-18 as a date
        for key in {"clients", "docs"} & values.keys():
            values[key] = [str(v) for v in (values[key] if isinstance(values[key], list) else [values[key]])]
        settings = cls(**_checked(values, _TOP, "audit.toml"))
        one_of("protocol revision", settings.protocol or DEFAULT_REVISION, REVISIONS)
        if not re.fullmatch(r"\d*|\d{4}-\d\d-\d\d\b.*", settings.baseline):
            raise AuditError(f"The baseline {settings.baseline!r} is no snapshot's number, or date such as 2026-11-01.")
        settings.surfaces = {
            name: Source(name=name, **_checked(table, _SOURCE, f"[surfaces.{name}]"))
            for name, table in values.get("surfaces", {}).items()
        }
        whole_numbers = dict.fromkeys(THRESHOLDS, int)
        settings.thresholds = THRESHOLDS | _checked(settings.thresholds, whole_numbers, "[thresholds]")
        if min(settings.thresholds.values()) < 1:
            raise AuditError("Each of the [thresholds] must be 1 or more.")
        for name, value in values.get("rules", {}).items():
            level = "off" if value is False or str(value).lower() == "off" else str(value).upper()
            settings.rules[name] = one_of(f"setting of the rule {name}:", level, ["off", *SEVERITIES])
        _checked(settings.intended, dict.fromkeys(settings.intended, str), "[intended]")
        for name, table in settings.tools.items():
            supplied = _checked(table, _TOOL, f"[tools.{name}]")
            one_of("budget class", supplied.get("budget_class", "core"), BUDGET_CLASSES)
            if not all(isinstance(arguments, dict) for arguments in supplied.get("probes", [])):
                raise AuditError(f"Each of the probes in [tools.{name}] must be a table of arguments.")
        return settings

    def intention(self, tool: str) -> str:
        """The auditor's reason why this tool may differ between surfaces."""
        return next((why or "intended" for pattern, why in self.intended.items() if fnmatchcase(tool, pattern)), "")
