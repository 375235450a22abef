//! Results for calls that will not finish.

use super::{Refusal, settle};
use crate::{CallStatus, Reason, Run, journal::OpenCall};

/// Why calls are given up.
pub(crate) enum Closing {
    Cancelled,
    Superseded,
    Aborted(Reason),
}

impl Closing {
    fn refusal(&self, open: &OpenCall) -> Refusal {
        let (status, mut message) = match (self, open.started) {
            (Self::Cancelled, true) => (
                CallStatus::Cancelled,
                "Cancelled while it ran: it may have had some of its effects.".into(),
            ),
            (_, true) => return unknown_outcome(),
            (Self::Cancelled, _) => (CallStatus::Cancelled, "Cancelled.".into()),
            (Self::Superseded, _) => (
                CallStatus::Superseded,
                "Not run: superseded by a new message from the user.".into(),
            ),
            (Self::Aborted(reason), _) => {
                let by = reason.by.as_ref().map(|by| format!(" by `{by}`"));
                let message = format!("Not run: the run was ended{}.", by.unwrap_or_default());
                (CallStatus::Aborted, message)
            }
        };
        if !open.started && open.suspended.is_some() {
            message = message.replace("Not run", "Not finished");
            message.push_str(" It had begun, and may have had some of its effects.");
        }
        Refusal::new(status, message)
    }
}

fn unknown_outcome() -> Refusal {
    let message = "Outcome unknown: the call had started when the run was interrupted. \
                   Check whether it took effect before you make it again.";
    Refusal::new(CallStatus::UnknownOutcome, message)
}

pub(crate) fn close_all(run: &Run, why: &Closing) {
    close(run, |open, _| Some(why.refusal(open)));
}

/// Closes the calls that a tool or a hook left running when it ended.
pub(crate) fn close_nested(run: &Run, why: &Closing) {
    close(run, |open, nested| nested.then(|| why.refusal(open)));
}

pub(super) fn close_one(run: &Run, id: &str, why: &Closing) {
    close(run, |open, _| {
        (open.call.id == id).then(|| why.refusal(open))
    });
}

/// After a crash: what had started must never run again, and nobody awaits a nested call.
pub(crate) fn close_interrupted(run: &Run) {
    close(run, |open, _| open.started.then(unknown_outcome));
    close_nested(run, &Closing::Cancelled);
}

fn close(run: &Run, refusal: impl Fn(&OpenCall, bool) -> Option<Refusal>) {
    let results: Vec<_> = run.view(|view| {
        // Open calls come innermost first, the model's last.
        let open = view.open_calls().enumerate();
        let results = open.filter_map(|(index, open)| {
            Some(refusal(open, index < view.nested.len())?.into_result(&open.call))
        });
        results.collect()
    });
    for result in results {
        settle(run, result, None, None);
    }
}
