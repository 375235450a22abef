//! Lists of names that are written as one string, such as `"cat head sha*sum"`.

use tenon_kit::wildcard;

/// Whether `word` matches one of the space-separated `*` patterns of `list`.
pub(crate) fn listed(list: &str, word: &str) -> bool {
    let mut patterns = list.split_ascii_whitespace();
    patterns.any(|pattern| wildcard::matches(pattern, word))
}
