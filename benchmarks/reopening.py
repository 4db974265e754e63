"""What each step costs after a first audit, as a share of it. Each is a whole process, on 2,000 tools.

usage: python benchmarks/reopening.py FOLDER_OF_TOOL_LISTS
"""

import json
import os
import sys
import tempfile
from pathlib import Path
from statistics import median

from corpus import distinct, real_tools
from speed import measure

REOPEN = "import sys, auditkit; auditkit.Workspace(sys.argv[1])._repr_markdown_()"


def one_round(tools):
    with tempfile.TemporaryDirectory() as scratch:
        source, folder = Path(scratch, "tools.json"), Path(scratch, "audit")
        source.write_text(json.dumps(tools))
        os.environ["AUDITKIT_CACHE"] = str(Path(scratch, "cache"))
        steps = {
            "first audit": ["-m", "auditkit", "pull", folder, source],
            "a decision": ["-m", "auditkit", "annotate", folder, "no-sample-prompt", "--status", "accepted"],
            "a report": ["-m", "auditkit", "report", folder],
            "reopening": ["-c", REOPEN, folder],
        }
        return {step: measure([sys.executable, *command])[0] for step, command in steps.items()}


def main(folder):
    tools = distinct(real_tools(folder), 2_000)
    rounds = [one_round(tools) for _ in range(5)]
    seconds = {step: median(one[step] for one in rounds) for step in rounds[0]}
    for step, taken in seconds.items():
        print(f"{step:12}{taken:6.2f} s{taken / seconds['first audit']:6.0%}")


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
