"""All that an auditor says is about what they saw, and all that stands reaches the spec."""

import json
import shutil

import pytest
from helpers import first, save, tool
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import auditkit
from auditkit import AuditError, Workspace
from auditkit.model.markdown import rich


def repull(workspace, tools):
    save(workspace.path.parent / "library.json", *tools)
    return workspace.pull().audit


def as_released(workspace):
    """The review as release 8d633d4 wrote it, without what each author saw."""
    log = workspace.path / "review/first.jsonl"
    events = [{k: v for k, v in json.loads(line).items() if k != "saw"} for line in log.read_text().splitlines()]
    log.write_text("".join(json.dumps(event) + "\n" for event in events))


@pytest.mark.parametrize("released", [False, True])
def test_an_overruled_verdict_does_not_cover_a_later_parameter(workspace, library, released):
    workspace.overrule("delete_loan", "parameter-descriptions", "pass")
    if released:
        as_released(workspace)
    assert first(workspace, "undescribed-parameter", "delete_loan").status == "false-positive"
    library[1]["inputSchema"]["properties"]["reason"] = {"type": "string"}
    audit = repull(workspace, library)
    assert {f.status for f in audit.by_tool["delete_loan"] if f.rule == "undescribed-parameter"} == {"open"}
    (stale,) = audit.stale
    assert "`parameter-descriptions` of `delete_loan`" in auditkit.report(workspace).split("## Stale Statements")[1]
    workspace.reaffirm(stale.id)
    assert workspace.audit.graded["delete_loan"].verdicts["parameter-descriptions"] == "pass"
    assert not workspace.stale


def test_a_later_decision_beats_an_overruled_verdict(workspace, cli):
    workspace.overrule("delete_loan", "parameter-descriptions", "pass")
    workspace.decide(first(workspace, "undescribed-parameter", "delete_loan").id, status="confirmed", severity="P0")
    assert workspace.audit.graded["delete_loan"].verdicts["parameter-descriptions"] == "fail"
    assert cli("check", workspace.path, "--fail-on", "P0").code == 1


def test_the_rules_own_verdict_and_quality_come_back(workspace, library):
    before = workspace.audit.graded["get_book"]
    workspace.overrule("get_book", "symptom-triggers", "pass")
    workspace.set_quality("get_book", "strong")
    workspace.overrule("get_book", "symptom-triggers", "")
    workspace.set_quality("get_book", "")
    assert workspace.audit.graded["get_book"] == before
    workspace.set_quality("get_book", "weak")
    library[2]["description"] = "Gives a book's shelf and its loans. Use when a reader cannot find a title."
    assert not repull(workspace, library).decisions.qualities


@pytest.mark.parametrize("released", [False, True])
def test_a_rewrite_and_a_rewording_lapse_with_their_subject(workspace, library, released):
    workspace.try_fix("list_loans", parameters={"limit": "Rows a page. Default: 20."}, keep=True)
    workspace.reword("message", "It says fifty.", first(workspace, "default-differs").id)
    if released:
        as_released(workspace)
    assert all(text in auditkit.report(workspace) for text in ("Rows a page", "It says fifty."))
    library[0]["inputSchema"]["properties"]["limit"]["default"] = 99
    repull(workspace, library)
    spec, fix = auditkit.report(workspace), workspace.fix()
    assert "Rows a page" not in spec + json.dumps(fix.tools) and "It says fifty." not in spec
    assert "The rewrite of `list_loans`" in fix.markdown.split("## Left Out")[1]
    for stale in workspace.stale:
        workspace.reaffirm(stale.id)
    assert all(text in auditkit.report(workspace) for text in ("Rows a page", "It says fifty."))


def test_a_rewrite_that_the_owner_made_is_not_stale(workspace):
    workspace.try_fix("list_loans", parameters={"limit": "Rows a page."}, keep=True)
    audit = repull(workspace, workspace.fix().tools)
    assert audit.fingerprints.tools["list_loans"].parameters[0].description == "Rows a page. Default: 20, at most 100."
    assert not audit.stale and not audit.decisions.rewrites


def test_a_reopened_decision_is_reaffirmed_whole(workspace, library):
    workspace.decide(first(workspace, "default-differs").id, status="accepted", severity="P3", note="Known")
    library[0]["inputSchema"]["properties"]["limit"]["default"] = 99
    repull(workspace, library)
    workspace.reaffirm(first(workspace, "default-differs").id)
    after = first(workspace, "default-differs")
    assert (after.status, after.severity, after.note, after.earlier) == ("accepted", "P3", "Known", "")


def test_statements_follow_a_rename(workspace, library):
    workspace.add_finding("It wipes the fines too.", tools="delete_loan", severity="P0")
    workspace.decide(first(workspace, "undescribed-parameter", "delete_loan").id, status="accepted")
    library[1]["name"] = "remove_loan"
    audit = repull(workspace, library)
    assert first(workspace, "auditor").tool == "remove_loan" and audit.headline.startswith("Not ready")
    assert first(workspace, "undescribed-parameter", "remove_loan").status == "accepted"
    assert not audit.resolved


def test_an_own_finding_stays_in_view_when_its_tool_goes(workspace, library):
    workspace.add_finding("It wipes the fines too.", tools="delete_loan", severity="P0")
    audit = repull(workspace, [library[0], *library[2:]])
    assert audit.headline.startswith("Not ready") and not audit.resolved
    assert "written of `delete_loan`, which is no longer offered" in auditkit.report(workspace)


def test_an_own_finding_is_edited_fixed_and_withdrawn(workspace):
    workspace.add_finding("They leak addresses.", tools=["get_book", "get_member"], evidence="a.py:1")
    workspace.reword("message", "They leak emails.", first(workspace, "auditor").id)
    assert all(words in auditkit.report(workspace) for words in ("They leak emails.", "They leak addresses."))
    workspace.edit_finding(
        first(workspace, "auditor").id, message="They leak names.", tools=["get_member", "get_fine"], evidence="b.py:2"
    )
    own = [(f.tool, f.message, f.evidence) for f in workspace.audit.all if f.rule == "auditor"]
    assert own == [(name, "They leak names.", "b.py:2") for name in ("get_fine", "get_member")]
    id_ = first(workspace, "auditor").id
    workspace.edit_finding(id_, fixed=True)
    assert all(f.rule != "auditor" for f in workspace.audit.all) and "2 fixed" in auditkit.report(workspace)
    workspace.withdraw(id_)
    assert "leak" not in auditkit.report(workspace)
    with pytest.raises(AuditError, match="Dismiss any other"):
        workspace.withdraw(first(workspace, "no-trigger").id)


def test_notes_and_dismissals_keep_their_parameter(tmp_path):
    ids = {"shelf_id": {"type": "string"}, "card_id": {"type": "string"}}
    workspace = auditkit.pull(
        "audit", save(tmp_path / "a.json", tool(parameters=ids), tool("get_fine", parameters=ids))
    )
    found = {(f.tool, f.subject): f.id for f in workspace.audit.all if f.rule == "undescribed-parameter"}
    workspace.decide(
        [found["get_book", "shelf_id"], found["get_fine", "card_id"]], status="false-positive", note="Plain."
    )
    workspace.decide(found["get_book", "card_id"], note="Ask the desk.")
    spec = auditkit.report(workspace)
    assert "`get_book` (`shelf_id`) and `get_fine` (`card_id`)" in spec.partition("## Dismissed")[2]
    assert "`card_id`" in next(line for line in spec.splitlines() if "Ask the desk." in line)


def test_accepted_means_true(workspace, tmp_path):
    (tmp_path / "README.md").write_text("## Tools\n\n- `list_loans`\n- `delete_loan`\n- `get_book`\n- `get_card`\n")
    workspace.pull(docs=["README.md"])
    workspace.decide(first(workspace, "default-differs").id, severity="P0")
    workspace.decide([f.id for f in workspace.audit.open], status="accepted")
    spec = auditkit.report(workspace)
    assert "1 blocker was accepted" in spec and "No drift" not in spec and "The auditor accepted" in spec
    assert "(0 now)" in spec.split("## Done Definition")[1].split("## ")[0]


def test_the_auditors_passage_keeps_lists_and_emphasis_and_nothing_else():
    text = "Ship it **after** two *small* fixes:\n- `a*b*` and <b>x</b>\n- [link](http://a.example)\n\n1. 2 * 3 * 4"
    html = MarkdownIt("commonmark").render(rich(text))
    assert all(part in html for part in ("<strong>after</strong>", "<em>small</em>", "<code>a*b*</code>", "2 * 3 * 4"))
    assert html.count("<li>") == 3 and "<b>" not in html and "<a " not in html


@given(st.text(alphabet="*_`<>[]()!\\-1. \nab#&|"))
def test_an_auditors_passage_brings_no_html_link_or_heading(text):
    tokens = MarkdownIt("commonmark").parse(rich(text))
    kinds = {token.type for block in tokens for token in (block, *(block.children or ()))}
    assert not kinds & {"html_inline", "html_block", "link_open", "image", "heading_open"}


def test_a_gate_does_not_pass_on_a_list_that_was_cut_short(tmp_path, cli):
    (tmp_path / "page.json").write_text(json.dumps({"tools": [tool()], "nextCursor": "2"}))
    result = cli("check", "page.json", "--fail-on", "P0")
    assert result.code == 2 and "cut short" in result.err


STEP = st.tuples(
    st.sampled_from(["message", "fix", "why", "note", "status", "severity", "add", "overrule", "undo"]),
    st.integers(0, 999),
    st.sampled_from(["one", "one", "rule"]),
    st.integers(0, 3),
)


@pytest.mark.slow
def test_each_statement_that_stands_is_in_the_spec(tmp_path, library):
    ids = {"shelf_id": {"type": "string"}, "since_date": {"type": "string"}}
    more = [tool(f"find_{thing}", f"Find {thing} records.", ids) for thing in ("loan", "loans", "card")]
    start = auditkit.pull(tmp_path / "start", save(tmp_path / "a.json", *library, *more))
    assert any(f.hidden for f in start.audit.all)

    @settings(max_examples=60)
    @given(st.lists(STEP, max_size=10))
    def check(steps):
        shutil.rmtree(tmp_path / "audit", ignore_errors=True)
        workspace, history = Workspace(shutil.copytree(start.path, tmp_path / "audit")), [{}]
        for number, (what, pick, scope, choice) in enumerate(steps):
            findings, words, said = workspace.audit.all, f"Mark{number}x.", dict(history[-1])
            finding = findings[pick % len(findings)]
            members = [f for f in findings if f.rule == finding.rule] if scope == "rule" else [finding]
            names = [f.id for f in members]
            if what == "undo":
                if len(history) > 1:
                    workspace.undo()
                    history.pop()
                continue
            if what in ("message", "fix", "why"):
                workspace.reword(what, words, names)
                said |= {(what, f.id): words for f in members}
            elif what == "note":
                workspace.decide(names, note=words)
                said |= {(what, id_): words for id_ in names}
            elif what == "add":
                workspace.add_finding(words, tools=list(workspace.audit.offered)[:choice], severity=f"P{choice}")
                said |= {("message", f.id): words for f in workspace.audit.all if f.message == words}
            elif what == "overrule":
                workspace.overrule(finding.tool or "get_book", finding.principle or "symptom-triggers", "pass")
            else:
                statuses = ("open", "confirmed", "accepted", "false-positive")
                workspace.decide(names, **{what: statuses[choice] if what == "status" else f"P{choice}"})
            history.append(said)
        audit, spec = workspace.audit, auditkit.report(workspace.path)
        by_id = {finding.id: finding for finding in audit.all}
        sections = spec.split("\n### ")
        for (part, id_), words in history[-1].items():
            finding = by_id[id_]
            assert words in getattr(finding, part)
            having = [section for section in sections if words in section]
            named = f"`{finding.tool}`" if finding.tool else ""
            assert any(named in s or s.startswith("G") or "## Naming" in s for s in having), (part, finding)
        assert not [n for n in range(len(steps)) if f"Mark{n}x." in spec and f"Mark{n}x." not in history[-1].values()]
        assert audit.headline.startswith("Not ready") == any(f.severity == "P0" for f in audit.open)
        assert ("blocker" in audit.headline) == any(f.severity == "P0" and f.status == "accepted" for f in audit.all)

    check()


def test_a_gate_on_a_fresh_source_reads_the_folders_docs_again(workspace, tmp_path, cli):
    listed = "## Tools\n\n" + "".join(f"- `{name}`\n" for name in workspace.audit.offered)
    (tmp_path / "README.md").write_text(listed)
    workspace.pull(docs=["README.md"])
    gate = ("check", workspace.path, "library.json", "--new-only", "--fail-on", "P2")
    assert cli(*gate).code == 0
    (tmp_path / "README.md").write_text(listed + "- `get_card`\n")
    assert cli(*gate).code == 1
