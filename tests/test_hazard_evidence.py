"""A hazard needs its evidence and nothing against it, and a plea to the model takes none away."""

import json

import pytest
from helpers import audit, found

import auditkit


def text(description=""):
    return {"type": "string", "description": description}


def shown(rule, name, description, parameters=None, **keys):
    findings = found(rule, name=name, description=description, parameters=parameters, **keys)
    return [finding.severity for finding in findings if not finding.hidden]


BUFFER = {"type": "integer", "default": 50_000}
QUIET = [
    ("unwarned-harm", "disable_lockdown", "Disables the lockdown and restores lending.", None),
    ("unwarned-harm", "disable_sound", "Disables the beep.", None),
    ("unwarned-harm", "save_invoice", "Saves an invoice as a draft.", None),
    ("unwarned-harm", "clear_answer", "A plain answer to a question.", None),
    ("exposes-secret", "get_stats", "Shows the statistics.", {"credential": text("The role to connect as.")}),
    ("unbounded-result", "suggest_layout", "Suggests a layout.", {"max_index_size_gb": BUFFER}),
    ("unbounded-result", "suggest_layout", "Suggests a layout.", {"max_size": BUFFER | {"description": "Of a shard."}}),
    ("any-local-path", "save_cover", "Saves a cover.", {"output_path": text("Paths outside covers/ are refused.")}),
    ("any-local-path", "save_cover", "Saves a cover. No absolute paths.", {"output_path": text("Where to save it.")}),
]
LOUD = [
    ("unwarned-harm", "disable_member", "Disables a member's account.", None),
    ("unwarned-harm", "create_payment", "Creates a payment.", {"amount": {"type": "number"}}),
    ("unwarned-harm", "apply_plan", "Applies the plan to the infrastructure.", None),
    ("unwarned-harm", "delete_shelves", "Deletes shelves. Use with caution.", None),
    ("exposes-secret", "sign_in", "Signs in.", {"credential": text("The member's password.")}),
    ("unbounded-result", "list_loans", "Lists loans.", {"max_results": BUFFER}),
    ("any-local-path", "save_cover", "Saves a cover. Never write outside the sandbox.", {"output_path": text()}),
    ("runs-anything", "run_sql", "Runs SQL. Only use read-only queries.", {"sql": text()}),
]


@pytest.mark.parametrize(("rule", "name", "description", "parameters"), QUIET + LOUD)
def test_one_word_is_no_hazard(rule, name, description, parameters):
    assert bool(shown(rule, name, description, parameters)) == ((rule, name, description, parameters) in LOUD)


def test_the_servers_instructions_can_confine_a_path():
    told = "Files are kept within the project folder."
    assert shown("any-local-path", "save_cover", "Saves a cover.", {"output_path": text()}, instructions=told) == []


def test_an_open_input_whose_schema_another_tool_gives():
    taker = {"description": "Starts a form. See get_form for its schema.", "parameters": {"data": {"type": "object"}}}
    assert found("open-input", tools=[taker, {"name": "get_form"}]) == []


@pytest.mark.parametrize(
    ("said", "severity"),
    [("Do not run anything dangerous.", "P1"), ("It is dangerous: a command can delete any file.", "P2")],
)
def test_a_tool_that_runs_anything_leads_whatever_is_said_of_it(said, severity):
    case = {"name": "run_shell", "description": f"Runs a shell command. {said}", "parameters": {"command": text()}}
    made = audit(**case, annotations={"destructiveHint": True})
    (finding,) = [f for f in made.all if f.rule == "runs-anything"]
    assert finding.severity == severity and finding.id in made.lead[0]["findings"]


@pytest.mark.parametrize(
    ("parameters", "faulty"), [({"text": text()}, True), ({"slug": text()}, False), ({"request_id": text()}, False)]
)
def test_a_creator_that_is_marked_idempotent(parameters, faulty):
    marks = {"readOnlyHint": False, "idempotentHint": True}
    assert bool(shown("retry-duplicates", "add_note", "Adds a new note.", parameters, annotations=marks)) == faulty


@pytest.mark.parametrize(
    ("said", "name", "faulty"),
    [("Omitted fields stay unchanged.", "days", True), ("", "days", False), ("A partial update.", "timeout", False)],
)
def test_a_default_in_a_partial_update(said, name, faulty):
    inner = {name: {"type": "integer", "default": 7}}
    for parameters in (inner, {"card": text(), "settings": {"type": "object", "properties": inner}}):
        assert bool(shown("risky-default", "update_card", f"Updates a card. {said}", parameters)) == faulty


def returning(**fields):
    return {"type": "object", "properties": fields}


def test_a_result_that_may_be_whole_or_named_is_no_sure_fault():
    titles, done = returning(titles={"type": "array", "items": text()}), returning(ok={"type": "boolean"})
    assert shown("no-sign-of-more", "list_shelves", "Lists the shelves.", outputSchema=titles)
    assert not shown("no-sign-of-more", "list_shelves", "Lists all shelves.", outputSchema=titles)
    maker = {"name": "create_shelf", "description": "Creates a shelf.", "outputSchema": done}
    assert shown("no-artifact-handle", **maker)
    assert not shown("no-artifact-handle", **maker, parameters={"name": text()}, required=["name"])


def test_the_text_of_each_alternative_counts():
    told = {"type": "object", "description": "A key that is left out is not changed."}
    fields = {"description": "The new values.", "anyOf": [told, {"type": "string"}]}
    assert not shown("unclear-write", "update_card", "Updates a card.", {"fields": fields})
    assert shown("unclear-write", "update_card", "Updates a card.", {"fields": {"type": "object"}})


def test_what_a_tool_saves_and_where():
    saver = ("save_catalogue", "Saves the catalogue to a file.")
    for rule in ("any-local-path", "unclear-write"):
        assert shown(rule, *saver, {"file_path": text()}, required=["file_path"])
    assert not shown("unclear-write", *saver, {"output_path": text("Directory for the file.")})


def test_keys_that_the_prose_names_and_a_bare_request_are_no_fault():
    rows = {"type": "array", "items": {"type": "object"}, "description": "Each has 'title' and 'year' keys."}
    assert not shown("open-input", "add_books", "Adds books.", {"rows": rows})
    assert not shown("unwarned-harm", "http_delete", "Sends an HTTP DELETE request.", {"url": text()})


def test_a_list_that_cannot_hold_marks_is_not_asked_for_one(tmp_path):
    function = {"name": "delete_book", "description": "Deletes a book for good.", "parameters": {"type": "object"}}
    (tmp_path / "list.json").write_text(json.dumps([{"type": "function", "function": function}]))
    assert [f.rule for f in auditkit.check(tmp_path / "list.json").all if "Hint" in f.fix] == []


def test_a_tool_that_should_go_gets_no_advice_on_its_words():
    def told(description):
        made = audit(tools=[{"name": "get_record", "description": description}, {"name": "get_book"}])
        return {finding.rule for finding in made.open if finding.tool == "get_record"}

    assert told("Deprecated: use get_book.") == {"needless-twin"}
    assert "no-trigger" in told("Gets a deprecated record, as get_book gets a book.")
