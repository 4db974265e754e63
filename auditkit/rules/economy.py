"""What a definition costs in every conversation."""

from collections.abc import Sequence

from auditkit.analysis.waste import (
    boilerplate,
    dead_definitions,
    mergeable,
    repeated_subschema,
    shared_passages,
    without_dead_definitions,
)
from auditkit.model.text import code, codes, listing, quote
from auditkit.model.tool import TOKEN_PARTS
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.tool import ToolReading
from auditkit.rules.base import Case, Faults, rule
from auditkit.rules.edits import edit


def _cost(surface: SurfaceIndex, tokens: int) -> str:
    return f"{'' if surface.snapshot.tokens_exact else 'an estimated '}{tokens:,} tokens"


UNUSED = Case(
    one="{tool} carries unused `$defs` ({names}), which cost about {tokens} tokens.",
    many="{tools} carry `$defs` that nothing refers to.",
    harm="They are paid for in every conversation; Token Cost has the total.",
    fix="Drop the unused `$defs`.",
)


@rule("P2", theme="cost", kind="bloat")
def dead_definition(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Unused `$defs`.

    They are sent to the model in every conversation, and describe nothing that it can use.

    Need: Keep in each tool's `$defs` only what that tool refers to.
    Done: Each entry of `$defs` is reached from the schema's root.
    Bad: {"inputSchema": {"type": "object", "$defs": {"Shelf": {"type": "string"}}}}
    Good: {"inputSchema": {"properties": {"a": {"$ref": "#/$defs/Shelf"}}, "$defs": {"Shelf": {"type": "string"}}}}
    Fixed: {"inputSchema": {"type": "object"}}
    """
    for waste in dead_definitions(tool):
        severity = "P2" if waste.tokens >= surface.settings.thresholds["wasted_tokens"] else "P3"
        drop, told = (
            edit(*without_dead_definitions(tool, waste.pointer), safe=True),
            {"names": codes(waste.names, 2), "tokens": f"{waste.tokens:,}"},
        )
        yield UNUSED.fault(waste.pointer, ", ".join(waste.names), severity=severity, edit=drop, **told)


WRITTEN_OUT = Case(
    one="{tool} writes out the same object {times} times ({names}), which wastes about {tokens} tokens.",
    many="{tools} write out the same object several times in one schema.",
    fix="Describe that object once.",
)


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
        told = {"times": str(len(waste.names)), "names": codes(waste.names, 3), "tokens": f"{waste.tokens:,}"}
        yield WRITTEN_OUT.fault(waste.pointer, ", ".join(waste.names), **told)


BOILERPLATE = Case(
    one="The sentence {said} is in {count} descriptions, and the copies cost about {tokens} tokens.",
    fix="Say it once, in the server's instructions.",
)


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
            told = {"said": quote(waste.pointer, 100), "count": str(len(waste.names)), "tokens": f"{waste.tokens:,}"}
            yield BOILERPLATE.fault("", waste.pointer, subject=waste.pointer[:200], **told)


COSTLY_LIST = Case(
    one="The definitions cost {cost}, against our budget of {budget}.",
    harm="That is {share} of a context of {context} tokens, before any work begins.",
    fix="Trim the largest definitions, which Token Cost lists.",
)
COSTLY_TOOL = Case(
    one="{tool} costs {cost}, against our budget of {budget}; the {part} takes {most} of them.",
    many="{tools} each cost more than our budget of {budget} tokens.",
    fix="Trim the {part}.",
    fix_many="Trim the largest part of each definition.",
)


def _cost_on(surface: SurfaceIndex, tokens: int) -> str:
    return f"{_cost(surface, tokens)} on {code(surface.name)}" if surface.others else _cost(surface, tokens)


@rule("P2", theme="cost", kind="bloat")
def over_budget(surfaces: Sequence[SurfaceIndex]) -> Faults:
    """A surface or a tool over its token budget.

    Definitions are paid for before any work begins, and a long list makes each choice harder.

    Need: Trim the largest definitions. Add a tool only for a recurring task that no present tool serves with one
        more parameter.
    Done: The surface and each tool are within our budgets.
    Bad: {"tools": [{"description": "LONG"}], "times": 100}
    Good: {"tools": [{"description": "LONG"}]}
    """
    budgets = surfaces[0].settings.thresholds
    if over := [surface for surface in surfaces if surface.tokens > budgets["surface_tokens"]]:
        share = max(surface.tokens for surface in over) / budgets["context_window"]
        yield COSTLY_LIST.fault(
            evidence=f"over {budgets['surface_tokens']}",
            surfaces=tuple(surface.name for surface in over),
            cost=listing(_cost_on(surface, surface.tokens) for surface in over),
            budget=f"{budgets['surface_tokens']:,}",
            share=f"up to {share:.0%}" if len(over) > 1 else f"{share:.0%}",
            context=f"{budgets['context_window']:,}",
        )
    shown = ((surface, tool) for surface in surfaces for tool in surface.by_name.values() if not tool.page_only)
    large = (pair for pair in shown if pair[1].tokens["total"] > budgets["tool_tokens"])
    for surface, tool in sorted(large, key=lambda pair: -pair[1].tokens["total"]):
        most, part = max((tool.tokens[part], part) for part in TOKEN_PARTS)
        yield COSTLY_TOOL.fault(
            evidence=f"over {budgets['tool_tokens']}",
            tool=tool.name,
            surfaces=(surface.name,),
            cost=_cost_on(surface, tool.tokens["total"]),
            budget=f"{budgets['tool_tokens']:,}",
            part=part if part == "description" else f"{part} schema",
            most=f"{most:,}",
        )


MERGEABLE = Case(
    one="{names} require the same arguments, and together cost {cost}.",
    fix="Consider one tool with an enum parameter.",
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
            cost = _cost(surface, sum(tool.tokens["total"] for tool in tools))
            yield MERGEABLE.fault("", ", ".join(names), subject=names[0], names=codes(names, 4), cost=cost)


SHARED_PASSAGE = Case(
    one="{tool} repeats a long passage that other tools have too, {said}.",
    many="{tools} repeat the long passage {said}.",
    harm="The copies cost about {tokens} tokens in every conversation.",
)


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
            told = {"said": quote(fields[0].description, 60), "tokens": f"{tokens:,}"}
            for field in fields:
                yield SHARED_PASSAGE.fault(
                    field.pointer, field.description, subject=field.path, tool=field.tool.name, **told
                )
