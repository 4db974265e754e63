"""The ways in which SDKs take a definition's values: how each is read, and how it gets a new one.

A site can have several forms, from the place of use inwards, as when a parameter names a shared schema.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from pydantic.alias_generators import to_snake

from auditkit.code.patch.rewrite import NOT_PLAIN
from auditkit.code.patch.spelling import (
    NO_FORM,
    CannotWrite,
    Splice,
    add_member,
    after,
    before,
    import_into,
    insert,
    key_in,
    replace,
    written,
)
from auditkit.code.project import Project
from auditkit.code.sites import holds_hints, looks_like_a_tool, settings_of
from auditkit.code.syntax import Syntax
from auditkit.code.texts import NOT_A_TAG_TEXT, TAG_TEXT, text_at
from auditkit.model.data import Json, packaged_table
from auditkit.reading.text import loosely

SDKS = packaged_table("code/patch/forms.toml")
_TOOL_KEYS = {key: key for key in ("description", "title", "annotations")}
_ZOD = re.compile(r"(\w+\.)?z(od)?\d?(\.coerce)?")


@dataclass
class Form:
    syntax: Syntax
    way: tuple[Syntax, ...] = ()  # the names that lead here from the site

    def values(self, key: str) -> list[Syntax]:
        """The code that gives this key its value. An enum's values may stand as several arguments."""
        return []

    def add(self, key: str, value: Json) -> list[Splice]:
        raise CannotWrite(NO_FORM)

    def spell(self, key: str, value: Json) -> str:
        return written(self.syntax.file, value)

    def put(self, key: str, value: Json) -> list[Splice]:
        if not (old := self.values(key)):
            return self.add(key, value)
        return [replace(old[0], self.spell(key, value), old[-1])]


@dataclass
class Members(Form):
    """The keys of an object."""

    names: Mapping[str, str] | None = None  # the keys that it takes, and what it calls each; else all, as they are
    refusals: Mapping[str, str] = field(default_factory=dict)  # keys that it cannot be given, and why

    def _name(self, key: str) -> str:
        return key if self.names is None else self.names.get(key, "")

    def _before_value(self, name: str) -> str:
        is_quoted = any(first.text[0] in "'\"" for first in self.syntax.children[:1])
        return f"{key_in(self.syntax.file, name, is_quoted)}: "

    def values(self, key: str) -> list[Syntax]:
        found = self.syntax.members.get(loosely(self._name(key)))
        return [found] if found and self._name(key) else []

    def add(self, key: str, value: Json) -> list[Splice]:
        if not (name := self._name(key)) or key in self.refusals:
            raise CannotWrite(self.refusals.get(key, NO_FORM))
        member = self._before_value(name) + self.spell(key, value)
        if self.syntax.kind not in ("object", "call"):  # a decorator without brackets
            return [after(self.syntax, f"({member})")]
        brackets = self.syntax.part("arguments") or self.syntax
        # Before a handler, but after whatever is copied in.
        plain = [one for one in brackets.children if one.value.kind != "function"]
        return add_member(brackets, member, plain[-1] if plain else None)


class Keywords(Members):
    """The keywords of a call in Python."""

    def _before_value(self, name: str) -> str:
        is_snake = any(one.name.endswith("_hint") for one in self.syntax.arguments)
        return f"{to_snake(name) if is_snake else name}="

    def spell(self, key: str, value: Json) -> str:
        file = self.syntax.file
        if key != "annotations" or b"annotations={" in file.data:
            return written(file, value)
        module = re.match(r"(?:\w+\.)*types\.", self.syntax.text)
        keywords = ", ".join(f"{name}={written(file, hint)}" for name, hint in value.items())
        return f"{module[0] if module else ''}ToolAnnotations({keywords})"

    def put(self, key: str, value: Json) -> list[Splice]:
        made = super().put(key, value)
        if self.spell(key, value).startswith("ToolAnnotations"):
            made += import_into(self.syntax.file, "mcp.types", "ToolAnnotations")
        return made


class Struct(Members):
    """The fields of a Go struct: a tool, its annotations or a schema."""

    def _before_value(self, name: str) -> str:
        return f"{_capital(name)}: "

    def spell(self, key: str, value: Json) -> str:
        file, struct = self.syntax.file, _struct_of(self.syntax)
        package = struct.removesuffix(struct.rpartition(".")[2])
        if key == "annotations":
            struct = f"{package}ToolAnnotation" if b"mark3labs/mcp-go" in file.data else f"&{package}ToolAnnotations"
            members = (f"{_capital(name)}: {self._hint(struct, name, hint)}" for name, hint in value.items())
            return f"{struct}{{{', '.join(members)}}}"
        if not struct.endswith("Schema") or key == "required" or (isinstance(value, str) and key != "default"):
            return self._hint(struct, key, value)
        if b"google/jsonschema-go" not in file.data or not re.match("enum|min|max|exclusive", key):
            raise CannotWrite(NO_FORM)
        if key == "enum":
            return written(file, value).replace("[]string", "[]any", 1)
        return f"{package}Ptr({float(value) if key.endswith('imum') else value})"

    def _hint(self, struct: str, key: str, value: Json) -> str:
        """mcp-go takes each hint by pointer, and the official SDK two of them."""
        plain = written(self.syntax.file, value)
        if struct.endswith("ToolAnnotation") and isinstance(value, bool):
            return f"{struct.removesuffix('ToolAnnotation')}ToBoolPtr({plain})"
        if key not in ("destructiveHint", "openWorldHint"):
            return plain
        helper = re.search(rb"(?:Destructive|OpenWorld)Hint:\s*([\w.]+)\((?:true|false)\)", self.syntax.file.data)
        return f"{helper[1].decode()}({plain})" if helper else f"&[]bool{{{plain}}}[0]"


def _capital(name: str) -> str:
    return name[0].upper() + name[1:]


def _struct_of(syntax: Syntax) -> str:
    """The type of a Go struct. As a map's value it need not be named again."""
    if syntax.language != "go" or any("key" not in pair.parts for pair in syntax.children):
        return ""
    return re.split(r"[]*]", (syntax.around("same") or syntax).text.partition("{")[0])[-1].replace("any", "")


def members_form(syntax: Syntax, way: tuple[Syntax, ...] = ()) -> Members:
    return (Keywords if syntax.kind != "object" else Struct if _struct_of(syntax) else Members)(syntax, way)


class Spread(Form):
    """The name of an object, which is given other values by copying it."""

    def add(self, key: str, value: Json) -> list[Splice]:
        file, name = self.syntax.file, self.syntax.text
        member = f"{key_in(file, key)}: {written(file, value)}"
        copy = f"{{**{name}, {member}}}" if file.language == "python" else f"{{ ...{name}, {member} }}"
        return [replace(self.syntax, copy)]


def object_forms(syntax: Syntax, way: tuple[Syntax, ...] = ()) -> Iterator[Form]:
    """Of an object, of the name of one, and of those that it is copied from."""
    syntax = syntax.inner
    if (target := syntax.meaning) and syntax not in way:
        is_copied = syntax.parent is not None and syntax.parent.kind in ("spread", "keywords")
        if target.kind == "object" and syntax.language != "go" and not is_copied:
            yield Spread(syntax, way)
        yield from object_forms(target, (*way, syntax))
    elif syntax.kind == "object" or syntax.name in ("dict", "ToolAnnotations", "ToolAnnotation"):
        yield members_form(syntax, way)
        for copied in reversed([one for one in syntax.children if one.kind in ("spread", "keywords")]):
            yield from object_forms(copied.children[0], way)


@dataclass
class Zod(Form):
    """A chain of zod's methods, which starts at `z` or at the name of another chain."""

    calls: list[Syntax] = field(default_factory=list)  # its own, the first first
    inherited: list[Syntax] = field(default_factory=list)  # those of the chain that it starts from

    def _methods(self, key: str) -> list[str]:
        first, *rest = (call.name for call in self.inherited + self.calls)
        methods = SDKS["zod"]["methods"]
        return list(methods.get(key) or methods.get(f"{'array' if 'array' in rest else first} {key}", []))

    def values(self, key: str) -> list[Syntax]:
        calls = [call for call in self.calls if call.name in self._methods(key)]
        return calls[-1].arguments[:1] if calls else []

    def add(self, key: str, value: Json) -> list[Splice]:
        methods, chain, kinds = self._methods(key), self.inherited + self.calls, SDKS["zod"]["kinds"]
        names, given = [call.name for call in chain], self.spell(key, value)
        end = len(chain)
        if key == "enum":
            fits = names[0] == "string" and not self.inherited and set(names[1:]) <= set(kinds["wrappers"])
        elif key in ("description", "default"):
            fits = key == "description" or bool({"optional", "nullish", "default"} & set(names))
        else:  # a bound cannot follow `.optional()`
            end = next((n for n, name in enumerate(names) if n and name not in kinds["checks"]), end)
            fits = end >= len(self.inherited) and "array" not in names[1:] and not set(methods) & set(names)
        if not fits or not methods:
            raise CannotWrite(NO_FORM)
        if key == "enum":
            return [replace(chain[0], f"{chain[0]['callee'].word('object')}.enum({given})")]
        return [self._link(end - 1 if names[end - 1] == "describe" != methods[0] else end, methods[0], given)]

    def _link(self, position: int, method: str, given: str) -> Splice:
        """Put a call behind the first so many of the whole chain, on a line of its own if the others have one."""
        start = self.calls[0]["callee"]["object"] if self.calls else self.syntax
        behind = [start, *self.calls][max(position - len(self.inherited), 0)]
        last = self.calls[-1]["callee"]["key"] if self.calls else start
        is_broken = last.file.lines[last.line - 1].startswith(f"{last.indent}.{last.text}")
        gap = f"\n{last.indent}" if is_broken else ""
        return after(behind, f"{gap}.{method}({given})")


def zod_forms(syntax: Syntax, way: tuple[Syntax, ...] = ()) -> list[Zod]:
    start, calls = syntax, list[Syntax]()
    while (callee := start.part("callee")) and callee.kind == "member":
        start, calls = callee["object"], [start, *calls]
    if calls and _ZOD.fullmatch(start.text):
        return [] if re.search(rb"zod/(v4[-/])?mini", syntax.file.data) else [Zod(syntax, way, calls)]
    target = start.meaning if start not in way else None
    inner = zod_forms(target, (*way, start)) if target else []
    return inner and [Zod(syntax, way, calls, inner[0].inherited + inner[0].calls), *inner]


class Positions(Form):
    """`server.tool(name, description, shape, annotations, handler)`, where the middle three may be missing."""

    def values(self, key: str) -> list[Syntax]:
        given = self.syntax.arguments[1:-1]
        if key == "description":
            return [one for one in given[:1] if text_at(one)]
        return [one for one in given if key == "annotations" and holds_hints(one)]

    def add(self, key: str, value: Json) -> list[Splice]:
        given = self.syntax.arguments
        is_plain = len(given) in (2, 3, 4) and given[-1].kind not in ("object", "spread")
        if key not in ("description", "annotations") or not is_plain:
            raise CannotWrite("`server.tool` takes no title" if key == "title" else NO_FORM)
        return [before(given[1 if key == "description" else -1], self.spell(key, value))]


class Listing(Form):
    """A form that takes an enum's values one by one, as in `Enum("a", "b")`."""

    def spell(self, key: str, value: Json) -> str:
        return ", ".join(written(self.syntax.file, one) for one in (value if key == "enum" else [value]))


class Options(Listing):
    """The options of mcp-go, on a tool or on a parameter."""

    def _name(self, key: str) -> str:
        options = SDKS["mcp-go"]["options"]
        return str(options.get(f"{self.syntax.name} {key}") or options.get(key, ""))

    def values(self, key: str) -> list[Syntax]:
        calls = [one for one in self.syntax.arguments[1:] if one.kind == "call" and one.name == self._name(key)]
        return calls[-1].arguments if calls else []

    def add(self, key: str, value: Json) -> list[Splice]:
        given = self.syntax.arguments
        if not (name := self._name(key)) or given[-1].kind == "spread":
            raise CannotWrite(NO_FORM)
        option = f"{self.syntax.word('callee').rpartition('.')[0]}.{name}({self.spell(key, value)})"
        own = [one for one in given if one.name.endswith(("WithDescription", "Annotation"))]  # not a parameter's
        return add_member(self.syntax["arguments"], option, own[-1] if own else None)


class HintOptions(Options):
    def _name(self, key: str) -> str:
        return f"With{_capital(key)}Annotation" if key == "title" or key.endswith("Hint") else ""


class Tag(Form):
    """A field of a Go struct. Two libraries read its tag, in different ways."""

    def add(self, key: str, value: Json) -> list[Splice]:
        tag, data = self.syntax.part("tag"), self.syntax.file.data
        if key != "description" or not tag or tag.text[0] != "`":
            raise CannotWrite("a struct's tag can hold only a description")
        if re.search(rb'jsonschema_description:"|jsonschema:"[^"]*description=', data):
            name = "jsonschema_description"
        elif any(b"modelcontextprotocol/go-sdk" in file.data for file in tag.file.project.files.values()):
            name = "jsonschema"
        else:
            raise CannotWrite("the code does not show which tag its library reads")
        if f'{name}:"' in tag.text or (name == "jsonschema" and re.search(NOT_A_TAG_TEXT, value)):
            raise CannotWrite(NOT_PLAIN)
        return [insert(tag.file, tag.end - 1, f' {name}:"{TAG_TEXT.write(value)}"')]


def _passes_on(project: Project, holder: Syntax, call: Syntax, key: str) -> bool:
    """Whether a key that is added to a declaration reaches the SDK, which the project's own code may stand before."""
    own = [one for one in project.defined(call.name) if one.kind in ("function", "class") and one.name == call.name]
    if holder.language == "go":
        return holder.name == "Tool" and "." in holder.word("type")
    if holder.kind != "object" and call.name != "dict":
        return any(re.search(rf"\b{key}\b|\*\*\w", one.text) for one in own) if own else looks_like_a_tool(holder)
    if call.name in ("registerTool", "addTool") and not own:
        return True
    is_taken_apart = project.picks("description") and project.picks("inputSchema")
    return project.picks(key) or ("inputschema" in holder.members and not is_taken_apart)


def tool_forms(project: Project, declaration: Syntax) -> list[Form]:
    holder = settings_of(declaration)
    if holder.kind == "call" and holder.language != "python":
        is_own = any(one.kind == "function" and one.name == holder.name for one in project.defined(holder.name))
        of_sdk = {"NewTool": Options, "tool": Positions}.get(holder.name)
        return [of_sdk(holder)] if of_sdk and not is_own else []
    if holder.kind not in ("object", "call") and (holder.language != "python" or holder is declaration):
        return []
    given_to = (up for up in declaration.outwards("call") if declaration in up.arguments)
    call = holder if holder.kind != "object" else declaration if declaration.kind == "call" else next(given_to, holder)
    unread = "the code that registers the tool is not seen to pass on `{}`"
    form = members_form(holder)
    form.names = _TOOL_KEYS
    form.refusals = {key: unread.format(key) for key in _TOOL_KEYS if not _passes_on(project, holder, call, key)}
    return [form]
