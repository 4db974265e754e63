"""Checking a reader's answer against the definitions. The answer is untrusted text."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import TypeVar

from auditkit.analysis.protections import lost_protections
from auditkit.analysis.tokens import token_change
from auditkit.audit.audit import Audit
from auditkit.audit.engine import check_tool
from auditkit.model.data import AuditError, Json, Object, as_dict, as_list, as_text, compact, nearest, several
from auditkit.model.finding import KINDS, PRINCIPLES, SEVERITIES, VERDICTS
from auditkit.model.proposal import CLAIMS, Answer, Claim, ClaimedEffect, ClaimedRewrite, ClaimedVerdict, Dispute
from auditkit.model.text import INVISIBLE, clip, code, codes, quote
from auditkit.reading.stated_values import facts_not_in, has_blank
from auditkit.reading.tool import ToolReading
from auditkit.review import rewrites as drafts
from auditkit.review.events import STATED_EFFECTS
from auditkit.review.proposals import as_edit
from auditkit.review.quotes import beside_tools, by_path, objection

_KEYS = "|".join([*CLAIMS, "read", "version"])
_START = re.compile(rf"""\{{\s*["“']?(?:{_KEYS})\b|\[\s*\{{\s*["“']?tools\b""")
_STRUCTURE = re.compile(r'"(?:\\.|[^"\\])*"?|[][{}]', re.S)
# A chat template may hold the opening tag, so that the reply has only the closing one.
_THINKING = re.compile(r"<(think|thinking)>.*?</\1>|\A.*?</think(?:ing)?>(?=\s*(?:\n|\Z|[{\[`]))", re.S)
_STILL_THINKING = re.compile(r"^\s*<think(?:ing)?>", re.M)
# Words in brackets where a value should stand, as in "at most [NUMBER] rows". A form such as <owner>/<repo> is none.
_SLOT = re.compile(r"(?<=[\w:,] )[<\[{]+[A-Za-z.…][A-Za-z .…_/-]{0,40}[>\]}]+(?=[\s.,;%)]|$)")
_MOST_CHARACTERS, _MOST_STARTS, _LONGEST_TEXT = 2_000_000, 20, 4_000
_SEVERITY_WORDS = {level: level for level in SEVERITIES}
_SEVERITY_WORDS |= {"BLOCKER": "P0", "CRITICAL": "P0", "HIGH": "P1", "MEDIUM": "P2", "LOW": "P3"}
_READERS_KINDS = [kind for kind in KINDS if kind not in ("auditor", "custom")]
Kept = TypeVar("Kept")
InCode = Callable[[str, str], str]  # from a file and a quote to FILE:LINE, if the quote is there


def _repaired(text: str) -> tuple[Object, int]:
    """JSON as models write it, and its length. Where the end was cut off, the entry that it broke is dropped."""
    from json_repair import loads

    text, depth, end = text.partition("\n```")[0], 0, None
    for mark in _STRUCTURE.finditer(text):
        depth += (mark[0] in ("{", "[")) - (mark[0] in ("}", "]"))
        if depth == 0:
            end = mark.end()
            break
    value = _as_answer(loads(text[:end]))
    if end is None and depth > (2 if text[0] == "{" else 1):
        del as_list(next(reversed(value.values()), None))[-1:]
    return value | {"cut": end is None}, end or len(text)


def _as_answer(value: Json) -> Object:
    return {"findings": value} if isinstance(value, list) else as_dict(value)


def _values(text: str) -> Iterator[Object]:
    text, end = _THINKING.sub("", text.removeprefix("\ufeff")), 0
    if _STILL_THINKING.search(text):
        raise AuditError(
            "The answer was cut off while the reader was still thinking. Allow it more tokens, and ask again."
        )
    for start in [match.start() for match in _START.finditer(text)][:_MOST_STARTS]:
        if start < end:
            continue
        with suppress(ValueError, RecursionError):
            try:
                value, end = json.JSONDecoder(strict=False).raw_decode(text, start)
            except ValueError:
                value, length = _repaired(text[start:])
                end = start + length
            yield _as_answer(value)


def parse_answer(text: str) -> Object:
    """The answer's lists, from a text that may have fences and chatter round them."""
    if len(text) > _MOST_CHARACTERS:
        raise AuditError(f"The answer has {len(text):,} characters, and the limit is {_MOST_CHARACTERS:,}.")
    values = [value for value in _values(text) if any(isinstance(value.get(key), list) for key in CLAIMS)]
    if not values and text.strip(" \n\r`json\ufeff") != "{}":
        said = f"It starts {quote(text, 60)}." if text.strip() else "It is empty."
        raise AuditError(f"The answer holds no JSON with findings, verdicts or rewrites. {said} Ask the reader again.")
    lists = {key: [entry for value in values for entry in as_list(value.get(key))] for key in (*CLAIMS, "read")}
    last = values[-1] if values else {}
    return lists | {"cut": last.get("cut") is True, "version": as_text(last.get("version"))}


def _text(entry: Object, key: str) -> str:
    return clip(as_text(entry.get(key)).encode(errors="replace").decode().strip(), _LONGEST_TEXT)


def _names(given: Json) -> list[str]:
    names = (name if isinstance(name, str) else compact(name) for name in several(given or []))
    return list(dict.fromkeys(filter(None, (name.strip("` ") for name in names))))


def _claim(entry: Object, audit: Audit, in_code: InCode) -> Claim:
    severity, kind = _text(entry, "severity").upper(), _text(entry, "kind").lower().replace("_", "-")
    claim = Claim(
        tools=_names(entry.get("tools") or entry.get("tool")),
        parameters=_names(entry.get("parameters") or entry.get("parameter")),
        kind=kind if kind in _READERS_KINDS else nearest(kind, _READERS_KINDS, 0.8) or "other",
        severity=next((level for word, level in _SEVERITY_WORDS.items() if word in severity), "P2"),
        quote=_text(entry, "quote"),
        problem=_text(entry, "problem"),
        harm=_text(entry, "harm"),
        fix=_text(entry, "fix") or "Fix it as the finding describes.",
    )
    if _text(entry, "file") and (place := in_code(_text(entry, "file"), claim["quote"])):
        claim["place"] = place
    if reason := objection(claim, audit.surfaces) if claim["problem"] else "it states no problem":
        raise AuditError(reason)
    return claim


def _tool(entry: Object, audit: Audit) -> ToolReading:
    if (name := _text(entry, "tool")) not in audit.offered:
        raise AuditError(f"there is no tool {code(name)}")
    return audit.fingerprints.tools[name]


def _verdict(entry: Object, audit: Audit) -> ClaimedVerdict:
    tool, principle, verdict = _tool(entry, audit), _text(entry, "principle"), _text(entry, "verdict").lower()
    if principle not in PRINCIPLES or verdict not in VERDICTS:
        raise AuditError(f"{code(verdict)} on {code(principle)} is no verdict of the checklist")
    return ClaimedVerdict(tool=tool.name, principle=principle, verdict=verdict, reason=_text(entry, "reason"))


def _effect(entry: Object, audit: Audit) -> ClaimedEffect:
    tool, effect = _tool(entry, audit), _text(entry, "effect").lower()
    if effect not in STATED_EFFECTS:
        raise AuditError(f"{code(effect)} is none of {codes(STATED_EFFECTS)}")
    return ClaimedEffect(tool=tool.name, effect=effect, reason=_text(entry, "reason"))


def _dispute(entry: Object, audit: Audit) -> Dispute:
    if not (finding := audit.checked.findings.get(_text(entry, "finding"))):
        raise AuditError(f"no rule has a finding {code(_text(entry, 'finding'))}")
    if not _text(entry, "reason"):
        raise AuditError("it gives no reason")
    return Dispute(finding=finding.id, digest=finding.digest, reason=_text(entry, "reason"))


def _flags(before: ToolReading, after: ToolReading, written: str, known: str) -> Iterator[str]:
    for _, _, detail in lost_protections(before, after):
        yield f"It drops a warning: it {detail}."
    for finding in check_tool(after).beyond(check_tool(before)):
        if finding.kind in ("contradiction", "steering", "leftover"):
            yield f"It brings a fault: {finding.message}"
    if invented := facts_not_in(known, written):
        yield f"It brings {codes(invented)}, which the server's definitions do not hold."


def _rewrite(entry: Object, audit: Audit, known: str) -> ClaimedRewrite:
    tool = _tool(entry, audit)
    given = by_path(as_dict(entry.get("parameters")), tool)
    if entry.get("parameters") and not given:
        raise AuditError("its `parameters` are not an object of names and texts")
    for name in given.keys() - {field.path for field in tool.fields}:
        raise AuditError(f"there is no parameter {code(name)}, or there are several")
    was = drafts.texts(tool)
    description = _text(entry, "description")
    rewrite = ClaimedRewrite(
        tool=tool.name,
        description="" if description == tool.description else description,
        parameters={n: text for n in given if (text := _text(given, n)) and text != was["parameters"].get(n)},
        questions=[clip(q, _LONGEST_TEXT) for q in several(entry.get("questions") or []) if isinstance(q, str) and q],
        flags=[],
        tokens={},
    )
    written = "\n".join([rewrite["description"], *rewrite["parameters"].values()])
    if not written.strip() and not rewrite["questions"]:
        raise AuditError("it changes nothing")
    has_slot = any(slot.casefold() not in known for slot in _SLOT.findall(written))
    if INVISIBLE.search(written) or has_blank(written) or has_slot:
        raise AuditError("it holds a hidden character or a blank to fill in")
    before, after = drafts.edited(tool, []), drafts.edited(tool, as_edit(rewrite, tool))
    rewrite["flags"] = list(_flags(before, after, written, known))
    rewrite["tokens"] = dict(token_change(before, after))
    return rewrite


def check_answer(given: Object, audit: Audit, reader: str, at: str, in_code: InCode) -> Answer:
    """What holds of a parsed answer, and why the rest does not."""
    read = [name for name in given["read"] if isinstance(name, str) and name in audit.offered]
    known = compact([[beside_tools(s), *(tool.sent for tool in s.tools)] for s in audit.surfaces]).casefold()
    refused = []

    def held(part: str, check: Callable[[Object, Audit], Kept]) -> list[Kept]:
        kept = []
        for number, entry in enumerate(given[part], 1):
            try:
                if not isinstance(entry, dict):
                    raise AuditError("it is not an object")
                kept.append(check(entry, audit))
            except AuditError as reason:
                refused.append(f"{part[:-1].capitalize()} {number}: {reason}.")
        return kept

    answer = Answer(
        reader=reader,
        at=at,
        read=read,
        saw={},
        findings=held("findings", partial(_claim, in_code=in_code)),
        verdicts=held("verdicts", _verdict),
        rewrites=held("rewrites", partial(_rewrite, known=known)),
        effects=held("effects", _effect),
        disputes=held("disputes", _dispute),
        refused=refused,
    )
    named = [name for claim in answer["findings"] for name in claim["tools"]]
    named += [said["tool"] for part in (answer["verdicts"], answer["rewrites"], answer["effects"]) for said in part]
    if given["cut"]:
        refused.append("The end: the answer was cut off, so its tools do not count as read.")
    if given["cut"] or (refused and not any(answer.get(part) for part in CLAIMS)):
        answer["read"] = []  # a reader of whom nothing holds has not read them either
    # There may have been a pull between the brief and its answer.
    pulls = chain([audit.fingerprints], audit.review.pulls("")) if given["version"] else ()
    briefed = next((pull for pull in pulls if pull.server == given["version"]), audit.fingerprints)
    answer["saw"] = briefed.of_tools(sorted({*read, *named}))["tools"]
    return answer
