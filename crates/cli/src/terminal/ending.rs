//! Why a run ended, for a person who has watched it.

use tenon_agent::{Event, Outcome, ReasonKind, RunEnd};

/// The failures that have been shown, so that the one that ends a run is not spelt out again.
#[derive(Default)]
pub struct Ending(Vec<String>);

impl Ending {
    pub fn note(&mut self, event: &Event) {
        match event {
            Event::HookFailed(failure) => self.0.push(failure.to_string()),
            Event::RunStart { .. } => self.0.clear(),
            _ => {}
        }
    }

    /// Nothing if that is plain.
    pub fn reason(&self, end: &RunEnd) -> Option<String> {
        let is_plain = |kind| matches!(kind, ReasonKind::Answered | ReasonKind::Ignored);
        let reason = end
            .reason
            .as_ref()
            .filter(|reason| !is_plain(reason.kind))?;
        Some(match (&reason.by, end.outcome) {
            (Some(by), _) if self.0.contains(&reason.message) => {
                format!("the failure of `{by}` ended the run")
            }
            (_, Outcome::Stopped) => reason.message.trim_start_matches("stopped ").to_owned(),
            _ => reason.message.clone(),
        })
    }
}
