#!/usr/bin/env python3
"""What large inputs add to a run: python3 benches/extensions.py target/release/tenon [OPENAPI_SPEC]

Each case is a whole `tenon run` against a mock model, with made-up skills, memory or wiki pages.
It prints the first run's time and the median of the next, and what the case adds to the request.
"""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

RUNS = 11
REPLY = b'data: {"choices":[{"index":0,"delta":{"content":"ok"},"finish_reason":"stop"}]}\n\ndata: [DONE]\n\n'
chance = random.Random(1)
WORDS = ["".join(chance.choices("abcdefghiklmnoprstuw", k=7)) for _ in range(20_000)]
requests: list[bytes] = []


class Model(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        requests.append(self.rfile.read(int(self.headers["content-length"])))
        self.wfile.write(b"HTTP/1.0 200 OK\r\ncontent-type: text/event-stream\r\n\r\n" + REPLY)


def words(count: int) -> str:
    return " ".join(chance.choices(WORDS, k=count))


def put(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


# Each makes its files, and gives its config and a text that must reach the model.
Case = Callable[[Path], tuple[str, str]]


def skills(count: int) -> Case:
    def make(work: Path) -> tuple[str, str]:
        for number in range(count):
            text = f"---\nname: skill-{number}\ndescription: {words(20)}\n---\n{words(500)}\n"
            put(work / f".agents/skills/skill-{number}/SKILL.md", text)
        return "", "skill-0"

    return make


def memory(count: int) -> Case:
    def make(work: Path) -> tuple[str, str]:
        entries = "".join(f"- {words(10)}. (session s{n}, 2026-01-01)\n" for n in range(count))
        put(work / "memory/local/SKILL.md", f"# Memory\n\n- Likes quinces.\n{entries}")
        return f"[ext.memory]\nevery = 0\npath = {json.dumps(str(work / 'memory'))}", "Likes quinces"

    return make


def wiki(count: int) -> Case:
    def make(work: Path) -> tuple[str, str]:
        for number in range(count):
            links = " ".join(f"[[Page {chance.randrange(count)}]]" for _ in range(5))
            put(work / f"wiki/Page {number}.md", f"---\ntags: [{words(1)}]\n---\n{words(200)} {links}\n")
        put(work / "wiki/Quinces.md", "Quinces ripen in October. [[Page 0]]\n")
        return "[ext.wiki.embeddings]\nenabled = false", "ripen in October"

    return make


def openapi(spec: Path) -> Case:
    return lambda _: (f"[ext.openapi.apis.big]\nspec = {json.dumps(str(spec.resolve()))}", "big")


def measure(program: Path, port: int, case: Case) -> tuple[float, float, int]:
    with tempfile.TemporaryDirectory() as scratch:
        home, work = Path(scratch, "home"), Path(scratch, "work")
        (work / ".git").mkdir(parents=True)
        config, wanted = case(work)
        preset = f'api = "chat-completions"\nname = "mock"\nbase_url = "http://127.0.0.1:{port}/v1"'
        put(home / "config.toml", f'model = "main"\n[models.main]\n{preset}\ncontext_window = 128000\n{config}')
        # The index looks twice at files that were written just now.
        time.sleep(3)
        times = []
        for _ in range(1 + RUNS):
            began = time.perf_counter()
            environment = {"TENON_HOME": str(home), "HOME": str(home)}
            command = [str(program), "run", "When do quinces ripen?"]
            subprocess.run(command, cwd=work, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=True)
            times.append((time.perf_counter() - began) * 1000)
        if wanted.encode() not in requests[-1]:
            sys.exit(f"the request lacks {wanted!r}")
        return times[0], statistics.median(times[1:]), len(requests[-1])


def main(program: str, *specs: str) -> None:
    server = HTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    cases: dict[str, Case] = {"nothing": lambda _: ("", "quinces")}
    for name, make, counts in [("skills", skills, [20, 1000]), ("entries", memory, [20, 5000]), ("pages", wiki, [1000, 10_000])]:
        cases |= {f"{count} {name}": make(count) for count in counts}
    cases |= {Path(spec).name: openapi(Path(spec)) for spec in specs}
    results = {name: measure(Path(program).resolve(), server.server_port, case) for name, case in cases.items()}
    _, least, bare = results["nothing"]
    for name, (first, usual, size) in results.items():
        print(f"{name:24} first {first:6.0f} ms, then {usual:4.0f} ms (+{usual - least:.0f}); request +{size - bare} bytes")


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
