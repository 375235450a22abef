//! A limit, and what has been spent against it.

use std::fmt;

use schemars::JsonSchema;
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{self, MapAccess, Visitor, value::MapAccessDeserializer},
};
use tenon_core::{
    journal::UsageRecord,
    model::Usage,
    store::Sum,
    usage::{Cost, counts, money, sum, was_refused},
};

/// Smaller than any price, and larger than the rounding error in a sum of prices.
const EPSILON: f64 = 1e-10;

/// The most that may be spent. A plain number converts to a limit on money.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Limit {
    /// In the currency of the presets' prices.
    pub money: Option<f64>,
    /// Input, output and cached tokens together.
    pub tokens: Option<u64>,
    /// Attempts at a model call.
    pub calls: Option<u64>,
}

impl Limit {
    /// A limit on tokens.
    pub fn tokens(tokens: u64) -> Self {
        Self {
            tokens: Some(tokens),
            ..Self::default()
        }
    }

    /// A limit on calls.
    pub fn calls(calls: u64) -> Self {
        Self {
            calls: Some(calls),
            ..Self::default()
        }
    }

    /// Combines two limits: reaching either stops the run. Where both limit the same thing, `other`
    /// wins.
    pub fn and(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        Self {
            money: other.money.or(self.money),
            tokens: other.tokens.or(self.tokens),
            calls: other.calls.or(self.calls),
        }
    }

    /// Which part of the limit `spent` has reached, such as `8 of 8 calls spent`.
    pub(super) fn reached(&self, spent: &Spent) -> Option<String> {
        let count = |used: u64, max: Option<u64>, unit| {
            max.filter(|&max| used >= max)
                .map(|max| format!("{used} of {max} {unit}"))
        };
        let basis = if spent.has_estimates {
            ", with estimates for replies that gave no counts"
        } else {
            ""
        };
        let max = self.money.filter(|max| spent.money + EPSILON >= *max);
        max.map(|max| format!("{} of {}", money(spent.money), money(max)))
            .or_else(|| count(spent.tokens, self.tokens, "tokens"))
            .map(|how| format!("{how} spent{basis}"))
            .or_else(|| count(spent.calls, self.calls, "calls spent"))
    }
}

impl From<f64> for Limit {
    fn from(money: f64) -> Self {
        Self {
            money: Some(money),
            ..Self::default()
        }
    }
}

impl<'de> Deserialize<'de> for Limit {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(NumberOrTable)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Table {
    /// In the currency of the presets' prices.
    #[schemars(extend("x-zh" = "金额，币种与模型预设的价格一致。"))]
    money: Option<f64>,
    /// Cached ones too.
    #[schemars(extend("x-zh" = "token 数，含缓存。"))]
    tokens: Option<u64>,
    /// Attempts at a model call.
    #[schemars(extend("x-zh" = "模型调用次数。"))]
    calls: Option<u64>,
}

#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it gives the schema of a limit as config has it")]
pub(super) enum Written {
    Money(f64),
    Table(Table),
}

/// Unlike an untagged enum, it lets a table's own errors through, with their keys.
struct NumberOrTable;

impl<'de> Visitor<'de> for NumberOrTable {
    type Value = Limit;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an amount of money such as 2.50, or a table of `money`, `tokens` and `calls`")
    }

    fn visit_f64<E: de::Error>(self, money: f64) -> Result<Limit, E> {
        Ok(money.into())
    }

    fn visit_i64<E: de::Error>(self, money: i64) -> Result<Limit, E> {
        self.visit_f64(money as f64)
    }

    fn visit_u64<E: de::Error>(self, money: u64) -> Result<Limit, E> {
        self.visit_f64(money as f64)
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Limit, A::Error> {
        let Table {
            money,
            tokens,
            calls,
        } = Table::deserialize(MapAccessDeserializer::new(table))?;
        Ok(Limit {
            money,
            tokens,
            calls,
        })
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Spent {
    pub money: f64,
    pub tokens: u64,
    pub calls: u64,
    /// Reports have no estimates, so they then show less.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_estimates: bool,
}

impl Spent {
    /// What an attempt adds to an account, and a warning if part of that is a guess.
    pub fn of(record: &UsageRecord, estimate: Option<Usage>) -> (Self, Option<&'static str>) {
        let mut spent = Self {
            calls: 1,
            ..Self::default()
        };
        if was_refused(record) {
            return (spent, None);
        }
        let mut usage = record.usage;
        let mut price = record.price.unwrap_or_default();
        let mut guess = None;
        let lacks = |count, rate: Option<f64>| count > Some(0) && rate.is_none();
        if record.cost.is_none()
            && price.input.is_some()
            && (lacks(usage.cache_read, price.cache_read)
                || lacks(usage.cache_write, price.cache_write))
        {
            guess = Some("its price for cached tokens is unknown, so they count as other input");
        }
        price.cache_read = price.cache_read.or(price.input);
        price.cache_write = price.cache_write.or(price.input);
        if let Some(estimate) = estimate {
            usage.input = usage.input.or(estimate.input);
            usage.output = usage.output.or(estimate.output);
            spent.has_estimates = true;
            guess = Some("its token counts are unknown, so they are estimated from the text");
        }
        let cost = record.cost.or(Cost::of(usage, Some(price)).known);
        spent.money = cost.unwrap_or(0.0);
        spent.tokens = sum(counts(usage));
        (spent, guess)
    }

    pub fn plus(self, more: Self) -> Self {
        Self {
            money: self.money + more.money,
            tokens: self.tokens.saturating_add(more.tokens),
            calls: self.calls.saturating_add(more.calls),
            has_estimates: self.has_estimates || more.has_estimates,
        }
    }

    /// The money and tokens that it has more than `billed`, with its own count of calls.
    pub fn beyond(self, billed: Sum) -> Self {
        let money = self.money - billed.cost;
        Self {
            money: if money > EPSILON { money } else { 0.0 },
            tokens: self.tokens.saturating_sub(billed.tokens),
            ..self
        }
    }

    /// The opposite of `beyond`. A call is counted before it is billed, but only under a limit.
    pub fn with_billed(self, billed: Sum) -> Self {
        Self {
            money: self.money + billed.cost,
            tokens: self.tokens.saturating_add(billed.tokens),
            calls: self.calls.max(billed.calls),
            ..self
        }
    }
}
