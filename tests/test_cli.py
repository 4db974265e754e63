"""Slips that a user makes, and what they are told."""

import pytest
from helpers import first, save, tool

import auditkit
from auditkit import AuditError


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["check", "library.json", "-o", "library.json"], "is an input"),
        (["report", "audit", "-o", "audit/audit.toml"], "is an input"),
        (["check", "python -m some.server"], "--stdio"),
        (["pull", "library.json"], "Name the audit folder first"),
        (["probe", "audit", "delete_loan"], "is a saved list"),
        (["annotate", "audit", "no-triger", "--status", "accepted"], "Did you mean 'no-trigger'"),
        (["check", "audit", "--clients", "cursr"], "Did you mean 'cursor'"),
        (["report", "library.json"], "is a file, not an audit folder"),
        (["chek"], "Did you mean 'check'"),
        (["check", "audit", "--timeout", "soon"], "--timeout"),
    ],
)
def test_a_slip_is_named_and_loses_nothing(workspace, cli, arguments, told):
    done = cli(*arguments)
    assert (done.code, done.err.count("\n")) == (2, 1) and told in done.err
    assert len(workspace.pull().audit.offered) == 6


def test_a_shared_row_can_be_decided_by_its_rule(workspace, cli):
    assert "no-trigger" in cli("check", "audit").out
    assert cli("annotate", "audit", "no-trigger", "--status", "accepted").err == "Saved, on 6 findings.\n"
    assert "no-trigger" not in cli("check", "audit").out


def test_a_note_alone_decides_nothing(workspace):
    workspace.decide(first(workspace, "default-differs").id, note="Ask the owner.")
    assert not first(workspace, "default-differs").decided and "Ask the owner." in auditkit.report(workspace)


def test_a_pull_says_what_it_added_replaced_and_reopened(workspace, library, tmp_path, cli):
    workspace.decide(first(workspace, "default-differs").id, severity="P0", note="Kept in view")
    library[0]["inputSchema"]["properties"]["limit"]["default"] = 9
    said = cli("pull", "audit", f"library={save(tmp_path / 'next.json', *library)}").err
    assert "source of library was replaced" in said and "1 decision, now open again" in said
    assert "Kept in view" in cli("report", "audit").out
    assert "next is a new surface beside library" in cli("pull", "audit", "next.json").err


def test_a_baseline_that_does_not_exist(workspace, cli):
    config = workspace.path / "audit.toml"
    config.write_text("baseline = 7\n" + config.read_text())
    assert "No snapshot matches the baseline '7'" in cli("check", "audit").err


def test_default_names_do_not_depend_on_order(tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
    paths = [save(tmp_path / folder / "tools.json", tool(f"get_{folder}")) for folder in "ab"]
    one, other = ({s.name: list(s.by_name) for s in auditkit.check(given).surfaces} for given in (paths, paths[::-1]))
    assert one == other and len(one) == 2


def test_one_thing_serves_where_several_are_taken(workspace):
    @auditkit.rule("P3")
    def too_few(surface):
        return auditkit.Fault("Only a handful.")

    assert "too-few" in set(auditkit.check("library.json", rules=too_few, clients="cursor").findings["rule"])
    with pytest.raises(AuditError, match="not a dict"):
        auditkit.check({"tools": []})


def test_a_header_is_not_sent_to_two_servers(cli):
    result = cli("check", "a=http://127.0.0.1:1/mcp", "b=http://127.0.0.1:2/mcp", "--header", "Authorization: Bearer x")
    assert result.code == 2 and "2 servers" in result.err
