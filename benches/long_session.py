#!/usr/bin/env python3
"""What a session's length and a shared budget cost: python3 benches/long_session.py target/release/tenon [URL]

It prints the server's CPU time for a message and for a stream that reconnects, in compacted sessions
of 1,000 and 100,000 messages, and for 1,000 runs at once with and without a daily budget. It needs Linux.
With the URL of a PostgreSQL database, the sessions are kept in new schemas there, which are left behind.
"""

import asyncio
import json
import os
import resource
import secrets
import statistics
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing
from pathlib import Path
from typing import Any

from serve_load import Model, Server, events_of, set_up

REPEATS = 50
CROWD = 1000
BUDGETS = {"none": "", "calls": "{ calls = 1000000 }", "tokens": "{ tokens = 1000000000 }"}
POSTGRES = sys.argv[2] if len(sys.argv) > 2 else None


class Reader(Model):
    """Answers `read` with a call of `read_file`."""

    def calls_for(self, text: str) -> list[dict[str, Any]]:
        function = {"name": "read_file", "arguments": json.dumps({"path": "notes.txt"})}
        return [{"index": 0, "id": "call_1", "function": function}] if text == "read" else []


@asynccontextmanager
async def serving(program: str, config: str = "") -> AsyncIterator[tuple[Server, Path]]:
    listener = await asyncio.start_server(Reader(1, 0).serve, "127.0.0.1", 0, backlog=4096)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        set_up(folder, listener, f"[ext.server]\nmax_runs = {2 * CROWD}\n{config}")
        (folder / "work/notes.txt").write_text("Tea.\n")
        server = Server()
        await server.start(program, folder)
        try:
            yield server, folder
        finally:
            await server.kill()
            listener.close()


async def restart_on_postgres(server: Server, program: str, folder: Path) -> None:
    """Does nothing without a URL."""
    if not POSTGRES:
        return
    await server.kill()
    home = folder / "home"
    url = f"{POSTGRES}{'&' if '?' in POSTGRES else '?'}schema=bench_{secrets.token_hex(4)}"
    environment = {"TENON_HOME": str(home), "HOME": str(home)}
    copy = [program, "store", "copy", "sessions.db", url]
    subprocess.run(copy, cwd=home, env=environment, check=True, capture_output=True)
    (home / "config.toml").write_text(f"store = {json.dumps(url)}\n" + (home / "config.toml").read_text())
    await server.start(program, folder)


async def cpu_seconds(server: Server, work: Callable[[], Awaitable[object]], repeats: int = 1) -> float:
    def used() -> float:
        fields = Path(f"/proc/{server.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    before = used()
    for _ in range(repeats):
        await work()
    return (used() - before) / repeats


async def say(server: Server, session: str = "s", text: str = "hello") -> None:
    _, reader, writer = await server.say(session, text, "accept: text/event-stream")
    events = [event async for event in events_of(reader)]
    writer.close()
    assert events[-1]["outcome"] == "done", events[-1]


def lengthen(store: Path, messages: int) -> int:
    """Repeats the session's last run, which has four messages, compacts it all, and gives the journal's length."""
    summary = {"role": "user", "parts": [{"type": "text", "text": "A summary."}], "extension": "compact"}
    rebase = {"type": "rebase", "extension": "compact", "replaced": messages, "messages": [summary]}
    with closing(sqlite3.connect(store)) as db, db:
        stored = db.execute("SELECT at, record FROM entries ORDER BY position").fetchall()
        starts = [number for number, (_, record) in enumerate(stored) if json.loads(record)["type"] == "run_start"]
        more = stored[starts[-1] :] * (messages // 4 - 2) + [(stored[-1][0], json.dumps(rebase))]
        rows = [(len(stored) + number, *entry) for number, entry in enumerate(more, 1)]
        db.executemany("INSERT INTO entries (session, position, at, record) VALUES ('s', ?, ?, ?)", rows)
        db.execute("UPDATE sessions SET position = ?", [len(stored) + len(more)])
    return len(stored) + len(more)


async def long_session(program: str, messages: int) -> None:
    async def reconnect() -> None:
        _, reader, writer = await server.request("GET", "/api/sessions/s/events", f"last-event-id: {position}")
        await anext(events_of(reader))
        writer.close()

    async with serving(program) as (server, folder):
        await say(server)
        await say(server, text="read")
        await server.kill()
        position = lengthen(folder / "home/sessions.db", messages)
        await server.start(program, folder)
        await restart_on_postgres(server, program, folder)
        # A session that the server compacts itself gets its snapshot then.
        first = await cpu_seconds(server, lambda: say(server))
        await server.kill()
        await server.start(program, folder)
        await say(server)
        stream = await cpu_seconds(server, reconnect, REPEATS)
        message = await cpu_seconds(server, lambda: say(server), REPEATS)
        call = await cpu_seconds(server, lambda: say(server, text="read"), REPEATS)
        print(
            f"{messages} messages: a message {1000 * message:.1f} ms, one with a call {1000 * call:.1f} ms, "
            f"a reconnection {1000 * stream:.1f} ms, "
            f"{server.megabytes('VmHWM'):.0f} MB; making the snapshot {first:.2f} s"
        )


async def crowd(program: str, budget: str) -> float:
    async with serving(program, budget and f"[ext.budget]\nper_day = {budget}\n") as (server, folder):
        await restart_on_postgres(server, program, folder)
        return await cpu_seconds(server, lambda: asyncio.gather(*(say(server, f"s{n}") for n in range(CROWD))))


async def main(program: str) -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 1 << 16), most_files))
    for messages in [1000, 100_000]:
        await long_session(program, messages)
    # In turn, so that a slow minute is slow for all.
    rounds = [[await crowd(program, budget) for budget in BUDGETS.values()] for _ in range(3)]
    for name, seconds in zip(BUDGETS, zip(*rounds)):
        print(f"{CROWD} runs at once, with a daily limit on {name}: {statistics.median(seconds):.2f} s")


if __name__ == "__main__":
    asyncio.run(main(os.path.abspath(sys.argv[1])))
