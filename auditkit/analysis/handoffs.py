"""Which tool issues each handle, and which takes it."""

import re
from collections import defaultdict
from dataclasses import dataclass

from auditkit.analysis.effects import effect, verb_action
from auditkit.analysis.parameters import about, kind, lower
from auditkit.analysis.results import result_fields
from auditkit.analysis.siblings import name_prefix
from auditkit.analysis.words import (
    cue,
    description_sentences,
    lower_description,
    name_words,
    named_tools,
    stem,
    subject_words,
)
from auditkit.model.surface import Surface
from auditkit.model.tool import Parameter, Tool, fact

_ID = frozenset({"id", "uuid", "guid"})
_ROLES = frozenset("parent target source from to after before new old other current".split())
_RETURNS_ID = re.compile(r"returns?\b[^.]{0,80}?\b([a-z]{2,20})[ _]?ids?\b")
_SOURCE = cue(
    r"\b(?:returned|obtained|retrieved|issued|provided|listed|printed|shown|given|generated|received) (?:by|from|"
    r"in|when|via|after)\b|"
    r"\bfrom (?:an? |the |your )?(?:[\w'`-]+ ){0,4}?(?:responses?|results?|calls?|outputs?|url|snapshot|search|"
    r"listing|list|address|link|tool)\b|"
    r"\b(?:found|visible|appears?) (?:in|on|at|under)\b|"
    r"\b(?:previous|prior|earlier|last) (?:[\w-]+ )?(?:response|call|result|request|page)|"
    r"\bin the (?:\w+ ){0,2}(?:url|address bar|response)\b|\bpart of the (?:\w+ )?(?:url|response)|获取到?的|"
    r"返回的|通过.{1,30}(?:获取|查询|得到)|来自"
)
_MOST_PRODUCERS = 4


@dataclass(frozen=True)
class Producer:
    tool: str
    basis: str  # "field" (in a schema or a recorded result), "prose", or "name" (a guess from the tool's name)
    field: Parameter | None = None


@dataclass(frozen=True)
class Handoff:
    handle: str
    consumer: Tool
    parameter: Parameter
    producers: tuple[Producer, ...]
    sourced: bool  # the consumer's prose says where to get it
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


def _thing(tool: Tool, surface: Surface) -> str:
    """What a tool's name says that it works on."""
    verb = effect(tool).verb
    nouns = [
        w for w in subject_words(tool) if w != verb and w not in name_prefix(surface) and w not in ("details", "info")
    ]
    return stem(nouns[-1]) if nouns else ""


def _handle(field: Parameter, owner: str) -> str:
    """The thing that an ID names: "session" for `session_id`, and for the `id` of each of `sessions`."""
    parts = [stem(word) for word in name_words(field.name) if word not in _ROLES]
    if parts[-1:] and parts[-1] not in _ID:
        return parts[-1]
    holder = name_words(field.path.rpartition(".")[0])[-1:]
    generic = not holder or holder[0] in ("items", "results", "result", "data", "entries")
    return parts[-2] if len(parts) > 1 else owner if generic else stem(holder[0])


@fact
def _producers(surface: Surface) -> dict[str, list[Producer]]:
    found: dict[str, dict[str, Producer]] = defaultdict(dict)
    for tool in sorted(surface.by_name.values(), key=lambda tool: tool.name):
        thing, does = _thing(tool, surface), effect(tool)
        if does.action == "deletes":
            continue
        taken = {_handle(p, thing) for p in tool.parameters if kind(p) == "id"}
        # A tool that takes no such handle and is not about that thing only carries the field along.
        for field in result_fields(tool, surface) or ():
            if (
                field.name.lower().endswith(("id", "sha"))
                and kind(field) == "id"
                and (handle := _handle(field, thing)) not in taken
            ):
                found[handle].setdefault(tool.name, Producer(tool.name, "field", field))
        for noun in _RETURNS_ID.findall(lower_description(tool)):
            if stem(noun) not in taken:
                found[stem(noun)].setdefault(tool.name, Producer(tool.name, "prose"))
        plural = does.action == "reads" and name_words(tool.name)[-1:] != (thing,) and tool.name.endswith("s")
        # A tool that creates one is no way to find one, unless the thing is a session of some kind.
        if thing not in taken and (does.verb in ("list", "search", "find", "start", "open") or plural):
            found[thing].setdefault(tool.name, Producer(tool.name, "name"))

    def best_first(handle: str, producer: Producer) -> tuple[bool, bool, bool, int]:
        parts, creates = name_words(producer.tool), effect(surface.by_name[producer.tool]).action == "creates"
        return handle not in map(stem, parts), producer.basis == "name", creates, len(parts)

    return {handle: sorted(by_tool.values(), key=lambda p: best_first(handle, p)) for handle, by_tool in found.items()}


def _sources_named(tool: Tool, parameter: Parameter, handle: str, surface: Surface) -> list[str]:
    """The tools that the prose gives as the source: in the parameter's own text, or in a sentence about it."""
    if named := named_tools(parameter.prose, tool, surface):
        return named
    for sentence in description_sentences(tool):
        if not (others := named_tools(sentence, tool, surface)):
            continue
        said = f" {' '.join(map(stem, name_words(sentence)))} "
        the_only_id = " id " in said and sum(kind(p) == "id" for p in tool.parameters) == 1
        if the_only_id or f" {handle} id " in said or (len(parameter.name) > 2 and parameter.name in sentence):
            named += others
        elif re.search(r"(?i)\b(?:first|after|from|start|creat|returned)", sentence):
            issuers = {producer.tool for producer in _producers(surface).get(handle, ())[:50]}
            named += [name for name in others if name in issuers or verb_action(name_words(name)[0]) == "acts"]
    return named


def _mismatch(parameter: Parameter, fields: list[Parameter]) -> str:
    def scalar(field: Parameter) -> set[str]:
        return {"number" if name == "integer" else name for name in field.types} - {"array"}

    if not fields or not scalar(parameter):
        return ""
    if not any(not scalar(field) or scalar(field) & scalar(parameter) for field in fields):
        return "type"
    agrees = (
        f.name in (parameter.name, "id")
        or f.name.lower() in lower(parameter)
        or name_words(f.name) != name_words(parameter.name)
        for f in fields
    )
    return "" if any(agrees) else "name"


def handoff(tool: Tool, parameter: Parameter, surface: Surface) -> Handoff:
    known: dict[str, Handoff] = tool.facts.setdefault(handoff, {})
    if parameter.name not in known:
        known[parameter.name] = _traced(tool, parameter, surface)
    return known[parameter.name]


def _traced(tool: Tool, parameter: Parameter, surface: Surface) -> Handoff:
    handle = _handle(parameter, _thing(tool, surface))
    named = _sources_named(tool, parameter, handle, surface)
    known = [producer for producer in _producers(surface).get(handle, [])[:50] if producer.tool != tool.name]
    cited = [next((p for p in known if p.tool == name), Producer(name, "prose")) for name in dict.fromkeys(named)]
    producers = [] if kind(parameter) == "cursor" else cited or known
    sourced = bool(named or _SOURCE(about(tool, parameter)))
    mismatch = _mismatch(parameter, [producer.field for producer in producers if producer.field])
    return Handoff(handle, tool, parameter, tuple(producers[:_MOST_PRODUCERS]), sourced, mismatch)


@fact
def handoffs(surface: Surface) -> list[Handoff]:
    """Each ID that a tool takes. A cursor goes back to the tool that gave it, so it is no handoff."""
    return [handoff(tool, p, surface) for tool in surface.by_name.values() for p in tool.parameters if kind(p) == "id"]
