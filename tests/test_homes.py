"""Which audit a source joins, and taking it out again."""

import pytest
from helpers import all_text, plain, save, tool

import auditkit
from auditkit import AuditError, Source


@pytest.mark.slow
def test_without_a_folder_each_source_finds_its_own(project):
    demo = auditkit.pull(Source("${python} -m auditkit.demo"))
    assert demo.path == project / "data/demo" and list(demo.audit.settings.surfaces) == ["local", "hosted"]
    before = all_text(demo.path)
    one, other = (Source(plain(tools=[tool(name)]).command) for name in ("get_book", "send_parcel"))
    assert [auditkit.pull(source).path.name for source in (one, other, one)] == ["plain", "plain-2", "plain"]
    assert all_text(demo.path) == before


def test_another_product_is_warned_of_and_can_be_removed(workspace, cli, tmp_path):
    alone = auditkit.report(workspace)
    assert "looks like another product" in cli("pull", workspace.path, save(tmp_path / "post.json", tool("send"))).err
    assert "Did you mean 'post'?" in cli("remove", workspace.path, "pots").err
    assert cli("remove", workspace.path, "post").code == 0 and auditkit.report(workspace) == alone
    with pytest.raises(AuditError, match="the only surface"):
        workspace.remove_surface("library")


def test_one_starter_file_serves_surfaces_that_differ_or_have_failed(workspace, library, cli, tmp_path):
    workspace.pull(hosted := save(tmp_path / "hosted.json", *library, tool("get_map")))
    hosted.unlink()
    starter = auditkit.starter_prompts(workspace.pull())
    (tmp_path / "prompts.csv").write_text(starter.replace("\n,", "\nwhere is it,"))
    done = cli("route", workspace.path, "--surface", "library", "--prompts", "prompts.csv", "--ranker", "bm25")
    assert done.code == 0 and "Left out 1 prompt, as library does not offer get_map." in done.err
    assert len(workspace.route("prompts.csv", surface="hosted", ranker="bm25")["results"]) == 7


def test_a_starter_file_leaves_out_a_tool_whose_name_is_no_text(cli, tmp_path):
    done = cli("route", save(tmp_path / "odd.json", tool(["a"]), tool({"b": 1}), tool(None), tool()))
    assert done.out.splitlines() == ["prompt,tool", ",get_book"]


def test_an_output_that_links_to_an_input_is_refused(workspace, cli, tmp_path):
    (tmp_path / "spec.md").symlink_to(workspace.path / "audit.toml")
    assert "is an input" in cli("report", workspace.path, "-o", "spec.md").err and workspace.audit.offered
