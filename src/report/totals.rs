//! A session's counts, as every command and page gives them.

use serde::Serialize;
use serde::ser::SerializeMap as _;

use crate::core::home::Home;
use crate::core::log::state::{Accounts, CallState, Counts, State, Tally};
use crate::core::log::{self, LogError, Place};
use crate::core::model::Time;
use crate::core::session::settle_accounts;

#[derive(Clone, Copy, Debug, Default)]
pub struct Totals(pub Counts);

impl Totals {
    /// The states that somebody should look into, and how many calls are in each.
    pub fn worth_a_look(&self) -> impl Iterator<Item = (CallState, u64)> {
        let states = [CallState::Unpermitted, CallState::Waiting, CallState::Denied];
        states.into_iter().map(|state| (state, self.0.of(state))).filter(|(_, calls)| *calls > 0)
    }
}

impl Serialize for Totals {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(counts) = self;
        let mut map = serializer.serialize_map(None)?;
        let named = [
            ("calls", counts.total()),
            ("allowed", counts.allowed),
            ("held", counts.held),
            ("granted", counts.granted),
            ("denied", counts.of(CallState::Denied)),
            ("failed", counts.of(CallState::Failed)),
            ("unpermitted", counts.of(CallState::Unpermitted)),
        ];
        named.iter().try_for_each(|(name, count)| map.serialize_entry(name, count))?;
        let states = CallState::ALL.map(|state| (state, counts.of(state)));
        map.serialize_entry("states", &std::collections::BTreeMap::from(states))?;
        map.end()
    }
}

/// A session in a list of sessions.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Listing {
    pub started: Time,
    pub last: Time,
    pub records: u64,
    #[serde(flatten)]
    pub totals: Option<Totals>,
}

impl Listing {
    /// From the session's running state, so that its log need not be read through.
    pub fn read(place: &Place, home: &Home) -> Result<Self, LogError> {
        Ok(Self::of(log::fold(place)?, place, home))
    }

    pub fn of(State { tally, mut accounts, .. }: State, place: &Place, home: &Home) -> Self {
        settle_accounts(&mut accounts, place, home, &mut |_| {});
        Self::new(&tally, Some(accounts))
    }

    pub fn new(&Tally { started, last, records, .. }: &Tally, accounts: Option<Accounts>) -> Self {
        Self { started, last, records, totals: accounts.map(|accounts| Totals(accounts.counts)) }
    }
}
