"""What a tool does, read from its name, its prose and its parameters, never from its annotations."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from auditkit.analysis.words import description_sentences, lower_sentences, name_words, stem
from auditkit.model.tool import Parameter, Tool, fact

Action = Literal["reads", "creates", "changes", "deletes", "acts", "unclear"]

_VERBS: dict[Action, str] = {
    "reads": "get list read search find fetch retrieve show view describe lookup look inspect browse count check "
    "return calculate compute compare diff validate verify analyze analyse explain estimate preview suggest "
    "recommend extract summarize summarise locate discover peek echo query scrape harvest transcribe whoami",
    "creates": "create add insert append post fork upload save publish send submit register clone copy duplicate "
    "import schedule invite new make write commit push init place book reply store record",
    "changes": "update edit modify patch set replace overwrite rename move change put upsert merge rewrite revert "
    "restore assign",
    "deletes": "delete remove drop destroy purge erase wipe truncate kill terminate clear discard revoke uninstall "
    "prune flush reset",
    "acts": "run execute exec start stop restart cancel close open click type press drag hover scroll select fill "
    "navigate toggle enable disable trigger deploy install approve reject lock unlock archive mark star unstar "
    "subscribe unsubscribe checkout switch retry apply transfer pay refund launch resize interact manage sync pause "
    "resume link unlink attach detach download export generate convert render capture take resolve evaluate wait "
    "reload refresh prepare",
}
_ACTIONS: dict[str, Action] = {verb: action for action, verbs in _VERBS.items() for verb in verbs.split()}
# As often a noun as a verb: they count at the head of a name, and where the description agrees.
_ALSO_NOUNS = frozenset(
    "post commit push place book reply store record schedule import new change set patch merge run type link "
    "star lock mark transfer query count check diff view preview fork copy drop clear open export download "
    "archive deploy refund trigger capture switch reset estimate".split()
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
_NEGATED = re.compile(r"\b(?:not|never|without|no|nothing|cannot|instead|previously)\b|n't")
_SAVES = re.compile(
    r"(?:^|\b(?:and|then|also|optionally|to|it|will|tool) |, )(?:saves?|writes?|stores?|downloads?|exports?|persists?) "
    r"[^.;]{0,70}?\b(?:(?:to|into|in|as|on|under|at) (?:[\w-]+ ){0,5}?(?:file|disk|folder|directory|filesystem|"
    r"path)s?|locally)\b"
    r"|^(?:saves?|writes?) an? (?:[\w-]+ ){0,2}(?:file|csv|pdf|png)\b"
    r"|\b(?:is|are|be) (?:saved|written) (?:to|in|as) (?:[\w-]+ ){0,4}?(?:file|disk|folder|directory)\b"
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
_ON_STORED_THINGS = re.compile(
    r"\b(?:result|output|response|html|whitespace|duplicates|summary|report|link|url|request|query)s?\b"
)
_ACTION_NAMES = frozenset({"action", "method", "operation", "op", "command"})


@dataclass(frozen=True)
class Effect:
    action: Action
    verb: str
    evidence: str  # the words that show it
    also: frozenset[Action] = frozenset()  # what a later clause or a value of an `action` parameter adds
    also_evidence: str = ""
    file_evidence: str = ""  # the words that show that it writes a file

    @property
    def actions(self) -> frozenset[Action]:
        return self.also | {self.action}

    @property
    def writes(self) -> bool:
        return bool(self.file_evidence or self.actions & {"creates", "changes", "deletes"})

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


def _main_action(tool: Tool) -> tuple[Action, str, str]:
    parts = name_words(tool.name)
    opening, sentence = _opening_verb(tool)
    verbs = [word for word in parts if word in _ACTIONS]
    plain = [word for word in verbs if word not in _ALSO_NOUNS]
    if verbs[1:] == ["list"] and verbs[0] == parts[0] and len(parts) > 2 and _ACTIONS.get(opening) != "reads":
        verb = verbs[0]  # "export_shopping_list"
    elif opening in verbs and not (opening in _ALSO_NOUNS and plain and plain[0] == parts[0]):
        verb = opening
    elif plain and not (verbs[0] == parts[0] != plain[0] and plain[0] != parts[-1]):
        verb = plain[0]
    else:
        verb = opening or (verbs[0] if verbs and verbs[0] == parts[0] else "")
    if not verb:
        for action, pattern in _CHINESE.items():
            if re.search(pattern, tool.description[:20]):
                return action, "", sentence
        return "unclear", "", ""
    action = _ACTIONS[verb]
    if verb in ("write", "read") and _ACTIONS.get(opening) in ("changes", "deletes"):
        action = _ACTIONS[opening]
    elif action != "reads" and _ACTIONS.get(opening) == "reads" and (verb in _ALSO_NOUNS or action == "acts"):
        action, verb = "reads", opening
    elif verb in ("query", "drop") and opening not in ("", verb):
        action, verb = _ACTIONS[opening], opening
    if (
        (verb == "drop" and " onto " in sentence)
        or (verb == "query" and not opening)
        or (verb == "put" and verb not in parts)
    ):
        action = "acts"
    elif (
        action == "creates"
        and verb not in parts
        and re.search(r"^\w+ an? (?:[\w-]+ ){0,5}(?:URL|link|plan|summary)\b", sentence)
    ):
        action = "acts"  # it makes an answer, not a record
    elif action == "acts" and re.search(r"\b(?:SELECT|[Rr]ead-only)\b", sentence):
        action = "reads"
    return action, verb, sentence if _ACTIONS.get(opening) == action else tool.name


def saves_a_file(parameter: Parameter) -> bool:
    lower = parameter.prose.lower()
    if "string" in parameter.types and _SAVE_NAME.fullmatch(" ".join(name_words(parameter.name))):
        return True
    if "sav" not in lower and "writ" not in lower:
        return False
    return bool(_SAVE_TARGET.search(lower) or _SAVES.match(lower))


def _unnegated(pattern: re.Pattern[str], lower: str) -> re.Match[str] | None:
    match = pattern.search(lower)
    return match if match and not _NEGATED.search(lower, 0, match.end()) else None


@fact
def effect(tool: Tool) -> Effect:
    action, verb, evidence = _main_action(tool)
    also: dict[Action, str] = {}
    file_evidence = next((f"{p.name}: {p.prose}".rstrip(": ") for p in tool.parameters if saves_a_file(p)), "")
    for sentence, lower in zip(description_sentences(tool)[:12], lower_sentences(tool), strict=False):
        # "Call X to save it", "use this before you delete": another tool's doing.
        if re.match(r"(?:use|call|then|to|for|if|when|after|before|pass|follow|prefer)\b", lower):
            continue
        if not file_evidence and _unnegated(_SAVES, lower):
            file_evidence = sentence
        if (match := _unnegated(_AND_THEN, lower)) and not _ON_STORED_THINGS.search(
            lower, match.end(), match.end() + 40
        ):
            also.setdefault("changes" if match[1].startswith("mark") else _ACTIONS[_base_form(match[1])], sentence)
    parts = name_words(tool.name)
    for joiner, word in pairwise(parts):
        if joiner in ("or", "and") and word in _ACTIONS:
            also.setdefault(_ACTIONS[word], tool.name)
    for parameter in tool.parameters:
        for value in (
            parameter.enum
            if parameter.name.lower() in _ACTION_NAMES
            and (parameter.required or action != "reads")
            and verb != "validate"
            else ()
        ):
            if (first := next(iter(name_words(str(value))), "")) in _ACTIONS:
                also.setdefault(_ACTIONS[first], f"{parameter.name}: {value}")
    gravest = next((also[key] for key in ("deletes", "changes", "creates") if key in also), "")
    return Effect(action, verb, evidence, frozenset(also), gravest, file_evidence)
