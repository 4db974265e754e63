"""The one effect of a tool, from the first ground that speaks: the auditor, the code, a reader, its words, its mark."""

from auditkit.model.effect import Effect, most_harmful
from auditkit.model.lazy import remembered
from auditkit.reading.actions import described
from auditkit.reading.handler import effect_of_code
from auditkit.reading.harms import Harm, described_harm, exposures, worst_write
from auditkit.reading.programs import Program, described_program
from auditkit.reading.tool import ToolReading
from auditkit.reading.vocabulary import NO_VERB, VERBS, cues


@remembered
def settled_effect(tool: ToolReading) -> Effect | None:
    """What is known of the tool from outside its definition."""
    stated = tool.surface.evidence.effects.get(tool.name)
    return stated if stated and stated.ground == "auditor" else effect_of_code(tool) or stated


@remembered
def effect_of_words(tool: ToolReading) -> Effect:
    does, harm, program = described(tool), described_harm(tool), described_program(tool)
    if program and not program.only_selects:
        return Effect("runs", "words", does.evidence)
    if harm and harm.parameter and "deletes" not in does.actions:
        return Effect("destroys", "words", f"{harm.parameter.name}: {harm.value}")
    if does.writes and worst_write(tool)[0]:
        deed, evidence = worst_write(tool)
        if deed in ("deletes", "overwrites", "ends what is running") or does.verb.word in ("replace", "overwrite"):
            return Effect("destroys", "words", evidence)
        final = next(filter(cues.cannot_be_undone, tool.prose.sentences), None)
        return Effect("destroys", "words", final) if final else Effect("writes", "words", evidence)
    if does.only_reads and not tool.unreadable:
        return Effect("reads", "words", does.evidence)
    return Effect("unknown", "words", does.doubt)


def _leaves_no_trace(tool: ToolReading) -> bool:
    """Whether it only makes an answer or waits, though its verb is not one of reading."""
    does = described(tool)
    passive = not does.verb.traits.isdisjoint(("answers", "watches")) and does.verb.word != "call"
    selects = (program := described_program(tool)) is not None and program.only_selects
    # "run_audit" and "start_search" only read.
    of_a_read = does.action == "acts" and VERBS.get(tool.subject[-1], NO_VERB).does == "reads"
    return passive or selects or of_a_read or (does.action == "unclear" and bool(cues.gives_an_answer(tool.narrative)))


def _of_mark(tool: ToolReading) -> Effect | None:
    read_only, destructive = map(tool.annotations.get, ("readOnlyHint", "destructiveHint"))
    if destructive is True:
        return Effect("destroys", "mark", "destructiveHint: true")
    if read_only is False:
        return Effect("writes", "mark", "readOnlyHint: false")
    # A read-only mark is only as good as the words that bear it out.
    if read_only is True and _leaves_no_trace(tool) and not (tool.unreadable or described(tool).doubt):
        return Effect("reads", "mark", "readOnlyHint: true")
    return None


@remembered
def effect_of(tool: ToolReading) -> Effect:
    """Where words and mark disagree, the more harmful holds."""
    return settled_effect(tool) or most_harmful(filter(None, (effect_of_words(tool), _of_mark(tool))))


@remembered
def harm_of(tool: ToolReading) -> Harm | None:
    """The harm that the words show, as far as a settled effect bears it out."""
    harm, settled = described_harm(tool), settled_effect(tool)
    if not settled:
        return harm
    if settled.does == "destroys" and (not harm or harm.doubtful):
        return Harm("destroys", "delete")
    is_ruled_out = settled.does == "reads" or (settled.does == "writes" and harm and harm.hazard == "destroys")
    return None if is_ruled_out else harm


@remembered
def program_of(tool: ToolReading) -> Program | None:
    """What the words show that it runs, as far as a settled effect bears it out."""
    program, settled = described_program(tool), settled_effect(tool)
    if not settled:
        return program
    if settled.does == "runs":
        return program._replace(only_selects=False) if program else Program("command or code", None, confined=False)
    return program._replace(confined=True, only_selects=True) if program and settled.does == "reads" else None


def has_hazard(tool: ToolReading) -> bool:
    return bool(harm_of(tool) or program_of(tool) or exposures(tool))
