//! How the `tenon` program sets this up.

use std::path::PathBuf;

use serde_json::Value;
use tenon_core::{AgentBuilder, BoxError, ConfigError};
use tenon_kit::{
    bundled::{Context, Description},
    secrets::SecretRules,
};

use crate::SkillMemory;

/// Memory is on when its table is set.
pub fn description() -> Description {
    Description::new("memory", "Remembers each user from one session to the next")
        .settings::<crate::provider::Config>()
        .needs_table()
        .path("path")
        .protected_folder(folder)
        .adds(add)
}

/// The folder that has each user's memory, unless memory is off.
pub fn folder(context: &dyn Context) -> Result<Option<PathBuf>, BoxError> {
    if !context.is_on() {
        return Ok(None);
    }
    if !context.table().contains_key("path") {
        return Ok(Some(context.program().data_folder.join("memory")));
    }
    let wrong = || ConfigError::new(["path"], "expected the path of a folder");
    Ok(Some(context.path(&["path"]).ok_or_else(wrong)?))
}

fn add(agent: AgentBuilder, context: &mut dyn Context) -> Result<AgentBuilder, BoxError> {
    // Secrets stay out of memory even if `redact` is disabled.
    let redact = context.table_of("redact").unwrap_or_default();
    let patterns = redact.get("patterns").and_then(Value::as_array);
    let patterns = patterns.into_iter().flatten().filter_map(Value::as_str);
    let secrets = SecretRules::default()
        .values(&context.guarded().redacted)
        .patterns(patterns);
    let mut memory = SkillMemory::new(folder(context)?.unwrap_or_default())
        .secrets(secrets)
        .read_only(!context.program().saves);
    context.table_mut().shift_remove("path");
    if let Some(preset) = context.fixed_preset() {
        memory = memory.model(preset);
        if !context.is_fixed(&["model"]) {
            context.table_mut().shift_remove("model");
        }
    }
    if context.is_on()
        && let Some(Value::String(preset)) = context.table().get("model")
    {
        let found = context.check_preset(preset);
        found.map_err(|why| ConfigError::new(["model"], why))?;
    }
    Ok(agent.with_context_provider(memory))
}
