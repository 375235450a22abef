//! Reads a schema's keywords into rules, and refuses a keyword whose value makes no sense.

use std::{
    cmp::Ordering::{Greater, Less},
    collections::HashMap,
    ptr,
};

use fancy_regex::Regex;
use serde_json::Value;

use super::{Draft, NodeId, Rule, Schema, Type, format::Format, references::References};

impl Schema {
    pub fn compile(root: &Value) -> Result<Self, String> {
        let dialect = root["$schema"].as_str().unwrap_or_default();
        let drafts = [
            ("draft-04", Draft::V4),
            ("draft-06", Draft::V6),
            ("draft-07", Draft::V7),
            ("2019-09", Draft::V2019),
        ];
        let named = drafts.iter().find(|(name, _)| dialect.contains(name));
        let draft = named.map_or(Draft::V2020, |(_, draft)| *draft);
        let mut compiler = Compiler {
            draft,
            references: References::new(root, draft),
            schemas: vec![root],
            ids: HashMap::from([(ptr::from_ref(root), 0)]),
            schema: root,
            rules: Vec::new(),
        };
        let mut nodes = Vec::new();
        // A work list, so that neither deep nesting nor a cycle of references recurses.
        while let Some(&schema) = compiler.schemas.get(nodes.len()) {
            nodes.push(compiler.compile(schema)?);
        }
        let mut rules = nodes.iter().flatten();
        let tracks_evaluated = rules.any(|rule| matches!(rule, Rule::Unevaluated(..)));
        Ok(Self {
            nodes,
            tracks_evaluated,
        })
    }
}

struct Compiler<'a> {
    draft: Draft,
    references: References<'a>,
    /// Each subschema that has been met, at its id.
    schemas: Vec<&'a Value>,
    ids: HashMap<*const Value, NodeId>,
    /// The subschema that is being compiled, and its rules so far.
    schema: &'a Value,
    rules: Vec<Rule>,
}

impl<'a> Compiler<'a> {
    fn compile(&mut self, schema: &'a Value) -> Result<Vec<Rule>, String> {
        self.schema = schema;
        match schema {
            Value::Bool(true) => {}
            Value::Bool(false) => self.rules.push(Rule::Never),
            // The early drafts ignore whatever stands beside a reference.
            Value::Object(keywords) if keywords.contains_key("$ref") && self.draft <= Draft::V7 => {
                self.references()?;
            }
            Value::Object(_) => {
                self.value_rules()?;
                self.limits()?;
                self.string_rules()?;
                self.object_rules()?;
                self.array_rules()?;
                self.combinators()?;
                self.references()?;
                self.unevaluated();
            }
            _ => return Err(format!("{schema} is not a schema")),
        }
        Ok(std::mem::take(&mut self.rules))
    }

    fn value_rules(&mut self) -> Result<(), String> {
        let is_draft_4 = self.draft == Draft::V4;
        let named = |name: &Value| match Type::NAMED.into_iter().find(|it| name == it.name())? {
            Type::Integer if is_draft_4 => Some(Type::StrictInteger),
            other => Some(other),
        };
        let types = |value: &Value| match value {
            Value::Array(names) if !names.is_empty() => names.iter().map(named).collect(),
            name => Some(vec![named(name)?]),
        };
        if let Some(mut types) = self.read("type", "a type's name, or a list of them", types)? {
            types.sort();
            self.rules.push(Rule::Type(types));
        }
        let constant = self.get("const").cloned();
        self.rules.extend(constant.map(Rule::Const));
        let options = self.read("enum", "a list", Value::as_array)?;
        self.rules.extend(options.cloned().map(Rule::Enum));
        Ok(())
    }

    fn limits(&mut self) -> Result<(), String> {
        for (inclusive, exclusive, refuses) in [
            ("minimum", "exclusiveMinimum", Less),
            ("maximum", "exclusiveMaximum", Greater),
        ] {
            // Draft 4 and OpenAPI 3.0 have a flag where later drafts have a second limit.
            let flag = self.schema[exclusive].as_bool();
            let second = flag.is_none().then_some((exclusive, true));
            for (keyword, is_exclusive) in
                [(inclusive, flag == Some(true))].into_iter().chain(second)
            {
                if let Some(limit) = self.read(keyword, "a number", Value::as_number)?.cloned() {
                    self.rules.push(Rule::Bound {
                        limit,
                        refuses,
                        is_exclusive,
                    });
                }
            }
        }
        let positive = |value: &Value| {
            value
                .as_number()
                .filter(|_| value.as_f64() > Some(0.0))
                .cloned()
        };
        let factor = self.read("multipleOf", "a number above 0", positive)?;
        self.rules.extend(factor.map(Rule::MultipleOf));
        for (keyword, of, refuses) in [
            ("minLength", Type::String, Less),
            ("maxLength", Type::String, Greater),
            ("minItems", Type::Array, Less),
            ("maxItems", Type::Array, Greater),
            ("minProperties", Type::Object, Less),
            ("maxProperties", Type::Object, Greater),
        ] {
            let limit = self.count(keyword)?;
            self.rules
                .extend(limit.map(|limit| Rule::Size { of, limit, refuses }));
        }
        Ok(())
    }

    fn string_rules(&mut self) -> Result<(), String> {
        if let Some(pattern) = self.read("pattern", "a string", Value::as_str)? {
            self.rules
                .push(Rule::Pattern(pattern.to_owned(), regex(pattern)?));
        }
        let format = Format::asserted(self.schema, self.draft);
        self.rules.extend(format.into_iter().map(Rule::Format));
        Ok(())
    }

    fn object_rules(&mut self) -> Result<(), String> {
        if let Some(keys) = self.read("required", "a list of strings", strings)? {
            self.rules.push(Rule::Required { keys, when: None });
        }
        let mut named = HashMap::new();
        for (key, schema) in self.members("properties")? {
            named.insert(key.clone(), self.id_of(schema));
        }
        let mut patterns = Vec::new();
        for (pattern, schema) in self.members("patternProperties")? {
            patterns.push((regex(pattern)?, self.id_of(schema)));
        }
        let additional = self.node("additionalProperties");
        if !named.is_empty() || !patterns.is_empty() || additional.is_some() {
            self.rules.push(Rule::Properties {
                named,
                patterns,
                additional,
            });
        }
        let names = self.node("propertyNames");
        self.rules.extend(names.map(Rule::PropertyNames));
        for keyword in ["dependencies", "dependentRequired", "dependentSchemas"] {
            for (key, dependency) in self.members(keyword)? {
                let when = Some(key.clone());
                let rule = match strings(dependency) {
                    Some(keys) => Rule::Required { keys, when },
                    None => Rule::Dependent {
                        key: key.clone(),
                        node: self.id_of(dependency),
                        evaluates: keyword != "dependencies",
                    },
                };
                self.rules.push(rule);
            }
        }
        Ok(())
    }

    fn array_rules(&mut self) -> Result<(), String> {
        if self.read("uniqueItems", "true or false", Value::as_bool)? == Some(true) {
            self.rules.push(Rule::UniqueItems);
        }
        let (prefix, rest) = match self.schema["items"] {
            Value::Array(_) => ("items", "additionalItems"),
            _ => ("prefixItems", "items"),
        };
        let prefix = self.nodes(prefix)?.unwrap_or_default();
        let rest = self.node(rest);
        if !prefix.is_empty() || rest.is_some() {
            self.rules.push(Rule::Items { prefix, rest });
        }
        if let Some(node) = self.node("contains") {
            let min = self.count("minContains")?;
            let max = self.count("maxContains")?;
            let evaluates = self.draft == Draft::V2020;
            self.rules.push(Rule::Contains {
                node,
                min,
                max,
                evaluates,
            });
        }
        Ok(())
    }

    fn combinators(&mut self) -> Result<(), String> {
        let all = self.nodes("allOf")?.map(Rule::AllOf);
        let any = self.nodes("anyOf")?.map(Rule::AnyOf);
        let one = self.nodes("oneOf")?.map(Rule::OneOf);
        let not = self.node("not");
        let not = not.map(|node| Rule::Not(node, self.schema["not"].clone()));
        self.rules
            .extend([all, any, one, not].into_iter().flatten());
        if let Some(condition) = self.node("if") {
            let then = self.node("then");
            let otherwise = self.node("else");
            self.rules.push(Rule::If {
                condition,
                then,
                otherwise,
            });
        }
        Ok(())
    }

    fn references(&mut self) -> Result<(), String> {
        for keyword in ["$ref", "$dynamicRef", "$recursiveRef"] {
            if let Some(reference) = self.read(keyword, "a string", Value::as_str)? {
                let missing = || format!("{keyword}: `{reference}` is not in this schema");
                let target = self.references.resolve(self.schema, reference);
                let node = self.id_of(target.ok_or_else(missing)?);
                self.rules.push(Rule::Ref(node));
            }
        }
        Ok(())
    }

    fn unevaluated(&mut self) {
        for (keyword, of) in [
            ("unevaluatedProperties", Type::Object),
            ("unevaluatedItems", Type::Array),
        ] {
            let node = self.node(keyword);
            self.rules
                .extend(node.map(|node| Rule::Unevaluated(of, node)));
        }
    }

    /// The keyword's value, if the subschema has it and its draft knows it.
    fn get(&self, keyword: &str) -> Option<&'a Value> {
        let value = self.schema.get(keyword)?;
        let since = match keyword {
            "const" | "contains" | "propertyNames" => Draft::V6,
            "if" => Draft::V7,
            "dependentRequired"
            | "dependentSchemas"
            | "minContains"
            | "maxContains"
            | "unevaluatedProperties"
            | "unevaluatedItems"
            | "$recursiveRef" => Draft::V2019,
            "prefixItems" | "$dynamicRef" => Draft::V2020,
            _ => Draft::V4,
        };
        (self.draft >= since).then_some(value)
    }

    fn read<T>(
        &self,
        keyword: &str,
        expected: &str,
        parse: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Result<Option<T>, String> {
        let Some(value) = self.get(keyword) else {
            return Ok(None);
        };
        let wrong = || format!("{keyword}: {value} is not {expected}");
        parse(value).map(Some).ok_or_else(wrong)
    }

    fn count(&self, keyword: &str) -> Result<Option<usize>, String> {
        self.read(keyword, "a count", |value| {
            let count = value
                .as_f64()
                .filter(|count| *count >= 0.0 && count.fract() == 0.0);
            count.map(|count| count as usize)
        })
    }

    fn members(&self, keyword: &str) -> Result<Vec<(&'a String, &'a Value)>, String> {
        let members = self.read(keyword, "an object", Value::as_object)?;
        Ok(members.into_iter().flatten().collect())
    }

    fn node(&mut self, keyword: &str) -> Option<NodeId> {
        self.get(keyword).map(|schema| self.id_of(schema))
    }

    fn nodes(&mut self, keyword: &str) -> Result<Option<Vec<NodeId>>, String> {
        let list = self.read(keyword, "a list of schemas", Value::as_array)?;
        Ok(list.map(|list| list.iter().map(|schema| self.id_of(schema)).collect()))
    }

    fn id_of(&mut self, schema: &'a Value) -> NodeId {
        *self.ids.entry(schema).or_insert_with(|| {
            self.schemas.push(schema);
            self.schemas.len() - 1
        })
    }
}

fn strings(list: &Value) -> Option<Vec<String>> {
    let items = list.as_array()?.iter();
    items.map(|item| item.as_str().map(str::to_owned)).collect()
}

/// Compiles a pattern in JavaScript's syntax. Matching it has a limit on backtracking.
pub(super) fn regex(pattern: &str) -> Result<Regex, String> {
    let translated = jsonschema_regex::to_rust_regex(pattern).ok();
    let compiled = translated.and_then(|translated| Regex::new(&translated).ok());
    compiled.ok_or_else(|| format!("\"{pattern}\" is not a regular expression"))
}
