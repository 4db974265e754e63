"""A surface as the rules get it: its tools read, with what holds across them."""

from collections import Counter
from collections.abc import Sequence

from auditkit.model.data import compact, digest
from auditkit.model.lazy import once
from auditkit.model.surface import CONSTRAINTS
from auditkit.reading.actions import described
from auditkit.reading.handoffs import Handoff, handoff_of
from auditkit.reading.tool import ToolList, ToolReading
from auditkit.reading.vocabulary import synonyms


class SurfaceIndex(ToolList):
    others: Sequence["SurfaceIndex"] = ()  # the same product's

    @once
    def lacks(self) -> set[str]:
        """What a rule may need, and there is none of."""
        unsaid = {*self.snapshot.unsaid, *([CONSTRAINTS] if "inputSchema" in self.snapshot.unsaid else [])}
        return unsaid | {need for need, held in (("code", self.code), ("calls", self.probes)) if not held}

    @once
    def handoffs(self) -> list[Handoff]:
        """Each ID that a tool takes. A cursor goes back to the tool that gave it, so it is no handoff."""
        return [handoff_of(p) for tool in self.by_name.values() for p in tool.parameters if p.kind == "id"]

    @once
    def named_sources(self) -> set[str]:
        """The tools whose result another tool is said to need."""
        return {tool for passed in self.handoffs if passed.parameter.required for tool in passed.sure_sources}

    @once
    def routing_digest(self) -> str:
        """Of all that a ranker reads."""
        return digest(compact(sorted((tool.name, tool.description) for tool in self.by_name.values())))

    @once
    def marks_reads(self) -> bool:
        return any(tool.marked_read_only for tool in self.tools)

    @once
    def emptied(self) -> list[str]:
        """The tools whose input schema holds only `$schema`: what a converter leaves of one that it cannot read."""
        names = [tool.name for tool in self.tools if tool.input.raw.keys() == {"$schema"}]
        return names if len(names) > 1 else []

    def mixed_verbs(self) -> dict[str, dict[str, int]]:
        """By the first of each group of synonyms, those of them that several names use."""
        used = Counter(verb for tool in self.tools if (verb := described(tool).verb.word) in tool.words[:2])
        groups = {min(group): {verb: used[verb] for verb in sorted(group) if used[verb] > 1} for group in synonyms.verb}
        return {first: verbs for first, verbs in groups.items() if len(verbs) > 1}


def tools_by_name(surfaces: Sequence[SurfaceIndex]) -> dict[str, ToolReading]:
    """Each tool as the first surface that offers it defines it."""
    return {name: tool for surface in reversed(surfaces) for name, tool in surface.by_name.items()}
