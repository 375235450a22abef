//! Reads a string such as `"20"` or `"true"` as the value that it spells, where no string could fit.

use std::mem::discriminant;

use serde_json::Value;

use super::{NodeId, Rule, Schema, Type};

/// How many subschemas may be looked at for one call. Past that, its strings stay as they are.
const STEPS: usize = 100_000;
const MAX_DEPTH: usize = 32;

/// One level of the way to a value.
enum Segment<'a> {
    Key(&'a str),
    Index(usize),
}

impl Schema {
    /// Replaces each string in `value` that spells another type, if the schema takes that type there
    /// and no string. In any doubt the string stays, for the check to judge.
    pub fn coerce(&self, value: &mut Value) {
        let mut coercer = Coercer {
            schema: self,
            steps_left: STEPS,
        };
        coercer.coerce(value, &mut Vec::new());
    }
}

struct Coercer<'s> {
    schema: &'s Schema,
    steps_left: usize,
}

impl Coercer<'_> {
    fn coerce<'a>(&mut self, value: &'a mut Value, path: &mut Vec<Segment<'a>>) {
        if let Some(text) = value.as_str()
            && !path.is_empty()
            && !self.allows(0, path, value, 0)
            && let Some(meant) = spelled_by(text)
            && self.allows(0, path, &meant, 0)
        {
            *value = meant;
        }
        // `2.0` fits the type `integer`, but a tool that reads an integer would refuse it.
        if let Some(whole) = whole_number(value)
            && !self.allows(0, path, &Value::from(0.5), 0)
        {
            *value = whole.into();
        }
        if path.len() == MAX_DEPTH {
            return;
        }
        let mut descend = |segment, member| {
            path.push(segment);
            self.coerce(member, path);
            path.pop();
        };
        match value {
            Value::Object(members) => {
                for (key, member) in members {
                    descend(Segment::Key(key), member);
                }
            }
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    descend(Segment::Index(index), item);
                }
            }
            _ => {}
        }
    }

    /// False only if `node` certainly refuses any value of the type of `value` at `path`.
    fn allows(&mut self, node: NodeId, path: &[Segment], value: &Value, depth: usize) -> bool {
        if self.steps_left == 0 || depth > 4 * MAX_DEPTH {
            return true;
        }
        self.steps_left -= 1;
        let mut rules = self.schema.nodes[node].iter();
        rules.all(|rule| self.rule_allows(rule, path, value, depth + 1))
    }

    fn rule_allows(&mut self, rule: &Rule, path: &[Segment], value: &Value, depth: usize) -> bool {
        let mut allows = |node: &NodeId, path: &[Segment]| self.allows(*node, path, value, depth);
        let is_alike = |other: &Value| discriminant(other) == discriminant(value);
        match (rule, path) {
            (Rule::Never, _) => false,
            (Rule::Type(types), []) => types.iter().any(|it| it.includes(value)),
            (Rule::Type(types), [Segment::Key(_), ..]) => types.contains(&Type::Object),
            (Rule::Type(types), [Segment::Index(_), ..]) => types.contains(&Type::Array),
            (Rule::Const(expected), []) => is_alike(expected),
            (Rule::Enum(options), []) => options.iter().any(is_alike),
            (
                Rule::Properties {
                    named,
                    patterns,
                    additional,
                },
                [Segment::Key(key), rest @ ..],
            ) => {
                let additional = additional.as_ref().filter(|_| patterns.is_empty());
                let member = named.get(*key).or(additional);
                member.is_none_or(|node| allows(node, rest))
            }
            (Rule::Items { prefix, rest }, [Segment::Index(index), below @ ..]) => {
                let item = prefix.get(*index).or(rest.as_ref());
                item.is_none_or(|node| allows(node, below))
            }
            (Rule::Ref(node), _) => allows(node, path),
            (Rule::AllOf(nodes), _) => nodes.iter().all(|node| allows(node, path)),
            (Rule::AnyOf(nodes) | Rule::OneOf(nodes), _) => {
                nodes.iter().any(|node| allows(node, path))
            }
            _ => true,
        }
    }
}

/// The integer that a number such as `2.0` stands for exactly.
fn whole_number(value: &Value) -> Option<i64> {
    const LARGEST_EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    let number = value.as_f64().filter(|_| value.is_f64())?;
    (number.fract() == 0.0 && number.abs() < LARGEST_EXACT).then_some(number as i64)
}

/// The value that `text` is the JSON of, unless reading it would lose digits.
fn spelled_by(text: &str) -> Option<Value> {
    let text = text.trim();
    let text = match text {
        "True" | "TRUE" => "true",
        "False" | "FALSE" => "false",
        other => other.strip_suffix(".0").unwrap_or(other),
    };
    let value: Value = serde_json::from_str(text).ok()?;
    let is_rounded = value.is_f64() && !text.contains(['.', 'e', 'E']);
    (!is_rounded && depth_of(&value) <= MAX_DEPTH).then_some(value)
}

fn depth_of(value: &Value) -> usize {
    let deepest = match value {
        Value::Array(items) => items.iter().map(depth_of).max(),
        Value::Object(members) => members.values().map(depth_of).max(),
        _ => None,
    };
    1 + deepest.unwrap_or(0)
}
