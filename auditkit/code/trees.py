"""The strings and scopes of a JavaScript, TypeScript or Go file. This module needs the extra `code`."""

import re
from collections.abc import Iterator
from functools import cache

import tree_sitter_go
import tree_sitter_javascript
import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

from auditkit.code.quoting import Quote
from auditkit.code.source import File, Literal, Scope, Text, labels_of

_GRAMMARS = {
    "go": tree_sitter_go.language,
    "ts": tree_sitter_typescript.language_typescript,
    "tsx": tree_sitter_typescript.language_tsx,
}
# The type of a node -> the kind of scope that it opens, and the field that names it.
_NAMED = {
    "pair": ("key", "key"), "keyed_element": ("key", "key"), "field_declaration": ("key", "name"),
    "variable_declarator": ("variable", "name"), "enum_assignment": ("variable", "name"),
    "public_field_definition": ("variable", "name"), "field_definition": ("variable", "property"),
    "const_spec": ("variable", "name"), "var_spec": ("variable", "name"), "short_var_declaration": ("variable", "left"),
    "class_declaration": ("class", "name"), "enum_declaration": ("class", "name"), "type_spec": ("class", "name"),
    "function_declaration": ("function", "name"), "method_definition": ("function", "name"),
    "method_declaration": ("function", "name"),
}  # fmt: skip
_CALLS = {"call_expression": "function", "new_expression": "constructor", "composite_literal": "type"}
_NAMES = ("identifier", "type_identifier", "member_expression", "selector_expression", "qualified_type")
_STRINGS = ("string", "template_string", "interpreted_string_literal", "raw_string_literal")
_SKIPPED = ("comment", "ERROR", "import_statement", "import_declaration", "literal_type", "jsx_attribute")
_COMPARISONS = ("==", "!=", "===", "!==")  # what is compared is not sent
_GO = Quote("go", '"', '"', '"')
_TAG = re.compile(rb'(\w+):"((?:\\.|[^"\\])*)"')
_TAG_OPTION = re.compile(rb"(?:^|,)(description|title)=((?:\\\\,|[^,])*)")

Step = tuple[Node, Scope]


@cache
def _parser(suffix: str) -> Parser:
    return Parser(Language(_GRAMMARS.get(suffix.lstrip("cm"), tree_sitter_javascript.language)()))


def _code(node: Node | None) -> str:
    """A name as it is written. What is too long to be one gives nothing."""
    return (node.text or b"").decode() if node and node.end_byte - node.start_byte < 200 else ""


def _members(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


def _add_text(scope: Scope, operands: list[Node], operator: str = "", separator: str = "") -> Text:
    text, data = Text(scope, operands[0].start_point[0] + 1, operator=operator, separator=separator), scope.file.data
    for node in operands:
        if node.type not in _STRINGS or node.has_error:
            text.add_operand(node.start_byte, node.end_byte)
            continue
        mark, body, position = chr(data[node.start_byte]), "", node.start_byte + 1
        for hole in (child for child in node.named_children if child.type == "template_substitution"):
            body += data[position : hole.start_byte].decode() + text.hole((hole.text or b"").decode())
            position = hole.end_byte
        body += data[position : node.end_byte - 1].decode()
        if node.type.endswith("_literal"):
            quote = Quote("go", mark, mark, mark, True, _GO) if mark == "`" else _GO
        else:
            quote = Quote("javascript", mark, mark, mark + r"|\$(?=\{)" * (mark == "`"), mark == "`" and "\n" in body)
        text.literals.append(Literal(node.start_byte, node.end_byte, quote, body))
    scope.texts.append(text)
    return text


def _add_tags(scope: Scope, node: Node) -> None:
    """A Go field's tag holds its JSON name, and its description either alone or as one of several options."""

    def add(key: bytes, start: int, body: bytes, special: str, *forbidden: str) -> None:
        literal = Literal(start, start + len(body), Quote("go", "", "", special), body.decode())
        labels = labels_of(key.decode())
        scope.texts.append(Text(scope, scope.line, [literal], labels=labels, forbidden=frozenset(forbidden)))

    for tag in _TAG.finditer(scope.file.data, node.start_byte, node.end_byte):
        if tag[1] == b"json":
            scope.labels |= labels_of(tag[2].decode().partition(",")[0])
        elif tag[1] == b"jsonschema" and (options := list(_TAG_OPTION.finditer(tag[2]))):
            for option in options:
                add(option[1], tag.start(2) + option.start(2), option[2], '["`,]', r"\\")
        elif tag[1] == b"jsonschema":
            add(b"description", tag.start(2), tag[2], '["`]', r"\A\S*=|,(?:description|title)=")
        else:
            add(tag[1], tag.start(2), tag[2], '["`]')


def _call(node: Node, scope: Scope) -> Iterator[Step]:
    callee = node.child_by_field_name(_CALLS[node.type]) or node
    inside = node.child_by_field_name("arguments") or node.child_by_field_name("body")
    name = _code(callee.child_by_field_name("property") or callee).rpartition(".")[2]
    arguments, owner = _members(inside), callee.child_by_field_name("object")
    first = _code(arguments[0])[1:-1] if arguments and arguments[0].type in _STRINGS else ""
    lines = _members(owner) if name == "join" and owner and owner.type == "array" else []
    if inside and inside.type == "template_string":  # a tag may read escapes in its own way
        text = _add_text(scope, [inside])
        text.forbidden |= {r"[`\\]|\$\{|[^\S \n]" + r"|\n" * ("\n" not in text.literals[0].body)}
    elif lines and arguments and all(part.type in _STRINGS for part in lines + arguments):
        _add_text(scope, lines, ",", Quote("javascript", "", "", "").read(first))
    else:
        group = scope.open("group", node.start_point[0] + 1, name, first * first.replace("-", "_").isidentifier())
        yield from ((argument, group) for argument in arguments)
        yield from ((part, scope) for part in node.named_children if part != inside)


def _visit(node: Node, scope: Scope) -> Iterator[Step]:
    """Note what this node holds, and give its children, each with its scope."""
    kind, line = node.type, node.start_point[0] + 1
    if kind in _STRINGS:
        _add_text(scope, [node])
    elif kind in _NAMES and re.fullmatch(r"[\w$.]+", name := _code(node)):
        scope.uses.append(name)
    elif kind == "shorthand_property_identifier":
        scope.open("key", line, _code(node)).uses.append(_code(node))
    elif kind in _CALLS:
        yield from _call(node, scope)
    elif _operator(node) == "+":
        operands = [node]
        while _operator(operands[-1]) == "+":
            operands[-1:] = reversed(_members(operands[-1]))
        if any(operand.type in _STRINGS for operand in operands):
            _add_text(scope, operands[::-1], "+")
        yield from ((operand, scope) for operand in operands if operand.type not in _STRINGS)
    elif kind in _NAMED:
        key, tag = node.child_by_field_name(_NAMED[kind][1]), node.child_by_field_name("tag")
        inner = scope.open(_NAMED[kind][0], line, _code(key).strip("\"'"))
        if tag and tag.type == "raw_string_literal":
            _add_tags(inner, tag)
        yield from ((child, inner) for child in node.named_children if child != key and child != tag)
    elif kind not in _SKIPPED and _operator(node) not in _COMPARISONS:
        if kind in ("object", "literal_value", "statement_block", "block"):
            scope = scope.open("body" if kind.endswith("block") else "group", line)
        yield from ((child, scope) for child in node.named_children)


def _operator(node: Node) -> str:
    return _code(node.child_by_field_name("operator")) if node.type == "binary_expression" else ""


def read_tree(file: File) -> Scope:
    top = Scope("file", file)
    waiting = [(_parser(file.name.rpartition(".")[2]).parse(file.data).root_node, top)]
    while waiting:
        waiting += _visit(*waiting.pop())
    return top
