//! Turns a run's end into a reply.

use tenon_core::{
    BoxError, Error, Event, Outcome, Part, ReasonKind, RunEnd, User, event::Observed,
    store::StoreError,
};
use tenon_kit::serving::{Refusal, RefusalKind};
use tenon_text::one_line;

use crate::{ADMIN_ROLE, conversation::Address, extension::ChatState};

const LONGEST_CAUSE: usize = 500;

impl ChatState {
    pub async fn answer(&self, to: &Address, user: &User, end: &RunEnd) -> Result<(), BoxError> {
        let sent = self.send_end(to, user, end).await;
        // A run that waits ends again, with these tokens in its count.
        if end.outcome != Outcome::Waiting {
            self.quota(to, user).count_tokens(&end.usage).await?;
        }
        sent
    }

    async fn send_end(&self, to: &Address, user: &User, end: &RunEnd) -> Result<(), BoxError> {
        let phrases = self.settings.language;
        let reason = end.reason.as_ref();
        let cause = reason.map_or("", |reason| &reason.message);
        let detail = reason.and_then(|reason| reason.detail.as_deref());
        let text = match (end.outcome, reason.map(|reason| reason.kind)) {
            (Outcome::Done, _) => return self.deliver(to, end).await,
            (Outcome::Cancelled, _) | (_, Some(ReasonKind::Superseded)) => return Ok(()),
            (_, Some(ReasonKind::Queued)) => phrases.queued(),
            (Outcome::Waiting, _) => return self.ask(to, user, &end.session, &end.approvals).await,
            (_, Some(ReasonKind::Rejected)) => phrases.rejected(detail.unwrap_or_default()),
            (Outcome::Failed, _) | (_, Some(ReasonKind::HookFailed)) => {
                with_cause(phrases.failed(), cause, to, user)
            }
            _ => with_cause(phrases.stopped(), cause, to, user),
        };
        self.say(to, text).await
    }

    /// A veto leaves nothing in `end`, and so nothing is sent.
    async fn deliver(&self, to: &Address, end: &RunEnd) -> Result<(), BoxError> {
        let mut texts = vec![end.text.clone()];
        let mut images = Vec::new();
        for part in &end.attachments {
            match part {
                Part::Text { text } => texts.push(text.clone()),
                Part::Image(image) => images.push(image.clone()),
                _ => {}
            }
        }
        if end
            .reason
            .as_ref()
            .is_some_and(|reason| reason.kind == ReasonKind::Cut)
        {
            texts.push(self.settings.language.cut());
        }
        self.post(to, texts.join("\n\n"), images).await
    }

    /// Sends an extension's notice to the chat that its run or its command came from.
    pub fn pass_on_notice(&self, observed: &Observed) -> Result<(), BoxError> {
        let address = observed
            .run
            .as_ref()
            .and_then(|it| Address::of(&it.options));
        if let (Event::UserNotice(notice), Some(to)) = (&*observed.event, address)
            && let Some(runtime) = self.host.runtime()
            && to.conversation.owns(&notice.session)
        {
            let heading = self.settings.language.tells(&notice.extension);
            let quoted = notice.text.lines().map(|line| format!("\n> {line}"));
            runtime.block_on(self.say(&to, heading + &String::from_iter(quoted)))?;
        }
        Ok(())
    }

    /// Says that a message or a command was not carried out.
    pub async fn report_failure(
        &self,
        to: &Address,
        user: &User,
        why: &BoxError,
    ) -> Result<(), BoxError> {
        let kind = why.downcast_ref().map(Refusal::kind);
        let is_busy = kind == Some(RefusalKind::TooMany)
            || matches!(why.downcast_ref(), Some(Error::Store(StoreError::Busy(_))));
        let text = if is_busy {
            self.settings.language.busy()
        } else {
            with_cause(self.settings.language.failed(), &why.to_string(), to, user)
        };
        self.say(to, text).await
    }
}

/// Causes name hosts, paths and presets, so only an admin's private chat gets them.
fn with_cause(text: String, cause: &str, to: &Address, user: &User) -> String {
    if user.has_role(ADMIN_ROLE) && !to.conversation.is_group {
        format!("{text}\n{}", one_line(cause, LONGEST_CAUSE))
    } else {
        text
    }
}
