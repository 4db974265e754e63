"""What a view of the workbench asks of the kernel, which keeps nothing of any view.

An action names its subjects, each with the stamp that was shown. It is one step, whose name starts with the view's.
"""

import base64
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from threading import Event

from auditkit.code.excerpts import lines_around
from auditkit.collect.files import parse_json, project_root, relative, slug
from auditkit.export.brief import cost_notice
from auditkit.fix.trial import Trial
from auditkit.model.data import AuditError, Json, Object, one_of, pretty
from auditkit.model.edit import patched
from auditkit.model.finding import Finding
from auditkit.model.text import counted
from auditkit.review import events, rewrites
from auditkit.widgets import screen
from auditkit.workspace.log import STEP
from auditkit.workspace.outputs import report
from auditkit.workspace.places import stored_code
from auditkit.workspace.safe_output import remove_stale_patch, write_output
from auditkit.workspace.share import zipped
from auditkit.workspace.workspace import Workspace

# The methods of a workspace that are actions as they are, each with the argument that takes the subjects.
_PASSED_ON = {
    "decide": "findings",
    "mark_fixed": "findings",
    "reword": "of",
    "withdraw": "statement",
    "reaffirm": "statement",
    "set_effect": "tools",
    **dict.fromkeys(["add_finding", "edit_finding", "overrule", "set_quality"], ""),
}
_ACTIONS = ("note", "agree", "keep_fix", "put_first")
_QUESTIONS = ("detail", "effects", "try_fix", "brief", "propose", "stop", "export", "fix", "download")


class Requests:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self._stopped = workspace, Event()

    def answer(self, request: Object) -> Json:
        action = one_of("request", request["action"], [*_PASSED_ON, *_ACTIONS, *_QUESTIONS, "undo", "redo"])
        if action in _QUESTIONS:
            return getattr(self, action)(**request["arguments"])
        token = STEP.set(f"{request['view']}.{request['id']}")
        try:
            return getattr(self, action)(request["view"]) if action in ("undo", "redo") else self._act(action, request)
        finally:
            STEP.reset(token)

    def _findings(self) -> dict[str, Finding]:
        audit = self.workspace.audit
        return {finding.id: finding for finding in audit.all + audit.resolved}

    def _subjects(self, request: Object) -> list[str]:
        """`group` has the steps in which this view spoke of the whole group. Any other sets a member apart."""
        audit, topic, group = self.workspace.audit, request.get("topic"), request.get("group")
        findings, named = self._findings(), []
        for name, shown in request.get("seen", {}).items():
            if topic:
                now = screen.topic_stamp(audit, topic, name)
            else:
                now = screen.finding_stamp(audit, findings[name]) if name in findings else ["gone"]
            if group is not None and not {*shown[1:], *now[1:]} <= set(group):
                continue
            unseen = [step for step in now[1:] if step not in shown and not step.startswith(request["view"])]
            if now[0] != shown[0] or (unseen and request["action"] != "note"):  # a note replaces nothing unseen
                raise AuditError("It has changed meanwhile, in another view or by a pull. Look once more.")
            named.append(name)
        return named

    def _act(self, action: str, request: Object) -> Object:
        named, arguments, remark = self._subjects(request), request["arguments"], None
        if named and action in _ACTIONS:
            remark = getattr(self, action)(named, **arguments)
        elif named or not request.get("seen"):
            subjects = {_PASSED_ON[action]: named} if _PASSED_ON[action] else {}
            getattr(self.workspace, action)(**subjects | arguments)
        return {"named": named, "remark": remark}

    def undo(self, view: str) -> Object | None:
        if not (step := self.workspace._review.last_step(view)):
            return None
        overtaken = events.is_overtaken(step, self.workspace.audit.review.events)
        self.workspace._record(events.Undo(step))
        return {"step": step, "overtaken": overtaken}

    def redo(self, view: str) -> Object | None:
        if not (undo := self.workspace._review.last_undo(view)):
            return None
        self.workspace._record(events.Undo(undo.step))
        return {"step": undo.target, "overtaken": events.is_overtaken(undo.target, self.workspace.audit.review.events)}

    def note(self, ids: list[str], text: str, was: str) -> str:
        """`was` is the note that the user had before them. Any other stays, with theirs after it."""
        findings, notes, kept = self._findings(), defaultdict(list), 0
        for finding in map(findings.__getitem__, ids):
            is_unseen = finding.note != was and finding.note not in text
            kept += is_unseen
            added = text.removeprefix(was).strip() if was and finding.note.startswith(was) else text
            notes[f"{finding.note}\n{added}".strip() if is_unseen else text].append(finding.id)
        for note, having in notes.items():
            self.workspace.decide(having, note=note)
        return f"It was added to {counted(kept, 'other note')}." if kept else ""

    def agree(self, tools: list[str], shown: dict[str, str]) -> None:
        self.workspace._state(*(events.SetEffect(tool, shown[tool]) for tool in tools))

    def put_first(self, ids: list[str]) -> None:
        audit = self.workspace.audit
        ahead, known = audit.decisions.texts.get(("lead", ""), "").split(), {finding.id for finding in audit.all}
        self.workspace.order_lead(id_ for id_ in ids + ahead if id_ in known)

    def keep_fix(self, tools: list[str], edit: Object) -> None:
        self.try_fix(tools[0], edit, keep=True)

    def detail(self, ids: list[str], tool: str = "") -> Object:
        audit, known = self.workspace.audit, self._findings()
        members = [known[id_] for id_ in ids if id_ in known]
        about = screen.about_findings(audit, members) if members else {}
        if members and (line := screen.line_of_code(audit, members[0])):
            about["lines"] = lines_around(stored_code(self.workspace._folder), members[0].location, line)
        if tool in audit.offered:
            about |= screen.about_tool(audit, tool, members[0].surfaces if members else ())
        return about

    def effects(self) -> list[Object]:
        return screen.effects(self.workspace.audit)

    def try_fix(self, tool: str, edit: Object, keep: bool = False) -> Trial:
        """The annotations and the schemas come as the text that was typed, and the parameters' words go on top."""
        given, definition = dict(edit), self.workspace.audit.fingerprints.tools[self.workspace._tool(tool)]
        parts = {key: parse_json(given.pop(key).strip() or "{}", key) for key in screen.EDITABLE_PARTS if key in edit}
        if parts.get("inputSchema"):
            typed = definition.surface.view(definition.raw | parts)
            paths = {field.path for field in typed.fields}
            words = {path: text for path, text in given.pop("parameters", {}).items() if path in paths}
            parts["inputSchema"] = patched(typed.raw, rewrites.worded(typed, None, words))["inputSchema"]
        return self.workspace.try_fix(
            tool,
            annotations=parts.get("annotations"),
            input_schema=parts.get("inputSchema"),
            output_schema=parts.get("outputSchema"),
            keep=keep,
            **given,
        )

    def brief(self, context: int, everything: bool, with_code: bool = False) -> Object:
        parts = self.workspace.brief(context=context, everything=everything, with_code=with_code)
        return {"told": cost_notice(parts), "parts": [part.text for part in parts]}

    def propose(self, answer: str, reader: str) -> str:
        return str(self.workspace.propose(answer, reader=reader))

    def read(self, options: Object, progress: Callable[[str], None]) -> str:
        def step(text: str) -> None:
            if self._stopped.is_set():
                raise AuditError("Stopped. The parts that were done are kept.")
            progress(text)

        self._stopped.clear()
        return str(self.workspace.read(**options, progress=step))

    def stop(self) -> None:
        self._stopped.set()

    @property
    def _exports(self) -> Path:
        path = self.workspace.path
        return (path.parent.parent if path.parent.name == "data" else project_root()) / "exports" / slug(path.name)

    def _page(self, files: dict[str, str]) -> Object:
        """Write the files to the exports folder. The first is shown."""
        folder, (name, text) = self._exports, next(iter(files.items()))
        for file, content in files.items():
            write_output(folder / file, content, self.workspace.audit.settings.inputs, we_named_it=True)
        return {"path": relative(folder / name, project_root()), "files": files, "html": screen.as_html(text)}

    def export(self, summary: bool = False) -> Object:
        return self._page({"audit-summary.md" if summary else "audit-spec.md": report(self.workspace, summary=summary)})

    def fix(self, surface: str = "", code: str = "") -> Object:
        fix = self.workspace.fix(surface=surface, code=code.strip())
        files = {"fix.md": str(fix.markdown), "tools.json": pretty(fix.to_json())}
        if fix.has_code and fix.patch:
            files |= {"fix.patch": fix.patch, "pull-request.md": str(fix.pull_request)}
        for name in {"fix.patch", "pull-request.md"} - files.keys():
            remove_stale_patch(self._exports / name)
        return self._page(files)

    def download(self) -> Object:
        data = base64.b64encode(zipped(self.workspace.path)).decode()
        return {"name": f"{slug(self.workspace.path.name)}.zip", "data": data}
