//! JSON values as JSON Schema compares them: `1` is `1.0`, and an object's keys have no order.

use std::cmp::Ordering;

use serde_json::{Map, Number, Value};

pub(super) fn compare(left: &Value, right: &Value) -> Ordering {
    match (left, right) {
        (Value::Bool(left), Value::Bool(right)) => left.cmp(right),
        (Value::Number(left), Value::Number(right)) => compare_numbers(left, right),
        (Value::String(left), Value::String(right)) => left.cmp(right),
        (Value::Array(left), Value::Array(right)) => {
            let items = left
                .iter()
                .zip(right)
                .map(|(left, right)| compare(left, right));
            left.len()
                .cmp(&right.len())
                .then_with(|| first_difference(items))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.len().cmp(&right.len()).then_with(|| {
                let pairs = sorted(left).into_iter().zip(sorted(right));
                first_difference(pairs.map(|(left, right)| {
                    left.0.cmp(right.0).then_with(|| compare(left.1, right.1))
                }))
            })
        }
        _ => rank(left).cmp(&rank(right)),
    }
}

fn first_difference(mut orderings: impl Iterator<Item = Ordering>) -> Ordering {
    orderings
        .find(|ordering| ordering.is_ne())
        .unwrap_or(Ordering::Equal)
}

fn sorted(map: &Map<String, Value>) -> Vec<(&String, &Value)> {
    let mut members = Vec::from_iter(map);
    members.sort_unstable_by_key(|(key, _)| *key);
    members
}

fn rank(value: &Value) -> u8 {
    match value {
        Value::Null => 0,
        Value::Bool(_) => 1,
        Value::Number(_) => 2,
        Value::String(_) => 3,
        Value::Array(_) => 4,
        Value::Object(_) => 5,
    }
}

/// Exact, even for integers that a float cannot hold.
pub(super) fn compare_numbers(left: &Number, right: &Number) -> Ordering {
    let key = |number: &Number| {
        let float = number.as_f64().unwrap_or_default();
        (float, number.as_i128().unwrap_or(float as i128))
    };
    key(left)
        .partial_cmp(&key(right))
        .unwrap_or(Ordering::Equal)
}

pub(super) fn are_unique(items: &[Value]) -> bool {
    let mut items = Vec::from_iter(items);
    items.sort_unstable_by(|left, right| compare(left, right));
    items.is_sorted_by(|left, right| compare(left, right).is_lt())
}

/// By the numbers' decimal digits, so that 0.3 is a multiple of 0.1.
pub(super) fn is_multiple(number: &Number, factor: &Number) -> bool {
    let (Some((digits, exponent)), Some((divisor, divisor_exponent))) =
        (decimal(number), decimal(factor))
    else {
        return false;
    };
    let shift = exponent.abs_diff(divisor_exponent);
    if exponent >= divisor_exponent {
        return (0..shift).fold(digits % divisor, |rest, _| rest * 10 % divisor) == 0;
    }
    let scaled = 10_u128
        .checked_pow(shift)
        .and_then(|scale| scale.checked_mul(divisor));
    digits == 0 || scaled.is_some_and(|divisor| digits % divisor == 0)
}

/// The number's digits, and the power of ten that they are multiplied by.
fn decimal(number: &Number) -> Option<(u128, i32)> {
    if let Some(whole) = number.as_i128() {
        return Some((whole.unsigned_abs(), 0));
    }
    let text = format!("{:e}", number.as_f64()?.abs());
    let (mantissa, exponent) = text.split_once('e')?;
    let digits = mantissa.replace('.', "");
    let exponent = exponent.parse::<i32>().ok()? + 1 - i32::try_from(digits.len()).ok()?;
    Some((digits.parse().ok()?, exponent))
}

/// How many values `value` is made of.
pub(super) fn count(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(count).sum(),
        Value::Object(members) => members.values().map(count).sum(),
        _ => 0,
    }
}
