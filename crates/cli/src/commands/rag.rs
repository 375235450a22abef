//! `tenon rag`.

use tenon_agent::rag::{Corpus, RAG_SEARCH, index::Viewer};

use super::indexing::{self, Access};
use crate::{
    args::Common,
    exit::{Exit, Failure},
    terminal,
};

const OFF_MESSAGE: &str =
    "retrieval is off: add `[ext.rag]` with `paths = [\"docs\"]` to the config";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Read the files that changed, and embed their passages
    Index(indexing::Args),
    /// Show the best passages for a query
    Search {
        /// A question, or words to look for
        #[arg(required = true)]
        query: Vec<String>,
        /// How many passages
        #[arg(long, short = 'n', value_name = "N", value_parser = clap::value_parser!(u8).range(1..=50))]
        limit: Option<u8>,
    },
}

pub async fn run(common: &Common, command: Command) -> Result<Exit, Failure> {
    indexing::with_agent(
        common,
        RAG_SEARCH,
        OFF_MESSAGE,
        async |corpus: &Corpus, access: Access| match command {
            Command::Index(args) => {
                indexing::index(corpus.index(), &access, &args, common.json).await
            }
            Command::Search { query, limit } => {
                search(
                    corpus,
                    &access,
                    &query.join(" "),
                    limit.map(usize::from),
                    common.json,
                )
                .await
            }
        },
    )
    .await
}

async fn search(
    corpus: &Corpus,
    access: &Access,
    query: &str,
    limit: Option<usize>,
    json: bool,
) -> Result<Exit, Failure> {
    if query.trim().is_empty() {
        return Err(Failure::usage(
            "the query is empty: give a question, or words to look for",
        ));
    }
    let updated = indexing::update(corpus.index()).await?;
    if updated.files == 0 || updated.read > 0 {
        indexing::warn_of_skipped(&updated, access);
    }
    let found = corpus
        .search(&access.run, query, limit)
        .await
        .map_err(Failure::failed)?;
    match &found.warning {
        Some(warning) => terminal::warn(warning),
        None => warn_of_missing_vectors(corpus, &access.viewer, updated.passages).await?,
    }
    if json {
        terminal::print_json(&found.hits)?
    } else {
        terminal::print_text(&found.text(&access.run, u64::MAX))?
    }
    Ok(Exit::Done)
}

async fn warn_of_missing_vectors(
    corpus: &Corpus,
    viewer: &Viewer,
    passages: usize,
) -> Result<(), Failure> {
    let missing = corpus
        .index()
        .unembedded(viewer)
        .await
        .map_err(Failure::failed)?;
    if missing > 0 {
        terminal::warn(format!(
            "passages with no embeddings are ranked by keywords: {missing} of {passages}. `tenon rag index` adds them"
        ));
    }
    Ok(())
}
