"""Clients' configs: listed without a start, and expanded in each one's own dialect."""

import json
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from helpers import all_text, plain
from hypothesis import given
from hypothesis import strategies as st

import auditkit
from auditkit import AuditError, Source
from auditkit.collect.fetching import resolve
from auditkit.collect.secrets import Expanded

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
        arguments: [{"type": "named", "name": "--region", "default": "north"}],
    }
    remotes = [{"type": "sse", "url": "https://{host}/sse", "variables": {"host": {"default": "a.invalid"}}}]
    (tmp_path / "server.json").write_text(json.dumps({"name": "a/b", "packages": [package], "remotes": remotes}))
    assert auditkit.list_servers("server.json") == {
        "npm": "npx -y @a/b@1.2 --region north",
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


def started(path, text, server="desk"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text if isinstance(text, str) else json.dumps(text))
    return Expanded(resolve(Source(path=path, server=server))).source


@pytest.mark.parametrize(
    ("config", "cwd", "wanted"),
    [
        ("work/.gemini/settings.json", "./server", "work/server"),
        ("home/.gemini/settings.json", "server", "server"),
        ("work/.vscode/mcp.json", "", "work"),
        ("work/.vscode/mcp.json", "${workspaceFolder}/server", "work/server"),
        ("work/opencode.json", "", "work"),
        ("home/.config/opencode/opencode.json", "", ""),
        ("work/saved.json", "", ""),
        ("work/saved.json", "server", "work/server"),
        ("work/saved.json", "~/server", "home/server"),
    ],
)
def test_a_server_starts_where_its_client_would_start_it(tmp_path, monkeypatch, config, cwd, wanted):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    source = started(tmp_path / config, {"servers": {"desk": {"command": "node", "cwd": cwd}}})
    assert source.cwd == str(tmp_path / wanted)


def test_codex_and_gemini_start_with_an_unset_variable(tmp_path, monkeypatch):
    monkeypatch.setenv("DESK_AT", "north")
    codex = '[mcp_servers.desk]\ncommand = "node"\nenv_vars = ["DESK_AT", "UNSET_ONE"]\n'
    codex += f'[mcp_servers.far]\nurl = "{URL}"\nenv_http_headers = {{ At = "DESK_AT", Other = "UNSET_ONE" }}'
    assert started(tmp_path / "config.toml", codex).env == {"DESK_AT": "north"}
    assert started(tmp_path / "config.toml", codex, "far").headers == {"At": "north"}
    entry = {"command": "node", "args": ["$UNSET_ONE"], "env": {"A": "$DESK_AT", "B": "${UNSET_ONE}"}}
    source = started(tmp_path / ".gemini/settings.json", {"mcpServers": {"desk": entry}})
    assert (source.argv, source.env) == (["node", "$UNSET_ONE"], {"A": "north", "B": ""})


@pytest.mark.parametrize("wrap", [lambda servers: servers, lambda servers: {"servers": servers}])
def test_opencode(tmp_path, monkeypatch, wrap):
    monkeypatch.setenv("DESK_AT", "north")
    (tmp_path / "work").mkdir()
    (tmp_path / "work/token.txt").write_text("abc\n")
    local = {"type": "local", "command": ["node", "a b.js"], "environment": {"A": "{env:DESK_AT}", "B": "{env:UNSET}"}}
    far = {"type": "remote", "url": URL, "headers": {"Authorization": "Bearer {file:token.txt}"}}
    path, config = tmp_path / "work/opencode.json", {"tools": {"a": False}, "mcp": wrap({"desk": local, "far": far})}
    source = started(path, config)
    assert (source.argv, source.env) == (["node", "a b.js"], {"A": "north", "B": ""})
    assert started(path, config, "far").headers == SIGNED["headers"]


def test_a_bundle_is_started_from_its_folder_with_its_users_settings(tmp_path, monkeypatch):
    config = {
        "command": "other",
        "args": ["${__dirname}${/}main.js", "${user_config.folders}", "--fast=${user_config.fast}"],
        "env": {"KEY": "${user_config.api_key}", "NOTE": "${user_config.note}"},
        "platform_overrides": {sys.platform: {"command": "node"}},
    }
    asked = {"folders": {"default": ["${HOME}", "b"]}, "fast": {"default": True}, "api_key": {"required": True}}
    path = tmp_path / "bundle/manifest.json"
    manifest = {"name": "desk", "server": {"mcp_config": config}, "user_config": asked, "tools": [{"name": "a"}]}
    with pytest.raises(AuditError, match=r"Not set in the environment: USER_CONFIG_API_KEY\."):
        started(path, manifest)
    monkeypatch.setenv("USER_CONFIG_API_KEY", "abc")
    source = started(path, manifest)
    assert source.argv == ["node", str(path.parent / "main.js"), str(Path.home()), "b", "--fast=true"]
    assert (source.env, source.cwd) == ({"KEY": "abc", "NOTE": ""}, str(path.parent))


def test_a_bundle_that_lists_tools_starts_only_when_it_is_picked(tmp_path):
    program, *arguments = plain().argv
    server = {"mcp_config": {"command": program, "args": arguments}}
    listed = [{"name": "listed", "description": "Is listed."}]
    (tmp_path / "manifest.json").write_text(json.dumps({"name": "desk", "server": server, "tools": listed}))
    assert list(auditkit.check("manifest.json").offered) == ["listed"]
    assert list(auditkit.check("manifest.json", servers=["desk"]).offered) == ["get_a", "get_b", "get_c"]


def test_a_registrys_reply_with_a_package_that_listens(tmp_path):
    package = {
        "registryType": "nuget",
        "identifier": "Desk",
        "version": "1.2",
        "packageArguments": [{"type": "named", "name": "--port", "default": "9"}],
        "transport": {"type": "sse", "url": "http://127.0.0.1:{--port}/mcp", "headers": [{"name": "A", "value": "b"}]},
    }
    source = started(tmp_path / "server.json", {"server": {"name": "a/b", "packages": [package]}}, "nuget")
    assert source.argv == ["dnx", "--yes", "Desk@1.2", "--", "--port", "9"]
    assert (source.url, source.transport, source.headers) == (URL, "sse", {"A": "b"})


KEYS = st.sampled_from(
    "name server mcp_config command args env environment platform_overrides user_config default required packages "
    "remotes transport url type headers registryType packageArguments variables value mcp cwd tools".split()
)
WORDS = st.sampled_from(
    ["local", "nuget", "${user_config.name}", "{env:A}", "{file:~nobody/a}", "~", "a\0", "http://["]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=5),
    max_leaves=12,
)
PARTS = st.dictionaries(KEYS, VALUES, max_size=6)


@given(PARTS, PARTS, st.sampled_from(["bundle", "registry", "opencode"]))
def test_any_config_is_listed_or_gives_our_error(tmp_path, part, rest, shape):
    shapes = {
        "bundle": {"server": {"mcp_config": part}},
        "registry": {"name": "a", "packages": [{"registryType": "npm"} | part], "remotes": [part]},
        "opencode": {"mcp": {"desk": part | {"type": "local"}}},
    }
    (tmp_path / "a.json").write_text(json.dumps(rest | shapes[shape]))
    assert all(isinstance(origin, str) for origin in auditkit.list_servers("a.json").values())


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("abc   # why", "abc"), ('"a # b" # why', "a # b"), ("'a b'\t# why", "a b"), ("a#b", "a#b"), (" # none", ""),
        ('"one\nB=two"', "one\nB=two"), (r'"one\n\"two\""', 'one\n"two"'), ('""', ""),
    ],
)  # fmt: skip
def test_a_file_of_variables(tmp_path, written, value):
    (tmp_path / ".env").write_text(f"# keys\nexport A={written}\nZ=last\n")
    (config := tmp_path / "CONFIG.TOML").write_text('[servers.one]\ncommand = "run"\nenvFile = ".env"\n')
    assert resolve(Source(path=config, server="one")).env == {"A": value, "Z": "last"}


def test_a_projects_server_in_claudes_own_file_starts_in_that_project(tmp_path):
    servers = {"mcpServers": {"desk": {"command": "node", "args": ["main.js"]}}}
    source = started(tmp_path / "home/.claude.json", {"projects": {str(tmp_path / "work"): servers}})
    assert source.cwd == str(tmp_path / "work")


@pytest.mark.parametrize(
    ("config", "placeholder", "section"),
    [
        (".mcp.json", "CLAUDE_PLUGIN_ROOT", "mcpServers"),
        (".mcp.json", "CLAUDE_PLUGIN_ROOT", ""),
        (".claude-plugin/plugin.json", "CLAUDE_PLUGIN_ROOT", "mcpServers"),
        ("gemini-extension.json", "extensionPath", "mcpServers"),
    ],
)
def test_a_plugin_knows_its_own_folder(tmp_path, config, placeholder, section):
    servers = {"desk": {"command": "node", "args": [f"${{{placeholder}}}/main.js"]}}
    source = started(tmp_path / "plugin" / config, {section: servers} if section else servers)
    assert source.argv == ["node", f"{tmp_path / 'plugin'}/main.js"]


@pytest.mark.parametrize(
    ("config", "given", "seconds"),
    [
        ("cline_mcp_settings.json", {"timeout": 1800}, 1800),
        ("saved.json", {"timeout": 60}, 60),
        (".mcp.json", {"timeout": 30_000}, 30),
        (".gemini/settings.json", {"timeout": 3000}, 3),
        ("config.json", {"connectionTimeout": 2000}, 2),
    ],
)
def test_a_timeout_in_each_clients_unit(tmp_path, config, given, seconds):
    assert started(tmp_path / config, {"mcpServers": {"desk": {"url": URL} | given}}).timeout == seconds


def registry(**package):
    return {"name": "a/b", "packages": [{"registryType": "oci", "identifier": "a/b", "version": "1"} | package]}


def test_a_registrys_switches_take_no_value(tmp_path, monkeypatch):
    def named(name, **rest):
        return {"type": "named", "name": name, **rest}

    monkeypatch.setenv("QUIET", "")
    monkeypatch.setenv("HOST", "")
    before = [{"type": "positional", "value": "run"}, named("--rm", value="true", format="boolean"), named("--init")]
    before.append(named("--name", value="run"))
    after = [
        named("--stdio", description="Speak stdio.", format="boolean", isRequired=True),
        named("--write", default="false", format="boolean"),
        named("--port", description="The port."),
        named("--prefix", default=""),
        named("--host", default="north"),
        named("--quiet", description="Log less."),
    ]
    source = started(tmp_path / "server.json", registry(runtimeArguments=before, packageArguments=after), "oci")
    assert " ".join(source.argv) == "docker run -i --rm --init --name run a/b:1 --stdio --host north --quiet"


@pytest.mark.parametrize("version", ["$VERSION", "${VERSION}", "{{VERSION}}"])
def test_a_placeholder_for_the_version_is_never_run(tmp_path, monkeypatch, version):
    monkeypatch.delenv("VERSION", raising=False)
    with pytest.raises(AuditError, match="Not set in the environment: VERSION"):
        started(tmp_path / "server.json", registry(version=version), "oci")
    assert "the version is a placeholder" in auditkit.list_servers("server.json")["oci"]


def test_a_registrys_optional_variables_are_listed(tmp_path):
    variables = [{"name": "DESK_REGION"}, {"name": "DESK_MODE", "default": "calm"}]
    (tmp_path / "server.json").write_text(json.dumps(registry(environmentVariables=variables)))
    assert auditkit.list_servers("server.json") == {
        "oci": "docker run -i --rm -e DESK_MODE a/b:1  (optional: DESK_REGION)"
    }


@pytest.mark.parametrize(
    ("given", "oauth"),
    [
        (
            {"oauth": {"clientId": "desk", "callbackPort": 8080, "scopes": "read write"}},
            {"client_id": "desk", "redirect_uri": "http://localhost:8080/callback", "scopes": ["read", "write"]},
        ),
        (
            {"auth": {"CLIENT_ID": "desk", "CLIENT_SECRET": "${env:DESK}"}},
            {"client_id": "desk", "client_secret": "abc"},
        ),
        ({"oauth": {"enabled": True}}, {}),
        ({"oauth": {"enabled": False, "clientId": "desk"}}, None),
    ],
)
def test_a_config_signs_in_as_its_client_would(tmp_path, monkeypatch, given, oauth):
    from auditkit.collect.signin import authenticator

    monkeypatch.setenv("DESK", "abc")
    source = started(tmp_path / ".mcp.json", {"mcpServers": {"desk": {"url": URL} | given}})
    assert source.oauth == ({} if oauth is None else oauth | {"flow": "browser"})
    assert bool(authenticator(source)) == (oauth is not None)


CONTINUE = f"""
name: Desk
mcpServers:
  - name: desk
    command: node
    args: [main.js, --cache, off, 8080]
    env: &keys
      KEY: ${{{{ secrets.DESK }}}}
  - name: far
    url: {URL}
    requestOptions:
      headers: *keys
"""


def test_continues_yaml(tmp_path, monkeypatch):
    monkeypatch.setenv("DESK", "abc")
    source = started(tmp_path / "config.yaml", CONTINUE)
    assert (source.argv, source.env) == (["node", "main.js", "--cache", "off", "8080"], {"KEY": "abc"})
    assert started(tmp_path / "config.yaml", CONTINUE, "far").headers == {"KEY": "abc"}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a: 1\nkey: secret: 2", "line 2, column 12: not valid YAML"),
        ("a: !!python/name:os.getcwd", "not valid YAML"),
        ("tools: [{name: a}]", "a tool list as JSON"),
        ("a: &a [1]\nb: [" + "*a, " * 31 + "]", "limit of 30 aliases"),
    ],
)
def test_yaml_that_is_no_config(tmp_path, text, said):
    with pytest.raises(AuditError, match=said) as raised:
        started(tmp_path / "config.yml", text)
    assert "secret" not in str(raised.value)


YAML_WORDS = st.sampled_from(["1", "2026-01-01", "~", "!!binary YQ==", "!!set {a}", "[a]", "{1: a}", "[{1: a}]", "*a"])


@given(st.dictionaries(KEYS | st.sampled_from(["oauth", "timeout", "1"]), YAML_WORDS), st.booleans())
def test_any_yaml_is_listed_or_gives_our_error(tmp_path, entry, of_a_registry):
    keys = ", ".join(f"{key}: {value}" for key, value in ({"command": "node"} | entry).items())
    (tmp_path / "a.yaml").write_text(f"name: a\n{'packages' if of_a_registry else 'mcpServers'}: [{{{keys}}}]")
    with suppress(AuditError):
        assert all(isinstance(text, str) for pair in auditkit.list_servers("a.yaml").items() for text in pair)
