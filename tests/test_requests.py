"""What a key in the workbench applies to, with two views on one folder."""

import pytest
from helpers import first, save

from auditkit import AuditError, Workspace
from auditkit.widgets.requests import Desk


class View:
    """A browser that looks only when it is told to."""

    def __init__(self, workspace):
        self.desk = Desk(Workspace(workspace.path))
        self.look()

    def look(self):
        self.rows = [row for row in self.desk.state()["rows"] if row["rule"] == "no-trigger"]

    def press(self, value, members=slice(None), group=True):
        seen = {row["id"]: row["stamp"] for row in self.rows[members]}
        key = "severity" if value.startswith("P") else "status"
        return self.desk.answer("decide", {"seen": seen, "key": key, "value": value, "group": group and len(seen) > 1})

    def note(self, text):
        return self.desk.answer("note", {"ids": [self.rows[0]["id"]], "text": text, "was": self.rows[0]["note"]})

    def undo(self):
        return self.desk.answer("undo", {})


def statuses(workspace):
    return "".join(
        f.status[0] for f in sorted(workspace.audit.all, key=lambda f: f.tool or "") if f.rule == "no-trigger"
    )


def test_a_group_key_leaves_what_another_view_decided(workspace):
    one, other = View(workspace), View(workspace)
    one.press("false-positive", slice(1))
    assert "on 5 findings. 1 decided earlier kept their own" in other.press("confirmed")
    assert statuses(workspace) == "fccccc"


def test_a_key_on_what_has_changed_unseen_is_refused(workspace):
    one, other = View(workspace), View(workspace)
    one.press("false-positive", slice(1))
    with pytest.raises(AuditError, match="made elsewhere"):
        other.press("confirmed", slice(1))
    other.look()
    other.press("confirmed", slice(1))
    other.press("accepted", slice(1))  # its own decision need not have come back first
    assert statuses(workspace) == "aooooo"


@pytest.mark.parametrize("as_group", [False, True])
def test_a_group_key_leaves_a_selection_and_a_filtered_part(workspace, as_group):
    view = View(workspace)
    view.press("accepted", slice(2), group=as_group)
    ids = [row["id"] for row in view.rows]
    assert view.desk.detail(group=ids)["settles"] == {"status": 4, "severity": 6}
    assert "on 4 findings" in view.press("confirmed")
    assert "on 4 findings" in view.press("false-positive")  # a change of mind reaches the same members
    assert statuses(workspace) == "aaffff"


def test_a_group_that_was_decided_one_by_one_stays(workspace):
    view = View(workspace)
    for n in range(6):
        view.press("accepted", slice(n, n + 1))
    assert view.press("confirmed").startswith("Nothing changed") and statuses(workspace) == "aaaaaa"
    view.press("open", slice(1))
    assert not first(workspace, "no-trigger").decided and "on 1 finding" in view.press("confirmed")


def test_a_note_is_added_to_one_that_was_not_seen(workspace):
    one, other = View(workspace), View(workspace)
    one.note("Ask the owner.")
    assert "added to 1 other note" in other.note("Seen in the logs.")
    assert first(workspace, "no-trigger").note == "Ask the owner.\nSeen in the logs."
    other.look()
    other.note("Settled.")
    assert first(workspace, "no-trigger").note == "Settled."


def test_a_rewording_does_not_replace_one_that_was_not_seen(workspace):
    View(workspace).desk.answer("reword", {"part": "verdict", "text": "Ship it.", "was": "draft"})
    with pytest.raises(AuditError, match="Ship it"):
        View(workspace).desk.answer("reword", {"part": "verdict", "text": "Hold it.", "was": "draft"})


def test_undo_takes_back_what_this_view_did_and_says_so(workspace):
    one, other = View(workspace), View(workspace)
    one.press("accepted", slice(1))
    other.press("confirmed", slice(1, 2))
    assert one.undo() == "Undone: accepted, on 1 finding of delete_loan."
    assert one.undo() == "There is nothing to undo in this view." and statuses(workspace) == "ocoooo"
    workspace.undo()
    assert statuses(workspace) == "oooooo" and "nothing to undo" in other.undo()


def test_two_views_edit_one_own_finding(workspace):
    workspace.add_finding("It is slow.", tools="get_book")

    def edit(**changes):
        was = {key: "It is slow." if key == "message" else "" for key in changes}
        View(workspace).desk.answer(
            "edit_own", {"finding": first(workspace, "auditor").id, "changes": changes, "was": was}
        )

    edit(message="It times out.")
    edit(why="Agents retry.")
    with pytest.raises(AuditError, match="edited elsewhere"):
        edit(message="It hangs.")
    assert (first(workspace, "auditor").message, first(workspace, "auditor").why) == ("It times out.", "Agents retry.")


def test_a_rewrite_of_what_has_changed_meanwhile_is_refused(workspace, library):
    desk = View(workspace).desk
    about = desk.detail(tool="get_book")
    keep = {"tool": "get_book", "edit": {"description": "Gives a book.", **about["parts"]}, "stamp": about["stamp"]}
    assert desk.answer("keep_fix", keep) == desk.answer("keep_fix", keep) == "Saved: the rewrite of get_book."
    library[2]["inputSchema"]["properties"]["isbn"] = {"type": "string"}
    workspace.pull(save(workspace.path.parent / "library.json", *library))
    with pytest.raises(AuditError, match="changed meanwhile"):
        desk.answer("keep_fix", keep)
    assert workspace.stale[0].words == "Gives a book."
