//! Times as people read them: in this machine's zone, which is named wherever a date is given in full.

use std::sync::LazyLock;

use jiff::ZonedDateTime;
use jiff::tz::TimeZone;

use crate::core::model::Time;

/// Writes the times of one list.
#[derive(Clone, Copy, Default)]
pub struct Clock {
    has_dates: bool,
}

impl Clock {
    pub const DATED: Self = Self { has_dates: true };

    /// With dates, unless the whole span is within one day.
    pub fn spanning(first: Time, last: Time) -> Self {
        Self { has_dates: local(first).date() != local(last).date() }
    }

    pub fn time(self, time: Time) -> String {
        local(time).strftime(if self.has_dates { "%-d %b %T" } else { "%T" }).to_string()
    }
}

/// `2027-01-31 14:05:09 CET`.
pub fn date(time: Time) -> String {
    local(time).strftime("%F %T %Z").to_string()
}

/// `CET`, or an offset where the zone has no name.
pub fn zone(time: Time) -> String {
    local(time).strftime("%Z").to_string()
}

fn local(time: Time) -> ZonedDateTime {
    static ZONE: LazyLock<TimeZone> = LazyLock::new(|| TimeZone::try_system().unwrap_or(TimeZone::UTC));
    time.timestamp().to_zoned_datetime(ZONE.clone())
}
