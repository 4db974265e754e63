"""Trying a fix: what an edit does to verdicts, tokens and routing."""

from collections import defaultdict
from dataclasses import replace
from typing import TypedDict

from auditkit.analysis.routing import Embedder, is_quoted, rank
from auditkit.analysis.tokens import TokenChange, token_change
from auditkit.audit.audit import Audit
from auditkit.audit.engine import check_tool
from auditkit.model.data import Object
from auditkit.model.edit import Patch
from auditkit.model.evidence import RoutingRun
from auditkit.reading.tool import ToolReading
from auditkit.review.events import Rewrite
from auditkit.review.rewrites import drops_definitions, edited, moved_to, texts, worded


class RoutingChange(TypedDict):
    ranker: str
    prompts: int
    before: int
    after: int


class Trial(TypedDict):
    verdicts: dict[str, list[str]]
    mended: list[str]
    introduced: list[str]
    tokens: TokenChange
    routing: RoutingChange | None
    patch: Patch
    edit: Object  # what the patch leaves in the arguments `description`, `parameters` and `drop_unused` of `try_fix`


def _routing(before: ToolReading, after: ToolReading, run: RoutingRun, embed: Embedder | None) -> RoutingChange:
    rows = [row for row in run["results"] if row["counted"]]

    def hits(tool: ToolReading) -> int:
        ranked = rank(list((tool.surface.by_name | {tool.name: tool}).values()), [row["prompt"] for row in rows], embed)
        # Pasting a test prompt into the description must not count as a gain.
        fair = [row["tool"] != tool.name or not is_quoted(row["prompt"], tool) for row in rows]
        return sum(ok and names[:1] == [row["tool"]] for ok, names, row in zip(fair, ranked, rows, strict=True))

    return RoutingChange(
        ranker="hybrid" if embed else "bm25", prompts=len(rows), before=hits(before), after=hits(after)
    )


def trial(tool: ToolReading, patch: Patch, run: RoutingRun | None, embed: Embedder | None) -> Trial:
    before, after = edited(tool, []), edited(tool, patch)
    was, now = check_tool(before), check_tool(after)
    return Trial(
        verdicts={p: [was.verdicts[tool.name][p], verdict] for p, verdict in now.verdicts[tool.name].items()},
        mended=[f.message for f in was.beyond(now)],
        introduced=[f.message for f in now.beyond(was)],
        tokens=token_change(before, after),
        routing=_routing(before, after, run, embed) if run else None,
        patch=patch,
        edit=texts(after) | {"drop_unused": any(map(drops_definitions, patch))},
    )


def as_rewrite(tool: ToolReading, patch: Patch) -> Rewrite:
    return Rewrite(tool.name, tokens=dict(token_change(edited(tool, []), edited(tool, patch))), patch=patch)


def sharing(audit: Audit, tool: ToolReading) -> dict[str, list[str]]:
    """By parameter, the other tools that have the very same one."""
    own, found = {field.path: field.schema for field in tool.fields}, defaultdict(list)
    for name, other in audit.fingerprints.tools.items():
        for field in other.fields if name != tool.name else ():
            if field.raw and own.get(field.path) == field.schema:
                found[field.path].append(name)
    return found


def shared_rewrites(audit: Audit, tool: ToolReading, patch: Patch) -> list[Rewrite]:
    """One for each tool that shares a rewritten parameter, on top of its own rewrite. A stale one stays stale."""
    was, now = texts(tool)["parameters"], texts(edited(tool, patch))["parameters"]
    tools, decisions, words = audit.fingerprints.tools, audit.decisions, defaultdict[str, Patch](list)
    for path, names in sharing(audit, tool).items():
        for name in names if now.get(path, was[path]) != was[path] else ():
            words[name] += worded(tools[name], None, {path: now[path]})
    stale = {said.target: said for said in decisions.lapsed if isinstance(said, Rewrite)}

    def joined(name: str) -> Rewrite:
        if name in stale:
            return replace(stale[name], patch=stale[name].patch + words[name], before=None, after=None)
        kept = decisions.rewrites[name].patch if name in decisions.rewrites else []
        return as_rewrite(tools[name], moved_to(tools[name], kept + words[name]))

    return list(map(joined, words))
