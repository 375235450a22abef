//! A limit on TOML's nesting. The parser limits dotted keys and nested tables separately, so a file
//! that combines them can overflow its stack.

const MAX_DEPTH: usize = 64;

/// Refuses TOML that nests too deeply to be parsed safely, with the line and the reason.
pub fn check_toml_depth(toml: &str) -> Result<(), (usize, String)> {
    // The depth just inside each bracket that is open.
    let mut open = Vec::new();
    let mut depth = 0;
    let mut rest = toml.as_bytes();
    while let Some((&byte, after)) = rest.split_first() {
        rest = after;
        match byte {
            b'"' | b'\'' => rest = after_string(byte, rest),
            b'#' => rest = &rest[rest.iter().take_while(|&&byte| byte != b'\n').count()..],
            b'.' => depth += 1,
            b'[' | b'{' => {
                depth += 1;
                open.push(depth);
            }
            b']' | b'}' | b',' | b'\n' => {
                open.pop_if(|_| matches!(byte, b']' | b'}'));
                depth = open.last().copied().unwrap_or(0);
            }
            _ => {}
        }
        if depth > MAX_DEPTH {
            let before = toml.bytes().take(toml.len() - rest.len());
            let line = 1 + before.filter(|&byte| byte == b'\n').count();
            return Err((line, format!("it is nested more than {MAX_DEPTH} deep")));
        }
    }
    Ok(())
}

/// What follows a string, given what follows its first quote.
fn after_string(quote: u8, text: &[u8]) -> &[u8] {
    let is_multiline = text.starts_with(&[quote; 2]);
    let mut rest = &text[if is_multiline { 2 } else { 0 }..];
    loop {
        rest = match rest {
            [] => return rest,
            [b'\n', ..] if !is_multiline => return rest,
            [b'\\', b'"' | b'\\', after @ ..] if quote == b'"' => after,
            [byte, after @ ..] if *byte == quote && !is_multiline => return after,
            // A multi-line string may end in up to two quotes before its closing three.
            _ if rest.starts_with(&[quote; 3]) => {
                return &rest[rest.iter().take(5).take_while(|&&b| b == quote).count()..];
            }
            [_, after @ ..] => after,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_nests_is_counted() {
        let deep = "[.".repeat(MAX_DEPTH);
        let flat = [
            format!(r#"a = "\"{deep}\\""#),
            format!(r"a = ['\', '{deep}', '']"),
            format!("a = \"\"\"\n\"{deep}\"\"\"\"\nb = '''\n{deep}'''"),
            format!("# it's {deep}"),
            format!("a = [{}]", "{ b.c = 1.5 },".repeat(100)),
            "[[a.b]]\nc.d = 1\n".repeat(100),
        ];
        for toml in flat {
            assert_eq!(check_toml_depth(&toml), Ok(()), "{toml}");
            let then_deep = format!("{toml}\nz = {}", "{ a.b = ".repeat(33));
            let line = check_toml_depth(&then_deep).unwrap_err().0;
            assert_eq!(line, then_deep.lines().count(), "{toml}");
        }
    }
}
