"""A model's choice among the tools: what it is offered, and how its calls are judged."""

import json
import re
from collections.abc import Mapping, Sequence

from auditkit.analysis.routing import confusions, rank
from auditkit.analysis.validation import value_errors
from auditkit.model.data import Object, compact, digest, too_deep
from auditkit.model.evidence import Choice, ChoiceScore, Prompt
from auditkit.model.text import clip
from auditkit.model.tool import Tool
from auditkit.reading.tool import ToolReading

MOST_TOOLS = 128  # in one request to OpenAI's API
_LONGEST_NAME = 64


def api_names(names: Sequence[str]) -> dict[str, str]:
    """For each tool, a name of its own that OpenAI's API takes. One that it takes already stays."""
    sent = {name: re.sub(r"[^A-Za-z0-9_-]", "_", name)[:_LONGEST_NAME] for name in names}
    taken = {name for name in names if sent[name] == name}
    for name in (name for name in names if sent[name] != name):
        start, number = sent[name], 1
        while sent[name] in taken:
            number += 1
            sent[name] = f"{start[: _LONGEST_NAME - 1 - len(str(number))]}_{number}"
        taken.add(sent[name])
    return sent


def as_function(tool: Tool, name: str) -> Object:
    schema = {"type": "object", "properties": {}} | tool.input.raw  # the API asks for both
    return {"type": "function", "function": {"name": name, "description": tool.description, "parameters": schema}}


def definitions_digest(tools: Mapping[str, Tool]) -> str:
    return digest(compact([as_function(tool, name) for name, tool in tools.items() if not tool.page_only]))


def shown_text(tool: Tool) -> str:
    """What of a definition every server puts in its prompt, in whatever form."""
    fields = (f"{p.name} {p.description if 'description' in p.raw else ''}" for p in tool.parameters)
    return " ".join([tool.name, tool.description, *fields])


def shortlists(tools: Mapping[str, ToolReading], prompts: Sequence[Prompt]) -> list[list[str]]:
    """The tools to offer with each prompt, in the server's order: all, or the wanted one and its nearest rivals."""
    if len(tools) <= MOST_TOOLS:
        return [list(tools)] * len(prompts)
    rankings = rank(list(tools.values()), [row["prompt"] for row in prompts], None, most=MOST_TOOLS)
    orders = (dict.fromkeys([row["tool"], *ranked, *tools]) for row, ranked in zip(prompts, rankings, strict=True))
    return [[name for name in tools if name in best] for best in (set(list(order)[:MOST_TOOLS]) for order in orders)]


def judge(name: str | None, arguments: str, offered: Mapping[str, Tool]) -> Choice:
    """A call, against the tools by the names under which they were sent."""
    if name is None or name not in offered:
        return Choice(picked=name, arguments=arguments, invalid="" if name is None else "there is no such tool")
    return Choice(picked=offered[name].name, arguments=arguments, invalid=_misfit(arguments, offered[name]))


def _misfit(arguments: str, tool: Tool) -> str:
    try:
        value = json.loads(arguments.strip() or "{}")
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict) or too_deep(value):
        return "the arguments are not a JSON object"
    errors = value_errors(value, tool.input.raw, tool.input.raw)
    return clip("; ".join(f"{place}: {reason}" if place else reason for place, reason in errors), 200)


def score(prompts: Sequence[Prompt], choices: Sequence[Choice]) -> ChoiceScore:
    pairs = [(row["tool"], choice["picked"]) for row, choice in zip(prompts, choices, strict=True)]
    return ChoiceScore(
        top1=sum(wanted == picked for wanted, picked in pairs),
        no_call=sum(picked is None for _, picked in pairs),
        invalid=sum(bool(choice["invalid"]) for choice in choices),
        confused=confusions(pairs),
    )
