//! Sizes and times, as a number or as a text with a unit.

use std::{fmt, time::Duration};

use humantime_serde::re::humantime;
use serde::Deserialize;
use serde_json::Value;

pub(crate) const MB: u64 = 1 << 20;

/// Bytes. A bare number is megabytes.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct Size(pub u64);

/// A bare number is seconds.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) struct Time(pub Duration);

fn text_of(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), |text| text.trim().to_owned())
}

impl TryFrom<Value> for Size {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let text = text_of(&value).to_ascii_lowercase();
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let unit = match unit {
            "b" => Some(1),
            "k" | "kb" | "kib" => Some(1 << 10),
            "" | "m" | "mb" | "mib" => Some(MB),
            "g" | "gb" | "gib" => Some(1 << 30),
            "t" | "tb" | "tib" => Some(1 << 40),
            _ => None,
        };
        let number = number.trim().parse::<f64>().ok().filter(|n| *n >= 0.0);
        let bytes = number.zip(unit).map(|(n, unit)| (n * unit as f64) as u64);
        let wrong =
            || format!("{value} is not a size: give megabytes, or a text such as \"512MB\"");
        bytes.map(Self).ok_or_else(wrong)
    }
}

impl TryFrom<Value> for Time {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let text = text_of(&value);
        let time = match text.parse::<f64>() {
            Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
            Err(_) => humantime::parse_duration(&text).ok(),
        };
        let wrong = || format!("{value} is not a time: give seconds, or a text such as \"30s\"");
        time.map(Self).ok_or_else(wrong)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [(1 << 30, "GB"), (MB, "MB"), (1 << 10, "KB")];
        match units.into_iter().find(|(unit, _)| self.0 >= *unit) {
            Some((unit, name)) => {
                let tenths = (self.0 as f64 * 10.0 / unit as f64).round();
                write!(f, "{} {name}", tenths / 10.0)
            }
            None => write!(f, "{} B", self.0),
        }
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} s", self.0.as_secs_f64())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_size_is_megabytes_or_has_a_unit() {
        for same in [
            json!(512),
            json!("512"),
            json!("512MB"),
            json!(" 0.5 GiB"),
            json!("512m"),
        ] {
            assert_eq!(Size::try_from(same), Ok(Size(512 * MB)));
        }
        for wrong in [
            json!(-1),
            json!("lots"),
            json!("5 parsecs"),
            json!(true),
            json!("兆"),
        ] {
            assert!(Size::try_from(wrong).is_err());
        }
        assert_eq!(Size(1536).to_string(), "1.5 KB");
    }

    #[test]
    fn a_time_is_seconds_or_has_a_unit() {
        for same in [
            json!(90),
            json!(90.0),
            json!("90"),
            json!("90s"),
            json!("1m 30s"),
        ] {
            assert_eq!(Time::try_from(same), Ok(Time(Duration::from_secs(90))));
        }
        for wrong in [json!(-1), json!("soon"), json!("inf"), json!([])] {
            assert!(Time::try_from(wrong).is_err());
        }
    }
}
