use std::sync::{Arc, Mutex};

use tenon_core::Agent;
use tenon_mcp::{McpTool, State};

use crate::support::*;

#[tokio::test]
async fn a_program_takes_one_tool_or_a_whole_server_as_a_context_provider() {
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

#[tokio::test]
async fn a_header_is_sent_as_given_and_a_login_is_asked_for_stored_and_renewed() {
    let valid = Arc::new(Mutex::new("first-0123456789"));
    let url = format!("http://127.0.0.1:{}/mcp", protected(valid.clone()));
    let rig = Rig::new([]);
    let answer = async |mcp| {
        let agent = rig.approving(mcp).build().unwrap();
        call(&agent, "s__go", json!({}))
            .await
            .content
            .text()
            .into_owned()
    };
    let with_header = Server::url(&url).header("Authorization", "Bearer first-0123456789");
    assert_eq!(answer(rig.mcp(with_header)).await, "got [REDACTED:mcp]");

    let mcp = rig.mcp(Server::url(url)).logins_in(rig.folder.path());
    let servers = mcp.clone().servers().unwrap();
    assert_eq!(servers.statuses().await[0].state, State::NeedsLogin);
    let login = servers.login("s").await.unwrap();
    let (_, state) = login.url().split_once("state=").unwrap();
    let pasted = format!("http://localhost/callback?code=c0de&state={state}");
    login.finish(async { pasted }).await.unwrap();
    assert_eq!(servers.statuses().await[0].state, State::Connected);

    *valid.lock().unwrap() = "second-0123456789";
    assert_eq!(answer(mcp).await, "got [REDACTED:mcp]");
}
