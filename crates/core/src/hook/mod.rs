//! The one mechanism behind every [`point`](crate::point), and how to define another.
//!
//! A hook reads an event and returns a reply; it never mutates. A reply can therefore cross a
//! process boundary and be journaled, and a failed hook leaves no half-made edit.

mod chain;
mod erased;
mod failure;
mod handler;
mod inject;
mod json_point;
mod limit;
mod link;
mod order;
mod registry;
mod tally;

use std::{borrow::Cow, time::Duration};

#[doc(hidden)]
pub use erased::PointType;
pub(crate) use erased::{AnyDispatch, Dispatch, written_schema};
pub use failure::{FailureKind, HookFailed};
pub use handler::{Borrowing, Handler, JsonHook, OwnedHandler};
pub use inject::{ChannelMessage, Inject, Injector, Res};
pub(crate) use inject::{ServiceType, Services};
pub use json_point::{JsonPoint, OnFailure};
pub(crate) use limit::{
    Clock, Fault, catch_panic, catch_panic_sync, quiet_caught_panics, with_time_limit,
};
pub(crate) use link::{Callback, Link};
pub(crate) use order::Hooks;
pub(crate) use registry::{Chain, Chains};
pub use registry::{HookInfo, PointInfo};
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
pub(crate) use tally::Counters;
pub use tally::Tally;

use crate::Trust;

/// A place where hooks run. The type is the event that they read; it says how their replies
/// combine, and what it means when one fails.
///
/// An [`Event`](crate::Event) is observed, not hooked:
///
/// ```compile_fail,E0277
/// # use tenon_core::{Agent, Event};
/// Agent::builder("a").on(async |_: &Event| Ok(()));
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a hook point",
    note = "a hook's first argument is a reference to a point, such as `&ToolGate`"
)]
pub trait Point: Serialize + DeserializeOwned + JsonSchema + Send + Sync + 'static {
    /// Its name in scripts, in the journal and on the wire.
    const NAME: &'static str;
    /// What [`Point::fail`] does, in a few words, such as `call denied`.
    const ON_FAILURE: &'static str;
    /// The trust that hooking it takes.
    const TRUST: Trust = Trust::Intercept;
    /// Whether a reply may say `last`. Where it may not, that is a failure.
    const ALLOWS_LAST: bool = true;
    /// Whether its hooks are guards: a run that began under them does not resume without them.
    const GUARDS: bool = true;
    /// Whether its hooks also run in a child of the run, after the child's own.
    const INHERITED: bool = Self::GUARDS;

    /// What a hook returns.
    type Reply: Reply;
    /// What the chain decided, beside its changes to the event.
    type Outcome: Default + Serialize + Send + Sync;

    /// Takes in the reply of the extension `by`. An error makes it a failure, and must leave the
    /// event as it was.
    fn apply(
        &mut self,
        reply: Self::Reply,
        by: &str,
        outcome: &mut Self::Outcome,
    ) -> Result<Flow, String>;

    /// Takes in a hook's failure.
    fn fail(&mut self, failure: &HookFailed, outcome: &mut Self::Outcome) -> Flow;

    /// The id of the call that the event is about.
    fn call(&self) -> Option<&str> {
        None
    }

    /// Text that a later hook may still rewrite. It is cut out of a failure's message, which often
    /// quotes what the hook was working on.
    fn unreleased_text(&self) -> Option<Cow<'_, str>> {
        None
    }

    /// What to journal after a chain that changed something. `None` if it is journaled elsewhere.
    fn final_value(&self, outcome: &Self::Outcome) -> Option<Value> {
        Some(serde_json::json!({ "event": self, "outcome": outcome }))
    }

    /// Every [`JsonPoint`] shares one type, so its constants cannot say these.
    #[doc(hidden)]
    fn name_and_consequence(&self) -> (&str, &'static str) {
        (Self::NAME, Self::ON_FAILURE)
    }

    /// The core's points override this with the same body. Their schemas and parsers are then
    /// compiled once, in the core, and not again in each crate that hooks them.
    #[doc(hidden)]
    fn point_type() -> PointType {
        PointType::of::<Self>()
    }
}

/// A hook's answer. In JSON, an object of optional keys; deny unknown ones.
pub trait Reply: Serialize + DeserializeOwned + JsonSchema + Default + Send + 'static {
    /// The keys that it sets. With none, it passes.
    fn keys(&self) -> Vec<String> {
        let Ok(Value::Object(keys)) = serde_json::to_value(self) else {
            return Vec::new();
        };
        let set = keys
            .into_iter()
            .filter(|(_, value)| !matches!(value, Value::Null | Value::Bool(false)));
        set.map(|(key, _)| key).collect()
    }

    /// Whether it sets no key.
    #[doc(hidden)]
    fn is_pass(&self) -> bool {
        self.keys().is_empty()
    }

    /// The reason that it gives, for the journal.
    fn reason(&self) -> Option<&str> {
        None
    }

    /// About how many tokens it adds to the model's context.
    fn tokens(&self) -> Option<u64> {
        None
    }

    /// Ends the chain after this reply, but for the hooks registered `always`.
    fn last(self) -> Replied<Self> {
        Replied {
            reply: self,
            last: true,
        }
    }
}

/// A reply, and whether it ends the chain. [`Reply::last`] makes one that does; `into`, one that
/// does not.
#[derive(Debug, Clone, Default)]
pub struct Replied<R> {
    pub(crate) reply: R,
    pub(crate) last: bool,
}

impl<R: Reply> From<R> for Replied<R> {
    fn from(reply: R) -> Self {
        Self { reply, last: false }
    }
}

/// What a hook may return inside its `Ok`: the point's reply, an `Option` of it, or `()` to pass.
///
/// Another point's reply will not do:
///
/// ```compile_fail,E0277
/// # use tenon_core::{Agent, point::{Input, Verdict}};
/// Agent::builder("a").on(async |_: &Input| Ok(Verdict::deny("no")));
/// ```
#[diagnostic::on_unimplemented(
    message = "this hook returns `{Self}`, but its point's reply is `{R}`",
    note = "return `Ok` of that reply, of an `Option` of it, or of `()` to pass"
)]
pub trait IntoReply<R>: Send + 'static {
    /// The reply, in the one form that a chain takes.
    fn into_reply(self) -> Replied<R>;
}

#[diagnostic::do_not_recommend]
impl<R: Reply> IntoReply<R> for R {
    fn into_reply(self) -> Replied<R> {
        self.into()
    }
}

#[diagnostic::do_not_recommend]
impl<R: Reply> IntoReply<R> for Option<R> {
    fn into_reply(self) -> Replied<R> {
        self.unwrap_or_default().into()
    }
}

#[diagnostic::do_not_recommend]
impl<R: Reply> IntoReply<R> for Replied<R> {
    fn into_reply(self) -> Replied<R> {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<R: Reply> IntoReply<R> for () {
    fn into_reply(self) -> Replied<R> {
        Replied::default()
    }
}

/// Whether a chain goes on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    /// The next hook runs.
    Next,
    /// Only the hooks registered `always` still run.
    End,
}

impl Flow {
    /// [`Flow::End`] if `ended`.
    pub fn end_if(ended: bool) -> Self {
        if ended { Self::End } else { Self::Next }
    }
}

/// Where a hook stands in its chain, and how long it may take.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Hook {
    pub(crate) priority: i32,
    pub(crate) always: bool,
    pub(crate) timeout: Option<Duration>,
    pub(crate) allows_progress: bool,
    pub(crate) guards: bool,
    pub(crate) reads_origins: bool,
}

impl Default for Hook {
    fn default() -> Self {
        Self {
            priority: 10,
            always: false,
            timeout: None,
            allows_progress: false,
            guards: true,
            reads_origins: true,
        }
    }
}

impl Hook {
    /// Priority 10, and the agent's `hook_timeout`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lower runs first; ties keep load order.
    pub fn priority(self, priority: i32) -> Self {
        Self { priority, ..self }
    }

    /// Runs after the others, even in a chain that has ended.
    pub fn always(mut self) -> Self {
        self.always = true;
        self
    }

    /// Its own time limit. A hook that blocks its thread is failed only once it returns, so put
    /// blocking work in `spawn_blocking`.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.timeout = Some(limit);
        self
    }

    /// Says that this `tool_output` hook hides nothing. Tools' progress is otherwise shown only if
    /// its extension also hooks `chunk`, since progress would reveal the output before it ran.
    pub fn allow_progress(mut self) -> Self {
        self.allows_progress = true;
        self
    }

    /// Says that this `tool_gate` hook does not read `origins`. If no gate does, they are left
    /// empty, and a long session's early texts need not be read for them.
    pub fn ignores_origins(mut self) -> Self {
        self.reads_origins = false;
        self
    }

    /// Says that this hook protects nothing, so a run that began under it may resume without it,
    /// and another agent that works for the run does not inherit it.
    pub fn guards_nothing(mut self) -> Self {
        self.guards = false;
        self
    }
}
