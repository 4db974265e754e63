"""What kind of thing a parameter is, and what the prose says of it wherever that stands."""

import re
from functools import lru_cache
from typing import Literal

from auditkit.analysis.words import (
    CACHED_TEXTS,
    has_word,
    is_compound,
    lower_description,
    name_words,
    narrative_sentences,
)
from auditkit.model.data import Json, is_number
from auditkit.model.tool import Parameter, Tool

Kind = Literal["id", "cursor", "limit", "other"]

_ID_WORDS = frozenset("id ids uuid uuids guid pid sha arn oid sid gid uid uids handle".split())
_NOT_ISSUED = re.compile(
    r"\b(?:idempoten\w+|client|correlation|language|locale|timezone|zone|model|chain|region|tax|national|external|"
    r"bundle|pull request|work item)\b"
)
_CHOSEN_OR_KNOWN = re.compile(
    r"^(?:an? |the |optional )*(?:unique |stable )?(?:caller|client|user)[- ](?:chosen|generated|supplied|defined|"
    r"provided)"
    r"|(?:you|caller) (?:choose|chooses|make up)|\bid(?: or|,) (?:[\w-]+ ){0,3}(?:path|title|name|slug|username|key)\b"
    r"|\b(?:name|path|slug|username|key) or (?:[\w-]+ ){0,2}id\b|\b(?:arxiv|doi|pmid|isbn|issn|orcid|cve)\b|@\w|"
    r"\bchannel handle|idempotency key|[`'\"][a-z]{2,10}-\d\w{0,4}[`'\"]"
)
_DESCRIBED_AS_ID = re.compile(
    r"^(?:(?:the|an?|optional|exact|unique|array of|list of) )*(?:(?:[\w-]+ ){0,2}(?:ids?|identifiers?|[gu]id|uuid|"
    r"sha)\b(?: that| of|"
    r" for| to| from| returned|[.,]|$)"
    r"|(?:[\w-]+ ){0,2}element reference|opaque (?:\w+ )?(?:token|reference|handle)|handle from)"
)
_LIMIT_NAME = re.compile(
    r"(?:^| )(?:limit|depth|per page|page size|pagesize|perpage|top k|top n|topk)$|^limit (?!price|amount)|^(?:head|"
    r"tail|top|k)$|"
    r"^(?:max|maximum|num|number of|n) (?:\w+ )?(?:results?|items?|count|rows?|lines?|records?|entries|length|len|"
    r"chars|"
    r"characters|bytes|tokens|size|pages|matches|hits|messages|files)\b|^results? (?:count|size|num)$"
)
_LIMIT_PROSE = re.compile(
    r"\b(?:number|count|amount) of [^.]{0,40}\b(?:to (?:return|fetch|retrieve|show|list|get|collect|display|include)|"
    r"returned|per page)|^(?:the )?(?:max(?:imum)? )?number of (?:search )?(?:results|items)|"
    r"^how many [^.]{0,30}to return|"
    r"^max(?:imum)?\b[^.]{0,40}\bto (?:return|fetch|retrieve|collect|extract|process|crawl|include)|"
    r"返回[^，。]{0,8}(?:数量|条数)|每页"
)
_SHAPES = {
    "date": (
        r"(?:^| )(?:date|dates|datetime|time|timestamp|since|until|deadline|birthday)$|^date |"
        r"(?:ed|es|start|end|due) (?:at|on|before|after)$"
    ),
    "duration": r"(?:^| )(?:duration|interval|ttl|period|timeframe|timespan|cron|freshness)$|time range$",
    "selector": r"(?:^| )(?:selectors?|xpath|jsonpath)$",
    "pattern": r"(?:^| )(?:patterns?|globs?|regex|regexp)$",
    "locale code": r"(?:^| )(?:locale|lang|timezone|time zone|tz|currency|country code|language code)$",
    "query": r"(?:^| )(?:sql|jql|cql|kql|soql|promql|logql|graphql|cypher|expression)$",
    "key": r"(?:^| )(?:slugs?|keys?|hotkey|shortcut|revision)$",
    "code": r"(?:^| )(?:symbols?|tickers?|mime type|colou?r|isbn|doi|cidr)$|\w ?code$",
    "cell range": r"^(?:(?:start|end|source|target|data) )?(?:range|cell)$|cell range$",
}
_SHAPE_NAMES = [(shape, re.compile(pattern)) for shape, pattern in _SHAPES.items()]
_SHAPE_PROSE = re.compile(
    r"(?P<key>^(?:\w+ ){0,3}slug\b)|(?P<query>\b(?:sql|jql|cql|kql|soql|promql|graphql|cypher|lucene|odata|jmespath|"
    r"jq) (?:\w+ )?(?:query|statement|filter|"
    r"expression|syntax)|"
    r"(?:search|query) syntax)|(?P<selector>\b(?:css|element) selector|\bxpath\b|\blocator\b)|"
    r"(?P<pattern>\bglob\b|\blike pattern|\bregexp?\b|regular expression)|"
    r"(?P<code>\b(?:country|language|locale|currency) code|\bor coordinates|经纬度|经度)|"
    r"(?P<date>^(?:\w+ ){0,3}(?:date|timestamp)\b|iso[ -]?8601|日期)|(?P<list>\bseparated by\b|分割|分隔)"
)
_CREDENTIAL = re.compile(r"\b(?:api|access|secret|private|auth|license|idempotency) ?(?:key|token)")
_PLAIN = re.compile(
    r"(?:^| )(?:urls?|uri|paths?|file|filename|dir|directory|title|body|text|content|message|description|name|names)$"
)
_FREE_TEXT = re.compile(r"(?:^| )(?:query|q|search|prompt|question|keywords?|instructions?|topic|task|reason|notes?)$")
_NO_SHAPE = re.compile(
    r"\bsubstring\b|idempotency key|(?:zip|postal) code|pagination cursor|(?:source|svg|html|python|script) code\b"
)
# An owner who spells out a form, or shows a value with digits or signs in it, knows that it can be got wrong.
_SHOWS_A_FORM = re.compile(
    r"\bformat(?:ted)?(?: as|:| [`'\"<])|\bnotation\b|\b(?:comma|semicolon|space|pipe)[- ]separated\b|"
    r"(?:e\.g\.|example|like|such as)\W{0,6}[^\s,'\"]*(?:\w[\d/:=@.]\w|[@\d][\w-])"
)
_EMPTY_DEFAULTS: tuple[Json, ...] = (None, "", [], {})
_NO_REAL_BOUND = 2**31 - 1


def spoken(parameter: Parameter) -> str:
    """The name as words: "perPage" is "per page"."""
    return " ".join(name_words(parameter.name))


def lower(parameter: Parameter) -> str:
    return parameter.prose.lower()


def kind(parameter: Parameter) -> Kind:
    return _kind(parameter.name, parameter.prose, parameter.types, bool(parameter.enum))


@lru_cache(maxsize=CACHED_TEXTS)
def _kind(name: str, prose: str, types: frozenset[str], has_enum: bool) -> Kind:
    name, prose = " ".join(name_words(name)), prose[:400].lower()
    last = name.rpartition(" ")[2]
    if "boolean" in types or "object" in types or (has_enum and not _LIMIT_NAME.search(name)):
        return "other"
    if last == "cursor" or re.search(r"(?:page|next|continuation|pagination|sync) token$", name):
        return "cursor"
    if name in ("after", "before", "offset", "page", "next") and re.search("cursor|token", prose) and "string" in types:
        return "cursor"
    coded = last in ("key", "token", "ref", "index", "reference", "code", "no")
    issued = coded and re.search(
        r"(?<!not )\b(?:response|(?:returned|printed|issued) by|obtained from)\b|来自|结果中", prose
    )
    if last in _ID_WORDS or issued or _DESCRIBED_AS_ID.match(prose):
        known = _NOT_ISSUED.search(name) or _CHOSEN_OR_KNOWN.search(prose) or last in ("iid", "iids", "number", "name")
        return "other" if known else "id"
    if re.search(r"time|second|\bms\b|retr|concurren|rate", name) or types & {"array"}:
        return "other"
    if _LIMIT_NAME.search(name) or (
        types & {"integer", "number"} and last not in ("offset", "page") and _LIMIT_PROSE.search(prose)
    ):
        return "limit"
    return "other"


def is_handle(parameter: Parameter) -> bool:
    return kind(parameter) in ("id", "cursor")


def shape(parameter: Parameter) -> str:
    """The kind of text whose form a model could get wrong, or nothing for free text."""
    if parameter.enum or not parameter.takes_text or parameter.types & {"integer", "number"}:
        return ""
    return _shape(parameter.name, parameter.prose, kind(parameter))


@lru_cache(maxsize=CACHED_TEXTS)
def _shape(name: str, prose: str, its_kind: Kind) -> str:
    name, prose = " ".join(name_words(name)), prose[:300].lower()
    if its_kind in ("cursor", "limit") or _CREDENTIAL.search(name) or _NO_SHAPE.search(f"{name}. {prose[:60]}"):
        return ""
    if its_kind == "id" or name.rpartition(" ")[2] in _ID_WORDS:
        return "ID"
    if found := next((shape for shape, pattern in _SHAPE_NAMES if pattern.search(name)), ""):
        return found
    if name == "q" and not prose:
        return "query"
    if _PLAIN.search(name):
        return ""
    if match := _SHAPE_PROSE.search(prose[:200]):
        return match.lastgroup or ""
    return "shown" if _SHOWS_A_FORM.search(prose) and not _FREE_TEXT.search(name) else ""


def has_default(parameter: Parameter) -> bool:
    default = parameter.schema.get("default")
    return default not in _EMPTY_DEFAULTS


def bound(parameter: Parameter, *keywords: str) -> float | None:
    """The first of these keywords that sets a real bound. Generators emit 2^53-1 for none."""
    for node in (parameter.schema, *(branch for _, branch in parameter.branches)):
        for keyword in keywords:
            if is_number(node.get(keyword)) and abs(node[keyword]) < _NO_REAL_BOUND:
                value: float = node[keyword]
                return value
    return None


def mentions(tool: Tool, parameter: Parameter) -> list[str]:
    """The sentences of the tool's description that name this parameter as a parameter."""
    name = parameter.name
    if name not in tool.narrative:
        return []
    holding = [sentence for sentence in narrative_sentences(tool) if has_word(sentence, name)]
    marks = [
        form.replace("x", name) for form in ("`x`", "*x*", "'x'", '"x"', "x param", "x argument", "x=", "x:", "x (")
    ]
    return holding if is_compound(name) else [s for s in holding if any(mark in s for mark in marks)]


def about(tool: Tool, parameter: Parameter) -> str:
    """In lower case, the parameter's own prose and each sentence of the description that has its name."""
    name, said = parameter.name.lower(), spoken(parameter)
    if name not in lower_description(tool) and said not in lower_description(tool):
        return lower(parameter)
    told = (sentence.lower() for sentence in narrative_sentences(tool))
    return "\n".join([lower(parameter), *(s for s in told if has_word(s, name) or has_word(s, said))])
