"""From a tool's declaration, the code that gives each part of its definition."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeVar

from auditkit.code.project import Project
from auditkit.code.quoting import HOLE, hole_spans
from auditkit.code.reach import Ref, reach
from auditkit.code.syntax import Syntax
from auditkit.code.texts import Text, docstring_of, tags_of, text_at, words
from auditkit.model.data import Json, Object, as_dict, as_text, child
from auditkit.model.schema import DEFINITIONS
from auditkit.reading.text import loosely

_NO_SCHEMAS = ("annotations", "default", "examples", "meta", "outputschema")
_FUNCTIONS = {"items": ("array", "Items"), "anyOf": ("union",)}
_NULL = {"type": "null"}

T = TypeVar("T")


class Found(NamedTuple):
    text: Text
    ref: Ref  # from its site


class Site(NamedTuple):
    """The code that gives one object of a definition."""

    ref: Ref
    kind: str  # "tool", "annotations", "schema", "nullable" for a schema's one real branch, or "part" of some schema
    texts: list[Found]

    @property
    def syntax(self) -> Syntax:
        return self.ref.syntax


def best(ranks: dict[T, tuple[int, ...]]) -> list[T]:
    highest = max(ranks.values(), default=())
    return [option for option, rank in ranks.items() if rank == highest]


def _matching(texts: Iterable[Found], key: str, value: str) -> list[Found]:
    ranks: dict[Found, tuple[int, ...]] = {}
    is_word = re.fullmatch(r"[\w./-]*\w", value, re.A)  # which could be a name, and so counts only under its own key
    for found in texts:
        spelled, roles = found.text.spelled, found.ref.roles
        is_plain = not HOLE.search(spelled)
        fits = words(spelled) == words(value) if is_plain else sum(map(str.isalpha, spelled)) >= 6
        is_own = key in (*roles, found.text.key) or not (is_word or roles & {"title", "default", "name"})
        if fits and is_own and (is_plain or hole_spans(spelled, value)):
            ranks[found] = key in roles, is_plain, -len(found.ref.way), not found.text.part.stop
    return best(ranks)


def settings_of(declaration: Syntax) -> Syntax:
    """What holds a tool's keys: a decorator, the first call of `tool()(function)`, or the object after the name."""
    given, callee = declaration.arguments, declaration.part("callee")
    if declaration.language == "typescript" and len(given) > 1:
        config = (given[1].meaning or given[1]).inner
        has_schema = config.members.keys() & {"inputschema", "parameters", "schema"}
        return config if config.kind == "object" and (has_schema or declaration.name != "tool") else declaration
    for decorator in (one for one in declaration.all("decorator") if "tool" in loosely(one.name)):
        return decorator.arguments[0] if decorator.language == "typescript" and decorator.arguments else decorator
    return callee if callee and callee.kind == "call" else declaration


def holds_hints(argument: Syntax) -> bool:
    return any(key.endswith("hint") for key in (argument.meaning or argument).members)


def looks_like_a_tool(syntax: Syntax) -> bool:
    named = syntax.all("decorator") if syntax.kind in ("function", "class") else [syntax]
    is_named = any(re.search(r"(?<!call)tool$|fromfunction", loosely(one.name)) for one in named)
    return is_named or "inputschema" in syntax.members


def is_python_parameter(syntax: Syntax) -> bool:
    """Of a function, or a field of a model."""
    return "annotation" in syntax.parts or (syntax.parent or syntax).type == "parameters"


def _parameter_names(syntax: Syntax) -> list[str]:
    """The names of the parameter that this code may declare."""
    parent = syntax.parent or syntax
    if syntax.type == "field_declaration":
        return re.findall(r'\bjson:"([^",]+)', syntax.word("tag")) or [syntax.name]
    if is_python_parameter(syntax):
        return [*re.findall(r"""\b(?:validation_)?alias=["'](\w+)""", syntax.text), syntax.name]
    if syntax.kind == "pair" or (syntax.kind == "name" and parent.kind == "object"):
        holder = syntax.around("object", "call") or parent
        is_schema = holder.members.get("type", holder).inner.kind in ("string", "list")
        is_keyword = is_schema or looks_like_a_tool(holder) or (holder.kind == "call" and holder.name != "dict")
        is_flag = syntax.value.kind in ("constant", "function")
        return [] if is_keyword or is_flag else [syntax.name]
    named = syntax.arguments[:1] if syntax.kind == "call" else [syntax.members.get("name")]
    return [one.name for one in named if one and one.kind == "string" and not looks_like_a_tool(syntax)]


def _is_result(ref: Ref) -> bool:
    return "outputschema" in ref.roles


def _texts(start: Syntax, others: set[Syntax]) -> Iterator[Found]:
    """All the texts that this code holds or names, outside the others."""
    for ref in reach([Ref(start)], lambda ref: ref.syntax in others or text_at(ref.syntax) is not None):
        if ref.syntax not in others:
            tags = (text for tag in ref.syntax.all("tag") for text in tags_of(tag))
            summaries = (text for text in docstring_of(ref.syntax) if not text.about)
            yield from (Found(text, ref) for text in (text_at(ref.syntax), *tags, *summaries) if text)
    if function := start.parent and start.parent.stands_as("parameters"):
        yield from (Found(text, Ref(text.syntax)) for text in docstring_of(function) if text.about == start.name)


def _under(starts: list[Ref], key: str) -> list[Ref]:
    """What a schema has under a keyword, or hands to the function that stands for it."""
    for ref in reach(starts, lambda ref: ref.syntax.kind == "pair" and ref not in starts):
        syntax = ref.syntax
        can_hold = syntax.kind == "call" or (syntax.kind == "pair" and ref not in starts)
        if can_hold and syntax.name in (key, *_FUNCTIONS.get(key, ())):
            return [Ref(one, ref.way, frozenset(["properties"])) for one in syntax.all("value") or syntax.arguments[:1]]
    return []


def _choose(refs: list[Ref], name: str, description: str) -> list[Ref]:
    """Among namesakes the one that gives the text, then a schema before a string, then the nearest."""
    ranks: dict[Ref, tuple[int, ...]] = {}
    for ref in refs:
        gives = len(refs) > 1 and _matching(_texts(ref.syntax, set()), "description", description)
        is_string = ref.syntax.value.kind == "string"
        ranks[ref] = bool(gives), not is_string, -len(ref.way), name in _parameter_names(ref.syntax)
    return chosen if len(chosen := best(ranks)) == 1 else []


def _go_handlers(project: Project, declaration: Syntax) -> Iterator[Ref]:
    """In Go's SDK, the handler that a tool is added with names its arguments."""
    variable = declaration.around("declare") if declaration.language == "go" else None
    uses = [use for use in project.uses(variable.name) if use.meaning is declaration] if variable else []
    for call in (use.around("call") for use in (declaration, *uses)):
        if call and call.name == "AddTool":
            yield from (Ref(handler, (handler,)) for handler in call.arguments[2:])


class Sites:
    """The code that gives each object of a definition, supposing that this is its declaration."""

    def __init__(self, project: Project, declaration: Syntax, sent: Object) -> None:
        self.declaration = declaration
        self.at = {"": Site(Ref(declaration), "tool", [])}  # by pointer
        self._parameters: set[Syntax] = set()
        keys = settings_of(declaration).members
        for given in declaration.arguments:
            if given.name == "WithToolAnnotation" or holds_hints(given):
                keys["annotations"] = given
        if "annotations" in keys:
            self.at["/annotations"] = Site(Ref(keys["annotations"]), "annotations", [])
        starts = [Ref(declaration), *_go_handlers(project, declaration)]
        results = [Ref(r.syntax) for r in reach(starts, _is_result) if _is_result(r)] if "outputSchema" in sent else []
        for key, roots in (("inputSchema", starts), ("outputSchema", results)):
            own = [Ref(keys[loosely(key)])] if loosely(key) in keys else []
            if own or roots:
                self._add(f"/{key}", sent.get(key), own or roots, "schema" if own else "part")
                self._add_models(f"/{key}", as_dict(sent.get(key)), own or roots)
        taken = {site.syntax for site in self.at.values()} | self._parameters
        for site in self.at.values():
            site.texts.extend(_texts(site.syntax, taken - {site.syntax}))

    def giving(self, holder: str, key: str, value: str) -> list[Found]:
        """The texts that best give these words here. More than one is a doubt."""
        return _matching(self.at[holder].texts, key, value) if holder in self.at else []

    def _add_models(self, pointer: str, schema: Object, starts: list[Ref]) -> None:
        for key in (key for key in DEFINITIONS if isinstance(schema.get(key), dict)):
            for ref in reach(starts):
                if ref.syntax.kind == "class" and (name := ref.syntax.name) in schema[key]:
                    self._add(child(f"{pointer}/{key}", name), schema[key][name], [ref], "part")

    def _add(self, pointer: str, schema: Json, refs: list[Ref], kind: str) -> None:
        self.at[pointer] = Site(refs[0], kind, [])
        schema, starts = as_dict(schema), [Ref(ref.syntax, ref.way) for ref in refs]
        properties = as_dict(schema.get("properties"))
        found = self._declaring(starts, set(map(loosely, properties)))
        for name, inner in properties.items():
            if chosen := _choose(found.get(loosely(name), []), name, as_text(as_dict(inner).get("description"))):
                self._add(child(f"{pointer}/properties", name), inner, chosen, "schema")
            elif len(properties) == 1 and not found:  # the server may wrap each tool's parameters in one
                self._add(child(f"{pointer}/properties", name), inner, starts, "part")
        if isinstance(schema.get("items"), dict):
            items = _under(starts, "items")
            self._add(f"{pointer}/items", schema["items"], items or starts, "schema" if items else "part")
        for key in (key for key in ("anyOf", "oneOf", "allOf") if isinstance(schema.get(key), list)):
            listed = [ref._replace(syntax=one) for ref in _under(starts, key) for one in ref.syntax.inner.children]
            kind = "nullable" if len(schema[key]) == 2 and _NULL in schema[key] else "part"
            for number, branch in (pair for pair in enumerate(schema[key]) if pair[1] != _NULL):
                own = listed[number : number + 1]
                self._add(f"{pointer}/{key}/{number}", branch, own or starts, "schema" if own else kind)

    def _declaring(self, starts: list[Ref], wanted: set[str]) -> dict[str, list[Ref]]:
        """By loose name, the code that may declare each of these parameters."""
        found, marks = defaultdict(list), self.at.get("/annotations")

        def is_end(ref: Ref) -> bool:
            if ref in starts:
                return False
            for name in wanted.intersection(map(loosely, _parameter_names(ref.syntax))):
                found[name].append(ref)
                self._parameters.add(ref.syntax)
                return True
            is_other = ref.syntax.kind == "pair" and loosely(ref.syntax.name) in _NO_SCHEMAS
            return is_other or _is_result(ref) or (marks is not None and marks.syntax is ref.syntax)

        list(reach(starts if wanted else [], is_end))
        return found
