//! Ranking by keywords and by meaning together.

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
    sync::Arc,
};

use serde::Serialize;

use crate::{
    Error, Index, Passage, Purpose,
    embed::{UNRELATED, embed_checked},
    hash, hash_path,
    index::Inner,
    relevance::{WeightedQuery, is_negligible, is_relevant},
    store::{
        text::{Snapshot, terms_of},
        vectors::Query,
    },
};

/// How many passages each of the two rankings contributes. The last one's score counts as 0.
const CANDIDATES: usize = 100;
/// The share of vector similarity in a score; keywords have the rest.
const VECTOR_WEIGHT: f32 = 0.45;
/// A message's start says what it is about, and the rest may be a pasted file.
const MAX_QUERY_BYTES: usize = 2000;

/// A passage that was found.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Hit {
    /// Its file.
    pub path: PathBuf,
    /// The passage.
    #[serde(flatten)]
    pub passage: Passage,
    /// From 0 to 1, and comparable only within one search.
    pub score: f32,
    /// Whether it is about the query, and not merely the closest match.
    pub relevant: bool,
}

/// The hits of a search, best first, each read when it is asked for.
pub struct Ranking {
    /// Why ranking was by keywords alone, although there are vectors.
    pub warning: Option<String>,
    folder: PathBuf,
    found: Option<(Arc<Snapshot>, WeightedQuery)>,
    candidates: std::vec::IntoIter<Candidate>,
}

struct Candidate {
    row: usize,
    score: f32,
    /// From 0, no more similar than unrelated text, to 1.
    similarity: Option<f32>,
}

impl Index {
    /// Searches what has been indexed so far, in all files or only those `within`.
    pub async fn search(&self, query: &str, within: Option<&[PathBuf]>) -> Result<Ranking, Error> {
        let query = query[..query.floor_char_boundary(MAX_QUERY_BYTES)]
            .trim()
            .to_owned();
        let within = within.map(|paths| Arc::new(paths.iter().map(|p| hash_path(p)).collect()));
        let (vector, warning) = match self.query_vector(&query).await {
            Ok(vector) => (vector, None),
            Err(error) => (None, Some(format!("{error}; ranked by keywords"))),
        };
        let rank = move |inner: &Inner| inner.rank(&query, vector.as_deref(), within);
        Ok(Ranking {
            warning,
            ..self.blocking(rank).await?
        })
    }

    /// With no vectors to compare it to, no model is loaded or waited for.
    async fn query_vector(&self, query: &str) -> Result<Option<Vec<f32>>, Error> {
        let Some(embedder) = self.0.embedder.as_ref().filter(|_| !query.is_empty()) else {
            return Ok(None);
        };
        let size = |inner: &Inner| {
            inner
                .refresh_vectors()
                .map(|()| inner.vectors.read().dimensions())
        };
        let size = self.blocking(size).await?;
        if size == 0 {
            return Ok(None);
        }
        let vector = embed_checked(&**embedder, vec![query.to_owned()], Purpose::Query)
            .await?
            .pop();
        if vector.as_ref().is_some_and(|vector| vector.len() != size) {
            let clear = |inner: &Inner| {
                inner
                    .vectors
                    .write()
                    .clear()
                    .map_err(Error::at(&inner.folder))
            };
            self.blocking(clear).await?;
            let why = "the model has changed under its name, so the vectors will be made again";
            return Err(Error::Embedding(why.into()));
        }
        Ok(vector)
    }
}

impl Inner {
    fn rank(
        &self,
        query: &str,
        vector: Option<&[f32]>,
        within: Option<Arc<HashSet<u64>>>,
    ) -> Result<Ranking, Error> {
        let mut ranking = Ranking {
            warning: None,
            folder: self.folder.clone(),
            found: None,
            candidates: Default::default(),
        };
        let Some(snapshot) = self.snapshot()? else {
            return Ok(ranking);
        };
        let by_keywords = || {
            let weighted = WeightedQuery::of(query, &snapshot)?;
            let best = snapshot.best(weighted.terms(), within.clone(), CANDIDATES)?;
            let first = best
                .first()
                .map(|&(row, _)| snapshot.stored(&snapshot.rows[row]));
            let first = first
                .transpose()?
                .and_then(|s| Some(terms_of(&s.path, &s.passage?)));
            tantivy::Result::Ok((
                first.map_or(0.0, |terms| weighted.coverage(terms)),
                weighted,
                best,
            ))
        };
        let (coverage, weighted, best) = by_keywords().map_err(Error::at(&self.folder))?;
        let similarity = vector.map(|vector| self.similarity(&snapshot, vector, within.as_deref()));
        ranking.candidates = fuse(&best, coverage, &similarity.unwrap_or_default()).into_iter();
        ranking.found = Some((snapshot, weighted));
        Ok(ranking)
    }

    /// The similarity of each row to the query, above that of unrelated text. `None` for a row that
    /// has no vector, or is not `within` the files.
    fn similarity(
        &self,
        snapshot: &Snapshot,
        vector: &[f32],
        within: Option<&HashSet<u64>>,
    ) -> Vec<Option<f32>> {
        let vectors = self.vectors.read();
        let query = Query::new(vector);
        let unrelated = UNRELATED.map(|text| vectors.similarity(hash(text.as_bytes()), &query));
        let mut unrelated: Vec<_> = unrelated.into_iter().flatten().collect();
        unrelated.sort_by(f32::total_cmp);
        // The second highest: samples in the query's language score highest, and the query may
        // happen to be about one of them.
        let base = unrelated
            .get(unrelated.len().saturating_sub(2))
            .map_or(0.0, |base| base.min(0.99));
        let rows = snapshot.rows.iter().map(|row| {
            if within.is_some_and(|files| !files.contains(&row.file)) {
                return None;
            }
            Some((vectors.similarity(row.text_hash, &query)? - base) / (1.0 - base))
        });
        rows.collect()
    }
}

/// Scores are added after scaling, not ranks, so that a clear winner of one ranking stays first.
fn fuse(keywords: &[(usize, f32)], coverage: f32, similarity: &[Option<f32>]) -> Vec<Candidate> {
    let near = similarity.iter().enumerate();
    let mut near: Vec<_> = near
        .filter_map(|(row, near)| Some((row, (*near)?)))
        .collect();
    let by_score = |a: &(usize, f32), b: &(usize, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
    if near.len() > CANDIDATES {
        near.select_nth_unstable_by(CANDIDATES, by_score);
        near.truncate(CANDIDATES);
    }
    near.sort_by(by_score);
    // A best match that has little of the query, as across languages, must not outvote meaning.
    let keyword_weight = if near.is_empty() {
        1.0
    } else {
        (coverage / 0.4).min(1.0)
    };
    let by_keywords = scale(keywords, f32::MIN_POSITIVE);
    let by_meaning = scale(&near, 0.2);
    let mut rows: HashMap<_, _> = near.iter().map(|&(row, _)| (row, 0.0)).collect();
    rows.extend(
        keywords
            .iter()
            .map(|&(row, score)| (row, by_keywords(score) * keyword_weight)),
    );
    let candidates = rows.into_iter().map(|(row, keywords)| {
        let similarity = similarity.get(row).copied().flatten();
        // A passage that still waits for its vector is not ranked lower for that.
        let meaning = similarity.map_or(keywords, &by_meaning);
        Candidate {
            row,
            score: keywords * (1.0 - VECTOR_WEIGHT) + meaning * VECTOR_WEIGHT,
            similarity,
        }
    });
    let mut candidates: Vec<_> = candidates.collect();
    candidates.sort_by(|a, b| by_score(&(a.row, a.score), &(b.row, b.score)));
    candidates
}

/// Maps the best score to 1, unless it stands out by less than `least_spread`.
fn scale(ranked: &[(usize, f32)], min_spread: f32) -> impl Fn(f32) -> f32 + use<> {
    let score = |at: usize| ranked.get(at).map_or(0.0, |found| found.1);
    let top = score(0);
    let floor = score(CANDIDATES - 1);
    // So that scores which are all alike do not all become 0.
    let floor = floor.min(top * 0.9);
    move |score| ((score - floor) / (top - floor).max(min_spread)).max(0.0)
}

impl Iterator for Ranking {
    type Item = Result<Hit, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let (snapshot, weighted) = self.found.as_ref()?;
        self.candidates.find_map(|candidate| {
            let stored = match snapshot.stored(&snapshot.rows[candidate.row]) {
                Ok(stored) => stored,
                Err(error) => return Some(Err(Error::at(&self.folder)(error))),
            };
            let path = stored.path;
            let passage = stored.passage?;
            let coverage = weighted.coverage(terms_of(&path, &passage));
            (!is_negligible(coverage, candidate.similarity)).then_some(Ok(Hit {
                relevant: is_relevant(weighted, coverage, candidate.similarity),
                score: candidate.score,
                path,
                passage,
            }))
        })
    }
}
