//! Tenon in an editor: version 1 of the Agent Client Protocol, as one adapter on the runtime.
//!
//! Each of the editor's sessions has its own agent, since each names its folder and its MCP servers.
//! Tools run here and not in the editor, so the guards and the sandbox hold as in the terminal.

mod ask;
mod calls;
mod diff;
mod editor;
mod markdown;
mod prompt;
mod replay;
mod requests;
mod session;
mod settings;
mod transport;
mod turn;

use tenon_agent::{
    BoxError, CancellationToken, RunOptions,
    event::Custom,
    setup::{Config, Setup},
};
use tokio::io::{AsyncRead, AsyncWrite};

/// Is told each message as the person wrote it, before any command or hook has changed it.
pub type OnTyped = Box<dyn Fn(&str)>;

/// What the program decides for all of an editor's sessions.
pub trait Program {
    /// The setup that each session takes to its own folder.
    fn setup(&self) -> Setup;

    /// Adds to a session's setup what attaches the files that a message names as `@"path"`.
    fn with_mentions(&self, setup: Setup) -> (Setup, OnTyped);

    /// The options of a run.
    fn options(&self, setup: &Setup, config: &Config) -> RunOptions;

    /// Whether sessions begin in read-only mode.
    fn starts_read_only(&self) -> bool;

    /// A sentence about an extension's event, such as a retry.
    fn describe(&self, event: &Custom) -> String;
}

/// Serves one editor, until `input` ends or `stop` is cancelled. Runs are then cancelled, and
/// questions stay open for the next time.
pub async fn serve(
    program: &dyn Program,
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
    stop: CancellationToken,
) -> Result<(), BoxError> {
    Ok(requests::serve(program, transport::lines(input, output), stop).await?)
}
