"""From a wheel and from a git address, outside the checkout."""

import os
import subprocess
import sys

import pytest
from helpers import ROOT

pytestmark = [pytest.mark.install, pytest.mark.timeout(900)]


def run(*command, **options):
    return subprocess.run(
        [str(part) for part in command], check=True, stdout=subprocess.PIPE, text=True, **options
    ).stdout


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_main_job_runs(tmp_path, origin):
    package = f"git+{ROOT.as_uri()}"
    if origin == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", ROOT)
        package = next((tmp_path / "dist").glob("*.whl"))
    scripts = tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin")
    run(sys.executable, "-m", "uv", "venv", "-q", "-p", sys.executable, tmp_path / "env")
    run(
        sys.executable,
        "-m",
        "uv",
        "pip",
        "install",
        "-q",
        "--compile-bytecode",
        "-p",
        scripts / "python",
        "-c",
        ROOT / "requirements/run.txt",
        package,
    )
    there = {"cwd": tmp_path / "work", "env": os.environ | {"PATH": f"{scripts}{os.pathsep}{os.environ['PATH']}"}}
    run(scripts / "auditkit", "lab", tmp_path / "work", "--no-start")
    assert str(tmp_path) in run(scripts / "python", "-c", "import auditkit; print(auditkit.__file__)", **there)
    run(
        scripts / "jupyter",
        "nbconvert",
        "--execute",
        "--to",
        "notebook",
        "--inplace",
        "notebooks/01_audit.ipynb",
        **there,
    )
    assert "`delete_recipe`" in (tmp_path / "work/exports/demo/audit-spec.md").read_text(encoding="utf-8")
