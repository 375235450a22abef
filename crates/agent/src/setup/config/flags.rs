//! Settings from the command line: a layer between the projects' and the organisation's.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Layer, layer::APPENDED_LISTS};
use crate::setup::{Setup, SetupError};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Flag {
    key: Vec<String>,
    value: Value,
    /// The value is a list or a text that adds to the one below.
    appends: bool,
    /// It stays out of the journal.
    #[serde(skip)]
    pub is_unrecorded: bool,
}

impl Setup {
    /// Sets `key`, such as `["ext", "budget", "enabled"]`, over the user's and the projects' config,
    /// as a flag does. A run that is resumed keeps it.
    pub fn set(self, key: &[&str], value: Value) -> Self {
        self.with_flag(key, value, false)
    }

    /// The same for a list, which keeps the items that the config gives it.
    pub fn extend_list(self, key: &[&str], items: Vec<String>) -> Self {
        if items.is_empty() {
            return self;
        }
        self.with_flag(key, items.into(), true)
    }

    /// As [`set`](Self::set), for a value that may hold a secret and guards nothing. It is not
    /// journaled, so a run that another program resumes goes without it.
    pub fn set_unrecorded(self, key: &[&str], value: Value) -> Self {
        let mut setup = self.set(key, value);
        if let Some(flag) = setup.flags.last_mut() {
            flag.is_unrecorded = true;
        }
        setup
    }

    /// Adds to the config's `instructions`, as `--instructions` does.
    pub fn add_instructions(self, text: &str) -> Self {
        self.with_flag(&["instructions"], text.into(), true)
    }

    fn with_flag(mut self, key: &[&str], value: Value, appends: bool) -> Self {
        let key = key.iter().map(|&part| part.to_owned()).collect();
        self.flags.push(Flag {
            key,
            value,
            appends,
            is_unrecorded: false,
        });
        self
    }

    /// Those of a resumed run, and then this setup's own.
    pub(in crate::setup) fn all_flags(&self) -> Vec<Flag> {
        let mut flags = self.resumed.flags.clone();
        flags.retain(|flag| !self.flags.contains(flag));
        flags.extend(self.flags.iter().cloned());
        flags
    }
}

impl Flag {
    fn key(&self) -> Vec<&str> {
        self.key.iter().map(String::as_str).collect()
    }

    pub(super) fn apply(&self, merged: &mut Layer, organisation: &Layer) -> Option<String> {
        let key = self.key();
        let adds_up = key.last().is_some_and(|it| APPENDED_LISTS.contains(it));
        if organisation.get(&key).is_some() && !adds_up {
            let key = key.join(".");
            return Some(format!(
                "`{key}` is the organisation's to set, so your flag is not used"
            ));
        }
        merged.set(&self.key, self.value.clone(), self.appends);
        None
    }

    /// A flag may be a guard, so it must not go to an extension that is off.
    pub(super) fn check_is_heard(&self, merged: &Layer) -> Result<(), SetupError> {
        let key = self.key();
        match key[..] {
            ["ext", name, setting, ..]
                if setting != "enabled"
                    && !self.is_unrecorded
                    && merged.table_of(name).is_some_and(super::says_disabled) =>
            {
                Err(SetupError::Invalid(format!(
                    "a flag sets `{}`, but the extension `{name}` is disabled",
                    key.join(".")
                )))
            }
            _ => Ok(()),
        }
    }
}
