//! Searching within a user's permissions, and the `rag_search` tool.

use schemars::JsonSchema;
use serde::Deserialize;
use tenon_core::{BoxError, FnTool, Returns, Run, ToolKind, ToolProfile, tool};
use tenon_index::{Budget, Hit, Index, Viewer, shown_path};

use crate::RAG_SEARCH;

pub(crate) const NO_MATCH: &str = "No passage matches.";
const RESULT_TOKENS: u64 = 6000;

/// An agent's indexed files. [`Rag`](crate::Rag) contributes it, for a front end's own commands.
#[derive(Debug, Clone)]
pub struct Corpus {
    pub(crate) index: Index,
    pub(crate) results: usize,
    pub(crate) context_tokens: u64,
}

/// The outcome of [`Corpus::search`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Found {
    /// Best first.
    pub hits: Vec<Hit>,
    /// Why ranking was by keywords alone, although there are vectors.
    pub warning: Option<String>,
}

/// Searches the user's indexed documents, by keywords and by meaning. Gives the best passages
/// first, each with its file and its place there.
#[derive(Deserialize, JsonSchema)]
struct Search {
    /// A question, or the words to look for.
    query: String,
    /// How many passages.
    #[schemars(range(min = 1, max = 50))]
    limit: Option<usize>,
    /// Leave out weak matches.
    relevant_only: Option<bool>,
}

impl Corpus {
    /// The index itself.
    pub fn index(&self) -> &Index {
        &self.index
    }

    /// The best passages that `may_read` lets `run` see, of those indexed so far.
    pub async fn search(
        &self,
        run: &Run,
        query: &str,
        limit: Option<usize>,
    ) -> Result<Found, BoxError> {
        if query.trim().is_empty() {
            return Err("the query is empty: give a question, or words to look for".into());
        }
        let mut ranking = self.index.search(query, None).await?;
        let mut hits = Vec::new();
        while hits.len() < limit.unwrap_or(self.results)
            && let Some(hit) = ranking.next().transpose()?
        {
            if Viewer::may_read(run, &hit.path, RAG_SEARCH).await? {
                hits.push(hit);
            }
        }
        let warning = ranking.warning;
        Ok(Found { hits, warning })
    }

    pub(crate) fn tool(&self) -> FnTool {
        let corpus = self.clone();
        let profile = ToolProfile::new(ToolKind::ReadsFiles)
            .title("Search documents")
            .summary("{query}")
            .returns(Returns::Matches);
        tool(RAG_SEARCH, async move |args: Search, run: Run| {
            corpus.answer(args, &run).await
        })
        .with_profile(profile)
        .read_only()
    }

    async fn answer(&self, args: Search, run: &Run) -> Result<String, BoxError> {
        let is_up_to_date = self.index.catch_up(run, RAG_SEARCH).await?;
        let mut found = self.search(run, &args.query, args.limit).await?;
        if let Some(warning) = found.warning.take() {
            run.host().report("search", warning, "the search went on");
        }
        let mut tokens = RESULT_TOKENS;
        if args.relevant_only == Some(true) {
            let best = found.hits.first().map_or(0.0, |hit| hit.score);
            found
                .hits
                .retain(|hit| hit.relevant && hit.score >= best / 2.0);
            tokens = self.context_tokens;
        }
        let text = found.text(run, tokens);
        Ok(if is_up_to_date {
            text
        } else {
            text + "\n\n[Files are still being indexed, so some were not searched.]"
        })
    }
}

impl Found {
    /// The hits as the model gets them, with paths from `run`'s folder, in at most `tokens`.
    pub fn text(&self, run: &Run, tokens: u64) -> String {
        let mut budget = Budget::new(tokens);
        for (Hit { path, passage, .. }, number) in self.hits.iter().zip(1..) {
            let mut source = format!("[{number}] {}", shown_path(path, run.folder()));
            source.extend(passage.place.map(|place| format!(", {place}")));
            if !passage.heading.is_empty() {
                source += &format!(" ({})", passage.heading);
            }
            if !budget.add(&format!("{source}\n{}", passage.text)) {
                break;
            }
        }
        budget.finish().unwrap_or_else(|| NO_MATCH.to_owned())
    }
}
