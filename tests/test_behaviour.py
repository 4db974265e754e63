"""Probes, handoffs and routing."""

import json

import pytest
from helpers import all_text, audit, found, plain, save, surface, tool
from hypothesis import given
from hypothesis import strategies as st

import auditkit
from auditkit import AuditError
from auditkit.analysis import calls
from auditkit.audit.engine import run_rules
from auditkit.collect.routing_prompts import read_prompts
from auditkit.reading.results import result_of
from auditkit.rules import RULES

READS = {"readOnlyHint": True}
TITLE = {
    "type": "object",
    "properties": {"title": {"type": "string"}},
    "required": ["title"],
    "additionalProperties": False,
}


def text(said, **more):
    return {"content": [{"type": "text", "text": said}], **more}


def probed(definition, result, arguments=None, **habits):
    workspace = auditkit.pull("audit", plain(tools=[definition | {"annotations": READS}], result=result, **habits))
    workspace.probe(definition["name"], arguments)
    return workspace


@pytest.mark.parametrize(
    ("schema", "result", "faults"),
    [
        (TITLE, text('{"title": "Dune"}', structuredContent={"title": "Dune"}), set()),
        (TITLE, text('{"title": "Dune"}'), {"text"}),
        (TITLE, text("Dune"), {"missing"}),
        (None, text('{"title": "Dune"}'), {"text"}),
        (None, text("", structuredContent={"result": '{"title": "Dune"}'}), {"text"}),
        (TITLE, text("", structuredContent={"title": "Dune", "shelf": "A3"}), {"invalid"}),
    ],
)
def test_a_call_decides_structured_content(schema, result, faults):
    made = probed(tool(**{"outputSchema": schema} if schema else {}), result).audit
    assert {f.subject for f in made.all if f.rule == "bad-structured-content" and f.severity == "P0"} == faults
    assert made.graded["get_book"].verdicts["structured-content"] == ("fail" if faults else "pass")


def test_a_call_decides_what_was_unknown_and_drafts_a_schema():
    definition = tool("list_books", parameters={"limit": {"type": "integer"}})
    workspace = probed(definition, text(json.dumps({"books": [{"title": "Private Diary"}] * 50})), {"limit": 50})
    verdicts, spec = workspace.audit.graded["list_books"].verdicts, auditkit.report(workspace)
    assert [verdicts[p] for p in ("high-signal-output", "resolved-inputs", "counts-and-truncation")] == [
        "pass",
        "fail",
        "fail",
    ]
    assert "list at exactly `limit`" in spec and '"books":{"type":"array"' in spec and "Private Diary" not in spec
    assert len(workspace.audit.evidence.probes[0]["data"]["books"]) == 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("habits", "subject"),
    [({}, "protocol"), ({"dies_on": "tools/call"}, "crash"), ({"hangs_on": "tools/call", "timeout": 4}, "timeout")],
)
def test_a_bad_argument(habits, subject):
    made = probed(tool(parameters={"n": {"type": "integer"}}), None, {"n": "x"}, **habits).audit
    assert [(f.subject, "bad argument" in f.message) for f in made.all if f.rule == "bad-failure"] == [(subject, True)]


@pytest.mark.parametrize(
    "definition",
    [
        tool("delete_book", annotations=READS),
        tool(),
        tool(description="Gets a book and then deletes it.", annotations=READS),
    ],
)
def test_a_writer_marked_read_only_is_not_called(tmp_path, cli, definition):
    workspace = auditkit.pull("audit", plain(tools=[definition], result=text("Done"), log=tmp_path / "calls"))
    refused = cli("probe", "audit", definition["name"])
    assert refused.code == 2 and "--allow-writes" in refused.err
    assert workspace.probe_plan() == [] and not (tmp_path / "calls").exists()
    assert cli("probe", "audit", definition["name"], "--allow-writes").code == 0 and (tmp_path / "calls").exists()


def test_a_changed_definition_is_not_called_and_its_evidence_is_stale(tmp_path):
    listed = save(tmp_path / "tools.json", tool(annotations=READS))
    workspace = auditkit.pull("audit", plain(file=listed, result=text("{}"), log=tmp_path / "calls"))
    workspace.probe("get_book")
    (tmp_path / "calls").unlink()
    save(listed, tool(description="Burns the book.", annotations=READS))
    with pytest.raises(AuditError, match="has changed on the server"):
        workspace.probe("get_book")
    assert not (tmp_path / "calls").exists() and "stale" in auditkit.show(workspace.pull(), "probes")
    assert workspace.audit.graded["get_book"].verdicts["structured-content"] == "unknown"


def test_a_secret_in_a_result_is_removed(tmp_path, monkeypatch):
    monkeypatch.setenv("DESK_KEY", "key-77aa88bb")
    workspace = auditkit.pull("audit", plain(tools=[tool(annotations=READS)], result=text("Signed with ${DESK_KEY}")))
    assert workspace.probe("get_book")[0]["text"] == "Signed with ${DESK_KEY}" and "77aa88bb" not in all_text(
        workspace.path
    )


def recorded(**outcome):
    return calls.record(surface({}).tools[0], {"arguments": {}, "ms": 1, "cold_start_ms": 1} | outcome, "2026-01-01")


def test_a_secret_field_is_an_exposure_and_its_value_is_not_kept():
    member = {"name": "Ann", "password_hash": "$2b$12$FAKEhashFAKEhash"}
    workspace = probed(tool(), text(json.dumps(member), structuredContent=member))
    assert [f.kind for f in workspace.audit.all if "password_hash" in f.message] == ["exposure"]
    assert "FAKEhash" not in all_text(workspace.path / "evidence")


@pytest.mark.parametrize(
    ("result", "name"),
    [
        (text(json.dumps({"members": [{"name": "Ann"}] * 9 + [{"apiKey": "FAKE-1"}]})), "apiKey"),
        (text(json.dumps([{"name": "DB_PASSWORD", "value": "FAKE-1"}])), "DB_PASSWORD"),
        (text("", structuredContent={"log": 'sent {"client_secret": "FAKE one"}'}), "client_secret"),
        (text("HOME=/home/ann\nDESK_API_KEY=FAKE-1\n"), "DESK_API_KEY"),
        (text("Settings: password: FAKE\nshelf: A3"), "password"),
        (text("Cannot reach postgres://ann:FAKE-1@db/books", isError=True), "a password in an address"),
        (text("word " * 198 + "ghp_" + "FAKE" * 9), "an access key"),
        (text(json.dumps({"columns": ["name", "password_hash"], "rows": [["bo", "FAKE1"]]})), "password_hash"),
        (text('name,password_hash\nbo,"FAKE,1"\n'), "password_hash"),
        (text("| name | api_key |\n| --- | --- |\n| bo | FAKE1 |"), "api_key"),
        ({"content": [{"type": "resource", "resource": {"uri": "a:b", "text": '{"api_key": "FAKE1"}'}}]}, "api_key"),
        (text(json.dumps({"next_page_token": "a1", "password": "****", "has_password": True, "secret": None})), None),
        (text("Forgot your password: click the link. Spent 50 tokens."), None),
    ],
)
def test_where_a_secret_is_found(result, name):
    probe = recorded(result=result)
    assert probe.get("secrets") == (name and [name]) and "FAKE" not in json.dumps(probe)


@given(st.text(), st.integers(900, 1000), st.booleans())
def test_no_spelling_of_a_secret_is_kept(tail, before, ascii_only):
    member = {"note": "n" * before, "password": f"FAKE{tail}LEAK"}
    kept = json.dumps(recorded(result=text(json.dumps(member, ensure_ascii=ascii_only), structuredContent=member)))
    assert "FAKE" not in kept and "LEAK" not in kept


@pytest.mark.parametrize(
    ("said", "outcome"),
    [
        ('{"error": "not found"}', "unmarked-error"),
        ('{"success": false, "message": "No such book", "data": null}', "unmarked-error"),
        ('{"errors": [{"message": "No such book"}], "data": null}', "unmarked-error"),
        ("Error: no such book", "unmarked-error"),
        ('{"job": "J-1", "status": "failed", "error": "Out of paper"}', "ok"),
        ('{"errors": [], "ok": true}', "ok"),
        ("Error handling in Go: a book on shelf A3", "ok"),
    ],
)
def test_an_error_that_is_sent_as_a_success(said, outcome):
    made = audit(result=text(said))
    assert made.evidence.probes[0]["outcome"] == outcome
    assert any(finding.subject == "unmarked" for finding in made.all) == (outcome != "ok")
    assert outcome == "ok" or result_of(made.surfaces[0].tools[0]).seen_schema == {}


@pytest.mark.parametrize(
    ("annotations", "wrong"),
    [({"audience": "user", "priority": 5}, {"audience", "priority"}), ({"audience": ["user"], "priority": 0.5}, set())],
)
def test_the_annotations_of_a_block(annotations, wrong):
    result = {"content": [{"type": "text", "text": "A3", "annotations": annotations}]}
    assert {finding.subject for finding in found("bad-block-annotation", result=result)} == wrong


@pytest.mark.parametrize(("field", "faults"), [("branch", []), ("password", ["form"])])
def test_a_request_for_input_is_recorded_and_is_no_failure(field, faults):
    asked = {"message": "Who are you?", "requestedSchema": {"properties": {field: {"type": "string"}}}}
    made = surface({})
    made.evidence.probes.append(recorded(result=text("Error", isError=True), elicitation=asked))
    assert made.evidence.probes[0]["elicitation"] == {"mode": "form", "message": "Who are you?", "fields": [field]}
    rules = [RULES["bad-failure"], RULES["secret-in-call"]]
    assert [finding.subject for finding in run_rules([made], rules).findings.values()] == faults


def test_the_plan_takes_defaults_and_examples(project):
    plan = {call["tool"]: call["arguments"] for call in auditkit.Workspace("data/demo").probe_plan()}
    assert plan["search_recipes"] == {"text": "lentil"} and plan["get_recipe"] == {"recipe_id": "R-101"}
    assert not {"delete_recipe", "export_shopping_list", "add_recipe"} & plan.keys()


def test_handoffs():
    def takes(name, parameter, prose="", kind="string"):
        return {"name": name, "parameters": {parameter: {"type": kind, "description": prose}}}

    issuer = {
        "name": "open_session",
        "outputSchema": {"type": "object", "properties": {"session_id": {"type": "string"}}},
    }
    takers = [
        takes("click", "session_id", "From open_session."), takes("scroll", "session_id"), takes("zoom", "sessionId"),
        takes("close", "session_id", kind="integer"), takes("play", "replay_id"),
    ]  # fmt: skip
    made = audit(tools=[issuer, *takers])
    assert [h.state for h in made.surfaces[0].handoffs] == [
        "aligned",
        "source not named",
        "name differs",
        "type differs",
        "no producer",
    ]
    shown = auditkit.show(made, "handoffs")
    assert "1 of 5 handoffs (20%)" in shown and "| `open_session`" in shown


PROMPTS = [{"prompt": "where is the café, then?", "tool": "get_shelf"}]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(PROMPTS).encode("utf-16"),
        json.dumps({"prompts": PROMPTS}).encode(),
        json.dumps(PROMPTS[0]).encode(),
        'prompt,tool\r\n"where is the café, then?",get_shelf\r\n,get_book\r\n\r\n'.encode("utf-8-sig"),
        "My prompts\n\nTool ;Prompt;Note\nget_shelf;where is the café, then?;\n;;".encode("cp1252"),
        "prompt\ttool\nwhere is the café, then?\tget_shelf".encode("utf-16"),
    ],
    ids=range(6),
)
def test_prompts_as_people_save_them(tmp_path, content):
    (tmp_path / "prompts.txt").write_bytes(content)
    assert read_prompts(tmp_path / "prompts.txt") == PROMPTS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("prompt,tool\nwell, where,get_shelf", "line 2: more cells"),
        ("a,b", "no header row"),
        ("prompt,tool\nx,get_shelve", "'get_shelf'"),
    ],
)
def test_bad_prompts(workspace, tmp_path, content, cause):
    (tmp_path / "p.csv").write_text(content)
    with pytest.raises(AuditError, match=cause):
        workspace.route("p.csv", ranker="bm25")


def test_routing_and_what_a_rewrite_does_to_it(workspace, tmp_path):
    (tmp_path / "p.csv").write_text(
        "prompt,tool\nshow my fines,get_fine\nwhich aisle has this book,get_shelf\nget a member,get_member"
    )
    run = workspace.route("p.csv", ranker="bm25")
    assert run["with_names"] == {
        "prompts": 2,
        "top1": 1,
        "top5": 1,
        "confused": [{"tool": "get_shelf", "with": "get_book", "times": 1}],
    }
    assert "ranked by BM25" in auditkit.report(workspace.path)
    assert workspace.try_fix("get_shelf", description="The aisle of a book.")["routing"] == {
        "ranker": "bm25",
        "prompts": 2,
        "before": 1,
        "after": 2,
    }
    assert workspace.try_fix("get_shelf", description="Which aisle has this book?")["routing"]["after"] == 1


def test_starter_prompts(project):
    assert "show me everything in the recipe box,list_recipes\n,list_recipes\n" in auditkit.starter_prompts("data/demo")
