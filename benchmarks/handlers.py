"""What reading the code adds to a pull, for servers of 100 and 1,000 tools in each way of dispatching.

usage: python benchmarks/handlers.py
"""

import gc
import tempfile
import time
from pathlib import Path

from auditkit.model.surface import Snapshot, Surface
from auditkit.workspace.places import in_code, parsed, read_handlers

PYTHON = """
def get_{n}(isbn, limit):
    query = {{"isbn": isbn.strip(), "limit": min(limit or 10, 100)}}
    try:
        rows = [row for row in request("GET", "/shelves/{n}", query) if row["open"]]
    except OSError as error:
        return f"Could not read shelf {n}: {{error}}"
    return json.dumps({{"rows": rows, "total": len(rows)}})
"""
TYPESCRIPT = """
async function get_{n}({{ isbn, limit = 10 }}) {{
  const query = {{ isbn: isbn.trim(), limit: Math.min(limit, 100) }};
  try {{
    const rows = (await request("GET", "/shelves/{n}", query)).filter((row) => row.open);
    return say(JSON.stringify({{ rows, total: rows.length }}));
  }} catch (error) {{
    return say(`Could not read shelf {n}: ${{error.message}}`);
  }}
}}
"""
GO = """
func get{n}(ctx context.Context, r mcp.CallToolRequest) (*mcp.CallToolResult, error) {{
	rows, err := request("GET", "/shelves/{n}", r.GetString("isbn", ""), min(r.GetInt("limit", 10), 100))
	if err != nil {{
		return mcp.NewToolResultError(err.Error()), nil
	}}
	return mcp.NewToolResultText(rows), nil
}}
"""
PYTHON_HEAD = "import httpx, json\ndef request(method, path, query): return httpx.request(method, path, params=query)\n"
TYPESCRIPT_HEAD = """const say = (text) => ({ content: [{ type: "text", text }] });
const request = (method, path, query) => fetch(`${path}?${new URLSearchParams(query)}`, { method });
server.setRequestHandler(CallToolRequestSchema, async ({ params: { name, arguments: args } }) => {
"""
# The file, what comes first, each tool's registration, what ends those, and each tool's function.
SERVERS = {
    "decorators": ("server.py", PYTHON_HEAD, "", "", "@mcp.tool()" + PYTHON),
    "elif": (
        "server.py",
        PYTHON_HEAD + "@server.call_tool()\ndef call(name, arguments):\n    if not name: raise ValueError()\n",
        "    elif name == 'get_{n}': return get_{n}(**arguments)\n",
        "",
        PYTHON,
    ),
    "switch": (
        "server.ts",
        TYPESCRIPT_HEAD + "switch (name) {",
        "case 'get_{n}': return get_{n}(args);\n",
        "}});",
        TYPESCRIPT,
    ),
    "if": ("server.ts", TYPESCRIPT_HEAD, "if (name === 'get_{n}') return get_{n}(args);\n", "});", TYPESCRIPT),
    "AddTool": ("main.go", "package main\nfunc main() {\n", 's.AddTool(mcp.NewTool("get_{n}"), get{n})\n', "}\n", GO),
}


def seconds(name, size):
    file, head, registration, end, function = SERVERS[name]
    schema = {"type": "object", "properties": {"isbn": {"type": "string"}, "limit": {"type": "integer"}}}
    surface = Surface(Snapshot(name, [{"name": f"get_{n}", "inputSchema": schema} for n in range(size)]))
    registrations, functions = ("".join(part.format(n=n) for n in range(size)) for part in (registration, function))
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, file).write_text(head + registrations + end + functions)
        gc.collect()  # or it pays for what the last one left
        started = time.process_time()
        project = parsed(Path(scratch))
        (facts,) = read_handlers(project, [surface])
        in_code(surface, project, Path(scratch))
        assert len(facts["handlers"]) == size
        return time.process_time() - started


if __name__ == "__main__":
    for name in SERVERS:
        small, large = seconds(name, 100), seconds(name, 1000)
        print(f"{name:12}{small:6.2f} s{large:6.2f} s   {large / small:.1f} times")
