"""Reading a JSON Schema as it was sent. Only local references are followed."""

from urllib.parse import unquote

from auditkit.model.data import Json, Object, as_dict, as_list, as_text, child, lookup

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


class Schema:
    """One input or output schema of a tool."""

    def __init__(self, raw: Json, pointer: str) -> None:
        self.raw = as_dict(raw)
        self.pointer = pointer
        self.nodes = walk(raw, pointer)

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
