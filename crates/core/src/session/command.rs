//! Runs an extension's command in a session, and again once its question is answered.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::{LONGEST_ID, Session};
use crate::{
    ApprovalRequest, CommandReply, Decision, Error, WaitingCommand, clock,
    extension::Command,
    hook::HookFailed,
    journal::{Journal, Record},
    mask::Masker,
    run::{Asker, RunContext},
    store::Mail,
};

type Replying<'a> = BoxFuture<'a, Result<CommandReply, Error>>;

impl Session {
    /// Runs an extension's command, holding the session, with the rest of the user's line. If the
    /// reply has a `question`, go on with [`Session::answer_command`].
    pub fn command<'a>(&'a self, name: &'a str, line: &'a str) -> Replying<'a> {
        Box::pin(async move {
            let reply = self.command_once(name, line, None).await?;
            Ok(reply.unwrap_or_default())
        })
    }

    /// The same, with an idempotency key. It gives `None`, and runs nothing, for a key that it has
    /// had before.
    pub fn command_once<'a>(
        &'a self,
        name: &'a str,
        line: &'a str,
        key: Option<&'a str>,
    ) -> BoxFuture<'a, Result<Option<CommandReply>, Error>> {
        Box::pin(async move {
            let command = self.find_command(name)?;
            self.check_parent().await?;
            let journal = self.lease().await?;
            if let Some(key) = key.map(|key| format!("command:{key}")) {
                let records = Vec::new();
                let note = Mail::Note { records };
                if !self.store()?.push(&self.id, &note, Some(&key)).await?.new {
                    return Ok(None);
                }
            }
            let id = clock::new_id("cmd_");
            self.execute(&command, line, id, journal).await.map(Some)
        })
    }

    /// The question that a command of this session waits on.
    pub fn command_question(&self) -> BoxFuture<'_, Result<Option<ApprovalRequest>, Error>> {
        Box::pin(async move {
            let summary = self.store()?.session(&self.id).await?;
            let mut waiting = summary.into_iter().flat_map(|it| it.digest.approvals);
            Ok(waiting.find(|request| request.command.is_some()))
        })
    }

    /// Answers a command's question, and runs the command again with the options that it had.
    pub fn answer_command<'a>(&'a self, approval: &'a str, decision: Decision) -> Replying<'a> {
        Box::pin(async move {
            let journal = self.lease().await?;
            let request = journal.lock().view.command_question().cloned();
            let request = request.filter(|it| it.id == approval && !it.is_expired());
            let unknown = || Error::NoSuchApproval(tenon_text::one_line(approval, LONGEST_ID));
            let request = request.ok_or_else(unknown)?;
            let waiting = request.command.clone().ok_or_else(unknown)?;
            let command = self.find_command(request.name.trim_start_matches('/'))?;
            let decision = request.checked(decision, &journal.masker)?;
            // Stored first, so that a crash cannot have the command act twice on one answer.
            journal.lock().log(Record::decided(&request, decision));
            journal.flush().await?;
            let session = self.clone().options(waiting.options);
            let executing = session.execute(&command, &waiting.line, request.call, journal);
            executing.await
        })
    }

    /// Withdraws the question that a command waits on, and leaves any run as it is.
    pub fn cancel_command(&self) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(async move {
            let journal = self.lease().await?;
            journal.lock().withdraw_command("cancelled");
            Ok(journal.flush().await?)
        })
    }

    /// Says why `decision` would be refused as the answer to `request`, and stores nothing.
    pub fn check_answer(
        &self,
        request: &ApprovalRequest,
        decision: &Decision,
    ) -> Result<(), Error> {
        let masker = Masker::of(&self.agent, &self.id);
        request.checked(decision.clone(), &masker).map(drop)
    }

    fn find_command(&self, name: &str) -> Result<Command, Error> {
        self.agent.0.all.command(name).ok_or_else(|| {
            let known = self.agent.current_commands();
            let names = known.iter().map(|command| command.name.as_str());
            let hint = tenon_text::did_you_mean(name, names);
            Error::Invalid(format!("there is no command `{name}`{hint}"))
        })
    }

    async fn execute(
        &self,
        command: &Command,
        line: &str,
        id: String,
        journal: Arc<Journal>,
    ) -> Result<CommandReply, Error> {
        let run = RunContext::new(&self.agent, self.options.clone(), journal.clone()).into_run();
        let mut waiting = Box::new(WaitingCommand {
            line: run.mask(line).into_owned(),
            options: self.options.clone(),
        });
        waiting.options.folder = run.options().folder.clone();
        // A line with a secret in it is not stored whole, so it could not be run again.
        let can_wait = waiting.line == line;
        let name = &command.info.name;
        let asker = Asker::Command {
            id,
            name: name.clone(),
            command: waiting,
        };
        let run = run.asking_as(asker, can_wait);
        let returned = command.run(line, &run).await;
        let reply = match (run.journal_questions(), returned) {
            (Some(request), _) => Ok(CommandReply {
                question: Some(Box::new(request)),
                ..CommandReply::default()
            }),
            (None, Ok(reply)) => Ok(CommandReply {
                question: None,
                ..reply
            }),
            (None, Err(fault)) => {
                let point = format!("/{name}");
                let failure = HookFailed::new(command.host.name(), &point, fault, "command failed");
                Err(run.report(failure))
            }
        };
        let stored = run.flush().await;
        journal.release().await;
        stored.and(Ok(run.masker().masked(reply?)))
    }
}
