"""What was captured from one way in to a server."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Self

from auditkit.model.data import AuditError, Json, Object, as_dict, as_text, canonical, require_version
from auditkit.model.evidence import Evidence
from auditkit.model.settings import DEFAULT_REVISION, Settings
from auditkit.model.tool import Tokens, Tool

SNAPSHOT_FORMAT = "auditkit-snapshot"
SNAPSHOT_VERSION = 1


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

    def to_json(self) -> Object:
        return {"format": SNAPSHOT_FORMAT, "version": SNAPSHOT_VERSION} | vars(self)

    @classmethod
    def from_json(cls, stored: Object, where: object) -> Self:
        require_version(stored, SNAPSHOT_VERSION, where)
        snapshot = cls("")
        for member in fields(cls):
            default = getattr(snapshot, member.name)
            value = stored.get(member.name, default)
            if not isinstance(value, type(default)):
                raise AuditError(f"{where} is a damaged snapshot: {member.name!r} has the wrong type. Pull again.")
            setattr(snapshot, member.name, value)
        return snapshot

    def content(self) -> Json:
        """What must differ for a pull to count as a change."""
        passing = ("captured_at", "cold_start_ms", "tokens", "tokens_exact")
        kept = {key: value for key, value in vars(self).items() if key not in passing}
        return canonical(kept | {"noise": bool(self.noise)})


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
        self.tokens = sum(tool.tokens["total"] for tool in tools)

    def view(self, raw: Json, occurrence: int = 0, tokens: Tokens | None = None) -> Tool:
        """A definition as a tool of this surface."""
        return Tool(raw, occurrence, tokens)

    @property
    def reached(self) -> bool:
        """Whether there is a tool list to judge."""
        return not self.error or bool(self.snapshot.captured_at)
