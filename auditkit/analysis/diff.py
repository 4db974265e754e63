"""What changed between two tool lists, and whether it breaks a caller."""

from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass

from auditkit.analysis.protections import LOSSES, lost_protections
from auditkit.model.data import Json, Object, as_dict, as_list, canonical, child, is_number, sorted_json, step_into
from auditkit.model.schema import COMBINATORS, DEFINITIONS, Schema
from auditkit.model.text import code, codes
from auditkit.model.tool import Tool
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.text import name_words, parse
from auditkit.reading.tool import ToolReading

_UPPER = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
_LOWER = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
_NARROWING = ("pattern", "multipleOf", "uniqueItems", "not", "if", "then", "else", "dependentRequired", "prefixItems")
_PROSE = ("description", "title", "examples")
_OF_THE_SHAPE = ("type", "enum", "const", "properties", "required", "items", "additionalProperties")
_HANDLED = {*_OF_THE_SHAPE, *COMBINATORS, *DEFINITIONS}
_ALL_TYPES = frozenset({"string", "number", "integer", "boolean", "object", "array", "null"})
_MOST_RENAME_PAIRS = 250_000

Found = Iterator[tuple[str, str, bool, str]]  # pointer, kind, breaking, detail


@dataclass(frozen=True)
class Change:
    tool: str  # empty for the instructions, a prompt, a resource or a page
    pointer: str
    kind: str
    breaking: bool
    detail: str


def _same(old: Json, new: Json, key: str = "") -> bool:
    return sorted_json(canonical(old, key)) == sorted_json(canonical(new, key)) or (
        is_number(old) and is_number(new) and old == new
    )


def _shift(old: Json, new: Json) -> str:
    return f"{'unset' if old is None else code(old)} → {'unset' if new is None else code(new)}"


def _rewording(old: Json, new: Json) -> str:
    return "added" if old is None else "removed" if new is None else "reworded"


def _narrows(key: str, old: Json, new: Json) -> bool:
    if key not in _UPPER + _LOWER or not is_number(new) or abs(new) >= 2**53 - 1:
        return key in _NARROWING and new not in (None, False)
    if is_number(old):
        return bool(new < old if key in _UPPER else new > old)
    return not (new == 0 and key[3:] in ("Length", "Items"))


class _Comparison:
    """Two schemas side by side. An input breaks by taking less; an output by promising less."""

    def __init__(self, old: Schema, new: Schema) -> None:
        self.old, self.new, self.is_input = old, new, old.pointer == "/inputSchema"
        self.seen: set[tuple[str, str]] = set()

    def _types(self, schema: Schema, raw: Json, node: Object) -> frozenset[str]:
        members = [node, *(branch for _, branch in schema.branches(node, ""))]
        names = {
            str(name) for m in members for name in (m["type"] if isinstance(m.get("type"), list) else [m.get("type")])
        } - {"None"}
        if not names:
            values = self._values(schema, node)
            return frozenset({"string"}) if values and all(value[:1] == '"' for value in values) else _ALL_TYPES
        wrappers = [as_dict(raw), as_dict(raw) | node]
        nullable = any(
            as_dict(b).get("type") == "null" for w in wrappers for key in COMBINATORS for b in as_list(w.get(key))
        )
        return frozenset(names | ({"null"} if nullable else set()) | ({"integer"} if "number" in names else set()))

    def _values(self, schema: Schema, node: Object) -> set[str] | None:
        members = [branch for _, branch in schema.branches(node, "")] or [node]
        if not all("enum" in member or "const" in member for member in members):
            return None
        return {
            sorted_json(value) for member in members for value in as_list(member.get("enum", [member.get("const")]))
        }

    def _sets(self, pointer: str, kind: str, old: Set[str] | None, new: Set[str] | None) -> Found:
        if old == new:
            return
        if old is None or new is None:
            detail = "now limited to a list" if old is None else "no longer limited"
            yield pointer, kind, self.is_input and old is None, detail
            return
        lost, gained = (sorted(value.strip('"') for value in values) for values in (old - new, new - old))
        said = (f"{word} {codes(values)}" for word, values in (("loses", lost), ("gains", gained)) if values)
        yield pointer, kind, bool(lost if self.is_input else gained and kind == "type"), "; ".join(said)

    def compare(self, raw_old: Json, old_place: str, raw_new: Json, new_place: str) -> Found:
        (old_place, old), (pointer, new) = self.old.resolve(raw_old, old_place), self.new.resolve(raw_new, new_place)
        types = self._types(self.old, raw_old, old), self._types(self.new, raw_new, new)
        yield from self._sets(new_place, "type", *types)
        yield from self._sets(new_place, "enum", self._values(self.old, old), self._values(self.new, new))
        yield from self._keywords(new_place, old, new)
        if (old_place, pointer) in self.seen:
            return
        self.seen.add((old_place, pointer))
        yield from self._properties(old, old_place, new, pointer)
        for key in ("items", "additionalProperties"):
            before, after = old.get(key, True), new.get(key, True)
            if (before is False) != (after is False):
                # Closing an object that lists its fields refuses only what no caller was told to send.
                breaks = self.is_input and after is False and ("properties" not in old or key in old)
                yield child(pointer, key), "constraint", breaks, f"{code(key)}: {_shift(old.get(key), new.get(key))}"
            elif (as_dict(before) or as_dict(after)) and types[0] & types[1] & {"array", "object"}:
                yield from self.compare(before, child(old_place, key), after, child(pointer, key))
        yield from self._branches(old, old_place, new, pointer)

    def _keywords(self, pointer: str, old: Object, new: Object) -> Found:
        for key in sorted((old.keys() | new.keys()) - _HANDLED):
            before, after = step_into(old, key), step_into(new, key)
            if _same(before, after, key):
                continue
            if key in _PROSE:
                yield child(pointer, key), "description", False, _rewording(before, after)
            else:
                kind, breaks = "default" if key == "default" else "constraint", _narrows(key, before, after)
                yield child(pointer, key), kind, breaks and self.is_input, f"{code(key)}: {_shift(before, after)}"

    def _properties(self, old: Object, old_place: str, new: Object, pointer: str) -> Found:
        before, after = as_dict(old.get("properties")), as_dict(new.get("properties"))
        was, now = ({str(name) for name in as_list(node.get("required"))} for node in (old, new))
        noun = "parameter" if self.is_input else "field"
        for name in sorted(before.keys() | after.keys() | was | now):
            place, old_spot = child(pointer + "/properties", name), child(old_place + "/properties", name)
            if name in before and name not in after:
                yield old_spot, f"{noun}-removed", True, f"{code(name)} is gone"
            elif name in after and name not in before:
                needed = name in now and self.is_input
                yield place, f"{noun}-added", needed, f"{code(name)} is new{' and required' if needed else ''}"
            else:
                if (name in was) != (name in now):
                    state = "required" if name in now else "optional"
                    yield place, "required", (name in now) == self.is_input, f"{code(name)} is now {state}"
                yield from self.compare(before.get(name), old_spot, after.get(name), place)

    def _branches(self, old: Object, old_place: str, new: Object, pointer: str) -> Found:
        def shaped(schema: Schema, node: Object, place: str) -> list[tuple[str, Object]]:
            members = schema.branches(node, place)
            return [(p, b) for p, b in members if b.keys() - {"type", "enum", "const", *_PROSE}]

        def likeness(one: Object, other: Object) -> tuple[bool, int]:
            fields = as_dict(other.get("properties"))
            return one == other, sum(
                1 + (fields[k] == v) for k, v in as_dict(one.get("properties")).items() if k in fields
            )

        before, after = shaped(self.old, old, old_place), shaped(self.new, new, pointer)
        had_choice = bool(self.old.branches(old, old_place))
        for place, branch in sorted(before, key=lambda member: all(member[1] != b for _, b in after)):
            same_type = [member for member in after if member[1].get("type") == branch.get("type")]
            if same_type:
                match = max(same_type, key=lambda member: likeness(branch, member[1]))
                after.remove(match)
                yield from self.compare(branch, place, match[1], match[0])
            else:
                still_chooses = bool(self.new.branches(new, pointer)) and "/allOf/" not in place
                yield place, "alternative-removed", self.is_input and still_chooses, "one form is gone"
        for place, branch in after:
            demands = "/allOf/" in place or (not had_choice and "type" not in branch)
            yield place, "alternative-added", self.is_input and demands, "a new form or condition"


def _key_changes(key: str, old: Tool, new: Tool) -> Found:
    before, after = old.raw.get(key), new.raw.get(key)
    if key == "inputSchema" or (key == "outputSchema" and before and after):
        one, other = (old.input, new.input) if key == "inputSchema" else (old.output, new.output)
        yield from _Comparison(one, other).compare(one.raw, one.pointer, other.raw, other.pointer)
    elif key == "outputSchema":
        how = "added" if after else "removed"
        yield "/outputSchema", f"output-schema-{how}", not after, how
    elif key == "annotations":
        for hint in sorted(old.annotations.keys() | new.annotations.keys()):
            if (was := old.annotations.get(hint)) != (now := new.annotations.get(hint)):
                yield child("/annotations", hint), "annotation", False, f"{code(hint)}: {_shift(was, now)}"
    elif key == "_meta" and new.page_only and not old.page_only:
        yield "/_meta", "tool-hidden", True, "only a page may call it now"
    elif key in _PROSE:
        yield child("", key), "description", False, _rewording(before, after)
    else:
        needs_task = key == "execution" and as_dict(after).get("taskSupport") == "required"
        yield child("", key), "metadata", needs_task, _shift(before, after)


def tool_changes(old: Tool, new: Tool) -> list[Change]:
    keys = sorted((old.raw.keys() | new.raw.keys()) - {"name"})
    changed = (key for key in keys if not _same(old.raw.get(key), new.raw.get(key)))
    found = dict.fromkeys(change for key in changed for change in _key_changes(key, old, new))
    return [Change(new.name, *change) for change in found]


def likely_renames(old: Mapping[str, ToolReading], new: Mapping[str, ToolReading]) -> dict[str, str]:
    """Of the tools that have gone and those that have come, pairs whose words and parameters mostly agree."""
    gone, added = ([tool for name, tool in one.items() if name not in other] for one, other in ((old, new), (new, old)))
    if len(gone) * len(added) > _MOST_RENAME_PAIRS:
        return {}
    marks = {
        t.name: parse(t.description).stems | {"/" + p.name for p in t.parameters} | set(name_words(t.name))
        for t in gone + added
    }

    def likeness(old: ToolReading, new: ToolReading) -> float:
        shared = len(marks[old.name] & marks[new.name]) / max(len(marks[old.name] | marks[new.name]), 1)
        return shared + (old.description == new.description != "")

    scored = [(likeness(old, new), old.name, new.name) for old in gone for new in added]
    renames: dict[str, str] = {}
    for score, before, after in sorted(scored, reverse=True):
        if score >= 0.7 and before not in renames and after not in renames.values():
            renames[before] = after
    return renames


def changes(old: SurfaceIndex, new: SurfaceIndex) -> list[Change]:
    renames = likely_renames(old.by_name, new.by_name)
    added = new.by_name.keys() - old.by_name.keys() - set(renames.values())
    found = [Change(name, "", "tool-added", False, "new tool") for name in added]
    for name, tool in old.by_name.items():
        if name in renames:
            found.append(Change(name, "/name", "tool-renamed", True, f"now {code(renames[name])}"))
        if successor := new.by_name.get(renames.get(name, name)):
            edits = tool_changes(tool, successor)
            lost = lost_protections(tool, successor) if edits else ()
            found += edits + [Change(successor.name, pointer, kind, False, detail) for pointer, kind, detail in lost]
        else:
            found.append(Change(name, "", "tool-removed", True, "no longer offered"))
    return sorted(
        found, key=lambda change: (not change.breaking, change.kind not in LOSSES, change.tool, change.pointer)
    )
