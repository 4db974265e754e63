"""The instructions, prompts, resources and app pages of other people's servers. Each runs with no network."""

import shutil
import subprocess

import pytest

import auditkit
from auditkit import Source
from auditkit.spec.figures import beside_tools

pytestmark = pytest.mark.third_party
NODE_SERVERS = ("everything@2026.8.31", "basic-vanillajs@2.0.3", "map@2.0.3")
FETCH = "mcp-server-fetch@2026.10.24"
PLACES = ("/instructions", "/prompts", "/resource", "/pages", "/_meta")


@pytest.fixture(scope="module")
def offline():
    """The start of a command that has no network."""
    for command in (["unshare", "-n"], ["unshare", "-rn"]) if shutil.which("unshare") else ():
        if subprocess.run([*command, "true"], capture_output=True).returncode == 0:
            return command
    pytest.skip("`unshare -n` is needed to keep these servers off the network")


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("npm")
    packages = [f"@modelcontextprotocol/server-{name}" for name in NODE_SERVERS]
    subprocess.run(["npm", "install", "--no-audit", "--ignore-scripts", "--prefix", folder, *packages], check=True)
    return folder / "node_modules/.bin"


def audited(*command):
    """The line on the parts, and the findings on them."""
    audit = auditkit.check(Source(list(map(str, command)), name="real", env={"DO_NOT_TRACK": "1"}))
    assert not audit.checked.skipped
    found = [(f.severity, f.rule, f.subject) for f in audit.all if f.pointer.startswith(PLACES)]
    return beside_tools(audit.surfaces[0]), sorted(found)


def test_everything(offline, programs):
    line, found = audited(*offline, programs / "mcp-server-everything")
    assert "instructions" in line and line.endswith("4 prompts, 7 resources and 2 resource templates.")
    assert found == [("P3", "server-names-missing-tool", "get-roots-list"), ("P3", "unclear-prompt", "arguments")]


def test_a_bundled_page_that_loads_nothing(offline, programs):
    line, found = audited(*offline, programs / "mcp-server-basic-vanillajs", "--stdio")
    assert (line, found) == ("`real` has 1 resource and 1 app page (217 kB).", [])


def test_a_page_with_a_policy(offline, programs):
    line, found = audited(*offline, programs / "mcp-map-server", "--stdio")
    assert "1 app page" in line
    assert found == [("P3", "page-asks-too-much", "ui://cesium-map/mcp-app.html wildcard")]


def test_fetch(offline):
    subprocess.run(["uvx", "--from", FETCH, "python", "-c", ""], check=True)  # only installs it
    assert audited(*offline, "uvx", "--offline", FETCH) == ("`real` has 1 prompt.", [])
