//! The way in for `fuzz/`.

use hyper::{Method, Uri};

use crate::{Target, http};

/// Where a request with this method and address would be sent.
pub fn target_of(method: &Method, uri: &Uri) -> Option<Target> {
    http::target_of(method, uri)
}
