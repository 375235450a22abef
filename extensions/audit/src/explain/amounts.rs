//! Tokens and money, as text.

use crate::page::count;

pub(super) fn approximate_tokens(tokens: u64) -> String {
    format!("~{}", count(tokens, "token"))
}

pub(super) fn money(cost: f64) -> String {
    format!("cost {cost:.4}")
}

pub(super) fn counts(
    [input, output]: [Option<u64>; 2],
    [read, written]: [u64; 2],
) -> [Option<String>; 4] {
    [
        input.map(|tokens| format!("{tokens} in")),
        (read > 0).then(|| format!("{read} from cache")),
        (written > 0).then(|| format!("{written} to cache")),
        output.map(|tokens| format!("{tokens} out")),
    ]
}
