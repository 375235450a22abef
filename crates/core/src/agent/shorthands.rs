//! The commonest hooks and observers, by a plain name.

use serde_json::Value;

use super::AgentBuilder;
use crate::{
    BoxError, Event, Run, ToolResult,
    hook::{Handler, Inject, IntoReply},
    point::{Context, ContextReply, ToolGate, ToolOutput, ToolOutputReply, Verdict},
};

impl AgentBuilder {
    /// Adds to the system prompt what `make` gives at each step: a `context` hook.
    pub fn dynamic_instructions<F: Future<Output = Result<String, BoxError>> + Send + 'static>(
        self,
        make: impl Fn(Run) -> F + Clone + Send + Sync + 'static,
    ) -> Self {
        self.on(async move |_: &Context, run: Run| Ok(ContextReply::instructions(make(run).await?)))
    }

    /// Judges each call, and may ask for approval: a `tool_gate` hook.
    pub fn before_tool_call<A: Inject, R: IntoReply<Verdict>>(
        self,
        guard: impl Handler<ToolGate, A, R>,
    ) -> Self {
        self.on(guard)
    }

    /// Sees each result first, and may change it: a `tool_output` hook.
    pub fn after_tool_call<A: Inject, R: IntoReply<ToolOutputReply>>(
        self,
        hook: impl Handler<ToolOutput, A, R>,
    ) -> Self {
        self.on(hook)
    }

    /// Observes each piece of the answer.
    pub fn on_text(self, mut observer: impl FnMut(&str) + Send + 'static) -> Self {
        self.watch(&["text"], move |event| {
            if let Event::Text { text } = event {
                observer(text);
            }
        })
    }

    /// Observes each piece of the reasoning.
    pub fn on_thinking(self, mut observer: impl FnMut(&str) + Send + 'static) -> Self {
        self.watch(&["thinking"], move |event| {
            if let Event::Thinking { text } = event {
                observer(text);
            }
        })
    }

    /// Observes each call's tool and final arguments.
    pub fn on_tool_call(self, mut observer: impl FnMut(&str, &Value) + Send + 'static) -> Self {
        self.watch(&["tool_call"], move |event| {
            if let Event::ToolCall { name, args, .. } = event {
                observer(name, args);
            }
        })
    }

    /// Observes each call's result.
    pub fn on_tool_result(self, mut observer: impl FnMut(&ToolResult) + Send + 'static) -> Self {
        self.watch(&["tool_result"], move |event| {
            if let Event::ToolResult(result) = event {
                observer(result);
            }
        })
    }

    fn watch(
        self,
        events: &'static [&'static str],
        mut observer: impl FnMut(&Event) + Send + 'static,
    ) -> Self {
        self.observe(events, move |observed| {
            observer(&observed.event);
            Ok(())
        })
    }
}
