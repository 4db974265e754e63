"""Streamable HTTP, legacy SSE and sign-in, against servers on loopback."""

import json
from urllib.request import urlopen

import pytest
from helpers import all_text
from lab import free_port

import auditkit
from auditkit import AuditError, Source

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


def test_a_redirect_within_the_origin_is_followed_and_reported(web):
    assert snapshot(web() + "/moved").redirect == "307 to /mcp"


def test_credentials_do_not_follow_to_another_origin(web):
    other = web()
    with pytest.raises(AuditError, match="credentials do not follow"):
        snapshot(f"{web()}/moved?to={other}/mcp", headers={"Authorization": f"Bearer {TOKEN}"})
    assert json.load(urlopen(f"{other}/seen")) == []


@pytest.mark.parametrize(
    ("path", "cause"),
    [("/bare", "Sign-in is needed.*401.*--header"), ("/forbidden", "Sign-in is needed.*403"), ("/broken", "HTTP 500")],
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
    url = web().replace("//", "//me:pass-word-1@") + "/s/Zk81hQp02LmXw73TbVn64RcY/mcp?api_key=query-secret&branch=north"
    stored = all_text(auditkit.pull("audit", url).path) + auditkit.report("audit")
    assert (
        not any(secret in stored for secret in ("pass-word-1", "Zk81hQp02", "query-secret"))
        and "branch=north" in stored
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


def test_the_browser_flow_follows_the_challenge(web, cli, monkeypatch):
    monkeypatch.setattr("webbrowser.open", lambda url: urlopen(url).close())
    done = cli("check", web() + "/oauth", "--oauth", "--format", "json")
    assert done.code == 0 and json.loads(done.out)["surfaces"][0]["tool_count"] == 1
