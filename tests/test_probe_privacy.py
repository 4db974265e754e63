"""A folder keeps the shape of a result, the text of an error and what the rules found. It keeps no other value."""

import json
import threading
import time
from contextvars import copy_context

import pytest
from helpers import SERVERS, all_text, tool

import auditkit
from auditkit import AuditError, Source
from auditkit.collect.progress import CANCEL

pytestmark = pytest.mark.slow
SERVER = """import json, pathlib, runpy, sys
def heard():
    for line in iter(sys.__stdin__.readline, ""):
        if "tools/call" in line:
            pathlib.Path("sent").write_text(line)
        yield line
sys.stdin, sys.argv[1:] = heard(), [pathlib.Path("habits").read_text()]
runpy.run_path(%r)
"""
PARAMETERS = {"password": {"type": "string"}, "who": {"type": "string"}, "limit": {"type": "integer"}}


@pytest.fixture
def serving(tmp_path):
    def pull(said="", is_error=False, **habits):
        result = {"content": [{"type": "text", "text": said}], "isError": is_error}
        tools = [tool(parameters=PARAMETERS, annotations={"readOnlyHint": True})]
        (tmp_path / "habits").write_text(json.dumps({"tools": tools, "result": result} | habits))
        (tmp_path / "shop.py").write_text(SERVER % str(SERVERS / "plain.py"))
        return auditkit.pull("audit", Source("${python} shop.py"))

    return pull


def test_values_stay_out_and_variables_are_expanded(serving, tmp_path, monkeypatch):
    monkeypatch.setenv("MEMBER", "FAKE ann")
    workspace = serving(json.dumps({"name": "FAKE", "age": 4711, "by_mail": {"FAKE@a.invalid": [1.25]}}))
    arguments = {"password": "FAKE-1", "who": "${MEMBER}", "limit": 7, "note": "FAKE $${kept}"}
    (returned,) = workspace.probe("get_book", arguments, allow_writes=True)
    sent = json.loads((tmp_path / "sent").read_text())["params"]["arguments"]
    assert sent == arguments | {"who": "FAKE ann", "note": "FAKE ${kept}"}
    assert returned["data"]["age"] == 4711 and "FAKE-1" not in str(returned)
    (kept,) = workspace.audit.evidence.probes
    assert kept["data"] == {"name": "", "age": 0, "by_mail": {"#0": [0.5]}} and "FAKE" not in all_text(workspace.path)
    assert kept["arguments"] == {"password": "${PASSWORD}", "who": "${MEMBER}", "limit": 7, "note": ""}


@pytest.mark.parametrize(
    "said",
    [
        "Refused. Authorization: Bearer FAKEtoken",
        "Refused.\nSet-Cookie: sid=FAKE; Path=/",
        "Refused: <user><password>FAKE</password></user>",
        "Refused: FAKE-1 is not the password of ann",
        "Refused: the session FAKE0a1b2c3d4e5f6a7b8c9d is over",
        '{"error": {"message": "Refused"}, "row": {"name": "FAKE"}}',
    ],
)
def test_the_text_of_an_error_is_kept_without_its_secrets(serving, said):
    workspace = serving(said, is_error=True)
    workspace.probe("get_book", {"password": "FAKE-1"}, allow_writes=True)
    assert workspace.audit.evidence.probes[0]["text"].startswith("Refused") and "FAKE" not in all_text(workspace.path)


@pytest.mark.parametrize(
    ("wanted", "faults"), [({"enum": ["lent"]}, 0), ({"enum": ["lost"]}, 1), ({"type": "null"}, 1)]
)
def test_an_expectation_is_judged_on_the_values_before_they_go(serving, wanted, faults):
    config = serving('{"state": "lent"}').path / "audit.toml"
    (key, value), before = *wanted.items(), config.read_text()
    config.write_text(f"{before}\n[tools.get_book.expects.properties.state]\n{key} = {json.dumps(value)}\n")
    (workspace := auditkit.Workspace("audit")).probe("get_book", allow_writes=True)
    assert sum(finding.rule == "expectation-not-met" for finding in workspace.audit.all) == faults


@pytest.mark.slow
def test_a_call_that_is_cancelled_stays_on_record(serving, tmp_path):
    def cancel_once_sent():
        while not (tmp_path / "sent").exists():
            time.sleep(0.05)
        cancel.set()

    workspace, cancel, context = serving(hangs_on="tools/call"), threading.Event(), copy_context()
    context.run(CANCEL.set, cancel)
    threading.Thread(target=cancel_once_sent, daemon=True).start()
    with pytest.raises(AuditError, match="cancelled"):
        context.run(workspace.probe, "get_book", {"password": "FAKE-1"}, allow_writes=True)
    spec = auditkit.report(workspace)
    assert "unanswered" in spec and "no call went" not in spec and "FAKE" not in all_text(workspace.path)
