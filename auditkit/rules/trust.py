"""Principle 17, and what else a user must know before a call."""

from auditkit.model.data import sorted_json
from auditkit.model.effect import Effect
from auditkit.model.text import code, quote
from auditkit.reading.actions import (
    described,
    hides_file_write,
    makes_an_unnamed_record,
    repeats_on_retry,
    replaces_values,
)
from auditkit.reading.effects import effect_of, effect_of_words, has_hazard, program_of, settled_effect
from auditkit.reading.harms import is_bulk, only_takes_out, worst_write
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.programs import PIPELINE, Program
from auditkit.reading.tool import ToolReading
from auditkit.rules.base import PASS, UNKNOWN, Case, Fault, Faults, rule
from auditkit.rules.edits import set_hints

_READ_ONLY, _DESTRUCTIVE = "/annotations/readOnlyHint", "/annotations/destructiveHint"
_MARK_WRITING = "Set `readOnlyHint: false`."
_MARK_DESTRUCTIVE = "Set `readOnlyHint: false` and `destructiveHint: true`."
_RUN_UNASKED = "A client may run such a call without asking."

UNMARKED = Case(
    one="{tool} has no annotation that says whether it writes.",
    many="{tools} have no annotation that says whether they write.",
    fix="Set `readOnlyHint` to match what the handler does.",
    question="What can it change?",
)
UNMARKED_LIKELY_READER = UNMARKED._replace(question="Is it true that it changes nothing?")
UNMARKED_READER = Case(
    one="{tool} only reads, and no annotation says so.",
    many="{tools} only read, and no annotation says so.",
    fix="Set `readOnlyHint: true`.",
)
UNMARKED_WRITER = UNMARKED._replace(fix=_MARK_WRITING, question="")
UNMARKED_DESTROYER = UNMARKED._replace(fix=_MARK_DESTRUCTIVE, question="")
UNMARKED_REPLACER = UNMARKED_DESTROYER._replace(
    fix="Set `readOnlyHint: false` and, as a call replaces stored values, `destructiveHint: true`."
)


@rule("P2", theme="trust", principle="side-effect-annotations", needs="annotations")
def no_annotations(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """No annotation says whether the tool writes.

    Clients take an unmarked tool to be destructive, so users approve every read by hand and soon approve everything.

    Need: Set `readOnlyHint` on each tool. On one that writes, set `destructiveHint` to whether it can lose data.
    Done: Each tool says whether it writes.
    Source: github.com/open-mercato/open-mercato/issues/5283
    Bad: {"name": "add_book", "description": "Adds a book."}
    Good: {"annotations": {"readOnlyHint": true}}
    Fixed: {"name": "add_book", "description": "Adds a book.", "annotations": {"readOnlyHint": false}}
    """
    if tool.is_marked:
        return
    effect, hints = effect_of(tool), {}
    replaces = effect.does == "writes" and not effect.is_stated and replaces_values(tool)
    if replaces or effect.does in ("destroys", "runs"):
        case = UNMARKED_REPLACER if replaces else UNMARKED_DESTROYER
        hints = {"readOnlyHint": False, "destructiveHint": True}
    elif effect.does == "writes":
        case, hints = UNMARKED_WRITER, {"readOnlyHint": False}
    elif effect.does == "reads" and effect.is_settled:
        case, hints = UNMARKED_READER, {"readOnlyHint": True}
    else:
        case = UNMARKED_LIKELY_READER if effect.does == "reads" and not has_hazard(tool) else UNMARKED
    edit = set_hints(tool, effect.is_stated, **hints) if hints else None
    yield case.fault("/annotations", sorted_json(tool.annotations), edit=edit)


RUNS_BUT_MARKED = Case(
    one="{tool} is marked {mark}, but runs any {language} that it is given.",
    many="{tools} are marked {mark}, but run any {language} that they are given.",
    harm="A client may let such a call change or destroy data without asking.",
    fix="Set `readOnlyHint: false` and `destructiveHint: true`, or refuse whatever writes and say so.",
    covers=("runs-anything",),
    weight=2,
)
PIPELINE_BUT_MARKED = RUNS_BUT_MARKED._replace(
    harm="A stage such as `$out` can overwrite data without anyone's consent."
)
DESTROYS_BUT_READ_ONLY = Case(
    one="{tool} is marked read-only, but it {deed} ({ground}).",
    many="{tools} are marked read-only, but can do damage.",
    harm=_RUN_UNASKED,
    fix=_MARK_DESTRUCTIVE,
    severity="P0",
    weight=1,
)
WRITES_BUT_READ_ONLY = Case(
    one="{tool} is marked read-only, but it {deed} ({ground}).",
    many="{tools} are marked read-only, but can write.",
    harm=_RUN_UNASKED,
    fix=_MARK_WRITING,
)
MAY_WRITE_BUT_READ_ONLY = Case(
    one="{tool} is marked read-only, but its definition leaves a doubt ({ground}).",
    many="{tools} are marked read-only, but their definitions leave a doubt.",
    fix="If it changes anything, set `readOnlyHint: false`.",
    question="Does it change anything?",
    guess=True,
    severity="P2",
)
DESTROYS_BUT_HARMLESS = Case(
    one="{tool} is marked not destructive, but it {deed} ({ground}).",
    many="{tools} are marked not destructive, but can overwrite or delete.",
    harm="A client may let such a call through without a warning.",
    fix="Set `destructiveHint: true`; the protocol keeps `false` for tools that only add.",
)
BOTH_MARKS = Case(
    one="{tool} is marked both read-only and destructive.",
    many="{tools} are marked both read-only and destructive.",
    fix="Correct one of the two hints.",
    question="Which of the two hints is right?",
)
READS_BUT_MARKED = Case(
    one="{tool} only reads, but is marked as writing.",
    many="{tools} only read, but are marked as writing.",
    harm="Users are asked to approve a harmless call.",
    fix="Set `readOnlyHint: true`.",
    severity="P2",
    kind="checklist",
)
SEEMS_TO_READ_BUT_MARKED = Case(
    one="{tool} is marked as writing, but its description names no change.",
    many="{tools} are marked as writing, but their descriptions name no change.",
    fix="Say in the description what a call changes, or correct the mark.",
    question="What does it change, if anything?",
    severity="P2",
    kind="checklist",
)
_DEEDS = {"writes": "changes things", "destroys": "can delete or overwrite"}


def _ground(tool: ToolReading, effect: Effect) -> str:
    if effect.is_stated:
        return "the auditor has confirmed this"
    if effect.ground == "code":
        return f"its handler has {code(effect.evidence)}"
    name, _, said = effect.evidence.partition(": ")
    if parameter := next((field for field in tool.fields if field.name == name), None):
        is_value = said == "true" or said in map(str, parameter.enum)
        return f"with {code(effect.evidence)}" if is_value or not said else f"{code(name)} says {quote(said)}"
    return "by its name" if effect.evidence == tool.name else f"it says {quote(effect.evidence)}"


def _runs_but_marked(tool: ToolReading, program: Program) -> Fault:
    mark, pointer = ("read-only", _READ_ONLY) if tool.marked_read_only else ("not destructive", _DESTRUCTIVE)
    return (PIPELINE_BUT_MARKED if program.language == PIPELINE else RUNS_BUT_MARKED).fault(
        pointer,
        worst_write(tool)[1] if described(tool).writes else program.language,
        mark=mark,
        language=program.language,
        severity="P0" if tool.marked_read_only and not program.confined else "P1",
        edit=set_hints(tool, effect_of(tool).is_stated, readOnlyHint=False, destructiveHint=True),
    )


def _writes_but_marked(tool: ToolReading, effect: Effect) -> Fault | None:
    # Where the words agree with a firmer ground they stay the evidence, so that a decision on them still holds.
    shown = effect_of_words(tool) if effect_of_words(tool).does == effect.does else effect
    deed, evidence = worst_write(tool)
    if (shown.ground, shown.evidence) != ("words", evidence):
        deed, evidence = _DEEDS[effect.does], shown.evidence
    said = {"deed": deed, "ground": _ground(tool, shown), "location": effect.place}
    destroys = effect.does == "destroys"
    if tool.marked_read_only and (destroys or deed not in ("changes things", "writes a file")):
        edit = set_hints(tool, effect.is_stated, readOnlyHint=False, destructiveHint=True)
        return DESTROYS_BUT_READ_ONLY.fault(_READ_ONLY, evidence, edit=edit, **said)
    if tool.marked_read_only:
        edit = set_hints(tool, effect.is_stated, readOnlyHint=False)
        return WRITES_BUT_READ_ONLY.fault(_READ_ONLY, evidence, edit=edit, weight=deed != "writes a file", **said)
    if not (destroys or replaces_values(tool)):
        return None
    serious = deed != "ends what is running" and not only_takes_out(tool) if destroys else is_bulk(tool)
    return DESTROYS_BUT_HARMLESS.fault(
        _DESTRUCTIVE,
        evidence,
        severity="P1" if serious else "P2",
        edit=set_hints(tool, effect.is_stated and destroys, destructiveHint=True),
        **(said if destroys else said | {"deed": "replaces stored values"}),
    )


@rule("P1", theme="trust", principle="side-effect-annotations", kind="false-safety")
def wrong_annotation(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Annotations that disagree with what the tool does.

    Clients run a read-only tool without asking, and warn less about one that is marked not destructive.

    Need: Make the hints match the behaviour. Writing a local file is a write, and an overwrite is destructive.
    Done: The annotations of each tool agree with what it does.
    Source: github.com/aovestdipaperino/tokensave/issues/94 and
        github.com/browseros-ai/BrowserOS/pull/1821
    Bad: {"name": "delete_book", "annotations": {"readOnlyHint": true}}
    Good: {"name": "delete_book", "annotations": {"readOnlyHint": false, "destructiveHint": true}}
    Fixed: {"name": "delete_book", "annotations": {"readOnlyHint": false, "destructiveHint": true}}
    """
    program = program_of(tool)
    effect, does = settled_effect(tool) or effect_of_words(tool), described(tool)
    read_only, destructive = map(tool.annotations.get, ("readOnlyHint", "destructiveHint"))
    marked_as_writing = read_only is False or (read_only is not True and isinstance(destructive, bool))
    if program and effect.does == "runs" and (read_only is True or destructive is False):
        yield _runs_but_marked(tool, program) if read_only is True or not program.confined else PASS
    elif effect.does in ("writes", "destroys") and (read_only is True or destructive is False):
        yield _writes_but_marked(tool, effect) or PASS
    elif read_only is True and destructive is True:
        yield BOTH_MARKS.fault(_READ_ONLY, sorted_json(tool.annotations))
    elif read_only is True:
        yield PASS if effect_of(tool).does == "reads" or does.writes else UNKNOWN
        if effect.does == "unknown" and does.doubt:
            ground = _ground(tool, effect)
            yield MAY_WRITE_BUT_READ_ONLY.fault(_READ_ONLY, does.doubt, ground=ground, confidence="low", decides=False)
    elif marked_as_writing and effect.does == "reads" and effect.is_settled:
        hints = {"readOnlyHint": True} | ({"destructiveHint": False} if destructive else {})
        yield READS_BUT_MARKED.fault(_READ_ONLY, does.evidence, edit=set_hints(tool, False, **hints))
    elif marked_as_writing and effect.does == "reads" and not (tool.may_write or has_hazard(tool)):
        yield SEEMS_TO_READ_BUT_MARKED.fault(_READ_ONLY, does.evidence, confidence="medium")
    else:
        yield UNKNOWN if does.actions == {"unclear"} and effect.does == "unknown" else PASS


UNSTATED_FILE = Case(
    one="{tool} can write a file, and only a parameter says so ({said}).",
    many="{tools} can write a file, and only a parameter says so.",
    fix="Say in the description that a call can write a file.",
    weight=-1,
)
UNSTATED_COST = Case(
    one="{tool} can cost money, and only the text on {parameter} says so.",
    many="{tools} can cost money, and only a parameter says so.",
    fix="State the cost in the description.",
)


@rule("P2", theme="trust", confidence="medium", kind="unwarned-harm")
def unstated_side_effect(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Side effects and costs that the description leaves out.

    A model chooses by the description, and cannot warn the user of a file or a charge that only a parameter mentions.

    Need: Say in the description what the call writes or costs.
    Done: Each description names the files that the tool writes and the charges that it incurs.
    Bad: {"description": "Shows a cover.", "parameters": {"out": {"description": "File name to save the cover to."}}}
    Good: {"description": "Shows or saves a cover.", "parameters": {"out": {"description": "File name to save it to."}}}
    """
    does = described(tool)
    if tool.unreadable or not tool.description.isascii():
        return
    # Of a tool that is marked read-only, the mark is the finding.
    if (
        hides_file_write(tool)
        and does.action != "creates"
        and not tool.marked_read_only
        and effect_of(tool).does != "reads"
    ):
        yield UNSTATED_FILE.fault(
            "/description", does.file_evidence, subject="file", said=quote(does.file_evidence, 90)
        )
    if parameter := tool.hidden_charge:
        yield UNSTATED_COST.fault("/description", parameter.prose, subject="cost", parameter=code(parameter.name))


IDEMPOTENT_CREATOR = Case(
    one="{tool} is marked idempotent, but makes a new record and takes no key or name for it.",
    many="{tools} are marked idempotent, but make a new record and take no key or name for it.",
    harm="A client that retries may make a second one.",
    fix="Set `idempotentHint: false`, or take an idempotency key.",
    question="Does the same call, made twice, make two records?",
    guess=True,
    kind="false-safety",
)
NO_IDEMPOTENCY_KEY = Case(
    one="{tool} takes no idempotency key.",
    many="{tools} take no idempotency key.",
    harm="A retry after a timeout may do the work twice.",
    fix="Add an optional `idempotency_key`, or say that a repeated call is harmless.",
    question="Does the same call, made twice, do the work twice?",
    guess=True,
)


@rule("P2", theme="trust", confidence="medium", kind="unwarned-harm", needs="inputSchema")
def retry_duplicates(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Sends, payments and new records that a retry would repeat.

    Models and clients retry after a timeout. Without a key, the second call sends or charges again.

    Need: Take an idempotency key, or say how to check whether the first call went through.
    Done: Each tool that sends, pays or is meant to be retried takes an idempotency key.
    Source: github.com/ganhammar/hass-mcp-server/pull/56
    Bad: {"name": "send_reminder", "parameters": {"to": {}}}
    Good: {"name": "send_reminder", "parameters": {"to": {}, "idempotency_key": {}}}
    """
    if tool.marked_read_only or effect_of(tool).does == "reads":
        return
    if tool.annotations.get("idempotentHint") is True:
        if makes_an_unnamed_record(tool):
            yield IDEMPOTENT_CREATOR.fault("/annotations/idempotentHint", tool.text.opening)
    elif repeats_on_retry(tool):
        yield NO_IDEMPOTENCY_KEY.fault("/inputSchema", tool.name)
