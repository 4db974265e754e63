"""An audit folder that release 8d633d4 wrote opens whole. `decisions.json` is what that release read from it."""

import json
import shutil

import pytest
from helpers import ROOT

import auditkit


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(ROOT / "tests/released/8d633d4", tmp_path / "stored")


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
