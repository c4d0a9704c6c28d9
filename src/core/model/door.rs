//! The ways into a session.

use crate::core::util::words;

words!(
    /// What opened a session. The log keeps its word, and nothing in the core depends on which it is.
    Door {
        Proxy = "proxy",
        Hook = "hook",
        Library = "library",
        /// `runtime gate`, for a loop in another language.
        Runtime = "runtime",
        Sandbox = "sandbox",
        /// A task's controller.
        Work = "work",
        /// The record of a run of probes.
        Harness = "harness",
        Probe = "probe",
        /// The `memory` commands.
        Memory = "memory",
    }
);
