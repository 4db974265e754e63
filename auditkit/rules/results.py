"""Principles 11 and 13 to 16: can a model use what comes back?"""

from collections.abc import Iterator, Sequence

from auditkit.model.edit import set_at
from auditkit.model.finding import Correction
from auditkit.model.text import ALL, code, codes, listing
from auditkit.reading.actions import described
from auditkit.reading.handoffs import handoff_of
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.references import promises_fields
from auditkit.reading.results import opaque_payload, result_of, usable
from auditkit.reading.tool import ParameterReading, ToolReading
from auditkit.rules.base import NA, PASS, UNKNOWN, Case, Faults, rule
from auditkit.rules.edits import edit

_PASSED_THROUGH = 150  # more fields than anyone chose one by one


def _names(fields: Sequence[ParameterReading]) -> str:
    return ", ".join(sorted({field.name for field in fields if not field.nested}))


def _more_fields(tool: ToolReading) -> str:
    paged = any(p.kind == "cursor" for p in tool.parameters)
    numbered = any(p.is_page_number for p in tool.parameters)
    return "`nextCursor`" if paged else "`total` and `hasMore`" if numbered else "`truncated`"


NO_SCHEMA = Case(
    one="{tool} has no output schema.",
    many="{tools} have no output schema.",
    question="Which fields does the result have?",
)
PASTED_SCHEMA = NO_SCHEMA._replace(
    one="{tool} has the same output schema as most tools, which names nothing that this one returns.",
    many="{tools} share one output schema, which names nothing that each of them returns.",
)
ONE_BLOB = NO_SCHEMA._replace(
    one="{tool} has an output schema that only wraps one blob, {blob}.",
    many="{tools} have an output schema that only wraps one blob, {blob}.",
)
NO_FIELD = NO_SCHEMA._replace(
    one="{tool} has an output schema that names no field.", many="{tools} have an output schema that names no field."
)


def _wanted_fields(tool: ToolReading) -> Iterator[str]:
    result = result_of(tool)
    if seen := result.successes and result.seen_schema.get("properties"):
        yield f"the fields seen in the recorded call ({codes(seen, ALL)})"
    if result.is_new_thing and not result.seems_named and "attaches" not in described(tool).verb.traits:
        yield "the ID or path of what it creates"
    if result.can_grow:
        yield _more_fields(tool) + ("" if result.is_paged else " (if it is ever cut)")
    if filled_in := [p.name for p in result.options if (p.has_default or p.kind == "limit") and p.name != "debug"]:
        yield f"`resolvedInputs` (what was used for {codes(sorted(filled_in), ALL)})"


def _declare_what_was_seen(tool: ToolReading) -> Correction | None:
    result = result_of(tool)
    if not result.successes or not result.seen_schema.get("properties"):
        return None
    # A client refuses a result without structured content once there is a schema for it.
    breaking = not all(probe["structured"] for probe in result.successes)
    return edit(set_at("/outputSchema", result.seen_schema), breaking=breaking)


@rule("P2", theme="read", principle="output-schema", needs="outputSchema")
def no_output_schema(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """No usable output schema.

    Without named fields, a model parses text to find the ID for its next call, and no client can check a result.

    Need: Declare an `outputSchema` with named, typed fields, and return `structuredContent` that fits it.
    Done: Each tool declares an output schema that names the fields of its result.
    Bad: {"result": {"structuredContent": {"shelf": "A3"}}}
    Good: {"outputSchema": {"type": "object", "properties": {"shelf": {"type": "string"}}}}
    Fixed: {"outputSchema": {"type": "object", "properties": {"shelf": {"type": "string"}}, "required": ["shelf"]}}
    """
    if result_of(tool).is_declared:
        yield PASS
        return
    declared = tool.outputs
    if result_of(tool).is_pasted and usable(declared):
        case = PASTED_SCHEMA
    else:
        case = ONE_BLOB if declared else NO_FIELD if "outputSchema" in tool.raw else NO_SCHEMA
    if wanted := listing(_wanted_fields(tool)):
        case = case._replace(fix="Declare an output schema with named fields, among them {wanted}.")
    if tool.name in surface.named_sources:
        case = case._replace(harm="A model has to find in text a value that another tool needs.", weight=2)
    elif promises_fields(tool):
        case = case._replace(harm="Nothing holds the result to the fields that the description promises.", weight=1)
    blob = code(declared[0].name) if declared else ""
    yield case.fault("/outputSchema", _names(declared), edit=_declare_what_was_seen(tool), wanted=wanted, blob=blob)


PLAIN_TEXT = Case(
    one="{tool} returned plain text with no named fields in a recorded call.",
    many="{tools} returned plain text with no named fields in a recorded call.",
    severity="P3",
)
UNTYPED_PAYLOAD = Case(
    one="{tool} returns its payload untyped, in {some}.",
    many="{tools} return their payloads untyped.",
    fix="Name and type the fields of {names}. If each user has their own, say so.",
)
PASSED_THROUGH = Case(
    one="{tool} returns {count} fields, and so may pass on an upstream reply whole.",
    fix="Keep the fields that a model acts on.",
    guess=True,
)


@rule("P2", theme="read", principle="high-signal-output")
def opaque_output(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Results whose main payload is untyped.

    An open record tells a model nothing of what it will get, and usually carries an upstream reply whole.

    Need: Name and type the fields that a model needs, and keep the rest under one field such as `raw`.
    Done: The main payload of each result has named, typed fields.
    Bad: {"outputSchema": {"properties": {"ok": {"type": "boolean"}, "book": {"type": "object"}}}}
    Good: {"outputSchema": {"properties": {"ok": {"type": "boolean"}, "title": {"type": "string"}}}}
    """
    fields = tool.outputs if result_of(tool).is_declared else result_of(tool).fields
    if fields is None:
        yield UNKNOWN
    elif not usable(fields):
        yield PLAIN_TEXT.fault("/outputSchema")
    elif opaque := opaque_payload(fields):
        names = sorted(field.name for field in opaque)
        yield UNTYPED_PAYLOAD.fault("/outputSchema", _names(opaque), some=codes(names, 4), names=codes(names, ALL))
    elif len(fields) > _PASSED_THROUGH:
        yield PASSED_THROUGH.fault("/outputSchema", _names(fields), confidence="low", count=str(len(fields)))
    else:
        yield PASS


UNREPORTED = Case(
    one="{tool} does not say in its result what was used for {some}.",
    many="{tools} do not say in their results which option values were used.",
    fix="Add `resolvedInputs` with {names}.",
)


@rule("P2", theme="read", principle="resolved-inputs", confidence="medium", needs="inputSchema")
def no_resolved_inputs(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Results that do not say which options were used.

    When a server fills in a default or clamps a value, the model cannot tell what the result is an answer to.

    Need: Return the values that were used, in one object such as `resolvedInputs`.
    Done: Each result says which values its options had.
    Bad: {"parameters": {"branch": {}}, "outputSchema": {"properties": {"shelf": {"type": "string"}}}}
    Good: {"parameters": {"branch": {}}, "outputSchema": {"properties": {"branch": {"type": "string"}}}}
    """
    result = result_of(tool)
    if not result.options or result.fields is None:
        yield UNKNOWN if result.options else NA
    elif names := sorted(parameter.name for parameter in result.unreported_options):
        yield UNREPORTED.fault("/outputSchema", codes(names, 4), some=codes(names, 4), names=codes(names, ALL))
    else:
        yield PASS


def _full_page(tool: ToolReading) -> str:
    """The limit that a recorded list reached, if that result did not say so."""
    result = result_of(tool)
    for probe in result.successes:
        for limit in (parameter for parameter in tool.parameters if parameter.kind == "limit"):
            if 0 < probe["longest_list"] == probe["arguments"].get(limit.name, limit.schema.get("default")):
                return "" if result.says_more(result.seen) else limit.name
    return ""


FULL_PAGE = Case(
    one="{tool} stopped a recorded list at exactly {limit}, with no sign of whether there is more.",
    many="{tools} stopped a recorded list at its limit, with no sign of whether there is more.",
    harm="A model takes the part for the whole.",
    fix="Add {fields} to the result.",
    severity="P1",
)
NO_SIGN = Case(
    one="{tool} does not say in its result whether there is more.",
    many="{tools} do not say in their results whether there is more.",
    fix=FULL_PAGE.fix,
)


@rule("P2", theme="read", principle="counts-and-truncation", needs="inputSchema")
def no_sign_of_more(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Lists and long texts that do not say whether there is more.

    A model takes a cut list for the whole, and answers that a thing does not exist.

    Need: Return a `total`, a `nextCursor` or a `truncated` flag with each list or long text.
    Done: Each result that can be cut says whether it was.
    Bad: {"name": "list_books", "outputSchema": {"properties": {"titles": {"type": "array"}, "n": {}}}}
    Good: {"name": "list_books", "outputSchema": {"properties": {"titles": {"type": "array"}, "total": {}}}}
    """
    result = result_of(tool)
    fields = result.fields
    if not result.can_grow or fields is None:
        yield UNKNOWN if result.can_grow else NA
    elif limit := _full_page(tool):
        yield FULL_PAGE.fault("/outputSchema", limit, limit=code(limit), fields=_more_fields(tool))
    elif result.says_more(fields):
        yield PASS
    else:
        confidence = "low" if result.seems_whole else ""
        yield NO_SIGN.fault("/outputSchema", _names(fields), fields=_more_fields(tool), confidence=confidence)


NO_ADDRESS = Case(
    one="{tool} has no field in its result for the {thing} it creates.",
    many="{tools} have no field in their results for the {thing} they create.",
    fix="Add a field that a later call can use to find the new thing.",
)


@rule("P2", theme="read", principle="artifact-handles", needs="inputSchema")
def no_artifact_handle(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Created things that come back without an address.

    The next step needs the ID, path or address, and a model that lacks it searches or creates a second one.

    Need: Return the ID, path or address of whatever the call leaves behind.
    Done: Each tool that creates something returns its handle.
    Bad: {"name": "create_loan", "outputSchema": {"properties": {"ok": {"type": "boolean"}}}}
    Good: {"name": "create_loan", "outputSchema": {"properties": {"loan_id": {"type": "string"}}}}
    """
    result = result_of(tool)
    fields = result.fields
    if not result.is_new_thing or fields is None:
        yield UNKNOWN if result.is_new_thing else NA
    elif result.has_address:
        yield PASS
    else:
        thing = "path of the file" if described(tool).file_evidence else "ID or address of what"
        yield NO_ADDRESS.fault(
            "/outputSchema", _names(fields), thing=thing, confidence="low" if result.seems_named else ""
        )


MISMATCH = Case(
    one="{tool} takes {taken}, but {giver} returns {given}.",
    many="{tools} take an ID under another {part} than the tool that returns it gives it.",
    harm="A model cannot just copy the value from one to the other.",
    fix="Give {name} one {part} in both tools.",
)


@rule("P1", theme="agree", kind="inconsistency")
def handoff_mismatch(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Handles that one tool gives in another form than the next takes.

    A model copies a value from one result into the next call. Under another type it is refused, and under another
    name it may not be recognised.

    Need: Use one name and one type for a handle in every result and every input.
    Done: Each handle has the same name and type where it is issued and where it is taken.
    Bad: {"tools": [{"name": "create_loan", "outputSchema": {"properties": {"loan_id": {"type": "integer"}}}},
        {"name": "renew", "parameters": {"loan_id": {"type": "string"}}}]}
    Good: {"tools": [{"name": "create_loan", "outputSchema": {"properties": {"loan_id": {"type": "string"}}}},
        {"name": "renew", "parameters": {"loan_id": {"type": "string"}}}]}
    """
    for parameter in tool.parameters:
        if parameter.kind == "id" and (passed := handoff_of(parameter)).mismatch:
            source, field = next((p.tool, p.field) for p in passed.producers if p.field)
            given = f"{code(field.path)} ({'/'.join(sorted(field.types))})"
            taken = f"{code(parameter.name)} ({'/'.join(sorted(parameter.types))})"
            # The result may well have the value under the right name too, in a place that its schema leaves open.
            severity, confidence = ("P1", "high") if passed.mismatch == "type" else ("P3", "low")
            told = {
                "name": code(parameter.name),
                "taken": taken,
                "giver": code(source),
                "given": given,
                "part": passed.mismatch,
            }
            grade = {"severity": severity, "confidence": confidence}
            yield MISMATCH.fault(parameter.pointer, given, subject=parameter.name, **grade, **told)
