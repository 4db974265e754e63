"""A text or a name, parsed once: its sentences, words, identifiers, negation and language."""

import re
import unicodedata
from functools import lru_cache

from auditkit.model.lazy import once
from auditkit.model.text import INVISIBLE
from auditkit.reading import vocabulary
from auditkit.reading.vocabulary import CACHED_TEXTS, cues, stem

IDENTIFIER = re.compile(r"[A-Za-z][A-Za-z\d]*(?:[_.-]+[A-Za-z\d]+)*")
CHINESE = re.compile(r"[\u4e00-\u9fff]")
JOINERS = "\u200c\u200d\u200e\u200f"  # emoji and several scripts need these between their own letters
_FLAG = re.compile("\U0001f3f4[\U000e0061-\U000e007a]{5}\U000e007f")  # England's, for one, goes on in tag characters
_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_SENTENCE_END = re.compile(
    r"\s(?:(?<=[.!?]\s)(?<!e\.g\.\s)(?<!i\.e\.\s)(?<!etc\.\s)(?<!\d\.\s)\s*|(?<=\n)(?:\s*\n|(?=\s*(?:[-*•]|\d+\.|[A-Z]))))"
)
_CAPITALISED = re.compile(r"[A-Z](?<=[A-Za-z] .)\w+")
_MARKED = re.compile(r"[`'\"](\w+)[`'\"]|\b(\w+)\(")
_OTHER_LETTER = re.compile(r"[^\W\d_A-Za-z\u00c0-\u024f\u4e00-\u9fff]")
_OTHER_SCRIPT = re.compile(r"[\u0250-\u1fff\u2c00-\uffff]")


class Text(str):
    """A string that remembers what was read from it. Make one with `parse`."""

    @once
    def lowered(self) -> str:
        return self.lower()

    @once
    def words(self) -> tuple[str, ...]:
        """In lower case, with names in any style taken apart."""
        return tuple(" ".join(_WORD.findall(self)).lower().split())

    @once
    def spoken(self) -> str:
        """A name as words: "perPage" is "per page"."""
        return " ".join(self.words)

    @once
    def stems(self) -> frozenset[str]:
        return frozenset(map(stem, self.words))

    @once
    def sentences(self) -> list["Text"]:
        text = self if self.isascii() else re.sub("[。！？]", "\\g<0>\n\n", self)
        return [parse(sentence) for part in _SENTENCE_END.split(text) if (sentence := " ".join(part.split()))]

    @property
    def opening(self) -> "Text":
        return self.sentences[0] if self.sentences else self

    @once
    def names(self) -> list[str]:
        """Compound words, and plain ones that are marked as a name."""
        if len(self.sentences) > 1:  # which are read anyway
            return list(dict.fromkeys(name for sentence in self.sentences for name in sentence.names))
        # Most words are plain, and leaving them out first is far quicker than matching them.
        odd = " ".join([w for w in self.replace(" tool", "( ").split() if not (w.isalpha() and w.islower())])
        marked = {quoted or called for quoted, called in _MARKED.findall(odd)}
        return [name for name in dict.fromkeys(IDENTIFIER.findall(odd)) if name in marked or is_compound(name)]

    @once
    def capitalised(self) -> set[str]:
        """The words near the start that have a capital in the middle of a sentence."""
        return set(_CAPITALISED.findall(self[:160]))

    @once
    def language(self) -> str:
        """The rules read "en" and "zh". Anything else is "other"."""
        text = self[:600]
        if not text.isascii() and _OTHER_SCRIPT.search(text):
            latin, chinese = sum(map(len, _WORD.findall(text))), len(CHINESE.findall(text))
            if len(_OTHER_LETTER.findall(text)) * 4 > latin + chinese // 4:
                return "other"
            if chinese * 6 > latin:
                return "zh"
        found, foreign = text.lower().split(), vocabulary.words.other_latin
        if foreign.isdisjoint(found):
            # A short text may have no small word of any language.
            is_short = len(found) < 9 and vocabulary.words.english.isdisjoint(found)
            return "other" if is_short and cues.foreign_word(text) else "en"
        english = sum(stem(word) in vocabulary.stems.function and len(word) > 1 for word in found)
        return "other" if sum(word in foreign for word in found) > english else "en"

    def affirms(self, cue: vocabulary.Cue) -> re.Match[str] | None:
        """The cue's first match, unless a negation comes before its end."""
        match = cue(self)
        return None if match and (negation := cues.negation(self)) and negation.end() <= match.end() else match

    @once
    def _first_sentences(self) -> dict[str, "Text"]:
        return {name: sentence for sentence in reversed(self.sentences) for name in IDENTIFIER.findall(sentence)}

    def sentence_with(self, name: str) -> "Text":
        known = self._first_sentences.get(name)
        return known or next((sentence for sentence in self.sentences if has_word(sentence, name)), self)


@lru_cache(maxsize=CACHED_TEXTS * 4)
def parse(text: str) -> Text:
    return Text(unicodedata.normalize("NFC", text))  # a Mac may store an accent apart from its letter


@lru_cache(maxsize=CACHED_TEXTS)
def name_words(name: str) -> tuple[str, ...]:
    return parse(name[:300]).words


def has_word(text: str, word: str) -> bool:
    """Whether the word is in the text, and not just inside a longer one."""
    start = text.find(word) if word else -1
    while start >= 0:
        before, after = text[start - 1 : start] if start else "", text[start + len(word) : start + len(word) + 1]
        if not any(edge.isascii() and (edge.isalnum() or edge == "_") for edge in (before, after) if edge):
            return True
        start = text.find(word, start + 1)
    return False


def with_name_replaced(text: str, old: str, new: str) -> str:
    return re.sub(rf"(?<![\w-]){re.escape(old)}(?![\w-])", lambda _: new, text)


def without_pleas(text: str) -> str:
    """The sentences that state something. One that only begs the model to behave is neither a limit nor a warning."""
    return "\n".join(sentence for sentence in parse(text).sentences if not cues.plea(sentence))


def is_plural(word: str) -> bool:
    one_thing = word.endswith(("ss", "us", "is", *vocabulary.words.singular))
    return word == "children" or (word.endswith("s") and not one_thing)


def is_compound(name: str) -> bool:
    """Whether a name cannot be mistaken for an ordinary word."""
    return not name.isalpha() or not (name[1:].islower() or name.isupper())


@lru_cache(maxsize=CACHED_TEXTS)
def name_style(name: str) -> str:
    if "." in name:
        return "dotted"
    return "snake_case" if "_" in name else "kebab-case" if "-" in name else "camelCase" if is_compound(name) else ""


def first_part(name: str) -> str:
    """A name up to and with its first separator."""
    return re.split(r"(?<=.[_.-])", name)[0]


@lru_cache(maxsize=CACHED_TEXTS)
def loosely(name: str) -> str:
    """A name without its case and separators."""
    return re.sub(r"[\W_]", "", name).lower()


def invisible_characters(text: str) -> list[str]:
    text = _FLAG.sub("", text)
    return [
        match[0] for match in INVISIBLE.finditer(text) if match[0] not in JOINERS or text[match.start() - 1].isascii()
    ]
