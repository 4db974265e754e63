"""Which tool issues each handle, and which takes it."""

from collections import defaultdict
from dataclasses import dataclass

from auditkit.model.lazy import remembered
from auditkit.reading.actions import described, handle_of, thing_of
from auditkit.reading.results import result_of
from auditkit.reading.text import name_words
from auditkit.reading.tool import ParameterReading, ToolList, ToolReading
from auditkit.reading.vocabulary import NO_VERB, VERBS, cues, stem, stems

_MOST_PRODUCERS = 4


@dataclass(frozen=True)
class Producer:
    tool: str
    # "field" (in a schema or a recorded result), "told" (it says that it is the way to get them), "prose" (a
    # description implies it), or "name" (a guess from the tool's name)
    basis: str
    field: ParameterReading | None = None


@dataclass(frozen=True)
class Handoff:
    handle: str
    parameter: ParameterReading
    producers: tuple[Producer, ...]
    sourced: bool  # the definition says where to get it
    mismatch: str  # "name" or "type", if the producers give it in another form

    @property
    def sure_sources(self) -> list[str]:
        """The producers that are more than a guess from a tool's name."""
        return [producer.tool for producer in self.producers if producer.basis != "name"]

    @property
    def state(self) -> str:
        if self.mismatch:
            return f"{self.mismatch} differs"
        return "aligned" if self.sourced else "source not named" if self.producers else "no producer"


@remembered
def producers_of(surface: ToolList) -> dict[str, list[Producer]]:
    """By handle, the tools that give it, the likeliest first."""
    found: dict[str, dict[str, Producer]] = defaultdict(dict)
    for name, tool in sorted(surface.by_name.items()):
        if described(tool).action == "deletes":
            continue
        # A tool that takes such a handle only passes it along.
        taken = {handle_of(parameter) for parameter in tool.parameters if parameter.kind == "id"}
        fields = (f for f in result_of(tool).fields or () if f.name.lower().endswith(("id", "sha")) and f.kind == "id")
        given = [(handle_of(field), Producer(name, "field", field)) for field in fields]
        given += [(stem(match[1]), Producer(name, "prose")) for match in cues.returns_id.all(tool.text)]
        told = cues.gives_ids.all(tool.text) if "ids" in tool.text.lowered else ()
        given[:0] = [(stem(match[1]), Producer(name, "told")) for match in told]
        plural = described(tool).action == "reads" and tool.words[-1:] != (thing_of(tool),) and name.endswith("s")
        # A tool that creates one is no way to find one, unless the thing is a session of some kind.
        if plural or "issues" in described(tool).verb.traits:
            given.append((thing_of(tool), Producer(name, "name")))
        for handle, producer in given:
            if handle not in taken:
                found[handle].setdefault(name, producer)

    def best_first(handle: str, producer: Producer) -> tuple[bool, bool, bool, int]:
        tool = surface.by_name[producer.tool]
        creates = described(tool).action == "creates"
        return handle not in map(stem, tool.words), producer.basis == "name", creates, len(tool.words)

    return {handle: sorted(tools.values(), key=lambda p: best_first(handle, p))[:50] for handle, tools in found.items()}


def _sources_named(parameter: ParameterReading, handle: str) -> list[str]:
    """The tools that are given as the source: in the parameter's own text, or in a sentence about it."""
    tool = parameter.tool
    if named := tool.others_in(parameter.text):
        return named
    for sentence in tool.text.sentences if tool.others_in(tool.text) else ():
        if not (others := tool.others_in(sentence)):
            continue
        said = f" {' '.join(map(stem, sentence.words))} "
        the_only_id = " id " in said and sum(other.kind == "id" for other in tool.parameters) == 1
        if the_only_id or f" {handle} id " in said or (len(parameter.name) > 2 and parameter.name in sentence):
            named += others
        elif cues.order_of_steps(sentence):
            issuers = {producer.tool for producer in producers_of(tool.surface).get(handle, ())}
            named += [n for n in others if n in issuers or VERBS.get(name_words(n)[0], NO_VERB).does == "acts"]
    return named


def _mismatch(parameter: ParameterReading, fields: list[ParameterReading]) -> str:
    def scalar(field: ParameterReading) -> set[str]:
        return {"number" if name == "integer" else name for name in field.types} - {"array"}

    def agrees(field: ParameterReading) -> bool:
        named = field.name in (parameter.name, "id") or field.name.lower() in parameter.text.lowered
        return named or field.words != parameter.words

    if not fields or not scalar(parameter):
        return ""
    if not any(not scalar(field) or scalar(field) & scalar(parameter) for field in fields):
        return "type"
    return "" if any(map(agrees, fields)) else "name"


def _is_related(name: str, consumer: ToolReading) -> bool:
    """Whether a tool is about the same part of the product: `wiki_list_pages` is no source for `forum_get_page`."""
    source = consumer.surface.by_name[name]
    nouns = {stem(word) for word in (*source.subject, *source.words[:1]) if word not in VERBS}
    return nouns - stems.manner - {thing_of(source)} <= consumer.own_stems.union(map(stem, consumer.words))


@remembered
def handoff_of(parameter: ParameterReading) -> Handoff:
    handle, tool = handle_of(parameter), parameter.tool
    named = _sources_named(parameter, handle)
    known = [producer for producer in producers_of(tool.surface).get(handle, []) if producer.tool != tool.name]
    known = [producer for producer in known if producer.basis != "name" or _is_related(producer.tool, tool)]
    cited = [next((p for p in known if p.tool == name), Producer(name, "prose")) for name in dict.fromkeys(named)]
    producers = [] if parameter.kind == "cursor" else cited or known
    mismatch = _mismatch(parameter, [producer.field for producer in producers if producer.field])
    sourced = bool(named or cues.source(parameter.about))
    return Handoff(handle, parameter, tuple(producers[:_MOST_PRODUCERS]), sourced, mismatch)
