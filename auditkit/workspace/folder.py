"""The audit folder on disk: audit.toml, snapshots and evidence. Nothing here starts a program."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from auditkit.collect.files import now, read_json, read_text, read_toml, relative, slug, write_json, write_text
from auditkit.collect.secrets import storable
from auditkit.model.data import AuditError, Json, as_dict, digest, require_version, sorted_json
from auditkit.model.evidence import Evidence, Probe
from auditkit.model.settings import SETTINGS_VERSION, Settings, Source
from auditkit.model.surface import Snapshot
from auditkit.reading.index import SurfaceIndex

EVIDENCE_VERSION = 1
STORED_PARTS = ("audit.toml", "snapshots", "evidence", "review")
_PROBE_KEYS = {"tool", "surface", "definition", "outcome", "data", "arguments", "at"}


class Folder:
    def __init__(self, path: Path) -> None:
        self.path, self.config = path, path / "audit.toml"

    def settings(self) -> Settings:
        if not self.config.is_file():
            if self.path.is_file():
                raise AuditError(f"{self.path} is a file, not an audit folder. Pull it into a folder, or use check.")
            raise AuditError(f"{self.path} is no audit folder: it has no audit.toml. Pull a source into it first.")
        stored = read_toml(self.config)
        try:
            settings = Settings.from_toml(stored)
        except AuditError as error:
            raise AuditError(f"{self.config}: {error}") from None
        return replace(settings, name=settings.name or self.path.name)

    def sources(self) -> list[Source]:
        """Each surface's source, with its paths taken from this folder."""

        def absolute(path: str | Path) -> str:
            return str(path if "${" in str(path) else (self.path / Path(path).expanduser()).resolve())

        return [
            replace(
                source, path=source.path and absolute(source.path), cwd=absolute(source.cwd) if source.command else ""
            )
            for source in self.settings().surfaces.values()
        ]

    def remember(self, sources: Sequence[Source], auditor: str, **settings: Json) -> None:
        """Write sources and settings into audit.toml, keeping its comments."""
        import tomlkit

        if self.config.is_file():
            self.settings()
            document = tomlkit.parse(read_text(self.config))
        else:
            document = tomlkit.parse("")
            document.update({"version": SETTINGS_VERSION, "name": self.path.name, "auditor": auditor})
            write_text(self.path / ".gitattributes", "review/*.jsonl merge=union\n")
        document.update({key: value for key, value in settings.items() if value and document.get(key) != value})
        for source in sources:
            table = {key: value for key, value in storable(source).to_table().items() if value}
            table |= {
                key: relative(Path(table[key]), self.path)
                for key in ("path", "cwd")
                if "${" not in str(table.get(key, "${"))
            }
            surfaces = document.setdefault("surfaces", tomlkit.table(is_super_table=True))
            if surfaces.get(source.name) != table:
                surfaces[source.name] = table
        write_text(self.config, tomlkit.dumps(document))

    def history(self, surface: str) -> list[Path]:
        """A surface's snapshots, oldest first."""
        return sorted((self.path / "snapshots" / slug(surface)).glob("*.json"))

    def _snapshot(self, path: Path, surface: str) -> Snapshot:
        return replace(Snapshot.from_json(as_dict(read_json(path)), path), surface=surface)

    def keep(self, snapshot: Snapshot) -> bool:
        """Store a snapshot, unless it says what the last one says."""
        history = self.history(snapshot.surface)
        if history and (last := self._snapshot(history[-1], snapshot.surface)).content() == snapshot.content():
            if snapshot.tokens_exact and not last.tokens_exact:
                write_json(history[-1], replace(snapshot, captured_at=last.captured_at).to_json())
            return False
        # The digest keeps apart what two auditors pull on the same day.
        number = 1 + max((int(path.name[:4]) for path in history if path.name[:4].isdecimal()), default=0)
        name = f"{number:04}-{now()[:10]}-{digest(snapshot.captured_at + sorted_json(snapshot.tools))[:4]}.json"
        write_json(self.path / "snapshots" / slug(snapshot.surface) / name, snapshot.to_json())
        return True

    def read(self, name: str) -> list[Json]:
        path = self.path / "evidence" / f"{name}.json"
        if not path.is_file():
            return []
        stored = as_dict(read_json(path))
        require_version(stored, EVIDENCE_VERSION, path)
        if not isinstance(stored.get("entries"), list) or not all(
            isinstance(entry, dict) for entry in stored["entries"]
        ):
            raise AuditError(f"{path} is damaged. Restore it, or delete it and gather that evidence again.")
        return list(stored["entries"])

    def write(self, name: str, entries: list[Json]) -> None:
        path = self.path / "evidence" / f"{name}.json"
        if entries:
            write_json(path, {"version": EVIDENCE_VERSION, "entries": entries})
        elif path.is_file():
            path.unlink()

    def keep_probe(self, probe: Probe) -> None:
        """One file a call, so that probes merge in git. The same call again replaces the earlier one."""
        self.write(
            f"probes/{slug(probe['tool'])}-{digest(sorted_json([probe['surface'], probe['arguments']]))[:6]}", [probe]
        )

    def evidence(self) -> Evidence:
        probes = [
            p
            for path in sorted((self.path / "evidence/probes").glob("*.json"))
            for p in self.read(f"probes/{path.stem}")
        ]
        if not all(probe.keys() >= _PROBE_KEYS for probe in probes):
            raise AuditError(f"A file in {self.path / 'evidence/probes'} is damaged. Delete it, and probe again.")
        return Evidence(self.read("docs"), probes, self.read("routing"), self.read("notebook-rules"))

    def surfaces(self, settings: Settings, evidence: Evidence) -> list[SurfaceIndex]:
        errors = {failure["surface"]: failure["error"] for failure in self.read("failures")}
        if not settings.surfaces:
            raise AuditError(f"{self.config} names no surface. Pull a source into it.")
        return [
            SurfaceIndex(self._snapshot(history[-1], name), settings, evidence, errors.get(name, ""))
            if (history := self.history(name))
            else SurfaceIndex(Snapshot(name), settings, evidence, errors.get(name, "It has not been pulled yet."))
            for name in settings.surfaces
        ]

    def baseline(self, current: list[SurfaceIndex]) -> list[SurfaceIndex]:
        """The previous snapshots, or the last ones up to the pinned date or number."""
        earlier, pin, pinned = [], current[0].settings.baseline, False
        for surface in current:
            history = self.history(surface.name)
            if pin:
                part = slice(5, 15) if "-" in pin else slice(0, 4)
                chosen = [path for path in history if path.name[part] <= pin.zfill(4)][-1:]
                pinned |= "-" in pin or any(path.name[part] == pin.zfill(4) for path in chosen)
            else:
                chosen = history[-2:][:1]
            for path in chosen:
                same = path == history[-1]
                earlier.append(
                    surface
                    if same
                    else SurfaceIndex(self._snapshot(path, surface.name), surface.settings, surface.evidence)
                )
        if pin and not (earlier and pinned):
            raise AuditError(
                f"No snapshot matches the baseline {pin!r} in {self.config}. Give a date or a snapshot's number."
            )
        return earlier if pin or any(surface not in current for surface in earlier) else []

    def stamp(self, *parts: str) -> list[tuple[str, int, int]]:
        """Changes whenever a file under these parts does."""
        paths = [path for part in parts for path in (self.path / part, *(self.path / part).rglob("*.json*"))]
        return sorted(
            (str(path), (status := path.stat()).st_mtime_ns, status.st_size) for path in paths if path.is_file()
        )
