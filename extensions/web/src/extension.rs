//! Both tools as one extension, set up from `[ext.web]`.

use std::{path::PathBuf, time::Duration};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tenon_core::{
    BoxError, ConfigError, Content, Extension, Installer, Run,
    point::{Context, ContextReply},
};
use tenon_kit::{Variables, point::MayConnect};

use crate::{
    SearchService, WebFetch, WebSearch,
    search::{MAX_RESULTS, results_for},
};

/// The `web` extension: [`WebFetch`] and [`WebSearch`], with the settings of `[ext.web]`.
///
/// ```
/// let agent = tenon_core::Agent::builder("researcher")
///     .with(tenon_web::Web::default())
///     .config("web", serde_json::json!({ "search": { "provider": "brave" } }));
/// ```
#[derive(Clone, Default)]
pub struct Web {
    variables: Variables,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// Hosts that `web_fetch` may reach though they are not public.
    #[schemars(extend("x-zh" = "虽非公网地址，但允许 web_fetch 访问的主机。"))]
    allow_hosts: Vec<String>,
    /// The most bytes that are read of a page.
    #[schemars(extend("x-zh" = "每个页面最多读取的字节数。"))]
    max_bytes: Option<usize>,
    /// How long a fetch may take, such as `30s`.
    #[serde(with = "humantime_serde")]
    #[schemars(with = "Option<String>", extend("x-zh" = "一次抓取的最长时间，如 30s。"))]
    timeout: Option<Duration>,
    /// The browser that renders pages.
    #[schemars(extend("x-zh" = "用于渲染页面的浏览器程序。"))]
    chromium: Option<PathBuf>,
    /// Whether the built-in model gets these tools too.
    #[schemars(extend("x-zh" = "是否也向内置模型提供这些工具。"))]
    local_model: bool,
    /// The search provider's name, or a table with `provider` and its settings.
    #[schemars(extend("x-zh" = "搜索服务的名称，或含 provider 及其设置的表。"))]
    search: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "a table, or a provider's name"
)]
struct SearchSettings {
    provider: SearchService,
    base_url: Option<String>,
    api_key_env: Option<String>,
    max_results: Option<usize>,
    auto: bool,
}

impl Web {
    /// Reads keys, proxies and `PATH` through `variables` instead of from the process.
    pub fn variables(
        mut self,
        variables: impl Fn(&str) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.variables = Variables::new(variables);
        self
    }
}

impl Extension for Web {
    fn name(&self) -> &str {
        "web"
    }

    fn install(self, ext: &mut Installer) -> Result<(), BoxError> {
        let settings: Settings = ext.config()?;
        let (mut search, auto) = search_tool(&settings).map_err(|error| error.under(["search"]))?;
        let mut fetch = fetch_tool(&settings)?;
        fetch.variables = self.variables.clone();
        search.variables = self.variables;
        fetch.for_local_model = settings.local_model;
        search.for_local_model = settings.local_model || auto;
        ext.define::<MayConnect>();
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

fn fetch_tool(settings: &Settings) -> Result<WebFetch, ConfigError> {
    let mut fetch = WebFetch::default().allow_hosts(&settings.allow_hosts)?;
    if let Some(bytes) = settings.max_bytes {
        if !(1..=1 << 30).contains(&bytes) {
            let why = "must be from 1 to 1073741824";
            return Err(ConfigError::new(["max_bytes"], why));
        }
        fetch = fetch.max_bytes(bytes);
    }
    if let Some(limit) = settings.timeout {
        if limit.is_zero() {
            return Err(ConfigError::new(["timeout"], "must be more than zero"));
        }
        fetch = fetch.timeout(limit);
    }
    if let Some(program) = &settings.chromium {
        fetch = fetch.chromium(program);
    }
    Ok(fetch)
}

/// The tool, and whether `auto` is on.
fn search_tool(web: &Settings) -> Result<(WebSearch, bool), ConfigError> {
    let settings: SearchSettings = match &web.search {
        None => SearchSettings::default(),
        Some(Value::String(provider)) => ConfigError::parse(&json!({ "provider": provider }))?,
        Some(table) => ConfigError::parse(table)?,
    };
    let mut search = WebSearch::new(settings.provider);
    if let Some(name) = settings.api_key_env {
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            let why = "give the name of a variable, not the key itself";
            return Err(ConfigError::new(["api_key_env"], why));
        }
        if settings.provider == SearchService::DuckDuckGo {
            let why = "DuckDuckGo takes no key: name the `provider` that this one is for";
            return Err(ConfigError::new(["api_key_env"], why));
        }
        search = search.api_key_env(name);
    }
    if let Some(count) = settings.max_results {
        if !(1..=MAX_RESULTS).contains(&count) {
            let why = format!("must be from 1 to {MAX_RESULTS}");
            return Err(ConfigError::new(["max_results"], why));
        }
        search = search.max_results(count);
    }
    if let Some(url) = &settings.base_url {
        search = search.base_url(url)?;
    }
    if let Err(why) = search.endpoint() {
        return Err(ConfigError::new(["provider"], why));
    }
    if let Some(limit) = web.timeout {
        search = search.timeout(limit);
    }
    Ok((search, settings.auto))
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
