//! Puts an extension's questions to the person whose run it is, and takes their answers.

use tenon_core::{ApprovalRequest, BoxError, QuestionKind, User, UserQuestion, store::Filter};
use tenon_kit::serving::{RefusalKind, Settings};

use crate::{
    ADMIN_ROLE, Incoming, approvals::code, extension::ChatState, handler::Handler,
    phrases::Language,
};

/// Each line is marked, so that none can pose as the bot's own.
pub(crate) fn shown(
    request: &ApprovalRequest,
    question: &UserQuestion,
    phrases: Language,
) -> String {
    let by = request.asks.first().map_or("", |ask| &ask.by);
    let mut lines = vec![phrases.asks(by)];
    let words = question.text.lines().chain(question.url.as_deref());
    lines.extend(words.map(|line| format!("> {line}")));
    let choices = question.choices.iter().zip(1..);
    lines.extend(choices.map(|(choice, number)| format!("> {number}. {choice}")));
    lines.push(how_to_answer(request, question, phrases));
    lines.join("\n")
}

fn how_to_answer(request: &ApprovalRequest, question: &UserQuestion, phrases: Language) -> String {
    let code = code(request);
    match question.kind {
        QuestionKind::Confirm => phrases.how_to_confirm(code),
        QuestionKind::Choose => phrases.how_to_choose(code),
        QuestionKind::Text => phrases.how_to_type(code),
    }
}

impl ChatState {
    /// The server's own settings.
    pub fn rights(&self) -> Settings {
        let agent = self.host.agent().ok();
        let mut all = agent.iter().flat_map(|it| it.contributions::<Settings>());
        all.next().map(|(_, it)| it.clone()).unwrap_or_default()
    }

    /// The question of `request`, if it is one that `user` may answer in their own run.
    pub fn question_for<'a>(
        &self,
        request: &'a ApprovalRequest,
        user: &User,
    ) -> Option<&'a UserQuestion> {
        let may_answer =
            |_: &_| user.has_role(ADMIN_ROLE) || self.rights().lets_user_approve(request);
        request.question.as_ref().filter(may_answer)
    }
}

impl Handler {
    /// Takes `message` as the answer to its writer's one waiting question, if it reads as one. Any
    /// other message supersedes the question.
    pub async fn take_as_answer(&self, message: &Incoming, user: &User) -> Result<bool, BoxError> {
        let text = message.text.trim();
        if text.is_empty() || text.starts_with('/') || !message.images.is_empty() {
            return Ok(false);
        }
        let Some(session) = self.sessions().open().await? else {
            return Ok(false);
        };
        let mut filter = Filter::default();
        filter.id = Some(session);
        let mut own = self.waiting_in(filter).await?;
        own.retain(|waiting| waiting.user == user.id);
        let [waiting] = own.as_slice() else {
            return Ok(false);
        };
        let question = self.chats.question_for(&waiting.request, user);
        if question.is_none_or(|question| question.read(text, &user.id).is_err()) {
            return Ok(false);
        }
        self.answer(&waiting.request, user, text).await?;
        Ok(true)
    }

    /// `user` has typed `text` for the question of their own run; or, as an admin, of anyone's.
    pub async fn answer(
        &self,
        request: &ApprovalRequest,
        user: &User,
        text: &str,
    ) -> Result<(), BoxError> {
        let phrases = self.phrases();
        let Some(question) = self.chats.question_for(request, user) else {
            let is_question = request.question.is_some();
            let why = if is_question {
                phrases.admins_only()
            } else {
                phrases.decide_usage()
            };
            return self.say(why).await;
        };
        let read = question.read(text, &user.id).ok();
        let Some(decision) = read.filter(|_| !text.is_empty()) else {
            return self.say(how_to_answer(request, question, phrases)).await;
        };
        // Or a model that keeps asking would hold a conversation outside the quota.
        if !self.take_quota(user).await? {
            return Ok(());
        }
        let refusal = match self.server.decide(&request.id, decision).await {
            Ok(turn) => {
                self.watch(turn, user.clone());
                return Ok(());
            }
            Err(refusal) => refusal,
        };
        self.chats.quota(&self.address, user).refund().await?;
        match refusal.kind() {
            RefusalKind::NotFound => self.say(phrases.no_such_approval()).await,
            RefusalKind::Invalid => self.say(phrases.rejected(&refusal.message)).await,
            _ => Err(refusal.into()),
        }
    }
}
