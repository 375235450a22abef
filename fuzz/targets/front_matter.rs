//! The input is a Markdown file.
#![no_main]

use serde_json::Value;
use tenon_front_matter::parse;
use tenon_fuzz::assert_readable;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let text = &*String::from_utf8_lossy(input);
    let read = parse(text);
    let before = text.strip_suffix(read.body).expect("the body is the end");
    if !read.body.is_empty() {
        assert_eq!(before.matches('\n').count() + 1, read.body_line);
    }
    if let Some(problem) = &read.problem {
        assert_readable(problem);
        let (line, _) = problem["line ".len()..].split_once(':').unwrap();
        let lines = 1..=text.lines().count();
        assert!(lines.contains(&line.parse().unwrap()), "{problem}");
    }
    // The budget for aliases, and six bytes of JSON for a control character.
    assert!(Value::from(read.fields.clone()).to_string().len() < 6 * (4 << 20));
    if !text.contains('\r') {
        let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let again = parse(&saved);
        assert_eq!(again.fields, read.fields, "with a BOM and CRLF");
        assert_eq!(again.body.replace('\r', ""), read.body);
        assert_eq!(again.problem.is_some(), read.problem.is_some());
    }
});
