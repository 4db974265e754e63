"""The figures that a report gives beside the findings. They are cached too, so an export reads no tool again."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

from auditkit.analysis.additions import additions
from auditkit.analysis.inventory import Inventory, inventory
from auditkit.analysis.tokens import tokens_for
from auditkit.analysis.waste import boilerplate, dead_definitions, repeated_subschema
from auditkit.model.data import Json, lists_by_key
from auditkit.model.effect import most_harmful
from auditkit.reading.effects import effect_of, harm_of, program_of
from auditkit.reading.harms import exposures
from auditkit.reading.index import SurfaceIndex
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
        limits = " within stated limits" if program.confined else ""
        can[f"run any {program.language}{limits}"] = "runs-anything"
    can |= {_EXPOSURES[exposure.how]: "exposure" for exposure in exposures(tool) if not exposure.doubtful}
    destructive = tool.annotations.get("destructiveHint")
    marked = "destructive" if destructive is True else "not destructive" if destructive is False else "not read-only"
    marked = "read-only" if tool.marked_read_only else marked if tool.is_marked else "not marked"
    return ToolEffect(tool.name, effect.does, effect.ground, can, marked)


class Facts:
    """Each is worked out on first use."""

    def __init__(self, surfaces: Sequence[SurfaceIndex] = ()) -> None:
        self._surfaces = surfaces

    @cached_property
    def inventory(self) -> Inventory:
        return inventory(*self._surfaces)

    @cached_property
    def handoffs(self) -> list[HandoffRow]:
        taken = {(h.parameter.tool.name, h.parameter.name): h for s in reversed(self._surfaces) for h in s.handoffs}
        return [
            HandoffRow(*key, h.handle, h.state, h.sure_sources, [p.tool for p in h.producers if p.basis == "name"])
            for key, h in sorted(taken.items())
        ]

    @cached_property
    def costs(self) -> dict[str, Costs]:
        return {surface.name: _costs(surface) for surface in self._surfaces}

    @cached_property
    def effects(self) -> list[ToolEffect]:
        variants = lists_by_key(named for surface in self._surfaces for named in surface.by_name.items())
        return [_effect(variants[name]) for name in sorted(variants)]

    def to_json(self) -> Json:
        return [vars(self.inventory), self.handoffs, self.costs, self.effects]

    @classmethod
    def from_json(cls, stored: Json) -> Self:
        facts, (found, handoffs, costs, effects) = cls(), stored
        facts.inventory, facts.costs = Inventory(**found), {name: Costs(*row) for name, row in costs.items()}
        facts.handoffs, facts.effects = [HandoffRow(*row) for row in handoffs], [ToolEffect(*row) for row in effects]
        return facts
