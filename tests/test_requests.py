"""What an action in the workbench applies to, with two views on one folder."""

import json

import pytest
from helpers import first, save, tool
from view import View

import auditkit
from auditkit import AuditError


@pytest.fixture
def one(workspace):
    return View(workspace)


@pytest.fixture
def other(workspace):
    return View(workspace)


def rows(view):
    return sorted(view.of("no-trigger"), key=lambda row: row["tool"])


def said(workspace, part):
    return [getattr(f, part) for f in sorted(workspace.audit.all, key=lambda f: f.tool or "") if f.rule == "no-trigger"]


def statuses(workspace):
    return "".join(status[0] for status in said(workspace, "status"))


def repull(workspace, tools):
    workspace.pull(save(workspace.path.parent / "library.json", *tools))


def test_a_group_key_leaves_what_another_view_decided(workspace, one, other):
    one.press("false-positive", rows(one)[:1])
    assert one.press("accepted", rows(one)[1:4], group=True) == 3
    assert other.press("confirmed", rows(other), group=True) == 2
    assert statuses(workspace) == "faaacc"


def test_a_key_on_what_has_changed_unseen_is_refused(workspace, one, other):
    one.press("false-positive", rows(one)[:1])
    with pytest.raises(AuditError, match="changed meanwhile"):
        other.press("confirmed", rows(other)[:1])
    other.look()
    other.press("confirmed", rows(other)[:1])
    other.press("accepted", rows(other)[:1])  # its own decision need not have come back first
    assert statuses(workspace) == "aooooo"


@pytest.mark.parametrize("as_group", [False, True])
def test_a_group_key_leaves_a_selection_and_a_filtered_part(workspace, one, as_group):
    one.press("accepted", rows(one)[:2], group=as_group)
    assert one.press("confirmed", rows(one), group=True) == 4
    assert one.press("false-positive", rows(one), group=True) == 4  # a change of mind reaches the same members
    assert statuses(workspace) == "aaffff"


def test_a_member_with_any_decision_is_left_alone_by_all_that_its_group_is_told(workspace, one):
    members = rows(one)
    one.press("P0", members[:1])
    one.press("confirmed", members[1:2])
    one.act("note", members[2:3], text="Real.", was="")
    one.act("reword", members[3:4], part="fix", text="Mine.")
    before = [f for f in workspace.audit.all if f.id in [member["id"] for member in members[:4]]]
    assert one.press("false-positive", members, group=True) == one.press("P3", members, group=True) == 2
    one.act("note", members, group=True, text="Noise.", was="")
    one.act("reword", members, group=True, part="fix", text="Ours.")
    assert [f for f in before if f not in workspace.audit.all] == []
    assert said(workspace, "note") == ["", "", "Real.", "", "Noise.", "Noise."]
    one.press("open", members[1:2])
    one.look()
    assert one.press("accepted", rows(one), group=True) == 3


def test_texts_that_differ_are_not_offered_as_the_groups(one):
    ids = [row["id"] for row in one.rows]
    assert "message" in one.act("detail", ids=ids)["differing"] and not one.act("detail", ids=ids[:1])["differing"]


def test_a_note_is_added_to_one_that_was_not_seen(workspace, one, other):
    one.act("note", rows(one)[:1], text="Ask the owner.", was="")
    assert "added to 1 other note" in other.act("note", rows(other)[:1], text="Seen in the logs.", was="")["remark"]
    assert said(workspace, "note")[0] == "Ask the owner.\nSeen in the logs."


def test_a_rewording_does_not_replace_one_that_was_not_seen(one, other):
    section = [{"id": "", "stamp": one.summary["verdict"]["stamp"]}]
    one.act("reword", section, topic="verdict", part="verdict", text="Ship it.")
    with pytest.raises(AuditError, match="changed meanwhile"):
        other.act("reword", section, topic="verdict", part="verdict", text="Hold it.")


def test_undo_and_redo_are_each_views_own(workspace, one, other):
    one.press("accepted", rows(one)[:1])
    one.press("accepted", rows(one)[1:2])
    other.press("confirmed", rows(other)[2:3])
    assert [bool(one.act("undo")) for _ in range(3)] == [True, True, False] and statuses(workspace) == "oocooo"
    assert not other.act("redo") and one.act("redo") and statuses(workspace) == "aocooo"
    one.press("false-positive", rows(one)[5:])
    assert not one.act("redo") and statuses(workspace) == "aocoof"


def test_a_row_of_an_added_finding_is_one_tool(workspace, one, library):
    def own():
        return {f.tool: bool(f.caution) for f in workspace.audit.all if f.rule == "auditor"}

    def row(name):
        one.look()
        return [row for row in one.of("auditor") if row["tool"] == name]

    workspace.add_finding("They leak.", tools=["get_book", "get_shelf", "get_member", "get_fine", "delete_loan"])
    repull(workspace, [library[0], *(t | {"description": t["description"] + " Fast."} for t in library[2:])])
    one.act("mark_fixed", row("get_book"))
    one.act("withdraw", row("get_shelf"), whole=False)
    one.act("reaffirm", row("get_member"))
    with pytest.raises(AuditError, match="delete_loan"):
        one.act("reaffirm", row(None))
    assert own() == {"get_member": False, "get_fine": True, None: True}
    assert [f.tool for f in workspace.audit.resolved if f.rule == "auditor"] == ["get_book"]


def test_a_tool_that_joins_a_reworded_finding_gets_its_words_and_severity(workspace):
    workspace.add_finding("It is slow.", tools="get_book")
    workspace.reword("message", "It hangs.", "auditor")
    workspace.decide("auditor", severity="P0")
    workspace.edit_finding(first(workspace, "auditor").id, tools=["get_book", "get_fine"])
    assert [(f.severity, f.message) for f in workspace.audit.all if f.rule == "auditor"] == [("P0", "It hangs.")] * 2


@pytest.mark.parametrize("again", ["reaffirm", "overrule"])
def test_a_failed_verdict_keeps_its_finding(workspace, library, again):
    workspace.overrule("get_book", "negative-space", "fail")
    workspace.decide("auditor", severity="P0", note="Seen.")
    workspace.reword("message", "It overlaps.", "auditor")
    before = first(workspace, "auditor")
    library[2]["description"] = "Get one book."
    repull(workspace, library)
    if again == "reaffirm":
        workspace.reaffirm(workspace.stale[0].id)
    else:
        workspace.overrule("get_book", "negative-space", "fail")
    after = first(workspace, "auditor")
    assert (after.id, after.severity, after.note, after.message) == (before.id, "P0", "Seen.", "It overlaps.")


def test_a_note_leaves_a_reopened_decision_to_be_reaffirmed(workspace, library):
    workspace.decide("default-differs", status="accepted", note="Known.")
    library[0]["inputSchema"]["properties"]["limit"]["default"] = 99
    repull(workspace, library)
    workspace.decide("default-differs", note="Asked again.")
    assert first(workspace, "default-differs").earlier.startswith("accepted, Known.")
    workspace.reaffirm(first(workspace, "default-differs").id)
    after = first(workspace, "default-differs")
    assert (after.status, after.note, after.earlier) == ("accepted", "Known.\nAsked again.", "")


def test_withdrawing_stale_words_leaves_them_where_they_hold(workspace, library):
    workspace.reword("why", "Desk staff said so.", "no-trigger")
    library[2]["description"] = "Get one book."
    repull(workspace, library)
    workspace.withdraw(workspace.stale[0].id)
    assert said(workspace, "why").count("Desk staff said so.") == 5 and not workspace.stale


def test_a_parameter_is_renamed_with_our_draft_of_its_words(tmp_path):
    span = {"enum": ["week", "month"], "default": "week", "description": "How long."}
    view = View(auditkit.pull("audit", save(tmp_path / "a.json", tool(parameters={"span": span}))))
    parts = view.act("detail", ids=[], tool="get_book")["parts"]
    edit = parts | {"inputSchema": parts["inputSchema"].replace('"span"', '"period"'), "parameters": {"span": "Left."}}
    words = view.act("try_fix", tool="get_book", edit=edit)["edit"]["parameters"]
    assert list(words) == ["period"] and "week" in words["period"]
    refused = view.act("try_fix", tool="get_book", edit=parts | {"parameters": {"span": "How long."}})
    assert refused["patch"] == []


def test_a_stale_rewrite_is_loaded_adjusted_and_withdrawn(workspace, one, library):
    shown = one.act("detail", ids=[], tool="get_book")
    one.on_tool("keep_fix", "get_book", "rewrite", edit={"description": "Gives a book."})
    library[2]["inputSchema"]["properties"]["isbn"] = {"type": "string"}
    repull(workspace, library)
    with pytest.raises(AuditError, match="changed meanwhile"):
        one.act("keep_fix", [{"id": "get_book", "stamp": shown["stamps"]["rewrite"]}], topic="rewrite", edit={})
    about = one.act("detail", ids=[], tool="get_book")
    assert about["kept"]["stale"] and about["draft"]["description"] == "Gives a book."
    one.on_tool("keep_fix", "get_book", "rewrite", edit={"description": "Gives the book.", **about["parts"]})
    assert "Gives the book." in json.dumps(workspace.fix().tools) and not workspace.stale
    one.on_tool("withdraw", "get_book", "rewrite", statement=one.act("detail", ids=[], tool="get_book")["kept"]["id"])
    assert not workspace.audit.decisions.rewrites


def test_agreeing_with_the_rows_shown_leaves_a_stated_effect(workspace, one):
    shown = one.act("effects")
    workspace.set_effect("get_book", "writes")
    one.act("agree", shown, group=True, topic="effect", shown={row["id"]: row["does"] for row in shown})
    stated = {row["id"]: row["does"] for row in one.act("effects") if row["ground"] == "auditor"}
    assert len(stated) == 6 and (stated["get_book"], stated["delete_loan"]) == ("writes", "destroys")
    one.act("undo")
    assert list(workspace.audit.evidence.effects) == ["get_book"]


def test_an_undo_says_so_if_another_view_has_changed_the_note_since(workspace, one, other):
    one.act("note", rows(one)[:1], text="Ask the owner.", was="")
    other.act("note", rows(other)[:1], text="Seen in the logs.", was="")
    assert one.act("undo")["overtaken"] and said(workspace, "note")[0] == "Ask the owner.\nSeen in the logs."
    assert one.act("redo")["overtaken"]
    assert not other.act("undo")["overtaken"] and said(workspace, "note")[0] == "Ask the owner."


def test_shared_words_join_a_stale_rewrite_and_do_not_replace_it(tmp_path):
    tools = [tool(name, parameters={"isbn": {"type": "string"}}) for name in ("get_book", "get_cover")]
    workspace = auditkit.pull("audit", save(tmp_path / "library.json", *tools))
    workspace.try_fix("get_cover", description="Gives a cover.", keep=True)
    repull(workspace, [tools[0], tools[1] | {"title": "Cover"}])
    workspace.try_fix("get_book", parameters={"isbn": "13 digits."}, keep=True, shared=True)
    (stale,) = workspace.stale
    assert stale.words == "Gives a cover. 13 digits." and list(workspace.audit.decisions.rewrites) == ["get_book"]
    workspace.reaffirm(stale.id)
    assert all(words in json.dumps(workspace.fix().tools[1]) for words in ("Gives a cover.", "13 digits."))


def test_a_replacement_is_shown_until_it_is_withdrawn_or_made(workspace, one):
    workspace.replace_words("Get a", "Returns one")
    line = "Replace `Get a` with `Returns one` in the descriptions of `get_book`, `get_fine`, `get_member` and"
    assert line in auditkit.report(workspace)
    one.look()
    (shown,) = one.summary["replacements"]
    assert (shown["old"], shown["text"], shown["tools"]) == ("Get a", "Returns one", 4)
    one.act("withdraw", [{"id": shown["old"], "stamp": shown["stamp"]}], topic="replace", statement=shown["id"])
    assert "Returns one" not in auditkit.report(workspace) and one.act("undo")
    repull(workspace, workspace.fix().tools)
    assert "Shared Rewrites" not in auditkit.report(workspace)
