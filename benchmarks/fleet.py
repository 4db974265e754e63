"""A fleet of saved lists, repeated to a given size, on a Dask cluster of two worker processes.

usage: python benchmarks/fleet.py FOLDER_OF_TOOL_LISTS [SERVERS]
"""

import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from distributed import Client, LocalCluster

import auditkit


def main(folder, count="5000"):
    paths = islice(cycle(sorted(Path(folder).glob("*.json"))), int(count))
    sources = [auditkit.Source(path=path, name=f"{path.stem[:40]}-{n}") for n, path in enumerate(paths)]
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with tempfile.TemporaryDirectory() as scratch, cluster, Client(cluster) as client:
        for label in ("first run", "run again"):
            started = time.perf_counter()
            servers = auditkit.audit_fleet(scratch, sources, executor=client.get_executor()).servers
            failed = (servers["error"] != "").sum()
            print(
                f"{label}: {len(servers):,} servers, {servers['tools'].sum():,} tools, {failed} failed, "
                f"{time.perf_counter() - started:.1f} s"
            )


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 1 else sys.exit(__doc__)
