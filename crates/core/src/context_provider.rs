//! Context for a whole run, from one call: a thin layer over hooks.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicBool, Ordering},
};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{
    BoxError, Content, Extension, History, Hook, Installer, Message, Role, Run, RunEnd, Tool,
    ToolSource, Trust,
    extension::identity_of,
    history::check_pairing,
    model::Request,
    point::{Context, ContextReply, RequestReply},
};

const RECORD: &str = "context";

/// Gives each run its context.
///
/// ```
/// use tenon_core::{BoxError, ContextProvider, ContextResult, Run, async_trait};
///
/// struct Greeting;
///
/// #[async_trait]
/// impl ContextProvider for Greeting {
///     fn name(&self) -> &str {
///         "greeting"
///     }
///
///     async fn on_invoking(&self, run: &Run) -> Result<ContextResult, BoxError> {
///         Ok(ContextResult::default().instructions(format!("Greet {}.", run.user().id)))
///     }
/// }
/// ```
#[async_trait]
pub trait ContextProvider: Send + Sync + 'static {
    /// Its name as an extension.
    fn name(&self) -> &str;

    /// Called when the agent is built, as [`Extension::install`] is: for a provider that has
    /// settings, commands, background work, or tools that are the same in every run.
    fn install(&mut self, _ext: &mut Installer) -> Result<(), BoxError> {
        Ok(())
    }

    /// Called once for a run, before its first step; if it fails, the run goes on without. Its
    /// result is journaled. Tools cannot be, so a provider that gave some is asked again when the
    /// run resumes.
    async fn on_invoking(&self, run: &Run) -> Result<ContextResult, BoxError>;

    /// Called on every way out of a run, waiting included: `end` has the answer or the reason.
    async fn on_invoked(&self, _end: &RunEnd, _run: &Run) -> Result<(), BoxError> {
        Ok(())
    }
}

/// What a [`ContextProvider`] adds to a run.
#[derive(Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ContextResult {
    /// Added to the system prompt.
    pub instructions: Option<String>,
    /// If all are in the user's role, they join the history after the user's message. Otherwise,
    /// as with example dialogues, each request of this run has them before that message.
    pub messages: Vec<Message>,
    /// On offer during this run.
    #[serde(skip)]
    pub tools: Vec<Arc<dyn Tool>>,
    /// In this run's requests, `messages` stand in place of all that came before the run.
    pub replace_messages: bool,
}

impl ContextResult {
    /// Sets the instructions.
    pub fn instructions(mut self, instructions: impl Into<String>) -> Self {
        self.instructions = Some(instructions.into());
        self
    }

    /// Adds a message.
    pub fn message(mut self, message: Message) -> Self {
        self.messages.push(message);
        self
    }

    /// Adds a tool.
    pub fn tool(mut self, tool: impl Tool) -> Self {
        self.tools.push(Arc::new(tool));
        self
    }

    /// Has the messages stand in place of all that came before the run.
    pub fn replace_messages(mut self) -> Self {
        self.replace_messages = true;
        self
    }

    fn rewrites_requests(&self) -> bool {
        self.replace_messages || self.messages.iter().any(|m| m.role() != Role::User)
    }
}

#[derive(Serialize, Deserialize)]
struct Journaled {
    run: String,
    had_tools: bool,
    result: ContextResult,
}

/// Whether a custom entry is a [`Journaled`], of which only the latest is ever read.
pub(crate) fn is_result(kind: &str, data: &serde_json::Value) -> bool {
    kind == RECORD && data.get("had_tools").is_some()
}

#[derive(Default)]
struct Invocation {
    /// Set first, so that a provider which lists tools does not wait for itself.
    began: AtomicBool,
    result: OnceLock<Arc<ContextResult>>,
}

/// A provider as an extension.
pub(crate) struct ProviderExtension {
    provider: Box<dyn ContextProvider>,
    identity: Option<String>,
}

impl ProviderExtension {
    pub fn new<P: ContextProvider>(provider: P) -> Self {
        Self {
            provider: Box::new(provider),
            identity: identity_of::<P>(),
        }
    }

    async fn result(&self, run: &Run) -> Result<Arc<ContextResult>, BoxError> {
        let invocation = run.run_scratch::<Invocation>();
        if invocation.began.swap(true, Ordering::SeqCst) {
            return Ok(invocation.result.get().cloned().unwrap_or_default());
        }
        let last = run
            .records(RECORD)
            .into_iter()
            .rfind(|record| record["run"] == run.id());
        let last = last.map(serde_json::from_value::<Journaled>).transpose()?;
        let result = match last {
            Some(last) if last.had_tools => ContextResult {
                tools: self.invoke(run).await?.tools,
                ..last.result
            },
            Some(last) => last.result,
            None => {
                let result = self.invoke(run).await?;
                let journaled = Journaled {
                    run: run.id().to_owned(),
                    had_tools: !result.tools.is_empty(),
                    result,
                };
                run.record(RECORD, &journaled)?;
                journaled.result
            }
        };
        Ok(invocation.result.get_or_init(|| Arc::new(result)).clone())
    }

    async fn invoke(&self, run: &Run) -> Result<ContextResult, BoxError> {
        let result = self.provider.on_invoking(run).await?;
        check_pairing(&result.messages)?;
        if result.rewrites_requests() || !result.tools.is_empty() {
            run.host()
                .require(Trust::Intercept, "giving tools or changing requests")?;
        }
        Ok(result)
    }

    async fn context(&self, run: &Run) -> Result<ContextReply, BoxError> {
        let result = self.result(run).await?;
        let mut reply = ContextReply::default();
        if !result.messages.is_empty() && !result.rewrites_requests() {
            let content = |message: &Message| Content::from(message.parts().to_vec());
            reply = ContextReply::attach(result.messages.iter().map(content).collect::<Vec<_>>());
        }
        reply.instructions.clone_from(&result.instructions);
        Ok(reply)
    }
}

fn with_messages(request: &Request, run: &Run) -> Option<RequestReply> {
    let invocation = run.run_scratch::<Invocation>();
    let result = invocation.result.get()?;
    if request.purpose != Request::STEP || !result.rewrites_requests() {
        return None;
    }
    // Counted from the end, since another provider may have changed the start.
    let own = run.history().len().saturating_sub(run.earlier_messages());
    let (earlier, own) = request
        .messages
        .split_at(request.messages.len().saturating_sub(own));
    let earlier = earlier.iter().filter(|_| !result.replace_messages);
    let messages: History = earlier
        .chain(&result.messages)
        .chain(own)
        .cloned()
        .collect();
    Some(RequestReply::messages(messages))
}

#[async_trait]
impl ToolSource for Arc<ProviderExtension> {
    async fn tools(&self, run: &Run) -> Result<Vec<Arc<dyn Tool>>, BoxError> {
        Ok(self.result(run).await?.tools.clone())
    }
}

impl Extension for ProviderExtension {
    fn name(&self) -> &str {
        self.provider.name()
    }

    fn identity(&self) -> Option<String> {
        self.identity.clone()
    }

    fn install(mut self, ext: &mut Installer) -> Result<(), BoxError> {
        self.provider.install(ext)?;
        let provider = Arc::new(self);
        if ext.host().trust() == Trust::Intercept {
            let rewrite = async |request: &Request, run: Run| Ok(with_messages(request, &run));
            ext.on_with(Hook::new().priority(i32::MIN).guards_nothing(), rewrite);
            ext.tool_source(provider.clone());
        }
        let at_end = provider.clone();
        ext.on(async move |_: &Context, run: Run| provider.context(&run).await);
        ext.finally(async move |end: &RunEnd, run: Run| {
            at_end.provider.on_invoked(end, &run).await
        });
        Ok(())
    }
}
