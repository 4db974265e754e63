"""Correcting a surface: kept rewrites, confirmed edits, and each safe edit that brings no new finding."""

from dataclasses import replace
from typing import NamedTuple

from auditkit.analysis.diff import tool_changes
from auditkit.analysis.tokens import with_tokens
from auditkit.audit.audit import Audit
from auditkit.audit.engine import check_tool, run_rules
from auditkit.model.data import Json, Object
from auditkit.model.edit import Patch
from auditkit.model.finding import Finding
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.tool import ToolReading
from auditkit.review.events import Rewrite
from auditkit.review.rewrites import edited, for_variant

_MOST_ROUNDS = 4  # an edit to one tool can change what is known of another


class Step(NamedTuple):
    """One edit to one tool."""

    tool: str
    what: str  # the fault that it is for, or whose rewrite it is
    basis: str  # "safe", "confirmed" or "rewrite"
    before: Object
    after: Object
    tokens: int  # what it adds
    breaking: bool
    closes: list[Finding]


class Fixer:
    def __init__(self, audit: Audit, surface: SurfaceIndex) -> None:
        self.audit, self.before = audit, self._surface(surface, surface.snapshot.tools)
        self.steps: list[Step] = []
        self.held_back: dict[str, tuple[Finding, Finding]] = {}  # a safe edit's finding, and what it would bring
        self.variants: list[str] = []  # rewritten tools that differ on this surface
        self._statuses = {finding.id: finding.status for finding in audit.all}
        self._tried: set[str] = set()
        was = now = run_rules([self.before])
        self.after = self.before
        for round_ in range(_MOST_ROUNDS):
            done = len(self.steps)
            pending = {finding.tool for finding in now.findings.values() if self._basis(finding)}
            rewrites = audit.decisions.rewrites if round_ == 0 else {}
            tools = [
                self._corrected(tool, rewrites.get(tool.name))
                if (tool.name in pending or tool.name in rewrites) and not tool.occurrence
                else tool.sent
                for tool in self.after.tools
            ]
            if len(self.steps) == done:
                break
            self.after = self._surface(surface, tools)
            now = run_rules([self.after])
        self.closed, self.brought = was.beyond(now), now.beyond(was)
        gone = was.findings.keys() - now.findings.keys()
        self.left = [f for f in audit.open if surface.name in f.surfaces and f.id not in gone]

    @staticmethod
    def _surface(like: SurfaceIndex, tools: list[Json]) -> SurfaceIndex:
        """Both versions are counted here, so that an estimate is never compared with a count."""
        return SurfaceIndex(with_tokens(replace(like.snapshot, tools=tools, tokens=[])), like.settings, like.evidence)

    def _basis(self, finding: Finding) -> str:
        """Why its edit is made, if it is."""
        if not finding.edit or finding.id in self._tried:
            return ""
        status = self._statuses.get(finding.id, "open")
        if status == "open":
            return "safe" if finding.edit["safe"] and not finding.hidden else ""
        return "confirmed" if status == "confirmed" else ""

    def _corrected(self, tool: ToolReading, rewrite: Rewrite | None) -> Json:
        checked = check_tool(tool)

        def attempt(patch: Patch, what: str, basis: str, finding: Finding | None = None) -> None:
            nonlocal tool, checked
            after = edited(tool, patch)
            now = check_tool(after)
            if finding and finding.edit and finding.edit["safe"] and (brought := now.beyond(checked)):
                self.held_back[finding.id] = finding, brought[0]
            elif after.raw != tool.raw:
                breaking = bool(finding and finding.edit and finding.edit["breaking"])
                breaking |= any(change.breaking for change in tool_changes(tool, after))
                added = after.tokens["total"] - tool.tokens["total"]
                self.steps.append(
                    Step(tool.name, what, basis, tool.raw, after.raw, added, breaking, checked.beyond(now))
                )
                tool, checked = after, now

        if rewrite:
            original = self.audit.fingerprints.tools[tool.name]
            if tool.digest != original.digest:
                self.variants.append(tool.name)
            whose = "A reader's rewrite, which the auditor confirmed." if rewrite.reader else "The auditor's rewrite."
            attempt(for_variant(tool, original, rewrite.patch), whose, "rewrite")
        while (finding := next(filter(self._basis, checked.findings.values()), None)) and finding.edit:
            basis = self._basis(finding)
            self._tried.add(finding.id)
            attempt(finding.edit["patch"], finding.message, basis, finding)
        return tool.sent
