//! Adding up what requests used and cost.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    journal::UsageRecord,
    model::{ModelErrorKind, Price, Usage},
};

const TOKENS_PER_PRICE: f64 = 1e6;

/// What some requests used, each priced by the model that served it. The sums hold what is known:
/// `uncounted` and `unpriced` say how many requests they leave something out of.
///
/// ```
/// let total = tenon_core::usage::Total::default();
/// assert_eq!((total.calls, total.is_partial(), total.cost_text().as_str()), (0, false, "0.0000"));
/// ```
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, JsonSchema)]
#[serde(into = "TotalJson")]
#[non_exhaustive]
pub struct Total {
    /// Attempts at a model call, failed ones too.
    pub calls: u64,
    /// Input tokens, without the cached ones.
    pub input: Option<u64>,
    /// Output tokens.
    pub output: Option<u64>,
    /// Tokens read from the cache.
    pub cache_read: Option<u64>,
    /// Tokens written to the cache.
    pub cache_write: Option<u64>,
    /// The cost, as far as it is known; `None` if none of it is.
    pub cost: Option<f64>,
    /// Calls whose provider left out a count.
    pub uncounted: u64,
    /// Calls whose cost is not wholly known, for want of a price or a count.
    pub unpriced: u64,
}

/// The JSON form of [`Total`]. It adds `partial`, so that no reader has to work that out.
#[derive(Serialize, JsonSchema)]
struct TotalJson {
    calls: u64,
    input: Option<u64>,
    output: Option<u64>,
    cache_read: Option<u64>,
    cache_write: Option<u64>,
    cost: Option<f64>,
    partial: bool,
    uncounted: u64,
    unpriced: u64,
}

impl Total {
    /// Adds one attempt.
    pub fn add(&mut self, record: &UsageRecord) {
        self.calls += 1;
        if was_refused(record) {
            return;
        }
        let usage = record.usage;
        let cost = record
            .cost
            .map_or_else(|| Cost::of(usage, record.price), Cost::reported);
        self.merge(&Self {
            calls: 0,
            input: usage.input,
            output: usage.output,
            cache_read: usage.cache_read,
            cache_write: usage.cache_write,
            cost: cost.known,
            uncounted: u64::from(usage.input.and(usage.output).is_none()),
            unpriced: u64::from(!cost.is_whole),
        });
    }

    /// Adds another total.
    pub fn merge(&mut self, more: &Self) {
        self.calls += more.calls;
        let counts = [more.input, more.output, more.cache_read, more.cache_write];
        for (sum, count) in self.counts_mut().into_iter().zip(counts) {
            *sum = count.map(|n| n.saturating_add(sum.unwrap_or(0))).or(*sum);
        }
        let sum = more.cost.map(|more| more + self.cost.unwrap_or(0.0));
        self.cost = sum.or(self.cost);
        self.uncounted += more.uncounted;
        self.unpriced += more.unpriced;
    }

    pub(crate) fn counts_mut(&mut self) -> [&mut Option<u64>; 4] {
        [
            &mut self.input,
            &mut self.output,
            &mut self.cache_read,
            &mut self.cache_write,
        ]
    }

    /// Whether a count or a price is missing from it.
    pub fn is_partial(&self) -> bool {
        self.uncounted > 0 || self.unpriced > 0
    }

    /// All the tokens that are known.
    pub fn tokens(&self) -> u64 {
        sum([self.input, self.output, self.cache_read, self.cache_write])
    }

    /// The share of the input that was read from the cache, from 0 to 1, if the providers said.
    pub fn cache_hit_rate(&self) -> Option<f64> {
        let input = sum([self.input, None, self.cache_read, self.cache_write]);
        let read = self.cache_read.filter(|_| input > 0)?;
        Some(read as f64 / input as f64)
    }

    /// The cost for programs: `None` if none of it is known.
    pub fn rounded_cost(&self) -> Option<f64> {
        // Sums of decimals pick up binary noise in their last digits.
        let cost = self.cost.map(|cost| (cost * 1e12).round() / 1e12);
        match self.unpriced {
            0 => cost.or(Some(0.0)),
            _ => cost.filter(|&cost| cost > 0.0),
        }
    }

    /// The cost for people: `0.0123`, `0.0123 + unknown` or `unknown`.
    pub fn cost_text(&self) -> String {
        match (self.cost, self.unpriced) {
            (cost, 0) => money(cost.unwrap_or(0.0)),
            (Some(cost), _) if cost > 0.0 => format!("{} + unknown", money(cost)),
            _ => "unknown".into(),
        }
    }
}

impl<'a> FromIterator<&'a UsageRecord> for Total {
    fn from_iter<I: IntoIterator<Item = &'a UsageRecord>>(records: I) -> Self {
        let mut total = Self::default();
        records.into_iter().for_each(|record| total.add(record));
        total
    }
}

/// What one attempt cost; `None` if a price or a count that it needs is missing.
pub fn cost(record: &UsageRecord) -> Option<f64> {
    let total = Total::from_iter([record]);
    (total.unpriced == 0).then(|| total.cost.unwrap_or(0.0))
}

/// What some tokens cost.
pub struct Cost {
    /// As far as it is known.
    pub known: Option<f64>,
    /// Whether no count or price was missing.
    pub is_whole: bool,
}

impl Cost {
    fn reported(cost: f64) -> Self {
        Self {
            known: Some(cost),
            is_whole: true,
        }
    }

    /// The cost of `usage` at `price`.
    pub fn of(usage: Usage, price: Option<Price>) -> Self {
        let price = price.unwrap_or_default();
        // Providers leave the cache's counts out when nothing was cached.
        let cached = |count: Option<u64>, rate| (count > Some(0)).then_some((count, rate));
        let items = [
            Some((usage.input, price.input)),
            Some((usage.output, price.output)),
            cached(usage.cache_read, price.cache_read),
            cached(usage.cache_write, price.cache_write),
        ];
        let costs = items.into_iter().flatten().map(|item| match item {
            (_, Some(0.0)) | (Some(0), _) => Some(0.0),
            (count, rate) => Some(count? as f64 * rate? / TOKENS_PER_PRICE),
        });
        Self {
            known: costs.clone().flatten().reduce(|a, b| a + b),
            is_whole: costs.clone().all(|cost| cost.is_some()),
        }
    }
}

/// Whether the provider refused the request before the model did any work. A request that was cut
/// off, timed out or was cancelled may still be billed.
pub fn was_refused(record: &UsageRecord) -> bool {
    use ModelErrorKind::*;
    let is_refusal = record.error.as_ref().is_some_and(|error| {
        error.status >= Some(300) || !matches!(error.kind, Other | Incomplete | Timeout | Protocol)
    });
    is_refusal && !record.broke_off && record.usage == Usage::default()
}

/// Input, output, cache reads and cache writes.
pub fn counts(usage: Usage) -> [Option<u64>; 4] {
    [
        usage.input,
        usage.output,
        usage.cache_read,
        usage.cache_write,
    ]
}

/// The sum of the counts that are known.
pub fn sum(counts: [Option<u64>; 4]) -> u64 {
    counts.into_iter().flatten().fold(0, u64::saturating_add)
}

/// Four decimals, or as many as it takes not to show something as nothing.
pub fn money(amount: f64) -> String {
    let decimals = if amount > 0.0 {
        (1.0 - amount.log10().floor()).clamp(4.0, 12.0)
    } else {
        4.0
    };
    format!("{amount:.*}", decimals as usize)
}

impl From<Total> for TotalJson {
    fn from(total: Total) -> Self {
        Self {
            calls: total.calls,
            input: total.input,
            output: total.output,
            cache_read: total.cache_read,
            cache_write: total.cache_write,
            cost: total.rounded_cost(),
            partial: total.is_partial(),
            uncounted: total.uncounted,
            unpriced: total.unpriced,
        }
    }
}
