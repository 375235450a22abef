//! Says why a run ended, without repeating a failure that has been shown.

use tenon_agent::{Outcome, ReasonKind, RunEnd};
use tenon_runtime::Event;

/// The hook failures that have been shown during this run.
#[derive(Default)]
pub struct ShownFailures(Vec<String>);

impl ShownFailures {
    pub fn record(&mut self, event: &Event) {
        match event {
            Event::HookFailed(failure) => self.0.push(failure.to_string()),
            Event::RunStart { .. } => self.0.clear(),
            _ => {}
        }
    }

    /// `None` if the run simply answered.
    pub fn reason(&self, end: &RunEnd) -> Option<String> {
        let is_normal = |kind| matches!(kind, ReasonKind::Answered | ReasonKind::Ignored);
        let reason = end
            .reason
            .as_ref()
            .filter(|reason| !is_normal(reason.kind))?;
        Some(match (&reason.by, end.outcome) {
            (Some(by), _) if self.0.contains(&reason.message) => {
                format!("the failure of `{by}` ended the run")
            }
            (_, Outcome::Stopped) => reason.message.trim_start_matches("stopped ").to_owned(),
            _ => reason.message.clone(),
        })
    }
}
