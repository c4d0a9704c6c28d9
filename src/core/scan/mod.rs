//! Finds secrets, personal data and signs of prompt injection, and masks what must not be seen.

mod config;

pub use config::{
    ArgumentInjection, BadPattern, CustomPattern, InjectionSensitivity, Oversize, Pattern, ScanAction,
    ScanConfig,
};
