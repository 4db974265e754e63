"""Short ways to write tools, audits and servers."""

import json
import sys
import tempfile
from pathlib import Path

from auditkit import Source
from auditkit.analysis import calls, routing
from auditkit.analysis.tokens import with_tokens
from auditkit.audit.audit import Audit
from auditkit.audit.engine import check_surfaces
from auditkit.code.handlers.finder import read_code
from auditkit.code.project import Project
from auditkit.model.evidence import Evidence
from auditkit.model.settings import Settings
from auditkit.model.surface import Snapshot
from auditkit.reading.doc_claims import read_claims
from auditkit.reading.index import SurfaceIndex
from auditkit.rules import RULES

ROOT = Path(__file__).parent.parent
SERVERS = Path(__file__).parent / "servers"
_OF_THE_SURFACE = (
    "protocol",
    "capabilities",
    "listings",
    "noise",
    "instructions",
    "parts",
    "pages",
    "handshakes",
    "missing_fields",
)
_OF_THE_AUDIT = ("docs", "file", "result", "expects", "prompts", "times", "clients", "page", "ui", "code", "requires")


def tool(name="get_book", description="Returns a book's shelf.", parameters=None, required=(), **keys):
    """The shorthand of the rules' examples: `parameters` and `required` stand for an input schema."""
    schema = {"type": "object", "properties": parameters or {}, "required": list(required)}
    return {"name": name, "description": description, "inputSchema": schema} | keys


def with_page(html, ui=None, **content):
    """The keys of a case whose tool has this page."""
    content = {
        "uri": "ui://shelf",
        "mimeType": "text/html;profile=mcp-app",
        "text": html,
        "_meta": {"ui": ui},
    } | content
    return {"_meta": {"ui": {"resourceUri": "ui://shelf"}}, "pages": {"ui://shelf": {"contents": [content]}}}


def read_files(files, tools, name="library"):
    """The facts of a folder that has these files."""
    with tempfile.TemporaryDirectory() as folder:
        for file, text in files.items():
            Path(folder, file).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, file).write_text(text, encoding="utf-8")
        return read_code(Project(Path(folder)), SurfaceIndex(Snapshot(name, tools)))


def _with_handler(code, requires):
    """A stdio server round a Python function, or round a `case` of a JavaScript dispatcher."""
    if code.startswith("def "):
        text = f"import json, os, requests, subprocess\n@mcp.tool()\n{code}\nmcp.run()"
        return {"server.py": text, "requirements.txt": requires}
    branches = f"({{ params: {{ name, arguments: args }} }}) => {{ switch (name) {{ {code} }} }}"
    return {"server.js": f"server.setRequestHandler(CallToolRequestSchema, {branches})"}


def surface(case, name="library"):
    if "page" in case:
        case = case | with_page(case["page"] * case.get("times", 1), case.get("ui"))
    own = {key: value for key, value in case.items() if key not in _OF_THE_SURFACE + _OF_THE_AUDIT}
    tools, times = [tool(**keys) for keys in case.get("tools", [own])], case.get("times", 1)
    tools = [t | {"name": f"{t['name']}_{n}"} for n in range(times) for t in tools] if times > 1 else tools
    sent = {key: case[key] for key in _OF_THE_SURFACE if key in case}
    settings = Settings(
        clients=case.get("clients", []), tools={"get_book": {"expects": case["expects"]}} if "expects" in case else {}
    )
    made = SurfaceIndex(with_tokens(Snapshot(name, tools, **sent)), settings, Evidence())
    if "docs" in case:
        made.evidence.docs.append(read_claims(case.get("file", "README.md"), case["docs"], made.by_name))
    if "code" in case:
        made.evidence.code.append(read_files(_with_handler(case["code"], case.get("requires", "")), tools, name))
    if "result" in case:
        outcome = {"result": case["result"], "arguments": {}, "ms": 1, "cold_start_ms": 1}
        made.evidence.probes.append(calls.record(made.tools[0], outcome, "2026-01-01"))
    if "prompts" in case:
        made.evidence.routing.append(routing.route(made, case["prompts"], None))
    return made


def audit(**case):
    surfaces = (
        [surface(part, f"s{n}") for n, part in enumerate(case["surfaces"])] if "surfaces" in case else [surface(case)]
    )
    made = Audit(surfaces, check_surfaces(surfaces))
    assert not made.checked.skipped
    return made


def found(rule, **case):
    assert rule in RULES, f"There is no rule named {rule}."
    return [finding for finding in audit(**case).all if finding.rule == rule]


def save(path, *tools):
    path.write_text(json.dumps({"tools": tools}), encoding="utf-8")
    return path


def plain(name="plain", env=None, timeout=30, **habits):
    return Source(
        [sys.executable, str(SERVERS / "plain.py"), json.dumps(habits, default=str)],
        name=name,
        env=env or {},
        timeout=timeout,
    )


def all_text(folder):
    return "\n".join(path.read_text(encoding="utf-8") for path in folder.rglob("*") if path.is_file())


def first(workspace, rule, name=None):
    return next(f for f in workspace.audit.all if f.rule == rule and name in (None, f.tool))
