//! Texts of any length, as notifications. Those of one transaction arrive together.

use std::sync::Arc;

use futures_util::{StreamExt, stream, stream::BoxStream};
use tenon_core::{
    async_trait,
    store::{Bus, StoreError},
};
use tokio::sync::broadcast::error::RecvError;

use super::{PostgresStore, connection::values, pool::Patience};

/// A payload must be under 8,000 bytes.
const PIECE: usize = 7900;

#[async_trait]
impl Bus for PostgresStore {
    async fn send(&self, json: String) -> Result<(), StoreError> {
        let sql = "SELECT pg_notify(channel, piece) FROM bus, unnest($1::text[]) AS piece";
        let pieces = values![cut(&json)];
        let sending =
            self.run(async move |node| node.pool.query(Patience::None, sql, pieces).await);
        sending.await.map(drop)
    }

    fn listen(&self) -> BoxStream<'static, Arc<str>> {
        let texts = stream::unfold(self.node.watchers.overhear(), async |mut heard| {
            loop {
                match heard.recv().await {
                    Ok(text) => return Some((text, heard)),
                    Err(RecvError::Lagged(_)) => {}
                    Err(RecvError::Closed) => return None,
                }
            }
        });
        texts.boxed()
    }
}

/// Each begins with how many follow it, which also keeps the server from folding equal ones.
fn cut(mut text: &str) -> Vec<String> {
    let mut pieces = Vec::new();
    while !text.is_empty() {
        let (piece, rest) = text.split_at(text.floor_char_boundary(PIECE));
        pieces.push(piece);
        text = rest;
    }
    let numbered = (0..pieces.len()).rev().zip(pieces);
    numbered
        .map(|(left, piece)| format!("{left} {piece}"))
        .collect()
}

/// Adds a piece to `so_far`, and gives the text once it is whole.
pub(super) fn join(so_far: &mut String, payload: &str) -> Option<Arc<str>> {
    let (left, piece) = payload.split_once(' ')?;
    so_far.push_str(piece);
    (left == "0").then(|| std::mem::take(so_far).into())
}
