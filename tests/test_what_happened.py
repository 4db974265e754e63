"""The spec says only what happened: what was not checked never looks like passed."""

import json

import pytest
from helpers import audit, first, plain, save, tool

import auditkit
from auditkit import AuditError

READS = {"readOnlyHint": True}
DRAFT = json.dumps({"findings": [{"tools": ["get_book"], "problem": "A draft."}]})


def fixed(workspace):
    return {finding.rule for finding in workspace.pull().audit.resolved}


@pytest.mark.parametrize("status", ["open", "confirmed", "accepted", "false-positive", "overruled"])
def test_a_dismissed_finding_is_not_counted_as_fixed(tmp_path, status):
    workspace = auditkit.pull("audit", save(tmp_path / "t.json", tool(parameters={"isbn": {"type": "string"}})))
    finding = first(workspace, "undescribed-parameter")
    if status == "overruled":
        workspace.overrule("get_book", finding.principle, "pass")
    else:
        workspace.decide(finding.id, status=status)
    save(tmp_path / "t.json", tool())
    assert (finding.rule in fixed(workspace)) == (status in ("open", "confirmed"))


def test_an_answer_of_which_nothing_holds_is_no_reading(workspace):
    assert workspace.propose({"findings": [{"tools": ["burn_loan"], "problem": "It burns."}]}).refused
    spec = auditkit.report(workspace)
    assert "Only rules were run" in spec and "econd reader" not in spec
    workspace.propose({"findings": [], "read": ["get_book"]})
    assert "A second reader has gone through some of the definitions" in auditkit.report(workspace)


@pytest.mark.parametrize("text", [f"<think>So far: {DRAFT} but", f"Sure.\n<thinking>\n{DRAFT}", f"{DRAFT}</think>"])
def test_thinking_is_no_answer(workspace, text):
    with pytest.raises(AuditError, match=r"still thinking|holds no JSON"):
        workspace.propose(text)
    assert "Only rules were run" in auditkit.report(workspace)


@pytest.mark.parametrize(
    ("data", "outcome"),
    [
        ({"success": False, "message": "The search failed", "query": "dune", "took": 3}, "unmarked-error"),
        ({"result": {"success": False, "message": "The search failed"}}, "unmarked-error"),
        ({"ok": False}, "unmarked-error"),
        ({"result": "Error: no such book"}, "unmarked-error"),
        ({"result": "Errors and Omissions, by a librarian"}, "ok"),
        ({"status": "FAILED", "reason": "No such book", "request_id": "r1"}, "unmarked-error"),
        ({"success": True, "message": "0 failed"}, "ok"),
        ({"run": 7, "success": False, "tests": 31}, "ok"),
    ],
)
def test_a_result_that_says_it_failed(data, outcome):
    assert audit(result={"structuredContent": data}).evidence.probes[0]["outcome"] == outcome


@pytest.mark.slow
def test_findings_whose_evidence_went_stale_are_not_counted_as_fixed(tmp_path):
    @auditkit.rule("P2")
    def no_owner(tool, surface):
        """Tools that name no owner."""
        yield auditkit.Fault("No owner is named.")

    listed = save(tmp_path / "t.json", tool(annotations=READS))
    workspace = auditkit.pull("audit", plain(file=listed, result={"content": [{"type": "text", "text": '{"a": 1}'}]}))
    workspace.probe("get_book")
    workspace.add_rules(no_owner)
    assert first(workspace, "bad-structured-content")
    save(listed, tool(description="Returns a book's aisle.", annotations=READS))
    assert fixed(workspace) == set()
    assert all(advice in auditkit.report(workspace) for advice in ("Probe again", "Add it again"))
