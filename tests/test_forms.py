"""The start form and the probe form, in real JupyterLab."""

import json
import os
import re
import shlex
import shutil
import sys
import tomllib

import psutil
import pytest
from helpers import SERVERS, all_text, plain, save, tool
from lab import CHROMIUM, running_lab
from playwright.sync_api import expect

import auditkit

pytestmark = pytest.mark.browser
expect.set_options(timeout=60_000)
TOKEN = "tok-5f1d9c77a0b3e2"
# Stands in for the user's browser, and follows each redirect.
BROWSER = "import urllib.request, webbrowser\nwebbrowser.open = lambda url: urllib.request.urlopen(url).close()\n"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    if not CHROMIUM:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH, so the forms cannot be tried")
    with running_lab(tmp_path_factory.mktemp("lab")) as running:
        running.state = os.environ["AUDITKIT_STATE"]
        yield running
        assert running.errors == []


class Form:
    def __init__(self, lab, cell):
        self.lab, self.data, self.page = lab, lab.root / "data", lab.open(f"import auditkit as ak\n{cell}")
        self.tools = self.page.locator(".ak-heat-name")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def box(self, label):
        return self.page.locator(".jp-OutputArea").get_by_label(label, exact=True)

    def says(self, words):
        expect(self.page.locator(".jp-OutputArea").get_by_text(words).first).to_be_visible()

    def press(self, name, outcome):
        self.button(name).click()
        self.says(outcome)

    def pull(self, source, outcome):
        self.box("Command or address").fill(source)
        self.press("Pull", outcome)

    def upload(self, path):
        with self.page.expect_file_chooser() as chooser:
            self.page.locator(".widget-upload").click()
        chooser.value.set_files(path)
        self.says(f"Uploaded {path.name}.")

    def more(self):
        self.page.get_by_text("More settings", exact=True).click()

    def settings(self, name):
        return tomllib.loads((self.data / name / "audit.toml").read_text(encoding="utf-8"))


@pytest.fixture
def form(lab):
    shutil.rmtree(lab.root / "data", ignore_errors=True)
    made = Form(lab, f"{BROWSER}ak.start()")
    yield made
    lab.command(made.page, "kernelmenu:shutdown")
    made.page.close()


def command(**habits):
    return shlex.join(plain(**habits).argv)


def test_a_token_opens_an_address_and_goes_nowhere_else(form, web):
    form.box("Audit name").fill("Bob's notes")
    address = web().removeprefix("http://") + "/bare"
    form.pull(address, "fill in “Token”")
    assert not form.data.exists()
    form.box("Token").fill(TOKEN)
    form.more()
    form.box("Headers").fill("X-Team: billing")
    form.press("Pull", "set MCP_127_0_0_1_AUTHORIZATION in the environment")
    expect(form.tools).to_have_text(["get_book"])
    stored = form.settings("bobs-notes")
    assert stored["name"] == "Bob's notes" and TOKEN not in all_text(form.data)
    assert stored["surfaces"]["127.0.0.1"]["headers"]["X-Team"] == "billing"
    expect(form.box("Token")).to_have_attribute("type", "password")
    expect(form.box("Token")).to_have_value("")

    form.pull(web() + "/bare", "Sign-in is needed")
    expect(form.tools).to_have_count(0)
    form.pull(address, "Pulled into data/bobs-notes.")


def test_a_command_takes_a_token_and_variables(form):
    form.pull(f"SAID=Hello {command(needs='API_KEY')}", "under “Token” or “Variables”")
    form.box("Token").fill("plainword")
    form.press("Pull", "Give that variable under “Token's name”")
    form.box("Token's name").fill("API_KEY")
    form.more()
    form.box("Variables").fill("REGION=north")
    form.press("Pull", "Pulled into data/plain.")
    assert form.settings("plain")["surfaces"]["plain"]["env"] == {"REGION": "north", "API_KEY": "${API_KEY}"}
    assert "plainword" not in all_text(form.data)
    assert auditkit.check(form.data / "plain").surfaces[0].tools[0].description == "Hello"


def test_oauth_in_the_browser(form, web):
    form.more()
    form.box("OAuth").select_option(label="in a browser on this machine")
    form.pull(web() + "/oauth", "Pulled into data/127.0.0.1.")
    assert TOKEN not in all_text(form.data)


def test_the_clock_cancel_and_the_timeout(form, tmp_path):
    form.pull(command(starts_in=600, pids=tmp_path / "pids"), re.compile("Working… ([4-9]|[1-9][0-9]) s"))
    form.press("Cancel", "It was cancelled.")
    left = [psutil.Process(pid) for pid in json.loads((tmp_path / "pids").read_text()) if psutil.pid_exists(pid)]
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in left) and not form.data.exists()
    form.more()
    form.box("Timeout (seconds)").fill("1")
    form.press("Pull", "raise “Timeout”")


def test_a_second_list_is_asked_about(form, library, tmp_path):
    path = tmp_path / "tools.json"
    form.upload(save(path, *library))
    form.press("Pull", "Pulled into data/tools.")
    before = all_text(form.data)
    form.upload(save(path, tool("send_parcel")))
    form.press("Pull", "It looks like another product")
    assert all_text(form.data) == before
    form.button("A new audit").dblclick()
    form.says("Pulled into data/tools-2.")
    expect(form.tools).to_have_text(["send_parcel"])

    for tools, answer in ((library[1:], "A new version of tools"), (library[2:], "Another surface")):
        form.upload(save(path, *tools))
        form.press("Pull", "What is it?")
        form.press(answer, "Pulled into data/tools.")
    audit = auditkit.pull(form.data / "tools").audit
    assert {surface.name: len(surface.tools) for surface in audit.surfaces} == {"tools": 5, "tools-2": 4}
    form.page.get_by_text("2 surfaces", exact=True).click()
    form.press("Remove tools-2", "Removed tools-2.")
    assert list(form.settings("tools")["surfaces"]) == ["tools"]
    assert sorted(path.name for path in form.data.iterdir()) == ["tools", "tools-2"]


def test_an_uploaded_config(form, tmp_path):
    arguments = [str(SERVERS / "plain.py"), json.dumps({"needs": "API_KEY"})]
    servers = {
        "one": {"command": sys.executable, "args": arguments, "env": {"API_KEY": TOKEN, "SAID": "${workspaceFolder}"}},
        "two": {"command": "no-such-program", "env": {"API_KEY": "other-" + TOKEN}},
    }
    (config := tmp_path / "mcp.json").write_text(json.dumps({"servers": servers}))
    form.upload(config)
    form.press("Pull", "Pulled into data/one.")
    assert auditkit.check(form.data / "one").surfaces[0].tools[0].description == str(form.lab.root)
    assert TOKEN not in all_text(form.data) and list(form.lab.root.rglob("mcp.json")) == []
    form.box("Command or address").fill(str(config))
    expect(form.box("Server")).to_be_visible()
    form.box("Server").select_option(index=1)
    form.press("Pull", "'no-such-program' is not on PATH")


def test_the_probe_form(lab):
    shutil.rmtree(lab.root / "data", ignore_errors=True)
    auditkit.pull(lab.root / "data/demo", auditkit.Source("${python} -m auditkit.demo"))
    form = Form(lab, "ak.probe_form(ak.Workspace('data/demo'))")
    form.box("get_shopping_list {}").check()
    form.press("Call the ticked ones", "get_shopping_list: ok in")
    form.box("text*").fill("flour")
    form.box("limit").fill("1")
    form.press("Call", re.compile("search_recipes: ok in.*Pancakes"))


def test_a_double_click_writes_once(lab, tmp_path, monkeypatch):
    monkeypatch.setenv("AUDITKIT_STATE", lab.state)  # the one who pulls is the one who probes
    result, log = {"content": [{"type": "text", "text": "Sent."}]}, tmp_path / "requests"
    auditkit.pull(lab.root / "data/post", plain(tools=[tool("send_parcel")], result=result, requests=log))
    form = Form(lab, "ak.probe_form(ak.Workspace('data/post'))")
    expect(form.button("Call")).to_be_disabled()
    (allow := form.page.get_by_label("Allow writes")).check()
    form.button("Call").dblclick()
    form.says("send_parcel: ok in")
    expect(allow).not_to_be_checked()
    expect(form.button("Call")).to_be_disabled()
    assert log.read_text().count("tools/call") == 1
    allow.check()
    form.button("Call").click()
    expect(allow).not_to_be_checked()
    form.says("send_parcel: ok in")
    assert log.read_text().count("tools/call") == 2


def test_an_error_in_a_cell_is_only_its_message(lab):
    shown = Form(lab, "ak.check('missing.json')").page.locator(".jp-OutputArea-output").last
    expect(shown).to_have_text(re.compile(r"^AuditError: missing: Cannot read .* Check the path\.\s*$"))


def test_a_fleets_links_open_from_the_notebook(lab, library):
    save(lab.root / "my library.json", *library)
    form = Form(lab, "ak.audit_fleet('build/my fleet', ['my library.json'])")
    form.page.get_by_role("link", name="my library").click()
    expect(form.page.get_by_role("heading", name="Executive Verdict")).to_be_visible()


def test_a_notebook_asks_about_somebody_elses_folder(lab):
    (lab.root / "theirs.py").write_text(
        f"import runpy, sys\nsys.argv.append('{{}}')\nrunpy.run_path({plain().argv[1]!r})"
    )
    auditkit.pull(lab.root / "data/theirs", auditkit.Source([sys.executable, str(lab.root / "theirs.py")]))
    form = Form(lab, "ak.probe_form(ak.Workspace('data/theirs'))")
    form.page.get_by_label("Allow writes").check()
    form.press("Call", "theirs.py")
    expect(form.button("Trust")).to_be_visible()

    lab.command(form.page, "notebook:insert-cell-below")
    lab.command(form.page, "notebook:replace-selection", {"text": "ak.pull('data/theirs'); print('It has' + ' run.')"})
    form.page.keyboard.press("Control+Enter")
    form.page.locator(".jp-Stdin-input").fill("y")
    form.page.keyboard.press("Enter")
    form.says("It has run.")
