"""What a model has to guess about one parameter: its shape, its unit, or where to get it."""

from auditkit.model.data import is_number, plain
from auditkit.model.lazy import remembered
from auditkit.reading.actions import described, thing_of
from auditkit.reading.effects import program_of
from auditkit.reading.handoffs import handoff_of
from auditkit.reading.text import has_word, parse
from auditkit.reading.tool import ParameterReading, ToolList
from auditkit.reading.vocabulary import cues, words

_MOST_EXACT = 2**53


def listed_values(parameter: ParameterReading) -> list[str]:
    """The values that its description lists as the only ones."""
    said = parameter.prose[:400]
    values = list(dict.fromkeys(match[0][1:-1] for match in cues.quoted_value.all(said)))
    others = {other.name for other in parameter.tool.parameters}
    are_words = all(" " not in value and value not in others for value in values)
    return values if len(values) > 1 and are_words and not cues.open_ended(said) else []


def _tool_lists_values(parameter: ParameterReading) -> bool:
    """Whether the tool's description lists them: beside the parameter's name, or as the tool's only choice."""
    tool, name = parameter.tool, parse(parameter.name).stems
    if any(name <= sentence.stems and cues.series(sentence) for sentence in tool.text.sentences):
        return True
    is_alone = sum(bool(cues.choice_name(other.spoken)) for other in tool.parameters) == 1
    inputs = {other.name for other in tool.parameters}
    lists = (match for match in cues.list_of_values.all(tool.text) if inputs.isdisjoint(parse(match[0]).words))
    return any(is_alone or name <= parse(tool.text[max(m.start() - 40, 0) : m.start()]).stems for m in lists)


def hidden_shape(parameter: ParameterReading) -> str:
    """ "json", "wide ID", "listed values", "unlisted values" or "language", if the schema's type hides that."""
    name, said, schema = parameter.spoken, parameter.prose, parameter.schema
    if parameter.is_numeric and "string" not in parameter.types and parameter.words[-1:] == ("id",):
        too_wide = any(is_number(schema.get(key)) and schema[key] > _MOST_EXACT for key in ("default", "minimum"))
        return "wide ID" if too_wide or cues.wide_integer(said) else ""
    if parameter.types != {"string"} or parameter.enum or not {"pattern", "format", "const"}.isdisjoint(schema):
        return ""
    if "json" in parameter.text.lowered and cues.json_in_a_string(said):
        return "json"
    if (cues.choice_name(name) or cues.kind_name(name)) and listed_values(parameter):
        return "listed values"
    if cues.choice_name(name) and not parameter.has_default:
        shows_values = cues.series(parameter.about) or "\n" in said or parameter.has_example
        return "" if shows_values or program_of(parameter.tool) or _tool_lists_values(parameter) else "unlisted values"
    if cues.expression_name(name) and (cues.is_an_expression(said) or (name == "q" and not said)):
        return "" if parameter.has_example or cues.known_language(parameter.tool.prose) else "language"
    return ""


def has_bare_codes(field: ParameterReading) -> bool:
    """Whether its values are numbers that stand for states or kinds, and the definition has no key to them."""
    if len(field.enum) < 2 or not all(map(is_number, field.enum)) or not cues.coded_name(field.spoken):
        return False
    has_titles = any(node.keys() & {"title", "description"} for _, node in field.branches)
    has_names = any("enum" in key.lower() and key != "enum" for key in field.schema)  # such as `x-enumNames`
    return not (has_titles or has_names or any(has_word(field.tool.whole, plain(value)) for value in field.enum))


def unstated_convention(parameter: ParameterReading) -> str:
    """ "unit", "base" or "zone", if the parameter needs one and nothing gives it."""
    name, tool = parameter.spoken, parameter.tool
    if not parameter.is_numeric:
        is_time = "hh:mm" in parameter.text.lowered and cues.time_without_zone(parameter.prose)
        return "zone" if is_time and not cues.names_a_zone(f"{tool.prose} {tool.parameter_words}") else ""
    if parameter.enum or parameter.kind == "id" or cues.said_to_be_ignored(parameter.prose[:40]):
        return ""
    if cues.duration_number_name(name) or cues.measure_name(name) or cues.instant_name(name):
        beside = " ".join(
            other.spoken
            for other in tool.fields
            if (other is not parameter and "unit" in other.words) or other.spoken == "currency"
        )
        return "" if cues.names_a_unit(f"{parameter.about} {beside}") else "unit"
    if cues.index_name(name) and parameter.bound("minimum", "exclusiveMinimum") is None and not parameter.has_default:
        return (
            ""
            if cues.names_a_base(f"{tool.prose} {parameter.prose}")
            or cues.source(parameter.prose)
            or tool.others_in(parameter.text)
            else "base"
        )
    return ""


def hidden_condition(parameter: ParameterReading) -> str:
    """The sentence that ties an optional parameter to another one, where the schema does not."""
    if parameter.required or parameter.tool.has_conditions or not cues.either_or(parameter.prose):
        return ""
    others = [other for other in parameter.tool.parameters if other is not parameter]
    names = [*(other.name for other in others), *(plain(value) for other in others for value in other.enum)]
    sentences = (sentence for sentence in parameter.text.sentences if cues.either_or(sentence))
    return next((sentence for sentence in sentences if any(has_word(sentence, name) for name in names)), "")


def is_leftover(parameter: ParameterReading) -> bool:
    """Whether it is an argument of the server's own function, which no caller can fill in."""
    if parameter.name == "args":
        return not parameter.prose and any(other.name == "kwargs" for other in parameter.tool.parameters)
    return not parameter.prose and parameter.spoken.removeprefix("progress ") in words.leftover


def is_placeholder(text: str) -> bool:
    return bool(cues.placeholder_text(text[:80]))


def is_dead_end(parameter: ParameterReading) -> bool:
    """Whether it needs an ID of something that no other tool lists, makes or even mentions."""
    if (
        not parameter.required
        or parameter.kind != "id"
        or len(parameter.words) < 2
        or parameter.words[-1] not in words.id
    ):
        return False
    surface = parameter.tool.surface
    # The ID of a thing may go by another name than the thing.
    if has_general_search(surface) or not listed_things(surface).isdisjoint(parse(parameter.tool.name).stems):
        return False
    passed = handoff_of(parameter)
    return not (passed.producers or cues.from_outside(parameter.about) or passed.handle in yielded_things(surface))


@remembered
def yielded_things(surface: ToolList) -> set[str]:
    """The stems of all that some tool speaks of without requiring its ID."""
    found: set[str] = set()
    for tool in surface.tools:
        needed = {word for p in tool.parameters if p.required and p.kind == "id" for word in parse(p.name).stems}
        fields = {word for field in tool.outputs for word in parse(field.name).stems}
        found |= (parse(tool.name).stems | tool.text.stems | fields) - needed
    return found


@remembered
def has_general_search(surface: ToolList) -> bool:
    """Whether some tool may return the ID of anything."""
    searches = (tool for tool in surface.tools if "search" in tool.words)
    return any(program_of(tool) for tool in surface.tools) or any(
        not thing_of(t) or t.words[-1] == "search" for t in searches
    )


@remembered
def listed_things(surface: ToolList) -> set[str]:
    return {thing_of(tool) for tool in surface.tools if not described(tool).verb.family.isdisjoint(("list", "create"))}
