// Denies force pushes: `-f` alone or among other letters, `--force`, `--force-with-lease`, `--mirror`
// and `+branch`, wherever they stand in a shell line.
//
// It errs towards denying a line that only quotes one. It cannot see into variables, scripts or your
// git aliases, so protect important branches on the server too.

const PUSH = `\bgit\s+(?:-.*?[\s=])?push\b(.*)`;
const FORCE = `\s(-[46dnquv]*f|--forc|--m|\+\S)`;
const FORCE_BY_SETTING = `(?i)\sremote\.\S+\.(push=\+|mirror)`;
const SUBSTITUTION = "\\$\\([^()]*\\)|`[^`]*`";

// The commands of a line, without their quotes.
fn commands(line) {
    let line = line.regex_replace(`\\\r?\n|["'\\]|[<>]&|&>`, "");
    let inner = "";
    while line.regex_match(SUBSTITUTION) {
        for found in line.regex_find_all(SUBSTITUTION) { inner += "\n" + found.regex_replace("^\\$|`", ""); }
        line = line.regex_replace(SUBSTITUTION, "_");
    }
    (line + inner).regex_split(`[;&|\n]`)
}

on("tool_gate", |call| {
    if call.name != "bash" { return; }
    for command in commands(call.args.command) {
        let push = command.regex_captures(PUSH);
        if push != () && (push[1].regex_match(FORCE) || command.regex_match(FORCE_BY_SETTING)) {
            return #{ deny: "no force pushes: add a commit, or ask the user to push" };
        }
    }
});
