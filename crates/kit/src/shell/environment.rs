//! Which environment variables a command gets.

use std::{ffi::OsStr, fmt};

use crate::wildcard;

/// These make a command line do something other than what a guard reads in it.
const REDIRECTING: [&str; 2] = ["BASH_ENV", "CDPATH"];
/// No command works without these, and a dummy key such as `lm-studio` may well be in them.
const ESSENTIAL: [&str; 2] = ["PATH", "HOME"];
/// A shorter secret would be found inside other values by chance.
const DISTINCTIVE_LENGTH: usize = 8;

/// The variables that are kept from commands. All of `TENON_*` but `TENON_HOME` always are.
#[derive(Clone, Default)]
pub struct HiddenVariables {
    /// Their names, in which `*` stands for any characters.
    pub names: Vec<String>,
    /// Secrets: a variable that holds one is hidden whatever its name.
    pub values: Vec<String>,
}

impl HiddenVariables {
    pub(super) fn hides(&self, name: &OsStr, value: &OsStr) -> bool {
        let name = name.to_string_lossy();
        self.hides_name(&name)
            || (!ESSENTIAL.contains(&&*name) && self.hides_value(&value.to_string_lossy()))
    }

    fn hides_name(&self, name: &str) -> bool {
        let is_own = name.starts_with("TENON_") && name != "TENON_HOME";
        let mut patterns = self.names.iter();
        is_own
            || REDIRECTING.contains(&name)
            || patterns.any(|pattern| wildcard::matches(pattern, name))
    }

    fn hides_value(&self, value: &str) -> bool {
        let mut secrets = self.values.iter().map(|secret| secret.trim());
        secrets.any(|secret| match secret.len() {
            0 => false,
            1..DISTINCTIVE_LENGTH => value.trim() == secret,
            _ => value.contains(secret),
        })
    }
}

/// Shows no value, since they are secrets.
impl fmt::Debug for HiddenVariables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(&self.names).finish()
    }
}
