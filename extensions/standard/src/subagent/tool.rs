//! An agent as a tool.

use futures_util::StreamExt;
use serde_json::{Value, json};
use tenon_core::{
    Agent, BoxError, Child, Error, Event, Outcome, Output, Part, Run, RunEnd, Suspend, Tool,
    ToolProfile, async_trait,
};

pub(super) const DEFAULT_DEPTH: u32 = 2;
const MAX_ARGUMENT_LENGTH: usize = 160;

/// A tool that hands a task to another agent, and gives back its answer. The agent works under the
/// caller's guards, budget and cancellation, and its approvals surface in the caller's run.
///
/// ```
/// use tenon_core::{Agent, testing::{ScriptedModel, Turn}};
/// use tenon_standard::SubAgent;
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let translator = Agent::builder("translator")
///     .model(ScriptedModel::new([Turn::text("你好")]))
///     .build()?;
/// let agent = Agent::builder("helper")
///     .model(ScriptedModel::new([
///         Turn::call("translator", serde_json::json!({ "task": "Hello, in Chinese" })),
///         Turn::text("It is 你好."),
///     ]))
///     .with_tool(SubAgent::new(translator, "Translates a text."))
///     .build()?;
/// assert_eq!(agent.session("s1").run("Greet me.").await?.text, "It is 你好.");
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct SubAgent {
    name: String,
    description: String,
    child: Child,
    max_depth: u32,
}

impl SubAgent {
    /// A tool with the agent's name. `description` tells the caller's model when to use it.
    pub fn new(agent: Agent, description: impl Into<String>) -> Self {
        Self::from_child(Child::of(agent), description)
    }

    /// The same for any [`Child`], such as the caller's own agent with other instructions.
    pub fn from_child(child: Child, description: impl Into<String>) -> Self {
        Self {
            name: child.name().to_owned(),
            description: description.into(),
            child,
            max_depth: DEFAULT_DEPTH,
        }
    }

    /// Gives the tool another name than the agent's.
    pub fn named(mut self, name: impl Into<String>) -> Self {
        self.name = name.into();
        self
    }

    /// How many sub-agents may stand in a row, this one last: 2. Deeper down it is not on offer.
    pub fn max_depth(self, max_depth: u32) -> Self {
        Self { max_depth, ..self }
    }

    /// Has `child` do the task in `args`.
    pub(super) async fn delegate(
        &self,
        child: &Child,
        args: &Value,
        run: &Run,
    ) -> Result<Output, BoxError> {
        let task = args["task"].as_str().filter(|task| !task.trim().is_empty());
        let mut child = run.child(child, task.ok_or("the task is empty")?).await?;
        while let Some(event) = child.next().await {
            if let Some(text) = self.progress(&event) {
                run.progress(text).await;
            }
        }
        let end = match child.await {
            Ok(end) => end,
            Err(Error::Failed(end)) => *end,
            Err(error) => return Err(error.into()),
        };
        let findings = super::findings::so_far(&end, run).await;
        self.result(end, &findings)
    }

    fn progress(&self, event: &Event) -> Option<String> {
        let line = match event {
            Event::ToolCall { name, args, .. } => format!("→ {name} {}", short_arguments(args)),
            Event::ToolResult(result) if result.is_error => format!("✗ {}", result.name),
            Event::ToolProgress { text, .. } => return Some(text.clone()),
            _ => return None,
        };
        Some(format!("{}: {}\n", self.name, line.trim_end()))
    }

    fn result(&self, end: RunEnd, findings: &str) -> Result<Output, BoxError> {
        let name = &self.name;
        let why = end.reason.map(|reason| format!(": {reason}"));
        match (end.outcome, why) {
            (Outcome::Waiting, _) => Err(Suspend::new(end.session.into(), end.approvals).into()),
            (Outcome::Done, why) if end.text.is_empty() && end.attachments.is_empty() => {
                Err(format!("`{name}` gave no answer{}", why.unwrap_or_default()).into())
            }
            (Outcome::Done, why) => {
                let note = why.map(|why| format!("\n\n[Note{why}]"));
                let text = Part::text(end.text + &note.unwrap_or_default());
                Ok(Vec::from_iter([text].into_iter().chain(end.attachments)).into())
            }
            (outcome, why) => Err(format!(
                "`{name}` did not finish ({outcome}){}. What it did before that stands.{findings}",
                why.unwrap_or_default()
            )
            .into()),
        }
    }
}

/// The arguments that are short. None is cut, since half a secret would not be recognised.
pub(super) fn short_arguments(args: &Value) -> String {
    let values = args.as_object().into_iter().flat_map(|args| args.values());
    let is_short = |text: &&str| text.len() <= MAX_ARGUMENT_LENGTH && !text.contains('\n');
    let short: Vec<_> = values
        .filter_map(Value::as_str)
        .filter(is_short)
        .take(2)
        .collect();
    short.join(" ")
}

#[async_trait]
impl Tool for SubAgent {
    fn name(&self) -> &str {
        &self.name
    }

    fn description(&self) -> &str {
        &self.description
    }

    fn profile(&self) -> ToolProfile {
        ToolProfile::default()
            .title(&self.name)
            .summary("{task}")
            .sub_agent(self.child.name())
    }

    fn parameters(&self) -> Value {
        let about = "The whole task. This agent sees nothing of your conversation.";
        json!({
            "type": "object",
            "properties": { "task": { "type": "string", "description": about } },
            "required": ["task"],
        })
    }

    fn enabled(&self, run: &Run) -> bool {
        let depth = run.parent().map_or(0, |parent| parent.generation);
        depth < self.max_depth && !tenon_kit::small_model::serves(run)
    }

    async fn execute(&self, args: Value, run: Run) -> Result<Output, BoxError> {
        self.delegate(&self.child, &args, &run).await
    }
}
