//! Turns arbitrary names into ones that every provider accepts.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

const MAX_LENGTH: usize = 64;
const MAX_SERVER_LENGTH: usize = 32;
const TAG: usize = 8;

pub(crate) fn hash(text: &str, digits: usize) -> String {
    let digest = Sha256::digest(text);
    let bytes = digest.iter().take(digits / 2);
    bytes.map(|byte| format!("{byte:02x}")).collect()
}

fn cleaned(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

/// `mcp__SERVER__` for each. None begins with another, so two servers' tools never meet.
pub(crate) fn prefixes(servers: &[&str]) -> Vec<String> {
    let single_underscores = |name: &str| {
        let name = cleaned(name);
        let words: Vec<_> = name.split('_').filter(|word| !word.is_empty()).collect();
        words.join("_")
    };
    let names = distinct(servers, MAX_SERVER_LENGTH, single_underscores);
    names.iter().map(|name| format!("mcp__{name}__")).collect()
}

pub(super) fn under(prefix: &str, names: &[&str]) -> Vec<String> {
    let names = distinct(names, MAX_LENGTH - prefix.len(), cleaned);
    names.iter().map(|name| format!("{prefix}{name}")).collect()
}

/// Makes `names` valid and distinct. A valid one is kept. One that is cut, loses letters or clashes
/// gets a tag hashed from itself, so the order does not matter. Of equal names, the first is kept.
fn distinct(names: &[&str], max_length: usize, clean: impl Fn(&str) -> String) -> Vec<String> {
    let plain: Vec<_> = names.iter().map(|name| clean(name)).collect();
    let mut uses = HashMap::<&str, usize>::new();
    plain
        .iter()
        .for_each(|name| *uses.entry(name).or_default() += 1);
    let fits = |plain: &str| (1..=max_length).contains(&plain.len());
    let mut taken = HashMap::new();
    for (index, (name, plain)) in names.iter().zip(&plain).enumerate() {
        if fits(plain) && (name == plain || (name.is_ascii() && uses[plain.as_str()] == 1)) {
            taken.entry(plain.clone()).or_insert(index);
        }
    }
    let choose = |(index, (name, plain)): (usize, (&&str, &String))| {
        let stem = plain[..plain.len().min(max_length - TAG - 1)].trim_matches('_');
        let mut chosen = plain.clone();
        let mut tag = (*name).to_owned();
        let mut is_free = taken.get(plain) == Some(&index);
        while !is_free {
            tag = hash(&tag, TAG);
            chosen = format!("{stem}_{tag}").trim_start_matches('_').to_owned();
            is_free = *taken.entry(chosen.clone()).or_insert(index) == index;
        }
        chosen
    };
    names.iter().zip(&plain).enumerate().map(choose).collect()
}
