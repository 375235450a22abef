//! Noticing a model that goes round in circles.

use std::{cmp::Reverse, sync::Arc};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tenon_core::{
    BoxError, CallStatus, ConfigError, Content, Extension, Installer, Message, Role, Run,
    point::{StepEnd, StepEndReply},
};

/// The most steps in a cycle that is noticed.
const MAX_CYCLE_STEPS: usize = 4;

/// Warns the model when it repeats the same calls with the same results, and then stops the run.
///
/// ```
/// let agent = tenon_core::Agent::builder("helper")
///     .with(tenon_standard::Stall::default().ignore(["poll_build"]));
/// ```
#[derive(Debug, Clone)]
pub struct Stall {
    warn_after: usize,
    stop_after: usize,
    ignore: Vec<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    /// Repeats before the model is warned.
    #[schemars(extend("x-zh" = "重复多少次后提醒模型。"))]
    warn_after: Option<usize>,
    /// Repeats before the run is stopped.
    #[schemars(extend("x-zh" = "重复多少次后终止运行。"))]
    stop_after: Option<usize>,
    /// Tools that may repeat.
    #[schemars(extend("x-zh" = "允许重复调用的工具。"))]
    ignore: Vec<String>,
}

impl Default for Stall {
    fn default() -> Self {
        Self {
            warn_after: 3,
            stop_after: 6,
            ignore: Vec::new(),
        }
    }
}

impl Stall {
    /// The number of equal rounds that brings the warning: 3.
    pub fn warn_after(self, warn_after: usize) -> Self {
        Self { warn_after, ..self }
    }

    /// The number that stops the run: 6.
    pub fn stop_after(self, stop_after: usize) -> Self {
        Self { stop_after, ..self }
    }

    /// Tools that are meant to be polled. A step that calls one is no repeat.
    pub fn ignore(mut self, tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.ignore.extend(tools.into_iter().map(Into::into));
        self
    }

    fn judge(&self, history: &[Message]) -> Option<StepEndReply> {
        let is_watched = |step: &Step| !step.0.iter().any(|c| self.ignore.contains(c.tool));
        let steps = steps_back(history).take_while(is_watched);
        let enough = self.stop_after.saturating_mul(MAX_CYCLE_STEPS);
        let steps: Vec<_> = steps.take(enough).collect();
        // Takes the cycle that reaches furthest back, and of equal ones the shortest.
        let lengths = 1..=MAX_CYCLE_STEPS;
        let (length, span) = lengths
            .map(|length| (length, span_of_cycle(&steps, length)))
            .filter(|(length, span)| span / length >= self.warn_after)
            .min_by_key(|(_, span)| Reverse(*span))?;
        let rounds = span / length;
        let calls = describe(&steps[..length]);
        if rounds >= self.stop_after {
            return Some(StepEndReply::stop(format!(
                "the model repeated {calls} {rounds} times (ext.stall.stop_after)"
            )));
        }
        (span == length * self.warn_after).then(|| {
            StepEndReply::go_on(format!(
                "You have repeated {calls} {rounds} times. Doing so again will not help: take \
                 another approach, or tell the user what is in the way. At {} times the run \
                 is stopped.",
                self.stop_after
            ))
        })
    }
}

impl Extension for Stall {
    fn name(&self) -> &str {
        "stall"
    }

    fn install(mut self, ext: &mut Installer) -> Result<(), BoxError> {
        let config: Config = ext.config()?;
        self.warn_after = config.warn_after.unwrap_or(self.warn_after);
        self.stop_after = config.stop_after.unwrap_or(self.stop_after);
        self.ignore.extend(config.ignore);
        if self.warn_after < 2 {
            return Err(ConfigError::new(["warn_after"], "must be at least 2").into());
        }
        if self.stop_after <= self.warn_after {
            let why = format!("must be more than warn_after, which is {}", self.warn_after);
            return Err(ConfigError::new(["stop_after"], why).into());
        }
        let stall = Arc::new(self);
        ext.on(async move |step: &StepEnd, run: Run| {
            if step.is_final {
                return Ok(None);
            }
            Ok(stall.judge(&run.history()))
        });
        Ok(())
    }
}

#[derive(PartialEq)]
struct CallAndResult<'a> {
    tool: &'a String,
    args: &'a Value,
    status: CallStatus,
    content: &'a Content,
}

struct Step<'a>(Vec<CallAndResult<'a>>);

impl Step<'_> {
    /// The order of a step's calls makes no difference.
    fn repeats(&self, other: &Self) -> bool {
        let covers = |a: &Self, b: &Self| b.0.iter().all(|call| a.0.contains(call));
        covers(self, other) && covers(other, self)
    }
}

/// The latest steps, newest first, back to the last answer or the last word of a person.
fn steps_back(history: &[Message]) -> impl Iterator<Item = Step<'_>> {
    let messages = history.iter().enumerate().rev();
    messages
        .take_while(|(_, message)| message.author().is_none())
        .filter(|(_, message)| message.role() == Role::Assistant)
        .map(|(at, message)| {
            let results = history[at + 1..].iter().map_while(Message::result);
            let calls = message
                .calls()
                .zip(results)
                .map(|(call, result)| CallAndResult {
                    tool: &call.name,
                    args: &call.args,
                    status: result.status,
                    content: &result.content,
                });
            Step(calls.collect())
        })
        .take_while(|step| !step.0.is_empty())
}

/// How many of the latest steps belong to a cycle of `length` steps.
fn span_of_cycle(steps: &[Step], length: usize) -> usize {
    let pairs = steps.iter().zip(steps.iter().skip(length));
    length + pairs.take_while(|(new, old)| new.repeats(old)).count()
}

fn describe(cycle: &[Step]) -> String {
    let calls = cycle.iter().rev().flat_map(|step| &step.0);
    let mut tools: Vec<_> = calls
        .map(|call| format!("`{}`", tenon_text::one_line(call.tool, 64)))
        .collect();
    if let [tool] = &tools[..] {
        return format!("the same call of {tool}, with the same result,");
    }
    tools.dedup();
    let tools = tools.join(", ");
    format!("the same calls of {tools}, with the same results,")
}
