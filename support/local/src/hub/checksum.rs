//! Checking a download against its ETag.

use sha1::Sha1;
use sha2::{Digest, Sha256};

/// Hashes a file the way the hub did for its ETag.
pub(super) enum Checksum {
    /// Large files.
    Sha256(Sha256),
    /// Small files: Git's id for the blob.
    GitBlob(Sha1),
}

impl Checksum {
    /// `None` if the ETag is not a hash of either kind.
    pub(super) fn for_etag(etag: &str, size: u64) -> Option<Self> {
        match etag.len() {
            _ if !etag.bytes().all(|byte| byte.is_ascii_hexdigit()) => None,
            64 => Some(Self::Sha256(Sha256::new())),
            40 => Some(Self::GitBlob(Sha1::new_with_prefix(format!(
                "blob {size}\0"
            )))),
            _ => None,
        }
    }

    pub(super) fn update(&mut self, bytes: &[u8]) {
        match self {
            Self::Sha256(hash) => hash.update(bytes),
            Self::GitBlob(hash) => hash.update(bytes),
        }
    }

    pub(super) fn matches(self, etag: &str) -> bool {
        etag.eq_ignore_ascii_case(&match self {
            Self::Sha256(hash) => format!("{:x}", hash.finalize()),
            Self::GitBlob(hash) => format!("{:x}", hash.finalize()),
        })
    }
}
