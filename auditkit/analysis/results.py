"""What a tool gives back, by its output schema and by the calls that were recorded."""

import re
from collections import defaultdict

from auditkit.analysis.effects import effect
from auditkit.analysis.parameters import kind, shape, spoken
from auditkit.analysis.words import is_plural, lower_sentences, name_words, stem, subject_words, vocabulary
from auditkit.model.data import Json, Object, as_dict, as_list, canonical, compact, digest
from auditkit.model.schema import declared_types
from auditkit.model.surface import Surface
from auditkit.model.tool import Parameter, Tool, fact, result_schema_fields

_BLOBS = frozenset("result results content text output data response message value".split())
_CONTENT_BLOCK = frozenset({"type", "text", "annotations", "_meta", "isError"})
_ASIDE = re.compile(
    r"raw|meta|diagnos|debug|count|resolved|input|error|header|extra|warning|usage|provider|context|param|option"
)
_UNBOUNDED = vocabulary(
    "list search log history content text diff tree children transcript snapshot markdown html output feed "
    "timeline query file graph news documentation doc thread blame"
)
_RUNS = frozenset({"run", "execute", "exec", "evaluate", "query"})
_PROGRAMS = frozenset("query sql command cmd code script expression function".split())
_LISTS = frozenset("list search query transcribe scrape harvest recommend scan crawl extract research read".split())
_NOT_AN_OPTION = re.compile(
    r"timeout|token$|api key|origin|^reason$|(?:base|region|api|server) url$|^headers$|^user prompt$|"
    r"^(?:save|output) (?:path|dir|directory)$"
)
_SHAPES_RESULT = re.compile(
    r"^(?:include|dry run|output type|output format|format|verbose|(?:opt )?fields|return|preview)"
)
_NOT_A_NEW_THING = re.compile(
    r"\b(?:sub issue|label|assignee|reviewer|member|collaborator|tag|star|to|key|input|text|cookie|watcher)s?\b"
)


def is_open(node: Object) -> bool:
    """An object, or a value of any type, of which the schema says nothing."""
    described = node.get("properties") or as_dict(node.get("additionalProperties")) or node.get("patternProperties")
    if described or not {"anyOf", "oneOf", "allOf", "enum", "const", "$ref"}.isdisjoint(node):
        return False
    return declared_types(node) == {"object"} or "type" not in node


def is_opaque(field: Parameter) -> bool:
    if field.types and field.types.isdisjoint(("object", "array")):
        return False
    return is_open(field.item) if "array" in field.types else is_open(field.schema)


def usable(fields: list[Parameter]) -> bool:
    """Whether at least one named field carries data, beyond a wrapper round one blob."""
    top = fields[:1]  # top-level fields come first
    lone_blob = (
        len(fields) == 1
        and top[0].name.lower() in _BLOBS
        and (top[0].types in ({"string"}, {"object"}) or is_opaque(top[0]))
    )
    return bool(top) and not lone_blob and not _is_content_block(fields)


def _is_content_block(fields: list[Parameter]) -> bool:
    """An SDK writes the schema of the protocol's own text block for a function that returns one."""
    if sum(field.name in ("type", "text") for field in fields[:12]) < 2:
        return False
    outer = {field.name for field in fields if not field.nested}
    inner = {field.name for field in fields if field.path.count(".") == 1}
    wrapped = outer - _CONTENT_BLOCK <= _BLOBS and (inner <= _CONTENT_BLOCK or {"annotations", "_meta"} <= inner)
    return outer <= _CONTENT_BLOCK or (wrapped and {"type", "text"} <= inner)


def opaque_payload(fields: list[Parameter]) -> list[Parameter]:
    """The untyped fields, if they are what the result is for."""
    top = [field for field in fields if not field.nested and not _ASIDE.search(field.name.lower())]
    if len(top) > 3 and any(field.name == "id" for field in top):  # a record, whose open parts are side matter
        top = [field for field in top if field.name in _BLOBS or "array" in field.types or not is_opaque(field)]
    opaque = [field for field in top if is_opaque(field) and field.types]
    typed = [
        f for f in top if not is_opaque(f) and (f.item.get("properties") or spoken(f).endswith(("text", "markdown")))
    ]
    opaque = opaque or [field for field in top if is_opaque(field) and (len(top) < 6 or field.name in _BLOBS)]
    return opaque if len(opaque) > len(typed) else []


def _runs_a_query(tool: Tool) -> bool:
    return effect(tool).action == "acts" and "query" in name_words(tool.name) and effect(tool).verb in _RUNS


@fact
def options(tool: Tool) -> list[Parameter]:
    """The optional parameters that change what comes back."""
    optional = [p for p in tool.parameters if not p.required and not _NOT_AN_OPTION.search(spoken(p))]
    action, read_only = effect(tool).action, tool.annotations.get("readOnlyHint")
    if (
        action == "reads"
        or _runs_a_query(tool)
        or effect(tool).verb in ("generate", "render", "convert", "call")
        or (read_only is True and effect(tool).verb != "wait")
        or (action == "unclear" and read_only is None)
    ):
        return optional
    return [p for p in optional if kind(p) == "limit" or _SHAPES_RESULT.search(spoken(p))]


@fact
def unbounded(tool: Tool) -> bool:
    """Whether the result is a list or a text that can grow without bound."""
    does = effect(tool)
    if any(kind(p) in ("limit", "cursor") or spoken(p) in ("page", "offset") for p in tool.parameters):
        return True
    if does.verb in _RUNS and any(parameter.name in _PROGRAMS for parameter in tool.parameters):
        return True  # whatever the program prints
    if does.verb == "call" or (does.verb == "fetch" and any(p.name == "url" for p in tool.parameters)):
        return True  # whatever is at the other end
    if name_words(tool.name)[-1:] == ("snapshot",) and does.verb in ("take", "capture"):
        return True
    if "reads" not in does.actions and not (does.action == "unclear" and tool.annotations.get("readOnlyHint")):
        return False
    if sum(shape(parameter) == "date" for parameter in tool.parameters) > 1:
        return True  # a range of dates
    parts = subject_words(tool)
    last = parts[-1] if parts else ""
    if does.verb in _LISTS or "diff" in parts or stem(last) in _UNBOUNDED:
        return {"media", "image", "replace"}.isdisjoint(parts)
    if is_plural(last):
        return not any(p.required and "array" in p.types for p in tool.parameters)
    opening = next(iter(lower_sentences(tool)), "")
    return bool(
        re.search(
            r"^(?:lists?|search(?:es)?)\b|\b(?:list|listing|contents?) of|^\w+ all\b|"
            r"\b(?:history|comments|changelog|documentation|(?:full|visible) (?:text|content)|body|output)\b|"
            r"列表|搜索|列出|榜",
            opening,
        )
    )


@fact
def creates(tool: Tool) -> bool:
    """Whether something outlives the call that a later call may need to name."""
    does, name = effect(tool), " ".join(name_words(tool.name))
    opening = next(iter(lower_sentences(tool)), "")
    if does.action != "reads" and re.match(r"\w+ (?:an? |one )?new\b|creates? an? ", opening):
        return True
    if (
        does.verb in ("add", "send", "append", "push", "make")
        and _NOT_A_NEW_THING.search(name)
        and "comment" not in name
    ):
        return False
    return (
        bool(does.file_evidence)
        or "creates" in does.actions
        or (
            does.verb in ("start", "open", "export", "download", "deploy")
            and does.verb in name.split()
            and tool.annotations.get("readOnlyHint") is not True
        )
    )


def definition_digest(tool: Tool) -> str:
    return digest(compact(canonical(tool.sent)))


@fact
def _probes_by_tool(surface: Surface) -> dict[str, list[Object]]:
    grouped = defaultdict(list)
    for probe in surface.evidence.probes:
        grouped[probe["tool"]].append(probe)
    return grouped


def calls(tool: Tool, surface: Surface) -> list[Object]:
    """The recorded calls of this very definition. Those of an earlier one are stale."""
    recorded = _probes_by_tool(surface).get(tool.name)
    return [probe for probe in recorded if probe["definition"] == definition_digest(tool)] if recorded else []


def successes(tool: Tool, surface: Surface) -> list[Object]:
    return [probe for probe in calls(tool, surface) if probe["outcome"] == "ok"]


def infer_schema(samples: list[Json]) -> Object:
    """The narrowest plain schema that all the samples fit."""
    names = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}
    types = sorted({names.get(type(sample), "null") for sample in samples})
    types = [name for name in types if name != "integer" or "number" not in types]
    schema: Object = {"type": types[0] if len(types) == 1 else types} if types else {}
    if objects := [sample for sample in samples if isinstance(sample, dict)]:
        keys = list(dict.fromkeys(key for sample in objects for key in sample))
        # Keys such as paths and addresses are values, which stay out of a report.
        if len(keys) > 40 or not all(re.fullmatch(r"[A-Za-z_$][\w$-]{0,40}", key) for key in keys):
            return schema | {"additionalProperties": infer_schema([v for o in objects for v in o.values()])}
        schema["properties"] = {key: infer_schema([o[key] for o in objects if key in o]) for key in keys}
        schema["required"] = [key for key in keys if all(key in sample for sample in objects)]
    if "array" in types:
        schema["items"] = infer_schema([member for sample in samples for member in as_list(sample)])
    return schema


def seen_schema(tool: Tool, surface: Surface) -> Object:
    samples = [probe["data"] for probe in successes(tool, surface) if probe["data"] is not None]
    samples = [sample if isinstance(sample, dict) else {"items": sample} for sample in samples]
    return infer_schema(samples)


def seen_fields(tool: Tool, surface: Surface) -> list[Parameter]:
    return result_schema_fields(seen_schema(tool, surface))


def result_fields(tool: Tool, surface: Surface) -> list[Parameter] | None:
    """The fields of the result, declared or seen. None when nothing shows them."""
    declared = tool.output_fields if usable(tool.output_fields) else None
    if not successes(tool, surface):
        return declared
    return (declared or []) + seen_fields(tool, surface)
