"""Whole-process time and memory of `auditkit check`, beside a peer. POSIX only.

usage: python benchmarks/speed.py FOLDER_OF_TOOL_LISTS [PATH_OF_AGENT_FRIEND]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from corpus import distinct, real_tools


def measure(command):
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) > 1:
        sys.exit(f"{command} failed")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def main(folder, peer=None):
    tools, commands = real_tools(folder), {}
    with tempfile.TemporaryDirectory() as scratch:
        for count in (25, 1_000, 10_000):
            path = Path(scratch, f"{count}.json")
            path.write_text(json.dumps(distinct(tools, count)))
            commands[f"auditkit, {count:,} tools"] = [
                sys.executable,
                "-m",
                "auditkit",
                "check",
                path,
                "--format",
                "json",
            ]
        if peer:
            commands["agent-friend, 10,000 tools"] = [peer, "validate", "--json", path]
        rounds = [{label: measure(command) for label, command in commands.items()} for _ in range(3)]
    figures = {label: [median(one[label][n] for one in rounds) for n in (0, 1)] for label in commands}
    for label, (seconds, megabytes) in figures.items():
        print(f"{label:28}{seconds:6.2f} s{megabytes:7.0f} MB")
    large, small = figures["auditkit, 10,000 tools"], figures["auditkit, 1,000 tools"]
    print(f"ten times the tools: {large[0] / small[0]:.1f} times the time, {large[1] / small[1]:.1f} times the memory")
    if peer:
        print(f"against the peer: {large[0] / figures['agent-friend, 10,000 tools'][0]:.2f} times its time")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 1 else sys.exit(__doc__)
