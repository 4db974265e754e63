"""How the time of an audit grows with ten times the input, on lists that are odd in one way.

usage: python benchmarks/growth.py
"""

import json
import tempfile
import time
from pathlib import Path

import auditkit


def tool(name, description):
    return {"name": name, "description": description, "inputSchema": {"type": "object"}}


def one_missing_tool(times):
    return [tool("get_book", "Call `list_missing` first. " * 222 * times), tool("list_books", "List books.")]


def many_missing_tools(times):
    text = "".join(f"Call list_missing_{n} first. " for n in range(210 * times))
    return [tool("get_book", text), tool("list_books", "List books.")]


def one_name(times):
    return [tool("get_book", f"Get book {n}.") for n in range(60 * times)]


def seconds(tools):
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "tools.json")
        path.write_text(json.dumps(tools))
        started = time.process_time()
        auditkit.report(auditkit.check(path))
        return time.process_time() - started


if __name__ == "__main__":
    seconds([tool("warm_up", "Loads the rules.")])
    for case in (one_missing_tool, many_missing_tools, one_name):
        small, large = seconds(case(1)), seconds(case(10))
        print(f"{case.__name__:20}{small:6.2f} s{large:6.2f} s   {large / small:.1f} times")
