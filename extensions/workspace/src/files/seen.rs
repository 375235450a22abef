//! Whether the model knows all that a file holds, so that replacing it destroys nothing unseen.
//!
//! Each read and write is noted in the journal. It counts only while the model still has it: not
//! once it has been compacted or rewound away, and not if a hook kept some of the result back.

use std::path::Path;

use serde::{Deserialize, Serialize};
use tenon_core::{History, Message, Role, Run, journal::KeepLatest};
use tokio_util::sync::CancellationToken;

use super::{
    page::{Page, Place, Source, Window},
    revision::{Revision, key_of},
};

const KIND: &str = "seen";

/// A compaction leaves far fewer calls than this, and the notes of the others no longer count.
pub(crate) fn notes_to_keep() -> KeepLatest {
    KeepLatest::new(KIND, 500)
}

#[derive(Serialize, Deserialize)]
struct Note {
    call: String,
    file: String,
    /// The file's, after the call.
    revision: Revision,
    #[serde(flatten)]
    act: Act,
    /// Empty, which keeps it out of `explain`.
    summary: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Act {
    Read(Window),
    Wrote {
        /// The revision that it replaced.
        over: Revision,
        /// The calls from which the model knows the rest of the file. `None` if it does not.
        basis: Option<Vec<String>>,
    },
}

/// Why the model must not replace a file.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ignorance {
    NeverRead,
    Forgotten,
    Changed,
    Withheld,
    ReadInPart,
}

impl Ignorance {
    pub fn advice(self) -> &'static str {
        match self {
            Self::NeverRead => {
                "it exists, and you have not read it. Read it with read_file first, or change a \
                 part of it with edit_file"
            }
            Self::Forgotten => {
                "what you read of it is not in the conversation. Read it, and write it once you \
                 have the result"
            }
            Self::Changed => "it has changed since you read it. Read it again first",
            Self::Withheld => {
                "some of it was cut or hidden when you read it, and would be lost. Change it with \
                 edit_file"
            }
            Self::ReadInPart => {
                "you have read only a part of it. Read the rest first, or change a part of it with \
                 edit_file"
            }
        }
    }
}

pub(super) fn note(run: &Run, path: &Path, revision: Revision, act: Act) {
    let note = Note {
        call: run.call_id().unwrap_or_default().to_owned(),
        file: key_of(path),
        revision,
        act,
        summary: String::new(),
    };
    // Without the note, the model is only asked to read the file again.
    _ = run.record_unmasked(KIND, note);
}

/// What a session has done with one file.
pub(super) struct Knowledge {
    notes: Vec<Note>,
    history: History,
    largest_image: u64,
    call: String,
}

impl Knowledge {
    pub fn of(run: &Run, path: &Path) -> Self {
        let key = key_of(path);
        let records = run.records_with(KIND, &key).into_iter();
        let own = records.filter(|note| note["file"] == *key);
        Self {
            notes: own.flat_map(serde_json::from_value).collect(),
            history: run.history(),
            largest_image: tenon_kit::budget::largest_image(run),
            call: run.call_id().unwrap_or_default().to_owned(),
        }
    }

    /// Whether the model made this call, and not a script or a person.
    pub fn is_for_model(&self) -> bool {
        self.is_in_last_message(&self.call)
    }

    /// The revision that the file had before the earlier calls of this message wrote it. One answer
    /// of a person covers several edits, so those must not make each other's approvals lapse.
    pub fn before_own_writes(&self, mut revision: Revision) -> Revision {
        for note in self.notes.iter().rev() {
            if let Act::Wrote { over, .. } = &note.act
                && note.revision == revision
                && self.is_in_last_message(&note.call)
            {
                revision = over.clone();
            }
        }
        revision
    }

    /// The calls from which the model knows all of the file at `revision`. It blocks.
    pub fn basis(
        &self,
        path: &Path,
        revision: &Revision,
        stop: &CancellationToken,
    ) -> Result<Vec<String>, Ignorance> {
        let mut why = Ignorance::NeverRead;
        let mut pages = Vec::new();
        for note in self.notes.iter().rev() {
            let known = match &note.act {
                Act::Wrote { basis: None, .. } => continue,
                _ if note.revision != *revision => Err(Ignorance::Changed),
                Act::Wrote {
                    basis: Some(basis), ..
                } => match self.written(note, basis) {
                    Some(basis) => return Ok(basis),
                    None => Err(Ignorance::Forgotten),
                },
                Act::Read(window) => self.page(note, path, window, stop),
            };
            match known {
                Ok(page) => pages.push(page),
                // What was done with an older revision matters only if there is nothing else.
                Err(Ignorance::Changed) if why != Ignorance::NeverRead => {}
                Err(Ignorance::Forgotten) if why == Ignorance::Withheld => {}
                Err(reason) => why = reason,
            }
            if let Some(basis) = covering(&mut pages) {
                return Ok(basis);
            }
        }
        let is_partial = !pages.is_empty() && why != Ignorance::Withheld;
        Err(if is_partial {
            Ignorance::ReadInPart
        } else {
            why
        })
    }

    fn written(&self, note: &Note, basis: &[String]) -> Option<Vec<String>> {
        // The oldest calls are the first to be compacted, and the latest the first to be rewound.
        let is_known = self.has_call(&note.call) && basis.iter().all(|call| self.has_call(call));
        is_known.then(|| match basis {
            [] => vec![note.call.clone()],
            _ => basis.to_owned(),
        })
    }

    fn page(
        &self,
        note: &Note,
        path: &Path,
        window: &Window,
        stop: &CancellationToken,
    ) -> Result<ShownPage, Ignorance> {
        let page = Source::open(path).and_then(|it| it.page(window, self.largest_image, stop));
        let page = page.map_err(|_| Ignorance::Changed)?;
        let mut results = self.history.iter().rev().filter_map(Message::result);
        let result = results.find(|result| result.id == note.call);
        let (text, next) = match page {
            Page::Text(text) => (text.body, text.next),
            Page::Document(_) => return Err(Ignorance::Withheld),
            Page::Image(..) => (String::new(), None),
        };
        match result {
            Some(result) if !result.is_error && shows(&result.content.text(), &text) => {}
            Some(_) => return Err(Ignorance::Withheld),
            None if !self.has_call(&note.call) && self.was_attached(&text) => {}
            None => return Err(Ignorance::Forgotten),
        }
        Ok(ShownPage {
            start: window.start(),
            next,
            call: note.call.clone(),
        })
    }

    /// An extension may have read it for a message, as `@path` does.
    fn was_attached(&self, page: &str) -> bool {
        let page = page.trim_end();
        let mut from_user = self.history.iter().filter(|it| it.role() == Role::User);
        !page.is_empty() && from_user.any(|message| message.text().contains(page))
    }

    fn has_call(&self, id: &str) -> bool {
        let mut calls = self.history.iter().rev().flat_map(Message::calls);
        calls.any(|call| call.id == id)
    }

    fn is_in_last_message(&self, id: &str) -> bool {
        is_in_last_message(&self.history, id)
    }
}

/// Whether the model made the present call, and not a script or a person.
pub(super) fn is_models_call(run: &Run) -> bool {
    is_in_last_message(&run.history(), run.call_id().unwrap_or_default())
}

fn is_in_last_message(history: &History, id: &str) -> bool {
    let mut calls = history.last().into_iter().flat_map(Message::calls);
    calls.any(|call| call.id == id)
}

/// A hook may add to a result or number its lines, but every line must still be there.
fn shows(mut result: &str, page: &str) -> bool {
    page.lines().map(str::trim).all(|line| {
        let found = result.split_once(line);
        found.map(|(_, rest)| result = rest).is_some()
    })
}

struct ShownPage {
    start: Place,
    /// `None` at the end of the file.
    next: Option<Place>,
    call: String,
}

/// The calls whose pages reach from the start of the file to its end, if there are such.
fn covering(pages: &mut [ShownPage]) -> Option<Vec<String>> {
    pages.sort_by_key(|page| page.start);
    let mut reached = Place::START;
    let mut calls = Vec::new();
    for ShownPage { start, next, call } in pages.iter() {
        if *start > reached {
            return None;
        }
        calls.push(call.clone());
        match next {
            Some(next) => reached = reached.max(*next),
            None => return Some(calls),
        }
    }
    None
}
