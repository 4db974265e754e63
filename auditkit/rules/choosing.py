"""Principles 1 to 4: can a model tell that this is the tool to call?"""

import re
from collections import Counter

from auditkit.analysis.effects import effect, verb_action
from auditkit.analysis.siblings import is_close, siblings
from auditkit.analysis.words import (
    CHINESE,
    FUNCTION_WORDS,
    cue,
    description_sentences,
    is_compound,
    language,
    lower_description,
    lower_sentences,
    name_words,
    named_tools,
    stem,
    stems,
    unreadable,
    vocabulary,
    words,
)
from auditkit.model.data import compact
from auditkit.model.surface import Surface
from auditkit.model.text import codes, quote
from auditkit.model.tool import Tool, fact
from auditkit.rules.base import NA, UNKNOWN, Fault, Faults, rule

_FILLER = FUNCTION_WORDS | vocabulary(
    "get list retrieve fetch return show read find search create add make update edit modify delete remove set perform "
    "execute run go new existing specific specified given single one multiple all available current provided certain "
    "detail information info data tool id name filter filtering option optional optionally use allow provide relative "
    "parent previous repository repo project organization group database workspace account page web browser server "
    "system cluster namespace instance workbook worksheet sheet api mcp object item history operation various field "
    "comprehensive detailed advanced based keyword query usage profile input output url generate then limit content "
    "contain more target different"
)
_NO_PROSE = re.compile(r"(?is)\b(?:error )?responses?:\s*\**\d{3}\b.*|\b(?:args|arguments|parameters):")
# Small words that carry a fact: a choice, a scope, or a second sentence.
_NARROWS = re.compile(
    r" or | and (?:all|its|their) |; |, \w+ing |\. +[A-Z]|\b(?:recent|latest|only|between|across|for good|"
    r"[Pp]ermanently)\b"
)
_TRIGGER = cue(
    r"(?<!to )(?<!can )\b(?:use|call|invoke|try)(?: (?:this|it)(?: tool| function| method)?)?(?: only| proactively|"
    r" first| always)? "
    r"(?:when|whenever|if|before|after|for|once|during|while|at the|as (?:a|the) (?:first|last|fallback))\b|"
    r"\bmust\W* (?:always )?(?:call|use) this\b|\bafter you(?:'ve| have)\b|"
    r"\b(?:helps?|helping) (?:\w+ )?(?:to )?(?:answer|decide|understand|diagnose|debug)|用于在|如需|"
    r"\b(?:use (?:this |it )?(?:tool )?to (?:[^.]{0,70} and )?|for )(?:debug|diagnos|troubleshoot|understand|"
    r"investigat)|"
    r"\bprerequisite (?:for|to|of)\b|^(?:poll|keep calling) (?:this|it|with)\b|"
    r"\bstart here\b|\buse (?:this|it) to answer\b|\bbefore (?:any|you)\b|"
    r"^(?:\d\. )?use (?:this|it) [^.]{0,80}\bwhen\b|"
    r"\b(?:primary|main|preferred) (?:way|tool) (?:to|for)\b|"
    r"\b(?:use|call|run) (?:this|it)(?: tool)? (?:first|instead)|\bwhen to use\b|\buse cases?:|"
    r"(?<!which is )\b(?:useful|(?:in)?valuable|excellent|optimal|helpful|handy|best|ideal|perfect|great|good|"
    r"essential|preferred|suitable|"
    r"suited|"
    r"recommended|intended|designed) (?:for|when|if)\b|\b(?:useful|helpful|recommended) to\b|\bcall me (?:before|"
    r"first)\b|"
    r"\b(?:when(?:ever)? you|(?:when|whenever|if) (?:the user|a user|users?|someone|"
    r"the (?:agent|caller|customer|query|request))) (?:\w+ )?(?:needs?|wants?|asks?|says?|mentions?|requests?|wish|"
    r"is looking|are looking|provides?)\b|"
    r"\b(?:should|must|is) (?:only |always )?(?:be )?(?:used|called|invoked) (?:when|before|after|first|for)\b|"
    r"\bwhen asked\b|"
    r"^(?:always )?(?:use|call) (?:this|it)\b[^.;]{0,120}\b(?:when|before|after)\b|^before \w+ing\b|"
    r"\btrigger(?:s|ed)? (?:on|when|phrases)|"
    r"\banswers? (?:\w+ )?questions|\bwhen (?:the )?(?:task|work|job) is (?:done|finished)|\bwhen (?:done|finished)\b|"
    r"当.{1,40}时|适用于|适合|使用场景|如果用户|用户(?:想|需要|询问|要求)|之前(?:调用|使用)"
)
_ABOUT_ANOTHER = re.compile(r"; (?:use|choose|prefer|call|see) (?!this|it\b)[^;]*")
_ONLY_ON_REQUEST = re.compile(r"when (?:explicitly )?(?:requested|asked)(?: by the user)?\W*$")  # names no situation
_KEEPS_AWAY = cue(
    r"^use this\b.{0,160}\bbut (?:only if|not)\b|^this (?:tool )?is for [^.]{3,60}, not\b|"
    r"\b(?:use|choose|prefer) (?:the|an?) (?:corresponding )?(?!sibling|same|"
    r"this)\w+ (?:or \w+ )?tool (?:first )?(?:when|for|instead)\b|"
    r"\b(?:do not|don't|never|avoid|should not|must not) (?:use|using|call|calling|"
    r"invoke)(?: (?:this|it)\b(?!(?: tool)? more than)| (?:for|when|if|to|on|unless)\b)|"
    r"^this tool (?:cannot|can only)\b|^for [^.,]{3,60}, use (?!the \w+ (?:param|arg|option))\w+ \w+ (?:tools?|"
    r"operations|commands)\b|"
    r"^prefer (?:this|it) (?:tool )?over\b|^only use \w+ when\b|^this tool does not (?!require|need|modify|change|"
    r"cost)|\bwhen not to use|\bnot (?:intended|meant|suitable|recommended|designed) (?:for|to)\b|"
    r"(?:^|[;,(—-] ?|\bis )not for\b|\bonly use (?:this |it )?(?:tool )?(?:when|if)\b|"
    r"\buse (?:this |it )?(?:tool )?only (?:when|if)\b|不要(?:使用|用于|调用)|不适用|请勿"
)
_REDIRECTS = cue(
    r"\b(?:instead|prefer\w*|rather|otherwise|better|handled by|deprecated|superseded|alternatively|falls? back|"
    r"different from|unlike)\b|"
    r"; use \S+ (?:for|when|if|after)\b"
)
_POINTS_TO = cue(r"\b(?:use|see|try|call)\b|请使用|改用")
_A_STEP = cue(
    r"\b(?:first|before|after\w*|then|next|follow\w*|returned|from|ids?|results?|until|poll|prerequisites?|later|once|again)\b|"
    r"\bto (?:get|find|obtain|discover|identify|look up|retrieve|see|check|list|verify|confirm)\b"
)
_QUOTED = re.compile(r"""["“「]([^"“”「」\n]{6,200})["”」]|['‘](?<![\w=].)([^'‘’\n]{8,200})['’](?!\w)""")
_REQUEST_OPENERS = frozenset(
    "what what's whats how who when where why which can could is are do does did i i'm i'd please help tell "
    "give show find list get make let's turn remind".split()
)
_ASKS = re.compile(
    r"(?i)\b(?:user|asks?|says?|requests? like|prompts?|questions?|use for|use when|phrases?)\b[^.]{0,80}$"
)


@fact
def _common_words(surface: Surface) -> frozenset[str]:
    """Words in so many descriptions that they say nothing of any one tool."""
    counts = Counter(word for tool in surface.tools for word in stems(tool.description[:160]))
    return frozenset(word for word, count in counts.items() if count >= max(4, len(surface.tools) * 0.4))


def _without_headings(text: str) -> str:
    return _NO_PROSE.sub("", text) if ":" in text else text


def _new_words(tool: Tool, surface: Surface) -> int:
    """About how many words of the description say something that the name does not."""
    if language(tool.description) == "zh":
        left = len(CHINESE.findall(re.sub("通过|根据|获取|查询|详细|信息|指定|的", "", tool.description)))
        return left // 4 if left > 8 else 0
    text = _without_headings(tool.narrative[:400])
    said = text.lower().split()
    if len(said) > 30:
        return len(said)
    named = set(map(stem, name_words(tool.name)))
    joined = "".join(name_words(tool.name))
    text = re.sub(r"(?<=[a-z] )(?:[A-Z][a-z]+){1,2}\b", "", text)  # the product's own name
    novel = {stem(word) for word in words(text) if word not in joined} - named - _FILLER - _common_words(surface)
    novel = {word for word in novel if not any(len(part) > 2 and word.startswith(part) for part in named)}
    # "By ID" and "in a range" repeat the schema, and an opening verb is the name's verb in another word.
    taken = {stem(word) for parameter in tool.parameters if parameter.required for word in name_words(parameter.name)}
    novel &= {stem(word) for word in re.findall(r"[a-z]+", text.lower())}  # not the halves of "arXiv"
    novel -= taken | {stem(word) for word in said[:1] if verb_action(word) or verb_action(word[:-1]) or len(said) > 4}
    return len(novel) + bool(_NARROWS.search(text))


@rule("P2", theme="choose", principle="clear-description")
def unclear_description(tool: Tool, surface: Surface) -> Faults:
    """Descriptions that add nothing to the name.

    The description is all that a model has to choose by. One that repeats the name costs tokens and settles nothing.

    Need: Say what comes back, and the scope, behaviour or limit that the name does not give.
    Done: Each description holds at least one fact beyond the tool's name.
    Bad: {"description": "Get a specific book."}
    Good: {"description": "Returns a book's title, author and shelf."}
    """
    does = effect(tool)
    wanted = "what it changes and what comes back" if does.action in ("creates", "changes") else "what comes back"
    if not tool.description.strip():
        yield Fault(
            "The tool has no description.", f"Describe what it does, and {wanted}.", "/description", severity="P1"
        )
    elif language(tool.description) == "other":
        yield UNKNOWN
    elif (added := _new_words(tool, surface)) < 2:
        if does.action == "deletes":
            wanted = "what else goes with it, and whether it can be undone"
        how_little = "says little more than the name" if added else "only says the name again"
        message = f"The description, {quote(_without_headings(tool.narrative), 90)}, {how_little}."
        fix = f"Say in the description {wanted}."
        # One word can be a real fact, and only a reader can tell.
        yield Fault(message, fix, "/description", tool.description, confidence="low" if added else "high")


@fact
def _stock_openings(surface: Surface) -> set[str]:
    """How the sentences begin that a template put into many descriptions."""
    counts = Counter(start for tool in surface.tools for start in {lower[:24] for lower in lower_sentences(tool)})
    return {start for start, count in counts.items() if count >= 5 and not re.search(r"when|\bif\b", start)}


def triggers(tool: Tool, surface: Surface) -> list[str]:
    """The sentences that say when to use the tool."""
    found = []
    for sentence, lower in zip(description_sentences(tool), lower_sentences(tool), strict=True):
        own = _ABOUT_ANOTHER.sub("", lower) if ";" in lower else lower
        match = _TRIGGER(own)
        if (
            match
            and not own[: match.start()].endswith(("not ", "n't ", "never "))
            and not _ONLY_ON_REQUEST.search(own)
            and lower[:24] not in _stock_openings(surface)
        ):
            found.append(sentence)
    return found


@rule("P2", theme="choose", principle="symptom-triggers")
def no_trigger(tool: Tool, surface: Surface) -> Faults:
    """Descriptions that name a function and not a situation.

    A model starts from what the user said or what just went wrong, and matches that against the descriptions.

    Need: Add one sentence that begins "Use when", and names the situation in a user's words.
    Done: Each description says when to reach for the tool.
    Bad: {"description": "Returns a book's title, author and shelf."}
    Good: {"description": "Returns a book's shelf. Use when a reader cannot find it."}
    """
    if unreadable(tool):
        yield UNKNOWN
    elif not triggers(tool, surface):
        yield Fault("The description does not say when to reach for the tool.", "", "/description", tool.description)


def _names_another(sentence: str, tool: Tool, surface: Surface) -> bool:
    """Also by a name that is a plain word, where the sentence says to use it."""
    used = re.findall(r"\b[Uu]se ([a-z]+)\b(?= instead| for| to|[.;)]|$)", sentence)
    return bool(named_tools(sentence, tool, surface)) or any(
        name in surface.by_name and name != tool.name for name in used
    )


def boundaries(tool: Tool, surface: Surface) -> list[str]:
    """The sentences that say when not to use the tool."""
    found = []
    for sentence, lower in zip(description_sentences(tool), lower_sentences(tool), strict=True):
        redirects = _REDIRECTS(lower) or (len(lower) < 300 and _POINTS_TO(lower) and not _A_STEP(lower))
        if _KEEPS_AWAY(lower) or (redirects and _names_another(sentence, tool, surface)):
            found.append(sentence)
    return found


@rule("P2", theme="choose", principle="negative-space", confidence="medium")
def no_boundary(tool: Tool, surface: Surface) -> Faults:
    """Close siblings with no word on which to pick.

    Most wrong calls are a wrong choice between two tools that both look right.

    Need: In each description, name the sibling and the case in which it is the better choice.
    Done: Each tool with a close sibling names it, or says when not to be used.
    Bad: {"tools": [{"name": "list_books"}, {"name": "search_books"}]}
    Good: {"tools": [{"name": "list_books", "description": "To find one by title, use search_books instead."},
        {"name": "search_books", "description": "Do not use this to browse a shelf."}]}
    """
    if boundaries(tool, surface):
        return
    others = siblings(surface).get(tool.name)
    if not others:
        yield NA
    elif unreadable(tool):
        yield UNKNOWN
    else:
        rivals = codes(others, 3, "or")
        message = f"A model could pick {rivals} for the same request, and is not told when that is the better choice."
        confidence = "medium" if any(is_close(tool.name, other, surface) for other in others) else "low"
        fix = f"Say when to use {rivals} instead."
        yield Fault(message, fix, "/description", tool.description, confidence=confidence)


def sample_prompts(tool: Tool) -> list[str]:
    found = []
    for match in _QUOTED.finditer(tool.description):
        phrase = match[1] or match[2]
        parts, before = phrase.lower().split(), tool.description[max(0, match.start() - 120) : match.start()]
        if re.search(r"[={}<>*]|\.\.\.|://", phrase) or (
            before.endswith(("=", "(", '": ', "[")) and not _ASKS.search(before)
        ):
            continue
        opens = parts[:1] and (parts[0] in _REQUEST_OPENERS or verb_action(parts[0]))
        spoken = (
            len(parts) >= 3
            and not is_compound(parts[0].replace("'", ""))
            and (opens or phrase.endswith("?") or _ASKS.search(before))
        )
        if (
            spoken
            or (len(parts) == 2 and opens and _ASKS.search(before))
            or re.search("帮我|请问|我想|[吗？]$", phrase)
        ):
            found.append(phrase)
    return found


@rule("P3", theme="choose", principle="sample-prompts")
def no_sample_prompt(tool: Tool, surface: Surface) -> Faults:
    """No request in a user's own words.

    One quoted request is the cheapest routing hint there is, for a model and for a client's tool search.

    Need: Quote in the description one short request that the tool answers.
    Done: Each description quotes a request.
    Bad: {"description": "Returns a book's shelf."}
    Good: {"description": "Returns a book's shelf, as in 'where do I find Dune?'"}
    """
    if not sample_prompts(tool) and not re.search(r"ample (?:prompt|request|question)s?:", lower_description(tool)):
        if "_meta" in tool.raw and "prompt" in compact(tool.raw["_meta"]).lower():
            return
        yield (
            UNKNOWN
            if unreadable(tool)
            else Fault("The definition quotes no request in a user's words.", "", "/description", tool.description)
        )
