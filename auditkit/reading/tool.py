"""One tool, understood once. Each attribute is worked out when a rule first asks for it."""

from __future__ import annotations

from itertools import takewhile
from typing import TYPE_CHECKING

from auditkit.model.data import Json, Object, as_text
from auditkit.model.lazy import once
from auditkit.model.schema import Node, Schema
from auditkit.model.tool import Tokens, Tool, schema_fields, wrapper_of
from auditkit.reading import actions, boilerplate, effects, harms, programs, references, sentences, size, writes
from auditkit.reading.parameters import ParameterReading
from auditkit.reading.results import Result
from auditkit.reading.text import Text, name_words, parse
from auditkit.reading.vocabulary import VERBS, cues, stem, stems, words

if TYPE_CHECKING:
    from auditkit.reading.index import SurfaceIndex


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

    described = once(actions.read_description)
    settled_effect = once(effects.settled_effect)
    effect_of_words = once(effects.effect_of_words)
    effect = once(effects.read_effect)
    worst_write = once(actions.worst_write)
    replaces_values = once(actions.replaces_values)
    repeats_on_retry = once(actions.repeats_on_retry)
    leaves_no_trace = once(actions.leaves_no_trace)
    program = once(programs.read_program)
    harm = once(harms.read_harm)
    is_bulk = once(harms.is_bulk)
    is_warned = once(harms.is_warned)
    hides_harm = once(harms.hides_harm)
    exposures = once(harms.read_exposures)
    risky_defaults = once(writes.risky_defaults)
    unclear_writes = once(writes.unclear_writes)
    flood = once(size.read_flood)
    result = once(Result)
    telling = once(boilerplate.telling_sentences)
    new_words = once(sentences.new_words)
    is_all_stock = once(sentences.is_all_stock)
    triggers = once(sentences.triggers)
    boundaries = once(sentences.boundaries)
    sample_prompts = once(sentences.sample_prompts)
    has_sample_prompt = once(sentences.has_sample_prompt)
    long_job = once(sentences.long_job)
    missing_parameters = once(references.missing_parameters)
    missing_tools = once(references.missing_tools)

    def __init__(self, surface: SurfaceIndex, raw: Json, occurrence: int, tokens: Tokens | None) -> None:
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
            field.depth -= 1
        named = {field.name: field for field in fields if not field.nested and field.name in self.description}
        notes, narrative = _argument_notes(self.description, set(named))
        for name, note in notes.items():
            if note != named[name].prose:
                named[name].prose = f"{named[name].prose}\n{note}".strip()
        return fields, narrative

    @once
    def fields(self) -> list[ParameterReading]:
        return self._inputs[0]

    @once
    def parameters(self) -> list[ParameterReading]:
        return [field for field in self.fields if not field.nested]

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
        fields = (*self._all_fields, *self.result.declared)
        titles = (as_text(holder.get("title")) for holder in (self.raw, self.annotations))
        return Text("\n".join([self.description, *titles, *(field.prose for field in fields)]))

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
    def thing(self) -> str:
        """The stem of what the name says that the tool works on."""
        skipped = {self.described.verb.word, "details", "info", *self.surface.prefix}
        return next((stem(word) for word in reversed(self.subject) if word not in skipped), "")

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
        return bool(cues.deprecated(self.description[:200]))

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
    def has_hazard(self) -> bool:
        return bool(self.harm or self.program or self.exposures)

    @property
    def only_takes_out(self) -> bool:
        """Whether it takes a thing out of another, and the thing itself stays."""
        return bool(cues.takes_out(self.worst_write[1]))

    @property
    def hides_file_write(self) -> bool:
        return bool(self.described.file_evidence) and not cues.mentions_a_file(self.text)

    @property
    def hidden_charge(self) -> ParameterReading | None:
        """The parameter that alone says that a call costs money."""
        charging = next((parameter for parameter in self.parameters if cues.charges(parameter.prose)), None)
        return None if not charging or cues.mentions_a_cost(self.text) else charging

    def others_in(self, text: Text) -> list[str]:
        """The other tools of the surface that a text names."""
        return [name for name in text.names if name in self.surface.by_name and name != self.name]
