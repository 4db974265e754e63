"""The edit that fixes a finding, where one can be known. What only the owner knows is a question instead."""

from collections.abc import Callable

from auditkit.analysis.additions import additions as additions
from auditkit.analysis.additions import default_sentence, has_plain_source, source_sentence, values_sentence
from auditkit.analysis.additions import extended as extended
from auditkit.analysis.waste import dead_definitions
from auditkit.model.data import Json, Object, as_list, child, lookup, plain
from auditkit.model.finding import Correction, Finding
from auditkit.model.text import code
from auditkit.reading.parameters import ParameterReading
from auditkit.reading.stated_values import other_bound, other_default, with_word_replaced
from auditkit.reading.tool import ToolReading

Corrected = tuple[Correction, str] | None  # with the words for the report, if they are not the rule's


def _set(pointer: str, value: Json) -> Object:
    return {"op": "add", "path": pointer, "value": value}


def without_dead_definitions(tool: ToolReading, only: str = "") -> list[Object]:
    patch = []
    for waste in (waste for waste in dead_definitions(tool) if only in ("", waste.pointer)):
        whole = len(waste.names) == len(lookup(tool.raw, waste.pointer))
        places = [waste.pointer] if whole else [child(waste.pointer, name) for name in waste.names]
        patch += [{"op": "remove", "path": place} for place in places]
    return patch


def _append(parameter: ParameterReading, sentence: str, safe: bool = True, more: str = "") -> Corrected:
    if not sentence or not isinstance(lookup(parameter.tool.raw, parameter.pointer), dict):
        return None
    text = extended(parameter.description, sentence)
    words = f"Add “{sentence.replace('`', '')}” to {code(parameter.name)}{more}."
    return Correction(patch=[_set(f"{parameter.pointer}/description", text)], safe=safe, breaking=False), words


def _state_default(parameter: ParameterReading, _: Finding) -> Corrected:
    uncapped = parameter.kind == "limit" and not parameter.is_capped
    return _append(parameter, default_sentence(parameter), more=", and set a maximum" * uncapped)


def _name_values(parameter: ParameterReading, _: Finding) -> Corrected:
    return _append(parameter, values_sentence(parameter))


def _name_source(parameter: ParameterReading, _: Finding) -> Corrected:
    if any(producer.basis == "prose" for producer in parameter.handoff.producers[:2]):
        return None
    return _append(parameter, source_sentence(parameter), safe=has_plain_source(parameter))


def _require(parameter: ParameterReading, finding: Finding) -> Corrected:
    schema = parameter.tool.input.raw
    if not finding.fix.startswith("Require ") or parameter.pointer != child("/inputSchema/properties", parameter.name):
        return None
    if finding.rule == "risky-default" and finding.severity == "P2":  # the description offers the call without it
        return None
    patch = [_set("/inputSchema/required", [*as_list(schema.get("required")), parameter.name])]
    patch += [{"op": "remove", "path": f"{parameter.pointer}/default"}] * ("default" in parameter.raw)
    return Correction(patch=patch, safe=False, breaking=True), ""


def _side_with_schema(parameter: ParameterReading, finding: Finding) -> Corrected:
    """Put the schema's value in the sentence that gives another."""
    if finding.rule == "required-differs" and not finding.fix.startswith("Make "):
        return _require(parameter, finding)
    for sentence in parameter.statements():
        if finding.rule == "default-differs":
            stated, real = other_default(parameter, sentence), plain(parameter.schema["default"])
        elif finding.rule == "range-differs":
            bound = other_bound(parameter, sentence)
            stated, real = (f"{bound[1]:.10g}", f"{bound[2]:.10g}") if bound else ("", "")
        else:
            stated, real = ("optional", "required") if parameter.required else ("required", "optional")
        if not stated or not (new := with_word_replaced(sentence, stated, real)):
            continue
        for pointer in (f"{parameter.place}/description", "/description"):
            text = lookup(parameter.tool.raw, pointer)
            if isinstance(text, str) and text.count(sentence) == 1:
                name = code(parameter.path)
                words = f"If the schema is right, write {code(real)} for {code(stated)} in the text on {name}."
                return Correction(patch=[_set(pointer, text.replace(sentence, new))], safe=False, breaking=False), words
    return None


def _drop_definitions(tool: ToolReading, finding: Finding) -> Corrected:
    return Correction(patch=without_dead_definitions(tool, finding.pointer), safe=True, breaking=False), ""


def _declare_output(tool: ToolReading, _: Finding) -> Corrected:
    if not tool.result.successes or not tool.result.seen_schema.get("properties"):
        return None
    # A client refuses a result without structured content once there is a schema for it.
    breaking = not all(probe["structured"] for probe in tool.result.successes)
    return Correction(patch=[_set("/outputSchema", tool.result.seen_schema)], safe=False, breaking=breaking), ""


_OF_A_PARAMETER: dict[str, Callable[[ParameterReading, Finding], Corrected]] = {
    "unstated-default-or-cap": _state_default,
    "does-not-stand-alone": _name_values,
    "handle-without-source": _name_source,
    "default-differs": _side_with_schema,
    "range-differs": _side_with_schema,
    "required-differs": _side_with_schema,
}
_OF_A_TOOL: dict[str, Callable[[ToolReading, Finding], Corrected]] = {
    "dead-definition": _drop_definitions,
    "no-output-schema": _declare_output,
}
CORRECTED_RULES = frozenset([*_OF_A_PARAMETER, *_OF_A_TOOL])


def with_correction(finding: Finding, tool: ToolReading) -> Finding:
    if finding.rule in _OF_A_TOOL:
        found = _OF_A_TOOL[finding.rule](tool, finding)
    else:
        parameter = next((field for field in tool.fields if field.pointer == finding.pointer), None)
        found = _OF_A_PARAMETER[finding.rule](parameter, finding) if parameter else None
    if not found:
        return finding
    return finding._replace(
        edit=found[0], fix=(found[1] or finding.fix) + " This can break a caller." * found[0]["breaking"]
    )
