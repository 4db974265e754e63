"""A reader's answers as rows beside the rules' findings. None counts until the auditor confirms it."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TypeVar

from auditkit.model.data import Object, digest, sorted_json
from auditkit.model.edit import Patch
from auditkit.model.finding import READER_RULE, Finding, Origin, is_routine, to_meet
from auditkit.model.proposal import Answer, Claim, ClaimedEffect, ClaimedRewrite, ClaimedVerdict
from auditkit.model.text import code, codes
from auditkit.reading.tool import ToolReading
from auditkit.review import rewrites as drafts
from auditkit.review.events import Overrule, Rewrite, SetEffect, Statement
from auditkit.review.history import History
from auditkit.review.quotes import beside_tools, find_parameter, find_quote, is_respelled, objection

# A tool has at most one fault of each of these kinds, wherever in it the words stand.
_OF_THE_WHOLE_TOOL = ("runs-anything", "false-safety", "unwarned-harm", "unbounded-result")
FLAGGED = "flagged rewrite"  # the subject of those that our checks flag, which are decided apart from the rest
OfTool = TypeVar("OfTool", ClaimedVerdict, ClaimedRewrite, ClaimedEffect)


def as_edit(rewrite: ClaimedRewrite, tool: ToolReading) -> Patch:
    paths = {field.path for field in tool.fields}
    parameters = {path: text for path, text in rewrite["parameters"].items() if path in paths}
    return drafts.worded(tool, rewrite["description"] or None, parameters)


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
    def __init__(self, answers: Sequence[Answer], history: History, verdicts: Mapping[str, Mapping[str, str]]) -> None:
        self._answers, self._history, self._now, self._verdicts = answers, history, history.now, verdicts
        self.findings: dict[str, Finding] = {}  # with the rules' findings that a claim has joined
        self.outdated: list[Finding] = []  # what they quote or name has left the tool
        self.spare: dict[str, Finding] = {}  # shown only if confirmed: their tool has gone, or a rule finds the same
        self.disputes: dict[str, str] = {}  # by a rule's finding
        self.statements: dict[str, Statement] = {}  # by its row: what holds once that is confirmed
        for answer in answers:
            for claim in answer["findings"]:
                self._take_claim(claim, answer)
            for verdict, tool in self._still_offered(answer["verdicts"], answer):
                self._take_verdict(verdict, tool, answer)
            for rewrite, tool in self._still_offered(answer["rewrites"], answer):
                self._take_rewrite(rewrite, tool, answer)
            for effect, tool in self._still_offered(answer["effects"], answer):
                self._take_effect(effect, tool, answer)
            for said in answer["disputes"]:
                if (finding := self._now.findings.get(said["finding"])) and finding.digest == said["digest"]:
                    self.disputes[finding.id] = f"A reader ({answer['reader']}) disputes this: {said['reason']}"

    def _still_offered(self, claims: Sequence[OfTool], answer: Answer) -> list[tuple[OfTool, ToolReading]]:
        named = ((claim, self._history.name(claim["tool"], answer["at"])) for claim in claims)
        return [(claim, self._now.tools[name]) for claim, name in named if name in self._now.tools]

    @cached_property
    def unread(self) -> list[str]:
        """The tools that no reader has seen as they are now."""
        read = {(self._history.name(name, a["at"]), a["saw"].get(name)) for a in self._answers for name in a["read"]}
        return [name for name in self._now.tools if not read or (name, self._now.tool(name)) not in read]

    def _row(self, answer: Answer, named: str | None, key: str, proposal: str, message: str, fix: str) -> Finding:
        """Its id comes from the name that the reader knew, so it outlives a rename."""
        tool = named and self._history.name(named, answer["at"])
        seen = self._now.tool(tool) if tool else ""
        changed = named and answer["saw"].get(named) != seen
        return Finding(
            id=digest(f"{READER_RULE}\0{key}\0{named}"),
            rule=READER_RULE,
            surfaces=self._now.offering(tool),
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

    def _keep(self, row: Finding, statement: Statement | None = None) -> None:
        """The first wording stays, since the auditor may have confirmed it."""
        first = self.findings.get(row.id, row)
        self.findings[row.id] = first.with_origin(caution=first.caution and row.caution)
        if statement:
            self.statements[row.id] = statement

    def _as_read(self, row: Finding, named: str, answer: Answer, holds: Callable[[list[ToolReading]], bool]) -> Finding:
        """A row keeps the digest of the tool that was read, while that version shows that it still holds."""
        read = answer["saw"].get(named, "")
        if row.caution and (then := self._history.definitions(read, answer["at"])) and holds(then):
            return row._replace(digest=read, former_digest=row.digest).with_origin(caution="")
        return row

    def _tied(self, row: Finding, claim: Claim, named: str, answer: Answer) -> Finding:
        """A claim stays until the part of the tool that it is about changes."""
        basis = _basis(claim, self._now.tools[row.tool or ""])
        row = self._as_read(row, named, answer, lambda then: _basis(claim, then[0]) == basis)
        return row._replace(digest=basis, former_digest=row.digest) if row.caution else row

    def _take_claim(self, claim: Claim, answer: Answer) -> None:
        now, names = self._now, [self._history.name(name, answer["at"]) for name in claim["tools"]]
        key = digest(sorted_json([sorted(claim["tools"]), claim["kind"], claim["problem"].casefold().split()]))
        is_gone = now.tools.keys() >= set(names) and objection(claim | {"tools": names}, now.surfaces)
        for rank, named in enumerate(claim["tools"] or [""]):
            row = self._row(answer, named or None, key, "finding", claim["problem"], claim["fix"])
            tool = now.tools.get(row.tool or "")
            definition = tool.raw if tool else beside_tools(now.surfaces[0])
            pointer, evidence = _place(claim, definition, tool)
            row = row._replace(
                kind=claim["kind"],
                severity=claim["severity"],
                pointer=pointer,
                evidence=evidence,
                why=claim["harm"],
                weight=-rank,
                location=claim.get("place", ""),
            )
            row = self._tied(row, claim, named, answer) if tool and row.caution else row
            if named and not tool:
                caution = f"It was written of {code(named)}, which is no longer offered."
                self.spare[row.id] = row._replace(tool=None).with_origin(caution=caution)
            elif is_gone and not is_respelled(claim["quote"], definition):
                self.outdated.append(row)
            elif same := next((f for f in now.by_tool.get(row.tool, ()) if _repeats(f, row, claim)), None):
                said = f"{row.reader}, at {row.severity}: {row.message} {row.why}".strip()
                self.findings.setdefault(same.id, same.with_origin(reader=said))
                self.spare.setdefault(row.id, row)
            else:
                self._keep(row)

    def _take_effect(self, claimed: ClaimedEffect, tool: ToolReading, answer: Answer) -> None:
        named, effect, now = claimed["tool"], claimed["effect"], self._now.variants(tool.name)
        message = f"Its effect is {code(effect)}. {claimed['reason']}".strip()
        row = self._row(answer, named, f"effect: {effect}", SetEffect.kind, message, "None.")
        row = self._as_read(row, named, answer, lambda then: drafts.bears_out(effect, then, now))
        self._keep(row, SetEffect(tool.name, effect))

    def _take_verdict(self, claimed: ClaimedVerdict, tool: ToolReading, answer: Answer) -> None:
        principle, verdict = claimed["principle"], claimed["verdict"]
        if verdict != (ruled := self._verdicts[tool.name][principle]):
            said = f"Its verdict on {code(principle)} is {verdict}, where the rules say {ruled}."
            message = f"{f'It misses {code(principle)}.' if verdict == 'fail' else said} {claimed['reason']}".strip()
            fix = to_meet(principle) if verdict == "fail" else "None."
            row = self._row(answer, claimed["tool"], f"{principle} {verdict}", verdict, message, fix)
            statement = Overrule(tool.name, principle, verdict, note=claimed["reason"], reader=row.reader)
            self._keep(row._replace(principle=principle, severity="P2" if verdict == "fail" else "P3"), statement)

    def _take_rewrite(self, rewrite: ClaimedRewrite, tool: ToolReading, answer: Answer) -> None:
        patch = as_edit(rewrite, tool)
        parts = ["the description"] if rewrite["description"] else []
        parts += [codes(rewrite["parameters"])] if rewrite["parameters"] else []
        if parts and drafts.is_made(tool, patch):
            return
        message = f"New words for {' and '.join(parts)}." if parts else "Questions for the owner."
        key = digest(sorted_json([rewrite["description"], rewrite["parameters"], rewrite["questions"]]))
        message = " ".join([message, *rewrite["flags"]])
        row = self._row(answer, rewrite["tool"], key, "rewrite", message, "Use the new words.")
        tokens = {} if row.caution else rewrite["tokens"]
        statement = Rewrite(tool.name, tokens, patch, questions=rewrite["questions"], reader=row.reader)
        self._keep(row._replace(subject=FLAGGED if rewrite["flags"] else "rewrite"), statement)
