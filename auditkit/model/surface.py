"""A surface is one way to reach a server's tools, and a snapshot is what one pull captured from it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Self

from auditkit.model.data import (
    AuditError,
    Json,
    Object,
    as_dict,
    as_text,
    canonical,
    lookup,
    require_version,
    sorted_json,
)
from auditkit.model.evidence import Evidence
from auditkit.model.handler import CodeFacts, Handler
from auditkit.model.settings import DEFAULT_REVISION, Settings
from auditkit.model.tool import Tokens, Tool

SNAPSHOT_FORMAT = "auditkit-snapshot"
SNAPSHOT_VERSION = 1  # a field that an older reader can ignore does not raise it
PARTS = ("prompts", "resources", "resourceTemplates")
CONSTRAINTS = "constraints"  # in `unsaid`: all of an input schema but each parameter's name, type and description
_PAGE_POINTERS = ("/_meta/ui/resourceUri", "/_meta/ui~1resourceUri", "/_meta/openai~1outputTemplate")
_STORED_IF_SET = ("parts", "pages", "parts_cut", "handshakes", "missing_fields", "shape", "unsaid")


def page_addresses(tool: Json) -> dict[str, str]:
    """The address of a raw tool's app page, by the pointer of each key that gives one. The standard key is first."""
    if not isinstance(tool, dict) or "_meta" not in tool:
        return {}
    return {pointer: address for pointer in _PAGE_POINTERS if (address := as_text(lookup(tool, pointer)))}


@dataclass
class Snapshot:
    """A tool list as it was sent, with what the connection showed."""

    surface: str
    tools: list[Json] = field(default_factory=list)
    captured_at: str = ""
    origin: str = ""
    transport: str = "file"
    protocol: str = ""
    server_info: Object = field(default_factory=dict)
    capabilities: Object = field(default_factory=dict)
    instructions: str = ""
    listings: Object = field(default_factory=dict)  # for prompts and resources: a count, or the error
    noise: list[str] = field(default_factory=list)  # the first lines on stdout that were not JSON-RPC
    cut_short: str = ""  # why the list may be incomplete
    redirect: str = ""
    cold_start_ms: int = 0
    tokens: list[Tokens] = field(default_factory=list)
    tokens_exact: bool = False
    parts: Object = field(default_factory=dict)  # the raw entries under each of PARTS; no key if it was not pulled
    pages: Object = field(default_factory=dict)  # by address: the result of resources/read, or {"error": TEXT}
    parts_cut: Object = field(default_factory=dict)  # by part: why its list may be incomplete
    handshakes: Object = field(default_factory=dict)  # the instructions by method, if it answers both handshakes
    missing_fields: list[str] = field(default_factory=list)  # what the revision requires in a list result
    shape: str = ""  # the kind of file, if it is not an MCP tool list
    unsaid: list[str] = field(default_factory=list)  # the keys of a tool that this kind of file cannot hold

    @property
    def not_pulled(self) -> list[str]:
        """What a live server has, or may have, and the snapshot lacks: "prompts", "resources" and "pages"."""
        declared = [kind for kind in ("prompts", "resources") if kind in self.capabilities]
        lacking: list[str] = [kind for kind in declared if kind not in self.parts and self.listings.get(kind) != 0]
        named = (address for tool in self.tools for address in page_addresses(tool).values())
        return lacking if all(address in self.pages for address in named) else [*lacking, "pages"]

    def to_json(self) -> Object:
        kept = {key: value for key, value in vars(self).items() if value or key not in _STORED_IF_SET}
        return {"format": SNAPSHOT_FORMAT, "version": SNAPSHOT_VERSION} | kept

    @classmethod
    def from_json(cls, stored: Object, where: object) -> Self:
        require_version(stored, SNAPSHOT_VERSION, where)
        snapshot = cls("")
        for member in fields(cls):
            default = getattr(snapshot, member.name)
            value = stored.get(member.name, default)
            if not isinstance(value, type(default)) or not _members_fit(member.name, value):
                raise AuditError(f"{where} is a damaged snapshot: {member.name!r} has the wrong type. Pull again.")
            setattr(snapshot, member.name, value)
        return snapshot

    def content(self) -> Json:
        """What must differ for a pull to count as a change."""
        passing = ("captured_at", "cold_start_ms", "tokens", "tokens_exact")
        kept = {key: value for key, value in vars(self).items() if key not in passing}
        # What is empty or alike equals what an earlier release did not ask for.
        kept["parts"] = {key: sorted(map(sorted_json, entries)) for key, entries in self.parts.items() if entries}
        kept["handshakes"] = self.handshakes if len(set(self.handshakes.values())) > 1 else {}
        kept["pages"] = {address: [page.get("contents"), page.get("error")] for address, page in self.pages.items()}
        return canonical(kept | {"noise": bool(self.noise)})


def _members_fit(name: str, value: Json) -> bool:
    kind = {"parts": list, "pages": dict}.get(name, str)
    members = value.values() if isinstance(value, dict) else value
    return name not in _STORED_IF_SET or all(isinstance(member, kind) for member in members)


class Surface:
    """One way in to a product's tools. With an `error`, its snapshot is an earlier one, or empty."""

    def __init__(
        self, snapshot: Snapshot, settings: Settings | None = None, evidence: Evidence | None = None, error: str = ""
    ) -> None:
        self.snapshot, self.name, self.error = snapshot, snapshot.surface, error
        self.settings = settings or Settings()
        self.evidence = evidence or Evidence()
        self.revision = snapshot.protocol or self.settings.protocol or DEFAULT_REVISION
        tools, seen = [], Counter[str]()
        for position, raw in enumerate(snapshot.tools):
            name = as_text(as_dict(raw).get("name"))
            tools.append(self.view(raw, seen[name], snapshot.tokens[position] if snapshot.tokens else None))
            seen[name] += 1
        self.tools: Sequence[Tool] = tools
        self.by_name: Mapping[str, Tool] = {tool.name: tool for tool in tools if not tool.occurrence}
        self.tokens = sum(tool.tokens["total"] for tool in tools if not tool.page_only)

    def view(self, raw: Json, occurrence: int = 0, tokens: Tokens | None = None) -> Tool:
        """A definition as a tool of this surface."""
        return Tool(raw, occurrence, tokens)

    @property
    def code(self) -> CodeFacts | None:
        """What its code shows, if that was read."""
        return next((facts for facts in self.evidence.code if facts["surface"] == self.name), None)

    def handler(self, tool: str) -> Handler | None:
        return code["handlers"].get(tool) if self.evidence.code and (code := self.code) else None

    @property
    def reached(self) -> bool:
        """Whether there is a tool list to judge."""
        return not self.error or bool(self.snapshot.captured_at)
