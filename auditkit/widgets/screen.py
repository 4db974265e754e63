"""What the browser is told of an audit, as plain data."""

from auditkit.audit.audit import Audit
from auditkit.fix.trial import sharing
from auditkit.model.data import Object, digest, pretty
from auditkit.model.edit import patched
from auditkit.model.finding import AUDITOR_RULE, PRINCIPLES, READER_RULE, Finding, is_routine
from auditkit.model.text import INVISIBLE
from auditkit.review import rewrites as drafts
from auditkit.review.events import FINDING_PARTS, Add, Decide, Rewrite
from auditkit.workspace.workspace import Workspace

_ROW = (
    "id", "rule", "principle", "surfaces", "tool", "severity", "confidence", "message", "subject", "status", "note",
    "decided", "change", "earlier", "caution", "proposal", "gist", "is_open", "waits",
)  # fmt: skip
_TITLES = {AUDITOR_RULE: "The auditor's own", READER_RULE: "A reader's proposals"}
EDITABLE_PARTS = ("annotations", "inputSchema", "outputSchema")


class Screen:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.own_events: set[str] = set()
        self._shown: Audit | None = None
        self._others: dict[str, str] = {}

    def _last_by_others(self, audit: Audit) -> dict[str, str]:
        """For each finding, the last decision on it that was not made in this view."""
        decisions = (e for e in audit.decisions.events if isinstance(e, Decide) and e.step not in self.own_events)
        return {id_: event.id for event in decisions for id_ in event.target}

    def stamps(self, findings: list[Finding]) -> dict[str, str]:
        """They come back with a key press, and tell whether the user had seen each finding as it is now."""
        others = self._last_by_others(self.workspace.audit)
        return {finding.id: finding.digest + others.get(finding.id, "") for finding in findings}

    def _rows(self, findings: list[Finding]) -> list[Object]:
        return [
            {key: getattr(f, key) for key in _ROW}
            | {"routine": is_routine(f), "stamp": f.digest + self._others.get(f.id, "")}
            for f in findings
        ]

    def _summary(self, audit: Audit) -> Object:
        counted = [finding for finding in audit.all if not finding.hidden]
        return {
            "name": audit.name,
            "headline": audit.headline,
            "verdict": audit.decisions.texts.get(("verdict", ""), ""),
            "counts": audit.counts,
            "lead": [entry for entry, cause in zip(audit.lead, audit.causes, strict=True) if not cause.routine],
            "decided": sum(finding.decided for finding in counted),
            "total": len(counted),
            "hidden": len(audit.all) - len(counted),
            "waiting": audit.waiting,
            "resolved": len(audit.resolved),
            "caveats": audit.caveats,
            "stale": [stale._asdict() for stale in audit.stale],
        }

    def _tools(self, audit: Audit, names: set[str] | None = None) -> list[Object]:
        graded = [audit.grade(name) for name in audit.offered if names is None or name in names]
        return [
            {"name": tool.name, "quality": tool.quality, "verdicts": list(tool.verdicts.values())} for tool in graded
        ]

    def state(self) -> Object:
        audit = self._shown = self.workspace.audit
        self._others = self._last_by_others(audit)
        resolved = [
            row | {"change": "resolved", "is_open": False, "waits": False} for row in self._rows(audit.resolved)
        ]
        rules = {finding.rule for finding in audit.all + audit.resolved}
        return {
            "whole": True,
            "folder": digest(str(self.workspace.path)),
            "surfaces": [surface.name for surface in audit.surfaces if surface.reached],
            "summary": self._summary(audit),
            "rows": self._rows(audit.all) + resolved,
            "tools": self._tools(audit),
            "principles": PRINCIPLES,
            "titles": {rule: audit.rule_text(rule, "title") or _TITLES.get(rule, rule) for rule in rules},
            "invisible": INVISIBLE.pattern.encode("ascii", "backslashreplace").decode(),
        }

    def update(self) -> Object | None:
        """What has changed since the browser was last told."""
        before, audit = self._shown, self.workspace.audit
        if before is None or audit is before:
            return None
        known = {finding.id: finding for finding in before.all}
        same_rows = known.keys() == {finding.id for finding in audit.all} and before.resolved == audit.resolved
        if audit.checked is not before.checked or not same_rows:
            return self.state()
        others, self._others, self._shown = self._others, self._last_by_others(audit), audit
        changed = [
            f
            for f in audit.all
            if (known[f.id] is not f and known[f.id] != f) or others.get(f.id) != self._others.get(f.id)
        ]
        judgements = (audit.decisions, before.decisions)
        overruled = {tool for j in judgements for tool in (*j.qualities, *(tool for tool, _ in j.verdicts))}
        names = {finding.tool for finding in changed if finding.tool} | overruled
        return {"summary": self._summary(audit), "rows": self._rows(changed), "tools": self._tools(audit, names)}

    def about_finding(self, found: Finding) -> Object:
        audit = self.workspace.audit
        history = [
            {key: getattr(event, key, None) for key in ("author", "time", "severity", "status", "note")}
            | {"members": len(event.target)}
            for event in audit.decisions.events
            if isinstance(event, Add | Decide) and (event.id == found.subject or found.id in event.target)
        ]
        about = {key: getattr(found, key) for key in ("pointer", "evidence", "reader", *FINDING_PARTS)}
        about |= {"history": history, "location": audit.location(found).text}
        if found.edit:
            about["edit"] = "safe" if found.edit["safe"] else "suggested"
        if rows := audit.decisions.said.rows(found.subject):
            about["own_tools"] = [row.tool for row in rows.values() if row.tool]
        if isinstance(rewrite := audit.proposals.statements.get(found.id), Rewrite):
            after = drafts.edited(audit.fingerprints.tools[rewrite.target], rewrite.patch)
            about["rewrite"] = {"edit": drafts.texts(after), "questions": rewrite.questions}
        return about

    def tool_stamp(self, tool: str) -> str:
        """It comes back with a rewrite, and tells whether the user had the tool and its last rewrite before them."""
        audit = self.workspace.audit
        last = kept.step if (kept := audit.decisions.rewrites.get(tool)) else ""
        return audit.fingerprints.tool(tool) + ("" if last in self.own_events else last)

    def about_tool(self, tool: str, surfaces: tuple[str, ...]) -> Object:
        audit, said = self.workspace.audit, self.workspace.audit.decisions
        shown = next((s for s in audit.offered[tool] if s.name in surfaces), audit.offered[tool][0]).by_name[tool]
        editable, kept = audit.fingerprints.tools[tool], said.rewrites.get(tool)
        patch = kept.patch if kept else drafts.draft(editable)
        words = [step for step in patch if step["path"].endswith("/description") or drafts.drops_definitions(step)]
        parts = patched(editable.raw, [step for step in patch if step not in words])
        return {
            "definition": shown.sent,
            "stamp": self.tool_stamp(tool),
            "tool_why": said.texts.get(("tool-why", tool), ""),
            "shared": {name: len(tools) for name, tools in sharing(audit, editable).items()},
            "current": drafts.texts(editable),
            "draft": drafts.texts(drafts.edited(editable, patch))
            | {"drop_unused": any(map(drafts.drops_definitions, patch))},
            "parts": {key: pretty(parts[key]).strip() if parts.get(key) else "" for key in EDITABLE_PARTS},
            "overruled": [what for what in ("quality", *PRINCIPLES) if (what, tool) in said.said.latest],
        }
