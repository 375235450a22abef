//! The providers that need no configuration beyond a key.

use tenon_http::reqwest::Url;

use crate::Api;

/// Where a provider's API is, and which variables usually configure it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Provider {
    /// The name in `--model PROVIDER/NAME`.
    pub name: &'static str,
    /// The API that it speaks, and that servers which stand in for it speak. See [`api_at`](Self::api_at).
    pub api: Api,
    /// The base URL when none of `base_url_variables` is set.
    pub base_url: &'static str,
    /// The variables that may hold the key, the most usual first. Empty if it needs no key.
    pub key_variables: &'static [&'static str],
    /// The variables that may hold another base URL.
    pub base_url_variables: &'static [&'static str],
    /// A model that calls tools. None where that depends on what the user has installed.
    pub default_model: Option<&'static str>,
}

/// Every known provider, in the order to try them when several keys are set.
pub const PROVIDERS: &[Provider] = &[
    Provider {
        name: "openai",
        api: Api::ChatCompletions,
        base_url: "https://api.openai.com/v1",
        key_variables: &["OPENAI_API_KEY"],
        base_url_variables: &["OPENAI_BASE_URL", "OPENAI_API_BASE"],
        // Its successors take tools only through the Responses API.
        default_model: Some("gpt-6-sol"),
    },
    Provider {
        name: "anthropic",
        api: Api::Anthropic,
        base_url: "https://api.anthropic.com",
        key_variables: &["ANTHROPIC_API_KEY"],
        base_url_variables: &["ANTHROPIC_BASE_URL"],
        default_model: Some("claude-sonnet-5-5"),
    },
    Provider {
        name: "deepseek",
        api: Api::ChatCompletions,
        base_url: "https://api.deepseek.com",
        key_variables: &["DEEPSEEK_API_KEY"],
        base_url_variables: &["DEEPSEEK_BASE_URL"],
        default_model: Some("deepseek-flash"),
    },
    Provider {
        name: "openrouter",
        api: Api::ChatCompletions,
        base_url: "https://openrouter.ai/api/v1",
        key_variables: &["OPENROUTER_API_KEY"],
        base_url_variables: &["OPENROUTER_BASE_URL"],
        default_model: Some("openrouter/auto"),
    },
    Provider {
        name: "gemini",
        api: Api::ChatCompletions,
        base_url: "https://generativelanguage.googleapis.com/v1beta/openai",
        key_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        base_url_variables: &["GEMINI_BASE_URL"],
        default_model: Some("gemini-3.8-flash"),
    },
    Provider {
        name: "qwen",
        api: Api::ChatCompletions,
        base_url: "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        key_variables: &["DASHSCOPE_API_KEY", "QWEN_API_KEY"],
        base_url_variables: &["DASHSCOPE_BASE_URL"],
        default_model: Some("qwen-plus"),
    },
    Provider {
        name: "kimi",
        api: Api::ChatCompletions,
        base_url: "https://api.moonshot.ai/v1",
        key_variables: &["MOONSHOT_API_KEY", "KIMI_API_KEY"],
        base_url_variables: &["MOONSHOT_BASE_URL"],
        default_model: Some("kimi-k3"),
    },
    Provider {
        name: "ollama",
        api: Api::ChatCompletions,
        base_url: "http://127.0.0.1:11434/v1",
        key_variables: &[],
        base_url_variables: &[OLLAMA_HOST],
        default_model: None,
    },
];

const OLLAMA_HOST: &str = "OLLAMA_HOST";

impl Provider {
    /// The provider called `name`.
    pub fn named(name: &str) -> Option<&'static Self> {
        PROVIDERS.iter().find(|provider| provider.name == name)
    }

    /// The name and value of the first key variable that is set and not blank.
    pub fn key_from(
        &self,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Option<(&'static str, String)> {
        first_set(self.key_variables, variable)
    }

    /// The best API to speak at `base_url`. OpenAI's own server gets Responses, the only API in which its
    /// newer models reason and call tools at once; `OPENAI_BASE_URL` mostly leads to servers without it.
    pub fn api_at(&self, base_url: &str) -> Api {
        if self.name == "openai" && base_url.trim_end_matches('/') == self.base_url {
            Api::Responses
        } else {
            self.api
        }
    }

    /// The base URL that the variables ask for, or else the usual one.
    pub fn base_url_from(&self, variable: impl Fn(&str) -> Option<String>) -> String {
        match first_set(self.base_url_variables, variable) {
            Some((OLLAMA_HOST, host)) => ollama_base_url(&host).unwrap_or(host),
            Some((_, url)) => url,
            None => self.base_url.to_owned(),
        }
    }
}

fn first_set(
    names: &[&'static str],
    variable: impl Fn(&str) -> Option<String>,
) -> Option<(&'static str, String)> {
    names.iter().find_map(|&name| {
        let value = variable(name)?.trim().to_owned();
        (!value.is_empty()).then_some((name, value))
    })
}

/// `OLLAMA_HOST` is also the address that Ollama listens on: scheme, host and port are each optional.
fn ollama_base_url(value: &str) -> Option<String> {
    let value = value.trim_matches(['"', '\'']);
    let address = if value.contains("://") {
        value.to_owned()
    } else {
        let (host, path) = value.split_once('/').unwrap_or((value, ""));
        if host.parse::<std::net::Ipv6Addr>().is_ok() {
            format!("http://[{host}]:11434/{path}")
        } else if host.starts_with(':') {
            format!("http://127.0.0.1{host}/{path}")
        } else if host.ends_with(']') || !host.contains(':') {
            format!("http://{host}:11434/{path}")
        } else {
            format!("http://{value}")
        }
    };
    let mut url = Url::parse(&address).ok()?;
    match url.host_str()? {
        "0.0.0.0" => url.set_host(Some("127.0.0.1")).ok()?,
        "[::]" => url.set_host(Some("[::1]")).ok()?,
        _ => {}
    }
    Some(format!(
        "{}/v1",
        url.as_str().trim_end_matches('/').trim_end_matches("/v1")
    ))
}
