//! The way in for `fuzz/`.

use crate::{
    entry::{Entry, Speaker},
    index::Index,
    text::{
        account,
        address::Address,
        decode, scan,
        whole::{Mention, Needle, Style},
    },
};

/// Where each link starts, and the ways to read it.
pub fn links(text: &str) -> Vec<(usize, Vec<&str>)> {
    let links = scan::links(text).into_iter();
    links.map(|link| (link.at, link.spellings)).collect()
}

/// The hosts that programs may take `link` to lead to.
pub fn hosts(link: &str) -> Vec<String> {
    let readings = Address::readings(link).into_iter();
    readings.map(|address| address.host).collect()
}

/// The email addresses in `text`.
pub fn emails(text: &str) -> Vec<&str> {
    scan::emails(text)
}

/// The account and telephone numbers in `text`.
pub fn numbers(text: &str) -> Vec<String> {
    [account::accounts(text), account::telephones(text)].concat()
}

/// `text` without the escapes of JSON and HTML.
pub fn unescaped(text: &str) -> String {
    decode::unescaped(text).into_owned()
}

/// `text` with every disguise undone.
pub fn decoded(text: &str) -> String {
    decode::decoded(text)
}

/// What `text` holds in base64 or hexadecimal.
pub fn unpacked(text: &str) -> Vec<String> {
    decode::unpacked(text)
}

/// What is taken for `value` in `text`, by each way to search that finds it.
pub fn find<'a>(value: &str, text: &'a str) -> Vec<&'a str> {
    let cues = ["file".to_owned()];
    let mut found = Vec::new();
    for mention in [Mention::Anywhere, Mention::AsAddressee, Mention::ByName] {
        let needle = Needle::new(value, &cues).mentioned(mention);
        for style in [Style::Prose, Style::Instructions, Style::Data] {
            let start = needle.find(text, style);
            found.extend(start.map(|at| &text[at..at + needle.value.len()]));
        }
    }
    found
}

/// Whether the index of words has `text` searched for `value`.
pub fn is_candidate(value: &str, text: &str) -> bool {
    let mut index = Index::default();
    let speaker = Speaker::Approval(text.into());
    index.entries.push(Entry::new(0, 0, speaker));
    index.index_words();
    index.words.candidates(value).count() > 0
}
