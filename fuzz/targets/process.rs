//! The input is what a process writes to its standard output, and the source of a one-file extension.
#![no_main]

use serde_json::Value;
use tenon_fuzz::{block_on, split};
use tenon_process::fuzzing::{answer, answer_in, declared, header_in, lines, serve};
use tokio::io::{AsyncRead, AsyncReadExt};

libfuzzer_sys::fuzz_target!(|output: &[u8]| {
    check_header(&String::from_utf8_lossy(output));
    block_on(async {
        check_lines(output, 1 + output.len() % 97).await;
        for line in output.split(|&byte| byte == b'\n') {
            check_message(line).await;
        }
    });
});

/// The TOML keeps its line numbers, and comes only from comments.
fn check_header(source: &str) {
    match header_in(source) {
        Ok(toml) => {
            assert!(toml.lines().count() <= source.lines().count());
            for (read, written) in toml.lines().zip(source.lines()) {
                let comment = written.trim().strip_prefix('#').map(str::trim);
                assert!(read.is_empty() || comment == Some(read));
            }
        }
        Err(line) => assert!(source.lines().nth(line - 1).unwrap().contains("script")),
    }
}

async fn check_lines(output: &[u8], limit: usize) {
    let expected: Vec<_> = output
        .split_inclusive(|&byte| byte == b'\n')
        .map(|line| line.strip_suffix(b"\n").unwrap_or(line))
        .map(|line| (line[..line.len().min(limit)].to_vec(), line.len() <= limit))
        .collect();
    let mut reader: Box<dyn AsyncRead + Unpin> = Box::new(tokio::io::empty());
    for piece in split(output).into_iter().rev() {
        reader = Box::new(piece.chain(reader));
    }
    assert_eq!(lines(reader, limit).await, expected);
}

async fn check_message(line: &[u8]) {
    let json = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    let sent: Value = serde_json::from_slice(json).unwrap_or_default();
    if let Some((_, Ok(result))) = answer_in(line) {
        // Anything less could pass a guard.
        assert!(sent.get("result") == Some(&result) && sent["error"].is_null());
        let again = answer(7, result.clone());
        assert_one_line(&again);
        assert_eq!(answer_in(&again), Some((Some(7), Ok(result.clone()))));
        // A restart must not look like a change.
        assert_eq!(
            declared(result.clone()).ok(),
            declared(reversed(result)).ok()
        );
    }
    if let Some(reply) = serve(line).await {
        assert_one_line(&reply);
        let reply: Value = serde_json::from_slice(&reply).unwrap();
        assert_eq!(reply["id"], sent["id"]);
        assert_ne!(reply.get("result").is_some(), reply.get("error").is_some());
    }
}

/// The same declaration, with each list in the opposite order.
fn reversed(mut declaration: Value) -> Value {
    let fields = declaration.as_object_mut().into_iter().flatten();
    let lists = fields.filter_map(|(_, value)| value.as_array_mut());
    lists.for_each(|list| list.reverse());
    declaration
}

/// By the widest rule that a language has, which is Python's `splitlines`.
fn assert_one_line(line: &[u8]) {
    let text = str::from_utf8(line).unwrap().strip_suffix('\n').unwrap();
    let breaks = "\n\r\x0b\x0c\x1c\x1d\x1e\u{85}\u{2028}\u{2029}";
    assert!(!text.contains(|c| breaks.contains(c)), "{text:?}");
}
