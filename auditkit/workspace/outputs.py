"""The exports of an audit, a workspace or a folder."""

from pathlib import Path

from auditkit.audit.audit import Audit
from auditkit.collect.files import locate, write_json, write_text
from auditkit.export import manifest as manifests
from auditkit.export import spec
from auditkit.model.markdown import Markdown
from auditkit.workspace.workspace import Workspace

Auditable = Audit | Workspace | str | Path


def audit_of(subject: Auditable) -> Audit:
    if isinstance(subject, Audit):
        return subject
    return (subject if isinstance(subject, Workspace) else Workspace(subject)).audit


def report(subject: Auditable, to: str | Path | None = None, *, summary: bool = False) -> Markdown:
    """The audit spec, or its two-page summary. With `to`, it is also written to that file."""
    text = spec.whole(audit_of(subject), summary)
    if to:
        write_text(locate(to), text)
    return text


def show(subject: Auditable, view: str) -> Markdown:
    """One part of the spec: verdict, surfaces, clients, inventory, scorecard, tokens, handoffs, probes or routing."""
    return spec.part(audit_of(subject), view)


def manifest(subject: Auditable, to: str | Path | None = None) -> manifests.Manifest:
    """What each surface offers, as a dict. With `to`, it is also written to that file."""
    made = manifests.manifest(audit_of(subject))
    if to:
        write_json(locate(to), made)
    return made


def starter_prompts(subject: Auditable) -> str:
    """A CSV to fill in: each tool's sample prompts, and a blank row for a request in a user's own words."""
    return manifests.starter_prompts(audit_of(subject))
