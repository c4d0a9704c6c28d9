//! One sandbox for a conversation. The client stays outside, and starts each command through the
//! [*front*](front), which stands for the command: it has its streams, its signals and its exit status. The
//! *host* is the process that keeps the sandbox, from the first command until the conversation or the
//! client ends. It has each command started there, and masks and records what comes out.

mod fetch;
pub mod front;
mod keeping;
mod output;
mod outside;
mod serve;
mod terminal;
mod transcript;

use serde::{Deserialize, Serialize};
pub use serve::serve;

use crate::core::util::lineage::Process;
use crate::hooks::pass::Pass;
use crate::sandbox::Launch;

/// The name under which this program is started again as a host.
pub const HOST: &str = "lodestar-host";

/// What a front tells its host, in this order. The first and the last are answered.
#[derive(Serialize, Deserialize)]
enum Message {
    /// With the files of a [`Launch`]. A command that runs outside is the front's own to start.
    Run {
        home: std::path::PathBuf,
        pass: Box<Pass>,
        launch: Option<Launch>,
    },
    /// With each file from which output is read, followed by the one that it goes to. A confined
    /// command's first process is named, unless it has ended already.
    Relay(Option<Process>),
    Ended {
        has_failed: bool,
    },
}

/// Why the command must not run.
type Admission = Result<(), String>;

/// What to tell the agent once all of a command's output has been passed on.
type Advice = Vec<String>;
