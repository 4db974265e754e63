"""Whether a name in a text is one of the surface's tools, is meant for one, or looks like one that is missing."""

from bisect import bisect
from collections import Counter, defaultdict

from auditkit.model.data import as_list, nearest, plain
from auditkit.model.lazy import once, remembered
from auditkit.reading.text import Text, loosely, name_style, name_words
from auditkit.reading.tool import ToolList, frequent
from auditkit.reading.vocabulary import VERBS, words


class ToolNames:
    def __init__(self, surface: ToolList) -> None:
        self._by_name, self._sorted_names = surface.by_name, sorted(surface.by_name)
        self._nearest: dict[str, str | None] = {}
        self._suspects: dict[str, bool] = {}

    @once
    def field_names_and_values(self) -> set[str]:
        fields = [field for tool in self._by_name.values() for field in (*tool.fields, *tool.outputs)]
        nodes = [node for tool in self._by_name.values() for _, node in (*tool.input.nodes, *tool.output.nodes)]
        values = {plain(value) for node in nodes if "enum" in node for value in as_list(node["enum"])}
        values |= {plain(node["const"]) for node in nodes if "const" in node}
        # An `action` with no enum lists its values in its description.
        listed = {name for f in fields if f.name in words.action and not f.enum for name in f.text.names}
        return {field.name for field in fields} | values | listed

    @once
    def name_styles(self) -> Counter[str]:
        return Counter(sorted(filter(None, map(name_style, self._by_name))))

    @once
    def _first_words(self) -> frozenset[str]:
        return frequent((word for tool in self._by_name.values() for word in tool.words[:1]), 2)

    @once
    def _by_spelling(self) -> dict[str, list[str]]:
        """The tools by their letters alone, and by those with any one word dropped."""
        whole, partial = defaultdict(list), defaultdict(list)
        for name, tool in self._by_name.items():
            whole[loosely(name)].append(name)
            for dropped in range(len(tool.words)) if len(tool.words) > 2 else ():
                partial["".join(tool.words[:dropped] + tool.words[dropped + 1 :])].append(name)
        return partial | whole

    def tool_meant_by(self, name: str) -> str:
        """The one tool whose name this is, but for its case style or one word. Nothing for a name that exists."""
        if name in self._by_name or name in self.field_names_and_values:
            return ""
        meant = self._by_spelling.get(loosely(name), [])
        return meant[0] if len(meant) == 1 else ""

    def nearest_tool(self, name: str) -> str | None:
        if name not in self._nearest:
            names, at = self._sorted_names, bisect(self._sorted_names, name)
            self._nearest[name] = nearest(name, names if len(names) <= 300 else names[max(0, at - 5) : at + 5], 0.7)
        return self._nearest[name]

    def may_name_missing_tool(self, text: Text) -> bool:
        """A quick test, which spares looking closely at most texts."""
        if text not in self._suspects:
            self._suspects[text] = any(
                self.looks_like_a_tool(name, called_one=True) or self.tool_meant_by(name) for name in text.names
            )
        return self._suspects[text]

    def looks_like_a_tool(self, name: str, called_one: bool = False) -> bool:
        """Whether a name that no tool has would fit among the surface's."""
        style = name_style(name)
        # Where each tool's name is one word, the list shows no style to compare with.
        in_style = style in self.name_styles or (called_one and not self.name_styles and style == "snake_case")
        if name in self._by_name or not in_style or len(parts := name_words(name)) < 2:
            return False
        if name.isupper() or (name[0].isupper() and name.isalnum() and self._sorted_names[0][0].islower()):
            return False  # a constant, or a product such as OpenAPI
        plain_english = style == "kebab-case"  # "read-only"
        called_one = called_one and (not plain_english or any(word in VERBS for word in parts))
        fits = called_one or parts[0] in self._first_words or (parts[0] in VERBS and not plain_english)
        return fits and parts[-1] not in words.field_ending and name not in self.field_names_and_values


@remembered
def names_of(surface: ToolList) -> ToolNames:
    return ToolNames(surface)
