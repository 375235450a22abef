//! Keeps a placeholder from being written where its secret was.

use std::{
    collections::BTreeSet,
    fs::File,
    io::Read,
    path::Path,
    sync::atomic::{AtomicBool, Ordering},
};

use serde_json::Value;
use tenon_core::{
    BoxError, Error, Res, Run,
    point::{ToolGate, ToolOutput, Verdict},
};

use tenon_kit::secrets::{
    Redactor,
    placeholder::{self, Tag},
};

/// The journal's entries for placeholders that a file really held.
const RECORD: &str = "look_alikes";
const MAX_BYTES_SEARCHED: u64 = 16 << 20;

/// Whether the current call reads files. Other results may carry a sub-agent's placeholders.
#[derive(Default)]
struct ReadsFiles(AtomicBool);

pub(super) async fn check_call(
    call: &ToolGate,
    run: Run,
    redactor: Res<Redactor>,
) -> Result<Verdict, BoxError> {
    if !call.effects.reads.is_empty() {
        run.scratch::<ReadsFiles>().0.store(true, Ordering::Relaxed);
    }
    let mut found = Vec::new();
    if !call.read_only {
        collect(&call.args, &mut found);
    }
    if found.is_empty() {
        return Ok(Verdict::Pass);
    }
    // In a fork or a sub-agent, another session's placeholder also stands for a secret, unless it
    // was read from a file.
    let own = Tag::of(run.session());
    let known = placeholders_in_files(&run);
    found.retain(|(text, tag)| *tag == own || !known.iter().any(|known| known == text));
    let mut suspects: BTreeSet<_> = found.iter().map(|(text, _)| (*text).to_owned()).collect();
    let files = call.effects.writes.clone();
    let searching = tokio::task::spawn_blocking(move || {
        for content in files.iter().filter_map(|path| read_start(path)) {
            let masked = redactor.mask(&content, &run);
            // A placeholder is harmless if the file really contains it, and no secret in the file
            // is masked to the same text.
            suspects.retain(|text| {
                let written = content.matches(text).count();
                written == 0 || masked.matches(text).count() > written
            });
        }
        suspects.pop_first()
    });
    Ok(searching.await?.map_or(Verdict::Pass, |text| denial(&text)))
}

fn denial(placeholder: &str) -> Verdict {
    Verdict::deny(format!(
        "the arguments contain {placeholder}, which stands for a secret that is hidden from you. \
         Writing it would destroy the real value. Edit around it: change only the text before or \
         after it, and leave it out of both the old and the new text. To pass a secret on, name \
         its variable or its file, or ask the user to put it in."
    ))
}

/// Remembers the placeholders that `output`, not yet redacted, found in files.
pub(super) fn record_placeholders_in_files(output: &ToolOutput, run: &Run) -> Result<(), Error> {
    if !run.scratch::<ReadsFiles>().0.load(Ordering::Relaxed) {
        return Ok(());
    }
    let text = output.content.text();
    let mut found: Vec<_> = placeholder::find(&text).map(|(text, _)| text).collect();
    if found.is_empty() {
        return Ok(());
    }
    found.sort_unstable();
    found.dedup();
    run.record(RECORD, found)
}

fn placeholders_in_files(run: &Run) -> Vec<String> {
    let lists = run.records(RECORD).into_iter();
    lists
        .flat_map(serde_json::from_value::<Vec<String>>)
        .flatten()
        .collect()
}

fn collect<'a>(value: &'a Value, found: &mut Vec<(&'a str, Tag)>) {
    match value {
        Value::String(text) => found.extend(placeholder::find(text)),
        Value::Array(items) => items.iter().for_each(|item| collect(item, found)),
        Value::Object(fields) => {
            for (key, field) in fields {
                found.extend(placeholder::find(key));
                collect(field, found);
            }
        }
        _ => {}
    }
}

/// Reads the start of a regular file. Opening a pipe or a device could block for ever.
fn read_start(path: &Path) -> Option<String> {
    let file = path.is_file().then(|| File::open(path))?.ok()?;
    let mut bytes = Vec::new();
    file.take(MAX_BYTES_SEARCHED).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
