//! The loop, hooks and journal of the Tenon agent runtime.
//!
//! An [`Agent`] is a [`Model`], some [`Tool`]s and some [`Extension`]s. A hook is an async function
//! of one of the [`point`]s: it reads the event and returns a reply, which is journaled.
//!
//! ```
//! use tenon_core::{Agent, Outcome, User, point::{ToolGate, Verdict}, tool};
//! use tenon_core::testing::{ScriptedModel, Turn};
//!
//! /// Deletes a branch.
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Delete {
//!     branch: String,
//! }
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let agent = Agent::builder("helper")
//!     .model(ScriptedModel::new([
//!         Turn::call("delete", serde_json::json!({ "branch": "old" })),
//!         Turn::text("It is gone."),
//!     ]))
//!     .with_tool(tool("delete", async |args: Delete| Ok(format!("deleted {}", args.branch))))
//!     .on(async |call: &ToolGate, user: User| {
//!         Ok(if call.name == "delete" && !user.has_role("admin") {
//!             Verdict::ask("not an admin")
//!         } else {
//!             Verdict::Pass
//!         })
//!     })
//!     .build()?;
//!
//! let session = agent.session("s1");
//! let end = session.run("Delete the old branch.").await?;
//! assert_eq!(end.outcome, Outcome::Waiting);
//!
//! session.decide(&end.approvals[0].id, tenon_core::Decision::approve("admin")).await?;
//! assert_eq!(session.resume().await?.text, "It is gone.");
//! # Ok(()) }
//! ```

mod agent;
mod agent_loop;
mod approval;
mod call;
mod child;
mod clock;
mod config;
mod context_provider;
mod error;
pub mod event;
mod extension;
mod history;
pub mod hook;
pub mod journal;
mod mask;
mod message;
pub mod model;
mod model_info;
pub mod point;
mod question;
pub mod rehearsal;
mod run;
mod schema;
mod session;
mod source;
pub mod store;
pub mod testing;
mod tokens;
mod tool;
pub mod trace;
mod transcript;
mod turn;
pub mod usage;

pub use agent::{Agent, AgentBuilder, ExtensionInfo, Limits};
pub use approval::{ApprovalRequest, Ask, Decision};
pub use async_trait::async_trait;
pub use child::{Child, Parent};
pub use config::ConfigError;
pub use context_provider::{ContextProvider, ContextResult};
pub use error::{BoxError, BuildError, Error};
pub use event::Event;
pub use extension::{
    CommandInfo, CommandReply, CommandSource, Extension, Followed, Host, Installer, Named, Scope,
    State, Trust,
};
pub use history::History;
pub use hook::{ChannelMessage, Hook, Res};
pub use message::{Call, CallStatus, Content, Image, Message, Opaque, Part, Role, ToolResult};
pub use model::Model;
pub use question::{QuestionKind, UserQuestion, WaitingCommand};
pub use run::{
    Generated, Notice, Outcome, Reason, ReasonKind, Run, RunEnd, RunInfo, RunOptions, User,
};
pub use session::{HeldSession, Pruned, RunHandle, RunUpdate, Session, Submitted, UserMessage};
pub use source::Source;
pub use store::Store;
pub use tokio_util::sync::CancellationToken;
pub use tool::{
    Audience, Changes, Effects, FnTool, Offer, Output, Resumed, Returns, Suspend, Tool, ToolKind,
    ToolProfile, ToolSource, schema_of, tool,
};
pub use transcript::{Passage, PassageText, Transcript};
pub use turn::check_output_schema;
