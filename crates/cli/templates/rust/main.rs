//! Denies force pushes, and asks before work that is not committed is thrown away.
//!
//! After a change, run `cargo extension` in the extension's folder.

mod json;

use std::io::{self, Write};

use json::Json;

/// Gives the reply, or null to pass.
fn tool_gate(call: &Json) -> Json {
    if call["name"].text() != "bash" {
        return Json::Null;
    }
    let words: Vec<_> = call["args"]["command"].text().split_whitespace().collect();
    let has = |word| words.contains(&word);
    if has("git") && has("push") && (has("--force") || has("-f")) {
        Json::entry("deny", "no force pushes; use --force-with-lease")
    } else if has("git") && has("reset") && has("--hard") {
        Json::entry("ask", "this throws away changes that are not committed")
    } else {
        Json::Null
    }
}

fn answer(method: &str, params: &Json) -> Json {
    match (method, params["point"].text()) {
        ("initialize", _) => Json::entry("hooks", Json::List(vec!["tool_gate".into()])),
        ("hook", "tool_gate") => tool_gate(&params["event"]),
        _ => Json::Null,
    }
}

/// JSON-RPC, a message a line. Stdout is for that alone: log to stderr.
fn main() -> io::Result<()> {
    for line in io::stdin().lines() {
        let request = Json::parse(&line?).ok_or(io::ErrorKind::InvalidData)?;
        let id = &request["id"];
        if *id != Json::Null {
            let result = answer(request["method"].text(), &request["params"]);
            let reply = format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#);
            writeln!(io::stdout(), "{reply}")?;
        }
    }
    Ok(())
}
