//! Reading back what an extension has recorded in its session.

use serde_json::{Value, value::RawValue};

use super::Run;
use crate::{journal::parse_record, rehearsal::Memory};

impl Run {
    /// The session's entries of this kind that the extension recorded, oldest first.
    pub fn records(&self, kind: &str) -> Vec<Value> {
        self.read_records(kind, |all| all.iter().map(|it| parse_record(it)).collect())
    }

    /// Those of them whose JSON has `text` in quotation marks. The others cost very little.
    pub fn records_with(&self, kind: &str, text: &str) -> Vec<Value> {
        let quoted = Value::from(text).to_string();
        self.read_records(kind, |all| {
            let found = all.iter().filter(|record| record.get().contains(&quoted));
            found.map(|record| parse_record(record)).collect()
        })
    }

    /// The latest of them.
    pub fn last_record(&self, kind: &str) -> Option<Value> {
        self.read_records(kind, |all| all.last().map(|record| parse_record(record)))
    }

    fn read_records<T>(&self, kind: &str, read: impl FnOnce(&[Box<RawValue>]) -> T) -> T {
        let (has_any, found) = self.view(|view| {
            let all = view.custom.get(self.host.name(), kind);
            (!all.is_empty(), read(all))
        });
        // A replay has the journal's entries too, so finding none does not depend on anything.
        if has_any {
            self.note_memory(Memory::Session);
        }
        found
    }
}
