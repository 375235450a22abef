//! An async function over a struct, as a tool.

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use schemars::{JsonSchema, Schema, SchemaGenerator, generate::SchemaSettings};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Output, Tool, ToolProfile};
use crate::{
    BoxError, ConfigError, Run,
    hook::{Inject, Injector, OwnedHandler, ServiceType},
};

type Execute = dyn Fn(Value, Run) -> BoxFuture<'static, Result<Output, BoxError>> + Send + Sync;

/// The JSON Schema of `T` in the plain form that providers take: no `$schema`, no title, and no
/// `$ref` unless the type is recursive.
pub fn schema_of<T: JsonSchema>() -> Value {
    plain_schema(|generator| generator.into_root_schema_for::<T>())
}

fn plain_schema(generate: fn(SchemaGenerator) -> Schema) -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = generate(settings.into_generator());
    schema.remove("title");
    if schema.get("type") == Some(&json!("object")) && schema.get("properties").is_none() {
        schema.insert("properties".into(), json!({}));
    }
    schema.into()
}

/// Makes a tool of an async function. Its first argument is a struct, whose doc comment becomes the
/// description; any others are [injected](crate::hook::Inject).
///
/// ```
/// /// Adds two numbers.
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Add {
///     a: f64,
///     b: f64,
/// }
///
/// let add = tenon_core::tool("add", async |Add { a, b }: Add| Ok((a + b).to_string())).read_only();
/// ```
pub fn tool<T, A, R>(name: impl Into<String>, function: impl OwnedHandler<T, A, R>) -> FnTool
where
    T: DeserializeOwned + JsonSchema + Send + 'static,
    A: Inject,
    R: Into<Output>,
{
    let execute: Box<Execute> = Box::new(move |args, run| {
        let function = function.clone();
        Box::pin(async move {
            let args = ConfigError::parse::<T>(&args).map_err(invalid_arguments)?;
            let injected = A::inject(&Injector::new(&run, run.host()))?;
            Ok(function.invoke(args, injected).await?.into())
        })
    });
    FnTool::new(name.into(), schema_of::<T>(), execute, A::services())
}

fn invalid_arguments(error: ConfigError) -> BoxError {
    format!("Invalid arguments: {error}").into()
}

/// What [`tool`] makes.
pub struct FnTool {
    name: String,
    description: String,
    parameters: Value,
    execute: Box<Execute>,
    services: Vec<ServiceType>,
    profile: ToolProfile,
    read_only: bool,
    requires_approval: bool,
    overrides: bool,
}

impl FnTool {
    fn new(name: String, schema: Value, execute: Box<Execute>, services: Vec<ServiceType>) -> Self {
        let mut schema = schema.as_object().cloned().unwrap_or_default();
        schema.entry("type").or_insert("object".into());
        let description = schema.shift_remove("description");
        let description = description.as_ref().and_then(Value::as_str);
        Self {
            name,
            description: description.unwrap_or_default().to_owned(),
            parameters: schema.into(),
            execute,
            services,
            profile: ToolProfile::default(),
            read_only: false,
            requires_approval: false,
            overrides: false,
        }
    }

    /// Replaces the description.
    pub fn describe(mut self, description: impl Into<String>) -> Self {
        self.description = description.into();
        self
    }

    /// Says what kind of tool it is, and how its calls are shown.
    pub fn with_profile(mut self, profile: ToolProfile) -> Self {
        self.profile = profile;
        self
    }

    /// Says that its calls change nothing.
    pub fn read_only(mut self) -> Self {
        self.read_only = true;
        self
    }

    /// Says that each call needs approval.
    pub fn requires_approval(mut self) -> Self {
        self.requires_approval = true;
        self
    }

    /// Says that it replaces another tool of its name.
    pub fn overrides(mut self) -> Self {
        self.overrides = true;
        self
    }
}

#[async_trait]
impl Tool for FnTool {
    fn name(&self) -> &str {
        &self.name
    }

    fn description(&self) -> &str {
        &self.description
    }

    fn parameters(&self) -> Value {
        self.parameters.clone()
    }

    async fn execute(&self, args: Value, run: Run) -> Result<Output, BoxError> {
        let execute = &self.execute;
        execute(args, run).await
    }

    fn profile(&self) -> ToolProfile {
        self.profile.clone()
    }

    fn requires_approval(&self, _: &Value) -> bool {
        self.requires_approval
    }

    fn read_only(&self, _: &Value) -> bool {
        self.read_only
    }

    fn overrides(&self) -> bool {
        self.overrides
    }

    fn services(&self) -> Vec<ServiceType> {
        self.services.clone()
    }
}
