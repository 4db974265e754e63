"""What the auditors have said, as it applies to the tools today. Of two statements on one thing the later holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from auditkit.model.data import Object
from auditkit.model.effect import Effect
from auditkit.model.finding import Finding
from auditkit.model.proposal import Answer
from auditkit.reading.effects import effect_of
from auditkit.reading.index import SurfaceIndex
from auditkit.review import auditor_findings
from auditkit.review import rewrites as drafts
from auditkit.review.events import (
    FINDING_PARTS,
    Decide,
    Event,
    Overrule,
    Reaffirm,
    Replace,
    Reword,
    Rewrite,
    SetEffect,
    SetQuality,
    Statement,
    Withdraw,
)
from auditkit.review.fingerprints import Fingerprints
from auditkit.review.fold import Decision, carried_over, fold, is_final, values
from auditkit.review.history import History, Pulls
from auditkit.review.proposals import Proposals


@dataclass
class Review:
    """All that a folder holds of what auditors and readers have said."""

    events: Sequence[Event] = ()  # in order of time, without those that were undone
    problems: Sequence[str] = ()
    answers: Sequence[Answer] = ()
    pulls: Pulls = lambda _: iter(())


class Decisions:
    def __init__(self, review: Review, now: Fingerprints, verdicts: Mapping[str, Mapping[str, str]]) -> None:
        """`verdicts` are those of the rules, by tool and principle."""
        self._now, self._history = now, History(now, review.pulls)
        self._only_fixed: dict[tuple[Fingerprints, str], bool] = {}  # by an earlier pull and a tool
        self.proposals = Proposals(review.answers, self._history, verdicts)
        self.events = list(map(self._history.as_of_now, review.events))
        self.said = fold(self.events)
        self.verdicts: dict[tuple[str, str], Overrule] = {}  # by tool and principle
        self.qualities: dict[str, str] = {}
        self.effects: dict[str, Effect] = {}
        self.texts: dict[tuple[str, str], str] = {}  # by part, then tool or finding
        self.rewrites: dict[str, Rewrite] = {}
        self.replacements = {said.target: said for said in self.said.latest.values() if isinstance(said, Replace)}
        self.lapsed: list[Statement] = []  # what they are about has changed
        for statement in self.said.latest.values():
            if self._holds(statement):
                self._apply(statement)
            elif not self._is_spent(statement):
                self.lapsed.append(statement)
        for row, confirmed in sorted(self._confirmed(), key=lambda pair: pair[1].time):
            self._adopt(row, confirmed)

    def _holds(self, statement: Statement) -> bool:
        now, saw, target = self._now, statement.saw, statement.target
        if isinstance(statement, Replace) or statement.topic == "lead":  # neither is about what was seen
            return True
        if statement.topic in FINDING_PARTS:
            finding = self.proposals.findings.get(target) or now.findings.get(target)
            return not finding or saw["findings"][target] in (finding.digest, finding.former_digest)
        if "server" in saw:
            return saw["server"].get("") == now.server
        if saw.get("tools", {}).get(target) != now.tool(target):
            return isinstance(statement, SetEffect) and self._is_borne_out(statement)
        # A probe or a new sibling can bring a finding to a tool that has not changed.
        return "findings" not in saw or now.behind(target, statement.topic).keys() <= saw["findings"].keys()

    def _is_borne_out(self, said: SetEffect) -> bool:
        """Whether its tool has changed only as our own fix changes it."""
        rewrite = self.said.latest.get((Rewrite.kind, said.target))
        edits = [edit for edit in (rewrite, *self.replacements.values()) if isinstance(edit, Rewrite | Replace)]
        then = self._history.definitions(said.saw.get("tools", {}).get(said.target, ""), said.time)
        now = self._now.variants(said.target)
        # The owner may have had a fix from before the later of these edits.
        so_far = ([edit for edit in edits if edit.time <= until] for until in ("", *(edit.time for edit in edits)))
        return any(drafts.bears_out(said.effect, then, now, made) for made in so_far)

    def _is_spent(self, statement: Statement) -> bool:
        """Whether nothing is left of it to show: it only took words back, or the owner has made the edit."""
        if isinstance(statement, Rewrite):
            tool = self._now.tools.get(statement.target)
            return tool is not None and drafts.is_made(tool, statement.patch)
        return isinstance(statement, Reword) and not statement.text.strip()

    def _apply(self, statement: Statement) -> None:
        target = statement.target
        match statement:
            case Overrule():
                self.verdicts[target, statement.principle] = statement
            case SetQuality():
                self.qualities[target] = statement.quality
            case SetEffect():
                self.effects[target] = Effect(statement.effect, "auditor")
            case Rewrite():
                patch = drafts.moved_to(self._now.tools[target], statement.patch)
                self.rewrites[target] = replace(statement, patch=patch)
            case Reword() if statement.text.strip():
                self.texts[statement.part, target] = statement.text

    def _confirmed(self) -> list[tuple[Statement, Event]]:
        """A reader's verdicts, effects and rewrites that were confirmed, each with the event that did so."""
        proposals = self.proposals
        decided = ((proposed, self.decision(proposals.findings[id_])) for id_, proposed in proposals.statements.items())
        return [(proposed, said["status"]) for proposed, said in decided if values(said).get("status") == "confirmed"]

    def _adopt(self, proposed: Statement, confirmed: Event) -> None:
        """Give it the force of the auditor's own, unless an auditor has spoken since."""
        taken, tool = replace(proposed, time=confirmed.time, step=confirmed.step), proposed.target
        if isinstance(taken, SetEffect):
            if tool not in self.effects or self.effects[tool].ground != "auditor":
                self.effects[tool] = Effect(taken.effect, "reader")
        elif isinstance(taken, Rewrite) and (held := self.rewrites.get(tool)):
            # It replaces only the texts that it changes. An auditor's later rewrite has started from it.
            is_later = taken.patch and held.time <= taken.time
            joined = replace(taken, patch=held.patch + taken.patch, tokens={}) if is_later else held
            self._apply(replace(joined, questions=held.questions + taken.questions))
        elif self.verdicts.get((tool, taken.topic), taken).time <= taken.time:
            self._apply(taken)

    def _was_only_fixed(self, finding: Finding, evidence: str, decision: Decision) -> bool:
        """Whether this earlier evidence differs from today's only by what our own safe edits have added."""
        if not (finding.tool and decision) or finding.is_written:
            return False
        then = self._history.at(max(event.time for event in decision.values()))
        if (key := (then, finding.tool)) not in self._only_fixed:
            old, new = then.variants(finding.tool), self._now.variants(finding.tool)
            self._only_fixed[key] = bool(old) and drafts.bears_out(effect_of(old[0]).does, old, new)
        was = then.findings.get(finding.id) if self._only_fixed[key] else None
        return bool(was and (was.digest, was.message) == (evidence, finding.message))

    def _same_evidence(self, finding: Finding) -> list[str]:
        """The digests under which a decision on it holds, the oldest first."""
        own = [finding.former_digest, finding.digest] if finding.former_digest else [finding.digest]
        others = ((seen, one) for seen, one in self.said.decisions.get(finding.id, {}).items() if seen not in own)
        return [seen for seen, decision in others if self._was_only_fixed(finding, seen, decision)] + own

    def decision(self, finding: Finding) -> Decision:
        """What was decided on the evidence that this finding has now. A proposal that was dropped stays dropped."""
        decisions, held = self.said.decisions.get(finding.id, {}), Decision()
        for evidence in self._same_evidence(finding):
            held |= decisions.get(evidence, {})
        last = self._last(finding) if finding.proposal and "status" not in held else {}
        return last | held if values(last).get("status") == "false-positive" else held

    def _last(self, finding: Finding) -> Decision:
        """The last that gave it a status, on whatever evidence."""
        return carried_over(one for one in self.said.decisions.get(finding.id, {}).values() if "status" in one)

    def earlier(self, finding: Finding) -> Decision:
        """What was decided on other evidence, until the auditor decides again."""
        if is_final(self.decision(finding)):
            return {}
        decisions = self.said.decisions.get(finding.id, {}).items()
        own = self._same_evidence(finding)
        return carried_over(decision for evidence, decision in decisions if evidence not in own)

    def was_confirmed(self, finding: Finding) -> bool:
        return values(self._last(finding)).get("status") == "confirmed"

    def _overruled(self, finding: Finding) -> Overrule | None:
        return self.verdicts.get((finding.tool or "", finding.principle or "")) if finding.decides else None

    def _changes(self, finding: Finding) -> Object:
        """Its decision and the overruled verdict of its principle, of which the later holds."""
        decision, earlier = self.decision(finding), self.earlier(finding)
        said: Object = dict(values(decision))
        if said.keys() - {"note"}:
            said["decided"] = said.get("status") != "open"
        if words := ", ".join(filter(None, values(earlier).values())):
            last = max(earlier.values(), key=lambda event: event.time)
            said |= {"earlier": f"{words} ({last.author}, {last.time[:10]})"}
        overruled = self._overruled(finding)
        if not overruled or ("status" in decision and decision["status"].time > overruled.time):
            return said
        if overruled.verdict != "fail":
            reason = overruled.note or f"The verdict was overruled to {overruled.verdict}."
            note = f"{reason} {said.get('note', '').removeprefix(reason).strip()}".strip()
            return said | {"status": "false-positive", "note": note, "decided": True}
        return said | {"status": "confirmed"} if said.get("status") == "false-positive" else said

    @cached_property
    def _touched(self) -> set[str]:
        return {*self.said.decisions, *self.said.added, *(target for _, target in self.said.latest)}

    def applied(self, finding: Finding) -> Finding:
        if finding.id not in self._touched and not self._overruled(finding):
            return finding
        texts = {part: text for part in FINDING_PARTS if (text := self.texts.get((part, finding.id)))}
        said = self._changes(finding)
        graded: Object = {"severity": said.pop("severity", finding.severity), **texts}
        finding = finding._replace(**graded, ruling=finding.ruling._replace(**said, reworded=tuple(texts)))
        return finding.with_origin(change="changed") if finding.earlier else finding

    def findings(self) -> list[Finding]:
        """Those of the rules, the readers and the auditors, with all that was said of each."""
        now, proposals = self._now, self.proposals
        found = [
            *({**now.findings, **proposals.findings} if proposals.findings else now.findings).values(),
            *auditor_findings.added(self.said, now),
            *auditor_findings.for_verdicts(self.verdicts.values(), now),
            *(row for id_, row in proposals.spare.items() if id_ not in proposals.findings and self.was_confirmed(row)),
        ]
        if proposals.statements:  # a reader's effect is moot once the auditor has stated one
            stated = {tool for tool, effect in self.effects.items() if effect.ground == "auditor"}
            found = [f for f in found if f.proposal != SetEffect.kind or f.tool not in stated]
        return list(map(self.applied, found)) if self.events else found

    def steps(self, finding: Finding) -> list[str]:
        """The actions behind all that an auditor has said of a finding, and has not taken back."""
        overruled = self._overruled(finding)
        if finding.id not in self._touched and not overruled:
            return []
        events: list[Event | None] = [overruled]
        for decision in (self.decision(finding), self.earlier(finding)):
            taken_back = [part for part, value in values(decision).items() if value in ("", "open")]
            events += [event for part, event in decision.items() if part not in taken_back]
        events += [self.said.latest[part, finding.id] for part in FINDING_PARTS if (part, finding.id) in self.texts]
        if row := self.said.added.get(finding.id):
            events.append(row.finding)
        return sorted({event.step for event in events if event})


def stated_effects(review: Review, surfaces: Sequence[SurfaceIndex]) -> dict[str, Effect]:
    """The rules ask what a tool does, so this much of the review is worked out before there are findings."""
    events = [e for e in review.events if isinstance(e, SetEffect | Rewrite | Replace | Decide | Reaffirm | Withdraw)]
    answers = [answer | {"findings": [], "verdicts": [], "rewrites": []} for answer in review.answers]
    return Decisions(replace(review, events=events, answers=answers), Fingerprints(surfaces, dict), {}).effects
