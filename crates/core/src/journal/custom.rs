//! What extensions have recorded in a session, for them to read back.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

use crate::{Agent, Transcript, context_provider};

/// Says that an extension reads back only its latest records of one kind. Give it to
/// [`Installer::contribute`](crate::Installer::contribute).
///
/// Once a long session has been compacted, [`Run::records`](crate::Run::records) may lack the
/// others, so that opening it does not cost more with each. They stay in the journal.
#[derive(Debug, Clone, Copy)]
pub struct KeepLatest {
    kind: &'static str,
    count: usize,
}

impl KeepLatest {
    /// The latest `count` records of this kind are needed.
    pub fn new(kind: &'static str, count: usize) -> Self {
        Self { kind, count }
    }
}

/// By extension, and then by kind, oldest first.
///
/// Most are never read, so they are kept as text, which is far smaller and quicker to load.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct CustomRecords(BTreeMap<String, BTreeMap<String, Vec<Box<RawValue>>>>);

impl CustomRecords {
    /// Leaves out what the core itself records and will not read here, which would grow with each run.
    pub fn add(&mut self, extension: &str, kind: &str, data: &Value) {
        if kind == Transcript::RECORD {
            return;
        }
        let kinds = self.0.entry(extension.to_owned()).or_default();
        let records = kinds.entry(kind.to_owned()).or_default();
        if context_provider::is_result(kind, data) {
            records.pop_if(|last| context_provider::is_result(kind, &parse_record(last)));
        }
        records.extend(serde_json::value::to_raw_value(data));
    }

    /// Drops what the extensions of `agent` no longer need.
    pub fn trim(&mut self, agent: &Agent) {
        for (host, keep) in agent.contributions::<KeepLatest>() {
            let kinds = self.0.get_mut(host.name());
            if let Some(records) = kinds.and_then(|kinds| kinds.get_mut(keep.kind)) {
                records.drain(..records.len().saturating_sub(keep.count));
            }
        }
    }

    pub fn get(&self, extension: &str, kind: &str) -> &[Box<RawValue>] {
        let records = self.0.get(extension).and_then(|kinds| kinds.get(kind));
        records.map_or(&[], Vec::as_slice)
    }
}

pub(crate) fn parse_record(record: &RawValue) -> Value {
    let mut parser = serde_json::Deserializer::from_str(record.get());
    // It was written from a value, however deep that was.
    parser.disable_recursion_limit();
    Value::deserialize(&mut parser).unwrap_or_default()
}
