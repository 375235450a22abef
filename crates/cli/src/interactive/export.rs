//! `/export` and `/copy`: taking the conversation elsewhere.

use std::{fs::File, io::Write};

use tenon_agent::{
    Error, Message, Role,
    journal::{Entry, Record},
};
use tenon_text::printable;

use super::{App, clipboard, mentions};
use crate::terminal::styled::Style;

impl App {
    pub(super) async fn copy(&mut self) -> Result<(), Error> {
        // An escape sequence would act in the terminal that it is pasted into.
        let answer = printable(self.ui.transcript.last_answer.trim_end()).into_owned();
        if answer.is_empty() {
            return Err(Error::Invalid("there is no answer to copy yet".into()));
        }
        let copying = tokio::task::spawn_blocking(move || clipboard::copy(&answer));
        let text = match self.ui.wait_for("Copying", copying).await {
            Some(Ok(true)) => "Copied the last answer.",
            _ => "Copied the last answer, if this terminal lets programs set the clipboard.",
        };
        self.ui.transcript.note(Style::DIM, text);
        Ok(())
    }

    pub(super) async fn export(&mut self, name: &str) -> Result<(), Error> {
        let sections = sections(&self.session().entries().await?);
        if sections.is_empty() {
            return Err(Error::Invalid("there is nothing to export yet".into()));
        }
        let usual = format!("tenon-{}.md", self.session);
        let name = name.trim_matches(['"', '\'']);
        let mut path = mentions::place_of(name, self.setup.folder());
        if path.is_dir() {
            path.push(usual);
        }
        let text = format!("# Session {}\n\n{}\n", self.session, sections.join("\n\n"));
        let shown = self.short_path(&path);
        // Never over a file that is there.
        let written = File::create_new(&path)
            .and_then(|mut file| file.write_all(printable(&text).as_bytes()));
        written.map_err(|error| Error::Invalid(format!("cannot make {shown}: {error}")))?;
        self.ui
            .transcript
            .note(Style::DIM, &format!("Wrote {shown}."));
        Ok(())
    }
}

/// Markdown for the whole journal, with what compaction has since taken out of the history.
fn sections(entries: &[Entry]) -> Vec<String> {
    let mut sections = Vec::new();
    for entry in entries {
        match &entry.record {
            Record::Fork { messages, .. } => sections.extend(messages.iter().flat_map(message)),
            Record::Message { message: sent, .. } => sections.extend(message(sent)),
            Record::Step {
                message: reply,
                cut,
                ..
            } => {
                sections.extend(message(reply));
                sections.extend(cut.map(|_| "*Cut short.*".to_owned()));
            }
            Record::NestedCall { call, caller, .. } => {
                let heading = format!("Call of {}, by {caller}", call.name);
                sections.push(verbatim(&heading, &format!("{:#}", call.args)));
            }
            Record::CallResult { result, .. } => {
                sections.extend(message(&Message::tool(result.clone())));
            }
            Record::Rebase { extension, .. } => {
                sections.push(format!(
                    "*Here `{extension}` changed what the model remembers.*"
                ));
            }
            _ => {}
        }
    }
    sections
}

fn message(message: &Message) -> Vec<String> {
    let text = message.text();
    if let Some(result) = message.result() {
        let word = if result.is_error { "Error" } else { "Result" };
        return vec![verbatim(&format!("{word} of {}", result.name), &text)];
    }
    let speaker = match (message.role(), message.extension()) {
        (Role::Assistant, _) => "Assistant",
        (_, Some(extension)) => return vec![verbatim(&format!("From {extension}"), &text)],
        _ => "User",
    };
    let mut sections = vec![format!("## {speaker}")];
    sections.extend(Some(text.trim_end().to_owned()).filter(|text| !text.is_empty()));
    sections.extend(message.images().map(|_| "*An image.*".to_owned()));
    for call in message.calls() {
        let heading = format!("Call of {}", call.name);
        sections.push(verbatim(&heading, &format!("{:#}", call.args)));
    }
    sections
}

/// `text` in a code block that it cannot close.
fn verbatim(heading: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("**{heading}**\n\n{fence}\n{}\n{fence}", text.trim_end())
}
