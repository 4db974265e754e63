"""SARIF, as a code host needs it."""

import json

import pytest
from helpers import save, tool

import auditkit
from auditkit.export import sarif


def run(cli, *arguments):
    done = cli("check", *arguments, "--format", "sarif")
    return json.loads(done.out)["runs"][0], done.err


def files(log, rule=""):
    results = (result for result in log["results"] if result["ruleId"].startswith(rule))
    return {result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] for result in results}


@pytest.mark.parametrize("folder", ["data/desk", "data", "docs"])
def test_a_finding_on_a_document_points_at_it_from_the_project(tmp_path, cli, library, folder):
    (tmp_path / folder).mkdir(parents=True)
    (tmp_path / folder / "README.md").write_text("The server has 9 tools.")
    (tmp_path / "README.md").write_text("Another file.")
    path = save(tmp_path / "a.json", *library)
    auditkit.pull("data/desk", path, docs=[f"{folder}/README.md"])
    for given in (["data/desk"], [path, "--docs", tmp_path / folder / "README.md"]):
        assert files(run(cli, *given)[0], "docs-") == {f"{folder}/README.md"}


def test_no_path_is_absolute(tmp_path, tmp_path_factory, cli, library):
    (tmp_path / "lists").mkdir()
    assert files(run(cli, save(tmp_path / "lists/a.json", *library, *library))[0]) == {"lists/a.json"}
    assert files(run(cli, save(tmp_path_factory.mktemp("far") / "b.json", *library, *library))[0]) == {"b.json"}


def test_of_too_many_findings_the_worst_are_sent(tmp_path, cli, library, monkeypatch):
    monkeypatch.setattr(sarif, "MOST_RESULTS", 2)
    log, said = run(cli, save(tmp_path / "a.json", *library, tool("zz_last", inputSchema={"type": "string"})))
    assert len(log["results"]) == 2 and log["results"][0]["properties"]["severity"] == "P0"
    assert "only the worst of" in said and "only the worst of" in json.dumps(log["invocations"])
