"""The audit folder on disk: audit.toml, snapshots and evidence. Nothing here starts a program."""

import os
import re
import tomllib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from types import UnionType

from auditkit.collect.files import now, read_json, read_text, read_toml, relative, slug, write_json, write_text
from auditkit.collect.secrets import storable
from auditkit.model.data import AuditError, Json, Object, as_dict, digest, one_of, require_version, sorted_json
from auditkit.model.evidence import ChoiceRun, Document, Evidence, Probe
from auditkit.model.handler import CodeFacts, is_whole, without_places
from auditkit.model.settings import SETTINGS_VERSION, Settings, Source
from auditkit.model.surface import Snapshot
from auditkit.reading.index import SurfaceIndex
from auditkit.workspace import trust
from auditkit.workspace.snapshot_order import in_order, moment, pulled_at

EVIDENCE_VERSION = 1
STORED_PARTS = ("audit.toml", "snapshots", "evidence", "review")
_PROBE_KEYS = {"tool", "surface", "definition", "outcome", "data", "arguments", "at"}
_KEYS = (rb'"version": *\d', rb'"(entries|auditkit-snapshot|target)"')
MERGED = "review/*.jsonl merge=union"
EntryCheck = Callable[[Object], bool]


def is_ours(path: Path) -> bool:
    """Whether a file under snapshots/, evidence/ or review/ is one of ours. A repository may have such folders too."""
    with path.open("rb") as file:
        start = file.read(65_536).replace(b"\0", b"")  # it may have been saved again as UTF-16
    return not start.strip() or all(re.search(key, start) for key in _KEYS)


def has_keys(*keys: str, **kinds: type | UnionType) -> EntryCheck:
    """The check that an entry has all these keys, with values of the given kinds."""
    return lambda entry: entry.keys() >= {*keys, *kinds} and all(isinstance(entry[key], kinds[key]) for key in kinds)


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
        return replace(settings, name=settings.name or self.path.name, inputs=[self.path])

    def sources(self) -> list[Source]:
        """Each surface's source, with its paths taken from this folder and the values that this user gave for it."""

        def absolute(path: str | Path) -> str:
            return str(path if "${" in str(path) else (self.path / Path(path).expanduser()).resolve())

        def whole(source: Source) -> Source:
            cwd = absolute(source.cwd) if source.command else ""
            return trust.with_values(self.path, replace(source, path=source.path and absolute(source.path), cwd=cwd))

        return [whole(source) for source in self.settings().surfaces.values()]

    @contextmanager
    def _edited(self) -> Iterator[Object]:
        """audit.toml, which keeps its comments. It is written only if something in it has changed."""
        import tomlkit

        before = read_text(self.config) if self.config.is_file() and self.settings() else ""
        yield (document := tomlkit.parse(before))
        if (after := tomlkit.dumps(document)) == before:
            return
        with suppress(tomllib.TOMLDecodeError):
            if tomllib.loads(after) == document.unwrap():  # tomlkit can put a table in the midst of dotted keys
                write_text(self.own(self.config), after)
                return
        raise AuditError(f"{self.config} was left as it is. Give each surface its own table there: [surfaces.NAME].")

    def remember(self, sources: Sequence[Source], auditor: str, **settings: Json) -> None:
        """Write sources and settings into audit.toml. This user has given the sources, and so trusts them."""
        with self._edited() as document:
            if not document:
                document.update({"version": SETTINGS_VERSION, "name": self.path.name, "auditor": auditor})
                self._let_git_merge()
            document.update({key: value for key, value in settings.items() if value and document.get(key) != value})
            for source in map(storable, sources):
                trust.keep_values(self.path, source)
                table = {key: value for key, value in source.to_table().items() if value}
                for key in (key for key in ("path", "cwd") if key in table and "${" not in str(table[key])):
                    table[key] = relative(Path(table[key]), self.path)
                if "surfaces" not in document:
                    document["surfaces"] = {source.name: table}
                elif stored := document["surfaces"].get(source.name):  # key by key, which keeps its comments
                    for key in stored.keys() - table.keys():
                        del stored[key]
                    stored.update({key: value for key, value in table.items() if stored.get(key) != value})
                else:
                    document["surfaces"][source.name] = table
        given = {source.name for source in sources}
        for approval in trust.open_approvals(stored for stored in self.sources() if stored.name in given):
            approval.give()

    def _let_git_merge(self) -> None:
        """The folder may be the root of a repository, which has attributes of its own."""
        path = self.path / ".gitattributes"
        held = path.read_bytes() if path.is_file() else b""
        if MERGED.encode() not in held and not path.is_symlink():
            self.path.mkdir(parents=True, exist_ok=True)
            with path.open("ab") as file:
                file.write((b"" if held[-1:] in (b"", b"\n") else b"\n") + MERGED.encode() + b"\n")

    def own(self, path: Path) -> Path:
        """A path to write to. A link in somebody else's folder could lead to any file of this user."""
        if os.path.realpath(path) != str(self.path.resolve() / path.relative_to(self.path)):
            raise AuditError(
                f"{path} is reached through a link, so it was not written. Put a copy in the link's place."
            )
        return path

    def forget(self, surface: str) -> None:
        """Take a surface out of the audit. Its snapshots and probes stay on disk."""
        known = self.settings().surfaces
        if list(known) == [one_of("surface", surface, known)]:
            raise AuditError(f"{surface} is the only surface of this audit. To end the audit, delete {self.path}.")
        with self._edited() as document:
            del document["surfaces"][surface]
        for name in ("failures", "routing", "choices", "code"):
            self.write(name, [entry for entry in self.read(name) if entry.get("surface") != surface])

    def history(self, surface: str) -> list[Path]:
        """A surface's snapshots, oldest first."""
        return in_order(self.path / "snapshots" / slug(surface))

    def latest(self) -> list[Snapshot]:
        names = self.settings().surfaces if self.config.is_file() else ()
        return [self.snapshot(path, name) for name in names for path in self.history(name)[-1:]]

    def snapshot(self, path: Path, surface: str) -> Snapshot:
        return replace(Snapshot.from_json(as_dict(read_json(path)), path), surface=surface)

    def keep(self, snapshot: Snapshot, when: str = "") -> bool:
        """Store a snapshot, unless it says what the last one says."""
        history = self.history(snapshot.surface)
        if history and (last := self.snapshot(history[-1], snapshot.surface)).content() == snapshot.content():
            if snapshot.tokens_exact and not last.tokens_exact:
                counted = replace(snapshot, captured_at=last.captured_at)
                write_json(self.own(history[-1]), counted.to_json() | {"pulled_at": pulled_at(history[-1])})
            return False
        # The digest keeps apart what two auditors pull on the same day.
        number = 1 + max((int(path.name[:4]) for path in history if path.name[:4].isdecimal()), default=0)
        name = f"{number:04}-{now()[:10]}-{digest(snapshot.captured_at + sorted_json(snapshot.tools))[:4]}.json"
        when = max([when or moment(), *map(pulled_at, history[-1:])])
        write_json(
            self.own(self.path / "snapshots" / slug(snapshot.surface) / name), snapshot.to_json() | {"pulled_at": when}
        )
        return True

    def keep_docs(self, docs: list[Document], when: str, first: bool) -> None:
        """Store the docs' claims. After the `first` pull, those that they replace are kept for the baseline."""
        if not first and self.read("docs") != docs:
            self._keep_earlier("docs", when)
        self.write("docs", docs)

    def keep_code(self, code: list[CodeFacts], when: str) -> None:
        """Store what the code shows. What that replaces is kept for the baseline, unless lines have only moved."""
        if code and (before := self.read("code")) and without_places(before) != without_places(code):
            self._keep_earlier("code", when)
        self.write("code", code)

    def _keep_earlier(self, kind: str, until: str) -> None:
        self.write(f"earlier-{kind}/{until.replace(':', '')}", [{"until": until, kind: self.read(kind)}])

    def _then(self, kind: str, today: list[Json], pin: str, chosen: list[Path], later: list[Path]) -> list[Json]:
        """What the docs or the code showed at the time of the `chosen` snapshots, which the `later` have replaced."""
        earlier = self.read_all(f"earlier-{kind}", has_keys(until=str, **{kind: list}))
        if (stored := self.read(kind)) != today:  # others were given for this one check
            earlier.append({"until": "9999", kind: stored})
        if not earlier:
            return today
        if "-" in pin:
            earlier = [entry for entry in earlier if entry["until"][:10] > pin]
        elif pin:
            earlier = [entry for entry in earlier if entry["until"] > max(map(pulled_at, chosen))]
        elif later:
            earlier = [entry for entry in earlier if entry["until"] >= max(map(pulled_at, later))]
        else:
            earlier = earlier[-1:]
        return list(earlier[0][kind]) if earlier else today

    def read(self, name: str, is_whole: EntryCheck = lambda entry: True) -> list[Json]:
        """The entries of one file under evidence/."""
        path = self.path / "evidence" / f"{name}.json"
        if not path.is_file():
            return []
        stored = as_dict(read_json(path))
        require_version(stored, EVIDENCE_VERSION, path)
        entries = stored.get("entries")
        if not isinstance(entries, list) or not all(isinstance(entry, dict) and is_whole(entry) for entry in entries):
            raise AuditError(f"{path} is damaged. Restore it, or delete it and gather that evidence again.")
        return entries

    def read_all(self, kind: str, is_whole: EntryCheck = lambda entry: True) -> list[Json]:
        """The entries of each file in one folder under evidence/."""
        files = sorted((self.path / "evidence" / kind).glob("*.json"))
        return [entry for path in files for entry in self.read(f"{kind}/{path.stem}", is_whole)]

    def write(self, name: str, entries: list[Json]) -> None:
        path = self.path / "evidence" / f"{name}.json"
        if path.is_file() and not is_ours(path):
            raise AuditError(f"{path} is not auditkit's, and was left as it is. Move it, or use another folder.")
        if entries:
            write_json(self.own(path), {"version": EVIDENCE_VERSION, "entries": entries})
        elif path.is_file():
            self.own(path).unlink()

    def add(self, name: str, entry: Json, *keys: str) -> None:
        """Add an entry to a file under evidence/, in the place of the one that agrees with it on these keys."""
        entries = {tuple(map(one.get, keys)): one for one in (*self.read(name), entry)}
        self.write(name, list(entries.values()))

    def probe_file(self, probe: Probe, key: Json) -> str:
        """One file a call, so that probes merge in git. A call with the same `key` replaces the earlier one."""
        return f"probes/{slug(probe['tool'])}-{digest(sorted_json([probe['surface'], key]))[:6]}"

    def evidence(self) -> Evidence:
        return Evidence(
            docs=self.read("docs"),
            probes=self.read_all("probes", has_keys(*_PROBE_KEYS)),
            routing=self.read("routing"),
            notebook_rules=self.read("notebook-rules"),
            choices=self.read("choices", has_keys(*ChoiceRun.__required_keys__)),
            code=self.read("code", is_whole),
        )

    def failures(self) -> dict[str, str]:
        """Why the last pull failed, by surface."""
        return {failure["surface"]: failure["error"] for failure in self.read("failures")}

    def surfaces(self, settings: Settings, evidence: Evidence) -> list[SurfaceIndex]:
        errors = self.failures()
        if not settings.surfaces:
            raise AuditError(f"{self.config} names no surface. Pull a source into it.")
        return [
            SurfaceIndex(self.snapshot(history[-1], name), settings, evidence, errors.get(name, ""))
            if (history := self.history(name))
            else SurfaceIndex(Snapshot(name), settings, evidence, errors.get(name, "It has not been pulled yet."))
            for name in settings.surfaces
        ]

    def baseline(self, current: list[SurfaceIndex]) -> list[SurfaceIndex]:
        """The previous snapshots, or the last ones up to the pinned date or number, with the docs and code of then."""
        settings, evidence = current[0].settings, current[0].evidence
        pin, histories = settings.baseline, {surface.name: self.history(surface.name) for surface in current}
        part = slice(5, 15) if "-" in pin else slice(0, 4)
        chosen = {
            name: path
            for name, history in histories.items()
            for path in ([p for p in history if p.name[part] <= pin.zfill(4)][-1:] if pin else history[-2:][:1])
        }
        if pin and not any("-" in pin or path.name[part] == pin.zfill(4) for path in chosen.values()):
            raise AuditError(
                f"No snapshot matches the baseline {pin!r} in {self.config}. Give a date or a snapshot's number."
            )
        later = {name: histories[name][-1] for name, path in chosen.items() if path != histories[name][-1]}
        time = pin, list(chosen.values()), list(later.values())
        code = [facts for facts in self._then("code", evidence.code, *time) if is_whole(as_dict(facts))]
        then = replace(evidence, docs=self._then("docs", evidence.docs, *time), code=code or evidence.code)
        if not (pin or later or then != evidence):
            return []
        return [
            SurfaceIndex(self.snapshot(chosen[surface.name], surface.name), settings, then)
            if surface.name in later
            else SurfaceIndex(surface.snapshot, settings, then, surface.error)
            for surface in current
            if surface.name in chosen
        ]

    def stamp(self, *parts: str) -> list[tuple[str, int, int]]:
        """Changes whenever a file under these parts does."""
        paths = [path for part in parts for path in (self.path / part, *(self.path / part).rglob("*.json*"))]
        return sorted(
            (str(path), (status := path.stat()).st_mtime_ns, status.st_size) for path in paths if path.is_file()
        )
