"""The public functions that export an audit: report, show, chart, manifest and starter_prompts."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from auditkit.audit.audit import Audit
from auditkit.collect.files import locate
from auditkit.collect.progress import tell
from auditkit.export import manifest as manifests
from auditkit.model.data import Object, one_of, pretty
from auditkit.model.markdown import Markdown, fenced, inline
from auditkit.spec import document
from auditkit.workspace.safe_output import write_output
from auditkit.workspace.workspace import Workspace

if TYPE_CHECKING:
    from auditkit.export.charts import Chart

Auditable = Audit | Workspace | str | Path


class Csv(str):
    """Text that a cell shows line by line."""

    def _repr_markdown_(self) -> str:
        return fenced(self)


def link(label: object, path: Path, start: Path) -> Markdown:
    """A link to a file, for Markdown that is shown from the folder `start`."""
    with suppress(ValueError):  # on another drive
        path = Path(os.path.relpath(path, start))
    return Markdown(f"[{inline(label)}]({quote(path.as_posix())})")


def audit_of(subject: Auditable) -> Audit:
    if isinstance(subject, Audit):
        return subject
    return (subject if isinstance(subject, Workspace) else Workspace(subject)).audit


def report(subject: Auditable, to: str | Path | None = None, *, summary: bool = False) -> Markdown:
    """The audit spec, or its two-page summary. With `to`, it is also written to that file."""
    audit = audit_of(subject)
    text = document.whole(audit, summary)
    if to:
        write_output(locate(to), text, audit.settings.inputs)
    return text


def show(subject: Auditable, view: str) -> Markdown:
    """One part of the spec: verdict, surfaces, clients, inventory, scorecard, tokens, handoffs, probes or routing.

    The view `directories` is what Anthropic's and OpenAI's directories require, met or not.
    """
    audit = audit_of(subject)
    # A part that is shown alone must say so if it rests on an old snapshot. The verdict has all the caveats.
    errors = tuple(surface.error for surface in audit.surfaces if surface.error and view != "verdict")
    warnings = [f"⚠ {inline(note)}" for note in audit.caveats if note.endswith(errors)]
    return Markdown("\n\n".join([*warnings, document.part(audit, view)]))


def chart(subject: Auditable, view: str) -> "Chart":
    """A picture: `tokens`, by tool and by part of the definition, or `routing`, the tools that a search mixes up."""
    from auditkit.export import charts  # Matplotlib is slow to load

    views = {"tokens": charts.tokens, "routing": charts.routing}
    return views[one_of("view", view, views)](audit_of(subject))


def manifest(subject: Auditable, to: str | Path | None = None) -> Object:
    """What each surface offers, as a dict. With `to`, it is also written to that file."""
    audit = audit_of(subject)
    made = manifests.manifest(audit)
    if to:
        write_output(locate(to), pretty(made), audit.settings.inputs)
    return made


def starter_prompts(subject: Auditable, to: str | Path | None = None) -> str:
    """A CSV to fill in: each tool's sample prompts, and a blank row for a request in a user's own words.

    With `to`, it is also written to that file, unless the file exists.
    """
    text = Csv(manifests.starter_prompts(audit_of(subject)))
    if to and locate(to).exists():
        tell(f"{to} exists, and was left as it is.")
    elif to:
        write_output(locate(to), text, we_named_it=True)
        tell(f"Wrote {to}. Fill in its blank prompts.")
    return text
