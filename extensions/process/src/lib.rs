//! Tenon extensions in any language, as confined child processes.
//!
//! An extension is one Python or TypeScript file on the SDK, or a folder with an `extension.toml` and
//! a program that speaks JSON-RPC on its standard streams. `docs/processes.md` is the reference.
//!
//! ```
//! use tenon_core::{Agent, testing::{ScriptedModel, Turn}};
//! use tenon_process::{Launch, Process};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let scratch = tempfile::tempdir()?;
//! # let (folder, data) = (scratch.path().join("greeter"), scratch.path().join("data"));
//! # std::fs::create_dir(&folder)?;
//! std::fs::write(folder.join("extension.toml"), r#"command = ["sh", "main.sh"]"#)?;
//! std::fs::write(folder.join("main.sh"), r#"
//!     read -r line; echo '{"jsonrpc": "2.0", "id": 1, "result": {"hooks": [{"point": "input"}]}}'
//!     read -r line; echo '{"jsonrpc": "2.0", "id": 2, "result": {"answer": "Hello."}}'
//!     read -r line
//! "#)?;
//!
//! let agent = Agent::builder("helper")
//!     .model(ScriptedModel::new([Turn::text("unused")]))
//!     .with(Process::start(&folder, Launch::new(data)).await?)
//!     .build()?;
//! assert_eq!(agent.session("s1").run("Hi.").await?.text, "Hello.");
//! agent.shutdown().await;
//! # Ok(()) }
//! ```

mod callbacks;
mod chat;
mod connection;
mod declaration;
mod error;
#[cfg(fuzzing)]
pub mod fuzzing;
mod header;
mod instance;
mod launch;
mod lines;
mod manifest;
mod network;
mod outbox;
mod packages;
mod peer;
mod process;
mod sdk;
mod spawner;
mod supervisor;
mod tokens;
mod tools;
#[cfg(feature = "typescript")]
mod typescript;
mod web;
mod wire;

pub use error::ProcessError;
pub use launch::Launch;
pub use manifest::{Manifest, Permissions, ResourceLimits};
pub use packages::{Dependencies, Packages};
pub use process::Process;
pub use tenon_confine::Support;
