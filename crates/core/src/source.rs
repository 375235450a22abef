//! Where a text came from, and how an extension says so.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Run, Transcript, Trust, child::Ancestors, transcript::Attested};

/// Who chose the words of a text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Source {
    /// The run's user, in a message or in config.
    User,
    /// A tool that the user trusts.
    Trusted,
    /// A file of a trusted project, which the model has not changed.
    Project,
    /// The model, or something that it may have shaped, such as a command's output.
    Model,
    /// Outside text that the model may have shaped too, such as a sub-agent's report on a page.
    Mixed,
    /// Anyone else: a page, a server, another person.
    Outside,
}

impl Source {
    /// Whether a stranger may have written some of it.
    pub fn is_outside(self) -> bool {
        matches!(self, Self::Mixed | Self::Outside)
    }
}

impl Run {
    /// Every text of the session, those that a rebase replaced included. In a child run, the
    /// transcripts of the runs above come first. In a long session, a run's first use of this reads
    /// the whole journal.
    pub async fn transcripts(&self) -> Result<Vec<Transcript>, Error> {
        let runs: Vec<_> = Ancestors::of(self).iter().collect();
        let _pause = self.pause_clock();
        let mut all = Vec::new();
        for run in runs.into_iter().rev().chain([self]) {
            all.push(run.journal().whole_transcript().await?);
        }
        Ok(all)
    }

    /// Who has spoken in those transcripts so far, at no such cost. Each outline has the first
    /// passage of every kind but the model's own, with its texts emptied. Kinds differ by author,
    /// extension, tool and source, and by whether they came before the first run.
    pub fn outlines(&self) -> Vec<Transcript> {
        let runs: Vec<_> = Ancestors::of(self).iter().collect();
        let outermost_first = runs.into_iter().rev().chain([self]);
        outermost_first
            .map(|run| run.transcript().outline())
            .collect()
    }

    /// It may lack its earlier passages, and so is never given to an extension.
    pub(crate) fn transcript(&self) -> Transcript {
        self.view(|view| view.transcript.clone())
    }

    /// The agent's own instructions, without what hooks add. In a child run, the outermost agent's.
    pub fn configured_instructions(&self) -> &str {
        &self.agent().root().instructions
    }

    /// Says that the model is being given outside text: within a call, as its result; elsewhere,
    /// as context. It may be repeated.
    pub fn mark_outside(&self) {
        match &self.call {
            Some(call) => call.set_source(Source::Outside),
            None if self.transcript().is_marked() => {}
            None => self.log_attested(Attested::new(Source::Outside, "")),
        }
    }

    /// From a command: says that the prompt which it returns is outside text, although it is sent
    /// as the user's message. `typed` is what the user did write.
    pub fn mark_prompt_outside(&self, typed: &str) {
        let lines = self.options().typed_lines.unwrap_or(usize::MAX);
        let mut attested = Attested::new(Source::User, &first_lines(typed, lines));
        attested.outside_prompt = true;
        self.log_attested(attested);
    }

    /// Within a call: has its result journaled with this source. It takes `intercept`.
    pub fn set_source(&self, source: Source) -> Result<(), Error> {
        self.host().require(Trust::Intercept, "setting a source")?;
        let no_call = || Error::Invalid("only a call's result has a source to set".into());
        self.call.as_ref().ok_or_else(no_call)?.set_source(source);
        Ok(())
    }

    /// Adds `text` to the transcript as coming from `source`, without showing it to the model. It
    /// takes `intercept`.
    pub fn attest(&self, source: Source, text: &str) -> Result<(), Error> {
        self.host().require(Trust::Intercept, "attesting a text")?;
        self.log_attested(Attested::new(source, text));
        Ok(())
    }

    fn log_attested(&self, attested: Attested) {
        self.log(attested.into_record(self.host().name()));
    }
}

pub(crate) fn first_lines(text: &str, count: usize) -> String {
    Vec::from_iter(text.lines().take(count)).join("\n")
}
