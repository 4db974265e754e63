"""A stdio server in plain JSON-RPC, so that it can misbehave. Its one argument is a JSON object of habits."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

habits = json.loads(sys.argv[1].replace("$SAID", os.environ.get("SAID", "")))
revision = habits.get("revision", "2025-11-25")
tools = json.loads(Path(habits["file"]).read_text())["tools"] if "file" in habits else habits.get("tools")
tools = tools or [
    {"name": f"get_{n}", "description": os.environ.get("SAID", ""), "inputSchema": {"type": "object"}} for n in "abc"
]
LISTS = {"prompts/list": "prompts", "resources/list": "resources", "resources/templates/list": "resourceTemplates"}
has = {key.replace("resourceTemplates", "resources"): {} for key in LISTS.values() if key in habits}
greeting = {
    "capabilities": habits.get("capabilities", {"tools": {}} | has),
    "instructions": habits.get("instructions", "Be kind."),
}
info = habits.get("info", {"name": "plain", "version": "7"})
envelope = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"} if revision >= "2026" else {}
client = {}  # its capabilities


def page(key, entries, cursor):
    match habits.get("paging" if key == "tools" else "side_paging"):
        case "one-by-one":
            n = int(cursor or 0)
            return {key: entries[n : n + 1]} | ({"nextCursor": str(n + 1)} if n + 1 < len(entries) else {})
        case "ends-with-empty-cursor":
            n = int(cursor or 0)
            return {key: entries[n : n + 2], "nextCursor": str(n + 2) if n + 2 < len(entries) else ""}
        case "always-empty-cursor":
            return {key: entries, "nextCursor": ""}
        case "refuses-empty-cursor":
            return {key: entries, "nextCursor": ""} if cursor is None else {"code": -32602, "message": "Bad cursor"}
        case "same-cursor":
            return {key: entries, "nextCursor": "again"}
        case "empty-cursor":
            return {key: entries[:1], "nextCursor": ""} if cursor is None else {key: entries[1:]}
        case "empty-first-page":
            return {key: [], "nextCursor": "1"} if cursor is None else {key: entries}
        case "fails-later":
            return {key: entries[:1], "nextCursor": "1"} if cursor is None else {"code": -32603, "message": "Lost"}
        case "endless":
            time.sleep(habits.get("pause", 0))
            more = [entries[0] | {"name": f"get_{cursor}"}] * habits.get("a_page", 1)
            return {key: more, "nextCursor": str(int(cursor or 0) + 1)}
    return {key: entries}


def send(message):
    text = json.dumps({"jsonrpc": "2.0", **message})
    print(habits.get("frame", "{%s}") % text[1:-1], flush=True)


def answer(method, params):
    """A result, an error (which has a code), or None for an unknown method."""
    client.update(params.get("capabilities", {}))
    client.update(params.get("_meta", {}).get("io.modelcontextprotocol/clientCapabilities", {}))
    if "requests" in habits:
        with Path(habits["requests"]).open("a") as log:
            print(method, params.get("uri", ""), file=log)
    if method in habits.get("refuses", ()):
        return None
    if method == habits.get("dies_on"):
        sys.exit(f"panic in {method}")
    if method == habits.get("hangs_on"):
        time.sleep(600)
    if method == "server/discover" and revision >= "2026":
        meta = {"io.modelcontextprotocol/serverInfo": info}
        return greeting | {"supportedVersions": [revision], "_meta": meta} | envelope
    if method == "initialize":
        own = {"instructions": habits["old_instructions"]} if "old_instructions" in habits else {}
        return greeting | own | {"protocolVersion": min(revision, "2025-11-25"), "serverInfo": info}
    kept = {key: value for key, value in envelope.items() if key not in habits.get("leaves_out", ())}
    if method == "tools/list":
        apps = client.get("extensions", {}).get("io.modelcontextprotocol/ui", {}).get("mimeTypes", [])
        offered = tools + habits.get("app_tools", []) * ("text/html;profile=mcp-app" in apps)
        return page("tools", offered, params.get("cursor")) | kept
    if LISTS.get(method) in habits:
        return page(LISTS[method], habits[LISTS[method]], params.get("cursor")) | kept
    if method == "resources/read":
        content = habits.get("pages", {}).get(params["uri"])
        if content is None:
            return {"code": -32002, "message": "Resource not found"}
        return {"contents": [{"uri": params["uri"], "mimeType": "text/html;profile=mcp-app"} | content]} | kept
    if method == "tools/call":
        if "log" in habits:
            Path(habits["log"]).write_text(params["name"])
        if (rounds := int(params.get("requestState", 0))) < habits.get("rounds", 0):
            return {"resultType": "input_required", "requestState": str(rounds + 1)}
        if "asks" in habits and "elicitation" in client:
            send({"id": "asked", "method": "elicitation/create", "params": habits["asks"]})
            return {"content": [{"type": "text", "text": json.dumps(json.loads(input()).get("result"))}]}
        return habits.get("result")
    return {"prompts": []} if method == "prompts/list" else None


def clean_up(*_):
    time.sleep(0.3)
    Path(habits["cleans_up"]).touch()
    os._exit(0)


if "pids" in habits:
    children = [
        subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], start_new_session=own)
        for own in (False, True)
    ]
    Path(habits["pids"]).write_text(json.dumps([os.getpid(), *(child.pid for child in children)]))
if "cleans_up" in habits:
    signal.signal(signal.SIGTERM, clean_up)
if "ignores_sigterm" in habits:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
if "needs" in habits and habits["needs"] not in os.environ:
    sys.exit(f"{habits['needs']} is not set")
if "tells" in habits:
    sys.exit(f"bad key {os.environ[habits['tells']]}")
time.sleep(habits.get("starts_in", 0))
print(habits.get("banner", ""), end="", flush=True)
while flood := habits.get("floods"):
    print("x" * 9999, end=habits.get("end", "\n"), file=getattr(sys, flood), flush=True)
print("y" * habits.get("mutters", 0), file=sys.stderr)
for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        result = answer(request["method"], request.get("params") or {})
        result = {"code": -32601, "message": "Method not found"} if result is None else result
        send({"id": request["id"], "error" if "code" in result else "result": result})
