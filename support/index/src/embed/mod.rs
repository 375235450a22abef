//! Where vectors come from.

mod passages;
mod service;
mod settings;

pub(crate) use passages::UNRELATED;
pub use settings::{Embeddings, Environment};
use tenon_core::{BoxError, async_trait};

/// What a text is embedded for. Some models treat the two differently.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Purpose {
    /// To be found.
    Passage,
    /// To find passages with.
    Query,
}

/// Turns texts into vectors that are compared by their cosine.
#[async_trait]
pub trait Embedder: Send + Sync + 'static {
    /// Names the model. When it changes, all vectors are made again.
    fn identity(&self) -> String;

    /// A vector for each text, in order, all of one size.
    async fn embed(&self, texts: Vec<String>, purpose: Purpose) -> Result<Vec<Vec<f32>>, BoxError>;
}

/// Embeds `texts`, and checks that there is one valid vector for each.
pub(crate) async fn embed_checked(
    embedder: &dyn Embedder,
    texts: Vec<String>,
    purpose: Purpose,
) -> Result<Vec<Vec<f32>>, crate::Error> {
    let count = texts.len();
    let wrong = |why| Err(crate::Error::Embedding(why));
    let vectors = match embedder.embed(texts, purpose).await {
        Ok(vectors) => vectors,
        Err(error) => return wrong(error.to_string()),
    };
    let size = vectors.first().map_or(0, Vec::len);
    let max = crate::store::vectors::MAX_DIMENSIONS;
    if vectors.len() != count {
        wrong(format!(
            "the model gave {} vectors for {count} texts",
            vectors.len()
        ))
    } else if !(1..=max).contains(&size) || vectors.iter().any(|vector| vector.len() != size) {
        wrong(format!(
            "the model's vectors are not all of one size, from 1 to {max}"
        ))
    } else if !vectors.iter().flatten().all(|value| value.is_finite()) {
        wrong("the model's vectors hold something other than numbers".to_owned())
    } else {
        Ok(vectors)
    }
}

#[cfg(feature = "local")]
#[async_trait]
impl Embedder for tenon_local::LocalEmbedder {
    fn identity(&self) -> String {
        self.identity()
    }

    async fn embed(&self, texts: Vec<String>, _: Purpose) -> Result<Vec<Vec<f32>>, BoxError> {
        self.embed(texts)
            .await
            .map_err(|error| error.message.into())
    }
}
