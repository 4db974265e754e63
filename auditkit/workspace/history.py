"""The tools of an audit folder as they were at an earlier time, to follow a rename or to place an old statement."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from auditkit.reading.index import SurfaceIndex
from auditkit.review.fingerprints import Fingerprints
from auditkit.workspace.cache import check_once
from auditkit.workspace.folder import Folder
from auditkit.workspace.snapshot_order import pulled_at


class Past:
    def __init__(self, folder: Folder, surfaces: Sequence[SurfaceIndex]) -> None:
        self._folder, self._settings, self._evidence = folder, surfaces[0].settings, surfaces[0].evidence
        self._histories = {name: paths for name in self._settings.surfaces if (paths := folder.history(name))}
        self._current = {surface.name: surface for surface in surfaces}
        self._pulls: dict[tuple[Path, ...], Fingerprints] = {}

    def _surface(self, name: str, path: Path) -> SurfaceIndex:
        snapshot, current = self._folder.snapshot(path, name), self._current.get(name)
        if current and current.snapshot == snapshot:
            return current  # its tools are read already
        return SurfaceIndex(snapshot, self._settings, self._evidence)

    def __call__(self, time: str) -> Fingerprints:
        paths = {name: path for name, all_ in self._histories.items() for path in all_ if pulled_at(path) <= time}
        paths = paths or {name: history[0] for name, history in self._histories.items()}  # a clock was wrong
        key = tuple(paths.values())
        if key not in self._pulls:
            surfaces = [self._surface(name, path) for name, path in paths.items()]
            later = next((at for at in self.times if at > time), "")
            self._pulls[key] = Fingerprints(
                surfaces,
                lambda: check_once(surfaces).findings if surfaces else {},
                lambda: self(later) if later else None,
            )
        return self._pulls[key]

    @cached_property
    def times(self) -> list[str]:
        return sorted({pulled_at(path) for history in self._histories.values() for path in history})
