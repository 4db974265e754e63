"""The form that starts an audit with no code."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import ipywidgets as ui

from auditkit.collect.fetching import SourceFile
from auditkit.collect.files import decode, locate, relative
from auditkit.collect.form_input import Access, typed_pairs, typed_source
from auditkit.collect.published import package_run_by
from auditkit.collect.secrets import origin
from auditkit.model.data import MAX_BYTES, AuditError
from auditkit.model.settings import DEFAULT_TIMEOUT
from auditkit.model.text import clip, counted, listing, one_line
from auditkit.widgets.base import QUIET, RED, WIDE, Form, as_html, reveal
from auditkit.widgets.workbench import workbench
from auditkit.workspace.add_source import PulledList, receive
from auditkit.workspace.pulling import audits, other_product
from auditkit.workspace.workspace import Workspace

_FLOWS = [("none", ""), ("in a browser on this machine", "browser"), ("client credentials", "client-credentials")]
_EXAMPLES = "uvx mcp-server-time   or   example.org/mcp   or   tools.json"
_INDENTED = {"margin": "2px 0 2px 13.8em"}


def _titles() -> list[str]:
    return list(dict.fromkeys(audits().values()))


class _AccessBoxes(ui.VBox):  # type: ignore[misc]
    def __init__(self) -> None:
        self.token = ui.Password(description="Token", placeholder="if the server needs one; it is never stored", **WIDE)
        self.token_name = ui.Text(
            description="Token's name",
            placeholder="a command's variable, such as API_KEY, or a header such as X-Api-Key",
            **WIDE,
        )
        self.headers = ui.Textarea(description="Headers", placeholder="X-Team: billing\none a line", **WIDE)
        self.env = ui.Textarea(description="Variables", placeholder="AWS_REGION=us-east-1\none a line", **WIDE)
        self.timeout = ui.BoundedFloatText(DEFAULT_TIMEOUT, min=1, max=86_400, description="Timeout (seconds)", **WIDE)
        self.flow = ui.Dropdown(description="OAuth", options=_FLOWS, **WIDE)
        self.client = {
            "client_id": ui.Text(description="Client ID", placeholder="if you have registered a client", **WIDE),
            "client_secret": ui.Password(description="Client secret", **WIDE),
            "issuer": ui.Text(description="Issuer", placeholder="the authorization server's address", **WIDE),
        }
        client = ui.VBox(list(self.client.values()), layout={"display": "none"})
        self.flow.observe(lambda change: reveal(client, change.new), "value")
        rest = ui.VBox([self.headers, self.env, self.timeout, self.flow, client])
        more = ui.Accordion([rest], titles=["More settings"], layout=WIDE["layout"])
        self._sent: list[tuple[Any, str]] = []
        super().__init__([self.token, self.token_name, more])

    def read(self) -> Access:
        client = {key: value for key, box in self.client.items() if (value := box.value.strip())}
        if self.flow.value == "client-credentials" and len(client) < len(self.client):
            raise AuditError("Client credentials need “Client ID”, “Client secret” and “Issuer”.")
        return Access(
            token=self.token.value.strip(),
            token_name=self.token_name.value.strip(),
            headers=typed_pairs(self.headers.value, ":", "Headers"),
            env=typed_pairs(self.env.value, "=", "Variables"),
            oauth={"flow": self.flow.value} | client if self.flow.value else {},
            timeout=0 if self.timeout.value == DEFAULT_TIMEOUT else self.timeout.value,
        )

    def mark_as_sent(self) -> None:
        boxes = (self.token, self.token_name, self.headers, self.env, self.flow, *self.client.values())
        self._sent = [(box, box.value) for box in boxes]

    def clear(self, _: object = None) -> None:
        """What was sent to one server must not go to the next. What has been typed since then stays."""
        sent, self._sent = self._sent, []
        for box in (box for box, value in sent if box.value == value):
            box.value = ""


class StartForm(Form):
    """`workspace` is the audit that was last pulled."""

    fallback = "In JupyterLab this is a form that takes a command, an address or a file, and pulls its tools."

    def __init__(self) -> None:
        super().__init__()
        self.workspace: Workspace | None = None
        self._upload: SourceFile | None = None
        self._offered: list[Any] = []  # the buttons of the question or the audit that is shown
        self.name = ui.Combobox(
            description="Audit name", placeholder="a new name, or an audit to add to", options=_titles(), **WIDE
        )
        self.source = ui.Text(description="Command or address", placeholder=_EXAMPLES, **WIDE)
        self.upload = ui.FileUpload(description="or a file", layout=_INDENTED)
        self.server = ui.Dropdown(description="Server", **WIDE)
        self.published = ui.Checkbox(
            description="Also get the package's code, and read it", indent=False, layout=_INDENTED | {"width": "auto"}
        )
        self.code = ui.Text(
            description="Code folder", placeholder="if you have the server's code; it is only read", **WIDE
        )
        self._access, self.result, self.pull = _AccessBoxes(), ui.VBox(), self.button("Pull", self._pull)
        self.source.observe(self._typed, "value")
        self.upload.observe(self._uploaded, "value")
        self.server.observe(self._access.clear, "value")
        self.server.observe(self._offer_code, "value")
        self._list(None)
        warning = "A command runs that program on this machine. A file is a saved tool list or a client's config."
        self.children = [
            *(self.name, self.source, self.upload, self.server, self.published, self.code, self._access),
            *(ui.HTML(as_html(warning, QUIET)), self.pull, self.outcome, self.result),
        ]

    def usable(self, button: Any) -> bool:
        return button in (self.pull, self.trust) or button in self._offered

    def _list(self, file: SourceFile | None) -> None:
        servers = file.servers() if file and not file.lists_tools else {}
        self.server.options = [(one_line(f"{name}: {how}"), name) for name, how in servers.items()]
        self.server.index = 0 if servers else None
        reveal(self.server, servers)
        self._offer_code()

    def _offer_code(self, _: object = None) -> None:
        command = (self.server.label or "").partition(": ")[2] or self.source.value
        reveal(self.published, package_run_by(command.split()))

    def _typed(self, _: object) -> None:
        self._upload, self.source.placeholder = None, _EXAMPLES
        self._access.clear()
        self._list(None)
        with suppress(AuditError, OSError):  # it is still being typed, and Pull will name any fault
            if (path := Path(typed_source(self.source.value).path)).is_file():
                self._list(SourceFile.read(path))

    def _uploaded(self, _: object) -> None:
        if not self.upload.value:
            return
        sent, self.source.value = self.upload.value[0], ""
        self.upload.value = ()  # or the file would be saved with the notebook's widgets
        self._typed(None)
        try:
            if len(sent["content"]) > MAX_BYTES:
                raise AuditError(f"{sent['name']} is larger than the limit of {MAX_BYTES // 10**6} MB. Split it.")
            self._upload = SourceFile(locate(".") / Path(sent["name"]).name, decode(bytes(sent["content"])))
            self._list(self._upload)
            self.source.placeholder = one_line(f"the uploaded file, {sent['name']}")
            self.status.value = as_html(f"Uploaded {sent['name']}.")
        except AuditError as error:
            self.status.value = as_html(str(error), RED)

    def _pull(self) -> str:
        self.workspace, self.result.children = None, []
        if not (given := typed_source(self.source.value) if self.source.value.strip() else self._upload):
            raise AuditError("Type a command or an address, or upload a file.")
        title = self.name.value.strip()
        access = self._access.read()
        self._access.mark_as_sent()
        pulled = receive(given, self.server.value or "", title, access)
        self._access.clear()
        package = package_run_by(pulled.pull.source.argv) if self.published.value else ""
        pulled.code = self.code.value.strip() or package
        if not pulled.near:
            return self._open(pulled.as_new_audit(title))
        if pulled.same:
            return self._open(pulled.keep(pulled.near, pulled.same))
        return self._ask(pulled, pulled.near)

    def _ask(self, pulled: PulledList, near: Path) -> str:
        def answer(keep: Callable[[], Workspace]) -> str:
            return self._open(keep())

        held, snapshot = pulled.held, pulled.pull.snapshot
        choices: dict[str, Callable[[], Workspace]] = {
            "A new audit": lambda: pulled.as_new_audit(self.name.value.strip()),
            "Another surface": partial(pulled.as_new_surface, near),
        }
        choices |= {f"A new version of {s.surface}": partial(pulled.keep, near, s.surface) for s in held}
        self._offered = [self.button(one_line(label), partial(answer, keep), "") for label, keep in choices.items()]
        meaning = (
            "A new audit is for another product; change “Audit name” now to name it. Another surface is one more way "
            "in to the same product, and is compared with the others. A new version is compared with the last pull."
        )
        buttons = ui.HBox(self._offered, layout={"flex_flow": "row wrap"})
        self.result.children = [buttons, ui.HTML(as_html(meaning, QUIET))]
        has = listing(f"{s.surface} ({counted(len(s.tools), 'tool')})" for s in held) or "no list yet"
        return (
            f"{snapshot.surface} has {counted(len(snapshot.tools), 'tool')}, and "
            f"{relative(near, locate('.'))} already holds {has}. {other_product(snapshot, held)}\n"
            "Nothing is saved yet. What is it?"
        )

    def _open(self, workspace: Workspace) -> str:
        self.code.value = ""  # it is this server's, and the audit remembers it
        self._show(workspace)
        self.name.options = _titles()
        return f"Pulled into {relative(workspace.path, locate('.'))}."

    def _show(self, workspace: Workspace) -> None:
        def remove(surface: str) -> str:
            workspace._folder.forget(surface)
            self._show(workspace)
            return f"Removed {surface}. Its snapshots stay in the folder."

        surfaces = workspace.audit.settings.surfaces
        self._offered = [self.button(one_line(f"Remove {name}"), partial(remove, name), "") for name in surfaces]
        labels = [ui.Label(clip(one_line(origin(source) or str(source.path)), 120)) for source in surfaces.values()]
        rows = [ui.HBox(row) for row in zip(self._offered, labels, strict=True)]
        listed = ui.Accordion([ui.VBox(rows)], titles=[counted(len(rows), "surface")], layout=WIDE["layout"])
        self.workspace, self.result.children = workspace, [*([listed] if len(rows) > 1 else []), workbench(workspace)]
