"""What there was to see at one time. A statement holds while the part of it that its author saw is unchanged."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property

from auditkit.analysis.diff import likely_renames
from auditkit.model.data import Object, digest
from auditkit.model.finding import Finding
from auditkit.reading.index import SurfaceIndex, tools_by_name

FINDING_PARTS = ("message", "fix", "why")
Saw = dict[str, dict[str, str]]  # under "tools", "findings" and "server": a digest of each thing that was seen


class Sight:
    def __init__(self, surfaces: Sequence[SurfaceIndex], find: Callable[[], Mapping[str, Finding]]) -> None:
        self.surfaces, self.tools, self._find = surfaces, tools_by_name(surfaces), find
        self._renames: dict[Sight, dict[str, str]] = {}

    @cached_property
    def findings(self) -> Mapping[str, Finding]:
        return self._find()

    def tool(self, name: str) -> str:
        """A digest of a tool's definitions, on however many surfaces."""
        return digest(" ".join(sorted({s.by_name[name].digest for s in self.surfaces if name in s.by_name})))

    @cached_property
    def server(self) -> str:
        return digest(" ".join(map(self.tool, sorted(self.tools))))

    def behind(self, tool: str, principle: str) -> dict[str, str]:
        """The findings of rules that make a tool fail a principle."""
        return {f.id: f.digest for f in self._deciding.get((tool, principle), ())}

    @cached_property
    def _deciding(self) -> dict[tuple[str | None, str | None], list[Finding]]:
        found: dict[tuple[str | None, str | None], list[Finding]] = {}
        for finding in self.findings.values():
            if finding.principle and finding.decides:
                found.setdefault((finding.tool, finding.principle), []).append(finding)
        return found

    def of_tools(self, names: Iterable[str]) -> Saw:
        return {"tools": {name: self.tool(name) for name in names}}

    def of(self, event: Object) -> Saw:
        """What the author of this statement has before them."""
        target, part = event["target"], event.get("part")
        if part in FINDING_PARTS:
            named = {f.id: f.digest for f in self.findings.values() if target in (f.id, f.rule)}
            return {"findings": named or {target: ""}}  # an auditor's own finding has no evidence to change
        if part and part != "tool-why":
            return {"server": {"": self.server}}
        return self.of_tools(target if event["kind"] == "add" else [target])

    def renames(self, now: "Sight") -> dict[str, str]:
        """The new name of each tool that is plainly the same now."""
        if now not in self._renames:
            gone = [tool for name, tool in self.tools.items() if name not in now.tools]
            added = [tool for name, tool in now.tools.items() if name not in self.tools]
            self._renames[now] = likely_renames(gone, added)
        return self._renames[now]

    def moved_findings(self, now: "Sight") -> dict[str, str]:
        """The new id of each finding on a tool that was renamed."""
        if not (names := self.renames(now)):
            return {}
        new = {(f.tool, f.rule, f.subject, f.pointer): f.id for f in now.findings.values()}
        old = {f.id: (names[f.tool], f.rule, f.subject, f.pointer) for f in self.findings.values() if f.tool in names}
        return {id_: new[place] for id_, place in old.items() if place in new}
