//! The way in for `fuzz/`.

use crate::context::Context;

/// The ids of the trace and the span that a `traceparent` names.
pub fn parent(header: &str) -> Option<(u128, u64)> {
    Context::parse(header).map(|context| (context.trace, context.span))
}
