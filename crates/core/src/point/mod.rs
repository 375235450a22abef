//! The places where hooks run, each with its reply.
//!
//! Lower priority runs first, and each hook sees the event as the hooks before it left it. A panic,
//! an error, a time-out or a reply that the point cannot take is a failure: it has the consequence
//! that the point names, and is announced as `hook_failed`.

#[macro_use]
mod reply;

mod call;
mod charge;
mod chunk;
mod gate;
mod model;
mod run;

pub use call::{ToolArgs, ToolArgsReply, ToolOutput, ToolOutputReply, ToolRun, ToolRunReply};
pub use charge::{Charge, ChargeReply};
pub use chunk::{Chunk, ChunkKind, ChunkReply};
pub use gate::{Approval, ApprovalReply, BatchCall, ToolGate, Verdict};
pub(crate) use model::is_hidden;
pub use model::{
    Context, ContextReply, ModelFailed, ModelFailedReply, RequestReply, Response, ResponseReply,
    Texts,
};
pub use run::{
    Deliver, DeliverReply, Input, InputReply, Recover, RecoverReply, StepEnd, StepEndReply,
};

use crate::hook::Chains;
pub use crate::model::Request;

/// Defines the core's points, in the order that a run meets them.
pub(crate) fn define_all(chains: &mut Chains) -> Result<(), String> {
    chains.define::<Input>()?;
    chains.define::<Context>()?;
    chains.define::<Request>()?;
    chains.define::<Chunk>()?;
    chains.define::<Response>()?;
    chains.define::<ModelFailed>()?;
    chains.define::<ToolArgs>()?;
    chains.define::<ToolGate>()?;
    chains.define::<Approval>()?;
    chains.define::<ToolRun>()?;
    chains.define::<ToolOutput>()?;
    chains.define::<StepEnd>()?;
    chains.define::<Deliver>()?;
    chains.define::<Recover>()?;
    Ok(())
}
