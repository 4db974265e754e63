"""Cohen's kappa of our verdicts against labels, for each principle, and the precision of `fail`.

usage: python benchmarks/accuracy.py LABELS FOLDER_OF_TOOL_LISTS

LABELS is a file in labels/, or JSON of the form {server: {tool: {principle: verdict}}}.
"""

import json
import sys
from collections import Counter, defaultdict
from pathlib import Path

import auditkit
from auditkit.model.finding import PRINCIPLES, VERDICTS


def read_labels(path):
    if path.suffix == ".json":
        return json.loads(path.read_bytes())
    labels, verdicts = {}, {verdict[0]: verdict for verdict in VERDICTS}
    principles = [principle for principle in PRINCIPLES if principle != "structured-content"]
    for line in path.read_text(encoding="utf-8").splitlines():
        first, _, rest = line.partition(" ")
        if first.startswith("["):
            tools = labels[first.strip("[]")] = {}
        elif first.isalpha():
            tools[rest] = dict(zip(principles, map(verdicts.get, first), strict=True))
    return labels


def kappa(pairs):
    agreed = sum(label == ours for label, ours in pairs) / len(pairs)
    labels, verdicts = Counter(label for label, _ in pairs), Counter(ours for _, ours in pairs)
    chance = sum(count * verdicts[value] for value, count in labels.items()) / len(pairs) ** 2
    return 1.0 if chance == 1 else (agreed - chance) / (1 - chance)


def main(labels, folder):
    pairs = defaultdict(list)
    for server, tools in read_labels(Path(labels)).items():
        card = auditkit.check(Path(folder, f"{server}.json")).scorecard
        for tool, wanted in tools.items():
            for principle, label in wanted.items():
                pairs[principle].append((label, card.loc[tool, principle]))
    del pairs["sample-prompts"]  # nearly every tool fails it, so its kappa would hang on two or three
    for principle, judged in pairs.items():
        print(f"{principle:26}{kappa(judged):.2f}")
    said = [label for judged in pairs.values() for label, ours in judged if ours == "fail"]
    print(
        f"mean {sum(map(kappa, pairs.values())) / len(pairs):.2f}, "
        f"precision of fail {said.count('fail') / len(said):.2f}"
    )


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 3 else sys.exit(__doc__)
