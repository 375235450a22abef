//! The input is an OpenAPI or Swagger document, as JSON or YAML.
#![no_main]

use std::{collections::HashSet, sync::LazyLock, sync::Mutex};

use tenon_fuzz::{assert_readable, hide_the_file_system};
use tenon_openapi::fuzzing::tools;

/// Most inputs repeat a schema, and compiling one takes longer than all the rest.
static COMPILED: LazyLock<Mutex<HashSet<String>>> = LazyLock::new(Mutex::default);

libfuzzer_sys::fuzz_target!(init: hide_the_file_system(), |input: &[u8]| {
    check(&String::from_utf8_lossy(input));
});

fn check(document: &str) {
    let tools = match tools(document) {
        Ok(tools) => tools,
        Err(error) => return assert_readable(&error.to_string()),
    };
    let mut names = HashSet::new();
    let mut compiled = COMPILED.lock().unwrap();
    for tool in &tools {
        let name = tool.name();
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
        assert!(name.len() <= 64 && name.chars().all(is_plain), "{name}");
        assert!(names.insert(name), "{name} is there twice");
        let schema = tool.parameters();
        if compiled.insert(schema.to_string())
            && let Err(error) = jsonschema::validator_for(&schema)
        {
            panic!("{error} in {schema}");
        }
    }
    if compiled.len() > 10_000 {
        compiled.clear();
    }
}
