"""The one effect of a tool, from the first ground that speaks: the auditor, the code, a reader, its words, its mark."""

from __future__ import annotations

from typing import TYPE_CHECKING

from auditkit.model.effect import Effect, most_harmful
from auditkit.reading.handler import effect_of_code
from auditkit.reading.vocabulary import cues

if TYPE_CHECKING:
    from auditkit.reading.tool import ToolReading


def settled_effect(tool: ToolReading) -> Effect | None:
    """What is known of the tool from outside its definition."""
    stated = tool.surface.evidence.effects.get(tool.name)
    return stated if stated and stated.ground == "auditor" else effect_of_code(tool) or stated


def effect_of_words(tool: ToolReading) -> Effect:
    does, harm = tool.described, tool.harm
    if tool.program and not tool.program.only_selects:
        return Effect("runs", "words", does.evidence)
    if harm and harm.parameter and "deletes" not in does.actions:
        return Effect("destroys", "words", f"{harm.parameter.name}: {harm.value}")
    if does.writes and tool.worst_write[0]:
        deed, evidence = tool.worst_write
        if deed in ("deletes", "overwrites", "ends what is running"):
            return Effect("destroys", "words", evidence)
        final = next(filter(cues.cannot_be_undone, tool.prose.sentences), None)
        return Effect("destroys", "words", final) if final else Effect("writes", "words", evidence)
    if does.only_reads and not tool.unreadable:
        return Effect("reads", "words", does.evidence)
    return Effect("unknown", "words", does.doubt)


def _of_mark(tool: ToolReading) -> Effect | None:
    read_only, destructive = map(tool.annotations.get, ("readOnlyHint", "destructiveHint"))
    if destructive is True:
        return Effect("destroys", "mark", "destructiveHint: true")
    if read_only is False:
        return Effect("writes", "mark", "readOnlyHint: false")
    # A read-only mark is only as good as the words that bear it out.
    if read_only is True and tool.leaves_no_trace and not (tool.unreadable or tool.described.doubt):
        return Effect("reads", "mark", "readOnlyHint: true")
    return None


def read_effect(tool: ToolReading) -> Effect:
    """Where words and mark disagree, the more harmful holds."""
    if tool.settled_effect:
        return tool.settled_effect
    return most_harmful(filter(None, (tool.effect_of_words, _of_mark(tool))))
