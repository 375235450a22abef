//! When an extension wants to be called.

use std::time::Duration;

use chrono::{Local, TimeZone};
use croner::Cron;
use humantime_serde::re::humantime::parse_duration;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::declared::check_name;

/// A server looks at its schedules this often.
const SHORTEST: Duration = Duration::from_secs(1);

/// Work that a server does at set times: once, however many servers share the store.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Schedule {
    /// Tells it from the extension's others.
    pub name: String,
    /// An interval such as `10m`, or a cron line in the server's time zone, such as `0 9 * * 1-5`.
    pub when: String,
}

/// What a schedule's handler gets.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Firing {
    /// The schedule's name.
    pub name: String,
    /// When it fell due, in milliseconds since the Unix epoch. That is long ago if it catches up.
    pub due: u64,
}

impl Schedule {
    /// The schedule `name`.
    pub fn new(name: impl Into<String>, when: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            when: when.into(),
        }
    }

    /// Refuses one that could never fire.
    pub fn check(&self) -> Result<(), String> {
        check_name("schedule", &self.name)?;
        let now = Local::now().timestamp_millis().unsigned_abs();
        self.next(now, now).map(drop)
    }

    /// The first of its times after `now`. An interval counts from `last`, so that it never drifts.
    pub fn next(&self, last: u64, now: u64) -> Result<u64, String> {
        self.next_in(&Local, last, now).map_err(|why| {
            format!(
                "{:?} is not a schedule ({why}): write an interval such as \"10m\", \
                or a cron line such as \"0 9 * * 1-5\"",
                self.when
            )
        })
    }

    fn next_in(&self, zone: &impl TimeZone, last: u64, now: u64) -> Result<u64, String> {
        let when = Vec::from_iter(self.when.split_whitespace()).join(" ");
        if let Ok(interval) = parse_duration(&when) {
            if interval < SHORTEST {
                return Err("the shortest interval is a second".into());
            }
            let interval = u64::try_from(interval.as_millis()).unwrap_or(u64::MAX);
            let elapsed = now.saturating_sub(last) % interval;
            return Ok((now - elapsed).saturating_add(interval));
        }
        let cron = when.parse::<Cron>().map_err(|error| error.to_string())?;
        let second = i64::try_from(now / 1000).unwrap_or(i64::MAX);
        let from = zone.timestamp_opt(second, 0).single();
        let next = from.and_then(|from| cron.find_next_occurrence(&from, false).ok());
        let next = next.ok_or("that time never comes")?;
        Ok(next.timestamp_millis().unsigned_abs())
    }
}

#[cfg(test)]
mod tests {
    use chrono::FixedOffset;

    use super::*;

    const HOUR: u64 = 3_600_000;

    fn next(when: &str, last: u64, now: u64) -> u64 {
        let beijing = FixedOffset::east_opt(8 * 3600).unwrap();
        let schedule = Schedule::new("s", when);
        schedule.next_in(&beijing, last, now).unwrap()
    }

    #[test]
    fn an_interval_keeps_its_phase_and_skips_what_was_missed() {
        assert_eq!(next("1h", 5, 5), HOUR + 5);
        assert_eq!(next("1h", 5, 700), HOUR + 5);
        assert_eq!(next("30m 1800s", 5, 9 * HOUR + 6), 10 * HOUR + 5);
    }

    #[test]
    fn a_cron_line_is_in_local_time_and_never_gives_the_same_time_again() {
        // The epoch is Thursday, 08:00, in Beijing.
        assert_eq!(next("0 9 * * 1-5", 0, 0), HOUR);
        assert_eq!(next("0 9 * * 1-5", HOUR, HOUR + 400), 25 * HOUR);
        assert_eq!(next(" 0\u{3000}9\u{a0}* * MON", 0, 0), 97 * HOUR);
        assert_eq!(next("@daily", 0, 0), 16 * HOUR);
    }

    #[test]
    fn what_could_never_fire_is_refused() {
        for when in [
            "",
            "0",
            "5",
            "10ms",
            "soon",
            "61 * * * *",
            "0 0 30 2 *",
            "*/0 * * * *",
        ] {
            let error = Schedule::new("s", when).check().unwrap_err();
            assert!(error.contains("is not a schedule"), "{when}: {error}");
        }
    }
}
