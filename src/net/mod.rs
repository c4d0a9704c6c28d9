//! What every part that uses the network shares.

pub mod access;
pub mod http;
pub mod own_ports;
