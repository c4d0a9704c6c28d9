//! Wall-clock time as the log and signatures hold it.

use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const DRIFT: Duration = Duration::from_secs(5 * 60);

/// UTC to the millisecond, so that what is hashed is what is read back. Clocks jump: order records
/// by sequence number, and measure waits with `Instant`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(Timestamp);

impl Time {
    /// By the system's clock.
    pub fn now() -> Self {
        Timestamp::now().into()
    }

    pub(crate) fn plus(self, duration: Duration) -> Self {
        self.0.checked_add(duration).unwrap_or(Timestamp::MAX).into()
    }

    /// The time from `earlier` to this, or zero if it is not earlier.
    pub(crate) fn since(self, earlier: Self) -> Duration {
        self.0.duration_since(earlier.0).try_into().unwrap_or_default()
    }

    /// Whether this has yet to come by more than two clocks drift, so that one must have jumped.
    pub(crate) fn is_ahead_of(self, now: Self) -> bool {
        self.since(now) > DRIFT
    }

    pub(crate) fn timestamp(self) -> Timestamp {
        self.0
    }
}

impl From<Timestamp> for Time {
    fn from(exact: Timestamp) -> Self {
        Self(Timestamp::from_millisecond(exact.as_millisecond()).unwrap_or(exact))
    }
}

impl From<Time> for std::time::SystemTime {
    fn from(time: Time) -> Self {
        std::time::UNIX_EPOCH + time.since(Time::default())
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}", self.0)
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Timestamp::deserialize(deserializer).map(Self::from)
    }
}

impl schemars::JsonSchema for Time {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Time".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": "string", "format": "date-time"})
    }
}
