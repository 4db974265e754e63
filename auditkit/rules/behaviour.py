"""Definitions against what was seen: recorded calls (principle 12), the auditor's expectations, and routing."""

from auditkit.analysis.validation import is_about_length, is_about_shape, value_errors
from auditkit.model.data import compact, steps
from auditkit.model.schema import Schema, is_open
from auditkit.model.text import code, codes, listing, quote
from auditkit.reading.harms import exposures
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.references import broken_promises
from auditkit.reading.results import is_unhelpful, result_of
from auditkit.reading.secrets import is_secret_name, named, secrets_in
from auditkit.reading.tool import ToolReading
from auditkit.rules.base import PASS, UNKNOWN, Case, Faults, rule

SCHEMA_UNMET = Case(
    one="{tool} declares an output schema, but returned no `structuredContent` in a recorded call.",
    many="{tools} declare an output schema, but returned no `structuredContent` in a recorded call.",
    harm="A client refuses such a result.",
    fix="Return `structuredContent`.",
)
INVALID = Case(
    one="{tool} returned a result that breaks its output schema at {place} ({reason}).",
    many="{tools} returned results that break their output schemas.",
    harm="A client refuses such a result.",
    fix="Make the result and the schema agree.",
)
JSON_AS_TEXT = Case(
    one="{tool} returned its data only as JSON inside text.",
    many="{tools} returned their data only as JSON inside text.",
    harm="An app cannot read a field of it, and no client can check it.",
    fix="Return the data as `structuredContent`, field by field.",
)
ONLY_TEXT = Case(
    one="{tool} returned no `structuredContent` in a recorded call.",
    many="{tools} returned no `structuredContent` in a recorded call.",
    fix="Return `structuredContent` beside the text.",
    severity="P2",
)


def _error(place: str, reason: str) -> dict[str, str]:
    return {"place": code(place or "/"), "reason": reason.replace("`", "")}


@rule("P0", theme="read", principle="structured-content", kind="protocol", needs="calls")
def bad_structured_content(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Results that are not valid structured content.

    Clients and apps read the structured result. They refuse one that breaks its schema, and can check nothing in text.

    Need: Return `structuredContent` that fits the output schema. A text copy beside it is fine.
    Done: A recorded call of each tool returns valid `structuredContent`.
    Source: github.com/Cocoanetics/SwiftMCP/issues/176
    Bad: {"result": {"content": [{"type": "text", "text": "{\\"title\\": \\"Dune\\"}"}]}}
    Good: {"result": {"content": [], "structuredContent": {"title": "Dune"}}}
    """
    recorded = result_of(tool).successes
    yield PASS if recorded else UNKNOWN
    for probe in recorded:
        if tool.output.raw and not probe["structured"] and not probe["json_as_text"]:
            yield SCHEMA_UNMET.fault("/outputSchema", subject="missing")
        elif probe["schema_errors"]:
            place, reason = probe["schema_errors"][0]
            yield INVALID.fault("/outputSchema", reason, subject="invalid", **_error(place, reason))
        if probe["json_as_text"]:
            yield JSON_AS_TEXT.fault("/outputSchema", subject="text")
        elif not probe["structured"] and not tool.output.raw:
            yield ONLY_TEXT.fault("/outputSchema", subject="plain")


NOT_KEPT = Case(
    one="{tool} promises {promised}, which no recorded result has.",
    many="{tools} promise fields that no recorded result has.",
    harm="A model picks the tool for something that never comes.",
    fix="Return {promised}, or drop the promise.",
)


@rule("P1", theme="agree", confidence="medium", kind="contradiction", needs="calls")
def promise_not_kept(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Promised fields that no recorded result has.

    A model picks the tool for a field that never comes.

    Need: Return the field, or drop the promise.
    Done: Each promised field is in a recorded result.
    Bad: {"description": "Returns its title and year.", "result": {"structuredContent": {"title": "Dune"}}}
    Good: {"description": "Returns its title and year.", "result": {"structuredContent": {"title": "Dune", "year":
        1965}}}
    """
    if result_of(tool).successes and not broken_promises(tool, tool.outputs)[0]:
        missing, sentence = broken_promises(tool, result_of(tool).seen)
        if missing:
            yield NOT_KEPT.fault("/description", sentence, promised=listing(f"“{item}”" for item in missing))


OVERSIZED = Case(
    one="{tool} returned {cost} tokens in a recorded call, against a threshold of {most}.",
    many="{tools} each returned more than {most} tokens in a recorded call.",
    harm="One such result can push the conversation out of the context.",
    fix="Return less by default, with a way to ask for more.",
)


@rule("P1", theme="read", kind="unbounded-result", needs="calls")
def oversized_result(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Results that are too large for a context.

    One huge result pushes the conversation out.

    Need: Cap each result by default, and say in it when there is more.
    Done: No recorded result is over the token threshold.
    Bad: {"result": {"content": [{"type": "text", "text": "HUGE"}]}}
    Good: {"result": {"content": [{"type": "text", "text": "LONG"}]}}
    """
    most = surface.settings.thresholds["result_tokens"]
    for probe in result_of(tool).successes:
        if probe["tokens"] > most:
            cost = f"{'' if probe['tokens_exact'] else 'an estimated '}{probe['tokens']:,}"
            yield OVERSIZED.fault("", f"over {most}", cost=cost, most=f"{most:,}")


FAILURES = {
    "crash": Case(
        one="{tool} ended the connection in {call}.",
        many="{tools} ended the connection in {call}.",
        fix="Catch the failure, and return a tool error.",
        severity="P0",
    ),
    "timeout": Case(
        one="{tool} gave no answer in time to {call}.",
        many="{tools} gave no answer in time to {call}.",
        fix="Answer, or fail, within a client's timeout.",
    ),
    "protocol": Case(
        one="{tool} answered {call} with a protocol error.",
        many="{tools} answered {call} with a protocol error.",
        harm="Most clients keep such an error from the model, which then cannot correct its call.",
        fix="Return a result with `isError: true` instead.",
        severity="P2",
    ),
    "unmarked": Case(
        one="{tool} answered {call} with an error that has no `isError`.",
        many="{tools} answered {call} with an error that has no `isError`.",
        harm="A client takes the failure for a success.",
        fix="Set `isError: true` on each result that reports a failure.",
    ),
    "message": Case(
        one="{tool} answered {call} with an error that does not say what to change.",
        many="{tools} answered {call} with an error that does not say what to change.",
        fix="Name the argument, and what it takes.",
        severity="P2",
    ),
}


@rule("P1", theme="call", kind="protocol", needs="calls")
def bad_failure(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Failures that a model cannot recover from.

    A model sees a tool error and can correct its call. It does not see a protocol error, and learns nothing from
    "failed".

    Need: Answer a bad argument with `isError: true` and a message that names the argument and what it takes.
    Done: Each recorded bad call gets a tool error that says how to correct it.
    Bad: {"result": {"isError": true, "content": [{"type": "text", "text": "Error"}]}}
    Good: {"result": {"isError": true, "content": [{"type": "text", "text": "No such isbn. Use search_books."}]}}
    """
    for probe in result_of(tool).calls:
        call = "a recorded call" if probe["arguments_valid"] else "a recorded call with a bad argument"
        failure = probe["outcome"].removesuffix("-error")
        if probe["outcome"] == "tool-error" and is_unhelpful(probe["text"]):
            failure = "message"
        if failure in FAILURES:
            yield FAILURES[failure].fault(
                subject=failure, confidence="medium" if failure == "unmarked" else "", call=call
            )


SECRET_RETURNED = Case(
    one="{tool} returned {names} in a recorded call.",
    many="{tools} returned secrets in recorded calls.",
    harm="A secret then stays in the conversation and its logs.",
    fix="Leave {names} out of the result, or mask the value.",
    fix_many="Leave them out of the results, or mask them.",
    weight=2,
)
SECRET_IN_FORM = Case(
    one="{tool} asked the user for {names} in a form, which the protocol forbids for secrets.",
    many="{tools} asked the user for a secret in a form, which the protocol forbids.",
    fix="Ask for it by an elicitation in `url` mode.",
)


@rule("P1", theme="trust", kind="exposure", needs="calls")
def secret_in_call(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Recorded calls that returned a secret, or asked for one in a form.

    A result stays in the conversation, in logs and at the model's provider. A form passes through the client too.

    Need: Leave secrets out of results, or mask them. Ask for a secret only by an elicitation in `url` mode.
    Done: No recorded call returns a password, a hash of one, a key or a token, or asks for one in a form.
    Source: modelcontextprotocol.io/specification/2026-07-28/client/elicitation
    Bad: {"result": {"structuredContent": {"name": "Ann", "password_hash": "5f4dcc3b5aa765d6"}}}
    Good: {"result": {"structuredContent": {"name": "Ann", "password_hash": "********"}}}
    """
    result = result_of(tool)
    in_samples = secrets_in([probe["data"] for probe in result.calls])  # an earlier release kept the values
    returned = {name for name, _ in in_samples}.union(*(probe.get("secrets", ()) for probe in result.calls))
    returned -= {found.parameter.name for found in exposures(tool) if found.parameter and found.how == "returns secret"}
    if names := named(returned):
        yield SECRET_RETURNED.fault("", names, subject="result", names=names)
    asked = {name for probe in result.calls for name in probe.get("elicitation", {}).get("fields", ())}
    if names := codes(sorted(filter(is_secret_name, asked))):
        yield SECRET_IN_FORM.fault("", names, subject="form", names=names)


BAD_BLOCK = Case(
    one="{tool} returned a block with an invalid {key} ({reason}).",
    many="{tools} returned a block with an invalid {key}.",
    harm="A client refuses the whole result.",
)


@rule("P1", theme="read", kind="protocol", needs="calls")
def bad_block_annotation(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Content blocks with an invalid `audience` or `priority`.

    SDK clients validate a result, and refuse all of it for one such value.

    Need: Give `audience` as a list of `user` and `assistant`, and `priority` as a number from 0 to 1.
    Done: The annotations of each recorded content block are valid.
    Bad: {"result": {"content": [{"type": "text", "text": "A3", "annotations": {"audience": ["model"]}}]}}
    Good: {"result": {"content": [{"type": "text", "text": "A3", "annotations": {"audience": ["assistant"]}}]}}
    """
    for probe in result_of(tool).calls:
        for place, reason in probe.get("annotation_errors", ()):
            key = steps(place)[:3][-1]
            yield BAD_BLOCK.fault("", reason, subject=key, key=code(key), reason=reason.replace("`", ""))


FIELD_LACKING = Case("{tool} lacks {item} in its output schema, which the app expects.", fix="Return {item}.")
OTHER_TYPE = Case("{tool} gives {name} as {given}, but the app expects {wanted}.", fix="Agree on the type of {name}.")
MISFIT = Case(
    "{tool} returned a result that does not fit what the app expects at {place} ({reason}).",
    fix="Return the expected shape.",
)
UNCHECKED = Case(
    one="{tool} has neither an output schema nor a recorded call to show that the app gets the shape that it expects.",
    fix="Declare an output schema.",
    severity="P2",
)


@rule("P1", theme="agree", kind="contradiction")
def expectation_not_met(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Results that lack what a downstream app expects.

    The app reads these fields, as the auditor states under `expects` in `audit.toml`.

    Need: Return each expected field, with the expected type.
    Done: The output schema and each recorded result fit the expected shape.
    Bad: {"expects": {"required": ["title"]}, "result": {"structuredContent": {"name": "Dune"}}}
    Good: {"expects": {"required": ["title"]}, "result": {"structuredContent": {"title": "Dune"}}}
    """
    if not (expects := surface.settings.tools.get(tool.name, {}).get("expects")):
        return
    result, declared = result_of(tool), {field.path: field for field in tool.outputs}
    for wanted in tool.read_fields(Schema(expects, "/outputSchema")) if result.is_declared else ():
        field, holder = declared.get(wanted.path), declared.get(wanted.path.rpartition(".")[0])
        if (
            field is None
            and wanted.required
            and (not wanted.nested or (holder and not is_open(holder.item or holder.schema)))
        ):
            yield FIELD_LACKING.fault("/outputSchema", wanted.path, subject=wanted.path, item=code(wanted.path))
        elif (
            field and wanted.types and field.types - wanted.types - ({"integer"} if "number" in wanted.types else set())
        ):
            name, needed, given = code(wanted.path), *(codes(sorted(f.types), last="or") for f in (wanted, field))
            evidence = f"The app expects {name} as {needed}, and the schema gives {given}."
            yield OTHER_TYPE.fault(field.pointer, evidence, subject=wanted.path, name=name, wanted=needed, given=given)
    for probe in result.successes:
        errors = [("", "it has no data")] if probe["data"] is None else value_errors(probe["data"], expects, expects)
        if "unmet" in probe and probe["data"] is not None:  # only its shape is left to judge
            on_record = probe["unmet"].get(compact(expects))
            errors = (
                [e for e in errors if is_about_shape(e[1])] if on_record is None else [(p, r) for p, r in on_record]
            )
        # What is kept of a result is cut short, so its lengths prove nothing.
        for place, reason in [error for error in errors if not is_about_length(error[1])][:1]:
            yield MISFIT.fault("/outputSchema", reason, subject="recorded", **_error(place, reason))
    if not result.is_declared and not result.successes:
        yield UNCHECKED.fault("/outputSchema", subject="unchecked")


MISSED = Case(
    one="{tool} is missed by {share}: a search for {prompt} finds {winner} first.",
    many="{tools} are not found first by a search for their own test prompts.",
    harm="A client with tool search may not show the right tool to the model.",
)


@rule("P2", theme="choose", confidence="medium", kind="confusable")
def misrouted(surface: SurfaceIndex) -> Faults:
    """Tools that retrieval does not find for their own prompts.

    A client with tool search shows the model only the best matches.

    Need: Put the words that users say into the description, and say what sets the tool apart from the one that wins.
    Done: Each test prompt ranks its own tool first.
    Bad: {"tools": [{"description": "Gets a record."}, {"name": "list_shelves", "description": "Where things stand."}],
        "prompts": [{"prompt": "where does Dune stand", "tool": "get_book"}]}
    Good: {"description": "Where a title stands.", "prompts": [{"prompt": "where does Dune stand", "tool": "get_book"}]}
    """
    for run in surface.evidence.routing:
        if run["surface"] != surface.name or run["definitions"] != surface.routing_digest:
            continue
        for name in sorted({row["tool"] for row in run["results"]}):
            rows = [row for row in run["results"] if row["tool"] == name and row["counted"]]
            missed = [row for row in rows if row["ranked"][:1] != [name]]
            if missed and len(missed) * 2 >= len(rows):
                winner = code(missed[0]["ranked"][0]) if missed[0]["ranked"] else "nothing"
                share = f"{len(missed)} of its {len(rows)} test prompts" if len(rows) > 1 else "its test prompt"
                prompt = missed[0]["prompt"]
                yield MISSED.fault("/description", prompt, tool=name, share=share, prompt=quote(prompt), winner=winner)
