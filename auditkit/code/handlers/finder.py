"""Each tool's handler in a folder of code, and the facts that it shows."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import dropwhile
from typing import NamedTuple

from auditkit.code.excerpts import without_secrets
from auditkit.code.handlers.entries import Entries
from auditkit.code.handlers.facts import Traced, start_prints
from auditkit.code.handlers.trace import Program
from auditkit.code.handlers.values import Mark, Value
from auditkit.code.handlers.words import parts_used, says
from auditkit.code.project import Project
from auditkit.code.sdk import package_of, sdks_of
from auditkit.code.syntax import File, Syntax, bound_names
from auditkit.model.data import as_text
from auditkit.model.handler import CodeFacts, Fact, Handler, Lines
from auditkit.model.surface import Surface
from auditkit.model.text import clip, codes
from auditkit.model.tool import Tool

_LONGEST_MEAN_LINE = 300  # of code that is not minified
_MOST_LINES = 2_000  # that a reader is shown of one tool
_MOST_WRAPPERS = 5  # round one handler
_MOST_FAILURES = 20  # that are kept of one tool; of any other fact one is enough


def fact_of(mark: Mark, at: Syntax) -> Fact:
    line = clip(without_secrets(at.file.lines[at.line - 1].strip()[:2000]), 200)
    value = list(mark.value) if isinstance(mark.value, tuple) else mark.value
    value = without_secrets(f'"{value}"')[1:-1] if isinstance(value, str) else value
    return Fact(kind=mark.kind, place=str(at.place), line=line, argument=mark.argument, value=value)


class Found(NamedTuple):
    at: Syntax  # the function, or the dispatcher's branch
    traced: Traced


def _is_minified(file: File) -> bool:
    return len(file.data) > _LONGEST_MEAN_LINE * (file.data.count(b"\n") + 10)


def _may_declare(file: File, names: set[str]) -> bool:
    """Whether it speaks of tools, or has one of these names in quotes or for a Python function."""
    text = file.data.decode()
    return bool(
        re.search("(?i)tool|mcp", text) or names.intersection(re.findall(r"""(?:["'`]|def )([\w./-]+)""", text))
    )


def _wrapped(function: Value, depth: int = _MOST_WRAPPERS) -> Iterator[Syntax]:
    """The functions that this one was made to go round, as by a decorator. The innermost comes first."""
    maker = function.syntax.around("function") if function.syntax else None
    if maker and function.frame and depth:
        for name in (name for parameter in maker.parameters for name in bound_names(parameter)):
            if (inner := function.frame.names.get(name)) and inner.kind == "function" and inner.syntax:
                yield from _wrapped(inner, depth - 1)
                yield inner.syntax


class Handlers:
    """The handlers of a list of tools."""

    def __init__(self, project: Project, tools: Sequence[Tool]) -> None:
        self.project, self.program = project, Program(project)
        names = {tool.name for tool in tools}
        self.files = [file for file in project.files.values() if _may_declare(file, names) and not _is_minified(file)]
        self.texts = [file.data.decode() for file in project.files.values()]
        self.may_print = not any(says("redirects_stdout", text) for text in self.texts)
        self.entries = Entries(self.program, self.files, tools)
        traces = {tool.name: traced for tool in tools if not tool.occurrence and (traced := self._trace(tool))}
        # A tool's handler is the first code of its own that a call reaches, past what the tools share.
        users = Counter(syntax for traced in traces.values() for syntax in traced.trace.entered)
        self.found: dict[str, Found] = {}
        for name, traced in traces.items():
            entered = list(traced.trace.entered.items())
            if traced.trace.dispatched and traced.entry.way in ("dispatcher", "branch"):
                entered = entered[1:] or entered
            own = sorted((pair for pair in entered if users[pair[0]] == 1), key=lambda pair: not pair[1])
            inner = (one for one in _wrapped(traced.entry.function) if users[one] == 1 and one in traced.trace.entered)
            self.found[name] = Found(next(inner, (own or entered)[0][0]), traced)

    def _trace(self, tool: Tool) -> Traced | None:
        is_alone = list(self.entries.declared) == [tool.name]  # then a dispatcher needs no branch
        guesses = []
        for entry in self.entries.of(tool.name):
            traced = Traced(self.program, tool, entry)
            needs_branch = entry.way == "branch" or (entry.way == "dispatcher" and not is_alone)
            if traced.trace.entered and (traced.trace.dispatched or not needs_branch):
                if entry.is_sure:
                    return traced
                guesses.append(traced)
        # Another function that knows the name, such as one that checks or formats, uses less of the arguments.
        return max(guesses, key=lambda traced: len(traced.used), default=None)

    def handler(self, name: str) -> Handler:
        at, traced = self.found[name]
        later = dropwhile(lambda pair: pair[0] is not at, traced.trace.entered.items())
        work = next((one for one, has_arguments in later if one.kind == "function" and has_arguments), at)
        counts: Counter[Mark] = Counter()
        facts = []
        for mark in sorted(set(traced.marks(work)), key=_order):
            counts[same := mark._replace(at=None)] += 1
            if mark.at and counts[same] <= (_MOST_FAILURES if mark.kind == "failure" else 1) and self._holds(mark):
                facts.append(fact_of(mark, mark.at))
        return Handler(place=str(at.place), followed=traced.trace.followed, facts=facts)

    def _holds(self, mark: Mark) -> bool:
        """A print may be redirected, and a line that reads a hidden key may also serve a tool that offers it."""
        if mark.kind != "hidden":
            return mark.kind != "print" or self.may_print
        takers = (t for _, t in self.found.values() if any(p.name == mark.argument for p in t.tool.parameters))
        return not any(mark._replace(kind="read") in traced.trace.seen for traced in takers)

    def lines(self) -> dict[str, Lines]:
        """By tool: its handler and the functions that it calls, the nearest first."""
        texts = cache(lambda file: without_secrets(file.data.decode()).split("\n"))
        shown: dict[str, Lines] = defaultdict(dict)
        for name, (_, traced) in self.found.items():
            for syntax in traced.trace.entered:
                numbers = range(syntax.line, syntax.node.end_point[0] + 2)
                if len(shown[name]) + len(numbers) <= _MOST_LINES:
                    shown[name] |= {(syntax.file.name, n): texts(syntax.file)[n - 1].rstrip() for n in numbers}
        return shown

    def prints(self) -> list[Fact]:
        """What is printed to stdout as the server starts to serve over stdio."""
        calls = (one for file in self.files for one in file.nodes.values() if one.kind == "call")
        serves = (call for call in calls if self.may_print and says("serves", call.text[:120]))
        return [fact_of(Mark("print"), at) for at in dict.fromkeys(at for call in serves for at in start_prints(call))]

    def notes(self) -> Iterator[str]:
        if not self.project.files:
            yield "The folder holds no Python, JavaScript, TypeScript or Go, so only the definitions were audited."
        broken = [file.name for file in self.files if file.root.has_error]
        minified = [file.name for file in self.project.files.values() if _is_minified(file)]
        for names, what in (
            (self.project.unreadable, "are too large, or not UTF-8, and were not read"),
            (minified, "are minified, and were not searched for handlers"),
            (broken, "do not parse in full, and the functions with an error in them were not followed"),
        ):
            if names:
                yield f"Some files {what}: {codes(names, 3)}."


def _differences(handlers: Handlers, surface: Surface, version: str) -> Iterator[str]:
    """Signs that this is not the code that the server runs."""
    unknown = [n for n in surface.by_name if n not in handlers.found and not any(n in text for text in handlers.texts)]
    if unknown and handlers.texts:
        yield f"The code does not name {codes(unknown, 3)}, so it may not be the version that the server runs."
    served = as_text(surface.snapshot.server_info.get("version")).removeprefix("v")
    # A Python server that states no version gives that of its SDK.
    states_one = any(file.language != "python" or re.search(rb"\bversion=", file.data) for file in handlers.files)
    if version and served != version and states_one and not any(served in text for text in handlers.texts):
        yield f"The code is version {codes([version])}, and the server gives its version as {codes([served])}."


def read_code(project: Project, surface: Surface) -> CodeFacts:
    handlers = Handlers(project, surface.tools)
    package, version = package_of(project.folder)
    return CodeFacts(
        surface=surface.name,
        package=package,
        version=version,
        sdks=sdks_of(project.folder),
        uses=parts_used(handlers.texts),
        handlers={name: handlers.handler(name) for name in handlers.found},
        unlisted={
            name: fact_of(Mark("unlisted"), at)
            for name, at in sorted(handlers.entries.declared.items())
            if name not in surface.by_name
        },
        prints=handlers.prints(),
        notes=[*handlers.notes(), *_differences(handlers, surface, version)],
    )


def _order(mark: Mark) -> tuple[object, ...]:
    """A caught failure shows the fault best."""
    where = (mark.at.file.name, mark.at.line) if mark.at else ("", 0)
    return mark.kind, mark.argument, mark.value != "caught", mark.value == "missing", where, repr(mark.value)
