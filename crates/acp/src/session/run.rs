//! From a prompt to its stop reason.

use agent_client_protocol::{
    Error,
    v1::schema::{ContentBlock, StopReason, ToolCallStatus},
};
use tenon_agent::{
    Outcome, Part, ReasonKind, RunEnd, Session, UserMessage,
    setup::{Reloaded, Reloader},
};
use tenon_runtime::{Driven, Start, drive, parse_command};

use super::OpenSession;
use crate::{
    prompt,
    requests::{failed, invalid},
    settings::CONTINUE,
    turn::Turn,
};

impl OpenSession<'_> {
    pub async fn prompt(&self, blocks: Vec<ContentBlock>) -> Result<StopReason, Error> {
        // Taken before any wait, so that a cancel which follows at once is not missed.
        let cancelled = self.state.borrow().cancelled.clone();
        let mut reloader = self.reloader.lock().await;
        self.refresh(&mut reloader).await;
        self.announce(self.read_settings(&reloader).await?);
        let session = self.adopt(&reloader);
        let mut options = self.options(&reloader);
        let reading = session.agent().standalone(options.clone());
        let message = prompt::message(blocks, &reading).await.map_err(invalid)?;
        (self.on_typed)(&message.text);
        // What the editor attaches is not the user's own typing.
        let has_context = message
            .attachments
            .iter()
            .any(|it| matches!(it, Part::Text { .. }));
        options.typed_lines = has_context.then(|| message.text.lines().count());
        let user = options.user.id.clone();
        let session = session.options(options);
        let start = self.start(message, &session, &user)?;
        let mut turn = Turn::new(
            self.program,
            &self.editor,
            session,
            cancelled.clone(),
            self.closed.clone(),
        );
        let driven = drive(&mut turn, start).await;
        let waits = matches!(&driven, Ok(Driven::Ran(end)) if end.outcome == Outcome::Waiting);
        self.editor.close_calls(if waits {
            ToolCallStatus::Pending
        } else {
            ToolCallStatus::Failed
        });
        if waits && turn.unanswered.is_none() {
            self.editor.remark(&format!(
                "The run waits for an answer. /{CONTINUE} asks again."
            ));
        }
        self.state.borrow_mut().unanswered = turn.unanswered;
        // A command may have switched the mode.
        self.announce(self.read_settings(&reloader).await?);
        self.announce_commands();
        match driven {
            _ if cancelled.is_cancelled() => Ok(StopReason::Cancelled),
            Ok(Driven::Ran(end)) => stop_reason(&end),
            Ok(Driven::Command) => Ok(StopReason::EndTurn),
            Ok(Driven::Stopped) => Ok(StopReason::Cancelled),
            Err(error) => Err(failed(error)),
        }
    }

    async fn refresh(&self, reloader: &mut Reloader) {
        if let Reloaded::Kept(why) = reloader.refresh().await {
            self.editor
                .warn(format!("Not reloaded, so the agent stays as it was: {why}"));
        }
        let warnings = reloader.config().warnings();
        let warned = std::mem::replace(&mut self.state.borrow_mut().warned, warnings.to_vec());
        let new = warnings.iter().filter(|warning| !warned.contains(warning));
        new.for_each(|warning| self.editor.warn(warning));
    }

    fn start(&self, message: UserMessage, session: &Session, user: &str) -> Result<Start, Error> {
        let command = parse_command(&message.text).map(|(name, _)| name);
        if command.is_some_and(|name| session.agent().has_command(name)) {
            let mut line = message.text;
            for part in &message.attachments {
                let Part::Text { text } = part else {
                    return Err(invalid("a command takes no image"));
                };
                line += text;
            }
            return Ok(Start::Typed(line));
        }
        // Checked first, so that a missing key does not cost the message.
        session
            .agent()
            .model(&self.settings().model)
            .map_err(failed)?;
        if command == Some(CONTINUE) {
            return Ok(Start::Resume);
        }
        let unanswered = self.state.borrow().unanswered.clone();
        if let Some(request) =
            unanswered.filter(|it| message.attachments.is_empty() && !it.is_expired())
            && let Some(question) = &request.question
        {
            let decision = question.read(&message.text, user).map_err(invalid)?;
            session.check_answer(&request, &decision).map_err(invalid)?;
            return Ok(Start::Decision(request.id, decision));
        }
        Ok(Start::Message(message))
    }
}

fn stop_reason(end: &RunEnd) -> Result<StopReason, Error> {
    let reason = end.reason.as_ref();
    Ok(match (end.outcome, reason.map(|reason| reason.kind)) {
        (Outcome::Failed, _) => {
            return Err(failed(reason.map_or("the run failed", |it| &it.message)));
        }
        (Outcome::Cancelled, _) => StopReason::Cancelled,
        (_, Some(ReasonKind::Cut)) => StopReason::MaxTokens,
        (_, Some(ReasonKind::StepLimit)) => StopReason::MaxTurnRequests,
        (_, Some(ReasonKind::Rejected)) => StopReason::Refusal,
        _ => StopReason::EndTurn,
    })
}
