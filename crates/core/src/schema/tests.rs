use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::Schema;

const DRAFT_7: &str = "http://json-schema.org/draft-07/schema#";
const DIALECTS: [&str; 6] = [
    "http://json-schema.org/draft-04/schema#",
    "http://json-schema.org/draft-06/schema#",
    DRAFT_7,
    "https://json-schema.org/draft/2019-09/schema",
    "https://json-schema.org/draft/2020-12/schema",
    "https://json-schema.org/draft/2020-12/schema",
];
const KEYS: [&str; 4] = ["a", "b", "ab", "c/~"];

fn messages(schema: &Value, value: &Value) -> Vec<String> {
    let mismatches = Schema::compile(schema).unwrap().mismatches(value, 100);
    let lines = mismatches
        .into_iter()
        .map(|it| format!("{}: {}", it.path, it.message));
    lines.collect()
}

fn fits(schema: &Value, value: &Value) -> bool {
    messages(schema, value).is_empty()
}

fn pick(rng: &mut Rng, options: Value) -> Value {
    options[rng.usize(..options.as_array().unwrap().len())].clone()
}

fn any_number(rng: &mut Rng) -> Value {
    pick(
        rng,
        json!([
            0,
            1,
            1.0,
            2,
            3,
            -1,
            -0.5,
            1.5,
            0.3,
            6,
            1e20,
            u64::MAX,
            u64::MAX - 1
        ]),
    )
}

fn any_value(rng: &mut Rng, depth: u32) -> Value {
    match rng.u8(..if depth == 0 { 3 } else { 7 }) {
        0 => pick(rng, json!([null, true, false])),
        1 => any_number(rng),
        2 => pick(rng, json!(["", "a", "ab", "b1", "你好", "٣", "a b"])),
        3 | 4 => (0..rng.u8(..4))
            .map(|_| any_value(rng, depth - 1))
            .collect(),
        _ => by_key(rng, &KEYS, |rng| any_value(rng, depth - 1)),
    }
}

fn some_of(rng: &mut Rng, all: &[&'static str]) -> Vec<&'static str> {
    let mut chosen = Vec::from_iter(all.iter().copied().filter(|_| rng.bool()));
    rng.shuffle(&mut chosen);
    chosen
}

fn by_key(rng: &mut Rng, keys: &[&'static str], mut make: impl FnMut(&mut Rng) -> Value) -> Value {
    some_of(rng, keys)
        .into_iter()
        .map(|key| (key, make(rng)))
        .collect()
}

/// A reference is allowed only once a level of the value is consumed, so that none is a bare cycle.
fn any_schema(rng: &mut Rng, depth: u32, may_refer: bool) -> Value {
    if rng.u8(..12) == 0 {
        return rng.bool().into();
    }
    let same = |rng: &mut Rng| any_schema(rng, depth.saturating_sub(1), may_refer);
    let inner = |rng: &mut Rng| any_schema(rng, depth.saturating_sub(1), true);
    let types = [
        "null", "boolean", "integer", "number", "string", "array", "object",
    ];
    let flat = "type enum const minimum maximum exclusiveMinimum exclusiveMaximum multipleOf \
        minLength maxLength minItems maxItems minProperties maxProperties required pattern \
        uniqueItems dependentRequired $ref";
    let nested = "properties properties patternProperties additionalProperties propertyNames items \
        prefixItems contains dependencies dependentSchemas allOf anyOf oneOf not if \
        unevaluatedProperties unevaluatedItems";
    let mut keywords = Map::new();
    for _ in 0..rng.u8(1..4) {
        let choices = if depth > 0 && rng.u8(..3) > 0 {
            nested
        } else {
            flat
        };
        let keyword = rng
            .choice(Vec::from_iter(choices.split_whitespace()))
            .unwrap();
        let value = match keyword {
            "type" if rng.bool() => pick(rng, json!(types)),
            "type" => json!(some_of(rng, &types)),
            "enum" => (0..rng.u8(1..6)).map(|_| any_value(rng, 1)).collect(),
            "const" => any_value(rng, 1),
            "exclusiveMinimum" | "exclusiveMaximum" if rng.u8(..4) == 0 => rng.bool().into(),
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => any_number(rng),
            "multipleOf" => pick(rng, json!([2, 3, 0.5, 0.1])),
            "required" => json!(some_of(rng, &KEYS)),
            "pattern" => pick(
                rng,
                json!(["^a", r"\d", r"^\w+$", "^(?!a)", r"\p{L}{2}", r"\s"]),
            ),
            "uniqueItems" => rng.bool().into(),
            "$ref" if may_refer => pick(rng, json!(["#", "#/definitions/a%20b~1c"])),
            "$ref" => continue,
            "properties" => by_key(rng, &KEYS, inner),
            "patternProperties" => by_key(rng, &["^a", "b$"], inner),
            "dependentRequired" => by_key(rng, &KEYS, |rng| json!(some_of(rng, &KEYS))),
            "dependencies" if rng.bool() => json!({ "a": ["b"] }),
            "dependencies" | "dependentSchemas" => by_key(rng, &KEYS, same),
            "allOf" | "anyOf" | "oneOf" => (0..rng.u8(1..4)).map(|_| same(rng)).collect(),
            "prefixItems" => json!([inner(rng), inner(rng)]),
            "items" if rng.u8(..3) == 0 => {
                keywords.insert("additionalItems".into(), inner(rng));
                json!([inner(rng)])
            }
            "contains" => {
                let limits = by_key(rng, &["minContains", "maxContains"], |rng| {
                    rng.u8(..3).into()
                });
                keywords.extend(limits.as_object().cloned().unwrap());
                inner(rng)
            }
            "if" => {
                let branches = by_key(rng, &["then", "else"], same);
                keywords.extend(branches.as_object().cloned().unwrap());
                same(rng)
            }
            "not" => same(rng),
            _ if keyword.starts_with('m') => rng.u8(..3).into(),
            _ if rng.bool() => false.into(),
            _ => inner(rng),
        };
        keywords.insert(keyword.into(), value);
    }
    keywords.into()
}

#[test]
fn random_schemas_accept_just_what_the_jsonschema_crate_accepts() {
    let mut rng = Rng::with_seed(13);
    let mut verdicts = [0, 0];
    let mut differences = Vec::new();
    for _ in 0..6000 {
        let mut schema = any_schema(&mut rng, 2, false);
        if let Some(keywords) = schema.as_object_mut() {
            let defined = json!({ "a b/c": any_schema(&mut rng, 1, false) });
            keywords.insert("definitions".into(), defined);
            keywords.insert("$schema".into(), pick(&mut rng, json!(DIALECTS)));
        }
        let Ok(theirs) = jsonschema::validator_for(&schema) else {
            continue;
        };
        let ours = Schema::compile(&schema).unwrap();
        for _ in 0..20 {
            let value = any_value(&mut rng, 2);
            let mismatches = ours.mismatches(&value, 5);
            assert!(
                !mismatches
                    .iter()
                    .any(|it| it.message.contains("too complex"))
            );
            verdicts[usize::from(mismatches.is_empty())] += 1;
            if mismatches.is_empty() != theirs.is_valid(&value) {
                differences.push(format!("{schema} on {value}: {mismatches:?}"));
            }
        }
    }
    differences.sort_by_key(String::len);
    let shortest = &differences[..differences.len().min(12)];
    assert!(
        differences.is_empty(),
        "{}:\n{}",
        differences.len(),
        shortest.join("\n")
    );
    assert!(verdicts.iter().all(|count| *count > 10_000), "{verdicts:?}");
}

#[test]
fn messages_are_worded_as_the_jsonschema_crate_words_them() {
    let cases = json!([
        [{ "type": "string" }, 1],
        [{ "type": ["object", "array", "string", "null", "boolean", "integer"] }, 1.5],
        [{ "const": "a" }, 1],
        [{ "enum": ["a"] }, 1], [{ "enum": ["a", "b", "c"] }, 1], [{ "enum": [2, 3, 4, 5] }, 1],
        [{ "minimum": 2 }, 1], [{ "maximum": 0.5 }, 1], [{ "multipleOf": 2 }, 1],
        [{ "exclusiveMinimum": 1 }, 1], [{ "exclusiveMaximum": 1 }, 1],
        [{ "minLength": 1 }, ""], [{ "maxLength": 2 }, "abc"], [{ "pattern": "^a" }, "b"],
        [{ "minItems": 2 }, []], [{ "maxItems": 1 }, [1, 2]], [{ "uniqueItems": true }, [1, 1.0]],
        [{ "minProperties": 1 }, {}], [{ "maxProperties": 0 }, { "a": 1 }],
        [{ "required": ["a", "b"] }, {}], [{ "dependentRequired": { "a": ["b"] } }, { "a": 1 }],
        [{ "properties": { "a": true }, "additionalProperties": false }, { "b": 1, "c": 2 }],
        [{ "properties": { "a/b": { "items": false } } }, { "a/b": [1] }],
        [{ "propertyNames": { "maxLength": 1 } }, { "ab": 1 }],
        [{ "contains": { "const": 1 } }, [2]],
        [{ "contains": true, "minContains": 2 }, [2]], [{ "contains": true, "maxContains": 1 }, [1, 2]],
        [{ "anyOf": [{ "const": 2 }, { "const": 3 }] }, 1], [{ "oneOf": [{ "const": 2 }, { "const": 3 }] }, 1],
        [{ "oneOf": [{ "minimum": 0 }, { "maximum": 3 }] }, 1], [{ "not": { "const": 1 } }, 1],
        [{ "unevaluatedProperties": false }, { "a": 1 }], [{ "unevaluatedItems": false }, [1]],
        [{ "$schema": DRAFT_7, "format": "date" }, "soon"],
        [{ "required": ["b"], "properties": { "a": { "type": "string" } } }, { "a": 1 }],
    ]);
    let mut ours = Vec::new();
    let mut theirs = Vec::new();
    for case in cases.as_array().unwrap() {
        ours.push(messages(&case[0], &case[1]).join("; "));
        let validator = jsonschema::validator_for(&case[0]).unwrap();
        let errors = validator.iter_errors(&case[1]).map(|error| {
            format!(
                "{}: {error}",
                error.instance_path().as_str().trim_start_matches('/')
            )
        });
        theirs.push(Vec::from_iter(errors).join("; "));
    }
    let differences = Vec::from_iter(
        ours.iter()
            .zip(&theirs)
            .filter(|(ours, theirs)| ours != theirs),
    );
    assert_eq!(differences, []);
}

#[test]
fn formats_are_asserted_up_to_draft_7_as_the_jsonschema_crate_asserts_them() {
    let formats = "date time date-time email hostname ipv4 ipv6 regex uri uri-reference \
        uri-template json-pointer relative-json-pointer iri iri-reference uuid unknown";
    let texts = [
        "",
        "plain",
        "two words",
        "2024-02-29",
        "2023-02-29",
        "2024-13-01",
        "12:30:00Z",
        "12:30:00",
        "24:00:00Z",
        "2024-02-29T12:30:00.5+08:00",
        "2024-02-29T12:30:00",
        "a.b+c@example.com",
        "a@",
        "a..b@example.com",
        "example.com",
        "-a.example",
        "192.0.2.1",
        "192.0.2.256",
        "2001:db8::1",
        "(a",
        "https://example.com/a%20b?q=1#top",
        "https://example.com/%zz",
        "https://[2001:db8::1]:80/",
        "https://example.com/你好",
        "urn:isbn:1",
        "/a/~0",
        "/a/~2",
        "1/a",
        "0#",
        "/users/{id}",
        "/users/{id",
    ];
    let mut schemas = Vec::from_iter(
        formats
            .split_whitespace()
            .map(|name| json!({ "format": name })),
    );
    schemas.push(json!({ "contentEncoding": "base64" }));
    schemas.push(json!({ "contentMediaType": "application/json" }));
    let mut differences = Vec::new();
    for mut schema in schemas {
        assert!(fits(&schema, &json!("(\\ {")));
        schema["$schema"] = DRAFT_7.into();
        let theirs = jsonschema::validator_for(&schema).unwrap();
        let ours = Schema::compile(&schema).unwrap();
        for text in texts.map(Value::from) {
            if ours.mismatches(&text, 1).is_empty() != theirs.is_valid(&text) {
                differences.push(format!("{} {text}", schema["format"]));
            }
        }
    }
    assert_eq!(differences, [""; 0]);
}

#[test]
fn references_are_found_by_pointer_anchor_and_id_and_never_fetched() {
    let text = json!({ "type": "string" });
    for (reference, defined) in [
        ("#/$defs/it", text.clone()),
        ("#name", json!({ "$anchor": "name", "type": "string" })),
        (
            "../b/it.json",
            json!({ "$id": "https://example.com/b/it.json", "type": "string" }),
        ),
        (
            "it.json",
            json!({ "$id": "it.json", "$ref": "#/$defs/own", "$defs": { "own": text } }),
        ),
    ] {
        let id = "https://example.com/a/root.json";
        let schema = json!({ "$id": id, "$ref": reference, "$defs": { "it": defined } });
        assert!(fits(&schema, &json!("a")), "{reference}");
        assert!(!fits(&schema, &json!(1)), "{reference}");
    }
    assert!(!fits(&json!({ "$ref": DRAFT_7 }), &json!(1)));
    for reference in ["#/$defs/none", "#none", "other.json", "file:///schema.json"] {
        assert!(Schema::compile(&json!({ "$ref": reference })).is_err());
    }
}

#[test]
fn a_keyword_with_a_senseless_value_is_refused() {
    let schemas = json!([
        { "type": "text" }, { "type": [] }, { "required": true }, { "enum": 1 }, { "minimum": "1" },
        { "multipleOf": 0 }, { "minLength": -1 }, { "pattern": "(" }, { "properties": [] },
        { "properties": { "a": "string" } }, { "anyOf": {} }, { "items": 1 },
    ]);
    for schema in schemas.as_array().unwrap() {
        assert!(Schema::compile(schema).is_err(), "{schema}");
    }
}

#[test]
fn a_cycle_of_references_ends_and_its_other_rules_hold() {
    let schema = json!({ "allOf": [{ "$ref": "#" }], "required": ["a"] });
    assert!(fits(&schema, &json!({ "a": 1 })));
    assert!(!fits(&schema, &json!({})));
}

#[test]
fn a_check_that_would_not_end_refuses_the_value_even_under_not() {
    let chain = |length: usize, width: usize| {
        let next = |index: usize| json!({ "$ref": format!("#/$defs/{}", index + 1) });
        let links = (0..length).map(|index| json!({ "allOf": vec![next(index); width] }));
        let defined = links.chain([json!(true)]).enumerate();
        let defined: Value = defined
            .map(|(index, link)| (index.to_string(), link))
            .collect();
        json!({ "not": { "not": { "$ref": "#/$defs/0" } }, "$defs": defined })
    };
    let backtracking = json!({ "not": { "pattern": r"^(a|aa)+(?=b)\1$" } });
    for schema in [chain(60, 2), chain(5000, 1), backtracking] {
        let refusal = messages(&schema, &"a".repeat(80).into());
        assert_eq!(refusal, [": it is too complex to check against the schema"]);
    }
}

#[test]
fn a_deep_value_of_a_recursive_union_is_checked_within_the_bounds() {
    let variant = |op| json!({ "properties": { "of": { "$ref": "#" }, "op": { "const": op } } });
    let schema = json!({ "oneOf": [variant("a"), variant("b"), variant("c")] });
    let nest = |op| (0..100).fold(json!({ "op": op }), |of, _| json!({ "of": of, "op": "c" }));
    assert!(fits(&schema, &nest("a")));
    assert!(messages(&schema, &nest("x"))[0].contains("not valid under any"));
}
