"""Tracing a call through the server's code, without running any of it.

The trace errs on one side. Whatever it cannot follow counts as a use of all that went in, so that no argument is
called unused in error, and a fault is noted only on a path that the call can take.

It has four layers: `Names`, `Expressions`, `Statements`, and here functions and their calls.
"""

import re
from dataclasses import replace

from auditkit.code.handlers.library import Library
from auditkit.code.handlers.operations import as_record
from auditkit.code.handlers.statements import Statements
from auditkit.code.handlers.trace import Program
from auditkit.code.handlers.values import ARGUMENTS, NOTHING, TOOL_NAME, UNSET, Call, Frame, Value, either, holding
from auditkit.code.handlers.words import says, sort_of
from auditkit.code.syntax import Syntax

_MOST_DEPTH = 12
_STEPS_A_LEVEL = 1_000
_MOST_CALLEES = 4


class Tracer(Statements):
    def __init__(self, program: Program, tool: str = "", named: Value | None = None) -> None:
        super().__init__(program, tool, named)
        self.library = Library(self.trace, self._callback, self.member)
        self.outside: list[Call] = []  # the calls that a setup made to code outside the folder
        self._closures: list[Value] = []
        self._active: list[Syntax] = []
        self._called: set[tuple[Syntax, Frame | None]] = set()

    def finish(self) -> None:
        """A function that was made and not seen to be called may still be, and use what it closes over."""
        self.trace.aside += 1
        for closure in self._closures:  # the list grows as it is read
            if closure.syntax and (closure.syntax, closure.frame) not in self._called:
                self.trace.use(self.call(Call(closure.syntax, closure, [Value()] * 3, {})))
        self.trace.aside -= 1

    def _function(self, syntax: Syntax, frame: Frame) -> Value:
        value = Value("function", syntax=syntax, frame=frame)
        self._closures.append(value)
        for decorator in reversed(syntax.all("decorator")):
            if syntax.language == "python" and decorator.text != "property":
                value = self.call(Call(decorator, self.value(decorator, frame), [value], {}))
        if "name" in syntax.parts:
            frame.names[syntax.word("name")] = value
        return value

    def _call(self, syntax: Syntax, frame: Frame) -> Value:
        written = syntax["callee"].inner
        call = Call(syntax, self._callee(written, frame), *self._arguments(syntax, frame))
        if says("log_call", written.text[-80:]) and sort_of(call.callee.path) != "prints":
            return Value()
        if sort_of(call.callee.path) == "fills" and (source := _arguments_in(call)):  # Go parses them into a pointer
            target = syntax.arguments[-1]
            self.bind(target, replace(source, role="parsed"), frame, False)
            if not target.text.startswith("&"):  # others may hold the same pointer
                self.trace.use(source)
            return Value()
        return self.call(call)

    def _arguments(self, syntax: Syntax, frame: Frame) -> tuple[list[Value], dict[str, Value]]:
        given = [self.trace.computed(self.value(one, frame)) for one in syntax.all("bound")]
        named: dict[str, Value] = {}
        for one in syntax.arguments:
            value = self.value(one.value if one.kind in ("pair", "spread", "keywords") else one, frame)
            if one.kind == "pair":
                named[one.word("key")] = value
            elif one.kind == "keywords" and value.kind == "object" and not value.parts:
                named |= value.fields | ({"**": value} if value.role else {})
            elif one.kind == "keywords":
                named["**"] = self.trace.computed(value)
            elif one.kind == "spread":
                is_exact = value.kind == "list" and not value.role
                self.trace.use(NOTHING if is_exact else value)
                given += value.parts if is_exact else [holding([value])] * 3
            else:
                given.append(value)
        return given, named

    def _callback(self, call: Call) -> Value:
        return Value() if self.trace.is_setup else self.call(call)

    def call(self, call: Call) -> Value:
        callee = call.callee
        if callee.kind == "either":
            options = [option for option in callee.options if option.kind != "constant"]
            if 0 < len(options) <= _MOST_CALLEES:
                return either([self.call(call._replace(callee=option)) for option in options])
        if callee.kind == "class" and callee.syntax:
            return self._construct(call, callee.syntax)
        if callee.kind == "function" and callee.syntax and self._can_enter(callee.syntax):
            return self._enter(call, callee.syntax)
        if self.trace.is_setup:
            self.outside.append(call)
            if says("registers", callee.path) or says("dispatcher", callee.path):
                return call.nth(0) if call.nth(0).is_function else callee  # a decorator gives it back
        elif callee.kind == "unknown" and (inner := [part for part in callee.parts if part.kind == "function"]):
            # A wrapper from outside calls the function, and may make anything of its result.
            self.trace.followed = False
            result = self.call(call._replace(callee=replace(inner[0], owner=callee.owner)))
            return self.trace.computed(callee, result, path="wrapped")
        # Arguments that were passed as `**arguments` are among the keywords already.
        keywords = {key: value for key, value in call.named.items() if key != "**" or not value.role}
        made = self.library.call(call._replace(named=keywords))
        looks_for_tool = re.search(r"^next$|\.find$", callee.path) and TOOL_NAME in made.sources
        if self.named and looks_for_tool and not self.trace.dispatched:
            self.trace.dispatched = True
            return self.named
        return made

    def _can_enter(self, function: Syntax) -> bool:
        body = function.part("body")
        # A method that only stands for those of subclasses says nothing of what they do.
        is_stub = body and all(re.match(r"pass|\.\.\.|raise |throw |[rf]?['\"]", one.text) for one in body.children)
        is_method = function.parts.keys() & {"member", "receiver"}
        # The longer a trace has run, the less deep it goes.
        is_deep = len(self._active) + self.steps // _STEPS_A_LEVEL >= _MOST_DEPTH or self._active.count(function) > 1
        # Where only uses count, a function that closes over nothing is simply taken to use all that it is given.
        is_idle = self.trace.aside and not self.trace.is_setup and not any(function.outwards("function"))
        return not (is_deep or is_idle or function.node.has_error or (is_stub and is_method))

    def _construct(self, call: Call, of_class: Syntax) -> Value:
        """A class with no constructor in the folder is taken for a model, which keeps what it is given."""
        made = call.callee.owner or Value("object", syntax=of_class, is_shared=self.trace.is_setup)
        name = "__init__" if of_class.language == "python" else "constructor"
        if constructor := self._of_class(made, of_class, name, call.at):
            self.call(call._replace(callee=constructor))
        elif call.named.get("**", NOTHING).role and not call.given:
            return replace(call.named["**"], role="parsed")
        elif call.nth(0).role == "name":  # an enum of the tools' names
            return call.nth(0)
        else:
            made.fields |= call.named
            made.parts = [self.trace.computed(*call.values)]
            made.sources |= made.parts[0].sources
            return as_record(made, call.at)
        return made

    def _enter(self, call: Call, function: Syntax) -> Value:
        frame = Frame(call.callee.frame)
        self._called.add((function, call.callee.frame))
        if not self.trace.aside and function.word("name") + function.word("key") not in ("__init__", "constructor"):
            self.trace.entered.setdefault(function, ARGUMENTS in holding(call.values[1:]).sources)
        self._active.append(function)
        self.trace.calls.append(call.at)
        loops, self.loops = self.loops, 0
        self._pass(call, function, frame)
        last = self.run(function.all("result") or function.all("body"), frame)
        self.loops = loops
        self.trace.calls.pop()
        self._active.pop()
        return last if "result" in function.parts else either(frame.returned + ([] if frame.left else [NOTHING]))

    def _pass(self, call: Call, function: Syntax, frame: Frame) -> None:
        """Give each parameter its value."""
        given, named = list(call.given), dict(call.named)
        others = named.pop("**", NOTHING)
        lacks_self = function.language == "python" and "receiver" in function.parts and not given
        if owner := call.callee.owner or (self._this(function, frame) if lacks_self else None):
            frame.names["this"] = owner
            if function.language == "python":
                given.insert(0, owner)
            elif "receiver" in function.parts:
                frame.names[function.word("receiver")] = owner
        for parameter in function.parameters:
            target = (parameter.part("target") or parameter).inner
            if target.kind == "spread":
                self.bind(target.children[0], holding(given, "list", parts=given), frame)
                given = []
            elif target.kind == "keywords":
                self.bind(target.children[0], holding(named.values(), "object", fields=named), frame)
                named = {}
            elif target.kind != "nothing":
                unset = UNSET if others.kind != "unknown" and "Depends" not in parameter.text else others
                self.bind(parameter, given.pop(0) if given else named.pop(target.text, unset), frame)
                for further in parameter.all("target")[1:]:  # `a, b string`
                    self.bind(further, given.pop(0) if given else Value(), frame)
        frame.names["..."] = holding(given)  # JavaScript's `arguments` can still reach these
        self.trace.use(*named.values())  # an alias, or a keyword that a decorator takes


def _arguments_in(call: Call) -> Value | None:
    if call.owner.role == "request":
        return call.owner.fields["arguments"]
    first = call.nth(0).parts[0] if call.nth(0).kind == "json" else call.nth(0)
    return first if first.role == "arguments" else None
