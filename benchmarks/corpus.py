"""Large tool lists, made from real ones."""

import json
from itertools import cycle, islice
from pathlib import Path


def real_tools(folder):
    return [tool for path in sorted(Path(folder).glob("*.json")) for tool in json.loads(path.read_bytes())["tools"]]


def distinct(tools, count):
    """`count` tools, evenly drawn, of which no two share a name or a description."""
    drawn = tools if count >= len(tools) else [tools[n * len(tools) // count] for n in range(count)]
    return [
        tool | {"name": f"{tool['name']}_{n}", "description": f"{tool.get('description', '')} Edition {n}."}
        for n, tool in enumerate(islice(cycle(drawn), count))
    ]
