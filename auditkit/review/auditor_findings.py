"""The findings that an auditor wrote."""

from collections.abc import Iterator

from auditkit.model.data import Object
from auditkit.model.finding import AUDITOR_RULE, Finding, to_meet
from auditkit.model.text import code
from auditkit.review.decisions import Judgement, own_id
from auditkit.review.fingerprints import Sight


def _finding(event: Object, tool: str | None, now: Sight) -> Finding:
    offered = tool in now.tools
    surfaces = tuple(s.name for s in now.surfaces if not offered or tool in s.by_name)
    caution = ""
    if tool and not offered:
        caution = f"It was written of {code(tool)}, which is no longer offered."
    elif first_name := event.get("first_names", {}).get(tool):
        caution = f"It was written of {code(first_name)}, which now has this name."
    elif tool:
        caution = "The tool has changed since it was written."
    # It goes on counting: only its author can tell whether a change has fixed it.
    unchanged = tool is None or event["saw"]["tools"].get(tool) == now.tool(tool)
    return Finding(
        own_id(event, tool), AUDITOR_RULE, event.get("principle"), surfaces, tool if offered else None, "",
        event["severity"], "high", event["message"], event.get("evidence", ""),
        event.get("fix") or "Fix it as the finding describes.", event.get("why", ""), digest="", subject=event["id"],
        status="confirmed", decided=True, kind=AUDITOR_RULE, caution="" if unchanged else caution,
        change="" if unchanged else "changed",
    )  # fmt: skip


def added(judgement: Judgement, now: Sight, fixed: bool = False) -> Iterator[Finding]:
    for event in judgement.added.values():
        if bool(event.get("fixed")) == fixed:
            yield from (_finding(event, tool, now) for tool in event["saw"].get("tools") or [None])


def failed_by_auditor(judgement: Judgement, now: Sight) -> Iterator[Finding]:
    """A finding for each verdict that was set to `fail` where the rules found nothing."""
    for (tool, principle), event in judgement.verdicts.items():
        if event["verdict"] == "fail" and "reader" not in event and not now.behind(tool, principle):
            message = event.get("note") or f"The auditor finds that it misses {code(principle)}."
            fix = to_meet(principle)
            yield _finding(event | {"message": message, "fix": fix, "severity": "P2"}, tool, now)
