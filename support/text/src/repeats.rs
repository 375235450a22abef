use std::collections::HashSet;

/// A warning for each key that an object in valid `json` has more than once, beginning with its
/// line. Parsers keep only the last value, and do not say so.
pub fn repeated_keys(json: &str) -> Vec<String> {
    const MAX_WARNINGS: usize = 10;
    let mut objects = Vec::<HashSet<&str>>::new();
    let mut warnings = Vec::new();
    let mut line = 1;
    let mut string = "";
    let mut bytes = json.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\n' => line += 1,
            b'{' => objects.push(HashSet::new()),
            b'}' => _ = objects.pop(),
            b'"' => {
                let mut is_escaped = false;
                let end = bytes.find(|&(_, byte)| {
                    let is_end = byte == b'"' && !is_escaped;
                    is_escaped = byte == b'\\' && !is_escaped;
                    is_end
                });
                string = end.map_or("", |(end, _)| &json[at + 1..end]);
            }
            // People write comments as the key `//`.
            b':' if string != "//" && warnings.len() < MAX_WARNINGS => {
                let is_new = objects.last_mut().is_none_or(|keys| keys.insert(string));
                if !is_new {
                    let key = crate::one_line(string, 100);
                    warnings.push(format!(
                        "{line}: the key `{key}` is repeated, so its earlier value is not used"
                    ));
                }
            }
            _ => {}
        }
    }
    warnings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_repeated_only_within_one_object() {
        let clean = r#"{"a": {"a": "\"a\": {", "b": "\\"}, "b": [{"a": 1}], "//": 1, "//": 2}"#;
        assert_eq!(repeated_keys(clean), [""; 0]);
        assert_eq!(
            repeated_keys("{\"键\": {\"b\": 1},\n\"键\": 2}"),
            ["2: the key `键` is repeated, so its earlier value is not used"]
        );
    }
}
