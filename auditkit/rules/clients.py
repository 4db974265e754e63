"""Will it load in my client? The limits are data, in clients.toml."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from typing import NamedTuple

from auditkit.model.data import Json, Object, compact, one_of, packaged_table
from auditkit.model.text import ALL, code, listing
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.tool import ToolReading
from auditkit.rules.base import Case, Fault, Faults, rule
from auditkit.rules.client_limits import CHECKS

_READ_AT_FIRST_RELEASE = "2026-12-25"  # decisions that 0.1 stored have this date in their evidence


@dataclass(frozen=True)
class Limit:
    client: str
    check: str
    source: str
    value: Json = None
    severity: str = "P2"
    status: str = "standing"
    read: date | None = None

    @property
    def blocks(self) -> bool:
        return self.status == "standing" and self.severity == "P0"


@cache
def profiles() -> tuple[str, dict[str, Object]]:
    """The date of the limits that have none of their own, and each client's profile."""
    stored = packaged_table("rules/clients.toml")
    return str(stored.pop("read")), stored


def chosen_clients(names: Sequence[str]) -> list[str]:
    known = profiles()[1]
    for name in names:
        one_of("client", name, [*known, "all"])
    return [
        name
        for name, profile in known.items()
        if "all" in names or name in names or not (names or profile.get("strict"))
    ]


def title(client: str) -> str:
    return str(profiles()[1][client]["title"])


@cache
def _limits(*clients: str) -> list[list[Limit]]:
    """The chosen limits, with those that are the same for several clients together."""
    known, same = profiles()[1], defaultdict(list)
    for client in chosen_clients(clients):
        for entry in known[client]["limits"] + known.get(known[client].get("extends", ""), {}).get("limits", []):
            limit = Limit(client, **entry)
            if limit.status == "standing" or "all" in clients:
                same[limit.check, compact(limit.value)].append(limit)
    return list(same.values())


REFUSED = Case(
    one="{tool} {verb} refused by {who} for {item}.",
    many="{tools} {verbs} refused by {who} for {general}.",
    fix="{mend}",
)
CUT = Case(
    one="{tool} {verb} cut by {who}, so a model misses {item}.",
    many="{tools} {verbs} cut by {who}, so a model misses {general}.",
    fix="{mend}",
)
LIST_REFUSED = Case(
    one="The list {verb} refused by {who}, as its {size} tools are more than {most}.",
    fix="Offer fewer tools by default, in groups that users switch on.",
)
INSTRUCTIONS_CUT = Case(
    one="The server's instructions {verbs} cut by {who} after character {most}.", fix="Shorten the instructions."
)
_VERBS = {"standing": ("is", "are"), "lifted": ("used to be", "used to be"), "unconfirmed": ("may be", "may be")}


def _fault(case: Case, hit: Iterable[Limit], pointer: str, what: str, **more: str) -> Fault:
    passed = list(hit)
    standing = [limit for limit in passed if limit.status == "standing"]
    first = min(standing or passed, key=lambda limit: limit.severity)
    clients = tuple(dict.fromkeys(limit.client for limit in standing or passed))
    who = listing(map(title, clients))
    if standing and first.severity > "P1" and case in (REFUSED, LIST_REFUSED):
        who = f"some versions of {who}"
    verb, verbs = _VERBS[first.status]
    return case.fault(
        pointer,
        what,
        subject=first.check.replace("_", "-"),
        severity=first.severity if standing else "P3",
        clients=clients,
        source=f"source: {first.source}, read {first.read or profiles()[0]}",
        former=f"{what} (source: {first.source}, read {_READ_AT_FIRST_RELEASE})",
        cited=first.source,
        who=who,
        verb=verb,
        verbs=verbs,
        **more,
    )


class _Breach(NamedTuple):
    limit: Limit
    what: str
    field: str = ""


def _refusal(pointer: str, breaches: list[_Breach], others: list[str]) -> Fault:
    limit, what, field = min(breaches, key=lambda breach: breach.limit.status != "standing")
    check, also = CHECKS[limit.check], listing(others, ALL)
    return _fault(
        REFUSED if check.verb == "refuse" else CUT,
        (breach.limit for breach in breaches),
        pointer,
        f"{what} at {field}" if field else what,
        item=f"{what} at {listing([field or code(pointer), *others], ALL)}" if field or others else what,
        general=check.general.format(limit.value) or what,
        mend=check.fix,
        basis=also,
    )


@rule("P1", theme="load", kind="client")
def client_refuses_tool(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Definitions that a client refuses or cuts.

    Each client and model API takes only part of what the protocol allows, and one tool that it refuses can fail a
    whole request.

    Need: Keep to what the clients that you support all accept.
    Done: Each client that you support takes each definition whole.
    Bad: {"name": "catalog.get_book"}
    Good: {"name": "catalog_get_book"}
    """
    found: dict[str, dict[str, list[_Breach]]] = {}
    for group in () if tool.page_only else _limits(*surface.settings.clients):
        if (check := group[0].check) in CHECKS:
            for pointer, *said in CHECKS[check].find(tool, group[0].value):
                found.setdefault(check, {}).setdefault(pointer, []).extend(_Breach(limit, *said) for limit in group)
    for _, places in sorted(found.items()):
        # However many places break one limit, the tool is refused once.
        refusing = [at for at in sorted(places) if any(breach.limit.blocks for breach in places[at])]
        yield from (_refusal(at, places[at], []) for at in sorted(places.keys() - refusing))
        if refusing:
            fields = {pointer: places[pointer][0].field for pointer in refusing[1:]}
            others = [field if field.startswith("`") else code(pointer) for pointer, field in fields.items()]
            yield _refusal(refusing[0], places[refusing[0]], others)


@rule("P1", theme="load", kind="client")
def client_refuses_list(surface: SurfaceIndex) -> Faults:
    """A list or instructions that are too long for a client.

    A client's cap counts the tools of all its servers together, so this server leaves no room for any other. What a
    client cuts from the instructions never reaches the model.

    Need: Offer fewer tools by default, and let users switch on the groups that they need.
    Done: The default list is within the cap of each client that you support.
    Bad: {"tools": [{"name": "get_book"}], "instructions": "Shelve it. ", "times": 600}
    Good: {"tools": [{"name": "get_book"}], "instructions": "Shelve it. "}
    """
    shown = sum(not tool.page_only for tool in surface.tools)
    for group in _limits(*surface.settings.clients):
        check, most = group[0].check, group[0].value
        if check == "tool_count" and shown > most:
            what = f"a list of over {most} tools, and this one has {shown:,}"
            fault = _fault(LIST_REFUSED, group, "", what, size=f"{shown:,}", most=f"{most:,}")
        elif check == "instructions_cut" and len(surface.snapshot.instructions) > most:
            what = f"the server's instructions after character {most:,}"
            fault = _fault(INSTRUCTIONS_CUT, group, "/instructions", what, most=f"{most:,}")
        else:
            continue
        yield fault._replace(subject=f"{fault.subject}-{most}")


TOO_MUCH_FOR_STRICT = Case(
    one="The list has {size} {things} in all, and {who} takes {most} in a request.",
    fix="Have fewer {things}, or tell users to make only some of the tools strict.",
)


@rule("P1", theme="load", kind="client")
def too_much_for_strict_mode(surface: SurfaceIndex) -> Faults:
    """Lists that cannot be sent in strict mode as a whole.

    The limits are totals for a request, so a list can pass them though each of its tools is small.

    Need: Keep within the totals, or say which tools to make strict.
    Done: The tools that are meant for strict mode fit in one request.
    Bad: {"tools": [{"name": "get_book"}], "times": 21, "clients": ["anthropic-strict"]}
    Good: {"tools": [{"name": "get_book"}], "times": 20, "clients": ["anthropic-strict"]}
    """
    groups = [group for group in _limits(*surface.settings.clients) if group[0].check.startswith("strict_")]
    tools = [tool for tool in surface.tools if groups and not tool.page_only]
    fields = [field for tool in tools for field in tool.fields]
    unions = (field for field in fields if "anyOf" in field.raw or isinstance(field.raw.get("type"), list))
    totals: dict[str, tuple[str, Sequence[object]]] = {
        "strict_tools": ("tools", tools),
        "strict_optional": ("optional parameters", [field for field in fields if not field.required]),
        "strict_unions": ("parameters with a union type", list(unions)),
    }
    for group in groups:
        things, members = totals[group[0].check]
        if len(members) > (most := group[0].value):
            told = {"things": things, "size": f"{len(members):,}", "most": str(most)}
            yield _fault(TOO_MUCH_FOR_STRICT, group, "", f"over {most} {things}", **told)
