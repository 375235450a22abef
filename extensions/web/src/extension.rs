//! Both tools as one extension, set up from `[ext.web]`.

use std::{path::PathBuf, sync::Arc, time::Duration};

use serde::Deserialize;
use serde_json::{Value, json};
use tenon_core::{
    BoxError, ConfigError, Content, Extension, Installer, Run,
    point::{Context, ContextReply},
};

use crate::{
    SearchService, Variables, WebFetch, WebSearch,
    search::{MOST_RESULTS, results_for},
};

/// The `web` extension: [`WebFetch`] and [`WebSearch`], with the settings of `[ext.web]`.
///
/// ```
/// let agent = tenon_core::Agent::builder("researcher")
///     .with(tenon_web::Web::default())
///     .config("web", serde_json::json!({ "search": { "provider": "brave" } }));
/// ```
#[derive(Clone)]
pub struct Web {
    variables: Variables,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Keys {
    allow_hosts: Vec<String>,
    max_bytes: Option<usize>,
    #[serde(with = "humantime_serde")]
    timeout: Option<Duration>,
    chromium: Option<PathBuf>,
    local_model: bool,
    /// [`SearchKeys`], or just the provider.
    search: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "a table, or a provider's name"
)]
struct SearchKeys {
    provider: SearchService,
    base_url: Option<String>,
    api_key_env: Option<String>,
    max_results: Option<usize>,
    auto: bool,
}

impl Default for Web {
    fn default() -> Self {
        Self {
            variables: crate::process_variables(),
        }
    }
}

impl Web {
    /// Reads keys, proxies and `PATH` through `variables` instead of from the process.
    pub fn variables(
        mut self,
        variables: impl Fn(&str) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.variables = Arc::new(variables);
        self
    }

    /// The variables that may hold search keys, given the `[ext.web]` table: for a host to hide.
    pub fn key_variables(table: Option<&Value>) -> Vec<String> {
        let usual = [SearchService::Brave, SearchService::Tavily].map(SearchService::key_variable);
        let own = table.and_then(|table| table["search"]["api_key_env"].as_str());
        usual
            .into_iter()
            .chain([own])
            .flatten()
            .map(str::to_owned)
            .collect()
    }
}

impl Extension for Web {
    fn name(&self) -> &str {
        "web"
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        let keys: Keys = ext.config()?;
        let (mut search, auto) = search(&keys).map_err(|error| error.under(["search"]))?;
        let mut fetch = fetch(&keys)?;
        fetch.variables = self.variables.clone();
        search.variables = self.variables;
        fetch.for_local_model = keys.local_model;
        search.for_local_model = keys.local_model || auto;
        ext.tool(fetch).tool(search);
        if auto {
            ext.on(async |step: &Context, run: Run| {
                let results = if step.first {
                    results_for(&run).await?
                } else {
                    None
                };
                Ok(results.map(|results| ContextReply::attach(vec![Content::from(results)])))
            });
        }
        Ok(())
    }
}

fn fetch(keys: &Keys) -> Result<WebFetch, ConfigError> {
    if keys
        .max_bytes
        .is_some_and(|bytes| !(1..=1 << 30).contains(&bytes))
    {
        return Err(ConfigError::new(
            ["max_bytes"],
            "must be from 1 to 1073741824",
        ));
    }
    if keys.timeout.is_some_and(|limit| limit.is_zero()) {
        return Err(ConfigError::new(["timeout"], "must be more than zero"));
    }
    let fetch = WebFetch::default().allow_hosts(&keys.allow_hosts)?;
    let fetch = keys.max_bytes.into_iter().fold(fetch, WebFetch::max_bytes);
    let fetch = keys.timeout.into_iter().fold(fetch, WebFetch::timeout);
    Ok(keys.chromium.iter().fold(fetch, WebFetch::chromium))
}

/// The tool, and whether it searches by itself.
fn search(all: &Keys) -> Result<(WebSearch, bool), ConfigError> {
    let keys: SearchKeys = match &all.search {
        None => SearchKeys::default(),
        Some(Value::String(provider)) => ConfigError::parse(&json!({ "provider": provider }))?,
        Some(table) => ConfigError::parse(table)?,
    };
    let is_variable = |name: &str| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    if !keys.api_key_env.as_deref().is_none_or(is_variable) {
        let why = "give the name of a variable, not the key itself";
        return Err(ConfigError::new(["api_key_env"], why));
    }
    if keys.api_key_env.is_some() && keys.provider == SearchService::DuckDuckGo {
        let why = "DuckDuckGo takes no key: name the `provider` that this one is for";
        return Err(ConfigError::new(["api_key_env"], why));
    }
    if keys
        .max_results
        .is_some_and(|count| !(1..=MOST_RESULTS).contains(&count))
    {
        return Err(ConfigError::new(
            ["max_results"],
            format!("must be from 1 to {MOST_RESULTS}"),
        ));
    }
    let mut search = WebSearch::new(keys.provider);
    if let Some(url) = &keys.base_url {
        search = search.base_url(url)?;
    }
    search
        .endpoint()
        .map_err(|why| ConfigError::new(["provider"], why))?;
    let search = keys
        .api_key_env
        .into_iter()
        .fold(search, WebSearch::api_key_env);
    let search = keys
        .max_results
        .into_iter()
        .fold(search, WebSearch::max_results);
    Ok((
        all.timeout.into_iter().fold(search, WebSearch::timeout),
        keys.auto,
    ))
}

#[cfg(test)]
mod tests {
    use tenon_core::{
        Agent,
        testing::{ScriptedModel, Turn},
    };

    use super::*;

    #[tokio::test]
    async fn the_built_in_model_gets_the_tools_only_if_the_config_asks() {
        for (provider, asks, offered) in
            [("local", false, 0), ("local", true, 2), ("other", false, 2)]
        {
            let count =
                ScriptedModel::from_fn(|request| Turn::text(request.tools.len().to_string()));
            let agent = Agent::builder("test")
                .model(count.with_info(|info| info.provider = provider.to_owned()))
                .with(Web::default())
                .config("web", json!({ "local_model": asks }))
                .build()
                .unwrap();
            let end = agent.session("s").run("Hello.").await.unwrap();
            assert_eq!(end.text, format!("{offered}"));
        }
    }
}
