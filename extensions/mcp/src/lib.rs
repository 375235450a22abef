//! Tools, resources and prompts from Model Context Protocol servers.
//!
//! ```
//! use tenon_core::{Agent, testing::{ScriptedModel, Turn}};
//! use tenon_mcp::{Mcp, Server};
//!
//! let mcp = Mcp::default()
//!     .server("files", Server::command("mcp-server-filesystem", ["."]))
//!     .server("docs", Server::url("https://example.com/mcp").header("X-Key", "${DOCS_KEY}"));
//! // Nothing starts until the agent first lists its tools.
//! let agent = Agent::builder("helper")
//!     .model(ScriptedModel::new([Turn::text("Hello.")]))
//!     .with(mcp)
//!     .build()?;
//! # Ok::<(), tenon_core::BuildError>(())
//! ```

pub mod bundled;
mod client;
mod config;
mod elicit;
mod error;
mod extension;
mod form;
mod oauth;
mod offer;
mod policy;
mod remote;
mod servers;

pub use config::{McpFile, Server};
pub use elicit::{Answer, Asker, Field, Question};
pub use error::Error;
pub use extension::{Mcp, McpProvider};
pub use oauth::Login;
pub use offer::McpTool;
pub use servers::{Servers, State, Status};
