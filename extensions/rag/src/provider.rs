//! The extension and its settings.

use std::{
    num::{NonZeroU64, NonZeroUsize},
    path::PathBuf,
    sync::Arc,
};

use schemars::JsonSchema;
use serde::Deserialize;
use tenon_core::{
    BoxError, ConfigError, ContextProvider, ContextResult, Installer, Run, async_trait,
};
use tenon_index::{Embedder, Embeddings, Environment, Index, Sources, look_up};
use tenon_kit::point::MayRead;

use crate::{Corpus, Documents, RAG_SEARCH, search::NO_MATCH};

/// Gives an agent `rag_search`, and adds the passages relevant to each of the user's messages.
/// The keys of its table, `[ext.rag]`, override what is set here.
#[derive(Clone)]
#[must_use]
pub struct Rag {
    paths: Vec<PathBuf>,
    embeddings: Embeddings,
    embedder: Option<Arc<dyn Embedder>>,
    environment: Environment,
    is_automatic: bool,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// The files and folders to search.
    #[schemars(extend("x-zh" = "要检索的文件和文件夹。"))]
    paths: Option<Vec<PathBuf>>,
    /// Patterns of files to leave out.
    #[schemars(extend("x-zh" = "要排除的文件的匹配模式。"))]
    exclude: Vec<String>,
    /// Whether passages are added for each message.
    #[schemars(extend("x-zh" = "是否为每条消息添加相关段落。"))]
    auto: Option<bool>,
    /// How many passages a search gives.
    #[schemars(extend("x-zh" = "每次检索返回的段落数。"))]
    results: Option<NonZeroUsize>,
    /// The most tokens that those may take.
    #[schemars(extend("x-zh" = "这些段落最多占多少 token。"))]
    context_tokens: Option<NonZeroU64>,
    /// The folder of its index.
    #[schemars(extend("x-zh" = "存放索引的文件夹。"))]
    index: Option<PathBuf>,
    #[schemars(skip)]
    embeddings: Option<Embeddings>,
}

impl Rag {
    /// For these files and folders. Nothing is read until the first search.
    pub fn new(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self {
            paths: paths.into_iter().map(Into::into).collect(),
            embeddings: Embeddings::default(),
            embedder: None,
            environment: Environment::default(),
            is_automatic: true,
        }
    }

    /// Takes vectors from a service, or does without, instead of from the built-in model.
    pub fn embeddings(mut self, embeddings: Embeddings) -> Self {
        self.embeddings = embeddings;
        self
    }

    /// Takes them from an embedder of your own.
    pub fn embedder(mut self, embedder: impl Embedder) -> Self {
        self.embedder = Some(Arc::new(embedder));
        self
    }

    /// Says where the index and the model are kept, and where variables come from.
    pub fn environment(mut self, environment: Environment) -> Self {
        self.environment = environment;
        self
    }
}

#[async_trait]
impl ContextProvider for Rag {
    fn name(&self) -> &str {
        "rag"
    }

    fn install(&mut self, ext: &mut Installer) -> Result<(), BoxError> {
        let settings: Settings = ext.config()?;
        let paths = settings.paths.as_ref().unwrap_or(&self.paths);
        if paths.is_empty() {
            return Err(ConfigError::new(["paths"], "name at least one file or folder").into());
        }
        let sources = Sources::new(paths).exclude(&settings.exclude);
        let sources = sources.map_err(|why| ConfigError::new(["exclude"], why))?;
        let embedder = match (&settings.embeddings, &self.embedder) {
            (None, Some(own)) => Some(own.clone()),
            (configured, _) => configured
                .as_ref()
                .unwrap_or(&self.embeddings)
                .embedder(&self.environment)
                .map_err(|error| error.under(["embeddings"]))?,
        };
        let folder = settings.index.unwrap_or_else(|| self.environment.indexes());
        let corpus = Corpus {
            index: Index::new(&folder, sources, Documents::default(), embedder),
            results: settings.results.map_or(5, NonZeroUsize::get),
            context_tokens: settings.context_tokens.map_or(1500, NonZeroU64::get),
        };
        self.is_automatic = settings.auto.unwrap_or(true);
        ext.define::<MayRead>()
            .tool(corpus.tool())
            .contribute(corpus);
        Ok(())
    }

    async fn on_invoking(&self, run: &Run) -> Result<ContextResult, BoxError> {
        if self.is_automatic {
            look_up(run, RAG_SEARCH, NO_MATCH, "retrieved_passages").await
        } else {
            Ok(ContextResult::default())
        }
    }
}
