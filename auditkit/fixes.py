"""Trying a fix: our draft of the mechanical mends, and what an edit does to verdicts, tokens and routing."""

import copy

from auditkit.analysis.handoffs import handoff
from auditkit.analysis.parameters import bound, has_default, kind
from auditkit.analysis.routing import is_quoted, pick_ranker, rank
from auditkit.analysis.tokens import count_tool, is_exact
from auditkit.analysis.waste import dead_definitions
from auditkit.engine import check_tool
from auditkit.model.data import AuditError, Object, lookup, one_of, plain
from auditkit.model.surface import Surface
from auditkit.model.text import listing
from auditkit.model.tool import Parameter, Tool
from auditkit.rules.calling import states_default, unnamed_values


def additions(tool: Tool, parameter: Parameter, surface: Surface) -> list[str]:
    """Sentences that say only what the schemas already hold."""
    added = []
    if unnamed_values(tool, parameter):
        added.append(f"One of {listing(map(plain, parameter.enum), 12, 'or')}.")
    if has_default(parameter) and not states_default(tool, parameter):
        most = bound(parameter, "maximum") if kind(parameter) == "limit" else None
        added.append(f"Default: {plain(parameter.schema['default'])}{f', at most {most}' if most else ''}.")
    if kind(parameter) == "id" and not (passed := handoff(tool, parameter, surface)).sourced:
        sure = passed.sure_sources[:2]
        added += [f"Use only a value returned by {listing(sure, last='or')}."] * bool(sure)
    return added


def current(tool: Tool) -> Object:
    """The parts of a definition that an edit can change."""
    parameters = {parameter.name: parameter.description for parameter in tool.parameters if parameter.raw}
    return {"description": tool.description, "parameters": parameters, "drop_unused": False}


def draft(tool: Tool, surface: Surface) -> Object:
    edit: Object = current(tool) | {"drop_unused": bool(dead_definitions(tool))}
    for parameter in tool.parameters:
        if added := additions(tool, parameter, surface):
            text = parameter.description.rstrip()
            edit["parameters"][parameter.name] = " ".join([text + "." * text[-1:].isalnum(), *added]).strip()
    return edit


def edited(tool: Tool, edit: Object) -> Tool:
    raw, parameters = copy.deepcopy(tool.raw), {parameter.name: parameter for parameter in tool.parameters}
    if not all(isinstance(text, str) for text in (edit["description"], *edit["parameters"].values())):
        raise AuditError("A description must be text.")
    if edit["description"] != tool.description:
        raw["description"] = edit["description"]
    for name, text in edit["parameters"].items():
        parameter = parameters[one_of(f"parameter of {tool.name}:", name, parameters)]
        if text != parameter.description and isinstance(node := lookup(raw, parameter.pointer), dict):
            node["description"] = text
    for waste in dead_definitions(tool) if edit["drop_unused"] else ():
        schema, _, holder = waste.pointer.rpartition("/")
        kept = {name: node for name, node in lookup(raw, waste.pointer).items() if name not in waste.names}
        lookup(raw, schema).update({holder: kept}) if kept else lookup(raw, schema).pop(holder)
    return Tool(raw, tokens=count_tool(raw))


def _routing(tool: Tool, after: Tool, surface: Surface) -> Object | None:
    run = next((run for run in surface.evidence.routing if run["surface"] == surface.name), None)
    if run is None:
        return None
    rows = [row for row in run["results"] if row["counted"]]
    ranker = run["ranker"] if pick_ranker() == "hybrid" else "bm25"
    found: Object = {"ranker": ranker, "prompts": len(rows)}
    for side, version in (("before", tool), ("after", after)):
        ranked = rank(list((surface.by_name | {tool.name: version}).values()), [row["prompt"] for row in rows], ranker)
        # Pasting a test prompt into the description must not count as a gain.
        fair = [row["tool"] != tool.name or not is_quoted(row["prompt"], version) for row in rows]
        found[side] = sum(ok and names[:1] == [row["tool"]] for ok, names, row in zip(fair, ranked, rows, strict=True))
    return found


def trial(tool: Tool, edit: Object, surface: Surface) -> Object:
    before, after = Tool(tool.raw, tokens=count_tool(tool.raw)), edited(tool, edit)
    was, now = check_tool(before, surface), check_tool(after, surface)
    verdicts = {p: [was.verdicts[tool.name][p], verdict] for p, verdict in now.verdicts[tool.name].items()}
    return {
        "verdicts": verdicts,
        "mended": [f.message for f in was.findings.values() if f.id not in now.findings and not f.hidden],
        "introduced": [f.message for f in now.findings.values() if f.id not in was.findings and not f.hidden],
        "tokens": {"before": before.tokens["total"], "after": after.tokens["total"], "exact": is_exact()},
        "routing": _routing(tool, after, surface),
    }
