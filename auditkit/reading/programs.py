"""Whether a tool runs what the caller wrote: a command, code, SQL, an HTTP request or a pipeline."""

from typing import NamedTuple

from auditkit.model.lazy import remembered
from auditkit.reading.actions import described
from auditkit.reading.handler import fact_on
from auditkit.reading.text import without_pleas
from auditkit.reading.tool import ParameterReading, ToolReading
from auditkit.reading.vocabulary import cues, words

COMMAND, CODE, SQL, REQUEST, PIPELINE = "command", "code", "query", "HTTP request", "aggregation pipeline"


class Program(NamedTuple):
    language: str
    parameter: ParameterReading | None  # none, if only the tool's name shows it
    confined: bool  # the definition says where it stops
    only_selects: bool = False


def _language(parameter: ParameterReading, tool_runs: bool) -> str:
    tool, name, said = parameter.tool, parameter.spoken, parameter.prose[:200]
    if name == "pipeline" and "array" in parameter.types:
        return PIPELINE if "aggregat" in f"{said} {tool.name} {tool.text.opening}".lower() else ""
    if not parameter.takes_text or parameter.enum or "pattern" in parameter.schema:
        return ""
    if cues.command_name(name):
        in_a_shell = words.shell.intersection((*tool.words, *tool.text.opening.words)) and described(tool).action in (
            "acts",
            "unclear",
        )
        if not (tool_runs or in_a_shell or cues.is_run(said) or cues.runs_programs(tool.text.opening)):
            return ""
        return SQL if cues.query_language(said) else COMMAND
    if cues.code_parameter_name(name) and (tool_runs or cues.is_run(said) or cues.runs_programs(tool.narrative[:400])):
        # An expression or a function may be mere arithmetic.
        is_code = words.source_code.intersection(parameter.words) or cues.programming_language(
            f"{said} {tool.text.opening}"
        )
        return CODE if is_code else ""
    if cues.query_text_name(name) and (tool_runs or cues.is_run(said) or cues.runs_programs(tool.text.opening)):
        return SQL if cues.query_language(f"{name} {said} {' '.join(tool.words)} {tool.text.opening}") else ""
    return ""


def _request(tool: ToolReading) -> ParameterReading | None:
    """The address of a request whose method the caller picks, unless the request is only stored."""
    method = next((p for p in tool.parameters if p.spoken in ("method", "http method")), None)
    if not method or described(tool).action in ("creates", "changes"):
        return None
    if not {"POST", "DELETE", "PUT"}.intersection(
        f"{' '.join(map(str, method.enum))} {method.prose}".upper().replace(",", " ").split()
    ):
        return None
    return next((p for p in tool.parameters if cues.address_name(p.spoken) and not p.enum), None)


@remembered
def described_program(tool: ToolReading) -> Program | None:
    does = described(tool)
    if "pretends" in does.verb.traits:
        return None
    runs = any("runs" in verb.hazards for verb in (does.verb, does.opening))
    found = [(language, field) for field in tool.fields if (language := _language(field, runs and not field.nested))]
    if address := _request(tool):
        found.append((REQUEST, address))
    language, parameter = next((pair for pair in found if not pair[1].nested or pair[0] == PIPELINE), ("", None))
    if not language and runs and not tool.parameters:
        named = ((COMMAND, words.shell), (CODE, words.source_code), (SQL, words.sql))
        language = next((language for language, names in named if names.intersection(tool.words[-1:])), "")
    # A query that the handler binds as a value is no program.
    if not language or (parameter and fact_on(parameter, "bound")):
        return None
    said = without_pleas(f"{tool.description}\n{parameter.prose if parameter else ''}")
    selects = bool(cues.only_selects_data(said) or (language == PIPELINE and cues.pipeline_writes(said)))
    return Program(language, parameter, selects or bool(cues.confined_run(said)), selects)
