//! Front matter, well and badly written.
#![cfg(test)]

use serde_json::{Value, json};
use tenon_front_matter::parse;

fn fields(text: &str) -> Value {
    parse(text).fields.into()
}

#[test]
fn a_text_without_front_matter_is_all_body() {
    for text in ["", "# Tea\n---\na: b\n---\n", "----\na: b\n----\n"] {
        let read = parse(text);
        assert_eq!((read.body, read.body_line, read.problem), (text, 1, None));
        assert!(read.fields.is_empty());
    }
}

#[test]
fn a_bom_crlf_and_blanks_around_the_fences_are_no_problem() {
    let read =
        parse("\u{feff}\r\n--- \t\r\n名称: 茶\r\nnote: |\r\n  a\r\n  ---\r\n---  \r\nBody\r\n");
    assert_eq!(
        (read.body, read.body_line, read.problem),
        ("Body\r\n", 8, None)
    );
    assert_eq!(
        Value::from(read.fields),
        json!({"名称": "茶", "note": "a\n---\n"})
    );
}

#[test]
fn empty_front_matter_is_no_problem() {
    for text in ["---\n---", "---\n# nothing\n---\n", "---\n\n...\n"] {
        let read = parse(text);
        assert_eq!((read.body, read.problem), ("", None), "{text:?}");
    }
}

#[test]
fn words_and_dates_stay_text_and_the_last_of_a_repeated_key_counts() {
    let text = "---\na: 1\nb: no\nc: 007\nd: 2024-01-02\na: true\n---\n";
    let expected = json!({"a": true, "b": "no", "c": "007", "d": "2024-01-02"});
    assert_eq!((fields(text), parse(text).problem), (expected, None));
}

#[test]
fn an_unquoted_colon_is_reported_with_its_line_and_costs_no_field() {
    let text = "---\ntags: [a, b]\nabout: Use when: asked\n  about tea\nmeta:\n  x: 1\n---\nBody";
    let expected =
        json!({"tags": ["a", "b"], "about": "Use when: asked about tea", "meta": {"x": 1}});
    assert_eq!(fields(text), expected);
    let read = parse(text);
    let problem = read.problem.unwrap();
    assert!(problem.starts_with("line 3: "), "{problem}");
    assert_eq!(problem.matches("line").count(), 1, "{problem}");
    assert_eq!((read.body, read.body_line), ("Body", 8));
}

#[test]
fn a_lone_cr_does_not_move_the_line_of_a_problem() {
    for end in ["\n", "\r\n"] {
        let text = "---\na: 'x\r\r\ry'\nb: c: d\n---\n".replace('\n', end);
        let problem = parse(&text).problem.unwrap();
        assert!(problem.starts_with("line 3: "), "{problem}");
    }
}

#[test]
fn tabs_stray_quotes_and_reserved_characters_are_recovered() {
    let text =
        "---\nmeta:\n\tx: 1\nsay: 'it's'\nhint: [a] [b]\nwho:\n- @me\n- you\nname：茶\n---\n";
    let expected = json!({
        "meta": {"x": 1}, "say": "it's", "hint": "[a] [b]", "who": ["@me", "you"], "name": "茶"
    });
    assert_eq!(fields(text), expected);
}

#[test]
fn unclosed_front_matter_ends_with_its_fields() {
    let read = parse("---\nname: tea\n\nNote: boil first.\n");
    assert_eq!((read.body, read.body_line), ("\nNote: boil first.\n", 3));
    assert_eq!(Value::from(read.fields), json!({"name": "tea"}));
    assert!(read.problem.unwrap().contains("not closed"));
}

#[test]
fn prose_between_two_rules_stays_in_the_body() {
    let text = "---\nJust a thought.\n---\nMore.";
    let read = parse(text);
    assert_eq!((read.body, read.body_line), (text, 1));
    assert!(read.problem.is_some());
}

#[test]
fn aliases_work_but_neither_they_nor_nesting_can_fill_the_memory() {
    let text = "---\na: &x [1]\nb: *x\n---\n";
    assert_eq!(fields(text), json!({"a": [1], "b": [1]}));
    let mut laughs = "k0: &k0 [x, x]\n".to_owned();
    for level in 1..40 {
        laughs += &format!("k{level}: &k{level} [*k{0}, *k{0}]\n", level - 1);
    }
    let deep = format!("k: {}{}\n", "[".repeat(50_000), "]".repeat(50_000));
    for matter in [laughs, deep] {
        let text = format!("---\nname: tea\n{matter}---\n");
        assert!(parse(&text).problem.is_some());
        assert_eq!(fields(&text)["name"], "tea");
        assert!(fields(&text).to_string().len() < 2 * text.len());
    }
}

#[test]
fn wherever_a_text_is_cut_the_body_is_its_end_and_starts_on_the_line_given() {
    let text = "\u{feff}---\r\n名：\"茶\r\n\t- [é: *x\n? {\n: |\n'\n---\n正文\n";
    for (cut, _) in text.char_indices() {
        let text = &text[..cut];
        let read = parse(text);
        let before = text.strip_suffix(read.body).unwrap();
        if !read.body.is_empty() {
            assert_eq!(before.matches('\n').count() + 1, read.body_line);
        }
    }
}
