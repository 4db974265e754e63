"""Telling the user what a slow step is doing."""

import sys
from collections.abc import Callable

from auditkit.model.text import one_line


def progress_line(label: str) -> Callable[[str], None]:
    """One line that is updated in a notebook, and plain lines on a terminal's stderr."""
    shell = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
    if shell and hasattr(shell, "kernel"):
        handle = sys.modules["IPython.display"].display({"text/plain": one_line(label)}, raw=True, display_id=True)
        return lambda state: handle.update({"text/plain": one_line(f"{label}: {state}")}, raw=True)
    if sys.stderr.isatty():
        return lambda state: print(
            f"\r\x1b[K{one_line(f'{label}: {state}')}", end="" if state[-1] != "." else "\n", file=sys.stderr
        )
    return lambda state: None
