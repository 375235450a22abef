//! The whole algorithm. A run is two operations, so that any process can go on with it: [`submit`]
//! stores a message, and [`advance`] works from the journal until the run ends or waits.

use futures_util::{StreamExt, stream};

use crate::{
    Error, Run, Submitted, UserMessage,
    call::{self, Pending},
    run::{Exit, Inbox, Steps},
    turn::{self, Answer, Attempts, Input},
};

pub(crate) async fn submit(run: &Run, message: UserMessage) -> Result<Submitted, Error> {
    let key = message.key.clone();
    match turn::input(run, message).await {
        Input::Accepted(message) => Inbox(run).enqueue(message, key.as_deref()).await,
        Input::TurnedAway(end) => Inbox(run).turn_away(end, key.as_deref()).await,
    }
}

/// A fresh run, a resume after approval and a resume after a crash all start here.
pub(crate) async fn advance(run: &Run) -> Result<Exit, Error> {
    let inbox = Inbox(run);
    let steps = Steps(run);
    loop {
        if !settle(run).await? && !inbox.supersede_waiting_calls().await? {
            return Ok(Exit::Waiting);
        }
        if let Some(step) = steps.unended() {
            turn::step_end(run, step).await?;
        }
        inbox.checkpoint().await?;
        if let Some(answer) = steps.final_answer()
            && !inbox.has_messages()
        {
            return Ok(turn::deliver(run, answer).await);
        }
        steps.begin().await?;
        let attempts = turn::context(run).await;
        let answer = ask_model(run, attempts).await?;
        turn::response(run, answer).await?;
    }
}

/// Gives each open call its one result. False if some must wait for a person.
async fn settle(run: &Run) -> Result<bool, Error> {
    let mut calls = call::unsettled(run).await;
    for call in &mut calls {
        clear(run, call).await?;
    }
    if call::must_wait(run, &mut calls).await? {
        return Ok(false);
    }
    for mut group in call::parallel_groups(calls) {
        for call in group.iter_mut().filter(|call| call.is_stale(run)) {
            clear(run, call).await?;
        }
        if group.iter().any(Pending::is_waiting) {
            return Ok(false);
        }
        let running: Vec<_> = group.into_iter().map(|c| call::execute(run, c)).collect();
        let mut finished = stream::iter(running).buffered(run.limits().max_parallel_calls);
        let mut suspended = false;
        while let Some(call) = finished.next().await {
            suspended |= call?.journal(run).is_none();
            run.check_halt()?;
        }
        if suspended {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Leaves a call cleared to run, waiting, or refused with its result. Rewrites come first, so the
/// gates and the person see exactly what will run.
pub(crate) async fn clear(run: &Run, call: &mut Pending) -> Result<(), Error> {
    let checks = async {
        call::rewrite(run, call).await?;
        call::validate(call)?;
        let asks = call::gate(run, call).await?;
        call::approve(run, call, asks).await
    };
    if let Err(refusal) = checks.await {
        call.refuse(run, refusal);
    }
    run.check_halt()
}

/// One model call, tried until an attempt succeeds or no `model_failed` hook asks for another.
pub(crate) async fn ask_model(run: &Run, mut attempts: Attempts) -> Result<Answer, Error> {
    loop {
        let attempt = turn::request(run, &mut attempts).await?;
        match turn::stream(run, attempt).await? {
            Ok(answer) => return Ok(answer),
            Err(error) => turn::model_failed(run, &mut attempts, error).await?,
        }
    }
}
