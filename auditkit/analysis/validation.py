"""JSON Schema validation that fetches nothing, and that no pattern or reference can stall."""

import json
import re
from functools import cache, lru_cache
from typing import Any

import jsonschema_rs

from auditkit.model.data import Json, Object, as_text, child, compact, lookup
from auditkit.model.schema import DEFINITIONS, Schema, local_target, walk

DEFAULT_DIALECT = "2020-12"
_DIALECTS = {
    "draft-04": "http://json-schema.org/draft-04/schema#",
    "draft-06": "http://json-schema.org/draft-06/schema#",
    "draft-07": "http://json-schema.org/draft-07/schema#",
    "2019-09": "https://json-schema.org/draft/2019-09/schema",
    "2020-12": "https://json-schema.org/draft/2020-12/schema",
}
_PATTERNS = jsonschema_rs.FancyRegexOptions(backtrack_limit=50_000)
ANNOTATIONS = {  # of a content block or a resource
    "type": "object",
    "properties": {
        "audience": {"type": "array", "items": {"enum": ["user", "assistant"]}},
        "priority": {"type": "number", "minimum": 0, "maximum": 1},
        "lastModified": {"type": "string"},
    },
}
_INFORMATIVE = ("description", "title", "default", "examples")
_MOST_EXPANDED_NODES = 20_000
_ECMA_PATTERN = jsonschema_rs.validator_for({"format": "regex"}, validate_formats=True, offline=True)
# An escape or a class, which is skipped, or else syntax that JavaScript lacks with or without its `u` flag.
_FOREIGN_SYNTAX = re.compile(r"(\\[AZz]|\(\?(?:P.|[>#(|]|[a-z-]+\))|[*+?}]\+)|\\.|\[(?:\\.|[^\]\\])*\]")


def dialect(schema: Object) -> str | None:
    """The dialect that a schema declares, or None for one that we do not know."""
    declared = as_text(schema.get("$schema", _DIALECTS[DEFAULT_DIALECT]))
    return next((name for name in _DIALECTS if name in declared and "json-schema.org" in declared), None)


@cache
def _meta_validator(name: str) -> Any:
    return jsonschema_rs.validator_for(
        {"$schema": _DIALECTS[name], "$ref": _DIALECTS[name]}, validate_formats=False, offline=True
    )


def _pointer(start: str, path: list[str | int]) -> str:
    for step in path:
        start = child(start, step)
    return start


def schema_errors(schema: Schema, name: str) -> dict[str, Json]:
    """The places at which a schema breaks a dialect's meta-schema, each with its value."""
    validator = _meta_validator(name)
    if validator.is_valid(schema.raw):
        return {}
    return {
        _pointer(schema.pointer, error.instance_path): error.instance
        for error in validator.iter_errors(schema.raw)
        # The validator takes a number such as 1e999 for null.
        if error.instance is not None or lookup(schema.raw, _pointer("", error.instance_path)) is None
    }


def _expands_safely(node: Json, root: Object) -> bool:
    """References that double at each step would take a validator for ever."""
    pending, budget = [(node, frozenset[str]())], _MOST_EXPANDED_NODES
    while pending and budget > 0:
        current, trail = pending.pop()
        for pointer, inner in walk(current, ""):
            budget -= 1
            target = local_target(inner)
            if target is not None and target not in trail and not pointer.startswith(("/$defs", "/definitions")):
                pending.append((lookup(root, target), trail | {target}))
    return budget > 0


@lru_cache(maxsize=4096)
def _validator(schema: str, formats: bool) -> Any:
    return jsonschema_rs.validator_for(
        json.loads(schema), validate_formats=formats, pattern_options=_PATTERNS, offline=True, mask="the value"
    )


def value_errors(value: Json, node: Object, root: Object, formats: bool = False) -> list[tuple[str, str]]:
    """Where and why a value fails a subschema: the pointer into the value, and a reason that does not quote it."""
    # Without what only informs, most parameters have one of a few schemas.
    schema = {key: member for key, member in node.items() if key not in _INFORMATIVE}
    if "$schema" in root:
        schema.setdefault("$schema", root["$schema"])
    if dialect(schema) is None:
        del schema["$schema"]
    if '"$ref":' in (text := compact(schema)):
        if not _expands_safely(node, root):
            return []
        text = compact({key: root[key] for key in DEFINITIONS if key in root} | schema)
    try:
        errors = [(_pointer("", e.instance_path), e.message) for e in _validator(text, formats).iter_errors(value)]
    except (ValueError, jsonschema_rs.ReferencingError):
        return []  # the schema itself is at fault, which is another finding
    return [(place, reason) for place, reason in errors if "backtrack" not in reason.lower()]


@lru_cache(maxsize=1024)
def is_pattern(pattern: str) -> bool:
    """Whether JavaScript's dialect or Python's can read it."""
    if _ECMA_PATTERN.is_valid(pattern):
        return True
    try:
        jsonschema_rs.validator_for({"pattern": pattern}, offline=True)
    except ValueError:
        try:
            re.compile(pattern.replace("[", "[\\0").replace("[\\0^", "[^\\0") if "[" in pattern else pattern)
        except (re.error, RecursionError, OverflowError):
            return False
    return True


@lru_cache(maxsize=1024)
def foreign_syntax(pattern: str) -> str:
    """The first piece of a pattern that only other dialects have, such as `(?P<` or `(?i)`."""
    if _ECMA_PATTERN.is_valid(pattern):
        return ""
    return next((match[1] for match in _FOREIGN_SYNTAX.finditer(pattern) if match[1]), "")


def is_about_length(reason: str) -> bool:
    """Whether a reason from `value_errors` is only that a list or a text is too short."""
    return bool(re.search("less than .* items?|shorter than", reason))


def is_about_shape(reason: str) -> bool:
    """Whether a reason from `value_errors` holds whatever the values are."""
    return bool(re.search("is not of type|is a required property|Additional properties", reason))
