//! The model's whole message: its last hooks, and its place in the journal.

use std::collections::HashSet;

use crate::{
    Error, Event, Generated, Message, Part, Role, Run, call, clock,
    journal::Record,
    model::Cut,
    point::{Response, matches_any},
    run::Steps,
};

pub(crate) struct Answer {
    pub(super) parts: Vec<Part>,
    pub(super) cut: Option<Cut>,
    /// The patterns of the tools that its request hid.
    pub(super) hidden: Vec<String>,
}

impl Answer {
    pub fn into_generated(mut self) -> Generated {
        self.assign_call_ids();
        Generated {
            message: Message::new(Role::Assistant, self.parts),
            cut: self.cut,
        }
    }

    fn assign_call_ids(&mut self) {
        let mut seen = HashSet::new();
        for part in &mut self.parts {
            if let Part::Call(call) = part {
                call.id = clock::new_id("call_");
                call.provider_id
                    .take_if(|id| id.is_empty() || !seen.insert(id.clone()));
            }
        }
    }
}

pub(crate) async fn response(run: &Run, mut answer: Answer) -> Result<(), Error> {
    answer.assign_call_ids();
    for part in &mut answer.parts {
        if let Part::Call(call) = part {
            call::coerce(run, call);
        }
    }
    if run.is_hooked::<Response>() {
        rewrite(run, &mut answer.parts).await?;
    }
    let message = Message::new(Role::Assistant, answer.parts);
    run.log(Record::Step {
        message: message.clone(),
        cut: answer.cut,
    });
    Steps(run).set_asking_model(false);
    // Refused in the step's own transaction, so that no resume can find them open.
    let hidden = |call: &&crate::Call| matches_any(&answer.hidden, &call.name);
    message
        .calls()
        .filter(hidden)
        .for_each(|call| call::refuse_hidden(run, call));
    run.flush().await
}

pub(super) async fn rewrite(run: &Run, parts: &mut Vec<Part>) -> Result<(), Error> {
    let mut text = String::new();
    let mut reasoning = String::new();
    let mut calls = Vec::new();
    for part in parts.iter() {
        match part {
            Part::Text { text: more } => text.push_str(more),
            Part::Thinking { text: more, .. } => reasoning.push_str(more),
            Part::Call(call) => calls.push(call.clone()),
            _ => {}
        }
    }
    let mut event = Response {
        text: text.clone(),
        reasoning: reasoning.clone(),
        calls,
    };
    if let Some(failure) = run.ask(&mut event).await {
        return Err(failure.into());
    }
    run.mask_noting("the model's message", &mut event.text);
    run.mask_noting("the model's thinking", &mut event.reasoning);
    if event.text != text {
        parts.retain(|part| !matches!(part, Part::Text { .. }));
        let at = parts.iter().position(|part| matches!(part, Part::Call(_)));
        if !event.text.is_empty() {
            parts.insert(at.unwrap_or(parts.len()), Part::text(&event.text));
        }
    }
    if event.reasoning != reasoning {
        parts.retain(|part| !matches!(part, Part::Thinking { .. } | Part::Opaque(_)));
        if !event.reasoning.is_empty() {
            let text = event.reasoning.clone();
            let signature = None;
            parts.insert(0, Part::Thinking { text, signature });
        }
    }
    if !event.reasoning.is_empty() {
        let text = event.reasoning;
        run.announce(Event::Thinking { text });
    }
    if !event.text.is_empty() && !run.withholds_text() {
        run.announce(Event::Text { text: event.text });
    }
    Ok(())
}
