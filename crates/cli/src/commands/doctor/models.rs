//! Keys and presets.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use futures_util::{StreamExt, future::join_all};
use tenon_agent::{
    Message, Model,
    model::{Delta, ModelError, ModelErrorKind, Request},
    models::providers::PROVIDERS,
    setup::{Because, Config, Served},
};

use super::{Finding, Status};

const TIMEOUT: Duration = Duration::from_secs(30);
/// The lowest limit that every API accepts.
const MAX_TOKENS: u64 = 16;
/// A shorter value, such as `ollama`, is a placeholder; hiding it would garble ordinary text.
const MIN_SECRET_LENGTH: usize = 8;

/// Each variable's value, unless that is not Unicode.
type Keys = BTreeMap<String, Option<String>>;

pub fn keys_that_are_set(config: Option<&Config>) -> Keys {
    let usual = PROVIDERS.iter().flat_map(|provider| provider.key_variables);
    let names = config.map_or_else(
        || usual.map(|&name| name.to_owned()).collect(),
        Config::key_variables,
    );
    let set = |name: String| {
        let value = std::env::var_os(&name)?;
        let value = value.to_str().map(|value| value.trim().to_owned());
        (value.as_deref() != Some("")).then_some((name, value))
    };
    names.into_iter().filter_map(set).collect()
}

pub fn secrets(keys: &Keys) -> Vec<String> {
    let values = keys.values().flatten();
    let values = values.map(|value| value.trim_matches(['"', '\'']).to_owned());
    values
        .filter(|value| value.len() >= MIN_SECRET_LENGTH)
        .collect()
}

pub fn keys(keys: &Keys) -> Vec<Finding> {
    let names: Vec<_> = keys.keys().map(String::as_str).collect();
    let mut findings = vec![if names.is_empty() {
        Status::Ok.finding("keys", "none is set")
    } else {
        Status::Ok.finding("keys", format!("set: {}", names.join(", ")))
    }];
    for (name, value) in keys {
        let fault = match value {
            Some(value) if value.starts_with(['"', '\'']) => "it has quotation marks around it",
            Some(value) if value.chars().all(|c| c == ' ' || c.is_ascii_graphic()) => continue,
            _ => "it has a line break, or a character that is not ASCII",
        };
        let finding = Status::Warning.finding(&format!("key {name}"), fault);
        findings.push(finding.fix(format!("set {name} again, to the key alone")));
    }
    findings
}

pub async fn presets(config: &Config, offline: bool) -> Vec<Finding> {
    let names = config.presets_in_use();
    join_all(names.iter().map(|name| preset(config, name, offline))).await
}

async fn preset(config: &Config, preset: &str, offline: bool) -> Finding {
    const CHOOSE_A_MODEL: &str =
        "set a key such as OPENAI_API_KEY or ANTHROPIC_API_KEY, or name a model in your config";
    let name = &format!("model {preset}");
    let is_by_default =
        config.model().preset == preset && config.model().because == Because::NothingElse;
    match config.served(preset) {
        Err(error) if is_by_default => Status::Error.finding(name, error).fix(CHOOSE_A_MODEL),
        Err(error) => model_failure(name, preset, &error),
        Ok(Served::Remotely(_)) if offline => {
            Status::Skipped.finding(name, "it is set up, but its server was not asked")
        }
        Ok(Served::Remotely(model)) => {
            let started = Instant::now();
            let timed_out =
                || ModelError::new(ModelErrorKind::Timeout, format!("no answer in {TIMEOUT:?}"));
            let answer = tokio::time::timeout(TIMEOUT, ask(&*model, preset)).await;
            match answer.unwrap_or_else(|_| Err(timed_out())) {
                Ok(()) => {
                    let took = started.elapsed().as_secs_f64();
                    Status::Ok.finding(
                        name,
                        format!("`{}` answered in {took:.1} s", model.info().name),
                    )
                }
                Err(error) => model_failure(name, preset, &error),
            }
        }
        Ok(Served::Locally(Some(path))) if !path.exists() => {
            let finding = Status::Error.finding(name, format!("there is no {}", path.display()));
            finding.fix("set the preset's `path` to a model's folder or a GGUF file")
        }
        Ok(_) if is_by_default => {
            let why = "no model or key is set, so the small built-in model is used; its first run downloads it";
            Status::Warning.finding(name, why).fix(CHOOSE_A_MODEL)
        }
        Ok(_) => Status::Skipped.finding(
            name,
            "it runs inside Tenon, and was neither downloaded nor loaded",
        ),
    }
}

/// Sends a real request: a list of models would show neither that the key may use one nor that it
/// runs.
async fn ask(model: &dyn Model, preset: &str) -> Result<(), ModelError> {
    let mut request = Request::new("doctor", vec![Message::user("Say ok.")]);
    request.model = preset.to_owned();
    request.options.max_tokens = Some(MAX_TOKENS);
    let mut reply = model.stream(request);
    while let Some(delta) = reply.next().await {
        if matches!(delta?, Delta::Text(_) | Delta::Thinking(_)) {
            break;
        }
    }
    Ok(())
}

fn model_failure(name: &str, preset: &str, error: &ModelError) -> Finding {
    use ModelErrorKind::*;
    let fix = match error.kind {
        Auth => {
            "set its variable to a key that may use this model; `api_key_env` names the variable"
        }
        Quota => "add credit to the account, or use another key",
        NotFound => {
            "check the model's `name`, and that `base_url` ends as the server's docs say, often in /v1"
        }
        Network | Timeout => {
            "check that the server runs, and `base_url`, and any HTTPS_PROXY or NO_PROXY"
        }
        Protocol => {
            "check that `base_url` leads to a model server, and that `api` is the one that it speaks"
        }
        RateLimit | Overloaded | Server | Incomplete => {
            "the fault is the server's: try again later, or give the preset a `fallback`"
        }
        _ => &format!("check the settings of `{preset}` in your config"),
    };
    Status::Error.finding(name, error).fix(fix)
}
