"""Our counts against tiktoken's, and the error of the estimate that stands in without a vocabulary.

usage: python benchmarks/tokens.py FOLDER_OF_TOOL_LISTS
"""

import json
import sys
from pathlib import Path

import tiktoken

from auditkit.analysis.tokens import estimate
from auditkit.workspace.loading import load


def main(folder):
    encode = tiktoken.get_encoding("o200k_base").encode_ordinary
    for path in sorted(Path(folder).glob("*.json")):
        texts = [
            json.dumps(t, separators=(",", ":"), ensure_ascii=False) for t in json.loads(path.read_bytes())["tools"]
        ]
        exact = sum(len(encode(text)) for text in texts)
        ours = sum(tool.tokens["total"] for tool in load([path])[0][0].tools)
        print(f"{path.stem:42}{exact:8,}  ours {ours - exact:+}  estimate {sum(map(estimate, texts)) / exact - 1:+.1%}")


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
