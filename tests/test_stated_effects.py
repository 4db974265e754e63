"""The auditor says what a tool does."""

from helpers import save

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
