"""What a tool does, read from its name, its prose and its parameters, never from its annotations."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from auditkit.analysis.words import CACHED_TEXTS, description_sentences, lower_sentences, name_words, stem
from auditkit.model.tool import Parameter, Tool, fact

Action = Literal["reads", "creates", "changes", "deletes", "acts", "unclear"]

_VERBS: dict[Action, str] = {
    "reads": "get list read search find fetch retrieve show view describe lookup look inspect browse count check "
    "return calculate compute compare diff validate verify analyze analyse explain estimate preview suggest "
    "recommend extract summarize summarise locate discover peek echo query scrape harvest transcribe whoami "
    "scan crawl parse research observe",
    "creates": "create add insert append post fork upload save publish send submit register clone copy duplicate "
    "broadcast import schedule invite new make write commit push init place book reply store record",
    "changes": "update edit modify patch set replace overwrite rename move change put upsert merge rewrite revert "
    "restore assign",
    "deletes": "delete remove drop destroy purge erase wipe truncate kill terminate clear discard revoke uninstall "
    "prune flush reset empty",
    "acts": "run execute exec start stop restart cancel close open click type press drag hover scroll select fill "
    "navigate toggle enable disable trigger deploy install approve reject lock unlock archive mark star unstar "
    "subscribe unsubscribe checkout switch retry apply transfer pay refund launch resize interact manage sync pause "
    "resume link unlink attach detach download export generate convert render capture take resolve evaluate wait "
    "reload refresh prepare acknowledge silence format customize scale forward play join leave decline "
    "redeploy",
}
_ACTIONS: dict[str, Action] = {verb: action for action, verbs in _VERBS.items() for verb in verbs.split()}
# As often a noun as a verb: they count at the head of a name, and where the description agrees.
_ALSO_NOUNS = frozenset(
    "post commit push place book reply store record schedule import new change set patch merge run type link "
    "star lock mark transfer query count check diff view preview fork copy drop clear open export download "
    "archive deploy refund trigger capture empty switch reset estimate scan crawl research format scale "
    "forward play".split()
)
_CHINESE: dict[Action, str] = {
    "deletes": "删除|移除|清空",
    "changes": "修改|更新|编辑",
    "creates": "创建|新建|添加|发送|发布|上传|保存",
    "reads": "查询|获取|搜索|读取|检索|列出|查看",
}
_OPENING = re.compile(
    r"^(?:[\w -]{1,24}[|:] |\[[^\]]{1,30}\] ?)?[\W\d]*(?:(?:use )?(?:this|the|a) (?:tool|function|endpoint) "
    r"(?:is used to |allows you to |lets you |can |will |to |that )?)?(?:[a-z]{3,20}ly )?([a-z]{2,20})"
)
_NEGATED = re.compile(r"\b(?:not|never|without|no|nothing|cannot|instead|previously|except)\b|n't")
_PLACE = (
    r"(?:to|into|in|as|on|under|"
    r"at) (?:[\w'-]+ ){0,5}?(?:(?:file|disk|folder|directory|filesystem|path)s?\b|~/)"
)
_SAVES = re.compile(
    r"(?:^|\b(?:and|then|also|optionally|to|it|will|tool) |, )(?:saves?|writes?|stores?|downloads?|exports?|persists?) "
    rf"[^.;]{{0,70}}?\b(?:{_PLACE}|locally)"
    r"|(?:^|\band )(?:saves?|stores?) [^.;]{0,50}\b(?:in|into|to) (?:your|the user's) "
    r"|^(?:saves?|writes?) an? (?:[\w-]+ ){0,2}(?:file|csv|pdf|png)\b"
    rf"|(?:\b(?:is|are|be)|,) (?:saved|written) {_PLACE}"
)
_SAVE_TARGET = re.compile(
    r"\b(?:file ?name|path|file|directory|folder|where)\b[^.]{0,30}\b(?:to save|to write|be saved|be written)"
)
_SAVE_NAME = re.compile(
    r"(output|out|save|download|export) (to|as|path|file|filename|dir|directory|folder)( path| name)?"
)
_AND_THEN = re.compile(
    r"(?:\b(?:and|then|also) |^(?:it |this tool )?(?:also |permanently ))(?:permanently )?"
    r"(deletes?|removes?|erases?|purges?|clears?|overwrites?|replaces?|updates?|marks?|creates?|sends?) "
    r"(?:it|them|the|a|an|all|any|each|every|its|their|existing)\b"
)
_ON_THE_ANSWER = re.compile(
    r"\b(?:result|output|response|html|whitespace|duplicates|summary|report|link|url|request|query)s?\b"
)
_LOSES_DATA = re.compile(
    r"\b(?:changes|data|files|records|rows)\b[^.]{0,50}\b(?:are|is|will be) (?:lost|deleted|erased|removed from)\b"
)
_CREATES_IF_ABSENT = re.compile(r"\bcreat(?:es|ing) (?:one|it|them) (?:if|when)\b")
_IS_A_GATEWAY = re.compile(r"\bmakes? (?:an? )?(?:\w+ ){0,2}(?:request|call)\b")
_WRITING_SQL = re.compile(r"\b(DELETE|DROP|UPDATE|INSERT)\b")
_ANOTHERS_DOING = re.compile(r"(?:use|call|then|to|for|if|when|after|before|pass|follow|prefer)\b")
ACTION_NAMES = frozenset({"action", "method", "operation", "op", "command"})
# Neither creating nor editing a record, and still no read.
_ALTERS = frozenset(
    "start stop restart cancel deploy install approve reject archive pay refund transfer enable disable lock unlock "
    "subscribe unsubscribe acknowledge silence".split()
)


@dataclass(frozen=True)
class Effect:
    action: Action
    verb: str
    evidence: str  # the words that show it
    also: dict[str, str]  # the actions that a later clause or an `action` parameter adds, each with its evidence
    file_evidence: str  # the words that show that it writes a file
    actions: frozenset[str]
    writes: bool

    @property
    def only_reads(self) -> bool:
        return self.actions == {"reads"} and not self.file_evidence


def verb_action(word: str) -> Action | None:
    return _ACTIONS.get(word)


def _base_form(word: str) -> str:
    return next(
        (
            form
            for form in (word, word[:-1], word[:-2], word[:-3] + "y")
            if form in _ACTIONS and stem(form) == stem(word)
        ),
        "",
    )


def _opening_verb(tool: Tool) -> tuple[str, str]:
    for sentence, lower in zip(description_sentences(tool)[:3], lower_sentences(tool), strict=False):
        if len(lower.split()) > 2 or lower.endswith("."):  # not a heading
            match = _OPENING.match(lower)
            word = match[1] if match else ""
            return ("" if word.endswith(("ed", "ing")) else _base_form(word)), sentence
    return "", tool.description[:200]


def _main_verb(parts: tuple[str, ...], opening: str) -> str:
    """The verb of the name, where the description's opening verb settles what the name leaves open."""
    verbs = [word for word in parts if word in _ACTIONS]
    plain = [word for word in verbs if word not in _ALSO_NOUNS]
    leads = verbs[0] if verbs[:1] == [*parts[:1]] != [] else ""
    if leads and verbs[1:] == ["list"] and len(parts) > 2 and _ACTIONS.get(opening) != "reads":
        return leads  # export_shopping_list
    if opening in verbs and not (opening in _ALSO_NOUNS and leads in plain):
        return opening
    if plain and (leads in ("", plain[0]) or plain[0] == parts[-1]):
        return plain[0]
    return leads if leads == "mark" else opening or leads


def _main_action(tool: Tool) -> tuple[Action, str, str]:
    parts, (opening, sentence) = name_words(tool.name), _opening_verb(tool)
    verb, opens = _main_verb(parts, opening), _ACTIONS.get(opening)
    if not verb:
        chinese = (action for action, cue in _CHINESE.items() if re.search(cue, tool.description[:20]))
        return next(chinese, "unclear"), "", sentence
    action = _ACTIONS[verb]
    if opens in ("changes", "deletes") and (action == "reads" or verb == "write"):
        action = opens or action  # the graver reading wins
    elif opens and (
        verb in ("query", "drop") or (opens == "reads" and verb != "mark" and (verb in _ALSO_NOUNS or action == "acts"))
    ):
        action, verb = opens, opening
    if verb == "make" and _IS_A_GATEWAY.search(f"{' '.join(parts)}. {sentence.lower()}"):
        return "acts", "call", sentence
    makes_an_answer = re.match(r"\w+ an? (?:[\w-]+ ){0,5}(?:URL|link|plan|summary)\b", sentence) and action == "creates"
    loosely_meant = verb not in parts and (verb == "put" or makes_an_answer)
    if loosely_meant or (verb == "drop" and " onto " in sentence) or (verb == "query" and not opening):
        action = "acts"
    elif action == "acts" and re.search(r"\b(?:SELECT|[Rr]ead-only)\b", sentence):
        action = "reads"
    return action, verb, sentence if opens == action else tool.name


def _saves_a_file(parameter: Parameter) -> bool:
    lower = parameter.prose.lower()
    if "string" in parameter.types and _SAVE_NAME.fullmatch(" ".join(name_words(parameter.name))):
        return True
    if "sav" not in lower and "writ" not in lower:
        return False
    return bool(_SAVE_TARGET.search(lower) or _unnegated(_SAVES, lower[:200].partition(". ")[0]))


def _unnegated(pattern: re.Pattern[str], lower: str) -> re.Match[str] | None:
    match = pattern.search(lower)
    return match if match and not _NEGATED.search(lower, 0, match.end()) else None


@lru_cache(maxsize=CACHED_TEXTS)
def _later_deeds(sentence: str) -> list[str]:
    """The actions that a sentence adds to a tool's main one; "file" for writing one."""
    lower = sentence.lower()
    if _ANOTHERS_DOING.match(lower):  # "Call x to save it", "Use this before you delete"
        return []
    deeds = [
        deed
        for deed, p in (("file", _SAVES), ("deletes", _LOSES_DATA), ("creates", _CREATES_IF_ABSENT))
        if _unnegated(p, lower)
    ]
    if (match := _unnegated(_AND_THEN, lower)) and not _ON_THE_ANSWER.search(lower, match.end(), match.end() + 40):
        deeds.append("changes" if match[1].startswith("mark") else _ACTIONS[_base_form(match[1])])
    if "SQL" in sentence and not _NEGATED.search(lower) and not re.search("only|reject|refus|block", lower):
        deeds += [_ACTIONS[word.lower()] for word in _WRITING_SQL.findall(sentence)]
    return deeds


def _other_actions(tool: Tool, action: Action, verb: str) -> Iterator[tuple[str, str]]:
    yield from (("file", f"{p.name}: {p.prose}".rstrip(": ")) for p in tool.parameters if _saves_a_file(p))
    yield from ((deed, sentence) for sentence in description_sentences(tool)[:12] for deed in _later_deeds(sentence))
    for joiner, word in pairwise(name_words(tool.name)):
        if joiner in ("or", "and") and word in _ACTIONS:
            yield _ACTIONS[word], tool.name
    for parameter in tool.parameters:
        # On a reader, an optional `action` is a filter; on a validator it says what would be done.
        if parameter.name.lower() in ACTION_NAMES and (parameter.required or action != "reads") and verb != "validate":
            if "POST" in parameter.enum and verb in ("create", "add", "update", "edit"):
                continue  # the HTTP method of a request that is stored, not sent
            firsts = {word: value for value in sorted(map(str, parameter.enum)) for word in name_words(value)[:1]}
            yield from (
                (_ACTIONS[word], f"{parameter.name}: {value}") for word, value in firsts.items() if word in _ACTIONS
            )


@fact
def effect(tool: Tool) -> Effect:
    action, verb, evidence = _main_action(tool)
    also = dict(reversed(list(_other_actions(tool, action, verb))))  # the first evidence of each stands
    file_evidence, actions = also.pop("file", ""), frozenset({action, *also} - {"file"})
    alters = action == "acts" and verb in _ALTERS and "search" not in name_words(tool.name)
    writes = bool(file_evidence or alters or actions & {"creates", "changes", "deletes"})
    return Effect(action, verb, evidence, also, file_evidence, actions, writes)
