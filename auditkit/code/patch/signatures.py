"""The forms of a Python parameter or model field: its type, its default, pydantic's `Field`, and the docstring."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from auditkit.code.patch.forms import SDKS, Form, Keywords, Listing
from auditkit.code.patch.rewrite import edit_for
from auditkit.code.patch.spelling import NO_FORM, CannotWrite, Splice, add_member, import_into, replace, splice
from auditkit.code.syntax import Syntax
from auditkit.code.texts import Text
from auditkit.model.data import Json

_FIELD_KEYS = SDKS["pydantic"]


def _bare(syntax: Syntax) -> Syntax:
    return _bare(syntax.children[0]) if syntax.type in ("type", "parenthesized_expression") else syntax


def _generic(annotation: Syntax) -> tuple[str, list[Syntax]]:
    """For `A[b, c]` the name and the members. `b | c` is a union."""
    kind, parts = annotation.type, annotation.children
    if kind in ("generic_type", "subscript"):
        return parts[0].name, list(map(_bare, parts[1].children if kind == "generic_type" else parts[1:]))
    return ("Union", list(map(_bare, parts))) if kind in ("union_type", "binary_operator") else ("", [])


def _core(annotation: Syntax) -> Syntax:
    """The type without `Annotated` and without None."""
    name, members = _generic(annotation)
    members = members[:1] if name == "Annotated" else [one for one in members if one.text != "None"]
    return _core(members[0]) if name in ("Annotated", "Optional", "Union") and len(members) == 1 else annotation


def _is_field(syntax: Syntax) -> bool:
    return syntax.kind == "call" and syntax.name == "Field"


class FieldCall(Keywords):
    def values(self, key: str) -> list[Syntax]:
        first = [one for one in self.syntax.arguments[:1] if key == "default" and one.kind != "pair"]
        return [one for one in first or super().values(key) if one.text != "..."]


@dataclass
class Signature(Listing):
    entries: list[Text] = field(default_factory=list)  # of the docstring, where the server is seen to send them

    @property
    def default(self) -> Syntax | None:
        return self.syntax.part("default") or self.syntax.part("value")

    @property
    def annotation(self) -> Syntax | None:
        return _bare(self.syntax["annotation"]) if "annotation" in self.syntax.parts else None

    def values(self, key: str) -> list[Syntax]:
        if key == "enum" and (annotation := self.annotation):
            name, members = _generic(_core(annotation))
            return members if name == "Literal" else []
        return [self.default] if key == "default" and self.default and not _is_field(self.default) else []

    def add(self, key: str, value: Json) -> list[Splice]:
        file, annotation = self.syntax.file, self.annotation
        if key == "description" and self.entries and "\n" not in value:
            return [self._entry(value)]
        if not annotation or annotation.kind == "string":
            raise CannotWrite("the parameter has no plain type to add this to")
        if key == "enum" and (core := _core(annotation)).text in ("str", "int"):
            made = replace(core, f"Literal[{self.spell(key, value)}]")
            return [made, *import_into(file, "typing", "Literal")]
        name, members = _generic(annotation)
        # A string in `Annotated` is a description only while it stands alone.
        if key not in _FIELD_KEYS or key == "default" or (name == "Annotated" and members[-1].kind == "string"):
            raise CannotWrite(NO_FORM)
        call = f"Field({_FIELD_KEYS[key]}={self.spell(key, value)})"
        imports = import_into(file, "pydantic", "Field")
        if name == "Annotated":
            brackets = annotation.children[1] if annotation.type == "generic_type" else annotation
            return add_member(brackets, call) + imports
        imports += import_into(file, "typing", "Annotated")
        return [replace(annotation, f"Annotated[{annotation.text}, {call}]"), *imports, *self._one_a_line()]

    def _entry(self, text: str) -> Splice:
        last = max(self.entries, key=lambda entry: entry.part.start)
        whole, line = last.whole, last.whole[: last.part.start].rpartition("\n")[2]
        start = line[: line.index(":param ") + 7] if ":param " in line else line[: len(line) - len(line.lstrip())]
        entry = f"\n{start}{self.syntax.name}: {text}"
        return edit_for(last, whole[: last.part.stop] + entry + whole[last.part.stop :])

    def _one_a_line(self) -> list[Splice]:
        """Described parameters are too long to share a line."""
        listed = self.syntax.parent
        if not listed or listed.type != "parameters" or any(node.is_extra for node in listed.node.children):
            return []
        if all(one.starts_its_line for one in listed.children) or not listed.parent:
            return []
        outer = listed.parent.indent
        inner = outer + ("\t" if "\t" in outer else "    ")
        ends = [listed.start + 1, *(one.end for one in listed.children)]
        starts = [*(one.start for one in listed.children), listed.end - 1]
        gaps = [f"\n{inner}", *(f",\n{inner}" for _ in listed.children[1:]), f",\n{outer}"]
        return [splice(listed.file, *gap) for gap in zip(ends, starts, gaps, strict=True)]


def _fields_in(syntax: Syntax, way: tuple[Syntax, ...]) -> Iterator[Form]:
    """Each `Field` that is or annotates this, the one that holds first."""
    name, members = _generic(syntax)
    if _is_field(syntax):
        yield FieldCall(syntax, way, _FIELD_KEYS, {"default": NO_FORM})
    elif (target := syntax.meaning) and syntax not in way:
        yield from _fields_in(target, (*way, syntax))
    for member in reversed(members) if name == "Annotated" else ():
        yield from _fields_in(member, way)


def signature_forms(parameter: Syntax, entries: list[Text]) -> list[Form]:
    own = Signature(parameter, entries=entries)
    holders = (one for one in (own.default, own.annotation) if one)
    return [own, *(form for one in holders for form in _fields_in(one, ()))]
