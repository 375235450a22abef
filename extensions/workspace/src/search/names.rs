//! Finding the paths that match a pattern.

use std::path::Path;

use globset::{Candidate, GlobBuilder, GlobMatcher};
use tokio_util::sync::CancellationToken;

use super::{
    Glob,
    listing::Listing,
    walk::{Found, Visitor},
};
use crate::tool::Action;

const LONGEST_PATTERN: usize = 1024;
pub(super) const WILDCARDS: [char; 5] = ['*', '?', '[', '{', '\\'];

/// The folder that `pattern`, taken from `base`, starts in, and the pattern from there.
pub(super) fn split<'a>(base: Option<&str>, pattern: &'a str) -> (String, &'a str) {
    let wildcard = pattern.find(WILDCARDS);
    let slash = pattern[..wildcard.unwrap_or(pattern.len())].rfind('/');
    let (folder, rest) = match pattern.split_at(slash.map_or(0, |slash| slash + 1)) {
        (_, "" | "." | ".." | "~") => (pattern, "*"),
        parts => parts,
    };
    match base.filter(|_| !Path::new(folder).starts_with("~")) {
        Some(base) => (
            Path::new(base).join(folder).to_string_lossy().into_owned(),
            rest,
        ),
        None => (folder.to_owned(), rest),
    }
}

pub(super) fn matcher(pattern: &str) -> Result<GlobMatcher, String> {
    // Compiling panics on a pattern that is too large or too deeply nested.
    if pattern.len() > LONGEST_PATTERN || pattern.matches('{').count() > 16 {
        return Err("the glob is too long; search in several calls".into());
    }
    let glob = GlobBuilder::new(pattern)
        .literal_separator(true)
        .empty_alternates(true)
        .build();
    Ok(glob.map_err(|error| error.to_string())?.compile_matcher())
}

pub(super) struct NameSearch {
    matcher: GlobMatcher,
    only_folders: bool,
    /// How far down a match can be.
    pub(super) depth: Option<usize>,
}

impl NameSearch {
    pub(super) fn new(pattern: &str) -> Result<Self, String> {
        let path = pattern.trim_end_matches('/');
        Ok(Self {
            matcher: matcher(path)?,
            only_folders: path != pattern,
            depth: (!path.contains("**")).then(|| path.split('/').count()),
        })
    }
}

impl Visitor for NameSearch {
    fn tool(&self) -> &'static str {
        Glob::NAME
    }

    fn visits_folders(&self) -> bool {
        true
    }

    fn visit(&mut self, found: Found<'_>, listing: &mut Listing, _: &CancellationToken) {
        let Found {
            path,
            is_folder,
            target,
            root,
        } = found;
        // Comparing bytes is several times quicker than comparing components.
        let whole = path.as_os_str().as_encoded_bytes();
        let below = whole.get(root.real.as_os_str().len()..).unwrap_or(whole);
        let below = below.strip_prefix(b"/").unwrap_or(below);
        let candidate = Candidate::from_bytes(below);
        if (is_folder || !self.only_folders) && self.matcher.is_match_candidate(&candidate) {
            listing.push(&(root.name_of(path) + if is_folder { "/" } else { "" }));
        }
        let is_above_matches = |depth| below.split(|&byte| byte == b'/').count() < depth;
        if target.is_some_and(Path::is_dir) && self.depth.is_none_or(is_above_matches) {
            listing.skip_link(&root.name_of(path));
        }
    }
}
