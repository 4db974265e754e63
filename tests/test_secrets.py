"""A secret is stored as a variable and shown as one, wherever it stands and however it is written."""

import html
import json
import os
import re
import shlex
import string
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote, quote_plus

import pytest
from helpers import ROOT, all_text, plain, tool
from hypothesis import given, settings
from hypothesis import strategies as st

import auditkit
from auditkit import AuditError, Source
from auditkit.collect.secrets import Expanded, clear_secrets, origin, storable

TOKEN = "tok-5f1d9c77a0b3e2"
PLACES = {
    "flag": lambda s: Source(["server", "--password", s, "--verbose"]),
    "flag with =": lambda s: Source(["server", f"--password={s}"]),
    "typed command": lambda s: Source(f"server {shlex.quote(f'--api-key={s}')} north"),
    "docker": lambda s: Source(["docker", "run", "-e", f"DB_PASSWORD_PROD={s}", "image:1"]),
    "header as an argument": lambda s: Source(["npx", "bridge", "--header", f"Authorization: Bearer {s}"]),
    "script": lambda s: Source(["sh", "-c", f"server --token {json.dumps(s)} --at north"]),
    "JSON": lambda s: Source(["server", "--config", json.dumps({"db": {"apiKey": s, "at": "north"}})]),
    "database": lambda s: Source(["server", f"postgresql://u:{s}@db.invalid:5432/loans?sslmode=require"]),
    "database after a flag": lambda s: Source(["server", f"--db=redis://:{s}@db.invalid"]),
    "database in a variable": lambda s: Source("server", env={"DATABASE_URL": f"mysql://u:{s}@db.invalid/loans"}),
    "driver": lambda s: Source(["server", f"u:{s}@tcp(db.invalid)/loans"]),
    "connection string": lambda s: Source("server", env={"DB": f"Server=a;Password={json.dumps(s)};Pool=1"}),
    "variable": lambda s: Source("server", env={"X_API_KEY_2": s}),
    "header": lambda s: Source(url="https://a.invalid", headers={"X-Auth-Token-V2": s}),
    "bearer": lambda s: Source(url="https://a.invalid", headers={"Authorization": f"Bearer {s}"}),
    "user info": lambda s: Source(url=f"https://me:{s}@a.invalid/@team/mcp?to=a@b.invalid"),
    "query": lambda s: Source(url=f"https://a.invalid/mcp?at=north&accessToken={quote(s, safe='#/')}&n=1"),
    "client secret": lambda s: Source(url="https://a.invalid", oauth={"flow": "browser", "client_secret": s}),
}
SIGNS = st.text(string.punctuation + " é\\\"'&#/@", max_size=4).filter(lambda signs: "${" not in signs)
SECRETS = st.builds("{}Fa{}KEy{}hunter2{}".format, SIGNS, SIGNS, SIGNS, SIGNS)
PIECES = re.compile("Fa|KEy|hunter2")
ESCAPES = [
    str, repr, ascii, json.dumps, html.escape, quote, quote_plus, lambda s: json.dumps(json.dumps(s)),
    lambda s: repr(json.dumps(s, ensure_ascii=False)),
    lambda s: json.dumps(s).replace("&", "\\u0026").replace("/", "\\/"),
]  # fmt: skip


def sent(source):
    expanded = Expanded(source).source
    return expanded.argv, expanded.url, expanded.env, expanded.headers, expanded.oauth


@pytest.mark.parametrize("place", PLACES)
@settings(max_examples=60)
@given(secret=SECRETS)
def test_no_piece_of_a_secret_is_stored_and_the_server_gets_it_whole(place, secret):
    source = PLACES[place](secret)
    safe = storable(source)
    assert not PIECES.search(repr(safe.to_table()) + repr(safe))
    assert sent(safe) == sent(source) and all(name.isidentifier() for name in safe.secrets)
    assert storable(safe) == safe


@given(SECRETS, st.sampled_from(ESCAPES))
def test_no_piece_of_a_secret_is_shown_however_the_server_writes_it(secret, escape):
    shown = Expanded(Source("server", env={"API_KEY": secret})).redact(f"bad key {escape(secret)}, sorry")
    assert not PIECES.search(shown) and re.fullmatch(r"bad key .*\$\{API_KEY\}.*, sorry", shown)


@pytest.mark.parametrize(
    "source",
    [
        Source(
            "docker run -e GITHUB_TOKEN -u 1000:1000 --user node:node a/b@sha256:12ab ghcr.invalid/a/token-server:1.2"
        ),
        Source("uvx secret-mcp==1.0 --no-auth north --max-tokens 4000 --token-file a.txt --sort-key created_at"),
        Source("uvx --from git+https://git.invalid/a/b@v1 server --auth --verbose"),
        Source("server postgresql://reader@db.invalid:5432/loans git+ssh://git@git.invalid/a"),
        Source("server --password=${PASSWORD} postgresql://u:${PW}@db.invalid ${API_KEY:-none}"),
        Source("server", env={"AUTH_MODE": "oauth", "AWS_REGION": "us-east-1", "TOKEN_URL": "https://a.invalid/t"}),
        Source(url="https://auth.invalid:8443/@team/mcp?to=a@b.invalid", headers={"Authorization": "Bearer ${A}"}),
        Source(url="http://127.0.0.1:${port}/@team/mcp"),
    ],
    ids=range(8),
)
def test_a_plain_setting_is_stored_as_it_is(source):
    assert clear_secrets(source) == {}


def test_through_a_real_pull(tmp_path, cli):
    secret = 'Fa"KEy\\hunter2'
    logs = "import json, os, sys; sys.exit(json.dumps([sys.argv, os.environ['X_API_KEY_2']]))"
    hidden = ["--password=Fa&KEy#hunter2", "postgresql://u:KEy/hunter2@db.invalid/a"]
    commands = [shlex.join([*plain().argv, *hidden]), shlex.join([sys.executable, "-c", logs, *hidden])]
    done = cli(
        "pull", "a", "--stdio", f"ok={commands[0]}", "--stdio", f"bad={commands[1]}", "--env", f"X_API_KEY_2={secret}"
    )
    shown = done.out + done.err + all_text(tmp_path / "a") + cli("report", "a").out
    assert done.code == 0 and not re.search("KEy|hunter2", shown) and '"${X_API_KEY_2}"]' in done.err


def test_a_key_of_several_lines_that_the_server_logs():
    key = "-----BEGIN KEY-----\nhunter2AAAA\nhunter2BBBB\n-----END KEY-----"
    with pytest.raises(AuditError, match=r"\$\{SIGNING_KEY\}") as raised:
        auditkit.check(plain(env={"SIGNING_KEY": key}, tells="SIGNING_KEY"))
    assert "hunter2" not in str(raised.value)


def test_a_plain_variable_stays_in_the_definitions(monkeypatch):
    monkeypatch.setenv("AWS_REGION", "us-east-1")
    tools = [tool(parameters={"region": {"enum": ["us-east-1", "eu-west-2"]}})]
    assert not auditkit.diff(plain(tools=tools), plain(tools=tools, env={"AWS_REGION": "${AWS_REGION}"})).changes


def test_a_password_with_a_slash_reaches_the_right_host(web):
    assert auditkit.check(web().replace("//", "//me:Fa/KEy#hunter2@") + "/mcp").surfaces[0].name == "127.0.0.1"


def pull_in_a_shell(setting=""):
    command = f"{setting} {shlex.quote(sys.executable)} -m auditkit pull audit"
    return subprocess.run(["sh", "-c", command], capture_output=True, text=True, check=False)


@pytest.mark.slow
def test_a_token_in_an_address_gets_a_name_that_a_shell_can_set(web, cli):
    done = cli("pull", "audit", f"{web()}/mcp?token={TOKEN}")
    assert "MCP_127_0_0_1_TOKEN" in done.err and TOKEN not in done.err
    assert "Not set in the environment: MCP_127_0_0_1_TOKEN" in pull_in_a_shell().stderr
    assert pull_in_a_shell(f"MCP_127_0_0_1_TOKEN={TOKEN}").returncode == 0


@pytest.mark.parametrize("name", ["127_0_0_1_TOKEN", "MCP_127_0_0_1_TOKEN"])
def test_a_folder_that_names_a_variable_with_a_digit_in_front(web, monkeypatch, name):
    monkeypatch.setenv(name, TOKEN)
    source = Source(url=f"{web()}/bare", headers={"Authorization": "Bearer ${127_0_0_1_TOKEN}"})
    assert auditkit.pull("audit", source).pull().audit.offered


def test_a_typed_secret_serves_later_pulls_and_probes_of_its_own_source(tmp_path, monkeypatch):
    source = plain(env={"API_KEY": TOKEN}, needs="API_KEY", result={"content": []})
    auditkit.pull("audit", source)
    assert auditkit.pull("audit").probe("get_a", allow_writes=True)[0]["outcome"] == "ok"
    with pytest.raises(AuditError, match="Not set in the environment: API_KEY"):
        auditkit.pull("other", plain(env={"API_KEY": "${API_KEY}"}))
    config = tmp_path / "audit/audit.toml"
    config.write_text(config.read_text().replace("plain.py", "web.py"))
    with pytest.raises(AuditError, match=r"Not set in the environment: .*API_KEY"):
        auditkit.pull("audit", trust=True)


def test_a_variable_that_is_set_later_replaces_a_typed_secret(web, monkeypatch):
    auditkit.pull("audit", Source(url=f"{web()}/bare", name="desk", headers={"Authorization": f"Bearer {TOKEN}"}))
    monkeypatch.setenv("DESK_AUTHORIZATION", "another-one")
    with pytest.raises(AuditError, match="refused"):
        auditkit.pull("audit")


@pytest.mark.parametrize(
    "source",
    [
        Source("server --user bob:FAKE1"),
        Source("server --user=bob:FAKE1"),
        Source("server jdbc:oracle:thin:scott/FAKE1@db.invalid:1521/x"),
        Source("server", env={"SMTP_PW": "FAKE1"}),
        Source(url="https://a.invalid/mcp;jsessionid=FAKE1"),
    ],
    ids=range(5),
)
def test_a_login_in_another_form_is_not_stored(source):
    assert "FAKE" not in repr(storable(source).to_table()) and sent(storable(source)) == sent(source)


DOUBTFUL = [
    Source("server -p Summer2026"),
    Source("server -pSummer2026"),
    Source("server -a summer"),
    Source("npx -y some-mcp admin summer"),
    Source("docker run -i --rm -e DB=Summer2026 mcp/db summer"),
    Source("docker run --rm mcp/db summer"),
    Source("python server.py Summer2026"),
    Source("python -m shop summer"),
    Source("server --db Summer26 --login=ann/Summer2026 --Summer2026"),
    Source("server ${WHERE:-Summer2026} -p ${P:-summer} ${Q:=summer}"),
    Source("server --licence summer --conn 'ann summer' summer-server https://a.invalid/s/summer/mcp"),
    Source("server /Summer2026+x 'summer is here' summer@2026 summer=="),
    Source(["sh", "-c", "cd /tmp && server -p 'Summer 2026' | tee log"]),
    Source(["server", "--config", '{"at": "${HOME}", "magic": "Summer2026"}']),
    Source(["npx", "bridge", "--header", "X-Magic: summer"]),
    Source("server", env={"DB_LOGIN": "summer", "DSN": "host=a;magic=Summer2026"}),
    Source(url="https://a.invalid/s/Summer2026/mcp?k=summer&summer#summer"),
    Source(url="${BASE:-https://a.invalid}/mcp?code=summer", headers={"X-Magic": "summer"}),
]


@pytest.mark.parametrize("source", DOUBTFUL, ids=range(len(DOUBTFUL)))
def test_what_is_not_known_to_be_harmless_is_stored_as_a_variable(source):
    safe = storable(source)
    assert "summer" not in repr(safe.to_table()).lower() and not safe.secrets
    assert sent(safe) == sent(source) and storable(safe) == safe


@pytest.mark.parametrize(
    "password", ["summer", "Summer", "48213", "7", "/summer/time", "./summer", "~/summer", "summer.db"]
)
@pytest.mark.parametrize(
    "command",
    [
        "server {}",
        "server --door {}",
        "server --door={}",
        "server -v {}",
        "server DOOR={}",
        "server --db root:{}@localhost/shop",
        "server --host root:{}@localhost",
        "server --username ann:{}",
        "server DATABASE=ann/{}",
        "server --db 'ann {}'",
        "server redis://{}@db.invalid",
        "npx -y shop --verbose {}",
        "npx --door {} shop",
        "npx --prefer-offline shop {}",
        "docker run -e DOOR={} shop",
        "${{PROGRAM:-node}} {}",
        "sh -c 'server --door {}'",
        "npx mcp-remote https://a.invalid/{}/mcp",
        "npx mcp-remote https://a.invalid/mcp?door={}",
        "npx mcp-remote https://{}:@a.invalid/mcp",
    ],
)
def test_no_look_makes_a_value_harmless(command, password):
    source = Source(command.format(password))
    safe = storable(source)
    assert not re.search("(?i)summer|48213|7", repr(safe.to_table()) + origin(source))
    assert sent(safe) == sent(source)


def test_a_folder_still_says_which_server_it_audits():
    source = Source("uvx --python 3.12 shop==1.2 --door summer --region north", name="shop")
    assert origin(source) == "uvx --python 3.12 shop==1.2 --door ${SHOP_DOOR_VALUE} --region north"
    assert origin(Source(url="https://a.invalid/summer/mcp", name="a")) == "https://a.invalid/${A_ADDRESS_VALUE}/mcp"


def test_a_plain_value_is_hidden_in_an_error_and_left_in_a_result():
    def probed(**result):
        source = Source([*plain(result=result).argv, "--answers-in", "text", "--units", "metric"], name="shop")
        return auditkit.pull("audit", source).probe("get_a", allow_writes=True)[0]

    said = [{"type": "text", "text": "metric"}]
    assert (probed(content=said)["text"], probed(content=said, isError=True)["text"]) == (
        "metric",
        "${SHOP_UNITS_VALUE}",
    )


@pytest.mark.parametrize(
    "source",
    [
        Source("server ${TOKEN:-Summer2026}"),
        Source("server --password ${P:-summer}"),
        Source(url="https://a.invalid", headers={"Authorization": "Bearer ${A:-summer}"}),
    ],
)
def test_the_default_of_a_secret_is_a_secret(source):
    safe = storable(source)
    assert "summer" not in repr([safe.to_table(), safe.doubtful]).lower() and sent(safe) == sent(source)


@pytest.mark.parametrize(
    "source",
    [
        Source("npx -y @scope/server-files@1.2.0 /tmp docs ${HOME}/notes --port 8080 --log-level=debug", cwd=str(ROOT)),
        Source("uvx --from git+https://git.invalid/a/b@v1 shop --local-timezone Europe/Paris --region us-east-1"),
        Source("uv run --with httpx --directory /srv/shop shop.py serve --toolsets repos,issues"),
        Source("docker run -i --rm -e GITHUB_TOKEN -v /srv/a:/data ghcr.io/a/b:1.2 stdio"),
        Source("env LOG_LEVEL=debug unshare -n python3 -m shop.server --v2"),
        Source("python -m shop"),
        Source("${python} -m auditkit.demo --http ${port}", url="http://127.0.0.1:${port}/mcp"),
        Source("server postgresql://reader@db.invalid:5432/loans?sslmode=require --at ${AWS_REGION:-us-east-1}"),
        Source("server", env={"DO_NOT_TRACK": "1", "NODE_ENV": "production", "API_URL": "https://a.invalid/v1"}),
        Source(url="https://a.invalid:8443/api/v1/shop-mcp/", headers={"Authorization": "Bearer ${A}"}),
    ],
    ids=range(10),
)
def test_what_is_known_to_be_harmless_is_stored_as_given(source):
    assert storable(source) == source


@given(st.lists(st.text(string.printable.replace("$", ""), max_size=12) | st.sampled_from(["-c", "sh", "a://b"])))
def test_any_command_reaches_the_server_as_it_was_given(words):
    source = Source(["server", *words])
    assert sent(storable(source)) == sent(source)


@pytest.mark.slow
def test_a_doubtful_value_is_remembered_for_this_user_and_a_secret_is_not(tmp_path, monkeypatch):
    auditkit.pull("audit", Source([*plain().argv, "-p", "Summer2026"], name="shop"))
    auditkit.pull("other", Source([*plain().argv, "--token", TOKEN, "-p", "Summer2026"], name="shop"))
    state = Path(os.environ["AUDITKIT_STATE"])
    assert "Summer2026" not in all_text(tmp_path) and "Summer2026" in all_text(state) and TOKEN not in all_text(state)
    assert {path.stat().st_mode & 0o777 for path in state.iterdir()} == {0o600}
    before = all_text(tmp_path)
    assert pull_in_a_shell().returncode == 0 and all_text(tmp_path) == before
    monkeypatch.setenv("AUDITKIT_STATE", str(tmp_path / "another user"))
    with pytest.raises(AuditError, match=r"Not set in the environment: .*SHOP_P_VALUE"):
        auditkit.pull("audit", trust=True)


def test_a_doubtful_value_that_the_server_logs():
    with pytest.raises(AuditError, match=r"\$\{SHOP_P_VALUE\}") as raised:
        auditkit.check(Source([sys.executable, "-c", "import sys; sys.exit(sys.argv[2])", "-p", "summer"], name="shop"))
    assert "summer" not in str(raised.value)


def test_a_file_that_is_not_there_yet_in_a_folder_with_an_odd_name(tmp_path):
    (folder := tmp_path / "文件 (copy 2)").mkdir()
    assert not storable(Source(["node", str(folder / "server.js")])).doubtful


def test_a_connection_string_is_named_after_its_flag():
    assert origin(Source(["shop", "--conn", "host=here password=p4ss"], name="shop")) == "shop --conn ${SHOP_CONN}"


def test_a_command_is_the_same_source_once_its_file_exists(tmp_path, cli):
    command = shlex.join([*plain(tool()).argv, "--store", "loans.db"])
    assert "remembered for you alone" in cli("pull", "audit", "--stdio", command).err
    config = tmp_path / "audit/audit.toml"
    config.write_text(config.read_text().replace("command =", "# Ask Ann.\ncommand ="))
    (tmp_path / "loans.db").touch()
    assert cli("pull", "audit", "--stdio", command).code == 0
    assert "# Ask Ann." in config.read_text() and "loans.db" in config.read_text()
