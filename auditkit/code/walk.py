"""Tracing a call through the server's code, without running any of it.

The trace errs on one side. Whatever it cannot follow counts as a use of all that went in, so that no argument is
called unused in error, and a fault is noted only on a path that the call can take.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

from auditkit.code.library import as_record, capped, contains, cut, says, text_of, with_fallback
from auditkit.code.syntax import Syntax, bound_names
from auditkit.code.values import NOTHING, TOOL_NAME, Frame, Mark, Trace, Value, derived, either, holding

_MOST_STEPS = 60_000
_CONSTANTS = {"true": True, "false": False}
_EQUAL = {"==": True, "===": True, "is": True, "!=": False, "!==": False, "is not": False}


class TooLong(Exception):
    """The trace has taken more steps than one tool is given."""


class _Arm(NamedTuple):
    at: Syntax
    test: Value
    body: Iterable[Syntax]


class Walk:
    """Statements and expressions. `Tracer` adds names, members and calls."""

    def __init__(self, tool: str, branches: dict[Syntax, str]) -> None:
        """With no `tool` it is a setup. `branches` gathers the tool that each is for, so that no other tries it."""
        self.tool, self.branches = tool, branches
        self.trace = Trace(is_setup=not tool)
        self.steps = 0
        self.loops = 0

    def member(self, owner: Value, key: Value, at: Syntax) -> Value:
        raise NotImplementedError

    def bind(self, target: Syntax, value: Value, frame: Frame, declares: bool = True) -> None:
        raise NotImplementedError

    def value(self, syntax: Syntax | None, frame: Frame) -> Value:
        if syntax is None:
            return NOTHING
        self.steps += 1
        if self.steps > _MOST_STEPS:
            raise TooLong
        syntax = syntax.inner
        visit: Callable[[Syntax, Frame], Value] = getattr(self, f"_{syntax.kind}", self._other)
        return visit(syntax, frame)

    def run(self, statements: Iterable[Syntax], frame: Frame) -> Value:
        """The value is that of the last statement."""
        last, rest = NOTHING, iter(statements)
        for statement in rest:
            last = self.value(statement, frame)
            if frame.left:
                if frame.may_go_on:
                    self.aside(rest, frame)
                break
        return last

    def aside(self, statements: Iterable[Syntax], frame: Frame) -> None:
        """Go through code that a constant rules out. The constant may have been changed, so uses still count."""
        self.trace.aside += 1
        self.trace.use(self.run(statements, Frame(frame.parent, dict(frame.names))))
        self.trace.aside -= 1

    def _other(self, syntax: Syntax, frame: Frame) -> Value:
        return self.trace.computed(*(self.value(child, frame) for child in syntax.children))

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
            if re.search("content|fragment|escape", part.node.type):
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
            value = self.value(child.part("value") or (child.children[0] if _is_spread(child) else child), frame)
            if _is_spread(child):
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

    def key(self, syntax: Syntax, frame: Frame) -> Value:
        """Of a member, a pair, or a name that stands for both key and value."""
        is_field = syntax.word("key").isidentifier() and "lookup" not in syntax.parts
        if "computed" in syntax.parts and not is_field:
            return self.value(syntax.part("computed"), frame)
        return Value("constant", syntax.word("key") or next(bound_names(syntax), ""))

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
        return _negated(self.value(syntax.part("value"), frame), syntax)

    def _binary(self, syntax: Syntax, frame: Frame) -> Value:
        operator, left = " ".join(syntax.word("operator").split()), self.value(syntax.part("left"), frame)
        if operator in ("&&", "and", "||", "or", "??"):
            return self._logical(operator, left, syntax, frame)
        return self.operate(operator, left, self.value(syntax.part("right"), frame), syntax)

    def operate(self, operator: str, left: Value, right: Value, at: Syntax) -> Value:
        if operator in _EQUAL:
            equal = self._equal(left, right, at)
            return equal if _EQUAL[operator] else _negated(equal, at)
        if operator in ("in", "not in") and (found := contains(right, left)):
            return found if operator == "in" else _negated(replace(found, argument=left.words), at)
        is_text = any(isinstance(one.constant, str) for one in (*left.options, *right.options))
        if operator in ("+", "+=") and is_text:
            return text_of([left, right], at)
        if operator == "%" and isinstance(left.constant, str):
            return text_of([replace(left, constant=left.words.replace("%s", "\0")), holding([right])], at)
        if operator == "/" and left.path.startswith("pathlib"):
            return holding([left, right], path=left.path, constant="/")
        made = self.trace.computed(left, right)
        if operator in (">", ">="):
            made.parts = [left, right]
        return made

    def _equal(self, left: Value, right: Value, at: Syntax) -> Value:
        left, right = (right, left) if left.kind == "constant" else (left, right)
        if left.kind == "constant":
            role = "name" if "name" in (left.role, right.role) else ""
            others = {left.words, right.words} - {self.tool}  # the tool that would pass this test
            return holding(
                [left, right],
                "constant",
                constant=left.constant == right.constant,
                role=role,
                path=others.pop() if role and len(others) == 1 else "",
            )
        if right.kind == "constant" and right.constant in (None, "", "undefined"):
            return _negated(left, at)
        if right.role == "name" or (TOOL_NAME in left.sources and isinstance(right.constant, str)):
            # One of the two names is not known, so this may be the branch of any other tool.
            return holding([left, right], "constant", constant=False)
        return derived(left, right)

    def _logical(self, operator: str, left: Value, syntax: Syntax, frame: Frame) -> Value:
        is_and, second = operator in ("&&", "and"), syntax.all("right")
        left = left.as_test if is_and else left
        if left.kind == "constant":
            self.trace.use(left)
            if left.constant is None if operator == "??" else left.truth == is_and:
                right = self.value(second[0], frame)
                return replace(right, path="") if right.role == "name" else right.marked(*left.sources)
            if left.role != "name":
                self.aside(second, frame)
            return left
        right = self.value(second[0], frame)
        if is_and or second[0].inner.kind == "call":
            self.trace.use(left)
        if is_and:
            return right.marked(*left.sources) if right.truth is False else either([Value(sources=left.sources), right])
        return with_fallback(left, right, syntax)

    def _own(self, branches: list[Syntax]) -> list[Syntax]:
        """Without those that are known to be for another tool, or a dispatcher would take quadratic time."""
        if self.trace.dispatched or self.trace.is_setup:
            return branches
        return [one for one in branches if self.branches.get(one, self.tool) == self.tool]

    def _block(self, syntax: Syntax, frame: Frame) -> Value:
        statements = self._own(syntax.children)
        declarations = (one for child in statements for one in (child, *child.children))
        is_scope = syntax.node.type in ("statement_block", "statement_list")
        local = [name.text for one in declarations for name in one.all("local")] if is_scope else []
        hidden = {name: frame.names[name] for name in local if name in frame.names}
        last = self.run(sorted(statements, key=lambda one: not (is_scope and one.kind == "function")), frame)
        frame.names |= hidden
        return last

    def _if(self, syntax: Syntax, frame: Frame) -> Value:
        def arms() -> Iterator[_Arm]:
            waiting = [syntax]
            for one in waiting:  # the list grows as it is read
                self.value(one.part("first"), frame)
                yield _Arm(one, self.value(one.part("condition"), frame).as_test, one.all("then"))
                waiting += self._own(one.all("further")) or [
                    other for other in one.all("otherwise") if other.kind == "if"
                ]
            rest = syntax.all("otherwise") if "further" in syntax.parts else waiting[-1].all("otherwise")
            if rest:
                yield _Arm(rest[0], Value("constant", True), rest)

        return NOTHING if _only_logs(syntax) else self._choose(arms(), frame, "expression" in syntax.node.type)

    def _switch(self, syntax: Syntax, frame: Frame) -> Value:
        self.value(syntax.part("first"), frame)
        subject = self.value(syntax.part("subject"), frame) if "subject" in syntax.parts else None
        cases = syntax.all("case")

        def arms() -> Iterator[_Arm]:
            for case in sorted(self._own(cases), key=lambda one: "test" not in one.parts):
                tests = [self.value(test, frame) for test in case.all("test")] or [Value("constant", True)]
                if subject and "test" in case.parts:
                    tests = [self._equal(subject, test, case) for test in tests]
                possible = [test for test in tests if test.truth is not False] or [
                    replace(tests[0], path="" if tests[1:] else tests[0].path)
                ]
                reached = islice(cases, cases.index(case), None) if "falls" in case.parts else [case]
                yield _Arm(case, either(possible), chain.from_iterable(one.all("body") for one in reached))

        if syntax.node.type.startswith(("type_", "match_")):
            self.trace.use(subject if subject and subject.role != "name" else NOTHING)  # a pattern may take it apart
        self._choose(arms(), frame)
        frame.left = "" if frame.left == "break" else frame.left
        return NOTHING

    def _choose(self, arms: Iterable[_Arm], frame: Frame, is_expression: bool = False) -> Value:
        """Go through each arm that the call can take, and join what they leave behind."""
        ends: list[Frame] = []
        values, tests = [], []
        is_decided = has_doubt = False
        for arm in arms:
            by_name = arm.test.role == "name"
            self.trace.use(arm.test)
            self.trace.tested |= arm.test.sources
            if is_decided or arm.test.truth is False:
                if not by_name:
                    has_doubt = True
                    self.aside(arm.body, frame)
                elif arm.test.path and not arm.at.parts.keys() & {"otherwise", "further"}:
                    self.branches[arm.at] = arm.test.path
                continue
            before = dict(frame.names)
            tests.append(arm.test)
            values.append(self._take(arm, frame))
            _tie_flags(before, frame)
            ends.append(Frame(names=frame.names, left=frame.left, may_go_on=frame.may_go_on))
            frame.names, frame.left, frame.may_go_on = before, "", False
            is_decided = bool(arm.test.truth)
            has_doubt |= is_decided and bool(arm.at.part("condition")) and not by_name
            if by_name:
                break
        if any(end.left for end in ends) or is_expression:
            self.trace.dealt_with.update(holding(tests).marks("failure"))
        _join(frame, ends if is_decided else [*ends, Frame(names=frame.names)])
        frame.may_go_on |= has_doubt and bool(frame.left)
        return either(values)

    def _take(self, arm: _Arm, frame: Frame) -> Value:
        steps, returned, caught = self.steps, len(frame.returned), frame.caught
        is_branch = arm.test.role == "name" and not self.trace.aside
        if is_branch:
            self.trace.entered[arm.at] = True
        self._catch_in(arm.at, frame)
        value = self.run(arm.body, frame)
        frame.caught = caught
        if is_branch and self.steps - steps < 5:  # it only looks up a fact about the tool
            del self.trace.entered[arm.at]
        self.trace.dispatched |= arm.at in self.trace.entered
        if frame.left == "throw" or any(_is_refusal(one) for one in frame.returned[returned:]):
            for absent in arm.test.marks("absent"):
                self.trace.note(Mark("refusal", arm.at, absent.argument))
        is_lowered = len(arm.test.parts) == 2 and not frame.left and value.number == arm.test.parts[1].number
        if is_lowered and (cap := capped(arm.test.parts[0], value, arm.at)):
            self.trace.note(cap)
        return value

    def _catch_in(self, syntax: Syntax, frame: Frame) -> None:
        if syntax.kind == "catch" or "caught" in syntax.parts:
            frame.caught = Mark("caught", syntax)
            for target in syntax.all("caught"):
                self.bind(target, Value(sources=frozenset({frame.caught})), frame)

    def _try(self, syntax: Syntax, frame: Frame) -> Value:
        before, caught = dict(frame.names), frame.caught
        self.run(syntax.all("body"), frame)
        ends = [Frame(names=frame.names, left=frame.left, may_go_on=frame.may_go_on)]
        for catch in (child for child in syntax.children if child.kind == "catch"):
            _join(frame, [Frame(names=before), Frame(names=ends[0].names)])
            entering = dict(frame.names)
            self._catch_in(catch, frame)
            self.run(catch.all("body"), frame)
            _tie_flags(entering, frame)
            ends.append(Frame(names=frame.names, left=frame.left, may_go_on=frame.may_go_on))
        frame.caught = caught
        if "finally" in syntax.parts:
            _join(frame, [Frame(names=end.names) for end in ends])
            self.run(syntax.all("finally"), frame)
            ends = [replace(end, names=frame.names) for end in ends]
        _join(frame, ends)
        return NOTHING

    def _loop(self, syntax: Syntax, frame: Frame) -> Value:
        before, sources = dict(frame.names), []
        self.loops += 1
        for clause in (syntax, *syntax.children):
            if "source" in clause.parts and (clause is syntax or "body" not in clause.parts):
                sources.append(self.value(clause.part("source"), frame))
                self.trace.use(sources[-1])
                self.bind(clause.all("target")[0], holding(sources[-1:]), frame)
            elif clause is not syntax and "source" not in syntax.parts and clause not in syntax.all("body"):
                sources.append(self.value(clause, frame))
                self.trace.use(sources[-1])
                self.trace.tested |= sources[-1].sources
        item = self.run(syntax.all("body"), frame)
        _join(frame, [Frame(names=before), Frame(names=frame.names)])
        self.run((one for one in syntax.children if one.node.type == "else_clause"), frame)
        self.loops -= 1
        frame.left = ""
        made = holding([item, *sources], "list", parts=[holding([item])], role="grown", is_shared=self.trace.is_setup)
        return replace(made, verbatim=item.verbatim)

    def _return(self, syntax: Syntax, frame: Frame) -> Value:
        value = self.run(syntax.children, frame)
        if not syntax.children:
            named = (name for function in islice(syntax.outwards("function"), 1) for name in function.all("named"))
            value = either(holding([frame.names.get(name.text, NOTHING)]) for name in named)
        if frame.caught in value.sources:
            error = frame.caught.at.word("caught") if frame.caught and frame.caught.at else ""
            shown = next((one for one in syntax.walk() if one.kind == "name" and one.text == error), syntax)
            value = _failed(value, shown)
        if self.trace.aside:
            self.trace.use(value)
        frame.returned.append(value)
        frame.left = "return"
        return NOTHING

    def _throw(self, syntax: Syntax, frame: Frame) -> Value:
        self._other(syntax, frame)
        frame.left = "throw"
        return NOTHING

    def _break(self, syntax: Syntax, frame: Frame) -> Value:
        frame.left = "break"
        return NOTHING


def _failed(value: Value, at: Syntax) -> Value:
    """Whatever in a returned value holds the caught error."""
    if value.kind == "either" or (value.kind == "list" and len(value.parts) > 1):  # Go returns several results
        return replace(value, parts=[_failed(part, at) for part in value.parts]).marked(
            Mark("failure", at, value="caught")
        )
    return value.failing(at, "caught") if value.marks("caught") else value


def _tie_flags(before: dict[str, Value], frame: Frame) -> None:
    """A constant that is set beside a failure's message stands for that failure: who tests it deals with it."""
    if not frame.left:
        assigned = {name: value for name, value in frame.names.items() if before.get(name) is not value}
        if failures := holding(assigned.values()).marks("failure"):
            frame.names |= {name: v.marked(*failures) for name, v in assigned.items() if v.kind == "constant"}


def _is_spread(syntax: Syntax) -> bool:
    return syntax.kind in ("spread", "keywords")


def _negated(value: Value, at: Syntax) -> Value:
    if (value := value.as_test).kind == "constant":
        return replace(value, constant=not value.constant, failure=None, path="")
    made = holding([value])
    # `not (x is None)` is no longer a test for absence.
    made.sources = made.sources.difference(made.marks("absent"))
    return made.marked(Mark("absent", at, value.argument)) if value.argument else made


def _join(frame: Frame, ends: Sequence[Frame]) -> None:
    """Go on from wherever these paths end."""
    going_on = [end for end in ends if end.left in ("", "break")] or ends
    names = dict(going_on[0].names)
    for end in going_on[1:]:
        names |= {name: either([names.get(name, v), v]) for name, v in end.names.items() if names.get(name) is not v}
    frame.names = {name: value for end in ends for name, value in end.names.items()} | names  # a closure may need them
    frame.left = min(end.left for end in going_on)
    frame.may_go_on = bool(frame.left) and any(end.may_go_on for end in ends)


def _only_logs(syntax: Syntax) -> bool:
    """Whether an `if` has no other effect than a line in a log."""
    if syntax.parts.keys() != {"condition", "then"} or any(s.kind == "call" for s in syntax.all("condition")[0].walk()):
        return False
    body = syntax.all("then")[0]
    calls = [one.inner for one in (body.children if body.kind == "block" else [body])]
    return all(says("log_call", call.word("callee")) and "console.log" not in call.text for call in calls)


def _is_refusal(result: Value) -> bool:
    return bool(result.marks("failure")) or any(
        part.fields.get("isError", NOTHING).truth or part.path.endswith("Error") for part in (result, *result.parts)
    )
