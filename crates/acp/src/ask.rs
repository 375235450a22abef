//! Approvals, and extensions' questions.

use agent_client_protocol::v1::schema::{
    CreateElicitationRequest, ElicitationAction, ElicitationContentValue, ElicitationFormMode,
    ElicitationSchema, ElicitationSessionScope, PermissionOption, PermissionOptionKind,
    RequestPermissionOutcome, RequestPermissionRequest, StringPropertySchema, ToolCall,
    ToolCallStatus, ToolCallUpdateFields,
};
use tenon_agent::{ApprovalRequest, Decision, QuestionKind, RunOptions, UserQuestion};
use tenon_kit::answers::{Answers, Lasting, rules_for};
use tenon_runtime::Answer;

use crate::{
    diff::Preview,
    editor::Editor,
    markdown::{fenced, quoted},
};

/// The one field of a question's form.
const FIELD: &str = "answer";
/// An argument of at most so many bytes is shown even beside a diff.
const SHORT_ARGUMENT: usize = 100;

/// A button, and what it means.
struct Choice {
    option: PermissionOption,
    decision: Decision,
    saves: Option<Lasting>,
}

impl Choice {
    fn new(id: impl Into<String>, name: impl Into<String>, decision: Decision) -> Self {
        let kind = if decision.approve {
            PermissionOptionKind::AllowOnce
        } else {
            PermissionOptionKind::RejectOnce
        };
        Self {
            option: PermissionOption::new(id.into(), name, kind),
            decision,
            saves: None,
        }
    }
}

impl Editor {
    /// Whether `request` takes a text for which the editor has no form.
    pub fn needs_message(&self, request: &ApprovalRequest) -> bool {
        is_for_text(request) && !self.has_forms()
    }

    fn has_forms(&self) -> bool {
        let elicitation = self.capabilities.elicitation.as_ref();
        elicitation.is_some_and(|it| it.supports_form())
    }

    pub async fn ask(&self, request: &ApprovalRequest) -> Answer {
        let Some((agent, options)) = self.current.lock().clone() else {
            return Answer::Later;
        };
        let user = &options.user.id;
        match &request.question {
            Some(question) if is_for_text(request) && self.has_forms() => {
                self.ask_by_form(request, question, user).await
            }
            Some(question) => self.ask_by_buttons(request, question, user).await,
            None => self.approve(request, Answers::of(&agent), &options).await,
        }
    }

    async fn approve(
        &self,
        request: &ApprovalRequest,
        answers: Option<Answers>,
        options: &RunOptions,
    ) -> Answer {
        let user = &options.user.id;
        let offer = answers.zip(rules_for(request));
        let mut choices = vec![Choice::new("allow", "Allow", Decision::approve(user))];
        if let Some((answers, rules)) = &offer {
            let always = Decision::approve(user).because(format!("always: {}", rules.join(", ")));
            if answers.has_saved(rules, &self.session, options).await {
                return Answer::Decided(always);
            }
            for (place, lasting) in [("session", Lasting::Session), ("project", Lasting::Project)] {
                let name = format!("Always allow {} in this {place}", rules.join(" and "));
                let mut choice = Choice::new(format!("always-{place}"), name, always.clone());
                choice.option.kind = PermissionOptionKind::AllowAlways;
                choice.saves = Some(lasting);
                choices.push(choice);
            }
        }
        choices.push(Choice::new("reject", "Reject", Decision::deny(user)));
        let choice = match self.choose(self.describe_request(request), choices).await {
            Ok(choice) => choice,
            Err(unanswered) => return unanswered,
        };
        if let Some(((answers, rules), lasting)) = offer.zip(choice.saves)
            && let Err(error) = answers.save(&rules, lasting, &self.session, options).await
        {
            self.warn(format!("The answer was not saved: {error}"));
        }
        Answer::Decided(choice.decision)
    }

    /// Nothing is cut, since the part that is cut could be what matters.
    fn describe_request(&self, request: &ApprovalRequest) -> ToolCall {
        let mut call = self.describe_call(&request.call, &request.name, &request.args);
        for ask in &request.asks {
            let warning = if ask.dangerous { "Warning from " } else { "" };
            let reason = format!("{warning}{}: {}", ask.by, ask.reason);
            call.content.push(quoted(&reason).into());
        }
        let args = || request.args.as_object().into_iter().flatten();
        let preview = request.effects.preview.as_deref();
        let preview = preview.filter(|text| !args().any(|(_, arg)| arg == text));
        let diff = preview.filter(|_| !request.effects.writes.is_empty());
        let mut details = String::new();
        for (name, value) in args() {
            let text = value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned);
            let is_in_diff = diff.is_some() && (text.contains('\n') || text.len() > SHORT_ARGUMENT);
            if !is_in_diff {
                details += &format!("{name}: {}\n", text.replace('\n', "\n  "));
            }
        }
        details += preview.filter(|_| diff.is_none()).unwrap_or_default();
        if !details.is_empty() {
            call.content.push(fenced(&details).into());
        }
        let diff = Preview::parse(diff.unwrap_or_default(), &self.folder);
        call.content.extend(diff.content);
        call
    }

    async fn ask_by_buttons(
        &self,
        request: &ApprovalRequest,
        question: &UserQuestion,
        user: &str,
    ) -> Answer {
        let answers = question.choices.iter().zip(1..);
        let mut choices: Vec<_> = answers
            .map(|(text, n)| Choice::new(format!("choice-{n}"), text, Decision::answer(user, text)))
            .collect();
        if question.kind == QuestionKind::Confirm {
            choices.push(Choice::new("yes", "Yes", Decision::approve(user)));
            choices.push(Choice::new("no", "No", Decision::deny(user)));
        } else {
            choices.push(Choice::new("decline", "Decline", Decision::deny(user)));
        }
        let mut call = ToolCall::new(request.id.clone(), heading(request));
        call.content.push(quoted(&question.text).into());
        let page = question.url.iter();
        call.content
            .extend(page.map(|url| quoted(&format!("Open this page: {url}")).into()));
        let chosen = self.choose(call, choices).await;
        chosen.map_or_else(
            |unanswered| unanswered,
            |choice| Answer::Decided(choice.decision),
        )
    }

    async fn choose(&self, call: ToolCall, choices: Vec<Choice>) -> Result<Choice, Answer> {
        let id = call.tool_call_id.to_string();
        let call = call.status(ToolCallStatus::Pending);
        // A question, or a sub-agent's call, which no event will close.
        let is_unknown = self.open_call(call.clone());
        let options = choices.iter().map(|choice| choice.option.clone()).collect();
        let request = RequestPermissionRequest::new(self.session.clone(), call.into(), options);
        let response = self.connection.send_request(request).block_task().await;
        let RequestPermissionOutcome::Selected(selected) =
            response.map_err(|error| self.unanswered(error))?.outcome
        else {
            return Err(Answer::Cancel);
        };
        let mut choices = choices.into_iter();
        let choice = choices.find(|choice| choice.option.option_id == selected.option_id);
        let choice = choice.ok_or_else(|| self.unanswered("it chose what was not offered"))?;
        match (is_unknown, choice.decision.approve) {
            (true, true) => self.close_call(&id, ToolCallStatus::Completed),
            (true, false) => self.close_call(&id, ToolCallStatus::Failed),
            (false, true) => self.update_call(
                &id,
                ToolCallUpdateFields::new().status(ToolCallStatus::InProgress),
            ),
            (false, false) => {}
        }
        Ok(choice)
    }

    async fn ask_by_form(
        &self,
        request: &ApprovalRequest,
        question: &UserQuestion,
        user: &str,
    ) -> Answer {
        let field = StringPropertySchema::new().title("Answer");
        let form = ElicitationSchema::new().property(FIELD, field, true);
        let mode =
            ElicitationFormMode::new(ElicitationSessionScope::new(self.session.clone()), form);
        let asking = CreateElicitationRequest::new(mode, in_words(request));
        let action = match self.connection.send_request(asking).block_task().await {
            Ok(response) => response.action,
            Err(error) => return self.unanswered(error),
        };
        let typed = match action {
            ElicitationAction::Accept(form) => form.content.and_then(|mut it| it.remove(FIELD)),
            _ => None,
        };
        match typed {
            Some(ElicitationContentValue::String(typed)) => {
                let decision = question.read(&typed, user);
                decision.map_or_else(|why| self.unanswered(why), Answer::Decided)
            }
            _ => Answer::Decided(Decision::deny(user)),
        }
    }

    fn unanswered(&self, why: impl std::fmt::Display) -> Answer {
        self.warn(format!("The editor gave no answer: {why}"));
        Answer::Later
    }
}

fn is_for_text(request: &ApprovalRequest) -> bool {
    request
        .question
        .as_ref()
        .is_some_and(|it| it.kind == QuestionKind::Text)
}

/// Its name keeps an extension from posing as Tenon.
fn heading(request: &ApprovalRequest) -> String {
    let extension = request.asks.first().map_or("", |ask| &ask.by);
    format!("Extension {extension} asks")
}

/// A question with its suggestions.
pub(crate) fn in_words(request: &ApprovalRequest) -> String {
    let mut text = heading(request);
    if let Some(question) = &request.question {
        text += &format!(": {}", question.text);
        for (choice, number) in question.choices.iter().zip(1..) {
            text += &format!("\n({number}) {choice}");
        }
    }
    text
}
