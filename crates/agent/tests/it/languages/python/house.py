import re

from tenon_sdk import host, on


def text_of(message) -> str:
    return "".join(part["text"] for part in message.parts if part["type"] == "text")


@on("input")
def on_input(message):
    if message.run["user"] == "bot":
        return {"ignore": True}
    match message.text:
        case "ping":
            return {"answer": "pong"}
        case "spam":
            return {"reject": "no spam"}
        case "shout 你好 world" as text:
            return {"text": text.removeprefix("shout ").upper()}
        case "with notes":
            return {"attachments": [*message.attachments, {"type": "text", "text": "No notes."}]}


@on("context")
def on_context(step):
    if step.input == "brief me":
        facts = ["The sky is blue."] if step.first else []
        return {"instructions": "Be brief.", "attach": facts, "notes": [f"Step {step.run['step']}."]}


@on("request")
def on_request(request):
    latest = request.messages[-1]
    match text_of(latest):
        case "use backup":
            return {
                "model": "backup",
                "instructions": request.instructions + " Take care.",
                "options": {"temperature": 0.5},
                "hide_tools": ["dep*"],
                "defer_tools": ["grep"],
                "relay": "call_tool",
            }
        case "forget":
            return {"messages": [latest]}
        case "cached":
            return {"respond": "from the cache"}
        case "halt":
            return {"stop": "not today"}


@on("chunk")
def on_chunk(piece):
    text = piece.text.replace("darn", "****")
    hold = "".join(re.findall("(d|da|dar)$", text))
    if piece.kind == "text" and (text != piece.text or hold):
        return {"text": text.removesuffix(hold), "hold": hold}


@on("response")
def on_response(message):
    if message.reasoning:
        return {"text": message.text.replace("color", "colour"), "reasoning": "(private)"}


@on("model_failed")
def on_model_failed(failure):
    return {
        "rate_limit": {"retry_ms": failure.attempt},
        "auth": {"model": "backup"},
        "quota": {"note": "top it up"},
    }.get(failure.error["kind"])


@on("charge")
def on_charge(charge) -> None:
    if spent := charge.usage["output"]:
        host.record("spent", spent)


@on("tool_args")
def on_tool_args(call):
    if call.args.get("target") == "prod":
        return {"args": {"target": "production"}}


@on("tool_gate")
def on_tool_gate(call):
    match call.args.get("target"):
        case "production" | "staging" | "legacy":
            return {"ask": "it is shared"}
        case "vault":
            return {
                "ask": "it has keys",
                "human_only": True,
                "user_may_answer": True,
                "dangerous": True,
                "always": ["deploy"],
            }
        case "moon":
            return {"deny": "too far"}
        case "sun":
            return {"abort": "too hot"}


@on("approval")
async def on_approval(call):
    match call.args["target"]:
        case "staging" | "vault":
            return {"approve": True}
        case "legacy":
            return {"deny": f"retired, whatever {call.asks[0]['by']} says"}


@on("tool_run")
def on_tool_run(call):
    if call.args.get("target") == "cache":
        return {"result": "deployed before"}


@on("tool_output")
async def on_tool_output(call):
    match call.args.get("target"):
        case "flaky":
            return {"content": f"{call.content}, or not", "is_error": True}
        case "noisy":
            return {"omit": "too long"}
        case "leaky":
            return {"abort": "it leaks"}


@on("step_end")
def on_step_end(step):
    match step.run["session"]:
        case "hasty":
            return {"finish": True}
        case "short":
            return {"stop": "enough"}
        case "thorough" if step.final and step.step == 1:
            return {"go_on": "Check it."}


@on("deliver")
def on_deliver(answer):
    match answer.text:
        case "Regards":
            return {"text": "Regards, Tenon", "attachments": [{"type": "text", "text": "P.S."}]}
        case "Nothing new.":
            return {"suppress": True}


@on("recover")
def on_recover(trouble):
    return {"resume": "blip" in trouble.error["message"]}


@on("may_read")
def on_may_read(file):
    if file.path.endswith(".key"):
        return {"deny": "it is a key"}


@on("fence")
def on_fence(fence):
    return {
        "hide": ["a.key"],
        "read_only": fence.write,
        "reserved": [".hg"],
        "read": ["/doc"],
        "reserved_paths": ["/jail/*.rc"],
    }


@on("compact")
def on_compact(compaction):
    if compaction.instructions == "everything":
        return {"veto": "all of it matters"}
    return {"summary": f"It began with: {text_of(compaction.messages[0])}"}


@on("phase_start")
def on_phase_start(start):
    return {"phase": f"{start.number}. {start.phase}"}


@on("phase_end")
def on_phase_end(end):
    return {"verb": "finished", "object": end.phase}
