// Runs a formatter on each file that a tool has written, and tells the model.
//
//   [ext.format-on-edit.formatters]          # by the end of the file's name; "" turns one off
//   ts = "prettier --write"
//   [ext.permissions]                        # the formatter passes the gates like any command
//   allow = ["bash(rustfmt *)", "bash(prettier *)"]

const FORMATTERS = #{ rs: "rustfmt", py: "ruff format", go: "gofmt -w" } + config(#{ formatters: #{} }).formatters;

fn quoted(text) { "'" + text.replace("'", `'\''`) + "'" }

// Gates are told where a path really leads. Scratch data lasts for the one call.
on("tool_gate", |call| { scratch_set("writes", call.effects.writes); });

on("tool_output", #{ allow_progress: true }, |call| {
    if call.is_error { return; }
    let notes = "";
    for path in scratch_get("writes") ?? [] {
        let formatter = FORMATTERS[path.split(".")[-1]] ?? "";
        if formatter == "" { continue; }
        let result = call_tool("bash", #{ command: `${formatter} ${quoted(path)}` });
        notes += if result.is_error {
            `${"\n"}${formatter} failed: ${text_of(result.content)}`
        } else {
            `${"\n"}Formatted with ${formatter}: read the file before you edit it again.`
        };
    }
    if notes != "" { #{ content: text_of(call.content) + notes } }
});
