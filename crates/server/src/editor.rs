//! Where the console's changes to extensions are written.

use std::path::PathBuf;

use serde_json::{Map, Value};
use tenon_agent::setup::Config;

/// Puts back what [`Editor::write`] changed.
pub type Undo = Box<dyn FnOnce() -> Result<(), String> + Send>;

/// Edits `[ext.NAME]` tables. Without one, a server shows extensions and cannot change them.
pub trait Editor: Send + Sync + 'static {
    /// The file in which this extension's table is edited.
    fn file(&self, config: &Config, name: &str) -> PathBuf;

    /// The table as that file has it.
    fn read(&self, config: &Config, name: &str) -> Result<Map<String, Value>, String>;

    /// Replaces the table. The server undoes that if the agent then does not load.
    fn write(
        &self,
        config: &Config,
        name: &str,
        table: &Map<String, Value>,
    ) -> Result<Undo, String>;
}
