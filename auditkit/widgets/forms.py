"""Two small forms: one that starts an audit, and one that calls a tool."""

import html
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ipywidgets as ui

from auditkit.analysis.calls import objection
from auditkit.collect.files import decode, parse_json, slug, write_text
from auditkit.collect.sources import as_source, list_servers, pick_servers, resolve
from auditkit.model.data import AuditError, Json, Object, compact, plain
from auditkit.model.markdown import table
from auditkit.model.settings import Source
from auditkit.model.text import clip, code, visible
from auditkit.model.tool import Parameter
from auditkit.widgets.fallback import with_fallback
from auditkit.widgets.workbench import workbench
from auditkit.workspace.workspace import Workspace

_WIDE: Object = {"layout": {"width": "min(100%, 46em)"}, "style": {"description_width": "11em"}}
_BUTTON: Object = {"button_style": "primary", "layout": {"width": "auto", "align_self": "flex-start"}}


def _text(text: str, colour: str = "inherit") -> str:
    return f'<div style="color: {colour}; line-height: 1.4; white-space: pre-wrap">{html.escape(visible(text))}</div>'


class _Form(ui.VBox):  # type: ignore[misc]
    fallback = ""

    def __init__(self) -> None:
        super().__init__()
        self.status = ui.HTML()

    def button(self, label: str, act: Callable[[], str]) -> Any:
        def pressed(button: Any) -> None:
            button.disabled, self.status.value = True, _text("Working…")
            try:
                self.status.value = _text(act())
            except Exception as error:  # an error in a callback would show nowhere
                self.status.value = _text(
                    str(error) if isinstance(error, AuditError) else repr(error), "var(--jp-error-color1)"
                )
            finally:
                button.disabled = False

        made = ui.Button(description=label, **_BUTTON)
        made.on_click(pressed)
        return made

    def _repr_mimebundle_(self, **_: Any) -> Object:
        return with_fallback(self, self.fallback)


class StartForm(_Form):
    """`workspace` is the audit that was last pulled."""

    fallback = "In JupyterLab this is a form that takes a command, an address or a file, and pulls its tools."

    def __init__(self) -> None:
        super().__init__()
        self.workspace: Workspace | None = None
        self.name = ui.Text(description="Audit name", placeholder="my-server", **_WIDE)
        self.source = ui.Text(
            description="Command or address", placeholder="uvx mcp-server-time   or   https://…/mcp", **_WIDE
        )
        self.upload = ui.FileUpload(description="or a file", layout={"margin": "2px 0 2px 11.8em"})
        self.server = ui.Dropdown(description="Server in the config", **_WIDE)
        self.server.layout.display = "none"
        self.result, self.pull = ui.VBox(), self.button("Pull", self._pull)
        self._scratch = (
            tempfile.TemporaryDirectory()
        )  # a client's config may hold secrets, so it stays out of the audit
        self._file: Path | None = None
        self.upload.observe(self._uploaded, "value")
        warning = ui.HTML(
            _text("A command runs that program on this machine. A file is a saved tool list or a client's config.")
        )
        self.children = [self.name, self.source, self.upload, self.server, warning, self.pull, self.status, self.result]

    def _uploaded(self, _: object) -> None:
        sent = self.upload.value[0]
        self._file = write_text(Path(self._scratch.name, Path(sent["name"]).name), decode(bytes(sent["content"])))
        self.source.value, self.status.value = "", _text(f"Uploaded {self._file.name}.")
        try:
            self.server.options = [(f"{name}: {origin}", name) for name, origin in list_servers(self._file).items()]
        except AuditError as error:
            self.server.options, self.status.value = [], _text(str(error), "var(--jp-error-color1)")
        self.server.layout.display = None if self.server.options else "none"

    def _pull(self) -> str:
        typed = self.source.value.strip()
        if typed:
            source = Source(url=typed) if typed.startswith(("http://", "https://")) else Source(command=typed)
        elif self._file:
            source = Source(path=self._file, server=self.server.value or "")
        else:
            raise AuditError("Type a command or an address, or upload a file.")
        source = pick_servers([as_source(source)], [])[0]
        workspace = Workspace(Path("data", slug(self.name.value.strip().lower().replace(" ", "-") or source.name)))
        if source.path:
            found, upload = resolve(source), Path(source.path)
            kept = (
                found
                if isinstance(found, Source)
                else write_text(workspace.path / "uploads" / upload.name, upload.read_text(encoding="utf-8"))
            )
            source = as_source(kept)
        self.workspace = workspace.pull(source, quiet=True)
        self.result.children = [workbench(workspace)]
        return f"Pulled into data/{workspace.path.name}."


def _control(parameter: Parameter) -> Any:
    label = {
        "description": visible(parameter.name) + "*" * parameter.required,
        "tooltip": clip(parameter.prose, 300),
        **_WIDE,
    }
    choices = (
        [True, False] if parameter.types == {"boolean"} else parameter.enum if "array" not in parameter.types else []
    )
    if choices:
        return ui.Dropdown(options=[("(left out)", None), *((plain(value), value) for value in choices)], **label)
    hint = "" if "string" in parameter.types else f"{' or '.join(sorted(parameter.types)) or 'any value'}, as JSON. "
    return ui.Text(placeholder=hint + clip(parameter.prose, 100), **label)


class ProbeForm(_Form):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace, plan = workspace, workspace.probe_plan()
        self.planned = [
            (
                ui.Checkbox(
                    description=visible(f"{c['tool']} {compact(c['arguments'])}"),
                    indent=False,
                    layout={"width": "auto"},
                ),
                c,
            )
            for c in plan
        ]
        self.tool = ui.Dropdown(description="Tool", options=list(workspace.audit.offered), **_WIDE)
        self.writes = ui.Checkbox(indent=False, layout={"width": "auto"})
        self.fields = ui.VBox()
        self.call_planned, self.call = (
            self.button("Call the ticked ones", self._call_planned),
            self.button("Call", self._call),
        )
        self.tool.observe(self._lay_out, "value")
        self._lay_out(None)
        offer = [
            ui.HTML("<b>Safe calls.</b> Tick those that you approve."),
            *(box for box, _ in self.planned),
            self.call_planned,
        ]
        self.children = [
            *(offer if plan else []),
            ui.HTML("<b>One call of your own.</b>"),
            self.tool,
            self.fields,
            self.writes,
            self.call,
            self.status,
        ]
        self.fallback = table(
            ("Safe to call", "With"), [(code(call["tool"]), code(call["arguments"])) for call in plan]
        )

    def _lay_out(self, _: object) -> None:
        if self.tool.value is None:
            return
        tool = self.workspace.audit.graded[self.tool.value].definition
        self.controls = {parameter.name: (parameter, _control(parameter)) for parameter in tool.parameters}
        self.fields.children = [control for _, control in self.controls.values()]
        self.writes.value, self.writes.description = False, f"Allow writes: {objection(tool)}"
        self.writes.layout.display = None if objection(tool) else "none"

    def _run(self, tool: str, arguments: Object, **options: Any) -> str:
        record = self.workspace.probe(tool, arguments, **options)[0]
        return f"{tool}: {record['outcome']} in {record['ms']} ms. {clip(' '.join(record['text'].split()), 200)}"

    def _call_planned(self) -> str:
        return (
            "\n".join(
                self._run(c["tool"], c["arguments"], surface=c["surface"]) for box, c in self.planned if box.value
            )
            or "None is ticked."
        )

    def _call(self) -> str:
        def value(parameter: Parameter, control: Any) -> Json:
            typed = isinstance(control, ui.Text) and "string" not in parameter.types
            return parse_json(control.value, parameter.name) if typed else control.value

        given = {name: value(*pair) for name, pair in self.controls.items() if pair[1].value not in (None, "")}
        return self._run(self.tool.value, given, allow_writes=self.writes.value)


def start() -> StartForm:
    """A form that pulls a command, an address or an uploaded file into `data/`, and opens the workbench on it."""
    return StartForm()


def probe_form(workspace: Workspace) -> ProbeForm:
    """A plan of safe calls to approve, and a form that is built from a tool's input schema."""
    return ProbeForm(workspace)
