"""Digests of the tools and findings of one pull, by which we tell whether a statement still holds."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property

from auditkit.model.data import digest, lists_by_key
from auditkit.model.finding import Finding
from auditkit.reading.index import SurfaceIndex, tools_by_name
from auditkit.reading.tool import ToolReading
from auditkit.review.events import FINDING_PARTS, Add, Overrule, Reword, Saw, Statement


class Fingerprints:
    def __init__(self, surfaces: Sequence[SurfaceIndex], find: Callable[[], Mapping[str, Finding]]) -> None:
        """`find` gives the rules' findings."""
        self.surfaces, self.tools, self._find = surfaces, tools_by_name(surfaces), find

    @cached_property
    def findings(self) -> Mapping[str, Finding]:
        return self._find()

    def variants(self, name: str) -> list[ToolReading]:
        return [surface.by_name[name] for surface in self.surfaces if name in surface.by_name]

    def offering(self, name: str | None) -> tuple[str, ...]:
        """The surfaces that have a tool; or all, for what is about no tool that is offered."""
        return tuple(surface.name for surface in self.surfaces if name in surface.by_name or name not in self.tools)

    def tool(self, name: str) -> str:
        """A digest of a tool's definitions on all surfaces. It leaves out the name, so that it outlives a rename."""
        return digest(" ".join(sorted({variant.nameless_digest for variant in self.variants(name)})))

    @cached_property
    def by_digest(self) -> dict[str, list[ToolReading]]:
        return {self.tool(name): self.variants(name) for name in self.tools}

    @cached_property
    def server(self) -> str:
        return digest(" ".join(sorted({tool.digest for surface in self.surfaces for tool in surface.tools})))

    @cached_property
    def by_tool(self) -> dict[str | None, list[Finding]]:
        return lists_by_key((finding.tool, finding) for finding in self.findings.values())

    def behind(self, tool: str, principle: str) -> dict[str, str]:
        """The findings of rules that make a tool fail a principle."""
        return {f.id: f.digest for f in self.by_tool.get(tool, ()) if f.principle == principle and f.decides}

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
