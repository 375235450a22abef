//! A bound on what a document becomes once each `$ref` is replaced by what it names.

use serde_json::Value;

const MOST_VALUES: usize = 4_000_000;

#[derive(Default)]
pub(crate) struct Budget {
    spent: usize,
}

impl Budget {
    /// Says whether there was that much left.
    pub fn spend(&mut self, values: usize) -> bool {
        self.spent = self.spent.saturating_add(values);
        self.spent <= MOST_VALUES
    }

    pub fn check(&self) -> Result<(), String> {
        if self.spent <= MOST_VALUES {
            Ok(())
        } else {
            Err(format!(
                "its operations have over {MOST_VALUES} values once each `$ref` is expanded: \
                 choose some with `include`"
            ))
        }
    }
}

/// How many values it holds. A long text counts as several.
pub(crate) fn weigh(value: &Value) -> usize {
    match value {
        Value::String(text) => weigh_text(text),
        Value::Array(items) => 1 + items.iter().map(weigh).sum::<usize>(),
        Value::Object(fields) => {
            let each = |(key, value): (&String, _)| weigh_text(key) - 1 + weigh(value);
            1 + fields.iter().map(each).sum::<usize>()
        }
        _ => 1,
    }
}

pub(crate) fn weigh_text(text: &str) -> usize {
    1 + text.len() / 64
}
