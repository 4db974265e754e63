"""The parts that rules build their edits from. What only the owner knows is a question, and never an edit."""

from auditkit.analysis.additions import extended
from auditkit.model.data import Object, as_list, child, lookup
from auditkit.model.edit import remove_at, set_at
from auditkit.model.finding import Correction
from auditkit.reading.tool import ParameterReading, ToolReading


def edit(*patch: Object, safe: bool = False, breaking: bool = False) -> Correction:
    return Correction(patch=list(patch), safe=safe, breaking=breaking)


def add_sentence(parameter: ParameterReading, sentence: str, safe: bool = True) -> Correction | None:
    if not sentence or not isinstance(lookup(parameter.tool.raw, parameter.pointer), dict):
        return None
    return edit(set_at(f"{parameter.pointer}/description", extended(parameter.description, sentence)), safe=safe)


def require(parameter: ParameterReading) -> Correction | None:
    place, holder = parameter.tool.arguments
    if parameter.pointer != child(f"{place}/properties", parameter.name):
        return None
    patch = [set_at(f"{place}/required", [*as_list(holder.get("required")), parameter.name])]
    if "default" in parameter.raw:
        patch.append(remove_at(f"{parameter.pointer}/default"))
    return edit(*patch, breaking=True)


def set_hints(tool: ToolReading, safe: bool, **hints: bool) -> Correction:
    if not isinstance(tool.raw.get("annotations"), dict):
        return edit(set_at("/annotations", hints), safe=safe)
    return edit(*(set_at(f"/annotations/{name}", value) for name, value in hints.items()), safe=safe)
