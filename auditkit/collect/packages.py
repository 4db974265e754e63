"""The servers of a published package, as a config's entries: a registry's server.json, or an MCPB manifest."""

import os
import re
import sys
from collections.abc import Collection
from pathlib import Path

from auditkit.model.data import Json, Object, as_dict, as_list, as_text

_RUNNERS = {"npm": ["npx", "-y"], "pypi": ["uvx"], "oci": ["docker", "run", "-i", "--rm"], "nuget": ["dnx", "--yes"]}
_SETTINGS = ("runtimeArguments", "packageArguments", "environmentVariables")
_PLACEHOLDER = re.compile(r"\$\{?(\w+)\}?|\{\{ *(\w+) *\}\}")  # which a release job fills in
_USER_SETTING = re.compile(r"\$\{user_config\.([^}]+)\}")


def variable_name(text: str) -> str:
    return re.sub(r"\W+", "_", text, flags=re.ASCII).strip("_").upper()


def as_setting(value: Json) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _camel(holder: Json) -> Object:
    return {re.sub(r"_(\w)", lambda m: m[1].upper(), key): value for key, value in as_dict(holder).items()}


def _variable(setting: Object) -> str:
    return variable_name(as_text(setting.get("name") or setting.get("valueHint")))


def _is_switch(setting: Object) -> bool:
    """Whether an argument takes no value. The format cannot say so, but one that asks its user for nothing is one."""
    asks = setting.keys() & {"value", "default", "description", "valueHint", "placeholder", "choices", "format"}
    return setting.get("type") == "named" and (setting.get("format") == "boolean" or not asks)


def _registry_value(setting: Object) -> str | None:
    """A value from the registry's defaults, or else the variable that must supply it."""
    value = setting.get("value", setting.get("default"))
    if value is None and _is_switch(setting) and setting.get("isRequired", "format" not in setting):
        return "true"
    if value is None:
        is_wanted = setting.get("isRequired") or _variable(setting) in os.environ
        return "${" + _variable(setting) + "}" if is_wanted else None

    def filled(match: re.Match[str]) -> str:
        return str(as_dict(as_dict(setting.get("variables")).get(match[1])).get("default", f"${{{match[1].upper()}}}"))

    return re.sub(r"(?<!\$)\{(\w+)\}", filled, as_setting(value))


def _registry_pairs(settings: Json) -> list[tuple[Object, str]]:
    pairs = [(setting, _registry_value(setting)) for setting in map(_camel, as_list(settings))]
    return [(setting, value) for setting, value in pairs if value is not None]


def _argument(setting: Object, value: str) -> list[str]:
    if setting.get("type") != "named":
        return [value]
    given = os.environ.get(_variable(setting), value) if value == "${" + _variable(setting) + "}" else value
    if _is_switch(setting) or not given:
        return [] if given == "false" or setting.get("default") == "" else [as_text(setting.get("name"))]
    return [as_text(setting.get("name")), value]


def _registry_arguments(settings: Json, without: Collection[str] = ()) -> list[str]:
    arguments = (_argument(setting, value) for setting, value in _registry_pairs(settings))
    return [part for argument in arguments if " ".join(argument) not in without for part in argument]


def _address(transport: Object, settings: list[tuple[Object, str]]) -> Object:
    """Where a server is reached. A package's address may name its own arguments and variables, as in `{port}`."""
    variables = {
        name: {"default": value}
        for setting, value in settings
        for key in ("name", "valueHint")
        for name in (as_text(setting.get(key)), as_text(setting.get(key)).lstrip("-"))
    }
    url = re.sub(r"\{-+", "{", as_text(transport.get("url")))
    return {
        "url": _registry_value({"value": url, "variables": variables | as_dict(transport.get("variables"))}),
        "type": transport.get("type", transport.get("transportType")),
        "headers": {as_text(s.get("name")): value for s, value in _registry_pairs(transport.get("headers"))},
    }


def _note(package: Object, placeholders: list[str]) -> str:
    """What somebody who picks this entry should know, and its command does not show."""
    settings = [_camel(setting) for key in (*_SETTINGS, "headers") for setting in as_list(package.get(key))]
    optional = [_variable(setting) for setting in settings if _registry_value(setting) is None]
    notes = [f"the version is a placeholder, so set {name}" for name in placeholders]
    return "; ".join([*notes, f"optional: {', '.join(optional)}"] if optional else notes)


def _package(package: Object) -> Object:
    kind, target = as_text(package.get("registryType")), as_text(package.get("identifier"))
    env = {as_text(s.get("name")): value for s, value in _registry_pairs(package.get("environmentVariables"))}
    runner, *flags = _RUNNERS.get(kind, [""])
    before = _registry_arguments(package.get("runtimeArguments"), without=(*flags, target, target.partition(":")[0]))
    after = _registry_arguments(package.get("packageArguments"))
    flags += [part for key in env for part in ("-e", key)] if kind == "oci" else []
    if package.get("version") and (kind != "oci" or ":" not in target):
        target += f"{':' if kind == 'oci' else '@'}{package['version']}"
    note = _note(package, ["".join(names) for names in _PLACEHOLDER.findall(target)])
    target = _PLACEHOLDER.sub(r"${\1\2}", target)
    if kind == "nuget" and after and after[0] != "--":  # or dnx takes them for its own
        after.insert(0, "--")
    entry: Object = {"command": runner, "args": [*flags, *before, target, *after], "env": env, "note": note}
    if runner and (transport := _camel(package.get("transport"))).get("url"):
        settings = [pair for key in _SETTINGS for pair in _registry_pairs(package.get(key))]
        entry |= _address(transport, settings) | {"listens": True}
    return entry


def registry_entries(stored: Object) -> list[tuple[str, Object]]:
    packages = [(as_text(p.get("registryType")), _package(p)) for p in map(_camel, as_list(stored.get("packages")))]
    remotes = map(_camel, as_list(stored.get("remotes")))
    return packages + [("remote", _address(remote, []) | {"note": _note(remote, [])}) for remote in remotes]


def bundle_entry(manifest: Object) -> Object:
    """A bundle's command on this system. What it asks its user for is read from `USER_CONFIG_NAME`."""
    config = as_dict(manifest["server"]["mcp_config"])
    override = as_dict(as_dict(config.get("platform_overrides")).get(sys.platform))
    folders = {"HOME": Path.home()} | {n.upper(): Path.home() / n for n in ("Desktop", "Documents", "Downloads")}

    def answers(key: str) -> list[str]:
        asked, variable = as_dict(as_dict(manifest.get("user_config")).get(key)), variable_name(f"user_config {key}")
        default = asked.get("default")
        if variable in os.environ or default in (None, "", []):
            return ["${" + variable + ("}" if asked.get("required") else ":-}")]
        return [as_setting(value) for value in as_list(default) or [default]]

    def filled(value: Json) -> str:
        text = _USER_SETTING.sub(lambda match: ",".join(answers(match[1])), as_setting(value))
        return re.sub(r"\$\{(\w+)\}", lambda match: str(folders.get(match[1], match[0])), text)

    arguments: list[Json] = []
    for argument in as_list(override.get("args") or config.get("args")):
        whole = _USER_SETTING.fullmatch(str(argument))  # then each value of a list is an argument
        arguments += answers(whole[1]) if whole else [argument]
    return {
        "command": filled(override.get("command") or config.get("command") or ""),
        "args": [filled(argument) for argument in arguments],
        "env": {key: filled(v) for key, v in (as_dict(config.get("env")) | as_dict(override.get("env"))).items()},
        "cwd": "${__dirname}",
    }
