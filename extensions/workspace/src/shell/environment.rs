//! Which variables a command gets.

use std::ffi::OsString;

/// With these, a line would do something else than it says to a guard.
const REDIRECTING: [&str; 2] = ["BASH_ENV", "CDPATH"];
/// No command works without these, and a stand-in key such as `lm-studio` may well be in them.
const ESSENTIAL: [&str; 2] = ["PATH", "HOME"];
/// A shorter secret would be found inside other values by chance.
const DISTINCTIVE: usize = 8;

#[derive(Clone, Default)]
pub(crate) struct Hidden {
    pub(crate) names: Vec<String>,
    pub(crate) values: Vec<String>,
}

impl Hidden {
    pub(super) fn sift(
        &self,
        variables: impl Iterator<Item = (OsString, OsString)>,
    ) -> impl Iterator<Item = (OsString, OsString)> {
        variables.filter(|(name, value)| {
            let name = name.to_string_lossy();
            !self.hides_name(&name)
                && (ESSENTIAL.contains(&&*name) || !self.hides_value(&value.to_string_lossy()))
        })
    }

    fn hides_name(&self, name: &str) -> bool {
        let matches = |pattern: &String| match pattern.split_once('*') {
            Some((start, end)) => name
                .strip_prefix(start)
                .is_some_and(|rest| rest.ends_with(end)),
            None => name == pattern,
        };
        let is_own = name.starts_with("TENON_") && name != "TENON_HOME";
        is_own || REDIRECTING.contains(&name) || self.names.iter().any(matches)
    }

    fn hides_value(&self, value: &str) -> bool {
        let mut secrets = self.values.iter().map(|secret| secret.trim());
        secrets.any(|secret| match secret.len() {
            0 => false,
            1..DISTINCTIVE => value.trim() == secret,
            _ => value.contains(secret),
        })
    }
}
