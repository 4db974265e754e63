"""What a definition costs in every conversation."""

from collections.abc import Sequence

from auditkit.analysis.waste import boilerplate, dead_definitions, mergeable, repeated_subschema, shared_passages
from auditkit.model.text import code, codes, listing, quote
from auditkit.model.tool import TOKEN_PARTS
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.tool import ToolReading
from auditkit.rules.base import Fault, Faults, rule


def _cost(surface: SurfaceIndex, tokens: int) -> str:
    return f"{'' if surface.snapshot.tokens_exact else 'an estimated '}{tokens:,} tokens"


@rule("P2", theme="cost", kind="bloat")
def dead_definition(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Unused `$defs`.

    They are sent to the model in every conversation, and describe nothing that it can use.

    Need: Keep in each tool's `$defs` only what that tool refers to.
    Done: Each entry of `$defs` is reached from the schema's root.
    Bad: {"inputSchema": {"type": "object", "$defs": {"Shelf": {"type": "string"}}}}
    Good: {"inputSchema": {"properties": {"a": {"$ref": "#/$defs/Shelf"}}, "$defs": {"Shelf": {"type": "string"}}}}
    """
    for waste in dead_definitions(tool):
        message = (
            f"Nothing refers to {len(waste.names)} of the `$defs` ({codes(waste.names, 2)}), "
            f"which cost about {waste.tokens:,} tokens."
        )
        severity = "P2" if waste.tokens >= surface.settings.thresholds["wasted_tokens"] else "P3"
        yield Fault(message, "Drop the unused `$defs`.", waste.pointer, ", ".join(waste.names), severity=severity)


@rule("P2", theme="cost", kind="bloat")
def repeated_schema(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """One object written out several times in an input schema.

    Each copy is paid for. A `$ref` would save it, but not every client follows one.

    Need: Take one list of such objects with a field for the role, or describe the fields once.
    Done: No large object is written out twice in one schema.
    Source: github.com/G-Core/gcore-mcp-server/issues/14
    Bad: {"parameters": {"to": {"properties": {"street": {"description": "LONG"}}},
        "from": {"properties": {"street": {"description": "LONG"}}}}}
    Good: {"parameters": {"addresses": {"items": {"properties": {"role": {}, "street": {"description": "LONG"}}}}}}
    """
    waste = repeated_subschema(tool)
    if waste and waste.tokens >= surface.settings.thresholds["wasted_tokens"]:
        message = (
            f"The same object is written out {len(waste.names)} times ({codes(waste.names, 3)}), "
            f"which wastes about {waste.tokens:,} tokens."
        )
        yield Fault(message, "Describe that object once.", waste.pointer, ", ".join(waste.names))


@rule("P3", theme="cost", kind="bloat")
def repeated_boilerplate(surface: SurfaceIndex) -> Faults:
    """Sentences that many descriptions repeat.

    Text that every tool has helps to choose none of them.

    Need: Move it to the server's `instructions`, unless a call of each tool needs it.
    Done: No long sentence is repeated in many descriptions without need.
    Bad: {"tools": [{"description": "LONG"}], "times": 6}
    Good: {"tools": [{"description": "LONG"}]}
    """
    for waste in boilerplate(surface)[:3]:
        if waste.tokens >= surface.settings.thresholds["wasted_tokens"]:
            message = (
                f"{len(waste.names)} descriptions repeat {quote(waste.pointer, 100)}, at about {waste.tokens:,} tokens."
            )
            yield Fault(message, "Say it once, in the server's instructions.", "", waste.pointer, waste.pointer[:200])


@rule("P2", theme="cost", kind="bloat")
def over_budget(surfaces: Sequence[SurfaceIndex]) -> Faults:
    """A surface or a tool over its token budget.

    Definitions are paid for before any work begins, and a long list makes each choice harder.

    Need: Trim the largest definitions. Add a tool only for a recurring task that no present tool serves with one
        more parameter.
    Done: The surface and each tool are within the budgets in `audit.toml`.
    Bad: {"tools": [{"description": "LONG"}], "times": 100}
    Good: {"tools": [{"description": "LONG"}]}
    """
    budgets = surfaces[0].settings.thresholds
    if over := [surface for surface in surfaces if surface.tokens > budgets["surface_tokens"]]:
        costs = listing(_cost(s, s.tokens) + f" on {code(s.name)}" * (len(surfaces) > 1) for s in over)
        share = max(surface.tokens for surface in over) / budgets["context_window"]
        message = (
            f"The definitions cost {costs}, {'up to ' * (len(over) > 1)}{share:.0%} of a context "
            f"of {budgets['context_window']:,}; "
            f"the budget is {budgets['surface_tokens']:,}."
        )
        names = tuple(surface.name for surface in over)
        yield Fault(
            message, "Start with the savings under Token Cost.", "", f"over {budgets['surface_tokens']}", surfaces=names
        )
    large = (tool for s in surfaces for tool in s.by_name.values() if tool.tokens["total"] > budgets["tool_tokens"])
    for tool in sorted((tool for tool in large if not tool.page_only), key=lambda tool: -tool.tokens["total"]):
        part = max((tool.tokens[part], part) for part in TOKEN_PARTS)[1]
        label = part if part == "description" else f"{part} schema"
        where = f" on {code(tool.surface.name)}" * (len(surfaces) > 1)
        message = (
            f"The definition costs {_cost(tool.surface, tool.tokens['total'])}{where}, "
            f"{tool.tokens[part]:,} of them in the {label}; the budget is {budgets['tool_tokens']:,}."
        )
        yield Fault(
            message,
            f"Trim the {label}.",
            "",
            f"over {budgets['tool_tokens']}",
            tool=tool.name,
            surfaces=(tool.surface.name,),
        )


@rule("P3", theme="cost", confidence="medium", kind="bloat")
def could_be_one_tool(surface: SurfaceIndex) -> Faults:
    """Tools of a large surface that could be one.

    Tools with the same arguments and names one word apart pay for those arguments again and again.

    Need: Consider one tool with an enum parameter for each group. Add a tool only for a recurring task that no
        present tool serves with one more parameter.
    Done: Each such group is merged, or the reason to keep it apart is recorded.
    Bad: {"tools": [{"name": "get_book_cover", "parameters": {"isbn": {}}, "required": ["isbn"]},
        {"name": "get_book_blurb", "parameters": {"isbn": {}}, "required": ["isbn"]}], "times": 20}
    Good: {"tools": [{"name": "get_book", "parameters": {"isbn": {}, "part": {}}, "required": ["isbn"]}]}
    """
    if len(surface.tools) >= surface.settings.thresholds["large_surface"]:
        for tools in mergeable(surface)[:4]:
            names = [tool.name for tool in tools]
            message = (
                f"{codes(names, 4)} require the same arguments, "
                f"and together cost {_cost(surface, sum(t.tokens['total'] for t in tools))}."
            )
            yield Fault(message, "Consider one tool with an enum parameter.", "", ", ".join(names), names[0])


@rule("P2", theme="cost", kind="bloat")
def repeated_passage(surface: SurfaceIndex) -> Faults:
    """A long description of a parameter, repeated in several tools.

    Each copy is paid for in every conversation.

    Need: Keep in each tool what a call needs, and move the rest to the server's instructions or a resource.
    Done: No long description of a parameter is in several tools.
    Source: github.com/G-Core/gcore-mcp-server/issues/14
    Bad: {"tools": [{"parameters": {"filter": {"description": "LONG"}}}], "times": 6}
    Good: {"tools": [{"parameters": {"filter": {"description": "LONG"}}}]}
    """
    for tokens, fields in shared_passages(surface)[:3]:
        if tokens >= surface.settings.thresholds["wasted_tokens"] * 4:
            message = (
                f"{len(fields)} tools repeat {quote(fields[0].description, 60)}, which wastes about {tokens:,} tokens."
            )
            for field in fields:
                gist = "could each drop a long passage that they all repeat"
                yield Fault(message, "", field.pointer, field.description, field.path, tool=field.tool.name, gist=gist)
