"""The workbench in real JupyterLab."""

import copy
import io
import json
import os
import re
import shlex
import subprocess
import sys
import uuid
import zipfile
from pathlib import Path

import pytest
from helpers import ROOT, first, save, tool
from lab import CHROMIUM, running_lab
from playwright.sync_api import expect

import auditkit

pytestmark = pytest.mark.browser
expect.set_options(timeout=30_000)
HTML = '<img src="http://127.0.0.1:9/x" onerror="window.hit = 1">\u202e'


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    if not CHROMIUM:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "Chromium is not on PATH, so the browser tests cannot run"
        )
    with running_lab(tmp_path_factory.mktemp("lab")) as running:
        yield running
        assert [url for url in running.requests if not url.startswith((running.url, "blob:", "data:"))] == []
        assert running.errors == []


class Bench:
    def __init__(self, lab, tools, *cells, name=None):
        self.lab, name = lab, name or uuid.uuid4().hex[:6]
        self.source = save(lab.root / f"{name}.json", *tools)
        self.workspace = auditkit.pull(lab.root / "data" / name, self.source)
        self.show(lab.open(f"import auditkit as ak\nbench = ak.workbench('data/{name}')\nbench", *cells))

    def show(self, page):
        self.page = page
        self.rows = self.page.locator('[data-auditkit="findings"] .ak-row')
        expect(self.rows.first).to_be_visible()

    def second_page(self):
        """The same running notebook in another tab, so that both have one kernel and one widget."""
        self.lab.command(self.page, "docmanager:save")
        other = copy.copy(self)
        other.show(self.lab.visit(self.page.evaluate("window.jupyterapp.shell.currentWidget.context.path")))
        return other

    def find(self, words):
        self.page.get_by_label("Search", exact=True).fill(words)
        self.rows.first.click()

    def press(self, key, saved=None):
        self.page.keyboard.press(key)
        if saved:
            self.says(saved)

    def says(self, text):
        expect(self.page.locator(".ak-status")).to_contain_text(text)

    def click(self, name):
        self.page.locator(".ak-workbench").get_by_role("button", name=name, exact=True).click()

    def export(self):
        self.click("Export the audit spec")
        with self.page.expect_download() as download:
            self.click("Download audit-spec.md")
        text = download.value.path().read_text(encoding="utf-8")
        assert text == (self.lab.root / "exports" / self.workspace.path.name / "audit-spec.md").read_text(
            encoding="utf-8"
        )
        return text


@pytest.fixture
def bench(lab, library):
    made = Bench(lab, [*library, tool("get_cover", HTML)])
    yield made
    lab.command(made.page, "kernelmenu:shutdown")
    made.page.close()


def test_keyboard_triage_reaches_the_export_and_survives_a_restart(bench):
    bench.find("default-differs")
    expect(bench.page.locator(".ak-marked")).to_contain_text("Defaults to 50.")
    bench.press("0", "Saved: P0")
    bench.press("a", "Saved: accepted")
    bench.press("c", "Saved: confirmed")
    bench.press("n")
    bench.page.keyboard.type("a bad default, dd")
    bench.press("Enter", "Saved: the note")
    bench.press("?")
    expect(bench.page.locator(".ak-help")).to_be_visible()
    expect(bench.page.locator(".jp-Notebook .jp-Cell")).to_have_count(1)
    assert "a bad default, dd" in bench.export() and bench.workspace.audit.counts["P0"]
    bench.page.evaluate("window.jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    bench.rows.first.click()
    bench.press("3", "Not saved")
    expect(bench.page.locator(".ak-alert")).to_be_in_viewport()
    expect(bench.page.locator(".ak-alert")).to_contain_text("Run All Cells")
    expect(bench.rows.first.locator(".ak-badge")).to_have_text("P0")
    bench.lab.run_all(bench.page)
    bench.says("Press ? for help")
    bench.find("default-differs")
    expect(bench.page.get_by_label("Note", exact=True)).to_have_value("a bad default, dd")
    expect(bench.page.locator(".ak-history li")).to_have_count(4)


def test_a_group_decision_one_set_apart_and_undo(bench):
    def statuses():
        return sorted(f.status for f in bench.workspace.audit.all if f.rule == "no-trigger")

    bench.find("no-trigger")
    expect(bench.page.locator(".ak-shown")).to_contain_text("7 of ")
    for key in ("ArrowRight", "j"):
        bench.press(key)
    bench.press("f", "on 1 finding")
    for key in ("j", "0", "Home", "a", "n", "x", "Enter"):  # with no wait for the kernel
        bench.press(key)
    bench.says("the note, on 5 findings. 2 decided earlier kept their own")
    assert statuses() == ["accepted"] * 5 + ["false-positive", "open"]
    expect(bench.page.locator(".ak-summary")).to_contain_text("7 of ")
    bench.press("u", "Undone: the note")
    bench.press("u", "Undone: accepted, on 5 findings.")
    bench.press("Shift+U", "Redone: accepted, on 5 findings.")
    bench.press("u", "Undone: accepted")
    assert statuses() == ["false-positive"] + ["open"] * 6
    for key in ("j", "Shift+ArrowDown", "1"):
        bench.press(key)
    bench.says("P1, on 2 findings")
    bench.press("End")
    bench.press("c", "confirmed, on 1 finding")  # the selection went with its decision
    for key in ("x", "Escape", "k"):
        bench.press(key)
    bench.press("3", "P3, on 1 finding")
    assert [f.status for f in bench.workspace.audit.all if f.rule == "no-trigger" and f.severity == "P3"] == ["open"]


def test_the_heat_map_filters_and_the_view_is_a_frame(lab, library):
    bench = Bench(lab, library, "print('view', list(bench.view.rule)[:2])")
    bench.page.locator('.ak-cell[title^="list_loans, clear-description"]').click()
    expect(bench.page.locator(".ak-shown")).to_contain_text("1 of ")
    bench.page.wait_for_timeout(1000)
    bench.page.evaluate("window.jupyterapp.shell.currentWidget.content.activeCellIndex = 1")
    lab.command(bench.page, "notebook:run-cell")
    expect(bench.page.get_by_text("view ['unclear-description']")).to_be_visible()


def test_an_added_finding_an_overruled_verdict_and_a_rewrite(bench):
    bench.find("get_book no-trigger")
    bench.click("Add a finding")
    bench.page.get_by_label("What is wrong").fill("It hides lost books.")
    bench.click("Add")
    bench.says("Saved: your finding")
    bench.click("Tool")
    bench.page.get_by_label("quality", exact=True).select_option("strong")
    bench.says("quality is strong")
    bench.click("Try a fix")
    bench.page.get_by_label("Description", exact=True).fill("Gives the shelf. Use when a reader is lost.")
    expect(bench.page.locator(".ak-outcome")).to_contain_text("✓ symptom-triggers")
    bench.click("Tool")
    expect(bench.page.get_by_label("quality", exact=True)).to_be_visible()
    bench.click("Try a fix")
    expect(bench.page.get_by_label("Description", exact=True)).to_have_value(re.compile("a reader is lost"))
    bench.click("Keep for the report")
    bench.says("Saved: the rewrite")
    spec = bench.export()
    assert (
        "It hides lost books." in spec
        and "**strong**" in spec
        and "After:  Gives the shelf. Use when a reader is lost." in spec
    )
    with bench.page.expect_download() as download:
        bench.click("Download the audit folder")
    assert any(
        name.endswith(".jsonl") for name in zipfile.ZipFile(io.BytesIO(download.value.path().read_bytes())).namelist()
    )


def test_a_repull_brings_changed_evidence_back(bench, library):
    bench.find("default-differs")
    bench.press("a", "Saved: accepted")
    library[0]["inputSchema"]["properties"]["limit"]["description"] = "Defaults to 70."
    save(bench.source, *library)
    bench.workspace.pull()
    expect(bench.page.locator(".ak-decision")).to_contain_text("changed since this decision: accepted")
    assert first(bench.workspace, "default-differs").status == "open"
    bench.click("It still holds")
    expect(bench.rows.first).to_contain_text("accepted")


def test_two_notebooks_on_one_folder(lab, library):
    one = Bench(lab, library)
    other = Bench(lab, library, name=one.workspace.path.name)
    other.find("no-trigger")
    one.find("no-trigger get_book")
    one.press("f", "Saved: false-positive")
    expect(other.rows.first).to_contain_text("1 decided")
    expect(other.page.locator(".ak-decision")).to_contain_text("A key here settles 5")
    other.press("c", "on 5 findings")
    one.press("u", "Undone: false-positive")
    assert sorted(f.status for f in one.workspace.audit.all if f.rule == "no-trigger") == ["confirmed"] * 5 + ["open"]
    for bench in (one, other):
        lab.command(bench.page, "kernelmenu:shutdown")
        bench.page.close()


def test_two_pages_on_one_kernel(bench):
    def no_trigger():
        return [(f.status, f.note) for f in bench.workspace.audit.all if f.rule == "no-trigger"]

    other = bench.second_page()
    bench.find("no-trigger")
    bench.press("f", "on 7 findings")
    bench.press("n")
    bench.page.keyboard.type("Noise.")
    bench.press("Enter", "Saved: the note")
    other.find("no-trigger")
    other.press("u", "nothing to undo")
    other.press("c", "Nothing changed")
    other.find("default-differs")
    other.press("a", "Saved: accepted")
    expect(bench.page.get_by_label("Search", exact=True)).to_have_value("no-trigger")
    assert no_trigger() == [("false-positive", "Noise.")] * 7
    bench.press("c", "confirmed, on 7 findings")
    other.press("u", "Undone: accepted")
    assert no_trigger() == [("confirmed", "Noise.")] * 7
    # A row that goes from under the cursor hands the cursor to no other.
    bench.workspace.add_finding("It is slow.", tools="get_book", severity="P0")
    for view in (bench, other):
        view.page.get_by_label("Search", exact=True).fill("")
        view.rows.filter(has_text="It is slow.").click()
    other.click("Withdraw")
    expect(bench.page.locator(".ak-decision")).to_contain_text("has gone or changed")
    bench.press("f", "Nothing changed")
    other.page.close()


def test_a_note_box_that_was_left_for_another_tab_shows_the_note_written_there(bench):
    bench.find("default-differs")
    bench.press("n")
    note = bench.page.get_by_label("Note", exact=True)
    note.dispatch_event("blur")  # the box stays the page's active element, as when the window loses the focus
    bench.workspace.decide("default-differs", note="Theirs.")
    expect(note).to_have_value("Theirs.")


def test_a_part_in_another_cell_shares_the_filters(lab, library):
    bench = Bench(lab, library, "bench.part('overview')")
    bench.page.locator(".ak-heat-name", has_text="get_fine").nth(1).click()
    expect(bench.page.get_by_label("Tool", exact=True)).to_have_value("get_fine")


def test_words_typed_on_an_empty_table_do_not_run_as_keys(bench):
    bench.find("default-differs")
    bench.press("a", "Saved: accepted")
    bench.page.get_by_label("Search", exact=True).fill("no such words")
    for key in ("Enter", "n", *"unused", "Enter", "c"):
        bench.press(key)
    bench.says("pick a finding first")
    assert first(bench.workspace, "default-differs").status == "accepted"


def test_ticking_a_row_moves_no_row_and_a_left_form_keeps_no_tools(bench):
    tools = bench.page.get_by_label("Tools, separated")
    bench.find("no-trigger")
    box = bench.rows.first.bounding_box()
    bench.rows.first.get_by_label("Select").click()
    expect(bench.page.locator(".ak-shown")).to_have_text("7 selected")
    assert bench.rows.first.bounding_box() == box
    bench.click("Add a finding")
    tools.fill("get_fine")
    bench.click("Finding")
    bench.find("default-differs")
    bench.click("Add a finding")
    expect(tools).to_have_value("list_loans")


def test_the_auditors_verdict_is_rendered(bench):
    bench.workspace.reword("verdict", f"Ship it **after**:\n- the fines\n- the loans {HTML}")
    expect(bench.page.locator(".ak-headline strong")).to_have_text("after")
    expect(bench.page.locator(".ak-headline li")).to_have_count(2)
    assert bench.page.locator(".ak-workbench img").count() == 0


def test_a_shared_parameter_is_corrected_renamed_and_withdrawn(lab):
    span = {"span": {"enum": ["week", "month"], "default": "week"}}
    bench = Bench(lab, [tool(f"get_{thing}", f"Get a {thing}.", span) for thing in ("book", "shelf", "fine")])
    page = bench.page
    bench.find("get_book no-trigger")
    bench.click("Try a fix")
    page.get_by_label("Give a shared").check()
    page.get_by_label("span", exact=True).fill("How long a loan lasts.")
    bench.workspace.decide("no-trigger", severity="P1")  # this draws the editor again
    expect(bench.rows.first).to_contain_text("P1")
    bench.click("Tool")
    bench.click("Try a fix")
    bench.click("Keep for the report")
    bench.says("Saved: the rewrite")
    assert len(bench.workspace.audit.decisions.rewrites) == 3
    bench.click("Withdraw")
    expect(page.get_by_label("span", exact=True)).to_have_value(re.compile("One of week"))
    schema = page.get_by_label("Input schema")
    schema.fill(schema.input_value().replace('"span"', '"period"'))
    expect(page.get_by_label("period", exact=True)).to_have_value(re.compile("One of week"))
    expect(page.get_by_label("span", exact=True)).to_be_hidden()
    bench.click("Keep for the report")
    bench.says("Saved: the rewrite")
    assert list(bench.workspace.fix().tools[0]["inputSchema"]["properties"]) == ["period"]


def test_effects_are_stated_with_one_key(bench):
    def stated():
        return {name: effect.does for name, effect in bench.workspace.audit.evidence.effects.items()}

    bench.click("Effects")
    bench.page.get_by_label("Search the tools").fill("get_fine")
    expect(bench.page.locator(".ak-effects .ak-row")).to_have_count(1)
    bench.press("Enter")
    bench.press("d", "destroys, for get_fine")
    bench.page.get_by_label("Search the tools").fill("loan")
    bench.press("Enter")
    bench.press("Shift+A", "for 2 tools")
    assert stated() == {"get_fine": "destroys", "delete_loan": "destroys", "list_loans": "reads"}
    expect(bench.page.locator(".ak-effects")).to_contain_text("3 of 7 tools stated")
    bench.press("u", "Undone")
    assert stated() == {"get_fine": "destroys"}
    bench.click("Findings")
    bench.find("get_fine no-trigger")
    bench.click("Put first in the lead")
    bench.says("Saved: first in the lead")
    assert bench.workspace.audit.decisions.texts["lead", ""] == first(bench.workspace, "no-trigger", "get_fine").id


def test_a_visitor_decides_as_on_binder_and_takes_the_folder_home(lab, tmp_path, cli):
    clone, scripts = tmp_path / "clone", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["git", "clone", "-q", ROOT, clone], check=True)
    subprocess.run(["git", "remote", "set-url", "origin", "https://example.org/shop/audits"], cwd=clone, check=True)
    assert "data/demo/workbench.ipynb" in auditkit.binder_link(clone / "data/demo")
    subprocess.run(["./postBuild"], cwd=clone, env=os.environ | {"PATH": scripts}, check=True)
    with running_lab(clone, lab.browser, through=[clone / "start"]) as binder:
        page = binder.open(name="data/demo/workbench.ipynb")
        page.locator(".ak-row", has_text="undecided").first.click()
        for key in ("a", "n", *"Seen.", "Enter"):
            page.keyboard.press(key)
        expect(page.locator(".ak-status")).to_contain_text("Saved: the note")
        with page.expect_download() as download:
            page.get_by_role("button", name="Download the audit folder").click()
        zipfile.ZipFile(download.value.path()).extractall(tmp_path / "home/data")
        page.close()
    spec = cli("report", tmp_path / "home/data/demo").out
    assert "Seen." in spec and spec == auditkit.report(clone / "data/demo")
    home = lab.open(f"import auditkit\nauditkit.workbench({str(tmp_path / 'home/data/demo')!r})")
    home.get_by_label("Search", exact=True).fill("Seen. accepted")
    expect(home.locator(".ak-row").first).to_contain_text("accepted ✎")
    home.close()


@pytest.mark.parametrize(("tab", "label"), [("Finding", "Note"), ("Reword", "What is needed")])
def test_the_click_after_typing_lands(bench, tab, label):
    bench.rows.first.click()
    bench.click(tab)
    bench.page.get_by_label(label, exact=True).fill("Ask the desk.")
    bench.rows.nth(1).click(delay=400)
    expect(bench.rows.nth(1)).to_have_attribute("aria-current", "true")
    bench.says("Saved")
    assert "Ask the desk." in bench.export()


def test_the_row_under_the_cursor_stays_in_sight(bench):
    bench.page.set_viewport_size({"width": 1280, "height": 700})
    bench.rows.first.click()
    for _ in range(8):
        bench.press("j")
    expect(bench.page.locator(".ak-row[aria-current]")).to_be_in_viewport(ratio=0.9)


def test_typed_text_outlives_a_reload(bench):
    bench.find("default-differs")
    bench.press("n")
    bench.page.keyboard.type("Saved by key")
    bench.press("Control+s", "Saved: the note")
    bench.page.keyboard.type(", and not yet")
    address = bench.page.url
    bench.page.evaluate("document.querySelector('.ak-findings textarea').onblur = null")  # a crash gives no blur
    bench.page.goto(address)
    bench.lab.run_all(bench.page)
    bench.says("Press ? for help")
    bench.find("default-differs")
    expect(bench.page.get_by_label("Note", exact=True)).to_have_value("Saved by key, and not yet")
    assert first(bench.workspace, "default-differs").note == "Saved by key"


def test_keys_stay_in_the_workbench_after_any_click(bench):
    page = bench.page
    for act in (
        page.locator(".ak-summary .ak-button", has_text="P1").click,
        page.locator('.ak-cell[title^="get_book, symptom-triggers"]').click,
        lambda: page.get_by_label("Severity", exact=True).select_option("P2"),
        page.locator(".ak-headline").click,
    ):
        act()
        bench.press("x")
        expect(page.locator(".ak-shown")).to_contain_text("selected")
        bench.press("Escape")
    expect(page.locator(".ak-workbench")).to_have_count(1)


def test_chips_columns_and_search_agree_with_the_table(bench):
    page, shown = bench.page, bench.page.locator(".ak-shown")
    bench.workspace.decide("no-trigger", status="accepted")
    chip = page.locator(".ak-summary .ak-button", has_text="P2")
    expect(chip).to_have_text(f"P2 {bench.workspace.audit.counts['P2']}")
    chip.click()
    expect(shown).to_contain_text(f"{bench.workspace.audit.counts['P2']} of ")
    box = page.locator(".ak-heat-column span", has_text="parameter-descriptions").bounding_box()
    page.mouse.click(box["x"] + box["width"] * 0.85, box["y"] + box["height"] * 0.15)  # the far end of its name
    expect(page.get_by_label("Principle")).to_have_value("parameter-descriptions")
    bench.click("Clear")
    bench.find("accepted situation")  # its status, and a word of its group's title
    expect(shown).to_contain_text("7 of ")


def test_an_own_finding_is_added_once_to_each_selected_tool_and_edited(bench):
    def own():
        return [(f.tool, f.message) for f in bench.workspace.audit.all if f.rule == "auditor"]

    bench.find("no-trigger")
    bench.press("x")
    bench.click("Add a finding")
    bench.page.get_by_label("What is wrong").fill("They are slow.")
    bench.page.get_by_role("button", name="Add", exact=True).dblclick()
    bench.says("Saved: your finding")
    expect(bench.page.locator(".ak-row[aria-current]")).to_contain_text("7 × They are slow.")
    bench.find("slow")
    bench.click("Edit")
    bench.page.get_by_label("Tools, separated").fill("get_book")
    assert len(own()) == 7
    bench.click("Save")
    expect(bench.rows.first).not_to_contain_text("×")
    assert own() == [("get_book", "They are slow.")]
    bench.click("Withdraw")
    bench.says("withdrawn")
    assert own() == []


def test_editors_and_the_download_follow_later_changes(bench):
    bench.find("default-differs")
    bench.click("Export the audit spec")
    bench.click("Reword")
    expect(bench.page.get_by_label("The executive verdict")).to_have_value(bench.workspace.audit.headline)
    needed = bench.page.get_by_label("What is needed")
    drafted = needed.input_value()
    needed.fill("Say twenty.")
    with bench.page.expect_download() as download:
        bench.click("Download audit-spec.md")
    assert "Say twenty." in download.value.path().read_text(encoding="utf-8")
    bench.click("Undo")
    expect(needed).to_have_value(drafted)


def test_a_stale_statement_is_shown_and_reaffirmed(bench, library):
    bench.find("get_book no-trigger")
    bench.click("Tool")
    quality = bench.page.get_by_label("quality", exact=True)
    quality.select_option("strong")
    bench.says("quality is strong")
    library[2]["description"] = "Gets one book."
    save(bench.source, *library)
    bench.workspace.pull()
    expect(quality).not_to_have_value("strong")
    bench.click("Reaffirm")
    expect(quality).to_have_value("strong")
    quality.select_option("as the rules say")
    bench.says("as the rules say")
    assert not bench.workspace.audit.decisions.said.latest


def test_from_a_readers_answer_to_the_fix(bench):
    claim = {"tools": ["delete_loan"], "severity": "P0", "quote": "a loan", "problem": f"Fines may go too. {HTML}"}
    answer = {
        "findings": [claim, claim | {"quote": "all loans"}],
        "rewrites": [{"tool": "get_fine", "description": "Gives one fine."}],
    }
    bench.click("Second reader")
    expect(bench.page.locator(".ak-detail")).to_contain_text("The brief holds 7 tools")
    bench.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    bench.click("Copy the brief")
    expect(bench.page.locator(".ak-result")).to_contain_text("Copied")
    assert "BEGIN DATA" in bench.page.evaluate("navigator.clipboard.readText()")
    bench.page.get_by_label("The answer").fill(f"Sure!\n```json\n{json.dumps(answer)}\n```")
    bench.click("Check the answer")
    expect(bench.page.locator(".ak-result")).to_contain_text("2 new proposals, 1 refused.")
    bench.page.get_by_label("Also the tools").check()
    bench.page.get_by_text("Send it from here").click()
    bench.page.get_by_label("Command", exact=True).fill(
        shlex.join([sys.executable, "-c", "print('{\"findings\": []}')"])
    )
    bench.click("Send the brief")
    expect(bench.page.locator(".ak-result")).to_contain_text("0 new proposals")
    bench.click("Finding")
    bench.find("reader: finding")
    expect(bench.page.locator(".ak-definition mark")).to_have_text("a loan")
    bench.press("c", "Saved: confirmed")
    expect(bench.page.locator(".ak-headline")).to_contain_text("Fines may go too")
    bench.find("reader: rewrite")
    expect(bench.page.locator(".ak-diff ins")).to_have_text("Gives one fine.")
    expect(bench.page.locator(".ak-outcome")).to_contain_text("tokens")
    bench.press("c", "of get_fine")
    bench.click("Make the fix")
    with bench.page.expect_download() as download:
        bench.click("Download tools.json")
    assert json.loads(download.value.path().read_bytes())["tools"][5]["description"] == "Gives one fine."
    assert bench.page.evaluate("window.hit") is None


def test_a_dispute_is_settled_with_one_key_and_a_proposal_waits_below_what_is_confirmed(bench):
    workspace, page = bench.workspace, bench.page
    dispute = {"finding": first(workspace, "no-trigger", "get_fine").id, "reason": "Its name says when."}
    claim = {"tools": ["get_shelf"], "severity": "P2", "problem": "A shelf is unnamed."}
    workspace.propose({"disputes": [dispute], "findings": [claim]})
    workspace.decide(first(workspace, "no-trigger", "get_shelf").id, status="confirmed", severity="P1")
    bench.click("1 disputed")
    expect(page.locator(".ak-decision")).to_contain_text("Its name says when.")
    bench.press("f", "false-positive, on 1 finding of get_fine")
    bench.click("Clear")
    page.get_by_label("Group by").select_option("ungrouped")
    page.get_by_label("Tool", exact=True).select_option("get_shelf")
    expect(bench.rows.nth(0)).to_contain_text("confirmed")
    expect(bench.rows.nth(1)).to_contain_text("proposed")


def test_a_failed_write_is_shown_and_html_stays_text(bench):
    (bench.workspace.path / "review").write_text("in the way")
    bench.find("hidden-text")
    expect(bench.page.locator(".ak-definition")).to_contain_text(HTML.replace("\u202e", "⟨U+202E⟩"))
    bench.press("c", "Not saved.")
    expect(bench.rows.first).to_contain_text("undecided")
    bench.export()
    assert bench.page.locator(".ak-workbench img").count() == 0 and bench.page.evaluate("window.hit") is None


def test_a_replacement_is_listed_and_an_overtaken_undo_says_so(bench):
    bench.workspace.replace_words("Get a", "Returns one")
    listed = bench.page.locator(".ak-stale")
    expect(listed).to_contain_text(re.compile("Get a.*Returns one.* in 4 tools"))
    bench.find("default-differs")
    bench.press("n")
    bench.page.keyboard.type("Ask the owner.")
    bench.press("Enter", "Saved: the note")
    bench.workspace.decide("default-differs", note="Ask the owner. Asked.")
    bench.press("u", "A later change from elsewhere still stands. Undone: the note")
    listed.get_by_role("button", name="Withdraw").click()
    bench.says("the replacement is withdrawn")
    assert not bench.workspace.audit.decisions.replacements
