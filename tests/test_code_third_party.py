"""Pull, rewrite, patch, apply and pull again, on copies of real servers. None of them sends telemetry."""

import os
import subprocess
import sys

import pytest

import auditkit
from auditkit import Source
from auditkit.code import find_places, make_patch
from auditkit.model.data import child

pytestmark = pytest.mark.third_party
QUIET = {"DO_NOT_TRACK": "1", "npm_config_update_notifier": "false"}
ADDED = 'Say "it\'s" or \'\'\'""", `${x}`, {y} or C:\\new\\ – 书.\nA second line ends in \\'


def texts(value, pointer=""):
    """Pointer -> description, at any depth."""
    members = enumerate(value) if isinstance(value, list) else value.items() if isinstance(value, dict) else ()
    found = {}
    for key, member in members:
        is_text = key == "description" and isinstance(member, str)
        found |= {child(pointer, key): member} if is_text else texts(member, child(pointer, key))
    return found


def rewritten(value, added, key=""):
    """Each description with other words at its start and its end."""
    if isinstance(value, dict):
        return {name: rewritten(member, added, name) for name, member in value.items()}
    if isinstance(value, list):
        return [rewritten(member, added) for member in value]
    return f"Now {value.partition(' ')[2]} {added}" if key == "description" and isinstance(value, str) else value


def check_round_trip(folder, command, **env):
    def pulled():
        source = Source(command, name="copy", env=QUIET | env, timeout=240)
        return auditkit.pull("data/copy", source).audit.surfaces[0].snapshot.tools

    def corrected(before, after):
        """What the patched server sends: the placed texts in their new words, and all else as it was."""
        patch = make_patch(folder, before, after)
        subprocess.run(["git", "apply"], input=patch.diff.encode(), cwd=folder, check=True)
        now = pulled()
        for old, new, sent in zip(before, after, now, strict=True):
            placed = {at: text for at, text in texts(new).items() if (old["name"], at) in patch.placed}
            assert texts(sent) == texts(old) | placed
        assert len(patch.placed) + len(patch.unplaced) == len(texts(before))
        print(f"{folder.name}: {len(patch.placed)} of {len(texts(before))} descriptions are sent as corrected")
        return now, patch

    before = pulled()
    assert list(find_places(folder, before)) == [tool["name"] for tool in before]
    after = [rewritten(tool, ADDED) for tool in before]
    now, patch = corrected(before, after)
    assert len(patch.placed) >= 0.9 * len(texts(before)) > 0
    assert make_patch(folder, now, after).diff == ""
    # Other words for each tool show a text that went to its twin in another tool.
    _, patch = corrected(now, [rewritten(tool, f"For {tool['name']}.") for tool in now])
    assert all("same string" in left.reason for left in patch.unplaced)


@pytest.fixture(scope="module")
def python_servers(tmp_path_factory):
    """One environment for the three, so that the SDK is installed and compiled once."""
    folder = tmp_path_factory.mktemp("venv")
    packages = ["mcp-server-git==2026.10.19", "mcp-server-time==2026.10.19", "excel-mcp-server==2.2.2"]
    subprocess.run(["uv", "venv", "-q", "--python", sys.executable, folder], check=True)
    subprocess.run(["uv", "pip", "install", "-q", "--link-mode", "copy", "--python", folder, *packages], check=True)
    return folder


@pytest.mark.parametrize(
    ("program", "module", "arguments"),
    [
        ("mcp-server-git", "mcp_server_git", []),
        ("mcp-server-time", "mcp_server_time", []),
        ("excel-mcp-server", "excel_mcp", ["stdio", "--allow-dir", "."]),
    ],
    ids=["git", "time", "excel"],
)
def test_python_servers(project, python_servers, program, module, arguments):
    (folder,) = python_servers.glob(f"lib/*/site-packages/{module}")
    check_round_trip(folder, [str(python_servers / "bin" / program), *arguments])


@pytest.fixture(scope="module")
def npm_servers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("npm")
    packages = [f"@modelcontextprotocol/server-{name}@2026.8.31" for name in ("memory", "filesystem")]
    install = ["npm", "install", "--silent", "--ignore-scripts", "--no-audit", "--prefer-offline", "--prefix", folder]
    subprocess.run([*install, *packages], env=os.environ | QUIET, check=True)
    return folder / "node_modules/@modelcontextprotocol"


@pytest.mark.parametrize("name", ["memory", "filesystem"])
def test_javascript_servers(project, npm_servers, name):
    folder = npm_servers / f"server-{name}"
    command = ["node", str(folder / "dist/index.js"), str(project)]
    check_round_trip(folder, command, MEMORY_FILE_PATH=str(project / "memory.jsonl"))
