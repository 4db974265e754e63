"""The ways in which SDKs take a definition's values: how each is read, and how it gets a new one.

A site can have several forms, from the place of use inwards, as when a parameter names a shared schema.
"""

import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pydantic.alias_generators import to_snake

from auditkit.code.reach import Code, label, members_of, name_of
from auditkit.code.spelling import (
    CannotWrite,
    Splice,
    add_member,
    after,
    before,
    import_into,
    indent_of,
    key_in,
    replace,
    splice,
    written,
)
from auditkit.code.syntax import File, Syntax
from auditkit.code.texts import NOT_A_TAG_TEXT, TAG_TEXT, arguments_of
from auditkit.model.data import Json

SDKS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
NO_FORM = "we know no way to write this in the form that the code has here"
_ZOD = re.compile(r"(\w+\.)?z(od)?\d?(\.coerce)?")


@dataclass
class Form:
    code: Code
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
        if len(old) == 1:
            return [replace(old[0], self.spell(key, value))]
        return [splice(self.syntax.file, old[0].node.start_byte, old[-1].node.end_byte, self.spell(key, value))]


@dataclass
class Members(Form):
    """The keys of an object or of a struct, or the keywords of a call."""

    names: Mapping[str, str] | None = None  # the keys that it takes, and what it calls each; else all, as they are
    refusals: Mapping[str, str] = field(default_factory=dict)  # keys that it cannot be given, and why

    def _name(self, key: str) -> str:
        return key if self.names is None else self.names.get(key, "")

    @property
    def _struct(self) -> str:
        """The type of a Go struct. As a map's value it need not be named again."""
        if self.syntax.file.language != "go" or any("key" not in pair.parts for pair in self.syntax.children):
            return ""
        literal = next(self.syntax.outwards("same"), self.syntax)
        return re.split(r"[]*]", literal.text.partition("{")[0])[-1].replace("any", "")

    def values(self, key: str) -> list[Syntax]:
        found = members_of(self.syntax).get(label(self._name(key)))
        return [found] if found and self._name(key) else []

    def add(self, key: str, value: Json) -> list[Splice]:
        if not (name := self._name(key)) or key in self.refusals:
            raise CannotWrite(self.refusals.get(key, NO_FORM))
        if self.syntax.kind not in ("object", "call"):  # a decorator without brackets
            return [after(self.syntax, f"({name}={self.spell(key, value)})")]
        brackets = self.syntax.part("arguments") or self.syntax
        members = brackets.children
        if self.syntax.kind == "call":
            is_snake = any(name_of(member).endswith("_hint") for member in members)
            start = f"{to_snake(name) if is_snake else name}="
        else:
            is_quoted = bool(members) and members[0].text[0] in "'\""
            start = f"{_capital(name) if self._struct else key_in(self.syntax.file, name, is_quoted)}: "
        # Before a handler, but after whatever is copied in.
        plain = [one for one in members if (one.part("value") or one).kind != "function"]
        return add_member(brackets, start + self.spell(key, value), plain[-1] if plain else None)

    def spell(self, key: str, value: Json) -> str:
        file, struct = self.syntax.file, self._struct
        package = struct.removesuffix(struct.rpartition(".")[2])
        if key == "annotations" and file.language == "go":
            struct = f"{package}ToolAnnotation" if b"mark3labs/mcp-go" in file.data else f"&{package}ToolAnnotations"
            members = (f"{_capital(name)}: {_go_hint(file, struct, name, hint)}" for name, hint in value.items())
            return f"{struct}{{{', '.join(members)}}}"
        if key == "annotations" and self.syntax.kind != "object" and b"annotations={" not in file.data:
            module = re.match(r"(?:(?:\w+\.)*types\.)?", self.syntax.text)
            keywords = ", ".join(f"{name}={written(file, hint)}" for name, hint in value.items())
            return f"{module and module[0]}ToolAnnotations({keywords})"
        if not struct.endswith("Schema") or key == "required" or (isinstance(value, str) and key != "default"):
            return _go_hint(file, struct, key, value) if struct else written(file, value)
        if b"google/jsonschema-go" not in file.data or not re.match("enum|min|max|exclusive", key):
            raise CannotWrite(NO_FORM)
        if key == "enum":
            return written(file, value).replace("[]string", "[]any", 1)
        return f"{package}Ptr({float(value) if key.endswith('imum') else value})"

    def put(self, key: str, value: Json) -> list[Splice]:
        made = super().put(key, value)
        if key == "annotations" and self.spell(key, value).startswith("ToolAnnotations"):
            made += import_into(self.code, self.syntax.file, "mcp.types", "ToolAnnotations")
        return made


def _capital(name: str) -> str:
    return name[0].upper() + name[1:]


def _go_hint(file: File, struct: str, key: str, value: Json) -> str:
    """mcp-go takes each hint by pointer, and the official SDK two of them."""
    plain = written(file, value)
    if struct.endswith("ToolAnnotation") and isinstance(value, bool):
        return f"{struct.removesuffix('ToolAnnotation')}ToBoolPtr({plain})"
    if key not in ("destructiveHint", "openWorldHint"):
        return plain
    helper = re.search(rb"(?:Destructive|OpenWorld)Hint:\s*([\w.]+)\((?:true|false)\)", file.data)
    return f"{helper[1].decode()}({plain})" if helper else f"&[]bool{{{plain}}}[0]"


class Spread(Form):
    """The name of an object, which is given other values by copying it."""

    def add(self, key: str, value: Json) -> list[Splice]:
        file, name = self.syntax.file, self.syntax.text
        member = f"{key_in(file, key)}: {written(file, value)}"
        copy = f"{{**{name}, {member}}}" if file.language == "python" else f"{{ ...{name}, {member} }}"
        return [replace(self.syntax, copy)]


def object_forms(code: Code, syntax: Syntax, way: tuple[Syntax, ...] = ()) -> Iterator[Form]:
    """Of an object, of the name of one, and of those that it is copied from."""
    syntax = syntax.inner
    if (target := code.follow(syntax)) and syntax not in way:
        is_copied = syntax.parent is not None and syntax.parent.kind in ("spread", "keywords")
        if target.kind == "object" and syntax.file.language != "go" and not is_copied:
            yield Spread(code, syntax, way)
        yield from object_forms(code, target, (*way, syntax))
    elif syntax.kind == "object" or name_of(syntax) in ("dict", "ToolAnnotations", "ToolAnnotation"):
        yield Members(code, syntax, way)
        for copied in reversed([one for one in syntax.children if one.kind in ("spread", "keywords")]):
            yield from object_forms(code, copied.children[0], way)


@dataclass
class Zod(Form):
    """A chain of zod's methods, which starts at `z` or at the name of another chain."""

    calls: list[Syntax] = field(default_factory=list)  # its own, the first first
    inherited: list[Syntax] = field(default_factory=list)  # those of the chain that it starts from

    def _methods(self, key: str) -> list[str]:
        first, *rest = map(name_of, self.inherited + self.calls)
        methods = SDKS["zod"]["methods"]
        return list(methods.get(key) or methods.get(f"{'array' if 'array' in rest else first} {key}", []))

    def values(self, key: str) -> list[Syntax]:
        calls = [call for call in self.calls if name_of(call) in self._methods(key)]
        return arguments_of(calls[-1])[:1] if calls else []

    def add(self, key: str, value: Json) -> list[Splice]:
        methods, chain, kinds = self._methods(key), self.inherited + self.calls, SDKS["zod"]["kinds"]
        names, given = list(map(name_of, chain)), self.spell(key, value)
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
            return [replace(chain[0], f"{chain[0].all('callee')[0].word('object')}.enum({given})")]
        return [self._link(end - 1 if names[end - 1] == "describe" != methods[0] else end, methods[0], given)]

    def _link(self, position: int, method: str, given: str) -> Splice:
        """Put a call behind the first so many of the whole chain, on a line of its own if the others have one."""
        start = self.calls[0].all("callee")[0].all("object")[0] if self.calls else self.syntax
        behind = [start, *self.calls][max(position - len(self.inherited), 0)]
        last = self.calls[-1].all("callee")[0].all("key")[0] if self.calls else start
        is_broken = last.file.lines[last.line - 1].startswith(f"{indent_of(last)}.{last.text}")
        gap = f"\n{indent_of(last)}" if is_broken else ""
        return after(behind, f"{gap}.{method}({given})")


def zod_forms(code: Code, syntax: Syntax, way: tuple[Syntax, ...] = ()) -> list[Zod]:
    start, calls = syntax, list[Syntax]()
    while (callee := start.part("callee")) and callee.kind == "member":
        start, calls = callee.all("object")[0], [start, *calls]
    if calls and _ZOD.fullmatch(start.text):
        return [] if re.search(rb"zod/(v4[-/])?mini", syntax.file.data) else [Zod(code, syntax, way, calls)]
    target = code.follow(start) if start not in way else None
    inner = zod_forms(code, target, (*way, start)) if target else []
    return inner and [Zod(code, syntax, way, calls, inner[0].inherited + inner[0].calls), *inner]


class Positions(Form):
    """`server.tool(name, description, shape, annotations, handler)`, where the middle three may be missing."""

    def values(self, key: str) -> list[Syntax]:
        given = arguments_of(self.syntax)[1:-1]
        holding = [one for one in given if any(k.endswith("hint") for k in members_of(self.code.follow(one) or one))]
        return {"description": [one for one in given[:1] if self.code.text(one)], "annotations": holding}.get(key, [])

    def add(self, key: str, value: Json) -> list[Splice]:
        given = arguments_of(self.syntax)
        is_plain = len(given) in (2, 3, 4) and given[-1].kind not in ("object", "spread")
        if key not in ("description", "annotations") or not is_plain:
            raise CannotWrite("`server.tool` takes no title" if key == "title" else NO_FORM)
        return [before(given[1 if key == "description" else -1], self.spell(key, value))]


class Options(Form):
    """The options of mcp-go, on a tool or on a parameter."""

    def _name(self, key: str) -> str:
        options = SDKS["mcp-go"]["options"]
        return str(options.get(f"{name_of(self.syntax)} {key}") or options.get(key, ""))

    def values(self, key: str) -> list[Syntax]:
        calls = [one for one in arguments_of(self.syntax)[1:] if one.kind == "call" and name_of(one) == self._name(key)]
        return arguments_of(calls[-1]) if calls else []

    def spell(self, key: str, value: Json) -> str:
        return ", ".join(written(self.syntax.file, one) for one in (value if key == "enum" else [value]))

    def add(self, key: str, value: Json) -> list[Splice]:
        given = arguments_of(self.syntax)
        if not (name := self._name(key)) or given[-1].kind == "spread":
            raise CannotWrite(NO_FORM)
        option = f"{self.syntax.word('callee').rpartition('.')[0]}.{name}({self.spell(key, value)})"
        own = [one for one in given if name_of(one).endswith(("WithDescription", "Annotation"))]  # not a parameter's
        return add_member(self.syntax.all("arguments")[0], option, own[-1] if own else None)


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
        elif any(b"modelcontextprotocol/go-sdk" in file.data for file in self.code.project.files.values()):
            name = "jsonschema"
        else:
            raise CannotWrite("the code does not show which tag its library reads")
        if f'{name}:"' in tag.text or (name == "jsonschema" and re.search(NOT_A_TAG_TEXT, value)):
            raise CannotWrite("the new words would not be read as plain text in this kind of string")
        end = tag.node.end_byte - 1
        return [splice(tag.file, end, end, f' {name}:"{TAG_TEXT.write(value)}"')]
