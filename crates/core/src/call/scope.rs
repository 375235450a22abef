//! What a tool can do about the call that it is running.

use std::{
    iter::successors,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use tokio::sync::Mutex;

use super::approve;
use crate::{
    ApprovalRequest, Ask, Call, Effects, Event, Resumed, Run, point::ChunkKind, run::Scratch,
    turn::Sieve,
};

pub(crate) struct CallScope {
    pub id: String,
    pub name: String,
    pub scratch: Scratch,
    parent: Option<Arc<Self>>,
    running: AtomicBool,
    /// The `chunk` hooks' hold on its progress, once it has shown some.
    progress: Mutex<Option<Sieve>>,
}

impl CallScope {
    pub(crate) fn new(call: &Call, parent: Option<Arc<Self>>) -> Self {
        Self {
            id: call.id.clone(),
            name: call.name.clone(),
            scratch: Scratch::default(),
            parent,
            running: AtomicBool::new(false),
            progress: Mutex::default(),
        }
    }

    /// Names the same call, and holds nothing of it.
    pub fn namesake(&self) -> Arc<Self> {
        let mut call = Call::new(&self.name, Default::default());
        call.id.clone_from(&self.id);
        Arc::new(Self::new(&call, None))
    }

    pub(super) fn set_running(&self, running: bool) {
        self.running.store(running, Ordering::SeqCst);
    }

    fn is_running(&self) -> bool {
        self.running.load(Ordering::SeqCst)
    }

    /// The calls whose tools are running and led to this one.
    pub(super) fn callers(&self) -> impl Iterator<Item = &str> {
        let outer = successors(self.parent.as_deref(), |scope| scope.parent.as_deref());
        outer
            .filter(|scope| scope.is_running())
            .map(|scope| scope.id.as_str())
    }

    pub(super) async fn end_progress(&self, run: &Run) {
        self.set_running(false);
        if let Some(mut sieve) = self.progress.lock().await.take() {
            self.show(run, &mut sieve, String::new(), true).await;
        }
    }

    async fn show(&self, run: &Run, sieve: &mut Sieve, text: String, done: bool) {
        if run.check_halt().is_err() {
            return;
        }
        match sieve.pass(text, done).await {
            Ok(text) if text.is_empty() => {}
            Ok(text) => {
                let id = self.id.clone();
                run.announce(Event::ToolProgress { id, text });
            }
            Err(failure) => run.halt(failure.into()),
        }
    }
}

impl Run {
    /// The id of the call that this hook or tool is working on.
    pub fn call_id(&self) -> Option<&str> {
        self.call.as_ref().map(|call| call.id.as_str())
    }

    /// Shows more of what the running tool is doing, through the `chunk` hooks. It is not stored.
    pub async fn progress(&self, text: impl Into<String>) {
        let Some(call) = self.call.as_ref().filter(|_| self.agent().shows_progress()) else {
            return;
        };
        let mut sieve = call.progress.lock().await;
        if call.is_running() {
            let new = || Sieve::new(self, ChunkKind::ToolProgress);
            call.show(self, sieve.get_or_insert_with(new), text.into(), false)
                .await;
        }
    }

    /// What the tool left when it suspended this call, with the answers.
    pub fn resumed(&self) -> Option<Resumed> {
        self.view(|view| {
            let open = view.open_call(self.call_id()?)?;
            let (state, approvals) = open.suspended.as_ref()?;
            let answer = |a: &ApprovalRequest| Some((a.id.clone(), open.decision(&a.id)?.clone()));
            Some(Resumed {
                state: state.clone(),
                decisions: approvals.iter().filter_map(answer).collect(),
            })
        })
    }

    /// A question about this call that only a person can answer, for a [`Suspend`](crate::Suspend).
    pub fn question(&self, question: impl Into<String>) -> ApprovalRequest {
        let args = self.view(|view| {
            let open = view.open_call(self.call_id()?)?;
            Some(open.args.as_ref().unwrap_or(&open.call.args).clone())
        });
        let ask = Ask {
            by: Ask::BY_TOOL.into(),
            reason: question.into(),
            human_only: true,
        };
        approve::request(
            self,
            args.unwrap_or_default(),
            Effects::default(),
            vec![ask],
        )
    }
}
