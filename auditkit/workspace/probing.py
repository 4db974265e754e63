"""Calling one tool of an audited server, if that is safe or was allowed."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TypedDict

from auditkit.analysis import calls
from auditkit.audit.audit import Audit
from auditkit.collect.fetching import resolve
from auditkit.collect.files import now
from auditkit.collect.progress import advice, progress_line
from auditkit.collect.secrets import IN_ARGUMENTS, Expanded
from auditkit.model.data import AuditError, Object, as_dict, compact
from auditkit.model.evidence import Call, Probe
from auditkit.model.settings import Source
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.tool import ToolReading
from auditkit.workspace import trust
from auditkit.workspace.folder import Folder
from auditkit.workspace.loading import pick_surface
from auditkit.workspace.probe_privacy import for_sharing
from auditkit.workspace.snapshot_order import moment


class PlannedCall(TypedDict):
    tool: str
    arguments: Object
    surface: str


def _live(surfaces: list[SurfaceIndex]) -> list[SurfaceIndex]:
    return [surface for surface in surfaces if surface.snapshot.transport != "file"]


def _needs_a_task(tool: ToolReading) -> bool:
    return as_dict(tool.raw.get("execution")).get("taskSupport") == "required"


def safe_calls(audit: Audit, surface: str) -> Iterator[PlannedCall]:
    for name, surfaces in audit.offered.items():
        having = [s for s in _live(surfaces) if surface in ("", s.name)]
        if having and not calls.objection(tool := having[0].by_name[name]) and not _needs_a_task(tool):
            for arguments in audit.settings.tools.get(name, {}).get("probes") or [calls.planned_arguments(tool)]:
                if arguments is not None:
                    yield PlannedCall(tool=name, arguments=arguments, surface=having[0].name)


def surface_to_call(having: list[SurfaceIndex], surface: str = "") -> SurfaceIndex:
    return pick_surface(having, surface or (_live(having) or having)[0].name)


def objection(name: str, surface: SurfaceIndex) -> str:
    """Why a call of this tool has to be allowed first."""
    twins = sum(tool.name == name for tool in surface.tools) > 1
    return calls.objection(surface.by_name[name]) or ("two tools have that name" if twins else "")


def callable_tool(name: str, having: list[SurfaceIndex], surface: str, allow_writes: bool) -> ToolReading:
    chosen = surface_to_call(having, surface)
    if not _live([chosen]):
        raise AuditError(f"The surface {chosen.name} is a saved list, so there is no server to call.")
    if _needs_a_task(chosen.by_name[name]):
        raise AuditError(f"{name} was not called: it runs only as a task, and a probe is a plain call.")
    if not allow_writes and (reason := objection(name, chosen)):
        how = advice("Pass `allow_writes=True`", "Tick “Allow writes”", "Pass --allow-writes")
        raise AuditError(f"{name} was not called: {reason}. {how} to call it anyway.")
    return chosen.by_name[name]


def live_source(folder: Folder, surface: str) -> Source:
    source = resolve(next(source for source in folder.sources() if source.name == surface))
    if not isinstance(source, Source):
        raise AuditError(f"The surface {surface} comes from a saved snapshot, so there is no server to call.")
    return source


def _call(folder: Folder, source: Source, tool: ToolReading, arguments: Object) -> Probe:
    """The call is on record before it leaves, as the server may act on one that is then cancelled."""
    from auditkit.collect.live import call_live

    progress, expanded = progress_line(tool.name), Expanded(source, arguments)
    named = expanded.named_arguments
    unanswered = calls.record(tool, Call(arguments=arguments, failure="unanswered", ms=0, cold_start_ms=0), now())
    attempt = folder.probe_file(unanswered, moment())
    sending = partial(folder.write, attempt, [for_sharing(unanswered, named, tool)])
    probe = calls.record(tool, call_live(expanded, tool.name, tool.sent, sending, progress), now())
    if probe["outcome"] != "ok":  # an error's text is stored, and so is a question for the user
        probe["text"], probe["data"] = expanded.redact([probe["text"], probe["data"]])
        if asked := probe.get("elicitation"):
            asked["message"] = expanded.redact(asked["message"])
    folder.write(folder.probe_file(probe, named), [for_sharing(probe, named, tool)])
    folder.write(attempt, [])
    progress(f"{probe['outcome']}, {probe['ms']} ms.")
    probe["arguments"] = named
    return probe


def call_and_keep(
    folder: Folder, tool: ToolReading, arguments: Object | None, timeout: float, trusted: bool
) -> list[Probe]:
    if arguments is not None and not isinstance(arguments, dict):
        raise AuditError("The arguments must be a JSON object.")
    source = live_source(folder, tool.surface.name)
    stored = tool.surface.settings.tools.get(tool.name, {}).get("probes", [])
    sets = [arguments] if arguments is not None else stored or [{}]
    # Stored arguments can ask for this user's variables, just as a stored source can.
    asking = [sent for sent in sets if sent in stored and IN_ARGUMENTS.search(compact(sent))]
    trust.require([source], folder.config, trusted, asking)
    return [_call(folder, replace(source, timeout=timeout or source.timeout), tool, sent) for sent in sets]
