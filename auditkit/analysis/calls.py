"""Which calls are safe to make, and what is kept of one that was made."""

import json
import re
from contextlib import suppress

from auditkit.analysis import tokens
from auditkit.analysis.validation import ANNOTATIONS, value_errors
from auditkit.model.data import Json, Object, as_dict, as_list, as_text, compact, too_deep
from auditkit.model.evidence import Call, Probe
from auditkit.model.text import clip
from auditkit.reading.effects import effect_of
from auditkit.reading.secrets import masked, secrets_in, spellings
from auditkit.reading.stated_values import examples
from auditkit.reading.tool import ParameterReading, ToolReading
from auditkit.reading.vocabulary import cues

PROBE_VERSION = 1
_KEPT_ITEMS, _KEPT_KEYS, _KEPT_CHARACTERS, _KEPT_IN_ALL = 3, 60, 200, 20_000
_SUCCESS_KEYS, _FAILED = ("success", "succeeded", "successful", "ok"), ("error", "fail", "failed", "failure")
_MESSAGE_KEYS = ("error", "errors", "errormessage", "message", "msg", "reason", "detail", "details", "hint")
_ERROR_KEYS = {*_SUCCESS_KEYS, *_MESSAGE_KEYS, *"code errorcode iserror status statuscode requestid timestamp".split()}
_ERROR_OPENING = re.compile(
    r"(?i)\W*(?:error(?: \d{3}| (?:executing|calling) .{1,80})?:|failed to |an error occurred|success\W+false\b)"
)


def objection(tool: ToolReading) -> str:
    """Why a call must be allowed first. Nothing, if a person has said that it reads, or nothing speaks against that."""
    effect = effect_of(tool)
    if effect.does == "reads" and effect.is_stated:
        return ""
    if effect.is_settled and effect.does != "reads":
        return f"the {effect.ground} says that it {effect.does}"
    if not tool.marked_read_only:
        return "it is not marked read-only"
    if tool.annotations.get("destructiveHint") is True:
        return "it is also marked destructive"
    if effect.does not in ("reads", "unknown"):
        return "it is marked read-only, but its definition says that it writes"
    if effect.does == "unknown" or effect.ground == "mark":
        return "it is marked read-only, but its definition does not show that it only reads"
    return ""


def _sample(parameter: ParameterReading, tool: ToolReading) -> Json:
    offered = [parameter.schema.get("default"), *as_list(parameter.schema.get("examples")), *parameter.enum[:1]]
    for text in [] if parameter.is_handle else examples(parameter.prose):
        offered += [text, [text], *([int(text)] if text.isdecimal() else [])]
    return next((v for v in offered if v is not None and not value_errors(v, parameter.raw, tool.input.raw)), None)


def planned_arguments(tool: ToolReading) -> Object | None:
    """Arguments from the definition's own defaults and examples, if those cover all that it requires."""
    arguments = {parameter.name: _sample(parameter, tool) for parameter in tool.parameters if parameter.required}
    return None if None in arguments.values() else tool.as_call(arguments)


def _capped(value: Json, secrets: list[str], depth: int) -> Json:
    if isinstance(value, dict):
        return {
            clip(key, 80): _capped(member, secrets, depth - 1)
            for key, member in list(value.items())[: _KEPT_KEYS if depth else 0]
        }
    if isinstance(value, list):
        return [_capped(member, secrets, depth - 1) for member in value[: _KEPT_ITEMS if depth else 0]]
    return masked(value, secrets, _KEPT_CHARACTERS) if isinstance(value, str) else value


def _json_in(text: Json) -> Json:
    with suppress(ValueError, RecursionError):
        if as_text(text).lstrip()[:1] in ("{", "[") and not too_deep(value := json.loads(text, parse_constant=str)):
            return value
    return None


def _is_error(data: Json, text: str) -> bool:
    """Whether a result says that the call failed. A record that has an `error` field beside its data does not."""
    if data is None:
        return len(text) < 500 and bool(_ERROR_OPENING.match(text))
    said = {key.lower().replace("_", ""): value for key, value in as_dict(data).items() if value or value is False}
    if len(said) == 1 and (wrapped := as_dict(said.get("result"))):
        return _is_error(wrapped, text)
    if len(said) == 1 and isinstance(said.get("result"), str):  # as an SDK wraps a function's text
        return _is_error(None, as_text(said["result"]))
    denied = any(said.get(key) in (False, "false") for key in _SUCCESS_KEYS) or said.get("iserror") is True
    failed = said.get("error") or said.get("errors") or str(said.get("status")).lower() in _FAILED
    if denied and not said.keys().isdisjoint(_MESSAGE_KEYS):
        return True
    return bool(denied or failed) and said.keys() <= _ERROR_KEYS


def _state(outcome: Call, data: Json, text: str) -> str:
    if outcome.get("failure") in ("crash", "timeout"):
        return outcome["failure"]
    if "elicitation" in outcome:
        return "elicitation"  # what follows our refusal to answer says nothing of a real call
    if as_dict(outcome.get("result")).get("isError"):
        return "tool-error"
    return outcome.get("failure") or ("unmarked-error" if _is_error(data, text) else "ok")


def _asked(request: Object) -> Object:
    """What an elicitation asks for. Its address may hold a token, so that stays out."""
    message = as_text(request.get("message"))
    fields = list(as_dict(as_dict(request.get("requestedSchema")).get("properties")))
    return {
        "mode": "url" if request.get("mode") == "url" else "form",
        "message": masked(message, spellings(secrets_in(message)), _KEPT_CHARACTERS),
        "fields": [clip(name, 80) for name in fields[:_KEPT_KEYS]],
    }


def _kind_of_block(block: Object) -> str:
    kind = clip(as_text(block.get("type")), 30)
    return f"{kind} with annotations" if "annotations" in block else kind


def record(tool: ToolReading, outcome: Call, at: str) -> Probe:
    """The evidence of one call: facts taken from the whole result, and a small sample of it."""
    result = as_dict(outcome.get("result"))
    blocks = [as_dict(block) for block in as_list(result.get("content"))]
    texts = [as_text(block.get("text") or as_dict(block.get("resource")).get("text")) for block in blocks]
    text = "\n".join(texts)
    structured = result.get("structuredContent")
    # A wrapper round one string holds the data no better than a text block does.
    wrapped = next(iter(structured.values())) if isinstance(structured, dict) and len(structured) == 1 else None
    in_text = _json_in(wrapped) if structured is not None else next(filter(None, map(_json_in, texts)), _json_in(text))
    data = structured if in_text is None else in_text
    said = outcome.get("error", text)
    secrets = list(secrets_in([data, *map(_json_in, texts), said]))
    spelt = spellings(secrets)
    samples = (_capped(data, spelt, depth) for depth in (8, 4, 2, 1))
    kept = next((sample for sample in samples if len(compact(sample)) <= _KEPT_IN_ALL), None)
    lists = [data, *as_dict(data).values()]
    errors = (
        value_errors(structured, tool.output.raw, tool.output.raw) if structured is not None and tool.output.raw else []
    )
    probe: Probe = {
        "version": PROBE_VERSION,
        "surface": tool.surface.name,
        "at": at,
        "tool": tool.name,
        "definition": tool.digest,
        "arguments": outcome["arguments"],
        "arguments_valid": not value_errors(outcome["arguments"], tool.input.raw, tool.input.raw),
        "outcome": _state(outcome, data, text),
        "ms": outcome["ms"],
        "cold_start_ms": outcome["cold_start_ms"],
        "text": masked(said, spelt, 1000),
        "data": kept,
        "structured": structured is not None,
        "json_as_text": in_text is not None,
        "schema_errors": [[clip(place, 100), clip(reason, 200)] for place, reason in errors[:5]],
        "longest_list": max((len(member) for member in lists if isinstance(member, list)), default=0),
        "says_more": data is None and bool(cues.says_there_is_more(text[:300] + text[-300:])),
        "tokens": max(tokens.count(text), tokens.count(compact(structured)) if structured is not None else 0),
        "tokens_exact": tokens.is_exact(),
        "content": sorted(set(map(_kind_of_block, blocks))),
    }
    if secrets:
        probe["secrets"] = sorted({clip(secret.name, 80) for secret in secrets})[:_KEPT_KEYS]
    if wrong := value_errors(blocks, {"items": {"properties": {"annotations": ANNOTATIONS}}}, {}):
        probe["annotation_errors"] = [[place, clip(reason, 200)] for place, reason in wrong[:5]]
    if "elicitation" in outcome:
        probe["elicitation"] = _asked(as_dict(outcome["elicitation"]))
    return probe
