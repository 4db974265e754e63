"""Principles 11 and 13 to 16: can a model use what comes back?"""

import re

from auditkit.analysis.effects import effect
from auditkit.analysis.handoffs import handoff
from auditkit.analysis.parameters import has_default, kind, spoken
from auditkit.analysis.results import (
    creates,
    opaque_payload,
    options,
    result_fields,
    seen_fields,
    seen_schema,
    successes,
    unbounded,
    usable,
)
from auditkit.analysis.words import name_words, stem
from auditkit.model.surface import Surface
from auditkit.model.text import code, codes, listing
from auditkit.model.tool import Parameter, Tool
from auditkit.rules.base import NA, UNKNOWN, Fault, Faults, rule

_SAYS_MORE = re.compile(
    r"truncat|\btotal\b|cursor|has more|has next|\bmore\b|\bnext (?:page|offset|token|start|index|link|range)|"
    r"^next$|page info|pagination|remaining|omitted|is last|\bcomplete$|limit reached|hit limit|\beof\b|\bcapped"
)
_ADDRESS = re.compile(
    r"(?:^| )(?:id|ids|uuid|url|uri|path|link|href|number|sha|key|handle|file|filename|location|slug)$"
)
_ECHO = re.compile(r"resolved|applied|effective|\bused\b|^(?:inputs?|params|parameters|arguments|filters|request)$")
_PASSED_THROUGH = 150  # more fields than anyone chose one by one


def _names(fields: list[Parameter]) -> str:
    return ", ".join(sorted({field.name for field in fields if not field.nested}))


def _more_fields(tool: Tool) -> str:
    paged = any(kind(p) == "cursor" for p in tool.parameters)
    numbered = any(spoken(p) in ("page", "offset") for p in tool.parameters)
    return "`nextCursor`" if paged else "`total` and `hasMore`" if numbered else "`truncated`"


@rule("P2", theme="read", principle="output-schema")
def no_output_schema(tool: Tool, surface: Surface) -> Faults:
    """No usable output schema.

    Without named fields, a model parses text to find the ID for its next call, and no client can check a result.

    Need: Declare an `outputSchema` with named, typed fields, and return `structuredContent` that fits it.
    Done: Each tool declares an output schema that names the fields of its result.
    Bad: {"outputSchema": {"type": "object", "properties": {"result": {"type": "string"}}}}
    Good: {"outputSchema": {"type": "object", "properties": {"shelf": {"type": "string"}}}}
    """
    if usable(tool.output_fields):
        return
    message = "There is no output schema."
    if tool.output_fields:
        message = f"The output schema only wraps one blob, {code(tool.output_fields[0].name)}."
    elif "outputSchema" in tool.raw:
        message = "The output schema names no field."
    wanted = (
        [f"the fields seen in the recorded call ({codes(seen)})"]
        if (seen := seen_schema(tool, surface).get("properties"))
        else []
    )
    wanted += ["the ID or path of what it creates"] * creates(tool) + [_more_fields(tool)] * unbounded(tool)
    if filled_in := [p.name for p in options(tool) if (has_default(p) or kind(p) == "limit") and p.name != "debug"]:
        wanted.append(f"`resolvedInputs` (what was used for {codes(sorted(filled_in), 3)})")
    fix = f"Declare an output schema with named fields, among them {listing(wanted)}." if wanted else ""
    returns_data = effect(tool).action == "reads"
    yield Fault(message, fix, "/outputSchema", _names(tool.output_fields), severity="P1" if returns_data else "P2")


@rule("P2", theme="read", principle="high-signal-output")
def opaque_output(tool: Tool, surface: Surface) -> Faults:
    """Results whose main payload is untyped.

    An open record tells a model nothing of what it will get, and usually carries an upstream reply whole.

    Need: Name and type the fields that a model needs, and keep the rest under one field such as `raw`.
    Done: The main payload of each result has named, typed fields.
    Bad: {"outputSchema": {"properties": {"ok": {"type": "boolean"}, "book": {"type": "object"}}}}
    Good: {"outputSchema": {"properties": {"ok": {"type": "boolean"}, "title": {"type": "string"}}}}
    """
    fields = tool.output_fields if usable(tool.output_fields) else result_fields(tool, surface)
    if fields is None:
        yield UNKNOWN
    elif not usable(fields):
        yield Fault("The recorded result is plain text, with no named fields.", "", "/outputSchema", severity="P3")
    elif opaque := opaque_payload(fields):
        names = codes(sorted(field.name for field in opaque), 4)
        yield Fault(
            f"The result's payload is untyped: {names}.",
            f"Name and type the fields of {names}.",
            "/outputSchema",
            _names(opaque),
        )
    elif len(fields) > _PASSED_THROUGH:
        message = f"The result has {len(fields)} fields, which looks like an upstream reply passed through whole."
        yield Fault(message, "Keep the fields that a model acts on.", "/outputSchema", _names(fields), confidence="low")


@rule("P2", theme="read", principle="resolved-inputs", confidence="medium")
def no_resolved_inputs(tool: Tool, surface: Surface) -> Faults:
    """Results that do not say which options were used.

    When a server fills in a default or clamps a value, the model cannot tell what the result is an answer to.

    Need: Return the values that were used, in one object such as `resolvedInputs`.
    Done: Each result says which values its options had.
    Bad: {"parameters": {"branch": {}}, "outputSchema": {"properties": {"shelf": {"type": "string"}}}}
    Good: {"parameters": {"branch": {}}, "outputSchema": {"properties": {"branch": {"type": "string"}}}}
    """
    fields = result_fields(tool, surface)
    if not options(tool) or fields is None:
        yield UNKNOWN if options(tool) else NA
        return
    outer = [set(map(stem, name_words(field.name))) for field in fields if not field.nested]
    missing = [p for p in options(tool) if not any(set(map(stem, name_words(p.name))) <= name for name in outer)]
    if len(missing) > len(options(tool)) * 0.8 and not any(_ECHO.search(spoken(f)) for f in fields if not f.nested):
        names = codes(sorted(parameter.name for parameter in missing), 4)
        yield Fault(
            f"The result does not say what was used for {names}.",
            f"Add `resolvedInputs` with {names}.",
            "/outputSchema",
            names,
        )


def _says_more(tool: Tool, surface: Surface, fields: list[Parameter]) -> bool:
    limited = any(kind(parameter) == "limit" for parameter in tool.parameters)
    names = [spoken(field) for field in fields if field.path.count(".") <= 1]
    told = any(probe["says_more"] for probe in successes(tool, surface))
    return told or any(_SAYS_MORE.search(name) or (not limited and name.endswith("count")) for name in names)


def _full_page(tool: Tool, surface: Surface) -> str:
    """The limit that a recorded list reached, if that result did not say so."""
    for probe in successes(tool, surface):
        for limit in (parameter for parameter in tool.parameters if kind(parameter) == "limit"):
            if 0 < probe["longest_list"] == probe["arguments"].get(limit.name, limit.schema.get("default")):
                return "" if _says_more(tool, surface, seen_fields(tool, surface)) else limit.name
    return ""


@rule("P2", theme="read", principle="counts-and-truncation")
def no_sign_of_more(tool: Tool, surface: Surface) -> Faults:
    """Lists and long texts that do not say whether there is more.

    A model takes a cut list for the whole, and answers that a thing does not exist.

    Need: Return a `total`, a `nextCursor` or a `truncated` flag with each list or long text.
    Done: Each result that can be cut says whether it was.
    Bad: {"name": "list_books", "outputSchema": {"properties": {"titles": {"type": "array"}, "n": {}}}}
    Good: {"name": "list_books", "outputSchema": {"properties": {"titles": {"type": "array"}, "total": {}}}}
    """
    fields = result_fields(tool, surface)
    if not unbounded(tool) or fields is None:
        yield UNKNOWN if unbounded(tool) else NA
    elif limit := _full_page(tool, surface):
        message = f"A recorded list stopped at exactly {code(limit)}, with no sign of whether there is more."
        yield Fault(message, f"Add {_more_fields(tool)} to the result.", "/outputSchema", limit, severity="P1")
    elif not _says_more(tool, surface, fields):
        yield Fault(
            "The result does not say whether there is more.",
            f"Add {_more_fields(tool)} to the result.",
            "/outputSchema",
            _names(fields),
        )


@rule("P2", theme="read", principle="artifact-handles")
def no_artifact_handle(tool: Tool, surface: Surface) -> Faults:
    """Created things that come back without an address.

    The next step needs the ID, path or address, and a model that lacks it searches or creates a second one.

    Need: Return the ID, path or address of whatever the call leaves behind.
    Done: Each tool that creates something returns its handle.
    Bad: {"name": "create_loan", "outputSchema": {"properties": {"ok": {"type": "boolean"}}}}
    Good: {"name": "create_loan", "outputSchema": {"properties": {"loan_id": {"type": "string"}}}}
    """
    fields = result_fields(tool, surface)
    if not creates(tool) or fields is None:
        yield UNKNOWN if creates(tool) else NA
    elif not any(_ADDRESS.search(spoken(field)) or field.item.get("properties") for field in fields):
        thing = "path of the file" if effect(tool).file_evidence else "ID or address of what"
        yield Fault(
            f"The result does not carry the {thing} it creates.",
            f"Return the {thing} it creates.",
            "/outputSchema",
            _names(fields),
        )


@rule("P1", theme="agree")
def handoff_mismatch(tool: Tool, surface: Surface) -> Faults:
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
        if kind(parameter) == "id" and (passed := handoff(tool, parameter, surface)).mismatch:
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
