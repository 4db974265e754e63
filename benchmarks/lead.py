"""How many labelled findings the audit tells, and how many of the major ones it leads with.

usage: python benchmarks/lead.py LABELS FOLDER_OF_TOOL_LISTS [FOLDER_OF_ANSWERS]

LABELS has, by server, findings with `kinds`, `tools`, `parameters` and `major`. With a reader's answer for each server,
all its findings are confirmed first.
"""

import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

import auditkit
from auditkit.model.data import steps

SEEN_IN_AN_ENTRY = 5


def tells(finding, label):
    path = steps(finding.pointer)
    about = set(path[2:3]) if path[:2] == ["inputSchema", "properties"] else set()
    same_place = not about or not label["parameters"] or about & set(label["parameters"])
    return finding.kind in label["kinds"] and finding.tool in label["tools"] and same_place and not finding.hidden


def main(labels, lists, answers=None):
    counts = Counter()
    for server, wanted in json.loads(Path(labels).read_text(encoding="utf-8")).items():
        with tempfile.TemporaryDirectory() as scratch:
            workspace = auditkit.pull(Path(scratch, server), Path(lists, f"{server}.json").resolve())
            if answers:
                counts["tokens in briefs"] += sum(part.tokens for part in workspace.brief())
                counts["refused claims"] += len(workspace.propose(Path(answers, f"{server}.json").resolve()).refused)
                workspace.decide([f.id for f in workspace.audit.all if f.proposal == "finding"], status="confirmed")
            audit = workspace.audit
        leading = [finding for cause in audit.causes for finding in cause.findings[:SEEN_IN_AN_ENTRY]]
        for label in wanted:
            counts["findings"] += 1
            counts["told"] += any(tells(finding, label) for finding in audit.all)
            counts["major"] += label["major"]
            counts["major in the lead"] += label["major"] and any(tells(finding, label) for finding in leading)
    for name, count in counts.items():
        print(f"{name:20}{count:8,}")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 2 else sys.exit(__doc__)
