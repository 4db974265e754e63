"""Where each tool is declared, and which string gives each of its texts."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from auditkit.code.project import Project
from auditkit.code.reach import Code, Ref, label, name_of
from auditkit.code.sites import Found, Site, Sites, best, looks_like_a_tool, matching
from auditkit.code.syntax import Syntax
from auditkit.code.texts import arguments_of
from auditkit.model.data import Json, Object, as_dict, as_text, child
from auditkit.model.schema import DEFINITIONS

TEXT_KEYS = ("description", "title")
_NAME_KEYS = ("name", "toolname", "id")
_MOST_CANDIDATES = 200


class Place(NamedTuple):
    file: str  # with forward slashes, from the folder of the code
    line: int


def place_of(syntax: Syntax) -> Place:
    return Place(syntax.file.name, min(one.line for one in (syntax, *syntax.all("decorator"))))


def holders(value: Json, pointer: str = "", named: bool = False) -> Iterator[tuple[str, Object]]:
    """Each object of a definition that can have a description or a title."""
    if isinstance(value, dict) and not named:
        yield pointer, value
    for key, member in enumerate(value) if isinstance(value, list) else as_dict(value).items():
        if named or key not in ("default", "const", "enum", "examples", "_meta"):
            yield from holders(member, child(pointer, key), not named and key in ("properties", *DEFINITIONS))


def _around(value: Syntax, keys: Iterable[str]) -> Syntax | None:
    """The call, object, class or function that a value belongs to, by its position or under one of these keys."""
    for up in value.outwards("pair", "declare", "call", "object", "class", "function", "list", "binary", "return"):
        if up.parent and up.parent.node.type == "decorator":
            return up.parent.parent and up.parent.parent.children[-1]
        if up.kind not in ("pair", "declare") or label(name_of(up)) not in keys:
            is_docstring = up.kind == "function" and value.parent is not None and value.parent.inner is value
            if up.parent and up.parent.part("callee") is up:  # as in `tool(name=…)(function)`
                return up.parent
            return up if is_docstring or up.kind in ("call", "object", "class") else None
    return None


class Search:
    """For each tool, its sites by pointer. A tool that is not found, or is in doubt, has none."""

    def __init__(self, code: Code, tools: Sequence[Json]) -> None:
        self.code, sent = code, list(map(as_dict, tools))
        named = [self._declared(dict(self._named(as_text(tool.get("name")))), tool) for tool in sent]
        self._declarations = {sites[""].syntax for sites in named if sites}
        self.sites = [sites or self._described(tool) for sites, tool in zip(named, sent, strict=True)]
        for sites, tool in zip(self.sites, sent, strict=True):
            self._complete(sites, tool)

    def texts(self, number: int, pointer: str, value: str) -> list[Found]:
        holder, _, key = pointer.rpartition("/")
        site = self.sites[number].get(holder)
        return matching(self.code, site.texts, key, value) if site else []

    def _named(self, name: str) -> Iterator[tuple[Syntax, bool]]:
        """The code that bears a tool's name, and whether it is given the name, or a function of that name."""
        code = self.code
        yield from (((one.part("value") or one).inner, False) for one in code.defined(name) if label(name))
        for use in code.uses(name):
            call = next(use.outwards("call"), use)
            if arguments_of(call)[:1] == [use] and looks_like_a_tool(call):
                yield call, True
        for string in code.strings(name) if name else []:
            constant = name_of(next(string.outwards("declare", "assign", "pair"), None))
            uses = [] if label(constant) in _NAME_KEYS else [u for u in code.uses(constant) if code.follow(u) is string]
            yield from ((found, True) for value in (string, *uses) if (found := _around(value, _NAME_KEYS)))

    def _declared(self, options: dict[Syntax, bool], sent: Object) -> dict[str, Site]:
        """Of the code that may declare a tool, that which holds most of its texts."""
        ranks: dict[Syntax, tuple[int, ...]] = {}
        texts = {at: text for at, one in holders(sent) if isinstance(text := one.get("description"), str)}
        tried = {one: Sites(self.code, one, sent) for one in options if len(options) <= _MOST_CANDIDATES}
        for one, sites in tried.items():
            held = sum(
                bool(matching(self.code, sites[at].texts, "description", texts[at])) for at in texts.keys() & sites
            )
            if held or looks_like_a_tool(one):
                ranks[one] = held, looks_like_a_tool(one), options[one], len(sites)
        return tried[chosen[0]] if len(chosen := best(ranks)) == 1 else {}

    def _described(self, sent: Object) -> dict[str, Site]:
        """A server may build its tools' names, so look for the description too."""
        description = as_text(sent.get("description")).strip()
        around = {_around(string, ["description"]) for string in self.code.strings(description) if description}
        free = (one for one in around - self._declarations if one and (one.kind != "call" or looks_like_a_tool(one)))
        return self._declared(dict.fromkeys(free, False), sent)

    def _complete(self, sites: dict[str, Site], sent: Object) -> None:
        """Add the descriptions that no name leads to, if the folder has them once, in a constant or a table."""
        for pointer, holder in holders(sent) if sites else ():
            value = as_text(holder.get("description"))
            if len(value) <= 20 or (
                pointer in sites and matching(self.code, sites[pointer].texts, "description", value)
            ):
                continue
            if len(strings := self.code.strings(value)) == 1 and (text := self.code.text(string := strings[0])):
                around = list(string.outwards("call", "object", "function", "binary", "declare", "pair"))
                is_taken = any(
                    up in self._declarations or looks_like_a_tool(up) or up.kind == "binary" for up in around
                )
                if not is_taken and any(up.kind in ("declare", "pair") for up in around):
                    sites.setdefault(pointer, Site(Ref(string), "part", [])).texts.append(Found(text, Ref(string)))


def find_places(folder: Path, tools: Sequence[Json]) -> dict[str, dict[str, Place]]:
    return places_in(Project(folder), tools)


def places_in(project: Project, tools: Sequence[Json]) -> dict[str, dict[str, Place]]:
    """Tool name -> pointer -> place. The pointer "" is the declaration. What is in doubt is left out."""
    search, places = Search(Code(project), tools), dict[str, dict[str, Place]]()
    for number, (tool, sites) in enumerate(zip(tools, search.sites, strict=True)):
        if sites and (name := as_text(tool.get("name"))) and name not in places:
            places[name] = {"": place_of(sites[""].syntax)}
            texts = {f"{at}/{key}": as_text(one.get(key)) for at, one in holders(tool) for key in TEXT_KEYS}
            for pointer, value in texts.items():
                if value.strip() and len(found := search.texts(number, pointer, value)) == 1:
                    _, text = search.code.constant(found[0].text.syntax) or (None, found[0].text)
                    places[name][pointer] = Place(text.syntax.file.name, text.line)
    return places
