"""What has several names on one surface: a parameter, or a tool."""

from collections import Counter, defaultdict
from typing import NamedTuple

from auditkit.model.lazy import remembered
from auditkit.reading.sentences import boundaries
from auditkit.reading.text import loosely, parse
from auditkit.reading.tool import ParameterReading, ToolList
from auditkit.reading.vocabulary import synonyms, words

_CONCEPTS = {loosely(name): group[0] for group in synonyms.parameter for name in group}
_TELLING_WORDS = 5  # a description this long is no label, so two parameters that share it mean one thing


class Concept(NamedTuple):
    basis: str  # "spelling", "description" or "synonym"
    names: dict[str, list[ParameterReading]]  # the most used first

    @property
    def usual(self) -> str:
        return next(iter(self.names))


def _same_thing(names: dict[str, list[ParameterReading]], uses: Counter[str]) -> bool:
    """For names with one description. A name with other uses, or with a qualifier, may only have had it copied."""
    usual, *others = sorted(names, key=lambda name: -len(names[name]))
    apart = (
        uses[name] == len(names[name])
        and not parse(usual).stems < parse(name).stems
        and not parse(name).stems < parse(usual).stems
        for name in others
    )
    return len(names[usual]) > 1 and all(apart)


def find_concepts(surface: ToolList) -> list[Concept]:
    groups: dict[tuple[str, str], dict[str, list[ParameterReading]]] = defaultdict(lambda: defaultdict(list))
    loose = {name: loosely(name) for name in {p.name for tool in surface.tools for p in tool.parameters}}
    for _, tool in sorted(surface.by_name.items()):
        for parameter in tool.parameters:
            name = loose[parameter.name]
            keys = [("spelling", name)]
            if name in _CONCEPTS:
                keys.append(("synonym", _CONCEPTS[name]))
            if parameter.prose.count(" ") + 1 >= _TELLING_WORDS and parameter.telling is parameter.text:
                keys.append(("description", f"{sorted(parameter.types)} {parameter.prose}"))
            for key in keys:
                groups[key][parameter.name].append(parameter)
    uses = Counter(parameter.name for tool in surface.by_name.values() for parameter in tool.parameters)
    found, taken = [], set[str]()
    # The widest group first, so that a name is told once.
    for (basis, _), names in sorted(
        groups.items(), key=lambda group: (-len(group[1]), group[0][0] == "synonym", group[0])
    ):
        tools = [parameter.tool.name for group in names.values() for parameter in group] if len(names) > 1 else []
        # Two names that one tool takes side by side are two things.
        if not tools or len(set(tools)) < len(tools) or not taken.isdisjoint(names):
            continue
        if basis != "description" or _same_thing(names, uses):
            taken.update(names)
            found.append(Concept(basis, dict(sorted(names.items(), key=lambda name: (-len(name[1]), name[0])))))
    return found


@remembered
def find_variants(surface: ToolList) -> dict[str, list[str]]:
    """By tool, the others whose names differ from its own only by a word such as "enhanced"."""
    groups = defaultdict(list)
    for _, tool in sorted(surface.by_name.items()):
        base = tuple(
            word for word in tool.subject if word not in words.variant and not (word.isdigit() and "v" in tool.words)
        )
        groups[base].append(tool)
    return {
        tool.name: [other.name for other in tools[:6] if other is not tool]
        for base, tools in groups.items()
        for tool in tools
        if len(tools) > 1
        and len(base) > 1
        and base != tool.subject
        and tool.subject[-1] not in base
        and not boundaries(tool)
    }
