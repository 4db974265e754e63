"""A reader's answers as rows beside the rules' findings. None counts until the auditor confirms it."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

from auditkit.model.data import Object, digest, sorted_json
from auditkit.model.edit import Patch
from auditkit.model.finding import READER_RULE, Finding, Origin, is_routine, to_meet
from auditkit.model.proposal import Answer, Claim, ClaimedEffect, ClaimedRewrite, ClaimedVerdict
from auditkit.model.text import code, codes
from auditkit.reading.tool import ToolReading
from auditkit.review import rewrites as drafts
from auditkit.review.events import Overrule, Rewrite, SetEffect, Statement
from auditkit.review.fingerprints import Fingerprints
from auditkit.review.quotes import beside_tools, find_parameter, find_quote, is_respelled, objection
from auditkit.review.record import Review

# A tool has at most one fault of each of these kinds, wherever in it the words stand.
_OF_THE_WHOLE_TOOL = ("runs-anything", "false-safety", "unwarned-harm", "unbounded-result")
FLAGGED = "flagged rewrite"  # the subject of those that our checks flag, which are decided apart from the rest


def claim_key(claim: Claim) -> str:
    return digest(sorted_json([sorted(claim["tools"]), claim["kind"], claim["problem"].casefold().split()]))


def as_edit(rewrite: ClaimedRewrite, tool: ToolReading) -> Patch:
    paths = {field.path for field in tool.fields}
    parameters = {path: text for path, text in rewrite["parameters"].items() if path in paths}
    return drafts.worded(tool, rewrite["description"] or None, parameters)


def _renamed(answer: Answer, names: Mapping[str, str]) -> Answer:
    def new(name: str) -> str:
        return names.get(name, name)

    return answer | {
        "read": list(map(new, answer["read"])),
        "saw": {new(name): seen for name, seen in answer["saw"].items()},
        "findings": [claim | {"tools": list(map(new, claim["tools"]))} for claim in answer["findings"]],
        "verdicts": [verdict | {"tool": new(verdict["tool"])} for verdict in answer["verdicts"]],
        "rewrites": [rewrite | {"tool": new(rewrite["tool"])} for rewrite in answer["rewrites"]],
        "effects": [effect | {"tool": new(effect["tool"])} for effect in answer["effects"]],
    }


def _place(claim: Claim, definition: Object, tool: ToolReading | None) -> tuple[str, str]:
    pointer, words = ("place" not in claim and find_quote(claim["quote"], definition)) or ("", "")
    named = [found.pointer for name in claim["parameters"] if tool and (found := find_parameter(name, tool))]
    holder = next((place for place in named if pointer.startswith(f"{place}/")), None)
    return holder or next(iter(named), pointer), words or claim["quote"]


def _basis(claim: Claim, tool: ToolReading) -> str:
    """A digest of what a claim is about: its quote and its parameters or, where it has neither, the whole tool."""
    quoted = "place" in claim or bool(find_quote(claim["quote"], tool.raw))
    named = [(found.required, found.schema) for name in claim["parameters"] if (found := find_parameter(name, tool))]
    marks = tool.annotations if claim["kind"] == "false-safety" else {}
    return digest(sorted_json([quoted, named, marks] if quoted or named else tool.nameless_digest))


def _repeats(finding: Finding, row: Finding, claim: Claim) -> bool:
    if finding.kind != row.kind or finding.hidden or is_routine(finding):
        return False
    if finding.kind in _OF_THE_WHOLE_TOOL:
        return True
    if claim["parameters"]:
        return finding.pointer == row.pointer and len(claim["parameters"]) == 1
    return bool(row.evidence) and row.evidence in finding.evidence


class Proposals:
    def __init__(self, review: Review, now: Fingerprints, verdicts: Mapping[str, Mapping[str, str]]) -> None:
        self._now, self._verdicts, self._past = now, verdicts, review.past or (lambda _: now)
        self._answers: list[Answer] = []
        self.findings: dict[str, Finding] = {}  # with the rules' findings that a claim has joined
        self.outdated: list[Finding] = []  # what they quote or name has left the tool
        self.spare: dict[str, Finding] = {}  # shown only if confirmed: their tool has gone, or a rule finds the same
        self.disputes: dict[str, str] = {}  # by a rule's finding
        self.statements: dict[str, Statement] = {}  # by its row: what holds once that is confirmed
        for answer in review.answers:
            names = {} if answer["saw"].keys() <= now.tools.keys() else self._past(answer["at"]).renames(now)
            self._first_names = {new: old for old, new in names.items()}  # ids stay as they were
            self._answers.append(answer := _renamed(answer, names))
            for claim in answer["findings"]:
                self._take_claim(claim, answer)
            for verdict in (v for v in answer["verdicts"] if v["tool"] in now.tools):
                self._take_verdict(verdict, answer)
            for rewrite in (r for r in answer["rewrites"] if r["tool"] in now.tools):
                self._take_rewrite(rewrite, answer)
            for effect in (e for e in answer["effects"] if e["tool"] in now.tools):
                self._take_effect(effect, answer)
            for said in answer["disputes"]:
                if (finding := now.findings.get(said["finding"])) and finding.digest == said["digest"]:
                    self.disputes[finding.id] = f"A reader ({answer['reader']}) disputes this: {said['reason']}"

    @cached_property
    def _by_tool(self) -> dict[str | None, list[Finding]]:
        grouped = defaultdict(list)
        for finding in self._now.findings.values():
            grouped[finding.tool].append(finding)
        return grouped

    @cached_property
    def unread(self) -> list[str]:
        """The tools that no reader has seen as they are now."""
        read = {(name, answer["saw"].get(name)) for answer in self._answers for name in answer["read"]}
        return [name for name in self._now.tools if not read or (name, self._now.tool(name)) not in read]

    def _row(self, answer: Answer, tool: str | None, key: str, proposal: str, message: str, fix: str) -> Finding:
        now = self._now
        seen = now.tool(tool) if tool else ""
        changed = tool and answer["saw"].get(tool) != seen
        surfaces = tuple(s.name for s in now.surfaces if tool is None or tool in s.by_name)
        id_ = digest(f"{READER_RULE}\0{key}\0{self._first_names.get(tool or '', tool)}")
        return Finding(
            id=id_,
            rule=READER_RULE,
            surfaces=surfaces,
            tool=tool,
            subject=key,
            severity="P3",
            confidence="medium",
            decides=False,
            message=message,
            fix=fix,
            digest=seen,
            origin=Origin(
                proposal=proposal,
                reader=f"{answer['reader']}, {answer['at'][:10]}",
                caution="The tool has changed since it was read." if changed else "",
            ),
        )

    def _keep(self, row: Finding) -> None:
        """The first wording stays, since the auditor may have confirmed it."""
        first = self.findings.get(row.id, row)
        self.findings[row.id] = first.with_origin(caution=first.caution and row.caution)

    def _tied(self, row: Finding, claim: Claim, answer: Answer) -> Finding:
        """A claim keeps the digest of the tool that was read, until the part that it is about changes."""
        name = row.tool or ""
        if not row.caution or name not in self._now.tools:
            return row
        then, first_name, read = self._past(answer["at"]), self._first_names.get(name, name), answer["saw"].get(name)
        basis = _basis(claim, self._now.tools[name])
        if then.tool(first_name) == read and _basis(claim, then.tools[first_name]) == basis:
            return row._replace(digest=read, former_digest=row.digest).with_origin(caution="")
        return row._replace(digest=basis, former_digest=row.digest)

    def _take_claim(self, claim: Claim, answer: Answer) -> None:
        now, key = self._now, claim_key(claim | {"tools": [self._first_names.get(t, t) for t in claim["tools"]]})
        is_gone = now.tools.keys() >= set(claim["tools"]) and objection(claim, now.surfaces)
        for rank, name in enumerate(claim["tools"] or [""]):
            tool = now.tools.get(name)
            definition = tool.raw if tool else beside_tools(now.surfaces[0])
            pointer, evidence = _place(claim, definition, tool)
            row = self._row(answer, name or None, key, "finding", claim["problem"], claim["fix"])._replace(
                kind=claim["kind"],
                severity=claim["severity"],
                pointer=pointer,
                evidence=evidence,
                why=claim["harm"],
                weight=-rank,
                location=claim.get("place", ""),
            )
            row = self._tied(row, claim, answer)
            if name and not tool:
                row = row._replace(tool=None, surfaces=tuple(surface.name for surface in now.surfaces))
                self.spare[row.id] = row.with_origin(
                    caution=f"It was written of {code(name)}, which is no longer offered."
                )
            elif is_gone and not is_respelled(claim["quote"], definition):
                self.outdated.append(row)
            elif same := next((f for f in self._by_tool[row.tool] if _repeats(f, row, claim)), None):
                said = f"{row.reader}, at {row.severity}: {row.message} {row.why}".strip()
                self.findings.setdefault(same.id, same.with_origin(reader=said))
                self.spare.setdefault(row.id, row)
            else:
                self._keep(row)

    def _take_effect(self, claimed: ClaimedEffect, answer: Answer) -> None:
        tool, effect = claimed["tool"], claimed["effect"]
        message = f"Its effect is {code(effect)}. {claimed['reason']}".strip()
        self._keep(row := self._row(answer, tool, f"effect: {effect}", SetEffect.kind, message, "None."))
        self.statements[row.id] = SetEffect(tool, effect)

    def _take_verdict(self, claimed: ClaimedVerdict, answer: Answer) -> None:
        tool, principle, verdict = claimed["tool"], claimed["principle"], claimed["verdict"]
        if verdict != (ruled := self._verdicts[tool][principle]):
            said = f"Its verdict on {code(principle)} is {verdict}, where the rules say {ruled}."
            message = f"{f'It misses {code(principle)}.' if verdict == 'fail' else said} {claimed['reason']}".strip()
            fix = to_meet(principle) if verdict == "fail" else "None."
            row = self._row(answer, tool, f"{principle} {verdict}", verdict, message, fix)
            self._keep(row._replace(principle=principle, severity="P2" if verdict == "fail" else "P3"))
            self.statements[row.id] = Overrule(tool, principle, verdict, note=claimed["reason"], reader=row.reader)

    def _take_rewrite(self, rewrite: ClaimedRewrite, answer: Answer) -> None:
        tool = self._now.tools[rewrite["tool"]]
        has_words = rewrite["description"] or rewrite["parameters"]
        if has_words and drafts.is_made(tool, as_edit(rewrite, tool)):
            return
        parts = ["the description"] if rewrite["description"] else []
        parts += [codes(rewrite["parameters"])] if rewrite["parameters"] else []
        message = f"New words for {' and '.join(parts)}." if parts else "Questions for the owner."
        key = digest(sorted_json([rewrite["description"], rewrite["parameters"], rewrite["questions"]]))
        row = self._row(answer, tool.name, key, "rewrite", " ".join([message, *rewrite["flags"]]), "Use the new words.")
        self._keep(row._replace(subject=FLAGGED if rewrite["flags"] else "rewrite"))
        self.statements[row.id] = Rewrite(
            tool.name,
            tokens={} if row.caution else rewrite["tokens"],
            patch=as_edit(rewrite, tool),
            questions=rewrite["questions"],
            reader=row.reader,
        )
