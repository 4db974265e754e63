"""Taking the private values out of a recorded call. An audit folder is shared, so it keeps only shapes and errors."""

import re
from collections.abc import Iterator

from auditkit.analysis.validation import is_about_length, value_errors
from auditkit.collect import credentials
from auditkit.collect.secrets import IN_ARGUMENTS
from auditkit.model.data import Json, Object, as_dict, as_list, compact
from auditkit.model.evidence import Probe
from auditkit.reading.secrets import masked
from auditkit.reading.tool import ToolReading

_BLANKS: dict[type, Json] = {str: "", bool: False, int: 0, float: 0.5}
# Other keys are data, such as addresses and IDs.
_FIELD = re.compile(r"(?!.*\d{3})(?!(?:\D*\d){4})[\w$@][\w$-]{0,40}")
_MESSAGE = re.compile(r"(?i)error|message|msg|reason|detail|hint|code")


def shape(value: Json) -> Json:
    """The same fields and types, with blanks for values."""
    if isinstance(value, dict):
        return {key if _FIELD.fullmatch(key) else f"#{n}": shape(value[key]) for n, key in enumerate(value)}
    return list(map(shape, value)) if isinstance(value, list) else _BLANKS.get(type(value))


def _arguments(given: Object, tool: ToolReading) -> Object:
    """Only a variable's name, a limit and what the schema itself offers say nothing of the user."""
    offered = {p.name: [*p.enum, p.schema.get("default"), *as_list(p.schema.get("examples"))] for p in tool.parameters}
    limits = {p.name for p in tool.parameters if p.kind == "limit"}

    def is_public(name: str, value: Json) -> bool:
        if isinstance(value, str) and IN_ARGUMENTS.fullmatch(value):
            return True
        return value in offered.get(name, ()) or isinstance(value, bool) or (name in limits and isinstance(value, int))

    return {name: value if is_public(name, value) else shape(value) for name, value in given.items()}


def _messages(data: Json, name: str = "") -> Iterator[str]:
    for key, member in as_dict(data).items() or [(name, member) for member in as_list(data)]:
        yield from [member] if isinstance(member, str) and _MESSAGE.search(key) else _messages(member, key)


def _error_text(probe: Probe) -> str:
    if probe["outcome"] in ("ok", "elicitation"):
        return ""
    is_data = probe["data"] is not None and (probe["json_as_text"] or probe["outcome"] == "unmarked-error")
    text = " ".join(_messages(probe["data"])) if is_data or not probe["text"] else probe["text"]
    found = [*credentials.TOKEN_LIKE.findall(text), *credentials.in_value("", text)]
    secrets = sorted((value for value in found if not value.isalpha() and len(value) > 5), key=len, reverse=True)
    return masked(text, secrets, len(text))


def for_sharing(probe: Probe, arguments: Object, tool: ToolReading) -> Probe:
    kept = probe.copy()
    kept.update({"arguments": _arguments(arguments, tool), "text": _error_text(probe), "data": shape(probe["data"])})
    expects = as_dict(tool.surface.settings.tools.get(tool.name, {}).get("expects"))
    errors = value_errors(probe["data"], expects, expects) if expects else []
    # What is kept of a result is cut short, so its lengths prove nothing.
    kept["unmet"] = {compact(expects): [list(error) for error in errors if not is_about_length(error[1])][:1]}
    return kept
