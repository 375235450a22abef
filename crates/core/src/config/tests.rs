use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use serde_path_to_error::Segment;

use super::{ConfigError, with_nearest_name};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[allow(dead_code, reason = "compared by its `Debug` form")]
struct Settings {
    count: u8,
    name: Option<String>,
    pair: (bool, f64),
    list: Vec<Rule>,
    by_number: BTreeMap<i32, Wrapped>,
    by_mode: BTreeMap<Mode, ()>,
    mode: Option<Mode>,
    tagged: Option<Tagged>,
    any: Value,
    raw: Option<Box<RawValue>>,
}

#[derive(Debug, Deserialize)]
#[allow(dead_code, reason = "compared by its `Debug` form")]
struct Rule {
    tool: String,
}

#[derive(Debug, Deserialize)]
#[allow(dead_code, reason = "compared by its `Debug` form")]
struct Wrapped(Vec<u8>);

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
enum Mode {
    Off,
    Fixed(u8),
    Between(u8, u8),
    Named { name: String },
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type")]
#[allow(dead_code, reason = "compared by its `Debug` form")]
enum Tagged {
    File { path: String },
}

fn parse_with_serde_json(table: &Value) -> Result<Settings, ConfigError> {
    serde_path_to_error::deserialize(table).map_err(|error| {
        let key = error.path().iter().filter_map(|segment| match segment {
            Segment::Seq { index } => Some(index.to_string()),
            Segment::Map { key } => Some(key.clone()),
            _ => None,
        });
        ConfigError::new(key, with_nearest_name(&error.inner().to_string()))
    })
}

#[test]
fn settings_and_their_errors_are_read_as_serde_json_reads_them() {
    let tables = json!([
        {}, [], [3, "a"], null, "text", 1.5, { "cuont": 1 }, { "count": 300 }, { "count": "1" },
        { "name": null }, { "name": [] }, { "any": { "a": [1, -1, 0.5, null] }, "raw": { "a": 1 } },
        { "pair": [true, 1] }, { "pair": [true] }, { "pair": [true, 1, 2] }, { "pair": [1, 1] },
        { "list": {} }, { "list": [{ "tool": "a", "more": 1 }, {}] }, { "list": [{ "tool": 1 }] },
        { "by_number": { "-1": [1] } }, { "by_mode": { "Off": null } },
        { "mode": "Off" }, { "mode": "On" }, { "mode": "Fixed" }, { "mode": 1 }, { "mode": {} },
        { "mode": { "Off": null } }, { "mode": { "Fixed": 1 } }, { "mode": { "Fixed": "a" } },
        { "mode": { "Between": [1, 2] } }, { "mode": { "Named": { "name": 1 } } },
        { "tagged": { "type": "File", "path": "a" } }, { "tagged": { "type": "File", "path": 1 } },
        { "tagged": { "type": "Folder" } }, { "tagged": { "path": "a" } },
    ]);
    for table in tables.as_array().unwrap() {
        let read = format!("{:?}", ConfigError::parse::<Settings>(table));
        assert_eq!(
            read,
            format!("{:?}", parse_with_serde_json(table)),
            "{table}"
        );
    }
}
