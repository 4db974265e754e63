"""What a report tells beside the findings. It is cached with them, so that an export reads no tool again."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from auditkit.analysis.inventory import Inventory, inventory
from auditkit.analysis.tokens import share
from auditkit.analysis.waste import boilerplate, dead_definitions, repeated_subschema
from auditkit.audit.drafts import additions
from auditkit.model.data import Json
from auditkit.reading.index import SurfaceIndex


class Passing(NamedTuple):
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


@dataclass
class Facts:
    inventory: Inventory = field(default_factory=lambda: Inventory([], {}, {}))
    handoffs: list[Passing] = field(default_factory=list)
    costs: dict[str, Costs] = field(default_factory=dict)

    def to_json(self) -> Json:
        return vars(self) | {"inventory": vars(self.inventory)}

    @classmethod
    def from_json(cls, stored: Json) -> Self:
        costs = {name: Costs(*row) for name, row in stored["costs"].items()}
        return cls(Inventory(**stored["inventory"]), [Passing(*row) for row in stored["handoffs"]], costs)


def _costs(surface: SurfaceIndex) -> Costs:
    return Costs(
        sum(waste.tokens for tool in surface.tools for waste in dead_definitions(tool)),
        sum(waste.tokens for tool in surface.tools if (waste := repeated_subschema(tool))),
        sum(waste.tokens for waste in boilerplate(surface)),
        sum(share(t, len(" ".join(added))) for t in surface.tools for p in t.parameters if (added := additions(p))),
    )


def gather_facts(surfaces: Sequence[SurfaceIndex]) -> Facts:
    taken = {(h.parameter.tool.name, h.parameter.name): h for surface in reversed(surfaces) for h in surface.handoffs}
    handoffs = [
        Passing(*key, h.handle, h.state, h.sure_sources, [p.tool for p in h.producers if p.basis == "name"])
        for key, h in sorted(taken.items())
    ]
    return Facts(inventory(*surfaces), handoffs, {surface.name: _costs(surface) for surface in surfaces})
