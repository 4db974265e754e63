"""The tools of an audit folder as they were at an earlier time, to follow a rename or to place an old statement."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from auditkit.reading.index import SurfaceIndex
from auditkit.review.fingerprints import Fingerprints
from auditkit.review.history import Pulls
from auditkit.workspace.cache import check_once
from auditkit.workspace.folder import Folder
from auditkit.workspace.snapshot_order import pulled_at


def stored_pulls(folder: Folder, current: Sequence[SurfaceIndex]) -> Pulls:
    """No snapshot is read until it is asked for."""
    settings, evidence = current[0].settings, current[0].evidence

    @cache
    def stored() -> list[tuple[str, str, Path]]:
        return [(pulled_at(path), name, path) for name in settings.surfaces for path in folder.history(name)]

    @cache
    def surface(name: str, path: Path) -> SurfaceIndex:
        snapshot = folder.snapshot(path, name)
        read_already = (surface for surface in current if surface.snapshot == snapshot)
        return next(read_already, None) or SurfaceIndex(snapshot, settings, evidence)

    @cache
    def pull(time: str) -> Fingerprints:
        paths = {name: path for at, name, path in stored() if at <= time}
        surfaces = [surface(name, path) for name, path in paths.items()]
        return Fingerprints(surfaces, lambda: check_once(surfaces).findings)

    def since(time: str) -> Iterator[Fingerprints]:
        times = sorted({at for at, _, _ in stored()})
        start = max((at for at in times if at <= time), default="")  # if there is none, a clock was wrong
        return (pull(at) for at in times if at >= start)

    return since
