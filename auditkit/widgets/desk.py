"""What the workbench asks of the kernel, as plain data. It can be driven without a browser."""

import base64
from collections import defaultdict
from pathlib import Path

from markdown_it import MarkdownIt

from auditkit.audit import drafts
from auditkit.audit.audit import Audit
from auditkit.audit.fixes import Trial
from auditkit.collect.files import project_root, relative, slug
from auditkit.model.data import AuditError, Json, Object, one_of
from auditkit.model.finding import AUDITOR_RULE, PRINCIPLES, Finding
from auditkit.model.text import INVISIBLE
from auditkit.workspace.outputs import report
from auditkit.workspace.share import zipped
from auditkit.workspace.workspace import Workspace

_ROW = (
    "id",
    "rule",
    "principle",
    "surfaces",
    "tool",
    "severity",
    "confidence",
    "message",
    "subject",
    "status",
    "note",
    "decided",
    "change",
    "earlier",
)
_WRITES = ("decide", "add_finding", "overrule", "set_quality", "reword", "undo")
_READS = ("state", "shown", "detail", "try_fix", "export", "download")


def export_path(workspace: Workspace) -> Path:
    root = workspace.path.parent.parent if workspace.path.parent.name == "data" else project_root()
    return root / "exports" / slug(workspace.path.name) / "audit-spec.md"


class Desk:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._shown: Audit | None = None
        self.listed: list[str] | None = None  # the ids in the table, in its order

    def answer(self, action: str, arguments: Object) -> Json:
        if (
            one_of("request", action, _WRITES + _READS) == "decide"
            and self._shown
            and self._evidence_moved(arguments["findings"])
        ):
            raise AuditError(
                "The server was pulled again, and the evidence has changed. Look at the finding once more."
            )
        return getattr(self.workspace if action in _WRITES else self, action)(**arguments)

    def _evidence_moved(self, ids: list[str]) -> bool:
        seen, now = (audit.checked.findings for audit in (self._shown or self.workspace.audit, self.workspace.audit))
        return seen is not now and any(
            id_ in seen and id_ in now and seen[id_].digest != now[id_].digest for id_ in ids
        )

    def _rows(self, audit: Audit, findings: list[Finding]) -> list[Object]:
        # What was decided on a finding alone, a later decision on its group leaves as it is.
        apart: dict[str, list[str]] = defaultdict(list)
        for event in audit.judgement.events:
            if event["kind"] == "decide" and len(event["target"]) == 1:
                apart[next(iter(event["target"]))] += [key for key in ("severity", "status", "note") if key in event]
        return [
            {key: getattr(f, key) for key in _ROW} | {"apart": [] if f.earlier else apart.get(f.id, [])}
            for f in findings
        ]

    def _summary(self, audit: Audit) -> Object:
        counted = [finding for finding in audit.all if not finding.hidden]
        return {
            "name": audit.name,
            "headline": audit.headline,
            "verdict": audit.judgement.texts.get(("verdict", ""), ""),
            "counts": audit.counts,
            "lead": audit.lead,
            "decided": sum(finding.decided for finding in counted),
            "total": len(counted),
            "hidden": len(audit.all) - len(counted),
            "resolved": len(audit.resolved),
            "caveats": audit.caveats,
        }

    def _tools(self, audit: Audit, names: set[str] | None = None) -> list[Object]:
        graded = [audit.grade(name) for name in audit.offered if names is None or name in names]
        return [
            {"name": tool.name, "quality": tool.quality, "verdicts": list(tool.verdicts.values())} for tool in graded
        ]

    def state(self) -> Object:
        audit = self._shown = self.workspace.audit
        resolved = [row | {"change": "resolved"} for row in self._rows(audit, audit.resolved)]
        return {
            "whole": True,
            "summary": self._summary(audit),
            "rows": self._rows(audit, audit.all) + resolved,
            "tools": self._tools(audit),
            "principles": PRINCIPLES,
            "titles": {
                rule: audit.rule_text(rule, "title") or "The auditor's own"
                for rule in {f.rule for f in audit.all + audit.resolved}
            },
            "invisible": INVISIBLE.pattern.encode("ascii", "backslashreplace").decode(),
        }

    def update(self) -> Object | None:
        """What has changed since the browser was last told."""
        before, audit = self._shown, self.workspace.audit
        if before is None or audit is before:
            return None
        if audit.checked is not before.checked or len(audit.all) != len(before.all):
            return self.state()
        self._shown, known = audit, {finding.id: finding for finding in before.all}
        changed = [f for f in audit.all if known.get(f.id) is not f and known.get(f.id) != f]
        if any(finding.id not in known for finding in changed):
            return self.state()
        overruled = {
            tool
            for j in (audit.judgement, before.judgement)
            for tool in (*j.qualities, *(tool for tool, _ in j.verdicts))
        }
        names = {finding.tool for finding in changed if finding.tool} | overruled
        return {"summary": self._summary(audit), "rows": self._rows(audit, changed), "tools": self._tools(audit, names)}

    def shown(self, ids: list[str]) -> None:
        self.listed = ids

    def detail(self, finding: str = "", tool: str = "") -> Object:
        audit = self.workspace.audit
        found = next((f for f in audit.all + audit.resolved if f.id == finding), None)
        answer: Object = {}
        if found:
            own = found.subject if found.rule == AUDITOR_RULE else None
            history = [
                e
                for e in audit.judgement.events
                if e["id"] == own or (e["kind"] == "decide" and finding in e["target"])
            ]
            answer = {key: getattr(found, key) for key in ("pointer", "evidence", "fix", "why")}
            answer["history"] = [
                {key: e.get(key) for key in ("author", "time", "severity", "status", "note")}
                | {"members": len(e["target"])}
                for e in history
            ]
        if tool in audit.offered:
            surface = next(
                (s for s in audit.offered[tool] if found and s.name in found.surfaces), audit.offered[tool][0]
            )
            definition, kept = surface.by_name[tool], audit.judgement.rewrites.get(tool)
            editable = audit.offered[tool][0].by_name[tool]
            current = drafts.current(editable)
            answer |= {
                "definition": definition.sent,
                "tool_why": audit.judgement.texts.get(("tool-why", tool), ""),
                "current": current,
                "draft": kept["after"] if kept and kept["before"] == current else drafts.draft(editable),
            }
        return answer

    def try_fix(self, tool: str, edit: Object, keep: bool = False) -> Trial:
        return self.workspace.try_fix(tool, keep=keep, **edit)

    def export(self, summary: bool = False) -> Object:
        path = export_path(self.workspace).with_name("audit-summary.md" if summary else "audit-spec.md")
        text = report(self.workspace, path, summary=summary)
        return {
            "path": relative(path, project_root()),
            "name": path.name,
            "text": str(text),
            "html": MarkdownIt("js-default").render(text),
        }

    def download(self) -> Object:
        return {
            "name": f"{slug(self.workspace.path.name)}.zip",
            "data": base64.b64encode(zipped(self.workspace.path)).decode(),
        }
