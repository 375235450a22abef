//! The input is git's index, and a list of paths to make one of.
#![no_main]

use tenon_undo::fuzzing::{reached, staged};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let has_entries = reached(input, &["a"])[0];
    assert!(staged(input).is_some() || !has_entries);

    let text = &*String::from_utf8_lossy(input);
    let mut paths = Vec::from_iter(
        text.split(['\n', '\0'])
            .filter(|it| !it.is_empty())
            .take(20),
    );
    let asked = paths.clone();
    paths.truncate(paths.len().div_ceil(2));
    paths.sort_unstable();
    let is_within = |name: &str, path: &str| name == path || name.starts_with(&format!("{path}/"));
    let is_reached = |path: &&str| paths.iter().any(|name| is_within(name, path));
    let expected = Vec::from_iter(asked.iter().map(is_reached));
    for hash_length in [20, 32] {
        let padded = index(&paths, 2, hash_length, 0);
        let compressed = index(&paths, 4, hash_length, input.len() as u8);
        assert_eq!(reached(&padded, &asked), expected);
        assert_eq!(reached(&compressed, &asked), expected);
        // Neither the version nor a file's times are staged.
        assert_eq!(staged(&padded).unwrap(), staged(&compressed).unwrap());
        if let [_, fewer @ ..] = &paths[..] {
            assert_ne!(staged(&padded), staged(&index(fewer, 2, hash_length, 0)));
        }
    }
});

fn index(paths: &[&str], version: u32, hash_length: usize, time: u8) -> Vec<u8> {
    let count = paths.len() as u32;
    let mut bytes = [*b"DIRC", version.to_be_bytes(), count.to_be_bytes()].concat();
    let mut last: &[u8] = &[];
    for name in paths.iter().map(|path| path.as_bytes()) {
        let start = bytes.len();
        bytes.extend([time; 24]);
        bytes.extend(0o100_644_u32.to_be_bytes());
        bytes.extend([time; 12]);
        bytes.extend(vec![0xAB; hash_length]);
        bytes.extend((name.len().min(0xFFF) as u16).to_be_bytes());
        if version == 4 {
            let shared = last.iter().zip(name).take_while(|(a, b)| a == b).count();
            bytes.extend(varying_number(last.len() - shared));
            bytes.extend(&name[shared..]);
            bytes.push(0);
        } else {
            bytes.extend(name);
            bytes.extend(vec![0; 8 - (bytes.len() - start) % 8]);
        }
        last = name;
    }
    bytes.extend(vec![0xCD; hash_length]);
    bytes
}

fn varying_number(mut value: usize) -> Vec<u8> {
    let mut bytes = vec![value as u8 & 0x7F];
    while value >= 0x80 {
        value = (value >> 7) - 1;
        bytes.insert(0, value as u8 | 0x80);
    }
    bytes
}
