// Denies force pushes, and asks before work that is not committed is thrown away.
on("tool_gate", |call| {
    if call.name != "bash" { return; }
    let line = call.args.command ?? "";
    if line.regex_match(`\bgit\b.*\spush\b.*\s(--force|-f)(\s|$)`) {
        #{ deny: "no force pushes; use --force-with-lease" }
    } else if line.regex_match(`\bgit\b.*\sreset\b.*\s--hard(\s|$)`) {
        #{ ask: "this throws away changes that are not committed" }
    }
});
