"""What the widgets share: a fallback without a browser, and forms whose buttons work in the background."""

import html
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from threading import Event, Lock, Thread
from typing import Any

import ipywidgets as ui

from auditkit.collect.progress import CANCEL, NOTICES, SIGN_IN
from auditkit.model.data import AuditError, Object
from auditkit.model.text import visible
from auditkit.workspace.trust import Approval, UntrustedError

WIDE: Object = {"layout": {"width": "min(98%, 52em)"}, "style": {"description_width": "13em"}}
QUIET, RED = "var(--jp-ui-font-color2)", "var(--jp-error-color1)"
_FITTED = {"width": "auto", "align_self": "flex-start", "flex": "none"}


def _has_browser() -> bool:
    """nbconvert runs cells with input turned off. Its HTML would otherwise load a dead widget from a CDN."""
    shell = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
    return bool(hasattr(shell, "kernel") and shell.kernel.get_parent().get("content", {}).get("allow_stdin"))  # type: ignore[union-attr]


def with_fallback(widget: Any, markdown: str) -> Object:
    view = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
    bundle: Object = {"text/markdown": str(markdown), "text/plain": f"<{type(widget).__name__}>"}
    return bundle | {"application/vnd.jupyter.widget-view+json": view} if _has_browser() else bundle


def as_html(text: str, colour: str = "inherit") -> str:
    style = f"color: {colour}; line-height: 1.4; white-space: pre-wrap; overflow-wrap: anywhere; max-width: 52em"
    return f'<div style="{style}">{html.escape(visible(text))}</div>'


def reveal(widget: Any, shown: object) -> None:
    widget.layout.display = None if shown else "none"


class Form(ui.VBox):  # type: ignore[misc]
    fallback = ""

    def __init__(self) -> None:
        super().__init__()
        self.status, self._clock = ui.HTML(), ui.HTML()
        self._busy, self._cancelled = Lock(), Event()
        self.cancel = ui.Button(description="Cancel")
        self.cancel.on_click(lambda _: self._cancelled.set())
        self._running = ui.HBox([self._clock, self.cancel], layout={"display": "none", "align_items": "baseline"})
        self._approvals: list[Approval] = []
        self.trust = self.button("Trust", self._trust, "warning")
        reveal(self.trust, False)
        self.outcome = ui.VBox([self._running, self.status, self.trust])

    def _trust(self) -> str:
        for approval in self._approvals:
            approval.give()
        return "It is trusted now. Try again."

    def button(self, label: str, act: Callable[[], str], style: str = "primary") -> Any:
        def pressed(button: Any) -> None:
            # The second click of a double click is sent before the browser has heard of the first.
            if not button.disabled and self._busy.acquire(blocking=False):
                self._cancelled, button.disabled = Event(), True
                Thread(target=self._watch, args=(button, act), daemon=True).start()

        made = ui.Button(description=label, button_style=style, layout=_FITTED)
        made.on_click(pressed)
        return made

    def usable(self, button: Any) -> bool:
        """Whether a button can be pressed again once its work is done."""
        return True

    def _show_sign_in(self, url: str) -> None:
        link = (
            f'<a href="{html.escape(url)}" target="_blank" style="text-decoration: underline">open the sign-in page</a>'
        )
        self.status.value = f"Sign in with the browser. If none has opened, {link}."

    def _work(self, act: Callable[[], str]) -> str:
        notices: list[str] = []
        NOTICES.set(notices)
        CANCEL.set(self._cancelled)
        SIGN_IN.set(self._show_sign_in)
        asked: list[Approval] = []
        try:
            return as_html("\n".join([act(), *notices]))
        except Exception as error:  # an error in a thread would show nowhere
            asked = error.approvals if isinstance(error, UntrustedError) else []
            return as_html(str(error) if isinstance(error, AuditError) else repr(error), RED)
        finally:
            self._approvals = asked
            reveal(self.trust, asked)

    def _watch(self, button: Any, act: Callable[[], str]) -> None:
        started, self.status.value = time.monotonic(), ""
        reveal(self._running, True)
        with ThreadPoolExecutor(1) as pool:
            work = pool.submit(self._work, act)
            while not work.done():
                self._clock.value = as_html(f"Working… {time.monotonic() - started:.0f} s")
                wait([work], timeout=1)
        reveal(self._running, False)
        button.disabled, self.status.value = not self.usable(button), work.result()
        self._busy.release()

    def _repr_mimebundle_(self, **_: Any) -> Object:
        return with_fallback(self, self.fallback)
