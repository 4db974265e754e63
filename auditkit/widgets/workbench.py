"""The workbench widget."""

import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from threading import RLock, Thread
from typing import TYPE_CHECKING, Any

import anywidget
import traitlets

from auditkit.audit.audit import frame
from auditkit.model.data import AuditError, Json, Object, compact, one_of, several
from auditkit.model.markdown import inline, table
from auditkit.model.text import code, counted
from auditkit.widgets import screen
from auditkit.widgets.base import with_fallback
from auditkit.widgets.requests import Requests
from auditkit.workspace.workspace import Workspace

if TYPE_CHECKING:
    import pandas

PARTS = ("overview", "findings", "export")
_STATIC = Path(__file__).with_name("static")
_SCRIPTS = ("dom", "store", "overview", "findings", "detail", "editors", "rewrite", "reader", "effects", "main")
_WATCH_SECONDS = 0.3
_FALLBACK_ROWS = 50


class Workbench(anywidget.AnyWidget):  # type: ignore[misc]
    """`view` is the findings that the table shows, as a DataFrame. `part(name)` shows one part alone."""

    # anywidget takes one module, and the scripts share its scope. Nothing is built, and nothing comes from a CDN.
    _esm = "\n".join((_STATIC / f"{name}.js").read_text(encoding="utf-8") for name in _SCRIPTS)
    _css = (_STATIC / "workbench.css").read_text(encoding="utf-8")
    parts = traitlets.List(traitlets.Unicode()).tag(sync=True)
    family = traitlets.Unicode().tag(sync=True)  # in a page, the different parts of a family share their filters

    def __init__(self, workspace: Workspace, parts: Sequence[str], family: str = "") -> None:
        super().__init__(parts=[one_of("part", part, PARTS) for part in parts], family=family or uuid.uuid4().hex)
        self.workspace, self._requests = workspace, Requests(workspace)
        self._told = workspace.audit  # read here, so that a fault in the folder shows in the cell
        self._listed: list[str] | None = None  # the ids in the table that was last arranged, in its order
        self._busy = RLock()  # a kernel may answer the browser while a cell runs
        self._views: set[str] = set()
        self._watcher: Thread | None = None
        self.on_msg(self._hear)

    def _post(self, message: Object) -> None:
        self.send({}, [compact(message).encode(errors="replace")])  # as a buffer, which Jupyter does not walk through

    def _tell(self) -> None:
        with self._busy:
            if self._views and (audit := self.workspace.audit) is not self._told:
                self._post({"update": screen.update(self.workspace, self._told, audit)})
                self._told = audit

    def _state(self) -> Object:
        """For a new view. The others first hear of what has changed."""
        self._tell()
        if not self._views:
            self._told = self.workspace.audit
        return screen.whole(self.workspace, self._told)

    def _watch_folder(self) -> None:
        """While a view is open, tell it what cells, other views and other programs write."""
        while self._views and self.comm:
            time.sleep(_WATCH_SECONDS)
            with suppress(AuditError, OSError):  # a pull may be half written; a lasting fault shows at the next request
                self._tell()

    def _reply(self, request: Object, work: Callable[[], Json]) -> None:
        try:
            reply = {"result": work()}
        except Exception as error:  # whatever the cause, a failure must not look like a success
            reply = {"error": str(error) if isinstance(error, AuditError) else repr(error)}
        with suppress(AuditError, OSError):
            if request["action"] != "state":  # no update may overtake the state that it builds on
                self._tell()
        self._post({"reply": request["id"], **reply})

    def _hear(self, _widget: object, request: Object, _buffers: object) -> None:
        action, arguments, view = request["action"], request["arguments"], request["view"]
        if action == "read":  # it takes minutes, and the table must go on working
            read = partial(self._requests.read, arguments, lambda text: self._post({"progress": text, "view": view}))
            Thread(target=self._reply, args=(request, read), daemon=True).start()
        elif action == "close":
            self._views.discard(view)
        elif action == "shown":
            self._listed = arguments["ids"]
        else:
            with self._busy:
                self._reply(request, self._state if action == "state" else partial(self._requests.answer, request))
                self._views.add(view)
            if not self._watcher or not self._watcher.is_alive():
                self._watcher = Thread(target=self._watch_folder, daemon=True)
                self._watcher.start()

    @property
    def view(self) -> "pandas.DataFrame":
        audit = self.workspace.audit
        known = {finding.id: finding for finding in audit.all + audit.resolved}
        shown = [f.id for f in audit.all if not f.hidden] if self._listed is None else self._listed
        return frame([known[id_] for id_ in shown if id_ in known])

    def part(self, name: str) -> "Workbench":
        """The overview, the findings or the export alone, sharing this workbench's filters."""
        return Workbench(self.workspace, [name], self.family)

    def _repr_mimebundle_(self, **_: Any) -> Object:
        audit = self.workspace.audit
        text = audit._repr_markdown_() if "findings" not in self.parts else f"**{inline(audit.headline)}**"
        if "findings" in self.parts:
            leading = {f.id: n for n, cause in enumerate(audit.causes) if not cause.routine for f in cause.findings}
            shown = sorted((f for f in audit.all if not f.hidden), key=lambda f: leading.get(f.id, len(leading)))
            rows = [
                (f.severity, code(f.tool) if f.tool else "", f.message, f.status, f.note)
                for f in shown[:_FALLBACK_ROWS]
            ]
            text += f"\n\n{table(('Severity', 'Tool', 'Finding', 'Status', 'Note'), rows)}\n\n"
            text += (
                f"{len(rows)} of {counted(len(audit.all), 'finding')} shown. "
                "Run this cell in JupyterLab to work through them."
            )
        return with_fallback(self, text)


def workbench(subject: Workspace | str | Path, parts: Sequence[str] = PARTS) -> Workbench:
    """The workbench on a workspace or an audit folder."""
    if not isinstance(subject, Workspace | str | Path):
        raise AuditError("Decisions need an audit folder to be kept in. Pass what auditkit.pull() returns.")
    return Workbench(subject if isinstance(subject, Workspace) else Workspace(subject), several(parts))
