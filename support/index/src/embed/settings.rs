//! From an `embeddings` table to an embedder.

use std::{path::PathBuf, sync::Arc};

use serde::Deserialize;
use tenon_core::{BoxError, ConfigError, async_trait};
use tenon_kit::Variables;

use super::{Embedder, Purpose, service::Service};

/// What an index needs from its program: a cache folder, and environment variables.
#[derive(Clone)]
#[must_use]
pub struct Environment {
    cache: PathBuf,
    variables: Variables,
    #[cfg(feature = "local")]
    on_download: Option<Arc<dyn Fn(tenon_local::Progress) + Send + Sync>>,
}

impl Default for Environment {
    /// The platform's cache folder, and the process's variables.
    fn default() -> Self {
        Self::new(dirs::cache_dir().map_or_else(|| ".tenon-cache".into(), |at| at.join("tenon")))
    }
}

impl Environment {
    /// Keeps indexes and models under `cache`.
    pub fn new(cache: impl Into<PathBuf>) -> Self {
        Self {
            cache: cache.into(),
            variables: Variables::default(),
            #[cfg(feature = "local")]
            on_download: None,
        }
    }

    /// Reads keys, `HF_*` and proxy variables through `variables` instead of from the process.
    pub fn variables(
        mut self,
        variables: impl Fn(&str) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.variables = Variables::new(variables);
        self
    }

    /// Reports the progress of a model's download to `show`.
    #[cfg(feature = "local")]
    pub fn on_download(
        mut self,
        show: impl Fn(tenon_local::Progress) + Send + Sync + 'static,
    ) -> Self {
        self.on_download = Some(Arc::new(show));
        self
    }

    /// Where indexes go, unless a setting says otherwise.
    pub fn indexes(&self) -> PathBuf {
        self.cache.join("index")
    }
}

/// The settings of an embedder. By default, the built-in sentence-transformer.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct Embeddings {
    enabled: Option<bool>,
    base_url: Option<String>,
    #[serde(alias = "model")]
    name: Option<String>,
    api_key_env: Option<String>,
    path: Option<PathBuf>,
    query_prefix: String,
    passage_prefix: String,
}

impl Embeddings {
    /// None: ranking is by keywords.
    pub fn off() -> Self {
        Self {
            enabled: Some(false),
            ..Self::default()
        }
    }

    /// The model `name` of an OpenAI-compatible service, such as `http://127.0.0.1:11434/v1`.
    pub fn service(base_url: impl Into<String>, name: impl Into<String>) -> Self {
        Self {
            base_url: Some(base_url.into()),
            name: Some(name.into()),
            ..Self::default()
        }
    }

    /// Takes the service's key from this variable.
    pub fn api_key_env(mut self, variable: impl Into<String>) -> Self {
        self.api_key_env = Some(variable.into());
        self
    }

    /// The embedder that they describe, if any. Nothing is loaded or contacted yet.
    pub fn embedder(
        &self,
        environment: &Environment,
    ) -> Result<Option<Arc<dyn Embedder>>, ConfigError> {
        let wrong = |key, why| Err(ConfigError::new([key], why));
        let inner = match (&self.base_url, &self.name, &self.path) {
            _ if self.enabled == Some(false) => return Ok(None),
            (Some(_), _, Some(_)) | (_, Some(_), Some(_)) => {
                return wrong(
                    "path",
                    "a model on disk takes neither `name` nor `base_url`",
                );
            }
            (Some(_), None, _) => return wrong("base_url", "give the model's `name` too"),
            (Some(url), Some(name), _) => {
                let key = self.api_key_env.clone();
                Box::new(Service::new(url, name, key, environment.variables.clone())?)
            }
            (None, ..) if self.api_key_env.is_some() => {
                return wrong("api_key_env", "this goes with `base_url`");
            }
            (None, ..) => self.local(environment),
        };
        let settings = self.clone();
        Ok(Some(Arc::new(Prefixed { inner, settings })))
    }

    #[cfg(feature = "local")]
    fn local(&self, environment: &Environment) -> Box<dyn Embedder> {
        use tenon_local::{DEFAULT_EMBEDDER, LocalEmbedder, Source};
        let hub = || Source::hub(self.name.as_deref().unwrap_or(DEFAULT_EMBEDDER));
        let source = self.path.as_ref().map_or_else(hub, Source::path);
        let variables = environment.variables.clone();
        let show = environment.on_download.clone();
        let model = LocalEmbedder::new(source, environment.cache.join("models"));
        let model = model.on_progress(move |at| show.iter().for_each(|show| show(at)));
        Box::new(model.variables(move |name| variables.get(name)))
    }

    #[cfg(not(feature = "local"))]
    fn local(&self, _: &Environment) -> Box<dyn Embedder> {
        struct Missing;

        #[async_trait]
        impl Embedder for Missing {
            fn identity(&self) -> String {
                String::new()
            }

            async fn embed(&self, _: Vec<String>, _: Purpose) -> Result<Vec<Vec<f32>>, BoxError> {
                let why = "this build has no built-in model (the `local` feature); \
                           give `embeddings` a `base_url`, or `enabled = false`";
                Err(why.into())
            }
        }
        Box::new(Missing)
    }
}

/// Puts the configured prefix before each text.
struct Prefixed {
    inner: Box<dyn Embedder>,
    settings: Embeddings,
}

#[async_trait]
impl Embedder for Prefixed {
    fn identity(&self) -> String {
        format!(
            "{}\n{}",
            self.inner.identity(),
            self.settings.passage_prefix
        )
    }

    async fn embed(
        &self,
        mut texts: Vec<String>,
        purpose: Purpose,
    ) -> Result<Vec<Vec<f32>>, BoxError> {
        let prefix = match purpose {
            Purpose::Passage => &self.settings.passage_prefix,
            Purpose::Query => &self.settings.query_prefix,
        };
        texts.iter_mut().for_each(|text| text.insert_str(0, prefix));
        self.inner.embed(texts, purpose).await
    }
}
