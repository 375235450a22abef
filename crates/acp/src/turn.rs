//! One prompt, as the runtime's front end.

use agent_client_protocol::v1::schema::{ContentChunk, NoticeSeverity, SessionUpdate};
use futures_util::StreamExt;
use tenon_agent::{
    Agent, ApprovalRequest, CancellationToken, CommandReply, Error, Outcome, RunEnd, Session,
    event::{Custom, CustomEvent},
    standard::PlanUpdated,
};
use tenon_runtime::{Answer, Event, FrontEnd, Loaded, RunEvents, RunningCommand};

use crate::{Program, ask::in_words, calls::image, editor::Editor, markdown::fenced};

pub(crate) struct Turn<'a> {
    program: &'a dyn Program,
    editor: &'a Editor,
    session: Session,
    /// The editor cancelled the prompt.
    cancelled: CancellationToken,
    /// The editor has gone, or has closed the session.
    closed: CancellationToken,
    withholds_text: bool,
    /// What the editor has been sent of the latest step's text.
    shown: String,
    /// The question that the next prompt answers.
    pub unanswered: Option<ApprovalRequest>,
}

/// An editor cannot take text back, so it gets none that a `deliver` hook may yet change.
pub(crate) fn withholds_text(agent: &Agent) -> bool {
    Loaded::new(agent.clone(), Default::default(), "").withholds_text
}

impl<'a> Turn<'a> {
    /// `cancelled` is a child of `closed`.
    pub fn new(
        program: &'a dyn Program,
        editor: &'a Editor,
        session: Session,
        cancelled: CancellationToken,
        closed: CancellationToken,
    ) -> Self {
        Self {
            withholds_text: withholds_text(session.agent()),
            program,
            editor,
            session,
            cancelled,
            closed,
            shown: String::new(),
            unanswered: None,
        }
    }

    fn show_event(&mut self, event: Event) {
        let editor = self.editor;
        match event {
            Event::Text { text } if !self.withholds_text => {
                editor.say(&text);
                self.shown += &text;
            }
            Event::Thinking { text } if !self.withholds_text => editor.think(&text),
            Event::StepStart { .. } if !self.shown.is_empty() => {
                self.shown.clear();
                editor.say("\n\n");
            }
            Event::Discard { reason } if !self.shown.is_empty() => {
                self.shown.clear();
                editor.remark(&format!("The text above was discarded: {reason}"));
            }
            Event::ToolCall { id, name, args, .. } => {
                _ = editor.open_call(editor.describe_call(&id, &name, &args))
            }
            Event::ToolPreview { id, text } => editor.show_preview(&id, &text),
            Event::ToolProgress { id, text } => editor.add_progress(&id, &text),
            Event::ToolResult(result) => editor.show_result(&result),
            Event::Custom(event) => self.show_custom(&event),
            _ => {}
        }
    }

    fn show_custom(&self, event: &Custom) {
        let fields = (event.name == PlanUpdated::NAME).then(|| event.fields.clone());
        match fields.map(|fields| serde_json::from_value::<PlanUpdated>(fields.into())) {
            Some(Ok(plan)) => self.editor.show_plan(&plan.steps),
            _ => self
                .editor
                .notify(NoticeSeverity::Info, &self.program.describe(event)),
        }
    }
}

impl FrontEnd for Turn<'_> {
    /// It was reloaded as the prompt came, and an editor queues no message during a run.
    async fn load_session(&mut self) -> Option<Session> {
        (!self.cancelled.is_cancelled()).then(|| self.session.clone())
    }

    async fn show_command(
        &mut self,
        _: &str,
        command: RunningCommand<'_>,
    ) -> Option<Result<CommandReply, Error>> {
        let reply = self.cancelled.run_until_cancelled(command).await?;
        if let Ok(CommandReply {
            text: Some(text), ..
        }) = &reply
        {
            self.editor.say(&format!("{}\n\n", fenced(text)));
        }
        Some(reply)
    }

    async fn show(&mut self, events: &mut RunEvents) {
        let mut is_cancelled = false;
        loop {
            let progress_due = self.editor.send_progress();
            let progress = async {
                tokio::time::sleep_until(progress_due?.into()).await;
                Some(())
            };
            tokio::select! {
                biased;
                () = self.cancelled.cancelled(), if !is_cancelled => {
                    is_cancelled = true;
                    events.cancel();
                }
                event = events.next() => match event {
                    Some(event) => self.show_event(event),
                    None => return,
                },
                Some(()) = progress => {}
            }
        }
    }

    async fn ask(&mut self, request: &ApprovalRequest, _: &[ApprovalRequest]) -> Answer {
        if self.editor.needs_message(request) && !self.cancelled.is_cancelled() {
            let question = in_words(request);
            self.editor
                .remark(&format!("{question}\nYour next message is the answer."));
            self.unanswered = Some(request.clone());
            return Answer::Later;
        }
        let answer = self
            .cancelled
            .run_until_cancelled(self.editor.ask(request))
            .await;
        match answer.filter(|_| !self.cancelled.is_cancelled()) {
            Some(answer) => answer,
            None if self.closed.is_cancelled() => Answer::Later,
            None => Answer::Cancel,
        }
    }

    fn finish(&mut self, end: &RunEnd) -> bool {
        // A hook may have answered in the model's place.
        if !end.text.is_empty() && end.text.trim() != self.shown.trim() {
            let gap = if self.shown.is_empty() { "" } else { "\n\n" };
            self.editor.say(&format!("{gap}{}", end.text));
        }
        for image in end.attachments.iter().filter_map(image) {
            self.editor
                .send(SessionUpdate::AgentMessageChunk(ContentChunk::new(image)));
        }
        let lacks_answer = end.outcome != Outcome::Done || end.text.is_empty();
        // A failure is the prompt's error.
        if let Some(reason) = &end.reason
            && lacks_answer
            && !matches!(end.outcome, Outcome::Failed | Outcome::Cancelled)
        {
            self.editor.remark(&reason.message);
        }
        false
    }

    fn warn(&mut self, error: Error) {
        self.editor.warn(error);
    }

    fn fail(&mut self, error: Error) {
        self.editor.warn(error);
    }
}
