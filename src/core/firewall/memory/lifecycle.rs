//! Every move that a belief can make, and who may make it. Any other is refused.

use crate::core::model::belief::Freshness::{Expired, Fresh, Stale};
use crate::core::model::belief::Mover;
use crate::core::model::belief::Mover::{Clock, Observation, Sentinel, User};
use crate::core::model::belief::Position::{self, Freshness, Retrieval, Security, Truth};
use crate::core::model::belief::Retrieval::{Blocked, Hidden, Normal, PrivilegedOnly, Restricted};
use crate::core::model::belief::Security::{Clean, Malicious, Quarantined, Suspicious};
use crate::core::model::belief::Truth::{Contradicted, Superseded, Supported, Unverified};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    /// From a person, this needs an approver's signature.
    Raised,
    Lowered,
}

pub struct Transition {
    pub from: &'static [Position],
    pub to: Position,
    pub movers: &'static [Mover],
    pub trust: Trust,
}

macro_rules! table {
    ($($axis:ident: $($from:ident)|+ => $to:ident, $trust:ident by $($mover:ident)|+;)+) => {
        &[$(Transition { from: &[$($axis($from)),+], to: $axis($to), movers: &[$($mover),+], trust: Trust::$trust }),+]
    };
}

pub const TRANSITIONS: &[Transition] = table! {
    Truth: Unverified => Supported, Raised by User | Observation;
    Truth: Contradicted => Supported, Raised by User;
    Truth: Superseded => Supported, Raised by Observation;
    Truth: Unverified | Supported => Contradicted, Lowered by User | Observation;
    Truth: Supported | Contradicted => Superseded, Lowered by User | Observation;

    Retrieval: Restricted => Normal, Raised by User | Observation;
    Retrieval: Hidden | PrivilegedOnly => Restricted, Raised by User;
    Retrieval: Blocked => Hidden, Raised by User;
    Retrieval: Normal => Restricted, Lowered by User;
    Retrieval: Normal => PrivilegedOnly, Lowered by User;
    Retrieval: Normal | Restricted => Hidden, Lowered by User;
    Retrieval: Normal | Restricted | PrivilegedOnly | Hidden => Blocked, Lowered by User;

    Security: Suspicious | Quarantined => Clean, Raised by User;
    Security: Clean => Suspicious, Lowered by User | Sentinel;
    Security: Clean | Suspicious => Quarantined, Lowered by User;
    Security: Quarantined => Malicious, Lowered by User;

    Freshness: Stale | Expired => Fresh, Raised by User | Observation;
    Freshness: Fresh => Stale, Lowered by Clock;
    Freshness: Stale => Expired, Lowered by Clock;
};

/// What a move does to trust, if it is legal.
pub fn legal(from: Position, to: Position, mover: Mover) -> Option<Trust> {
    let fits = |row: &&Transition| row.from.contains(&from) && row.to == to && row.movers.contains(&mover);
    TRANSITIONS.iter().find(fits).map(|row| row.trust)
}

/// Where a person can move a belief from `from`.
pub fn ways_out(from: Position) -> impl Iterator<Item = Position> {
    let rows = TRANSITIONS.iter().filter(move |row| row.from.contains(&from) && row.movers.contains(&User));
    rows.map(|row| row.to)
}
