//! Where a message comes in, a step ends, and the answer goes out.

use super::{SCHEMA_CHECK, add_extension_message, output_schema};
use crate::{
    Error, Message, Outcome, Part, Reason, ReasonKind, Role, Run, RunEnd, UserMessage,
    journal::Record,
    model::Cut,
    point::{self, Deliver, StepEnd},
    run::Exit,
};

pub(crate) enum Input {
    Accepted(Message),
    TurnedAway(Box<RunEnd>),
}

pub(crate) async fn input(run: &Run, message: UserMessage) -> Input {
    let mut event = point::Input {
        text: message.text,
        attachments: message.attachments,
    };
    let outcome = run.ask(&mut event).await;
    if let Some(reason) = outcome.refused {
        let ignored = reason.kind == ReasonKind::Ignored;
        let outcome = if ignored {
            Outcome::Done
        } else {
            Outcome::Stopped
        };
        return Input::TurnedAway(Box::new(run.end(outcome, Some(reason))));
    }
    if let Some((by, answer)) = outcome.answer {
        let reason = Reason::from_hook(ReasonKind::Answered, &by, "answered", "");
        return Input::TurnedAway(delivered(run, answer, Some(reason)).await);
    }
    let has_text = !event.text.is_empty() || event.attachments.is_empty();
    let text = has_text.then(|| Part::text(event.text));
    let parts = text.into_iter().chain(event.attachments).collect();
    let author = Some(run.user().id.clone());
    let mut message = Message::attributed(Role::User, parts, author, None);
    // It is stored in the inbox before it is an entry.
    run.mask_noting("the message", &mut message);
    Input::Accepted(message)
}

pub(crate) async fn step_end(run: &Run, mut step: StepEnd) -> Result<(), Error> {
    let mut outcome = run.ask(&mut step).await;
    if outcome.finish {
        outcome.go_on.clear();
    } else if step.is_final && outcome.go_on.is_empty() {
        let request = output_schema::request_to_mend(run);
        outcome
            .go_on
            .extend(request.map(|text| (SCHEMA_CHECK.to_owned(), text)));
    }
    // Only keeping a finished run going needs a cap of its own: `max_steps` bounds the rest.
    let continued_by = outcome.go_on.first().filter(|_| step.is_final);
    let limit = run.limits().max_go_on;
    if let Some((by, _)) = continued_by
        && run.view(|view| view.run.go_ons) >= limit
    {
        let why = format!("`{by}` kept the run going {limit} times (limits.max_go_on)");
        outcome
            .stop
            .get_or_insert(Reason::new(ReasonKind::GoOnLimit, why, Some(by)));
    }
    if let Some(reason) = outcome.stop {
        return Err(Error::Stopped(reason));
    }
    run.log(Record::StepEnd {
        finished: outcome.finish || (step.is_final && continued_by.is_none()),
        go_on: continued_by.is_some(),
    });
    for (by, text) in outcome.go_on {
        add_extension_message(run, by, vec![Part::text(text)], false);
    }
    Ok(())
}

pub(crate) async fn deliver(run: &Run, (answer, cut): (Message, Option<Cut>)) -> Exit {
    let cut = cut.map(|cut| match cut {
        Cut::Length => "the answer was cut off at the model's limit on output",
        Cut::Filter => "the answer was cut off by the provider's content filter",
        Cut::Stopped => "the answer was stopped",
    });
    let reason = cut.map(|why| Reason::new(ReasonKind::Cut, why, None));
    let text = answer.text();
    let checked = match &run.options().output_schema {
        Some(schema) => output_schema::fitting_json(schema, &text),
        None => Ok(&*text),
    };
    Exit::Delivered(match checked {
        Ok(text) => delivered(run, text.to_owned(), reason).await,
        Err(why) => {
            let cause = cut.map(|cause| format!("; {cause}")).unwrap_or_default();
            let why = format!("the answer does not fit the output schema: {why}{cause}");
            let reason = Reason::new(ReasonKind::Schema, why, None);
            Box::new(run.end(Outcome::Failed, Some(reason)))
        }
    })
}

async fn delivered(run: &Run, text: String, reason: Option<Reason>) -> Box<RunEnd> {
    let attachments = Vec::new();
    let mut event = Deliver { text, attachments };
    let mut end = Box::new(run.end(Outcome::Done, reason));
    match run.ask(&mut event).await {
        // Not `Done`, or a caller would take the empty text for the answer.
        Some(failure) if failure.kind == ReasonKind::HookFailed => {
            end.outcome = Outcome::Stopped;
            end.reason = Some(failure);
        }
        Some(suppressed) => end.reason = Some(suppressed),
        None => {
            end.text = event.text;
            end.attachments = event.attachments;
        }
    }
    run.mask_noting("the answer", &mut *end);
    end
}
