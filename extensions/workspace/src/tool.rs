//! What the six tools have in common.

use std::{marker::PhantomData, sync::Arc};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tenon_core::{
    BoxError, ConfigError, Effects, Output, Run, Tool, ToolKind, ToolProfile, async_trait,
    schema_of,
};

use crate::{
    bash::Bash,
    files::{EditFile, ReadFile, WriteFile},
    search::{Glob, Grep},
    settings::Settings,
};

/// A tool's arguments, and what is done with them.
pub(crate) trait Action: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &'static str;
    /// A small model is shown only the first sentence.
    const DESCRIPTION: &'static str;

    fn profile() -> ToolProfile;

    fn effects(self, run: &Run) -> impl Future<Output = Result<Effects, String>> + Send;

    fn execute(
        self,
        run: &Run,
        shared: &Shared,
    ) -> impl Future<Output = Result<Output, String>> + Send;
}

#[derive(Clone)]
pub(crate) struct Shared {
    pub(crate) settings: Arc<Settings>,
    /// Held from reading a file to replacing it, so that two sessions lose none of their edits.
    pub(crate) writing: Arc<Mutex<()>>,
}

/// The tools that `settings` asks for, always in the same order.
pub(crate) fn selected(settings: &Arc<Settings>) -> Result<Vec<Arc<dyn Tool>>, ConfigError> {
    let shared = Shared {
        settings: settings.clone(),
        writing: Arc::default(),
    };
    let mut tools = vec![
        tool_of::<ReadFile>(&shared),
        tool_of::<WriteFile>(&shared),
        tool_of::<EditFile>(&shared),
        tool_of::<Bash>(&shared),
        tool_of::<Grep>(&shared),
        tool_of::<Glob>(&shared),
    ];
    if let Some(names) = &settings.tools {
        let known: Vec<_> = tools.iter().map(|tool| tool.name()).collect();
        if let Some(index) = names.iter().position(|name| !known.contains(&&**name)) {
            let hint = tenon_text::did_you_mean(&names[index], known);
            let why = format!("there is no tool `{}`{hint}", names[index]);
            return Err(ConfigError::new(["tools", &index.to_string()], why));
        }
        tools.retain(|tool| names.iter().any(|name| name == tool.name()));
    }
    Ok(tools)
}

fn tool_of<A: Action>(shared: &Shared) -> Arc<dyn Tool> {
    Arc::new(ActionTool::<A> {
        shared: shared.clone(),
        action: PhantomData,
    })
}

struct ActionTool<A> {
    shared: Shared,
    action: PhantomData<fn() -> A>,
}

fn parse<A: Action>(args: &Value) -> Result<A, String> {
    ConfigError::parse(args).map_err(|error| format!("Invalid arguments: {error}"))
}

#[async_trait]
impl<A: Action> Tool for ActionTool<A> {
    fn name(&self) -> &str {
        A::NAME
    }

    fn description(&self) -> &str {
        A::DESCRIPTION
    }

    fn parameters(&self) -> Value {
        without_formats(schema_of::<A>())
    }

    fn read_only(&self, _: &Value) -> bool {
        A::profile().kind == ToolKind::ReadsFiles
    }

    fn profile(&self) -> ToolProfile {
        A::profile()
    }

    fn enabled(&self, run: &Run) -> bool {
        self.shared.settings.admits_user(run)
    }

    async fn effects(&self, args: &Value, run: &Run) -> Result<Effects, BoxError> {
        let action = parse::<A>(args)?;
        Ok(action.effects(run).await?)
    }

    async fn execute(&self, args: Value, run: Run) -> Result<Output, BoxError> {
        let action = parse::<A>(&args)?;
        Ok(action.execute(&run, &self.shared).await?)
    }
}

fn without_formats(mut schema: Value) -> Value {
    let fields = schema["properties"].as_object_mut().into_iter().flatten();
    for field in fields.filter_map(|(_, field)| field.as_object_mut()) {
        // `uint64` and `double` cost tokens, and some providers refuse them.
        field.shift_remove("format");
        // Nobody needs to be told, and reading the arguments refuses a negative count anyway.
        field.retain(|keyword, value| keyword != "minimum" || *value != 0);
    }
    schema
}
