"""vocabulary.toml, as objects: `VERBS["delete"]`, `cues.trigger(text)`, `words.id`, `stems.filler`."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Generic, Literal, TypeVar

import Stemmer

from auditkit.model.data import packaged_table
from auditkit.model.lazy import once

Action = Literal["reads", "creates", "changes", "deletes", "acts", "unclear"]
CACHED_TEXTS = 32_768  # servers repeat their text from tool to tool, so what is read from one is remembered
DATA = packaged_table("reading/vocabulary.toml")

_STEMMER = Stemmer.Stemmer("english", 0)
_Entry = TypeVar("_Entry")


@lru_cache(maxsize=65_536)
def stem(word: str) -> str:
    """Snowball's stem, under which "creates", "created" and "creating" agree. It leaves "ids" as it is."""
    found: str = word if word in words.own_stem else _STEMMER.stemWord(word)
    return found[:-1] if len(found) == 3 and found[-1] == "s" and found[-2] not in "aisu" else found


@dataclass(frozen=True)
class Verb:
    """One row of the table. A word that is no verb of ours does what is "unclear"."""

    word: str = ""
    does: Action = "unclear"
    family: frozenset[str] = frozenset()
    hazards: frozenset[str] = frozenset()
    traits: frozenset[str] = frozenset()

    @property
    def writes(self) -> bool:
        return self.does in ("creates", "changes", "deletes") or "writes" in self.traits


NO_VERB = Verb()
VERBS = {
    word: Verb(word, row["does"], *(frozenset(row.get(key, "").split()) for key in ("family", "hazards", "is")))
    for word, row in DATA["verbs"].items()
}
CHINESE_VERBS = [verb for verb in VERBS.values() if not verb.word.isascii()]


def listed_verb(word: str) -> Verb:
    """A word such as "unprotect" or "reconnect" is a verb too, though the table lacks it."""
    base = VERBS.get(word[2:]) if word.startswith(("un", "re")) and len(word) > 6 else None
    derived = base and base.does != "reads" and Verb(word, "acts", traits=base.traits & {"writes"})
    return VERBS.get(word) or derived or NO_VERB


@lru_cache(maxsize=65_536)
def verb_of(word: str) -> Verb:
    """The verb of a word such as "deletes", "modified" or "dropping"."""
    forms = [word, word[:-1], word[:-2], word[:-3] + "y"]
    forms += [word[:-3], word[:-3] + "e", word[:-4]] if word.endswith(("ed", "ing")) else []
    return next((verb for form in forms if (verb := listed_verb(form)).word and stem(form) == stem(word)), NO_VERB)


def _with_parts(pattern: str) -> str:
    return re.sub(r"\{\{(\w+)\}\}", lambda part: f"(?:{_with_parts(DATA['parts'][part[1]])})", pattern)


class Cue(dict[str, re.Match[str] | None]):
    """A named pattern. Calling it gives the first match in a text, or None; as a dict, it remembers those."""

    if TYPE_CHECKING:

        def __call__(self, text: str) -> re.Match[str] | None: ...
    else:
        __call__ = dict.__getitem__  # a large audit makes a million calls, and this one runs no Python

    def __init__(self, name: str) -> None:
        entry = DATA["cues"][name]
        self._case = entry.get("case")
        self._sources = [_with_parts(pattern) for pattern in entry["any"]]

    def _compiled(self, source: str) -> re.Pattern[str]:
        if self._case:
            return re.compile(source, re.I if self._case == "kept" else 0)
        return re.compile(f"(?!(?<=[a-z])[a-z])(?:{source})")

    @once
    def pattern(self) -> re.Pattern[str]:
        return self._compiled("|".join(self._sources))

    @once
    def _patterns(self) -> list[re.Pattern[str]]:
        return list(map(self._compiled, self._sources))

    def __missing__(self, text: str) -> re.Match[str] | None:
        if len(self) >= CACHED_TEXTS:
            self.clear()
        match = self[text] = self.pattern.search(text if self._case else text.lower())
        return match

    def all(self, text: str) -> Iterator[re.Match[str]]:
        return self.pattern.finditer(text if self._case else text.lower())

    def each(self, text: str) -> Iterator[re.Match[str]]:
        """The matches of each pattern in turn, which may overlap."""
        text = text if self._case else text.lower()
        return (match for pattern in self._patterns for match in pattern.finditer(text))

    def cut(self, text: str) -> str:
        """The text without what matches."""
        return self.pattern.sub("", text if self._case else text.lower())

    def before(self, text: str) -> str:
        return text[: match.start()] if (match := self(text)) else text


class _Section(Generic[_Entry]):
    """The entries of one section as attributes, each built on first use."""

    def __init__(self, build: Callable[[str], _Entry]) -> None:
        self._build = build

    def __getattr__(self, name: str) -> _Entry:
        if name.startswith("_"):
            raise AttributeError(name)
        entry = self.__dict__[name] = self._build(name)
        return entry


cues = _Section(Cue)
words = _Section(lambda name: frozenset[str](DATA["words"][name].split()))
stems = _Section(lambda name: frozenset(map(stem, DATA["stems"][name].split())))
synonyms = _Section[list[list[str]]](lambda name: [group.split() for group in DATA["synonyms"][name]])
NUMBERS: dict[str, int] = {word: number for number, word in enumerate(DATA["words"]["number"].split())}
