//! `tenon explain` and `tenon replay`.

use std::{
    io::stdout,
    path::{Path, PathBuf},
    sync::Arc,
};

use tenon_agent::{
    audit::{self, ReplayOptions},
    journal::{Entry, Record},
    setup::Setup,
    store::MemoryStore,
};

use crate::{
    args::Common,
    exit::{Exit, Failure},
    interactive::MENTIONS,
    interrupt::Interrupt,
    launch, terminal,
};

/// Whose journal.
#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Source {
    /// The session
    session: Option<String>,
    /// A journal that `tenon sessions export` wrote, instead
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct ReplayArgs {
    #[command(flatten)]
    source: Source,
    /// Run command hooks too, whatever they do
    #[arg(long)]
    command_hooks: bool,
}

impl Source {
    async fn entries(&self, setup: &Setup) -> Result<Vec<Entry>, Failure> {
        if let Some(path) = &self.file {
            return exported(path);
        }
        let id = self.session.as_deref().unwrap_or_default();
        let store = launch::store(setup)?;
        launch::session(&*store, id).await?;
        Ok(store.read(id, 0).await?)
    }
}

/// It may be a pipe, as in `--file <(…)`.
fn export_bytes(path: &Path) -> std::io::Result<Vec<u8>> {
    use std::io::Read;
    const LARGEST: u64 = 1 << 30;
    let file = std::fs::File::open(path)?;
    let mut bytes = Vec::new();
    tenon_text::check_size(file.metadata()?.len(), LARGEST)?;
    file.take(LARGEST + 1).read_to_end(&mut bytes)?;
    tenon_text::check_size(bytes.len() as u64, LARGEST).map(|()| bytes)
}

fn exported(path: &Path) -> Result<Vec<Entry>, Failure> {
    let name = path.display();
    let wrong = |error: &dyn std::fmt::Display| Failure::usage(format!("{name}: {error}"));
    let text = tenon_text::decode(&export_bytes(path).map_err(|error| wrong(&error))?);
    let text = text.map_err(|error| wrong(&error))?;
    let lines = (1..)
        .zip(text.lines())
        .filter(|(_, line)| !line.trim().is_empty());
    let entries = lines.map(|(number, line)| {
        let wrong =
            |error| Failure::usage(format!("{name}:{number}: not a journal's entry: {error}"));
        serde_json::from_str(line).map_err(wrong)
    });
    match entries.collect::<Result<Vec<_>, _>>()? {
        entries if entries.is_empty() => Err(Failure::usage(format!("{name}: it has no entries"))),
        entries => Ok(entries),
    }
}

pub async fn explain(common: &Common, source: Source) -> Result<Exit, Failure> {
    let timeline = audit::explain(&source.entries(&launch::setup(common)?).await?);
    if common.json {
        terminal::print_json(&timeline)?
    } else {
        terminal::print(&timeline.render(terminal::takes_colour(&stdout())))?
    }
    Ok(Exit::Done)
}

pub async fn replay(common: &Common, args: ReplayArgs) -> Result<Exit, Failure> {
    let interrupt = Interrupt::listen()?;
    let mut setup = launch::setup(common)?;
    let entries = args.source.entries(&setup).await?;
    let mut session = args.source.session.clone();
    let mut last_run = None;
    for entry in &entries {
        match &entry.record {
            Record::RunStart(start) => last_run = Some(start),
            Record::RunEnd(end) => _ = session.get_or_insert_with(|| end.session.clone()),
            _ => {}
        }
    }
    // A stored session is judged by its own project's extensions; a file, by this folder's.
    let is_there = |folder: &Option<PathBuf>| folder.as_deref().is_some_and(Path::is_dir);
    if let Some(start) =
        last_run.filter(|s| args.source.file.is_none() && is_there(&s.options.folder))
    {
        setup = setup.resuming(start);
    }
    let setup = setup.store(Arc::new(MemoryStore::new()));
    let setup = setup.replay_command_hooks(args.command_hooks);
    let config = interrupt.unless(launch::config(&setup)).await??;
    let agent = interrupt.unless(config.build()).await??;
    let mut options = ReplayOptions::default();
    if !args.command_hooks {
        options = options.leave_out("command-hooks");
    }
    // It is only loaded in the terminal, so its absence here is no change.
    let is_mention = |record: &Record| matches!(record, Record::Hook(h) if h.extension == MENTIONS);
    if entries.iter().any(|entry| is_mention(&entry.record)) {
        options = options.leave_out(MENTIONS);
    }
    let session = session.unwrap_or_default();
    let replaying = interrupt.unless(audit::replay(&agent, &session, &entries, options));
    let report = launch::then_unload(&agent, replaying).await?;
    if common.json {
        terminal::print_json(&report)?
    } else {
        terminal::print(&report.render(terminal::takes_colour(&stdout())))?
    }
    Ok(if report.differs() {
        Exit::Failed
    } else {
        Exit::Done
    })
}
