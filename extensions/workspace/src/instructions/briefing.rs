//! What a capable model is told about the machine, and about how to work.

use std::{env::consts, path::Path};

use tenon_core::Run;
use tenon_kit::{mode::has_read_only, shell::SandboxSummary};

use super::git_state;

const HABITS: &str = "How to work:
- Read code before you change it, and follow its conventions. Do the whole task, and change nothing else.
- Verify your work: run the tests or the build, and say what you could not check. Never weaken a test to pass it.
- Put independent calls in one message. Cite code as path:line.
- Commit, push or discard work only when asked.

";
const GIT: &str = "Git, as first seen today: ";

/// `earlier` is the session's last prompt up to the end of its briefing, if that is still current.
pub(super) async fn compose(run: &Run, folder: &Path, earlier: Option<&str>) -> String {
    let mut text = String::new();
    let may_write = !has_read_only(run.options());
    if may_write {
        text += HABITS;
    }
    text += &format!("System: {}, {}\n", system(), consts::ARCH);
    // It tells what commands may write and reach, none of which a read-only run may.
    if may_write && let Some(sandbox) = run.host().service::<SandboxSummary>() {
        text += &format!("Sandbox: {}\n", sandbox.0);
    }
    // A prompt that followed each change of a file would empty the provider's cache each time.
    let last_line = earlier.and_then(|earlier| earlier.lines().last());
    let state = match last_line.and_then(|line| line.strip_prefix(GIT)) {
        Some(state) => Some(state.to_owned()),
        None if run.parent().is_some() => None,
        None => git_state::describe(run, folder).await,
    };
    text.extend(state.map(|state| format!("{GIT}{state}\n")));
    text
}

/// Such as `linux (Debian GNU/Linux 12)` or `macos`.
fn system() -> String {
    let release = tenon_text::read(Path::new("/etc/os-release")).unwrap_or_default();
    let mut lines = release.lines();
    match lines.find_map(|line| line.strip_prefix("PRETTY_NAME=")) {
        Some(name) => {
            let name = tenon_text::one_line(name.trim_matches('"'), 40);
            format!("{} ({name})", consts::OS)
        }
        None => consts::OS.to_owned(),
    }
}
