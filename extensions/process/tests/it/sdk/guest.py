import asyncio
import os
import sqlite3
import subprocess
import sys
import threading
from typing import Annotated, Literal, Optional

from tenon_sdk import async_host, background, channel, host, on, remove_tool, route, state, tool

print("loading", end="")
database = sqlite3.connect(":memory:")
released = threading.Event()


@on("tool_gate")
def guard(call):
    how = call.args.get("how")
    if how == "print":
        print('{"jsonrpc": "2.0", "id": 2, "result": null}', end="")
        subprocess.run(["printf", "half a line"], check=True)
        database.execute("SELECT 1")
        return {"deny": "printed"}
    if how == "raise":
        raise ValueError("boom")
    if how == "exit":
        sys.exit(0)
    if how == "typo":
        return call.run.channel or call.run.parent or call.tool
    if how == "odd":
        return {1, 2}
    if how == "huge":
        return {"deny": "x" * (17 << 20)}
    if how == "unawaited":
        return None if async_host.confirm("Sure?") else {"deny": "they said no"}
    if how == "surrogate":
        return {"deny": "half \ud83d"}


@tool
def pid():
    return str(os.getpid())


@tool(read_only=True)
def wait():
    released.wait()
    return "released"


@tool(read_only=True)
async def release():
    released.set()
    return (await async_host.call_tool("work")).text


@tool(timeout="200ms")
async def forever():
    try:
        await asyncio.Event().wait()
    finally:
        open(os.environ["TENON_DATA_DIR"] + "/cancelled", "w").close()


@tool
def count():
    return state.update("count", lambda old: (old or 0) + 1, scope="agent")


@tool
def typed(text: str, tags: "list[str]", mode: Literal["a", "b"] = "a", n: Annotated[Optional[int], "How many"] = None):
    """Takes
    several."""


@tool
def swap():
    tool("later", "Came later.")(lambda: "late")
    remove_tool("swap")


@on("run_end")
def observer():
    raise ValueError("observed badly")


@background
def beside():
    state.set("background", host.run_info() is None, scope="agent")
    threading.Event().wait()


@tool
def started():
    return state.get("background", scope="agent")


@route("POST", "/echo/{name}")
def echo(request):
    return {"status": 201, "headers": {"x-name": request.params["name"]}, "body": request.body}


channel("news", lambda subscriber: [subscriber.user])
