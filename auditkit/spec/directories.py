"""Checking a server against the directories' requirements for a listing, which are in rules/directories.toml."""

from collections.abc import Callable

from auditkit.audit.audit import Audit
from auditkit.model.data import Object, packaged_table, steps
from auditkit.model.markdown import Markdown, inline, table
from auditkit.model.text import code, codes, listing
from auditkit.reading.harms import exposures
from auditkit.reading.text import IDENTIFIER
from auditkit.reading.tool import ToolReading

_HINTS = ("readOnlyHint", "destructiveHint", "openWorldHint")
_UNSAFE_METHODS = {"POST", "PUT", "PATCH", "DELETE", "post", "put", "patch"}  # "get" and "delete" are plain verbs too
_NOT_CHECKED = "? not checked"


def _mixes_methods(tool: ToolReading) -> bool:
    offered = (
        set(map(str, p.enum or (IDENTIFIER.findall(p.prose) if "method" in p.words else ()))) for p in tool.parameters
    )
    return any(methods & {"GET", "get"} and methods & _UNSAFE_METHODS for methods in offered)


MISSES: dict[str, Callable[[ToolReading], bool]] = {
    "untitled": lambda tool: not (tool.raw.get("title") or tool.annotations.get("title")),
    "unmarked": lambda tool: not (tool.marked_read_only or isinstance(tool.annotations.get("destructiveHint"), bool)),
    "lacks_a_hint": lambda tool: not all(isinstance(tool.annotations.get(hint), bool) for hint in _HINTS),
    "long_name": lambda tool: len(tool.name) > 64,
    "mixes_methods": _mixes_methods,
    "takes_secret": lambda tool: any(exposure.how == "takes secret" for exposure in exposures(tool)),
    "no_output_schema": lambda tool: not tool.output.raw,
}


def _misses(audit: Audit, need: Object) -> list[str]:
    """The tools, pages and other places that miss a requirement."""
    if "check" in need:
        return [tool.name for surface in audit.surfaces for tool in surface.tools if MISSES[need["check"]](tool)]
    return [
        finding.tool or steps(finding.pointer)[finding.pointer.startswith("/pages/")]
        for finding in audit.all
        if not {finding.rule, f"{finding.rule}:{finding.subject.rpartition(' ')[2]}"}.isdisjoint(need["findings"])
        and not (finding.hidden or finding.status == "false-positive")
    ]


def _state(audit: Audit, need: Object) -> str:
    snapshots, reads = [surface.snapshot for surface in audit.surfaces], need.get("reads")
    if any(reads in snapshot.unsaid for snapshot in snapshots):
        return _NOT_CHECKED
    if missing := _misses(audit, need):
        return f"✗ {codes(sorted(missing), 3)}"
    is_off = any(audit.settings.rules.get(name.partition(":")[0]) == "off" for name in need.get("findings", ()))
    is_whole = all(surface.reached and not surface.snapshot.cut_short for surface in audit.surfaces)
    if is_off or not is_whole or any(reads in snapshot.not_pulled for snapshot in snapshots):
        return _NOT_CHECKED
    applies = any(snapshot.pages if reads == "pages" else snapshot.tools for snapshot in snapshots)
    return "✓" if applies else "· does not apply"


def directories(audit: Audit) -> Markdown:
    stored = packaged_table("rules/directories.toml")
    read, known = stored.pop("read"), stored.values()
    rows = [(one["title"], need["text"], _state(audit, need)) for one in known for need in one["requires"]]
    sources = listing(f"{code(one['source'])} ({one['title']})" for one in known)
    note = (
        f"Read on {read} from {sources}. These are only the requirements that a server's lists can show: reviewers "
        "also call the tools, and check sign-in, privacy and the listing's text."
    )
    return Markdown(f"{table(('Directory', 'Requires', 'Met'), rows)}\n\n{inline(' '.join([note, *audit.caveats]))}\n")
