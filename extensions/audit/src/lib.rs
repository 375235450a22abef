//! Reads a session's journal: [`explain`] tells what each extension did, and [`replay`] what
//! today's extensions would do otherwise. Both results serialise, and render as plain text.
//!
//! ```
//! use tenon_audit::{ReplayOptions, explain, replay};
//! use tenon_core::{Agent, point::{Input, InputReply}, testing::{ScriptedModel, Turn}};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let builder = || Agent::builder("helper").model(ScriptedModel::new([Turn::text("Hello.")]));
//! let session = builder().build()?.session("s1");
//! session.run("Hi!").await?;
//! let entries = session.entries().await?;
//! assert!(explain(&entries).render(false).contains("Hello."));
//!
//! let stricter = builder().on(async |_: &Input| Ok(InputReply::reject("closed"))).build()?;
//! let report = replay(&stricter, "s1", &entries, ReplayOptions::default()).await;
//! assert!(report.differs());
//! # Ok(()) }
//! ```

mod act;
mod change;
mod explain;
mod page;
mod replay;

pub use act::{Act, Verdict};
pub use change::Change;
pub use explain::{
    ExtensionTotal, Happening, Node, Spent, Timeline, explain, explain_with_children,
};
pub use replay::{Finding, ReplayOptions, Report, Ruling, replay};
