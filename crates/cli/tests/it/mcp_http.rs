use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    os::unix::fs::PermissionsExt,
    sync::{Arc, Mutex},
};

use crate::{mcp_mock::*, support::*};

#[test]
fn a_login_is_kept_for_its_owner_renewed_never_shown_and_ended() {
    let valid = Arc::new(Mutex::new("first-0123456789"));
    let sandbox = Sandbox::new([]);
    let port = protected(valid.clone());
    sandbox.configure(&format!(
        "[ext.mcp.servers.s]\nurl = \"http://127.0.0.1:{port}/mcp\""
    ));
    let state = || sandbox.tenon(&["mcp", "list", "--json"]).json()[0]["state"].clone();
    assert_eq!(state(), "needs_login");
    sandbox
        .tenon(&["mcp", "login", "z"])
        .refuses(&["no MCP server `z`"]);

    let mut login = sandbox
        .command(&["mcp", "login", "s", "--no-browser"])
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(login.stderr.take().unwrap()).lines();
    let page = lines.nth(1).unwrap().unwrap();
    let after = |start, end| page.split_once(start).unwrap().1.split(end).next().unwrap();
    let visit = |state: &str| {
        let address = format!("127.0.0.1:{}", after("127.0.0.1%3A", '%'));
        let mut browser = TcpStream::connect(address).unwrap();
        let mut answer = String::new();
        write!(
            browser,
            "GET /callback?code=c0de&state={state} HTTP/1.1\r\n\r\n"
        )
        .unwrap();
        browser.read_to_string(&mut answer).unwrap();
        answer
    };
    assert!(visit("stale").contains("404") && visit(after("state=", '&')).contains("200"));
    finish(login).exits(0);
    for file in fs::read_dir(sandbox.home.join("mcp-logins")).unwrap() {
        assert_eq!(
            file.unwrap().metadata().unwrap().permissions().mode() & 0o777,
            0o600
        );
    }

    assert_eq!(state(), "connected");
    *valid.lock().unwrap() = "second-0123456789";
    let called = sandbox.tenon(&["tool", "call", "mcp__s__go", "--approve", "all"]);
    assert_eq!(called.exits(0).stdout, "got [REDACTED:mcp]\n");
    sandbox.tenon(&["mcp", "logout", "s"]).exits(0);
    assert_eq!(state(), "needs_login");
}

#[test]
fn an_agent_file_brings_its_own_server_with_headers_and_only_its_allowed_tools() {
    let port = protected(Arc::new(Mutex::new("fixed-0123456789")));
    let sandbox = Sandbox::new([Reply::call("mcp__s__go", json!({})), Reply::text("Done.")]);
    let tool = json!({
        "kind": "mcp", "name": "s", "url": format!("http://127.0.0.1:{port}/mcp"),
        "headers": { "Authorization": "Bearer fixed-0123456789" }, "allowedTools": ["go"],
    });
    sandbox.write("a.yaml", format!("kind: Prompt\nname: a\ntools: [{tool}]"));
    sandbox
        .tenon(&["run", "Go.", "--agent", "a.yaml", "--approve", "all"])
        .exits(0);
    assert_eq!(sandbox.results(), ["got [REDACTED:mcp]"]);
    let last = sandbox.server.requests().pop().unwrap().body;
    assert!(!last["tools"].to_string().contains("mcp__s__other"));
}
