"""What a definition says, held against the facts of its handler."""

from auditkit.model.data import Json, plain
from auditkit.model.handler import Fact
from auditkit.model.tool import Parameter
from auditkit.reading.actions import described
from auditkit.reading.handler import facts_of
from auditkit.reading.stated_values import other_default
from auditkit.reading.tool import ParameterReading, ToolReading
from auditkit.reading.vocabulary import cues


def is_said_to_be_ignored(parameter: ParameterReading) -> bool:
    has_one_value = len(parameter.enum) == 1 or "const" in parameter.schema
    return has_one_value or bool(cues.said_to_be_ignored(parameter.about) or cues.for_the_record(parameter.spoken))


def holds_back(parameter: ParameterReading) -> bool:
    """Whether a caller counts on it to make a call do less, or do it elsewhere."""
    name = parameter.spoken
    is_switch = cues.preview_name(name) or cues.safeguard_name(name)
    return bool(is_switch or cues.filter_name(name) or parameter.kind == "limit")


def contradicted_default(parameter: ParameterReading) -> tuple[Json, Fact] | None:
    """The stated default and the handler's fallback, if the handler has just one, and it is another."""
    fallbacks = [fact for fact in facts_of(parameter.tool, "fallback") if fact["argument"] == parameter.path]
    if len(fallbacks) != 1 or parameter.required:
        return None
    real, stated = fallbacks[0]["value"], parameter.schema.get("default")
    if not parameter.has_default:
        as_real = Parameter(parameter.name, parameter.schema | {"default": real}, "", parameter.tool.input, False, None)
        stated = other_default(as_real, parameter.prose)
    is_same = stated is None or stated == real or plain(stated).lower() == plain(real).lower()
    return None if is_same else (stated, fallbacks[0])


def states_limit(tool: ToolReading, limit: Fact) -> bool:
    parameter = next((p for p in tool.parameters if p.path == limit["argument"]), None)
    if parameter and (parameter.bound("maximum", "exclusiveMaximum") or float("inf")) <= limit["value"] + 1:
        return True
    said = f"{tool.narrative} {parameter.about}" if parameter else tool.prose
    return f"{limit['value']:.0f}" in said.replace(",", "") or bool(cues.says_it_cuts(said))


def failures(tool: ToolReading) -> list[Fact]:
    """That something was not found is a true answer of a tool that only looks."""
    return [fact for fact in facts_of(tool, "failure") if fact["value"] != "missing" or described(tool).writes]
