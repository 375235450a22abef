//! Stands in for `document.rs` in a build without the feature `documents`.

use std::{io, path::Path, sync::Arc};

use tokio_util::sync::CancellationToken;

pub(super) fn text(_: &Path, _: &[u8], _: &CancellationToken) -> io::Result<Option<Arc<str>>> {
    Ok(None)
}

pub(super) fn remark(_: &Path, _: &[u8], _: Option<&str>, _: u64) -> Option<String> {
    None
}
