//! How the `tenon` program sets this up.

use tenon_index::Environment;
use tenon_kit::bundled::{Description, Role};

use crate::Rag;

/// Retrieval is on when its table is set, and by default covers the project that sets it.
pub fn description() -> Description {
    Description::new("rag", "Finds passages in your files")
        .settings::<crate::provider::Settings>()
        .needs_table()
        .admin_tools(&["rag_search"])
        .key("paths.*", Role::ProjectPath)
        .key("index", Role::ProjectPath)
        .key("embeddings.path", Role::ProjectPath)
        .secret("embeddings.api_key_env")
        .adds(|agent, context| {
            let environment = context.program().service::<Environment>().cloned();
            let rag = Rag::new([context.root_of(&[])]);
            Ok(agent.with_context_provider(rag.environment(environment.unwrap_or_default())))
        })
}
