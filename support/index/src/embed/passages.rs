//! Gives each passage its vector.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use super::{Purpose, embed_checked};
use crate::{
    Error, Index, Progress, Stage, Viewer, hash,
    store::{text::Snapshot, try_lock},
    update::LOCK_POLL,
};

/// The most texts that some services take at once.
const BATCH: usize = 10;

/// Models differ in how alike they find texts that have nothing in common: from 0.1 to 0.8. These
/// are embedded beside the passages, so that a search can measure it.
pub(crate) const UNRELATED: [&str; 6] = [
    "Soak the lentils overnight, then simmer them with an onion until they are soft.",
    "The ferry waits in the harbour while fog lies over the strait.",
    "A viola is tuned a fifth below a violin, and its bow is a little heavier.",
    "把扁豆泡一夜，再和洋葱一起用小火煮软。",
    "海峡上起了雾，渡轮只好停在港口里等待。",
    "中提琴的定弦比小提琴低五度，琴弓也稍重一些。",
];

impl Index {
    /// How many passages that `viewer` may see have no vector yet. With no embedder, none.
    pub async fn unembedded(&self, viewer: &Viewer) -> Result<usize, Error> {
        Ok(self
            .missing(viewer)
            .await?
            .map_or(0, |(_, rows)| rows.len()))
    }

    /// Embeds those passages, and says how many they were. Each batch is stored as it comes, so
    /// dropping the future loses little.
    pub async fn embed(
        &self,
        viewer: &Viewer,
        progress: impl Fn(Progress) + Send + Sync,
    ) -> Result<usize, Error> {
        let Some(embedder) = &self.0.embedder else {
            return Ok(0);
        };
        if self.unembedded(viewer).await? == 0 {
            return Ok(0);
        }
        let _lock = loop {
            match try_lock(self.folder(), "vectors.lock").map_err(Error::at(self.folder()))? {
                Some(lock) => break lock,
                None => progress(Stage::Waiting.at(0, 1)),
            }
            tokio::time::sleep(LOCK_POLL).await;
        };
        // Always embedded first: if the model now gives vectors of another size, storing these
        // clears the old ones.
        let unrelated = UNRELATED.map(str::to_owned).to_vec();
        let vectors = embed_checked(&**embedder, unrelated, Purpose::Passage).await?;
        let size = vectors.first().map(Vec::len);
        self.store(
            UNRELATED.map(|text| hash(text.as_bytes())).to_vec(),
            vectors,
        )
        .await?;
        let Some((snapshot, rows)) = self.missing(viewer).await? else {
            return Ok(0);
        };
        for (batch, done) in rows.chunks(BATCH).zip((0..).step_by(BATCH)) {
            progress(Stage::Embedding.at(done, rows.len()));
            let mut hashes = Vec::new();
            let mut texts = Vec::new();
            for row in batch.iter().map(|&row| &snapshot.rows[row]) {
                let stored = snapshot.stored(row).map_err(Error::at(self.folder()))?;
                hashes.push(row.text_hash);
                texts.extend(stored.passage.map(|passage| passage.embedded_text()));
            }
            let vectors =
                embed_checked(&**embedder, viewer.redacted(texts)?, Purpose::Passage).await?;
            if vectors.first().map(Vec::len) != size {
                return Err(Error::Embedding(
                    "the size of the model's vectors keeps changing".into(),
                ));
            }
            self.store(hashes, vectors).await?;
        }
        progress(Stage::Embedding.at(rows.len(), rows.len()));
        self.blocking(move |inner| {
            let wanted = snapshot.rows.iter().map(|row| row.text_hash);
            let wanted = wanted
                .chain(UNRELATED.map(|text| hash(text.as_bytes())))
                .collect();
            let compacted = inner.vectors.write().compact(&wanted);
            compacted.map_err(Error::at(&inner.folder))
        })
        .await?;
        Ok(rows.len())
    }

    async fn store(&self, hashes: Vec<u64>, vectors: Vec<Vec<f32>>) -> Result<(), Error> {
        self.blocking(move |inner| {
            let added = inner.vectors.write().add(&hashes, &vectors);
            added.map_err(Error::at(&inner.folder))
        })
        .await
    }

    /// A row for each distinct text that lacks a vector.
    async fn missing(&self, viewer: &Viewer) -> Result<Option<(Arc<Snapshot>, Vec<usize>)>, Error> {
        if self.0.embedder.is_none() {
            return Ok(None);
        }
        let found = self.blocking(|inner| {
            inner.refresh_vectors()?;
            let Some(snapshot) = inner.snapshot()? else {
                return Ok(None);
            };
            let vectors = inner.vectors.read();
            let mut rows = Vec::new();
            let mut paths = HashMap::new();
            for (at, row) in snapshot.rows.iter().enumerate() {
                if row.text_hash != 0 && !vectors.has(row.text_hash) {
                    rows.push(at);
                    if let std::collections::hash_map::Entry::Vacant(path) = paths.entry(row.file) {
                        path.insert(snapshot.stored(row).map_err(Error::at(&inner.folder))?.path);
                    }
                }
            }
            Ok(Some((snapshot, rows, paths)))
        });
        let Some((snapshot, mut rows, paths)) = found.await? else {
            return Ok(None);
        };
        let hidden = viewer.hidden_files(paths).await?;
        let mut seen = HashSet::new();
        rows.retain(|&at| {
            let row = &snapshot.rows[at];
            !hidden.contains(&row.file) && seen.insert(row.text_hash)
        });
        Ok(Some((snapshot, rows)))
    }
}
