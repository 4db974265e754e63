"""What there was to see at one time. A statement holds while the part of it that its author saw is unchanged."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from weakref import WeakKeyDictionary

from auditkit.analysis.diff import likely_renames
from auditkit.model.data import Object, digest
from auditkit.model.finding import Finding
from auditkit.reading.index import SurfaceIndex, tools_by_name

FINDING_PARTS = ("message", "fix", "why")
Saw = dict[str, dict[str, str]]  # under "tools", "findings" and "server": a digest of each thing that was seen


class Sight:
    def __init__(
        self,
        surfaces: Sequence[SurfaceIndex],
        find: Callable[[], Mapping[str, Finding]],
        following: Callable[[], "Sight | None"] = lambda: None,
    ) -> None:
        """`following` gives what the next pull showed."""
        self.surfaces, self.tools, self._find, self._following = surfaces, tools_by_name(surfaces), find, following
        self._renames: WeakKeyDictionary[Sight, dict[str, str]] = WeakKeyDictionary()

    @cached_property
    def findings(self) -> Mapping[str, Finding]:
        return self._find()

    def tool(self, name: str) -> str:
        """A digest of a tool's definitions on all surfaces. It leaves out the name, so that it outlives a rename."""
        return digest(" ".join(sorted({s.by_name[name].nameless_digest for s in self.surfaces if name in s.by_name})))

    @cached_property
    def server(self) -> str:
        return digest(" ".join(sorted({tool.digest for surface in self.surfaces for tool in surface.tools})))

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
        gone = [tool for name, tool in self.tools.items() if name not in now.tools]
        if gone and now not in self._renames:
            names = likely_renames(gone, [tool for name, tool in now.tools.items() if name not in self.tools])
            # One pull may rename a tool, and a later one reword it.
            if len(names) < len(gone) and (step := self._following()) and step is not now:
                first, rest = self.renames(step), step.renames(now)
                traced = {t.name: rest.get(between := first.get(t.name, t.name), between) for t in gone}
                names |= {old: new for old, new in traced.items() if new in now.tools}
            self._renames[now] = names
        return self._renames[now] if gone else {}

    def moved_findings(self, now: "Sight") -> dict[str, str]:
        """The new id of each finding on a tool that was renamed."""
        if not (names := self.renames(now)):
            return {}
        new = {(f.tool, f.rule, f.subject, f.pointer): f.id for f in now.findings.values()}
        old = {f.id: (names[f.tool], f.rule, f.subject, f.pointer) for f in self.findings.values() if f.tool in names}
        return {id_: new[place] for id_, place in old.items() if place in new}
