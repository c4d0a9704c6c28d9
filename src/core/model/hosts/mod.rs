//! Where a call reaches on the network, judged from its text alone. No name is looked up.

mod egress;
mod find;
mod host;
mod known;
mod network;
mod set;
#[cfg(test)]
mod tests;

pub use egress::Egress;
pub use find::{Contact, contacts, hosts_of_address, urls_in};
pub use host::{Host, HostClass};
pub use known::{domains, hosts_file};
pub use network::{Destination, Network};
pub use set::HostPattern;
