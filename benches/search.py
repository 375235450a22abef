#!/usr/bin/env python3
"""What `glob` and `grep` cost beside ripgrep: python3 benches/search.py target/release/tenon [FILES]

It makes a tree of 200,000 small files, and takes the CPU time of `tenon tool call` there, less that of
the same call in an empty folder. It exits 1 if a search takes over twice the CPU of `rg`. With
`--syscalls` it counts system calls instead, with `strace`, which also judges a debug build.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

RUNS = 5
MOST_TIMES_RG = 2
FILES_IN_A_FOLDER = 50
DENY = ["**/.env", "*.pem", "id_rsa*", "secrets/**", "~/.ssh/**", "part0/module0/**"]
SEARCHES = {
    "glob": ({"pattern": "**/needle*"}, ["--files", "--glob", "**/needle*"]),
    "grep": ({"pattern": "needle"}, ["--line-number", "needle", "."]),
}


def make_tree(work: Path, files: int) -> None:
    for number in range(files):
        folder = number // FILES_IN_A_FOLDER
        path = work / f"part{folder // 50}" / f"module{folder}" / f"file{number}.txt"
        if number % FILES_IN_A_FOLDER == 0:
            path.parent.mkdir(parents=True)
        path.write_text(f"The file with the number {number}.\n" * 30)
    (work / ".gitignore").write_text("target/\n*.log\n")


class Meter:
    """Runs commands that must find the needle, and measures them."""

    def __init__(self, root: Path, counts_syscalls: bool) -> None:
        self.root = root
        self.counts_syscalls = counts_syscalls

    def run(self, command: list[str], folder: Path) -> None:
        variables = {"PATH": os.environ["PATH"], "HOME": str(self.root), "TENON_HOME": str(self.root / "home")}
        found = subprocess.check_output(command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, text=True)
        if "needle.txt" not in found:
            sys.exit(f"{command} did not find the needle: {found}")

    def milliseconds(self, command: list[str], folder: Path) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        self.run(command, folder)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)

    def cost(self, command: list[str], folder: Path) -> float:
        if not self.counts_syscalls:
            return statistics.median(self.milliseconds(command, folder) for _ in range(RUNS))
        counts = self.root / "counts"
        self.run(["strace", "-fc", "-o", str(counts), *command], folder)
        total = counts.read_text().splitlines()[-1]
        return int(total.split()[3])

    def added(self, command: list[str]) -> float:
        return self.cost(command, self.root / "work") - self.cost(command, self.root / "empty")


def measure(tenon: str, meter: Meter) -> bool:
    is_within = True
    unit = "calls" if meter.counts_syscalls else "ms"
    print("| Search | Deny rules | Tenon | `rg` | Times `rg` |\n|---|---|---|---|---|")
    for tool, (arguments, flags) in SEARCHES.items():
        theirs = meter.added(["rg", "--hidden", "--no-require-git", *flags])
        for paths in ([], DENY):
            rules = json.dumps([f"read_file({path})" for path in paths])
            (meter.root / "home/config.toml").write_text(f"[ext.permissions]\ndeny = {rules}\n")
            ours = meter.added([tenon, "tool", "call", tool, json.dumps(arguments)])
            print(f"| `{tool}` | {len(paths)} | {ours:,.0f} {unit} | {theirs:,.0f} {unit} | {ours / theirs:.1f} |")
            is_within &= ours <= MOST_TIMES_RG * theirs
    return is_within


def main() -> None:
    arguments = [argument for argument in sys.argv[1:] if argument != "--syscalls"]
    if not arguments:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        for name in ("home", "work", "empty"):
            (root / name).mkdir()
            (root / name / "needle.txt").write_text("needle\n")
        make_tree(root / "work", int(arguments[1]) if len(arguments) > 1 else 200_000)
        meter = Meter(root, "--syscalls" in sys.argv)
        sys.exit(not measure(str(Path(arguments[0]).resolve()), meter))


if __name__ == "__main__":
    main()
