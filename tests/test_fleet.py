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
