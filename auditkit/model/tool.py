"""Views of one tool definition, tolerant of any JSON."""

from collections.abc import Iterator, Sequence
from typing import Literal, TypedDict, TypeVar

from auditkit.model.data import (
    Json,
    Object,
    as_dict,
    as_list,
    as_sent,
    as_text,
    canonical,
    child,
    compact,
    digest,
    is_number,
)
from auditkit.model.lazy import once
from auditkit.model.schema import Node, Schema, declared_types

# Rules read this much of a text: four times what any client shows a model.
MAX_PROSE = 65_536
_EMPTY_DEFAULTS: tuple[Json, ...] = (None, "", [], {})
_NO_TYPES = frozenset[str]()
_NO_REAL_BOUND = 2**31 - 1
_WRAPPER_NAMES = ("params", "parameters", "args", "arguments", "input", "request")


TOKEN_PARTS: tuple[Literal["description", "input", "output"], ...] = ("description", "input", "output")


class Tokens(TypedDict):
    total: int
    description: int
    input: int
    output: int


class Parameter:
    """A named field of an input or output schema, at any depth."""

    # A large list has 100,000 of these, and slots take a fifth of the memory.
    __slots__ = (
        "__dict__ name raw pointer required depth nested path place schema branches types description item_place item "
        "enum prose is_numeric takes_text has_default"
    ).split()

    def __init__(
        self, name: str, raw: Json, pointer: str, root: Schema, required: bool, parent: "Parameter | None"
    ) -> None:
        self.name, self.raw, self.pointer, self.required = name, as_dict(raw), pointer, required
        self.depth: int = parent.depth + 1 if parent else 0
        self.nested = parent is not None
        self.path: str = f"{parent.path[-200:]}.{name}" if parent else name
        self.place, self.schema = root.resolve(raw, pointer)
        self.branches = root.branches(self.schema, self.place)
        self.types, self.description, self.item_place, self.item = _NO_TYPES, "", "", as_dict(None)
        for place, node in ((self.place, self.schema), *self.branches):
            self.types = self.types | declared_types(node) if self.types else declared_types(node)
            self.description = self.description or as_text(node.get("description"))[:MAX_PROSE]
            if "items" in node and not self.item:
                self.item_place, self.item = root.resolve(node["items"], place + "/items")
        self.enum = self._enum() if self.branches or self.item or "enum" in self.schema else []
        of_items = as_text(self.item.get("description"))[:MAX_PROSE] if self.item else ""
        self.prose = f"{self.description}\n{of_items}".strip() if of_items else self.description.strip()
        self.is_numeric = "integer" in self.types or "number" in self.types
        self.takes_text = "string" in self.types or bool(self.item and "string" in declared_types(self.item))
        self.has_default = self.schema.get("default") not in _EMPTY_DEFAULTS

    def _enum(self) -> list[Json]:
        values = as_list(self.schema.get("enum") or self.item.get("enum"))
        if not values and self.branches and all("enum" in node or "const" in node for _, node in self.branches):
            values = [v for _, node in self.branches for v in as_list(node.get("enum", [node.get("const")]))]
        return [value for value in values if value is not None]

    @property
    def all_prose(self) -> str:
        """Its `prose`, and the text of each of its alternatives."""
        return "\n".join([self.prose, *(as_text(node.get("description"))[:MAX_PROSE] for _, node in self.branches)])

    def bound(self, *keywords: str) -> float | None:
        """The first of these keywords that sets a real bound. Generators write 2^53-1 for none."""
        for node in (self.schema, *(branch for _, branch in self.branches)):
            for keyword in keywords:
                if is_number(node.get(keyword)) and abs(node[keyword]) < _NO_REAL_BOUND:
                    value: float = node[keyword]
                    return value
        return None


Field = TypeVar("Field", bound=Parameter)


def _members(
    root: Schema, holders: list[Node], parent: Parameter | None, seen: set[str], view: type[Field]
) -> Iterator[Field]:
    named: set[str] = set()
    for position, (place, node) in enumerate(holders):
        properties = node.get("properties")
        if not isinstance(properties, dict) or place in seen:
            continue
        seen.add(place)
        always = position == 0 or "/allOf/" in place or place.endswith("/items")
        required = {name for name in as_list(node.get("required")) if isinstance(name, str)} if always else set()
        for name, raw in properties.items():
            if name not in named:
                named.add(name)
                yield view(name, raw, child(place + "/properties", name), root, name in required, parent)


def schema_fields(root: Schema, view: type[Field]) -> list[Field]:
    """Top-level fields first. A shared definition is read once, so references that loop or double cost nothing."""
    place, top = root.resolve(root.raw, root.pointer)
    holders = [(place, top), *root.branches(top, place), root.resolve(top.get("items"), place + "/items")]
    seen: set[str] = set()
    fields = list(_members(root, holders, None, seen, view))
    for field in fields:
        if field.item or field.branches or "properties" in field.schema:
            holders = [(field.place, field.schema), *field.branches, (field.item_place, field.item)]
            holders += root.branches(field.item, field.item_place)
            fields += _members(root, holders, field, seen, view)
    return fields


def wrapper_of(fields: Sequence[Field]) -> Field | None:
    """The one object that holds all of a tool's arguments, as some SDKs make of a function that takes a model."""
    outer = [field for field in fields[:2] if not field.nested]
    if len(outer) != 1 or outer[0].types - {"object"} or not isinstance(outer[0].schema.get("properties"), dict):
        return None
    return outer[0] if outer[0].name in _WRAPPER_NAMES or (outer[0].required and len(fields) > 1) else None


def _is_page_only(meta: Object) -> bool:
    visibility = as_dict(meta.get("ui")).get("visibility")
    return "model" not in visibility if isinstance(visibility, list) else meta.get("openai/visibility") == "private"


class Tool:
    """One tool as the server sent it. `parameters` are the top-level inputs; `fields` has the nested ones too."""

    def __init__(self, raw: Json, occurrence: int = 0, tokens: Tokens | None = None) -> None:
        self.sent = raw
        self.raw = as_dict(raw)
        self.name = as_text(self.raw.get("name")) or "(unnamed)"
        self.occurrence = occurrence
        self.tokens = tokens or Tokens(total=0, description=0, input=0, output=0)
        self.description = as_text(self.raw.get("description"))[:MAX_PROSE]
        self.annotations = as_dict(self.raw.get("annotations"))
        self.input = Schema(self.raw.get("inputSchema"), "/inputSchema")
        self.output = Schema(self.raw.get("outputSchema"), "/outputSchema")
        self.page_only = "_meta" in self.raw and _is_page_only(as_dict(self.raw["_meta"]))  # no model sees it

    @once
    def fields(self) -> Sequence[Parameter]:
        return schema_fields(self.input, Parameter)

    @once
    def parameters(self) -> Sequence[Parameter]:
        return [field for field in self.fields if not field.nested]

    @once
    def compact(self) -> str:
        return as_sent(self.sent)

    @once
    def digest(self) -> str:
        """It changes with anything in the definition but the order of its parts."""
        return digest(compact(canonical(self.sent)))

    @once
    def nameless_digest(self) -> str:
        return digest(compact(canonical(self.raw | {"name": ""})))
