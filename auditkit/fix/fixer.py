"""Correcting a surface: kept rewrites, confirmed edits, and each safe edit that brings no new finding."""

from dataclasses import replace
from typing import NamedTuple

from auditkit.analysis.diff import tool_changes
from auditkit.analysis.tokens import with_tokens
from auditkit.audit.audit import Audit
from auditkit.audit.engine import Checked, check_tool, run_rules
from auditkit.model.data import Json, Object
from auditkit.model.edit import Patch, patched
from auditkit.model.finding import Finding
from auditkit.model.handler import Fact
from auditkit.model.text import code
from auditkit.reading import against_code
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.tool import ToolReading
from auditkit.review.rewrites import edited, for_variant, replaced

_MOST_ROUNDS = 4  # an edit to one tool can change what is known of another


class Step(NamedTuple):
    """One edit to one tool."""

    tool: str
    what: Finding | str  # the fault that it is for, or whose rewrite it is
    basis: str  # "safe", "confirmed", "rewrite" or "replace"
    before: Object
    after: Object
    tokens: int  # what it adds
    breaking: bool
    closes: list[Finding]


def _with_tools(like: SurfaceIndex, tools: list[Json]) -> SurfaceIndex:
    """Each version is counted here, so that an estimate is never compared with a count."""
    return SurfaceIndex(with_tokens(replace(like.snapshot, tools=tools, tokens=[])), like.settings, like.evidence)


class Fixer:
    def __init__(self, audit: Audit, surface: SurfaceIndex) -> None:
        self.audit, self.before = audit, _with_tools(surface, surface.snapshot.tools)
        self.steps: list[Step] = []
        self.held_back: dict[str, tuple[Finding, Finding]] = {}  # a safe edit's finding, and what it would bring
        self.variants: list[str] = []  # rewritten tools that differ on this surface
        self._statuses = {finding.id: finding.status for finding in audit.all}
        self._tried: set[str] = set()
        self._found = was = now = run_rules([self.before])
        self.after = self.before
        for round_ in range(_MOST_ROUNDS):
            done = len(self.steps)
            pending = {finding.tool for finding in now.findings.values() if self._basis(finding)}
            worded = {tool.name: self._worded(tool) for tool in self.after.tools} if round_ == 0 else {}
            tools = [
                self._corrected(tool, worded.get(tool.name, []))
                if (tool.name in pending or worded.get(tool.name)) and not tool.occurrence
                else tool.sent
                for tool in self.after.tools
            ]
            if len(self.steps) == done:
                break
            self.after = _with_tools(surface, tools)
            now = run_rules([self.after])
        self.closed, self.brought = was.beyond(now), now.beyond(was)
        gone = was.findings.keys() - now.findings.keys()
        self.left = [f for f in audit.open if surface.name in f.surfaces and f.id not in gone]
        # "Default: 3." closes the finding that a parameter has no description, and does not say what it means.
        in_passing = {f.id for step in self.steps if step.basis == "safe" for f in step.closes if not f.edit}
        self.unanswered = [*self.left, *(f for f in audit.open if f.id in in_passing and f.id in gone)]

    def closed_by(self, tools: list[Json]) -> tuple[SurfaceIndex, list[Finding]]:
        """For a list with only some of the edits: its surface, and the findings that it closes."""
        surface = _with_tools(self.before, tools)
        return surface, self._found.beyond(run_rules([surface]))

    def failures(self) -> dict[str, tuple[Fact, list[str]]]:
        """By place, each confirmed failure that comes back as a success, and its tools that are not confirmed."""
        confirmed = {f.tool for f in self.audit.all if f.kind == "error-as-success" and f.status == "confirmed"}
        places: dict[str, tuple[Fact, list[str]]] = {}
        for tool in self.before.tools:
            for fact in against_code.failures(tool):
                places.setdefault(fact["place"], (fact, []))[1].append(tool.name)
        return {
            place: (fact, [name for name in names if name not in confirmed])
            for place, (fact, names) in places.items()
            if confirmed.intersection(names)
        }

    def _basis(self, finding: Finding) -> str:
        """Why its edit is made, if it is."""
        if not finding.edit or finding.id in self._tried:
            return ""
        status = self._statuses.get(finding.id, "open")
        if status == "open":
            return "safe" if finding.edit["safe"] and not finding.hidden else ""
        return "confirmed" if status == "confirmed" else ""

    def _next(self, checked: Checked) -> Finding | None:
        """A confirmed edit goes first, since it can take away what a safe one would describe."""
        return min(filter(self._basis, checked.findings.values()), key=lambda f: self._basis(f) == "safe", default=None)

    def _worded(self, tool: ToolReading) -> list[tuple[Patch, str, str]]:
        """The edits that people asked for, each with what it is and its basis."""
        decisions, edits = self.audit.decisions, []
        if (rewrite := decisions.rewrites.get(tool.name)) and not tool.occurrence:
            original = self.audit.fingerprints.tools[tool.name]
            if tool.digest != original.digest:
                self.variants.append(tool.name)
            whose = "A reader's rewrite, which the auditor confirmed." if rewrite.reader else "The auditor's rewrite."
            edits.append((for_variant(tool, original, rewrite.patch), whose, "rewrite"))
        for old, said in decisions.replacements.items():
            so_far = tool.surface.view(patched(tool.raw, [step for edit in edits for step in edit[0]]))
            if patch := replaced(so_far, old, said.text):
                edits.append((patch, f"The auditor replaced {code(old)} with {code(said.text)}.", "replace"))
        return edits

    def _corrected(self, tool: ToolReading, worded: list[tuple[Patch, str, str]]) -> Json:
        checked = check_tool(tool)

        def attempt(patch: Patch, what: Finding | str, basis: str) -> None:
            nonlocal tool, checked
            after, finding = edited(tool, patch), what if isinstance(what, Finding) else None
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

        for edit in worded:
            attempt(*edit)
        while (finding := self._next(checked)) and finding.edit:
            basis = self._basis(finding)
            self._tried.add(finding.id)
            attempt(finding.edit["patch"], finding, basis)
        return tool.sent
