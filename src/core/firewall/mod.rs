//! Reading is not believing: what the agent read is kept apart from what it may rely on.

pub mod calibrate;
pub mod chain;
pub mod exchange;
pub mod extract;
pub mod intake;
pub mod kept;
pub mod lifecycle;
pub mod memory;
pub mod provenance;
pub mod recall;
pub mod sentinels;
pub mod store;
#[cfg(test)]
mod testing;
pub mod weigh;

#[cfg(test)]
mod tests;
