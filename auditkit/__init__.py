"""Audit the tool definitions of MCP servers. The names in `__all__` are the public ones."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from auditkit.audit.audit import Audit
    from auditkit.collect.sources import list_servers
    from auditkit.model.data import AuditError
    from auditkit.model.settings import Source
    from auditkit.rules.base import Fault, rule
    from auditkit.widgets.forms import probe_form, start
    from auditkit.widgets.workbench import workbench
    from auditkit.workspace.compare import diff
    from auditkit.workspace.fleet import audit_fleet
    from auditkit.workspace.loading import check
    from auditkit.workspace.outputs import chart, manifest, report, show, starter_prompts
    from auditkit.workspace.share import binder_link
    from auditkit.workspace.workspace import Workspace, pull

__all__ = [
    "Audit",
    "AuditError",
    "Fault",
    "Source",
    "Workspace",
    "audit_fleet",
    "binder_link",
    "chart",
    "check",
    "diff",
    "list_servers",
    "manifest",
    "probe_form",
    "pull",
    "report",
    "rule",
    "show",
    "start",
    "starter_prompts",
    "workbench",
]

# Each is imported on first use, so that a command never pays for the widgets.
_HOMES = {
    "Audit": "audit.audit", "AuditError": "model.data", "Fault": "rules.base", "Source": "model.settings",
    "Workspace": "workspace.workspace", "audit_fleet": "workspace.fleet", "binder_link": "workspace.share",
    "check": "workspace.loading", "diff": "workspace.compare", "list_servers": "collect.sources",
    "manifest": "workspace.outputs", "probe_form": "widgets.forms", "pull": "workspace.workspace",
    "report": "workspace.outputs", "rule": "rules.base", "show": "workspace.outputs", "start": "widgets.forms",
    "starter_prompts": "workspace.outputs", "workbench": "widgets.workbench", "chart": "workspace.outputs",
}  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'auditkit' has no attribute {name!r}")
    return getattr(import_module(f"auditkit.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
