//! What the model is told about the folder that it works in.

mod files;

use std::sync::{Arc, OnceLock};

pub(crate) use files::repository_root;
use parking_lot::Mutex;
use tenon_core::{
    BoxError, Installer, Run,
    point::{Context, ContextReply},
};

use crate::{
    blocking,
    path::{may_show, working_folder},
    settings::Settings,
};

/// The kind of the journal's entries that hold the prompt.
const RECORD: &str = "instructions";

/// One run's addition to the system prompt.
#[derive(Default)]
struct RunPrompt {
    prompt: OnceLock<String>,
    /// Files that could not be read, until a hook has reported them.
    unreported: Mutex<Vec<String>>,
}

pub(crate) fn install(ext: &mut Installer, settings: Arc<Settings>) {
    ext.on(async move |step: &Context, run: Run| {
        if !settings.admits_user(&run) {
            return Ok(ContextReply::default());
        }
        Ok(ContextReply::instructions(
            prompt(&run, step.first, &settings).await?,
        ))
    });
    // A second hook fails for the bad files, so that the first can still use the good ones.
    ext.on(async |_: &Context, run: Run| {
        let problems = std::mem::take(&mut *run.run_scratch::<RunPrompt>().unreported.lock());
        if problems.is_empty() {
            Ok(ContextReply::default())
        } else {
            Err(problems.join("; ").into())
        }
    });
}

/// The same text at every step of a run, even if the files or the date change, or it is resumed.
async fn prompt(run: &Run, first: bool, settings: &Settings) -> Result<String, BoxError> {
    let cached = run.run_scratch::<RunPrompt>();
    if let Some(prompt) = cached.prompt.get() {
        return Ok(prompt.clone());
    }
    let recorded = run.records(RECORD).pop();
    let prompt = match recorded.as_ref().and_then(|last| last.as_str()) {
        Some(last) if !first => last.to_owned(),
        last => {
            let prompt = compose(run, settings, &cached).await?;
            if last != Some(&prompt) {
                run.record(RECORD, &prompt)?;
            }
            prompt
        }
    };
    Ok(cached.prompt.get_or_init(|| prompt).clone())
}

async fn compose(run: &Run, settings: &Settings, cached: &RunPrompt) -> Result<String, String> {
    let folder = working_folder(run);
    let mut found = Vec::new();
    if !settings.skip_instructions {
        let folder = folder.clone();
        found = blocking::run(move |_| Ok(files::find(&folder))).await?;
    }
    let mut prompt = String::new();
    for mut file in found {
        if let (Some(target), Ok(_)) = (&file.target, &file.text)
            && !may_show(run, target, "workspace").await?
        {
            file.text = Err("it is a link to a file that a rule hides".into());
        }
        let path = file.path.display();
        match file.text {
            Ok(text) if text.is_empty() => {}
            Ok(text) => prompt += &format!("Project instructions from {path}:\n\n{text}\n\n"),
            Err(why) => {
                prompt += &format!("The project instructions in {path} could not be read.\n\n");
                cached
                    .unreported
                    .lock()
                    .push(format!("cannot use {path}: {why}"));
            }
        }
    }
    // The date goes last, since it is what changes.
    let date = chrono::Local::now().date_naive();
    Ok(format!(
        "{prompt}Working folder: {}\nDate: {date}",
        folder.display()
    ))
}
