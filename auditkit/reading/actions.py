"""What a tool's name, description and parameters say that it does. Its annotations play no part here."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from auditkit.model.lazy import remembered
from auditkit.reading.side_effects import DOUBT, signs_of_writing, stated_actions
from auditkit.reading.text import name_words
from auditkit.reading.tool import ParameterReading, ToolReading
from auditkit.reading.vocabulary import (
    CHINESE_VERBS,
    NO_VERB,
    VERBS,
    Action,
    Verb,
    cues,
    listed_verb,
    stem,
    verb_of,
    words,
)

_ID = frozenset({"id", "uuid", "guid", "uid", "gid", "oid", "sid", "arn"})


@dataclass(frozen=True)
class Described:
    action: Action
    verb: Verb
    evidence: str  # the words that show it
    also: dict[str, str]  # the actions that a later clause or an `action` parameter adds, each with its evidence
    file_evidence: str  # the words that show that it writes a file
    actions: frozenset[str]
    writes: bool
    opening: Verb  # the verb that the description opens with
    chosen_by: ParameterReading | None  # the parameter that picks one of several actions
    operates: bool  # it changes a running system, as "apply" does to infrastructure
    doubt: str  # of a tool that seems only to read: words that suggest otherwise, and prove nothing

    @property
    def only_reads(self) -> bool:
        return self.actions == {"reads"} and not self.file_evidence and not self.doubt

    def shown_by(self, action: str) -> str:
        return self.evidence if action == self.action else self.also[action]


def _opening_verb(tool: ToolReading) -> tuple[Verb, str]:
    for sentence in tool.text.sentences[:3]:
        if sentence.count(" ") > 1 or sentence.endswith("."):  # not a heading
            word = match[1] if (match := cues.opening_verb(sentence)) else ""
            return NO_VERB if word.endswith(("ed", "ing")) else verb_of(word), sentence
    return NO_VERB, tool.description[:200]


def _main_verb(parts: tuple[str, ...], opening: Verb) -> Verb:
    """The verb of the name, where the description's opening verb settles what the name leaves open."""
    verbs = [verb for word in parts if (verb := listed_verb(word)).word]
    plain = [verb for verb in verbs if "noun" not in verb.traits]
    leads = verbs[0] if verbs and verbs[0].word == parts[0] else NO_VERB
    only_shows = opening.does == "reads" or (not opening.word and parts[:1] != ("plan",))  # a plan may be its object
    if only_shows and not words.rehearsal.isdisjoint(parts[:1]) and any(verb.does != "reads" for verb in plain):
        return VERBS["preview"]  # preview_delete, dry_run_purge
    if leads.word and verbs[1:] == [VERBS["list"]] and len(parts) > 2 and opening.does != "reads":
        return leads  # export_shopping_list
    if opening in verbs and not ("noun" in opening.traits and leads in plain):
        return opening
    if plain and (leads in (NO_VERB, plain[0]) or plain[0].word == parts[-1]):
        return plain[0]
    return opening if opening.word and leads.word != "mark" else leads


def _only_gives_an_answer(tool: ToolReading, opening: Verb) -> bool:
    """Whether a verb such as "remove" or "add" is about the arguments, or about what the tool would do."""
    if opening.does == "reads" and cues.changes_nothing(tool.narrative):
        return True
    names_a_thing = any(p.kind == "id" or cues.path_name(p.spoken) or cues.address_name(p.spoken) for p in tool.fields)
    return bool(cues.computes(tool.text.opening)) and not names_a_thing


def _main_action(tool: ToolReading, opening: Verb, sentence: str) -> tuple[Action, Verb, str]:
    verb = _main_verb(tool.words, opening)
    if not verb.word:
        return next((v for v in CHINESE_VERBS if v.word in tool.description[:20]), NO_VERB).does, verb, sentence
    if verb.writes and _only_gives_an_answer(tool, opening):
        return ("reads", opening, sentence) if opening.does == "reads" else ("acts", NO_VERB, sentence)
    action = verb.does
    yields_to_a_read = verb.word != "mark" and ("noun" in verb.traits or action == "acts")
    if opening.does in ("changes", "deletes") and (action == "reads" or verb.word == "write"):
        action = opening.does  # the worse reading wins
    elif action == "reads" and "sends" in opening.hazards and not cues.on_the_answer(sentence):
        action = opening.does
    elif opening.word and ("vague" in verb.traits or (opening.does == "reads" and yields_to_a_read)):
        action, verb = opening.does, opening
    if verb.word == "make" and cues.gateway(f"{' '.join(tool.words)}. {sentence}"):
        return "acts", VERBS["call"], sentence
    makes_an_answer = action == "creates" and cues.makes_an_answer(sentence)
    loosely_meant = verb.word not in tool.words and (verb.word == "put" or makes_an_answer)
    if loosely_meant or (verb.word == "drop" and " onto " in sentence) or (verb.word == "query" and not opening.word):
        action = "acts"
    elif action == "acts" and cues.only_selects(sentence):
        action = "reads"
    return action, verb, sentence if opening.does == action else tool.name


def _other_actions(tool: ToolReading, chooser: ParameterReading | None) -> Iterator[tuple[str, str]]:
    yield from (("file", f"{p.name}: {p.prose}".rstrip(": ")) for p in tool.parameters if p.is_save_target)
    yield from ((found, sentence) for sentence in tool.text.sentences[:12] for found in stated_actions(sentence))
    for joiner, word in pairwise(tool.words):
        if joiner in ("or", "and") and word in VERBS:
            yield VERBS[word].does, tool.name
    if chooser:
        firsts = {word: value for value in sorted(map(str, chooser.enum)) for word in name_words(value)[:1]}
        for word, value in firsts.items():
            if verb := VERBS.get(word):
                yield "alters" if "writes" in verb.traits else verb.does, f"{chooser.name}: {value}"
                yield verb.does, f"{chooser.name}: {value}"
        for value, told in pairwise(chooser.text.words):
            if value in firsts and told not in firsts and verb_of(told).does == "deletes":
                yield "deletes", f"{chooser.name}: {firsts[value]}"


def _chooser(tool: ToolReading, action: Action, verb: Verb) -> ParameterReading | None:
    for parameter in tool.parameters:
        # On a reader, an optional `action` is a filter; on a validator it says what would be done.
        chooses = parameter.name.lower() in words.action and (parameter.required or action != "reads")
        # A request that is stored, and not sent, has an HTTP method too.
        stored = "POST" in parameter.enum and verb.word in ("create", "add", "update", "edit")
        if chooses and parameter.enum and verb.word != "validate" and not stored:
            return parameter
    return None


@remembered
def described(tool: ToolReading) -> Described:
    opening, sentence = _opening_verb(tool)
    action, verb, evidence = _main_action(tool, opening, sentence)
    chooser = _chooser(tool, action, verb)
    also = dict(reversed(list(_other_actions(tool, chooser))))  # the first evidence of each is kept
    if action in ("reads", "unclear") or (action == "acts" and not verb.writes):
        also = dict(reversed(list(signs_of_writing(tool)))) | also
    if action == "reads" and opening.writes and not cues.makes_an_answer(sentence):
        also.setdefault(DOUBT, sentence)
    doubt = also.pop(DOUBT, "")
    file_evidence, altering = also.pop("file", ""), also.pop("alters", "")
    actions = frozenset({action, *also})
    alters = action == "acts" and "writes" in verb.traits and "search" not in tool.words
    alters = alters and not cues.makes_an_answer(sentence)
    named = f"{' '.join(tool.words)}. {sentence}"
    operates = action == "acts" and "operates" in verb.traits | opening.traits and bool(cues.about_a_system(named))
    writes = bool(file_evidence or alters or operates or altering or actions & {"creates", "changes", "deletes"})
    evidence = altering if altering and not alters and action in ("reads", "acts", "unclear") else evidence
    return Described(action, verb, evidence, also, file_evidence, actions, writes, opening, chooser, operates, doubt)


@remembered
def thing_of(tool: ToolReading) -> str:
    """The stem of what the name says that the tool works on."""
    skipped = {described(tool).verb.word, "details", "info", *tool.surface.prefix}
    return next((stem(word) for word in reversed(tool.subject) if word not in skipped), "")


def handle_of(field: ParameterReading) -> str:
    """The thing that an ID names: "session" for `session_id`, and for the `id` of each of `sessions`."""
    parts = [stem(word) for word in field.words if word not in words.role]
    if parts and parts[-1] not in _ID:
        return parts[-1]
    if len(parts) > 1:
        return parts[-2]
    holder = name_words(field.path.rpartition(".")[0])[-1:] if field.nested else ()
    return stem(holder[0]) if holder and holder[0] not in words.collection else thing_of(field.tool)


def hides_file_write(tool: ToolReading) -> bool:
    does = described(tool)
    is_plain = "overwrites" in does.verb.hazards or does.action in ("changes", "deletes")  # a conversion, or an edit
    return bool(does.file_evidence) and not is_plain and not cues.mentions_a_file(tool.text)


def replaces_values(tool: ToolReading) -> bool:
    does = described(tool)
    return does.action == "changes" and "keeps" not in does.verb.traits and not cues.session_only(does.evidence)


def repeats_on_retry(tool: ToolReading) -> bool:
    """Whether a second call sends or pays again, with nothing in the definition to prevent it."""
    does = described(tool)
    sends = not does.verb.hazards.isdisjoint(("sends", "spends")) and words.keystroke.isdisjoint(tool.words)
    repeatable = does.action == "creates" and words.money.intersection(tool.words[-1:])
    if does.action == "reads" or not (sends or repeatable) or cues.safe_to_repeat(tool.prose):
        return False
    return not any(cues.idempotency_name(field.spoken) for field in tool.fields)


def makes_an_unnamed_record(tool: ToolReading) -> bool:
    """Whether it creates something that no argument names, so that a second call cannot find the first one's."""
    if described(tool).actions != {"creates"} or not cues.makes_a_new_thing(tool.text.opening):
        return False
    own = (f for f in tool.fields if f.kind != "id" or handle_of(f) == thing_of(tool))
    is_named = any(cues.naming_name(f.spoken) for f in own) or cues.idempotency_name(tool.parameter_words)
    return not (is_named or cues.safe_to_repeat(tool.whole) or cues.says_if_it_exists(tool.whole))
