"""Making an edit from an auditor's or a reader's words, and carrying it to another version of the tool."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from auditkit.analysis.additions import additions, extended
from auditkit.analysis.tokens import count_tool
from auditkit.analysis.waste import without_dead_definitions
from auditkit.model.data import AuditError, Json, Object, as_text, child, lookup, one_of, steps
from auditkit.model.edit import Patch, differences, patched, set_at
from auditkit.model.schema import DEFINITIONS
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.tool import ToolReading
from auditkit.review.events import Replace, Rewrite, Texts

_WRITING = [("/annotations/readOnlyHint", False), ("/annotations/destructiveHint", True)]
# The marks that agree with each effect.
_AGREEING = {
    "reads": [("/annotations/readOnlyHint", True), ("/annotations/destructiveHint", False)],
    "writes": [("/annotations/readOnlyHint", False), ("/annotations/destructiveHint", False)],
    "destroys": _WRITING,
    "runs": _WRITING,
}
_SILENT_MARKS = ("/annotations/idempotentHint", "/annotations/openWorldHint")
Edits = Sequence[Rewrite | Replace]


def texts(tool: ToolReading) -> Object:
    """The words that can be rewritten. A nested parameter goes by its path, as in `params.projectSlug`."""
    return {"description": tool.description, "parameters": {f.path: f.description for f in tool.fields if f.raw}}


def worded(tool: ToolReading, description: str | None, parameters: Mapping[str, str]) -> Patch:
    """The edit that gives a tool these words."""
    fields = {field.path: field for field in tool.fields}
    wanted = [] if description is None else [("", tool.description, description)]
    for path, text in parameters.items():
        field = fields[one_of(f"parameter of {tool.name}:", path, fields)]
        wanted.append((field.pointer, field.description, text))
    if not all(isinstance(text, str) for _, _, text in wanted):
        raise AuditError("A description must be text.")
    return [
        set_at(f"{pointer}/description", new, old)
        for pointer, old, new in wanted
        if new != old and isinstance(lookup(tool.raw, pointer), dict)
    ]


def composed(
    tool: ToolReading, parts: Object, description: str | None, parameters: Mapping[str, str], drop_unused: bool
) -> Patch:
    """The edit that gives a tool these annotations and schemas, and then these words. An empty part is taken out."""
    for key, value in parts.items():
        if not isinstance(value, dict):
            raise AuditError(f"{key} must be a JSON object.")
    changed = {key: value for key, value in parts.items() if value != tool.raw.get(key, {})}
    raw = {key: value for key, value in (tool.raw | changed).items() if value or key not in changed}
    was = texts(tool)["parameters"]
    new = {path: text for path, text in parameters.items() if text != was.get(path)}
    raw = patched(raw, worded(tool.surface.view(raw), description, new))
    if drop_unused:
        raw = patched(raw, without_dead_definitions(tool.surface.view(raw)))
    return differences(tool.raw, raw)


def replaced(tool: ToolReading, old: str, new: str) -> Patch:
    """The edit that puts new words for old ones in each description. It passes over a part of a longer name."""
    pattern, was = re.compile(rf"(?<!\w){re.escape(old)}(?!\w)"), texts(tool)

    def mended(text: str) -> str:
        return pattern.sub(lambda _: new, text)

    return worded(tool, mended(was["description"]), {path: mended(text) for path, text in was["parameters"].items()})


def holding(words: str, surfaces: Sequence[SurfaceIndex]) -> list[str]:
    """The tools that a replacement of these words changes."""
    return sorted({tool.name for surface in surfaces for tool in surface.by_name.values() if replaced(tool, words, "")})


def draft(tool: ToolReading) -> Patch:
    """Our own edit, which says only what the definitions already hold."""
    added = {field: " ".join(additions(field)) for field in tool.fields}
    words = {field.path: extended(field.description, text) for field, text in added.items() if text}
    return worded(tool, None, words) + without_dead_definitions(tool)


def edited(tool: ToolReading, patch: Patch) -> ToolReading:
    raw = patched(tool.raw, patch)
    return tool.surface.view(raw, tokens=count_tool(raw))


def new_words(patch: Patch) -> list[str]:
    return [as_text(step.get("value")) for step in patch if step["path"].endswith("/description")]


def drops_definitions(step: Object) -> bool:
    path = steps(step["path"])
    return step["op"] == "remove" and len(path) in (2, 3) and path[1] in DEFINITIONS


def moved_to(tool: ToolReading, patch: Patch) -> Patch:
    """The steps that fit this version of the tool. A definition that it has begun to use stays."""
    raw = tool.raw
    for step in (step for step in patch if not drops_definitions(step)):
        with suppress(AuditError):
            raw = patched(raw, [step])
    unused = without_dead_definitions(tool.surface.view(raw)) if any(map(drops_definitions, patch)) else []
    return differences(tool.raw, patched(raw, unused))


def for_variant(variant: ToolReading, tool: ToolReading, patch: Patch) -> Patch:
    """The part of an edit that holds on another surface: the words for what the two have in common."""
    if variant.digest == tool.digest:
        return patch
    theirs = {field.pointer: field.schema for field in variant.fields}
    common = [field.pointer for field in tool.fields if theirs.get(field.pointer) == field.schema]
    if variant.description == tool.description and variant.input.raw == tool.input.raw:
        common.append("")
    return [step for step in patch if step["path"] in (f"{pointer}/description" for pointer in common)]


def is_made(tool: ToolReading, patch: Patch) -> bool:
    """Whether the tool now has what the edit wanted. Its spacing may differ, and a safe fix may have added to it."""

    def has(step: Object) -> bool:
        now = lookup(tool.raw, step["path"])
        if not step["path"].endswith("/description"):
            return bool(now == step.get("value"))
        now, wanted, old = (" ".join(as_text(text).split()) for text in (now, step.get("value"), step.get("was")))
        return bool(now == wanted or (now.startswith(wanted) and not old.startswith(wanted)))

    return all(map(has, patch))


def _is_only_fixed(effect: str, then: ToolReading, now: ToolReading, said: Edits) -> bool:
    wanted = then
    for edit in said:
        patch = moved_to(wanted, edit.patch) if isinstance(edit, Rewrite) else replaced(wanted, edit.target, edit.text)
        wanted = then.surface.view(patched(wanted.raw, patch))
    drafted = {sentence for tool in (then, wanted) for field in tool.fields for sentence in additions(field)}

    def bare(words: Json) -> str:
        text = " ".join(as_text(words).split())
        for sentence in drafted:
            text = text.replace(sentence, "")
        return text.strip(". ")

    def is_ours(step: Object) -> bool:
        path, value = step["path"], step.get("value")
        if path.endswith("/description") and isinstance(value, str):
            return any(bare(value) == bare(lookup(tool.raw, path)) for tool in (then, wanted))
        is_mark = path in _SILENT_MARKS or (path, value) in _AGREEING.get(effect, ())
        return is_mark or drops_definitions(step) or value == lookup(wanted.raw, path)

    old, new = (tool.raw | {"name": "", "annotations": tool.annotations} for tool in (then, now))
    return all(map(is_ours, differences(old, new)))


def bears_out(effect: str, then: Sequence[ToolReading], now: Sequence[ToolReading], said: Edits = ()) -> bool:
    """Whether each variant of a tool has gained only marks that agree with an effect, our draft, and what was said."""
    return bool(now) and all(any(_is_only_fixed(effect, old, new, said) for old in then) for new in now)


def released_edit(before: Texts, after: Texts, tool: ToolReading | None) -> Patch:
    """The edit of a rewrite by release 0.1 or 0.2, which stored all of a tool's texts."""
    pointers = {parameter.name: parameter.pointer for parameter in tool.parameters} if tool else {}
    words = [("", before.description, after.description)] + [
        (pointers.get(name, child("/inputSchema/properties", name)), before.parameters.get(name), text)
        for name, text in after.parameters.items()
    ]
    patch = after.patch + [set_at(f"{at}/description", new, old) for at, old, new in words if new != old]
    return patch + without_dead_definitions(tool) if tool and after.drop_unused else patch
