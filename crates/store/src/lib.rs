//! Lasting stores for the Tenon agent runtime: implementations of [`tenon_core::Store`].
//!
//! | Feature | Store |
//! |---|---|
//! | `sqlite` (default) | `SqliteStore`: one file, shared by the processes of one machine |

#[cfg(feature = "sqlite")]
mod json;
#[cfg(feature = "sqlite")]
mod sqlite;

#[cfg(feature = "sqlite")]
pub use sqlite::SqliteStore;
