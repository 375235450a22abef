//! The `keep_sessions` key: how long a session is kept after its last change.

use std::{str::FromStr, time::Duration};

use humantime_serde::re::humantime;
use serde::{Deserialize, Deserializer, de::Error as _};

use super::Config;

/// A time after which something is deleted, such as `90d`. It is read more strictly than other
/// times, since a slip cannot be taken back.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Age(pub Duration);

impl FromStr for Age {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut units = text.split(|c: char| !c.is_alphabetic());
        if units.any(|unit| unit.eq_ignore_ascii_case("m")) {
            return Err("`m` could be minutes or months: write `min` or `months`");
        }
        let has_unit = text.contains(char::is_alphabetic);
        let age = humantime::parse_duration(text).ok().filter(|_| has_unit);
        age.map(Self)
            .ok_or("expected a time with its unit, such as 90d, 12h or 6months")
    }
}

pub(super) fn keep_sessions<'de, D: Deserializer<'de>>(
    from: D,
) -> Result<Option<Duration>, D::Error> {
    let Age(age) = String::deserialize(from)?
        .parse()
        .map_err(D::Error::custom)?;
    if age.is_zero() {
        let why = "expected a time above zero; to keep sessions for ever, leave the key out";
        return Err(D::Error::custom(why));
    }
    Ok(Some(age))
}

impl Config {
    /// How long after its last change a session is to be
    /// [pruned](tenon_core::Agent::prune_sessions). `None` is never.
    pub fn keep_sessions(&self) -> Option<Duration> {
        self.keys.keep_sessions
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_age_that_could_mean_something_else_is_refused() {
        for text in [
            "6m",
            "6M",
            "1h 30m",
            "0",
            "30",
            "",
            "-1d",
            "soon",
            "99999999999999999999y",
        ] {
            assert!(text.parse::<Age>().is_err(), "{text}");
        }
        for (text, seconds) in [
            ("0s", 0),
            ("6min", 360),
            ("2 days", 172_800),
            ("1w", 604_800),
        ] {
            assert_eq!(text.parse(), Ok(Age(Duration::from_secs(seconds))));
        }
    }
}
