"""Sentences for a parameter's description that say only what the definitions already hold."""

from auditkit.analysis.validation import value_errors
from auditkit.model.data import plain, sorted_json
from auditkit.model.lazy import remembered
from auditkit.model.text import ALL, listing
from auditkit.reading.handoffs import handoff_of
from auditkit.reading.stated_values import facts_not_in, has_doubtful_default
from auditkit.reading.tool import ParameterReading
from auditkit.reading.vocabulary import stem

_LONGEST_SENTENCE = 300
_CLOSERS = "\"'”’)"


def _sayable(sentence: str, parameter: ParameterReading) -> str:
    # "${NAME}" stands for a secret that we took out.
    fits = len(sentence) <= _LONGEST_SENTENCE and sentence.isprintable() and "${" not in sentence
    is_english = parameter.text.language == parameter.tool.text.language == "en"
    # Where each alternative has a text of its own, none of them is the parameter's.
    has_one_text = "description" in parameter.schema or sum("description" in b for _, b in parameter.branches) < 2
    return sentence if fits and is_english and has_one_text and sentence not in parameter.description else ""


def values_sentence(parameter: ParameterReading) -> str:
    if not parameter.unnamed_values:
        return ""
    is_plain = all(text[:1].isalnum() and "," not in text for text in map(plain, parameter.enum))
    values = listing(map(plain if is_plain else sorted_json, parameter.enum), ALL, "or")
    return _sayable(f"{'Any' if 'array' in parameter.types else 'One'} of {values}.", parameter)


@remembered
def is_default_in_doubt(parameter: ParameterReading) -> bool:
    default, root = parameter.schema["default"], parameter.tool.input.raw
    return has_doubtful_default(parameter) or bool(value_errors(default, parameter.raw, root))


def default_sentence(parameter: ParameterReading) -> str:
    if not parameter.has_default or parameter.states_default or parameter.required:
        return ""
    default = parameter.schema["default"]
    if is_default_in_doubt(parameter):
        return ""
    most = parameter.bound("maximum") if parameter.kind == "limit" else None
    if most and not facts_not_in(parameter.description.lower(), f"{most:.10g}"):
        most = None
    return _sayable(f"Default: {sorted_json(default)}{f', at most {most}' if most else ''}.", parameter)


def source_sentence(parameter: ParameterReading) -> str:
    if parameter.kind != "id" or handoff_of(parameter).sourced or not (sure := handoff_of(parameter).sure_sources[:2]):
        return ""
    return _sayable(f"Get it from {listing(sure, last='or')}.", parameter)


def has_plain_source(parameter: ParameterReading) -> bool:
    """Whether there is no choice to make: few tools are seen to give the ID, and each is named after its thing."""
    if parameter.kind != "id":
        return False
    passed, tools = handoff_of(parameter), parameter.tool.surface.by_name
    sure = [producer for producer in passed.producers if producer.basis != "name"]
    named = all(p.basis != "prose" and passed.handle in map(stem, tools[p.tool].words) for p in sure)
    return len(sure) <= 2 and named and not passed.mismatch and "from" not in parameter.text.words


def additions(parameter: ParameterReading) -> list[str]:
    source = source_sentence(parameter) if has_plain_source(parameter) else ""
    return list(filter(None, (values_sentence(parameter), default_sentence(parameter), source)))


def extended(text: str, sentence: str) -> str:
    text = text.rstrip()
    return f"{text}{'' if text.rstrip(_CLOSERS).endswith(tuple('.!?:;')) else '.'} {sentence}" if text else sentence
