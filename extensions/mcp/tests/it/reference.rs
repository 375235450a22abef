//! The protocol's own servers, which scripts/services/mcp.sh installs.

use tenon_mcp::{McpFile, State};

use crate::support::*;

#[tokio::test]
#[ignore = "needs the MCP reference servers"]
async fn the_reference_servers_work() {
    let variable = |name| std::env::var(name).expect("run this through scripts/test-services");
    let entry = |name: &str, argument: &str| {
        let modules = variable("TENON_TEST_MCP_MODULES");
        let script = format!("{modules}/@modelcontextprotocol/server-{name}/dist/index.js");
        json!({ "command": variable("TENON_TEST_NODE"), "args": [script, argument] })
    };
    let rig = Rig::new([]);
    let entries = json!({ "all": entry("everything", "stdio"), "fs": entry("filesystem", ".") });
    let text = json!({ "mcpServers": entries }).to_string();
    let file = McpFile::parse(&rig.folder.path().join(".mcp.json"), text.as_bytes());
    let mcp = Mcp::default().file(file.unwrap());

    let servers = mcp.clone().servers().unwrap();
    for status in servers.statuses().await {
        assert_eq!((status.state, status.warnings), (State::Connected, vec![]));
    }
    servers.close().await;

    let agent = rig.approving(mcp).build().unwrap();
    let call = async |tool, args| json!(call(&agent, tool, args).await).to_string();
    for (tool, args, expected) in [
        ("all__echo", json!({ "message": "你好" }), "Echo: 你好"),
        ("all__get-tiny-image", json!({}), "image/png"),
        ("all__list_resources", json!({}), "{resourceId}"),
        (
            "all__read_resource",
            json!({ "uri": "demo://resource/dynamic/text/1" }),
            "Resource 1",
        ),
        ("all__trigger-elicitation-request", json!({}), "decline"),
    ] {
        assert!(call(tool, args).await.contains(expected), "{tool}");
    }
    call(
        "fs__write_file",
        json!({ "path": "笔记.txt", "content": "一" }),
    )
    .await;
    assert_eq!(rig.read("笔记.txt"), "一");
    agent.shutdown().await;
}
