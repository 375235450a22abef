from tenon_sdk import async_host, command, config, define_event, define_point, follow, host, on, state, tool

SETTINGS = config(greeting="Hello")

define_point("greeting", reply=["text"], schema={"properties": {"text": {"type": "string"}}})
define_event("greeted")


@tool(read_only=True)
def greet(name: str):
    """Greets somebody."""
    host.progress("clearing my throat")
    greeting = host.dispatch("greeting", {"text": f"{SETTINGS.greeting}, {name}!"}).event
    host.emit("greeted", {"name": name})
    return greeting.text


@tool(requires_approval=True)
def risky():
    """Needs approval."""
    return "done"


@tool
def broken():
    """Fails."""
    raise RuntimeError("out of order")


@tool
def relay(name: str):
    """Deploys."""
    return host.call_tool("deploy", {"target": name})


@tool
async def muse():
    """Asks the model."""
    return (await async_host.generate("A word?", purpose="musing")).text


@command
def visit():
    """Counts visits."""
    counts = [state.update("visits", lambda n: (n or 0) + 1, scope=scope) for scope in ("session", "user", "agent")]
    return " ".join(map(str, counts))


@command
def note(line):
    """Keeps a note."""
    host.record("note", line)
    return {"text": f"{len(host.records('note'))} kept", "prompt": f"Remember {line}."}


@on("run_start")
@on("tool_call")
@on("tool_result")
@on("run_end")
def see(event):
    state.update("seen", lambda seen: [*(seen or []), f"{event.type} for {event.run.user}"])


@follow
def keep_answers(followed):
    for entry in followed.entries:
        if entry.type == "run_end":
            state.set(followed.session, entry.text, scope="agent")
