#!/usr/bin/env python3
"""Review each tag of a repository of templates against the tag before it, and print every error and warning."""

import argparse
import json
import subprocess
import tempfile
from collections import Counter
from itertools import pairwise
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("repository", help="a clone")
    args = parser.parse_args()
    git = ["git", "-C", args.repository]
    tags = subprocess.check_output([*git, "tag", "--sort=version:refname"], text=True).split()
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        base, head = Path(scratch, "base.zip"), Path(scratch, "head.zip")
        for old, new in pairwise(tags):
            for tag, archive in ((old, base), (new, head)):
                subprocess.run([*git, "archive", "--output", archive, tag], check=True)
            check = [args.binary, "check", "--base", base, "--head", head, "--format", "json"]
            result = subprocess.run(check, capture_output=True, text=True, check=False)
            counts["pairs"] += 1
            if result.returncode == 2:
                counts["refused"] += 1
                print(new, result.stderr.strip())
                continue
            findings = [found for found in json.loads(result.stdout)["findings"] if found["severity"] != "note"]
            counts["pairs without a comment"] += not findings
            for found in findings:
                counts[f"{found['severity']} {found['rule']}"] += 1
                print(new, found["severity"], found["stack"], found["message"])
    for name, count in sorted(counts.items()):
        print(f"{count:6} {name}")


if __name__ == "__main__":
    main()
