//! What the curator gets to see of a run. Tools' results and attachments are no part of it.

use std::{collections::HashMap, sync::OnceLock};

use serde::{Deserialize, Serialize};
use tenon_core::{BoxError, Host, Message, Outcome, Run, RunEnd, Scope, Session, User};

use crate::{
    folder::{MemoryFolder, now},
    memory::Memory,
    prompt::PromptSnapshot,
    provenance::{foreign_texts, user_text},
    tools,
    words::clip,
};

const SAID_TOKENS: u64 = 1500;
const ANSWER_TOKENS: u64 = 300;
const CALL_TOKENS: u64 = 50;
const MAX_CALLS: usize = 12;
const MAX_PENDING: usize = 1000;
const STORE_KEY: &str = "store";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Exchange {
    /// Its name in the queue, which sorts by time.
    #[serde(skip)]
    pub file: String,
    pub user: User,
    pub session: String,
    pub run: String,
    /// When the user's first run of the session began.
    pub began: u64,
    pub at: u64,
    /// The id of the store that has the session. A missing session counts as deleted only in that
    /// store.
    pub store: String,
    pub preset: Option<String>,
    pub said: String,
    pub calls: Vec<String>,
    pub answer: String,
    /// How often the curator's answer about it was of no use.
    pub failures: u32,
}

/// The message that began the run, which compaction may take out of the history before its end.
#[derive(Default)]
struct FirstMessages(OnceLock<Vec<String>>);

fn said_in(run: &Run) -> Vec<String> {
    let history = run.history();
    let own = history.iter().skip(run.earlier_messages());
    own.filter_map(|message| user_text(message, run))
        .map(str::to_owned)
        .collect()
}

pub(crate) fn save_first_messages(run: &Run) {
    run.run_scratch::<FirstMessages>()
        .0
        .get_or_init(|| said_in(run));
}

/// What the user has written in this run.
pub(crate) fn said(run: &Run) -> String {
    let opening = run.run_scratch::<FirstMessages>();
    let present = said_in(run);
    let lost = opening
        .0
        .get()
        .into_iter()
        .flatten()
        .filter(|text| !present.contains(text));
    let all: Vec<_> = lost.chain(&present).map(String::as_str).collect();
    all.join("\n\n")
}

impl Exchange {
    /// Leaves the run that has ended for the curator, and gives how many are waiting.
    pub async fn enqueue(memory: &Memory, end: &RunEnd, run: &Run) -> Result<usize, BoxError> {
        let said = said(run);
        if said.trim().is_empty() {
            return Ok(0);
        }
        // Masked first, since a secret that is cut in two is no longer recognised.
        let keep = |text: &str, most| memory.secrets.mask(text, run).map(|t| clip(&t, most));
        let history = run.history();
        // The agent may repeat what it has read.
        let has_own_answer =
            end.outcome == Outcome::Done && foreign_texts(&history, run).is_empty();
        let calls = calls(history.get(run.earlier_messages()..).unwrap_or_default());
        let calls = calls.iter().map(|call| keep(call, CALL_TOKENS));
        let at = now();
        let state = run.host().state(Scope::Agent, "*");
        let store = match state.get(STORE_KEY).await? {
            Some(id) => id,
            None => {
                state
                    .update(STORE_KEY, |id| id.unwrap_or_else(Session::new_id))
                    .await?
            }
        };
        let mut exchange = Self {
            file: String::new(),
            user: run.user().clone(),
            session: run.session().to_owned(),
            run: run.id().to_owned(),
            began: PromptSnapshot::of(run).map_or(at, |shown| shown.at),
            at,
            store,
            preset: run.options().model.clone(),
            said: keep(&said, SAID_TOKENS)?,
            calls: calls.collect::<Result<_, _>>()?,
            answer: keep(if has_own_answer { &end.text } else { "" }, ANSWER_TOKENS)?,
            failures: 0,
        };
        let save = move |folder: &MemoryFolder| {
            let files = folder.pending_files()?;
            // Numbered above the last file, so that the order holds within a millisecond and when
            // the clock goes back.
            let number = |file: &String| file.split('-').next()?.parse::<u64>().ok();
            let last = files.iter().filter_map(number).max().unwrap_or(0);
            exchange.file = format!(
                "{:015}-{}.json",
                at.max(last.saturating_add(1)),
                exchange.run
            );
            folder.save_exchange(&exchange)?;
            let too_old = &files[..(files.len() + 1).saturating_sub(MAX_PENDING)];
            too_old
                .iter()
                .try_for_each(|file| folder.remove_exchange(file))?;
            Ok(files.len() + 1)
        };
        let waiting = memory.folder(&run.user().id).run_blocking(save).await?;
        if waiting > MAX_PENDING {
            let why = format!("{MAX_PENDING} runs wait for the curator: consolidate the memory");
            run.report_failure("memory", why, "the oldest is dropped", "");
        }
        Ok(waiting)
    }

    /// Reads the exchanges that wait in `folder`, and removes those whose session has been deleted.
    /// Also returns the problems with unreadable files.
    pub async fn load_pending(
        folder: &MemoryFolder,
        host: &Host,
    ) -> Result<(Vec<Self>, Vec<String>), BoxError> {
        let (pending, problems) = folder.run_blocking(MemoryFolder::pending).await?;
        let here: Option<String> = host.state(Scope::Agent, "*").get(STORE_KEY).await?;
        let store = host.store()?;
        let mut created = HashMap::new();
        let mut wanted = Vec::new();
        for exchange in pending {
            let id = &exchange.session;
            if !created.contains_key(id) {
                created.insert(id.clone(), store.session(id).await?.map(|s| s.created));
            }
            // A session that is newer than the exchange has only reused the id.
            let is_there = created[id].is_some_and(|created| created <= exchange.at);
            if is_there || here.as_ref() != Some(&exchange.store) {
                wanted.push(exchange);
            } else {
                folder
                    .run_blocking(move |folder| folder.remove_exchange(&exchange.file))
                    .await?;
            }
        }
        Ok((wanted, problems))
    }
}

/// The last calls that ran, each with whether it worked.
fn calls(messages: &[Message]) -> Vec<String> {
    let results = messages.iter().filter_map(Message::result);
    let ran = results.filter(|result| result.status == tenon_core::CallStatus::Ran);
    let failed: HashMap<_, _> = ran.map(|result| (&result.id, result.is_error)).collect();
    let calls = messages.iter().flat_map(Message::calls);
    let calls = calls.filter(|call| !tools::NAMES.contains(&call.name.as_str()));
    let described = calls.filter_map(|call| {
        let outcome = if *failed.get(&call.id)? {
            "failed"
        } else {
            "worked"
        };
        Some(format!("{outcome}: {} {}", call.name, call.args))
    });
    let mut described: Vec<_> = described.collect();
    described.split_off(described.len().saturating_sub(MAX_CALLS))
}
