//! A bound on what a document becomes once each `$ref` is replaced by what it names.

use serde_json::Value;

const MAX_VALUES: usize = 4_000_000;

#[derive(Default)]
pub(crate) struct SizeBudget {
    spent: usize,
}

impl SizeBudget {
    /// Adds `values` to what is spent. False if that goes over the limit.
    pub fn spend(&mut self, values: usize) -> bool {
        self.spent = self.spent.saturating_add(values);
        self.spent <= MAX_VALUES
    }

    pub fn check(&self) -> Result<(), String> {
        if self.spent <= MAX_VALUES {
            Ok(())
        } else {
            Err(format!(
                "its operations have over {MAX_VALUES} values once each `$ref` is expanded: \
                 choose some with `include`"
            ))
        }
    }
}

/// How many values it holds. A long text counts as several.
pub(crate) fn size_of_value(value: &Value) -> usize {
    match value {
        Value::String(text) => size_of_text(text),
        Value::Array(items) => 1 + items.iter().map(size_of_value).sum::<usize>(),
        Value::Object(fields) => {
            let each = |(key, value): (&String, _)| size_of_text(key) - 1 + size_of_value(value);
            1 + fields.iter().map(each).sum::<usize>()
        }
        _ => 1,
    }
}

pub(crate) fn size_of_text(text: &str) -> usize {
    1 + text.len() / 64
}
