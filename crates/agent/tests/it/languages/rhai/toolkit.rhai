const SETTINGS = config(#{ greeting: "Hello" });
const NOTHING = #{ type: "object" };
const NAME = #{ type: "object", properties: #{ name: #{ type: "string" } }, required: ["name"] };

define_point("greeting", #{ reply: ["text"], schema: #{ properties: #{ text: #{ type: "string" } } } });
define_event("greeted");

tool("greet", "Greets somebody.", NAME, #{ read_only: true }, |args| {
    progress("clearing my throat");
    let greeting = dispatch("greeting", #{ text: `${SETTINGS.greeting}, ${args.name}!` }).event;
    emit("greeted", #{ name: args.name });
    greeting.text
});
tool("risky", "Needs approval.", NOTHING, #{ requires_approval: true }, || "done");
tool("broken", "Fails.", NOTHING, || { throw "out of order"; });
tool("relay", "Deploys.", NAME, |args| call_tool("deploy", #{ target: args.name }));
tool("muse", "Asks the model.", NOTHING, || generate(#{ prompt: "A word?", purpose: "musing" }).text);

command("visit", "Counts visits.", || {
    let counts = ["session", "user", "agent"].map(|scope| state_update(scope, "visits", |n| (n ?? 0) + 1));
    `${counts[0]} ${counts[1]} ${counts[2]}`
});
command("note", "Keeps a note.", |line| {
    record("note", line);
    #{ text: `${records("note").len()} kept`, prompt: `Remember ${line}.` }
});

for name in ["run_start", "tool_call", "tool_result", "run_end"] {
    on(name, |event| state_update("seen", |seen| (seen ?? []) + [`${event.type} for ${event.run.user}`]));
}
follow(|entry| if entry.type == "run_end" { state_set("agent", entry.session, entry.text) });
