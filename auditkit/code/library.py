"""What a call does when its code is not in the folder. `library.toml` says which calls are of which sort."""

import re
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from auditkit.code.syntax import Syntax
from auditkit.code.values import ARGUMENTS, HOLE, NOTHING, SCRATCH, Mark, Trace, Value, either, holding
from auditkit.model.handler import WRITES

_KNOWN = tomllib.loads((Path(__file__).parent / "library.toml").read_text(encoding="utf-8"))
_SHORTEST_CUT_TEXT = 100  # what is cut shorter is mostly an ID, a date or a label
_SHORTEST_CUT_LIST = 5
_ONLY_ERROR = {"error", "details", "code", "status_code"}  # an object with no other key has no answer in it


@cache
def _pattern(table: str, name: str) -> re.Pattern[str]:
    return re.compile(_KNOWN[table][name], re.X)


def says(name: str, text: str) -> re.Match[str] | None:
    return _pattern("words", name).search(text)


def parts_used(texts: Sequence[str]) -> list[str]:
    """The transports and other parts of an SDK that these files name."""
    return [name for name in _KNOWN["uses"] if any(map(_pattern("uses", name).search, texts))]


@lru_cache(maxsize=10_000)
def sort_of(path: str) -> str:
    if says("http", path):
        return "http"
    return next((name for name in _KNOWN["calls"] if _pattern("calls", name).fullmatch(path)), "")


class Call(NamedTuple):
    at: Syntax
    callee: Value
    given: Sequence[Value]
    named: dict[str, Value]

    def nth(self, position: int) -> Value:
        return self.given[position] if position < len(self.given) else NOTHING

    @property
    def owner(self) -> Value:
        return self.callee.owner or NOTHING

    @property
    def values(self) -> list[Value]:
        return [self.callee, *self.given, *self.named.values()]

    def option(self, name: str) -> Value:
        """A keyword, or that key of an object of options."""
        holders = (self.named, *(value.fields for value in self.given))
        return next((holder[name] for holder in holders if name in holder), NOTHING)


def text_of(pieces: Sequence[Value], at: Syntax) -> Value:
    """These, one after the other."""
    words = "".join(piece.words for piece in pieces)
    made = holding(pieces, "text" if HOLE in words else "constant", constant=words, parts=pieces[:1])
    made.role = "name" if HOLE not in words and any(piece.role == "name" for piece in pieces) else ""
    said = says("failure", words[:200])
    return made.failing(at, "missing" if said["missing"] else None) if said else made


def as_record(made: Value, at: Syntax) -> Value:
    """An object, which tells of a failure if its keys say so."""
    said = {key.lower(): value for key, value in made.fields.items()}
    has_failed = (
        any(option.constant is False for key in ("success", "ok") for option in said.get(key, NOTHING).options)
        or said.get("error", NOTHING).constant not in (None, False, "")
        or ("error" in said and said.keys() <= _ONLY_ERROR and all(o.truth is None for o in said["error"].options))
        or says("failed_status", said.get("status", NOTHING).words)
    )
    return made.failing(at) if has_failed and not any(says("answers", key) for key in said) else made


def with_fallback(value: Value, fallback: Value, at: Syntax) -> Value:
    """`value ?? fallback`, however that is written."""
    if value.kind == "constant":
        return fallback if value.constant is None else value
    if value.fields or value.role in ("arguments", "parsed"):
        return value
    if value.argument and value.kind != "either" and fallback.kind == "constant":
        return value.marked(Mark("fallback", at, value.argument, fallback.constant))
    return either([value, fallback])


def _tells_of_cut(at: Syntax) -> bool:
    """Whether the function's texts or keys, or the line itself, speak of a cut."""
    function = next(at.outwards("function"), at)
    texts = [one.word("key") or one.text for one in function.walk() if one.kind == "string" or "key" in one.parts]
    return any(says("tells_of_cut", re.sub(r"\{.*?\}", "", text)) for text in texts if len(text) < 200)


def cut(value: Value, length: Value, at: Syntax, trace: Trace) -> Value:
    """The start of a text or a list."""
    trace.use(length)
    made = holding([value]).marked(*length.sources)
    owner = (at.part("callee") or at).part("object") or at
    is_list = re.search(r"(?i)[^su]s$|^(list|sorted)\(", owner.text)
    shortest = _SHORTEST_CUT_LIST if is_list else _SHORTEST_CUT_TEXT
    is_news = not (value.verbatim or value.marks("caught") or trace.aside)
    if is_news and (length.number or 0) >= shortest and not _tells_of_cut(at):
        return made.marked(Mark("cut", at, value=length.number))
    return made


def capped(value: Value, most: Value, at: Syntax) -> Mark | None:
    is_cap = value.argument and (most.number or 0) > 1 and not _tells_of_cut(at)
    return Mark("cap", at, value.argument, most.number) if is_cap else None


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
        known = self._effects(sort, call)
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
            case "parses" if first.role in ("arguments", "parsed"):
                return replace(first, role="parsed")
            case "parses_safely" if first.role in ("arguments", "parsed"):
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
                    self._printed(call.at)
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

    def _printed(self, at: Syntax) -> None:
        conditions = (one.word("condition") for site in (*self.trace.calls, at) for one in site.outwards("if"))
        if not any(says("print_guard", condition) for condition in conditions):
            self.trace.note(Mark("print", at))

    def _effects(self, sort: str, call: Call) -> bool:
        """Note what it does outside the program. The answer is whether that is all that it does."""
        path, first = call.callee.path, call.nth(0)
        if sort == "http":
            return self._request(call)
        if sort in ("shell", "code"):
            self._interpreted(sort, first, call)
        elif sort == "program":
            self._program(call)
        elif sort in (*WRITES, "reads_file") or (sort == "opens" and call.at.file.language == "python"):
            target = call.owner if path.startswith((".", "pathlib")) else first
            mode = (call.named.get("mode") or call.nth(1)).constant or "r"
            way = {"w": "overwrite", "r": ""}.get(str(mode)[0]) if sort == "opens" else sort
            for name in sorted(target.verbatim):
                if not self.trace.is_checked(name) and target.words.strip(HOLE) == "":
                    self.trace.note(Mark("path", call.at, name, "writes" if way in WRITES else "reads"))
            return self._wrote(way, target, call) if way in WRITES else way is not None and "+" not in str(mode)
        elif says("sql_call", path):
            return self._statement(call)
        return sort in ("harmless", "parses", "least", "most", "cuts", "tests_text", "keeps_text", "same")

    def _wrote(self, way: str, target: Value, call: Call) -> bool:
        callers = (site.word("callee") for site in self.trace.calls[1:])
        about = " ".join([*callers, target.words[:200], (call.at.part("arguments") or call.at).text.partition(",")[0]])
        is_own_file = way == "remove" and not target.marks("argument")
        if is_own_file or SCRATCH in target.sources or says("housekeeping", about):
            return False
        self.trace.note(Mark("write", call.at, value=way))
        return True

    def _request(self, call: Call) -> bool:
        verb = (says("http", call.callee.path) or {"verb": ""})["verb"] or ""
        if says("http_client", call.callee.path):
            return True
        if verb.upper() not in ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"):
            stated = call.option("method")
            if stated is NOTHING and verb.startswith(("request", "NewRequest")):
                stated = call.nth(1 if verb.endswith("Context") else 0)
            is_open = any(value.kind != "object" or value.parts for value in call.given[1:])
            verb = stated.path.partition("http.Method")[2] or stated.words
            verb = "GET" if stated.kind == "constant" and not stated.constant and not is_open else verb
        if verb.upper() in WRITES:
            address = next((value for value in call.given if "/" in value.words), NOTHING)
            return self._wrote(verb.upper(), address, call)
        self.trace.note(Mark("request", call.at))
        return verb.upper() in ("GET", "HEAD")

    def _program(self, call: Call) -> None:
        line = [part for value in call.given for part in (value.parts if value.kind == "list" else [value])]
        words = [value.words for value in line]
        flag = next((n for n, word in enumerate(words[:-1]) if word in ("-c", "/c", "-Command")), 0)
        if flag and says("shell_program", words[flag - 1]):
            self._interpreted("shell", line[flag + 1], call)
        elif call.option("shell").truth:
            self._interpreted("shell", call.nth(0), call)

    def _statement(self, call: Call) -> bool:
        """A call that takes SQL, if it is one."""
        position = 1 if call.callee.path.endswith("Context") else 0
        statement = call.nth(position)
        verbs = [says("sql", option.words) for option in statement.options]
        if not (all(verbs) or says("database", call.callee.path)):
            return sort_of(call.callee.path) == "harmless"
        self._interpreted("SQL", statement, call)
        for name in holding(call.given[position + 1 :]).verbatim:
            self.trace.note(Mark("bound", call.at, name))
        way = verbs[0].lastgroup if len(verbs) == 1 and verbs[0] else None
        if way in WRITES:
            return self._wrote(way, Value("text", statement.words.partition("(")[0][:40]), call)
        return way == "select" and not statement.verbatim and "pragma" not in statement.words.lower()

    def _interpreted(self, language: str, text: Value, call: Call) -> None:
        for name in sorted(text.verbatim):
            if not self.trace.is_checked(name):
                self.trace.note(Mark("run" if text.argument else "splice", call.at, name, language))


def contains(whole: Value, part: Value) -> Value | None:
    """`part in whole`, where that can be told."""
    if ARGUMENTS in whole.sources and whole.role and part.kind == "constant":
        return holding([whole.fields.get(part.words, NOTHING)])
    if part.role == "name" and whole.kind == "list" and whole.parts and all(p.kind == "constant" for p in whole.parts):
        return Value("constant", any(item.constant == part.constant for item in whole.parts), role="name")
    return None
