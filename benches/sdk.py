#!/usr/bin/env python3
"""What an extension on an SDK adds to a call and to the start: python3 benches/sdk.py target/release/tenon

Each figure is the difference between medians of `tenon run`, taken in turn with and without the extension.
The start lasts until the mock model's first request. It then calls a script's tool, which makes many calls, and
those last until its second. It exits 1 over a budget.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from http.server import HTTPServer
from pathlib import Path

from growth import Model, call

CALLS = 1000
ROUNDS = 15
MOST_MICROSECONDS = 150
MOST_PYTHON_MILLISECONDS = 60
TOOLS = """
tool("echo", "", #{ type: "object" }, #{ read_only: true }, |args| "done");
tool("repeat", "", #{ type: "object" }, #{ timeout: 600 }, |args| {
    let last = "";
    for i in 0..args.count { last = call_tool("echo", #{ command: `${args.command} topic${i}` }).text; }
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


class TimedModel(Model):
    arrivals: list[float] = []

    def do_POST(self) -> None:
        self.arrivals.append(time.perf_counter())
        super().do_POST()


def seconds(program: Path, home: Path, count: int, command: str, expected: str) -> tuple[float, float]:
    """Gives the time of the start, and of the calls."""
    Model.first_reply = [call(0, "repeat", {"count": count, "command": command})]
    TimedModel.arrivals.clear()
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "TENON_HOME": str(home)}
    began = time.perf_counter()
    ran = subprocess.run([program, "run", "Go."], cwd=home / "work", env=environment, input="", capture_output=True, text=True)
    if ran.returncode or expected not in json.loads(Model.request_body)["messages"][-1]["content"]:
        sys.exit(f"expected {expected!r}, and got: {ran.stderr}")
    first, second = TimedModel.arrivals
    return first - began, second - first


def main(program: Path) -> bool:
    model = HTTPServer(("127.0.0.1", 0), TimedModel)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    config = f'[models.main]\nbase_url = "http://127.0.0.1:{model.server_port}/v1"\nname = "mock"\n'
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in GUARDS}
    with tempfile.TemporaryDirectory() as scratch:
        for name, source in GUARDS.items():
            home = Path(scratch, name)
            (home / "work").mkdir(parents=True)
            (home / "extensions").mkdir()
            (home / "config.toml").write_text(f'model = "main"\n{config}')
            (home / "extensions/tools.rhai").write_text(TOOLS)
            (home / "extensions" / name).write_text(source)
            seconds(program, home, 1, "git push --force", "no force pushes" if source else "done")
        for _ in range(ROUNDS):
            for name, taken in times.items():
                taken.append(seconds(program, Path(scratch, name), CALLS, "git push", "done"))

    def added(name: str, part: int) -> float:
        with_it, without = (statistics.median(each[part] for each in times[it]) for it in (name, "nothing.md"))
        return with_it - without

    is_within = added("guard.py", 0) * 1e3 <= MOST_PYTHON_MILLISECONDS
    for name in ["guard.py", "guard.ts"]:
        each = added(name, 1) / CALLS * 1e6
        is_within &= each <= MOST_MICROSECONDS
        print(f"{name}: {each:.0f} µs for each call, and {added(name, 0) * 1e3:.0f} ms for the start")
    return is_within


if __name__ == "__main__":
    sys.exit(not main(Path(sys.argv[1]).resolve()) if sys.argv[1:] else __doc__)
