//! Keeps what the tools' calls and results show of one author's memory out of another's requests.

use serde_json::json;
use tenon_core::{Message, Part, Run, model::Request, point::RequestReply};

use crate::{prompt::PromptSnapshot, tools};

const WITHHELD: &str = "[This was about another user's memory, and is not shown.]";

pub(crate) fn withhold_others(request: &Request, run: &Run) -> Option<RequestReply> {
    let mut author = None;
    let mut messages = None;
    for (at, message) in request.messages.iter().enumerate() {
        author = message.author().or(author);
        // After compaction, the message that a call belongs to may be gone.
        let is_others = || {
            author.map_or_else(
                || PromptSnapshot::exists_for_other_user(run),
                |id| id != run.user().id,
            )
        };
        if message.parts().iter().any(is_about_memory) && is_others() {
            let parts = message.parts().iter().cloned().map(emptied).collect();
            messages.get_or_insert_with(|| request.messages.to_vec())[at] =
                Message::new(message.role(), parts);
        }
    }
    messages.map(RequestReply::messages)
}

fn is_about_memory(part: &Part) -> bool {
    match part {
        Part::Call(call) => tools::NAMES.contains(&call.name.as_str()),
        Part::Result(result) => tools::NAMES.contains(&result.name.as_str()),
        _ => false,
    }
}

fn emptied(mut part: Part) -> Part {
    if is_about_memory(&part) {
        match &mut part {
            Part::Call(call) => call.args = json!({}),
            Part::Result(result) => result.content = WITHHELD.into(),
            _ => {}
        }
    }
    part
}
