"""What the cases of features.py work with: a scratch home and project, a mock model, and a measured Tenon."""

import json
import os
import signal
import subprocess
import threading
import urllib.error
import urllib.request
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from extensions import put
from growth import call

TOKEN = "only-for-this-benchmark"
# The commands for which library.rs has an action.
LIBRARY_ACTIONS = ["diff", "undo", "explain s", "sessions", "approvals"]
Call = tuple[str, dict[str, Any]]


class NotDone(Exception):
    """A refusal or an error must not pass for speed."""


def check(is_done: object, evidence: object) -> None:
    if not is_done:
        raise NotDone(str(evidence)[-700:])


class Mock(BaseHTTPRequestHandler):
    """The model, which makes the given calls and then says `ok`. It is also a web site and a collector of traces."""

    calls: Iterator[Call] = iter([])
    count = 0
    request_body = b""
    results: list[str] = []
    traces: list[bytes] = []
    page: Callable[[str], bytes]

    def do_GET(self) -> None:
        body = Mock.page(self.path)
        self.wfile.write(b"HTTP/1.0 200 OK\r\ncontent-type: text/plain\r\ncontent-length: %d\r\n\r\n" % len(body))
        self.wfile.write(body)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        if self.path.endswith("/traces"):
            Mock.traces.append(body)
            self.wfile.write(b"HTTP/1.0 200 OK\r\ncontent-length: 0\r\n\r\n")
            return
        Mock.request_body = body
        # Only the last result is decoded, or a long run would mostly wait for this script.
        start = body.rfind(b'{"role":"tool"')
        if start > body.rfind(b'{"role":"assistant"'):
            Mock.results.append(json.JSONDecoder().raw_decode(body[start:].decode())[0]["content"])
        delta: dict[str, Any] = {"content": "ok"}
        if wanted := next(Mock.calls, None):
            Mock.count += 1
            delta = call(0, *wanted)
            delta["tool_calls"][0]["id"] = f"call_{Mock.count}"
        usage = {"prompt_tokens": 100, "completion_tokens": 10}
        event = json.dumps({"choices": [{"delta": delta, "finish_reason": "stop"}], "usage": usage})
        self.wfile.write(f"HTTP/1.0 200 OK\r\n\r\ndata: {event}\n\ndata: [DONE]\n\n".encode())


def start_mock() -> int:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Mock)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_port


@dataclass
class Cost:
    seconds: float = 0
    megabytes: float = 0


class Trial:
    """One case at one size, through one way in: `cli`, `serve`, `library` or `acp`."""

    def __init__(self, program: Path, root: Path, port: int, way: str) -> None:
        self.program = program
        self.root = root
        self.home = root / "home"
        self.work = root / "work"
        self.port = port
        self.way = way
        self.is_served = way == "serve"
        self.is_library = way == "library"
        self.has_used_cli = False
        self.url = ""
        self.costs: dict[str, Cost] = {}
        self.cost = Cost()
        self.environment = {
            "HOME": str(self.home),
            "TENON_HOME": str(self.home / "tenon"),
            "TENON_TOKEN": TOKEN,
            "PATH": os.defpath,
        }
        put(self.home / ".gitconfig", "[user]\nname = Sam\nemail = sam@example.test\n[gc]\nauto = 0\n")
        self.work.mkdir()
        self.git("init", "-q")
        self.configure("")
        Mock.traces = []

    def configure(self, tables: str) -> None:
        """Nothing is compacted or stopped, however long a run is."""
        put(
            self.home / "tenon/config.toml",
            f'model = "main"\n[models.main]\napi = "chat-completions"\nname = "mock"\n'
            f'base_url = "http://127.0.0.1:{self.port}/v1"\ncontext_window = 100000000\n'
            f"[limits]\nmax_steps = 100000\n{tables}\n",
        )

    def git(self, *arguments: str) -> str:
        return subprocess.check_output(["git", *arguments], cwd=self.work, env=self.environment, text=True)

    @contextmanager
    def process(self, *arguments: str, code: int = 0, name: str = "") -> Iterator["subprocess.Popen[str]"]:
        """Starts Tenon, or the program `name` beside it. At the end it counts what that and its children used."""
        self.has_used_cli |= not name
        program = self.program.with_name(name or self.program.name)
        peak = self.root / "peak"
        log = self.root / "log"
        # A child's peak would start from this process's, so GNU time stands between them.
        command = ["/usr/bin/time", "-qf%M", f"-o{peak}", str(program), *arguments]
        pipe = subprocess.PIPE
        with log.open("w") as errors:
            child = subprocess.Popen(
                command, cwd=self.work, env=self.environment, stdin=pipe, stdout=pipe, stderr=errors, text=True
            )
        assert child.stdin and child.stdout
        try:
            yield child
        finally:
            child.stdin.close()
            # It may still be writing, and would fail on a closed pipe.
            child.stdout.read()
            child.stdout.close()
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
        check(child.returncode == code, f"{log.read_text()}\n`{arguments[0]}` gave {child.returncode}")
        self.cost.seconds += usage.ru_utime + usage.ru_stime
        self.cost.megabytes = max(self.cost.megabytes, int(peak.read_text()) / 1024)

    def tenon(self, *arguments: str, code: int = 0, name: str = "") -> str:
        with self.process(*arguments, code=code, name=name) as child:
            assert child.stdin and child.stdout
            child.stdin.close()
            return child.stdout.read()

    def library(self, action: str, session: str = "s", text: str = "") -> str:
        """Does one of the actions of library.rs."""
        return self.tenon(action, session, text, name="bench-library")

    @contextmanager
    def server(self) -> Iterator[None]:
        with self.process("serve", "--listen", "0", "--json") as child:
            assert child.stdout
            first = child.stdout.readline()
            check(first, (self.root / "log").read_text())
            self.url = json.loads(first)["url"]
            try:
                yield
            finally:
                self.url = ""
                os.kill(int(Path(f"/proc/{child.pid}/task/{child.pid}/children").read_text()), signal.SIGTERM)

    @contextmanager
    def timed(self, title: str) -> Iterator[None]:
        """Gives a row of the table. Each row has a server of its own, so that the peak is its own too."""
        self.cost = self.costs[title] = Cost()
        self.has_used_cli = False
        if self.is_served:
            with self.server():
                yield
        else:
            yield
        if self.is_library and self.has_used_cli:
            del self.costs[title]
        self.cost = Cost()

    def request(self, path: str, body: object = None, method: str | None = None) -> str:
        headers = {"authorization": f"Bearer {TOKEN}", "content-type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
                return str(answer.read().decode())
        except urllib.error.HTTPError as error:
            raise NotDone(f"{path}: {error.read().decode()}") from error

    def either(self, command: str, path: str, body: object = None) -> str:
        """The same thing by a command, a request or the library, whichever this trial measures."""
        if self.is_library and command in LIBRARY_ACTIONS:
            return self.library(command.split()[0])
        return self.request(path, body) if self.url else self.tenon(*command.split())

    def run(self, calls: Iterable[Call] = (), text: str = "Go.", session: str = "s", waits: bool = False) -> list[str]:
        """Sends a message, has the model make the calls one by one, and gives their results."""
        Mock.calls = iter(calls)
        Mock.results = []
        if self.url:
            said = self.request(f"/api/sessions/{session}/messages", {"text": text, "attended": True})
            check(json.loads(said)["outcome"] == ("waiting" if waits else "done"), said)
        elif self.is_library and not waits and not text.startswith("/"):
            self.library("run", session, text)
        else:
            self.tenon("run", "--session", session, text, code=3 if waits else 0)
        return Mock.results

    def expect(self, wanted: str, calls: Iterable[Call], text: str = "Go.") -> None:
        """A run in which every result must have the wanted text."""
        results = self.run(calls, text)
        check(results, "no call was made")
        for result in results:
            check(wanted in result, result)


@dataclass
class Case:
    size: int
    play: Callable[[Trial, int], None]
    ways: tuple[str, ...] = ("cli", "serve", "library")


def bash(command: str, **more: object) -> Call:
    return "bash", {"command": command} | more


def read(path: str, **more: object) -> Call:
    return "read_file", {"path": path} | more


def reads(trial: Trial, count: int) -> list[Call]:
    """Cheap calls whose results have `Text`. They differ, or the run would be stopped as stalled."""
    for number in range(count):
        put(trial.work / f"notes/{number}.txt", f"Text {number}.\n")
    return [read(f"notes/{number}.txt") for number in range(count)]
