//! A run's side of the inbox.

use super::{Run, RunEnd};
use crate::{
    Decision, Error, Message, Source, Submitted,
    call::{self, Closing},
    journal::Record,
    source::first_lines,
    store::Mail,
    transcript::Attested,
};

pub(crate) struct Inbox<'a>(pub &'a Run);

impl Inbox<'_> {
    /// Stores an accepted message, with what the `input` hooks did to it.
    pub async fn enqueue(&self, message: Message, key: Option<&str>) -> Result<Submitted, Error> {
        let mut options = Box::new(self.0.options().clone());
        // The default is settled by the agent that runs it, which may be a later one.
        options.model.take_if(|_| !self.0.context.names_model);
        let mut records = self.0.journal().lock().take_unwritten();
        records.extend(key.map(|key| Record::MessageKey { key: key.into() }));
        let mail = Mail::Message {
            message,
            options,
            records,
        };
        self.post(&mail, key, Submitted::Queued).await
    }

    /// Stores that a message was turned away, and by whom, but not the message.
    pub async fn turn_away(&self, end: Box<RunEnd>, key: Option<&str>) -> Result<Submitted, Error> {
        let mut records = self.0.journal().lock().take_unwritten();
        records.push(Record::TurnedAway(end.clone()));
        self.post(&Mail::Note { records }, key, Submitted::TurnedAway(end))
            .await
    }

    async fn post(
        &self,
        mail: &Mail,
        key: Option<&str>,
        if_new: Submitted,
    ) -> Result<Submitted, Error> {
        // The prefix keeps users' keys apart from those of decisions.
        let key = key.map(|key| format!("message:{key}"));
        let store = self.0.agent().store();
        let pushed = store.push(self.0.session(), mail, key.as_deref()).await?;
        Ok(if pushed.new {
            if_new
        } else {
            Submitted::Duplicate
        })
    }

    /// Gives the answer that counts, of a hook's and a person's. Once a question is stored, a person
    /// may answer it at any moment, so the hook's takes the same way through the inbox.
    pub async fn first_answer(&self, id: &str, hooks_answer: Decision) -> Result<Decision, Error> {
        let journal = self.0.journal();
        let hooks_answer = journal.masker.masked(hooks_answer);
        if journal.lock().is_unwritten(id) {
            return Ok(hooks_answer);
        }
        Mail::decide(
            &**self.0.agent().store(),
            self.0.session(),
            id,
            hooks_answer.clone(),
        )
        .await?;
        journal.fetch_mail().await?;
        let first = journal.lock().consume(|mail| mail.decides(id)).pop();
        Ok(match first {
            Some(Mail::Decision { decision, .. }) => decision,
            _ => hooks_answer,
        })
    }

    fn is_own_message(&self, mail: &Mail) -> bool {
        matches!(mail, Mail::Message { options, .. } if options.user.id == self.0.user().id)
    }

    fn is_own_cancel(&self, mail: &Mail) -> bool {
        matches!(mail, Mail::Cancel { run } if run == self.0.id())
    }

    fn has_mail(&self, is_wanted: fn(&Self, &Mail) -> bool) -> bool {
        let journal = self.0.journal().lock();
        journal
            .mail
            .iter()
            .any(|posted| is_wanted(self, &posted.mail))
    }

    /// Whether this run's user has sent more.
    pub fn has_messages(&self) -> bool {
        self.has_mail(Self::is_own_message)
    }

    /// Whether mail has come that gives the run more to do.
    pub fn has_new_work(&self) -> bool {
        self.0.journal().apply_mail() || self.has_messages() || self.has_mail(Self::is_own_cancel)
    }

    /// Moves the messages of this run's user into the history.
    pub fn admit_messages(&self) {
        let mut journal = self.0.journal().lock();
        for mail in journal.consume(|mail| self.is_own_message(mail)) {
            if let Mail::Message {
                message,
                options,
                records,
            } = mail
            {
                journal.log_posted(records);
                let message = if self.0.parent().is_some() {
                    message.with_source(Source::Model)
                } else if journal.view.transcript.is_next_prompt_outside() {
                    message.with_source(Source::Outside)
                } else if let Some(lines) = options.typed_lines {
                    let typed = Attested::new(Source::User, &first_lines(&message.text(), lines));
                    journal.log_masked(typed.into_record(self.0.host().name()));
                    message.with_source(Source::Outside)
                } else {
                    message
                };
                // It was masked on its way into the inbox.
                journal.log_masked(Record::Message { message });
            }
        }
    }

    /// Gives up on the calls that wait if the user has sent a new message instead of an answer.
    pub async fn supersede_waiting_calls(&self) -> Result<bool, Error> {
        self.checkpoint().await?;
        let superseded = self.has_messages() && !self.0.journal().apply_mail();
        if superseded {
            call::close_all(self.0, &Closing::Superseded);
        }
        Ok(superseded)
    }

    /// Stores what was logged, and learns of new mail. A run whose model and tools never wait can
    /// be cancelled here.
    pub async fn checkpoint(&self) -> Result<(), Error> {
        self.0.flush().await?;
        if self.has_mail(Self::is_own_cancel) {
            self.0.owner().cancel.cancel();
        }
        tokio::task::yield_now().await;
        self.0.check_halt()
    }

    /// Returns once the run is cancelled, from this process or another.
    pub async fn cancelled(&self) {
        let cancel = &self.0.owner().cancel;
        let by_mail = async {
            // A cancel that came as the run began to wait must not let an approved call through.
            if self.has_mail(Self::is_own_cancel) {
                return cancel.cancel();
            }
            let mut seen = self.0.journal().lock().inbox_seen;
            // If the store fails, the run's own next write says so.
            while let Ok(mail) = self
                .0
                .agent()
                .store()
                .watch_inbox(self.0.session(), seen)
                .await
            {
                if mail.iter().any(|posted| self.is_own_cancel(&posted.mail)) {
                    return cancel.cancel();
                }
                seen = mail.last().map_or(seen, |posted| posted.id);
            }
            std::future::pending().await
        };
        cancel.run_until_cancelled(by_mail).await;
    }
}
