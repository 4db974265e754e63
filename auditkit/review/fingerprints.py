"""Digests of the tools and findings of one pull, by which we tell whether a statement still holds."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from weakref import WeakKeyDictionary

from auditkit.analysis.diff import likely_renames
from auditkit.model.data import digest
from auditkit.model.finding import Finding
from auditkit.reading.index import SurfaceIndex, tools_by_name
from auditkit.review.events import FINDING_PARTS, Add, Overrule, Reword, Saw, Statement


class Fingerprints:
    def __init__(
        self,
        surfaces: Sequence[SurfaceIndex],
        find: Callable[[], Mapping[str, Finding]],
        following: Callable[[], "Fingerprints | None"] = lambda: None,
    ) -> None:
        """`find` gives the rules' findings, and `following` the fingerprints of the next pull."""
        self.surfaces, self.tools, self._find, self._following = surfaces, tools_by_name(surfaces), find, following
        self._renames: WeakKeyDictionary[Fingerprints, dict[str, str]] = WeakKeyDictionary()
        self._moved: WeakKeyDictionary[Fingerprints, dict[str, str]] = WeakKeyDictionary()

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

    def seen_by(self, event: Add | Statement) -> Saw:
        """What the author of this event has before them."""
        if isinstance(event, Add):
            return self.of_tools(event.target)
        if event.topic in FINDING_PARTS:
            named = {f.id: f.digest for f in self.findings.values() if event.target in (f.id, f.rule)}
            return {"findings": named or {event.target: ""}}  # an auditor's own finding has no evidence to change
        if isinstance(event, Reword) and event.part != "tool-why":
            return {"server": {"": self.server}}
        behind = {"findings": self.behind(event.target, event.principle)} if isinstance(event, Overrule) else {}
        return self.of_tools([event.target]) | behind

    def renames(self, now: "Fingerprints") -> dict[str, str]:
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

    def moved_findings(self, now: "Fingerprints") -> dict[str, str]:
        """The new id of each finding on a tool that was renamed."""
        if now not in self._moved and now.findings and (names := self.renames(now)):
            new = {(f.tool, f.rule, f.subject, f.pointer): f.id for f in now.findings.values()}
            renamed = (f for f in self.findings.values() if f.tool in names)
            old = {f.id: (names[f.tool or ""], f.rule, f.subject, f.pointer) for f in renamed}
            self._moved[now] = {id_: new[place] for id_, place in old.items() if place in new}
        return self._moved.get(now, {})
