"""What the auditor has said that each tool does. The rules ask for it, so it is worked out before they run."""

from collections.abc import Sequence
from dataclasses import replace

from auditkit.model.effect import EFFECTS, Effect
from auditkit.reading.index import SurfaceIndex
from auditkit.review.decisions import Judgement
from auditkit.review.events import Review
from auditkit.review.fingerprints import Sight

STATED_EFFECTS = [effect for effect in EFFECTS if effect != "unknown"]


def stated_effects(review: Review, surfaces: Sequence[SurfaceIndex]) -> dict[str, Effect]:
    events = [event for event in review.events if event["kind"] in ("effect", "withdraw")]
    held = Judgement(replace(review, events=events), Sight(surfaces, dict)).effects
    return {tool: Effect(does, "auditor") for tool, does in held.items()}
