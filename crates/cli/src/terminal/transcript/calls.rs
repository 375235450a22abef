//! The transcript's calls, from their announcement to their result.

use std::time::Instant;

use serde_json::Value;
use tenon_agent::{ApprovalRequest, ToolResult, standard::Plan};

use super::{Block, Transcript, width};
use crate::terminal::call_rows::OpenCall;

const MAX_EXPANDABLE: usize = 50;

impl Transcript {
    /// Shows what the earlier calls will write, and notes that the question shows this call's own
    /// preview, so that none is shown again.
    pub fn mark_asked(&mut self, request: &ApprovalRequest) {
        let id = &request.call;
        let args = &request.args;
        let earlier = self.calls.iter_mut().take_while(|call| call.id != *id);
        let rows = earlier.flat_map(|call| call.show_ahead(width())).collect();
        self.add(Block::Calls, rows);
        self.call_or_open(id, &request.name, args).was_shown = true;
    }

    /// Shows in full the latest result that has not been. False if there is none.
    pub fn expand(&mut self) -> bool {
        let Some((call, result)) = self.expandable.pop_back() else {
            return false;
        };
        self.add(Block::Alone, call.expanded(&result, width()));
        true
    }

    pub(super) fn open_call(
        &self,
        id: &str,
        name: &str,
        args: &Value,
        caller: Option<&str>,
    ) -> OpenCall {
        let profile = self
            .agent
            .as_ref()
            .and_then(|agent| agent.tool_profile(name));
        OpenCall::new(id, name, args, caller, &profile.unwrap_or_default())
    }

    pub(super) fn call(&mut self, id: &str) -> Option<&mut OpenCall> {
        self.calls.iter_mut().find(|call| call.id == id)
    }

    /// A run that is resumed does not announce its open calls again.
    pub(super) fn call_or_open(&mut self, id: &str, name: &str, args: &Value) -> &mut OpenCall {
        let known = self.calls.iter().position(|call| call.id == id);
        let at = known.unwrap_or(self.calls.len());
        if known.is_none() {
            let call = self.open_call(id, name, args, None);
            self.calls.push(call);
        }
        &mut self.calls[at]
    }

    pub(super) fn finish_call(&mut self, result: &ToolResult) {
        self.end_attempt();
        let at = self.calls.iter().position(|call| call.id == result.id);
        let mut call = match at {
            Some(at) => self.calls.remove(at),
            None => self.open_call(&result.id, &result.name, &Default::default(), None),
        };
        call.name_if_unnamed(&result.name);
        // The checklist stands for that call.
        let is_plan = result.name == Plan::TOOL && !result.is_error;
        if self.shows_whole_results {
            self.add(Block::Calls, call.expanded(result, width()));
        } else if !is_plan {
            self.add(Block::Calls, call.finished(result, width()));
            if self.expandable.len() == MAX_EXPANDABLE {
                self.expandable.pop_front();
            }
            self.expandable.push_back((call, result.clone()));
        }
        // The later calls were waiting for this one, so their time starts now.
        let later = self.calls.iter_mut().skip(at.unwrap_or(usize::MAX));
        later.for_each(|call| call.since = Instant::now());
    }

    pub(super) fn restart_clocks(&mut self) {
        for call in &mut self.calls {
            call.since = Instant::now();
        }
    }
}
