//! Checks a value against a compiled schema, in a bounded number of steps.

use std::{collections::HashMap, mem::replace, ptr};

use fancy_regex::Regex;
use serde_json::{Map, Value};

use super::{Mismatch, NodeId, Rule, Schema, Type, message, values};

/// A check may apply this many subschemas, and so many more for each part of the value.
const STEPS: usize = 200_000;
const STEPS_PER_VALUE: usize = 1_000;
const MAX_DEPTH: usize = 500;

impl Schema {
    /// The first `limit` ways in which `value` does not fit; none if it does. A value that cannot be
    /// checked within the bounds does not fit.
    pub fn mismatches(&self, value: &Value, limit: usize) -> Vec<Mismatch> {
        let mut checker = Checker {
            schema: self,
            steps_left: STEPS + STEPS_PER_VALUE * values::count(value),
            depth: 0,
            wanted: 0,
            mismatches: Vec::new(),
            evaluated: Vec::new(),
            open_references: Vec::new(),
            known: HashMap::new(),
        };
        // Most values fit, so the first pass makes no messages.
        match checker.check(0, value) {
            Ok(true) => return Vec::new(),
            Ok(false) => {
                checker.wanted = limit;
                _ = checker.check(0, value);
            }
            Err(TooComplex) => {}
        }
        if checker.mismatches.is_empty() {
            let message = "it is too complex to check against the schema".to_owned();
            let path = String::new();
            return vec![Mismatch { path, message }];
        }
        for mismatch in &mut checker.mismatches {
            mismatch.path = mismatch.path.chars().skip(1).collect();
        }
        checker.mismatches
    }
}

/// Ends the whole check, so that no `not` can turn it into a pass.
struct TooComplex;

type Fits = Result<bool, TooComplex>;

struct Checker<'a> {
    schema: &'a Schema,
    steps_left: usize,
    depth: usize,
    /// How many more mismatches are to be described. With none, a check stops at the first.
    wanted: usize,
    mismatches: Vec<Mismatch>,
    /// The positions of the present value's members that keywords have looked at.
    evaluated: Vec<usize>,
    open_references: Vec<(NodeId, *const Value)>,
    /// What references came to. Without it, each level of a recursive union would multiply the work.
    known: HashMap<(NodeId, *const Value), bool>,
}

impl Checker<'_> {
    fn check(&mut self, node: NodeId, value: &Value) -> Fits {
        if self.steps_left == 0 || self.depth == MAX_DEPTH {
            return Err(TooComplex);
        }
        self.steps_left -= 1;
        self.depth += 1;
        let first_evaluated = self.evaluated.len();
        let mut fits = true;
        for rule in &self.schema.nodes[node] {
            let evaluated = self.evaluated.len();
            fits &= self.apply(rule, value, first_evaluated)?;
            if let Rule::Contains {
                evaluates: false, ..
            }
            | Rule::Dependent {
                evaluates: false, ..
            } = rule
            {
                self.evaluated.truncate(evaluated);
            }
            if self.is_settled(fits) {
                break;
            }
        }
        if !fits {
            self.evaluated.truncate(first_evaluated);
        }
        self.depth -= 1;
        Ok(fits)
    }

    fn apply(&mut self, rule: &Rule, value: &Value, first_evaluated: usize) -> Fits {
        let fits = match (rule, value) {
            (Rule::Required { keys, when }, Value::Object(members)) => {
                let applies = when.as_ref().is_none_or(|key| members.contains_key(key));
                return Ok(!applies || self.required(keys, members));
            }
            (
                Rule::Properties {
                    named,
                    patterns,
                    additional,
                },
                Value::Object(members),
            ) => {
                return self.properties(named, patterns, *additional, members);
            }
            (Rule::PropertyNames(node), Value::Object(members)) => {
                return self.property_names(*node, members);
            }
            (Rule::Dependent { key, node, .. }, Value::Object(members))
                if members.contains_key(key) =>
            {
                return self.check(*node, value);
            }
            (Rule::Items { prefix, rest }, Value::Array(items)) => {
                return self.items(prefix, *rest, items);
            }
            (Rule::Contains { node, min, max, .. }, Value::Array(items)) => {
                let found = self.count_items(*node, items)?;
                let fits = (min.unwrap_or(1)..=max.unwrap_or(usize::MAX)).contains(&found);
                return Ok(fits || self.fail(&|| message::contains(value, found, *min, *max)));
            }
            (Rule::AllOf(nodes), _) => return self.all_of(nodes, value),
            (Rule::AnyOf(nodes), _) => {
                // Each branch that fits adds to what has been evaluated.
                let enough = if self.schema.tracks_evaluated {
                    usize::MAX
                } else {
                    1
                };
                self.count_branches(nodes, value, enough)? > 0
            }
            (Rule::OneOf(nodes), _) => {
                let fitting = self.count_branches(nodes, value, 2)?;
                return Ok(fitting == 1 || self.fail(&|| message::one_of(value, fitting)));
            }
            (Rule::Not(node, _), _) => !self.probe(*node, value)?,
            (
                Rule::If {
                    condition,
                    then,
                    otherwise,
                },
                _,
            ) => {
                let branch = if self.probe(*condition, value)? {
                    then
                } else {
                    otherwise
                };
                return branch.map_or(Ok(true), |node| self.check(node, value));
            }
            (Rule::Ref(node), _) => return self.reference(*node, value),
            (Rule::Unevaluated(of, node), _) if of.includes(value) => {
                return self.unevaluated(*of, *node, value, first_evaluated);
            }
            _ => holds(rule, value)?,
        };
        Ok(fits || self.fail(&|| rule.complaint(value)))
    }

    fn required(&mut self, keys: &[String], members: &Map<String, Value>) -> bool {
        let mut fits = true;
        for key in keys.iter().filter(|key| !members.contains_key(*key)) {
            fits = self.fail(&|| format!("{} is a required property", Value::from(key.as_str())));
        }
        fits
    }

    fn properties(
        &mut self,
        named: &HashMap<String, NodeId>,
        patterns: &[(Regex, NodeId)],
        additional: Option<NodeId>,
        members: &Map<String, Value>,
    ) -> Fits {
        let mut fits = true;
        let mut unexpected = Vec::new();
        for (position, (key, value)) in members.iter().enumerate() {
            let mut is_declared = false;
            if let Some(node) = named.get(key) {
                is_declared = true;
                fits &= self.member(*node, position, Some(key), value)?;
            }
            for (pattern, node) in patterns {
                if is_match(pattern, key)? {
                    is_declared = true;
                    fits &= self.member(*node, position, Some(key), value)?;
                }
            }
            match additional.filter(|_| !is_declared) {
                Some(node) if matches!(self.schema.nodes[node][..], [Rule::Never]) => {
                    unexpected.push(key.clone());
                    fits = false;
                }
                Some(node) => fits &= self.member(node, position, Some(key), value)?,
                None => {}
            }
            if self.is_settled(fits) {
                break;
            }
        }
        if !unexpected.is_empty() {
            self.fail(&|| message::not_allowed("Additional properties", &unexpected));
        }
        Ok(fits)
    }

    fn property_names(&mut self, node: NodeId, members: &Map<String, Value>) -> Fits {
        let mut fits = true;
        for key in members.keys() {
            fits &= self.check(node, &Value::from(key.as_str()))?;
        }
        Ok(fits)
    }

    fn items(&mut self, prefix: &[NodeId], rest: Option<NodeId>, items: &[Value]) -> Fits {
        let mut fits = true;
        for (position, item) in items.iter().enumerate() {
            match prefix.get(position).copied().or(rest) {
                Some(node) if !self.is_settled(fits) => {
                    fits &= self.member(node, position, None, item)?
                }
                _ => break,
            }
        }
        Ok(fits)
    }

    fn count_items(&mut self, node: NodeId, items: &[Value]) -> Result<usize, TooComplex> {
        let mut found = 0;
        for (position, item) in items.iter().enumerate() {
            found += usize::from(self.probe_member(node, position, item)?);
        }
        Ok(found)
    }

    fn all_of(&mut self, nodes: &[NodeId], value: &Value) -> Fits {
        let mut fits = true;
        for node in nodes {
            fits &= self.check(*node, value)?;
            if self.is_settled(fits) {
                break;
            }
        }
        Ok(fits)
    }

    fn count_branches(
        &mut self,
        nodes: &[NodeId],
        value: &Value,
        enough: usize,
    ) -> Result<usize, TooComplex> {
        let mut fitting = 0;
        for node in nodes {
            fitting += usize::from(self.probe(*node, value)?);
            if fitting == enough {
                break;
            }
        }
        Ok(fitting)
    }

    fn reference(&mut self, node: NodeId, value: &Value) -> Fits {
        let key = (node, ptr::from_ref(value));
        let open = self.open_references.iter().rev();
        let mut on_this_value = open
            .take_while(|(_, other)| ptr::eq(*other, value))
            .peekable();
        // Inside a cycle a result rests on the assumption below, so only the outermost is kept.
        let is_kept = on_this_value.peek().is_none() && (value.is_object() || value.is_array());
        if on_this_value.any(|open| *open == key) {
            // A cycle that consumes nothing of the value adds no rule.
            return Ok(true);
        }
        match self.known.get(&key).filter(|_| is_kept) {
            Some(true) if !self.schema.tracks_evaluated => return Ok(true),
            Some(false) if self.wanted == 0 => return Ok(false),
            _ => {}
        }
        self.open_references.push(key);
        let fits = self.check(node, value)?;
        self.open_references.pop();
        if is_kept {
            self.known.insert(key, fits);
        }
        Ok(fits)
    }

    fn unevaluated(
        &mut self,
        of: Type,
        node: NodeId,
        value: &Value,
        first_evaluated: usize,
    ) -> Fits {
        let mut evaluated = self.evaluated[first_evaluated..].to_vec();
        evaluated.sort_unstable();
        let properties = value.as_object().into_iter().flatten();
        let properties = properties.map(|(key, member)| (Some(key), member));
        let items = value
            .as_array()
            .into_iter()
            .flatten()
            .map(|item| (None, item));
        let mut unexpected = Vec::new();
        for (position, (key, member)) in properties.chain(items).enumerate() {
            if evaluated.binary_search(&position).is_err()
                && !self.probe_member(node, position, member)?
            {
                unexpected.push(key.map_or_else(|| member.to_string(), String::clone));
            }
        }
        let what = if of == Type::Object {
            "Unevaluated properties"
        } else {
            "Unevaluated items"
        };
        Ok(unexpected.is_empty() || self.fail(&|| message::not_allowed(what, &unexpected)))
    }

    /// Checks a property, which has a `key`, or an item, and notes that it has been evaluated.
    fn member(&mut self, node: NodeId, position: usize, key: Option<&str>, value: &Value) -> Fits {
        let evaluated = self.evaluated.len();
        let described = self.mismatches.len();
        let fits = self.check(node, value);
        self.evaluated.truncate(evaluated);
        if self.schema.tracks_evaluated {
            self.evaluated.push(position);
        }
        for mismatch in &mut self.mismatches[described..] {
            let escaped = key.map(|key| key.replace('~', "~0").replace('/', "~1"));
            let segment = escaped.unwrap_or_else(|| position.to_string());
            mismatch.path.insert_str(0, &format!("/{segment}"));
        }
        fits
    }

    /// Like [`Checker::check`], where not fitting is no mismatch in itself.
    fn probe(&mut self, node: NodeId, value: &Value) -> Fits {
        let wanted = replace(&mut self.wanted, 0);
        let fits = self.check(node, value);
        self.wanted = wanted;
        fits
    }

    /// The same for a member, which counts as evaluated only if it fits.
    fn probe_member(&mut self, node: NodeId, position: usize, value: &Value) -> Fits {
        let evaluated = self.evaluated.len();
        let fits = self.probe(node, value)?;
        self.evaluated.truncate(evaluated);
        if fits && self.schema.tracks_evaluated {
            self.evaluated.push(position);
        }
        Ok(fits)
    }

    fn is_settled(&self, fits: bool) -> bool {
        !fits && self.wanted == 0
    }

    /// Describes a mismatch if one is wanted, and gives `false`.
    fn fail(&mut self, message: &dyn Fn() -> String) -> bool {
        if self.wanted > 0 {
            self.wanted -= 1;
            self.mismatches.push(Mismatch {
                path: String::new(),
                message: message(),
            });
        }
        false
    }
}

/// For the rules that have no subschema. One that is for another type of value holds.
fn holds(rule: &Rule, value: &Value) -> Fits {
    let equals = |other| values::compare(value, other).is_eq();
    Ok(match (rule, value) {
        (Rule::Never, _) => false,
        (Rule::Type(types), _) => types.iter().any(|it| it.includes(value)),
        (Rule::Const(expected), _) => equals(expected),
        (Rule::Enum(options), _) => options.iter().any(equals),
        (
            Rule::Bound {
                limit,
                refuses,
                is_exclusive,
            },
            Value::Number(number),
        ) => {
            let side = values::compare_numbers(number, limit);
            side != *refuses && !(*is_exclusive && side.is_eq())
        }
        (Rule::MultipleOf(factor), Value::Number(number)) => values::is_multiple(number, factor),
        (Rule::Size { of, limit, refuses }, _) => of
            .size_of(value)
            .is_none_or(|size| size.cmp(limit) != *refuses),
        (Rule::Pattern(_, pattern), Value::String(text)) => is_match(pattern, text)?,
        (Rule::Format(format), Value::String(text)) => format.accepts(text),
        (Rule::UniqueItems, Value::Array(items)) => values::are_unique(items),
        _ => true,
    })
}

fn is_match(pattern: &Regex, text: &str) -> Fits {
    pattern.is_match(text).map_err(|_| TooComplex)
}
