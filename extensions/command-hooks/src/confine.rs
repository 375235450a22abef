//! Puts a project's command in the shell's sandbox.

use std::{
    path::Path,
    sync::atomic::{AtomicBool, Ordering},
};

use tenon_confine::Command;
use tenon_core::Run;
use tenon_kit::shell::{Cleanup, ConfineError, Confined, ScriptSandbox};

use crate::{handler::Handler, occasion::Occasion, scripts};

pub(crate) const ADVICE: &str = "A project's hooks run in the shell's sandbox, unless your own \
    config has `unconfined = true` in [ext.command-hooks]";

/// Whether a hook's error may come from the sandbox.
pub(crate) fn may_explain(error: &str) -> bool {
    let error = error.to_lowercase();
    let signs =
        "denied,not permitted,read-only,no such,not found,no module,cannot,connect,resolve,403";
    signs.split(',').any(|sign| error.contains(sign))
}

pub(crate) struct Confinement {
    is_wanted: bool,
    has_warned: AtomicBool,
}

/// A command that is ready to start.
pub(crate) struct Prepared {
    pub command: Command,
    /// Set if it is confined.
    pub cleanup: Option<Cleanup>,
}

impl Confinement {
    pub fn new(is_wanted: bool) -> Self {
        Self {
            is_wanted,
            has_warned: AtomicBool::new(false),
        }
    }

    /// Whether the command runs code that the model may have written: it is a project's, or it is
    /// the user's and names a script of the project's.
    fn applies_to(&self, handler: &Handler, folder: &Path) -> bool {
        // Started in the user's home, every script of their own would count as the project's.
        let is_in_project = !handler.file.starts_with(folder);
        let names_script = || is_in_project && !scripts::in_project(handler, folder).is_empty();
        self.is_wanted && (handler.home.is_some() || names_script())
    }

    /// `command` makes the handler's command, which starts in `folder`.
    pub async fn prepare(
        &self,
        occasion: &Occasion,
        handler: &Handler,
        folder: &Path,
        command: impl Fn() -> Command,
    ) -> Result<Prepared, String> {
        let unconfined = || Prepared {
            command: command(),
            cleanup: None,
        };
        let sandbox = occasion.host.service::<ScriptSandbox>();
        let Some(sandbox) = sandbox.filter(|_| self.applies_to(handler, folder)) else {
            return Ok(unconfined());
        };
        let run = occasion.run.as_ref();
        let run = run.ok_or("it needs the sandbox, and the agent has been unloaded")?;
        let mut readable = occasion.transcripts.clone();
        readable.push(folder.to_owned());
        readable.extend(handler.home.iter().map(|home| home.root.clone()));
        readable.extend(handler.plugin_folder().cloned());
        readable.extend(scripts::outside(handler, folder));
        readable.dedup();
        match sandbox.confine(run, command(), &readable).await {
            Ok(Confined {
                command,
                gap,
                cleanup,
            }) => {
                if let Some(gap) = gap {
                    self.warn(run, &format!("confined only in part: {gap}"));
                }
                let cleanup = Some(cleanup);
                Ok(Prepared { command, cleanup })
            }
            Err(ConfineError::Unsupported(why)) => {
                self.warn(run, &format!("not confined: {why}"));
                Ok(unconfined())
            }
            Err(ConfineError::Failed(why)) => Err(format!("it cannot be confined: {why}")),
        }
    }

    fn warn(&self, run: &Run, state: &str) {
        if !self.has_warned.swap(true, Ordering::Relaxed) {
            let error = format!("this project's hooks are {state}");
            let consequence = "they run, and a change to their scripts or imports asks";
            run.report_failure("sandbox", error, consequence, "");
        }
    }
}
