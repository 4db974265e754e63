"""Carrying what was said at an earlier pull to today's tools, which may have other names."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise

from auditkit.analysis.diff import likely_renames
from auditkit.model.data import digest
from auditkit.reading.tool import ToolReading
from auditkit.review.events import Add, Decide, Event, Observed, Overrule, Reaffirm, Rewrite, Statement
from auditkit.review.fingerprints import Fingerprints
from auditkit.review.rewrites import released_edit

Pulls = Callable[[str], Iterator[Fingerprints]]  # the pull that was current at a time, and those after it


class History:
    def __init__(self, now: Fingerprints, pulls: Pulls) -> None:
        self.now, self._pulls = now, pulls
        self._names: dict[Fingerprints, dict[str, str]] = {}
        self._ids: dict[Fingerprints, dict[str, str]] = {}

    def at(self, time: str) -> Fingerprints:
        return next(self._pulls(time), self.now)

    def definitions(self, seen: str, time: str) -> list[ToolReading]:
        """The tool that had this digest, at that time or later, on each of its surfaces."""
        return next((pull.by_digest[seen] for pull in self._pulls(time) if seen in pull.by_digest), [])

    def _new_names(self, time: str) -> dict[str, str]:
        """Of the tools that have gone since, those that are plainly the same under another name."""
        then, now = self.at(time), self.now
        if then not in self._names:
            names = likely_renames(then.tools, now.tools)
            if traced := {name: name for name in then.tools.keys() - now.tools.keys() - names.keys()}:
                # One pull may rename a tool, and a later one reword it.
                for before, after in pairwise([*self._pulls(time), now]):
                    step = likely_renames(before.tools, after.tools)
                    traced = {old: step.get(name, name) for old, name in traced.items()}
            self._names[then] = names | {old: new for old, new in traced.items() if new in now.tools}
        return self._names[then]

    def name(self, name: str, time: str) -> str:
        """What the tool that had this name is called now."""
        return name if name in self.now.tools else self._new_names(time).get(name, name)

    def _new_ids(self, time: str) -> dict[str, str]:
        """Of the findings on the tools that were renamed since."""
        then, names = self.at(time), self._new_names(time)
        if then not in self._ids:
            self._ids[then] = {
                old.id: new.id
                for old_name, name in names.items()
                for new in self.now.by_tool.get(name, ())
                for old in then.by_tool.get(old_name, ())
                if (old.rule, old.subject, old.pointer) == (new.rule, new.subject, new.pointer)
            }
        return self._ids[then]

    def _renamed(self, event: Decide | Observed) -> Event:
        saw = {"findings": event.target} if isinstance(event, Decide) else event.saw
        names = {old: new for old in saw.get("tools", ()) if (new := self.name(old, event.time)) != old}
        has_left = any(id_ not in self.now.findings for id_ in saw.get("findings", ()))
        if not (moved := names | self._new_ids(event.time) if has_left else names):
            return event
        saw = {what: {moved.get(old, old): seen for old, seen in things.items()} for what, things in saw.items()}
        if isinstance(event, Decide):
            return replace(event, target=saw["findings"])
        if isinstance(event, Statement | Reaffirm):
            return replace(event, saw=saw, target=moved.get(event.target, event.target))
        return replace(event, saw=saw, first_names={new: old for old, new in names.items()})

    def as_of_now(self, event: Event) -> Event:
        """With the names that its tools and findings have now, and with what an earlier release did not store."""
        if isinstance(event, Add | Statement) and not event.saw:
            event = replace(event, saw=self.at(event.time).seen_by(event))
        if isinstance(event, Overrule) and not event.finding:
            event = replace(event, finding=digest(event.id + event.target))
        if isinstance(event, Decide | Observed):
            event = self._renamed(event)
        if isinstance(event, Rewrite) and event.before and event.after:
            event = replace(event, patch=released_edit(event.before, event.after, self.now.tools.get(event.target)))
        return event
