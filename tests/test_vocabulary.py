"""The examples in vocabulary.toml, and that the file holds nothing that no code reads."""

import re

import pytest
from helpers import ROOT, surface

from auditkit.reading.actions import described
from auditkit.reading.text import parse
from auditkit.reading.vocabulary import DATA, VERBS, cues, stem

SOURCES = [path.read_text(encoding="utf-8") for path in ROOT.glob("auditkit/*/*.py")]
SOURCE = "\n".join(source for source in SOURCES if "vocabulary" in source)
LEGEND = (ROOT / "auditkit/reading/vocabulary.toml").read_text(encoding="utf-8").partition("\n[verbs]")[0]


@pytest.mark.parametrize("name", DATA["cues"])
def test_a_cue_holds_on_its_examples(name):
    entry, cue = DATA["cues"][name], getattr(cues, name)
    assert entry["yes"] and entry["no"] and entry.keys() <= {"any", "case", "yes", "no"}
    assert [text for text in entry["yes"] if not cue(text)] == []
    assert [text for text in entry["no"] if cue(text)] == []


@pytest.mark.parametrize("section", ["cues", "words", "stems", "synonyms"])
def test_each_entry_is_used_and_each_use_has_an_entry(section):
    used = set(re.findall(rf"(?<!\w\.)\b(?:vocabulary\.)?{section}\.(\w+)", SOURCE))
    assert used == DATA[section].keys() - ({"number"} if section == "words" else set())


@pytest.mark.parametrize("word", VERBS)
def test_a_verb_does_what_its_row_says(word):
    verb = VERBS[word]
    assert all(re.search(rf"\b{label}\b", LEGEND) for label in (verb.does, *verb.hazards, *verb.traits))
    name = f"{word}_book" if word.isascii() else "tool"
    read = surface({"name": name, "description": f"{word} one book."}).tools[0]
    assert described(read).action == verb.does


@pytest.mark.parametrize("forms", ["create creates created creating", "id ids", "query queries", "status statuses"])
def test_the_forms_of_a_word_share_a_stem(forms):
    assert len(set(map(stem, forms.split()))) == 1


def test_a_text_is_parsed_once():
    text = parse("Gets a book, e.g. Dune. Use listBooks first.")
    assert text is parse("Gets a book, e.g. Dune. Use listBooks first.")
    assert text.sentences == ["Gets a book, e.g. Dune.", "Use listBooks first."]
    assert text.sentences[1].words == ("use", "list", "books", "first") and "listBooks" in text.names
