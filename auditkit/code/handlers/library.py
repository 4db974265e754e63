"""What a call does when its code is not in the folder. `library.toml` says which calls are of which sort."""

import re
from collections.abc import Callable
from dataclasses import replace

from auditkit.code.handlers.effects import note_effects, note_print
from auditkit.code.handlers.operations import capped, contains, cut, text_of, with_fallback
from auditkit.code.handlers.trace import Trace
from auditkit.code.handlers.values import HOLE, NOTHING, SCRATCH, Call, Mark, Value, either, holding
from auditkit.code.handlers.words import says, sort_of
from auditkit.code.syntax import Syntax


class Library:
    """`run` calls a function of the folder, and `member` looks up a key."""

    def __init__(self, trace: Trace, run: Callable[[Call], Value], member: Callable[[Value, Value, Syntax], Value]):
        self.trace, self.run, self.member = trace, run, member

    def call(self, call: Call) -> Value:
        path = call.callee.path
        sort = sort_of(path)
        if found := self._apart(sort, call) or self._looked_up(sort, call):
            return found
        if found := self._passed_on(sort, call):
            self.trace.used |= holding(call.values).sources - found.sources  # an option, such as a timeout
            return found
        known = note_effects(self.trace, sort, call)
        self.trace.followed &= known
        is_client = sort == "http" and says("http_client", path)
        made = self.trace.computed(*call.values, *self._callbacks(call), path=path if is_client or not known else "")
        made.parts = call.given
        if not (known and path.startswith((".", "fmt."))):
            # What comes back is an answer of its own, whatever failure led to the call.
            made.sources = made.sources.difference(made.marks("caught"))
        for value in call.given if not known or path == "Object.assign" else ():
            value.is_shared |= value.kind == "object"
        if not known and call.owner.kind == "object":
            call.owner.parts = [Value()]  # its method may have set any key
        if says("checks", path):
            self.trace.tested |= made.sources
        if says("confines", path):
            made.sources |= {Mark("confined", call.at, name) for name in holding(call.values).verbatim}
        return made.marked(SCRATCH) if re.search("(?i)te?mp", path) else made

    def _callbacks(self, call: Call) -> list[Value]:
        """Each function among the arguments may be called, with any of the others."""
        functions = [one for value in call.values[1:] for one in value.options if one.kind == "function"]
        rest = holding(call.values)
        return [self.run(Call(call.at, function, [rest] * 3, {})) for function in functions]

    def _passed_on(self, sort: str, call: Call) -> Value | None:
        """The calls whose result holds what they were given, so that giving it is no effect yet."""
        first, everything = call.nth(0), call.values
        is_method = call.callee.path.startswith(".")
        match sort:
            case "same" if not (call.named and call.callee.path == "dict"):
                return call.owner if is_method else first
            case "counts":
                return replace(first, verbatim=frozenset())
            case "decorates":
                return first if first.kind == "function" and "wraps" not in call.callee.path else Value(path="same")
            case "binds" if len(call.given) == 1 and (
                call.owner.kind == "function" or says("registers", call.owner.path)
            ):
                return call.owner
            case "parses" if first.is_arguments:
                return replace(first, role="parsed")
            case "parses_safely" if first.is_arguments:
                return holding([first], "object", fields={"data": replace(first, role="parsed")}, is_shared=True)
            case "serialises":
                data = call.owner if "model_dump" in call.callee.path else first
                return replace(holding([data], "json", parts=[data], at=call.at), verbatim=frozenset())
            case "shows" if any(one.kind in ("list", "object") and not one.syntax for one in first.options):
                return holding([first], "json", parts=[first], at=call.at)
            case "shows":
                return first
            case "text_result" | "error_result":
                fields = {"content": first, "IsError": Value("constant", sort == "error_result")}
                return holding(everything, "object", fields=fields)
            case "result_part":
                return holding(everything, "object", fields=call.named, path=call.callee.path, at=call.at)
            case "keeps_text" if call.callee.path.endswith(("format", "Sprintf")):
                words = re.sub(r"\{[^{}]*\}|%[-+#.\d]*[a-z]", HOLE, (call.owner if is_method else first).words)
                quoted = "%q" in first.words
                return text_of([replace(holding(everything), constant=words), Value()], call.at) if not quoted else None
            case "keeps_text" if len(everything) == 1:
                return call.owner if call.owner.kind != "constant" else holding(everything)
            case "keeps_text" | "makes_path":
                words = HOLE.join(value.words for value in call.given)
                words = f"/{words}" if call.callee.path.endswith("basename") else words
                return holding(everything, constant=words, path=call.callee.path if sort == "makes_path" else "")
            case "least" | "most" if len(call.given) == 2 and (first.number is None) != (call.nth(1).number is None):
                value, bound = sorted(call.given, key=lambda one: one.number is not None)
                cap = capped(value, bound, call.at) if sort == "least" else None
                return value.marked(cap._replace(kind="least")) if cap else value
            case "cuts" if len(call.given) == 2 and first.number == 0:
                return cut(call.owner, call.nth(1), call.at, self.trace)
            case "collects":
                return holding([self.trace.computed(*everything)], "list", role="grown", is_shared=self.trace.is_setup)
            case "adds":
                return self._added(call)
        return None

    def _apart(self, sort: str, call: Call) -> Value | None:
        """The calls that have no effect on the work with what they are given, or leave that to a callback."""
        match sort:
            case "prints" | "logs" if call.named.get("file", Value(path="stderr")).path.endswith("stderr"):
                if sort == "prints" and "file" not in call.named:
                    note_print(self.trace, call.at)
                return Value()
            case "measures":
                return replace(holding(value.as_test for value in (call.owner, *call.given)), verbatim=frozenset())
            case "gives_callback":
                return self._through_callback(call)
            case "catches" if call.nth(0).kind == "function":
                caught = Mark("caught", call.at)
                handled = self.run(Call(call.at, call.nth(0), [Value(sources=frozenset({caught}))], {}))
                told = handled.failing(call.at, "caught") if caught in handled.sources else handled
                return either([call.owner, told])
            case "promises" if call.nth(0).kind == "function":
                outcomes = Value(parts=[Value()])  # `resolve` may also be called where we do not look
                resolve = Value(path="Promise.settle", owner=outcomes)
                self.run(Call(call.at, call.nth(0), [resolve, Value(path="Promise.reject")], {}))
                return either(outcomes.parts)
            case "settles" if not self.trace.aside:
                self.trace.use(call.nth(0))
                call.owner.parts = [*call.owner.parts, call.nth(0)]
                return NOTHING
        return None

    def _through_callback(self, call: Call) -> Value | None:
        position = next((n for n, value in enumerate(call.given) if value.kind == "function"), None)
        if position is None:
            return None
        if call.callee.path.endswith(".finally"):
            self._callbacks(call)
            return call.owner
        given = [call.owner] if call.callee.path.endswith(".then") else call.given[position + 1 :] or [Value()]
        return self.run(Call(call.at, call.given[position], given, call.named))

    def _looked_up(self, sort: str, call: Call) -> Value | None:
        owner, given = (call.nth(0), call.given[1:]) if sort == "gets_from" else (call.owner, call.given)
        if sort == "all_arguments" and owner.role == "request":
            return owner.fields["arguments"]
        if sort in ("gets", "gets_from") and given:
            owner = owner.fields["arguments"] if owner.role == "request" else owner
            is_data = not owner.path and (sort == "gets_from" or not owner.syntax)
            if is_data or given[0].role == "name":
                self.trace.followed &= not (owner.is_shared and call.callee.path == ".pop")
                self.trace.use(*call.named.values(), *given[1 if owner.kind == "unknown" else 2 :])
                found = self.member(owner, given[0], call.at)
                return with_fallback(found, given[1], call.at) if given[1:] else found
        if sort == "tests_text" and "name" in (call.owner.role, call.nth(0).role):
            whole, part = call.given[:2] if len(call.given) > 1 else (call.owner, call.nth(0))
            if whole.kind == "constant" and part.kind == "constant" and "start" in call.callee.path:
                return Value("constant", whole.words.startswith(part.words), role="name")
            return contains(whole, part)
        return None

    def _added(self, call: Call) -> Value:
        added = holding(call.values)
        self.trace.use(added)
        for target in call.owner.options if not self.trace.aside else ():
            if target.kind in ("list", "object") and not target.is_shared:
                target.sources, target.verbatim, target.parts = added.sources, added.verbatim, [added]
                target.role = "grown"
            elif not says("part_of_request", call.at.word("callee")):
                self.trace.followed = False
        return added
