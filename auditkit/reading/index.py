"""A surface with its tools read, and grouped so that a question across tools is a look-up."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from auditkit.model.data import Json, as_list, as_text, compact, digest, nearest, plain
from auditkit.model.evidence import Probe
from auditkit.model.lazy import once
from auditkit.model.surface import Surface
from auditkit.model.tool import Tokens
from auditkit.reading import boilerplate, concepts, guesses, handoffs, prompts_resources, siblings
from auditkit.reading.text import Text, loosely, name_style, name_words, parse
from auditkit.reading.tool import ToolReading
from auditkit.reading.vocabulary import VERBS, cues, synonyms, words


def _frequent(items: Iterable[str], least: float) -> frozenset[str]:
    return frozenset(item for item, count in Counter(items).items() if count >= least)


class SurfaceIndex(Surface):
    tools: Sequence[ToolReading]
    by_name: dict[str, ToolReading]
    others: Sequence["SurfaceIndex"] = ()  # the same product's
    jobs = once(siblings.read_jobs)
    siblings = once(siblings.find_siblings)
    producers = once(handoffs.find_producers)
    yielded_things = once(guesses.yielded_things)
    variants = once(concepts.find_variants)
    concepts = once(concepts.find_concepts)
    stock_of_tools = once(boilerplate.shared_by_tools)
    stock_of_parameters = once(boilerplate.shared_by_parameters)
    pasted_schemas = once(boilerplate.pasted_schemas)
    names_beside_tools = once(prompts_resources.names_beside_tools)

    def view(self, raw: Json, occurrence: int = 0, tokens: Tokens | None = None) -> ToolReading:
        return ToolReading(self, raw, occurrence, tokens)

    @once
    def client_name(self) -> str:
        """The server's name in a client. The name of a file says nothing about that."""
        from_a_file = self.snapshot.transport == "file" and self.snapshot.origin.startswith(f"{self.name}.")
        return as_text(self.snapshot.server_info.get("name")) if from_a_file else self.name

    @once
    def probes(self) -> dict[str, list[Probe]]:
        grouped = defaultdict(list)
        for probe in self.evidence.probes:
            grouped[probe["tool"]].append(probe)
        return grouped

    @once
    def handoffs(self) -> list[handoffs.Handoff]:
        """Each ID that a tool takes. A cursor goes back to the tool that gave it, so it is no handoff."""
        return [p.handoff for tool in self.by_name.values() for p in tool.parameters if p.kind == "id"]

    @once
    def named_sources(self) -> set[str]:
        """The tools whose result another tool is said to need."""
        return {tool for passed in self.handoffs if passed.parameter.required for tool in passed.sure_sources}

    @once
    def routing_digest(self) -> str:
        """Of all that a ranker reads."""
        return digest(compact(sorted((tool.name, tool.description) for tool in self.by_name.values())))

    @once
    def prefix(self) -> frozenset[str]:
        """The words that most names start with, such as the product's."""
        firsts = (word for tool in self.tools for word in set(tool.words[:2]) if word not in VERBS)
        return _frequent(firsts, max(3, len(self.tools) * 0.8))

    @once
    def product_words(self) -> frozenset[str]:
        """The stems of the names that many descriptions share."""
        names = _frequent(
            (word for tool in self.tools for word in tool.text.capitalised), max(3, len(self.tools) * 0.15)
        )
        return frozenset(word for name in names for word in parse(name).stems)

    @once
    def common_words(self) -> frozenset[str]:
        """Stems in so many descriptions that they say nothing of any one tool."""
        said = (word for tool in self.tools for word in parse(tool.description[:160]).stems)
        return _frequent(said, max(4, len(self.tools) * 0.4))

    @once
    def stock_openings(self) -> frozenset[str]:
        """How the sentences begin that a template put into many descriptions."""
        starts = (start for tool in self.tools for start in {s.lowered[:24] for s in tool.text.sentences})
        return frozenset(start for start in _frequent(starts, 5) if not cues.condition(start))

    @once
    def has_general_search(self) -> bool:
        """Whether some tool may return the ID of anything."""
        searches = (tool for tool in self.tools if "search" in tool.words)
        return any(tool.program for tool in self.tools) or any(not t.thing or t.words[-1] == "search" for t in searches)

    @once
    def listed_things(self) -> set[str]:
        return {tool.thing for tool in self.tools if not tool.described.verb.family.isdisjoint(("list", "create"))}

    @once
    def marks_reads(self) -> bool:
        return any(tool.marked_read_only for tool in self.tools)

    @once
    def emptied(self) -> list[str]:
        """The tools whose input schema holds only `$schema`: what a converter leaves of one that it cannot read."""
        names = [tool.name for tool in self.tools if tool.input.raw.keys() == {"$schema"}]
        return names if len(names) > 1 else []

    @once
    def field_names_and_values(self) -> set[str]:
        fields = [field for tool in self.tools for field in (*tool.fields, *tool.result.declared)]
        nodes = [node for tool in self.tools for _, node in (*tool.input.nodes, *tool.output.nodes)]
        values = {plain(value) for node in nodes if "enum" in node for value in as_list(node["enum"])}
        values |= {plain(node["const"]) for node in nodes if "const" in node}
        # An `action` with no enum lists its values in its description.
        listed = {name for f in fields if f.name in words.action and not f.enum for name in f.text.names}
        return {field.name for field in fields} | values | listed

    @once
    def name_styles(self) -> Counter[str]:
        return Counter(sorted(filter(None, map(name_style, self.by_name))))

    @once
    def _first_words(self) -> frozenset[str]:
        return _frequent((word for tool in self.by_name.values() for word in tool.words[:1]), 2)

    @once
    def _sorted_names(self) -> list[str]:
        return sorted(self.by_name)

    @once
    def _by_spelling(self) -> dict[str, list[str]]:
        """The tools by their letters alone, and by those with any one word dropped."""
        whole, partial = defaultdict(list), defaultdict(list)
        for name, tool in self.by_name.items():
            whole[loosely(name)].append(name)
            for dropped in range(len(tool.words)) if len(tool.words) > 2 else ():
                partial["".join(tool.words[:dropped] + tool.words[dropped + 1 :])].append(name)
        return partial | whole

    def tool_meant_by(self, name: str) -> str:
        """The one tool whose name this is, but for its case style or one word. Nothing for a name that exists."""
        if name in self.by_name or name in self.field_names_and_values:
            return ""
        meant = self._by_spelling.get(loosely(name), [])
        return meant[0] if len(meant) == 1 else ""

    @once
    def _nearest(self) -> dict[str, str | None]:
        return {}

    def nearest_tool(self, name: str) -> str | None:
        if name not in self._nearest:
            names, at = self._sorted_names, bisect(self._sorted_names, name)
            self._nearest[name] = nearest(name, names if len(names) <= 300 else names[max(0, at - 5) : at + 5], 0.7)
        return self._nearest[name]

    @once
    def _suspects(self) -> dict[str, bool]:
        return {}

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
        if name in self.by_name or not in_style or len(parts := name_words(name)) < 2:
            return False
        if name.isupper() or (name[0].isupper() and name.isalnum() and self._sorted_names[0][0].islower()):
            return False  # a constant, or a product such as OpenAPI
        plain_english = style == "kebab-case"  # "read-only"
        called_one = called_one and (not plain_english or any(word in VERBS for word in parts))
        fits = called_one or parts[0] in self._first_words or (parts[0] in VERBS and not plain_english)
        return fits and parts[-1] not in words.field_ending and name not in self.field_names_and_values

    def mixed_verbs(self) -> dict[str, dict[str, int]]:
        """By the first of each group of synonyms, those of them that several names use."""
        used = Counter(verb for tool in self.tools if (verb := tool.described.verb.word) in tool.words[:2])
        groups = {min(group): {verb: used[verb] for verb in sorted(group) if used[verb] > 1} for group in synonyms.verb}
        return {first: verbs for first, verbs in groups.items() if len(verbs) > 1}


def tools_by_name(surfaces: Sequence[SurfaceIndex]) -> dict[str, ToolReading]:
    """Each tool as the first surface that offers it defines it."""
    return {name: tool for surface in reversed(surfaces) for name, tool in surface.by_name.items()}
