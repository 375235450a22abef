//! Whether each MCP server can be used.

use tenon_agent::{
    mcp::{self, State},
    setup::Config,
};

use super::{Finding, Status};

pub async fn servers(config: &Config, offline: bool) -> Vec<Finding> {
    // A wrong entry is among the findings on extensions.
    let Some(servers) = config.mcp_servers().ok().filter(|_| !offline) else {
        return Vec::new();
    };
    let statuses = servers.statuses().await;
    servers.close().await;
    statuses.into_iter().map(finding).collect()
}

fn finding(server: mcp::Status) -> Finding {
    let name = format!("mcp {}", server.name);
    let error = server.error.unwrap_or_default();
    match server.state {
        State::Connected if server.warnings.is_empty() => {
            Status::Ok.of(&name, format!("tools: {}", server.tools.len()))
        }
        State::Connected => {
            Status::Warning.of(&name, format!("skipped {}", server.warnings.join("; ")))
        }
        State::Disabled => Status::Skipped.of(&name, "it is switched off"),
        State::NeedsLogin => Status::Warning.of(&name, error),
        _ => Status::Error
            .of(&name, error)
            .fix("correct its entry; `TENON_LOG=debug tenon mcp list` shows its log"),
    }
}
