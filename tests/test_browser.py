"""The workbench in real JupyterLab."""

import io
import os
import re
import uuid
import zipfile

import pytest
from helpers import first, save, tool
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
    def __init__(self, lab, tools, *cells):
        self.lab, name = lab, uuid.uuid4().hex[:6]
        self.source = save(lab.root / f"{name}.json", *tools)
        self.workspace = auditkit.pull(lab.root / "data" / name, self.source)
        self.page = lab.open(f"import auditkit as ak\nbench = ak.workbench('data/{name}')\nbench", *cells)
        self.rows = self.page.locator('[data-auditkit="findings"] .ak-row')
        expect(self.rows.first).to_be_visible()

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
    assert (
        "P0. The description gives `50` as the default of `limit`, and the schema gives `20`. Auditor's note: "
        "a bad default, dd" in bench.export()
    )
    bench.page.evaluate("window.jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    bench.rows.first.click()
    bench.press("3", "Not saved")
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
    for key in ("j", "n", "x", "Enter", "Home"):  # a note on another member must not set its status apart
        bench.press(key)
    bench.press("a", "on 6 findings")
    assert statuses() == ["accepted"] * 6 + ["false-positive"]
    expect(bench.page.locator(".ak-summary")).to_contain_text("7 of ")
    bench.press("u", "Undone")
    assert statuses() == ["false-positive"] + ["open"] * 6
    for key in ("j", "Shift+ArrowDown", "1"):
        bench.press(key)
    bench.says("P1, on 2 findings")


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
    # Any later request would bring the new evidence to the screen, so let the page fall quiet first.
    expect(bench.page.locator(".ak-history")).to_contain_text("accepted")
    bench.page.wait_for_timeout(500)
    library[0]["inputSchema"]["properties"]["limit"]["description"] = "Defaults to 70."
    save(bench.source, *library)
    bench.workspace.pull()
    bench.press("c", "the evidence has changed")
    expect(bench.page.locator(".ak-decision")).to_contain_text("changed since this decision: accepted")
    assert first(bench.workspace, "default-differs").status == "open"


def test_a_failed_write_is_shown_and_html_stays_text(bench):
    (bench.workspace.path / "review").write_text("in the way")
    bench.find("hidden-text")
    expect(bench.page.locator(".ak-definition")).to_contain_text(HTML.replace("\u202e", "⟨U+202E⟩"))
    bench.press("c", "Not saved.")
    expect(bench.rows.first).to_contain_text("undecided")
    bench.export()
    assert bench.page.locator(".ak-workbench img").count() == 0 and bench.page.evaluate("window.hit") is None
