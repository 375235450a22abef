#!/usr/bin/env python3
"""What a session's length and a shared budget cost: python3 benches/long_session.py target/release/tenon

It prints the server's CPU time for a message and for a stream that reconnects, in compacted sessions
of 1,000 and 100,000 messages, and for 1,000 runs at once with and without a daily budget. It needs Linux.
"""

import asyncio
import json
import os
import resource
import sqlite3
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing
from pathlib import Path

from serve_load import Model, Server, events_of, set_up

REPEATS = 50
CROWD = 1000
BUDGET = "[ext.budget]\nper_day = { calls = 1000000 }\n"


@asynccontextmanager
async def serving(program: str, config: str = "") -> AsyncIterator[tuple[Server, Path]]:
    listener = await asyncio.start_server(Model(1, 0).serve, "127.0.0.1", 0, backlog=4096)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        set_up(folder, listener, f"[ext.server]\nmax_runs = {2 * CROWD}\n{config}")
        server = Server()
        await server.start(program, folder)
        try:
            yield server, folder
        finally:
            await server.kill()
            listener.close()


async def cpu_seconds(server: Server, work: Callable[[], Awaitable[object]], repeats: int = 1) -> float:
    def used() -> float:
        fields = Path(f"/proc/{server.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    before = used()
    for _ in range(repeats):
        await work()
    return (used() - before) / repeats


async def say(server: Server, session: str = "s") -> None:
    _, reader, writer = await server.say(session, "hello", "accept: text/event-stream")
    events = [event async for event in events_of(reader)]
    writer.close()
    assert events[-1]["outcome"] == "done", events[-1]


def lengthen(store: Path, messages: int) -> int:
    """Repeats the second of the session's two runs, compacts it all, and gives the journal's length."""
    summary = {"role": "user", "parts": [{"type": "text", "text": "A summary."}], "extension": "compact"}
    rebase = {"type": "rebase", "extension": "compact", "replaced": messages, "messages": [summary]}
    with closing(sqlite3.connect(store)) as db, db:
        stored = db.execute("SELECT at, record FROM entries ORDER BY position").fetchall()
        starts = [number for number, (_, record) in enumerate(stored) if json.loads(record)["type"] == "run_start"]
        more = stored[starts[-1] :] * (messages // 2 - 2) + [(stored[-1][0], json.dumps(rebase))]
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
        await say(server)
        await server.kill()
        position = lengthen(folder / "home/sessions.db", messages)
        await server.start(program, folder)
        # A session that the server compacts itself gets its snapshot then.
        first = await cpu_seconds(server, lambda: say(server))
        await server.kill()
        await server.start(program, folder)
        await say(server)
        stream = await cpu_seconds(server, reconnect, REPEATS)
        message = await cpu_seconds(server, lambda: say(server), REPEATS)
        print(
            f"{messages} messages: a message {1000 * message:.1f} ms, a reconnection {1000 * stream:.1f} ms, "
            f"{server.megabytes('VmHWM'):.0f} MB; making the snapshot {first:.2f} s"
        )


async def crowd(program: str, config: str) -> float:
    async with serving(program, config) as (server, _):
        return await cpu_seconds(server, lambda: asyncio.gather(*(say(server, f"s{n}") for n in range(CROWD))))


async def main(program: str) -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 1 << 16), most_files))
    for messages in [1000, 100_000]:
        await long_session(program, messages)
    free, limited = await crowd(program, ""), await crowd(program, BUDGET)
    print(f"{CROWD} runs at once: {free:.1f} s, and {limited:.1f} s under a daily budget")


if __name__ == "__main__":
    asyncio.run(main(os.path.abspath(sys.argv[1])))
