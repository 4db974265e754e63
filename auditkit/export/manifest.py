"""The manifest: a stable, diffable statement of what each surface offers, and a tool reference made from it."""

from pathlib import Path

from auditkit.analysis.diff import changes
from auditkit.analysis.effects import effect
from auditkit.analysis.handoffs import handoffs
from auditkit.analysis.inventory import inventory
from auditkit.analysis.parameters import shape
from auditkit.analysis.results import successes
from auditkit.analysis.statements import examples
from auditkit.analysis.words import lower_description, sentences
from auditkit.audit import Audit
from auditkit.export.spec import Auditable, audit_of, render
from auditkit.export.tables import to_csv
from auditkit.files import locate, write_json
from auditkit.model.data import AuditError, Json, Object, as_dict, as_list, canonical, require_version
from auditkit.model.markdown import Markdown, inline
from auditkit.model.surface import Snapshot, Surface
from auditkit.model.text import clip, code
from auditkit.model.tool import Tool
from auditkit.rules.choosing import boundaries, sample_prompts, triggers

MANIFEST_VERSION = 1
_SENT = {
    "name": "name",
    "description": "description",
    "input_schema": "inputSchema",
    "output_schema": "outputSchema",
    "annotations": "annotations",
}


def _budget_class(audit: Audit, tool: Tool, issues_handles: bool) -> str:
    if "deprecated" in lower_description(tool)[:200] or tool.name.startswith(("_", "internal", "legacy", "debug")):
        return "internal_or_legacy"
    hosted = {
        surface.name
        for surface in audit.surfaces
        if surface.snapshot.transport in ("http", "sse") or "hosted" in surface.name
    }
    if {surface.name for surface in audit.offered[tool.name]} <= hosted and len(hosted) < len(audit.surfaces):
        return "hosted_only"
    small = len(audit.offered) < audit.settings.thresholds["large_surface"]
    return "core" if small or issues_handles else "specialized"


def _entries(audit: Audit, surface: Surface) -> list[Object]:
    produced: dict[str, set[str]] = {name: set() for name in surface.by_name}
    consumed: dict[str, set[str]] = {name: set() for name in surface.by_name}
    for passed in handoffs(surface):
        consumed[passed.consumer.name].add(passed.parameter.name)
        for source in passed.sure_sources:
            produced[source].add(passed.parameter.name)
    entries = []
    for name, tool in sorted(surface.by_name.items()):
        does, recorded = effect(tool), successes(tool, surface)
        formats = {p.name: as_list(p.schema.get("examples")) or examples(p.prose) for p in tool.parameters if shape(p)}
        read: Object = {
            "side_effects": sorted(does.actions - {"reads"}) + ["writes a file"] * bool(does.file_evidence),
            "sample_prompts": sample_prompts(tool),
            "symptom_triggers": triggers(tool, surface),
            "negative_space": boundaries(tool, surface),
            "format_examples": {key: values for key, values in sorted(formats.items()) if values},
            "budget_class": _budget_class(audit, tool, bool(produced[name])),
        }
        supplied = {key: value for key, value in surface.settings.tools.get(name, {}).items() if key in read}
        entries.append(
            {key: canonical(tool.raw.get(sent)) for key, sent in _SENT.items()}
            | {
                "has_output_schema": "outputSchema" in tool.raw,
                "structured_content_seen": any(p["structured"] for p in recorded) if recorded else None,
            }
            | read
            | supplied
            | {
                "handles_produced": sorted(produced[name]),
                "handles_consumed": sorted(consumed[name]),
                "tokens": tool.tokens["total"],
                "from_auditor": sorted(supplied),
            }
        )
    return entries


def manifest(subject: Auditable, to: str | Path | None = None) -> Object:
    """The manifest of an audit, a workspace or a folder. With `to`, it is also written to that file."""
    audit = audit_of(subject)
    if failed := next((surface for surface in audit.surfaces if surface.error), None):
        raise AuditError(f"A manifest must be whole, and {failed.name} could not be pulled: {failed.error}")
    surfaces = {
        surface.name: {
            "tool_count": len(surface.by_name),
            "cut_short": surface.snapshot.cut_short or None,
            "tokens": surface.tokens,
            "tokens_exact": surface.snapshot.tokens_exact,
            "tools": _entries(audit, surface),
        }
        for surface in sorted(audit.surfaces, key=lambda surface: surface.name)
    }
    made = {
        "format": "auditkit-manifest",
        "version": MANIFEST_VERSION,
        "name": audit.name,
        "unique_tools": len(inventory(audit.surfaces).offered),
        "surfaces": surfaces,
    }
    if to:
        write_json(locate(to), made)
    return made


def _surface(name: str, stored: Json) -> Surface:
    entries = map(as_dict, as_list(as_dict(stored).get("tools")))
    return Surface(
        Snapshot(name, [{sent: e[key] for key, sent in _SENT.items() if e.get(key) is not None} for e in entries])
    )


def mismatches(committed: Json, live: Object) -> list[str]:
    """How a committed manifest differs from the live one, in what the server sends."""
    if as_dict(committed).get("format") != "auditkit-manifest":
        raise AuditError("That file is not a manifest. Write one with `auditkit manifest SOURCE -o FILE`.")
    require_version(committed, MANIFEST_VERSION, "The manifest")
    old, new = as_dict(committed.get("surfaces")), live["surfaces"]
    found = [
        f"{name}: this surface is only in the {'manifest' if name in old else 'sources'}"
        for name in sorted(old.keys() ^ new.keys())
    ]
    for name in sorted(old.keys() & new.keys()):
        found += [
            f"{name}: {c.tool}{c.pointer}: {c.detail}"
            for c in changes(_surface(name, old[name]), _surface(name, new[name]))
        ]
    return found


def reference(made: Object) -> Markdown:
    def row(entry: Object) -> tuple[object, ...]:
        tool = Tool({sent: entry[key] for key, sent in _SENT.items()})
        names = [f"**{inline(code(p.name))}**" if p.required else inline(code(p.name)) for p in tool.parameters]
        summary = clip(next(iter(sentences(tool.description)), ""), 200)
        return (
            code(tool.name),
            summary,
            Markdown(", ".join(names)),
            ", ".join(map(str, entry["side_effects"])) or "reads",
        )

    return render(
        "reference", manifest=made, rows={name: list(map(row, s["tools"])) for name, s in made["surfaces"].items()}
    )


def starter_prompts(subject: Auditable) -> str:
    """A CSV to fill in: each tool's sample prompts, and a blank row for a request in a user's own words."""
    entries = {entry["name"]: entry for surface in manifest(subject)["surfaces"].values() for entry in surface["tools"]}
    return to_csv(
        [("prompt", "tool"), *((p, name) for name, entry in entries.items() for p in (*entry["sample_prompts"], ""))]
    )
