//! A bound on TOML's depth. Its parser bounds the parts of a key, and tables in tables, but not the
//! two together, which then overflow the stack.

const DEEPEST: usize = 64;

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
        if depth > DEEPEST {
            let before = toml.bytes().take(toml.len() - rest.len());
            let line = 1 + before.filter(|&byte| byte == b'\n').count();
            return Err((line, format!("it is nested more than {DEEPEST} deep")));
        }
    }
    Ok(())
}

/// What follows a string, given what follows its first quote.
fn after_string(quote: u8, text: &[u8]) -> &[u8] {
    let is_long = text.starts_with(&[quote; 2]);
    let mut rest = &text[if is_long { 2 } else { 0 }..];
    loop {
        rest = match rest {
            [] => return rest,
            [b'\n', ..] if !is_long => return rest,
            [b'\\', b'"' | b'\\', after @ ..] if quote == b'"' => after,
            [byte, after @ ..] if *byte == quote && !is_long => return after,
            // Up to two more are the string's own.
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
        let deep = "[.".repeat(DEEPEST);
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
