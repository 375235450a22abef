//! Putting a value into a shell line so that it stays text.

#[derive(Clone, Copy, PartialEq)]
enum Quotes {
    None,
    Single,
    Double,
}

/// After one of these, quotes no longer mean what they do in a plain line.
const HARD_TO_FOLLOW: [&str; 9] = ["<<", "`", "((", "$[", "${", "$'", "$\"", "[[", "\\\n"];

/// `value` as it must be written after `before`. Outside quotes, `words` stand in its place.
pub(crate) fn quoted(
    before: &str,
    value: &str,
    words: Option<&[String]>,
) -> Result<String, String> {
    if is_plain(value) {
        return Ok(value.to_owned());
    }
    let word = |text: &str| {
        if is_plain(text) && !text.is_empty() {
            text.to_owned()
        } else {
            format!("'{}'", text.replace('\'', r"'\''"))
        }
    };
    Ok(match (open_quotes(before), words) {
        (Some(Quotes::None), Some(words)) => {
            let words: Vec<_> = words.iter().map(|text| word(text)).collect();
            words.join(" ")
        }
        (Some(Quotes::None), None) => word(value),
        (Some(Quotes::Single), _) => format!("'{}'", word(value)),
        (Some(Quotes::Double), _) => format!("\"{}\"", word(value)),
        (None, _) => {
            return Err("an argument with spaces or signs cannot be quoted safely there".into());
        }
    })
}

fn is_plain(text: &str) -> bool {
    text.chars()
        .all(|c| c.is_alphanumeric() || "_-./:@+,%".contains(c))
}

/// The quotes that are open at the end of `line`, if that is certain.
fn open_quotes(line: &str) -> Option<Quotes> {
    let mut quotes = Quotes::None;
    // The quotes around each open `(`.
    let mut around = Vec::new();
    let mut characters = line.char_indices();
    while let Some((at, character)) = characters.next() {
        let rest = &line[at..];
        let starts_word = at == 0 || line[..at].ends_with(|c: char| " \t\n;&|()<>".contains(c));
        match (quotes, character) {
            (Quotes::Single, '\'') => quotes = Quotes::None,
            (Quotes::Single, _) => {}
            (Quotes::Double, '$') if rest.starts_with("$\"") => {}
            _ if rest == "$" || HARD_TO_FOLLOW.iter().any(|it| rest.starts_with(it)) => {
                return None;
            }
            (_, '\\') => _ = characters.next()?,
            (Quotes::Double, '"') => quotes = Quotes::None,
            (Quotes::Double, '$') if rest.starts_with("$(") && !rest.starts_with("$((") => {
                characters.next();
                around.push(quotes);
                quotes = Quotes::None;
            }
            (Quotes::Double, _) => {}
            (_, '\'') => quotes = Quotes::Single,
            (_, '"') => quotes = Quotes::Double,
            (_, '(') => around.push(quotes),
            (_, ')') => quotes = around.pop()?,
            (_, '#') if starts_word && may_end_in_word(&line[..at]) => return None,
            (_, '#') if starts_word => _ = characters.find(|&(_, next)| next == '\n')?,
            // Its patterns end with a `)` that closes nothing.
            _ if starts_word && rest.starts_with("case") && !around.is_empty() => return None,
            _ => {}
        }
    }
    Some(quotes)
}

/// Whether the separator that ends `line` may be part of a word, as in `a\ ` and `$(a)`. A `#` after
/// it then starts no comment.
fn may_end_in_word(line: &str) -> bool {
    line.ends_with(')') || line.chars().nth_back(1) == Some('\\')
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn the_shell_gives_back_any_value_as_it_was() {
        let mut random = fastrand::Rng::with_seed(11);
        let signs = [
            "'",
            "\"",
            "\\",
            "$(echo x)",
            "`",
            ";",
            " ",
            "\n",
            "*",
            "#",
            "字",
            "$A",
            ")",
        ];
        let mut script = String::new();
        let mut expected = String::new();
        for (before, after) in [
            ("printf %s ", ""),
            ("printf %s '", "'"),
            ("printf %s \"", "\""),
            ("# it's\n: \\\" \"'\"; printf %s \"$(printf %s ", ")\""),
            ("printf %s \"$(printf %s \"$(:)", "\")\""),
        ] {
            for _ in 0..20 {
                let value: String = (0..6).filter_map(|_| random.choice(signs)).collect();
                let value = value + ".";
                script += &format!("{before}{}{after}\n", quoted(before, &value, None).unwrap());
                expected += &value;
            }
        }
        let ran = std::process::Command::new("sh")
            .args(["-c", &script])
            .output();
        assert_eq!(String::from_utf8(ran.unwrap().stdout).unwrap(), expected);
    }

    #[test]
    fn where_quotes_do_not_protect_only_a_plain_value_goes() {
        for before in [
            "cat <<E\n",
            "echo $((",
            "echo \"$((",
            "ls # ",
            "echo \\ #'\n",
            "echo \\;#'\n",
            "echo $(ls)#'\n",
            "echo ${A:-",
            "echo $",
            "a \\",
        ] {
            assert!(quoted(before, "a; b", None).is_err(), "{before}");
            assert_eq!(quoted(before, "v1.2", None).unwrap(), "v1.2");
        }
    }
}
