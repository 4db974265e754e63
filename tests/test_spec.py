"""How the audit spec reads: each fault once, beside its fix, and every part in step with the decisions."""

import re

from helpers import ROOT, audit, first, save, tool

import auditkit
from auditkit.spec.figures import without_folders

READS = {"readOnlyHint": True}
TEXT = {"type": "string"}


def section(spec, heading):
    return re.search(rf"^(#+) [^\n]*{re.escape(heading)}[^\n]*\n(.*?)(?=^#{{1,2}} |^\1 |\Z)", spec, re.M | re.S)[2]


def row(spec, name):
    return next(line for line in section(spec, "Executive Verdict").splitlines() if line[:1] == "|" and name in line)


def test_what_many_tools_share_is_told_once(workspace):
    spec = auditkit.report(workspace)
    assert spec.count("name no situation in which to use them") == 1 and "names no situation" not in spec
    assert "Inventory Drift" not in spec


def test_two_rules_that_ask_for_one_thing_give_one_line():
    made = audit(parameters={"loan_id": TEXT | {"description": "The loan to renew, e.g. L-7."}})
    assert {"no-trigger", "no-sample-prompt", "handle-without-source", "no-invent-guard"} <= {f.rule for f in made.open}
    own = section(auditkit.report(made), "`get_book`")
    assert own.count("request") == 2 and own.count("guess") == 1 and "**P3.**" not in own


def test_a_note_brings_back_the_line_of_a_finding_that_another_would_cover(workspace):
    workspace.decide(first(workspace, "no-sample-prompt", "get_shelf").id, note="Support has a list of these.")
    own = section(auditkit.report(workspace), "`get_shelf`")
    assert re.search("quotes no request.*Support has a list", own)


def test_one_fault_in_many_parameters_is_one_sentence_that_names_each():
    names = [f"depth_{letter}" for letter in "abcdefghijkl"]
    own = section(auditkit.report(audit(parameters=dict.fromkeys(names, TEXT))), "`get_book`")
    (line,) = (line for line in own.splitlines() if "Describe" in line)
    assert all(line.count(f"`{name}`") == 1 for name in names) and "each of them" in line


def test_a_time_zone_is_asked_about_as_one():
    start = TEXT | {"description": "Start time in HH:MM format."}
    (finding,) = (f for f in audit(parameters={"start_time": start}).all if f.rule == "unstated-convention")
    assert finding.question == "What is the time zone of `start_time`?"


def test_what_is_proved_ranks_above_what_is_guessed():
    bound = {"limit": {"type": "integer", "default": 5, "description": "Defaults to 50."}}
    upload = {"path": TEXT | {"description": "A local file."}}
    made = audit(
        tools=[{"name": "upload_cover", "parameters": upload}, {"description": "Lists loans.", "parameters": bound}]
    )
    serious = [cause.findings[0] for cause in made.causes if cause.severity == "P1"]
    assert [(f.rule, f.wording.guess) for f in serious] == [("default-differs", False), ("any-local-path", True)]


def test_the_auditors_severities_drive_verdict_order_and_plan(workspace):
    assert "Priority: P0" not in auditkit.report(workspace)
    workspace.decide(first(workspace, "no-sample-prompt", "get_shelf").id, severity="P0")
    spec = auditkit.report(workspace)
    assert "**Not ready.**" in spec and "### 1. `get_shelf`" in spec
    assert re.search("Priority: P0.*Quote.*`get_shelf`.*Done when", section(spec, "Phase 1"), re.S)


def test_the_owner_sees_a_false_alarm_only_with_a_note(workspace):
    alarm = first(workspace, "default-differs").id
    workspace.decide(alarm, status="false-positive")
    assert "`50`" not in (spec := auditkit.report(workspace)) and "false alarms of the rules: 1 finding" in spec
    workspace.decide(alarm, note="The server clamps it.")
    assert re.search("`50`.*The server clamps it", section(auditkit.report(workspace), "Dismissed"))


def test_the_table_of_effects_holds_every_tool_and_follows_the_decisions(tmp_path):
    shell = tool("run_shell", "Run a shell command.", {"command": TEXT}, ["command"])
    tools = [shell, tool("flumox", "Flumoxes the run."), tool(annotations=READS)]
    workspace = auditkit.pull("audit", save(tmp_path / "a.json", *tools))
    spec = auditkit.report(workspace)
    assert "can run any command" in row(spec, "run_shell") and "not known" in row(spec, "flumox")
    assert row(spec, "get_book").startswith("| reads | read-only | its name and text |")
    workspace.decide("runs-anything", status="false-positive")
    workspace.set_effect(["flumox"], "destroys")
    spec = auditkit.report(workspace)
    assert "not known" in row(spec, "run_shell") and "| the auditor's word |" in row(spec, "flumox")


def test_many_reads_are_only_counted():
    assert "| 40 tools |" in row(auditkit.report(audit(annotations=READS, times=40)), "reads")


def test_the_scorecard_and_the_done_definition_count_the_same_misses(workspace):
    workspace.decide("no-trigger", status="accepted")
    spec = auditkit.report(workspace)
    cells = [cell for line in section(spec, "Scorecard").splitlines() if "`" in line for cell in line.split(" | ")]
    assert f"({sum(cell.strip('| ') == '✗' for cell in cells)} now)" in section(spec, "Done Definition")
    assert "Accepted \\~" in spec


def test_an_address_keeps_the_part_of_its_path_that_follows_a_variable():
    address = "https://desk.example/${DESK_ADDRESS_VALUE}/api/mcp"
    assert without_folders(f"/opt/tools/bridge {address}") == f"bridge {address}"


def test_the_spec_has_no_path_of_the_auditors_machine_and_no_empty_heading(workspace, tmp_path):
    (tmp_path / "notes.md").write_text("The server provides 99 tools.")
    workspace.pull(docs=[tmp_path / "notes.md"])
    spec = auditkit.report(workspace)
    assert "99 tools" in spec and tmp_path.name not in spec.replace("\\", "")
    assert not re.search(r"^(#+) .*\n\n(?=\1 |## )", spec, re.M)


def test_an_auditors_lists_and_paragraphs_are_kept(workspace):
    workspace.decide(first(workspace, "default-differs").id, note="Seen twice:\n\n- in May\n- in June")
    workspace.add_finding("It is slow.\n\nAt noon it is slower.", fix="Do this:\n1. Cache.\n2. Page.")
    spec = auditkit.report(workspace)
    assert (
        "    - in May\n    - in June" in spec
        and "\n\nAt noon it is slower." in spec
        and "\n1. Cache.\n2. Page." in spec
    )


def test_a_good_server_gets_a_short_report_that_does_not_call_it_ready():
    output = {"type": "object", "properties": {"shelf": TEXT}}
    made = audit(description='Returns a shelf. Use when asked "where is Dune?"', outputSchema=output, annotations=READS)
    spec = auditkit.report(made)
    assert "**No finding is open.** `get_book` is well defined." in spec and "Only rules were run" in spec
    assert "Phase" not in spec and len(spec.split()) < 1300
    assert len(section(spec, "1. `get_book`").strip().splitlines()) == 1


def test_the_summary_the_terminal_and_the_spec_use_the_same_sentences(cli):
    demo = ROOT / "data/demo"
    summary, spec, terminal = cli("report", demo, "--summary").out, cli("report", demo).out, cli("check", demo).out
    assert summary == auditkit.report(demo, summary=True) and len(summary.split()) < 1000
    for entry in auditkit.check(demo).lead:
        assert all(entry["title"] in text for text in (summary, spec, terminal))
    assert "| read-only | its name and text | `delete_recipe` |" in summary and "Remediation Plan" in summary


def test_the_auditor_orders_the_lead(workspace):
    workspace.order_lead([first(workspace, "no-trigger").id])
    assert "no situation" in re.search(r"^1\. .*", auditkit.report(workspace), re.M)[0]
    workspace.order_lead([])
    assert workspace.audit.lead[0]["severity"] == "P1"


def test_what_the_code_shows_is_told_with_its_line():
    code = "def get_book(isbn, shelf):\n    return find(isbn)\n"
    spec = auditkit.report(audit(parameters={"isbn": TEXT, "shelf": TEXT}, code=code))
    assert "the code of 1 handler" in spec and "code was not read" not in spec
    assert re.search(r"Handler: `\S+:\d+`.*It offers `shelf`.*See `\S+:\d+`", section(spec, "1. `get_book`"), re.S)


def test_a_readers_hazard_enters_the_table_once_it_is_confirmed(tmp_path):
    workspace = auditkit.pull("audit", save(tmp_path / "a.json", tool(annotations=READS)))
    claim = {"tools": ["get_book"], "kind": "false-safety", "severity": "P1", "quote": "Returns a book's shelf"}
    words = {"problem": "Each look-up reserves the book.", "harm": "Nobody else can borrow it.", "fix": "Do not."}
    workspace.propose({"findings": [claim | words]})
    assert row(auditkit.report(workspace), "get_book").startswith("| reads |")
    workspace.decide(first(workspace, "reader").id, status="confirmed")
    spec = auditkit.report(workspace)
    assert row(spec, "get_book").startswith("| can write | read-only | a reader's word, confirmed |")
    assert "1. **P1. Each look-up reserves the book (`get_book`).** Nobody else can borrow it. Do not." in spec


def test_the_spec_of_a_saved_list_does_not_read_it_for_its_lines(tmp_path, monkeypatch):
    (path := tmp_path / "tools.json").write_text('{"tools": [\n{"name": "get_book", "inputSchema": {}}]}')
    audit = auditkit.check(path)
    with monkeypatch.context() as patched:
        patched.delattr("auditkit.workspace.places.lines_in_list")
        assert "get_book" in auditkit.report(audit)
    assert audit.location(audit.by_tool["get_book"][0]).text == "tools.json:2"


def test_a_row_says_writing_once_and_counts_the_tools_that_share_a_verb():
    things = "book shelf loan fine card note member hold author series".split()
    tools = [{"name": f"{verb}_{t}", "description": f"{verb} a {t}."} for verb in ("create", "add") for t in things]
    saved = {"name": "save_cover", "description": "Saves a cover.", "parameters": {"local_path": TEXT}}
    spec = auditkit.report(audit(tools=[*tools, saved, {"name": "rename_shelf", "description": "Renames a shelf."}]))
    assert row(spec, "save_cover").startswith("| can write (also to local files) |")
    assert "`rename_shelf`, 10 tools with `add` in the name and 10 tools with `create`" in row(spec, "rename_shelf")


def test_the_verdict_names_the_plainest_deleters_first():
    tools = [{"name": f"delete_{thing}", "description": f"Deletes a {thing}."} for thing in ("book", "fine", "loan")]
    spec = auditkit.report(audit(tools=[{"name": "close_year", "description": "Deletes the year's loans."}, *tools]))
    assert "`delete_book`, `delete_fine` and 2 other tools can delete" in spec


def test_a_global_finding_has_one_table_with_one_row_for_each_tool():
    def taking(thing, **more):
        return {"name": f"get_{thing}", "parameters": {f"{thing}_id": TEXT, **more}}

    made = audit(tools=[taking("book", depth=TEXT), taking("loan"), taking("fine"), taking("card")])
    told = section(auditkit.report(made), "Parameters with no description")
    assert told.count("| In |") == 1 and "…" not in told
    assert "| `get_book` | Describe `book_id`, with one real value. Describe `depth`. |" in told


def test_a_step_of_the_plan_gives_each_fix_once():
    blob = {"outputSchema": {"type": "object", "properties": {"result": TEXT}}}
    made = audit(
        tools=[{"name": f"get_{thing}"} for thing in ("book", "loan", "fine", "card")] + [{"name": "x"} | blob]
    )
    assert section(auditkit.report(made), "Remediation Plan").count("Declare an `outputSchema`") == 1
