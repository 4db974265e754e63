"""The figures that a report gives beside the findings. They are cached too, so an export reads no tool again."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from auditkit.analysis.additions import additions
from auditkit.analysis.inventory import Inventory, inventory
from auditkit.analysis.tokens import tokens_for
from auditkit.analysis.waste import boilerplate, dead_definitions, repeated_subschema
from auditkit.model.data import Json
from auditkit.model.effect import most_harmful
from auditkit.reading.effects import effect_of, harm_of, program_of
from auditkit.reading.harms import exposures
from auditkit.reading.index import SurfaceIndex, tools_by_name
from auditkit.reading.tool import ToolReading

_HAZARDS = {
    "spends": "move money",
    "disrupts": "cut off users or running work",
    "releases": "put changes live",
    "sends": "send or publish",
}
_EXPOSURES = {
    "takes secret": "take a secret",
    "returns secret": "return secrets",
    "uploads": "upload local files",
    "writes": "write local files",
    "reads": "read local files",
}


class HandoffRow(NamedTuple):
    """One ID that one tool takes."""

    tool: str
    parameter: str
    handle: str
    state: str
    sources: list[str]
    guessed_sources: list[str]


class Costs(NamedTuple):
    """Of one surface, in tokens."""

    unused_definitions: int
    repeated_objects: int
    repeated_sentences: int
    safe_fixes: int


class ToolEffect(NamedTuple):
    """One tool's effect, what that rests on, and what else it can spend or expose."""

    tool: str
    effect: str
    ground: str
    can: dict[str, str]  # each with the kind of finding that would tell it
    marked: str


@dataclass
class Facts:
    inventory: Inventory = field(default_factory=lambda: Inventory([], {}, {}))
    handoffs: list[HandoffRow] = field(default_factory=list)
    costs: dict[str, Costs] = field(default_factory=dict)
    effects: list[ToolEffect] = field(default_factory=list)

    def to_json(self) -> Json:
        return vars(self) | {"inventory": vars(self.inventory)}

    @classmethod
    def from_json(cls, stored: Json) -> Self:
        costs = {name: Costs(*row) for name, row in stored["costs"].items()}
        handoffs = [HandoffRow(*row) for row in stored["handoffs"]]
        effects = [ToolEffect(*row) for row in stored["effects"]]
        return cls(Inventory(**stored["inventory"]), handoffs, costs, effects)


def _costs(surface: SurfaceIndex) -> Costs:
    shown = [tool for tool in surface.tools if not tool.page_only]
    return Costs(
        sum(waste.tokens for tool in shown for waste in dead_definitions(tool)),
        sum(waste.tokens for tool in shown if (waste := repeated_subschema(tool))),
        sum(waste.tokens for waste in boilerplate(surface)),
        sum(tokens_for(t, len(" ".join(added))) for t in shown for p in t.parameters if (added := additions(p))),
    )


def _effect(variants: Sequence[ToolReading]) -> ToolEffect:
    """Of the tool as it is on the surface where it does most harm."""
    effect = most_harmful(effect_of(variant) for variant in variants)
    tool = next(variant for variant in variants if effect_of(variant) is effect)
    harm = harm_of(tool)
    can = {_HAZARDS[harm.hazard]: "unwarned-harm"} if harm and harm.hazard in _HAZARDS else {}
    if (program := program_of(tool)) and not program.only_selects:
        can[f"run {program.language} within stated limits" if program.confined else f"run any {program.language}"] = (
            "runs-anything"
        )
    can |= {_EXPOSURES[exposure.how]: "exposure" for exposure in exposures(tool)}
    destructive = tool.annotations.get("destructiveHint")
    marked = "destructive" if destructive is True else "not destructive" if destructive is False else "not read-only"
    marked = "read-only" if tool.marked_read_only else marked if tool.is_marked else "not marked"
    return ToolEffect(tool.name, effect.does, effect.ground, can, marked)


def gather_facts(surfaces: Sequence[SurfaceIndex]) -> Facts:
    taken = {(h.parameter.tool.name, h.parameter.name): h for surface in reversed(surfaces) for h in surface.handoffs}
    handoffs = [
        HandoffRow(*key, h.handle, h.state, h.sure_sources, [p.tool for p in h.producers if p.basis == "name"])
        for key, h in sorted(taken.items())
    ]
    names = sorted(tools_by_name(surfaces))
    effects = [_effect([s.by_name[name] for s in surfaces if name in s.by_name]) for name in names]
    return Facts(inventory(*surfaces), handoffs, {surface.name: _costs(surface) for surface in surfaces}, effects)
