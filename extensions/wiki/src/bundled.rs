//! How the `tenon` program sets this up.

use tenon_core::{AgentBuilder, BoxError};
use tenon_index::Environment;
use tenon_kit::bundled::{Context, Description, Role};

use crate::Wiki;

/// The wiki is on when its table is set, and by default is `wiki/` in the project that sets it.
pub fn description() -> Description {
    Description::new("wiki", "Reads and keeps a folder of linked Markdown pages")
        .settings::<crate::provider::Settings>()
        .needs_table()
        .admin_tools(&["wiki_*"])
        .key("path", Role::ProjectPath)
        .key("index", Role::ProjectPath)
        .key("embeddings.path", Role::ProjectPath)
        .secret("embeddings.api_key_env")
        .adds(add)
}

fn add(agent: AgentBuilder, context: &mut dyn Context) -> Result<AgentBuilder, BoxError> {
    // Unless it has embeddings of its own, it uses those of retrieval.
    let mut retrieval = context.table_of("rag").unwrap_or_default();
    if let Some(embeddings) = retrieval.remove("embeddings") {
        let table = context.table_mut();
        table.entry("embeddings").or_insert(embeddings);
    }
    let environment = context.program().service::<Environment>().cloned();
    let wiki = Wiki::new(context.root_of(&[]).join("wiki"));
    Ok(agent.with_context_provider(wiki.environment(environment.unwrap_or_default())))
}
