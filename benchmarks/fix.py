"""What the safe edits close, and what they cost.

usage: python benchmarks/fix.py FOLDER_OF_TOOL_LISTS
"""

import sys
from collections import Counter
from pathlib import Path

import auditkit
from auditkit.fix.fixer import Fixer


def main(folder):
    counts = Counter()
    for path in sorted(Path(folder).resolve().glob("*.json")):
        audit = auditkit.check(path)
        fixer = Fixer(audit, audit.surfaces[0])
        counts.update({
            "lists": 1, "open findings": len(audit.open), "closed": len(fixer.closed), "brought": len(fixer.brought),
            "edits": len(fixer.steps), "breaking": sum(step.breaking for step in fixer.steps),
            "held back": len(fixer.held_back), "tokens before": fixer.before.tokens, "tokens after": fixer.after.tokens,
        })  # fmt: skip
        for finding in fixer.brought:
            print(f"{path.stem}: brings {finding.severity} {finding.rule} on {finding.tool}")
    for name, count in counts.items():
        print(f"{name:16}{count:10,}")


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) > 1 else sys.exit(__doc__)
