"""Where each tool is declared, and which string gives each of its texts."""

from collections.abc import Collection, Iterator, Sequence

from auditkit.code.project import Project
from auditkit.code.reach import Ref
from auditkit.code.sites import Found, Site, Sites, best, looks_like_a_tool
from auditkit.code.syntax import Syntax
from auditkit.code.texts import text_at
from auditkit.model.data import Json, Object, as_dict, as_text, child
from auditkit.model.places import Place
from auditkit.model.schema import DEFINITIONS
from auditkit.reading.text import loosely

TEXT_KEYS = ("description", "title")
_NAME_KEYS = ("name", "toolname", "id")
_MOST_CANDIDATES = 200


def place_of(declaration: Syntax) -> Place:
    return min(one.place for one in (declaration, *declaration.all("decorator")))


def holders(value: Json, pointer: str = "", named: bool = False) -> Iterator[tuple[str, Object]]:
    """Each object of a definition that can have a description or a title."""
    if isinstance(value, dict) and not named:
        yield pointer, value
    for key, member in enumerate(value) if isinstance(value, list) else as_dict(value).items():
        if named or key not in ("default", "const", "enum", "examples", "_meta"):
            yield from holders(member, child(pointer, key), not named and key in ("properties", *DEFINITIONS))


def _texts(tool: Json, *keys: str) -> Iterator[tuple[str, str, str]]:
    """Each text of a definition, after the pointer of its holder and its key."""
    return ((at, key, as_text(holder.get(key))) for at, holder in holders(tool) for key in keys)


def _decorated(syntax: Syntax) -> Syntax | None:
    """What a decorator stands before, if this is the decorator or the object that it is given."""
    call = syntax.around("call") if syntax.kind == "object" and syntax.language == "typescript" else syntax
    siblings = call.parent.parent.children if call and call.parent and call.parent.parent else []
    return next((one for one in siblings if call in one.all("decorator")), None)


def _bearer(value: Syntax, keys: Collection[str]) -> Syntax | None:
    """The call, object, class or function that a value belongs to, by its position or under one of these keys."""
    for up in value.outwards("pair", "declare", "call", "object", "class", "function", "list", "binary", "return"):
        if up.kind in ("call", "object", "class") or up.part("docstring") is value:
            return _decorated(up) or up.stands_as("callee") or up  # the last call of `tool(name=…)(function)`
        if up.kind not in ("pair", "declare") or loosely(up.name) not in keys:
            break
    return None


def _named(project: Project, name: str) -> Iterator[tuple[Syntax, bool]]:
    """The code that bears a tool's name, and whether it is given the name, or a function of that name."""
    yield from ((one.value, False) for one in project.defined(name) if loosely(name))
    for use in project.uses(name):
        if (call := use.around("call")) and call.arguments[:1] == [use] and looks_like_a_tool(call):
            yield call, True
    for string in project.strings(name) if name else []:
        constant = (string.around("declare", "assign", "pair") or string).name
        namesakes = [] if loosely(constant) in _NAME_KEYS else project.uses(constant)
        uses = (use for use in namesakes if use.meaning is string)
        yield from ((found, True) for value in (string, *uses) if (found := _bearer(value, _NAME_KEYS)))


def _described(project: Project, tool: Object, taken: Collection[Syntax]) -> Iterator[tuple[Syntax, bool]]:
    """A server may build its tools' names, so look for the description too."""
    for string in project.strings(description) if (description := as_text(tool.get("description")).strip()) else ():
        found = _bearer(string, ["description"])
        if found and found not in taken and (found.kind != "call" or looks_like_a_tool(found)):
            yield found, False


def _declared(project: Project, tool: Object, options: dict[Syntax, bool]) -> Sites | None:
    """Of the code that may declare a tool, that which holds most of its texts."""
    ranks: dict[Sites, tuple[int, ...]] = {}
    for declaration, is_given in options.items() if len(options) <= _MOST_CANDIDATES else ():
        sites = Sites(project, declaration, tool)
        held = sum(bool(sites.giving(*text)) for text in _texts(tool, "description"))
        if held or looks_like_a_tool(declaration):
            ranks[sites] = held, looks_like_a_tool(declaration), is_given, len(sites.at)
    return chosen[0] if len(chosen := best(ranks)) == 1 else None


def _add_loose_texts(project: Project, tool: Object, sites: Sites, taken: Collection[Syntax]) -> None:
    """The descriptions that no name leads to, if the folder has them once, in a constant or a table."""
    for at, key, value in _texts(tool, "description"):
        strings = project.strings(value) if len(value) > 20 and not sites.giving(at, key, value) else []
        if len(strings) == 1 and (text := text_at(strings[0])) and text.syntax.around("declare", "pair"):
            around = text.syntax.outwards("call", "object", "function", "binary")
            if not any(up in taken or looks_like_a_tool(up) or up.kind == "binary" for up in around):
                sites.at.setdefault(at, Site(Ref(text.syntax), "part", [])).texts.append(Found(text, Ref(text.syntax)))


def search(project: Project, tools: Sequence[Json]) -> dict[int, Sites]:
    """By each tool's position. One that is not found, or is in doubt, is left out."""
    sent, found = list(map(as_dict, tools)), {}
    named = [_declared(project, tool, dict(_named(project, as_text(tool.get("name"))))) for tool in sent]
    taken = {sites.declaration for sites in named if sites}
    for number, tool in enumerate(sent):
        if sites := named[number] or _declared(project, tool, dict(_described(project, tool, taken))):
            _add_loose_texts(project, tool, sites, taken)
            found[number] = sites
    return found


def find_places(project: Project, tools: Sequence[Json]) -> dict[str, dict[str, Place]]:
    """Tool name -> pointer -> place. The pointer "" is the declaration. What is in doubt is left out."""
    places: dict[str, dict[str, Place]] = {}
    for number, sites in search(project, tools).items():
        if (name := as_text(tools[number].get("name"))) and name not in places:
            places[name] = {"": place_of(sites.declaration)}
            for at, key, value in _texts(tools[number], *TEXT_KEYS):
                if value.strip() and len(found := sites.giving(at, key, value)) == 1:
                    text = found[0].text
                    places[name][f"{at}/{key}"] = (text.constant(text.value) or text).place
    return places
