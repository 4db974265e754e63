"""Ready for a directory? The requirements are data, in rules/directories.toml."""

import tomllib
from collections.abc import Callable
from importlib.resources import files

from auditkit.audit.audit import Audit
from auditkit.model.data import Object
from auditkit.model.markdown import Markdown, inline, table
from auditkit.model.surface import page_addresses
from auditkit.model.text import code, listing
from auditkit.reading.tool import ToolReading

_HINTS = ("readOnlyHint", "destructiveHint", "openWorldHint")


def _mixes_methods(tool: ToolReading) -> bool:
    choices = ({str(value).upper() for value in parameter.enum} for parameter in tool.parameters)
    any_method = any(
        p.spoken in ("method", "http method") and not p.enum and "POST" in p.prose for p in tool.parameters
    )
    return any_method or any("GET" in values and values & {"POST", "PUT", "PATCH"} for values in choices)


MISSES: dict[str, Callable[[ToolReading], bool]] = {
    "untitled": lambda tool: not (tool.raw.get("title") or tool.annotations.get("title")),
    "unmarked": lambda tool: not (tool.marked_read_only or isinstance(tool.annotations.get("destructiveHint"), bool)),
    "lacks_a_hint": lambda tool: not all(isinstance(tool.annotations.get(hint), bool) for hint in _HINTS),
    "long_name": lambda tool: len(tool.name) > 64,
    "mixes_methods": _mixes_methods,
    "undescribed": lambda tool: not tool.description.strip(),
    "takes_secret": lambda tool: any(exposure.how == "takes secret" for exposure in tool.exposures),
    "no_output_schema": lambda tool: not tool.output.raw,
}


def _state(audit: Audit, required: Object) -> str:
    tools = [tool for surface in audit.surfaces for tool in surface.tools]
    if "check" in required:
        missing = [code(tool.name) for tool in tools if MISSES[required["check"]](tool)]
    else:
        missing = [
            code(f.tool or f.pointer.replace("/pages/", "").replace("~1", "/"))
            for f in audit.all
            if {f.rule, f"{f.rule}:{f.subject.rpartition(' ')[2]}"} & {*required["findings"]}
            and not (f.hidden or f.status == "false-positive")
        ]
    if missing:
        return f"✗ {listing(sorted(missing), 3)}"
    if required.get("pages") and not any(page_addresses(tool.raw) for tool in tools):
        return "· there is no page"
    is_off = any(audit.settings.rules.get(name.partition(":")[0]) == "off" for name in required.get("findings", ()))
    unread = required.get("pages") and any("pages" in surface.snapshot.not_pulled for surface in audit.surfaces)
    return "? not checked" if is_off or unread or not tools else "✓"


def directories(audit: Audit) -> Markdown:
    stored = tomllib.loads(files("auditkit.rules").joinpath("directories.toml").read_text(encoding="utf-8"))
    read, known = stored.pop("read"), stored.values()
    rows = [(one["title"], need["text"], _state(audit, need)) for one in known for need in one["requires"]]
    sources = listing(code(one["source"]) for one in known)
    note = (
        f"Read on {read} from {sources}. These are only the requirements that a server's lists can show: reviewers "
        "also call the tools, and check sign-in, privacy and the listing's text."
    )
    return Markdown(f"{table(('Directory', 'Requires', 'Met'), rows)}\n\n{inline(' '.join([note, *audit.caveats]))}\n")
