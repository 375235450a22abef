//! What a chat is told of a run's end.

use tenon_core::{
    BoxError, Error, Outcome, Part, Reason, ReasonKind, RunEnd, User, store::StoreError,
};
use tenon_kit::serving::Refusal;
use tenon_text::one_line;

use crate::{ADMIN_ROLE, conversation::Address, extension::Chats};

const LONGEST_CAUSE: usize = 500;

impl Chats {
    pub async fn answer(&self, to: &Address, user: &User, end: &RunEnd) -> Result<(), BoxError> {
        let told = self.tell_end(to, user, end).await;
        // A run that waits ends again, with these tokens in its count.
        if end.outcome != Outcome::Waiting {
            self.quota(to, user).count_tokens(&end.usage).await?;
        }
        told
    }

    async fn tell_end(&self, to: &Address, user: &User, end: &RunEnd) -> Result<(), BoxError> {
        let words = self.settings.language;
        let reason = end.reason.as_ref();
        let cause = reason.map_or("", |reason| &reason.message);
        let text = match (end.outcome, reason.map(|reason| reason.kind)) {
            (Outcome::Done, _) => return self.deliver(to, end).await,
            (Outcome::Cancelled, _) | (_, Some(ReasonKind::Superseded)) => return Ok(()),
            (_, Some(ReasonKind::Queued)) => words.queued(),
            (Outcome::Waiting, _) => return self.ask(to, user, &end.session, &end.approvals).await,
            (_, Some(ReasonKind::Rejected)) => words.rejected(reason.map_or("", hooks_own_words)),
            (Outcome::Failed, _) | (_, Some(ReasonKind::HookFailed)) => {
                with_cause(words.failed(), cause, to, user)
            }
            _ => with_cause(words.stopped(), cause, to, user),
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

    /// Says that a message or a command was not carried out.
    pub async fn apologise(
        &self,
        to: &Address,
        user: &User,
        why: &BoxError,
    ) -> Result<(), BoxError> {
        let is_busy = matches!(why.downcast_ref(), Some(Refusal { status: 429, .. }))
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

/// Less the English lead, which names the extension.
fn hooks_own_words(reason: &Reason) -> &str {
    reason.message.split_once("`: ").map_or("", |(_, why)| why)
}
