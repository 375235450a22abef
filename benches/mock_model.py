"""A scripted Chat Completions server. A run's prompt says what it is to do.

It gives the final answer only to a request that holds every file that it asked for, whole.
"""

import asyncio
import json
import re
from functools import cache
from typing import Any

SCRIPT = re.compile(rb"calls=(\d+) deltas=(\d+) delay=(\d+) tool=(\w+)")
DELTA = "the "


def lines_of(number: int) -> list[str]:
    """The lines of a file of 2 KB."""
    return [f"Line {line:02} of file {number:05}: the quick brown fox jumps over a dog." for line in range(33)]


def chunked(event: str) -> bytes:
    data = f"data: {event}\n\n".encode()
    return b"%x\r\n%s\r\n" % (len(data), data)


def event(delta: dict[str, Any], finish: str | None = None, **more: Any) -> bytes:
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "mock"}
    return chunked(json.dumps(head | {"choices": [choice]} | more, separators=(",", ":")))


@cache
def text(deltas: int) -> bytes:
    return event({"role": "assistant", "content": DELTA}) + event({"content": DELTA}) * (deltas - 1)


def has_every_file(body: bytes, calls: int) -> bool:
    results = [str(m["content"]) for m in json.loads(body)["messages"] if m["role"] == "tool"]
    return len(results) == calls and all(line in got for n, got in enumerate(results) for line in lines_of(n))


async def reply_to(body: bytes) -> bytes:
    script = SCRIPT.search(body)
    done = body.count(b'"tool_call_id"')
    if not script or (done >= int(script[1]) and not has_every_file(body, int(script[1]))):
        return b"HTTP/1.1 400 The work was not done\r\ncontent-length: 0\r\n\r\n"
    await asyncio.sleep(int(script[3]) / 1000)
    if done < int(script[1]):
        function = {"name": script[4].decode(), "arguments": json.dumps({"path": f"files/{done}.txt"})}
        call = {"index": 0, "id": f"call_{done}", "type": "function", "function": function}
        events, finish = event({"role": "assistant", "tool_calls": [call]}), "tool_calls"
    else:
        events, finish = text(int(script[2])), "stop"
    usage = {"prompt_tokens": len(body) // 4, "completion_tokens": 10, "total_tokens": len(body) // 4 + 10}
    head = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
    return head + events + event({}, finish, usage=usage) + chunked("[DONE]") + b"0\r\n\r\n"


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while True:
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            length = int(head.split(b"content-length:")[1].split(b"\r\n")[0])
            writer.write(await reply_to(await reader.readexactly(length)))
    except (OSError, asyncio.IncompleteReadError):
        writer.close()


async def start(port: int = 0) -> asyncio.Server:
    return await asyncio.start_server(serve, "127.0.0.1", port, backlog=4096, limit=1 << 24)
