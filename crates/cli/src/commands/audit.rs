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
    interactive::{MENTIONS, TYPED_COMMAND},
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
            return read_export(path);
        }
        let id = self.session.as_deref().unwrap_or_default();
        let store = launch::store(setup)?;
        launch::session(&*store, id).await?;
        Ok(store.read(id, 0).await?)
    }
}

/// Reads a file or a pipe, as in `--file <(…)`.
fn read_bounded(path: &Path) -> std::io::Result<Vec<u8>> {
    use std::io::Read;
    const MAX_BYTES: u64 = 1 << 30;
    let file = std::fs::File::open(path)?;
    let mut bytes = Vec::new();
    tenon_text::check_size(file.metadata()?.len(), MAX_BYTES)?;
    file.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    tenon_text::check_size(bytes.len() as u64, MAX_BYTES).map(|()| bytes)
}

fn read_export(path: &Path) -> Result<Vec<Entry>, Failure> {
    let name = path.display();
    let bytes = read_bounded(path).map_err(|error| Failure::bad_file(path, error))?;
    let text = tenon_text::decode(&bytes).map_err(|error| Failure::bad_file(path, error))?;
    let lines = (1..)
        .zip(text.lines())
        .filter(|(_, line)| !line.trim().is_empty());
    let entries = lines.map(|(number, line)| {
        let invalid =
            |error| Failure::usage(format!("{name}:{number}: not a journal's entry: {error}"));
        serde_json::from_str(line).map_err(invalid)
    });
    match entries.collect::<Result<Vec<_>, _>>()? {
        entries if entries.is_empty() => Err(Failure::usage(format!("{name}: it has no entries"))),
        entries => Ok(entries),
    }
}

pub async fn explain(common: &Common, source: Source) -> Result<Exit, Failure> {
    let setup = launch::setup(common)?;
    let entries = source.entries(&setup).await?;
    let timeline = if source.file.is_some() {
        audit::explain(&entries)
    } else {
        let store = &launch::store(&setup)?;
        let read = |child: String| async move { store.read(&child, 0).await };
        audit::explain_with_children(&entries, read).await?
    };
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
    // A stored session is replayed with its own project's extensions; a file, with this folder's.
    let folder_exists = |folder: &Option<PathBuf>| folder.as_deref().is_some_and(Path::is_dir);
    if let Some(start) =
        last_run.filter(|s| args.source.file.is_none() && folder_exists(&s.options.folder))
    {
        setup = setup.resuming(start);
    }
    let setup = setup.store(Arc::new(MemoryStore::new()));
    let setup = setup.replay_command_hooks(args.command_hooks);
    let agent = launch::agent(&setup, &interrupt).await?;
    let mut options = ReplayOptions::default();
    if !args.command_hooks {
        options = options.leave_out("command-hooks");
    }
    // Only the terminal loads these extensions, so their absence here is not a difference.
    for name in [MENTIONS, TYPED_COMMAND] {
        let is_its =
            |record: &Record| matches!(record, Record::Hook(hook) if hook.extension == name);
        if entries.iter().any(|entry| is_its(&entry.record)) {
            options = options.leave_out(name);
        }
    }
    let session = session.unwrap_or_default();
    let replaying = interrupt.or_cancel(audit::replay(&agent, &session, &entries, options));
    let report = launch::then_shut_down(&agent, replaying).await?;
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
