//! The W3C trace context that a run continues.

use tenon_core::{RunOptions, trace::PARENT};

/// Makes the run's span a child of the one that a `traceparent` header or variable names. It is
/// kept with the run, so it holds on a worker too. A malformed one is passed over.
pub fn continue_from(options: &mut RunOptions, traceparent: Option<&str>) {
    let is_plain = |text: &&str| {
        (55..=200).contains(&text.len()) && text.bytes().all(|b| b.is_ascii_graphic())
    };
    if let Some(parent) = traceparent.map(str::trim).filter(is_plain) {
        options.metadata.insert(PARENT.into(), parent.into());
    }
}
