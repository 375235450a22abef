//! `edit_file`.

use std::io;

use schemars::JsonSchema;
use serde::Deserialize;
use tenon_core::{Effects, Output, Run, ToolKind, ToolProfile};
use tenon_kit::files::overwrite;

use super::{
    check_as_gates_saw_it, error_message, preview, read_whole,
    replace::{self, Edit, Edited, LARGEST_EDITED},
    revision::Revision,
    revision_for_gates,
    seen::{self, Act, Knowledge},
    with_link_note,
};
use crate::{
    blocking, missing,
    path::{ResolvedPath, may_show},
    tool::{Action, Shared},
};

const MOST_EDITS: usize = 1000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct EditFile {
    path: String,
    old_text: Option<String>,
    new_text: Option<String>,
    replace_all: Option<bool>,
    /// Or several: in order, all or none.
    edits: Option<Vec<Edit>>,
}

impl EditFile {
    fn into_edits(self) -> Result<Vec<Edit>, String> {
        let mut edits = self.edits.unwrap_or_default();
        // Some models fill in every argument, and leave those that they do not need empty.
        let is_blank = |text: &Option<String>| text.as_ref().is_none_or(String::is_empty);
        match (self.old_text, self.new_text) {
            (Some(old_text), Some(new_text)) if edits.is_empty() => edits.push(Edit {
                old_text,
                new_text,
                replace_all: None,
            }),
            (old, new) if !edits.is_empty() && is_blank(&old) && is_blank(&new) => {}
            _ => return Err("give either old_text and new_text, or a list of edits".into()),
        }
        if edits.len() > MOST_EDITS {
            return Err(format!("a call has at most {MOST_EDITS} edits"));
        }
        for edit in &mut edits {
            edit.replace_all = edit.replace_all.or(self.replace_all);
        }
        Ok(edits)
    }
}

impl Action for EditFile {
    const NAME: &'static str = "edit_file";
    const DESCRIPTION: &'static str =
        "Replace text in a file. Each old_text must occur once, unless replace_all.";

    fn profile() -> ToolProfile {
        ToolProfile::new(ToolKind::WritesFiles)
            .title("Edit file")
            .summary("{path}")
    }

    async fn effects(self, run: &Run) -> Result<Effects, String> {
        let path = ResolvedPath::for_gates(run, &self.path)?;
        let edits = self.into_edits()?;
        // Whether a passage is found tells what the file holds, so an edit is a read too.
        let effects = Effects::default().read(&path.real).write(&path.real);
        let effects = effects.revision(revision_for_gates(run, &path).await?);
        Ok(effects.preview(preview::of_edit(run, path, edits).await?))
    }

    async fn execute(self, run: &Run, shared: &Shared) -> Result<Output, String> {
        let path = ResolvedPath::for_execution(run, &self.path)?;
        let edits = self.into_edits()?;
        let may_quote = may_show(run, &path.real, Self::NAME).await == Ok(true);
        let writing = shared.writing.clone();
        let editing = blocking::run({
            let run = run.clone();
            let path = path.clone();
            move |stop| {
                let _writing = writing.lock();
                let over = Revision::of(&path.real);
                check_as_gates_saw_it(&run, &over).map_err(|why| path.cannot("edit", why))?;
                let knowledge = Knowledge::of(&run, &path.real);
                let basis = knowledge.basis(&path.real, &over, stop).ok();
                let basis = basis.filter(|_| knowledge.is_for_model());
                let edit = || {
                    let before = read_whole(&path.real, LARGEST_EDITED)?;
                    let edited = replace::apply(&before, &edits, may_quote, stop);
                    let edited = edited.map_err(io::Error::other)?;
                    let replaced = overwrite(&path.real, &edited.content)?;
                    let revision = Revision::of_written(&path.real, &edited.content);
                    seen::note(&run, &path.real, revision, Act::Wrote { over, basis });
                    Ok(with_link_note(report(&path, &edited), replaced))
                };
                edit().map_err(|error| error_message(&path, "edit", &error))
            }
        });
        match editing.await {
            Err(why) => Err(why + &missing::hint(run, &path, Self::NAME).await),
            edited => edited,
        }
    }
}

fn report(path: &ResolvedPath, edited: &Edited) -> String {
    let name = path.name();
    let lines = Vec::from_iter(edited.lines.iter().map(usize::to_string)).join(", ");
    match edited.places {
        1 => format!("Edited {name} at line {lines}."),
        all if all == edited.lines.len() => {
            format!("Edited {name} in {all} places, at lines {lines}.")
        }
        all => format!("Edited {name} in {all} places, the first at lines {lines}."),
    }
}
