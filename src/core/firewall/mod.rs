//! Reading is not believing: what the agent read is kept apart from what it may rely on.

pub mod lists;
pub mod memory;
pub mod pins;
pub mod provenance;
pub mod request;
pub mod sentinels;
#[cfg(test)]
mod testing;

#[cfg(test)]
mod tests;
