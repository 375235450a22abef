//! Tenon extensions written as [Rhai](https://rhai.rs) scripts.
//!
//! A [`Script`] is a whole extension in one file; a [`RhaiTool`] is one tool.
//!
//! ```
//! use tenon_core::{Agent, testing::{ScriptedModel, Turn}};
//! use tenon_rhai::Script;
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let script = Script::from_text(
//!     "loud.rhai",
//!     r#"on("deliver", |answer| #{ text: answer.text.to_upper() });"#,
//! )?;
//! let model = ScriptedModel::new([Turn::text("hello")]);
//! let agent = Agent::builder("helper").model(model).with(script).build()?;
//! assert_eq!(agent.session("s1").run("Hi.").await?.text, "HELLO");
//! # Ok(()) }
//! ```

mod api;
mod call;
mod captures;
mod error;
mod handler;
mod hooks;
mod meter;
mod program;
mod record;
mod script;
mod shape;
mod statements;
mod syntax;
mod tool;
mod value;
mod web;

pub use error::ScriptError;
pub use meter::ScriptLimits;
pub use script::Script;
pub use tool::RhaiTool;

/// The result of a function that scripts call.
type Fallible<T> = Result<T, Box<rhai::EvalAltResult>>;
