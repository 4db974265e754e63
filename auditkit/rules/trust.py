"""Principle 17, and what else a user must know before a call."""

from auditkit.model.data import sorted_json
from auditkit.model.text import code, quote
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.programs import PIPELINE, Program
from auditkit.reading.tool import ToolReading
from auditkit.rules.base import PASS, UNKNOWN, Fault, Faults, rule

_READ_ONLY, _DESTRUCTIVE = "/annotations/readOnlyHint", "/annotations/destructiveHint"


@rule("P2", theme="trust", principle="side-effect-annotations")
def no_annotations(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """No annotation says whether the tool writes.

    Clients take an unmarked tool to be destructive, so users approve every read by hand and soon approve everything.

    Need: Set `readOnlyHint` on each tool, and `destructiveHint` on each one that writes.
    Done: Each tool says whether it writes.
    Source: github.com/open-mercato/open-mercato/issues/5283
    Bad: {"annotations": {"title": "Book"}}
    Good: {"annotations": {"readOnlyHint": true}}
    """
    if not tool.is_marked:
        does, fix = tool.described, ""
        if does.only_reads:
            fix = "Set `readOnlyHint: true`."
        elif does.actions & {"deletes", "changes"}:
            fix = "Set `readOnlyHint: false` and `destructiveHint: true`."
        elif does.writes:
            fix = "Set `readOnlyHint: false`, and `destructiveHint: false` if it never overwrites."
        yield Fault("No annotation says whether the tool writes.", fix, "/annotations", sorted_json(tool.annotations))


def _shown(tool: ToolReading, evidence: str) -> str:
    return f"its name is {code(tool.name)}" if evidence == tool.name else f"it says {quote(evidence)}"


def _runs_unmarked(tool: ToolReading, program: Program) -> Fault:
    where = f" in {code(program.parameter.path)}" if program.parameter else ""
    can = (
        "a stage such as `$out` can overwrite data"
        if program.language == PIPELINE
        else "that can change or destroy data"
    )
    mark, pointer = ("read-only", _READ_ONLY) if tool.marked_read_only else ("not destructive", _DESTRUCTIVE)
    message = f"The tool is marked {mark}, but it runs any {program.language}{where}, and {can}."
    fix = "Set `readOnlyHint: false` and `destructiveHint: true`, or refuse whatever writes and say so."
    severity = "P0" if tool.marked_read_only and not program.confined else "P1"
    evidence = tool.worst_write[1] if tool.described.writes else program.language
    return Fault(
        message,
        fix,
        pointer,
        evidence,
        severity=severity,
        gist=f"can run any {program.language} while marked {mark}",
        weight=2,
    )


def _writes_unmarked(tool: ToolReading) -> Fault:
    deed, evidence = tool.worst_write
    destroys = deed not in ("changes things", "writes a file")
    fix = f"Set `readOnlyHint: false`{' and `destructiveHint: true`' if destroys else ''}."
    message = f"It {deed}: {_shown(tool, evidence)}. Yet it is marked read-only, so a client may run it without asking."
    gist = f"can {'do damage' if destroys else 'write'} while marked read-only"
    return Fault(
        message,
        fix,
        _READ_ONLY,
        evidence,
        severity="P0" if destroys else "P1",
        gist=gist,
        weight=deed != "writes a file",
    )


def _destroys_unmarked(tool: ToolReading) -> Fault | None:
    deed, evidence = tool.worst_write
    destroys = deed in ("deletes", "overwrites", "ends what is running")
    if not (destroys or tool.replaces_values):
        return None
    does = deed if destroys else "replaces stored values"
    message = f"It {does}: {_shown(tool, evidence)}. Yet it is marked not destructive."
    fix = "Set `destructiveHint: true`; the protocol keeps `false` for tools that only add."
    serious = deed in ("deletes", "overwrites") and not tool.only_takes_out if destroys else tool.is_bulk
    return Fault(
        message,
        fix,
        _DESTRUCTIVE,
        evidence,
        severity="P1" if serious else "P2",
        gist="can overwrite or delete while marked not destructive",
    )


@rule("P1", theme="trust", principle="side-effect-annotations", kind="false-safety")
def wrong_annotation(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Annotations that disagree with what the tool does.

    Clients run a read-only tool without asking, and warn less about one that is marked not destructive.

    Need: Make the hints match the behaviour. Writing a local file is a write, and an overwrite is destructive.
    Done: No tool that writes is marked read-only, and none that deletes or overwrites is marked not destructive.
    Source: github.com/aovestdipaperino/tokensave/issues/94 and
        github.com/browseros-ai/BrowserOS/pull/1821
    Bad: {"name": "delete_book", "annotations": {"readOnlyHint": true}}
    Good: {"name": "delete_book", "annotations": {"readOnlyHint": false, "destructiveHint": true}}
    """
    does, read_only, destructive = tool.described, *map(tool.annotations.get, ("readOnlyHint", "destructiveHint"))
    program = tool.program if tool.program and not tool.program.only_selects else None
    if program and (read_only is True or (destructive is False and not program.confined)):
        yield _runs_unmarked(tool, program)
    elif does.writes and tool.worst_write[0] and read_only is True:
        yield _writes_unmarked(tool)
    elif does.writes and destructive is False:
        yield _destroys_unmarked(tool) or PASS
    elif read_only is True and destructive is True:
        message = "The tool is marked both read-only and destructive."
        yield Fault(message, "Correct one of the two hints.", _READ_ONLY, sorted_json(tool.annotations))
    elif read_only is True:
        # A mark is only as good as the words that bear it out.
        yield PASS if does.only_reads or does.writes or tool.leaves_no_trace else UNKNOWN
    elif does.only_reads and not tool.may_write and (read_only is False or isinstance(destructive, bool)):
        message = "By its name and description the tool only reads, but it is marked as writing."
        fix = "Set `readOnlyHint: true`, or say in the description what it changes."
        yield Fault(message, fix, _READ_ONLY, does.evidence, severity="P2", confidence="medium", kind="checklist")
    else:
        yield UNKNOWN if does.actions == {"unclear"} and not does.writes else PASS


@rule("P2", theme="trust", confidence="medium", kind="unwarned-harm")
def unstated_side_effect(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Side effects and costs that the description leaves out.

    A model chooses by the description, and cannot warn the user of a file or a charge that only a parameter mentions.

    Need: Say in the description what the call writes or costs.
    Done: Each description names the files that the tool writes and the charges that it incurs.
    Bad: {"description": "Shows a cover.", "parameters": {"out": {"description": "File name to save the cover to."}}}
    Good: {"description": "Shows or saves a cover.", "parameters": {"out": {"description": "File name to save it to."}}}
    """
    does = tool.described
    if tool.unreadable or not tool.description.isascii():
        return
    if tool.hides_file_write and does.action != "creates" and not tool.marked_read_only:  # else the mark is the finding
        said = quote(does.file_evidence, 90)
        message = f"The description does not say that the tool can write a file; only a parameter does: {said}."
        fix = "Say in the description that it can write a file."
        yield Fault(message, fix, "/description", does.file_evidence, "file", weight=-1)
    if parameter := tool.hidden_charge:
        message = f"The description does not say that a call costs money; only {code(parameter.name)} does."
        yield Fault(message, "State the cost in the description.", "/description", parameter.prose, "cost")


@rule("P2", theme="trust", confidence="medium", kind="unwarned-harm")
def retry_duplicates(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Sends and payments that a retry would repeat.

    Models and clients retry after a timeout. Without a key, the second call sends or charges again.

    Need: Take an idempotency key, or say how to check whether the first call went through.
    Done: Each tool that sends, pays or is meant to be retried takes an idempotency key.
    Bad: {"name": "send_reminder", "parameters": {"to": {}}}
    Good: {"name": "send_reminder", "parameters": {"to": {}, "idempotency_key": {}}}
    """
    if tool.repeats_on_retry and not tool.marked_read_only and tool.annotations.get("idempotentHint") is not True:
        message = "A retry after a timeout would do this twice: there is no idempotency key."
        yield Fault(message, "Add an optional `idempotency_key`.", "/inputSchema", tool.name)
