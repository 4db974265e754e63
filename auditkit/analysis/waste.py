"""Text in a definition that a model pays for and gains nothing from."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import product

from auditkit.analysis.tokens import tokens_for
from auditkit.model.data import as_dict, child, compact, lists_by_key, lookup, sorted_json
from auditkit.model.edit import Patch, remove_at
from auditkit.model.schema import DEFINITIONS, Schema, local_target
from auditkit.reading.actions import described
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.tool import ParameterReading, ToolReading
from auditkit.reading.vocabulary import stem

_SMALLEST_REPEAT = 300  # characters
_SMALLEST_BOILERPLATE = 60
_SMALLEST_PASSAGE = 600


@dataclass(frozen=True)
class Waste:
    pointer: str
    names: list[str]
    tokens: int


def _dead(schema: Schema, holder: str) -> list[str]:
    defined = as_dict(schema.raw.get(holder))
    uses = defaultdict(set)
    for pointer, node in schema.nodes if defined else ():
        if "$ref" in node or "$dynamicRef" in node:
            if (target := local_target(node)) is None:
                return []  # a reference by anchor or ID may reach any of them
            owner = "/".join(pointer.split("/")[2:4]) if pointer.startswith(f"{schema.pointer}/{holder}/") else ""
            uses[owner].add("/".join(target.split("/")[1:3]))
    live = [""]
    seen = {""}
    for place in live:
        live += uses[place] - seen
        seen |= uses[place]
    return sorted(name for name in defined if child(holder, name) not in seen)


def dead_definitions(tool: ToolReading) -> list[Waste]:
    found = []
    for schema, holder in product((tool.input, tool.output), DEFINITIONS):
        if holder in schema.raw and (names := _dead(schema, holder)):
            size = len(compact({name: schema.raw[holder][name] for name in names}))
            found.append(Waste(f"{schema.pointer}/{holder}", names, tokens_for(tool, size)))
    return found


def without_dead_definitions(tool: ToolReading, only: str = "") -> Patch:
    patch = []
    for waste in (waste for waste in dead_definitions(tool) if only in ("", waste.pointer)):
        whole = len(waste.names) == len(lookup(tool.raw, waste.pointer))
        places = [waste.pointer] if whole else [child(waste.pointer, name) for name in waste.names]
        patch += [remove_at(place) for place in places]
    return patch


def repeated_subschema(tool: ToolReading) -> Waste | None:
    """The object that is written out several times in the input schema at the highest cost."""
    inner = ((at, node.get("properties")) for at, node in tool.input.nodes[1:])
    objects = [(at, fields) for at, fields in inner if isinstance(fields, dict)]
    same_keys = Counter(frozenset(fields) for _, fields in objects)  # only those are worth writing out
    places = lists_by_key((sorted_json(fields), at) for at, fields in objects if same_keys[frozenset(fields)] > 1)
    wastes = []
    for text, pointers in places.items():
        if len(pointers) > 1 and len(text) > _SMALLEST_REPEAT:
            names = sorted(pointer.removesuffix("/items").rpartition("/properties/")[2] for pointer in pointers)
            wastes.append(Waste("/inputSchema", names, tokens_for(tool, len(text) * (len(pointers) - 1))))
    return max(wastes, key=lambda waste: (waste.tokens, waste.names), default=None)


def boilerplate(surface: SurfaceIndex) -> list[Waste]:
    """Sentences that are in the descriptions of many tools. `pointer` holds the sentence."""
    said = ((sentence, tool) for _, tool in sorted(surface.by_name.items()) for sentence in set(tool.text.sentences))
    holders = lists_by_key((sentence, tool) for sentence, tool in said if len(sentence) >= _SMALLEST_BOILERPLATE)
    wastes = [
        Waste(sentence, [tool.name for tool in tools], sum(tokens_for(tool, len(sentence)) for tool in tools[1:]))
        for sentence, tools in holders.items()
        if len(tools) >= 5
    ]
    return sorted(wastes, key=lambda waste: (-waste.tokens, waste.pointer))


def _share_most(one: ToolReading, other: ToolReading) -> bool:
    ours, theirs = ({parameter.name for parameter in tool.parameters} for tool in (one, other))
    return len(ours & theirs) >= 0.7 * len(ours | theirs)


def mergeable(surface: SurfaceIndex) -> list[list[ToolReading]]:
    """Tools that do one kind of thing with the same arguments, under names one word apart. The largest first."""
    groups = defaultdict(list)
    for tool in sorted(surface.by_name.values(), key=lambda tool: tool.name):
        parts, does = tuple(map(stem, tool.words)), described(tool)
        shape = frozenset(parameter.name for parameter in tool.parameters if parameter.required)
        for position in range(len(parts)) if len(parts) > 2 and shape else ():
            if parts[position] != stem(does.verb.word):
                groups[does.action, shape, parts[:position], parts[position + 1 :]].append(tool)
    taken: Counter[str] = Counter()
    found = []
    for tools in sorted(groups.values(), key=lambda tools: -sum(tool.tokens["total"] for tool in tools)):
        if len(free := [tool for tool in tools if not taken[tool.name] and _share_most(tool, tools[0])]) > 1:
            taken.update(tool.name for tool in free)
            found.append(free)
    return found


def shared_passages(surface: SurfaceIndex) -> list[tuple[int, list[ParameterReading]]]:
    """The fields of several tools that have one long description, with what the copies cost. The largest first."""
    holders: dict[str, dict[str, ParameterReading]] = defaultdict(dict)
    for name, tool in sorted(surface.by_name.items()):
        for field in tool.fields:
            if len(field.description) > _SMALLEST_PASSAGE:
                holders[field.description].setdefault(name, field)
    shared = [list(fields.values()) for fields in holders.values() if len(fields) > 1]
    costs = [(sum(tokens_for(f.tool, len(f.description)) for f in fields[1:]), fields) for fields in shared]
    return sorted(costs, key=lambda cost: (-cost[0], cost[1][0].description))
