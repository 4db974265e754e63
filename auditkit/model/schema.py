"""Reading a JSON Schema as it was sent. Only local references are followed."""

import re
from urllib.parse import unquote

from auditkit.model.data import Json, Object, as_dict, as_list, as_text, child, lookup
from auditkit.model.lazy import once

COMBINATORS = ("anyOf", "oneOf", "allOf")
DEFINITIONS = ("$defs", "definitions")
_MAPS = frozenset({"properties", "patternProperties", "dependentSchemas", *DEFINITIONS})
_HOLDERS = _MAPS | {
    *COMBINATORS, "items", "prefixItems", "additionalProperties", "additionalItems", "contains",
    "propertyNames", "not", "if", "then", "else", "unevaluatedItems", "unevaluatedProperties",
}  # fmt: skip
_WRAPPERS = frozenset({"$ref", *COMBINATORS})
_SINGLE_TYPES = {name: frozenset([name]) for name in ("string", "number", "integer", "boolean", "object", "array")}
_MAX_HOPS = 16

Node = tuple[str, Object]


def walk(schema: Json, pointer: str) -> list[Node]:
    """Every subschema where it is written, with its pointer."""
    nodes = [(pointer, schema)] if isinstance(schema, dict) else []
    for here, node in nodes:
        if _HOLDERS.isdisjoint(node):
            continue
        for key, value in node.items():
            if key not in _HOLDERS:
                continue
            if isinstance(value, list):
                nodes += [(f"{here}/{key}/{n}", v) for n, v in enumerate(value) if isinstance(v, dict)]
            elif isinstance(value, dict) and key in _MAPS:
                nodes += [(child(f"{here}/{key}", k), v) for k, v in value.items() if isinstance(v, dict)]
            elif isinstance(value, dict):
                nodes.append((f"{here}/{key}", value))
    return nodes


def local_target(node: Object) -> str | None:
    """The pointer, from the schema's root, that this node refers to."""
    reference = as_text(node.get("$ref"))
    return unquote(reference[1:]) if reference == "#" or reference.startswith("#/") else None


def declared_types(node: Object) -> frozenset[str]:
    declared = node.get("type")
    if isinstance(declared, str) and declared in _SINGLE_TYPES:
        return _SINGLE_TYPES[declared]
    return frozenset([declared] if isinstance(declared, str) else map(str, as_list(declared))) - {"null"}


def is_open(node: Object) -> bool:
    """An object, or a value of any type, of which the schema says nothing."""
    described = node.get("properties") or as_dict(node.get("additionalProperties")) or node.get("patternProperties")
    if described or not {"enum", "const", *_WRAPPERS}.isdisjoint(node):
        return False
    return declared_types(node) == {"object"} or "type" not in node


class Schema:
    """One input or output schema of a tool."""

    def __init__(self, raw: Json, pointer: str) -> None:
        self.raw = as_dict(raw)
        self.pointer = pointer
        self._sent = raw

    @once
    def nodes(self) -> list[Node]:
        return walk(self._sent, self.pointer)

    def resolve(self, node: Json, pointer: str) -> Node:
        """See through references and nullable wrappers. Outer keywords win, and the pointer is the inner one's."""
        merged = as_dict(node)
        for _ in range(_MAX_HOPS):
            if _WRAPPERS.isdisjoint(merged):
                break
            if (target := local_target(merged)) is not None:
                wrapper, inner, place = "$ref", lookup(self.raw, target), self.pointer + target
            else:
                wrapper = next((key for key in COMBINATORS if key in merged), "")
                real = [(n, b) for n, b in enumerate(as_list(merged.get(wrapper))) if as_dict(b).get("type") != "null"]
                if len(real) != 1:
                    break
                inner, place = real[0][1], f"{pointer}/{wrapper}/{real[0][0]}"
            if not isinstance(inner, dict):
                break
            merged, pointer = inner | {key: value for key, value in merged.items() if key != wrapper}, place
        return pointer, merged

    def branches(self, node: Object, pointer: str) -> list[Node]:
        """The resolved members of a union or an intersection, null aside."""
        if _WRAPPERS.isdisjoint(node):
            return []
        members = [
            self.resolve(branch, f"{pointer}/{key}/{n}")
            for key in COMBINATORS
            for n, branch in enumerate(as_list(node.get(key)))
        ]
        return [(place, member) for place, member in members if member.get("type") != "null"]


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
