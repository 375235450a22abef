#!/usr/bin/env python3
"""What runs that wait for their model hold: python3 benches/held_runs.py target/release/tenon [RUNS]

Within 20,000 open files, it starts 10,000 runs with `Prefer: respond-async`, keeps every reply at its
first piece until all have begun, and prints the server's memory and files. It needs Linux, for /proc.
"""

import asyncio
import os
import resource
import sys
import tempfile
from pathlib import Path

from serve_load import Model, Server, events_of, set_up

FILES = 20_000
CLIENTS = 100


async def start(server: Server, sessions: range) -> None:
    for number in sessions:
        status, _, writer = await server.say(f"s{number}", "hello", "prefer: respond-async")
        writer.close()
        assert status == 202, status


async def await_ends(server: Server, sessions: range) -> None:
    for number in sessions:
        _, reader, writer = await server.request("GET", f"/api/sessions/s{number}/events", "accept: */*")
        end = await anext(event async for event in events_of(reader) if event["type"] == "run_end")
        writer.close()
        assert end["outcome"] == "done", end


async def main(program: str, runs: int) -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (FILES, FILES))
    model = Model(2, 0)
    # One more than will come, so that they are let go only from here.
    model.expect(runs + 1)
    listener = await asyncio.start_server(model.serve, "127.0.0.1", 0, backlog=4096)
    shares = [range(first, runs, CLIENTS) for first in range(CLIENTS)]
    with tempfile.TemporaryDirectory() as scratch:
        set_up(Path(scratch), listener, f"[ext.server]\nmax_runs = {runs}\n")
        server = Server()
        await server.start(program, Path(scratch))
        try:
            await asyncio.gather(*(start(server, share) for share in shares))
            while model.begun < runs:
                await asyncio.sleep(0.1)
            files = len(os.listdir(f"/proc/{server.process.pid}/fd"))
            print(f"{runs} runs at once: {server.megabytes('VmRSS'):.0f} MB, {files} open files")
            model.full.set()
            await asyncio.gather(*(await_ends(server, share) for share in shares))
            print(f"All are done. The peak was {server.megabytes('VmHWM'):.0f} MB")
        finally:
            await server.kill()


if __name__ == "__main__":
    asyncio.run(main(os.path.abspath(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 10_000))
