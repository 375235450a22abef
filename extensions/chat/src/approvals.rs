//! Asks a chat's admins about calls, and takes their answers.
//!
//! A call's arguments may hold what a guard keeps from others, so they show only in an admin's
//! private chat. Everyone else sees the tool's name and a code.

use tenon_core::{ApprovalRequest, BoxError, Decision, Scope, User, store::Filter};
use tenon_kit::serving::Refusal;
use tenon_text::{one_line, printable};

use crate::{ADMIN_ROLE, conversation::Address, desk::Desk, extension::Chats, words::Language};

const CODE_LENGTH: usize = 6;
const LONGEST_DETAILS: usize = 4000;
const MOST_LISTED: usize = 10;
const ASKED: &str = "asked";

/// A call that waits, and whose run it is in.
struct Waiting {
    request: ApprovalRequest,
    user: String,
}

fn code(request: &ApprovalRequest) -> &str {
    let id = &request.id;
    id.get(id.len().saturating_sub(CODE_LENGTH)..).unwrap_or(id)
}

fn brief(request: &ApprovalRequest, words: Language) -> String {
    words.needs_approval(&request.name, code(request))
}

fn details(request: &ApprovalRequest, user: &str, words: Language) -> String {
    let mut lines = vec![words.wants(user, &request.name, &request.session)];
    let asks = request.asks.iter();
    lines.extend(asks.map(|ask| format!("{}: {}", ask.by, one_line(&ask.reason, 200))));
    let preview = request.effects.preview.as_deref().unwrap_or_default();
    let call = format!("{}\n{preview}", request.args);
    let call = printable(call.trim_end());
    let shown: String = call.chars().take(LONGEST_DETAILS).collect();
    let is_cut = shown.len() < call.len();
    lines.push(shown.to_owned());
    lines.extend(is_cut.then(|| words.more_in_console()));
    lines.push(words.how_to_decide(code(request)));
    lines.join("\n")
}

impl Chats {
    /// Once for each call, though a run begins to wait anew whenever it is taken up.
    pub async fn ask(
        &self,
        address: &Address,
        user: &User,
        session: &str,
        requests: &[ApprovalRequest],
    ) -> Result<(), BoxError> {
        let state = self.host.state(Scope::Session, session);
        let asked: Vec<String> = state.get(ASKED).await?.unwrap_or_default();
        let words = self.settings.language;
        let admins = self.settings.admins.iter();
        let admins: Vec<_> = admins.filter_map(|admin| address.aside(admin)).collect();
        for request in requests.iter().filter(|it| !asked.contains(&it.id)) {
            if !admins
                .iter()
                .any(|admin| admin.conversation == address.conversation)
            {
                self.say(address, brief(request, words)).await?;
            }
            for admin in &admins {
                self.say(admin, details(request, &user.id, words)).await?;
            }
        }
        let ids: Vec<_> = requests.iter().map(|request| &request.id).collect();
        Ok(state.set(ASKED, ids).await?)
    }
}

impl Desk {
    fn is_admins_own_chat(&self, user: &User) -> bool {
        user.has_role(ADMIN_ROLE) && !self.conversation().is_group
    }

    /// This conversation's; in an admin's private chat, the whole channel's. Never the API's or
    /// the command line's.
    async fn waiting(&self, user: &User) -> Result<Vec<Waiting>, BoxError> {
        let store = self.agent.store();
        let mut filter = Filter::default();
        filter.with_approvals = true;
        let of_channel = format!("{}:", self.channel.name());
        let is_in_reach = |session: &str| {
            if self.is_admins_own_chat(user) {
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
            let user = session.digest.user.unwrap_or_default();
            for request in store.approvals(&filter).await? {
                let user = user.clone();
                all.push(Waiting { request, user });
            }
        }
        all.sort_by_key(|waiting| waiting.request.time);
        Ok(all)
    }

    pub async fn list_approvals(&self, user: &User) -> Result<String, BoxError> {
        let all = self.waiting(user).await?;
        let words = self.words();
        let show = |it: &Waiting| {
            if self.is_admins_own_chat(user) {
                details(&it.request, &it.user, words)
            } else {
                brief(&it.request, words)
            }
        };
        let mut shown: Vec<_> = all.iter().take(MOST_LISTED).map(show).collect();
        match all.len() - shown.len() {
            0 if all.is_empty() => shown.push(words.no_approvals()),
            0 => {}
            more => shown.push(words.more_approvals(more)),
        }
        Ok(shown.join("\n\n"))
    }

    /// It always takes a code: the call that waits now may not be the one that the admin read.
    /// Anyone may deny a call of their own run, which otherwise holds up their group.
    pub async fn decide(
        &self,
        user: &User,
        approve: bool,
        given: &str,
        reason: &str,
    ) -> Result<(), BoxError> {
        let is_admin = user.has_role(ADMIN_ROLE);
        let words = self.words();
        if approve && !is_admin {
            return self.say(words.admins_only()).await;
        }
        if given.is_empty() {
            return self.say(words.decide_usage()).await;
        }
        let mut found = self.waiting(user).await?;
        found.retain(|it| code(&it.request).eq_ignore_ascii_case(given) || it.request.id == given);
        let [waiting] = found.as_slice() else {
            return self.say(words.no_such_approval()).await;
        };
        if !is_admin && waiting.user != user.id {
            return self.say(words.admins_only()).await;
        }
        let request = &waiting.request;
        let by = &user.id;
        let (decision, done) = if approve {
            (Decision::approve(by), words.approved(&request.name))
        } else {
            (Decision::deny(by), words.denied(&request.name))
        };
        // The model reads a reason, which passes no `input` hook.
        let decision = decision.because(if is_admin { reason } else { "" });
        match self.server.decide(&request.id, decision).await {
            Err(Refusal { status: 404, .. }) => self.say(words.no_such_approval()).await,
            decided => {
                self.watch(decided?, user.clone());
                self.say(done).await
            }
        }
    }
}
