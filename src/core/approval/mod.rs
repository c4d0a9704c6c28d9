//! Who may decide a held call, and what their decision must say to count.

mod approvers;
mod class;
mod consent;
mod link;
pub mod mailbox;
mod resolution;
pub mod signing;
mod standing;
#[cfg(test)]
mod tests;
mod vouch;
mod weak;

pub use approvers::{Approver, Approvers};
pub use class::{Class, ClassKind, WriteKind};
pub use consent::Consent;
pub use link::OpenDashboard;
pub use resolution::{Answer, Rejection, Resolution, Subject, Verified};
pub use standing::{Likeness, Standing, StandingFolder};
pub use vouch::{Vouch, Vouched};
pub use weak::{WeakKey, weak_keys};
