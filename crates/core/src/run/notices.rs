//! What an extension tells its user, and the model never sees.

use std::borrow::Cow;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tenon_text::{one_line, printable, shortened};

use super::Run;
use crate::{Error, Event, Host, child::Ancestors, hook::Clock, journal::Record};

const LONGEST_NOTICE: usize = 2000;
const LONGEST_STATUS: usize = 80;
/// The kinds of the custom entries that hold them, and the names of their events.
pub(super) const KINDS: [&str; 2] = [NOTICE, STATUS];
const NOTICE: &str = "user_notice";
const STATUS: &str = "status_line";

/// An extension's notice, or its part of the status line. Show it with the extension's name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Notice {
    /// Whose it is.
    pub extension: String,
    /// The session that it is for; empty if it is for none.
    pub session: String,
    /// Plain text. In the status line, an empty one removes the extension's part.
    pub text: String,
}

impl Notice {
    /// `extension` says `text` in `session`.
    pub fn new(extension: &str, session: &str, text: &str) -> Self {
        Self {
            extension: extension.to_owned(),
            session: session.to_owned(),
            text: text.to_owned(),
        }
    }

    /// The event that `record` of `session` stands for, if it is a notice or a status.
    pub fn event_of(record: &Record, session: &str) -> Option<Event> {
        match record {
            Record::Custom {
                extension,
                kind,
                data,
            } if KINDS.contains(&kind.as_str()) => {
                Some(event(kind, extension, session, data["text"].as_str()?))
            }
            _ => None,
        }
    }
}

/// What an extension has last journaled as its status in this run.
#[derive(Default)]
struct LastStatus(Mutex<Option<String>>);

impl Run {
    /// Shows `text` to the user, under the extension's name.
    pub async fn notify(&self, text: &str) -> Result<(), Error> {
        self.tell(NOTICE, text).await
    }

    /// Sets the extension's part of the status line. An empty text removes it.
    pub async fn set_status(&self, text: &str) -> Result<(), Error> {
        self.tell(STATUS, text).await
    }

    fn tell<'a>(&'a self, kind: &'a str, text: &'a str) -> BoxFuture<'a, Result<(), Error>> {
        Box::pin(async move {
            let text = shown(kind, &self.mask(text)).into_owned();
            // The person watches the outermost run.
            let run = Ancestors::of(self).iter().last().unwrap_or(self);
            if kind == STATUS {
                let last = run.context.scratch.get::<LastStatus>(&self.host);
                if last.0.lock().replace(text.clone()).as_ref() == Some(&text) {
                    return Ok(());
                }
            }
            run.announce(event(kind, self.host.name(), run.session(), &text));
            run.log(Record::Custom {
                extension: self.host.name().to_owned(),
                kind: kind.to_owned(),
                data: json!({ "text": text }),
            });
            // A server's clients learn of it from the journal.
            let _pause = self.clock.as_ref().map(Clock::pause);
            run.flush().await
        })
    }
}

impl Host {
    /// [`Run::notify`] outside any run, for those who watch `session` now. It is not stored.
    pub fn notify(&self, session: &str, text: &str) {
        self.tell(NOTICE, session, text);
    }

    /// [`Run::set_status`], in the same way.
    pub fn set_status(&self, session: &str, text: &str) {
        self.tell(STATUS, session, text);
    }

    fn tell(&self, kind: &str, session: &str, text: &str) {
        let event = event(kind, self.name(), session, &self.mask(text));
        self.shared().observers.send(&event, || None);
    }
}

fn shown<'a>(kind: &str, text: &'a str) -> Cow<'a, str> {
    match kind {
        STATUS => one_line(text, LONGEST_STATUS).into(),
        _ => shortened(text.trim(), LONGEST_NOTICE),
    }
}

fn event(kind: &str, extension: &str, session: &str, text: &str) -> Event {
    let notice = Notice::new(extension, session, &printable(&shown(kind, text)));
    match kind {
        STATUS => Event::StatusLine(notice),
        _ => Event::UserNotice(notice),
    }
}
