"""Definitions against what was seen: recorded calls (principle 12), the auditor's expectations, and routing."""

from auditkit.analysis.validation import is_about_length, value_errors
from auditkit.model.data import as_dict, steps
from auditkit.model.schema import Schema, is_open
from auditkit.model.text import code, codes, listing, quote
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.references import broken_promises
from auditkit.reading.results import is_unhelpful
from auditkit.reading.secrets import is_secret_name, named, secrets_in
from auditkit.reading.tool import ToolReading
from auditkit.rules.base import PASS, UNKNOWN, Fault, Faults, rule


@rule("P0", theme="read", principle="structured-content", kind="protocol")
def bad_structured_content(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Results that are not valid structured content.

    Clients and apps read the structured result. They refuse one that breaks its schema, and can check nothing in text.

    Need: Return `structuredContent` that fits the output schema. A text copy beside it is fine.
    Done: A recorded call of each tool returns valid `structuredContent`.
    Source: github.com/Cocoanetics/SwiftMCP/issues/176
    Bad: {"result": {"content": [{"type": "text", "text": "{\\"title\\": \\"Dune\\"}"}]}}
    Good: {"result": {"content": [], "structuredContent": {"title": "Dune"}}}
    """
    recorded = tool.result.successes
    yield PASS if recorded else UNKNOWN
    for probe in recorded:
        if tool.output.raw and not probe["structured"] and not probe["json_as_text"]:
            yield Fault(
                "The tool declares an output schema, but a recorded call returned no `structuredContent`.",
                "Return `structuredContent`.",
                "/outputSchema",
                subject="missing",
            )
        elif probe["schema_errors"]:
            place, reason = probe["schema_errors"][0]
            message = f"A recorded result breaks the output schema at {code(place or '/')}: {reason.replace('`', '')}."
            yield Fault(message, "Make the result and the schema agree.", "/outputSchema", reason, "invalid")
        if probe["json_as_text"]:
            yield Fault(
                "A recorded call returned its data only as JSON inside text.",
                "Return the data as `structuredContent`, field by field.",
                "/outputSchema",
                subject="text",
            )
        elif not probe["structured"] and not tool.output.raw:
            yield Fault(
                "A recorded call returned no `structuredContent`.",
                "Return `structuredContent` beside the text.",
                "/outputSchema",
                subject="plain",
                severity="P2",
            )


@rule("P1", theme="agree", confidence="medium", kind="contradiction")
def promise_not_kept(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Promised fields that no recorded result has.

    A model picks the tool for a field that never comes.

    Need: Return the field, or drop the promise.
    Done: Each promised field is in a recorded result.
    Bad: {"description": "Returns its title and year.", "result": {"structuredContent": {"title": "Dune"}}}
    Good: {"description": "Returns its title and year.", "result": {"structuredContent": {"title": "Dune", "year":
        1965}}}
    """
    if tool.result.successes and not broken_promises(tool, tool.result.declared)[0]:
        missing, sentence = broken_promises(tool, tool.result.seen)
        if missing:
            promised = listing(f"“{item}”" for item in missing)
            yield Fault(
                f"The description promises {promised}, and no recorded result has it.",
                f"Return {promised}, or drop the promise.",
                "/description",
                sentence,
            )


@rule("P1", theme="read", kind="unbounded-result")
def oversized_result(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Results that are too large for a context.

    One huge result pushes the conversation out.

    Need: Cap each result by default, and say in it when there is more.
    Done: No recorded result is over the token threshold.
    Bad: {"result": {"content": [{"type": "text", "text": "HUGE"}]}}
    Good: {"result": {"content": [{"type": "text", "text": "LONG"}]}}
    """
    most = surface.settings.thresholds["result_tokens"]
    for probe in tool.result.successes:
        if probe["tokens"] > most:
            message = (
                f"A recorded result costs {'' if probe['tokens_exact'] else 'an estimated '}{probe['tokens']:,} "
                f"tokens; the threshold is {most:,}."
            )
            yield Fault(message, "Return less by default, with a way to ask for more.", "", f"over {most}")


@rule("P1", theme="call", kind="protocol")
def bad_failure(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Failures that a model cannot recover from.

    A model sees a tool error and can correct its call. It does not see a protocol error, and learns nothing from
    "failed".

    Need: Answer a bad argument with `isError: true` and a message that names the argument and what it takes.
    Done: Each recorded bad call gets a tool error that says how to correct it.
    Bad: {"result": {"isError": true, "content": [{"type": "text", "text": "Error"}]}}
    Good: {"result": {"isError": true, "content": [{"type": "text", "text": "No such isbn. Use search_books."}]}}
    """
    for probe in tool.result.calls:
        call = "A recorded call" if probe["arguments_valid"] else "A recorded call with a bad argument"
        if probe["outcome"] == "crash":
            yield Fault(
                f"{call} ended the connection.",
                "Catch the failure, and return a tool error.",
                subject="crash",
                severity="P0",
            )
        elif probe["outcome"] == "timeout":
            yield Fault(
                f"{call} got no answer in time.", "Answer, or fail, within a client's timeout.", subject="timeout"
            )
        elif probe["outcome"] == "protocol-error":
            yield Fault(
                f"{call} got a protocol error, which most clients keep from the model.",
                "Return a result with `isError: true` instead.",
                subject="protocol",
                severity="P2",
            )
        elif probe["outcome"] == "unmarked-error":
            yield Fault(
                f"{call} returned an error without `isError`, so a client takes it for a success.",
                "Set `isError: true` on each result that reports a failure.",
                subject="unmarked",
                confidence="medium",
            )
        elif probe["outcome"] == "tool-error" and is_unhelpful(probe["text"]):
            yield Fault(
                f"{call} got an error that does not say what to change.",
                "Name the argument, and what it takes.",
                subject="message",
                severity="P2",
            )


@rule("P1", theme="trust", kind="exposure")
def secret_in_call(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Recorded calls that returned a secret, or asked for one in a form.

    A result stays in the conversation, in logs and at the model's provider. A form passes through the client too.

    Need: Leave secrets out of results, or mask them. Ask for a secret only by an elicitation in `url` mode.
    Done: No recorded call returns a password, a hash of one, a key or a token, or asks for one in a form.
    Source: modelcontextprotocol.io/specification/2026-07-28/client/elicitation
    Bad: {"result": {"structuredContent": {"name": "Ann", "password_hash": "5f4dcc3b5aa765d6"}}}
    Good: {"result": {"structuredContent": {"name": "Ann", "password_hash": "********"}}}
    """
    if not tool.result.calls:
        return
    in_samples = secrets_in([probe["data"] for probe in tool.result.calls])  # an earlier release kept the values
    returned = {name for name, _ in in_samples}.union(*(probe.get("secrets", ()) for probe in tool.result.calls))
    returned -= {found.parameter.name for found in tool.exposures if found.parameter and found.how == "returns secret"}
    if names := named(returned):
        message = f"A recorded result holds {names}, so a call puts a secret into the conversation."
        fix = f"Leave {names} out of the result, or mask the value."
        yield Fault(message, fix, "", names, "result", gist="can return secrets to the model", weight=2)
    asked = {name for probe in tool.result.calls for name in probe.get("elicitation", {}).get("fields", ())}
    if names := codes(sorted(filter(is_secret_name, asked))):
        message = f"A recorded call asked the user for {names} in a form, which the protocol forbids for secrets."
        yield Fault(message, "Ask for it by an elicitation in `url` mode.", "", names, "form")


@rule("P1", theme="read", kind="protocol")
def bad_block_annotation(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Content blocks with an invalid `audience` or `priority`.

    SDK clients validate a result, and refuse all of it for one such value.

    Need: Give `audience` as a list of `user` and `assistant`, and `priority` as a number from 0 to 1.
    Done: The annotations of each recorded content block are valid.
    Bad: {"result": {"content": [{"type": "text", "text": "A3", "annotations": {"audience": ["model"]}}]}}
    Good: {"result": {"content": [{"type": "text", "text": "A3", "annotations": {"audience": ["assistant"]}}]}}
    """
    for probe in tool.result.calls:
        for place, reason in probe.get("annotation_errors", ()):
            key = steps(place)[:3][-1]
            message = f"A client refuses a recorded result for the {code(key)} of a block: {reason.replace('`', '')}."
            yield Fault(message, "", "", reason, key)


@rule("P1", theme="agree", kind="contradiction")
def expectation_not_met(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Results that lack what a downstream app expects.

    The app reads these fields, as the auditor states under `expects` in `audit.toml`.

    Need: Return each expected field, with the expected type.
    Done: The output schema and each recorded result fit the expected shape.
    Bad: {"expects": {"required": ["title"]}, "result": {"structuredContent": {"name": "Dune"}}}
    Good: {"expects": {"required": ["title"]}, "result": {"structuredContent": {"title": "Dune"}}}
    """
    expects = as_dict(surface.settings.tools.get(tool.name, {}).get("expects"))
    if not expects:
        return
    declared = {field.path: field for field in tool.result.declared}
    for wanted in tool.read_fields(Schema(expects, "/outputSchema")) if tool.result.is_declared else ():
        field, holder = declared.get(wanted.path), declared.get(wanted.path.rpartition(".")[0])
        if (
            field is None
            and wanted.required
            and (not wanted.nested or (holder and not is_open(holder.item or holder.schema)))
        ):
            yield Fault(
                f"The app expects {code(wanted.path)}, which the output schema lacks.",
                f"Return {code(wanted.path)}.",
                "/outputSchema",
                wanted.path,
                wanted.path,
            )
        elif (
            field and wanted.types and field.types - wanted.types - ({"integer"} if "number" in wanted.types else set())
        ):
            message = (
                f"The app expects {code(wanted.path)} as {codes(sorted(wanted.types), last='or')}, "
                f"and the schema gives {codes(sorted(field.types), last='or')}."
            )
            yield Fault(message, f"Agree on the type of {code(wanted.path)}.", field.pointer, message, wanted.path)
    for probe in tool.result.successes:
        errors = [("", "it has no data")] if probe["data"] is None else value_errors(probe["data"], expects, expects)
        # What is kept of a result is cut short, so its lengths prove nothing.
        for place, reason in [error for error in errors if not is_about_length(error[1])][:1]:
            yield Fault(
                f"A recorded result does not fit what the app expects at {code(place or '/')}: "
                f"{reason.replace('`', '')}.",
                "Return the expected shape.",
                "/outputSchema",
                reason,
                "recorded",
            )
    if not tool.result.is_declared and not tool.result.successes:
        yield Fault(
            "The app expects a shape, and neither an output schema nor a recorded call shows that it gets it.",
            "Declare an output schema.",
            "/outputSchema",
            subject="unchecked",
            severity="P2",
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
                message = f"A search for {quote(missed[0]['prompt'])} finds {winner} first" + (
                    f", and {len(missed)} of its {len(rows)} test prompts miss it." if len(rows) > 1 else "."
                )
                yield Fault(
                    message,
                    "",
                    "/description",
                    missed[0]["prompt"],
                    tool=name,
                )
