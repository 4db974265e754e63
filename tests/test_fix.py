"""The fix: which edits are made, what is said of them, and where findings stand in the code."""

import json
import subprocess

import jsonpatch
import pytest
from helpers import first, save, tool
from hypothesis import given, settings
from hypothesis import strategies as st
from view import View

import auditkit
from auditkit import AuditError

TEXT = {"type": "string"}
SERVER = '''from pydantic import Field


@mcp.tool()
def list_loans(limit: int = Field(20, description="Rows a page")):
    """List loans."""
'''
LOANS = tool("list_loans", "List loans.", {"limit": {"type": "integer", "default": 20, "description": "Rows a page"}})


def pulled(tmp_path, *tools):
    return auditkit.pull(tmp_path / "audit", save(tmp_path / "a.json", *tools))


def described(definition, name):
    return definition["inputSchema"]["properties"][name].get("description")


def test_safe_edits_say_what_the_schemas_hold(tmp_path, cli):
    issuer = tool("create_loan", outputSchema={"type": "object", "properties": {"loan_id": TEXT}})
    taker = tool(
        "delete_loan", "Delete a loan.", {"loan_id": TEXT, "span": {"enum": ["week", "month"], "default": "week"}}
    )
    taker["inputSchema"]["$defs"] = {"Unused": TEXT}
    workspace = pulled(tmp_path, issuer, taker)
    cli("fix", workspace.path, "--format", "json", "-o", "b.json")
    _, fixed = json.loads((tmp_path / "b.json").read_text())["tools"]
    assert described(fixed, "loan_id") == "Get it from create_loan." and "$defs" not in fixed["inputSchema"]
    assert "month" in described(fixed, "span") and 'Default: "week".' in described(fixed, "span")
    assert "annotations" not in fixed
    assert "Name `create_loan` as the source of `loan_id`" in auditkit.report(workspace)
    assert cli("fix", "b.json", "--format", "json").out == (tmp_path / "b.json").read_text()
    assert all(said in workspace.fix().markdown for said in ("It brings no new finding.", "It breaks no caller."))


def test_a_finding_carries_its_edit(tmp_path, cli):
    findings = json.loads(cli("check", save(tmp_path / "a.json", LOANS), "--format", "json").out)["findings"]
    edit = next(finding["edit"] for finding in findings if finding["rule"] == "unstated-default-or-cap")
    assert edit["safe"] and not edit["breaking"]
    assert described(jsonpatch.apply_patch(LOANS, edit["patch"]), "limit") == "Rows a page. Default: 20."


@pytest.mark.parametrize(
    ("definition", "rule", "pointer", "value", "breaks"),
    [
        (tool("add_book", "Adds a book."), "no-annotations", "/annotations", {"readOnlyHint": False}, False),
        (tool("delete_loans", "Delete loans.", {"filter": {"type": "object"}}), "risky-default",
         "/inputSchema/required", ["filter"], True),
        (tool(parameters={"format": TEXT | {"description": "One of 'json', 'csv' or 'xml'."}}), "hidden-shape",
         "/inputSchema/properties/format/enum", ["json", "csv", "xml"], True),
        (tool(parameters={"days": {"type": "integer", "default": 7, "description": "Defaults to 30."}}),
         "default-differs", "/inputSchema/properties/days/description", "Defaults to 7.", False),
    ],
)  # fmt: skip
def test_a_suggested_edit_waits_for_its_finding_to_be_confirmed(tmp_path, definition, rule, pointer, value, breaks):
    workspace = pulled(tmp_path, definition)
    there = jsonpatch.JsonPointer(pointer).resolve
    assert there(workspace.fix().tools[0], None) != value and "## Suggested Edits" in workspace.fix().markdown
    workspace.decide(rule, status="confirmed")
    fix = workspace.fix()
    assert there(fix.tools[0]) == value and ("It can break a caller." in fix.markdown) == breaks


@pytest.mark.parametrize("status", ["accepted", "false-positive"])
def test_a_dismissed_finding_is_not_fixed(tmp_path, status):
    workspace = pulled(tmp_path, LOANS)
    workspace.decide("unstated-default-or-cap", status=status)
    assert workspace.fix().tools == [LOANS]


def test_a_shared_edit_is_told_once(tmp_path):
    workspace = pulled(
        tmp_path, *(LOANS | {"name": f"list_{thing}"} for thing in ("loans", "books", "fines", "cards", "bays"))
    )
    assert workspace.fix().markdown.count("+Rows a page. Default: 20.") == 1
    globals_, rest = auditkit.report(workspace).split("## Remediation")[0].split("## Tool-by-Tool Spec")
    assert globals_.count("Add the default") == 1 and "`limit`" not in rest


def test_a_stated_default_does_not_end_the_question_of_what_a_parameter_means(tmp_path):
    tools = [tool(name, parameters={"floor": {"type": "integer", "default": 3}}) for name in ("get_book", "get_shelf")]
    text = pulled(tmp_path, *tools).fix().markdown
    assert "They have a default in the schema that the description does not state." in text
    assert "What do these parameters mean? (`floor` in `get_book` and `get_shelf`)" in text


def test_what_only_the_owner_knows_is_a_question(tmp_path):
    update = tool("update_book", "Update a book.", {"labels": {"type": "array", "items": TEXT}})
    fix = pulled(tmp_path, update).fix()
    assert "Is the stored list replaced by `labels`, or added to? (`update_book`)" in fix.markdown
    assert described(fix.tools[0], "labels") is None


def test_a_trial_edits_annotations_and_schemas(tmp_path):
    workspace = pulled(tmp_path, LOANS)
    schema = json.loads(json.dumps(LOANS["inputSchema"]))
    schema["properties"]["limit"]["maximum"] = 50
    tried = workspace.try_fix("list_loans", annotations={"readOnlyHint": True}, input_schema=schema, keep=True)
    assert tried["verdicts"]["side-effect-annotations"] == ["fail", "pass"]
    (fixed,) = workspace.fix().tools
    assert fixed["annotations"] == {"readOnlyHint": True} and described(fixed, "limit").endswith("20, at most 50.")
    assert "`/inputSchema/properties/limit/maximum`" in auditkit.report(workspace)
    with pytest.raises(AuditError, match="must be a JSON object"):
        workspace.try_fix("list_loans", annotations=[])


PARAMETER = st.fixed_dictionaries(
    {},
    optional={
        "type": st.sampled_from(["string", "integer", "boolean", "array", 7]),
        "default": st.sampled_from([0, 20, True, "a", "a b", None, [1], "${KEY}"]),
        "enum": st.sampled_from([["a", "b"], [1, 20], [], ["a b", None]]),
        "maximum": st.sampled_from([10, 100]),
        "description": st.sampled_from(["", "Rows", "Defaults to 5.", "見る。", 3]),
        "$ref": st.just("#/$defs/Gone"),
    },
)
NAMES = st.sampled_from(["limit", "loan_id", "mode", "a/b"])


@pytest.mark.slow
@settings(max_examples=40)
@given(
    st.lists(
        st.tuples(st.sampled_from(["list_loans", "delete_loan", "create_loan"]), st.dictionaries(NAMES, PARAMETER)),
        min_size=1,
        max_size=3,
    )
)
def test_a_safe_fix_breaks_no_caller_and_is_then_done(tmp_path, cli, tools):
    save(tmp_path / "a.json", *(tool(name, parameters=parameters) for name, parameters in tools), None)
    once = cli("fix", "a.json", "--format", "json").out
    (tmp_path / "b.json").write_text(once, encoding="utf-8")
    assert cli("fix", "b.json", "--format", "json").out == once
    assert not any(
        change["breaking"] for change in json.loads(cli("diff", "a.json", "b.json", "--format", "json").out)["changes"]
    )


def test_the_patch_applies_and_findings_get_their_line(tmp_path, cli):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/server.py").write_bytes(SERVER.replace("\n", "\r\n").encode())
    workspace = pulled(tmp_path, LOANS)
    assert "with --code" in cli("fix", workspace.path, "--format", "patch").err
    workspace.set_effect(["list_loans"], "reads")
    result = cli("fix", workspace.path, "--code", "src", "--format", "patch", "-o", "fix.patch")
    assert result.err == ""
    subprocess.run(["git", "apply", "../fix.patch"], cwd=tmp_path / "src", check=True)
    assert b'description="Rows a page. Default: 20.")):\r\n' in (tmp_path / "src/server.py").read_bytes()
    assert b"annotations=ToolAnnotations(readOnlyHint=True" in (tmp_path / "src/server.py").read_bytes()
    (tmp_path / "src/server.py").unlink()  # the folder keeps the places
    assert "Handler: `server.py:5`." in auditkit.report(workspace.path)
    results = json.loads(cli("check", workspace.path, "--format", "sarif").out)["runs"][0]["results"]
    place = next(r for r in results if r["ruleId"] == "unclear-description")["locations"][0]["physicalLocation"]
    assert place == {"artifactLocation": {"uri": "src/server.py"}, "region": {"startLine": 6}}


@pytest.mark.parametrize("source", ["lists/a.json", "audit"])
def test_sarif_as_github_reads_it(tmp_path, library, cli, source):
    (tmp_path / "lists").mkdir()
    text = json.dumps({"tools": library}, indent=2)
    (tmp_path / "lists/a.json").write_text(text)
    workspace = auditkit.pull("audit", "lists/a.json")
    workspace.decide("no-trigger", status="false-positive")
    (run,) = json.loads(cli("check", source, "--format", "sarif").out)["runs"]
    by_id = {result["partialFingerprints"]["auditkit/v1"]: result for result in run["results"]}
    place = by_id[first(workspace, "default-differs").id]["locations"][0]["physicalLocation"]
    assert place["artifactLocation"]["uri"] == "lists/a.json"
    assert '"limit"' in text.splitlines()[place["region"]["startLine"] - 1]
    assert len({result["partialFingerprints"]["primaryLocationLineHash"] for result in run["results"]}) == len(by_id)
    assert all(rule["fullDescription"]["text"] for rule in run["tool"]["driver"]["rules"])
    assert (first(workspace, "no-trigger").id in by_id) == (source != "audit")


@pytest.mark.parametrize(
    ("parameter", "text"),
    [
        ({"type": "integer", "default": 10, "maximum": 50, "description": "Rows (1-50)"}, "Rows (1-50). Default: 10."),
        ({"type": "integer", "default": 10, "description": "Rows, as in 'top'"}, "Rows, as in 'top'. Default: 10."),
        ({"type": "integer", "default": 10, "description": "返回的结果数量"}, "返回的结果数量"),
        ({"default": 1, "anyOf": [{"const": 1, "description": "Today"}, {"const": 7, "description": "Week"}]}, None),
    ],
)
def test_an_added_sentence_fits_the_text(tmp_path, parameter, text):
    assert (
        described(pulled(tmp_path, tool("list_loans", parameters={"limit": parameter})).fix().tools[0], "limit") == text
    )


@pytest.mark.parametrize("issuers", [["search_notes"], ["list_shares", "create_share", "get_share_inbox"]])
def test_a_source_is_safe_only_where_there_is_no_choice(tmp_path, issuers):
    gives = {"type": "object", "properties": {"share_id": TEXT}}
    tools = [tool("revoke_share", parameters={"share_id": TEXT}), *(tool(name, outputSchema=gives) for name in issuers)]
    workspace = pulled(tmp_path, *tools)
    assert not first(workspace, "handle-without-source").edit["safe"]
    assert described(workspace.fix().tools[0], "share_id") is None


def test_a_rewrite_leaves_what_differs_on_another_surface(tmp_path):
    hosted = tool("list_loans", "List loans. Each call is billed.", {"limit": {"type": "integer", "default": 50}})
    workspace = auditkit.pull("audit", save(tmp_path / "local.json", LOANS), save(tmp_path / "hosted.json", hosted))
    workspace.try_fix("list_loans", description="Lists open loans.", parameters={"limit": "Default: 20."}, keep=True)
    fix = workspace.fix(surface="hosted")
    assert (fix.tools[0]["description"], described(fix.tools[0], "limit")) == (hosted["description"], "Default: 50.")
    assert "made for another surface" in fix.markdown
    assert workspace.fix(surface="local").tools[0]["description"] == "Lists open loans."


def test_an_own_finding_is_told_in_the_fix(workspace):
    workspace.add_finding("It leaks the token.", tools="get_book", severity="P0")
    assert "P0. It leaks the token." in workspace.fix().markdown


def test_a_shared_string_is_not_patched_for_one_of_its_users(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/server.py").write_text(
        'LIMIT = Annotated[int, Field(description="Rows a page")]\n\n'
        '@mcp.tool()\ndef list_loans(limit: LIMIT = 20):\n    """List loans.\n\n    Args:\n        limit: Rows a page\n'
        '    """\n\n@mcp.tool()\ndef list_fines(limit: LIMIT = 50):\n    """List fines."""\n'
    )
    fines = tool(
        "list_fines", "List fines.", {"limit": {"type": "integer", "default": 50, "description": "Rows a page"}}
    )
    fix = pulled(tmp_path, LOANS, fines).fix(code="src")
    added = [line for line in fix.patch.splitlines() if line.startswith("+") and "Default" in line]
    assert not fix.unplaced and len(added) == 2 and all("Annotated[LIMIT, Field(" in line for line in added)


def test_a_shared_parameter_is_rewritten_once(tmp_path):
    other = tool("list_cards", "List cards.", {"limit": {"type": "integer", "description": "Rows a page"}})
    workspace = pulled(tmp_path, LOANS, LOANS | {"name": "list_fines"}, other)
    workspace.try_fix("list_fines", description="Lists unpaid fines.", keep=True)
    workspace.try_fix("list_loans", parameters={"limit": "Rows on one page. Default: 20."}, keep=True, shared=True)
    fix, spec = workspace.fix(), auditkit.report(workspace)
    assert ["one page" in described(fixed, "limit") for fixed in fix.tools] == [True, True, False]
    assert fix.tools[1]["description"] == "Lists unpaid fines."
    assert spec.count("Rows on one page") == spec.split("## Tool-by-Tool")[0].count("Rows on one page") == 1


def served(tmp_path, source=SERVER, folder="src", tools=(LOANS,)):
    (tmp_path / folder).mkdir(parents=True)
    (tmp_path / folder / "server.py").write_text(source)
    return auditkit.pull(tmp_path / "audit", save(tmp_path / "a.json", *tools), code=tmp_path / folder)


def test_a_wrong_name_in_many_texts_is_one_decision(tmp_path, cli):
    shelf = {"shelf": {"type": "string", "description": "From listShelves, not listShelvesById."}}
    workspace = pulled(tmp_path, *(tool(name, f"Run listShelves to {name}.", shelf) for name in ("lend", "renew")))
    workspace.try_fix("lend", description="Lends. Run listShelves first.", keep=True)
    assert "2 tools" in cli("replace", workspace.path, "listShelves", "list_shelves").err
    workspace = auditkit.Workspace(workspace.path)
    fix = workspace.fix()
    assert [one["description"] for one in fix.tools] == ["Lends. Run list_shelves first.", "Run list_shelves to renew."]
    assert described(fix.tools[1], "shelf") == "From list_shelves, not listShelvesById."
    assert fix.markdown.count("replaced `listShelves` with `list_shelves`") == 1
    workspace.replace_words("listShelves", "listShelves")
    assert "list_shelves" not in json.dumps(workspace.fix().tools)
    with pytest.raises(AuditError, match="No description holds `list`"):
        workspace.replace_words("list", "show")


def test_an_empty_patch_says_so_and_writes_no_file(tmp_path, cli):
    workspace = served(tmp_path, "print()")
    done = cli("fix", workspace.path, "--format", "patch", "-o", "fix.patch")
    assert "The patch is empty" in done.err and not (tmp_path / "fix.patch").exists()
    assert "The patch makes 0 of 1 change in the code, and leaves 1." in workspace.fix().markdown
    assert "no pull request" in cli("fix", workspace.path, "--format", "pr").err


def test_an_empty_patch_leaves_none_of_an_earlier_fix(tmp_path, cli, project):
    workspace = served(tmp_path, SERVER)
    command = ("fix", workspace.path, "--format", "patch", "-o")
    exports = (project / View(workspace).act("fix")["path"]).parent
    cli(*command, project / "own.patch")
    assert (exports / "fix.patch").read_text() == (project / "own.patch").read_text()
    (tmp_path / "src/server.py").write_text("print()")
    View(workspace).act("fix")
    assert sorted(path.name for path in exports.iterdir()) == ["fix.md", "tools.json"]
    assert "was removed" in cli(*command, project / "own.patch").err and not (project / "own.patch").exists()
    (project / "notes.txt").write_text("Mine.")
    assert "removed" not in cli(*command, project / "notes.txt").err and (project / "notes.txt").exists()


def test_the_pull_request_tells_only_what_the_patch_makes(tmp_path, cli):
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    capped = tool("list_loans", "List loans.", {"limit": LOANS["inputSchema"]["properties"]["limit"] | {"maximum": 99}})
    fines = capped | {"name": "list_fines", "description": "Fines."}
    workspace = served(tmp_path, folder="servers/library", tools=(capped, fines))
    told = cli("fix", workspace.path, "--format", "pr").out
    made, left = told.split("## Left for you")
    assert told.startswith("# Correct the definition of 1 MCP tool\n") and "`list_fines`" in left
    assert "`list_fines`" not in made and "go from" in made and "## Findings that it closes" in made
    assert "`git apply --directory=servers/library`" in made and "## Questions" in left
    patch = workspace.fix().patch.encode()
    subprocess.run(["git", "apply", "--directory=servers/library"], input=patch, cwd=tmp_path, check=True)
    assert "Default: 20" in (tmp_path / "servers/library/server.py").read_text()


def test_a_published_build_is_said_to_be_one(tmp_path):
    assert "published build" in served(tmp_path, folder="site-packages/library").fix().pull_request


def test_a_failure_is_marked_once_its_finding_is_confirmed(tmp_path):
    source = f"from fastmcp import FastMCP\n{SERVER}"
    source += "    if limit < 0:\n        return 'Error: no rows.'\n    return rows(limit)\n"
    workspace = served(tmp_path, source)
    assert "ToolError" not in workspace.fix().patch
    workspace.decide(first(workspace, "error-as-success").id, status="confirmed")
    fix = workspace.fix()
    assert "+        raise ToolError('Error: no rows.')" in fix.patch and "now gets an error" in fix.pull_request
    assert "Failures that come back as successes" in fix.pull_request and "can break a caller" in fix.markdown
    assert "isError" not in fix.markdown and "It breaks no caller" not in fix.markdown
    subprocess.run(["git", "apply"], input=fix.patch.encode(), cwd=tmp_path / "src", check=True)
    again = auditkit.pull(tmp_path / "audit")
    assert not [finding for finding in again.audit.all if finding.rule == "error-as-success"]


@pytest.mark.parametrize(
    "about", ["Lists loans. `days` defaults to 30.", "Lists loans.\n\nArgs:\n    days: The span. Defaults to 30."]
)
def test_a_wrong_default_is_mended_in_each_text_that_states_it(tmp_path, about):
    days = {"type": "integer", "default": 7, "description": "The span. Defaults to 30."}
    workspace = pulled(tmp_path, tool("list_loans", about, {"days": days}))
    workspace.decide(first(workspace, "default-differs").id, status="confirmed")
    (fixed,) = workspace.fix().tools
    assert fixed["description"] == about.replace("30", "7") and described(fixed, "days") == "The span. Defaults to 7."


def test_the_promise_of_a_safeguard_is_asked_about_and_not_taken_back(tmp_path):
    sent = tool("tidy", "Tidies. dry_run defaults to true.", {"dry_run": {"type": "boolean", "default": False}})
    workspace = pulled(tmp_path, sent)
    workspace.decide("default-differs", status="confirmed")
    assert workspace.fix().tools == [sent] and "Which default of `dry_run`" in workspace.fix().markdown


def test_a_default_that_a_confirmed_edit_takes_away_is_not_stated(tmp_path):
    title = {"title": {"type": "string", "default": "*", "description": "Which titles."}}
    workspace = pulled(tmp_path, tool("delete_loans", "Deletes loans.", title))
    workspace.decide("risky-default", status="confirmed")
    (fixed,) = workspace.fix().tools
    assert (fixed["inputSchema"]["required"], described(fixed, "title")) == (["title"], "Which titles.")
