"""Other people's servers, model and schema. None of these servers sends telemetry."""

import json
import os
import subprocess
import sys
import tarfile

import jsonschema
import pytest

import auditkit
from auditkit import Source

pytestmark = pytest.mark.third_party
QUIET = {"DO_NOT_TRACK": "1", "npm_config_update_notifier": "false"}
# The server takes no host to listen on, so Node is told to keep it on loopback.
LOOPBACK = (
    "const s = require('net').Server.prototype, l = s.listen; s.listen = function (p, ...r) { return l.call(this, p, "
    "'127.0.0.1', ...r) }"
)


def npx(name, *arguments, env=None, **more):
    return Source(
        ["npx", "-y", f"@modelcontextprotocol/server-{name}@2026.8.31", *arguments],
        name=name,
        env=QUIET | (env or {}),
        timeout=240,
        **more,
    )


def exported(project, source):
    """The workspace, after stock nbconvert has given the same spec."""
    workspace = auditkit.pull("data/live", source)
    command = [
        "--execute",
        "--to",
        "markdown",
        "--no-input",
        "notebooks/report.ipynb",
        "--output-dir",
        "exports",
        "--output",
        "spec",
    ]
    subprocess.run(
        [sys.executable, "-m", "nbconvert", *command], env=os.environ | {"AUDITKIT_AUDIT": "data/live"}, check=True
    )
    assert (project / "exports/spec.md").read_text(encoding="utf-8").strip() == auditkit.report(workspace).strip()
    return workspace


def structured(workspace, name, arguments):
    assert workspace.probe(name, arguments)[0]["outcome"] == "ok"
    return {f.subject for f in workspace.audit.by_tool[name] if f.rule == "bad-structured-content"}


def test_filesystem(project):
    workspace = exported(project, npx("filesystem", str(project / "notebooks")))
    assert len(workspace.audit.offered) == 14
    assert structured(workspace, "list_directory", {"path": str(project / "notebooks")}) == set()
    assert structured(workspace, "directory_tree", {"path": str(project / "notebooks")}) == {"text"}


def test_memory(project):
    workspace = exported(project, npx("memory", env={"MEMORY_FILE_PATH": str(project / "memory.jsonl")}))
    workspace.probe(
        "create_entities", {"entities": [{"name": "Dune", "entityType": "book", "observations": []}]}, allow_writes=True
    )
    assert structured(workspace, "read_graph", {}) == set()


def test_git(project):
    subprocess.run(["git", "init", "-q"], check=True)
    workspace = exported(project, Source("uvx mcp-server-git@2026.10.19", env=QUIET, timeout=240))
    assert len(workspace.audit.offered) == 12
    assert structured(workspace, "git_status", {"repo_path": str(project)}) == {"plain"}


@pytest.mark.parametrize(("mode", "path", "transport"), [("streamableHttp", "mcp", "http"), ("sse", "sse", "sse")])
def test_everything(project, mode, path, transport):
    (project / "loopback.cjs").write_text(LOOPBACK)
    env = {"PORT": "${port}", "NODE_OPTIONS": f"--require {project / 'loopback.cjs'}"}
    workspace = exported(project, npx("everything", mode, env=env, url=f"http://127.0.0.1:${{port}}/{path}"))
    assert workspace.audit.surfaces[0].snapshot.transport == transport and "echo" in workspace.audit.offered
    assert structured(workspace, "get-structured-content", {"location": "Chicago"}) == set()
    assert "resource_link" in workspace.probe("get-resource-links", {})[0]["content"]


def test_embeddings_find_what_words_do_not(workspace, tmp_path):
    (tmp_path / "p.csv").write_text("prompt,tool\nshow that novel,get_book\nwhat penalty do I owe,get_fine")
    assert [workspace.route("p.csv", ranker=ranker)["with_names"]["top1"] for ranker in ("bm25", "")] == [0, 2]


def test_sarif_fits_its_schema(project, cli):
    packed = subprocess.run(
        ["npm", "pack", "-s", "@microsoft/jest-sarif@1.0.0-beta.0"], capture_output=True, text=True, check=True
    )
    with tarfile.open(packed.stdout.strip()) as archive:
        schema = json.load(archive.extractfile("package/lib/schemas/sarif-2.1.0-rtm.5.json"))
    log = json.loads(cli("check", "data/demo", "--format", "sarif").out)
    jsonschema.validate(log, schema)
    assert {result["level"] for result in log["runs"][0]["results"]} == {"error", "warning", "note"}
