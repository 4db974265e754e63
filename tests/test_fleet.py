import json
import signal
import subprocess
import sys
import time

import psutil
import pytest
from helpers import plain, save, tool

import auditkit
from auditkit import Source


@pytest.fixture
def sources(tmp_path):
    blocked = save(tmp_path / "blocked.json", tool(), tool("a.b"))
    return [
        plain("live", pids=tmp_path / "started"),
        save(tmp_path / "fine.json", tool()),
        blocked,
        Source("no-such-program"),
    ]


def test_a_fleet_is_ranked_and_one_failure_stops_nothing(sources):
    fleet = auditkit.audit_fleet("fleet", sources)
    assert (
        list(fleet.servers.index) == ["no-such-program", "live", "blocked", "fine"]
        and "not on PATH" in fleet.servers["error"].iloc[0]
    )
    assert fleet.collisions.values.tolist() == [["get_book", ["blocked", "fine"]]]
    assert (
        "(blocked/audit-spec.md)" in fleet.index.read_text(encoding="utf-8")
        and len(list(fleet.index.parent.glob("*/audit-spec.md"))) == 3
    )


def test_a_run_goes_on_where_it_stopped(sources, tmp_path):
    auditkit.audit_fleet("fleet", sources[:1])
    (tmp_path / "started").unlink()
    assert len(auditkit.audit_fleet("fleet", sources).servers) == 4 and not (tmp_path / "started").exists()
    auditkit.audit_fleet("fleet", sources, refresh=True)
    assert (tmp_path / "started").exists()


@pytest.mark.slow
def test_on_a_dask_cluster(sources):
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, processes=True, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        carried = auditkit.audit_fleet("carried", sources, executor=client.get_executor())
    assert carried.servers.equals(auditkit.audit_fleet("local", sources).servers)


def test_a_server_that_failed_on_refresh_is_tried_again(tmp_path):
    source = save(tmp_path / "fine.json", tool())
    auditkit.audit_fleet("fleet", [source])
    source.unlink()
    for refresh in (True, False):
        assert "Cannot read" in auditkit.audit_fleet("fleet", [source], refresh=refresh).servers["error"]["fine"]


@pytest.mark.parametrize("dated", [True, False])
def test_a_skipped_server_has_its_date_and_its_links(tmp_path, monkeypatch, dated):
    source, summary = save(tmp_path / "fine.json", tool()), tmp_path / "fleet/fine/summary.json"
    with monkeypatch.context() as earlier:
        for module in ("workspace.fleet", "collect.fetching"):
            earlier.setattr(f"auditkit.{module}.now", lambda: "2020-02-03T00:00:00Z")
        auditkit.audit_fleet("fleet", [source])
    if not dated:
        summary.write_text(summary.read_text().replace('"pulled": "2020-02-03",', ""))
    fleet = auditkit.audit_fleet("fleet", [source])
    (tmp_path / "notebooks").mkdir()
    monkeypatch.chdir("notebooks")
    for part in ("| 2020-02-03 |", "(../fleet/fine/audit-spec.md)", "(../fleet/index.md)", "not pulled again: 1."):
        assert part in fleet._repr_markdown_()


@pytest.mark.parametrize("typo", ["fnie.json", "my lists/fine.json", "my list.json", "~nobody-at-all/fine.json"])
@pytest.mark.parametrize("servers", [[], ["live"]])
def test_a_mistyped_path_fails_alone(tmp_path, typo, servers):
    program, *arguments = plain().argv
    (config := tmp_path / "mcp.json").write_text(
        json.dumps({"servers": {"live": {"command": program, "args": arguments}}})
    )
    good = config if servers else save(tmp_path / "good.json", tool())
    errors = auditkit.audit_fleet("fleet", [typo, good], servers=servers).servers["error"]
    assert [bool(error) for error in errors] == [True, False]


def test_a_second_run_takes_in_what_was_decided_since(tmp_path):
    source = Source(
        path=save(tmp_path / "list.json", tool("delete_all", annotations={"readOnlyHint": True})), name="GitHub"
    )
    assert auditkit.audit_fleet("fleet", [source]).servers["P0"]["GitHub"] > 0
    (spec,) = tmp_path.glob("fleet/*/audit-spec.md")
    workspace = auditkit.Workspace(spec.parent)
    workspace.decide([finding.id for finding in workspace.audit.open if finding.severity == "P0"], status="accepted")
    source.path.unlink()  # it is not pulled again
    assert auditkit.audit_fleet("fleet", [source]).servers["P0"]["GitHub"] == 0
    assert spec.read_text() == auditkit.report(workspace) and spec.read_text().splitlines()[0].endswith(": GitHub")


def test_a_failed_server_has_no_figures_and_keeps_its_link(tmp_path):
    source = save(tmp_path / "fine.json", tool())
    auditkit.audit_fleet("fleet", [source])
    source.unlink()
    fleet = auditkit.audit_fleet("fleet", [source, Source("/opt/none/bin/server")], refresh=True)
    index = fleet.index.read_text(encoding="utf-8")
    assert fleet.servers["P0"].isna().all() and "[fine](fine/audit-spec.md) |  | – | – |" in index
    assert "of an earlier pull" in index and str(tmp_path) not in index and "/opt/" not in index


@pytest.mark.slow
def test_an_interrupt_ends_a_server_that_hangs(tmp_path, monkeypatch):
    def interrupt_once_started(state):
        if (tmp_path / "pids").exists():
            assert "waiting for slow" in state
            raise KeyboardInterrupt

    monkeypatch.setattr("auditkit.workspace.fleet.progress_line", lambda label: interrupt_once_started)
    with pytest.raises(KeyboardInterrupt):
        auditkit.audit_fleet("fleet", [plain("slow", timeout=500, hangs_on="initialize", pids=tmp_path / "pids")])
    assert not psutil.pid_exists(json.loads((tmp_path / "pids").read_text())[0])


KERNEL = """import auditkit, json, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
sources = [auditkit.Source(argv, name=f"s{n}") for n, argv in enumerate(json.loads(sys.argv[1]))]
try:
    auditkit.audit_fleet("fleet", sources)
except KeyboardInterrupt as interrupt:
    print("twice" if isinstance(interrupt.__context__, KeyboardInterrupt) else "once", flush=True)
sys.stdin.read()
"""


@pytest.mark.slow
def test_after_a_second_interrupt_the_servers_still_end(tmp_path):
    """The process lives on, as a kernel does. Eight servers hang and ignore SIGTERM, and a ninth waits its turn."""

    def running():
        pids = [pid for path in tmp_path.glob("pids-*") for pid in json.loads(path.read_text() or "[]")]
        return [p for p in psutil.process_iter(["status"]) if p.pid in pids and p.info["status"] != "zombie"]

    habits = {"hangs_on": "initialize", "ignores_sigterm": True}
    commands = [plain(pids=tmp_path / f"pids-{n}", **habits).argv for n in range(9)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", KERNEL, json.dumps(commands)], **pipes) as kernel:
        while len(running()) < 8 * 3:
            time.sleep(0.2)
        for _ in range(2):
            kernel.send_signal(signal.SIGINT)
            time.sleep(1)
        assert kernel.stdout.readline() == "twice\n"
        assert any(not running() or time.sleep(0.2) for _ in range(150)) and kernel.poll() is None
    assert kernel.returncode == 0 and not (tmp_path / "pids-8").exists() and not (tmp_path / "fleet").exists()
