"""Probes, handoffs and routing."""

import json

import pytest
from helpers import all_text, audit, plain, save, tool

import auditkit
from auditkit import AuditError
from auditkit.collect.prompts import read_prompts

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
    assert "stopped at exactly `limit`" in spec and '"books":{"type":"array"' in spec and "Private Diary" not in spec
    assert len(workspace.audit.evidence.probes[0]["data"]["books"]) == 3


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
    assert "1 of 5 handoffs (20%)" in auditkit.show(made, "handoffs") and '["open_session"] -->' in auditkit.show(
        made, "handoffs"
    )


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
