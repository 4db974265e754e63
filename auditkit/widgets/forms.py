"""The form that calls a tool, and the functions that open both forms."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import ipywidgets as ui

from auditkit.collect.credentials import is_secret_name
from auditkit.collect.files import parse_json
from auditkit.collect.secrets import needed_variables
from auditkit.model.data import AuditError, Json, Object, compact, plain
from auditkit.model.markdown import table
from auditkit.model.text import clip, code, visible
from auditkit.model.tool import Parameter
from auditkit.widgets.base import WIDE, Form, reveal
from auditkit.widgets.start_form import StartForm
from auditkit.workspace.probing import live_source, objection, surface_to_call
from auditkit.workspace.trust import keep_values
from auditkit.workspace.workspace import Workspace


def _tick(label: str) -> Any:
    return ui.Checkbox(description=visible(label), indent=False, layout={"width": "auto"})


def _control(parameter: Parameter) -> Any:
    label = {
        "description": visible(parameter.name) + ("*" if parameter.required else ""),
        "tooltip": clip(parameter.prose, 300),
        **WIDE,
    }
    choices = (
        [True, False] if parameter.types == {"boolean"} else parameter.enum if "array" not in parameter.types else []
    )
    if choices:
        return ui.Dropdown(options=[("(left out)", None), *((plain(value), value) for value in choices)], **label)
    hint = "" if "string" in parameter.types else f"{' or '.join(sorted(parameter.types)) or 'any value'}, as JSON. "
    box = ui.Password if is_secret_name(parameter.name) else ui.Text
    return box(placeholder=hint + clip(parameter.prose, 100), **label)


def _secret_boxes(workspace: Workspace) -> dict[tuple[str, str], Any]:
    """A box for each variable that a surface needs and lacks. A secret is not stored, so a new kernel has lost it."""
    boxes = {}
    for source in workspace._folder.sources():
        with suppress(AuditError):  # a saved list needs none, and a call will name any other fault
            for name in needed_variables(live_source(workspace._folder, source.name)):
                if name not in source.secrets:
                    hint = visible(f"for {source.name}; it is never stored")
                    boxes[source.name, name] = ui.Password(description=visible(name), placeholder=hint, **WIDE)
    return boxes


class ProbeForm(Form):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace, plan = workspace, workspace.probe_plan()
        self.planned = [(_tick(f"{call['tool']} {compact(call['arguments'])}"), call) for call in plan]
        self.tool = ui.Dropdown(description="Tool", options=list(workspace.audit.offered), **WIDE)
        self.writes = _tick("")
        self.fields, self.secrets = ui.VBox(), _secret_boxes(workspace)
        self.call_planned = self.button("Call the ticked ones", self._call_planned)
        self.call = self.button("Call", self._call)
        self.tool.observe(self._lay_out, "value")
        self.writes.observe(self._arm, "value")
        self._objection = ""
        self._lay_out(None)
        offer = [
            ui.HTML("<b>Safe calls.</b> Tick those that you approve."),
            *(box for box, _ in self.planned),
            self.call_planned,
        ]
        self.children = [
            *self.secrets.values(),
            *(offer if plan else []),
            ui.HTML("<b>One call of your own.</b>"),
            self.tool,
            self.fields,
            self.writes,
            self.call,
            self.outcome,
        ]
        self.fallback = table(
            ("Safe to call", "With"), [(code(call["tool"]), code(call["arguments"])) for call in plan]
        )

    def _lay_out(self, _: object) -> None:
        if self.tool.value is None:
            self.call.disabled = True
            return
        surface = surface_to_call(self.workspace.audit.offered[self.tool.value])
        tool, self._objection = surface.by_name[self.tool.value], objection(self.tool.value, surface)
        self._as_call = tool.as_call
        self.controls = {parameter.name: (parameter, _control(parameter)) for parameter in tool.parameters}
        self.fields.children = [control for _, control in self.controls.values()]
        self.writes.value, self.writes.description = False, f"Allow writes, for one call: {self._objection}"
        reveal(self.writes, self._objection)
        self._arm(None)

    def usable(self, button: Any) -> bool:
        return button is not self.call or self.writes.value or not self._objection

    def _arm(self, _: object) -> None:
        self.call.disabled = not self.usable(self.call)

    def _run(self, tool: str, arguments: Object, **options: Any) -> str:
        folder = self.workspace._folder
        for source in folder.sources():
            typed = {name: box.value for (of, name), box in self.secrets.items() if of == source.name and box.value}
            keep_values(folder.path, replace(source, secrets=typed))
        record = self.workspace.probe(tool, arguments, **options)[0]
        return f"{tool}: {record['outcome']} in {record['ms']} ms. {clip(' '.join(record['text'].split()), 200)}"

    def _call_planned(self) -> str:
        ticked = [call for box, call in self.planned if box.value]
        return (
            "\n".join(self._run(c["tool"], c["arguments"], surface=c["surface"]) for c in ticked) or "None is ticked."
        )

    def _call(self) -> str:
        def value(parameter: Parameter, control: Any) -> Json:
            typed = not isinstance(control, ui.Dropdown) and "string" not in parameter.types
            return parse_json(control.value, parameter.name) if typed else control.value

        given = {name: value(*pair) for name, pair in self.controls.items() if pair[1].value not in (None, "")}
        allowed, self.writes.value = self.writes.value, False
        return self._run(self.tool.value, self._as_call(given), allow_writes=allowed)


def start() -> StartForm:
    """A form that pulls a command, an address or an uploaded file into `data/`, and opens the workbench on it."""
    return StartForm()


def probe_form(workspace: Workspace) -> ProbeForm:
    """A plan of safe calls to approve, and a form that is built from a tool's input schema."""
    return ProbeForm(workspace)
