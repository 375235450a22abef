"""A scripted server for Chat Completions and, for Codex, Responses. A run's prompt says what it is to do.

It gives the final answer only to a request that holds every file that it asked for, whole, or every command's output.
"""

import asyncio
import json
import re
from functools import cache
from typing import Any

SCRIPT = re.compile(rb"calls=(\d+) deltas=(\d+) delay=(\d+) tool=(\w+)")
DELTA = "the "
# Each shell tool, and its argument for the command line.
SHELLS = {
    "bash": "command",
    "exec_command": "cmd",
}
# A prompt with this in it has the shell run that script instead of `echo` alone.
PROBE = "sh probe.sh"
STREAM_HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
STREAM_END = b"0\r\n\r\n"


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


def has_every_output(body: bytes, calls: int) -> bool:
    request = json.loads(body)
    results = [m["content"] for m in request.get("messages", []) if m["role"] == "tool"]
    results += [item["output"] for item in request.get("input", []) if item.get("type") == "function_call_output"]
    return len(results) == calls and all(f"output {n}" in got.splitlines() for n, got in enumerate(results))


def function_for(tool: str, number: int, body: bytes) -> dict[str, str]:
    arguments = {"path": f"files/{number}.txt"}
    if tool in SHELLS:
        before = f"{PROBE}; " if PROBE.encode() in body else ""
        arguments = {SHELLS[tool]: f"{before}echo output {number}"}
    return {"name": tool, "arguments": json.dumps(arguments)}


def responses_stream(function: dict[str, str] | None, number: int, deltas: int) -> bytes:
    """One call or, without a function, the final answer."""
    events: list[dict[str, Any]] = [{"type": "response.created", "response": {"id": f"resp_{number}"}}]
    item: dict[str, Any]
    if function:
        item = {"type": "function_call", "call_id": f"call_{number}"} | function
    else:
        item = {"type": "message", "id": "msg_1", "role": "assistant", "content": []}
        events += [{"type": "response.output_item.added", "item": item}]
        events += [{"type": "response.output_text.delta", "delta": DELTA}] * deltas
        item = item | {"content": [{"type": "output_text", "text": DELTA * deltas}]}
    events += [{"type": "response.output_item.done", "item": item}]
    events += [{"type": "response.completed", "response": {"id": f"resp_{number}"}}]
    return STREAM_HEAD + b"".join(chunked(json.dumps(each)) for each in events) + STREAM_END


async def reply_to(body: bytes, is_responses: bool = False) -> bytes:
    refusal = b"HTTP/1.1 400 The work was not done\r\ncontent-length: 0\r\n\r\n"
    script = SCRIPT.search(body)
    if not script:
        return refusal
    calls = int(script[1])
    tool = script[4].decode()
    done = body.count(b'"function_call_output"' if is_responses else b'"tool_call_id"')
    has_everything = has_every_output if tool in SHELLS else has_every_file
    if done >= calls and not has_everything(body, calls):
        return refusal
    await asyncio.sleep(int(script[3]) / 1000)
    function = function_for(tool, done, body) if done < calls else None
    if is_responses:
        return responses_stream(function, done, int(script[2]))
    if function:
        call = {"index": 0, "id": f"call_{done}", "type": "function", "function": function}
        events, finish = event({"role": "assistant", "tool_calls": [call]}), "tool_calls"
    else:
        events, finish = text(int(script[2])), "stop"
    usage = {"prompt_tokens": len(body) // 4, "completion_tokens": 10, "total_tokens": len(body) // 4 + 10}
    return STREAM_HEAD + events + event({}, finish, usage=usage) + chunked("[DONE]") + STREAM_END


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while True:
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            length = int(head.split(b"content-length:")[1].split(b"\r\n")[0])
            is_responses = head.startswith(b"post /v1/responses")
            writer.write(await reply_to(await reader.readexactly(length), is_responses))
    except (OSError, asyncio.IncompleteReadError):
        writer.close()


async def start(port: int = 0) -> asyncio.Server:
    return await asyncio.start_server(serve, "127.0.0.1", port, backlog=4096, limit=1 << 24)
