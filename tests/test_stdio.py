"""Real server processes on stdio, well behaved and not."""

import contextvars
import json
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest
from helpers import all_text, plain, tool
from hypothesis import assume, given
from hypothesis import strategies as st

import auditkit
from auditkit import AuditError, Source
from auditkit.collect.process import executable
from auditkit.collect.progress import CANCEL
from auditkit.collect.wire import split_messages
from auditkit.model.settings import REVISIONS, split_command


def pulled(**habits):
    return auditkit.check(plain(**habits))


def messages(audit):
    return " ".join(finding.message for finding in audit.all)


def all_gone(path):
    def alive(pid):
        return psutil.pid_exists(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE

    return not any(map(alive, json.loads(path.read_text())))


@pytest.mark.parametrize("revision", REVISIONS)
def test_each_revision_and_every_page(revision):
    snapshot = pulled(revision=revision, paging="one-by-one").surfaces[0].snapshot
    assert [t["name"] for t in snapshot.tools] == ["get_a", "get_b", "get_c"]
    assert (snapshot.protocol, snapshot.server_info, snapshot.instructions) == (
        revision,
        {"name": "plain", "version": "7"},
        "Be kind.",
    )
    assert snapshot.capabilities == {"tools": {}}


def test_a_malformed_tool_is_kept_as_sent():
    tools = [tool(annotations={"readOnlyHint": "yes"}, extra=1), {"name": "bare"}, 7]
    audit = pulled(tools=tools, info={})
    assert audit.surfaces[0].snapshot.tools == tools
    assert sum(finding.rule == "malformed-tool" for finding in audit.all) == 3


@pytest.mark.parametrize(
    "banner", ["\n> server@1.0.0 start\n\n[dotenv] injecting env\n", '{"level": "info"}\n', "Starting..."]
)
def test_noise_on_stdout_is_a_finding(banner):
    audit = pulled(banner=banner)
    assert len(audit.offered) == 3 and "not JSON-RPC" in messages(audit)


def test_a_missing_variable_shows_the_exit_code_and_stderr(monkeypatch):
    monkeypatch.setenv("LIBRARY_HOME", "set here, and not passed on")
    with pytest.raises(AuditError, match=r"exited with code 1.*LIBRARY_HOME is not set.*`env=`"):
        pulled(needs="LIBRARY_HOME")
    assert pulled(needs="LIBRARY_HOME", env={"LIBRARY_HOME": "${LIBRARY_HOME}"}).offered


def test_a_program_that_is_not_there():
    with pytest.raises(AuditError, match="'no-such-program' is not on PATH"):
        auditkit.check(Source("no-such-program --flag"))


def test_windows_commands(tmp_path, monkeypatch):
    assert split_command(r'"C:\Program Files\node.exe" C:\srv\a.js', windows=True) == [
        r"C:\Program Files\node.exe",
        r"C:\srv\a.js",
    ]
    (tmp_path / "npx.cmd").touch(0o755)
    monkeypatch.setenv("PATHEXT", ".cmd")
    monkeypatch.setattr(sys, "platform", "win32")
    if sys.version_info >= (3, 12):
        monkeypatch.setattr("shutil._win_path_needs_curdir", lambda *_: False)
    assert executable(Source("npx -y server"), {"PATH": str(tmp_path)}) == str(tmp_path / "npx.cmd")


@pytest.mark.slow
def test_a_slow_start_shows_progress(monkeypatch):
    said = []
    monkeypatch.setattr("auditkit.collect.fetching.progress_line", lambda label: said.append)
    assert pulled(starts_in=2.5).offered
    assert any(line.startswith("waiting") for line in said) and said[-1] == "3 tools."


def test_a_repeated_cursor_is_a_finding():
    audit = pulled(paging="same-cursor")
    assert len(audit.surfaces[0].tools) == 3 and "repeated a cursor" in messages(audit)


def test_an_empty_cursor_is_followed():
    audit = pulled(paging="empty-cursor")
    assert len(audit.offered) == 3 and not audit.surfaces[0].snapshot.cut_short


@pytest.mark.parametrize("paging", ["always-empty-cursor", "ends-with-empty-cursor", "refuses-empty-cursor"])
def test_an_empty_cursor_that_means_the_end(paging):
    snapshot = pulled(paging=paging).surfaces[0].snapshot
    assert ([t["name"] for t in snapshot.tools], snapshot.cut_short) == (["get_a", "get_b", "get_c"], "")


@pytest.mark.parametrize("frame", ["{ %s }", " \t{%s}\r", "[{%s}]", '[ {"jsonrpc": "2.0", "method": "note"}, { %s } ]'])
def test_white_space_and_batches_are_no_noise(frame):
    snapshot = pulled(frame=frame, revision="2025-03-26").surfaces[0].snapshot
    assert (len(snapshot.tools), snapshot.noise) == (3, [])


@given(st.text(), st.text(), st.sampled_from([None, 0, 2]), st.booleans())
def test_a_reply_is_found_after_any_banner(banner, said, indent, batch):
    assume("{" not in banner and not banner.rstrip().endswith("["))
    reply = {"id": 1, "result": {"said": said}, "jsonrpc": "2.0"}
    assert split_messages(banner + json.dumps([reply] if batch else reply, indent=indent)) == (banner, [reply])


@pytest.mark.slow
@pytest.mark.parametrize("habits", [{}, {"pause": 0.2, "timeout": 4}])
def test_endless_pages_are_cut_short_and_marked(habits):
    audit = pulled(paging="endless", **habits)
    assert "still paging" in audit.surfaces[0].snapshot.cut_short
    assert "cut short" in audit._repr_markdown_() and "(cut short)" in auditkit.show(audit, "surfaces")


def test_a_crash_on_discover_gets_a_second_start():
    assert pulled(dies_on="server/discover").offered


def test_a_megabyte_on_stderr_blocks_nothing():
    assert pulled(mutters=3_000_000).offered


@pytest.mark.slow
@pytest.mark.parametrize(
    ("habits", "cause"),
    [
        ({"dies_on": "tools/list"}, "exited with code 1.*panic in tools/list"),
        ({"hangs_on": "tools/list", "timeout": 3}, "No answer within 3 s"),
        ({"floods": "stdout", "timeout": 3}, "stdout held only text"),
        ({"floods": "stdout", "end": ""}, "a line of over 50 MB"),
        ({"floods": "stderr", "timeout": 3}, "No answer within 3 s.*stderr"),
    ],
)
def test_a_failure_is_named_and_leaves_no_process(tmp_path, habits, cause):
    with pytest.raises(AuditError, match=cause) as raised:
        pulled(pids=tmp_path / "pids", **habits)
    assert len(str(raised.value)) < 1300 and all_gone(tmp_path / "pids")


def test_children_are_ended_after_a_clean_exit(tmp_path):
    assert pulled(pids=tmp_path / "pids").offered and all_gone(tmp_path / "pids")


@pytest.mark.slow
@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_leaves_no_process(tmp_path, sent):
    import shlex

    pids = tmp_path / "pids"
    command = shlex.join(plain(pids=pids, hangs_on="tools/list").argv)
    restore = (
        "import signal, sys; from auditkit.cli import main; signal.signal(2, signal.default_int_handler); "
        "signal.signal(1, signal.SIG_DFL); sys.exit(main())"
    )
    with subprocess.Popen(
        [sys.executable, "-c", restore, "check", "--stdio", command], stderr=subprocess.PIPE, text=True
    ) as process:
        while not (pids.exists() and pids.read_text()):
            time.sleep(0.05)
        process.send_signal(sent)
        assert (process.wait(30), process.stderr.read()) == (2, "auditkit: interrupted.\n")
    assert all_gone(pids)


@pytest.mark.slow
@pytest.mark.parametrize("sent", [signal.SIGHUP, signal.SIGKILL])
def test_no_process_outlives_a_program_that_dies_in_a_pull(tmp_path, sent):
    pids, requests = tmp_path / "pids", tmp_path / "requests"
    argv = plain(pids=pids, requests=requests, hangs_on="tools/list", ignores_sigterm=True).argv
    script = f"import auditkit, signal; signal.signal(1, signal.SIG_DFL); auditkit.check(auditkit.Source({argv!r}))"
    with subprocess.Popen([sys.executable, "-c", script]) as process:
        while not (requests.exists() and "tools/list" in requests.read_text()):
            time.sleep(0.05)
        process.send_signal(sent)
    assert any(all_gone(pids) or time.sleep(0.1) for _ in range(300))


@pytest.mark.slow
def test_a_server_gets_time_to_clean_up(tmp_path):
    with pytest.raises(AuditError, match="No answer"):
        pulled(cleans_up=tmp_path / "clean", hangs_on="tools/list", timeout=3)
    assert (tmp_path / "clean").exists()


def test_a_pull_leaves_no_process_of_ours():
    before = psutil.Process().children()
    assert pulled().offered and psutil.Process().children() == before


def test_another_thread_cancels_a_pull(tmp_path):
    pids, cancel, context = tmp_path / "pids", threading.Event(), contextvars.copy_context()

    def cancel_once_started():
        while not (pids.exists() and pids.read_text()):
            time.sleep(0.05)
        cancel.set()

    threading.Thread(target=cancel_once_started).start()
    context.run(CANCEL.set, cancel)
    with pytest.raises(AuditError, match="cancelled"):
        context.run(pulled, pids=pids, hangs_on="tools/list")
    assert all_gone(pids)


def test_capabilities_that_are_empty_or_fail():
    said = messages(pulled(capabilities={"tools": {}, "prompts": {}, "resources": {}}))
    assert "declares `prompts` and has none" in said and "declares `resources`, but listing them fails" in said


def test_one_failure_keeps_the_others_and_the_earlier_snapshot(tmp_path, cli):
    listed = tmp_path / "tools.json"
    listed.write_text(json.dumps({"tools": [tool()]}))
    workspace = auditkit.pull("audit", plain("steady"), plain("shaky", file=listed))
    listed.unlink()
    shaky = workspace.pull().audit.surfaces[1]
    assert list(shaky.by_name) == ["get_book"] and "FileNotFoundError" in shaky.error
    assert "`shaky` could not be pulled" in auditkit.report(workspace)
    assert (cli("check", "audit").code, cli("check", "audit", "--fail-on", "P0").code) == (0, 2)


def test_secrets_reach_no_file_or_message(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_SETTING", "named-9f8e7d6c")
    workspace = auditkit.pull(
        "audit",
        plain("echoes", env={"SAID": "${MY_SETTING}"}),
        plain("tells", env={"API_KEY": "clear-1a2b3c4d"}, tells="API_KEY"),
    )
    stored = all_text(workspace.path) + auditkit.report(workspace)
    assert "9f8e7d6c" not in stored and "1a2b3c4d" not in stored
    assert "bad key ${API_KEY}" in stored
    assert "bad key ${API_KEY}" in workspace.pull().audit.surfaces[1].error


def test_reading_a_folder_starts_nothing(tmp_path, cli):
    auditkit.pull("audit", plain(pids=tmp_path / "pids", log=tmp_path / "calls"))
    (tmp_path / "pids").unlink()
    assert [cli(command, "audit").code for command in ("check", "report", "manifest", "inventory", "probe")] == [0] * 5
    assert not (tmp_path / "pids").exists() and not (tmp_path / "calls").exists()
