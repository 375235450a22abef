//! Keeps one bad picture from breaking a session for everyone in it.

use tenon_core::{BoxError, Message, Outcome, Part, ReasonKind, Role, Run, RunEnd};

const LEFT_OUT: &str = "[an image that the model could not be given]";

/// A model that refuses a picture, because it is damaged or because it takes none, would refuse
/// every later request too. So when a model call fails a run, that run's pictures leave the history.
pub(crate) fn drop_refused_images(end: &RunEnd, run: &Run) -> Result<(), BoxError> {
    let is_model_error = end
        .reason
        .as_ref()
        .is_some_and(|reason| reason.kind == ReasonKind::Model);
    if end.outcome != Outcome::Failed || !is_model_error {
        return Ok(());
    }
    let mut messages = run.history().to_vec();
    let mut is_changed = false;
    for message in messages.iter_mut().skip(run.earlier_messages()) {
        if message.role() == Role::User && message.parts().iter().any(is_image) {
            *message = without_images(message);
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

fn without_images(message: &Message) -> Message {
    let mut parts = message.parts().to_vec();
    for part in parts.iter_mut().filter(|part| is_image(part)) {
        *part = Part::text(LEFT_OUT);
    }
    message.with_parts(parts)
}
