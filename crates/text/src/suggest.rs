/// The known name that is closest to `wrong`.
pub fn nearest<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let wrong = wrong.to_lowercase();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        strsim::normalized_damerau_levenshtein(&wrong, &name) + strsim::jaro_winkler(&wrong, &name)
    };
    known
        .into_iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

/// The end of an error message that suggests the [`nearest`] name; empty if none is known.
pub fn did_you_mean<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    nearest(wrong, known).map_or_else(String::new, |name| format!("; did you mean `{name}`?"))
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
}
