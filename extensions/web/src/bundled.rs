//! How the `tenon` program sets this up.

use serde::Deserialize;
use serde_json::Value;
use tenon_core::{ConfigError, Offer};
use tenon_kit::bundled::{Description, Equipment, Program};

use crate::{SearchService, Web};

/// The web tools also serve agent files' `web_search`.
pub fn description() -> Description {
    Description::new("web", "Fetches pages and searches the web")
        .settings::<crate::extension::Settings>()
        .secret_variables(key_variables)
        .tool_kind("web_search", tool_kind)
        .adds(|agent, context| Ok(agent.with(Web::default().variables(context.program().lookup()))))
}

/// The variables that may hold a search key, given the `[ext.web]` table.
fn key_variables(table: &Value) -> Vec<String> {
    let usual = [SearchService::Brave, SearchService::Tavily].map(SearchService::key_variable);
    let configured = table["search"]["api_key_env"].as_str();
    let names = usual.into_iter().chain([configured]).flatten();
    names.map(str::to_owned).collect()
}

/// The service is the user's to choose, in `[ext.web.search]`, so the entry has no settings.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ToolEntry {
    #[serde(rename = "kind")]
    _kind: String,
    /// Only a label in this format.
    #[serde(rename = "name")]
    _name: Option<String>,
    description: Option<String>,
}

fn tool_kind(entry: &Value, _: &Program) -> Result<Equipment, ConfigError> {
    let entry: ToolEntry = ConfigError::parse(entry)?;
    let mut offer = Offer::tool("web_search");
    if let Some(description) = entry.description {
        offer = offer.description(description);
    }
    Ok(Equipment::offering([offer]))
}
