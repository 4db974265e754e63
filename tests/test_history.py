"""Which snapshot is current, and what the baseline's docs said."""

import json
import shutil

import pytest
from helpers import ROOT, save, tool

import auditkit
from auditkit.workspace.folder import Folder

BOOKS = [tool("get_book"), tool("get_loan")]
TRUE = "# Tools\n\n- `get_book`\n- `get_loan`\n"
FALSE = TRUE + "- `get_fine`\n"


def names(folder, surface):
    return [Folder(folder).snapshot(path, surface).tools[0]["name"] for path in Folder(folder).history(surface)]


@pytest.mark.parametrize("later", ["0000", "ffff"])
def test_merged_snapshots_of_the_release_are_in_the_order_of_capture(tmp_path, later):
    audit = shutil.copytree(ROOT / "tests/released/8d633d4/audit", tmp_path / "audit")
    second = Folder(audit).history("library")[-1]
    merged = json.loads(second.read_bytes()) | {"captured_at": "2099-01-01T00:00:00Z", "tools": [tool("later")]}
    second.with_name(f"{second.name[:16]}{later}.json").write_text(json.dumps(merged | {"tokens": []}))
    assert list(auditkit.check(audit).offered) == ["later"]


def test_the_last_pull_is_current_whoever_made_more_of_them(tmp_path):
    def pull(folder, name):
        auditkit.pull(folder, save(tmp_path / "s.json", tool(name)))

    pull("ours", "first")
    shutil.copytree("ours", "theirs")
    for folder, name in (("ours", "second"), ("ours", "third"), ("theirs", "fourth")):
        pull(folder, name)
    shutil.copytree("theirs/snapshots", "ours/snapshots", dirs_exist_ok=True)
    assert names(tmp_path / "ours", "s") == ["first", "second", "third", "fourth"]
    # An old snapshot that is pulled in now is what its user wants to see.
    auditkit.pull("ours", f"s={Folder(tmp_path / 'ours').history('s')[0]}")
    assert names(tmp_path / "ours", "s")[-2:] == ["fourth", "first"]


@pytest.fixture
def pull(tmp_path):
    def run(readme, tools=BOOKS):
        (tmp_path / "README.md").write_text(readme)
        auditkit.pull("audit", save(tmp_path / "s.json", *tools), docs=["README.md"])

    return run


@pytest.fixture
def new(cli):
    """What the gate calls new in the docs."""

    def run(*more):
        done = cli("check", "audit", *more, "--new-only", "--fail-on", "P2", "--format", "json")
        found = [f["evidence"] for f in json.loads(done.out)["findings"] if f["rule"] == "docs-name-missing-tool"]
        assert done.code == bool(found) and "no earlier snapshot" not in done.err
        return found

    return run


def version(number):
    return [BOOKS[0] | {"title": f"Book {number}"}, BOOKS[1]]


@pytest.mark.parametrize("versions", [(1, 1), (1, 2), (1, 2, 2), (1, 2, 3)])
def test_a_readme_that_changed_between_pulls(pull, new, versions):
    for number in versions[:-1]:
        pull(TRUE, version(number))
    pull(FALSE, version(versions[-1]))
    assert new() == ["get_fine"]
    stamp = Folder(auditkit.Workspace("audit").path).stamp("snapshots", "evidence")
    pull(FALSE, version(versions[-1]))
    assert new() == ["get_fine"] and Folder(auditkit.Workspace("audit").path).stamp("snapshots", "evidence") == stamp
    pull(FALSE, version(9))
    assert new() == []


@pytest.mark.parametrize("source", [(), ("s.json",)])
def test_a_readme_that_is_given_to_check(tmp_path, pull, new, source):
    pull(FALSE)
    pull(TRUE)
    assert new(*source, "--docs", "README.md") == []
    (tmp_path / "README.md").write_text(FALSE)
    assert new(*source, "--docs", "README.md") == ["get_fine"]


def test_a_known_readme_keeps_its_name_when_it_is_given_to_check(tmp_path, new):
    (tmp_path / "audit").mkdir()
    (tmp_path / "audit/README.md").write_text(FALSE)
    auditkit.pull("audit", save(tmp_path / "s.json", *BOOKS), docs=["audit/README.md"])
    assert new("s.json", "--docs", "audit/README.md") == []


def test_a_pinned_baseline_keeps_the_docs_of_its_pull(tmp_path, pull, new):
    pull(TRUE)
    config = tmp_path / "audit/audit.toml"
    config.write_text("baseline = 1\n" + config.read_text())
    for readme, tools in ((FALSE, BOOKS), ("\n" + FALSE, BOOKS), (FALSE, version(2)), (FALSE, version(3))):
        pull(readme, tools)
        assert new() == ["get_fine"]
