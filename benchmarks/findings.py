"""How the findings and verdicts on some tool lists differ between two commits. Run it after each rule change.

usage: python benchmarks/findings.py [--old COMMIT] [--new COMMIT] [--brief] FOLDER_OF_TOOL_LISTS...

Without --new, the working tree is the new side. A commit's record is kept in build/findings/.
"""

import argparse
import hashlib
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COMPARED = ("digest", "severity", "confidence")


def record(paths):
    """Every finding and verdict, from the auditkit that this process imports."""
    import auditkit

    findings, verdicts = {}, {}
    for path in paths:
        audit = auditkit.check(path, clients=["all"])
        for finding in audit.all:
            keys = ("rule", "tool", "message", *COMPARED)
            findings[f"{path.stem} {finding.id}"] = {key: getattr(finding, key) for key in keys}
        for tool in audit.graded.values():
            verdicts |= {f"{path.stem} {tool.name} {name}": verdict for name, verdict in tool.verdicts.items()}
    return {"findings": findings, "verdicts": verdicts}


def record_with(package_root, paths):
    command = [sys.executable, __file__, "--record", *paths]
    environment = os.environ | {"PYTHONPATH": str(package_root)}
    return subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout


def git(*arguments):
    return subprocess.run(["git", "-C", ROOT, *arguments], stdout=subprocess.PIPE, check=True).stdout


def recorded(commit, paths):
    if commit is None:
        return json.loads(record_with(ROOT, paths))
    key = hashlib.sha256(git("rev-parse", f"{commit}:auditkit"))
    for path in paths:
        key.update(path.name.encode() + path.read_bytes())
    kept = ROOT / "build/findings" / f"{key.hexdigest()[:16]}.json"
    if not kept.is_file():
        with (
            tempfile.TemporaryDirectory() as scratch,
            tarfile.open(fileobj=io.BytesIO(git("archive", commit, "auditkit"))) as archive,
        ):
            archive.extractall(scratch, filter="data")
            made = record_with(scratch, paths)
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_bytes(made)
    return json.loads(kept.read_bytes())


def differences(old, new):
    """Each difference, as its rule or principle, its kind, and a line about it."""
    for key in sorted(old["findings"].keys() | new["findings"].keys()):
        before, after = old["findings"].get(key), new["findings"].get(key)
        finding = after or before
        line = f"{key} {finding['tool']} {finding['severity']}: {finding['message']}"
        if not (before and after):
            yield finding["rule"], "new" if after else "gone", line
            continue
        for part in COMPARED:
            if before[part] != after[part]:
                yield finding["rule"], "evidence" if part == "digest" else f"{before[part]} to {after[part]}", line
    for key, before in old["verdicts"].items():
        if (after := new["verdicts"].get(key)) != before:
            place, _, principle = key.rpartition(" ")
            yield f"verdict {principle}", f"{before} to {after}", place


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("sources", nargs="+", type=Path)
    parser.add_argument("--old", default="HEAD")
    parser.add_argument("--new")
    parser.add_argument("--brief", action="store_true", help="print only the counts")
    parser.add_argument("--record", action="store_true", help="print this version's record as JSON")
    arguments = parser.parse_args()
    paths = [
        p for source in arguments.sources for p in (sorted(source.glob("*.json")) if source.is_dir() else [source])
    ]
    if arguments.record:
        json.dump(record(paths), sys.stdout)
        return
    old, new = recorded(arguments.old, paths), recorded(arguments.new, paths)
    found = sorted(differences(old, new))
    for name, kind, line in () if arguments.brief else found:
        print(f"{name} [{kind}] {line}")
    for (name, kind), count in Counter(difference[:2] for difference in found).items():
        print(f"{count:6} {name}: {kind}")
    print(f"{len(paths)} lists; {len(old['findings'])} findings, then {len(new['findings'])}; {len(found)} differences")


if __name__ == "__main__":
    main()
