"""All that a folder holds of what auditors and readers have said, and how it follows the tools through a rename."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace

from auditkit.model.data import digest
from auditkit.model.proposal import Answer
from auditkit.review.events import Add, Decide, Event, Observed, Overrule, Reaffirm, Rewrite, Statement
from auditkit.review.fingerprints import Fingerprints
from auditkit.review.rewrites import stored_edit


@dataclass
class Review:
    events: Sequence[Event] = ()  # in order of time, without those that were undone
    problems: Sequence[str] = ()
    answers: Sequence[Answer] = ()
    past: Callable[[str], Fingerprints] | None = None  # the tools as they were at a time

    def events_as_of(self, now: Fingerprints) -> list[Event]:
        """The events in today's form, with the names that their tools and findings have now."""
        past = self.past or (lambda _: now)
        return [_upgraded(_renamed(_completed(event, past), now, past), now) for event in self.events]


def _completed(event: Event, past: Callable[[str], Fingerprints]) -> Event:
    if isinstance(event, Add | Statement) and not event.saw:
        event = replace(event, saw=past(event.time).seen_by(event))
    if isinstance(event, Overrule) and not event.finding:
        event = replace(event, finding=digest(event.id + event.target))
    return event


def _renamed(event: Event, now: Fingerprints, past: Callable[[str], Fingerprints]) -> Event:
    saw = event.saw if isinstance(event, Observed) else {"findings": event.target} if isinstance(event, Decide) else {}
    tools, findings = saw.get("tools", {}), saw.get("findings", {})
    if tools.keys() <= now.tools.keys() and findings.keys() <= now.findings.keys():
        return event
    then = past(event.time)
    names = {old: new for old, new in then.renames(now).items() if old in tools}
    moved = names | then.moved_findings(now) if findings else names
    saw = {what: {moved.get(old, old): seen for old, seen in things.items()} for what, things in saw.items()}
    if isinstance(event, Decide):
        return replace(event, target=saw["findings"])
    if isinstance(event, Statement | Reaffirm):
        return replace(event, saw=saw, target=moved.get(event.target, event.target))
    first_names = {new: old for old, new in names.items()}
    return replace(event, saw=saw, first_names=first_names) if isinstance(event, Observed) else event


def _upgraded(event: Event, now: Fingerprints) -> Event:
    if isinstance(event, Rewrite) and event.before and event.after:
        stored = {"before": asdict(event.before), "after": asdict(event.after)}
        return replace(event, patch=stored_edit(stored, now.tools.get(event.target)))
    return event
