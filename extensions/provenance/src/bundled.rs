//! How the `tenon` program sets this up.

use serde_json::Value;
use tenon_core::{AgentBuilder, BoxError};
use tenon_kit::bundled::{Context, Description};

use crate::{NAME, Provenance};

/// It is on by default.
pub fn description() -> Description {
    Description::new(NAME, "Keeps outside text from choosing where data goes")
        .settings::<crate::extension::Settings>()
        .adds(add)
}

fn add(agent: AgentBuilder, context: &mut dyn Context) -> Result<AgentBuilder, BoxError> {
    let program = context.program();
    let mut folders = vec![
        program.config_folder.clone(),
        program.organisation_folder.clone(),
    ];
    if context.is_folder_trusted() {
        // A trusted folder above the repository does not vouch for all that is cloned below it.
        let roots = context.project_roots().into_iter();
        let trusted = roots.filter(|it| it.is_trusted).map(|it| it.applies_at);
        folders.extend(trusted.rev().find(|root| root.join(".git").exists()));
        folders.push(program.folder.clone());
    }
    let trusting = folders.into_iter();
    let provenance = trusting.fold(Provenance::default(), Provenance::trust_folder);

    // Whoever opens one private host to the web tools has named it. A pattern names none.
    let web = context.table_of("web").unwrap_or_default();
    let opened = web.get("allow_hosts").and_then(Value::as_array);
    let hosts = opened.into_iter().flatten().filter_map(Value::as_str);
    let named = hosts.filter(|host| !host.contains(['*', '/']));
    Ok(agent.with(named.fold(provenance, Provenance::name_host)))
}
