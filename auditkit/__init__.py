"""Audit the tool definitions of MCP servers. The names in `__all__` are the public ones."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from auditkit.audit import Audit
    from auditkit.collect.sources import list_servers
    from auditkit.compare import diff
    from auditkit.export.manifest import manifest, starter_prompts
    from auditkit.export.spec import report, show
    from auditkit.fleet import audit_fleet
    from auditkit.gather import check
    from auditkit.model.data import AuditError
    from auditkit.model.settings import Source
    from auditkit.rules.base import Fault, rule
    from auditkit.share import binder_link
    from auditkit.widgets.forms import probe_form, start
    from auditkit.widgets.workbench import workbench
    from auditkit.workspace import Workspace, pull

__all__ = [
    "Audit", "AuditError", "Fault", "Source", "Workspace", "audit_fleet", "binder_link", "check", "diff",
    "list_servers", "manifest", "probe_form", "pull", "report", "rule", "show", "start", "starter_prompts", "workbench",
]  # fmt: skip

# Searched in order on first use, so that a command never pays for the widgets.
_HOMES = (
    "model.data", "model.settings", "rules.base", "audit", "collect.sources", "gather", "workspace", "compare", "share",
    "export.spec", "export.manifest", "fleet", "widgets.workbench", "widgets.forms",
)  # fmt: skip


def __getattr__(name: str) -> Any:
    for home in _HOMES if name in __all__ else ():
        value = getattr(import_module(f"auditkit.{home}"), name, None)
        if getattr(value, "__module__", None) == f"auditkit.{home}":
            return value
    raise AttributeError(f"module 'auditkit' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
