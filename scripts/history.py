#!/usr/bin/env python3
"""Review a repository's history with no config, each first-parent commit against the one before it.

Prints every error, warning and refusal, then the totals. Only commits that change a file under FOLDER that is a
template or a deploy tool's file are reviewed.
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections import Counter
from itertools import pairwise
from pathlib import Path

ENDINGS = (".json", ".yaml", ".yml", ".template", ".toml")
RELEVANT = re.compile(rb"AWS::|template-file-path|ParameterKey|parameter_overrides|stack_name|^template(_path)?:", re.M)
Tree = dict[str, str]


class Clone:
    def __init__(self, path: str, folder: str) -> None:
        self.git = ["git", "-C", path]
        self.folder = folder

    def lines(self, *arguments: str) -> list[str]:
        return subprocess.check_output([*self.git, *arguments], text=True).splitlines()

    def content(self, object_id: str) -> bytes:
        """It is empty if the clone lacks the object."""
        return subprocess.run([*self.git, "show", object_id], capture_output=True, check=False).stdout

    def tree(self, revision: str) -> Tree:
        """From each path to the id of its content."""
        rows = (line.split("\t") for line in self.lines("ls-tree", "-r", revision, "--", self.folder))
        files = ((path, facts.split()) for facts, path in rows if path.endswith(ENDINGS))
        return {path: facts[2] for path, facts in files if facts[0].startswith("100") and "node_modules/" not in path}

    def write(self, folder: Path, old: Tree, new: Tree) -> bool:
        """Turn a folder from one tree into another, and say whether a file of interest differs."""
        differs = False
        for path in sorted(old.keys() | new.keys()):
            if old.get(path) == new.get(path):
                continue
            file = folder / path
            texts = [file.read_bytes()] if path in old else []
            file.unlink(missing_ok=True)
            if path in new:
                file.parent.mkdir(parents=True, exist_ok=True)
                texts.append(self.content(new[path]))
                file.write_bytes(texts[-1])
            differs |= any(RELEVANT.search(text) for text in texts)
        return differs


def review(binary: str, scratch: Path, revision: str, counts: Counter[str]) -> None:
    check = [binary, "check", "--base", "base", "--head", "head", "--format", "json"]
    result = subprocess.run(check, cwd=scratch, capture_output=True, text=True, check=False)
    if result.returncode not in (0, 1):
        counts["commits refused"] += 1
        print(revision, "refused", result.stderr.strip())
        return
    report = json.loads(result.stdout)
    findings = [found for found in report["findings"] if found["severity"] != "note"]
    counts["commits reviewed"] += 1
    counts["commits blocked"] += result.returncode
    counts["commits with only warnings"] += bool(findings) and not result.returncode
    counts["stacks"] += report["coverage"]["stacks"]
    counts["stacks with unchecked seams"] += report["coverage"]["unchecked"]
    for found in findings:
        counts[f"{found['severity']} {found['rule']}"] += 1
        print(revision, found["severity"], found["rule"], found["message"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("repository", help="a clone")
    parser.add_argument("folder", nargs="?", default=".")
    parser.add_argument("--tags", action="store_true", help="review each tag against the one before it instead")
    args = parser.parse_args()
    clone = Clone(args.repository, args.folder)
    commits = ("log", "--first-parent", "--reverse", "--format=%h", "HEAD", "--", args.folder)
    revisions = clone.lines(*(("tag", "--sort=version:refname") if args.tags else commits))
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "base").mkdir()
        (scratch / "head").mkdir()
        in_base: Tree = {}
        trees = ((revision, clone.tree(revision)) for revision in revisions)
        for (_, old), (revision, new) in pairwise([("", in_base), *trees]):
            if clone.write(scratch / "head", old, new) and old:
                clone.write(scratch / "base", in_base, old)
                in_base = old
                review(str(Path(args.binary).resolve()), scratch, revision, counts)
    for name, count in sorted(counts.items()):
        print(f"{count:6} {name}")


if __name__ == "__main__":
    main()
