"""Decisions are on disk at once, and nothing loses them."""

import json
import shutil
import subprocess
import sys

import pytest
from helpers import first, save

import auditkit
from auditkit import AuditError, Workspace


def repull(workspace, tools):
    save(workspace.path.parent / "library.json", *tools)
    return workspace.pull().audit


def test_a_decision_survives_a_restart_and_a_reordered_pull(workspace, library, cli):
    finding = first(workspace, "default-differs")
    assert (
        cli(
            "annotate",
            workspace.path,
            finding.id,
            "--severity",
            "P0",
            "--status",
            "confirmed",
            "--note",
            "Seen | 締め切り",
        ).code
        == 0
    )
    event = json.loads((workspace.path / "review/first.jsonl").read_text(encoding="utf-8"))
    assert event.keys() >= {"version", "id", "time", "author", "kind", "target"} and event["author"] == "first"
    library[3]["description"] += " With its bay."
    repull(workspace, library[::-1])
    after = first(Workspace(workspace.path), "default-differs")
    assert (after.severity, after.status, after.note, after.change) == (
        "P0",
        "confirmed",
        "Seen | 締め切り",
        "unchanged",
    )
    assert workspace.audit.headline.startswith("Not ready")


def test_a_pull_that_changes_nothing_writes_nothing(workspace, library):
    before = workspace._folder.stamp("audit.toml", "snapshots", "evidence")
    repull(workspace, json.loads(json.dumps(library[::-1], sort_keys=True)))
    assert workspace._folder.stamp("audit.toml", "snapshots", "evidence") == before


def test_changed_evidence_comes_back_and_a_returning_finding_gets_its_decision(workspace, library):
    limit = library[0]["inputSchema"]["properties"]["limit"]
    workspace.decide(first(workspace, "default-differs").id, status="accepted", note="Known")
    limit["description"] = "Defaults to 70."
    repull(workspace, library)
    changed = first(workspace, "default-differs")
    assert (changed.status, changed.change, changed.decided) == (
        "open",
        "changed",
        False,
    ) and "accepted, Known (first" in changed.earlier
    limit["description"] = "Defaults to 20."
    assert [finding.rule for finding in repull(workspace, library).resolved] == ["default-differs"]
    assert "1 fixed" in auditkit.report(workspace)
    limit["description"] = "Defaults to 50."
    repull(workspace, library)
    back = first(workspace, "default-differs")
    assert (back.status, back.change) == ("accepted", "new")


def test_a_change_of_the_schema_alone_reopens_a_contradiction(workspace, library):
    workspace.decide(first(workspace, "default-differs").id, status="accepted")
    library[0]["inputSchema"]["properties"]["limit"]["default"] = 99
    repull(workspace, library)
    assert first(workspace, "default-differs").status == "open"


def test_a_pinned_baseline(workspace, library):
    repull(workspace, library[:4])
    repull(workspace, library[:3])
    config = workspace.path / "audit.toml"
    assert workspace.audit.departed == ["get_shelf"]
    config.write_text('baseline = "1"\n' + config.read_text())
    assert workspace.audit.departed == ["get_fine", "get_member", "get_shelf"]


def test_a_later_tool_does_not_inherit_a_group_decision(workspace, library):
    workspace.decide([f.id for f in workspace.audit.all if f.rule == "no-trigger"], status="accepted")
    audit = repull(workspace, [*library, library[2] | {"name": "get_card", "description": "Get a card."}])
    assert [f.tool for f in audit.open if f.rule == "no-trigger"] == ["get_card"]


def test_undo_takes_back_only_ones_own(workspace):
    other, finding = Workspace(workspace.path, auditor="second"), first(workspace, "default-differs")
    workspace.decide(finding.id, severity="P3")
    other.decide(finding.id, note="Theirs")
    workspace.undo()
    assert (first(other, "default-differs").severity, first(other, "default-differs").note) == ("P1", "Theirs")
    with pytest.raises(AuditError, match="nothing to undo"):
        workspace.undo()


@pytest.mark.slow
def test_two_processes_keep_all_their_decisions(workspace):
    ids = [finding.id for finding in workspace.audit.all]
    script = (
        "import sys, auditkit\nw = auditkit.Workspace(sys.argv[1])\nfor i in sys.argv[2:]: w.decide(i, "
        "status='confirmed')"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script, workspace.path, *ids[n::2]]) for n in (0, 1)]
    assert [writer.wait() for writer in writers] == [0, 0]
    assert {finding.status for finding in workspace.audit.all} == {"confirmed"} and not workspace.audit.review.problems


def test_a_torn_line_costs_that_line_and_unknown_events_are_kept(workspace):
    one, two = workspace.audit.all[:2]
    workspace.decide(one.id, note="Before é")
    log = workspace.path / "review/first.jsonl"
    future = json.dumps({"version": 1, "id": "x", "time": "2020", "author": "a", "kind": "sign-off", "target": 1})
    log.write_bytes(log.read_bytes() + future.encode() + b'\n{"version": 1, "note": "\xe7\xb7')
    workspace.decide(two.id, note="After")
    assert {f.note for f in workspace.audit.all} == {"", "Before é", "After"} and future in log.read_text(
        errors="replace"
    )
    assert "line 3, is damaged" in auditkit.report(workspace)


def test_a_write_that_fails_raises(workspace):
    (workspace.path / "review").write_text("in the way")
    with pytest.raises(AuditError, match="was not saved"):
        workspace.decide(workspace.audit.all[0].id, status="confirmed")


@pytest.mark.parametrize("names", [("first", "second"), ("first", "first")])
def test_two_auditors_merge_in_git(workspace, names):
    def git(*arguments):
        subprocess.run(
            ["git", "-c", "user.name=t", "-c", "user.email=t@example.invalid", *arguments],
            cwd=workspace.path,
            check=True,
            capture_output=True,
        )

    ids = [finding.id for finding in workspace.audit.all]
    git("init", "-b", "base")
    workspace.decide(ids[2], note="base")
    git("add", ".")
    git("commit", "-m", "base")
    for n, name in enumerate(names):
        git("checkout", "-b", f"work{n}", "base")
        Workspace(workspace.path, auditor=name).decide(ids[n], note=f"work{n}")
        git("add", ".")
        git("commit", "-m", name)
    git("merge", "work0")
    assert {finding.note for finding in workspace.audit.all} == {"", "base", "work0", "work1"}


def test_the_auditors_judgement_reaches_the_report(workspace):
    workspace.add_finding("Fines are in cents.", tools="get_fine", severity="P1", fix="Say so.", evidence="fines.py:3")
    workspace.add_finding("No rate limit is stated.", why="Agents loop.")
    workspace.add_finding("Both leak addresses.", tools=["get_book", "get_member"])
    workspace.overrule("get_book", "clear-description", "pass", "Plain enough.")
    workspace.overrule("get_shelf", "negative-space", "fail", "It overlaps with the map.")
    workspace.set_quality("get_fine", "strong")
    workspace.reword("verdict", "Ship it after the fines.")
    workspace.reword("tool-why", "Money is at stake.", "get_fine")
    workspace.reword("message", "The page size is a lie.", first(workspace, "default-differs").id)
    workspace.reword("why", "Desk staff said so.", "no-trigger")
    spec = auditkit.report(workspace.path)
    for text in (
        "Fines are in cents.", "fines.py:3", "Say so.", ("No rate limit is "
        "stated."), "Agents loop.", "Both leak addresses.", "Plain enough.",
        "It overlaps with the map.", "**strong** (set by the auditor)", "Ship it after the fines.",
        "Money is at stake.", "The page size is a lie.", "Desk staff said so.",
    ):  # fmt: skip
        assert text in spec
    card = workspace.audit.scorecard
    assert (card.loc["get_book", "clear-description"], card.loc["get_shelf", "negative-space"]) == ("pass", "fail")


def test_a_draft_states_only_what_the_schemas_hold(tmp_path):
    from helpers import tool

    issuer = tool("create_loan", outputSchema={"type": "object", "properties": {"loan_id": {"type": "string"}}})
    taker = tool(
        "renew",
        parameters={
            "loan_id": {"type": "string"},
            "card_id": {"type": "string"},
            "span": {"enum": ["week", "month"], "default": "week"},
        },
    )
    taker["inputSchema"]["$defs"] = {"Unused": {"type": "string"}}
    workspace = auditkit.pull("audit", save(tmp_path / "a.json", issuer, taker))
    tried = workspace.try_fix("renew", keep=True)
    assert tried["edit"]["parameters"] == {
        "loan_id": "Get it from create_loan.",
        "card_id": "",
        "span": 'One of week or month. Default: "week".',
    }
    assert tried["verdicts"]["defaults-and-caps"] == ["fail", "pass"] and tried["edit"]["drop_unused"]
    assert 'Before: (nothing)\nAfter:  One of week or month. Default: "week".' in auditkit.report(workspace)


def test_a_folder_can_be_moved(workspace, tmp_path):
    spec = auditkit.report(workspace)
    shutil.copytree(tmp_path, tmp_path.with_name(tmp_path.name + "-moved"))
    (tmp_path / "library.json").unlink()
    assert auditkit.report(auditkit.pull(tmp_path.with_name(tmp_path.name + "-moved") / "audit")) == spec
