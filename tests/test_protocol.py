"""What the protocol allows a server is never held against it."""

import json
import shlex
import subprocess
import sys
import time
from pathlib import Path
from urllib.request import urlopen

import pytest
from helpers import SERVERS, plain, save, tool

import auditkit
from auditkit import AuditError, Source

pytestmark = pytest.mark.slow
READS = {"readOnlyHint": True}


@pytest.mark.parametrize("page", [1, 2])
@pytest.mark.parametrize("status", [404, 429])
def test_a_lost_session_is_started_again_and_a_rate_limit_is_waited_out(web, status, page):
    snapshot = auditkit.check(f"{web()}/paged?status={status}&page={page}&times=2").surfaces[0].snapshot
    assert [entry["name"] for entry in snapshot.tools] == ["get_1", "get_2"] and not snapshot.cut_short


@pytest.mark.parametrize("wait", ["3600", "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_a_wait_beyond_the_timeout_is_an_error_and_no_finding(web, wait):
    with pytest.raises(AuditError, match=r"HTTP 429.*limits the rate"):
        auditkit.check(Source(url=f"{web()}/paged?status=429&page=2&times=9&wait={wait}"))


def test_a_server_that_loses_every_session_is_cut_short(web):
    assert "page 2" in auditkit.check(f"{web()}/paged?status=404&page=2&times=99").surfaces[0].snapshot.cut_short


@pytest.mark.slow
def test_a_call_is_sent_again_while_the_server_has_only_a_state_for_us():
    source = plain(tools=[tool(annotations=READS)], revision="2026-07-28", rounds=12, result={"content": []})
    assert auditkit.pull("audit", source).probe("get_book", allow_writes=True)[0]["outcome"] == "ok"


def test_a_tool_that_runs_only_as_a_task_is_not_probed(tmp_path):
    definition = tool(annotations=READS, execution={"taskSupport": "required"})
    workspace = auditkit.pull("audit", plain(tools=[definition], log=tmp_path / "calls"))
    with pytest.raises(AuditError, match="only as a task"):
        workspace.probe("get_book", allow_writes=True)
    assert workspace.probe_plan() == [] and not (tmp_path / "calls").exists()


@pytest.mark.parametrize(
    ("replies", "revision"),
    [
        ([{"resultType": "complete"}], "2026-07-28"),
        ([{"supportedVersions": ["2025-11-25", "2026-07-28", "2099-01-01"]}, {}], "2026-07-28"),
        ([{"protocolVersion": "2025-06-18"}, {"resultType": "complete"}], "2025-06-18"),
    ],
)
def test_a_saved_reply_is_judged_under_its_own_revision(replies, revision):
    replies[-1]["tools"] = [tool(outputSchema={"type": "array", "items": {"type": "string"}})]
    Path("saved.json").write_text("\n".join(json.dumps({"jsonrpc": "2.0", "id": 1, "result": r}) for r in replies))
    audit = auditkit.check("saved.json")
    assert audit.surfaces[0].snapshot.protocol == revision and bool(audit.counts["P0"]) == (revision < "2026")


@pytest.fixture
def signed():
    with subprocess.Popen([sys.executable, SERVERS / "signed.py"], stdout=subprocess.PIPE, text=True) as process:
        yield Source(url=f"{process.stdout.readline().strip()}/mcp", oauth={"flow": "browser"})
        process.kill()


def test_one_sign_in_serves_a_pull_and_its_probes(signed, monkeypatch):
    opened = []
    monkeypatch.setattr("webbrowser.open", lambda url: opened.append(url) or urlopen(url).close())
    config = auditkit.pull("audit", signed).path / "audit.toml"
    config.write_text(config.read_text() + "[tools.count_clients]\nprobes = [{ n = 1 }, { n = 2 }, { n = 3 }]\n")
    probes = auditkit.pull("audit").probe("count_clients", allow_writes=True)
    assert [probe["text"] for probe in probes] == ["1"] * 3 and len(opened) == 1


def test_a_probe_repeats_an_argument_in_the_header_that_its_schema_names(signed, monkeypatch):
    monkeypatch.setattr("webbrowser.open", lambda url: urlopen(url).close())
    (probe,) = auditkit.pull("audit", signed).probe("name_region", {"region": "north"}, allow_writes=True)
    assert (probe["outcome"], probe["text"]) == ("ok", "north")


@pytest.mark.slow
def test_the_form_links_to_the_sign_in_and_says_when_it_was_not_finished(signed, monkeypatch):
    monkeypatch.setattr("webbrowser.open", lambda url: None)
    form, shown = auditkit.start(), []
    form.status.observe(lambda change: shown.append(change.new), "value")
    form.source.value, form._access.flow.value, form._access.timeout.value = signed.url, "browser", 12
    form.pull.click()
    while form._busy.locked():
        time.sleep(0.1)
    assert "Sign in with the browser" in shown[0] and 'href="http://127.0.0.1:' in shown[0]
    assert "not finished in the browser within 12 s" in shown[-1] and "refused" not in shown[-1]


def test_a_token_that_was_sent_to_one_address_does_not_go_to_the_next(web):
    def pull(address):
        form.source.value = address
        form.pull.click()
        while form._busy.locked():
            time.sleep(0.05)

    form, other = auditkit.start(), web()
    form._access.token.value = "tok-for-the-first"
    pull(f"{web()}/forbidden")
    assert form._access.token.value  # for another try at the same one
    pull(f"{other}/mcp")
    assert form.workspace and not any(header for _, header in json.load(urlopen(f"{other}/seen")))


@pytest.mark.parametrize("wrapper", [["env", "A=1"], ["nice", "-n", "5"]])
def test_a_wrapped_server_has_the_name_that_it_gives(wrapper):
    source = Source([*wrapper, *plain(info={"name": "Loan Desk"}).argv])
    assert auditkit.check(source).surfaces[0].name == "loan-desk"
    for workspace in (auditkit.pull(source), auditkit.pull(source), auditkit.pull("data/loan-desk", source).pull()):
        assert [workspace.path.name, *workspace.audit.settings.surfaces] == ["loan-desk", "loan-desk"]
    assert len(list(Path("data").glob("*/snapshots/*/*"))) == 1


def test_a_source_takes_a_file_and_an_address_as_the_form_does(web, tmp_path):
    (tmp_path / "mine").mkdir()
    save(tmp_path / "mine/time.json", tool())
    address = f"{web().removeprefix('http://')}/mcp"
    assert all(auditkit.check(source).offered for source in (Source("mine/time.json"), Source(address), address))


def test_an_error_names_what_its_reader_has_and_puts_the_cause_first(cli):
    lacking = plain(needs="SHOP_KEY")
    with pytest.raises(AuditError, match=r"SHOP_KEY is not set.*with `env=`"):
        auditkit.check(lacking)
    assert "with --env" in cli("check", "--stdio", shlex.join(lacking.argv)).err
    with pytest.raises(AuditError, match=r"panic in initialize$"):
        auditkit.check(plain(dies_on="initialize"))
