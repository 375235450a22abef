use tenon_kit::wildcard::{matches, overlap};

/// Every text of at most `length` of these characters.
fn all_texts(alphabet: &str, length: usize) -> Vec<String> {
    let mut texts = vec![String::new()];
    if length > 0 {
        for rest in all_texts(alphabet, length - 1) {
            texts.extend(alphabet.chars().map(|first| format!("{first}{rest}")));
        }
    }
    texts
}

#[test]
fn a_star_matches_any_run_of_characters_and_nothing_else_is_special() {
    let texts = all_texts("?好", 5);
    for pattern in all_texts("?好*", 4) {
        let expression = pattern.replace('?', r"\?").replace('*', ".*");
        let expected = regex::Regex::new(&format!("^{expression}$")).unwrap();
        for text in &texts {
            assert_eq!(
                matches(&pattern, text),
                expected.is_match(text),
                "{pattern} {text}"
            );
        }
    }
    assert!(matches("a*z", "a/b\nz"));
}

#[test]
fn two_patterns_overlap_if_some_text_matches_both() {
    let texts = all_texts("ab", 6);
    let patterns = all_texts("ab*", 3);
    for left in &patterns {
        for right in &patterns {
            let is_shared = |text: &String| matches(left, text) && matches(right, text);
            assert_eq!(
                overlap(left, right),
                texts.iter().any(is_shared),
                "{left} {right}"
            );
        }
    }
}
