"""The rules run once for one state of an audit folder, and the cache never changes a result."""

import os
from pathlib import Path

import pytest
from helpers import save, tool

import auditkit
from auditkit.workspace import cache


@pytest.fixture
def runs(monkeypatch):
    counted, real = [], cache.check_surfaces
    monkeypatch.setattr(cache, "check_surfaces", lambda surfaces: counted.append(1) or real(surfaces))
    return counted


def kept():
    return list(Path(os.environ["AUDITKIT_CACHE"]).iterdir())


def test_a_decision_a_report_and_a_reopening_run_no_rule(workspace, runs, cli):
    first = auditkit.check(workspace.path)
    assert cli("annotate", workspace.path, "no-trigger", "--note", "Later").code == 0
    assert "Later" in cli("report", workspace.path).out
    again = auditkit.Workspace(workspace.path).audit
    assert len(runs) == 1 and again.checked.to_json() == first.checked.to_json()


def test_nothing_is_kept_in_the_audit_folder_or_for_a_plain_check(workspace, tmp_path):
    before = set(workspace.path.rglob("*"))
    auditkit.check(tmp_path / "library.json")
    assert kept() == []
    auditkit.report(workspace)
    assert len(kept()) == 1 and set(workspace.path.rglob("*")) == before


def test_a_new_snapshot_setting_evidence_or_code_is_audited_again(workspace, tmp_path, library, runs, monkeypatch):
    def rules():
        return {finding.rule for finding in auditkit.check(workspace.path).all}

    assert rules().isdisjoint({"vague-name", "docs-wrong-count"})
    save(tmp_path / "library.json", *library, tool("process_data"))
    workspace.pull()
    assert "vague-name" in rules() and len(runs) == 2  # the baseline was the first audit
    with (workspace.path / "audit.toml").open("a") as config:
        config.write('[rules]\nvague-name = "off"\n')
    assert "vague-name" not in rules()
    (tmp_path / "README.md").write_text("The server provides 3 tools.")
    workspace.pull(docs=["README.md"])
    assert "docs-wrong-count" in rules()
    runs.clear()
    monkeypatch.setattr(cache, "_our_code", lambda: "another release")
    assert rules() and runs


@pytest.mark.parametrize(
    "damage", [lambda data: data[:200], lambda data: b"\xff\0", lambda data: data.replace(b'"P2"', b'"P0"')]
)
def test_a_damaged_cache_is_only_slower(workspace, damage):
    wanted = auditkit.report(workspace.path)
    for path in kept():
        path.write_bytes(damage(path.read_bytes()))
    assert auditkit.report(workspace.path) == wanted


def test_an_unwritable_cache_is_only_slower(workspace, tmp_path, monkeypatch):
    wanted = auditkit.report(workspace.path)
    monkeypatch.setenv("AUDITKIT_CACHE", str(tmp_path / "library.json" / "below-a-file"))
    assert auditkit.report(workspace.path) == wanted
