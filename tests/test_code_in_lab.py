"""A server's code in the start form and the workbench, in real JupyterLab."""

import re

import pytest
import test_forms
from helpers import save, tool
from playwright.sync_api import expect

pytestmark = pytest.mark.browser
lab, form = test_forms.lab, test_forms.form


def test_the_code_is_read_and_shown_beside_its_finding(form, tmp_path):
    (tmp_path / "code").mkdir()
    (tmp_path / "code/server.py").write_text("@mcp.tool()\ndef get_book(limit):\n    return shelf.find()\n")
    tick = form.page.get_by_label("Also get the package's code")
    form.box("Command or address").fill("npx -y library-mcp")
    expect(tick).to_be_visible()
    form.box("Code folder").fill(str(tmp_path / "code"))
    listed = save(tmp_path / "library.json", tool(parameters={"limit": {"type": "integer"}}))
    form.pull(str(listed), "Pulled into")
    expect(tick).to_be_hidden()
    expect(form.page.locator(".ak-code .ak-marked")).to_contain_text("def get_book(limit):")
    expect(form.page.locator(".ak-code")).to_contain_text("shelf.find()")
    form.button("Tool").click()
    form.says("Its handler is at server.py:2")
    form.page.get_by_role("button", name=re.compile("reader", re.I)).click()
    before = form.page.get_by_text("The brief holds").inner_text()
    form.page.get_by_label("Also the handlers' code").check()
    expect(form.page.get_by_text("The brief holds")).not_to_have_text(before)
