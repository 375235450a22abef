//! Who has spoken in a session, without their words. It stays small, so a snapshot keeps it whole.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Passage, PassageText};
use crate::{Message, Part, Role, ToolResult};

/// The first passage of each kind that is not the model's own, with its texts emptied.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Outline(pub Vec<Passage>);

impl Outline {
    pub fn add(&mut self, passage: &Passage) {
        if self.0.iter().any(|first| is_same_kind(first, passage)) {
            return;
        }
        if let Some(text) = emptied(&passage.text) {
            self.0.push(Passage { text, ..*passage });
        }
    }
}

fn is_same_kind(a: &Passage, b: &Passage) -> bool {
    use PassageText::{Attested, Message, Result};
    // What came before the first run was brought along, and not seen to happen.
    if (a.run == 0) != (b.run == 0) {
        return false;
    }
    match (&a.text, &b.text) {
        (Message(a), Message(b)) => {
            a.role() == b.role()
                && a.author() == b.author()
                && a.extension() == b.extension()
                && a.source() == b.source()
                && count_texts(a) == count_texts(b)
        }
        (Result(a), Result(b)) => {
            a.name == b.name && a.source == b.source && a.is_error == b.is_error
        }
        (
            Attested { by, source, .. },
            Attested {
                by: other,
                source: others,
                ..
            },
        ) => by == other && source == others,
        _ => false,
    }
}

/// Up to two: what was typed, and anything that came with it.
fn count_texts(message: &Message) -> usize {
    let is_text = |part: &&Part| matches!(part, Part::Text { .. });
    message.parts().iter().filter(is_text).take(2).count()
}

fn emptied(text: &PassageText) -> Option<PassageText> {
    Some(match text {
        PassageText::NestedCall(_) => return None,
        PassageText::Message(message) if message.role() == Role::Assistant => return None,
        PassageText::Message(message) => {
            let parts = vec![Part::text(""); count_texts(message)];
            PassageText::Message(message.with_parts(parts))
        }
        PassageText::Result(result) => PassageText::Result(Arc::new(ToolResult {
            id: String::new(),
            name: result.name.clone(),
            content: "".into(),
            provider_id: None,
            ..**result
        })),
        PassageText::Attested { by, source, .. } => PassageText::Attested {
            by: by.clone(),
            source: *source,
            text: "".into(),
        },
    })
}
