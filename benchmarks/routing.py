"""Top-1 routing for each weight of the embedding model. The weight is chosen on the even-numbered prompts alone.

usage: python benchmarks/routing.py FOLDER      with NAME.tools.json and NAME.prompts.json for each set
"""

import sys
from pathlib import Path

from auditkit.analysis.routing import rank
from auditkit.collect.embeddings import embedder
from auditkit.collect.routing_prompts import read_prompts
from auditkit.workspace.loading import load


def main(folder):
    for path in sorted(Path(folder).glob("*.tools.json")):
        tools, rows = load([path])[0][0].tools, read_prompts(path.with_name(path.name.replace(".tools.", ".prompts.")))
        for weight in (0, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1):
            ranked = rank(
                tools, [row["prompt"] for row in rows], embedder("hybrid" if weight else "bm25"), weight=weight
            )
            hits = [names[:1] == [row["tool"]] for names, row in zip(ranked, rows, strict=True)]
            even, odd, whole = (sum(part) / len(part) for part in (hits[::2], hits[1::2], hits))
            print(f"{path.name:22} weight {weight:<4} even {even:.1%}  odd {odd:.1%}  all {whole:.1%}")


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
