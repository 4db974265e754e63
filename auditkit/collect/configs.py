"""Reading the servers in a client's config as sources, with each client's placeholders rewritten as `${NAME}`."""

import io
import os
import re
from collections.abc import Callable
from pathlib import Path

from auditkit.collect.files import home_expanded, project_root, read_text
from auditkit.collect.packages import as_setting, bundle_entry, registry_entries, variable_name
from auditkit.model.data import AuditError, Json, Object, as_dict, as_list, as_text, is_number, lookup
from auditkit.model.settings import Source
from auditkit.reading.text import loosely

_SECTIONS = ("mcpServers", "servers", "context_servers", "mcp_servers")
_OF_A_PROJECT = (".mcp.json", "opencode.json", "opencode.jsonc")
_WORKSPACE = ("workspaceFolder", "workspacePath", "CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT")
_MOST_SECONDS = 3600  # of a timeout in Cline, which counts seconds where other clients count milliseconds


def _project(config: Path) -> Path | None:
    """The folder that a client is opened on when it reads this config. A user's own config belongs to none."""
    if config.parent.name.startswith(".") and config.parent.parent != Path.home():
        return config.parent.parent
    is_users = config.parent.name.startswith(".") or config.parent.parent.name == ".config"
    return config.parent if config.name in _OF_A_PROJECT and not is_users else None


def _is_geminis(config: Path) -> bool:
    return "gemini" in f"{config.parent.name}/{config.name}".lower()


def _braced(match: re.Match[str]) -> str:
    return match[0].replace("$" + match[1], "${" + match[1] + "}")


def _placeholders(value: Json, config: Path, workspace: Path, unset: str | None) -> str:
    """`unset` is what Gemini CLI makes of a variable that is not set. With None, it has to be set."""
    gemini = _is_geminis(config)
    known = {
        **dict.fromkeys(_WORKSPACE, str(workspace)),
        **dict.fromkeys(("__dirname", "extensionPath"), str(config.parent)),
        **dict.fromkeys(("pathSeparator", "/"), os.sep),
        "workspaceFolderBasename": workspace.name,
        "userHome": str(Path.home()),
    }

    def rewritten(match: re.Match[str]) -> str:
        kind, _, name = match[1].partition(":")
        if kind == "input":
            return "${" + variable_name(name) + "}"
        if gemini and unset is not None and match[1].isidentifier() and match[1] not in known:
            return "${" + f"{match[1]}:-{unset.format(match[1])}" + "}"
        return "${" + name + "}" if kind == "env" else known.get(match[1], match[0])

    def of_opencode(match: re.Match[str]) -> str:
        if match[1] == "file":
            return "${file:" + str(config.parent / home_expanded(match[2])) + "}"
        return "${" + match[2] + ("}" if unset is None else ":-}")

    # Only Gemini CLI expands a bare $NAME inside a value, but no client means a whole value of that form literally.
    text = re.sub(r"\$([A-Za-z_]\w*)" if gemini else r"^(?:Bearer )?\$([A-Z_][A-Z\d_]*)$", _braced, as_setting(value))
    text = re.sub(r"\$\{\{ *(?:secrets|inputs)\.(\w+) *\}\}", r"${\1}", text)  # Continue's
    return re.sub(r"(?<!\$)\{(env|file):([^}]+)\}", of_opencode, re.sub(r"\$\{([^}]*)\}", rewritten, text))


def _env_file(path: Path) -> dict[str, str]:
    from dotenv import dotenv_values

    stored = dotenv_values(stream=io.StringIO(read_text(path)), interpolate=False)
    return {name: value for name, value in stored.items() if value is not None}


def _passed_on(entry: Object) -> tuple[dict[str, str], dict[str, str]]:
    """The variables and headers that Codex fills from its own environment. It leaves out those that are not set."""
    names = [str(as_dict(passed).get("name", passed)) for passed in as_list(entry.get("env_vars"))]
    named = as_dict(entry.get("env_http_headers"))
    headers = {key: f"${{{name}}}" for key, name in named.items() if os.environ.get(str(name), "").strip()}
    if token := entry.get("bearer_token_env_var"):
        headers["Authorization"] = f"Bearer ${{{token}}}"
    return {name: f"${{{name}}}" for name in names if name in os.environ}, headers


def _timeout(entry: Object, config: Path) -> float:
    given: Json = entry.get("timeout") or entry.get("connectionTimeout")
    if is_number(given) and (given > _MOST_SECONDS or "connectionTimeout" in entry or _is_geminis(config)):
        given /= 1000
    seconds: Json = entry.get("startup_timeout_sec") or given
    return float(seconds) if is_number(seconds) and seconds >= 1 else 0


def _oauth(entry: Object, expand: Callable[[Json], str]) -> Object:
    """How the client signs in. Cursor writes `auth.CLIENT_ID`, and the others `oauth.clientId`."""
    given = {loosely(key): value for key, value in as_dict(entry.get("oauth") or entry.get("auth")).items()}
    if given.get("callbackport"):
        given["redirecturi"] = f"http://localhost:{given['callbackport']}/callback"
    keys = ("client_id", "client_secret", "redirect_uri")
    oauth: Object = {key: expand(given[loosely(key)]) for key in keys if given.get(loosely(key))}
    if scopes := given.get("scopes") or given.get("scope"):
        oauth["scopes"] = [str(scope) for scope in as_list(scopes)] or str(scopes).split()
    return oauth | {"flow": "browser"} if given.get("enabled", oauth) else {}


def server_source(name: str, entry: Object, config: Path) -> Source:
    """One server of a config. Files that the entry names are read only now, once it has been picked."""
    project = Path(as_text(entry["project"])) if entry.get("project") else _project(config)

    def expand(value: Json, unset: str | None = None) -> str:
        return _placeholders(value, config, project or config.parent, unset)

    if isinstance(entry.get("command"), dict):  # Zed's older form
        entry = entry | entry["command"] | {"command": entry["command"].get("path")}
    url = expand(as_text(entry.get("httpUrl") or entry.get("serverUrl") or entry.get("url")))
    program = entry.get("command")
    command = [*(as_list(program) or [program]), *as_list(entry.get("args"))] if program else []
    if not command and not url.startswith(("http://", "https://", "$")):
        raise AuditError(f"{name!r} in {config} has no command and no http(s) address, so it cannot be pulled.")
    env, headers = _passed_on(entry)
    env = (_env_file(config.parent / expand(entry["envFile"])) if entry.get("envFile") else {}) | env
    given = as_dict(entry.get("env") or entry.get("environment"))
    env |= {key: expand(value, "") for key, value in given.items() if value is not None}
    for place in ("/http_headers", "/headers", "/requestOptions/headers"):
        headers = as_dict(lookup(entry, place)) | headers
    cwd = home_expanded(expand(entry.get("cwd") or ""))
    start = project or (config.parent if cwd and not config.parent.name.startswith(".") else project_root())
    return Source(
        name=name,
        command=[expand(part, "${}") for part in command],
        url="" if command and not entry.get("listens") else url,
        transport="sse" if entry.get("type") == "sse" else "",
        env=env,
        headers={key: expand(value) for key, value in headers.items()},
        cwd=cwd if cwd.startswith("${") else str(start / cwd),
        oauth=_oauth(entry, expand),
        timeout=_timeout(entry, config),
    )


def _named(entries: list[tuple[str, Object]]) -> dict[str, Object]:
    named: dict[str, Object] = {}
    for name, entry in entries:
        named[f"{name}-{len(named) + 1}" if name in named else name] = entry
    return named


def config_servers(stored: Json) -> dict[str, Object] | None:
    """Each server's entry by name, or None if this is no config."""
    top = as_dict(stored)
    inner = as_dict(top.get("server"))
    if "mcp_config" in inner:
        return {as_text(top.get("name")) or "bundle": bundle_entry(top)}
    if isinstance(top.get("tools"), list):
        return None
    for described in (top, inner):  # the registry's API wraps the file
        if "name" in described and ("packages" in described or "remotes" in described):
            return _named(registry_entries(described))
    mcp = as_dict(top.get("mcp"))
    sections = [holder[key] for holder in (top, mcp) for key in _SECTIONS if isinstance(holder.get(key), dict)]
    for folder, project in as_dict(top.get("projects")).items():  # Claude Code's
        if isinstance(servers := as_dict(project).get("mcpServers"), dict):
            sections.append({name: as_dict(entry) | {"project": folder} for name, entry in servers.items()})
    if of_opencode := {name: e for name, e in mcp.items() if as_dict(e).get("type") in ("local", "remote")}:
        sections.append(of_opencode)
    for entry in map(as_dict, as_list(top.get("mcpServers"))):  # Continue's
        sections.append({str(entry.get("name") or entry.get("uses")): entry})
    if top and all(as_dict(entry).keys() & {"command", "url"} for entry in top.values()):  # a plugin's .mcp.json
        sections = sections or [top]
    return _named([(name, as_dict(e)) for one in sections for name, e in one.items()]) if sections else None
