/// The known name that is closest to `wrong`, if any is near enough to have been meant.
pub fn nearest<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    closest(wrong, &mut known.into_iter())
}

/// Not generic, so that it is compiled once for its many callers.
fn closest<'a>(wrong: &str, known: &mut dyn Iterator<Item = &'a str>) -> Option<&'a str> {
    // No real name is longer, and a comparison takes time in the product of the two lengths.
    const MAX_LENGTH: usize = 256;
    if wrong.len() > MAX_LENGTH {
        return None;
    }
    let wrong = wrong.to_lowercase();
    let scored = known.filter_map(|name| Some((similarity(&wrong, &name.to_lowercase())?, name)));
    let best = scored.max_by(|(a, _), (b, _)| a.total_cmp(b));
    best.map(|(_, name)| name)
}

/// `None` unless the names differ by a typo, start alike, or one contains the other.
fn similarity(a: &str, b: &str) -> Option<f64> {
    let edits = strsim::normalized_damerau_levenshtein(a, b);
    let start = strsim::jaro_winkler(a, b);
    let is_part = |part: &str, whole: &str| part.len() >= 3 && whole.contains(part);
    let is_near = edits > 0.65 || start > 0.85 || is_part(a, b) || is_part(b, a);
    is_near.then_some(edits + start)
}

/// The end of an error message that suggests the [`nearest`] name; empty if there is none.
pub fn did_you_mean<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    hint(nearest(wrong, known))
}

fn hint(name: Option<&str>) -> String {
    name.map_or_else(String::new, |name| format!("; did you mean `{name}`?"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_typo_finds_its_name() {
        let known = ["tool_args", "tool_gate", "input"];
        assert_eq!(
            did_you_mean("tool_gaet", known),
            "; did you mean `tool_gate`?"
        );
        assert_eq!(did_you_mean("x", []), "");
    }

    #[test]
    fn a_name_that_is_like_no_other_gets_no_suggestion() {
        let tools = ["read_file", "edit_file", "bash", "glob", "web_search"];
        for (wrong, meant) in [
            ("Read", Some("read_file")),
            ("bsah", Some("bash")),
            ("functions.glob", Some("glob")),
            ("websearch", Some("web_search")),
            ("delete_file", None),
            ("deploy", None),
            ("zzzzzz", None),
            ("", None),
        ] {
            assert_eq!(nearest(wrong, tools), meant, "{wrong}");
        }
    }
}
