//! A provider's own fields, which arrive in pieces and go back whole.

use serde_json::Value;

use crate::wire::Fields;

/// In the signature of reasoning: the name of the field that the reasoning came in.
pub(super) const REASONING_FIELD: &str = "field";
pub(super) const REASONING_DETAILS: &str = "reasoning_details";

/// Objects are merged; any other value replaces the one before it, and null changes nothing.
pub(super) fn merge(into: &mut Fields, fields: Fields) {
    for (name, value) in fields {
        match (into.get_mut(&name), value) {
            (_, Value::Null) => {}
            (Some(Value::Object(known)), Value::Object(more)) => merge(known, more),
            (_, value) => drop(into.insert(name, value)),
        }
    }
}

/// OpenRouter's `reasoning_details`: blocks whose text is streamed, and whose signature comes last.
#[derive(Default)]
pub(super) struct Details(pub Vec<Fields>);

impl Details {
    pub fn push(&mut self, mut piece: Fields) {
        let field = text_field(&piece);
        let open = self.0.last_mut().filter(|block| {
            let is_signed = block
                .get("signature")
                .and_then(Value::as_str)
                .is_some_and(|signature| !signature.is_empty());
            !is_signed
                && ["type", "index"]
                    .iter()
                    .all(|&key| block.get(key) == piece.get(key))
        });
        let (Some(block), Some(field)) = (open, field) else {
            return self.0.push(piece);
        };
        if let Some(Value::String(text)) = block.get_mut(field) {
            text.push_str(
                piece
                    .shift_remove(field)
                    .as_ref()
                    .and_then(Value::as_str)
                    .unwrap_or_default(),
            );
        }
        merge(block, piece);
    }
}

/// The readable reasoning in a block.
pub(super) fn detail_text(block: &Fields) -> Option<&str> {
    block.get(text_field(block)?)?.as_str()
}

fn text_field(block: &Fields) -> Option<&'static str> {
    match block.get("type")?.as_str()? {
        "reasoning.text" => Some("text"),
        "reasoning.summary" => Some("summary"),
        _ => None,
    }
}
