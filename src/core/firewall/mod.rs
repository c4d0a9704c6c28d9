//! Reading is not believing: what the agent read is kept apart from what it may rely on.

pub mod chain;
