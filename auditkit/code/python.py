"""The strings and scopes of a Python file."""

import ast
import codecs
import io
import re
import tokenize
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate

from auditkit.code.quoting import Quote
from auditkit.code.source import File, Literal, Scope, Text, labels_of

_STRING = re.compile(rb"""#[^\r\n]*|(\w*)('''|\"\"\"|'|")((?:\\.|[^\\])*?)\2""", re.S)
_FIELD = re.compile(r"\{\{|\}\}|(\{(?:[^{}]|\{[^{}]*\})*\})")
_SECTION = r"(?m)^[ \t]*(?:(?:Args|Arguments|Parameters|Params|Returns?|Yields|Raises|Examples?):[ \t]*$|:param )"
_ENTRY = re.compile(r"^([ \t]*)(?::param (?:\S+ )?)?(\w+)(?: ?\(.*?\))?:\s+?(\S.*(?:\n\1[ \t]+\S.*)*)", re.M)
_ENTRIES = re.compile(r"(?m)^(?:[ \t]*(?:Args|Arguments|Parameters|Params):[ \t]*$|(?=[ \t]*:param ))")

Step = tuple[ast.AST | None, Scope]


@cache
def _quote(prefix: str, mark: str) -> Quote:
    special = rf"{mark[0]}(?={mark[:2]}|\Z)" if len(mark) == 3 else mark
    cooked = _quote(re.sub("[rR]", "", prefix), mark) if "r" in prefix.lower() else None
    return Quote("python", prefix + mark, mark, special + "|[{}]" * ("f" in prefix.lower()), len(mark) == 3, cooked)


def _is_string(node: ast.AST | None) -> bool:
    return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str))


def _dotted(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute):
        return (owner := _dotted(node.value)) and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


class _Reader:
    def __init__(self, file: File) -> None:
        self.data = file.data
        self.starts = [0, *accumulate(map(len, file.data.splitlines(keepends=True)))]
        self.starts[0] = len(codecs.BOM_UTF8) if file.data.startswith(codecs.BOM_UTF8) else 0

    def text(self, scope: Scope, operands: Sequence[ast.expr], operator: str = "", separator: str = "") -> Text:
        text = Text(scope, operands[0].lineno, operator=operator, separator=separator)
        for node in operands:
            start = self.starts[node.lineno - 1] + node.col_offset
            end = self.starts[(node.end_lineno or 0) - 1] + (node.end_col_offset or 0)
            if not _is_string(node):
                text.add_operand(start, end)
                continue
            for found in (found for found in _STRING.finditer(self.data, start, end) if found[2]):
                prefix, mark, body = (group.decode() for group in found.groups())
                if "f" in prefix.lower():
                    body = _FIELD.sub(lambda field: text.hole(field[1]) if field[1] else field[0], body)
                text.literals.append(Literal(*found.span(), _quote(prefix, mark), body))
        # Brackets around an operand are not part of its node, so an edit could cut a pair in two.
        if not any(re.search(r"(?m)^[^#\n]*[()]", gap) for gap in text.gaps):
            scope.texts.append(text)
        return text

    def docstring(self, scope: Scope, node: ast.expr) -> None:
        """Frameworks send the whole of it, or what stands above `Args:` and one entry for each parameter."""
        text = self.text(scope, [node])
        line = self.data[self.starts[node.lineno - 1] : text.literals[0].start]
        text.margin, text.labels, value = line.decode() * line.isspace(), labels_of("description"), text.value
        if section := re.search(_SECTION, value):
            scope.texts.append(replace(text, part=slice(0, section.start()), forbidden=frozenset({_SECTION})))
        for entry in _ENTRY.finditer(value, heading.end()) if (heading := _ENTRIES.search(value)) else ():
            one = replace(text, part=slice(*entry.span(3)), labels=labels_of("description", entry[2]))
            step = "\t" if "\t" in entry[1] else "    "
            one.line, one.margin = text.line + value.count("\n", 0, entry.start(3)), entry[1] + step
            scope.texts.append(one)

    def definition(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, scope: Scope) -> Iterator[Step]:
        line = min(part.lineno for part in (node, *node.decorator_list))
        own = scope.open("class" if isinstance(node, ast.ClassDef) else "function", line, node.name)
        heading = node.bases if isinstance(node, ast.ClassDef) else [node.args, node.returns]
        yield from ((part, own) for part in (*node.decorator_list, *heading))
        body = node.body
        if isinstance(body[0], ast.Expr) and _is_string(body[0].value):
            self.docstring(own, body[0].value)
            body = body[1:]
        inner = own if own.kind == "class" else own.open("body", line)
        yield from ((statement, inner) for statement in body)

    def visit(self, node: ast.AST, scope: Scope) -> Iterator[Step]:
        """Note what this node holds, and give its children, each with its scope."""
        match node:
            case ast.Name() | ast.Attribute() if name := _dotted(node):
                scope.uses.append(name)
            case ast.Constant(value=str()) | ast.JoinedStr():
                self.text(scope, [node])
            case ast.BinOp(op=ast.Add()):
                operands: list[ast.expr] = [node]
                while isinstance(last := operands[-1], ast.BinOp) and isinstance(last.op, ast.Add):
                    operands[-1:] = last.right, last.left
                if any(map(_is_string, operands)):
                    self.text(scope, operands[::-1], "+")
                yield from ((operand, scope) for operand in operands if not _is_string(operand))
            case ast.Call(
                ast.Attribute(ast.Constant(str(separator)), "join"), [ast.List(members) | ast.Tuple(members)]
            ) if members and all(map(_is_string, members)):
                self.text(scope, members, ",", separator)
            case ast.Call(ast.Attribute(template, "format" | "format_map")):
                yield template, scope.open("group", node.lineno, "{}")
                yield from ((argument, scope) for argument in (*node.args, *node.keywords))
            case ast.BinOp(template, ast.Mod(), values):
                yield from ((template, scope.open("group", node.lineno, "%")), (values, scope))
            case ast.Compare():
                pass  # what is compared is not sent
            case ast.Call():
                group = scope.open("group", node.lineno, _dotted(node.func).rpartition(".")[2])
                yield node.func, scope
                yield from ((argument, group) for argument in (*node.args, *node.keywords))
            case ast.keyword(arg=str(name)):
                yield node.value, scope.open("key", node.lineno, name)
            case ast.Dict():
                group = scope.open("group", node.lineno)
                for key, value in zip(node.keys, node.values, strict=True):
                    yield value, group.open("key", value.lineno, str(getattr(key, "value", "")) * _is_string(key))
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                variable = scope.open("variable", node.lineno, name)
                yield from ((node.value, variable), (getattr(node, "annotation", None), variable))
            case ast.arguments():
                arguments = [*node.posonlyargs, *node.args, *node.kwonlyargs]
                defaults = [*node.defaults, *node.kw_defaults]
                for argument in reversed(arguments):
                    own = scope.open("key", argument.lineno, argument.arg)
                    yield from ((argument.annotation, own), (defaults.pop() if defaults else None, own))
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                yield from self.definition(node, scope)
            case _:
                yield from ((child, scope) for child in ast.iter_child_nodes(node))


def read_python(file: File) -> Scope:
    if not tokenize.detect_encoding(io.BytesIO(file.data).readline)[0].startswith("utf-8"):
        raise ValueError("not UTF-8")
    with warnings.catch_warnings(action="ignore"):  # about their escapes
        tree = ast.parse(file.data)
    reader, top = _Reader(file), Scope("file", file)
    waiting: list[Step] = [(tree, top)]
    while waiting:
        node, scope = waiting.pop()
        if node:
            waiting += reader.visit(node, scope)
    return top
