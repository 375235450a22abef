//! The index behind Tenon's retrieval and wiki extensions.
//!
//! An [`Index`] keeps the passages of some files on disk. [`Index::update`] reads what changed,
//! [`Index::embed`] adds vectors, and [`Index::search`] ranks by both. Inside a run,
//! [`Index::catch_up`] does the first two with a limit on how long the run waits.
//!
//! ```
//! use std::path::Path;
//! use tenon_index::{Format, Index, Passage, Sources};
//!
//! struct Plain;
//!
//! impl Format for Plain {
//!     fn name(&self) -> &str { "plain-1" }
//!     fn wants(&self, _: &Path) -> bool { true }
//!     fn read(&self, _: &Path, bytes: Vec<u8>) -> Result<Vec<Passage>, String> {
//!         Ok(Passage::of_plain(&String::from_utf8_lossy(&bytes)))
//!     }
//! }
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let cache = tempfile::tempdir()?;
//! # let notes = tempfile::tempdir()?;
//! std::fs::write(notes.path().join("tea.txt"), "Warm the pot first.")?;
//! let index = Index::new(cache.path(), Sources::new([notes.path()]), Plain, None);
//! index.update(|_| {}).await?;
//! let best = index.search("pot", None).await?.next().ok_or("nothing was found")??;
//! assert_eq!(best.passage.text, "Warm the pot first.");
//! # Ok(()) }
//! ```

mod catch_up;
mod embed;
mod error;
mod index;
mod prompt;
mod rank;
mod relevance;
mod split;
mod store;
mod terms;
mod update;
mod viewer;
mod walk;

pub use embed::{Embedder, Embeddings, Environment, Purpose};
pub use error::Error;
pub use index::{Format, Index, Progress, Stage};
pub use prompt::{Budget, look_up, shown_path};
pub use rank::{Hit, Ranking};
pub use split::{Passage, Place};
pub use update::{Skipped, Updated};
pub use viewer::Viewer;
pub use walk::{File, Sources};

/// Stable across releases and machines, since it is stored. It is never 0.
fn hash(bytes: &[u8]) -> u64 {
    use sha2::Digest;
    let digest = sha2::Sha256::digest(bytes);
    let first = digest.iter().take(8);
    first
        .fold(0, |hash, &byte| hash << 8 | u64::from(byte))
        .max(1)
}

fn hash_path(path: &std::path::Path) -> u64 {
    hash(path.as_os_str().as_encoded_bytes())
}
