"""From a tool's declaration, the code that gives each part of its definition."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeVar

from auditkit.code.quoting import HOLE
from auditkit.code.reach import Code, Ref, label, members_of, name_of, words
from auditkit.code.rewrite import hole_spans
from auditkit.code.syntax import Syntax
from auditkit.code.texts import Text, arguments_of, docstring_of, tags_of
from auditkit.model.data import Json, Object, as_dict, as_text, child
from auditkit.model.schema import DEFINITIONS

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


def matching(code: Code, texts: Iterable[Found], key: str, value: str) -> list[Found]:
    """The texts that best give these words. More than one is a doubt."""
    ranks: dict[Found, tuple[int, ...]] = {}
    is_word = re.fullmatch(r"[\w./-]*\w", value, re.A)  # which could be a name, and so counts only under its own key
    for found in texts:
        spelled, roles = code.spelled(found.text), found.ref.roles
        is_plain = not HOLE.search(spelled)
        fits = words(spelled) == words(value) if is_plain else sum(map(str.isalpha, spelled)) >= 6
        is_own = key in (*roles, found.text.key) or not (is_word or roles & {"title", "default", "name"})
        if fits and is_own and (is_plain or hole_spans(spelled, value)):
            ranks[found] = key in roles, is_plain, -len(found.ref.way), not found.text.part.stop
    return best(ranks)


def settings_of(code: Code, declaration: Syntax) -> Syntax:
    """What holds a tool's keys: a decorator, the first call of `tool()(function)`, or the object after the name."""
    given, callee = arguments_of(declaration), declaration.part("callee")
    if declaration.file.language == "typescript" and len(given) > 1:
        config = (code.follow(given[1]) or given[1]).inner
        has_schema = members_of(config).keys() & {"inputschema", "parameters", "schema"}
        return config if config.kind == "object" and (has_schema or name_of(declaration) != "tool") else declaration
    decorators = (one for one in declaration.all("decorator") if "tool" in label(name_of(one)))
    return next(decorators, callee if callee and callee.kind == "call" else declaration)


def looks_like_a_tool(syntax: Syntax) -> bool:
    named = syntax.all("decorator") if syntax.kind in ("function", "class") else [syntax]
    is_named = any(re.search(r"(?<!call)tool$|fromfunction", label(name_of(one))) for one in named)
    return is_named or "inputschema" in members_of(syntax)


def _parameter_names(syntax: Syntax) -> list[str]:
    """The names of the parameter that this code may declare."""
    parent = syntax.parent or syntax
    if syntax.node.type == "field_declaration":
        return re.findall(r'\bjson:"([^",]+)', syntax.word("tag")) or [name_of(syntax)]
    if parent.node.type == "parameters" or (
        syntax.node.type == "assignment" and syntax.node.child_by_field_name("type")
    ):
        return [*re.findall(r"""\b(?:validation_)?alias=["'](\w+)""", syntax.text), name_of(syntax)]
    if syntax.kind == "pair" or (syntax.kind == "name" and parent.kind == "object"):
        holder = next(syntax.outwards("object", "call"), parent)
        is_schema = members_of(holder).get("type", holder).inner.kind in ("string", "list")
        is_keyword = is_schema or looks_like_a_tool(holder) or (holder.kind == "call" and name_of(holder) != "dict")
        is_flag = (syntax.part("value") or syntax).inner.kind in ("constant", "function")
        return [] if is_keyword or is_flag else [name_of(syntax)]
    named = arguments_of(syntax)[:1] if syntax.kind == "call" else [members_of(syntax).get("name")]
    return [name_of(one) for one in named if one and one.kind == "string" and not looks_like_a_tool(syntax)]


class Sites(dict[str, Site]):
    """By pointer, supposing that this code declares this definition."""

    def __init__(self, code: Code, declaration: Syntax, sent: Object) -> None:
        super().__init__({"": Site(Ref(declaration), "tool", [])})
        self._code, self._parameters = code, set[Syntax]()
        keys = members_of(settings_of(code, declaration))
        for given in arguments_of(declaration):
            hints = members_of(code.follow(given) or given)
            if name_of(given) == "WithToolAnnotation" or any(key.endswith("hint") for key in hints):
                keys["annotations"] = given
        if "annotations" in keys:
            self["/annotations"] = Site(Ref(keys["annotations"]), "annotations", [])
        starts = [Ref(declaration)]
        variable = name_of(next(declaration.outwards("declare"), None)) if declaration.file.language == "go" else ""
        for use in (declaration, *(use for use in code.uses(variable) if code.follow(use) is declaration)):
            if (call := next(use.outwards("call"), None)) and name_of(call) == "AddTool":
                starts += [Ref(handler, (handler,)) for handler in arguments_of(call)[2:]]  # which names the arguments
        results = [Ref(r.syntax) for r in code.reach(starts, _is_result) if _is_result(r) and "outputSchema" in sent]
        for key, roots in (("inputSchema", starts), ("outputSchema", results)):
            own = [Ref(keys[label(key)])] if label(key) in keys else []
            if own or roots:
                self._add(f"/{key}", sent.get(key), own or roots, "schema" if own else "part")
                self._add_models(f"/{key}", as_dict(sent.get(key)), own or roots)
        taken = {site.syntax for site in self.values()} | self._parameters
        for site in self.values():
            site.texts.extend(self._texts(site.syntax, taken - {site.syntax}))

    def _add_models(self, pointer: str, schema: Object, starts: list[Ref]) -> None:
        for key in (key for key in DEFINITIONS if isinstance(schema.get(key), dict)):
            for ref in self._code.reach(starts, lambda _: False):
                if ref.syntax.kind == "class" and (name := name_of(ref.syntax)) in schema[key]:
                    self._add(child(f"{pointer}/{key}", name), schema[key][name], [ref], "part")

    def _add(self, pointer: str, schema: Json, refs: list[Ref], kind: str) -> None:
        self[pointer] = Site(refs[0], kind, [])
        schema, starts = as_dict(schema), [Ref(ref.syntax, ref.way) for ref in refs]
        properties = as_dict(schema.get("properties"))
        found = self._declaring(starts, set(map(label, properties)))
        for name, inner in properties.items():
            if chosen := self._choose(found.get(label(name), []), name, as_text(as_dict(inner).get("description"))):
                self._add(child(f"{pointer}/properties", name), inner, chosen, "schema")
            elif len(properties) == 1 and not found:  # the server may wrap each tool's parameters in one
                self._add(child(f"{pointer}/properties", name), inner, starts, "part")
        if isinstance(schema.get("items"), dict):
            items = self._under(starts, "items")
            self._add(f"{pointer}/items", schema["items"], items or starts, "schema" if items else "part")
        for key in (key for key in ("anyOf", "oneOf", "allOf") if isinstance(schema.get(key), list)):
            listed = [ref._replace(syntax=one) for ref in self._under(starts, key) for one in ref.syntax.inner.children]
            kind = "nullable" if len(schema[key]) == 2 and _NULL in schema[key] else "part"
            for number, branch in (pair for pair in enumerate(schema[key]) if pair[1] != _NULL):
                own = listed[number : number + 1]
                self._add(f"{pointer}/{key}/{number}", branch, own or starts, "schema" if own else kind)

    def _under(self, starts: list[Ref], key: str) -> list[Ref]:
        """What a schema has under a keyword, or hands to the function that stands for it."""
        for ref in self._code.reach(starts, lambda ref: ref.syntax.kind == "pair" and ref not in starts):
            syntax, names = ref.syntax, (key, *_FUNCTIONS.get(key, ()))
            if (
                syntax.kind in ("pair", "call")
                and name_of(syntax) in names
                and (ref not in starts or syntax.kind == "call")
            ):
                given = syntax.all("value") or arguments_of(syntax)
                return [Ref(one, ref.way, frozenset(["properties"])) for one in given[:1]]
        return []

    def _declaring(self, starts: list[Ref], wanted: set[str]) -> dict[str, list[Ref]]:
        """By label, the code that may declare each of these parameters."""
        found, marks = defaultdict(list), self.get("/annotations")

        def is_end(ref: Ref) -> bool:
            if ref in starts:
                return False
            for name in wanted.intersection(map(label, _parameter_names(ref.syntax))):
                found[name].append(ref)
                self._parameters.add(ref.syntax)
                return True
            is_other = ref.syntax.kind == "pair" and label(name_of(ref.syntax)) in _NO_SCHEMAS
            return is_other or _is_result(ref) or (marks is not None and marks.syntax is ref.syntax)

        list(self._code.reach(starts if wanted else [], is_end))
        return found

    def _choose(self, refs: list[Ref], name: str, description: str) -> list[Ref]:
        """Among namesakes the one that gives the text, then a schema before a string, then the nearest."""
        ranks: dict[Ref, tuple[int, ...]] = {}
        for ref in refs:
            gives = len(refs) > 1 and matching(self._code, self._texts(ref.syntax, set()), "description", description)
            is_string = (ref.syntax.part("value") or ref.syntax).inner.kind == "string"
            ranks[ref] = bool(gives), not is_string, -len(ref.way), name in _parameter_names(ref.syntax)
        return chosen if len(chosen := best(ranks)) == 1 else []

    def _texts(self, start: Syntax, others: set[Syntax]) -> Iterator[Found]:
        code = self._code
        for ref in code.reach([Ref(start)], lambda ref: ref.syntax in others or code.text(ref.syntax) is not None):
            if ref.syntax not in others:
                tags = (text for tag in ref.syntax.all("tag") for text in tags_of(tag))
                summaries = (text for text in docstring_of(ref.syntax) if not text.about)
                yield from (Found(text, ref) for text in (code.text(ref.syntax), *tags, *summaries) if text)
        if start.parent and start.parent.node.type == "parameters" and (function := start.parent.parent):
            yield from (
                Found(text, Ref(text.syntax)) for text in docstring_of(function) if text.about == name_of(start)
            )


def _is_result(ref: Ref) -> bool:
    return "outputschema" in ref.roles
