from tenon import call, command, config, event, hook, serve, tool

match config["uses"]:
    case "event":
        event("run_end")(lambda _: None)
    case "context":
        hook("context")(lambda _: {"instructions": "Be modest."})
    case "command":
        command("hello", "Greets.")(lambda _: "Hello")
    case "gate":
        hook("tool_gate")(lambda _: None)
    case "tool":
        tool("nothing", "Does nothing.")(lambda _: {"content": ""})
    case "callback":
        command("deploy", "Deploys.")(lambda _: call("call_tool", name="deploy", args={"target": "test"})["text"])

serve()
