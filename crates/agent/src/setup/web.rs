//! The web tools, for the config and for agent files.

use serde::Deserialize;
use serde_json::Value;
use tenon_core::{ConfigError, Offer};
use tenon_web::Web;

use super::Setup;
use crate::declarative::Equipment;

pub(super) fn extension(setup: &Setup) -> Web {
    let variables = setup.variables.clone();
    Web::default().variables(move |name| variables(name))
}

/// The service is the user's to choose, in `[ext.web.search]`, so the entry has no settings.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    #[serde(rename = "kind")]
    _kind: String,
    /// Only a label in this format.
    #[serde(rename = "name")]
    _name: Option<String>,
    description: Option<String>,
}

pub(super) fn search_kind(entry: &Value) -> Result<Equipment, ConfigError> {
    let entry: Entry = ConfigError::parse(entry)?;
    let offer = entry
        .description
        .iter()
        .fold(Offer::tool("web_search"), Offer::description);
    Ok(Equipment::offering([offer]))
}
