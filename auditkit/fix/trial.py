"""Trying a fix: what an edit does to verdicts, tokens and routing."""

from collections import defaultdict
from typing import TypedDict

from auditkit.analysis.routing import Embedder, is_quoted, rank
from auditkit.analysis.tokens import TokenChange, count_tool, token_change
from auditkit.audit.audit import Audit
from auditkit.audit.engine import check_tool
from auditkit.model.data import Object
from auditkit.model.evidence import RoutingRun
from auditkit.reading.tool import ToolReading
from auditkit.review.rewrites import Edit, current, edited, moved_to, new_words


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
    edit: Edit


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


def trial(tool: ToolReading, edit: Edit, run: RoutingRun | None, embed: Embedder | None) -> Trial:
    before, after = tool.surface.view(tool.raw, tokens=count_tool(tool.raw)), edited(tool, edit)
    was, now = check_tool(before), check_tool(after)
    return Trial(
        verdicts={p: [was.verdicts[tool.name][p], verdict] for p, verdict in now.verdicts[tool.name].items()},
        mended=[f.message for f in was.beyond(now)],
        introduced=[f.message for f in now.beyond(was)],
        tokens=token_change(before, after),
        routing=_routing(before, after, run, embed) if run else None,
        edit=edit,
    )


def moved_rewrite(tool: ToolReading, before: Edit, after: Edit) -> Object:
    """What is stored of a rewrite that was made on another version of the tool."""
    edit = moved_to(tool, before, after)
    was = current(tool)
    return {"before": was, "after": edit, "tokens": token_change(edited(tool, was), edited(tool, edit))}


def sharing(audit: Audit, tool: ToolReading) -> dict[str, list[str]]:
    """By parameter, the other tools that have the very same one."""
    own, found = {parameter.name: parameter.schema for parameter in tool.parameters}, defaultdict(list)
    for name, other in audit.sight.tools.items():
        for parameter in other.parameters if name != tool.name else ():
            if parameter.raw and own.get(parameter.name) == parameter.schema:
                found[parameter.name].append(name)
    return found


def shared_rewrites(audit: Audit, tool: ToolReading, edit: Edit) -> dict[str, Object]:
    """What to store for each tool that shares a rewritten parameter, on top of its own rewrite."""
    words, edits = new_words(current(tool), edit), dict[str, Edit]()
    for parameter, names in sharing(audit, tool).items():
        for name in names if parameter in words else ():
            other, kept = audit.sight.tools[name], audit.judgement.rewrites.get(name)
            start = moved_to(other, kept["before"], kept["after"]) if kept else current(other)
            edits.setdefault(name, start)["parameters"][parameter] = words[parameter]
    tools = audit.sight.tools
    return {name: moved_rewrite(tools[name], current(tools[name]), theirs) for name, theirs in edits.items()}
