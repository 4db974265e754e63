"""Audit folders that earlier releases wrote open whole. `decisions.json` is what each release read from its own."""

import json
import shutil

import pytest
from helpers import ROOT

import auditkit


@pytest.fixture
def stored(request, tmp_path):
    return shutil.copytree(ROOT / "tests/released" / getattr(request, "param", "8d633d4"), tmp_path / "stored")


@pytest.mark.parametrize("stored", ["8d633d4", "fa0043e"], indirect=True)
def test_each_decision_is_in_force(stored):
    findings = {finding.id: finding for finding in auditkit.check(stored / "audit").all}
    wanted = json.loads((stored / "decisions.json").read_bytes())
    assert {id_: {key: getattr(findings[id_], key) for key in said} for id_, said in wanted.items()} == wanted


def test_all_else_that_was_said_reaches_the_report(stored):
    text = auditkit.report(stored / "audit")
    said = ["Everybody knows a shelf", "Fines are never", "No rate limit", "front desk only", "Most calls", "in cents"]
    assert [words for words in said if words not in text] == []
    assert auditkit.check(stored / "audit").tools.quality["send_reminder"] == "good"


def test_a_pull_that_changes_nothing_reopens_nothing(stored):
    audit = auditkit.pull(stored / "audit").audit
    assert [finding.rule for finding in audit.all if finding.earlier] == []
    assert len(list((stored / "audit/snapshots/library").iterdir())) == 2


@pytest.mark.parametrize("stored", ["fa0043e"], indirect=True)
def test_edits_proposals_and_stale_statements_are_as_they_were(stored):
    workspace = auditkit.Workspace(stored / "audit")
    text = auditkit.report(workspace)
    said = ["phone numbers", "overlaps with the map", "Unpaid fines", "Gives one member.", "shelf and its loans"]
    assert [words for words in said if words not in text] == []
    assert [words for words in ("addresses", "A mistake", "no currency") if words in text] == []
    assert [f.message for f in workspace.audit.resolved if f.rule == "auditor"] == ["It was slow."]
    assert workspace.audit.tools.quality["post_reminder"] == "good"
    assert any("quality strong of `get_shelf`" in stale.text for stale in workspace.stale)
