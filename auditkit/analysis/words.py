"""Words, sentences and languages."""

import re
from collections import Counter
from collections.abc import Callable
from functools import lru_cache

from auditkit.model.surface import Surface
from auditkit.model.tool import Tool, fact

CACHED_TEXTS = 32_768  # servers repeat their prose from tool to tool, so what is read from a text is remembered

_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_SENTENCE_END = re.compile(
    r"\s(?:(?<=[.!?]\s)(?<!e\.g\.\s)(?<!i\.e\.\s)(?<!etc\.\s)(?<!\d\.\s)\s*|(?<=\n)(?:\s*\n|(?=\s*(?:[-*•]|\d+\.|[A-Z]))))"
)
_PROPER_NOUN = re.compile(r"[A-Z](?<=[A-Za-z] .)\w+")
IDENTIFIER = re.compile(r"[A-Za-z][A-Za-z\d]*(?:[_.-]+[A-Za-z\d]+)*")
_MARKED = re.compile(r"[`'\"](\w+)[`'\"]|\b(\w+)\(")
CHINESE = re.compile(r"[\u4e00-\u9fff]")
_OTHER_LETTER = re.compile(r"[^\W\d_A-Za-z\u00c0-\u024f\u4e00-\u9fff]")
_OTHER_SCRIPT = re.compile(r"[\u0250-\u1fff\u2c00-\uffff]")
_OTHER_LATIN = frozenset(
    "el los las del una para por con que est les des une pour dans avec du et sur au aux der das und ein eine "
    "einen einer eines mit von zu den dem für nicht oder wird uma não dos il della di che gli een het van "
    "voor och att för är bir ve için ile dan yang untuk dari dla się jest của và các de la le en un da im aus".split()
)


def cue(pattern: str) -> Callable[[str], re.Match[str] | None]:
    """A search for the pattern, remembered by text. It is not tried inside a word, which halves its time."""
    return lru_cache(maxsize=CACHED_TEXTS)(re.compile(f"(?!(?<=[a-z])[a-z])(?:{pattern})").search)


@lru_cache(maxsize=65_536)
def stem(word: str) -> str:
    """Enough of a stem that "creates", "created" and "creating" agree."""
    if word.endswith("ies") and len(word) > 4:
        word = word[:-3] + "y"
    elif word.endswith("s") and not word.endswith(("ss", "us", "is", "news")) and len(word) > 2:
        word = word[:-1]
    if len(word) > 5 and word.endswith("ing"):
        word = word[:-3]
    elif len(word) > 4 and word.endswith("ed"):
        word = word[:-3] + "y" if word.endswith("ied") else word[:-2]
    if len(word) > 3 and word[-1] == word[-2] and word[-1] not in "sd":
        word = word[:-1]
    return word[:-1] if len(word) > 3 and word.endswith("e") else word


def words(text: str) -> list[str]:
    """The lower-case words of a name in any style, or of prose."""
    return " ".join(_WORD.findall(text)).lower().split()


@lru_cache(maxsize=65_536)
def name_words(name: str) -> tuple[str, ...]:
    return tuple(words(name[:300]))


def subject_words(tool: Tool) -> list[str]:
    """The words of a name up to its qualifier: "get release" of `get_release_by_tag`."""
    return re.split(r" (?:by|for|from|of|in|with) ", " ".join(name_words(tool.name)))[0].split()


@lru_cache(maxsize=CACHED_TEXTS)
def stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, words(text)))


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(map(stem, text.split()))


FUNCTION_WORDS = vocabulary(
    "a an the of to in on at by for from with into onto within across about as and or is are be been was will can "
    "may should must it its this that these those which what whose who where you your their there s has have "
    "want wish like need via using per up out do does such other any each"
)


def sentences(text: str) -> list[str]:
    if not text.isascii():
        text = re.sub("[。！？]", "\\g<0>\n\n", text)
    return [sentence for part in _SENTENCE_END.split(text) if (sentence := " ".join(part.split()))]


@lru_cache(maxsize=CACHED_TEXTS)
def language(text: str) -> str:
    """The rules read "en" and "zh". Anything else is "other"."""
    text = text[:600]
    if not text.isascii() and _OTHER_SCRIPT.search(text):
        latin, chinese = sum(map(len, _WORD.findall(text))), len(CHINESE.findall(text))
        if len(_OTHER_LETTER.findall(text)) * 4 > latin + chinese // 4:
            return "other"
        if chinese * 6 > latin:
            return "zh"
    found = text.lower().split()
    if _OTHER_LATIN.isdisjoint(found):
        return "en"
    english = sum(stem(word) in FUNCTION_WORDS and len(word) > 1 for word in found)
    return "other" if sum(word in _OTHER_LATIN for word in found) > english else "en"


@fact
def unreadable(tool: Tool) -> bool:
    return language(tool.description) == "other" or language(tool.prose) == "other"


@fact
def description_sentences(tool: Tool) -> list[str]:
    return sentences(tool.description)


@fact
def narrative_sentences(tool: Tool) -> list[str]:
    return description_sentences(tool) if tool.narrative is tool.description else sentences(tool.narrative)


@fact
def lower_sentences(tool: Tool) -> list[str]:
    return [sentence.lower() for sentence in description_sentences(tool)]


@fact
def lower_description(tool: Tool) -> str:
    return tool.description.lower()


@fact
def lower_prose(tool: Tool) -> str:
    return tool.prose.lower()


@fact
def product_words(surface: Surface) -> frozenset[str]:
    """The names that many descriptions share, such as the product's."""
    counts = Counter(word for tool in surface.tools for word in set(_PROPER_NOUN.findall(tool.description[:160])))
    least = max(3, len(surface.tools) * 0.15)
    return frozenset(word for name, count in counts.items() if count >= least for word in stems(name))


def has_word(text: str, word: str) -> bool:
    """Whether the word stands in the text, and not just inside a longer one."""
    start = text.find(word) if word else -1
    while start >= 0:
        before, after = text[start - 1 : start] if start else "", text[start + len(word) : start + len(word) + 1]
        if not any(edge.isascii() and (edge.isalnum() or edge == "_") for edge in (before, after) if edge):
            return True
        start = text.find(word, start + 1)
    return False


def is_plural(word: str) -> bool:
    singular = (
        "ss",
        "us",
        "is",
        "details",
        "stats",
        "statistics",
        "settings",
        "metrics",
        "contents",
        "alias",
        "series",
        "coordinates",
    )
    return word == "children" or (word.endswith("s") and not word.endswith(singular))


def is_compound(name: str) -> bool:
    """Whether a name cannot be mistaken for an ordinary word."""
    return not name.isalpha() or not (name[1:].islower() or name.isupper())


@lru_cache(maxsize=CACHED_TEXTS)
def possible_names(text: str) -> list[str]:
    """Compound words, and plain ones that are marked as a name."""
    # Most words are plain, and leaving them out first is far quicker than matching them.
    odd = " ".join([word for word in text.replace(" tool", "( ").split() if not (word.isalpha() and word.islower())])
    marked = {quoted or called for quoted, called in _MARKED.findall(odd)}
    return [name for name in dict.fromkeys(IDENTIFIER.findall(odd)) if name in marked or is_compound(name)]


def named_tools(text: str, tool: Tool, surface: Surface) -> list[str]:
    """The other tools of the surface that a text names."""
    return [name for name in possible_names(text) if name in surface.by_name and name != tool.name]


def name_style(name: str) -> str:
    if "." in name:
        return "dotted"
    return "snake_case" if "_" in name else "kebab-case" if "-" in name else "camelCase" if is_compound(name) else ""
