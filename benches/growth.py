#!/usr/bin/env python3
"""Whether cost grows in step with input: python3 benches/growth.py target/release/tenon [CASE…]

Each case is a whole `tenon run` against a mock model, at one size and at ten times that. It prints
the CPU time and the memory that each adds to an empty run, and exits 1 if one grows over 20 times.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

import extensions
from extensions import put, words

RUNS = 3
MOST_GROWTH = 20
# Less than these is noise, so growth is counted from no less.
LEAST_SECONDS, LEAST_MB = 0.02, 4.0
NO_VECTORS = "embeddings.enabled = false"


@dataclass
class Input:
    config: str = ""
    # It must reach the model, or the output, so that a refusal cannot pass for speed.
    wanted: str = "quinces"
    piped: str = ""
    deltas: list[dict[str, Any]] = field(default_factory=list)


class Model(BaseHTTPRequestHandler):
    first_reply: list[dict[str, Any]]
    request_body: bytes

    def do_POST(self) -> None:
        Model.request_body = self.rfile.read(int(self.headers["content-length"]))
        deltas, Model.first_reply = Model.first_reply or [{"content": "ok"}], []
        choices = [{"delta": delta} for delta in deltas] + [{"delta": {}, "finish_reason": "stop"}]
        events = "".join(f"data: {json.dumps({'choices': [choice]})}\n\n" for choice in choices)
        self.wfile.write(f"HTTP/1.0 200 OK\r\n\r\n{events}data: [DONE]\n\n".encode())


def call(index: int, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"tool_calls": [{"index": index, "id": f"call_{index}", "function": function}]}


def rules(work: Path, count: int) -> Input:
    config = f"[ext.permissions]\ndeny = {json.dumps([f'read_file({n}/**)' for n in range(count)], indent=1)}"
    return Input(config, "Denied", deltas=[call(0, "read_file", {"path": f"{count - 1}/a"})])


def hooks(work: Path, count: int) -> Input:
    groups = [{"matcher": f"Tool{n}", "hooks": [{"command": "true"}]} for n in range(count)]
    groups.append({"matcher": "Read", "hooks": [{"command": "echo Refused >&2; exit 2"}]})
    put(work / ".claude/settings.json", json.dumps({"hooks": {"PreToolUse": groups}}, indent=1))
    return Input(wanted="Refused", deltas=[call(0, "read_file", {"path": "a"})])


def script(work: Path, count: int) -> Input:
    functions = "".join(f'fn f{n}(text) {{ if text == "" {{ "{words(3)}" }} else {{ text }} }}\n' for n in range(count))
    put(work / ".tenon/extensions/big.rhai", functions + 'on("context", |e| #{ instructions: f0("Scripted") });')
    return Input(wanted="Scripted")


def spec(work: Path, count: int) -> Input:
    text = "openapi: 3.0.0\npaths:\n"
    for n in range(count):
        body = f"{{content: {{application/json: {{schema: {{$ref: '#/schemas/s{n}'}}}}}}}}"
        text += f"  /p{n}:\n    post:\n      summary: {words(10)}\n      requestBody: {body}\n"
    text += "schemas:\n"
    for n in range(count):
        fields = ", ".join(f"f{k}: {{$ref: '#/schemas/s{k}'}}" for k in range(min(n, 5)))
        text += f"  s{n}: {{type: object, properties: {{{fields}}}}}\n"
    put(work / "spec.yaml", text)
    return Input(f"[ext.openapi.apis.big]\nspec = {json.dumps(str(work / 'spec.yaml'))}", "big")


def namesakes(work: Path, count: int) -> Input:
    for n in range(count):
        put(work / f"wiki/{n}/index.md", f"{words(20)} [[index]] [[{n // 2}/index]] [[Quinces]]\n")
    put(work / "wiki/Quinces.md", "Quinces ripen in October.\n")
    return Input(f"[ext.wiki]\n{NO_VECTORS}", "ripen in October")


def document(ending: str, paragraph: str) -> Callable[[Path, int], Input]:
    def make(work: Path, count: int) -> Input:
        texts = [words(60) for _ in range(count)] + ["Quinces ripen in October."]
        put(work / f"docs/all.{ending}", "".join(paragraph.format(text) for text in texts))
        return Input(f'[ext.rag]\npaths = ["docs"]\n{NO_VECTORS}', "ripen in October")

    return make


def calls(work: Path, count: int) -> Input:
    for n in range(count):
        put(work / f"{n}.txt", f"File {n}.")
    return Input(wanted=f"File {count - 1}.", deltas=[call(n, "read_file", {"path": f"{n}.txt"}) for n in range(count)])


def argument(work: Path, count: int) -> Input:
    return Input(wanted=f"({96 * count} bytes)", deltas=[call(0, "write_file", {"path": "a", "content": (words(12) + "\n") * count})])


CASES: dict[str, tuple[int, Callable[[Path, int], Input]]] = {
    "permission rules": (1000, rules),
    "command hooks": (1000, hooks),
    "functions in a script": (100, script),
    "OpenAPI operations": (300, spec),
    "skills": (500, lambda work, count: Input(*extensions.skills(count)(work))),
    "memory entries": (2000, lambda work, count: Input(*extensions.memory(count)(work))),
    "wiki pages": (100, lambda work, count: Input(*extensions.wiki(count)(work))),
    "wiki pages of one name": (200, namesakes),
    "paragraphs of Markdown": (500, document("md", "# Part\n\n{}\n\n")),
    "paragraphs of HTML": (500, document("html", "<h2>Part</h2>\n<p>{}</p>\n")),
    "piped lines": (10_000, lambda _, count: Input(piped=(words(12) + "\n") * count)),
    "deltas in a reply": (20_000, lambda _, count: Input(wanted="the the", deltas=[{"content": "the "}] * count)),
    "calls in a message": (100, calls),
    "lines in an argument": (10_000, argument),
}


def measure(program: Path, port: int, make: Callable[[Path, int], Input], count: int) -> tuple[float, float]:
    """The least CPU time and peak memory of some runs, each in a new home folder."""
    with tempfile.TemporaryDirectory() as scratch:
        work, piped, output, peak = (Path(scratch, name) for name in ["work", "piped", "output", "peak"])
        (work / ".git").mkdir(parents=True)
        given = make(work, count)
        piped.write_text(given.piped)
        preset = f'api = "chat-completions"\nname = "mock"\nbase_url = "http://127.0.0.1:{port}/v1"'
        costs = []
        for run in range(RUNS):
            home = Path(scratch, f"home{run}")
            put(home / "config.toml", f'model = "main"\n[models.main]\n{preset}\n{given.config}')
            Model.first_reply = given.deltas
            # A child's peak would start from this process's, so GNU time stands between them.
            command = ["/usr/bin/time", "-f%M", f"-o{peak}", str(program), "run", "--trust", "--approve=all"]
            environment = {"TENON_HOME": str(home), "HOME": str(home), "PATH": os.defpath}
            with piped.open() as stdin, output.open("w") as out:
                command.append("When do quinces ripen?")
                child = subprocess.Popen(command, cwd=work, env=environment, stdin=stdin, stdout=out, stderr=out)
                _, child.returncode, usage = os.wait4(child.pid, 0)
            if child.returncode or given.wanted.encode() not in Model.request_body + output.read_bytes():
                sys.exit(f"the work was not done: {output.read_text()[:1000]}\nThe request ends: {Model.request_body[-500:]!r}")
            costs.append((usage.ru_utime + usage.ru_stime, int(peak.read_text()) / 1024))
        return min(seconds for seconds, _ in costs), min(mb for _, mb in costs)


def main(program: str, *chosen: str) -> None:
    server = HTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    tenon, port = Path(program).resolve(), server.server_port
    bare_seconds, bare_mb = measure(tenon, port, lambda *_: Input(), 0)
    worst = 0.0
    for name in chosen or CASES:
        count, make = CASES[name]
        costs = [measure(tenon, port, make, size) for size in [count, 10 * count]]
        (seconds, mb), (more_seconds, more_mb) = [(s - bare_seconds, m - bare_mb) for s, m in costs]
        slower, larger = more_seconds / max(seconds, LEAST_SECONDS), more_mb / max(mb, LEAST_MB)
        worst = max(worst, slower, larger)
        times, sizes = f"{seconds:5.2f} s, {more_seconds:5.2f} s ({slower:4.1f})", f"{mb:4.0f} MB, {more_mb:4.0f} MB ({larger:4.1f})"
        print(f"{count:6} {name:24} {times}  {sizes}", flush=True)
    sys.exit(worst > MOST_GROWTH)


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
