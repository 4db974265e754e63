"""What the auditors have said, as it applies now. Of two statements on one thing the later holds."""

from collections import defaultdict
from functools import cache
from typing import NamedTuple

from auditkit.model.data import Object, digest
from auditkit.model.finding import Finding
from auditkit.model.text import code, codes
from auditkit.reading.tool import ToolReading
from auditkit.review import rewrites as drafts
from auditkit.review.events import Review
from auditkit.review.fingerprints import FINDING_PARTS, Sight

DECIDED = ("severity", "status", "note")
_OWN_PARTS = ("message", "severity", "fix", "why", "evidence", "fixed")


class Stale(NamedTuple):
    """A statement whose subject has changed since it was made. It is shown, and not applied."""

    id: str
    text: str
    can_reaffirm: bool  # its subject is still there
    words: str  # the auditor's, which may quote what is gone


def own_id(event: Object, tool: str | None) -> str:
    """Of an auditor's finding on one tool. It stays the same when the tool is renamed."""
    return digest(f"{event['id']}{event.get('first_names', {}).get(tool, tool)}")


def _told(event: Object, where: str) -> str:
    if event["kind"] == "verdict":
        what = f"The verdict {event['verdict']} on {code(event['principle'])} of {where}"
    elif event["kind"] == "quality":
        what = f"The quality {event['quality']} of {where}"
    elif event["kind"] == "effect":
        what = f"The effect {event['effect']} of {where}"
    elif event["kind"] == "rewrite":
        what = f"The rewrite of {where}"
    else:
        what = f"The auditor's words for {where}"
    return f"{what} ({event['author']}, {event['time'][:10]})"


def _joined(tool: ToolReading, held: Object, taken: Object) -> Object:
    """A reader's rewrite replaces only the texts that it changes. An auditor's later one has started from it."""
    questions = {"questions": [*held.get("questions", []), *taken["questions"]]}
    if not taken["patch"] or held["time"] > taken["time"]:
        return held | questions
    return taken | questions | {"patch": drafts.moved_to(tool, held["patch"] + taken["patch"]), "tokens": {}}


class Judgement:
    def __init__(self, review: Review, now: Sight) -> None:
        self.problems, self._now = review.problems, now
        self._past = cache(review.past) if review.past else lambda _: now
        self._moved = cache(lambda then: then.moved_findings(now))
        self.decisions: dict[str, dict[str, Object]] = defaultdict(dict)  # by finding, then evidence
        self.added: dict[str, Object] = {}
        self.latest: dict[tuple[str, str], Object] = {}  # by what is said, and of which tool or finding
        self.events = [self._with_edit(self._carried(event)) for event in review.events]
        for event in self.events:
            self._take(event)
        self.verdicts: dict[tuple[str, str], Object] = {}
        self.qualities: dict[str, str] = {}
        self.effects: dict[str, str] = {}
        self.texts: dict[tuple[str, str], str] = {}  # by part, then tool or finding
        self.rewrites: dict[str, Object] = {}
        self.lapsed: dict[str, list[tuple[str, str]]] = defaultdict(list)  # by event: the keys of `latest`
        for key, event in self.latest.items():
            if self._holds(key[1], event):
                self._apply(*key, event)
            elif not self._is_spent(key[1], event):
                self.lapsed[event["id"]].append(key)

    def _carried(self, event: Object) -> Object:
        """The event with what its author saw, and with the names that its tools and findings have now."""
        now, kind = self._now, event["kind"]
        if kind == "decide":
            event = event | {"saw": {"findings": event["target"]}}
        elif "saw" not in event and kind not in ("edit", "withdraw"):  # release 8d633d4 did not record it
            event = event | {"saw": self._past(event["time"]).of(event)}
        tools, findings = (event.get("saw", {}).get(key, {}) for key in ("tools", "findings"))
        if tools.keys() <= now.tools.keys() and findings.keys() <= now.findings.keys():
            return event
        then = self._past(event["time"])
        names = then.renames(now)
        ids = self._moved(then) if findings else {}
        saw = event["saw"] | {
            "tools": {names.get(name, name): seen for name, seen in tools.items()},
            "findings": {ids.get(id_, id_): seen for id_, seen in findings.items()},
        }
        saw = {key: seen for key, seen in saw.items() if key in event["saw"]}
        changes: Object = {"saw": saw, "first_names": {new: old for old, new in names.items() if old in tools}}
        if kind == "decide":
            changes["target"] = saw["findings"]
        elif isinstance(event["target"], str):
            changes["target"] = names.get(event["target"], event["target"])
        return event | changes

    def _with_edit(self, event: Object) -> Object:
        if event["kind"] != "rewrite":
            return event
        return event | {"patch": drafts.stored_edit(event, self._now.tools.get(event["target"]))}

    def _take(self, event: Object) -> None:
        kind, target = event["kind"], event["target"]
        if kind == "decide":
            self._decide(event)
        elif kind == "add":
            self.added[event["id"]] = event
        elif kind == "edit" and target in self.added:
            self._edit(self.added[target], event)
        elif kind == "withdraw":
            self.added.pop(target, None)
            self.latest = {key: said for key, said in self.latest.items() if said["id"] != target}
        elif kind == "text" and event["part"] in FINDING_PARTS:
            self.latest |= {(event["part"], id_): event for id_ in event["saw"].get("findings", {})}
        elif kind != "edit":
            self.latest[event.get("part") or event.get("principle") or kind, target] = event

    def _decide(self, event: Object) -> None:
        said = {key: event[key] for key in (*DECIDED, "author", "time") if key in event}
        said |= {f"{key}_event": event for key in DECIDED if key in event}
        for finding, evidence in event["target"].items():
            earlier = self.decisions[finding].pop(evidence, {})
            if "severity" in event and earlier.get("status") == "open":
                del earlier["status"]  # a new severity decides what was opened again
            self.decisions[finding][evidence] = earlier | said

    def _edit(self, own: Object, event: Object) -> None:
        own = own | {key: event[key] for key in _OWN_PARTS if key in event}
        if "saw" in event:
            newer = event.get("first_names", {})
            first = own.get("first_names", {})
            own |= {
                "saw": event["saw"],
                "first_names": first | {new: first.get(old, old) for new, old in newer.items()},
            }
        self.added[own["id"]] = own
        for id_ in (own_id(own, tool) for tool in own["saw"].get("tools") or [None]):
            for part in event.keys() & FINDING_PARTS:
                self.latest.pop((part, id_), None)
            if "severity" in event:
                self.decisions[id_].get("", {}).pop("severity", None)

    def _holds(self, subject: str, event: Object) -> bool:
        now, saw = self._now, event["saw"]
        if event.get("part") in FINDING_PARTS:
            finding = now.findings.get(subject)
            return not finding or saw["findings"][subject] in (finding.digest, finding.former_digest)
        if "server" in saw:
            return bool(saw["server"].get("") == now.server)
        if saw.get("tools", {}).get(subject) != now.tool(subject):
            return False
        # A probe or a new sibling can bring a finding to a tool that has not changed.
        return "findings" not in saw or now.behind(subject, event.get("principle", "")).keys() <= saw["findings"].keys()

    def _is_spent(self, subject: str, event: Object) -> bool:
        """Whether nothing is left of it to show: it only took words back, or the owner has made the edit."""
        if event["kind"] == "rewrite":
            tool = self._now.tools.get(subject)
            return tool is not None and drafts.is_made(tool, event["patch"])
        return event["kind"] == "text" and not event["text"].strip()

    def _apply(self, what: str, subject: str, event: Object) -> None:
        if event["kind"] == "verdict":
            self.verdicts[subject, what] = event
        elif event["kind"] == "quality":
            self.qualities[subject] = event["quality"]
        elif event["kind"] == "effect":
            self.effects[subject] = event["effect"]
        elif event["kind"] == "rewrite":
            self.rewrites[subject] = event | {"patch": drafts.moved_to(self._now.tools[subject], event["patch"])}
        elif event["text"].strip():
            self.texts[what, subject] = event["text"]

    def adopt(self, event: Object) -> None:
        """Apply a reader's verdict or rewrite that was confirmed, unless an auditor has spoken since."""
        what, tool = event.get("principle") or event["kind"], event["target"]
        held = self.rewrites.get(tool) if what == "rewrite" else self.verdicts.get((tool, what))
        if held and what == "rewrite":
            self.rewrites[tool] = _joined(self._now.tools[tool], held, event)
        elif not held or held["time"] <= event["time"]:
            self._apply(what, tool, event)

    def decision(self, finding: Finding) -> Object:
        """What was decided on the evidence that this finding has now."""
        decisions = self.decisions.get(finding.id, {})
        former = decisions.get(finding.former_digest, {}) if finding.former_digest else {}
        return former | decisions.get(finding.digest, {})

    def ever_confirmed(self, finding: Finding) -> bool:
        return any(said.get("status") == "confirmed" for said in self.decisions.get(finding.id, {}).values())

    @property
    def stale(self) -> list[Stale]:
        found = []
        for id_, keys in self.lapsed.items():
            event, subjects = self.latest[keys[0]], [subject for _, subject in keys]
            offered, words = True, event.get("text", "")
            if event["kind"] == "rewrite":
                words = " ".join(drafts.new_words(event["patch"]))
            if event.get("part") in FINDING_PARTS:
                where = "the finding on " + codes((self._now.findings[s].tool or "the server" for s in subjects), 3)
                cause = "its evidence has changed"
            elif "server" in event["saw"]:
                where, cause = f"the section {code(event['part'])}", "the tools have changed"
            else:
                where, offered = code(subjects[0]), subjects[0] in self._now.tools
                cause = "the tool or its findings have changed" if offered else "the tool is gone"
            found.append(Stale(id_, f"{_told(event, where)}: {cause}.", offered, words))
        return found
