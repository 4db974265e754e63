"""An edit to a definition, whoever makes it: a JSON Patch (RFC 6902) on the tool as it was sent."""

import copy

import jsonpatch

from auditkit.model.data import AuditError, Json, Object, child, sorted_json

Patch = list[Object]


def set_at(pointer: str, value: Json, was: Json = None) -> Object:
    """A text keeps the one that it replaces under `was`, a member that other readers of a patch ignore."""
    step = {"op": "add", "path": pointer, "value": value}
    return step | {"was": was} if isinstance(was, str) else step


def remove_at(pointer: str) -> Object:
    return {"op": "remove", "path": pointer}


def patched(raw: Object, patch: Patch) -> Object:
    try:
        return dict(jsonpatch.apply_patch(raw, copy.deepcopy(patch)))
    except (jsonpatch.JsonPatchException, jsonpatch.JsonPointerException, TypeError):
        raise AuditError("The edit no longer fits the definition. Make it again in “Try a fix”.") from None


def differences(old: Json, new: Json, pointer: str = "") -> Patch:
    """Key by key, and lists of plain values whole, so that each step still fits when another part has changed."""
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new) and {*map(type, old + new)} == {dict}:
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return [] if sorted_json(old) == sorted_json(new) else [set_at(pointer, new, old)]
    patch = []
    for key in old | new:
        if key not in new:
            patch.append(remove_at(child(pointer, key)))
        elif key not in old:
            patch.append(set_at(child(pointer, key), new[key]))
        else:
            patch += differences(old[key], new[key], child(pointer, key))
    return patch
