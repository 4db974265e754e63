"""What is known of a value while a handler is traced."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from auditkit.code.syntax import Syntax
from auditkit.model.data import Json

HOLE = "\0"  # stands in a text for what is computed
_MOST_OPTIONS = 30


class Mark(NamedTuple):
    """Something seen at a place. It is kept as a fact, or travels with a value to show what that came from."""

    kind: str
    at: Syntax | None = None
    argument: str = ""
    value: Json = None


TOOL_NAME, ARGUMENTS, SCRATCH = Mark("name"), Mark("arguments"), Mark("scratch")


@dataclass(eq=False, slots=True)
class Value:
    # "unknown", "constant", "text" with holes, "json" text, "list", "object", "function", "class", "module", or
    # "either" of its parts
    kind: str = "unknown"
    constant: Json = None  # or the words of a text
    path: str = ""  # of what comes from outside the folder, such as `httpx.Client.get`
    fields: dict[str, "Value"] = field(default_factory=dict)
    parts: Sequence["Value"] = ()  # items, options, what was spread into an object, or what a call was given
    syntax: Syntax | None = None  # of a function, a class, an instance's class or a module's import
    at: Syntax | None = None  # where an object or a JSON text is made
    frame: "Frame | None" = None  # that a function closes over
    owner: "Value | None" = None  # of a method
    sources: frozenset[Mark] = frozenset()
    verbatim: frozenset[str] = frozenset()  # the arguments whose text it holds unchanged
    argument: str = ""  # the argument that it is
    # It is the "request", its "arguments", those when "parsed", decided by the tool's "name", or has "grown" by items
    # that we cannot count.
    role: str = ""
    other_tool: str = ""  # of a test of the tool's name that fails: the one tool that would pass it
    failure: Mark | None = None  # it tells of one
    is_shared: bool = False  # it outlives the call, so code that we do not see may change it

    @property
    def options(self) -> Sequence["Value"]:
        return self.parts if self.kind == "either" else (self,)

    @property
    def truth(self) -> bool | None:
        return bool(self.constant) if self.kind == "constant" else None

    @property
    def words(self) -> str:
        return self.constant if isinstance(self.constant, str) else HOLE

    @property
    def number(self) -> float | None:
        return self.constant if type(self.constant) in (int, float) else None

    @property
    def is_function(self) -> bool:
        """One of the folder's, bare or in a wrapper from outside."""
        return self.kind == "function" or (self.kind == "unknown" and any(part.is_function for part in self.parts))

    @property
    def is_arguments(self) -> bool:
        """Whether it is all the arguments of the call, as sent or as parsed."""
        return self.role in ("arguments", "parsed")

    @property
    def as_test(self) -> "Value":
        """To ask whether there are any arguments is to use none of them."""
        return Value("constant", True) if self.is_arguments else self

    def failing(self, at: Syntax, how: str | None = None) -> "Value":
        failure = Mark("failure", at, value=how)
        return replace(self, failure=failure, sources=self.sources | {failure})

    def marked(self, *marks: Mark) -> "Value":
        return replace(self, sources=self.sources.union(marks)) if marks else self

    def marks(self, kind: str) -> list[Mark]:
        return [mark for mark in self.sources if mark.kind == kind]


NOTHING = Value("constant")
UNSET = Value("constant")  # an argument that a call leaves out


def holding(values: Iterable[Value], kind: str = "unknown", **known: Json) -> Value:
    """A value that holds these as they are."""
    made = Value(kind, **known)
    for value in values:
        if value.sources:
            made.sources |= value.sources
            made.verbatim |= value.verbatim
    return made


def derived(*values: Value, path: str = "") -> Value:
    """What is worked out from these. It no longer holds any argument as it was sent."""
    whole = holding(values)
    return Value(path=path, sources=whole.sources | {Mark("computed", argument=name) for name in whole.verbatim})


def either(values: Iterable[Value]) -> Value:
    options = list(dict.fromkeys(option for value in values for option in value.options))
    if len(options) < 2:
        return options[0] if options else NOTHING
    if len(options) > _MOST_OPTIONS:
        options[_MOST_OPTIONS:] = [holding(options[_MOST_OPTIONS:])]
    arguments = {option.argument for option in options if option.kind != "constant"}
    return holding(options, "either", parts=options, argument=arguments.pop() if len(arguments) == 1 else "")


@dataclass(eq=False, slots=True)
class Frame:
    """One call of a function."""

    parent: "Frame | None" = None
    names: dict[str, Value] = field(default_factory=dict)
    returned: list[Value] = field(default_factory=list)
    caught: Mark | None = None  # the failure that is being handled
    left: str = ""  # by "return", "throw" or "break"
    may_go_on: bool = False  # it left on a constant's word, which may be out of date
    leaks: bool = False  # what it assigns may be read where we do not look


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
