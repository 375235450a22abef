//! The session's model and its effort: `/model`, `/effort`, and what a stored session had.

use tenon_agent::Error;

use super::{App, complete::Choice};
use crate::{
    commands::run_flags::{EFFORTS, Kept},
    terminal::styled::Style,
};

const PRESETS_EFFORT: &str = "default";

pub fn efforts() -> Vec<Choice> {
    let levels = EFFORTS.map(|level| Choice::new(level, ""));
    [
        &[Choice::new(PRESETS_EFFORT, "What the preset says")],
        &levels[..],
    ]
    .concat()
}

impl App {
    pub(super) fn model(&mut self, preset: &str) -> Result<(), Error> {
        if self.reloader.config().is_fixed(&["model"]) {
            let why = format!(
                "the organisation's config sets the model to {}",
                self.preset()
            );
            return Err(Error::Invalid(why));
        }
        if preset.is_empty() {
            self.offer("/model ", &self.ui.composer.candidates.models.clone());
            return Ok(());
        }
        self.agent().model(preset)?;
        self.flags.model = Some(preset.to_owned());
        let text = format!("The model is now {preset}.");
        self.ui.transcript.note(Style::DIM, &text);
        Ok(())
    }

    pub(super) fn effort(&mut self, level: &str) -> Result<(), Error> {
        if self.flags.is_effort_fixed(self.reloader.config()) {
            return Err(Error::Invalid(
                "the organisation's config sets the effort".into(),
            ));
        }
        let level = level.to_lowercase();
        if level.is_empty() {
            self.offer("/effort ", &efforts());
            return Ok(());
        }
        if level != PRESETS_EFFORT && !EFFORTS.contains(&level.as_str()) {
            let levels = EFFORTS.join(", ");
            return Err(Error::Invalid(format!(
                "/effort takes {levels} or {PRESETS_EFFORT}"
            )));
        }
        self.ui
            .transcript
            .note(Style::DIM, &format!("The effort is now {level}."));
        self.flags.effort = Some(level).filter(|level| level != PRESETS_EFFORT);
        Ok(())
    }

    pub(super) async fn kept(&self) -> Result<Kept, Error> {
        Ok(Kept::read(self.agent(), self.reloader.config(), &self.session).await?)
    }

    /// Goes on with the model and the effort that this session had.
    pub(super) async fn take_sessions_model(&mut self) -> Result<(), Error> {
        let kept = self.kept().await?;
        self.flags.model = kept.model;
        self.flags.effort = kept.effort;
        kept.warning
            .iter()
            .for_each(|text| self.ui.transcript.warn(text));
        Ok(())
    }
}
