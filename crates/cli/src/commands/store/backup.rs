//! `tenon store backup`.

use std::path::Path;

use serde_json::json;
use tenon_agent::{setup::StorePlace, sqlite::SqliteStore};

use crate::{
    args::Common,
    exit::{Exit, Failure},
    interrupt::Interrupt,
    launch,
};

pub async fn run(common: &Common, file: &Path) -> Result<Exit, Failure> {
    let config = launch::setup(common)?.skip_changed().read()?;
    let StorePlace::File(store) = config.store_place()? else {
        return Err(Failure::usage(
            "the store is in PostgreSQL: back it up with `pg_dump`, or use `tenon store copy`",
        ));
    };
    let copying = SqliteStore::back_up(&store, file);
    let bytes = Interrupt::listen()?.or_cancel(copying).await??;
    let store = store.to_string_lossy();
    let file = file.to_string_lossy();
    let json = json!({ "store": store, "file": file, "bytes": bytes });
    common.print(
        &json,
        &format!("Backed up {store} to {file} ({bytes} bytes)."),
    )?;
    Ok(Exit::Done)
}
