//! Lasting stores for the Tenon agent runtime: implementations of [`tenon_core::Store`].
//!
//! | Feature | Store |
//! |---|---|
//! | `sqlite` (default) | `SqliteStore`: one file, shared by the processes of one machine |
//! | `postgres` | `PostgresStore`: one database, shared by many machines |
//!
//! With both, `Database` copies either kind into either kind.

#[cfg(any(feature = "postgres", feature = "sqlite"))]
mod columns;
#[cfg(all(feature = "postgres", feature = "sqlite"))]
mod copy;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
mod digest;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
mod json;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "sqlite")]
mod sqlite;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
mod state;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
mod upgrade;

#[cfg(all(feature = "postgres", feature = "sqlite"))]
pub use copy::{Copied, Counts, Database};
#[cfg(feature = "postgres")]
pub use postgres::{PostgresServer, PostgresStore, PostgresUrl};
#[cfg(feature = "sqlite")]
pub use sqlite::SqliteStore;
