"""The third layer of a trace: statements, and the paths that a call can take through them."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

from auditkit.code.handlers.expressions import Expressions
from auditkit.code.handlers.operations import capped, equal, operate, with_fallback
from auditkit.code.handlers.values import NOTHING, Frame, Mark, Value, either, holding
from auditkit.code.handlers.words import says
from auditkit.code.syntax import Syntax


class _Arm(NamedTuple):
    at: Syntax
    test: Value
    body: Iterable[Syntax]


class Statements(Expressions):
    def _declare(self, syntax: Syntax, frame: Frame) -> Value:
        value = self.value(syntax.part("value"), frame)
        if "type" in syntax.parts and "value" not in syntax.parts:
            value = self._of_type(syntax, Value(), frame)
        for target in syntax.all("target"):
            if operator := syntax.word("operator"):
                old = self.value(target, frame)
                if operator in ("||=", "??="):
                    value = with_fallback(old, value, syntax)
                else:
                    value = operate(operator, old, value, syntax, self.trace)
            self.bind(target, value, frame, syntax.kind == "declare" or syntax.language == "python")
        return value

    _assign = _declare

    def _own(self, branches: list[Syntax]) -> list[Syntax]:
        """Without those that are known to be for another tool, or a dispatcher would take quadratic time."""
        if self.trace.dispatched or self.trace.is_setup:
            return branches
        return [one for one in branches if self.program.branches.get(one, self.trace.tool) == self.trace.tool]

    def _block(self, syntax: Syntax, frame: Frame) -> Value:
        """Outside Python a block is a scope: its functions exist from its start, and its names hide outer ones."""
        statements = self._own(syntax.children)
        declarations = (one for child in statements for one in (child, *child.children))
        is_scope = syntax.type in ("statement_block", "statement_list")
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
                nested = [other for other in one.all("otherwise") if other.kind == "if"]
                waiting += self._own(one.all("further")) or nested
            rest = syntax.all("otherwise") if "further" in syntax.parts else waiting[-1].all("otherwise")
            if rest:
                yield _Arm(rest[0], Value("constant", True), rest)

        return NOTHING if _only_logs(syntax) else self._choose(arms(), frame, "expression" in syntax.type)

    def _switch(self, syntax: Syntax, frame: Frame) -> Value:
        self.value(syntax.part("first"), frame)
        subject = self.value(syntax.part("subject"), frame) if "subject" in syntax.parts else None
        cases = syntax.all("case")

        def arms() -> Iterator[_Arm]:
            for case in sorted(self._own(cases), key=lambda one: "test" not in one.parts):
                tests = [self.value(test, frame) for test in case.all("test")] or [Value("constant", True)]
                if subject and "test" in case.parts:
                    tests = [equal(subject, test, case, self.trace) for test in tests]
                possible = [test for test in tests if test.truth is not False]
                failed = replace(tests[0], other_tool="") if tests[1:] else tests[0]
                reached = islice(cases, cases.index(case), None) if "falls" in case.parts else [case]
                yield _Arm(case, either(possible or [failed]), chain.from_iterable(one.all("body") for one in reached))

        if syntax.type.startswith(("type_", "match_")):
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
                elif arm.test.other_tool and not arm.at.parts.keys() & {"otherwise", "further"}:
                    self.program.branches[arm.at] = arm.test.other_tool
                continue
            before = dict(frame.names)
            tests.append(arm.test)
            values.append(self._take(arm, frame))
            _tie_flags(before, frame)
            ends.append(copy(frame))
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
        """Go through one arm. It may be the tool's own branch, refuse a missing argument, or cap one."""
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
        ends = [copy(frame)]
        for catch in (child for child in syntax.children if child.kind == "catch"):
            _join(frame, [Frame(names=before), Frame(names=ends[0].names)])
            entering = dict(frame.names)
            self._catch_in(catch, frame)
            self.run(catch.all("body"), frame)
            _tie_flags(entering, frame)
            ends.append(copy(frame))
        frame.caught = caught
        if "finally" in syntax.parts:
            _join(frame, [Frame(names=end.names) for end in ends])
            self.run(syntax.all("finally"), frame)
            ends = [replace(end, names=frame.names) for end in ends]
        _join(frame, ends)
        return NOTHING

    def _loop(self, syntax: Syntax, frame: Frame) -> Value:
        """The body is traced once. The value is the list that a comprehension makes."""
        before, sources = dict(frame.names), []
        self.loops += 1
        for clause in (syntax, *syntax.children):
            if "source" in clause.parts and (clause is syntax or "body" not in clause.parts):
                sources.append(self.value(clause.part("source"), frame))
                self.trace.use(sources[-1])
                self.bind(clause["target"], holding(sources[-1:]), frame)
            elif clause is not syntax and "source" not in syntax.parts and clause not in syntax.all("body"):
                sources.append(self.value(clause, frame))
                self.trace.use(sources[-1])
                self.trace.tested |= sources[-1].sources
        item = self.run(syntax.all("body"), frame)
        _join(frame, [Frame(names=before), Frame(names=frame.names)])
        self.run((one for one in syntax.children if one.type == "else_clause"), frame)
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
        parts = [_failed(part, at) for part in value.parts]
        return replace(value, parts=parts).marked(Mark("failure", at, value="caught"))
    return value.failing(at, "caught") if value.marks("caught") else value


def _tie_flags(before: dict[str, Value], frame: Frame) -> None:
    """A constant that is set beside a failure's message stands for that failure: who tests it deals with it."""
    if not frame.left:
        assigned = {name: value for name, value in frame.names.items() if before.get(name) is not value}
        if failures := holding(assigned.values()).marks("failure"):
            frame.names |= {name: v.marked(*failures) for name, v in assigned.items() if v.kind == "constant"}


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
    if syntax.parts.keys() != {"condition", "then"} or any(s.kind == "call" for s in syntax["condition"].walk()):
        return False
    body = syntax["then"]
    calls = [one.inner for one in (body.children if body.kind == "block" else [body])]
    return all(says("log_call", call.word("callee")) and "console.log" not in call.text for call in calls)


def _is_refusal(result: Value) -> bool:
    return bool(result.marks("failure")) or any(
        part.fields.get("isError", NOTHING).truth or part.path.endswith("Error") for part in (result, *result.parts)
    )
