"""The manifest: a stable, diffable statement of what each surface offers, and a tool reference made from it."""

import json

from auditkit.analysis.diff import changes
from auditkit.analysis.prompts_resources import offered, part_changes
from auditkit.audit.audit import Audit
from auditkit.export.tables import to_csv
from auditkit.model.data import (
    AuditError,
    Json,
    Object,
    as_dict,
    as_list,
    as_text,
    canonical,
    require_version,
    sorted_json,
)
from auditkit.model.markdown import Markdown, inline
from auditkit.model.surface import PARTS, Snapshot
from auditkit.model.text import clip, code
from auditkit.model.tool import Tool
from auditkit.reading.actions import described
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.prompts_resources import all_entries
from auditkit.reading.results import result_of
from auditkit.reading.sentences import boundaries, sample_prompts, triggers
from auditkit.reading.stated_values import examples
from auditkit.reading.text import parse
from auditkit.reading.tool import ToolReading
from auditkit.spec.document import render

MANIFEST_VERSION = 1
_SENT = {
    "name": "name",
    "description": "description",
    "input_schema": "inputSchema",
    "output_schema": "outputSchema",
    "annotations": "annotations",
}


def _budget_class(audit: Audit, tool: ToolReading, issues_handles: bool) -> str:
    if tool.is_deprecated or tool.name.startswith(("_", "internal", "legacy", "debug")):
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


def _entries(audit: Audit, surface: SurfaceIndex) -> list[Object]:
    produced: dict[str, set[str]] = {name: set() for name in surface.by_name}
    consumed: dict[str, set[str]] = {name: set() for name in surface.by_name}
    for passed in surface.handoffs:
        consumed[passed.parameter.tool.name].add(passed.parameter.name)
        for source in passed.sure_sources:
            produced[source].add(passed.parameter.name)
    entries = []
    for name, tool in sorted(surface.by_name.items()):
        does, recorded = described(tool), result_of(tool).successes
        formats = {p.name: as_list(p.schema.get("examples")) or examples(p.prose) for p in tool.parameters if p.shape}
        read: Object = {
            "side_effects": sorted(does.actions - {"reads"}) + (["writes a file"] if does.file_evidence else []),
            "sample_prompts": sample_prompts(tool),
            "symptom_triggers": triggers(tool),
            "negative_space": boundaries(tool),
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
            | json.loads(json.dumps(supplied, default=lambda moment: moment.isoformat()))  # TOML has times
            | {
                "handles_produced": sorted(produced[name]),
                "handles_consumed": sorted(consumed[name]),
                "tokens": tool.tokens["total"],
                "from_auditor": sorted(supplied),
            }
        )
    return entries


def _beside_tools(snapshot: Snapshot) -> Object:
    stated: Object = canonical({"instructions": ""} | offered(snapshot))
    return stated | {part: sorted(stated[part], key=sorted_json) for part in PARTS if part in stated}


def manifest(audit: Audit) -> Object:
    """Its form is in manifest.schema.json."""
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
        | _beside_tools(surface.snapshot)
        for surface in sorted(audit.surfaces, key=lambda surface: surface.name)
    }
    return {
        "format": "auditkit-manifest",
        "version": MANIFEST_VERSION,
        "name": audit.name,
        "unique_tools": len(audit.offered),
        "surfaces": surfaces,
    }


def _as_sent(entry: Json) -> Object:
    return {sent: entry[key] for key, sent in _SENT.items() if as_dict(entry).get(key) is not None}


def _surface(name: str, stored: Json) -> SurfaceIndex:
    return SurfaceIndex(Snapshot(name, list(map(_as_sent, as_list(as_dict(stored).get("tools"))))))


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
            + part_changes(as_dict(old[name]), new[name])
        ]
    return found


def reference(made: Object) -> Markdown:
    def row(entry: Object) -> tuple[object, ...]:
        tool = Tool(_as_sent(entry))
        names = [f"**{inline(code(p.name))}**" if p.required else inline(code(p.name)) for p in tool.parameters]
        summary = clip(parse(tool.description).opening, 200)
        effects = ", ".join(map(str, entry["side_effects"])) or "reads"
        return code(tool.name), summary, Markdown(", ".join(names)), effects

    def others(surface: Object) -> list[tuple[str, str, str]]:
        listed = all_entries(surface)
        return [(e.noun, code(e.key), clip(parse(as_text(e.raw.get("description"))).opening, 200)) for e in listed]

    rows = {name: list(map(row, surface["tools"])) for name, surface in made["surfaces"].items()}
    beside = {name: others(surface) for name, surface in made["surfaces"].items()}
    return render("reference", manifest=made, rows=rows, others=beside)


def starter_prompts(audit: Audit) -> str:
    listed = (entry for surface in audit.surfaces for entry in _entries(audit, surface))
    entries = {entry["name"]: entry for entry in listed if as_text(entry["name"])}
    return to_csv(
        [("prompt", "tool"), *((p, name) for name, entry in entries.items() for p in (*entry["sample_prompts"], ""))]
    )
