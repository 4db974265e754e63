import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
from helpers import ROOT, SERVERS, save, tool
from hypothesis import HealthCheck, settings

import auditkit
from auditkit.cli import main

settings.register_profile(
    "quick", derandomize=True, max_examples=150, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(autouse=True, scope="session")
def no_real_state(tmp_path_factory):
    """For what a fixture of a wider scope starts."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AUDITKIT_STATE", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AUDITKIT_AUDITOR", "first")
    monkeypatch.setenv("AUDITKIT_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("AUDITKIT_STATE", str(tmp_path_factory.mktemp("state")))


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        code = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return run


@pytest.fixture
def library():
    limit = {"type": "integer", "default": 20, "maximum": 100, "description": "Defaults to 50."}
    return [
        tool("list_loans", "List loans.", {"limit": limit}, annotations={"readOnlyHint": True}),
        tool("delete_loan", "Delete a loan.", {"loan_id": {"type": "string"}}, ["loan_id"]),
        *(tool(f"get_{thing}", f"Get a {thing}.") for thing in ("book", "shelf", "member", "fine")),
    ]


@pytest.fixture
def workspace(tmp_path, library):
    return auditkit.pull(tmp_path / "audit", save(tmp_path / "library.json", *library))


@pytest.fixture
def project(tmp_path):
    """A copy of the notebooks and the demo audit."""
    for part in ("notebooks", "data/demo"):
        shutil.copytree(ROOT / part, tmp_path / part)
    return tmp_path


@pytest.fixture
def web():
    """Starts HTTP servers, and gives each one's address."""
    started = []

    def start():
        started.append(subprocess.Popen([sys.executable, SERVERS / "web.py"], stdout=subprocess.PIPE, text=True))
        return f"http://127.0.0.1:{started[-1].stdout.readline().strip()}"

    yield start
    for process in started:
        process.kill()
        process.communicate()
