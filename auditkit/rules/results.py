"""Principles 11 and 13 to 16: can a model use what comes back?"""

from collections.abc import Sequence

from auditkit.model.text import ALL, code, codes, listing
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.parameters import ParameterReading
from auditkit.reading.references import promises_fields
from auditkit.reading.results import opaque_payload, usable
from auditkit.reading.tool import ToolReading
from auditkit.rules.base import NA, PASS, UNKNOWN, Fault, Faults, rule

_PASSED_THROUGH = 150  # more fields than anyone chose one by one


def _names(fields: Sequence[ParameterReading]) -> str:
    return ", ".join(sorted({field.name for field in fields if not field.nested}))


def _more_fields(tool: ToolReading) -> str:
    paged = any(p.kind == "cursor" for p in tool.parameters)
    numbered = any(p.is_page_number for p in tool.parameters)
    return "`nextCursor`" if paged else "`total` and `hasMore`" if numbered else "`truncated`"


@rule("P2", theme="read", principle="output-schema")
def no_output_schema(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """No usable output schema.

    Without named fields, a model parses text to find the ID for its next call, and no client can check a result.

    Need: Declare an `outputSchema` with named, typed fields, and return `structuredContent` that fits it.
    Done: Each tool declares an output schema that names the fields of its result.
    Bad: {"outputSchema": {"type": "object", "properties": {"result": {"type": "string"}}}}
    Good: {"outputSchema": {"type": "object", "properties": {"shelf": {"type": "string"}}}}
    """
    if tool.result.is_declared:
        yield PASS
        return
    message = "There is no output schema."
    if tool.result.is_pasted and usable(tool.result.declared):
        message = "The output schema is the same on most tools, and names nothing that this one returns."
    elif tool.result.declared:
        message = f"The output schema only wraps one blob, {code(tool.result.declared[0].name)}."
    elif "outputSchema" in tool.raw:
        message = "The output schema names no field."
    wanted = (
        [f"the fields seen in the recorded call ({codes(seen, ALL)})"]
        if (seen := tool.result.seen_schema.get("properties"))
        else []
    )
    wanted += ["the ID or path of what it creates"] * tool.result.is_new_thing + [
        _more_fields(tool)
    ] * tool.result.can_grow
    if filled_in := [p.name for p in tool.result.options if (p.has_default or p.kind == "limit") and p.name != "debug"]:
        wanted.append(f"`resolvedInputs` (what was used for {codes(sorted(filled_in), ALL)})")
    fix = f"Declare an output schema with named fields, among them {listing(wanted)}." if wanted else ""
    needed = tool.name in surface.named_sources or promises_fields(tool)
    if needed:
        message += (
            " Another tool needs a value from this result."
            if tool.name in surface.named_sources
            else " The description promises fields."
        )
    yield Fault(message, fix, "/outputSchema", _names(tool.result.declared), severity="P1" if needed else "P2")


@rule("P2", theme="read", principle="high-signal-output")
def opaque_output(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Results whose main payload is untyped.

    An open record tells a model nothing of what it will get, and usually carries an upstream reply whole.

    Need: Name and type the fields that a model needs, and keep the rest under one field such as `raw`.
    Done: The main payload of each result has named, typed fields.
    Bad: {"outputSchema": {"properties": {"ok": {"type": "boolean"}, "book": {"type": "object"}}}}
    Good: {"outputSchema": {"properties": {"ok": {"type": "boolean"}, "title": {"type": "string"}}}}
    """
    fields = tool.result.declared if tool.result.is_declared else tool.result.fields
    if fields is None:
        yield UNKNOWN
    elif not usable(fields):
        yield Fault("The recorded result is plain text, with no named fields.", "", "/outputSchema", severity="P3")
    elif opaque := opaque_payload(fields):
        names = codes(sorted(field.name for field in opaque), 4)
        yield Fault(
            f"The result's payload is untyped: {names}.",
            f"Name and type the fields of {codes(sorted(field.name for field in opaque), ALL)}.",
            "/outputSchema",
            _names(opaque),
        )
    elif len(fields) > _PASSED_THROUGH:
        message = f"The result has {len(fields)} fields, which looks like an upstream reply passed through whole."
        yield Fault(message, "Keep the fields that a model acts on.", "/outputSchema", _names(fields), confidence="low")
    else:
        yield PASS


@rule("P2", theme="read", principle="resolved-inputs", confidence="medium")
def no_resolved_inputs(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Results that do not say which options were used.

    When a server fills in a default or clamps a value, the model cannot tell what the result is an answer to.

    Need: Return the values that were used, in one object such as `resolvedInputs`.
    Done: Each result says which values its options had.
    Bad: {"parameters": {"branch": {}}, "outputSchema": {"properties": {"shelf": {"type": "string"}}}}
    Good: {"parameters": {"branch": {}}, "outputSchema": {"properties": {"branch": {"type": "string"}}}}
    """
    if not tool.result.options or tool.result.fields is None:
        yield UNKNOWN if tool.result.options else NA
    elif names := codes(sorted(parameter.name for parameter in tool.result.unreported_options), 4):
        message = f"The result does not say what was used for {names}."
        yield Fault(
            message,
            f"Add `resolvedInputs` with {codes(sorted(p.name for p in tool.result.unreported_options), ALL)}.",
            "/outputSchema",
            names,
        )
    else:
        yield PASS


def _full_page(tool: ToolReading) -> str:
    """The limit that a recorded list reached, if that result did not say so."""
    for probe in tool.result.successes:
        for limit in (parameter for parameter in tool.parameters if parameter.kind == "limit"):
            if 0 < probe["longest_list"] == probe["arguments"].get(limit.name, limit.schema.get("default")):
                return "" if tool.result.says_more(tool.result.seen) else limit.name
    return ""


@rule("P2", theme="read", principle="counts-and-truncation")
def no_sign_of_more(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Lists and long texts that do not say whether there is more.

    A model takes a cut list for the whole, and answers that a thing does not exist.

    Need: Return a `total`, a `nextCursor` or a `truncated` flag with each list or long text.
    Done: Each result that can be cut says whether it was.
    Bad: {"name": "list_books", "outputSchema": {"properties": {"titles": {"type": "array"}, "n": {}}}}
    Good: {"name": "list_books", "outputSchema": {"properties": {"titles": {"type": "array"}, "total": {}}}}
    """
    fields = tool.result.fields
    if not tool.result.can_grow or fields is None:
        yield UNKNOWN if tool.result.can_grow else NA
    elif limit := _full_page(tool):
        message = f"A recorded list stopped at exactly {code(limit)}, with no sign of whether there is more."
        yield Fault(message, f"Add {_more_fields(tool)} to the result.", "/outputSchema", limit, severity="P1")
    elif tool.result.says_more(fields):
        yield PASS
    else:
        yield Fault(
            "The result does not say whether there is more.",
            f"Add {_more_fields(tool)} to the result.",
            "/outputSchema",
            _names(fields),
        )


@rule("P2", theme="read", principle="artifact-handles")
def no_artifact_handle(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Created things that come back without an address.

    The next step needs the ID, path or address, and a model that lacks it searches or creates a second one.

    Need: Return the ID, path or address of whatever the call leaves behind.
    Done: Each tool that creates something returns its handle.
    Bad: {"name": "create_loan", "outputSchema": {"properties": {"ok": {"type": "boolean"}}}}
    Good: {"name": "create_loan", "outputSchema": {"properties": {"loan_id": {"type": "string"}}}}
    """
    fields = tool.result.fields
    if not tool.result.is_new_thing or fields is None:
        yield UNKNOWN if tool.result.is_new_thing else NA
    elif tool.result.has_address:
        yield PASS
    else:
        thing = "path of the file" if tool.described.file_evidence else "ID or address of what"
        yield Fault(
            f"The result does not carry the {thing} it creates.",
            f"Return the {thing} it creates.",
            "/outputSchema",
            _names(fields),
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
        if parameter.kind == "id" and (passed := parameter.handoff).mismatch:
            source, field = next((p.tool, p.field) for p in passed.producers if p.field)
            given = f"{code(field.path)} ({'/'.join(sorted(field.types))})"
            message = (
                f"{code(source)} returns {given}, "
                f"but this tool takes {code(parameter.name)} ({'/'.join(sorted(parameter.types))})."
            )
            severity = "P1" if passed.mismatch == "type" else "P3"
            yield Fault(
                message,
                f"Give {code(parameter.name)} one {passed.mismatch} in both tools.",
                parameter.pointer,
                given,
                parameter.name,
                severity,
            )
