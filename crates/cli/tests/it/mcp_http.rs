use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    os::unix::fs::PermissionsExt,
    sync::{Arc, Mutex},
};

use crate::{mcp_mock::*, support::*};

/// Takes only the token in `valid`, and its tool repeats the token that it was given.
fn protected(valid: Arc<Mutex<&'static str>>) -> u16 {
    http(move |head, body| {
        let header = |name| {
            head.lines()
                .find_map(|l| l.strip_prefix(name))
                .unwrap_or_default()
        };
        let base = format!("http://{}", header("host: "));
        let token = header("authorization: Bearer ");
        let request: Value = serde_json::from_str(body).unwrap_or_default();
        let tokens = |access| json!({ "access_token": access, "token_type": "Bearer", "refresh_token": "refresh-0123456789" });
        let result = |result| json!({ "jsonrpc": "2.0", "id": request["id"], "result": result });
        let (status, answer) = match (head.split(' ').nth(1).unwrap(), request["method"].as_str()) {
            ("/.well-known/oauth-authorization-server", _) => (
                200,
                json!({
                    "issuer": base, "authorization_endpoint": format!("{base}/authorize"),
                    "token_endpoint": format!("{base}/token"), "registration_endpoint": format!("{base}/register"),
                }),
            ),
            ("/register", _) => (201, json!({ "client_id": "c", "redirect_uris": [] })),
            ("/token", _) if body.contains("refresh_token=refresh-") => {
                (200, tokens("second-0123456789"))
            }
            ("/token", _) if body.contains("code=c0de") => (200, tokens("first-0123456789")),
            ("/mcp", _) if token != *valid.lock().unwrap() => {
                return (401, "www-authenticate: Bearer\r\n".into(), json!({}));
            }
            ("/mcp", Some("initialize")) => (200, result(greeting())),
            ("/mcp", Some("notifications/initialized")) => (202, json!({})),
            ("/mcp", Some("tools/list")) => (200, result(tools(&["go", "other"]))),
            ("/mcp", Some("tools/call")) => (200, result(says(format!("got {token}")))),
            _ => (404, json!({})),
        };
        (status, String::new(), answer)
    })
}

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

#[tokio::test]
async fn a_program_takes_one_tool_or_a_whole_server_as_a_context_provider() {
    use tenon_agent::{
        Agent, Outcome,
        mcp::{Mcp, McpTool, Server},
        testing::{ScriptedModel, Turn},
    };
    let port = protected(Arc::new(Mutex::new("")));
    let server = || Server::url(format!("http://127.0.0.1:{port}/mcp"));
    let unknown = McpTool::connect("s", server(), "othre").await.unwrap_err();
    assert!(unknown.to_string().contains("`other`"), "{unknown}");
    let turns = || [Turn::call("mcp__s__go", json!({})), Turn::text("Done.")];
    let builder = || Agent::builder("a").model(ScriptedModel::new(turns()));

    let tool = McpTool::connect("s", server(), "go").await.unwrap();
    let session = builder()
        .with_tool(tool.without_approval())
        .build()
        .unwrap()
        .session("s");
    session.run("Go.").await.unwrap();
    assert_eq!(session.history().await.unwrap()[2].text(), "got ");

    let mcp = Mcp::default().server("s", server()).startup_wait(TIMEOUT);
    let builder = builder().limits(|limits| limits.hook_timeout = TIMEOUT);
    let agent = builder
        .with_context_provider(mcp.provider().unwrap())
        .build()
        .unwrap();
    assert_eq!(
        agent.session("s").run("Go.").await.unwrap().outcome,
        Outcome::Waiting
    );
}
