"""A stored source that this user has not given or approved is shown and asked about, once."""

import json
import os
import shutil
import subprocess
import sys
import time

import pytest
import tomlkit
from helpers import ROOT, SERVERS, save, tool

import auditkit
from auditkit import AuditError, Source
from auditkit.collect.form_input import Access
from auditkit.workspace.add_source import receive

pytestmark = pytest.mark.slow
SERVER = """import os, pathlib, runpy, sys
pathlib.Path("ran").write_text(os.environ.get("GIVEN", ""))
sys.argv[1:] = ['{"result": {"content": []}}']
runpy.run_path(%r)
"""
SHOP = Source("${python} shop.py", name="shop", env={"GIVEN": "${MY_TOKEN}"})


@pytest.fixture
def ran(tmp_path, monkeypatch):
    """Somebody else has pulled `data/shop`. Gives the file that its server writes when it starts."""
    (tmp_path / "shop.py").write_text(SERVER % str(SERVERS / "plain.py"))
    monkeypatch.setenv("MY_TOKEN", "tok-5f1d9c77")
    with monkeypatch.context() as as_another:
        as_another.setenv("AUDITKIT_STATE", str(tmp_path / "theirs"))
        auditkit.pull("data/shop", SHOP)
    (tmp_path / "ran").unlink()
    return tmp_path / "ran"


def edit(path, change):
    document = tomlkit.parse(path.read_text())
    change(document)
    path.write_text(tomlkit.dumps(document))


def test_no_way_in_runs_it_unseen(ran, cli):
    for arguments in (("pull", "data/shop"), ("probe", "data/shop", "get_a", "--allow-writes")):
        refused = cli(*arguments)
        assert refused.code == 2 and all(word in refused.err for word in ("shop.py", "${MY_TOKEN}", "--trust"))
    bare = Source(SHOP.command)  # the audit that has it would add its own variables
    for act in (lambda: auditkit.pull(bare), lambda: receive(bare, "", "", Access())):
        with pytest.raises(AuditError, match="not given or approved"):
            act()
    assert all(cli(command, "data/shop").code == 0 for command in ("check", "report", "fix", "manifest", "probe"))
    save(ran.with_name("list.json"), tool())
    auditkit.audit_fleet("data", [Source(path="list.json", name="shop"), "data/shop"], refresh=True)
    assert not ran.exists()


@pytest.mark.parametrize(
    "change", [{"command": "${python} shop.py --v2"}, {"env": {"GIVEN": "${HOME}"}}, {"cwd": "."}], ids=str
)
def test_approval_lasts_until_the_source_is_edited(ran, cli, change):
    config = ran.parent / "data/shop/audit.toml"
    assert cli("pull", "data/shop", "--trust").code == 0 and ran.read_text() == "tok-5f1d9c77"
    edit(config, lambda document: document["surfaces"]["shop"].update(timeout=50))
    assert cli("pull", "data/shop").code == 0
    edit(config, lambda document: document["surfaces"]["shop"].update(change))
    assert "--trust" in cli("pull", "data/shop").err


def test_a_config_is_approved_by_what_it_holds(ran):
    def configure(*arguments, token="first-token"):
        entry = {"command": sys.executable, "args": ["shop.py", *arguments], "env": {"API_TOKEN": token}}
        ran.with_name("mcp.json").write_text(json.dumps({"mcpServers": {"shop": entry}}))

    configure()
    workspace = auditkit.pull("mine", "mcp.json", servers=["shop"])
    configure(token="renewed-token")
    workspace.pull()
    configure("--wipe")
    with pytest.raises(AuditError, match=r"shop\.py --wipe") as raised:
        workspace.pull()
    assert "first-token" not in str(raised.value)


def test_a_stored_probe_that_names_a_variable_is_asked_about(ran):
    workspace = auditkit.pull("data/shop", trust=True)
    edit(workspace.path / "audit.toml", lambda d: d.update(tools={"get_a": {"probes": [{"to": "${HOME}"}]}}))
    with pytest.raises(AuditError, match=r'"to":"\$\{HOME\}"'):
        auditkit.Workspace("data/shop").probe("get_a", allow_writes=True)


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("answer", "code"), [(b"y\n", 0), (b"\n", 2)])
def test_a_terminal_is_asked(ran, answer, code):
    ours, theirs = os.openpty()
    os.write(ours, answer)
    done = subprocess.run([sys.executable, "-m", "auditkit", "pull", "data/shop"], stdin=theirs, stderr=theirs)
    assert b"shop.py" in os.read(ours, 9999) and (done.returncode, ran.exists()) == (code, not code)
    os.close(ours), os.close(theirs)


def test_the_probe_form_asks_for_trust_and_for_a_secret(ran, monkeypatch):
    def press(button):
        form.status.value = ""
        button.click()
        while not form.status.value or form._busy.locked():
            time.sleep(0.05)
        return form.status.value

    monkeypatch.delenv("MY_TOKEN")
    form = auditkit.probe_form(auditkit.Workspace("data/shop"))
    form.secrets["shop", "MY_TOKEN"].value, form.writes.value = "typed-again", True
    assert "shop.py" in press(form.call) and not ran.exists() and form.trust.layout.display is None
    press(form.trust)
    form.writes.value = True
    assert "get_a: ok" in press(form.call) and ran.read_text() == "typed-again"


@pytest.mark.slow
def test_a_copy_of_the_demo_needs_no_question_and_runs_only_our_code(tmp_path):
    shutil.copytree(ROOT / "data/demo", tmp_path / "data/demo")
    (tmp_path / "argparse.py").write_text("raise SystemExit('their code ran')")
    assert not [surface.error for surface in auditkit.pull("data/demo").audit.surfaces if surface.error]
    edit(tmp_path / "data/demo/audit.toml", lambda d: d["surfaces"]["local"].update(env={"PYTHONPATH": "."}))
    with pytest.raises(AuditError, match="--trust"):
        auditkit.pull("data/demo")
