"""The line on the parts in the spec, and the table of the directories on request."""

import json

from helpers import plain, tool

import auditkit

PROMPT = {"name": "lend", "description": "Lends a book."}


def test_the_parts_get_one_line_in_the_spec():
    report = auditkit.report(auditkit.check(plain(prompts=[PROMPT])))
    (line,) = (line for line in report.splitlines() if "1 prompt" in line)
    assert line.endswith("`plain` has instructions (about 3 tokens) and 1 prompt.") and "Anthropic |" not in report


def test_an_old_snapshot_says_that_its_parts_were_not_pulled(cli, tmp_path):
    old = {"format": "auditkit-snapshot", "transport": "stdio", "tools": [tool()], "listings": {"prompts": 2}}
    (tmp_path / "old.json").write_text(json.dumps(old | {"capabilities": {"tools": {}, "prompts": {}}}))
    assert "were not pulled" in auditkit.show(auditkit.check("old.json"), "surfaces")
    assert "were not pulled" in cli("check", "old.json").out


def test_a_sound_server_with_no_tools_counts_as_audited():
    audit = auditkit.check(plain(capabilities={"prompts": {}}, prompts=[PROMPT], refuses=["tools/list"]))
    assert audit.headline.startswith("No finding is open.") and "Scorecard" not in auditkit.report(audit)


def test_the_directories_on_request(cli, workspace):
    table = cli("directories", workspace.path).out
    assert table == auditkit.show(workspace, "directories") and "| Anthropic | Each tool has a title | ✗" in table
