"""The first layer of a trace: the value of a name or of a member, and how each is given one."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from auditkit.code.handlers.operations import with_fallback
from auditkit.code.handlers.trace import Program, Trace
from auditkit.code.handlers.values import NOTHING, UNSET, Call, Frame, Mark, Value, either, holding
from auditkit.code.syntax import File, Syntax, bound_names
from auditkit.reading.text import loosely

_MOST_STEPS = 60_000
_MOST_BASES = 12  # above one class


class TooLong(Exception):
    """The trace has taken more steps than one tool is given."""


class Names:
    """A node of the kind KIND is traced by the method `_KIND`, of this layer or a later one."""

    def __init__(self, program: Program, tool: str = "", named: Value | None = None) -> None:
        self.program, self.project, self.trace = program, program.project, Trace(tool)
        self.named = named  # what a table that we cannot read is taken to hold under the tool's name
        self.steps = 0
        self.loops = 0  # that the function under way is in

    def call(self, call: Call) -> Value:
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

    # Names

    def _defined(self, name: str, definitions: Sequence[Syntax]) -> Value:
        """A name from outside the calls under way. It is worked out once, when a trace first needs it."""
        known, key = self.program.known, (definitions[0], name)
        if key not in known:
            known[key] = Value(path=name)  # for a name that is defined by itself
            with suppress(TooLong):
                known[key] = either([type(self)(self.program)._definition(name, one) for one in definitions])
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
            self.bind(syntax["target"], value, frame)
            return frame.names.get(name, Value(path=name))
        function = syntax.around("function") or syntax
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
        if owner := (syntax.around("function") or syntax).part("owner"):
            return self.program.instance(self.value(owner, frame).syntax)
        return self.program.instance(syntax.around("class"))

    def _super(self, syntax: Syntax, frame: Frame) -> Value:
        base = self.value((syntax.around("class") or syntax).part("base"), frame)
        return replace(base, owner=self._this(syntax, frame))

    def _import(self, syntax: Syntax, frame: Frame) -> Value:
        found = self.project.imported(syntax)
        if definitions := [one for one in found if isinstance(one, Syntax)]:
            return self._defined(syntax.word("key") or "default", definitions)
        if found or self.project.module(syntax.word("module"), syntax.file):
            return Value("module", syntax=syntax) if found else Value(path=syntax.word("name"))
        module = syntax.word("module").removeprefix("node:").replace("/", ".").lstrip(".")
        return Value(path=".".join(filter(None, (module, syntax.word("key")))))

    # Members

    def key(self, syntax: Syntax, frame: Frame) -> Value:
        """Of a member, a pair, or a name that stands for both key and value."""
        is_field = syntax.word("key").isidentifier() and "lookup" not in syntax.parts
        if "computed" in syntax.parts and not is_field:
            return self.value(syntax.part("computed"), frame)
        return Value("constant", syntax.word("key") or next(bound_names(syntax), ""))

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
        if owner.is_arguments:
            return self._argument(owner, name, at)
        if found := owner.fields.get(name):
            if found.syntax and "key" in found.syntax.parts:  # a method of an object
                return replace(found, owner=owner)
            is_reassigned = owner.syntax and len(owner.syntax.names.get(name, ())) > 1 and found.kind == "constant"
            if not is_reassigned:  # what was spread into a plain object may have replaced any key
                return either([found, holding(owner.parts)] if owner.parts and not owner.syntax else [found])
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

    def _argument(self, arguments: Value, name: str, at: Syntax) -> Value:
        """A key of the call's arguments, which the schema may lack."""
        if found := arguments.fields.get(name):
            self.trace.note(Mark("read", at, name))
            return found.marked(Mark("parsed")) if arguments.role == "parsed" else found
        is_struct = at.language == "go" and at.kind == "member" and "key" in at.parts
        if arguments.role == "arguments" and not is_struct:
            self.trace.note(Mark("read", at, name))
            return Value(sources=frozenset({Mark("hidden", at, name)}), argument=name)
        # A struct or a model may spell it in its own way.
        tagged = [key for key in arguments.fields if (name, key) in self.program.json_tags]
        if len(spelt := tagged or [key for key in arguments.fields if loosely(key) == loosely(name)]) == 1:
            return self._argument(arguments, spelt[0], at)
        return self.trace.computed(arguments)

    def _of_class(self, owner: Value, of_class: Syntax, name: str, at: Syntax, depth: int = 0) -> Value | None:
        if not (found := self.project.attributes(of_class).get(name)):
            bases = (self.value(base, Frame()) for base in of_class.all("base") if depth < _MOST_BASES)
            inherited = (self._of_class(owner, base.syntax, name, at, depth + 1) for base in bases if base.syntax)
            return next(filter(None, inherited), None)
        value, first = self._defined(name, found), found[0]
        if first.kind != "function":
            return value
        receiver = first.word("receiver")
        is_unbound = not receiver or (receiver == "self" and owner.kind == "class" and not owner.owner)
        if first.language == "python" and is_unbound:  # a static method, or one that is taken from its class
            return value
        bound = replace(value, owner=owner.owner or owner)
        is_getter = "getter" in first.parts or first.word("decorator") == "property"
        return self.call(Call(at, bound, [], {})) if is_getter else bound

    def _callee(self, written: Syntax, frame: Frame) -> Value:
        """Unlike other members, a method of plain data is no key of it: `arguments.get` is not an argument."""
        if written.kind != "member" or "key" not in written.parts:
            return self.value(written, frame)
        owner, name = self.value(written.part("object"), frame), written.word("key")

        def method(one: Value) -> Value:
            has_it = one.kind == "module" or (one.syntax and one.kind in ("object", "class") and one.role != "parsed")
            if has_it or (name in one.fields and not one.role and written.language != "python"):
                return self._member_of(one, Value("constant", name), written)
            return holding([one], path=f"{one.path[-100:]}.{name}", owner=one)

        options = _owners(owner)
        is_data = all(not one.path and not one.syntax and name not in one.fields for one in options)
        return holding([owner], path=f".{name}", owner=owner) if is_data else either(map(method, options))

    # Assignment

    def bind(self, target: Syntax, value: Value, frame: Frame, declares: bool = True) -> None:
        target = target.inner
        if target.kind == "name":
            self._set(target, value, frame, frame if declares else _holder(target.text, frame))
        elif target.kind == "parameter":
            if "default" in target.parts and (value is UNSET or target.language != "python"):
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

    def _set(self, target: Syntax, value: Value, frame: Frame, holder: Frame | None) -> None:
        """`holder` is the call that has the variable. A module's variable has none."""
        name = target.text
        if value.argument:
            self.trace.note(Mark("read", target, value.argument))
        if holder is not frame or frame.leaks or self.loops or self.trace.aside:  # we may not see it being read
            self.trace.use(value)
        if not holder:
            self.trace.followed = False
            return
        if not self.trace.aside:  # a `catch` may still see the old value
            self.trace.used |= frame.names.get(name, value).sources - value.sources
        if holder is not frame:
            holder.names[name] = either([holder.names[name], value])
        frame.names[name] = value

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


def _holder(name: str, frame: Frame | None) -> Frame | None:
    while frame and name not in frame.names:
        frame = frame.parent
    return frame


def _owners(value: Value) -> list[Value]:
    """What it may be when a member is taken from it, which is never null."""
    options = [one for one in value.options if one.kind != "constant" or one.constant is not None]
    return options or [Value(path="unset")]


def _item(value: Value, position: int) -> Value:
    if value.kind == "list" and not value.role and 0 <= position < len(value.parts):
        return value.parts[position]
    # In Go, a value may come with an `ok` or an `err`.
    if position == 0 and value.kind != "list":
        return value
    return Value() if value.kind == "json" else holding([value.as_test])
