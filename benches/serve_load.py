#!/usr/bin/env python3
"""Puts `tenon serve` under load: python3 benches/serve_load.py target/release/tenon

First, many sessions stream at once, and each must get every event. Then the server is killed under
the same load, and every message that it acknowledged must be answered after a restart. The exit
code is 1 if anything is lost or the memory is over the limit. It needs Linux, for /proc.
"""

import argparse
import asyncio
import json
import os
import resource
import secrets
import sys
import tempfile
import time
from asyncio import StreamReader, StreamWriter
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

TOKEN = secrets.token_hex(16)
Answer = tuple[int, StreamReader, StreamWriter]


class Model:
    """Streams numbered pieces. No answer gets past its first piece until `crowd` are under way."""

    def __init__(self, pieces: int, pause: float) -> None:
        self.pieces, self.pause = pieces, pause
        self.expect(0)

    def expect(self, crowd: int) -> None:
        self.crowd, self.begun, self.full = crowd, 0, asyncio.Event()

    def answer_to(self, text: str) -> list[str]:
        return [f"{text} piece {number}. " for number in range(self.pieces)]

    def calls_for(self, text: str) -> list[dict[str, Any]]:
        return []

    async def serve(self, reader: StreamReader, writer: StreamWriter) -> None:
        def send(delta: dict[str, Any], finish: str | None = None) -> None:
            chunk = {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}
            writer.write(f"data: {json.dumps(chunk)}\n\n".encode())

        try:
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            length = int(head.split(b"content-length:")[1].split(b"\r\n")[0])
            messages = json.loads(await reader.readexactly(length))["messages"]
            writer.write(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n")
            self.begun += 1
            if self.begun >= self.crowd:
                self.full.set()
            for piece in self.answer_to(messages[-1]["content"]):
                send({"content": piece})
                await writer.drain()
                await self.full.wait()
                await asyncio.sleep(self.pause)
            calls = self.calls_for(messages[-1]["content"])
            send({"tool_calls": calls} if calls else {}, "tool_calls" if calls else "stop")
            writer.write(b"data: [DONE]\n\n")
        except (OSError, asyncio.IncompleteReadError):
            pass  # The server was killed.
        writer.close()


class Server:
    async def start(self, program: str, folder: Path) -> None:
        home = folder / "home"
        environment = {"TENON_HOME": str(home), "HOME": str(home), "TENON_TOKEN": TOKEN}
        with open(folder / "serve.log", "ab") as log:
            self.process = await asyncio.create_subprocess_exec(
                program, "serve", "--listen", "127.0.0.1:0", "--json",
                cwd=folder / "work", env=environment, stdout=asyncio.subprocess.PIPE, stderr=log,
            )
        assert self.process.stdout
        greeting = await self.process.stdout.readline()
        if not greeting:
            sys.exit((folder / "serve.log").read_text())
        self.port = int(json.loads(greeting)["url"].rsplit(":", 1)[1])

    async def kill(self) -> None:
        if self.process.returncode is None:
            self.process.kill()
        await self.process.wait()

    def megabytes(self, field: str) -> float:
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6

    async def request(self, method: str, path: str, header: str, body: bytes = b"") -> Answer:
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port, limit=1 << 24)
        writer.write(
            f"{method} {path} HTTP/1.0\r\nhost: localhost\r\nauthorization: Bearer {TOKEN}\r\n"
            f"{header}\r\ncontent-length: {len(body)}\r\n\r\n".encode() + body
        )
        head = await reader.readuntil(b"\r\n\r\n")
        return int(head.split()[1]), reader, writer

    async def say(self, session: str, text: str, header: str) -> Answer:
        body = json.dumps({"text": text}).encode()
        return await self.request("POST", f"/api/sessions/{session}/messages", header, body)


def set_up(folder: Path, model: asyncio.Server, more_config: str) -> None:
    for name in ["home", "work"]:
        (folder / name).mkdir()
    (folder / "home/config.toml").write_text(
        f'model = "main"\n[models.main]\napi = "chat-completions"\nname = "mock"\n'
        f'base_url = "http://127.0.0.1:{model.sockets[0].getsockname()[1]}/v1"\n{more_config}'
    )


async def events_of(reader: StreamReader) -> AsyncIterator[Any]:
    while line := await reader.readline():
        if line.startswith(b"data: "):
            yield json.loads(line[6:])


def is_superseded(end: Any) -> bool:
    """A run that was cut off gives way to a later message, whose run answers both."""
    return bool(end.get("reason", {}).get("kind") == "superseded")


async def stream_at_once(server: Server, model: Model, sessions: int) -> dict[str, float]:
    async def one(number: int) -> tuple[bool, int]:
        text = f"message {number}"
        _, reader, writer = await server.say(f"streamed-{number}", text, "accept: text/event-stream")
        kinds, pieces = [], []
        end: Any = {}
        async for end in events_of(reader):
            if end["type"] == "text":
                pieces.append(end["text"])
            else:
                kinds.append(end["type"])
        writer.close()
        whole = "".join(model.answer_to(text))
        is_whole = kinds == ["run_start", "message", "step_start", "usage", "step_end", "run_end"]
        return is_whole and "".join(pieces) == whole == end["text"], len(kinds) + len(pieces)

    model.expect(sessions)
    idle, began = server.megabytes("VmRSS"), time.monotonic()
    results = await asyncio.gather(*map(one, range(sessions)))
    return {
        "sessions": sessions,
        "events": sum(count for _, count in results),
        "streams_with_a_loss": sum(not is_whole for is_whole, _ in results),
        "seconds": round(time.monotonic() - began, 1),
        "idle_mb": round(idle),
        "peak_mb": round(server.megabytes("VmHWM")),
    }


async def kill_under_load(
    server: Server, model: Model, sessions: int, restart: Callable[[], Awaitable[None]]
) -> dict[str, float]:
    acknowledged: dict[int, list[str]] = {number: [] for number in range(sessions)}

    async def send(number: int, text: str) -> None:
        try:
            status, _, writer = await server.say(f"killed-{number}", text, "prefer: respond-async")
        except (OSError, asyncio.IncompleteReadError):
            return
        writer.close()
        if status == 202:
            acknowledged[number].append(text)

    async def lost(number: int) -> bool:
        missing, answer = list(acknowledged[number]), None
        _, reader, writer = await server.request("GET", f"/api/sessions/killed-{number}/events", "accept: */*")
        async for event in events_of(reader):
            if event["type"] == "message":
                answer = "".join(model.answer_to(event["text"]))
                missing = [text for text in missing if text != event["text"]]
            elif event["type"] == "run_end" and not missing and not is_superseded(event):
                writer.close()
                return bool(event["text"] != answer)
        return True

    model.expect(sessions)
    await asyncio.gather(*(send(number, f"first {number}") for number in acknowledged))
    await model.full.wait()
    # The kill comes while every run streams, and half of these are still being stored.
    second = [asyncio.create_task(send(number, f"second {number}")) for number in acknowledged]
    for _, task in zip(range(sessions // 2), asyncio.as_completed(second)):
        await task
    await server.kill()
    await asyncio.gather(*second)
    began = time.monotonic()
    await restart()
    losses = await asyncio.gather(*map(lost, acknowledged))
    return {
        "acknowledged": sum(map(len, acknowledged.values())),
        "sessions_with_a_loss": sum(losses),
        "seconds_until_all_are_answered": round(time.monotonic() - began, 1),
        "peak_mb": round(server.megabytes("VmHWM")),
    }


async def main(args: argparse.Namespace) -> int:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 1 << 16), most_files))
    model, server = Model(args.pieces, args.pause), Server()
    listener = await asyncio.start_server(model.serve, "127.0.0.1", 0, backlog=4096)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        set_up(folder, listener, f"[ext.server]\nmax_runs = {2 * args.sessions}\n")
        start = partial(server.start, os.path.abspath(args.program), folder)
        await start()
        try:
            streamed = await asyncio.wait_for(stream_at_once(server, model, args.sessions), args.timeout)
            print("streaming:", json.dumps(streamed), flush=True)
            killed = await asyncio.wait_for(kill_under_load(server, model, args.sessions, start), args.timeout)
            print("kill -9:  ", json.dumps(killed))
        except asyncio.TimeoutError:
            print((folder / "serve.log").read_text()[-2000:], "timed out: something is lost or stuck")
            return 1
        finally:
            await server.kill()
    is_over = max(streamed["peak_mb"], killed["peak_mb"]) > args.max_mb
    return int(is_over or streamed["streams_with_a_loss"] + killed["sessions_with_a_loss"] > 0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the tenon binary")
    parser.add_argument("--sessions", type=int, default=1000)
    parser.add_argument("--pieces", type=int, default=100, help="in each answer")
    parser.add_argument("--pause", type=float, default=0.05, help="seconds between two pieces")
    parser.add_argument("--max-mb", type=int, default=300)
    parser.add_argument("--timeout", type=float, default=300, help="seconds for each half")
    sys.exit(asyncio.run(main(parser.parse_args())))
