"""Telling the user what a slow step is doing, and what they should know of its outcome."""

import sys
from collections.abc import Callable
from contextvars import ContextVar
from threading import Event
from typing import Any

from auditkit.model.text import one_line, visible

# A form sets this: it shows progress in its own way, and gathers the notices here.
NOTICES: ContextVar[list[str] | None] = ContextVar("NOTICES", default=None)
# Set this in the thread that pulls. Any thread can then set the event, which ends the server and raises AuditError.
CANCEL: ContextVar[Event | None] = ContextVar("CANCEL", default=None)
# A form sets this to show the address at which the user signs in.
SIGN_IN: ContextVar[Callable[[str], None] | None] = ContextVar("SIGN_IN", default=None)
IN_A_COMMAND: ContextVar[bool] = ContextVar("IN_A_COMMAND", default=False)
_ARGUMENTS = {"--header": "headers", "--server": "servers", "--key-env": "key_variable", "--stdio": "command"}


def _in_notebook() -> bool:
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


def _display(text: str, **options: Any) -> Any:
    return sys.modules["IPython.display"].display({"text/plain": one_line(text)}, raw=True, **options)


def progress_line(label: str) -> Callable[[str], None]:
    """One line that is updated in a notebook, and plain lines on a terminal's stderr."""
    if NOTICES.get() is not None:
        return lambda state: None
    if _in_notebook():
        handle = _display(label, display_id=True)
        return lambda state: handle.update({"text/plain": one_line(f"{label}: {state}")}, raw=True)
    if sys.stderr.isatty():
        return lambda state: print(
            f"\r\x1b[K{one_line(f'{label}: {state}')}", end="" if state[-1] != "." else "\n", file=sys.stderr
        )
    return lambda state: None


def tell(notice: str) -> None:
    if (notices := NOTICES.get()) is not None:
        notices.append(notice)
    elif _in_notebook():
        _display(notice)
    else:
        print(one_line(notice), file=sys.stderr)


def ask(question: str) -> str | None:
    """What the user answers in a terminal or a notebook. None if nobody is there, or only a form."""
    if NOTICES.get() is not None or not (_in_notebook() or (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())):
        return None
    shown, _, prompt = visible(question).rpartition("\n")
    print(shown, file=sys.stderr, flush=True)
    try:
        if _in_notebook():
            return input(f"{prompt} ").strip().lower()
        print(prompt, end=" ", file=sys.stderr, flush=True)  # stdout may go to a file
        return input().strip().lower()
    except (EOFError, NotImplementedError):  # a notebook that is run as a job has no input
        return None


def option(flag: str) -> str:
    """A flag of the command, or else the argument that Python has in its place."""
    return flag if IN_A_COMMAND.get() else f"`{_ARGUMENTS.get(flag, flag[2:].replace('-', '_'))}=`"


def advice(elsewhere: str, in_a_form: str, in_a_command: str = "") -> str:
    """What to do about an error. Somebody at a form has boxes, and no flags."""
    return in_a_form if NOTICES.get() is not None else (IN_A_COMMAND.get() and in_a_command) or elsewhere
