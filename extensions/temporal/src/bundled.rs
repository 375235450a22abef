//! How the `tenon` program sets this up.

use tenon_core::{BoxError, ConfigError};
use tenon_kit::bundled::{Context, Description};

use crate::Settings;

/// Servers and workers read the table at their start. An agent only checks it.
pub fn description() -> Description {
    let mut description = Description::new("temporal", "Hands a server's runs to workers")
        .needs_table()
        .outside_agent()
        .secret("api_key_env")
        .path("ca_file")
        .path("cert_file")
        .path("key_file")
        .adds(|agent, context| settings(context).map(|_| agent));
    description.missing_feature = cfg!(not(feature = "sdk")).then_some("temporal");
    description
}

/// How to reach Temporal, if runs are to go through it.
pub fn settings(context: &dyn Context) -> Result<Option<Settings>, BoxError> {
    if !context.is_on() {
        return Ok(None);
    }
    let mut table = context.table().clone();
    let enabled = table.shift_remove("enabled");
    if enabled.is_some_and(|flag| !flag.is_boolean()) {
        return Err(ConfigError::new(["enabled"], "expected true or false").into());
    }
    let mut settings: Settings = ConfigError::parse(&table.into())?;
    settings.check()?;
    if let Some(name) = &settings.api_key_env {
        settings.api_key = context.program().variable(name);
    }
    settings.ca_file = context.path(&["ca_file"]).or(settings.ca_file);
    settings.cert_file = context.path(&["cert_file"]).or(settings.cert_file);
    settings.key_file = context.path(&["key_file"]).or(settings.key_file);
    Ok(Some(settings))
}
