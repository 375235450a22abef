//! From an event to a stored message.

use serde_json::json;
use tenon_core::{BoxError, Outcome, ReasonKind, RunEnd, RunOptions, User};
use tenon_kit::serving::{RefusalKind, Turn};

use crate::{
    Event, Incoming, Person, Poke, ShouldRespond, commands::Command, conversation::Address,
    extension::ChatState, handler::Handler, split::split,
};

impl Handler {
    pub async fn handle(mut self, event: Event) -> Result<(), BoxError> {
        let handled = match event {
            Event::Message(message) => self.handle_message(&message).await,
            Event::Poke { by, time } => self.handle_poke(&by, time).await,
            Event::Recall { message } => self.recent().forget(&message).await,
            _ => Ok(()),
        };
        if let Err(error) = &handled {
            self.chats
                .host
                .report("receive", error.to_string(), "message not answered");
        }
        handled
    }

    async fn handle_message(&mut self, message: &Incoming) -> Result<(), BoxError> {
        if self.recent().has_seen(message).await? {
            self.notify("duplicate", json!({ "message": message.id }));
            return Ok(());
        }
        self.address.message = Some(message.id.clone());
        let mut options = self.options(&message.sender).await?;
        options.channel_message = Some(message.envelope.clone()).filter(|it| !it.is_null());
        let command = Command::parse(&message.text);
        let is_command = command.is_some() || self.extensions_command(&message.text).is_some();
        let mut verdict = self.default_verdict(message, &options.user, is_command);
        self.agent
            .standalone(options.clone())
            .dispatch(&mut verdict)
            .await?;
        let is_kept = self.conversation().is_group && !verdict.respond && verdict.keep;
        self.recent()
            .note(message, &options.user.id, is_kept)
            .await?;
        let kind = if verdict.respond {
            "received"
        } else {
            "ignored"
        };
        self.notify(
            kind,
            json!({ "message": message.id, "user": options.user.id }),
        );
        if !verdict.respond {
            return Ok(());
        }
        let user = options.user.clone();
        let done = match command {
            Some(command) => self.run_command(command, &message.sender, options).await,
            None => self.send_to_agent(message, options).await,
        };
        if let Err(error) = &done {
            self.chats
                .report_failure(&self.address, &user, error)
                .await?;
        }
        done
    }

    fn default_verdict(&self, message: &Incoming, user: &User, is_command: bool) -> ShouldRespond {
        let conversation = self.conversation();
        ShouldRespond {
            text: message.text.clone(),
            user: user.id.clone(),
            name: message.sender.name.clone(),
            group: conversation.group_id(),
            bot: conversation.bot.clone(),
            mentioned: message.mentions_bot,
            images: message.images.len(),
            respond: !conversation.is_group
                || message.mentions_bot
                || is_command
                || self.chats.settings.has_keyword(&message.text),
            keep: true,
        }
    }

    async fn send_to_agent(&self, message: &Incoming, options: RunOptions) -> Result<(), BoxError> {
        let user = options.user.clone();
        let command = self.extensions_command(&message.text);
        if let Some(why) = command
            .as_ref()
            .and_then(|it| self.refusal_of(it, &options))
        {
            return self.say(why).await;
        }
        if self.take_as_answer(message, &user).await? || !self.take_quota(&user).await? {
            return Ok(());
        }
        let sending = async {
            let prompt = self.prompt(message).await;
            let session = self.sessions().current().await?;
            let sent = match command {
                Some(_) => self.server.send_typed(&session, options, prompt),
                None => self.server.send(&session, options, prompt),
            };
            Ok::<_, BoxError>(sent.await?)
        };
        match sending.await {
            Ok(turn) => self.watch(turn, user),
            Err(error) => {
                self.chats.quota(&self.address, &user).refund().await?;
                return Err(error);
            }
        }
        Ok(())
    }

    /// Takes one message from the quotas, or says that they are used up.
    pub async fn take_quota(&self, user: &User) -> Result<bool, BoxError> {
        let Some(exhausted) = self.chats.quota(&self.address, user).take().await? else {
            return Ok(true);
        };
        self.notify("over_quota", json!({ "user": user.id }));
        if exhausted.is_first_time {
            let wait = self.phrases().duration(exhausted.renews_in);
            let text = if exhausted.is_group_quota {
                self.phrases().group_quota(wait)
            } else {
                self.phrases().user_quota(wait)
            };
            self.say(text).await?;
        }
        Ok(false)
    }

    /// A run's own end is answered by `finally`. This answers a turn that ends with no run.
    pub fn watch(&self, turn: Turn, user: User) {
        let chats = self.chats.clone();
        let address = self.address.clone();
        tokio::spawn(async move {
            if let Err(error) = answer_without_run(&chats, &address, &user, turn).await {
                chats.host.report("receive", error, "message not answered");
            }
        });
    }

    async fn handle_poke(&self, by: &Person, time: u64) -> Result<(), BoxError> {
        if !self.recent().admit_poke(&by.id, time).await? {
            return Ok(());
        }
        let options = self.options(by).await?;
        let mut poke = Poke {
            text: self.phrases().poked(),
            user: options.user.id.clone(),
            group: self.conversation().group_id(),
            bot: self.conversation().bot.clone(),
        };
        self.notify("poked", json!({ "user": poke.user }));
        let is_ignored = self.agent.standalone(options).dispatch(&mut poke).await?;
        if is_ignored {
            return Ok(());
        }
        let (text, _) = split(&poke.text, self.channel.max_chars());
        self.say(text.to_owned()).await
    }
}

async fn answer_without_run(
    chats: &ChatState,
    address: &Address,
    user: &User,
    turn: Turn,
) -> Result<(), BoxError> {
    let end = match turn.end().await {
        Ok(end) => end,
        // The server is stopping. It takes the stored message up at its next start.
        Err(refusal) if refusal.kind() == RefusalKind::Unavailable => return Ok(()),
        Err(refusal) => {
            let error = refusal.into();
            chats.report_failure(address, user, &error).await?;
            return Err(error);
        }
    };
    // A command that waits or has failed.
    if end.id.is_empty() && (end.outcome == Outcome::Failed || !end.approvals.is_empty()) {
        return chats.answer(address, user, &end).await;
    }
    let Some(kind) = kind_without_run(&end) else {
        return Ok(());
    };
    if !matches!(kind, ReasonKind::Queued | ReasonKind::Answered) {
        // Or somebody whom a hook blocks could use up a group's quota.
        chats.quota(address, user).refund().await?;
    }
    chats.answer(address, user, &end).await
}

fn kind_without_run(end: &RunEnd) -> Option<ReasonKind> {
    use ReasonKind::{Answered, HookFailed, Ignored, Queued, Rejected};
    let kind = end.reason.as_ref()?.kind;
    let input_failed = kind == HookFailed && end.outcome == Outcome::Stopped && end.steps == 0;
    (input_failed || matches!(kind, Answered | Ignored | Queued | Rejected)).then_some(kind)
}
