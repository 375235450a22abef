//! What `tenon rag` and `tenon wiki` have in common.

use serde_json::json;
use tenon_agent::Run;
use tenon_index::{Error, Index, Progress, Stage, Updated, Viewer, shown_path};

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

/// The command line's user, with the agent's rules on what they may read.
pub struct Access {
    pub run: Run,
    pub viewer: Viewer,
}

/// Builds the agent, and passes its contribution of type `T` to `work`. If it has none, fails with
/// `off_message`.
pub async fn with_agent<T: 'static>(
    common: &Common,
    tool: &str,
    off_message: &str,
    work: impl AsyncFnOnce(&T, Access) -> Result<Exit, Failure>,
) -> Result<Exit, Failure> {
    let interrupt = Interrupt::listen()?;
    let setup = launch::setup(common)?;
    #[cfg(feature = "local")]
    let setup = setup.on_download(terminal::progress::bar());
    let agent = launch::agent(&setup, &interrupt).await?;
    let work = async {
        let (host, found) = agent
            .contributions()
            .next()
            .ok_or_else(|| Failure::usage(off_message))?;
        let options = launch::options(&setup);
        let viewer = Viewer::new(host, options.clone(), tool);
        let run = agent.standalone(options);
        work(found, Access { run, viewer }).await
    };
    launch::then_shut_down(&agent, interrupt.or_cancel(work)).await?
}

fn bar() -> impl Fn(Progress) + Send + Sync {
    let bar = Bar::default();
    move |progress| {
        let is_long = progress.total > 100 || progress.stage == Stage::Waiting;
        let whole = if progress.stage == Stage::Waiting {
            String::new()
        } else {
            format!(" of {}", progress.total)
        };
        bar.show(
            &progress.stage.to_string(),
            progress.done,
            progress.total,
            &whole,
            is_long,
        );
    }
}

pub async fn update(index: &Index) -> Result<Updated, Failure> {
    index.update(bar()).await.map_err(Failure::failed)
}

pub fn warn_of_skipped(updated: &Updated, access: &Access) {
    for file in &updated.skipped {
        let path = shown_path(&file.path, access.run.folder());
        terminal::warn(format!("skipped {path}: {}", file.reason));
    }
}

pub async fn index(
    index: &Index,
    access: &Access,
    args: &Args,
    json: bool,
) -> Result<Exit, Failure> {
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
    warn_of_skipped(&updated, access);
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
    let unembedded = async || {
        index
            .unembedded(&access.viewer)
            .await
            .map_err(Failure::failed)
    };
    let before = unembedded().await?;
    if !args.no_embed {
        match index.embed(&access.viewer, bar()).await {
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
