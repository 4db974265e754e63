"""The servers in a client's config or a registry's server.json, with placeholders rewritten as `${NAME}`."""

import os
import re
from pathlib import Path

from auditkit.collect.files import read_text
from auditkit.model.data import AuditError, Json, Object, as_dict, as_list, as_text, is_number
from auditkit.model.settings import Source

_SECTIONS = ("mcpServers", "servers", "context_servers", "mcp_servers")
_RUNNERS = {"npm": ["npx", "-y"], "pypi": ["uvx"], "oci": ["docker", "run", "-i", "--rm"], "nuget": ["dnx", "--yes"]}


def variable_name(text: str) -> str:
    return re.sub(r"\W+", "_", text, flags=re.ASCII).strip("_").upper()


def _placeholders(text: Json, config: Path, gemini: bool) -> str:
    workspace = config.parent.parent if config.parent.name.startswith(".") else config.parent
    known = {
        "workspaceFolder": str(workspace), "workspaceFolderBasename": workspace.name,
        "userHome": str(Path.home()), "pathSeparator": os.sep, "/": os.sep,
    }  # fmt: skip

    def rewritten(match: re.Match[str]) -> str:
        kind, _, name = match[1].partition(":")
        if kind == "input":
            return "${" + variable_name(name) + "}"
        return "${" + name + "}" if kind == "env" else known.get(match[1], match[0])

    text = str(text).lower() if isinstance(text, bool) else str(text)
    # Only Gemini CLI expands a bare $NAME inside a value, but no client means a whole value of that form literally.
    text = re.sub(r"\$([A-Za-z_]\w*)" if gemini else r"^(?:Bearer )?\$([A-Z_][A-Z\d_]*)$", _braced, text)
    return re.sub(r"\$\{([^}]*)\}", rewritten, text)


def _braced(match: re.Match[str]) -> str:
    return match[0].replace("$" + match[1], "${" + match[1] + "}")


def _env_file(path: Path) -> dict[str, str]:
    pairs = re.findall(r"^\s*(?:export\s+)?(\w+)\s*=[ \t]*(.*?)\s*$", read_text(path), re.M)
    return {key: value[1:-1] if value[:1] in ("'", '"') else value.split(" #")[0] for key, value in pairs}


def server_source(name: str, entry: Object, config: Path, gemini: bool) -> Source:
    """One server of a config. Files that the entry names are read only now, once it has been picked."""

    def expand(text: Json) -> str:
        return _placeholders(text, config, gemini)

    if isinstance(entry.get("command"), dict):  # Zed's older form
        entry = entry | entry["command"] | {"command": entry["command"].get("path")}
    url = as_text(entry.get("httpUrl") or entry.get("serverUrl") or entry.get("url"))
    command = [entry["command"], *as_list(entry.get("args"))] if entry.get("command") else []
    if not command and not url.startswith(("http://", "https://", "$")):
        raise AuditError(f"{name!r} in {config} has no command and no http(s) address, so it cannot be pulled.")
    env = _env_file(config.parent / expand(entry["envFile"])) if entry.get("envFile") else {}
    for passed in as_list(entry.get("env_vars")):
        variable = str(as_dict(passed).get("name", passed))
        env[variable] = "${" + variable + "}"
    headers = as_dict(entry.get("headers")) | as_dict(entry.get("http_headers"))
    headers |= {key: f"${{{variable}}}" for key, variable in as_dict(entry.get("env_http_headers")).items()}
    if token := entry.get("bearer_token_env_var"):
        headers["Authorization"] = f"Bearer ${{{token}}}"
    timeout = entry.get("startup_timeout_sec") or (entry["timeout"] / 1000 if is_number(entry.get("timeout")) else 0)
    return Source(
        name=name,
        command=[expand(part) for part in command],
        url="" if command else expand(url),
        transport="sse" if entry.get("type") == "sse" else "",
        env=env | {key: expand(value) for key, value in as_dict(entry.get("env")).items()},
        headers={key: expand(value) for key, value in headers.items()},
        cwd=expand(entry.get("cwd") or ""),
        timeout=timeout if is_number(timeout) and timeout >= 1 else 0,
    )


def _camel(holder: Json) -> Object:
    return {re.sub(r"_(\w)", lambda m: m[1].upper(), key): value for key, value in as_dict(holder).items()}


def _registry_value(setting: Object) -> str | None:
    """A value from the registry's defaults, or else the variable that must supply it."""
    value = setting.get("value", setting.get("default"))
    if value is None:
        variable = variable_name(as_text(setting.get("name") or setting.get("valueHint")))
        return "${" + variable + "}" if setting.get("isRequired") or variable in os.environ else None

    def filled(match: re.Match[str]) -> str:
        return str(as_dict(as_dict(setting.get("variables")).get(match[1])).get("default", f"${{{match[1].upper()}}}"))

    return re.sub(r"(?<!\$)\{(\w+)\}", filled, str(value))


def _registry_pairs(settings: Json) -> list[tuple[Object, str]]:
    pairs = [(setting, _registry_value(setting)) for setting in map(_camel, as_list(settings))]
    return [(setting, value) for setting, value in pairs if value is not None]


def _registry_arguments(settings: Json) -> list[str]:
    pairs = _registry_pairs(settings)
    return [
        part for s, value in pairs for part in ([s.get("name", ""), value] if s.get("type") == "named" else [value])
    ]


def _registry_servers(stored: Object) -> dict[str, Object]:
    entries: list[tuple[str, Object]] = []
    for package in map(_camel, as_list(stored.get("packages"))):
        kind, target = as_text(package.get("registryType")), as_text(package.get("identifier"))
        env = {as_text(s.get("name")): value for s, value in _registry_pairs(package.get("environmentVariables"))}
        if package.get("version") and (kind != "oci" or ":" not in target):
            target += f"{':' if kind == 'oci' else '@'}{package['version']}"
        runner, *flags = _RUNNERS.get(kind, [""])
        flags += [part for key in env for part in ("-e", key)] if kind == "oci" else []
        before, after = (_registry_arguments(package.get(key)) for key in ("runtimeArguments", "packageArguments"))
        entries.append((kind, {"command": runner, "args": [*flags, *before, target, *after], "env": env}))
    for remote in map(_camel, as_list(stored.get("remotes"))):
        headers = {as_text(s.get("name")): value for s, value in _registry_pairs(remote.get("headers"))}
        url = _registry_value(remote | {"value": remote.get("url", "")})
        entries.append(
            ("remote", {"url": url, "type": remote.get("type", remote.get("transportType")), "headers": headers})
        )
    return _named(entries)


def _named(entries: list[tuple[str, Object]]) -> dict[str, Object]:
    named: dict[str, Object] = {}
    for name, entry in entries:
        named[f"{name}-{len(named) + 1}" if name in named else name] = entry
    return named


def config_servers(stored: Json) -> dict[str, Object] | None:
    """Each server's entry by name, or None if this is no config."""
    top = as_dict(stored)
    if isinstance(top.get("tools"), list):
        return None
    if "name" in top and ("packages" in top or "remotes" in top):
        return _registry_servers(top)
    holders = [top, as_dict(top.get("mcp")), *map(as_dict, as_dict(top.get("projects")).values())]
    sections = [holder[key] for holder in holders for key in _SECTIONS if isinstance(holder.get(key), dict)]
    return _named([(name, as_dict(e)) for section in sections for name, e in section.items()]) if sections else None
