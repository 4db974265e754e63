"""What a trace knows before it starts, and what it has seen so far."""

import re
from dataclasses import dataclass, field

from auditkit.code.handlers.values import Mark, Value, derived
from auditkit.code.project import Project
from auditkit.code.syntax import Syntax
from auditkit.model.lazy import once


class Program:
    """What exists before any tool is called. The traces of all tools share it."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.known: dict[tuple[Syntax, str], Value] = {}  # by its first definition: the value of a name
        self.branches: dict[Syntax, str] = {}  # the tool that each branch of a dispatcher is for

    @once
    def json_tags(self) -> set[tuple[str, str]]:
        """Each field of a Go struct, with its key in JSON."""
        texts = (file.data.decode() for file in self.project.files.values() if file.language == "go")
        return {found for text in texts for found in re.findall(r'(?m)^\s*(\w+)\s[^`\n]*`[^`\n]*json:"([^",]*)', text)}

    @once
    def bases(self) -> set[str]:
        """The names of the classes that have subclasses."""
        lists = (re.findall(rb"\bclass \w+(?:\(|.* extends )(.*)", file.data) for file in self.project.files.values())
        return {name.decode() for found in lists for name in re.findall(rb"\w+", b" ".join(found))}

    def instance(self, of_class: Syntax | None) -> Value:
        """What we take a value for by its declared type. If that has subclasses, we cannot tell which methods run."""
        is_known = of_class and of_class.word("name") not in self.bases
        return Value("object", syntax=of_class, is_shared=True) if is_known else Value(path="object")


@dataclass
class Trace:
    """What one call of a tool has done so far."""

    tool: str  # with none it is a setup, which works out what exists before any tool is called
    seen: list[Mark] = field(default_factory=list)
    used: set[Mark] = field(default_factory=set)  # the sources of all that had an effect
    tested: set[Mark] = field(default_factory=set)  # and those of all that a condition looked at
    dealt_with: set[Mark] = field(default_factory=set)  # failures that a caller looked for
    entered: dict[Syntax, bool] = field(default_factory=dict)  # functions and branches -> whether given arguments
    calls: list[Syntax] = field(default_factory=list)  # those that are under way
    aside: int = 0  # above 0 in code that seems not to run: its uses count, and its faults do not
    followed: bool = True
    dispatched: bool = False  # the tool's name picked a branch, or an entry of a table

    @property
    def is_setup(self) -> bool:
        return not self.tool

    def use(self, *values: Value) -> None:
        for value in values:
            self.used |= value.sources

    def computed(self, *values: Value, path: str = "") -> Value:
        """What code that we do not follow makes of these. That counts as a use."""
        self.use(*values)
        return derived(*values, path=path)

    def is_checked(self, argument: str) -> bool:
        """Whether a condition has asked more of it than that it is there."""
        return Mark("computed", argument=argument) in self.tested

    def note(self, mark: Mark) -> None:
        if not self.aside:
            self.seen.append(mark)
        elif mark.kind in ("write", "run", "splice"):
            self.followed = False
