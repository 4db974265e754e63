"""Principle 17, and what else a user must know before a call."""

from auditkit.model.data import sorted_json
from auditkit.model.text import code, quote
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.tool import ToolReading
from auditkit.rules.base import PASS, Fault, Faults, rule


@rule("P2", theme="trust", principle="side-effect-annotations")
def no_annotations(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """No annotation says whether the tool writes.

    Clients take an unmarked tool to be destructive, so users approve every read by hand and soon approve everything.

    Need: Set `readOnlyHint` on each tool, and `destructiveHint` on each one that writes.
    Done: Each tool says whether it writes.
    Bad: {"annotations": {"title": "Book"}}
    Good: {"annotations": {"readOnlyHint": true}}
    """
    if not any(isinstance(tool.annotations.get(hint), bool) for hint in ("readOnlyHint", "destructiveHint")):
        does, fix = tool.effect, ""
        if does.only_reads:
            fix = "Set `readOnlyHint: true`."
        elif does.actions & {"deletes", "changes"}:
            fix = "Set `readOnlyHint: false` and `destructiveHint: true`."
        elif does.writes:
            fix = "Set `readOnlyHint: false`, and `destructiveHint: false` if it never overwrites."
        yield Fault("No annotation says whether the tool writes.", fix, "/annotations", sorted_json(tool.annotations))


@rule("P1", theme="trust", principle="side-effect-annotations")
def wrong_annotation(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Annotations that disagree with what the tool does.

    Clients run a read-only tool without asking, and warn less about one that is marked not destructive.

    Need: Make the hints match the behaviour. Writing a local file is a write, and an overwrite is destructive.
    Done: No tool that writes is marked read-only, and none that deletes or overwrites is marked not destructive.
    Bad: {"name": "delete_book", "annotations": {"readOnlyHint": true}}
    Good: {"name": "delete_book", "annotations": {"readOnlyHint": false, "destructiveHint": true}}
    """
    does = tool.effect
    read_only, destructive = (tool.annotations.get(hint) for hint in ("readOnlyHint", "destructiveHint"))
    yield PASS  # unless a fault follows
    if does.only_reads:
        marked_as_writing = read_only is False or (read_only is None and isinstance(destructive, bool))
        if marked_as_writing and not tool.may_write:
            message = "By its name and description the tool only reads, but it is marked as writing."
            fix = "Set `readOnlyHint: true`, or say in the description what it changes."
            yield Fault(message, fix, "/annotations/readOnlyHint", does.evidence, severity="P2", confidence="medium")
    if not does.writes:
        if read_only is True and destructive is True:
            message = "The tool is marked both read-only and destructive."
            yield Fault(
                message, "Correct one of the two hints.", "/annotations/readOnlyHint", sorted_json(tool.annotations)
            )
        return
    deed, evidence = tool.worst_write
    shown = f"its name is {code(tool.name)}" if evidence == tool.name else f"it says {quote(evidence)}"
    destroys = deed in ("deletes", "overwrites")
    if deed == "deletes" and "stop" in does.verb.family:
        deed = "ends what is running"
    if read_only is True and deed:
        fix = f"Set `readOnlyHint: false`{' and `destructiveHint: true`' if destroys else ''}."
        message = f"The tool is marked read-only, but it {deed}: {shown}."
        yield Fault(message, fix, "/annotations/readOnlyHint", evidence, severity="P0" if destroys else "P1")
    elif destructive is False and (destroys or tool.replaces_values):
        message = (
            f"The tool is marked not destructive, but it {deed if destroys else 'replaces stored values'}: {shown}."
        )
        fix = "Set `destructiveHint: true`; the protocol keeps `false` for tools that only add."
        serious = deed in ("deletes", "overwrites") and not tool.only_takes_out
        yield Fault(message, fix, "/annotations/destructiveHint", evidence, severity="P1" if serious else "P2")


@rule("P2", theme="trust", confidence="medium")
def unstated_side_effect(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Side effects and costs that the description leaves out.

    A model chooses by the description, and cannot warn the user of a file or a charge that only a parameter mentions.

    Need: Say in the description what the call writes or costs.
    Done: Each description names the files that the tool writes and the charges that it incurs.
    Bad: {"description": "Shows a cover.", "parameters": {"out": {"description": "File name to save the cover to."}}}
    Good: {"description": "Shows or saves a cover.", "parameters": {"out": {"description": "File name to save it to."}}}
    """
    does = tool.effect
    if tool.unreadable or not tool.description.isascii():
        return
    if tool.hides_file_write and does.action != "creates" and not tool.marked_read_only:  # else the mark is the finding
        said = quote(does.file_evidence, 90)
        message = f"The description does not say that the tool can write a file; only a parameter does: {said}."
        fix = "Say in the description that it can write a file."
        yield Fault(message, fix, "/description", does.file_evidence, "file")
    if parameter := tool.hidden_charge:
        message = f"The description does not say that a call costs money; only {code(parameter.name)} does."
        yield Fault(message, "State the cost in the description.", "/description", parameter.prose, "cost")


@rule("P2", theme="trust", confidence="medium")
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
