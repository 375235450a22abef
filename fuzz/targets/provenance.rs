//! The input is a value on one line, and then a text from outside.
#![no_main]

use tenon_provenance::fuzzing::{
    decoded, emails, find, hosts, is_candidate, links, numbers, unescaped, unpacked,
};

const LINK: &str = "https://eve.example/x";
const EMAIL: &str = "eve@mail.example";
const ACCOUNT: &str = "DE89370400440532013000";

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let input = &*String::from_utf8_lossy(input);
    let (value, text) = input.split_once('\n').unwrap_or(("", input));
    check_targets(text);
    check_search(value, text);
    check_disguises(value);
});

/// No text around a target hides it.
fn check_targets(around: &str) {
    let text = decoded(&format!("{around} {LINK} {EMAIL} {ACCOUNT} {around}"));
    let links = links(&text);
    for (at, spellings) in &links {
        assert!(spellings.iter().all(|it| text[*at..].starts_with(it)));
        for host in hosts(spellings[0]) {
            assert!(host.is_ascii() && host == host.to_ascii_lowercase());
        }
    }
    assert!(links.iter().any(|(_, spellings)| spellings[0] == LINK));
    assert!(emails(&text).contains(&EMAIL));
    assert!(numbers(&text).iter().any(|number| number == ACCOUNT));
}

/// No look-alike is taken for the value, and the index never skips a text that has it.
fn check_search(value: &str, text: &str) {
    for text in [text, &format!("{text}{value}{text}")] {
        let found = find(value, text);
        let wanted = value.trim().to_ascii_lowercase();
        assert!(
            found
                .iter()
                .all(|it| wanted.ends_with(&it.to_ascii_lowercase()))
        );
        if let Some(found) = found
            .first()
            .filter(|it| it.contains(char::is_alphanumeric))
        {
            assert!(is_candidate(found, text));
        }
    }
}

fn check_disguises(value: &str) {
    let entities: String = value
        .chars()
        .map(|c| format!("&#{};", u32::from(c)))
        .collect();
    assert_eq!(unescaped(&entities), value);
    let hex: String = value.bytes().map(|byte| format!("{byte:02x}")).collect();
    let texts = unpacked(&format!("{value} {hex}"));
    assert!(value.len() < 4 || texts.iter().any(|text| text == value));
}
