"""Names, members and calls: how a trace gets from one function of the folder to the next."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from auditkit.code.library import Call, Library, as_record, says, sort_of, with_fallback
from auditkit.code.program import Program
from auditkit.code.syntax import File, Syntax, bound_names, parameters_of
from auditkit.code.values import ARGUMENTS, NOTHING, TOOL_NAME, Frame, Mark, Value, either, holding
from auditkit.code.walk import TooLong, Walk
from auditkit.reading.text import loosely

_MOST_DEPTH = 12
_STEPS_A_LEVEL = 1_000
_MOST_CALLEES = 4
_UNSET = Value("constant")  # an argument that a call leaves out


class Tracer(Walk):
    """`named` is what a table that we cannot read is taken to hold under the tool's name."""

    def __init__(self, program: Program, tool: str = "", named: Value | None = None) -> None:
        super().__init__(tool, program.branches)
        self.program, self.project, self.named = program, program.project, named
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

    # Names

    def _defined(self, name: str, definitions: Sequence[Syntax]) -> Value:
        """A name from outside the calls under way. It is worked out once, when a trace first needs it."""
        known, key = self.program.known, (definitions[0], name)
        if key not in known:
            known[key] = Value(path=name)  # for a name that is defined by itself
            with suppress(TooLong):
                known[key] = either([Tracer(self.program)._definition(name, one) for one in definitions])
        return known[key]

    def _definition(self, name: str, syntax: Syntax) -> Value:
        frame = Frame()
        if syntax.kind == "class":
            return Value("class", syntax=syntax)
        if syntax.kind in ("function", "import", "same"):
            return self.value(syntax, frame)
        if syntax.kind in ("declare", "assign") and "value" in syntax.parts and "operator" not in syntax.parts:
            value = self.value(syntax.part("value"), frame)
            if "target" not in syntax.parts or syntax.parts.keys() & {"member", "export"}:
                return value
            self.bind(syntax.all("target")[0], value, frame)
            return frame.names.get(name, Value(path=name))
        function = next(syntax.outwards("function"), syntax)
        if name == function.word("receiver"):
            return self._this(syntax, frame)
        return self._of_type(syntax, Value(path=name), frame)

    def _of_type(self, declared: Syntax, value: Value, frame: Frame) -> Value:
        """Where we know nothing else of a value, its declared type says which methods it has."""
        if value.kind != "unknown" or value.sources or "type" not in declared.parts:
            return value
        of_type = self.value(declared.part("type"), frame)
        if of_type.kind == "class":
            return self.program.instance(of_type.syntax)
        return Value(path=of_type.path or value.path)

    def _name(self, syntax: Syntax, frame: Frame) -> Value:
        name = syntax.text
        if holder := _holder(name, frame):
            return holder.names[name]
        is_bundled_sdk = name == "McpServer" and b"_registeredTools" in syntax.file.data
        found = [] if is_bundled_sdk else self.project.definitions(name, syntax)
        if not found and name == "exports":
            return Value("module", syntax=syntax)
        return self._defined(name, found) if found else Value(path=name)

    def _this(self, syntax: Syntax, frame: Frame) -> Value:
        if holder := _holder("this", frame):
            return holder.names["this"]
        if owner := next(syntax.outwards("function"), syntax).part("owner"):
            return self.program.instance(self.value(owner, frame).syntax)
        return self.program.instance(next(syntax.outwards("class"), None))

    def _super(self, syntax: Syntax, frame: Frame) -> Value:
        base = self.value(next(syntax.outwards("class"), syntax).part("base"), frame)
        return replace(base, owner=self._this(syntax, frame))

    def _import(self, syntax: Syntax, frame: Frame) -> Value:
        found = self.project.imported(syntax)
        if definitions := [one for one in found if isinstance(one, Syntax)]:
            return self._defined(syntax.word("key") or "default", definitions)
        if found or self.project.module(syntax.word("module"), syntax.file):
            return Value("module", syntax=syntax) if found else Value(path=syntax.word("name"))
        module = syntax.word("module").removeprefix("node:").replace("/", ".").lstrip(".")
        return Value(path=".".join(filter(None, (module, syntax.word("key")))))

    def _function(self, syntax: Syntax, frame: Frame) -> Value:
        value = Value("function", syntax=syntax, frame=frame)
        self._closures.append(value)
        for decorator in reversed(syntax.all("decorator")):
            if decorator.text != "property":
                value = self.call(Call(decorator, self.value(decorator, frame), [value], {}))
        if "name" in syntax.parts:
            frame.names[syntax.word("name")] = value
        return value

    def _declare(self, syntax: Syntax, frame: Frame) -> Value:
        value = self.value(syntax.part("value"), frame) if "value" in syntax.parts else NOTHING
        if "type" in syntax.parts and "value" not in syntax.parts:
            value = self._of_type(syntax, Value(), frame)
        for target in syntax.all("target"):
            if operator := syntax.word("operator"):
                old = self.value(target, frame)
                is_choice = operator in ("||=", "??=")
                value = with_fallback(old, value, syntax) if is_choice else self.operate(operator, old, value, syntax)
            self.bind(target, value, frame, syntax.kind == "declare" or syntax.file.language == "python")
        return value

    _assign = _declare

    def bind(self, target: Syntax, value: Value, frame: Frame, declares: bool = True) -> None:
        target = target.inner
        if target.kind == "name":
            if value.argument:
                self.trace.note(Mark("read", target, value.argument))
            holder = frame if declares else _holder(target.text, frame)
            if holder is not frame or frame.leaks or self.loops or self.trace.aside:
                self.trace.use(value)
            if holder:
                if not self.trace.aside:  # a `catch` may still see the old value
                    self.trace.used |= frame.names.get(target.text, value).sources - value.sources
                frame.names[target.text] = value
            if holder is not frame:
                self.trace.followed &= holder is not None
                if holder:
                    holder.names[target.text] = either([holder.names[target.text], value])
        elif target.kind == "parameter":
            if "default" in target.parts and (value is _UNSET or target.file.language != "python"):
                value = with_fallback(value, self.value(target.part("default"), frame), target)
            for inner in target.all("target")[:1]:
                self.bind(inner, self._of_type(target, value, frame), frame, declares)
            if "member" in target.parts and "this" in frame.names:
                self._store(frame.names["this"], Value("constant", target.word("member")), value)
        elif target.kind == "member":
            self._store(self.value(target.part("object"), frame), self.key(target, frame), value)
        elif target.kind in ("object", "list"):
            self._take_apart(target, value, frame, declares)
        else:
            self.trace.use(value, self.value(target, frame))
            frame.names |= dict.fromkeys(bound_names(target), holding([value]))

    def _take_apart(self, pattern: Syntax, value: Value, frame: Frame, declares: bool) -> None:
        taken = set()
        for position, child in enumerate(pattern.children):
            if child.kind == "spread":
                fields = {key: field for key, field in value.fields.items() if key not in taken}
                rest = holding([*fields.values(), *value.parts], "object", fields=fields, parts=value.parts)
                self.bind(child.children[0], rest if value.kind == "object" else holding([value]), frame, declares)
            elif pattern.kind == "object":
                taken.add((key := self.key(child, frame)).words)
                self.bind(child.part("value") or child, self.member(value, key, child), frame, declares)
            else:
                items = (_item(option, position).marked(*value.marks("failure")) for option in value.options)
                self.bind(child, either(items), frame, declares)

    def _store(self, owner: Value, key: Value, value: Value) -> None:
        self.trace.use(key, value)
        for target in owner.options:
            if target.kind not in ("object", "list") or (target.is_shared and not self.trace.is_setup):
                self.trace.followed &= target.kind == "constant"
                continue
            if self.trace.aside:
                continue
            target.sources |= value.sources
            if key.kind != "constant":
                target.parts = [*target.parts, holding([value])]
            else:
                # It may be stored on one path only, so what was there stays possible.
                old = target.fields.get(str(key.constant))
                target.fields[str(key.constant)] = either([old, value]) if old and old.truth is None else value

    # Members

    def member(self, owner: Value, key: Value, at: Syntax) -> Value:
        self.trace.use(key)
        found = either(self._member_of(option, key, at) for option in _owners(owner))
        if key.role == "name" and not self.trace.aside:
            found = self.named if self.named and found.kind == "unknown" and not owner.role else found
            self.trace.dispatched |= found.kind in ("function", "object", "class")
        failures = [mark for mark in owner.marks("failure") if mark not in found.sources]
        return found if found.kind in ("object", "list", "function") else found.marked(*failures)

    def _member_of(self, owner: Value, key: Value, at: Syntax) -> Value:
        name = str(key.constant)
        if key.kind != "constant":
            return owner if owner.kind == "function" else holding([owner, replace(key, verbatim=frozenset())])
        if name in owner.fields:
            found = owner.fields[name]
            if owner.role in ("arguments", "parsed"):
                self.trace.note(Mark("read", at, name))
                return found.marked(Mark("parsed")) if owner.role == "parsed" else found
            is_reassigned = owner.syntax and len(owner.syntax.names.get(name, ())) > 1 and found.kind == "constant"
            if not is_reassigned:
                is_method = found.syntax and "key" in found.syntax.parts
                return replace(found, owner=owner) if is_method else either([found, *_open_parts(owner)])
        if owner.role in ("arguments", "parsed"):
            return self._other_argument(owner, name, at)
        if owner.kind == "module" and owner.syntax:
            files = [one for one in self.project.imported(owner.syntax) if isinstance(one, File)]
            if found_there := self.project.exported(files if owner.syntax.kind == "import" else [at.file], name):
                return self._defined(name, found_there)
            return owner if name == "default" else Value(path=name)
        if owner.kind in ("object", "class") and owner.syntax:
            return self._of_class(owner, owner.syntax, name, at) or self._method(owner, name, owner.syntax.word("name"))
        if owner.kind == "object" and not owner.path:
            is_complete = not (owner.parts or owner.is_shared or owner.role)
            return NOTHING if is_complete else holding(owner.parts)
        if owner.kind == "list" and isinstance(key.constant, int):
            return _item(owner, key.constant)
        if (owner.kind == "constant" and name == "value") or (owner.path and name == "default"):
            return owner
        if owner.kind == "function" and name[:1].isupper():  # the type that a generic function is called with
            return owner
        found = self._method(owner, name, owner.path)
        return replace(found, verbatim=frozenset()) if name == "length" else found

    def _method(self, owner: Value, name: str, path: str) -> Value:
        return holding([owner], path=f"{path[-100:]}.{name}" if path else "", owner=owner)

    def _other_argument(self, arguments: Value, name: str, at: Syntax) -> Value:
        """A key of the arguments that the schema does not have."""
        is_struct = at.file.language == "go" and at.kind == "member" and "key" in at.parts
        if arguments.role == "arguments" and not is_struct:
            self.trace.note(Mark("read", at, name))
            return Value(sources=frozenset({Mark("hidden", at, name)}), argument=name)
        # A struct or a model may spell it in its own way.
        tagged = [key for key in arguments.fields if (name, key) in self.program.json_tags]
        if len(spelt := tagged or [key for key in arguments.fields if loosely(key) == loosely(name)]) == 1:
            return self._member_of(arguments, Value("constant", spelt[0]), at)
        return self.trace.computed(arguments)

    def _of_class(self, owner: Value, of_class: Syntax, name: str, at: Syntax, depth: int = 0) -> Value | None:
        if not (found := self.program.members(of_class).get(name)):
            bases = (self.value(base, Frame()) for base in of_class.all("base") if depth < _MOST_DEPTH)
            inherited = (self._of_class(owner, base.syntax, name, at, depth + 1) for base in bases if base.syntax)
            return next(filter(None, inherited), None)
        value, first = self._defined(name, found), found[0]
        if first.kind != "function":
            return value
        receiver = first.word("receiver")
        if first.file.language == "python" and (
            not receiver or (owner.kind == "class" and not owner.owner and receiver == "self")
        ):
            return value
        bound = replace(value, owner=owner.owner or owner)
        is_getter = "getter" in first.parts or first.word("decorator") == "property"
        return self.call(Call(at, bound, [], {})) if is_getter else bound

    # Calls

    def _call(self, syntax: Syntax, frame: Frame) -> Value:
        written = syntax.all("callee")[0].inner
        call = Call(syntax, self._callee(written, frame), *self._arguments(syntax, frame))
        if says("log_call", written.text[-80:]) and sort_of(call.callee.path) != "prints":
            return Value()
        if sort_of(call.callee.path) == "fills" and (source := _arguments_in(call)):
            target = syntax.all("arguments")[0].children[-1]
            self.bind(target, replace(source, role="parsed"), frame, False)
            if not target.text.startswith("&"):  # others may hold the same pointer
                self.trace.use(source)
            return Value()
        return self.call(call)

    def _callee(self, written: Syntax, frame: Frame) -> Value:
        if written.kind != "member" or "key" not in written.parts:
            return self.value(written, frame)
        owner, name = self.value(written.part("object"), frame), written.word("key")

        def method(one: Value) -> Value:
            has_it = one.kind == "module" or (one.syntax and one.kind in ("object", "class") and one.role != "parsed")
            if has_it or (name in one.fields and not one.role and written.file.language != "python"):
                return self._member_of(one, Value("constant", name), written)
            return holding([one], path=f"{one.path[-100:]}.{name}", owner=one)

        options = _owners(owner)
        is_data = all(not one.path and not one.syntax and name not in one.fields for one in options)
        return holding([owner], path=f".{name}", owner=owner) if is_data else either(map(method, options))

    def _arguments(self, syntax: Syntax, frame: Frame) -> tuple[list[Value], dict[str, Value]]:
        given = [self.trace.computed(self.value(one, frame)) for one in syntax.all("bound")]
        named: dict[str, Value] = {}
        listed = syntax.part("arguments")
        for one in listed.children if listed else syntax.all("argument"):
            value = self.value(
                one.part("value")
                if one.kind == "pair"
                else one.children[0]
                if one.kind in ("spread", "keywords")
                else one,
                frame,
            )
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
            return self.trace.computed(
                callee, self.call(call._replace(callee=replace(inner[0], owner=callee.owner))), path="wrapped"
            )
        made = self.library.call(call._replace(named={k: v for k, v in call.named.items() if k != "**" or not v.role}))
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
        made = call.callee.owner or Value("object", syntax=of_class, is_shared=self.trace.is_setup)
        name = "__init__" if of_class.file.language == "python" else "constructor"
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
        lacks_self = function.file.language == "python" and "receiver" in function.parts and not given
        if owner := call.callee.owner or (self._this(function, frame) if lacks_self else None):
            frame.names["this"] = owner
            if function.file.language == "python":
                given.insert(0, owner)
            elif "receiver" in function.parts:
                frame.names[function.word("receiver")] = owner
        for parameter in parameters_of(function):
            target = (parameter.part("target") or parameter).inner
            if target.kind == "spread":
                self.bind(target.children[0], holding(given, "list", parts=given), frame)
                given = []
            elif target.kind == "keywords":
                self.bind(target.children[0], holding(named.values(), "object", fields=named), frame)
                named = {}
            elif target.kind != "nothing":
                unset = _UNSET if others.kind != "unknown" and "Depends" not in parameter.text else others
                self.bind(parameter, given.pop(0) if given else named.pop(target.text, unset), frame)
                for further in parameter.all("target")[1:]:  # `a, b string`
                    self.bind(further, given.pop(0) if given else Value(), frame)
        frame.names["..."] = holding(given)  # JavaScript's `arguments` can still reach these
        self.trace.use(*named.values())  # an alias, or a keyword that a decorator takes


def _holder(name: str, frame: Frame | None) -> Frame | None:
    while frame and name not in frame.names:
        frame = frame.parent
    return frame


def _owners(value: Value) -> list[Value]:
    """What it may be when a member is taken from it, which is never null."""
    options = [one for one in value.options if one.kind != "constant" or one.constant is not None]
    return options or [Value(path="unset")]


def _open_parts(value: Value) -> list[Value]:
    """What may have replaced any key of an object."""
    return [holding(value.parts)] if value.parts and not value.syntax else []


def _item(value: Value, position: int) -> Value:
    if value.kind == "list" and not value.role and 0 <= position < len(value.parts):
        return value.parts[position]
    # In Go, a value may come with an `ok` or an `err`.
    if position == 0 and value.kind != "list":
        return value
    return Value() if value.kind == "json" else holding([value.as_test])


def _arguments_in(call: Call) -> Value | None:
    if call.owner.role == "request":
        return call.owner.fields["arguments"]
    first = call.nth(0).parts[0] if call.nth(0).kind == "json" else call.nth(0)
    return first if first.role == "arguments" else None
