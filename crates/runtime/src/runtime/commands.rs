//! Extensions' commands, for a front end with many users.

use std::sync::Arc;

use tenon_core::{
    ApprovalRequest, CommandInfo, CommandReply, Decision, Error as CoreError, Notice, Outcome,
    Reason, ReasonKind, RunEnd, RunOptions, Session, UserMessage, WaitingCommand, store::Work,
};
use tenon_kit::serving::{Refusal, RefusalKind, mark_served};

use super::{Runtime, detached};
use crate::{Error, Event, Follower, Turn, parse_command, slots::Permit, stream::Cause};

/// One use of a command, from before it runs.
struct Use {
    session: String,
    extension: String,
    options: RunOptions,
    /// Its prompt, if it gives one, takes the place of this message's text.
    message: UserMessage,
    follower: Follower,
    permit: Permit,
}

impl Runtime {
    /// The commands that the user of `options` may run.
    pub async fn commands(&self, options: &RunOptions) -> Vec<CommandInfo> {
        let loaded = self.refreshed().await;
        let mut commands = loaded.agent.current_commands();
        commands.retain(|it| loaded.settings.allows_command(&loaded.agent, options, it));
        commands
    }

    /// [`Runtime::send`] for what a person typed, which may name a command. If that starts no run,
    /// the turn is turned away: its end has the reply as its text, or the question that it waits on.
    pub async fn send_typed(
        self: &Arc<Self>,
        id: &str,
        options: RunOptions,
        message: UserMessage,
    ) -> Result<Turn, Error> {
        let mut command = None;
        if let Some((name, line)) = parse_command(message.text.trim_start()) {
            let found = self.refreshed().await.agent.command(name);
            command = found.map(|found| (found, line.to_owned()));
        }
        let Some((command, line)) = command else {
            return self.send(id, options, message).await;
        };
        let running = self
            .clone()
            .run_command(id.to_owned(), options, message, command, line);
        detached(running).await
    }

    async fn run_command(
        self: Arc<Self>,
        id: String,
        mut options: RunOptions,
        message: UserMessage,
        command: CommandInfo,
        line: String,
    ) -> Result<Turn, Error> {
        mark_served(&mut options);
        let loaded = self.agents.current();
        if !loaded
            .settings
            .allows_command(&loaded.agent, &options, &command)
        {
            let why = format!("only admins may use `/{}`", command.name);
            return Err(Refusal::of(RefusalKind::Forbidden, why).into());
        }
        let key = message.key.as_ref().map(|key| super::key_of(&options, key));
        let session = loaded.agent.session(&id).options(options.clone());
        let used = self
            .begin_use(id, command.extension, options, message)
            .await?;
        let reply = session.command_once(&command.name, &line, key.as_deref());
        match reply.await.transpose() {
            Some(reply) => self.end_use(used, reply).await,
            // If it gave a prompt the first time, the sender gets that run's events again.
            None => {
                let key = key.unwrap_or_default();
                let cause = Cause::Message {
                    key,
                    is_repeat: true,
                };
                Ok(Turn::new(used.follower.after(0), cause, used.permit))
            }
        }
    }

    /// Runs `command` again, for its own user, now that `request` has its answer.
    pub(super) async fn answer_command(
        self: Arc<Self>,
        request: ApprovalRequest,
        command: WaitingCommand,
        decision: Decision,
    ) -> Result<Turn, Error> {
        self.refreshed().await;
        let work = Work::Begin(Box::new(command.options.clone()));
        let held = self.agents.agent_for(&work).await?;
        let session = held.as_ref().as_ref().session(&request.session);
        let extension = request.asks.first().map(|ask| ask.by.clone());
        let extension = extension.unwrap_or_default();
        let message = UserMessage::default();
        let used = self.begin_use(request.session, extension, command.options, message);
        let used = used.await?;
        let reply = session.answer_command(&request.id, decision).await;
        self.end_use(used, reply).await
    }

    async fn begin_use(
        &self,
        session: String,
        extension: String,
        options: RunOptions,
        message: UserMessage,
    ) -> Result<Use, Error> {
        self.check_open()?;
        Session::check_id(&session)?;
        let settings = &self.agents.current().settings;
        let permit = self.slots.take(&options.user, &session, settings)?;
        let follower = self.follow(&session);
        Ok(Use {
            follower: follower.after(self.position(&session).await?),
            permit,
            session,
            extension,
            options,
            message,
        })
    }

    async fn end_use(
        self: Arc<Self>,
        mut used: Use,
        reply: Result<CommandReply, CoreError>,
    ) -> Result<Turn, Error> {
        used.permit.release();
        let mut end = RunEnd::new("", &used.session, Outcome::Done, None);
        let reply = match reply {
            Err(error @ CoreError::Hook(_)) => {
                end.outcome = Outcome::Failed;
                end.reason = Some((&error).into());
                CommandReply::default()
            }
            reply => reply?,
        };
        if let Some(prompt) = reply.prompt {
            used.message.text = prompt;
            let notice = |text: String| Notice::new(&used.extension, &used.session, &text);
            let preface = reply.text.map(notice).map(Event::UserNotice);
            preface.iter().for_each(|event| self.publish_notice(event));
            let mut turn = self
                .submit(used.session, used.options, used.message)
                .await?;
            turn.begin_with(preface);
            return Ok(turn);
        }
        if let Some(question) = reply.question {
            end.outcome = Outcome::Waiting;
            end.approvals.push(*question);
        } else if end.outcome == Outcome::Done {
            let by = &used.extension;
            let why = format!("answered by `{by}`");
            end.reason = Some(Reason::new(ReasonKind::Answered, why, Some(by)));
            end.text = reply.text.unwrap_or_default();
        }
        Turn::of_command(used.follower, used.permit, end).await
    }

    /// Passes a notice or a status that is not stored on to those who follow its session here.
    pub fn publish_notice(&self, event: &Event) {
        if let Event::UserNotice(notice) | Event::StatusLine(notice) = event
            && let Some(feed) = self.feeds.find(&notice.session)
        {
            feed.publish_notice(event.clone());
        }
    }
}
