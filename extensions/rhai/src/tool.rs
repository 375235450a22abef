//! A tool whose work is done by a script.

use std::{fmt, path::Path, sync::Arc, time::Duration};

use serde_json::{Value, json};
use tenon_core::{BoxError, Output, Run, Tool, ToolProfile, async_trait};
use tenon_kit::host_api::{Context, ToolDeclaration};

use crate::{
    ScriptError, ScriptLimits,
    handler::{Handler, ResultUse},
    program::Program,
    syntax,
};

/// A tool written in Rhai. The script reads `args`, and its value is the result. It can call all
/// that a tool in a [`Script`](crate::Script) can.
///
/// ```
/// use serde_json::json;
/// use tenon_core::{Agent, RunOptions, testing::ScriptedModel};
/// use tenon_rhai::RhaiTool;
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let parameters = json!({ "type": "object", "properties": { "n": { "type": "integer" } } });
/// let double = RhaiTool::new("double", "Doubles a number.", parameters, "args.n * 2")?;
/// let builder = Agent::builder("helper").model(ScriptedModel::new([]));
/// let agent = builder.with_tool(double.read_only()).build()?;
///
/// let run = agent.standalone(RunOptions::default());
/// let result = run.call_tool("double", json!({ "n": 21 })).await?;
/// assert_eq!(result.content.text(), "42");
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct RhaiTool {
    pub(crate) declared: ToolDeclaration,
    pub(crate) handler: Handler,
}

impl RhaiTool {
    /// Parses `script`. `parameters` is the JSON Schema of the arguments.
    pub fn new(
        name: impl Into<String>,
        description: impl Into<String>,
        parameters: Value,
        script: impl AsRef<str>,
    ) -> Result<Self, ScriptError> {
        let name = name.into();
        let parsed = Arc::new(syntax::parse(Path::new(&name), script.as_ref())?);
        let program = Program::new(&name, parsed, ScriptLimits::default(), json!({}));
        let mut declared = ToolDeclaration::default();
        declared.name = name;
        declared.description = description.into();
        declared.parameters = parameters;
        Ok(Self {
            declared,
            handler: Handler {
                program: Arc::new(program),
                function: None,
                argument: None,
                result_use: ResultUse::Anything,
            },
        })
    }

    /// Says what sort of tool it is, and how its calls are shown.
    pub fn with_profile(mut self, profile: ToolProfile) -> Self {
        self.declared.set_profile(profile);
        self
    }

    /// Says that it changes nothing, so that its calls may run side by side.
    pub fn read_only(mut self) -> Self {
        self.declared.read_only = true;
        self
    }

    /// Each call needs approval.
    pub fn requires_approval(mut self) -> Self {
        self.declared.requires_approval = true;
        self
    }

    /// It replaces another tool of its name.
    pub fn overrides(mut self) -> Self {
        self.declared.overrides = true;
        self
    }

    /// How long the script may work, callbacks aside. The default is `limits.hook_timeout`.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.declared.timeout = Some(limit);
        self
    }

    /// Changes what a call may use.
    pub fn limits(mut self, change: impl FnOnce(&mut ScriptLimits)) -> Self {
        let script = &self.handler.program.script;
        let mut limits = script.limits;
        change(&mut limits);
        let program = Program::new(
            &self.declared.name,
            script.parsed.clone(),
            limits,
            json!({}),
        );
        self.handler.program = Arc::new(program);
        self
    }
}

#[async_trait]
impl Tool for RhaiTool {
    fn name(&self) -> &str {
        &self.declared.name
    }

    fn description(&self) -> &str {
        &self.declared.description
    }

    fn parameters(&self) -> Value {
        self.declared.parameters.clone()
    }

    fn profile(&self) -> ToolProfile {
        self.declared.profile()
    }

    fn read_only(&self, _: &Value) -> bool {
        self.declared.read_only
    }

    fn requires_approval(&self, _: &Value) -> bool {
        self.declared.requires_approval
    }

    fn overrides(&self) -> bool {
        self.declared.overrides
    }

    async fn execute(&self, args: Value, run: Run) -> Result<Output, BoxError> {
        let time = self.declared.timeout.unwrap_or(run.limits().hook_timeout);
        let returned = self
            .handler
            .call(args, Context::Run(run), Some(time))
            .await?;
        output(returned).map_err(|why| self.handler.error(why).into())
    }
}

/// A map becomes JSON text, unless it is `#{ content, is_error }` or what `call_tool` gave.
fn output(returned: Value) -> Result<Output, String> {
    let has = |key: &str| returned.get(key).is_some();
    let keys = returned.as_object().map_or(0, serde_json::Map::len);
    let is_passed_on = ["id", "name", "is_error", "status"].into_iter().all(has);
    if returned.is_null() {
        Ok(Output::default())
    } else if has("content") && (is_passed_on || keys == 1 + usize::from(has("is_error"))) {
        let result = json!({ "content": returned["content"], "is_error": returned["is_error"] });
        let wrong = "in a result, `content` is a text or a list of parts, and `is_error` a boolean";
        serde_json::from_value(result).map_err(|_| wrong.into())
    } else {
        Ok(returned.into())
    }
}

impl fmt::Debug for RhaiTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RhaiTool({})", self.declared.name)
    }
}
