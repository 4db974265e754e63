"""What is known of a server's code as a whole."""

import re

from auditkit.code.project import Project
from auditkit.code.syntax import Syntax
from auditkit.code.values import Value
from auditkit.model.lazy import once


class Program:
    """What exists before any tool is called. The traces of all tools share it."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.known: dict[tuple[Syntax, str], Value] = {}  # by its first definition: the value of a name
        self.branches: dict[Syntax, str] = {}  # the tool that each branch of a dispatcher is for
        self._members: dict[Syntax, dict[str, list[Syntax]]] = {}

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

    def members(self, of_class: Syntax) -> dict[str, list[Syntax]]:
        """With the methods that stand apart from their type, as in Go."""
        if of_class not in self._members:
            files = self.project.package(of_class.file) if of_class.file.language == "go" else []
            named = ((name.partition("."), found) for file in files for name, found in file.top.names.items())
            own = {name[2]: found for name, found in named if name[2] and name[0] == of_class.word("name")}
            self._members[of_class] = of_class.names | own
        return self._members[of_class]
