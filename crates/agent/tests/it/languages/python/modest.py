from tenon_sdk import command, config, host, on, tool

match config().uses:
    case "event":
        on("run_end")(lambda: None)
    case "context":
        on("context")(lambda: {"instructions": "Be modest."})
    case "command":
        command("hello", "Greets.")(lambda: "Hello")
    case "gate":
        on("tool_gate")(lambda: None)
    case "tool":
        tool("nothing", "Does nothing.")(lambda: None)
    case "callback":
        command("deploy", "Deploys.")(lambda: host.call_tool("deploy", {"target": "test"}).text)
