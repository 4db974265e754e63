"""What a widget shows where no browser is attached to the kernel."""

import sys
from typing import Any

from auditkit.model.data import Object


def _has_browser() -> bool:
    """nbconvert runs cells with input turned off. Its HTML would otherwise load a dead widget from a CDN."""
    shell = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
    return bool(hasattr(shell, "kernel") and shell.kernel.get_parent().get("content", {}).get("allow_stdin"))  # type: ignore[union-attr]


def with_fallback(widget: Any, markdown: str) -> Object:
    view = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
    bundle: Object = {"text/markdown": str(markdown), "text/plain": f"<{type(widget).__name__}>"}
    return bundle | {"application/vnd.jupyter.widget-view+json": view} if _has_browser() else bundle
