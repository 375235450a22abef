//! Sends texts of any length as notifications, in pieces. The pieces of one transaction arrive
//! together.

use std::sync::Arc;

use futures_util::{StreamExt, stream, stream::BoxStream};
use tenon_core::{
    async_trait,
    store::{Bus, StoreError},
};
use tokio::sync::broadcast::error::RecvError;

use super::{PostgresStore, connection::values, pool::Retry};

/// A payload must be under 8,000 bytes.
const PIECE_BYTES: usize = 7900;

#[async_trait]
impl Bus for PostgresStore {
    async fn send(&self, json: String) -> Result<(), StoreError> {
        let sql = "SELECT pg_notify(channel, piece) FROM bus, unnest($1::text[]) AS piece";
        let pieces = values![cut(&json)];
        let sending = self.run(async move |node| node.pool.query(Retry::None, sql, pieces).await);
        sending.await.map(drop)
    }

    fn listen(&self) -> BoxStream<'static, Arc<str>> {
        let texts = stream::unfold(
            self.node.watchers.subscribe_to_bus(),
            async |mut receiver| {
                loop {
                    match receiver.recv().await {
                        Ok(text) => return Some((text, receiver)),
                        Err(RecvError::Lagged(_)) => {}
                        Err(RecvError::Closed) => return None,
                    }
                }
            },
        );
        texts.boxed()
    }
}

/// Splits `text` into payloads. Each starts with the number that follow it, which also keeps the
/// server from merging equal ones.
fn cut(mut text: &str) -> Vec<String> {
    let mut pieces = Vec::new();
    while !text.is_empty() {
        let (piece, rest) = text.split_at(text.floor_char_boundary(PIECE_BYTES));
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
