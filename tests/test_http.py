"""Streamable HTTP, legacy SSE and sign-in, against servers on loopback."""

import json
import time
from urllib.request import urlopen

import pytest
from helpers import all_text
from lab import free_port

import auditkit
from auditkit import AuditError, Source
from auditkit.collect import signin

TOKEN = "tok-5f1d9c77a0b3e2"


def snapshot(url, **options):
    return auditkit.check(Source(url=url, timeout=20, **options)).surfaces[0].snapshot


@pytest.mark.parametrize(("path", "transport"), [("/mcp", "http"), ("/sse", "sse"), ("/old", "sse")])
def test_the_transport_is_found(web, path, transport):
    """On /mcp the optional GET stream answers 404."""
    found = snapshot(web() + path)
    assert (found.transport, found.tools[0]["name"]) == (transport, "get_book")


def test_an_event_over_a_megabyte(web):
    assert len(snapshot(web() + "/huge").tools[0]["description"]) > 2_000_000


@pytest.mark.parametrize("path", ["/odd", "/odd?batch", "/odd?gzip", "/odd?events", "/odd?events&batch&gzip", "/sse"])
def test_half_a_surrogate_pair_and_a_batch_lose_no_tool(web, path):
    assert snapshot(web() + path).tools[0]["description"] == "Reads a book. \ufffd"


def test_a_server_that_has_no_tools(web):
    assert snapshot(web() + "/no-tools").tools == []


def test_a_redirect_within_the_origin_is_followed_and_reported(web):
    assert snapshot(web() + "/moved").redirect == "307 to /mcp"


def test_credentials_do_not_follow_to_another_origin(web):
    other = web()
    with pytest.raises(AuditError, match="credentials do not follow"):
        snapshot(f"{web()}/moved?to={other}/mcp", headers={"Authorization": f"Bearer {TOKEN}"})
    assert json.load(urlopen(f"{other}/seen")) == []


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("/bare", "Sign-in is needed.*401.*headers="),
        ("/forbidden", "Sign-in is needed.*403"),
        ("/broken", "HTTP 500.*on its side"),
    ],
)
def test_a_refusal_is_named(web, path, cause):
    with pytest.raises(AuditError, match=cause):
        snapshot(web() + path)


def test_nothing_listens():
    with pytest.raises(AuditError, match="Cannot connect"):
        snapshot(f"http://127.0.0.1:{free_port()}/mcp")


def test_a_bearer_token_by_variable(web, cli, monkeypatch, tmp_path):
    arguments = ("pull", "audit", web() + "/bare", "--header", "Authorization: Bearer ${LOANS}")
    assert "Not set in the environment: LOANS" in cli(*arguments).err
    monkeypatch.setenv("LOANS", TOKEN)
    assert cli(*arguments).code == cli("pull", "audit").code == 0
    assert TOKEN not in all_text(tmp_path / "audit")


def test_secrets_in_an_address_are_not_stored(web, tmp_path):
    url = web().replace("//", "//me:pass-word-1@") + "/s/Zk81hQp02LmXw73TbVn64RcY/mcp?api_key=query-secret&region=north"
    stored = all_text(auditkit.pull("audit", url).path) + auditkit.report("audit")
    assert (
        not any(secret in stored for secret in ("pass-word-1", "Zk81hQp02", "query-secret"))
        and "region=north" in stored
    )


def test_client_credentials(web):
    base = web()
    oauth = {
        "flow": "client-credentials",
        "issuer": f"{base}/issuer",
        "client_id": "robot",
        "client_secret": "s3cret-value",
    }
    assert "s3cret-value" not in all_text(auditkit.pull("audit", Source(url=f"{base}/oauth", oauth=oauth)).path)
    with pytest.raises(AuditError, match=r"Sign-in .*invalid_client") as raised:
        snapshot(f"{base}/oauth", oauth=oauth | {"client_secret": "wrong-value"})
    assert "wrong-value" not in str(raised.value)


@pytest.fixture
def visits(monkeypatch):
    """Stands in for the user's browser, and follows each redirect."""
    opened = []
    monkeypatch.setattr("webbrowser.open", lambda url: opened.append(url) or urlopen(url).close())
    return opened


@pytest.fixture
def closed(web, monkeypatch):
    """The address of a server whose issuer lets no client register itself."""
    monkeypatch.setattr("auditkit.collect.signin.REDIRECT_URI", f"http://127.0.0.1:{free_port()}/callback")
    urlopen((base := web()) + "/close-registration").close()
    return base


def test_the_browser_flow_follows_the_challenge(web, cli, visits):
    done = cli("check", web() + "/oauth", "--oauth", "--format", "json")
    assert done.code == 0 and json.loads(done.out)["surfaces"][0]["tool_count"] == 1 and len(visits) == 1


@pytest.mark.slow
def test_a_slow_sign_in_still_finds_the_newest_revision_and_is_asked_once(web, monkeypatch):
    opened = []
    monkeypatch.setattr("mcp.client.session.DISCOVER_TIMEOUT_SECONDS", 2)
    monkeypatch.setattr("webbrowser.open", lambda url: opened.append(url) or time.sleep(2.5) or urlopen(url).close())
    found = snapshot(web() + "/oauth", oauth={"flow": "browser"}, headers={"Speak": "newest"})
    assert (found.protocol, len(found.handshakes), len(opened)) == ("2026-07-28", 2, 1)


@pytest.mark.parametrize("client", [{"client_id": "desk"}, {"client_id": "robot", "client_secret": "s3cret-value"}])
def test_the_browser_flow_as_a_registered_client(closed, visits, client):
    oauth = {"flow": "browser", "scopes": ["read"]} | client
    workspace = auditkit.pull("audit", Source(url=f"{closed}/oauth", oauth=oauth))
    asked = json.load(urlopen(f"{closed}/authorized"))
    assert (asked["client_id"], asked["redirect_uri"], asked["scope"]) == (
        oauth["client_id"],
        signin.REDIRECT_URI,
        "read",
    )
    assert list(workspace.audit.offered) == ["get_book"] and len(visits) == 1
    assert TOKEN not in all_text(workspace.path) and "s3cret-value" not in all_text(workspace.path)


@pytest.mark.parametrize(
    ("client", "cause"),
    [
        ({}, "needs a registered client.*/callback.*client_id"),
        ({"client_id": "stranger"}, "Sign-in failed.*access_denied"),
        ({"client_id": "robot", "client_secret": "wrong-value"}, "Sign-in failed.*invalid_client"),
        ({"client_secret": "wrong-value"}, "needs its client_id"),
        ({"client_id": "desk", "issuer": "nowhere"}, "Sign-in failed.*https URL"),
    ],
)
def test_a_browser_flow_that_fails_says_why(closed, visits, client, cause):
    with pytest.raises(AuditError, match=cause) as raised:
        snapshot(f"{closed}/oauth", oauth={"flow": "browser"} | client)
    assert "wrong-value" not in str(raised.value) and len(visits) <= 1


def test_a_registered_client_on_the_command_line(closed, visits, cli, monkeypatch, tmp_path):
    monkeypatch.setenv("DESK", "s3cret-value")
    assert cli("pull", "audit", f"{closed}/oauth", "--client-id", "robot", "--client-secret", "${DESK}").code == 0
    assert cli("pull", "audit").code == 0 and "s3cret-value" not in all_text(tmp_path / "audit")


def test_a_redirect_address_of_the_users_own(closed, visits):
    oauth = {"flow": "browser", "client_id": "desk", "redirect_uri": f"http://127.0.0.1:{free_port()}/back"}
    assert snapshot(f"{closed}/oauth", oauth=oauth).tools
    assert json.load(urlopen(f"{closed}/authorized"))["redirect_uri"] == oauth["redirect_uri"]
    with pytest.raises(AuditError, match="settings cannot be used"):
        snapshot(f"{closed}/oauth", oauth=oauth | {"redirect_uri": "http://127.0.0.1:1/{odd}"})


def test_a_secret_goes_only_to_the_issuer_that_is_pinned(web, closed, visits):
    oauth = {"flow": "browser", "issuer": f"{web()}/issuer", "client_id": "robot", "client_secret": "s3cret-value"}
    snapshot(f"{closed}/oauth", oauth=oauth)
    assert not [path for path, _ in json.load(urlopen(f"{closed}/seen")) if path.startswith("/issuer")]


def test_a_secret_does_not_go_to_another_host_on_the_servers_word(web, closed, visits):
    other = web()
    urlopen(f"{closed}/name-issuer?at={other}").close()
    with pytest.raises(AuditError, match=f"secret sent to {other}/issuer"):
        snapshot(f"{closed}/oauth", oauth={"flow": "browser", "client_id": "robot", "client_secret": "s3cret-value"})
    assert not visits and "/issuer/token" not in dict(json.load(urlopen(f"{other}/seen")))
