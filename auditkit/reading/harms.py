"""What a call can destroy, spend or expose, and whether the definition says so."""

from collections.abc import Iterator
from typing import NamedTuple

from auditkit.model.lazy import remembered
from auditkit.reading.actions import described, thing_of
from auditkit.reading.handler import fact_on
from auditkit.reading.text import Text, is_plural, name_words, parse, without_pleas
from auditkit.reading.tool import ParameterReading, ToolReading
from auditkit.reading.vocabulary import NO_VERB, VERBS, Verb, cues, stem, stems, verb_of, words

_DEEDS = {"spends": "moves money", "disrupts": "cuts off users or running work"}
_WORST_FIRST = ("destroys", "spends", "disrupts", "releases", "sends")


class Harm(NamedTuple):
    hazard: str
    verb: str
    parameter: ParameterReading | None = None  # the flag or the choice that turns a mild tool into this
    value: str = ""
    bulk: bool = False  # it hits many things, or one that holds many
    doubtful: bool = False  # it rests on one word, which has a mild sense too


class Exposure(NamedTuple):
    how: str  # takes secret, returns secret, uploads, writes, reads
    parameter: ParameterReading | None
    said: str = ""
    doubtful: bool = False  # it rests on a name, which the text does not bear out


def _hazard(word: str) -> str:
    return next((hazard for hazard in _WORST_FIRST if hazard in VERBS.get(word, NO_VERB).hazards), "")


def is_bulk(tool: ToolReading) -> bool:
    """Whether one call acts on many things."""
    if words.bulk.intersection((*tool.words, *tool.text.opening.words[1:2])):
        return True
    required = [parameter for parameter in tool.parameters if parameter.required]
    plural = bool(tool.subject) and is_plural(tool.subject[-1]) and thing_of(tool) not in stems.small | stems.slight
    return plural and (not required or any("array" in parameter.types for parameter in required))


def _has_second_sign(tool: ToolReading, hazard: str, verb: Verb) -> bool:
    """Whether something beside the verb shows the hazard, where the verb has a mild sense too."""
    said = [word for word in (*tool.words, *tool.text.opening.words) if stem(word) != stem(verb.word)]
    if hazard == "disrupts":
        return not stems.running.isdisjoint(map(stem, said))
    if hazard == "spends":
        others = [word for word in (*said, *tool.prose.words) if stem(word) not in (thing_of(tool), stem(verb.word))]
        return bool(cues.about_money(f"{' '.join(others)} {tool.parameter_words}"))
    return "noun" not in verb.traits or described(tool).opening.does == verb.does or not tool.description


def _own_harm(tool: ToolReading) -> Harm | None:
    thing = thing_of(tool)
    does = described(tool)
    verb = does.verb if does.verb.does == does.action else does.opening
    hazard = _hazard(verb.word) or ("destroys" if does.action == "deletes" and not verb.word else "")
    if not hazard and verb.word in words.placing and words.money.intersection(tool.subject[-1:]):
        hazard = "spends"
    if not hazard and does.operates:
        hazard = "releases"
    if not does.writes or (hazard == "sends" and words.keystroke.intersection(tool.words)):
        return None
    if hazard == "releases" and verb.word == "merge" and not cues.merges_code(tool.text.opening):
        return None
    if hazard == "spends" and not cues.about_money(f"{' '.join(tool.words)} {tool.prose} {tool.parameter_words}"):
        return None
    if cues.bare_request(tool.text.opening):  # what is at the other end is not the server's to say
        return None
    if hazard == "disrupts" and cues.lifts_a_restriction(tool.text.opening):
        return None
    if not hazard or (thing in stems.slight and hazard != "spends"):
        return None
    before = tool.subject[-2:][0]  # a pivot table holds less than a table does
    whole_container = thing in stems.container and (before in VERBS or before in tool.surface.prefix)
    bulk = hazard == "destroys" and (is_bulk(tool) or whole_container)
    return Harm(hazard, verb.word or "delete", bulk=bulk, doubtful=not _has_second_sign(tool, hazard, verb))


def _optional_harms(tool: ToolReading) -> Iterator[Harm]:
    for parameter in tool.parameters if thing_of(tool) not in stems.slight else ():
        if "boolean" in parameter.types and cues.destructive_flag_name(parameter.spoken):
            yield Harm(
                "destroys",
                next(w for w in parameter.words if w in VERBS and VERBS[w].does != "acts"),
                parameter,
                "true",
            )
        elif parameter.name.lower() in words.action and described(tool).chosen_by is parameter:
            for value in sorted(map(str, parameter.enum)):
                verb, *rest = name_words(value) or ("",)
                if (_hazard(verb) == "destroys" or verb in ("replace", "overwrite")) and not stems.slight & set(
                    map(stem, rest)
                ):
                    yield Harm("destroys", verb, parameter, value)


@remembered
def described_harm(tool: ToolReading) -> Harm | None:
    """The worst thing that a call can do by the tool's own verb, or else by one of its arguments."""
    return _own_harm(tool) or next(_optional_harms(tool), None)


def worst_write(tool: ToolReading) -> tuple[str, str]:
    """The worst thing that a writing tool does, and the words that show it. Nothing, if it stores nothing."""
    does = described(tool)
    if "deletes" in does.actions:
        return "ends what is running" if "stop" in does.verb.family else "deletes", does.shown_by("deletes")
    if (harm := described_harm(tool)) and harm.hazard in _DEEDS:
        return _DEEDS[harm.hazard], does.evidence
    if does.actions == {"creates"} and not does.file_evidence and tool.words[-1] in words.answer:
        return "", ""
    for action in ("changes", "creates"):
        if action in does.actions:
            return "overwrites" if cues.overwrites(does.shown_by(action)) else "changes things", does.shown_by(action)
    return ("writes a file", does.file_evidence) if does.file_evidence else ("changes things", does.evidence)


def only_takes_out(tool: ToolReading) -> bool:
    """Whether it takes a thing out of another, and the thing itself stays."""
    return bool(cues.takes_out(worst_write(tool)[1]))


def is_warned(tool: ToolReading) -> bool:
    """Of one thing it is enough to say what goes with it. Of many, it must say whether they can be had back."""
    if cues.says_what_is_lost(tool.whole) and cues.says_what_is_lost(without_pleas(tool.whole)):
        return True
    harm = described_harm(tool)
    small = harm is not None and harm.hazard == "destroys" and not harm.bulk
    return small and bool(cues.says_its_reach(tool.narrative))


def hides_harm(tool: ToolReading) -> bool:
    """Whether only a parameter shows the harm, and the tool's name and description do not."""
    if not (harm := described_harm(tool)) or not harm.parameter:
        return False
    told = {verb_of(word) for word in (*tool.words, *tool.narrative.words)}
    return not any(verb.word == harm.verb or verb.does == "deletes" for verb in told)


def _is_secret(field: ParameterReading) -> bool:
    if "string" not in field.types or field.enum or field.kind == "cursor":
        return False
    named = cues.secret_name(field.spoken) or (
        field.spoken in ("token", "key") and cues.described_as_secret(field.prose)
    )
    return bool(named) and not cues.no_secret(field.prose[:80])


def _secret(how: str, field: ParameterReading) -> Exposure:
    """A `credential` or a `secret` may be a role, or the name under which one is stored."""
    is_vague = field.spoken in words.vague_secret
    return Exposure(how, field, doubtful=is_vague and not cues.bears_out_a_secret(field.prose))


def _is_confined(tool: ToolReading) -> bool:
    """Whether the tool, or the server's instructions, say where a path may lead."""
    return any(cues.confined_path(without_pleas(text)) for text in (tool.whole, tool.surface.snapshot.instructions))


def _local_path(parameter: ParameterReading) -> str:
    """What the tool does with a path on the server's own machine."""
    tool = parameter.tool
    if not parameter.takes_text or parameter.enum or "pattern" in parameter.schema:
        return ""
    if not cues.path_name(parameter.spoken) or parameter.kind == "id":
        return ""
    local = parse(f"{parameter.spoken} {parameter.prose[:200]}").affirms(cues.local_path)
    if {"upload", "attach"}.intersection(tool.words) and (local or "upload" in parameter.text.lowered):
        return "" if cues.destination_name(parameter.spoken) or cues.remote_path(parameter.prose[:200]) else "uploads"
    saves = described(tool).verb.word == "save" and bool(described(tool).file_evidence)
    if (
        parameter.is_save_target
        or (saves and words.origin.isdisjoint(parameter.words))
        or (local and described(tool).verb.word in ("write", "save", "edit"))
    ):
        return "writes" if local or parameter.words[-1] == "path" else ""
    return "reads" if local and described(tool).verb.word == "read" else ""


def _path_use(parameter: ParameterReading) -> str:
    """The handler can clear what the words suggest, or show what they do not."""
    if fact_on(parameter, "confined"):
        return ""
    opened = parameter.takes_text and not parameter.enum and fact_on(parameter, "path")
    return _local_path(parameter) or (opened["value"] if opened else "")


@remembered
def exposures(tool: ToolReading) -> list[Exposure]:
    found = [_secret("takes secret", field) for field in tool.fields if _is_secret(field)]
    returned = [_secret("returns secret", field) for field in tool.outputs if _is_secret(field)]
    if described(tool).action == "reads":
        told = (sentence.affirms(cues.returns_secrets) and sentence for sentence in tool.narrative.sentences[:3])
        returned += [Exposure("returns secret", None, sentence) for sentence in told if sentence]
    if returned and not cues.masks(tool.whole):
        found.append(returned[0])
    paths = {how: Exposure(how, p) for p in reversed(tool.parameters) if (how := _path_use(p))}
    return found + ([] if paths and _is_confined(tool) else list(paths.values()))


def steering_sentence(text: Text) -> Text | None:
    """The first sentence that orders the model to favour the tool, or to skip a check."""
    return next((s for s in filter(cues.steers, text.sentences) if not cues.unless_confirmed(s)), None)
