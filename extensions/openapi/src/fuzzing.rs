//! The entry point for `fuzz/`.

use std::sync::Arc;

use tenon_core::{ConfigError, Tool};

use crate::{Api, Auth, documents::Documents, extension::Service};

/// The tools of a document's text. The files that it refers to are read, and no URL is fetched.
pub fn tools(text: &str) -> Result<Vec<Arc<dyn Tool>>, ConfigError> {
    let api = Api::new(format!("{text}\n")).auth(Auth::api_key("KEY"));
    let documents = Documents::open(&api.spec).map_err(|why| ConfigError::new(["spec"], why))?;
    Ok(Service::new("api", api, Default::default())?
        .tools(&documents)?
        .0)
}
