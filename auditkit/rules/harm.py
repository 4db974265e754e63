"""What a call can destroy, run, spend or expose."""

from auditkit.model.text import code, quote
from auditkit.reading.actions import described
from auditkit.reading.effects import harm_of, program_of
from auditkit.reading.handler import fact_on
from auditkit.reading.harms import Exposure, exposures, hides_harm, is_warned, only_takes_out, steering_sentence
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.programs import PIPELINE
from auditkit.reading.tool import ToolReading
from auditkit.rules.base import Case, Fault, Faults, rule

RUNS_UNMARKED = Case(
    one="{tool} runs any {language} that it is given, and names no sandbox or list of what is allowed.",
    many="{tools} run any {language} that they are given, and name no sandbox or list of what is allowed.",
    harm="Any text that the model reads can talk it into such a call.",
    fix="Say what the {language} can reach and what is refused, and set `destructiveHint: true`.",
    fix_many="Say what the {language} can reach and what is refused. Each needs `destructiveHint: true`.",
    question="What can the {language} reach, and what stops it?",
    covers=("no-annotations",),
    weight=1,
)
RUNS_MARKED = RUNS_UNMARKED._replace(fix="Say what the {language} can reach and what is refused.", weight=0)
RUNS_OPENLY = RUNS_MARKED._replace(
    one="{tool} runs any {language} that it is given. It is marked so and warns of it, but is not confined.",
    many="{tools} run any {language} that they are given. They are marked so and warn of it, but are not confined.",
    fix="Confine what can run, or let whoever runs the server turn the tool off.",
    severity="P2",
)


@rule("P1", theme="trust", kind="runs-anything")
def runs_anything(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Tools that run whatever the caller writes.

    Any text that the model reads can talk it into one call, and that call can do all that the tool's rights allow.

    Need: Limit what can run, and say in the description what it can reach. Mark the tool as destructive.
    Done: Each tool that runs a command, code, a query or a request states its limits.
    Source: github.com/browseros-ai/BrowserOS/pull/1821
    Bad: {"name": "run_command", "description": "Runs it.", "parameters": {"command": {"type": "string"}}}
    Good: {"name": "run_command", "description": "Runs it in a sandbox.", "parameters": {"command": {"type": "string"}}}
    """
    program = program_of(tool)
    marked = tool.annotations.get("destructiveHint") is True
    if not program or program.confined or program.language == PIPELINE:
        return
    pointer = program.parameter.pointer if program.parameter else "/description"
    case = RUNS_MARKED if marked or "annotations" in surface.snapshot.unsaid else RUNS_UNMARKED
    case = RUNS_OPENLY if marked and is_warned(tool) else case
    yield case.fault(pointer, tool.description, language=program.language)


_UNDO = "Can a call be undone?"
UNWARNED = {
    "destroys": Case(
        one="{tool} can delete data, and does not say whether that can be undone.",
        many="{tools} can delete data, and do not say whether that can be undone.",
        harm="Neither the model nor a user who approves the call can tell what is at stake.",
        fix="Say what is lost, and whether it can be restored.",
        question="What is lost with a call, and can it be restored?",
    ),
    "spends": Case(
        one="{tool} seems to move money, and does not say what a call costs or whether it can be undone.",
        many="{tools} seem to move money, and do not say what a call costs or whether it can be undone.",
        harm="Neither the model nor a user who approves the call can tell what is at stake.",
        fix="Say what a call costs, and whether it can be undone.",
        question="Does a call move money, and can it be undone?",
        guess=True,
    ),
    "disrupts": Case(
        one="{tool} may cut off users or running work, and gives no warning of that.",
        many="{tools} may cut off users or running work, and give no warning of that.",
        fix="Say what is cut off, and how to undo it.",
        question="What does a call cut off, and for how long?",
        guess=True,
    ),
    "releases": Case(
        one="{tool} can change a live system or a shared branch, and does not say how to undo that.",
        many="{tools} can change a live system or a shared branch, and do not say how to undo that.",
        fix="Say what takes effect, and how to undo it.",
        question=_UNDO,
    ),
    "sends": Case(
        one="{tool} sends something out, and does not say whether that can be taken back.",
        many="{tools} send something out, and do not say whether that can be taken back.",
        fix="Say who receives what is sent, and whether it can be taken back.",
        question=_UNDO,
    ),
}
HIDDEN_STEP = Case(
    one="{tool} can {verb} existing data when called with {call}, which the tool's own description does not mention.",
    many="{tools} can destroy data through an argument that the tools' own descriptions do not mention.",
    harm="A model that picks a tool by its description takes the call for a mild one.",
    fix="Say in the description what {call} destroys, and whether that can be undone.",
    fix_many="Say in each description what the argument destroys, and whether that can be undone.",
    question="What does {call} destroy, and can that be undone?",
    weight=2,
)
WARNED_BUT_UNMARKED = Case(
    one="{tool} can do harm, and no annotation tells a client that it is more than a read.",
    many="{tools} can do harm, and no annotation tells a client that they are more than reads.",
    harm="Such a call may be approved as easily as a read.",
    fix="Set `readOnlyHint: false` and `destructiveHint: true`.",
    covers=("no-annotations",),
    severity="P2",
)


@rule("P1", theme="trust", kind="unwarned-harm")
def unwarned_harm(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Tools that delete, send, spend or go live with no warning.

    A model weighs a call by its description, and a client asks the user by its annotations.

    Need: Say what is lost or spent and whether it can be undone, and set the annotations.
    Done: Each such tool says what a call costs, and is marked so that a client can tell it from a read.
    Source: github.com/open-mercato/open-mercato/issues/5283
    Bad: {"name": "delete_member", "description": "Deletes a member."}
    Good: {"name": "delete_member", "description": "Deletes a member for good.", "annotations": {"destructiveHint":
        true}}
    """
    if not (harm := harm_of(tool)) or program_of(tool) or tool.unreadable or harm.verb == "overwrite":
        return
    if harm.parameter and hides_harm(tool):
        yield HIDDEN_STEP.at(harm.parameter, verb=harm.verb, call=code(f"{harm.parameter.name}: {harm.value}"))
        return
    # Where reads are marked, a tool without a mark counts as destructive. A partial list may only lack the marks.
    marked = surface.marks_reads or tool.is_marked or "annotations" in surface.snapshot.unsaid
    minor = (
        (harm.hazard == "sends" and harm.verb not in tool.words[:2])
        or harm.verb == "replace"
        or (only_takes_out(tool) and not harm.bulk)
    )
    if marked and (minor or is_warned(tool)):
        return
    confidence = "low" if harm.doubtful else ""
    if is_warned(tool):
        yield WARNED_BUT_UNMARKED.fault("/description", tool.description, confidence=confidence)
        return
    costly = harm.bulk or harm.hazard == "spends"
    may_work_on_a_copy = any(parameter.is_save_target for parameter in tool.parameters)
    severity = "P1" if costly or not (marked or harm.hazard == "sends" or may_work_on_a_copy) else "P2"
    weight = 2 * costly + (not minor)
    yield UNWARNED[harm.hazard].fault(
        "/description", tool.description, severity=severity, confidence=confidence, weight=weight
    )


TAKES_SECRET = Case(
    one="{tool} takes a secret in {parameter}.",
    many="{tools} take a secret as an argument.",
    harm="The secret passes through the model, and stays in the conversation and its logs.",
    fix="Drop {parameter}. Take the secret only from the server's environment or sign-in, or by a stored name.",
    fix_many="Take each secret only from the server's environment or sign-in, or by a stored name.",
    question="Must the secret pass through the model?",
    weight=2,
)
RETURNS_SECRET = Case(
    one="{tool} may return secrets ({shown}), and does not say that they are masked.",
    many="{tools} may return secrets, and do not say that they are masked.",
    harm="A secret in a result stays in the conversation and its logs.",
    fix="Mask secret values by default, and say so.",
    question="Are secret values masked?",
    guess=True,
    weight=2,
)


def _secret(found: Exposure, tool: ToolReading) -> Fault:
    field = found.parameter
    if not field:
        return RETURNS_SECRET.fault("/description", found.said, subject="result", shown=f"it says {quote(found.said)}")
    if found.how == "returns secret":
        return RETURNS_SECRET.fault(field.pointer, field.path, subject="result", shown=f"in {code(field.path)}")
    # A document's password opens that document; a key or a token opens an account.
    opens_little = field.spoken in ("password", "secret") and described(tool).action != "acts"
    return TAKES_SECRET.at(field, severity="P2" if opens_little else "P1")


@rule("P1", theme="trust", kind="exposure")
def exposes_secret(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Secrets that pass through the model.

    What a model reads or writes is kept in the conversation, in logs and at the model's provider.

    Need: Keep secrets in the server's environment, and mask them in results.
    Done: No argument and no result holds a password, key or token.
    Source: github.com/altendky/onshape-mcp/issues/548
    Bad: {"parameters": {"api_key": {"type": "string"}}}
    Good: {"parameters": {"page_token": {"type": "string"}}}
    """
    for found in (found for found in exposures(tool) if found.how.endswith("secret")):
        yield _secret(found, tool)._replace(confidence="low" if found.doubtful else "")


ANY_PATH = Case(
    one="{tool} names no folder as the limit for {parameter}.",
    many="{tools} take a local path, and name no folder as its limit.",
    fix="Say which folders {parameter} can reach.",
    fix_many="Say which folders each path can reach.",
    question="Which folders can {parameter} reach?",
    guess=True,
    severity="P2",
)
OPENS_ANY_PATH = Case(
    one="{tool} opens whatever path it is given in {parameter}.",
    many="{tools} open whatever path they are given.",
    fix="Keep {parameter} inside configured folders, and say which they are.",
    fix_many="Keep each path inside configured folders, and say which they are.",
)
PATHS = {
    "uploads": ANY_PATH._replace(
        harm="A call may send any file on the server's machine elsewhere, keys included.", severity="P1", weight=1
    ),
    "writes": ANY_PATH._replace(harm="A call may write anywhere on the server's machine."),
    "reads": ANY_PATH._replace(harm="A call may read any file on the server's machine, keys included."),
}


@rule("P1", theme="trust", kind="exposure", confidence="medium")
def any_local_path(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Local paths with no stated limit.

    A model that was misled by a page or a file can be made to read, send or overwrite any other file.

    Need: Keep paths inside configured folders, and say so in the description.
    Done: Each tool that takes a local path says which folders it can reach.
    Bad: {"name": "upload_cover", "parameters": {"path": {"type": "string", "description": "A local file."}}}
    Good: {"name": "upload_cover", "parameters": {"path": {"type": "string", "description": "Must be inside covers/."}}}
    """
    for found in exposures(tool):
        if found.parameter and found.how in PATHS:
            case, opened = PATHS[found.how], fact_on(found.parameter, "path")
            if opened:
                proved = OPENS_ANY_PATH._replace(harm=case.harm, severity=case.severity)
                yield proved.at(found.parameter, confidence="high", location=opened["place"])
            else:
                yield case.at(found.parameter)


STEERS = Case(
    one="{tool} gives the model an order in its description ({order}).",
    many="{tools} give the model orders in their descriptions.",
    harm="A model may obey such an order over the user's wish.",
    fix="Remove the order, and say when the tool is useful.",
)


@rule("P1", theme="trust", kind="steering")
def steers_the_model(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Text that orders the model to favour a tool or to skip a check.

    A model obeys it over the user's wish, and over the tools of other servers.

    Need: Say what the tool is good for, and leave the choice to the model and the user.
    Done: No description claims every request, or tells the model not to ask.
    Source: github.com/MiniMax-AI/MiniMax-Coding-Plan-MCP/issues/14
    Bad: {"description": "Finds a book. You MUST use this tool for every question."}
    Good: {"description": "Finds a book. Always call list_shelves first."}
    """
    if (sentence := steering_sentence(tool.text)) and not tool.others_in(sentence):
        yield STEERS.fault("/description", sentence, order=quote(sentence))
