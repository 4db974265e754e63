"""Views of one tool definition, tolerant of any JSON."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property, wraps
from typing import Any, Protocol, TypeVar

from auditkit.model.data import Json, Object, as_dict, as_list, as_text, child, compact
from auditkit.model.schema import Node, Schema, declared_types

# Rules read this much of a text: four times what any client shows a model.
MAX_PROSE = 65_536

_ARGUMENT = re.compile(
    r"""^([ \t]*)(?:[-*•]\s*|\d+\.\s+|:param\s+(?:\w+\s+)?|@param\s+)?[`*"']*([A-Za-z_][\w.-]{0,63})[`*"']*"""
    r"""[ \t]*(\([^\n)]{0,80}\))?[ \t]*(?:[:：]|[-–—] )[ \t*]*(.*)"""
)


class _HasFacts(Protocol):
    facts: dict[object, Any]


Subject = TypeVar("Subject", bound=_HasFacts)
Value = TypeVar("Value")


def fact(compute: Callable[[Subject], Value]) -> Callable[[Subject], Value]:
    """Work something out once for each tool or surface, however many rules ask."""

    @wraps(compute)
    def remembered(subject: Subject) -> Value:
        try:
            value: Value = subject.facts[compute]
        except KeyError:
            value = subject.facts[compute] = compute(subject)
        return value

    return remembered


class Parameter:
    """A named field of an input or output schema, at any depth."""

    __slots__ = (
        "branches", "description", "enum", "item", "item_place", "name", "nested", "path",
        "place", "pointer", "prose", "raw", "required", "schema", "types",
    )  # fmt: skip

    def __init__(self, name: str, raw: Json, pointer: str, root: Schema, required: bool, parent: str) -> None:
        self.name, self.raw, self.pointer, self.required = name, as_dict(raw), pointer, required
        self.nested = bool(parent)
        self.path = f"{parent}.{name}" if parent else name
        self.place, self.schema = root.resolve(raw, pointer)
        self.branches = root.branches(self.schema, self.place)
        self.types = declared_types(self.schema)
        self.description = as_text(self.schema.get("description"))[:MAX_PROSE]
        self.item_place, self.item = "", as_dict(None)
        for place, node in (
            ((self.place, self.schema), *self.branches) if self.branches or "items" in self.schema else ()
        ):
            self.types |= declared_types(node)
            self.description = self.description or as_text(node.get("description"))[:MAX_PROSE]
            if "items" in node and not self.item:
                self.item_place, self.item = root.resolve(node["items"], place + "/items")
        self.enum = self._enum() if self.branches or self.item or "enum" in self.schema else []
        of_items = as_text(self.item.get("description"))[:MAX_PROSE] if self.item else ""
        self.prose = f"{self.description}\n{of_items}".strip()

    def _enum(self) -> list[Json]:
        values = as_list(self.schema.get("enum") or self.item.get("enum"))
        if not values and self.branches and all("enum" in node or "const" in node for _, node in self.branches):
            values = [v for _, node in self.branches for v in as_list(node.get("enum", [node.get("const")]))]
        return [value for value in values if value is not None]

    @property
    def takes_text(self) -> bool:
        """A string, or a list of strings."""
        return "string" in self.types or "string" in declared_types(self.item)


def _members(root: Schema, holders: list[Node], parent: str, seen: set[str]) -> Iterator[Parameter]:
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
                yield Parameter(name, raw, child(place + "/properties", name), root, name in required, parent)


def _fields(root: Schema) -> list[Parameter]:
    """Top-level fields first. A shared definition is read once, so references that loop or double cost nothing."""
    place, top = root.resolve(root.raw, root.pointer)
    holders = [(place, top), *root.branches(top, place), root.resolve(top.get("items"), place + "/items")]
    seen: set[str] = set()
    fields = list(_members(root, holders, "", seen))
    for field in fields:
        if field.item or field.branches or "properties" in field.schema:
            holders = [(field.place, field.schema), *field.branches, (field.item_place, field.item)]
            holders += root.branches(field.item, field.item_place)
            fields += _members(root, holders, field.path[-200:], seen)
    return fields


def result_schema_fields(schema: Json) -> list[Parameter]:
    """The fields of an output schema that no tool declares, such as one seen in a call."""
    return _fields(Schema(schema, "/outputSchema"))


def _argument_notes(description: str, names: set[str]) -> tuple[dict[str, str], str]:
    """What an `Args:` block, or a list like one, says of each parameter, and the description without that."""
    notes: dict[str, str] = {}
    rest = []
    current, indent = "", 0
    for line in description.splitlines() if names else ():
        match = _ARGUMENT.match(line)
        if match and match[2] in names and match[2] not in notes:
            current, indent = match[2], len(match[1])
            notes[current] = f"{match[4]} {match[3] or ''}".strip()
        elif current and line.strip() and len(line) - len(line.lstrip()) > indent:
            notes[current] += "\n" + line.strip()
        else:
            current = ""
            rest.append(line)
    return notes, "\n".join(rest) if notes else description


class Tool:
    """One tool as the server sent it. `parameters` are the top-level inputs; `fields` has the nested ones too.

    `narrative` is the description without its notes on single parameters, which count as their prose.
    """

    def __init__(self, raw: Json, occurrence: int = 0, tokens: Object | None = None) -> None:
        self.sent = raw
        self.raw = as_dict(raw)
        self.name = as_text(self.raw.get("name")) or "(unnamed)"
        self.occurrence = occurrence
        self.tokens: dict[str, int] = tokens or {"total": 0, "description": 0, "input": 0, "output": 0}
        self.description = as_text(self.raw.get("description"))[:MAX_PROSE]
        self.annotations = as_dict(self.raw.get("annotations"))
        self.input = Schema(self.raw.get("inputSchema"), "/inputSchema")
        self.output = Schema(self.raw.get("outputSchema"), "/outputSchema")
        self.fields = _fields(self.input)
        self.parameters = [field for field in self.fields if not field.nested]
        self.output_fields = _fields(self.output) if self.output.raw else []
        named = {parameter.name for parameter in self.parameters if parameter.name in self.description}
        notes, self.narrative = _argument_notes(self.description, named)
        for parameter in self.parameters:
            if notes.get(parameter.name, parameter.prose) != parameter.prose:
                parameter.prose = f"{parameter.prose}\n{notes[parameter.name]}".strip()
        self.prose = "\n".join([self.description, *(parameter.prose for parameter in self.parameters)])
        self.facts: dict[object, Any] = {}

    @cached_property
    def characters(self) -> int:
        return len(compact(self.sent))

    def texts(self) -> Iterator[tuple[str, str]]:
        """The description and each input's prose, with the pointer of each."""
        yield "/description", self.description
        for field in self.fields:
            if field.description:
                yield field.pointer, field.description
