//! Moments and lengths of time, as a person types them.

use std::time::Duration;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, Timestamp};

use crate::core::model::Time;

/// A length of time ago, or a date and time. One with no offset is in UTC, as logs are printed.
pub fn moment(typed: &str) -> Result<Time, String> {
    let typed = typed.trim();
    let ago = || {
        let span: Span = typed.to_lowercase().parse().ok()?;
        Some(Timestamp::now().to_zoned_datetime(TimeZone::UTC).checked_sub(span.abs()).ok()?.timestamp())
    };
    let in_utc = || Some(typed.parse::<DateTime>().ok()?.to_zoned_datetime(TimeZone::UTC).ok()?.timestamp());
    let found = typed.parse::<Timestamp>().ok().or_else(in_utc).or_else(ago);
    found.map(Time::from).ok_or_else(|| {
        "give how long ago (`30m`, `12h`, `7d`), or a date and time in UTC (`2027-01-31`, `2027-01-31T14:05`)"
            .to_owned()
    })
}

/// A length of time with its unit.
pub fn length(typed: &str) -> Result<Duration, String> {
    let span = typed.trim().to_lowercase().parse::<Span>();
    let signed = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours())).ok();
    let length = signed.and_then(|signed| Duration::try_from(signed).ok());
    length.ok_or_else(|| "write a length of time, such as `90s`, `30m` or `2h`".to_owned())
}

/// As [`length`], with a bare number for seconds.
pub fn seconds(typed: &str) -> Result<Duration, String> {
    let bare = typed.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    bare.map_or_else(|| length(typed), Ok)
}

/// How long a held call waits, in milliseconds, which is what a bare number means.
pub fn hold_ms(typed: &str) -> Result<u64, String> {
    let length = typed.parse().map(Duration::from_millis).or_else(|_| length(typed))?;
    let allowed = u64::try_from(length.as_millis()).ok().filter(|_| length <= Duration::from_hours(24));
    allowed.ok_or_else(|| "a call waits 24 hours at most".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moment_is_a_while_ago_or_a_date() {
        let ago = |typed| {
            let then = moment(typed).unwrap();
            Time::now().since(then).as_secs() / 60
        };
        assert_eq!(["7d", "1W", "2 hours ago", "1h30m"].map(ago), [10_080, 10_080, 120, 90]);
        for typed in
            ["2027-01-31", "2027-01-31 00:00", "2027-01-31T02:00:00+02:00", "2027-01-31T00:00:00.000Z"]
        {
            assert_eq!(moment(typed).unwrap().to_string(), "2027-01-31T00:00:00.000Z");
        }
        assert!(["7", "soon", "", "99999y"].iter().all(|typed| moment(typed).is_err()));
    }
}
