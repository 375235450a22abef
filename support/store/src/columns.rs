//! Values as every store's columns hold them.

use std::path::{Path, PathBuf};

use tenon_core::{store::Sum, usage::Total};

/// A total's whole numbers, in the order of the ledger's columns. Its cost comes after them.
pub(crate) type Counts = [Option<i64>; 7];

pub(crate) fn counts_of(total: &Total) -> Counts {
    let counts = [
        Some(total.calls),
        total.input,
        total.output,
        total.cache_read,
        total.cache_write,
        Some(total.uncounted),
        Some(total.unpriced),
    ];
    counts.map(|count| count.map(to_sql_integer))
}

pub(crate) fn total_of(counts: Counts, cost: Option<f64>) -> Total {
    let [
        calls,
        input,
        output,
        cache_read,
        cache_write,
        uncounted,
        unpriced,
    ] = counts.map(|count| count.map(i64::cast_unsigned));
    let mut total = Total::default();
    total.calls = calls.unwrap_or(0);
    total.input = input;
    total.output = output;
    total.cache_read = cache_read;
    total.cache_write = cache_write;
    total.uncounted = uncounted.unwrap_or(0);
    total.unpriced = unpriced.unwrap_or(0);
    total.cost = cost;
    total
}

/// From the columns of the ledger's sums, which are null if nothing was spent.
pub(crate) fn sum_of(counts: [Option<i64>; 3], cost: Option<f64>) -> Sum {
    let mut sum = Sum::default();
    [sum.calls, sum.tokens, sum.partial] = counts.map(|count| count.unwrap_or(0).cast_unsigned());
    sum.cost = cost.unwrap_or(0.0);
    sum
}

/// Equal for paths that Rust holds equal, such as `/a/b` and `/a//b/`.
pub(crate) fn folder_key(folder: &Path) -> Vec<u8> {
    let plain: PathBuf = folder.components().collect();
    plain.into_os_string().into_encoded_bytes()
}

/// Saturates, since SQL's integers are signed. No position or id comes near the limit.
pub(crate) fn to_sql_integer(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
