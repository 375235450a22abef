//! The diff that a write or an edit shows to the gates, and to the person who approves it.

use std::{
    borrow::Cow,
    io::{self, ErrorKind},
};

use tenon_core::Run;
use tenon_kit::diff::unified;

use super::{
    EditFile, WriteFile, encoding, read_whole,
    replace::{Edit, apply},
};
use crate::{
    blocking,
    path::{ResolvedPath, may_show},
    tool::Action,
};

/// A preview is made for every call that a gate sees, so it must be quick.
const LARGEST_COMPARED: u64 = 2 << 20;

pub(super) async fn of_write(
    run: &Run,
    path: ResolvedPath,
    call: WriteFile,
) -> Result<String, String> {
    let is_visible = is_visible(run, &path, WriteFile::NAME).await;
    blocking::run(move |_| {
        let name = path.name();
        let after = text(call.content.as_bytes());
        Ok(match old_content(&path, is_visible) {
            Ok(before) => unified(&name, Some(&text(&before)), &after),
            Err(error) if error.kind() == ErrorKind::NotFound => unified(&name, None, &after),
            Err(_) => {
                let diff = unified(&name, Some(""), &after);
                format!("[What the file holds now is replaced, and is not shown.]\n{diff}")
            }
        })
    })
    .await
}

pub(super) async fn of_edit(
    run: &Run,
    path: ResolvedPath,
    edits: Vec<Edit>,
) -> Result<String, String> {
    let is_visible = is_visible(run, &path, EditFile::NAME).await;
    blocking::run(move |stop| {
        let name = path.name();
        if let Ok(before) = old_content(&path, is_visible)
            && let Ok(after) = apply(&before, &edits, false, stop)
        {
            return Ok(unified(&name, Some(&text(&before)), &text(&after.content)));
        }
        // An earlier call of the same message may yet write the passage, or the file.
        let mut preview = String::new();
        for edit in &edits {
            preview += if edit.replace_all == Some(true) {
                "[Only the passage is shown. It is replaced wherever it occurs.]\n"
            } else {
                "[Only the passage is shown, not its place in the file.]\n"
            };
            let old = text(edit.old_text.as_bytes());
            preview += &unified(&name, Some(&old), &text(edit.new_text.as_bytes()));
        }
        Ok(preview)
    })
    .await
}

async fn is_visible(run: &Run, path: &ResolvedPath, tool: &str) -> bool {
    path.is_link_free() && may_show(run, &path.real, tool).await == Ok(true)
}

fn old_content(path: &ResolvedPath, is_visible: bool) -> io::Result<Vec<u8>> {
    if !is_visible {
        return Err(ErrorKind::PermissionDenied.into());
    }
    read_whole(&path.real, LARGEST_COMPARED)
}

fn text(file: &[u8]) -> Cow<'_, str> {
    let sample = encoding::sample_of(file);
    match encoding::binary_kind(sample) {
        Some(kind) => format!("[{} bytes of binary data ({kind})]\n", file.len()).into(),
        None => tenon_text::decode_as(file, encoding::detect(sample)).text,
    }
}
