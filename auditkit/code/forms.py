"""The ways in which SDKs take a definition's values: how each is read, and how it gets a new one.

A site can have several forms, from the place of use inwards, as when a parameter names a shared schema.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from auditkit.code.reach import Code, label, members_of, name_of
from auditkit.code.spelling import (
    CannotWrite,
    Splice,
    add_member,
    after,
    import_into,
    indent_of,
    key_in,
    replace,
    splice,
    starts_its_line,
    written,
)
from auditkit.code.syntax import Syntax
from auditkit.code.texts import NOT_A_TAG_TEXT, TAG_TEXT, arguments_of
from auditkit.model.data import Json

NO_FORM = "we know no way to write this in the form that the code has here"
_QUOTES = ("'", '"')
_ZOD = re.compile(r"(\w+\.)?z(od)?\d?(\.coerce)?")
# A keyword -> the types of zod that have it, and the methods that set it.
_ZOD_BOUNDS = {
    "minimum": ("number int", "min gte"),
    "maximum": ("number int", "max lte"),
    "exclusiveMinimum": ("number int", "gt"),
    "exclusiveMaximum": ("number int", "lt"),
    "minLength": ("string", "min"),
    "maxLength": ("string", "max"),
    "minItems": ("array", "min"),
    "maxItems": ("array", "max"),
}
# By keyword, or by the kind of call and the keyword.
_GO_OPTIONS = {
    "NewTool description": "WithDescription",
    "NewTool title": "WithToolTitle",
    "String enum": "Enum",
    "String default": "DefaultString",
    "Number default": "DefaultNumber",
    "Boolean default": "DefaultBool",
    "minimum": "Min",
    "maximum": "Max",
    **{key: key[0].upper() + key[1:] for key in ("description", "minLength", "maxLength", "minItems", "maxItems")},
}
_ZOD_CHECKS = re.compile(
    r"min|max|[gl]te?|int|(non)?(positive|negative|empty)|length|regex|trim|url|email|uuid|datetime|finite|describe"
)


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

    def _usable(self, key: str) -> str:
        if not self._name(key) or key in self.refusals:
            raise CannotWrite(self.refusals.get(key, NO_FORM))
        return self._name(key)

    def values(self, key: str) -> list[Syntax]:
        found = members_of(self.syntax).get(label(self._name(key))) if self._name(key) else None
        return [found] if found else []

    def add(self, key: str, value: Json) -> list[Splice]:
        name, file = self._usable(key), self.syntax.file
        brackets = self.syntax.part("arguments") or self.syntax
        members = brackets.children
        if self.syntax.kind == "call":
            if any(name_of(member).endswith("_hint") for member in members):
                name = re.sub("[A-Z]", lambda letter: f"_{letter[0].lower()}", name)
            start = f"{name}="
        elif self._struct:
            start = f"{name[0].upper()}{name[1:]}: "
        else:
            start = f"{key_in(file, name, any(one.text.startswith(_QUOTES) for one in members[:1]))}: "
        # A description reads best beside the name or the type, and anything else before the handler.
        plain = [one for one in members if (one.part("value") or one).kind != "function"]
        leading = [
            one for one in members[:1] if key in ("description", "title") and name_of(one).lower() in ("name", "type")
        ]
        is_spread = any(one.kind in ("spread", "keywords") for one in members)
        behind = None if is_spread else next(iter(leading or plain[-1:]), None)
        return add_member(brackets, start + self.spell(key, value), behind)

    def spell(self, key: str, value: Json) -> str:
        file, struct = self.syntax.file, self._struct
        package = struct.removesuffix(struct.rpartition(".")[2])
        if key == "annotations" and file.language != "typescript":
            return self._annotations(value, package)
        if struct.endswith("Schema") and key != "description":
            if key == "default":
                raise CannotWrite(NO_FORM)
            if isinstance(value, list):
                return written(file, value).replace("[]string", "[]any" if key == "enum" else "[]string", 1)
            return f"{package}Ptr({float(value) if key.endswith('imum') else value})"
        return _go_hint(self.syntax, struct, key, value) if struct else written(file, value)

    def _annotations(self, hints: Json, package: str) -> str:
        file = self.syntax.file
        if file.language == "go":
            struct = f"{package}ToolAnnotation{'' if b'mark3labs/mcp-go' in file.data else 's'}"
            members = (f"{k[0].upper()}{k[1:]}: {_go_hint(self.syntax, struct, k, v)}" for k, v in hints.items())
            return f"{'&' if struct.endswith('s') else ''}{struct}{{{', '.join(members)}}}"
        if self.syntax.kind == "object" or re.search(rb"annotations=\{", file.data):
            return written(file, hints)
        module = re.match(r"((?:\w+\.)*types\.)Tool\(", self.syntax.text)
        keywords = ", ".join(f"{key}={written(file, value)}" for key, value in hints.items())
        return f"{module[1] if module else ''}ToolAnnotations({keywords})"

    def put(self, key: str, value: Json) -> list[Splice]:
        made = super().put(key, value)
        if key == "annotations" and self.spell(key, value).startswith("ToolAnnotations"):
            made += import_into(self.code, self.syntax.file, "mcp.types", "ToolAnnotations")
        return made


class BareDecorator(Members):
    def add(self, key: str, value: Json) -> list[Splice]:
        return [after(self.syntax, f"({self._usable(key)}={self.spell(key, value)})")]


def _go_hint(at: Syntax, struct: str, key: str, value: Json) -> str:
    """mcp-go takes each hint by pointer, and the official SDK two of them."""
    plain = written(at.file, value)
    if struct.endswith("ToolAnnotation") and isinstance(value, bool):
        return f"{struct.removesuffix('ToolAnnotation')}ToBoolPtr({plain})"
    if key not in ("destructiveHint", "openWorldHint"):
        return plain
    helper = re.search(rb"(?:Destructive|OpenWorld)Hint:\s*([\w.]+)\((?:true|false)\)", at.file.data)
    return f"{helper[1].decode()}({plain})" if helper else f"&[]bool{{{plain}}}[0]"


class Spread(Form):
    """The name of an object, which is given other values by copying it."""

    def add(self, key: str, value: Json) -> list[Splice]:
        file = self.syntax.file
        member = f"{key_in(file, key)}: {written(file, value)}"
        name = self.syntax.text
        return [
            replace(
                self.syntax, f"{{**{name}, {member}}}" if file.language == "python" else f"{{ ...{name}, {member} }}"
            )
        ]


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
        types, methods = _ZOD_BOUNDS.get(key, ("", {"description": "describe"}.get(key, key)))
        first, *rest = map(name_of, self.inherited + self.calls)
        return methods.split() if not types or (first in types.split() and "array" not in rest) else []

    def values(self, key: str) -> list[Syntax]:
        return [one for call in self.calls if name_of(call) in self._methods(key) for one in arguments_of(call)[:1]][
            -1:
        ]

    def add(self, key: str, value: Json) -> list[Splice]:
        methods, chain = self._methods(key), self.inherited + self.calls
        names, given = list(map(name_of, chain)), self.spell(key, value)
        if key == "enum" and names[0] == "string" and not self.inherited:
            if set(names[1:]) <= {"optional", "nullable", "nullish", "default", "describe"}:
                return [replace(chain[0], f"{chain[0].all('callee')[0].word('object')}.enum({given})")]
        elif key == "description" or (key == "default" and {"optional", "nullish", "default"} & set(names)):
            return [self._link(len(chain) - (key == "default" and names[-1] == "describe"), methods[0], given)]
        elif key in _ZOD_BOUNDS and methods and not set(methods) & set(names):
            checks = next((n for n, name in enumerate(names) if n and not _ZOD_CHECKS.fullmatch(name)), len(chain))
            if checks >= len(self.inherited):  # a bound cannot follow `.optional()`
                return [self._link(checks - (names[checks - 1] == "describe"), methods[0], given)]
        raise CannotWrite(NO_FORM)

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
        if key == "description":
            return [one for one in given[:1] if self.code.text(one)]
        holding = (one for one in given if any(k.endswith("hint") for k in members_of(self.code.follow(one) or one)))
        return list(holding) if key == "annotations" else []

    def add(self, key: str, value: Json) -> list[Splice]:
        given = arguments_of(self.syntax)
        if (
            key not in ("description", "annotations")
            or len(given) not in (2, 3, 4)
            or given[-1].kind in ("object", "spread")
        ):
            raise CannotWrite("`server.tool` takes no title" if key == "title" else NO_FORM)
        behind, following = given[:2] if key == "description" else given[-2:]
        gap = f"\n{indent_of(following)}" if starts_its_line(following) else " "
        start = following.node.start_byte
        return [splice(behind.file, start, start, f"{self.spell(key, value)},{gap}")]


class Options(Form):
    """The options of mcp-go, on a tool or on a parameter."""

    def _name(self, key: str) -> str:
        kind = name_of(self.syntax).removeprefix("With")
        return _GO_OPTIONS.get(f"{kind} {key}") or ("" if kind == "NewTool" else _GO_OPTIONS.get(key, ""))

    def values(self, key: str) -> list[Syntax]:
        calls = [one for one in arguments_of(self.syntax)[1:] if one.kind == "call" and name_of(one) == self._name(key)]
        return arguments_of(calls[-1]) if calls else []

    def spell(self, key: str, value: Json) -> str:
        return ", ".join(written(self.syntax.file, one) for one in (value if key == "enum" else [value]))

    def add(self, key: str, value: Json) -> list[Splice]:
        if not (name := self._name(key)) or arguments_of(self.syntax)[-1].kind == "spread":
            raise CannotWrite(NO_FORM)
        package = self.syntax.word("callee").removesuffix(name_of(self.syntax))
        given = arguments_of(self.syntax)
        behind = [one for one in given if name_of(one) == "WithDescription" or name_of(one).endswith("Annotation")]
        return add_member(
            self.syntax.all("arguments")[0], f"{package}{name}({self.spell(key, value)})", next(reversed(behind), None)
        )


class HintOptions(Options):
    def _name(self, key: str) -> str:
        return f"With{key[0].upper()}{key[1:]}Annotation" if key == "title" or key.endswith("Hint") else ""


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
