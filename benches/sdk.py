#!/usr/bin/env python3
"""What an extension on an SDK adds to a call and to the start: python3 benches/sdk.py target/release/tenon

Each figure is the difference between medians of `tenon tool call`, taken in turn with and without the
extension. For a call, a script's tool makes many, so that the start can be taken off. It exits 1 over a budget.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CALLS = 1000
ROUNDS = 9
MOST_MICROSECONDS = 150
MOST_PYTHON_MILLISECONDS = 60
TOOLS = """
tool("echo", "", #{ type: "object" }, #{ read_only: true }, |args| "done");
tool("repeat", "", #{ type: "object" }, #{ timeout: 600 }, |args| {
    let last = "";
    for i in 0..args.count { last = call_tool("echo", #{ command: args.command }).text; }
    last
});
"""
GUARDS = {
    "nothing.md": "",
    "guard.py": """from tenon_sdk import on

@on("tool_gate")
def guard(call):
    if call.name == "echo" and "--force" in call.args["command"]:
        return {"deny": "no force pushes"}
""",
    "guard.ts": """import { on } from "tenon-sdk";

on("tool_gate", (call) => {
  if (call.name === "echo" && (call.args.command as string).includes("--force")) return { deny: "no force pushes" };
});
""",
}


def seconds(program: Path, home: Path, count: int, command: str = "git push", expected: str = "done") -> float:
    arguments = [str(program), "tool", "call", "repeat", json.dumps({"count": count, "command": command})]
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "TENON_HOME": str(home)}
    began = time.perf_counter()
    ran = subprocess.run(arguments, cwd=home / "work", env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    taken = time.perf_counter() - began
    if expected not in ran.stdout:
        sys.exit(f"expected {expected!r}, and got: {ran.stdout}{ran.stderr}")
    return taken


def main(program: Path) -> bool:
    times: dict[tuple[str, int], list[float]] = {(name, count): [] for name in GUARDS for count in (1, 1 + CALLS)}
    with tempfile.TemporaryDirectory() as scratch:
        for name, source in GUARDS.items():
            home = Path(scratch, name)
            (home / "work").mkdir(parents=True)
            (home / "extensions").mkdir()
            (home / "extensions/tools.rhai").write_text(TOOLS)
            (home / "extensions" / name).write_text(source)
            seconds(program, home, 1, "git push --force", "no force pushes" if source else "done")
        for _ in range(ROUNDS):
            for (name, count), taken in times.items():
                taken.append(seconds(program, Path(scratch, name), count))

    def added(name: str, count: int) -> float:
        return statistics.median(times[name, count]) - statistics.median(times["nothing.md", count])

    is_within = added("guard.py", 1) * 1e3 <= MOST_PYTHON_MILLISECONDS
    for name in ["guard.py", "guard.ts"]:
        each = (added(name, 1 + CALLS) - added(name, 1)) / CALLS * 1e6
        is_within &= each <= MOST_MICROSECONDS
        print(f"{name}: {each:.0f} µs for each call, and {added(name, 1) * 1e3:.0f} ms for the start and the end")
    return is_within


if __name__ == "__main__":
    sys.exit(not main(Path(sys.argv[1]).resolve()) if sys.argv[1:] else __doc__)
