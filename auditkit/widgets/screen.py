"""What the browser is told of an audit, as plain data. All views of a workbench are told the same."""

from markdown_it import MarkdownIt

from auditkit.audit.audit import Audit
from auditkit.fix.trial import sharing
from auditkit.model.data import Object, digest, pretty
from auditkit.model.edit import patched
from auditkit.model.effect import EFFECTS, most_harmful
from auditkit.model.finding import AUDITOR_RULE, PRINCIPLES, READER_RULE, Finding, is_routine
from auditkit.model.markdown import rich
from auditkit.model.text import INVISIBLE
from auditkit.reading.effects import effect_of
from auditkit.review import rewrites as drafts
from auditkit.review.events import FINDING_PARTS, Add, Decide, Replace, Rewrite, SetEffect
from auditkit.workspace.workspace import Workspace

_ROW = (
    "id", "rule", "principle", "surfaces", "tool", "severity", "confidence", "message", "subject", "status", "note",
    "decided", "change", "earlier", "caution", "proposal", "gist", "is_open", "waits",
)  # fmt: skip
_TITLES = {AUDITOR_RULE: "The auditor's own", READER_RULE: "A reader's proposals"}
EDITABLE_PARTS = ("annotations", "inputSchema", "outputSchema")
# What was shown of a thing: a digest of it, then the steps behind what was said of it. It comes back with each action.
Stamp = list[str]


def finding_stamp(audit: Audit, finding: Finding) -> Stamp:
    row = audit.decisions.said.added.get(finding.id)
    shown = audit.fingerprints.tool(row.tool or "") + row.changed_by if row else finding.digest
    return [shown, *audit.decisions.steps(finding)]


def topic_stamp(audit: Audit, topic: str, name: str) -> Stamp:
    """Of one topic of a tool or, with no name, of the server. The topic "stale" takes the id of a stale statement."""
    now, decisions = audit.fingerprints, audit.decisions
    if topic == "stale":
        return [now.server if any(stale.id == name for stale in audit.stale) else ""]
    said = (topic == Rewrite.kind and decisions.rewrites.get(name)) or decisions.said.latest.get((topic, name))
    return [now.tool(name) if name else now.server, *([said.step] if said else [])]


def as_html(markdown: str) -> str:
    """Any HTML in the text is escaped."""
    return str(MarkdownIt("js-default").render(markdown))


def _row(audit: Audit, finding: Finding) -> Object:
    row = {key: getattr(finding, key) for key in _ROW}
    if added := audit.decisions.said.added.get(finding.id):
        row["added_in"] = added.finding.step
    if dispute := audit.proposals.disputes.get(finding.id):
        row["dispute"] = dispute
    return row | {"routine": is_routine(finding), "stamp": finding_stamp(audit, finding)}


def _replacement(audit: Audit, said: Replace) -> Object:
    tools, stamp = drafts.holding(said.target, audit.surfaces), topic_stamp(audit, Replace.kind, said.target)
    return {"id": said.id, "old": said.target, "text": said.text, "tools": len(tools), "stamp": stamp}


def _summary(audit: Audit) -> Object:
    counted = [finding for finding in audit.all if not finding.hidden]
    verdict = audit.decisions.texts.get(("verdict", ""), "")
    return {
        "name": audit.name,
        "headline": audit.headline,
        "verdict": {"text": verdict, "html": as_html(rich(verdict)), "stamp": topic_stamp(audit, "verdict", "")},
        "counts": audit.counts,
        "lead": [entry for entry, cause in zip(audit.lead, audit.causes, strict=True) if not cause.routine],
        "decided": sum(finding.decided for finding in counted),
        "total": len(counted),
        "hidden": len(audit.all) - len(counted),
        "waiting": audit.waiting,
        "resolved": len(audit.resolved),
        "caveats": audit.caveats,
        "has_code": bool(audit.code),
        "stale": [stale._asdict() | {"stamp": [audit.fingerprints.server]} for stale in audit.stale],
        "replacements": [_replacement(audit, said) for said in audit.decisions.replacements.values()],
    }


def _tools(audit: Audit, names: set[str]) -> list[Object]:
    graded = [audit.grade(name) for name in audit.offered if name in names]
    return [{"name": tool.name, "quality": tool.quality, "verdicts": list(tool.verdicts.values())} for tool in graded]


def whole(workspace: Workspace, audit: Audit) -> Object:
    resolved = [_row(audit, f) | {"change": "resolved", "is_open": False, "waits": False} for f in audit.resolved]
    rules = {finding.rule for finding in audit.all + audit.resolved}
    return {
        "whole": True,
        "folder": digest(str(workspace.path)),
        "surfaces": [surface.name for surface in audit.surfaces if surface.reached],
        "summary": _summary(audit),
        "rows": [_row(audit, finding) for finding in audit.all] + resolved,
        "tools": _tools(audit, set(audit.offered)),
        "principles": PRINCIPLES,
        "effects": EFFECTS,
        "titles": {rule: audit.rule_text(rule, "title") or _TITLES.get(rule, rule) for rule in rules},
        "invisible": INVISIBLE.pattern.encode("ascii", "backslashreplace").decode(),
    }


def update(workspace: Workspace, before: Audit, audit: Audit) -> Object:
    """What has changed since the browser was told of `before`."""
    known = {finding.id: finding for finding in before.all}
    same_rows = known.keys() == {finding.id for finding in audit.all} and before.resolved == audit.resolved
    if audit.checked is not before.checked or not same_rows:
        return whole(workspace, audit)
    touched = (finding for finding in audit.all if known[finding.id] is not finding)
    changed = [f for f in touched if known[f.id] != f or finding_stamp(before, f) != finding_stamp(audit, f)]
    names = {finding.tool for finding in changed if finding.tool}
    for decisions in (audit.decisions, before.decisions):
        names |= {*decisions.qualities, *(tool for tool, _ in decisions.verdicts)}
    return {"summary": _summary(audit), "rows": [_row(audit, f) for f in changed], "tools": _tools(audit, names)}


def about_findings(audit: Audit, members: list[Finding]) -> Object:
    """The first in full, and the texts that all of them share."""
    found = members[0]
    about = {key: getattr(found, key) for key in ("pointer", "evidence", "reader", *FINDING_PARTS)}
    about["differing"] = [part for part in FINDING_PARTS if any(getattr(f, part) != about[part] for f in members)]
    about["location"] = audit.location(found).text
    about["history"] = [
        {key: getattr(event, key, None) for key in ("author", "time", "severity", "status", "note")}
        | {"members": len(event.target)}
        for event in audit.decisions.events
        if isinstance(event, Add | Decide) and (event.id == found.subject or found.id in event.target)
    ]
    if found.edit:
        about["edit"] = "safe" if found.edit["safe"] else "suggested"
    if rows := audit.decisions.said.rows(found.subject):
        about["own_tools"] = [row.tool for row in rows.values() if row.tool]
    if isinstance(rewrite := audit.proposals.statements.get(found.id), Rewrite):
        after = drafts.edited(audit.fingerprints.tools[rewrite.target], rewrite.patch)
        about["rewrite"] = {"edit": drafts.texts(after), "questions": rewrite.questions}
    return about


def line_of_code(audit: Audit, finding: Finding) -> str:
    """The line of a handler that shows the finding, if one does."""
    if finding.rule == READER_RULE:
        return finding.evidence.partition("\n")[0] if finding.location else ""
    facts = (fact for code in audit.code for handler in code["handlers"].values() for fact in handler["facts"])
    return next((fact["line"] for fact in facts if fact["place"] == finding.location), "")


def about_tool(audit: Audit, name: str, surfaces: tuple[str, ...]) -> Object:
    """“Try a fix” starts from the rewrite that holds, or else from a stale one, or else from our draft."""
    decisions, tool = audit.decisions, audit.fingerprints.tools[name]
    own = decisions.said.latest.get((Rewrite.kind, name))
    stale = own if isinstance(own, Rewrite) and own in decisions.lapsed else None
    start = decisions.rewrites.get(name) or stale
    patch = drafts.moved_to(tool, start.patch) if start else drafts.draft(tool)
    raw = patched(tool.raw, [step for step in patch if not drafts.drops_definitions(step)])
    topics = ("quality", "tool-why", Rewrite.kind, *PRINCIPLES)
    return {
        "definition": next((s for s in audit.offered[name] if s.name in surfaces), tool.surface).by_name[name].sent,
        "stamps": {topic: topic_stamp(audit, topic, name) for topic in topics},
        "handler": audit.handler(name) if audit.code else None,
        "overruled": [topic for topic in topics if (topic, name) in decisions.said.latest],
        "tool_why": decisions.texts.get(("tool-why", name), ""),
        "shared": {path: len(tools) for path, tools in sharing(audit, tool).items()},
        "current": drafts.texts(tool),
        "kept": own and start and {"id": own.id, "stale": start is stale},
        "draft": drafts.texts(tool.surface.view(raw)) | {"drop_unused": any(map(drafts.drops_definitions, patch))},
        "parts": {key: pretty(raw[key]).strip() if raw.get(key) else "" for key in EDITABLE_PARTS},
    }


def effects(audit: Audit) -> list[Object]:
    """One row a tool, for the auditor to say what it does."""
    stale = {said.target: said.effect for said in audit.decisions.lapsed if isinstance(said, SetEffect)}
    proposed = {f.tool: f.message for f in audit.all if f.proposal == SetEffect.kind and f.waits}
    return [
        most_harmful(effect_of(surface.by_name[name]) for surface in audit.offered[name])._asdict()
        | {
            "id": name,
            "description": tool.description,
            "parameters": [field.path for field in tool.fields],
            "stale": stale.get(name),
            "proposed": proposed.get(name),
            "stamp": topic_stamp(audit, SetEffect.kind, name),
        }
        for name, tool in audit.fingerprints.tools.items()
    ]
