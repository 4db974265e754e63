"""Which tools each surface offers, and where their definitions differ."""

from dataclasses import dataclass
from functools import lru_cache

from auditkit.analysis.diff import Change, tool_changes
from auditkit.model.data import lists_by_key
from auditkit.model.surface import Surface

_PARTS = {"inputSchema": "input schema", "outputSchema": "output schema", "annotations": "annotations"}


@dataclass(frozen=True)
class Inventory:
    surfaces: list[str]
    offered: dict[str, list[str]]  # by tool, the surfaces that have it
    differences: dict[str, list[str]]  # by tool, the kinds of difference

    def partial(self) -> dict[tuple[str, ...], list[str]]:
        """The tools that some surface lacks, by the surfaces that have them."""
        offered = self.offered.items()
        return lists_by_key((tuple(having), tool) for tool, having in offered if len(having) < len(self.surfaces))

    def by_difference(self) -> dict[str, list[str]]:
        groups = lists_by_key((kind, tool) for tool, kinds in self.differences.items() for kind in kinds)
        return dict(sorted(groups.items(), key=lambda group: -len(group[1])))


def _kind(change: Change) -> str:
    if change.pointer.endswith("/$schema"):
        return "schema dialect"
    if change.kind.startswith("parameter-"):
        return "set of parameters"
    return "wording" if change.kind == "description" else _PARTS.get(change.pointer.split("/")[1], "metadata")


@lru_cache(maxsize=1)
def inventory(*surfaces: Surface) -> Inventory:
    reached = [surface for surface in surfaces if surface.reached]
    offered = lists_by_key((name, surface) for surface in reached for name in surface.by_name)
    names, differences = {}, {}
    for name, (first, *others) in sorted(offered.items()):
        names[name] = [surface.name for surface in (first, *others)]
        changes = (change for other in others for change in tool_changes(first.by_name[name], other.by_name[name]))
        if kinds := sorted(set(map(_kind, changes))):
            differences[name] = kinds
    return Inventory([surface.name for surface in reached], names, differences)
