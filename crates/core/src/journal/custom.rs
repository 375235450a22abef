//! What extensions have recorded in a session, for them to read back.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Transcript, context_provider};

/// By extension, and then by kind, oldest first.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct CustomRecords(BTreeMap<String, BTreeMap<String, Vec<Value>>>);

impl CustomRecords {
    /// Leaves out what the core itself records and will not read here, which would grow with each run.
    pub fn add(&mut self, extension: &str, kind: &str, data: &Value) {
        if kind == Transcript::RECORD {
            return;
        }
        let kinds = self.0.entry(extension.to_owned()).or_default();
        let records = kinds.entry(kind.to_owned()).or_default();
        if context_provider::is_result(kind, data) {
            records.pop_if(|last| context_provider::is_result(kind, last));
        }
        records.push(data.clone());
    }

    pub fn get(&self, extension: &str, kind: &str) -> &[Value] {
        let records = self.0.get(extension).and_then(|kinds| kinds.get(kind));
        records.map_or(&[], Vec::as_slice)
    }
}
