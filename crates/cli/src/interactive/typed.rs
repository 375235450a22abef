//! What the person at the keyboard asked for with `@path` or `!command`, as against the same marks
//! in a prompt that a command or an extension wrote.

use std::{collections::HashSet, sync::Arc};

use parking_lot::Mutex;
use serde_json::Value;
use tenon_agent::{
    Ask, BoxError, Error, Hook, Installer, Run, ToolResult,
    permissions::PermissionsHandle,
    point::{Approval, ApprovalReply},
};
use tenon_kit::markdown::mentions;

/// The line that the person sent last. Clones share it.
#[derive(Clone, Default)]
pub struct TypedLine {
    line: Arc<Mutex<String>>,
    /// The mentions in all that was pasted, which may be anyone's text.
    pasted: Arc<Mutex<HashSet<String>>>,
}

impl TypedLine {
    pub fn set(&self, line: &str) {
        line.clone_into(&mut self.line.lock());
    }

    pub fn get(&self) -> String {
        self.line.lock().clone()
    }

    pub fn note_paste(&self, text: &str) {
        self.pasted.lock().extend(mentions(text));
    }

    pub fn was_pasted(&self, path: &str) -> bool {
        self.pasted.lock().iter().any(|it| it.starts_with(path))
    }
}

/// The tool and the arguments of the call that is being made for the person.
#[derive(Default)]
struct TypedCall(Mutex<Option<(&'static str, Value)>>);

/// Makes a call that the person has spelled out. It passes every gate.
pub async fn call(run: &Run, tool: &'static str, args: Value) -> Result<ToolResult, Error> {
    let typed = run.run_scratch::<TypedCall>();
    *typed.0.lock() = Some((tool, args.clone()));
    let result = run.call_tool(tool, args).await;
    *typed.0.lock() = None;
    result
}

/// Takes the typing for a yes to the routine questions about such a call. What a rule, a protected
/// file or another guard asks still stands.
pub fn approve_typed_calls(ext: &mut Installer) {
    let approve = async |asked: &Approval, run: Run| {
        let typed = run.run_scratch::<TypedCall>().0.lock().clone();
        let is_typed = typed.is_some_and(|(tool, args)| tool == asked.name && args == asked.args);
        let is_answered = is_typed && is_routine(asked, &run).await?;
        Ok(is_answered.then(ApprovalReply::approve))
    };
    ext.on_with(Hook::new().guards_nothing(), approve);
}

async fn is_routine(asked: &Approval, run: &Run) -> Result<bool, BoxError> {
    let agent = run.host().agent()?;
    let Some((host, rules)) = agent.contributions::<PermissionsHandle>().next() else {
        return Ok(asked.asks.iter().all(|ask| ask.by == Ask::BY_TOOL));
    };
    let is_usual = |ask: &Ask| ask.by == Ask::BY_TOOL || ask.by == host.name();
    Ok(asked.asks.iter().all(is_usual) && rules.asks_by_default(asked, run.folder()).await?)
}
