//! Asks a chat's admins about calls, and takes their answers.
//!
//! A call's arguments may hold what a guard keeps from others, so they show only in an admin's
//! private chat. Everyone else sees the tool's name and a code.

use tenon_core::{
    ApprovalRequest, Ask, BoxError, Decision, QuestionKind, Scope, User, store::Filter,
};
use tenon_kit::serving::RefusalKind;
use tenon_text::{one_line, printable};

use crate::{
    ADMIN_ROLE, conversation::Address, extension::ChatState, handler::Handler, phrases::Language,
    questions,
};

const CODE_LENGTH: usize = 6;
const LONGEST_DETAILS: usize = 4000;
const LONGEST_REASON_LINE: usize = 400;
const MOST_QUOTED_LINES: usize = 8;
const MOST_LISTED: usize = 10;
const ASKED: &str = "asked";

/// A call that waits, and whose run it is in.
pub(crate) struct Waiting {
    pub request: ApprovalRequest,
    pub user: String,
}

pub(crate) fn code(request: &ApprovalRequest) -> &str {
    let id = &request.id;
    id.get(id.len().saturating_sub(CODE_LENGTH)..).unwrap_or(id)
}

fn brief(request: &ApprovalRequest, phrases: Language) -> String {
    phrases.needs_approval(&request.name, code(request))
}

/// Lines after the first may quote outside text, so each is marked: none can pose as the bot's own.
fn question(ask: &Ask) -> String {
    let mut lines = ask.reason.trim().lines();
    let first = one_line(lines.next().unwrap_or_default(), LONGEST_REASON_LINE);
    let mut text = format!("{}: {first}", ask.by);
    for line in lines.take(MOST_QUOTED_LINES) {
        let line = line.strip_prefix("> ").unwrap_or(line);
        text += &format!("\n> {}", one_line(line, LONGEST_REASON_LINE));
    }
    text
}

fn details(request: &ApprovalRequest, user: &str, phrases: Language) -> String {
    let mut lines = vec![phrases.wants(user, &request.name, &request.session)];
    lines.extend(request.asks.iter().map(question));
    let preview = request.effects.preview.as_deref().unwrap_or_default();
    let call = format!("{}\n{preview}", request.args);
    let call = printable(call.trim_end());
    let shown: String = call.chars().take(LONGEST_DETAILS).collect();
    let is_cut = shown.len() < call.len();
    lines.push(shown.to_owned());
    lines.extend(is_cut.then(|| phrases.more_in_console()));
    lines.push(phrases.how_to_decide(code(request)));
    lines.join("\n")
}

impl ChatState {
    /// Asks once about each call, though a run reports it again whenever it is resumed.
    pub async fn ask(
        &self,
        address: &Address,
        user: &User,
        session: &str,
        requests: &[ApprovalRequest],
    ) -> Result<(), BoxError> {
        let state = self.host.state(Scope::Session, session);
        let asked: Vec<String> = state.get(ASKED).await?.unwrap_or_default();
        let phrases = self.settings.language;
        let admins = self.settings.admins.iter();
        let admins: Vec<_> = admins
            .filter_map(|admin| address.private_chat_with(admin))
            .collect();
        for request in requests.iter().filter(|it| !asked.contains(&it.id)) {
            if let Some(question) = self.question_for(request, user) {
                self.say(address, questions::shown(request, question, phrases))
                    .await?;
                continue;
            }
            if !admins
                .iter()
                .any(|admin| admin.conversation == address.conversation)
            {
                self.say(address, brief(request, phrases)).await?;
            }
            for admin in &admins {
                self.say(admin, details(request, &user.id, phrases)).await?;
            }
        }
        let ids: Vec<_> = requests.iter().map(|request| &request.id).collect();
        Ok(state.set(ASKED, ids).await?)
    }
}

impl Handler {
    fn is_admins_private_chat(&self, user: &User) -> bool {
        user.has_role(ADMIN_ROLE) && !self.conversation().is_group
    }

    /// The calls that wait in this conversation; in an admin's private chat, in the whole channel.
    /// Never those of the API or the command line.
    async fn waiting(&self, user: &User) -> Result<Vec<Waiting>, BoxError> {
        let store = self.agent.store();
        let mut filter = Filter::default();
        filter.with_approvals = true;
        let of_channel = format!("{}:", self.channel.name());
        let is_in_reach = |session: &str| {
            if self.is_admins_private_chat(user) {
                session.starts_with(&of_channel)
            } else {
                self.conversation().owns(session)
            }
        };
        let mut sessions = store.sessions(&filter).await?;
        sessions.retain(|session| is_in_reach(&session.id));
        let mut all = Vec::new();
        for session in sessions {
            filter.id = Some(session.id);
            all.extend(self.waiting_in(filter.clone()).await?);
        }
        all.sort_by_key(|waiting| waiting.request.time);
        Ok(all)
    }

    /// Those of the one session that `filter` names.
    pub async fn waiting_in(&self, filter: Filter) -> Result<Vec<Waiting>, BoxError> {
        let store = self.agent.store();
        let mut all = Vec::new();
        for request in store.approvals(&filter).await? {
            let user = match &request.command {
                Some(command) => Some(command.options.user.id.clone()),
                None => store
                    .session(&request.session)
                    .await?
                    .and_then(|it| it.digest.user),
            };
            let user = user.unwrap_or_default();
            all.push(Waiting { request, user });
        }
        Ok(all)
    }

    pub async fn list_approvals(&self, user: &User) -> Result<String, BoxError> {
        let all = self.waiting(user).await?;
        let phrases = self.phrases();
        let show = |it: &Waiting| {
            let is_theirs = it.user == user.id || self.is_admins_private_chat(user);
            let question = self.chats.question_for(&it.request, user);
            if let Some(question) = question.filter(|_| is_theirs) {
                questions::shown(&it.request, question, phrases)
            } else if self.is_admins_private_chat(user) {
                details(&it.request, &it.user, phrases)
            } else {
                brief(&it.request, phrases)
            }
        };
        let mut shown: Vec<_> = all.iter().take(MOST_LISTED).map(show).collect();
        match all.len() - shown.len() {
            0 if all.is_empty() => shown.push(phrases.no_approvals()),
            0 => {}
            more => shown.push(phrases.more_approvals(more)),
        }
        Ok(shown.join("\n\n"))
    }

    /// What waits under the code `given`, if `user` is an admin or it is their own. If not, it says
    /// why. A code is always needed: the call that waits now may not be the one that they read.
    pub async fn find_waiting(
        &self,
        user: &User,
        given: &str,
    ) -> Result<Option<ApprovalRequest>, BoxError> {
        let phrases = self.phrases();
        let mut found = self.waiting(user).await?;
        found.retain(|it| code(&it.request).eq_ignore_ascii_case(given) || it.request.id == given);
        let why = match found.as_slice() {
            _ if given.is_empty() => phrases.decide_usage(),
            [it] if it.user == user.id || user.has_role(ADMIN_ROLE) => {
                return Ok(Some(it.request.clone()));
            }
            [_] => phrases.admins_only(),
            _ => phrases.no_such_approval(),
        };
        self.say(why).await.map(|()| None)
    }

    /// Anyone may deny a call of their own run, which otherwise holds up their group.
    pub async fn decide(
        &self,
        user: &User,
        approve: bool,
        given: &str,
        reason: &str,
    ) -> Result<(), BoxError> {
        let is_admin = user.has_role(ADMIN_ROLE);
        let phrases = self.phrases();
        if approve && !is_admin {
            return self.say(phrases.admins_only()).await;
        }
        let Some(request) = self.find_waiting(user, given).await? else {
            return Ok(());
        };
        let kind = request.question.as_ref().map(|question| question.kind);
        if approve && kind.is_some_and(|kind| kind != QuestionKind::Confirm) {
            return self.answer(&request, user, "").await;
        }
        let by = &user.id;
        let (decision, done) = if approve {
            (Decision::approve(by), phrases.approved(&request.name))
        } else {
            (Decision::deny(by), phrases.denied(&request.name))
        };
        // The model reads a reason, which passes no `input` hook.
        let decision = decision.because(if is_admin { reason } else { "" });
        match self.server.decide(&request.id, decision).await {
            Err(refusal) if refusal.kind() == RefusalKind::NotFound => {
                self.say(phrases.no_such_approval()).await
            }
            decided => {
                let turn = decided?;
                let said = self.say(done).await;
                self.watch(turn, user.clone());
                said
            }
        }
    }
}
