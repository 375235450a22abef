//! Makes the model that a preset describes.

use std::sync::Arc;

use tenon_core::{
    Model,
    model::{ModelError, ModelErrorKind, ModelInfo, ModelStream, Request},
};
use tenon_models::{Api as RemoteApi, providers::Provider};

use super::{
    Setup,
    config::{Api, Preset},
};

type Connected = Result<Arc<dyn Model>, ModelError>;

pub(super) fn connect(setup: &Setup, name: &str, preset: &Preset) -> Connected {
    let model = match preset.api {
        Some(Api::Local) => local(setup, preset)?,
        _ => remote(setup, name, preset)?,
    };
    let mut info = model.info().clone();
    info.price = preset.price.or(info.price);
    let preset = preset.clone();
    Ok(Arc::new(PresetModel {
        model,
        info,
        preset,
    }))
}

/// Where a preset's requests go.
pub(super) struct Route {
    /// The provider whose variables apply.
    provider: Option<&'static Provider>,
    base_url: String,
    pub api: RemoteApi,
}

pub(super) fn route(setup: &Setup, preset: &Preset) -> Route {
    let variable = |name: &str| setup.variable(name);
    // A provider's usual key goes only to where its usual variables point.
    let provider = match (preset.provider.as_deref(), preset.api) {
        _ if preset.base_url.is_some() => None,
        (Some(provider), _) => Provider::named(provider),
        (None, Some(Api::Anthropic)) => Provider::named("anthropic"),
        (None, _) => Provider::named("openai"),
    };
    let base_url = preset.base_url.clone();
    let base_url = base_url.or(provider.map(|provider| provider.base_url_from(variable)));
    let base_url = base_url.unwrap_or_default();
    let api = match preset.api {
        Some(Api::Anthropic) => RemoteApi::Anthropic,
        Some(Api::Responses) => RemoteApi::Responses,
        Some(_) => RemoteApi::ChatCompletions,
        None => preset
            .provider
            .as_deref()
            .and_then(Provider::named)
            .map_or(RemoteApi::ChatCompletions, |provider| {
                provider.api_at(&base_url)
            }),
    };
    Route {
        provider,
        base_url,
        api,
    }
}

fn remote(setup: &Setup, name: &str, preset: &Preset) -> Connected {
    let variable = |name: &str| setup.variable(name);
    let failed = |kind, why: String| ModelError::new(kind, format!("model `{name}`: {why}"));
    let unset = |key: &str| {
        failed(
            ModelErrorKind::Auth,
            format!("the variable {key} is not set"),
        )
    };
    let Route {
        provider,
        base_url,
        api,
    } = route(setup, preset);
    let usual_name = preset
        .provider
        .as_deref()
        .and_then(|p| Provider::named(p)?.default_model);
    let model = preset.name.as_deref().or(usual_name).unwrap_or_default();
    let mut builder = api.builder(&base_url, model).preset(name);
    if let Some(key) = &preset.api_key_env {
        builder = builder
            .key_variable(key)
            .api_key(variable(key).ok_or_else(|| unset(key))?);
    } else if let Some(provider) = provider {
        match (provider.key_from(variable), provider.key_variables.first()) {
            (Some((from, key)), _) => builder = builder.key_variable(from).api_key(key),
            (None, Some(usual)) if base_url == provider.base_url => return Err(unset(usual)),
            (None, Some(usual)) => builder = builder.key_variable(*usual),
            (None, None) => {}
        }
    }
    // `OPENAI_BASE_URL` mostly names other makers' servers, which OpenAI's quirks would break.
    if let Some(named) = preset
        .provider
        .as_ref()
        .filter(|p| *p != "openai" || provider.is_none())
    {
        builder = builder.provider(named);
    }
    for (header, value) in &preset.headers {
        builder = builder.header(header, value);
    }
    for (header, from) in &preset.headers_env {
        builder = builder.header(header, variable(from).ok_or_else(|| unset(from))?);
    }
    for (field, value) in &preset.body {
        builder = builder.body_field(field, value.clone());
    }
    if let Some(timeout) = preset.idle_timeout {
        builder = builder.idle_timeout(timeout);
    }
    if let Some(tokens) = preset.context_window {
        builder = builder.context_window(tokens);
    }
    builder
        .build()
        .map_err(|error| ModelError::new(ModelErrorKind::Other, error.to_string()))
}

#[cfg(feature = "local")]
fn local(setup: &Setup, preset: &Preset) -> Connected {
    use tenon_local::{LocalModel, Source};

    let source = match (&preset.path, &preset.name) {
        (Some(path), _) => Source::path(path),
        (None, Some(name)) => Source::hub(name),
        (None, None) => Source::default(),
    };
    let variables = setup.variables.clone();
    let mut model = LocalModel::new(source, setup.folders.cache.join("models"))
        .variables(move |name| variables.get(name));
    if let Some(show) = setup.on_progress.clone() {
        model = model.on_progress(move |progress| show(progress));
    }
    if let Some(tokens) = preset.context_window {
        model = model.context_window(tokens);
    }
    Ok(Arc::new(model))
}

#[cfg(not(feature = "local"))]
fn local(_: &Setup, _: &Preset) -> Connected {
    let why = "this build has no built-in model (the `local` feature): set a provider's key, \
               such as OPENAI_API_KEY, or a model in the config";
    Err(ModelError::new(ModelErrorKind::NotFound, why))
}

/// A model with its preset's sampling settings, for requests that do not set their own.
struct PresetModel {
    model: Arc<dyn Model>,
    info: ModelInfo,
    preset: Preset,
}

impl Model for PresetModel {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn stream(&self, mut request: Request) -> ModelStream {
        let options = &mut request.options;
        let preset = &self.preset;
        options.temperature = options.temperature.or(preset.temperature);
        options.top_p = options.top_p.or(preset.top_p);
        options.max_tokens = options.max_tokens.or(preset.max_tokens);
        if options.reasoning_effort.is_none() {
            options
                .reasoning_effort
                .clone_from(&preset.reasoning_effort);
        }
        self.model.stream(request)
    }
}
