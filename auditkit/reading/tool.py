"""A tool with its texts parsed: its parameters, the tool, and the list that it is in. These know one another.

What takes more than a look at the words is a function, in a module that imports this one.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from auditkit.model.data import Json, Object, as_text, plain
from auditkit.model.evidence import Probe
from auditkit.model.lazy import once
from auditkit.model.schema import Node, Schema
from auditkit.model.surface import Surface
from auditkit.model.tool import Tokens, Tool, schema_fields, wrapper_of
from auditkit.reading.boilerplate import Gist, is_empty, is_stock, shared_by_parameters
from auditkit.reading.parameters import Kind, ParameterText, beyond_the_name, is_part_of, kind_of, shape_of
from auditkit.reading.text import CHINESE, Text, has_word, is_compound, name_words, parse
from auditkit.reading.vocabulary import VERBS, cues, stem, stems, words

_AS_A_PARAMETER = ("`{}`", "*{}*", "'{}'", '"{}"', "{} param", "{} defaults to", "{} argument", "{}=", "{}:", "{} (")


class ParameterReading(ParameterText):
    """A parameter, with what the rest of its tool says of it. Its `prose` takes in what an `Args:` block says of it."""

    __slots__ = ("tool",)
    tool: ToolReading

    @property
    def unreadable(self) -> bool:
        return self.tool.unreadable or self.text.language == "other"

    @once
    def kind(self) -> Kind:
        kind = kind_of(self.spoken, self.prose[:400], self.types, bool(self.enum))
        return "other" if kind != "other" and (self._is_an_edge or self._is_a_new_id) else kind

    @property
    def _is_an_edge(self) -> bool:
        """`top` beside `left` or `bottom` is a position."""
        return self.spoken == "top" and any(field.spoken in ("left", "bottom") for field in self.tool.fields)

    @property
    def _is_a_new_id(self) -> bool:
        """An optional `id` on a tool that creates is the caller's name for the new thing, unless it says otherwise."""
        if self.spoken != "id" or self.required or self not in self.tool.parameters:
            return False
        return self.tool.words[:1] == ("create",) and (not self.prose or "new" in self.text.words)

    @property
    def is_handle(self) -> bool:
        return self.kind in ("id", "cursor")

    @once
    def shape(self) -> str:
        """The kind of text whose form a model could get wrong, or nothing for free text."""
        if self.enum or not self.takes_text or self.is_numeric:
            return ""
        return shape_of(self.spoken, self.telling[:300], self.kind)

    @property
    def has_its_schema_elsewhere(self) -> bool:
        """Whether the definition names another tool that tells its shape."""
        sentences = (*self.text.sentences, *self.tool.narrative.sentences)
        return any(self.tool.others_in(sentence) and cues.about_a_shape(sentence) for sentence in sentences)

    @once
    def telling(self) -> Text:
        """Its description, less the stock sentences."""
        kept = [sentence for sentence in self.text.sentences if self.nested or not self._is_stock(sentence)]
        return self.text if len(kept) == len(self.text.sentences) else parse(" ".join(kept))

    def _is_stock(self, sentence: Text) -> bool:
        """A sentence that names a tool or another parameter is never stock, and nor is a guard on a real handle."""
        if not is_stock(sentence, self.name, self.tool.surface.stock_of_parameters) or self.tool.others_in(sentence):
            return False
        others = (other.name for other in self.tool.parameters if other is not self and is_compound(other.name))
        is_guard = self.is_handle and cues.guard(sentence) and not is_empty(sentence)
        return not is_guard and not any(has_word(sentence, name) for name in others)

    @once
    def mentions(self) -> list[Text]:
        """The sentences of the tool's description that name this parameter as a parameter."""
        if self.name not in self.tool.narrative:
            return []
        holding = [sentence for sentence in self.tool.narrative.sentences if has_word(sentence, self.name)]
        marks = [form.format(self.name) for form in _AS_A_PARAMETER]
        return holding if is_compound(self.name) else [s for s in holding if any(mark in s for mark in marks)]

    @once
    def about(self) -> str:
        """Its own description, and each sentence of the tool's that has its name."""
        name, described = self.name.lower(), self.tool.text.lowered
        if name not in described and self.spoken not in described:
            return self.telling
        told = self.tool.narrative.sentences
        return "\n".join(
            [self.telling, *(s for s in told if has_word(s.lowered, name) or has_word(s.lowered, self.spoken))]
        )

    def _told_by_the_tool(self) -> Iterator[str]:
        """What the sentences that name it say, beside listing the parameters."""
        for sentence in self.mentions:
            names = {parameter.name for parameter in self.tool.parameters} | words.listing_glue
            yield " ".join(word for word in sentence.split() if word.strip("`'\",.") not in names)

    def statements(self) -> Iterator[str]:
        """Its own description, then each clause of the tool's that is about it alone."""
        yield self.prose
        if self.nested:
            return
        others = [other for other in self.tool.parameters if other is not self]
        for sentence in self.mentions:
            if sentence not in self.prose and not any(sentence in other.mentions for other in others):
                yield cues.turns_to_another_tool.before(sentence[sentence.find(self.name) :])
        if self.kind == "limit" and not any(other.kind == "limit" for other in others):
            yield from filter(cues.about_the_limit, self.tool.text.sentences)

    @property
    def is_label(self) -> bool:
        """Whether its description only says its name again."""
        text, tool = self.telling, self.tool
        if len(text) > 90 or self.schema.get("examples") or cues.offers_a_choice(text):
            return False
        if text.language != "en":
            return 0 < len(CHINESE.findall(text)) <= 4 and len(text) <= 6
        beyond = beyond_the_name(text, self.name)
        if len(beyond) > 4 or '"' in text:
            return False
        new = [word for word in beyond if not is_part_of(word, tool.name) and word not in tool.surface.product_words]
        # "The crash report ID" for `id` borrows one word from the description's opening.
        borrows = len(new) == 1 and len(text.split()) < 7 and parse(self.name).stems <= text.stems
        return not new or (borrows and new[0] in parse(tool.description[:100]).stems)

    @property
    def is_described(self) -> bool:
        return bool(self.prose and not self.is_label) or any(len(s.split()) > 5 for s in self._told_by_the_tool())

    @property
    def has_example(self) -> bool:
        nodes = (self.schema, self.item, *(branch for _, branch in self.branches))
        if any(node.get(key) for node in nodes for key in ("examples", "example", "pattern", "format", "default")):
            return True
        texts = (self.telling, *self._told_by_the_tool())
        return self.shape == "shown" or any(cues.example(cues.calls_a_tool.cut(text)) for text in texts)

    @once
    def states_default(self) -> bool:
        if cues.mentions_default(self.about):
            return True
        if not self.has_default or isinstance(self.schema["default"], bool):
            return False
        value = plain(self.schema["default"]).lower()
        return any("default" in s.lowered and has_word(s.lowered, value) for s in self.tool.text.sentences)

    @property
    def is_capped(self) -> bool:
        in_schema = self.enum or self.bound("maximum", "exclusiveMaximum") is not None
        return bool(in_schema or cues.mentions_maximum(self.about))

    @property
    def is_guarded(self) -> bool:
        """Whether the model is told not to guess it."""
        return self.tool.guards_ids or bool(cues.guard(self.about))

    @once
    def unnamed_values(self) -> list[str]:
        """The values of a short enum that no description names."""
        if not self.is_choice:
            return []
        explained = [plain(node.get("const")).lower() for _, node in self.branches if node.get("description")]
        said = "\n".join([self.tool.prose.lowered, *explained])

        def is_named(value: str) -> bool:
            return any(has_word(said, form) for form in (value, value.replace("_", " "), value.removesuffix("s")))

        return [value for value in sorted(map(plain, self.enum)) if not is_named(value.lower())]


def _argument_notes(description: str, names: set[str]) -> tuple[dict[str, str], str]:
    """What an `Args:` block, or a list like one, says of each parameter, and the description without that."""
    notes: dict[str, str] = {}
    rest = []
    current, indent = "", 0
    for line in description.splitlines() if names else ():
        match = cues.argument_note(line)
        if match and match[2] in names and match[2] not in notes:
            current, indent = match[2], len(match[1])
            notes[current] = f"{match[4]} {match[3] or ''}".strip()
        elif current and line.strip() and len(line) - len(line.lstrip()) > indent:
            notes[current] += "\n" + line.strip()
        else:
            current = ""
            rest.append(line)
    return notes, "\n".join(rest) if notes else description


class ToolReading(Tool):
    """Where one object wraps all the arguments, its fields are the `parameters`, and it is the `wrapper`."""

    def __init__(self, surface: ToolList, raw: Json, occurrence: int, tokens: Tokens | None) -> None:
        super().__init__(raw, occurrence, tokens)
        self.surface = surface
        self.marked_read_only = self.annotations.get("readOnlyHint") is True
        self.is_marked = any(isinstance(self.annotations.get(h), bool) for h in ("readOnlyHint", "destructiveHint"))

    def read_fields(self, schema: Schema) -> list[ParameterReading]:
        fields = schema_fields(schema, ParameterReading)
        for field in fields:
            field.tool = self
        return fields

    @once
    def _all_fields(self) -> list[ParameterReading]:
        return self.read_fields(self.input)

    @once
    def wrapper(self) -> ParameterReading | None:
        return wrapper_of(self._all_fields)

    @property
    def arguments(self) -> Node:
        """The object schema that holds the parameters, with its pointer."""
        return (self.wrapper.place, self.wrapper.schema) if self.wrapper else (self.input.pointer, self.input.raw)

    def as_call(self, arguments: Object) -> Object:
        return {self.wrapper.name: arguments} if self.wrapper else arguments

    @once
    def _inputs(self) -> tuple[list[ParameterReading], str]:
        fields = self._all_fields[1:] if self.wrapper else self._all_fields
        for field in fields if self.wrapper else ():
            field.depth, field.nested = field.depth - 1, field.depth > 1
        named = {field.name: field for field in fields if not field.nested and field.name in self.description}
        notes, narrative = _argument_notes(self.description, set(named))
        for name, note in notes.items():
            if note != (field := named[name]).prose:
                field.prose = f"{field.prose}\n{note}".strip()
                field.text = parse(field.prose)
        return fields, narrative

    @once
    def fields(self) -> list[ParameterReading]:
        return self._inputs[0]

    @once
    def parameters(self) -> list[ParameterReading]:
        return [field for field in self.fields if not field.nested]

    @once
    def outputs(self) -> list[ParameterReading]:
        """The fields of the output schema, at any depth."""
        return self.read_fields(self.output) if self.output.raw else []

    @once
    def text(self) -> Text:
        return parse(self.description)

    @once
    def narrative(self) -> Text:
        """The description without its notes on single parameters."""
        return parse(self._inputs[1])

    @once
    def prose(self) -> Text:
        """The description together with those of the parameters."""
        return Text("\n".join([self.description, *(parameter.prose for parameter in self.parameters)]))

    @once
    def whole(self) -> Text:
        """All of its words. A rule looks here before it says that the definition leaves something out."""
        fields = (*self._all_fields, *self.outputs)
        titles = (as_text(holder.get("title")) for holder in (self.raw, self.annotations))
        return Text("\n".join([self.description, *titles, *(field.all_prose for field in fields)]))

    @once
    def texts(self) -> list[tuple[str, Text]]:
        """The description and that of each input, with the pointer of each."""
        return [("/description", self.text), *((f.pointer, parse(f.description)) for f in self.fields if f.description)]

    @once
    def unreadable(self) -> bool:
        return self.text.language == "other" or self.prose.language == "other"

    @once
    def words(self) -> tuple[str, ...]:
        return name_words(self.name)

    @once
    def subject(self) -> tuple[str, ...]:
        """The words of the name up to its qualifier: "get release" of `get_release_by_tag`."""
        return self.words[:1] + tuple(takewhile(lambda word: word not in words.qualifier, self.words[1:]))

    @once
    def parameter_words(self) -> str:
        return " ".join(field.spoken for field in self.fields)

    @once
    def own_stems(self) -> frozenset[str]:
        """Of its name and its parameters' names."""
        names = [self.name, *(parameter.name for parameter in self.parameters)]
        return frozenset[str]().union(*(parse(name).stems for name in names)) - set(map(stem, self.surface.prefix))

    @property
    def has_conditions(self) -> bool:
        """Whether the schema itself says which parameters go together."""
        return not {"anyOf", "oneOf", "allOf", "if", "dependentRequired", "dependencies"}.isdisjoint(self.arguments[1])

    @property
    def has_vague_name(self) -> bool:
        parts = [word for word in self.words if not word.isdigit()]
        return bool(parts) and set(map(stem, parts)) <= stems.vague and words.specific_object.isdisjoint(parts[1:])

    @property
    def has_common_name(self) -> bool:
        """Only a verb and a noun that many servers use."""
        return 0 < len(self.words) <= 2 and self.words[0] in VERBS and stem(self.words[-1]) in stems.everywhere

    @property
    def is_deprecated(self) -> bool:
        return bool(cues.said_to_be_deprecated(self.description[:200]))

    @once
    def is_superseded(self) -> bool:
        """Whether it is deprecated, and names the tool to use."""
        return self.is_deprecated and bool(self.others_in(self.text))

    @once
    def guards_ids(self) -> bool:
        return any(cues.about_ids(sentence) and cues.guard(sentence) for sentence in self.text.sentences)

    @property
    def warns_of_size(self) -> bool:
        return bool(cues.warns_of_size(self.prose))

    @property
    def may_write(self) -> bool:
        """Whether anything in a reader's text could be a reason to mark it as writing."""
        return bool(cues.may_write(self.prose))

    @property
    def hidden_charge(self) -> ParameterReading | None:
        """The parameter that alone says that a call costs money."""
        charging = next((parameter for parameter in self.parameters if cues.charges(parameter.prose)), None)
        return None if not charging or cues.mentions_a_cost(self.text) else charging

    def others_in(self, text: Text) -> list[str]:
        """The other tools of the surface that a text names."""
        names = text.names
        return [name for name in names if name in self.surface.by_name and name != self.name] if names else []


def frequent(items: Iterable[str], least: float) -> frozenset[str]:
    return frozenset(item for item, count in Counter(items).items() if count >= least)


class ToolList(Surface):
    """The tools of one surface, and the words that many of them share."""

    tools: Sequence[ToolReading]
    by_name: dict[str, ToolReading]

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
    def prefix(self) -> frozenset[str]:
        """The words that most names start with, such as the product's."""
        firsts = (word for tool in self.tools for word in set(tool.words[:2]) if word not in VERBS)
        return frequent(firsts, max(3, len(self.tools) * 0.8))

    @once
    def product_words(self) -> frozenset[str]:
        """The stems of the names that many descriptions share."""
        names = frequent(
            (word for tool in self.tools for word in tool.text.capitalised), max(3, len(self.tools) * 0.15)
        )
        return frozenset(word for name in names for word in parse(name).stems)

    @once
    def common_words(self) -> frozenset[str]:
        """Stems in so many descriptions that they say nothing of any one tool."""
        said = (word for tool in self.tools for word in parse(tool.description[:160]).stems)
        return frequent(said, max(4, len(self.tools) * 0.4))

    @once
    def stock_openings(self) -> frozenset[str]:
        """How the sentences begin that a template put into many descriptions."""
        starts = (start for tool in self.tools for start in {s.lowered[:24] for s in tool.text.sentences})
        return frozenset(start for start in frequent(starts, 5) if not cues.condition(start))

    @once
    def stock_of_parameters(self) -> set[Gist]:
        return shared_by_parameters(parameter for tool in self.tools for parameter in tool.parameters)
