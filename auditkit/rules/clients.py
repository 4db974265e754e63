"""Will it load in my client? The limits are data, in clients.toml."""

import tomllib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from auditkit.model.data import Json, Object, compact, one_of
from auditkit.model.text import ALL, code, listing
from auditkit.reading.index import SurfaceIndex
from auditkit.reading.tool import ToolReading
from auditkit.rules.base import Fault, Faults, rule
from auditkit.rules.client_limits import CHECKS

_OF_THE_LIST = ("tool_count", "instructions_cut")
_READ_AT_FIRST_RELEASE = "2026-12-25"  # decisions that release 8d633d4 stored have this date in their evidence


@dataclass(frozen=True)
class Limit:
    client: str
    check: str
    source: str
    value: Json = None
    severity: str = "P2"
    status: str = "standing"


@cache
def profiles() -> tuple[str, dict[str, Object]]:
    """The date on which the limits were read, and each client's profile."""
    stored = tomllib.loads(Path(__file__).with_name("clients.toml").read_text(encoding="utf-8"))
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


def _fault(hit: Iterable[Limit], pointer: str, what: str, fix: str, verb: str) -> Fault:
    passed = list(hit)
    standing = [limit for limit in passed if limit.status == "standing"]
    first = min(standing or passed, key=lambda limit: limit.severity)
    clients = tuple(dict.fromkeys(limit.client for limit in standing or passed))
    who = listing(map(title, clients))
    if not standing:
        message = f"{who} {'used to' if first.status == 'lifted' else 'may'} {verb} {what}."
    elif first.severity > "P1" and verb == "refuse":
        message = f"Some versions of {who} refuse {what}."
    else:
        message = f"{who} {verb}{'s' * (len(clients) == 1)} {what}."
    item = what.rpartition(" at ")[2] if " at `" in what else ""
    fix = f"{fix[:-1]} (at {item})." if item else fix
    return Fault(
        message,
        fix,
        pointer,
        what,
        first.check.replace("_", "-"),
        first.severity if standing else "P3",
        item=item,
        clients=clients,
        source=f"source: {first.source}, read {profiles()[0]}",
        former=f"{what} (source: {first.source}, read {_READ_AT_FIRST_RELEASE})",
    )


@rule("P1", theme="load", kind="client")
def client_refuses_tool(tool: ToolReading, surface: SurfaceIndex) -> Faults:
    """Definitions that a client refuses or cuts.

    Each client and model API takes only part of what the protocol allows, and one tool that it refuses can fail a
    whole request.

    Need: Keep to what the clients that you support all accept.
    Done: The client table shows no refusal for a client that you support.
    Bad: {"name": "catalog.get_book"}
    Good: {"name": "catalog_get_book"}
    """
    found: dict[tuple[str, str], list[tuple[Limit, str]]] = {}
    for group in () if tool.page_only else _limits(*surface.settings.clients):
        if group[0].check not in _OF_THE_LIST:
            for pointer, what in CHECKS[group[0].check].find(tool, group[0].value):
                found.setdefault((group[0].check, pointer), []).extend((limit, what) for limit in group)
    faults: dict[object, list[Fault]] = {}
    for (check, pointer), hits in sorted(found.items()):
        what = min(hits, key=lambda hit: hit[0].status != "standing")[1]
        fault = _fault((limit for limit, _ in hits), pointer, what, CHECKS[check].fix, CHECKS[check].verb)
        # However many places break one limit, the tool is refused once.
        faults.setdefault(check if fault.severity == "P0" else (check, pointer), []).append(fault)
    for first, *others in faults.values():
        places = listing((fault.item or code(fault.pointer) for fault in others), ALL)
        more = f" The same holds for {places}." if others else ""
        yield first._replace(message=first.message + more, fix=first.fix + more, basis=places)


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
    sizes = {"tool_count": shown, "instructions_cut": len(surface.snapshot.instructions)}
    for group in _limits(*surface.settings.clients):
        check, most = group[0].check, group[0].value
        if check in sizes and sizes[check] > most:
            what = f"a list of over {most} tools, and this one has {sizes[check]:,}"
            fix = "Offer fewer tools by default, in groups that users switch on."
            fault = _fault(group, "", what, fix, "refuse")
            if check == "instructions_cut":
                what, fix = f"the server's instructions after character {most:,}", "Shorten the instructions."
                fault = _fault(group, "/instructions", what, fix, "drop")
            yield fault._replace(subject=f"{fault.subject}-{most}")
