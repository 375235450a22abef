from tenon import Json, call, command, declare, event, follow, serve, settings, tool, update

SETTINGS = settings(greeting="Hello")
NAME = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}

declare("points", {"name": "greeting", "reply": ["text"], "schema": {"properties": {"text": {"type": "string"}}}})
declare("emits", "greeted")


@tool("greet", "Greets somebody.", parameters=NAME, read_only=True)
def greet(args: Json) -> Json:
    call("progress", text="clearing my throat")
    greeting = {"text": f"{SETTINGS['greeting']}, {args['name']}!"}
    greeting = call("dispatch", point="greeting", event=greeting)["event"]
    call("emit", name="greeted", fields={"name": args["name"]})
    return {"content": greeting["text"]}


@tool("risky", "Needs approval.", requires_approval=True)
def risky(_: Json) -> Json:
    return {"content": "done"}


@tool("broken", "Fails.")
def broken(_: Json) -> Json:
    raise RuntimeError("out of order")


@tool("relay", "Deploys.", parameters=NAME)
def relay(args: Json) -> Json:
    result = call("call_tool", name="deploy", args={"target": args["name"]})
    return {"content": result["content"], "is_error": result["is_error"]}


@tool("muse", "Asks the model.")
def muse(_: Json) -> Json:
    return {"content": call("generate", prompt="A word?", purpose="musing")["text"]}


@command("visit", "Counts visits.")
def visit(_: Json) -> Json:
    counts = [update("visits", lambda n: (n or 0) + 1, scope) for scope in ("session", "user", "agent")]
    return " ".join(map(str, counts))


@command("note", "Keeps a note.")
def note(line: Json) -> Json:
    call("record", kind="note", data=line)
    return {"text": f"{len(call('records', kind='note'))} kept", "prompt": f"Remember {line}."}


@event("run_start")
@event("tool_call")
@event("tool_result")
@event("run_end")
def see(event: Json) -> None:
    update("seen", lambda seen: [*(seen or []), f"{event['type']} for {event['run']['user']}"])


@follow
def keep_answers(followed: Json) -> None:
    for entry in followed["entries"]:
        if entry["type"] == "run_end":
            call("state_set", scope="agent", key=followed["session"], value=entry["text"])


serve()
