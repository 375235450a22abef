switch config().uses {
    "event" => on("run_end", || ()),
    "context" => on("context", || #{ instructions: "Be modest." }),
    "command" => command("hello", "Greets.", || "Hello"),
    "gate" => on("tool_gate", || ()),
    "tool" => tool("nothing", "Does nothing.", #{ type: "object" }, || ""),
    "callback" => command("deploy", "Deploys.", || call_tool("deploy", #{ target: "test" }).content),
}
