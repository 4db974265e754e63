"""A stdio server in plain JSON-RPC, so that it can misbehave. Its one argument is a JSON object of habits."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

habits = json.loads(sys.argv[1])
revision = habits.get("revision", "2025-11-25")
tools = json.loads(Path(habits["file"]).read_text())["tools"] if "file" in habits else habits.get("tools")
tools = tools or [
    {"name": f"get_{n}", "description": os.environ.get("SAID", ""), "inputSchema": {"type": "object"}} for n in "abc"
]
greeting = {"capabilities": habits.get("capabilities", {"tools": {}}), "instructions": "Be kind."}
info = habits.get("info", {"name": "plain", "version": "7"})


def page(cursor):
    match habits.get("paging"):
        case "one-by-one":
            n = int(cursor or 0)
            return {"tools": tools[n : n + 1]} | ({"nextCursor": str(n + 1)} if n + 1 < len(tools) else {})
        case "same-cursor":
            return {"tools": tools, "nextCursor": "again"}
        case "empty-cursor":
            return {"tools": tools[:1], "nextCursor": ""} if cursor is None else {"tools": tools[1:]}
        case "endless":
            time.sleep(habits.get("pause", 0))
            return {"tools": [tools[0] | {"name": f"get_{cursor}"}], "nextCursor": str(int(cursor or 0) + 1)}
    return {"tools": tools}


def answer(method, params):
    if method == habits.get("dies_on"):
        sys.exit(f"panic in {method}")
    if method == habits.get("hangs_on"):
        time.sleep(600)
    if method == "server/discover" and revision >= "2026":
        meta = {"io.modelcontextprotocol/serverInfo": info}
        return greeting | {
            "supportedVersions": [revision],
            "_meta": meta,
            "resultType": "complete",
            "ttlMs": 0,
            "cacheScope": "private",
        }
    if method == "initialize":
        return greeting | {"protocolVersion": revision, "serverInfo": info}
    if method == "tools/list":
        return page(params.get("cursor"))
    if method == "tools/call":
        if "log" in habits:
            Path(habits["log"]).write_text(params["name"])
        return habits.get("result")
    return {"prompts": []} if method == "prompts/list" else None


if "pids" in habits:
    children = [
        subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], start_new_session=own)
        for own in (False, True)
    ]
    Path(habits["pids"]).write_text(json.dumps([os.getpid(), *(child.pid for child in children)]))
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
        body = {"error": {"code": -32601, "message": "Method not found"}} if result is None else {"result": result}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)
