"""Where a call of a tool enters the server's code: by a registration, a dispatcher, or a thing that has its name."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from auditkit.code.handlers.names import TooLong
from auditkit.code.handlers.trace import Program
from auditkit.code.handlers.tracer import Tracer
from auditkit.code.handlers.values import HOLE, Call, Frame, Value
from auditkit.code.handlers.words import says
from auditkit.code.search import search
from auditkit.code.syntax import File, Syntax
from auditkit.model.tool import Tool

_MOST_SITES = 12  # that are tried for one name
_MOST_STEPS_TO_A_NAME = 10


class Entry(NamedTuple):
    function: Value
    # It is "registered" with the SDK, or is its "dispatcher" of all tools. Or we do not know what calls it, and it has
    # a "branch" on the tool's name, or is "named" after the tool.
    way: str
    named: Value | None = None  # what a table of tools may hold for this one

    @property
    def is_sure(self) -> bool:
        """Whether the SDK calls it, and sends its result as it is."""
        return self.way in ("registered", "dispatcher")


class Entries:
    def __init__(self, program: Program, files: Sequence[File], tools: Sequence[Tool]) -> None:
        self.program, self.project = program, program.project
        self.sites: dict[str, list[Syntax]] = defaultdict(list)  # by name: the calls, objects and so on that have it
        self.branches: dict[str, list[Syntax]] = defaultdict(list)  # by name: the functions that compare with it
        self.declared: dict[str, Syntax] = {}  # by name: what is plainly the registration or definition of a tool
        self.dispatchers: list[Value] = []
        self._loops: list[Syntax] = []  # registrations that serve any number of tools
        self._names: dict[Syntax, list[str]] = {}
        for file in files:
            for syntax in file.nodes.values():
                if syntax.kind in ("call", "object", "list", "pair", "function", "class"):
                    self._survey(syntax)
                compared = syntax.all("right") if syntax.word("operator") in ("==", "===") else syntax.all("test")
                for name in (name for one in compared for name in self._names_of(one)):
                    self.branches[name] += islice(syntax.outwards("function"), 1)
        self._add_prefixes(listed := [tool.name for tool in tools])
        self._add_declarations(tools)
        holders = ({one for site in self.sites.get(name, ()) for one in site.outwards("class")} for name in set(listed))
        self._tools_in = Counter(holder for some in holders for holder in some)

    def _add_prefixes(self, listed: Sequence[str]) -> None:
        """A server that is mounted in another, or a setting, puts a prefix before its tools' names."""
        unlisted = self.declared.keys() - set(listed)
        for name in listed:
            for gap in re.finditer(r"[_./-]+", name) if name not in self.sites else ():
                prefix, rest = name[: gap.start()], name[gap.end() :]
                is_shared = rest in self.sites and len(listed) > 1 and all(one.startswith(prefix) for one in listed)
                if rest in unlisted or is_shared:
                    sites = [site for site in self.sites[rest] if site.kind != "function" or "decorator" in site.parts]
                    near = [site for site in sites if prefix in site.file.name]
                    declaring = [site for site in near or sites if "decorator" in site.parts or site.arguments]
                    if len({site.file for site in declaring or near or sites}) == 1:
                        self.sites[name] = declaring or near or sites
                    self.declared.pop(rest, None)
                    break

    def _add_declarations(self, tools: Sequence[Tool]) -> None:
        """A name that is built, or given in an unusual way, may still be where the tool's definition is found."""
        if any(tool.name not in self.sites for tool in tools):
            for number, found in search(self.project, [tool.sent for tool in tools]).items():
                if (name := tools[number].name) not in self.sites:
                    self.sites[name] = [found.declaration]
                    self.declared = {other: at for other, at in self.declared.items() if at is not found.declaration}

    def _survey(self, syntax: Syntax) -> None:
        callers = [(one.part("callee") or one).text[-80:] for one in syntax.all("callee") + syntax.all("decorator")]
        if any(says("other_than_tool", text) for text in callers):
            return
        given = syntax.arguments
        if not given and any(says("dispatcher", text) for text in (*callers, syntax.word("key"))):
            self.dispatchers += [self._set_up(syntax.part("value") or syntax)[0]] if syntax.kind != "call" else []
        elif given and says("dispatcher", f"{callers[0]} {given[0].text[:80]}"):
            self.dispatchers.append(self._set_up(given[-1])[0])
        names = self._names_of(syntax)
        if syntax.kind == "pair":
            names = self._names_of(syntax.part("computed")) or [syntax.word("key")]
        for name in names:
            self.sites[name].append(syntax)
        registers = any(says("registers", text) for text in callers)
        keys = {one.word("key") or one.text[:20] for one in given or syntax.children}
        if names and syntax.kind != "pair" and (registers or keys & {"inputSchema", "input_schema"}):
            # Go's SDK takes the server first.
            self.declared.setdefault(names[-1 if syntax.language == "go" else 0], syntax)
        elif registers and given:
            self._loops.append(syntax)

    def _names_of(self, syntax: Syntax | None, depth: int = 0) -> list[str]:
        """The names that this may give a tool."""
        if not syntax or depth > _MOST_STEPS_TO_A_NAME:
            return []
        if (syntax := syntax.inner) not in self._names:
            self._names[syntax] = []  # for a name that is defined by itself
            held = [name for one in self._name_holders(syntax) for name in self._names_of(one, depth + 1)]
            self._names[syntax] = self._own_name(syntax) + held
        return self._names[syntax]

    def _own_name(self, syntax: Syntax) -> list[str]:
        if syntax.kind == "string" and re.fullmatch(r"[\w./${}'\"`-]{1,150}", text := syntax.text):
            words = self._set_up(syntax)[0].words.lstrip(f"{HOLE}_-") if "{" in text else syntax.word("piece")
            return re.findall(r"^[\w./-]+$", words)
        # Python's SDKs name a tool after its function, and so does a decorator in TypeScript.
        if syntax.kind == "function" and (syntax.language == "python" or "decorator" in syntax.parts):
            naming = [one for one in syntax.all("decorator") if self._names_of(one)]
            is_renamed = any(one.language != "python" or says("registers", one.word("callee")) for one in naming)
            return [syntax.name] if syntax.name and not is_renamed else []
        is_method = syntax.language == "python" and syntax.kind == "member" and syntax.word("object") == "self"
        return [syntax.word("key")] if is_method and not says("name_key", syntax.word("key")) else []

    def _name_holders(self, syntax: Syntax) -> Sequence[Syntax | None]:
        def under_name_key(members: Sequence[Syntax]) -> list[Syntax | None]:
            keyed = ((one.word("key") or one.word("computed") or one.text[:20], one) for one in members)
            return [one.part("value") or one for key, one in keyed if says("name_key", key)]

        match syntax.kind:
            case "name" if earlier := _last_assigned(self.project.definitions(syntax.text, syntax), syntax):
                return [earlier]
            case "name" | "member":
                found = syntax.meaning
                return [found or (syntax.part("object") if syntax.word("key") in ("value", "name", "Name") else None)]
            case "call" if given := syntax.arguments:
                curried = [callee for callee in syntax.all("callee") if callee.kind == "call"]
                # The server may come first.
                unnamed = [one for one in given[:2] if one.kind != "pair"][: 1 if given[0].kind == "string" else 2]
                return under_name_key([one for one in given if one.kind == "pair"]) or [*curried, *unnamed]
            case "call" if made_by := syntax["callee"].inner.meaning:
                return _results(made_by) if made_by.kind == "function" else []
            case "object":
                return under_name_key(syntax.children) or [s.children[0] for s in syntax.children if s.kind == "spread"]
            case "list" if 2 <= len(syntax.children) <= 4 and any(one.kind != "string" for one in syntax.children):
                return syntax.children[:1]
            case "function":
                return [
                    one for one in syntax.all("decorator") if one.arguments and "tool" in one.word("callee").lower()
                ]
            case "class":
                attributes = self.project.attributes(syntax).items()
                members = (one for key, found in attributes if says("name_key", key) for one in found)
                return [holder for one in members for holder in one.all("value") or _results(one)]
        return []

    def _set_up(self, syntax: Syntax, frame: Frame | None = None) -> tuple[Value, list[Call]]:
        """Its value as the server starts, and the tools that it registers with the SDK on the way."""
        tracer = Tracer(self.program)
        with suppress(TooLong, RecursionError):
            value = Value("class", syntax=syntax) if syntax.kind == "class" else tracer.value(syntax, frame or Frame())
            if value.kind == "class":
                value = tracer.call(Call(syntax, value, [Value(path="given")] * 3, {}))
            return value, [call for call in tracer.outside if says("registers", call.callee.path)]
        return Value(), []

    def _function_in(self, value: Value, at: Syntax) -> Value | None:
        """The handler among the members of a tool's definition, or the arguments of its registration."""
        if value.kind == "function":
            return value
        of_class = value.syntax if value.kind == "object" else None
        keys = [*value.fields, *(self.project.attributes(of_class) if of_class else ())]
        tracer = Tracer(self.program)
        members = [tracer.member(value, Value("constant", key), at) for key in keys if says("handler_key", key)]
        definitions = (self._function_in(part, at) for part in value.parts if value.path and part.at)
        return next(
            (one for one in chain(members, reversed(value.parts), definitions) if one and one.is_function), None
        )

    def _registered(self, calls: Sequence[Call]) -> Entry | None:
        found = [
            (call, function)
            for call in calls
            for value in reversed([*call.given, *call.named.values()])
            if (function := value if value.is_function else self._function_in(value, call.at))
        ]
        return Entry(found[0][1], "registered") if len({call.at for call, _ in found}) == 1 else None

    def _through_loop(self, name: str, named: Value) -> Entry | None:
        """Register the thing as a loop over all tools, or its class's own method, would."""
        for site in self._loops[:_MOST_SITES]:
            root = next((one for one in site.arguments[0].walk() if one.kind in ("name", "this")), site)
            giver = next(iter(self.project.definitions(root.text, root)), root)
            scope = giver if giver.kind == "loop" else (giver.around("function") or site)
            frame = Frame(names={"this": named} if root.text in ("this", "self") else {})
            if giver.kind in ("loop", "parameter", "name"):
                Tracer(self.program).bind(giver.part("target") or giver, named, frame)
            calls = self._set_up(scope.part("body") or scope.part("result") or site, frame)[1]
            own = [
                call for call in calls if name in (call.nth(0).words, call.option("name").words) or call.nth(0) is named
            ]
            if entry := self._registered(own):
                return entry
        return None

    def _named(self, site: Syntax, value: Value) -> Entry | None:
        """The handler at a site that does not register it with the SDK."""
        about = (site.around("declare") or site).word("target") + site.text[:2000]
        if site.kind not in ("function", "list", "class") and not says("about_a_tool", about):
            return None
        if value.kind == "list" and value.parts and value.parts[0].is_function and site.kind == "list":
            return None  # it lists tools, and is no name with its handler
        given = [self._set_up(one)[0] for one in reversed(site.arguments[1:])]
        held = self._function_in(value, site)
        if function := next((one for one in given if one.is_function), held):
            return Entry(function, "named", value if held and held is not value else function)
        holders = ((self._function_in(one, site), one) for one in given if one.kind == "object")
        return next((Entry(function, "named", holder) for function, holder in holders if function), None)

    def of(self, name: str) -> Iterator[Entry]:
        """The ways in that may be this tool's, the surest first."""
        sites = sorted(self.sites.get(name, []), key=lambda site: site is not self.declared.get(name))[:_MOST_SITES]
        named: list[Entry] = []
        # A class that uses the name, or a definition with the name, may be the tool.
        classes = [holder for one in sites for holder in one.outwards("class") if self._tools_in[holder] == 1]
        for site in dict.fromkeys(sites + classes):
            value, calls = self._set_up(site.part("value") or site)
            if entry := self._registered(calls):
                yield entry
                return
            named += filter(None, [self._named(site, value)])
        things = [entry.named for entry in named if entry.named]
        yield from filter(None, (self._through_loop(name, thing) for thing in things[:2]))
        yield from (Entry(function, "dispatcher", next(iter(things), None)) for function in self.dispatchers)
        branching = list(dict.fromkeys(self.branches.get(name, [])))[:_MOST_SITES]
        yield from named + [Entry(self._set_up(function)[0], "branch") for function in branching]


def _results(function: Syntax) -> list[Syntax]:
    return function.all("result") or [
        one.children[0] for one in function.walk() if one.kind == "return" and one.children
    ]


def _last_assigned(definitions: Sequence[Syntax], use: Syntax) -> Syntax | None:
    """Of a variable that is given one tool after another, the value at this use."""
    earlier = [one for one in definitions if one.file is use.file and one.end <= use.start]
    return earlier[-1].part("value") if len(definitions) > 1 and earlier else None
