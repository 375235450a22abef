//! The extension and its settings.

use std::{num::NonZeroU64, path::PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use tenon_core::{
    BoxError, ConfigError, ContextProvider, ContextResult, Installer, Run, async_trait,
};
use tenon_index::{Embeddings, Environment, Index, Sources, look_up};
use tenon_kit::point::MayRead;

use crate::{Vault, WIKI_SEARCH, page::Pages, search::NO_MATCH, write::WikiWrite};

/// Gives an agent the wiki's tools, and adds the pages relevant to each of the user's messages.
/// The keys of its table, `[ext.wiki]`, override what is set here.
#[derive(Clone)]
#[must_use]
pub struct Wiki {
    path: PathBuf,
    embeddings: Embeddings,
    environment: Environment,
    is_automatic: bool,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// The folder of its pages.
    #[schemars(extend("x-zh" = "存放页面的文件夹。"))]
    path: Option<PathBuf>,
    /// Patterns of files to leave out.
    #[schemars(extend("x-zh" = "要排除的文件的匹配模式。"))]
    exclude: Vec<String>,
    /// Whether passages are added for each message.
    #[schemars(extend("x-zh" = "是否为每条消息添加相关段落。"))]
    auto: Option<bool>,
    /// Whether the model may only read it.
    #[schemars(extend("x-zh" = "模型是否只能读取。"))]
    read_only: bool,
    /// The most tokens that those may take.
    #[schemars(extend("x-zh" = "这些段落最多占多少 token。"))]
    context_tokens: Option<NonZeroU64>,
    /// The folder of its index.
    #[schemars(extend("x-zh" = "存放索引的文件夹。"))]
    index: Option<PathBuf>,
    #[schemars(skip)]
    embeddings: Option<Embeddings>,
}

impl Wiki {
    /// For the pages in this folder, which the first `wiki_write` makes if need be.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            embeddings: Embeddings::default(),
            environment: Environment::default(),
            is_automatic: true,
        }
    }

    /// Takes vectors from a service, or does without, instead of from the built-in model.
    pub fn embeddings(mut self, embeddings: Embeddings) -> Self {
        self.embeddings = embeddings;
        self
    }

    /// Says where the index and the model are kept, and where variables come from.
    pub fn environment(mut self, environment: Environment) -> Self {
        self.environment = environment;
        self
    }
}

#[async_trait]
impl ContextProvider for Wiki {
    fn name(&self) -> &str {
        "wiki"
    }

    fn install(&mut self, ext: &mut Installer) -> Result<(), BoxError> {
        let settings: Settings = ext.config()?;
        let path = settings.path.as_ref().unwrap_or(&self.path);
        if path.is_file() {
            return Err(
                ConfigError::new(["path"], "expected a folder of pages, not a file").into(),
            );
        }
        let sources = Sources::new([path]).exclude(&settings.exclude);
        let sources = sources.map_err(|why| ConfigError::new(["exclude"], why))?;
        let embeddings = settings.embeddings.as_ref().unwrap_or(&self.embeddings);
        let embedder = embeddings
            .embedder(&self.environment)
            .map_err(|e| e.under(["embeddings"]))?;
        let folder = settings.index.unwrap_or_else(|| self.environment.indexes());
        let tokens = settings.context_tokens.map_or(1500, NonZeroU64::get);
        let vault = Vault::new(Index::new(&folder, sources, Pages, embedder), tokens);
        self.is_automatic = settings.auto.unwrap_or(true);

        ext.tool(vault.search_tool()).tool(vault.read_tool());
        if !settings.read_only {
            ext.tool(WikiWrite(vault.clone()));
        }
        ext.define::<MayRead>().contribute(vault);
        Ok(())
    }

    async fn on_invoking(&self, run: &Run) -> Result<ContextResult, BoxError> {
        if self.is_automatic {
            look_up(run, WIKI_SEARCH, NO_MATCH, "wiki_pages").await
        } else {
            Ok(ContextResult::default())
        }
    }
}
