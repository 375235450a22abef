//! The bundled extensions. Each describes itself, and this is the only list of them.

use tenon_core::ConfigError;
use tenon_kit::bundled::Description;
use tenon_standard::bundled as standard;

/// An agent file's own tools load just before this extension.
pub(super) const AFTER_AGENT_FILE: &str = "subagents";

/// The first description in a build with the feature, and else the second.
macro_rules! optional {
    ($feature:literal, $present:expr, $absent:expr) => {{
        #[cfg(feature = $feature)]
        let description = $present;
        #[cfg(not(feature = $feature))]
        let description = $absent;
        description
    }};
}

/// In load order, which is the order of hooks with the same priority.
#[rustfmt::skip]
pub(super) fn bundled() -> Vec<Description> {
    vec![
        tenon_sandbox::bundled::description(),
        tenon_memory::bundled::description(),
        tenon_workspace::bundled::description(),
        tenon_permissions::bundled::description(),
        super::access::description(),
        tenon_provenance::bundled::description(),
        tenon_undo::bundled::description(),
        standard::redact(),
        optional!("images", tenon_images::bundled::description(), missing("images")),
        standard::truncate(),
        standard::retry(),
        standard::fallback(),
        standard::mend(),
        standard::stall(),
        standard::compaction(),
        standard::budget(),
        standard::plan(),
        standard::ask_user(),
        optional!("web", tenon_web::bundled::description(), missing("web")),
        tenon_skills::bundled::description(),
        optional!("mcp", tenon_mcp::bundled::description(),
            missing("mcp").project_file(tenon_kit::bundled::ProjectFile::new(".mcp.json"))),
        optional!("openapi", tenon_openapi::bundled::description(), missing("openapi")),
        standard::tool_search(),
        tenon_command_hooks::bundled::description(),
        standard::subagents(),
        optional!("rag", tenon_rag::bundled::description(), missing("rag").needs_table()),
        optional!("wiki", tenon_wiki::bundled::description(), missing("wiki").needs_table()),
        optional!("chat", tenon_chat::bundled::description(), missing("chat")),
        optional!("onebot", tenon_onebot::bundled::description(), missing("onebot").needs_table()),
        tenon_temporal::bundled::description(),
    ]
}

/// Stands for the extension of a feature that this build lacks. Its settings may be guards, so its
/// table or its file is an error unless it is disabled.
#[allow(dead_code, reason = "a build with every feature lacks nothing")]
fn missing(name: &'static str) -> Description {
    let mut description = Description::new(name, "Not in this build").outside_agent();
    description.missing_feature = Some(name);
    description.adds(move |agent, context| {
        if !context.is_on() {
            return Ok(agent);
        }
        let why = super::error::lacks_feature(name);
        if let Some((path, _)) = context.files().first() {
            return Err(format!("{}: {why}", path.display()).into());
        }
        match context.table_of(name) {
            Some(_) => Err(ConfigError::new([""; 0], why).into()),
            None => Ok(agent),
        }
    })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use tenon_kit::bundled::ProjectFile;

    use crate::setup::{Folders, Setup};

    #[tokio::test]
    async fn the_table_or_file_of_a_missing_part_is_an_error_that_names_its_feature() {
        for (path, text, place) in [
            ("config.toml", "\n[ext.ghost]", "config.toml:2: ext.ghost"),
            (".ghost.json", "{}", ".ghost.json"),
        ] {
            let root = tempfile::tempdir().unwrap();
            let mut folders = Folders::under(root.path());
            folders.organisation = root.path().join("organisation");
            let ghost = super::missing("ghost").project_file(ProjectFile::new(".ghost.json"));
            let setup = Setup::new(root.path(), folders).variables(|_| None);
            let setup = setup.save(false).trust(true).with(ghost);
            let build = async || setup.read().unwrap().build().await;
            assert!(!setup.read().unwrap().is_on("ghost"));
            build().await.unwrap();

            fs::write(root.path().join(path), text).unwrap();
            let error = build().await.unwrap_err().to_string();
            assert!(error.contains(place), "{error}");
            assert!(error.contains("--features ghost"), "{error}");

            let disabled = "[ext.ghost]\nenabled = false";
            fs::write(root.path().join("config.toml"), disabled).unwrap();
            build().await.unwrap();
        }
    }
}
