//! What the model is told about the folder that it works in.

mod briefing;
pub(crate) mod bundled;
mod collect;
mod git_state;
mod globs;
mod guide;
mod imports;
mod places;
mod read;
mod touched;

use std::{path::Path, sync::Arc};

use collect::{Collection, Section};
use guide::Guide;
pub use places::InstructionFiles;
pub(crate) use places::repository_root;
use tenon_core::{
    BoxError, Content, Installer, Run,
    journal::KeepLatest,
    point::{Context, ContextReply},
};
use tenon_kit::{serving::is_owner, small_model};
use tokio::sync::Mutex;

use crate::{blocking, path::working_folder, settings::Settings};

/// The kind of the journal's entries that hold the prompt.
const RECORD: &str = "instructions";

/// What one run has read. It starts anew after a resume.
#[derive(Default)]
struct Progress {
    prompt: Option<String>,
    guide: Option<Guide>,
}

struct Instructions {
    settings: Arc<Settings>,
    files: Arc<InstructionFiles>,
}

pub(crate) fn install(ext: &mut Installer, settings: Arc<Settings>, files: InstructionFiles) {
    let files = Arc::new(files);
    let instructions = Arc::new(Instructions { settings, files });
    ext.contribute(KeepLatest::new(RECORD, 1));
    ext.on(async move |step: &Context, run: Run| instructions.context(step, &run).await);
}

impl Instructions {
    async fn context(&self, step: &Context, run: &Run) -> Result<ContextReply, BoxError> {
        if !self.settings.admits_user(run) {
            return Ok(ContextReply::default());
        }
        let progress = run.run_scratch::<Mutex<Progress>>();
        let progress = &mut *progress.lock().await;
        let prompt = match &progress.prompt {
            Some(prompt) => prompt.clone(),
            None => self.prompt(run, step.first, progress).await?,
        };
        let mut reply = ContextReply::default();
        let names = touched::names(run);
        if let Some(guide) = progress.guide.as_mut().filter(|_| !names.is_empty()) {
            let due = guide.follow(names, run).await?;
            report(&due, run);
            self.mark_source(&due, run);
            let messages = messages(&due, &prompt, run);
            reply.attach = (!messages.is_empty()).then(|| messages.into());
        }
        reply.instructions = Some(prompt);
        Ok(reply)
    }

    fn mark_source(&self, given: &Collection, run: &Run) {
        let is_projects = |section: &Section| section.place.folder.is_some();
        if self.files.distrusts_project && given.sections.iter().any(is_projects) {
            run.mark_outside();
        }
    }

    /// The same text at every step of a run, even if the files or the date change, or it is resumed.
    async fn prompt(&self, run: &Run, first: bool, to: &mut Progress) -> Result<String, BoxError> {
        let folder = working_folder(run);
        let mut found = Collection::default();
        if !self.settings.skip_instructions {
            let files = self.files.clone();
            let start = folder.clone();
            let with_personal = is_owner(run.options());
            let begin = move |_: &_| Ok(Guide::new(files, start, with_personal));
            let (mut guide, places) = blocking::run(begin).await?;
            found = guide.read(places, run).await?;
            to.guide = Some(guide);
        }
        let recorded = run.last_record(RECORD);
        let prompt = match recorded.as_ref().and_then(|last| last.as_str()) {
            Some(last) if !first => last.to_owned(),
            last => {
                report(&found, run);
                self.mark_source(&found, run);
                let ending = ending(&folder);
                let mut prompt = compose(&found);
                if self.settings.briefing && is_owner(run.options()) && !small_model::serves(run) {
                    let earlier = last.and_then(|last| last.strip_suffix(&ending));
                    prompt += &briefing::compose(run, &folder, earlier).await;
                }
                prompt += &ending;
                if last != Some(&prompt) {
                    run.record(RECORD, &prompt)?;
                }
                prompt
            }
        };
        Ok(to.prompt.insert(prompt).clone())
    }
}

fn compose(found: &Collection) -> String {
    let mut prompt = String::new();
    for section in &found.sections {
        let heading = heading(section, &section.place.path);
        prompt += &format!("{heading}\n\n{}\n\n", section.text);
    }
    for problem in found.problems.iter().filter(|problem| problem.is_left_out) {
        let path = shown(&problem.path);
        prompt += &format!("The project instructions in {path} could not be read.\n\n");
    }
    prompt
}

/// The date goes last, since it is what changes.
fn ending(folder: &Path) -> String {
    let date = chrono::Local::now().date_naive();
    format!("Working folder: {}\nDate: {date}", folder.display())
}

/// A message for each section that the model does not have. They follow the calls' results, so no
/// earlier byte of the request changes. Compaction keeps the latest message for each first line.
fn messages(due: &Collection, prompt: &str, run: &Run) -> Vec<Content> {
    let history = run.history();
    let is_given = |heading: &str| {
        let mut own = history
            .iter()
            .filter(|m| m.extension() == Some(run.host().name()));
        prompt.lines().any(|line| line == heading) || own.any(|m| m.text().starts_with(heading))
    };
    let mut messages = Vec::new();
    for section in &due.sections {
        let first_line = heading(section, &section.place.path);
        if is_given(&first_line) || is_given(&heading(section, &section.real)) {
            continue;
        }
        let scope = match (&section.patterns[..], &section.place.folder) {
            ([], None) => String::new(),
            ([], Some(folder)) => format!("[They are for work in {}.]\n", shown(folder)),
            (patterns, _) => {
                let patterns = tenon_text::one_line(&patterns.join(", "), 400);
                format!("[They are for work on {patterns}.]\n")
            }
        };
        messages.push(format!("{first_line}\n{scope}\n{}", section.text).into());
    }
    messages
}

fn heading(section: &Section, path: &Path) -> String {
    let whose = match section.place.folder {
        Some(_) => "Project",
        None => "The user's own",
    };
    format!("{whose} instructions from {}:", shown(path))
}

fn shown(path: &Path) -> String {
    tenon_text::printable(&path.to_string_lossy()).replace('\n', "\\n")
}

fn report(found: &Collection, run: &Run) {
    for problem in &found.problems {
        let error = format!("cannot use {}: {}", shown(&problem.path), problem.why);
        run.report_failure("context", error, "skipped", "");
    }
}
