"""The order of a surface's snapshots, also after two auditors have merged theirs."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from itertools import groupby
from pathlib import Path

from auditkit.collect.files import read_json
from auditkit.model.data import AuditError, as_dict, as_text


def moment() -> str:
    """Now, finely enough to tell two pulls apart."""
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


@lru_cache(maxsize=4096)
def _stored_time(path: Path, _changed: int) -> str:
    with suppress(AuditError):  # the damage is named if this snapshot is ever used
        stored = as_dict(read_json(path))
        return as_text(stored.get("pulled_at")) or as_text(stored.get("captured_at")).replace("Z", ".000000Z")
    return ""


def pulled_at(path: Path) -> str:
    """When a snapshot came into its folder. One that does not say so came when it was captured."""
    return _stored_time(path, path.stat().st_mtime_ns)


def in_order(folder: Path) -> list[Path]:
    """Oldest first. The numbers say it all, unless a merge has brought one of them twice."""
    paths = sorted(folder.glob("*.json"))
    numbered = [list(same) for _, same in groupby(paths, lambda path: path.name[:4])]
    if len(numbered) == len(paths):
        return paths
    times: dict[Path, str] = {}
    earliest = ""
    for same in numbered:
        # Whatever its clock said, a snapshot came after one with the number before.
        times |= {path: max(pulled_at(path), earliest) for path in same}
        earliest = min(times[path] for path in same)
    return sorted(paths, key=lambda path: (times[path], path.name[:4], pulled_at(path)))
