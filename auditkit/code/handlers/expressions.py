"""The second layer of a trace: literals and operators."""

import re
from dataclasses import replace

from auditkit.code.handlers.names import Names
from auditkit.code.handlers.operations import as_record, cut, negated, operate, text_of, with_fallback
from auditkit.code.handlers.values import Frame, Value, either, holding
from auditkit.code.syntax import Syntax

_CONSTANTS = {"true": True, "false": False}


class Expressions(Names):
    def _nothing(self, syntax: Syntax, frame: Frame) -> Value:
        return Value()

    _star = _nothing

    def _use(self, syntax: Syntax, frame: Frame) -> Value:
        value = either(self.value(child, frame) for child in syntax.children)
        if syntax.text.startswith("typeof"):
            value = holding([value.as_test])
        self.trace.use(value)
        if syntax.text.startswith("assert"):
            self.trace.tested |= value.sources
        return value

    def _escape(self, syntax: Syntax, frame: Frame) -> Value:
        frame.leaks, self.trace.followed = True, False
        return self.trace.computed(*frame.names.values())

    def _class(self, syntax: Syntax, frame: Frame) -> Value:
        self._escape(syntax, frame)  # its methods may use any local name
        return Value("class", syntax=syntax)

    def _constant(self, syntax: Syntax, frame: Frame) -> Value:
        if re.fullmatch(r"-?\d[\d_]{0,15}(\.\d+)?", text := syntax.text):
            return Value("constant", (float if "." in text else int)(text.replace("_", "")))
        return Value("constant", _CONSTANTS.get(text.lower())) if text[0].isalpha() else Value()

    def _string(self, syntax: Syntax, frame: Frame) -> Value:
        def piece(part: Syntax) -> Value:
            if re.search("content|fragment|escape", part.type):
                return Value("constant", re.sub(r"\\[nrt]", " ", part.text))
            return self.value(part, frame)

        return text_of([piece(part) for part in syntax.all("piece")], syntax)

    def _list(self, syntax: Syntax, frame: Frame) -> Value:
        items = [self.value(child, frame) for child in syntax.children]
        is_exact = all(child.kind != "spread" for child in syntax.children)
        role = "" if is_exact else "grown"
        return holding(items, "list", parts=items, is_shared=self.trace.is_setup, role=role)

    def _spread(self, syntax: Syntax, frame: Frame) -> Value:
        return holding([self.value(child, frame) for child in syntax.children])

    def _object(self, syntax: Syntax, frame: Frame) -> Value:
        fields: dict[str, Value] = {}
        rest: list[Value] = []
        for child in syntax.children:
            value = self.value(child.value if child.kind in ("pair", "spread", "keywords") else child, frame)
            if child.kind in ("spread", "keywords"):
                fields |= value.fields
                rest += value.parts if value.kind in ("object", "constant") else [value]
            elif (key := self.key(child, frame)).kind == "constant":
                fields[str(key.constant)] = value
            else:
                rest += [key, value]
        made = holding(
            [*fields.values(), *rest], "object", fields=fields, parts=rest, at=syntax, is_shared=self.trace.is_setup
        )
        if "type" in syntax.parts:
            of_type = self.value(syntax.part("type"), frame)
            made.syntax, made.path = of_type.syntax, of_type.path
        return as_record(made, syntax)

    def _member(self, syntax: Syntax, frame: Frame) -> Value:
        return self.member(self.value(syntax.part("object"), frame), self.key(syntax, frame), syntax)

    def _dotted(self, syntax: Syntax, frame: Frame) -> Value:
        value = self.value(syntax.children[0], frame)
        for key in syntax.children[1:]:
            value = self.member(value, Value("constant", key.text), syntax)
        return value

    def _slice(self, syntax: Syntax, frame: Frame) -> Value:
        return cut(self.value(syntax.part("object"), frame), self.value(syntax.part("stop"), frame), syntax, self.trace)

    def _not(self, syntax: Syntax, frame: Frame) -> Value:
        return negated(self.value(syntax.part("value"), frame), syntax)

    def _binary(self, syntax: Syntax, frame: Frame) -> Value:
        operator, left = " ".join(syntax.word("operator").split()), self.value(syntax.part("left"), frame)
        if operator in ("&&", "and", "||", "or", "??"):
            return self._logical(operator, left, syntax, frame)
        return operate(operator, left, self.value(syntax.part("right"), frame), syntax, self.trace)

    def _logical(self, operator: str, left: Value, syntax: Syntax, frame: Frame) -> Value:
        is_and, second = operator in ("&&", "and"), syntax.all("right")
        left = left.as_test if is_and else left
        if left.kind == "constant":
            self.trace.use(left)
            if left.constant is None if operator == "??" else left.truth == is_and:
                right = self.value(second[0], frame)
                return replace(right, other_tool="") if right.role == "name" else right.marked(*left.sources)
            if left.role != "name":
                self.aside(second, frame)
            return left
        right = self.value(second[0], frame)
        if is_and or second[0].inner.kind == "call":
            self.trace.use(left)
        if is_and:
            return right.marked(*left.sources) if right.truth is False else either([Value(sources=left.sources), right])
        return with_fallback(left, right, syntax)
