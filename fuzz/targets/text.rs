//! The input is a program's output, and a script. Its first lines are also two wildcard patterns and a name, and a
//! `traceparent`.
#![no_main]

use std::path::Path;

use tenon_fuzz::{hide_the_file_system, split};
use tenon_kit::{bundled::imports_in, shell::HeadAndTail, wildcard};
use tenon_text::{one_line, printable, tables, without_colours};

libfuzzer_sys::fuzz_target!(init: hide_the_file_system(), |input: &[u8]| {
    let text = &*String::from_utf8_lossy(input);
    check_cleaning(text);
    check_output(input);
    check_imports(text);
    let mut end = 0;
    for table in tables(text) {
        assert!(end <= table.header.start && table.header.end == table.body.start);
        assert_eq!(text[table.header].lines().count(), 2);
        assert!(
            text[table.body.clone()]
                .lines()
                .all(|row| row.contains('|'))
        );
        end = table.body.end;
    }
    let mut lines = text
        .lines()
        .map(|line| &line[..line.floor_char_boundary(80)]);
    let [first, second, name] = [(); 3].map(|()| lines.next().unwrap_or_default());
    check_wildcards(first, second, name);
    if let Some((trace, span)) = tenon_otlp::fuzzing::parent(first) {
        assert!(first[2..].starts_with(&format!("-{trace:032x}-{span:016x}-")));
    }
});

fn check_cleaning(text: &str) {
    let shown = printable(text);
    assert!(!shown.contains(|c: char| c.is_control() && !"\n\t".contains(c)));
    assert_eq!(printable(&shown), shown);
    let width = 1 + text.len() % 50;
    let line = one_line(text, width);
    assert!(line.chars().count() <= width && !line.contains(char::is_control));
    let plain = text.replace('\x1b', "");
    let coloured: String = plain.chars().map(|c| format!("\x1b[1;31m{c}")).collect();
    assert_eq!(without_colours(&coloured), plain);
    assert_eq!(
        without_colours(text).matches('\n').count(),
        text.matches('\n').count()
    );
}

/// What is kept does not depend on how it arrived, and stays within its room.
fn check_output(bytes: &[u8]) {
    const ROOM: usize = 120;
    const NOTE: usize = 120;
    let kept = |pieces: &[&[u8]]| {
        let mut output = HeadAndTail::new(ROOM);
        pieces.iter().for_each(|piece| output.push(piece));
        output.take_text()
    };
    let text = kept(&[bytes]);
    assert!(text.len() <= ROOM + NOTE, "{text}");
    assert_eq!(kept(&split(bytes)), text);
}

/// No code around an import hides it.
fn check_imports(around: &str) {
    let script = format!("{around}\nimport rules\n{around}");
    let found = imports_in(&script, Path::new("/project/hooks"), Path::new("/project"));
    assert!(found.contains(&"/project/hooks/rules.py".into()));
}

fn check_wildcards(first: &str, second: &str, name: &str) {
    let matches = [first, second].map(|pattern| wildcard::matches(pattern, name));
    assert_eq!(
        matches,
        [first, second].map(|pattern| matches_slowly(pattern, name))
    );
    let overlap = wildcard::overlap(first, second);
    assert_eq!(overlap, wildcard::overlap(second, first));
    assert!(overlap || matches != [true; 2]);
}

fn matches_slowly(pattern: &str, name: &str) -> bool {
    // Whether the pattern so far matches the name up to each byte.
    let mut reached = vec![false; name.len() + 1];
    reached[0] = true;
    for sign in pattern.bytes() {
        let before = std::mem::take(&mut reached);
        reached.push(sign == b'*' && before[0]);
        for (at, byte) in name.bytes().enumerate() {
            reached.push(match sign {
                b'*' => before[at + 1] || reached[at],
                _ => before[at] && byte == sign,
            });
        }
    }
    reached[name.len()]
}
