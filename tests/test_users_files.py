"""Only our own files are written, and only they are packed."""

import io
import json
import zipfile
from pathlib import Path

import pytest
from helpers import plain, save, tool

import auditkit
from auditkit import AuditError, Source
from auditkit.workspace import pulling
from auditkit.workspace.share import zipped


def put(name, text="Mine."):
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def test_a_pull_into_a_repository_adds_to_its_attributes_and_packs_only_the_audit(tmp_path):
    attributes = put(".gitattributes", "*.png binary\r\n*.sh eol=lf")
    for name in (".env", ".git/config", "review/notes.jsonl", "evidence/customers.json", "snapshots/ui/a.json"):
        put(name, '{"version": 2, "mine": true}')
    workspace = auditkit.pull(".", save(tmp_path / "shop.json", tool())).pull()
    workspace.decide("no-annotations", status="accepted")
    assert attributes.read_bytes() == b"*.png binary\r\n*.sh eol=lf\nreview/*.jsonl merge=union\n"
    (tmp_path / "evidence/linked.json").symlink_to(put("elsewhere.json", '{"version": 1, "entries": []}').resolve())
    names = {name.split("/", 1)[1] for name in zipfile.ZipFile(io.BytesIO(zipped(tmp_path))).namelist()}
    snapshot = next(tmp_path.glob("snapshots/shop/*")).relative_to(tmp_path).as_posix()
    assert names == {".gitattributes", "audit.toml", snapshot, "evidence/places.json", "review/first.jsonl"}


def test_a_file_of_the_user_with_one_of_our_names_stays(tmp_path):
    mine = put("evidence/docs.json", '{"mine": true}')
    with pytest.raises(AuditError, match="is not auditkit's"):
        auditkit.pull(".", save(tmp_path / "shop.json", tool()))
    assert json.loads(mine.read_text()) == {"mine": True}


@pytest.mark.parametrize("link", ["snapshots", "evidence", "evidence/places.json", ".gitattributes"])
def test_a_link_in_an_audit_is_not_written_through(tmp_path, link):
    (tmp_path / "home").mkdir()
    (tmp_path / "audit" / link).parent.mkdir(parents=True)
    (tmp_path / "audit" / link).symlink_to(tmp_path / ("home/profile" if "." in link else "home"))
    try:
        auditkit.pull("audit", save(tmp_path / "shop.json", tool()))
    except AuditError as error:
        assert "through a link" in str(error)
    assert not any((tmp_path / "home").iterdir())


@pytest.fixture
def audited(tmp_path):
    put("README.md", "# Shop\n"), put("docs/tools.md"), put("src/texts.json", '{"a": 1}'), put("start.cfg")
    live = plain().argv
    put("mcp.json", json.dumps({"mcpServers": {"live": {"command": live[0], "args": [*live[1:], "start.cfg"]}}}))
    (tmp_path / "linked.md").symlink_to("README.md")
    sources = save(tmp_path / "shop.json", tool()), "mcp.json"
    return auditkit.pull("audit", *sources, servers=["live"], docs=["README.md", "docs"], code="src")


@pytest.mark.slow
def test_no_output_replaces_an_input(audited, cli):
    inputs = "README.md linked.md docs/tools.md src/texts.json start.cfg mcp.json shop.json audit/audit.toml"
    for name in inputs.split():
        before = Path(name).read_bytes()
        for command in ("report", "check", "manifest", "brief"):
            assert "left as it is" in cli(command, "audit", "-o", name).err, (command, name)
        for export, subject in ((auditkit.report, audited), (auditkit.manifest, auditkit.check("audit"))):
            with pytest.raises(AuditError, match="left as it is"):
                export(subject, to=name)
        assert Path(name).read_bytes() == before
    with pytest.raises(AuditError, match="is an input"):
        auditkit.report(auditkit.check("shop.json", docs=["*.md"]), to="README.md")
    for name in ("src/spec.md", "docs/spec.md", "audit/spec.md", "spec.md") * 2:
        assert cli("report", "audit", "-o", name).code == 0


@pytest.mark.parametrize("answer", [None, "a", "v"])
def test_a_second_source_with_the_same_default_name_is_asked_about(tmp_path, monkeypatch, answer):
    (tmp_path / "v2").mkdir()
    workspace = auditkit.pull("audit", save(tmp_path / "shop.json", tool()))
    second = Source(path=save(tmp_path / "v2/shop.json", tool("get_shelf")))
    if answer:
        monkeypatch.setattr(pulling, "ask", lambda question: answer)
        workspace.pull(second)
    else:
        with pytest.raises(AuditError, match="already has a surface shop"):
            workspace.pull(second)
    offered = {surface.name: list(surface.by_name) for surface in workspace.audit.surfaces}
    expected = {"shop": ["get_shelf" if answer == "v" else "get_book"]} | (
        {"shop-2": ["get_shelf"]} if answer == "a" else {}
    )
    assert offered == expected


@pytest.mark.slow
def test_commands_that_differ_only_in_a_doubtful_value_are_two_sources():
    north, south = (Source([*plain().argv, where]) for where in ("north", "south"))
    workspace = auditkit.pull("audit", north).pull(north)
    with pytest.raises(AuditError, match="already has a surface"):
        workspace.pull(south)
    with pytest.raises(AuditError, match="already has a surface"):
        workspace.pull(Source(north.command, env={"API_VERSION": "2"}))
    assert len(auditkit.check(north, south).surfaces) == 2


def test_a_diff_with_a_partial_list_compares_what_both_hold(tmp_path):
    full = save(
        tmp_path / "full.json", tool(parameters={"isbn": {"type": "string"}}, annotations={"readOnlyHint": True})
    )
    names = put("names.json", json.dumps([{"name": "get_book", "description": "Returns a book."}]))
    found = auditkit.diff(full, names)
    assert [change.pointer for change in found.changes] == ["/description"] and "`inputSchema`" in found.summary
