"""The change to one file, as `git apply` takes it."""

import re
from difflib import SequenceMatcher

_MOST_LINES = 5_000  # that are matched exactly, which takes time by their square


def _git_path(path: str) -> str:
    """Git reads a quoted path as C does."""
    escaped = "".join(
        one if one.isprintable() and one not in '"\\' else "".join(f"\\{byte:03o}" for byte in one.encode())
        for one in path
    )
    return f'"{escaped}"' if escaped != path or " " in path else path


def unified_diff(name: str, old: bytes, new: bytes) -> str:
    """That of `difflib` cannot match a line that is common in the file, and so would remove it and add it again."""
    before, after = (re.findall(r"[^\n]*\n|[^\n]+", data.decode()) for data in (old, new))
    # Without a `diff --git` line, git takes the paths from the current folder, also inside a larger repository.
    lines = [f"--- {_git_path(f'a/{name}')}\n", f"+++ {_git_path(f'b/{name}')}\n"]
    for hunk in SequenceMatcher(None, before, after, autojunk=len(after) > _MOST_LINES).get_grouped_opcodes():
        (_, start, _, new_start, _), (_, _, end, _, new_end) = hunk[0], hunk[-1]
        lines.append(f"@@ -{start + 1},{end - start} +{new_start + 1},{new_end - new_start} @@\n")
        for change, start, end, new_start, new_end in hunk:
            lines += [f"{' ' if change == 'equal' else '-'}{line}" for line in before[start:end]]
            lines += [f"+{line}" for line in after[new_start:new_end] if change != "equal"]
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
