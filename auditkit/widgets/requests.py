"""What the workbench asks of the kernel. The kernel, not the browser, works out what a key applies to."""

import base64
import uuid
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from threading import Event

from markdown_it import MarkdownIt

from auditkit.collect.files import parse_json, project_root, relative, slug, write_text
from auditkit.export.brief import told
from auditkit.fix.trial import Trial
from auditkit.model.data import AuditError, Json, Object, one_of, pretty
from auditkit.model.finding import Finding
from auditkit.model.text import counted
from auditkit.review.events import Undo
from auditkit.widgets.screen import EDITABLE_PARTS, Screen
from auditkit.workspace.log import STEP
from auditkit.workspace.outputs import report
from auditkit.workspace.share import zipped
from auditkit.workspace.workspace import Workspace

# Each of these takes `saying`: the words for it in the status line, and later for its undo.
_PLAIN_WRITES = ("add_finding", "edit_finding", "withdraw", "reaffirm", "overrule", "set_quality")
_WRITES = ("decide", "note", "reword", "edit_own", "keep_fix")
_OTHERS = (
    "state",
    "refresh",
    "shown",
    "detail",
    "try_fix",
    "undo",
    "brief",
    "propose",
    "stop",
    "export",
    "fix",
    "download",
)


def export_path(workspace: Workspace) -> Path:
    root = workspace.path.parent.parent if workspace.path.parent.name == "data" else project_root()
    return root / "exports" / slug(workspace.path.name) / "audit-spec.md"


def _of(findings: list[Finding]) -> str:
    tools = {finding.tool for finding in findings}
    return counted(len(findings), "finding") + (
        f" of {findings[0].tool}" if len(tools) == 1 and findings[0].tool else ""
    )


class Desk:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self._screen = workspace, Screen(workspace)
        self.listed: list[str] | None = None  # the ids in the table, in its order
        self._done: list[tuple[str, list[str]]] = []  # what this view did: in words, and the events
        self._groups: dict[str, set[str]] = {}  # by this view's decision on a group: all that the group held
        self._writing = False
        self._stopped = Event()

    def answer(self, action: str, arguments: Object) -> Json:
        if one_of("request", action, _PLAIN_WRITES + _WRITES + _OTHERS) in _OTHERS:
            return getattr(self, action)(**arguments)
        given, self._step = dict(arguments), uuid.uuid4().hex[:12]
        saying, token = given.pop("saying", "your statement"), STEP.set(self._step)
        self._screen.own_events.add(self._step)
        try:
            said = getattr(self if action in _WRITES else self.workspace, action)(**given) or saying
        finally:
            STEP.reset(token)
        if saved := self.workspace._review.last_step(self._step):
            self._done.append((said.partition(". ")[0], [saved]))
        return f"Saved: {said}." if saved else f"{said}."

    def state(self) -> Object:
        return self._screen.state()

    def update(self) -> Object | None:
        return None if self._writing else self._screen.update()

    def refresh(self) -> None:
        """Each request is followed by an update, so there is nothing more to do."""

    def shown(self, ids: list[str]) -> None:
        self.listed = ids

    def _findings(self, ids: list[str]) -> list[Finding]:
        known = {finding.id: finding for finding in self.workspace.audit.all}
        return [known[id_] for id_ in ids if id_ in known]

    def _set_apart(self, group: list[Finding], key: str) -> set[str]:
        """The members that a key on their group leaves alone: all that were decided, except by such a key here."""
        judgement, ids, apart = self.workspace.audit.decisions, {finding.id for finding in group}, set()
        covers = {event for event, held in self._groups.items() if ids <= held}
        for finding in group:
            decision = judgement.decision(finding)
            if key in decision and getattr(decision[key], key) != "open":
                if decision[key].step not in covers:
                    apart.add(finding.id)
            elif key == "status" and finding.status == "false-positive":  # its verdict was overruled
                apart.add(finding.id)
        return apart

    def decide(self, seen: dict[str, str], key: str, value: str, group: bool = False) -> str:
        """`seen` has the stamp of each finding under the cursor or selected."""
        members = self._findings(list(seen))
        apart = self._set_apart(members, key) if group else set()
        targets = [finding for finding in members if finding.id not in apart]
        if len(members) < len(seen) or any(seen[id_] != stamp for id_, stamp in self._screen.stamps(targets).items()):
            raise AuditError("A decision made elsewhere has come in, or the evidence has changed. Look once more.")
        if not targets:
            return f"Nothing changed: each of these {len(members)} has its own {key}. Select them with x to change it"
        self.workspace.decide(
            [finding.id for finding in targets], **{one_of("key", key, ("severity", "status")): value}
        )
        if group:
            self._groups[self._step] = set(seen)
        return f"{value}, on {_of(targets)}" + f". {len(apart)} decided earlier kept their own" * bool(apart)

    def note(self, ids: list[str], text: str, was: str) -> str:
        """`was` is the note that the user had before them. Any other stays, with theirs after it."""
        if not (findings := self._findings(ids)):
            raise AuditError("The finding is no longer there.")
        notes, kept = defaultdict(list), 0
        for finding in findings:
            is_unseen = finding.note != was and finding.note not in text
            kept += is_unseen
            added = text.removeprefix(was).strip() if was and finding.note.startswith(was) else text
            notes[f"{finding.note}\n{added}".strip() if is_unseen else text].append(finding.id)
        for note, having in notes.items():
            self.workspace.decide(having, note=note)
        return f"the note, on {_of(findings)}" + f". It was added to {counted(kept, 'other note')}" * bool(kept)

    def reword(self, part: str, text: str, was: str, of: str | list[str] = "") -> str:
        said = self.workspace.audit.decisions.texts.get((part, of if isinstance(of, str) else of[0]), was)
        if said not in (was, text):
            raise AuditError(f"It was reworded elsewhere meanwhile, to: {said}")
        self.workspace.reword(part, text, of)
        return "your words" if text.strip() else "the draft is back"

    def undo(self) -> str:
        standing = {event.step for event in self.workspace.audit.review.events}
        while self._done and standing.isdisjoint(self._done[-1][1]):
            self._done.pop()
        if not self._done:
            return "There is nothing to undo in this view."
        for event in standing.intersection(self._done[-1][1]):
            self.workspace._record(Undo(event))
        return f"Undone: {self._done.pop()[0]}."

    def detail(self, finding: str = "", tool: str = "", group: list[str] | None = None) -> Object:
        audit = self.workspace.audit
        found = next((f for f in audit.all + audit.resolved if f.id == finding), None)
        about = self._screen.about_finding(found) if found else {}
        if tool in audit.offered:
            about |= self._screen.about_tool(tool, found.surfaces if found else ())
        if members := self._findings(group or []):
            about["settles"] = {
                key: len(members) - len(self._set_apart(members, key)) for key in ("severity", "status")
            }
        return about

    def try_fix(self, tool: str, edit: Object, keep: bool = False) -> Trial:
        """The annotations and the schemas come as the text that was typed."""
        names = dict(zip(EDITABLE_PARTS, ("annotations", "input_schema", "output_schema"), strict=True))
        given = {
            names.get(key, key): parse_json(value.strip() or "{}", key) if key in names else value
            for key, value in edit.items()
        }
        return self.workspace.try_fix(tool, keep=keep, **given)

    def edit_own(self, finding: str, changes: Object, was: Object) -> str:
        """Only the boxes that were changed come, each with what it held before."""
        now = self.detail(finding)
        if any(now.get(key, was[key]) not in (was[key], changes[key]) for key in changes):
            raise AuditError("The finding was edited elsewhere meanwhile. Your words are kept here: look once more.")
        self.workspace.edit_finding(finding, **changes)
        return "your finding"

    def keep_fix(self, tool: str, edit: Object, stamp: str) -> str:
        if stamp != self._screen.tool_stamp(tool):
            raise AuditError("The tool or its rewrite has changed meanwhile. Your words are kept here: look once more.")
        self.try_fix(tool, edit, keep=True)
        return f"the rewrite of {tool}"

    def brief(self, context: int, everything: bool) -> Object:
        parts = self.workspace.brief(context=context, everything=everything)
        return {"told": told(parts), "parts": [part.text for part in parts]}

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

    def _page(self, files: dict[str, str]) -> Object:
        """Write the files to the exports folder. The first is shown."""
        folder, (name, text) = export_path(self.workspace).parent, next(iter(files.items()))
        for file, content in files.items():
            write_text(folder / file, content)
        html = MarkdownIt("js-default").render(text)
        return {"path": relative(folder / name, project_root()), "files": files, "html": html}

    def export(self, summary: bool = False) -> Object:
        return self._page({"audit-summary.md" if summary else "audit-spec.md": report(self.workspace, summary=summary)})

    def fix(self, surface: str = "", code: str = "") -> Object:
        fix = self.workspace.fix(surface=surface, code=code.strip())
        files = {"fix.md": str(fix.markdown), "tools.json": pretty(fix.to_json())}
        return self._page(files | {"fix.patch": fix.patch} if fix.has_code else files)

    def download(self) -> Object:
        data = base64.b64encode(zipped(self.workspace.path)).decode()
        return {"name": f"{slug(self.workspace.path.name)}.zip", "data": data}
