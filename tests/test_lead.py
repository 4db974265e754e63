"""What can go wrong comes first, and stock text earns nothing."""

import json

import pytest
from helpers import audit, first, found, save, tool

import auditkit

READS = {"readOnlyHint": True}
TEXT = {"type": "string"}


def said(description, **keys):
    return {"type": "string", "description": description} | keys


def kinds(**case):
    return {finding.kind for finding in audit(**case).open}


@pytest.mark.parametrize("name", ["ban_user", "withdraw_funds", "shutdown_host", "execute_shell", "purge_queue"])
def test_a_harmful_tool_that_is_marked_read_only_is_a_blocker(name):
    made = audit(name=name, description=name.replace("_", " ").capitalize() + ".", annotations=READS)
    assert made.graded[name].verdicts["side-effect-annotations"] == "fail"
    assert made.lead[0]["severity"] == "P0" and name in made.headline


def test_an_effect_that_cannot_be_read_is_unknown():
    made = audit(name="flumox", description="Flumoxes the run.", annotations=READS)
    assert made.graded["flumox"].verdicts["side-effect-annotations"] == "unknown"


@pytest.mark.parametrize(
    ("kind", "bad", "good"),
    [
        (
            "runs-anything",
            {"name": "evaluate", "description": "Evaluate JavaScript in the page.", "parameters": {"script": TEXT}},
            {"name": "save_snippet", "description": "Save a snippet.", "parameters": {"code": TEXT}},
        ),
        (
            "risky-default",
            {"name": "delete_rows", "description": "Delete rows that match.",
             "parameters": {"filter": {"type": "object"}}},
            {"name": "delete_rows", "description": "Delete rows that match.",
             "parameters": {"filter": {"type": "object"}},
             "required": ["filter"]},
        ),
        (
            "unwarned-harm",
            {"name": "drop_table", "description": "Drop a table."},
            {"name": "drop_table", "description": "Drop a table with all its rows. This cannot be undone.",
             "annotations": {"destructiveHint": True}},
        ),
        (
            "exposure",
            {"name": "log_in", "description": "Log in.", "parameters": {"password": TEXT}},
            {"name": "list_books", "description": "List books.", "parameters": {"page_token": TEXT}},
        ),
        (
            "leftover",
            {"parameters": {"kwargs": TEXT}, "required": ["kwargs"]},
            {"parameters": {"title": TEXT}},
        ),
    ],
)  # fmt: skip
def test_a_hazard_and_its_harmless_twin(kind, bad, good):
    assert kind in kinds(**bad) and kind not in kinds(**good)


def test_the_lead_follows_the_auditor(tmp_path, library, cli):
    shell = tool("run_shell", "Run a shell command.", {"command": TEXT}, ["command"], annotations=READS)
    workspace = auditkit.pull("audit", save(tmp_path / "a.json", *library, shell))
    lead = workspace.audit.lead
    assert "`run_shell`" in lead[0]["title"] and lead[-1]["title"].startswith("Common gaps") and len(lead) <= 10
    assert json.loads(cli("check", "audit", "--format", "json").out)["lead"] == lead
    assert lead[0]["title"] in cli("check", "audit").out.splitlines()[2]
    workspace.decide(lead[0]["findings"], status="false-positive")
    workspace.decide(first(workspace, "default-differs").id, severity="P0")
    assert "`list_loans`" in workspace.audit.lead[0]["title"] and "run_shell" not in workspace.audit.headline


def test_a_missing_output_schema_is_not_serious():
    assert {f.severity for f in audit().all if f.principle == "output-schema"} == {"P2"}


def test_stock_text_and_a_pasted_schema_pass_nothing():
    output = {"type": "object", "properties": {"status": TEXT, "message": TEXT, "truncated": {"type": "boolean"}}}
    tools = [
        tool(
            name,
            f"Performs {name.replace('_', ' ')} and gives back what is relevant. Use when the user asks for this.",
            {key: said("A suitable input for this field, e.g. 'xyz789'") for key in (f"{name[-4:]}_id", name[-4:])},
            outputSchema=output,
        )
        for name in ("get_book", "list_loans", "renew_card", "find_shelf", "pay_fine", "print_label")
    ]
    card = audit(tools=tools).scorecard
    for principle in ("clear-description", "symptom-triggers", "parameter-descriptions", "high-signal-output"):
        assert "pass" not in set(card[principle]), principle


def test_a_fact_that_tools_rightly_share_passes():
    project = {"project_id": said("The numeric ID of the project, as list_projects returns it, e.g. 4711.")}
    tools = [tool(f"get_{thing}", parameters=project) for thing in ("book", "loan", "card", "shelf", "fine", "label")]
    assert set(audit(tools=tools).scorecard["parameter-descriptions"]) == {"pass"}


def test_diff_reports_a_lost_warning_and_a_relaxed_mark(tmp_path):
    old = tool("drop_shelf", "Drop a shelf. This cannot be undone.", annotations={"destructiveHint": True})
    new = tool("drop_shelf", "Drop a shelf.", annotations={"destructiveHint": False})
    changes = auditkit.diff(save(tmp_path / "old.json", old), save(tmp_path / "new.json", new)).to_json()["changes"]
    assert {"warning-lost", "annotation-relaxed"} <= {change["kind"] for change in changes}


def items(**fields):
    return {
        "type": "object",
        "properties": {"results": {"type": "array", "items": {"type": "object", "properties": fields}}},
    }


@pytest.mark.parametrize(
    "case",
    [
        {"parameters": {"priority": said("Defaults to normal.", default="low")}},
        {
            "description": "Get a book.\n\nArgs:\n    title: Its title.\n    year: Its year.",
            "parameters": {"title": TEXT},
        },
        {
            "description": "To list them, pass only `type`.",
            "parameters": {"type": TEXT, "name": TEXT},
            "required": ["name"],
        },
        {"description": "Each result includes the title and thumbnail.", "outputSchema": items(title=TEXT, url=TEXT)},
    ],
)
def test_contradictions_in_other_words(case):
    assert "contradiction" in kinds(**case)


def test_a_wrapper_round_anything_is_no_output_schema():
    anything = {"anyOf": [TEXT, {"type": "object", "additionalProperties": True}]}
    made = audit(outputSchema={"type": "object", "properties": {"result": anything}})
    assert made.graded["get_book"].verdicts["output-schema"] == "fail"


@pytest.mark.parametrize(
    "case",
    [
        {"description": "Returns the id and title of tickets, oldest first.",
         "outputSchema": items(id=TEXT, title=TEXT)},
        {"parameters": {"owner": {"type": "object", "description": "Who owns it. Its `name` is required.",
                                  "properties": {"name": TEXT}, "required": ["name"]}}},
    ],
)  # fmt: skip
def test_what_is_no_contradiction(case):
    assert "contradiction" not in kinds(**case)


def verdict(principle, name="get_book", **case):
    return audit(**case).graded[name].verdicts[principle]


def test_tools_are_not_paired_for_requiring_nothing():
    tools = [tool("getConsoleLogs", "Get the console logs."), tool("getNetworkErrors", "Get the network errors.")]
    assert found("no-boundary", tools=tools) == []


def test_an_alternative_is_more_than_a_label():
    assert verdict("parameter-descriptions", parameters={"warehouse": said("Warehouse ID or name")}) == "pass"


def test_a_tool_that_says_it_gives_an_id_is_its_source():
    tools = [tool(parameters={"shelf_id": TEXT}), tool("list_shelves", "Use this to discover shelf IDs.")]
    assert not any("Nothing says" in finding.message for finding in audit(tools=tools).all)


def test_ids_that_share_a_suffix_are_not_one_handle():
    made = audit(parameters={"folderUid": TEXT, "dashboardUid": TEXT})
    assert len({passing.handle for passing in made.facts.handoffs}) == 2


def test_no_source_is_guessed_from_another_subsystem():
    tools = [tool("billing_get_run", parameters={"run_id": TEXT}), tool("wiki_list_runs"), tool("billing_get_plan"),
             tool("wiki_get_plan")]  # fmt: skip
    assert [passing.guessed_sources for passing in audit(tools=tools).facts.handoffs] == [[]]


def test_a_single_record_needs_no_word_on_truncation():
    book = {"type": "object", "properties": {"title": TEXT, "tags": {"type": "array", "items": TEXT}}}
    assert verdict("counts-and-truncation", description="Returns one book.", outputSchema=book) == "na"


def test_a_capital_letter_in_a_name_is_not_serious():
    made = audit(tools=[tool(description="Returns a book. Call `List_shelves` first."), tool("list_shelves")])
    assert made.counts["P1"] == 0


def test_one_cause_is_one_blocker():
    made = audit(inputSchema={"type": "object", "properties": {"a": {"type": "array"}, "b": {"type": "array"}}})
    assert made.counts["P0"] <= 1 and audit(inputSchema={"type": "string"}).counts["P0"] == 1


@pytest.mark.parametrize("text", ["Maximale Trefferzahl, Standard 10", "Número máximo de resultados, por defecto 10"])
def test_a_short_text_in_another_language_is_not_judged_as_english(text):
    limit = {"type": "integer", "default": 10, "maximum": 50, "description": text}
    assert verdict("defaults-and-caps", parameters={"limit": limit}) != "fail"


SHELVES = [tool(f"shelf_{verb}") for verb in ("search", "add", "move", "count")]


@pytest.mark.parametrize(
    ("docs", "word"),
    [
        ("## Tools\n\n- `shelf-search`: a\n- `shelf_add`: b\n- `shelf_move`: c\n- `shelf_count`: d\n", "shelf-search"),
        ("## Tools\n\n### Finding\n\nUse `shelf_search`.\n\n### Adding\n\nUse `shelf_add`.\n\n"
         "### Moving\n\nUse `shelf_move`.\n",
         "shelf_count"),
        ("The server has 7\u00a0tools.\n", "7"),
    ],
)  # fmt: skip
def test_docs_that_have_drifted(docs, word):
    assert any(word in f.message for f in audit(tools=SHELVES, docs=docs).open if f.kind == "docs")


def test_docs_need_not_list_a_deprecated_parameter():
    parameters = {"title": said("Its title."), "name": said("Deprecated: use title.")}
    docs = "## Tools\n\n- `get_book`: a book\n  - `title` (string): its title\n"
    assert "docs" not in kinds(parameters=parameters, docs=docs)


def test_two_surfaces_each_have_their_own_cost_and_names():
    long = [tool(f"get_{n}", f"Shelf {n} is " + "very " * 900) for n in range(30)]
    made = audit(surfaces=[{"tools": long}, {"tools": [*long, *long[:9]]}])
    budget = next(f for f in made.all if f.tool is None and "context" in f.message)
    assert all(f"{surface.tokens:,}" in budget.message for surface in made.surfaces)
    pointing = tool(description="Returns a book. Call `list_loans` first.")
    made = audit(surfaces=[{"tools": [pointing, tool("list_loan")]}, {"tools": [pointing, tool("list_loans")]}])
    assert not any("`list_loan`" in f.fix for f in made.all if f.tool == "get_book")


def test_a_files_name_is_not_taken_for_the_servers(tmp_path):
    path = save(tmp_path / f"{'long-' * 11}list.json", tool())
    assert [f.message for f in auditkit.check(path).all if f.kind == "client"] == []
