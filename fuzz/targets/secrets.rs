//! The input is a text. If its first line is `/PATTERN`, that is a user's pattern for secrets.
#![no_main]

use std::sync::LazyLock;

use regex::RegexBuilder;
use tenon_fuzz::split;
use tenon_kit::secrets::{Redactor, Scanner, SecretRules, placeholder::Tag};

const KEY: &str = "密钥-0123456789";
/// In a stream, text that is undecided for longer than this is masked.
const LONGEST: usize = 16 << 10;

static USUAL: LazyLock<Redactor> =
    LazyLock::new(|| SecretRules::default().values([KEY]).redactor().unwrap());

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let input = &*String::from_utf8_lossy(input);
    let own = input
        .strip_prefix('/')
        .and_then(|rest| rest.split_once('\n'));
    match own {
        _ if input.len() >= LONGEST => {}
        Some((pattern, text)) => check_pattern(pattern, text),
        None => check_text(input),
    }
});

/// No text around a secret lets it show.
fn check_text(around: &str) {
    let token = format!("ghp_{}", "Q7".repeat(18));
    let (before, after) = around.split_at(around.floor_char_boundary(around.len() / 2));
    masked(&USUAL, around);
    let text = format!("{before}{KEY}{token}{after}");
    let again = USUAL.mask_rest(&text, "s").unwrap();
    for shown in [whole(&USUAL, &text), again] {
        assert!(!shown.contains(KEY) && !shown.contains(&token), "{shown}");
    }
}

fn check_pattern(pattern: &str, text: &str) {
    let mut builder = RegexBuilder::new(pattern);
    // A large one takes seconds to compile.
    builder.multi_line(true).crlf(true).size_limit(100_000);
    let Ok(reference) = builder.build() else {
        return;
    };
    let Ok(redactor) = SecretRules::default().patterns([pattern]).redactor() else {
        return;
    };
    let shown = masked(&redactor, text);
    // Only a group may be masked, and words also end where ASCII meets another script.
    if !pattern.contains("secret") && text.is_ascii() && whole(&USUAL, text) == text {
        assert_eq!(shown != text, reference.is_match(text));
    }
}

fn whole(redactor: &Redactor, text: &str) -> String {
    Scanner::for_stream(Tag::of("s")).push(redactor, text, true)
}

/// The same however the text is split.
fn masked(redactor: &Redactor, text: &str) -> String {
    let mut scanner = Scanner::for_stream(Tag::of("s"));
    let mut shown = String::new();
    let mut start = 0;
    let mut end = 0;
    for piece in split(text.as_bytes()) {
        end += piece.len();
        if let Some(piece) = text.get(start..end) {
            shown += &scanner.push(redactor, piece, false);
            start = end;
        }
    }
    shown += &scanner.push(redactor, "", true);
    assert_eq!(shown, whole(redactor, text));
    shown
}
