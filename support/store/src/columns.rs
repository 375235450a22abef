//! Values as every store's columns hold them.

use std::path::{Path, PathBuf};

/// Equal for paths that Rust holds equal, such as `/a/b` and `/a//b/`.
pub(crate) fn folder_key(folder: &Path) -> Vec<u8> {
    let plain: PathBuf = folder.components().collect();
    plain.into_os_string().into_encoded_bytes()
}

/// Saturates, since SQL's integers are signed. No position or id comes near the limit.
pub(crate) fn to_sql_integer(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
