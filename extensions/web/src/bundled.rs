//! How the `tenon` program sets this up.

use serde::Deserialize;
use serde_json::Value;
use tenon_core::{ConfigError, Offer};
use tenon_kit::bundled::{Description, Equipment, Program};

use crate::Web;

/// The web tools also serve agent files' `web_search`.
pub fn description() -> Description {
    Description::new("web", "Fetches pages and searches the web")
        .secret_variables(|table| Web::key_variables(Some(table)))
        .tool_kind("web_search", tool_kind)
        .adds(|agent, context| Ok(agent.with(Web::default().variables(context.program().lookup()))))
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
