//! What `tenon rag` and `tenon wiki` have in common.

use serde_json::json;
use tenon_agent::{
    Run,
    rag::index::{Error, Index, Progress, Stage, Updated, Viewer, shown_path},
};

use crate::{
    args::Common,
    exit::{Exit, Failure},
    interrupt::Interrupt,
    launch,
    terminal::{self, progress::Bar},
};

#[derive(clap::Args)]
pub struct Args {
    /// Stop once keyword search works
    #[arg(long)]
    no_embed: bool,
    /// Start from nothing
    #[arg(long)]
    rebuild: bool,
}

/// The person at the command line, under the agent's rules.
pub struct Indexed {
    pub run: Run,
    pub viewer: Viewer,
}

/// Builds the agent, and gives `work` the `T` that it has; `how` says how to get one.
pub async fn with<T: 'static>(
    common: &Common,
    tool: &str,
    how: &str,
    work: impl AsyncFnOnce(&T, Indexed) -> Result<Exit, Failure>,
) -> Result<Exit, Failure> {
    let interrupt = Interrupt::listen()?;
    let setup = launch::setup(common)?;
    #[cfg(feature = "local")]
    let setup = setup.on_download(terminal::progress::bar());
    let config = interrupt.unless(launch::config(&setup)).await??;
    let agent = interrupt.unless(config.build()).await??;
    let work = async {
        let (host, found) = agent
            .contributions()
            .next()
            .ok_or_else(|| Failure::usage(how))?;
        let options = launch::options(&setup);
        let viewer = Viewer::new(host, options.clone(), tool);
        let run = agent.standalone(options);
        work(found, Indexed { run, viewer }).await
    };
    launch::then_unload(&agent, interrupt.unless(work)).await?
}

fn bar() -> impl Fn(Progress) + Send + Sync {
    let bar = Bar::default();
    move |at| {
        let is_long = at.total > 100 || at.stage == Stage::Waiting;
        let whole = if at.stage == Stage::Waiting {
            String::new()
        } else {
            format!(" of {}", at.total)
        };
        bar.show(&at.stage.to_string(), at.done, at.total, &whole, is_long);
    }
}

pub async fn update(index: &Index) -> Result<Updated, Failure> {
    index.update(bar()).await.map_err(Failure::failed)
}

pub fn name_skipped(updated: &Updated, at: &Indexed) {
    for file in &updated.skipped {
        let path = shown_path(&file.path, at.run.folder());
        terminal::warn(format!("skipped {path}: {}", file.reason));
    }
}

pub async fn index(index: &Index, at: &Indexed, args: &Args, json: bool) -> Result<Exit, Failure> {
    let roots = index.sources().roots();
    if !roots.iter().any(|root| root.exists()) {
        let roots: Vec<_> = roots.iter().map(|root| root.to_string_lossy()).collect();
        return Err(Failure::usage(format!(
            "there is nothing to index at {}",
            roots.join(", ")
        )));
    } else if args.rebuild {
        index.clear().await.map_err(Failure::failed)?;
    }
    let updated = update(index).await?;
    name_skipped(&updated, at);
    if !json {
        terminal::print_text(&format!(
            "Files: {} ({} read, {} removed, {} skipped). Passages: {}.",
            updated.files,
            updated.read,
            updated.removed,
            updated.skipped.len(),
            updated.passages
        ))?;
    }
    let unembedded = async || index.unembedded(&at.viewer).await.map_err(Failure::failed);
    let before = unembedded().await?;
    if !args.no_embed {
        match index.embed(&at.viewer, bar()).await {
            Ok(_) => {}
            Err(error @ Error::Embedding(_)) => {
                terminal::warn(format!("{error}. Searches rank by keywords"))
            }
            Err(error) => return Err(Failure::failed(error)),
        }
    }
    let left = unembedded().await?;
    let embedded = before.saturating_sub(left);
    if json {
        let mut report = json!(updated);
        report["embedded"] = embedded.into();
        report["unembedded"] = left.into();
        terminal::print_json(&report)?;
    } else if before > 0 {
        terminal::print_text(&format!("Embedded: {embedded}. Still to embed: {left}."))?;
    }
    Ok(Exit::Done)
}
