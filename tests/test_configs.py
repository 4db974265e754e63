"""Clients' configs: listed without a start, and expanded in each one's own dialect."""

import json

import pytest
from helpers import all_text, plain

import auditkit
from auditkit import AuditError, Source
from auditkit.collect.secrets import Expanded
from auditkit.collect.sources import resolve

URL = "http://127.0.0.1:9/mcp"
SIGNED = {"url": URL, "headers": {"Authorization": "Bearer abc"}}


def remote(section, placeholder, key="url"):
    return json.dumps({section: {"desk": {key: URL, "headers": {"Authorization": f"Bearer {placeholder}"}}}})


CONFIGS = {
    ".mcp.json": (remote("mcpServers", "${UNSET_ONE:-abc}"), SIGNED),
    ".claude.json": (
        json.dumps({"projects": {"/a": {"mcpServers": {"desk": {"type": "sse", "url": URL}}}}}),
        {"transport": "sse"},
    ),
    "cursor.json": (remote("mcpServers", "${env:DESK_TOKEN}"), SIGNED),
    "vscode.json": ("// note\n" + remote("servers", "${input:desk-token}")[:-1] + ",}", SIGNED),
    "windsurf.json": (remote("mcpServers", "${file:token.txt}", "serverUrl"), SIGNED),
    "gemini.json": (remote("mcpServers", "$DESK_TOKEN", "httpUrl"), SIGNED),
    "codex.toml": (
        f'[mcp_servers.desk]\nurl = "{URL}"\nbearer_token_env_var = "DESK_TOKEN"\nstartup_timeout_sec = 45',
        SIGNED | {"timeout": 45},
    ),
    "zed.json": (
        json.dumps({"context_servers": {"desk": {"command": {"path": "node", "args": ["a b.js"]}}}}),
        {"argv": ["node", "a b.js"]},
    ),
    "env-file.json": (
        json.dumps({"mcpServers": {"desk": {"command": "node", "envFile": "${workspaceFolder}/a.env"}}}),
        {"env": {"A": "b c"}},
    ),
}


@pytest.mark.parametrize("name", CONFIGS)
def test_each_dialect(tmp_path, monkeypatch, name):
    text, wanted = CONFIGS[name]
    monkeypatch.setenv("DESK_TOKEN", "abc")
    for file, content in {name: text, "token.txt": "abc\n", "a.env": '# note\nexport A="b c"\n'}.items():
        (tmp_path / file).write_text(content)
    assert list(auditkit.list_servers(name)) == ["desk"]
    source = Expanded(resolve(Source(path=tmp_path / name, server="desk"))).source
    assert {key: getattr(source, key) for key in wanted} == wanted


@pytest.mark.parametrize("spelling", ["registryType packageArguments", "registry_type package_arguments"])
def test_a_registry_file(tmp_path, spelling):
    kind, arguments = spelling.split()
    package = {
        kind: "npm",
        "identifier": "@a/b",
        "version": "1.2",
        arguments: [{"type": "named", "name": "--at", "default": "north"}],
    }
    remotes = [{"type": "sse", "url": "https://{host}/sse", "variables": {"host": {"default": "a.invalid"}}}]
    (tmp_path / "server.json").write_text(json.dumps({"name": "a/b", "packages": [package], "remotes": remotes}))
    assert auditkit.list_servers("server.json") == {
        "npm": "npx -y @a/b@1.2 --at north",
        "remote": "https://a.invalid/sse",
    }


def test_only_the_picked_server_starts_and_its_secrets_stay_in_the_config(tmp_path, cli):
    def entry(source):
        return {
            "command": source.argv[0],
            "args": [*source.argv[1:], "--token", "flag-secret-1"],
            "env": {"SAID": "x", "API_KEY": "env-secret-2"},
        }

    servers = {"picked": entry(plain()), "other": entry(plain(pids=tmp_path / "pids"))}
    (tmp_path / "config.json").write_text(json.dumps({"mcpServers": servers}))
    unpicked, listed = cli("pull", "audit", "config.json"), cli("servers", "config.json")
    assert unpicked.code == 2 and "--server: picked, other" in unpicked.err
    assert "Did you mean 'picked'" in cli("check", "config.json", "--server", "pickd").err
    assert cli("pull", "audit", "config.json", "--server", "picked").code == cli("pull", "audit").code == 0
    assert not (tmp_path / "pids").exists()
    assert "-secret-" not in all_text(tmp_path / "audit") + listed.out + cli("report", "audit").out


def test_a_placeholder_of_another_dialect_never_goes_out():
    with pytest.raises(AuditError, match=r"Not set in the environment: secrets\.DESK"):
        auditkit.check(Source(url=URL, headers={"X-Key": "${secrets.DESK}"}))
