"""What a tool does. It is one fact, which the hazards, the advice on marks, the fix and the probe all ask."""

from collections.abc import Iterable
from typing import NamedTuple

EFFECTS = {
    "reads": "It changes nothing.",
    "writes": "It adds or changes something.",
    "destroys": "It can delete or overwrite.",
    "runs": "It runs whatever command, code or SQL it is given.",
    "unknown": "The definition does not show what it does.",
}
_BY_HARM = ("unknown", "reads", "writes", "destroys", "runs")
# Where an effect is from. The first that speaks holds.
GROUNDS = ("auditor", "code", "reader", "words", "mark")


class Effect(NamedTuple):
    does: str  # one of EFFECTS
    ground: str  # one of GROUNDS
    evidence: str = ""  # the words or the line of code that show it
    place: str = ""  # FILE:LINE, if the code shows it

    @property
    def is_settled(self) -> bool:
        """Whether it rests on more than the definition. Words can show that a tool writes, never that it does not."""
        return self.ground in ("auditor", "code", "reader")

    @property
    def is_stated(self) -> bool:
        """Whether the auditor has said it, or has confirmed a reader who did."""
        return self.ground in ("auditor", "reader")


def most_harmful(effects: Iterable[Effect]) -> Effect:
    return max(effects, key=lambda effect: _BY_HARM.index(effect.does))
