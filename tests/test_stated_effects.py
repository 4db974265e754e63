"""The auditor says what a tool does."""

import pytest
from helpers import first, save, tool

import auditkit


def stated(audit):
    return {tool: (effect.does, effect.ground) for tool, effect in audit.evidence.effects.items()}


def test_an_effect_reaches_an_open_workspace_and_a_check(cli, workspace):
    before = workspace.audit.checked
    assert cli("effect", workspace.path, "get_book", "get_shelf", "--is", "writes").code == 0
    wanted = dict.fromkeys(["get_book", "get_shelf"], ("writes", "auditor"))
    assert stated(workspace.audit) == stated(auditkit.check(workspace.path)) == wanted
    assert workspace.audit.checked is not before


def test_an_effect_is_undone_and_taken_back(workspace):
    workspace.set_effect("get_book", "reads")
    workspace.set_effect("get_book", "runs")
    workspace.undo()
    assert stated(workspace.audit) == {"get_book": ("reads", "auditor")}
    workspace.set_effect("get_book", "")
    assert not stated(workspace.audit)


def test_an_effect_goes_stale_with_its_tool(workspace, library, tmp_path):
    workspace.set_effect("get_book", "reads")
    library[2]["description"] = "Get a book, and mark it as lent."
    save(tmp_path / "library.json", *library)
    assert not stated(workspace.pull().audit)
    workspace.reaffirm(workspace.stale[0].id)
    assert stated(workspace.audit) == {"get_book": ("reads", "auditor")}


def test_a_mistyped_tool_saves_nothing(cli, workspace):
    result = cli("effect", workspace.path, "get_book", "get_boko", "--is", "reads")
    assert result.code == 2 and "get_boko" in result.err and not stated(workspace.audit)


def apply_the_fix(workspace):
    before, fixed = workspace.audit.fingerprints.server, workspace.fix().tools
    audit = workspace.pull(save(workspace.path.parent / "library.json", *fixed)).audit
    assert audit.fingerprints.server != before
    return audit


def test_an_effect_outlives_our_own_fix(tmp_path):
    span = {"span": {"enum": ["week", "month"], "default": "week", "description": "How long"}}
    tools = [tool(name, "Handles a lone.", span) for name in ("peek", "renew", "wipe", "shell")]
    workspace = auditkit.pull("audit", save(tmp_path / "library.json", *tools))
    wanted = {"peek": "reads", "renew": "writes", "wipe": "destroys", "shell": "runs"}
    for name, effect in wanted.items():
        workspace.set_effect(name, effect)
    workspace.try_fix("renew", description="Renews one loan.", keep=True)
    workspace.replace_words("lone", "loan")
    audit = apply_the_fix(workspace)
    assert audit.fingerprints.tools["peek"].annotations == {"readOnlyHint": True}
    assert stated(audit) == {name: (effect, "auditor") for name, effect in wanted.items()} and not audit.stale


def test_a_readers_effect_outlives_our_own_fix(workspace):
    workspace.propose({"effects": [{"tool": "get_fine", "effect": "reads", "reason": "It only looks."}]})
    workspace.decide("reader", status="confirmed")
    assert stated(apply_the_fix(workspace)) == {"get_fine": ("reads", "reader")}


def test_an_effect_that_was_reaffirmed_outlives_our_own_fix(workspace, library, tmp_path):
    workspace.set_effect("get_book", "reads")
    library[2]["description"] = "Get one book."
    workspace.pull(save(tmp_path / "library.json", *library)).reaffirm(workspace.stale[0].id)
    assert stated(apply_the_fix(workspace)) == {"get_book": ("reads", "auditor")}


@pytest.mark.parametrize(
    "change",
    [
        {"annotations": {"readOnlyHint": False}},
        {"annotations": {"readOnlyHint": True, "destructiveHint": True}},
        {"annotations": {}},
        {"title": "Clear the loans"},
        tool("list_loans", "List loans.", {"purge": {"type": "boolean"}}),
    ],
)
def test_any_other_change_makes_an_effect_stale(workspace, library, tmp_path, change):
    workspace.set_effect("list_loans", "reads")
    audit = workspace.pull(save(tmp_path / "library.json", library[0] | change, *library[1:])).audit
    assert not stated(audit) and audit.stale


def test_an_effect_outlives_a_replacement_that_the_owner_has_yet_to_make(tmp_path):
    workspace = auditkit.pull("audit", save(tmp_path / "library.json", tool("peek", "Handles a lone of a buk.")))
    workspace.set_effect("peek", "reads")
    workspace.replace_words("lone", "loan")
    apply_the_fix(workspace)
    workspace.replace_words("buk", "book")
    assert stated(workspace.audit) == {"peek": ("reads", "auditor")}


@pytest.mark.parametrize(("owners_words", "status"), [("", "accepted"), (" Be patient.", "open")])
def test_a_decision_outlives_our_own_fix_and_no_other_change(tmp_path, owners_words, status):
    wait = {"timeout": {"type": "integer", "default": 30, "description": "How long to wait"}}
    workspace = auditkit.pull("audit", save(tmp_path / "library.json", tool(parameters=wait)))
    before = first(workspace, "unstated-convention")
    workspace.decide(before.id, status="accepted", severity="P1")
    (fixed,) = workspace.fix().tools
    fixed["inputSchema"]["properties"]["timeout"]["description"] += owners_words
    workspace.pull(save(tmp_path / "library.json", fixed))
    after = first(workspace, "unstated-convention")
    assert after.digest != before.digest and (after.status, bool(after.earlier)) == (status, status == "open")
