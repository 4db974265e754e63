"""Each notebook from a fresh kernel, and sharing."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from helpers import ROOT

import auditkit
from auditkit import AuditError


def nbconvert(*arguments, **env):
    subprocess.run(
        [sys.executable, "-m", "nbconvert", "--execute", *arguments],
        env=os.environ | env,
        check=True,
        capture_output=True,
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "shows"),
    [
        ("01_audit", "| Severity | Tool | Finding | Status | Note |"),
        ("02_surfaces", "breaking"),
        ("03_behaviour", "| Safe to call |"),
        ("04_fleet", "1 failed"),
    ],
)
def test_a_notebook_runs_and_its_widgets_fall_back(project, name, shows):
    nbconvert("--to", "notebook", "--inplace", f"notebooks/{name}.ipynb")
    outputs = [
        output for cell in nbformat.read(f"notebooks/{name}.ipynb", 4).cells for output in cell.get("outputs", [])
    ]
    assert shows in "\n".join(output.get("data", {}).get("text/markdown", "") for output in outputs)
    assert not any(
        output.output_type == "stream" or "application/vnd.jupyter.widget-view+json" in output.data
        for output in outputs
    )


@pytest.mark.slow
def test_the_notebooks_add_evidence_to_the_demo_and_rewrite_none_of_its_files(project):
    def files():
        return {path: path.read_bytes() for path in Path("data/demo").rglob("*") if path.is_file()}

    before = files()
    nbconvert("--to", "notebook", "--inplace", *map(str, sorted(Path("notebooks").glob("0[234]*"))))
    after = files()
    assert [path for path in before if after[path] != before[path]] == []
    assert {path.parts[3] for path in after.keys() - before.keys()} == {"probes", "routing.json"}


@pytest.mark.slow
def test_nbconvert_gives_the_same_spec(project):
    nbconvert(
        "--to",
        "markdown",
        "--no-input",
        "notebooks/report.ipynb",
        "--output-dir",
        "exports/demo",
        "--output",
        "audit-spec",
        AUDITKIT_AUDIT="data/demo",
    )
    assert (project / "exports/demo/audit-spec.md").read_text(encoding="utf-8").strip() == auditkit.report(
        "data/demo"
    ).strip()


def test_notebooks_are_stored_without_outputs():
    assert not any(
        cell.get("outputs") for path in ROOT.glob("notebooks/*.ipynb") for cell in nbformat.read(path, 4).cells
    )


def test_lab_overwrites_nothing(tmp_path, cli):
    (tmp_path / "notebooks").mkdir()
    (tmp_path / "notebooks/01_audit.ipynb").write_text("mine")
    assert cli("lab", "--no-start").code == 0
    assert (tmp_path / "notebooks/01_audit.ipynb").read_text() == "mine" and auditkit.check("data/demo").offered


@pytest.mark.slow
@pytest.mark.parametrize(
    ("remote", "where"),
    [
        ("git@github.com:team/audits.git", "gh/team/audits"),
        ("https://me:secret@github.com/team/audits", "gh/team/audits"),
        ("https://gitlab.com/team/sub/audits.git", "gl/team%2Fsub%2Faudits"),
    ],
)
def test_the_binder_link_is_for_this_remote_and_this_audit(workspace, cli, remote, where):
    subprocess.run(["git", "init", "-q", "-b", "main"], check=True)
    with pytest.raises(AuditError, match="remote"):
        auditkit.binder_link(workspace.path)
    subprocess.run(["git", "remote", "add", "origin", remote], check=True)
    assert "has no environment.yml" in cli("binder", workspace.path).err
    assert not (workspace.path / "workbench.ipynb").exists()
    shutil.copy(ROOT / "environment.yml", ".")
    done = cli("binder", workspace.path)
    assert (
        done.out == f"https://mybinder.org/v2/{where}/main?urlpath=lab/tree/audit/workbench.ipynb\n"
        and "public repository" in done.err
    )
    nbconvert("--to", "markdown", "audit/workbench.ipynb")
    assert "list_loans" in (workspace.path / "workbench.md").read_text(encoding="utf-8")
