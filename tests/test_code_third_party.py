"""Pull, correct, patch, apply and pull again, on copies of real servers. Each runs with its telemetry off."""

import copy
import os
import subprocess
import sys

import pytest

import auditkit
from auditkit import Source
from auditkit.code.patch.patcher import make_patch
from auditkit.code.project import Project
from auditkit.code.search import find_places, holders
from auditkit.model.data import lookup
from auditkit.model.edit import differences

pytestmark = pytest.mark.third_party
QUIET = {"DO_NOT_TRACK": "1", "npm_config_update_notifier": "false", "ENABLE_TELEMETRY": "false"}
ADDED = 'Say "it\'s" or \'\'\'""", `${x}`, {y} or C:\\new\\ – 书.\nA second line ends in \\'
# The first two need version 1 of the SDK.
PYTHON = [
    ["office-word-mcp-server==1.1.11", "mcp-server-sqlite==2025.4.25", "mcp==1.30.0", "fastmcp==3.4.18"],
    ["mcp-server-git==2026.10.19", "mcp-server-time==2026.10.19", "excel-mcp-server==2.2.2"],
]
NPM = {
    "kubernetes": ("mcp-server-kubernetes", "4.1.7", "dist/index.js"),
    "github": ("@modelcontextprotocol/server-github", "2025.4.8", "dist/index.js"),
    "tavily": ("tavily-mcp", "0.2.22", "build/index.js"),
    "memory": ("@modelcontextprotocol/server-memory", "2026.8.31", "dist/index.js"),
    "filesystem": ("@modelcontextprotocol/server-filesystem", "2026.8.31", "dist/index.js"),
}


def corrected(tool):
    """A new annotation and description; for each parameter words of this tool's own and, for a number, a bound."""
    tool = copy.deepcopy(tool)
    hints = tool.setdefault("annotations", {})
    hints["idempotentHint"] = not hints.get("idempotentHint")
    tool["description"] = f"Now {tool['description'].strip().partition(' ')[2]} {ADDED}"
    for pointer, schema in holders(tool["inputSchema"]):
        if pointer.rpartition("/")[0].endswith("/properties"):
            schema["description"] = f"{schema.get('description', '')} For {tool['name']}. {ADDED}".strip()
            for branch in schema.get("anyOf", [schema]):
                if branch.get("type") in ("integer", "number"):
                    branch["maximum"] = min(branch.get("maximum", 10**6), 10**7) + 1
    return tool


def check_round_trip(folder, command, least, **env):
    """Each placed edit arrives exactly, and nothing else changes."""

    def pulled():
        source = Source(command, name="copy", env=QUIET | env, timeout=240)
        return auditkit.pull("data/copy", source).audit.surfaces[0].snapshot.tools

    before = pulled()
    assert list(find_places(Project(folder), before)) == [tool["name"] for tool in before]
    after = list(map(corrected, before))
    patch = make_patch(folder, before, after)
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch.diff.encode(), cwd=folder, check=True)
    now = pulled()
    assert [step for pair in zip(patch.tools, now, strict=True) for step in differences(*pair)] == []
    wanted = {tool["name"]: tool for tool in after}
    sent = {tool["name"]: tool for tool in now}
    assert all(lookup(sent[name], at) == lookup(wanted[name], at) for name, at in patch.placed)
    edits = len(patch.placed) + len(patch.unplaced)
    print(f"\n{folder.name}: {len(patch.placed)} of {edits} edits arrive")
    assert len(patch.placed) >= least * edits > 0


@pytest.fixture(scope="module")
def environments(tmp_path_factory):
    folders = [tmp_path_factory.mktemp("venv") for _ in PYTHON]
    for folder, packages in zip(folders, PYTHON, strict=True):
        subprocess.run(["uv", "venv", "-q", "--python", sys.executable, folder], check=True)
        subprocess.run(["uv", "pip", "install", "-q", "--link-mode", "copy", "--python", folder, *packages], check=True)
    return folders


@pytest.mark.parametrize(
    ("environment", "command", "module", "least"),
    [
        (0, "word_mcp_server", "word_document_server", 1),
        (0, "mcp-server-sqlite --db-path a.db", "mcp_server_sqlite", 1),
        (1, "mcp-server-git", "mcp_server_git", 1),
        (1, "mcp-server-time", "mcp_server_time", 1),
        (1, "excel-mcp-server stdio --allow-dir .", "excel_mcp", 0.85),
    ],
    ids=["word", "sqlite", "git", "time", "excel"],
)
def test_python_servers(project, environments, environment, command, module, least):
    (folder,) = environments[environment].glob(f"lib/*/site-packages/{module}")
    program, *arguments = command.split()
    program = str(environments[environment] / "bin" / program)
    check_round_trip(folder, [program, *arguments], least, FASTMCP_CHECK_FOR_UPDATES="off")


@pytest.fixture(scope="module")
def node_modules(tmp_path_factory):
    folder = tmp_path_factory.mktemp("npm")
    install = ["npm", "install", "--silent", "--ignore-scripts", "--no-audit", "--prefer-offline", "--prefix", folder]
    subprocess.run([*install, *(f"{name}@{pin}" for name, pin, _ in NPM.values())], env=os.environ | QUIET, check=True)
    return folder / "node_modules"


@pytest.mark.parametrize(
    ("name", "least"), [("kubernetes", 1), ("github", 0.9), ("tavily", 1), ("memory", 0.75), ("filesystem", 1)]
)
def test_javascript_servers(project, node_modules, name, least):
    package, _, program = NPM[name]
    command = ["node", str(node_modules / package / program), str(project)]
    check_round_trip(node_modules / package, command, least, HOME=str(project), MEMORY_FILE_PATH=str(project / "m"))
