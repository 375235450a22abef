//! Takes secrets out of text on its way to the journal, a model or a viewer.
//!
//! Hooks see only the text of their point, and most text has none: a note, a reason, an error. So
//! masks stand at the ways out instead. Every entry passes them as it is logged, every event as it
//! is announced, and every request after its last hook.

mod api;
mod request;
mod rewritten;
mod texts;

use std::{sync::Arc, time::Duration};

use request::MaskedTools;
pub(crate) use request::mask_request;
pub(crate) use texts::{Maskable, mask_stored, mask_stored_message};

use crate::{
    Agent,
    hook::{FailureKind, Fault, HookFailed, catch_panic_sync},
    journal::{HookRecord, Record},
};

/// What stands for a point in the entries that say what a mask did.
const POINT: &str = "mask";

/// Takes a text and its session's id, and gives the text without its secrets, if it has any.
type Replace = dyn Fn(&str, &str) -> Option<String> + Send + Sync;

/// What one extension gave to [`Installer::mask`](crate::Installer::mask).
pub(crate) struct Mask {
    pub extension: String,
    replace: Box<Replace>,
    tools: MaskedTools,
}

/// The masks that hold for one session.
#[derive(Clone, Default)]
pub(crate) struct Masker {
    masks: Vec<Arc<Mask>>,
    session: String,
}

impl Masker {
    /// For text that belongs to no session.
    pub fn new(masks: Vec<Arc<Mask>>) -> Self {
        let session = String::new();
        Self { masks, session }
    }

    /// The agent's own masks, and for a child those of the agents above it.
    pub fn of(agent: &Agent, session: &str) -> Self {
        let masks = agent.levels().iter().flat_map(|level| &level.all.masks);
        Self {
            masks: masks.cloned().collect(),
            session: session.to_owned(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.masks.is_empty()
    }

    /// Masks `value`, and says which masks changed it.
    pub fn apply(&self, value: &mut dyn Maskable) -> Vec<Change> {
        let mut changes = Vec::new();
        for mask in &self.masks {
            let mut pass = Pass::new(mask, &self.session);
            value.mask(&mut pass);
            changes.extend(pass.change);
        }
        changes
    }

    pub fn masked<T: Maskable>(&self, mut value: T) -> T {
        self.apply(&mut value);
        value
    }
}

/// One mask's way over one value.
pub(crate) struct Pass<'a> {
    mask: &'a Mask,
    session: &'a str,
    change: Option<Change>,
}

impl<'a> Pass<'a> {
    fn new(mask: &'a Mask, session: &'a str) -> Self {
        Self {
            mask,
            session,
            change: None,
        }
    }

    /// What stands in the place of `text`, if that must change. A mask that fails lets none of it by.
    fn replace(&mut self, text: &str) -> Option<String> {
        if text.is_empty() {
            return None;
        }
        let mask = self.mask;
        let session = self.session;
        let replaced = catch_panic_sync(|| (mask.replace)(text, session)).transpose()?;
        let change = self.change.get_or_insert_with(|| Change {
            extension: mask.extension.clone(),
            has_failed: false,
        });
        Some(replaced.unwrap_or_else(|_| {
            change.has_failed = true;
            format!("[Withheld: the extension `{}` failed.]", mask.extension)
        }))
    }
}

/// A mask replaced some text.
#[derive(Clone)]
pub(crate) struct Change {
    extension: String,
    has_failed: bool,
}

impl Change {
    /// The entry that tells of it. `place` says where the text was, such as `a note`.
    pub fn into_record(self, place: &str) -> Record {
        if self.has_failed {
            // The panic's own words may quote the text.
            let fault = Fault::new(FailureKind::Panic, format!("while it searched {place}"));
            let failure = HookFailed::new(&self.extension, POINT, fault, "text withheld");
            return Record::HookFailed(Box::new(failure));
        }
        let keys = vec!["text".into()];
        let mut record = HookRecord::new(&self.extension, POINT, keys, Duration::ZERO);
        record.reason = Some(format!("a secret in {place}"));
        Record::Hook(record)
    }
}
