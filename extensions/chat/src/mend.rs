//! Keeps one bad picture from breaking a session for everyone in it.

use serde_json::json;
use tenon_core::{BoxError, Message, Outcome, Part, ReasonKind, Role, Run, RunEnd};

const LEFT_OUT: &str = "[an image that the model could not be given]";

/// A model that refuses a picture, because it is damaged or because it takes none, would refuse
/// every later request too. So those of a run that the model failed leave the history.
pub(crate) fn drop_refused_images(end: &RunEnd, run: &Run) -> Result<(), BoxError> {
    let is_models = end
        .reason
        .as_ref()
        .is_some_and(|reason| reason.kind == ReasonKind::Model);
    if end.outcome != Outcome::Failed || !is_models {
        return Ok(());
    }
    let mut messages = run.history().to_vec();
    let mut is_changed = false;
    for message in messages.iter_mut().skip(run.earlier_messages()) {
        if message.role() == Role::User && message.parts().iter().any(is_image) {
            *message = without_images(message)?;
            is_changed = true;
        }
    }
    if is_changed {
        run.rebase(messages.len(), messages)?;
    }
    Ok(())
}

fn is_image(part: &Part) -> bool {
    matches!(part, Part::Image(_))
}

/// By way of JSON, which keeps its author.
fn without_images(message: &Message) -> serde_json::Result<Message> {
    let stand_in = Part::text(LEFT_OUT);
    let parts = message.parts().iter();
    let parts = parts.map(|part| if is_image(part) { &stand_in } else { part });
    let mut fields = json!(message);
    fields["parts"] = json!(Vec::from_iter(parts));
    serde_json::from_value(fields)
}
