//! Masks a request after its last hook. Only what is new in it is searched, and the same text
//! always gives the same, so that the provider's cache still hits.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Weak},
};

use parking_lot::Mutex;

use super::{Change, Mask, Maskable, Masker, Pass};
use crate::{
    Message, Run, clock,
    model::{Request, ToolSpec},
};

/// A step's instructions as given, and as sent if that differs. They seldom change within a run.
#[derive(Default)]
struct LastInstructions(Mutex<(String, Option<String>)>);

/// `has_new_messages` is false if all the messages are the journal's, which are masked already.
pub(crate) fn mask_request(run: &Run, request: &mut Request, has_new_messages: bool) {
    let masker = run.masker();
    if masker.is_empty() {
        return;
    }
    mask_instructions(run, request);
    note_once(run, "a note", masker.apply(&mut request.notes));
    let changes = masker.apply_to_tools(&mut request.tools);
    note_once(run, "a tool's description", changes);
    if has_new_messages {
        mask_messages(run, request);
    }
}

fn mask_instructions(run: &Run, request: &mut Request) {
    let last = run.run_scratch::<LastInstructions>();
    let mut last = last.0.lock();
    let (given, sent) = &*last;
    if *given == request.instructions {
        if let Some(sent) = sent {
            request.instructions.clone_from(sent);
        }
        return;
    }
    let given = request.instructions.clone();
    let changes = run.masker().apply(&mut request.instructions);
    note_once(run, "the instructions", changes);
    if request.purpose == Request::STEP {
        let sent = (given != request.instructions).then(|| request.instructions.clone());
        *last = (given, sent);
    }
}

fn mask_messages(run: &Run, request: &mut Request) {
    let history = run.history();
    let journaled: HashSet<_> = history.iter().map(Message::address).collect();
    let mut messages = request.messages.to_vec();
    let mut changes = Vec::new();
    for message in &mut messages {
        if !journaled.contains(&message.address()) {
            changes.extend(run.masker().apply(message));
        }
    }
    // Otherwise the history is kept, and with it what a model client has worked out from it.
    if !changes.is_empty() {
        request.messages = messages.into();
    }
    note_once(run, "a message for the model", changes);
}

fn note_once(run: &Run, place: &str, changes: Vec<Change>) {
    for change in changes {
        let record = change.into_record(place);
        let fingerprint = clock::fingerprint(&record);
        let mut journal = run.journal().lock();
        if journal.view.run.journaled.insert(fingerprint) {
            journal.log_masked(record);
        }
    }
}

/// What a mask made of each tool that it has seen, by the address of the tool's spec.
#[derive(Default)]
pub(super) struct MaskedTools(Mutex<HashMap<usize, MaskedTool>>);

struct MaskedTool {
    /// Keeps the address from being used again.
    given: Weak<ToolSpec>,
    masked: Option<(Arc<ToolSpec>, Change)>,
}

impl Masker {
    /// Masks descriptions and schemas. They belong to no session, and each is searched once.
    pub fn apply_to_tools(&self, tools: &mut [Arc<ToolSpec>]) -> Vec<Change> {
        let mut changes = Vec::new();
        for mask in &self.masks {
            let mut known = mask.tools.0.lock();
            if known.len() > 2 * tools.len() {
                known.retain(|_, tool| tool.given.strong_count() > 0);
            }
            for tool in tools.iter_mut() {
                let entry = known.entry(Arc::as_ptr(tool).addr());
                let entry = entry.or_insert_with(|| search_tool(mask, tool));
                if let Some((masked, change)) = &entry.masked {
                    *tool = masked.clone();
                    changes.push(change.clone());
                }
            }
        }
        changes
    }
}

fn search_tool(mask: &Mask, tool: &Arc<ToolSpec>) -> MaskedTool {
    let mut spec = ToolSpec::clone(tool);
    let mut pass = Pass::new(mask, "");
    spec.description.mask(&mut pass);
    spec.parameters.mask(&mut pass);
    MaskedTool {
        given: Arc::downgrade(tool),
        masked: pass.change.map(|change| (Arc::new(spec), change)),
    }
}
